"""A trained model, ready for new video."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from polyphony.config.parsing import parse
from polyphony.data.features import FeatureLayout, Features
from polyphony.data.timeline import Timeline
from polyphony.errors import PolyphonyError
from polyphony.model.backbone.base import Backbone, load_backbone
from polyphony.model.diffusion.sampling import Sampled
from polyphony.model.folder import find_model, has_part, read_inference
from polyphony.model.labeller import Labeller
from polyphony.prediction import Prediction
from polyphony.progress import quietly
from polyphony.runtime.device import Runtime
from polyphony.runtime.params import Compute
from polyphony.video.arrays import frames_of_array
from polyphony.video.proxy import Proxy, write_proxy
from polyphony.video.source import decode_frames

if TYPE_CHECKING:
    from polyphony.model.live.component import LiveModel
    from polyphony.model.live.session import LiveSession

VIEWS_DIFFER_SECONDS = 1

type Input = str | Path | np.ndarray
type Source = Input | Mapping[str, Input]


class Model:
    """Says what each hand is doing in a video.

    A `source` is a video file, or its RGB frames as a uint8 array (frames, height, width, 3)
    together with `fps`. For a model that was trained on features, it is a .npy file or an array
    like that file's; or one of those for each stream, as in `{"left": ..., "right": ...}`.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        device: str = "auto",
        precision: str | None = None,
        quiet: bool = False,
    ) -> None:
        """Open a model folder, or the model of a project or of a `train` folder.

        `precision` is as `compute.precision`, and by default what the model was trained with.
        """
        self.path = find_model(Path(path))
        self.quiet = quiet
        self._inference = read_inference(self.path)
        self.streams = self._inference.streams
        self.classes = self._inference.classes
        self.fps = self._inference.fps
        self.inputs = self._inference.inputs
        self.camera = self._inference.camera
        self.reads_video = self._inference.feature_layout is None

        settings = {"device": str(device), "precision": precision or self._inference.precision}
        runtime = Runtime.choose(parse(Compute, settings, "load"))
        self._runtime = runtime
        self._live: LiveModel | None = None
        self._backbone = None
        if self.reads_video:
            self._backbone = load_backbone(self.path / "backbone", runtime)
        self._labeller = Labeller(self.path, self._inference, runtime)

    def __repr__(self) -> str:
        return f"<Model {self.path}: {len(self.classes)} classes of {', '.join(self.streams)}>"

    def predict(self, source: Source, *, fps: float | None = None) -> Prediction:
        """Segment one video."""
        return self.predict_views([source], fps=fps)

    def predict_views(self, views: Sequence[Source], *, fps: float | None = None) -> Prediction:
        """Segment one recording from several cameras' videos, which must start together.

        Their probabilities are averaged. Frames and times are the first one's.
        """
        if not views or isinstance(views, str):
            raise PolyphonyError("predict_views takes a list of videos")
        samples = []
        timelines: list[Timeline] = []
        unfamiliar = False
        for view in views:
            with quietly(self.quiet):
                features, timeline = self._read(view, fps)
                mas = self._labeller.join(features)
                samples.append(self._labeller.sample(mas, show_progress=True))
            timelines.append(timeline)
            unfamiliar |= self._labeller.is_unfamiliar(features)
            if abs(timeline.seconds - timelines[0].seconds) > VIEWS_DIFFER_SECONDS:
                raise PolyphonyError(
                    f"{_name(view)}: lasts {timeline.seconds:.1f} s, and {_name(views[0])} "
                    f"{timelines[0].seconds:.1f} s, so they are not views of one recording"
                )
        return self._labeller.decode(Sampled.mean(samples), timelines[0], unfamiliar=unfamiliar)

    def live(self) -> LiveSession:
        """Start labelling one video as its frames come."""
        # Deferred: few callers need them.
        from polyphony.model.backbone.grid.component import GridBackbone
        from polyphony.model.live.component import LiveModel
        from polyphony.model.live.session import LiveSession

        view = self._inference.view
        if view is None:
            raise PolyphonyError(
                f"{self.path}: cannot go live, as it reads features; train one on videos, with "
                "the preset cpu or gpu"
            )
        if not isinstance(self._backbone, GridBackbone):
            raise PolyphonyError(
                f"{self.path}: cannot go live, as its stage 1 reads the future; train one with "
                "backbone.kind=grid, as the presets cpu and gpu have"
            )
        if not has_part(self.path, self._inference, "live"):
            raise PolyphonyError(
                f"{self.path}: has no live model; set live.enabled=true, and run `dvc repro`"
            )
        # Kept, as a retraining may replace the folder while a stream is open.
        self._live = self._live or LiveModel.load(self.path / "live", self._backbone, self._runtime)
        return LiveSession(self._live, view)

    def features(self, source: Source, *, fps: float | None = None) -> np.ndarray:
        """(streams, frames, channels): the MAS features from which each frame is labelled."""
        with quietly(self.quiet):
            features, timeline = self._read(source, fps)
        mas = self._labeller.join(features)
        by_stream = np.broadcast_to(mas, (len(self.streams), *mas.shape[1:]))
        return timeline.to_source(by_stream).transpose(0, 2, 1)

    def classify(
        self,
        video: Input,
        *,
        start_s: float = 0,
        end_s: float | None = None,
        fps: float | None = None,
    ) -> dict[str, dict[str, float]]:
        """Stage 1 alone on one clip: each stream's classes by falling probability."""
        with quietly(self.quiet), self._proxy(video, fps) as (backbone, proxy):
            seconds = proxy.timeline.seconds
            if end_s is None:
                end_s = seconds
            if not 0 <= start_s < min(end_s, seconds):
                raise PolyphonyError(
                    f"{_name(video)}: {start_s} to {end_s} s is not in its {seconds:.2f} s"
                )
            start = min(round(start_s * self.fps), proxy.frames - 1)
            stop = max(start + 1, round(min(end_s * self.fps, proxy.frames)))
            (probabilities,) = backbone.classify(proxy, [(start, stop)])
        return {
            stream: {self.classes[index]: float(row[index]) for index in np.argsort(-row)}
            for stream, row in zip(self.streams, probabilities, strict=True)
        }

    def _read(self, source: Source, fps: float | None) -> tuple[Features, Timeline]:
        inputs = self._in_stream_order(source)
        layout = self._inference.feature_layout
        if layout:
            return self._read_features(layout, inputs, fps)
        with self._proxy(inputs[0], fps) as (backbone, proxy):
            features = backbone.extract(proxy, self._inference.stride)
        return features, proxy.timeline

    def _read_features(
        self, layout: FeatureLayout, inputs: list[Input], fps: float | None
    ) -> tuple[Features, Timeline]:
        if fps not in (None, self.fps):
            raise PolyphonyError(f"fps={fps}: this model reads features at {self.fps:g} fps")
        motion = layout.read([Path(item) if isinstance(item, str) else item for item in inputs])
        return Features(motion), Timeline.regular(motion.shape[-1], self.fps)

    def _in_stream_order(self, source: Source) -> list[Input]:
        if self.inputs == 1:
            if isinstance(source, Mapping):
                raise PolyphonyError("this model takes one file or array, not one for each stream")
            return [source]
        if not isinstance(source, Mapping) or set(source) != set(self.streams):
            raise PolyphonyError(
                f"this model takes a dict with an input for each of {', '.join(self.streams)}"
            )
        return [source[stream] for stream in self.streams]

    @contextmanager
    def _proxy(self, video: Input, fps: float | None) -> Iterator[tuple[Backbone, Proxy]]:
        view = self._inference.view
        if self._backbone is None or view is None:
            raise PolyphonyError(f"{_name(video)}: this model was trained on features, not video")
        if not isinstance(video, str | Path):
            frames = frames_of_array(video, fps)
        elif fps is None:
            frames = decode_frames(Path(video), "decoding")
        else:
            raise PolyphonyError(f"{video}: a file has its own frame rate; fps is for arrays")
        with tempfile.TemporaryDirectory() as folder:
            proxy = write_proxy(frames, Path(folder, "proxy"), fps=self.fps, view=view)
            yield self._backbone, proxy


def _name(video: Source) -> str:
    return str(video) if isinstance(video, str | Path) else "the array"
