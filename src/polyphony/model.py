"""A trained model folder, ready for new video."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from polyphony.config.params import validate
from polyphony.data.features import Features
from polyphony.data.prediction import Prediction
from polyphony.data.timeline import Timeline
from polyphony.diffusion.model import load_segmenter
from polyphony.diffusion.sampling import Sampler
from polyphony.errors import PolyphonyError
from polyphony.labeller import Labeller
from polyphony.semantic.mas import Conditioner
from polyphony.semantic.model import load_semantic
from polyphony.training.device import Runtime
from polyphony.video.clips import read_frames
from polyphony.video.proxy import Proxy, make_proxy

if TYPE_CHECKING:
    from polyphony.backbone.model import ADHViT


class Model:
    def __init__(self, path: str | Path, *, device: str = "auto") -> None:
        folder = Path(path)
        self._labeller = Labeller.load(folder)
        self.streams, self.classes = self._labeller.streams, self._labeller.classes
        self.fps, self.reads_video = self._labeller.fps, self._labeller.feature_layout is None
        compute = {"device": device, "precision": self._labeller.precision}
        self._runtime = Runtime.choose(validate({"compute": compute}, "load").compute)
        self._backbone: ADHViT | None = None
        if self.reads_video:
            from polyphony.backbone.model import load_backbone  # Deferred: timm is slow to import.

            self._backbone = load_backbone(folder / "backbone").to(self._runtime.device)
        tcn = load_semantic(folder / "semantic")
        self._conditioner = Conditioner.load(folder / "condition", tcn, self._runtime)
        segmenter = load_segmenter(folder / "segmenter")
        self._sampler = Sampler(segmenter, self._labeller.sampling, self._runtime)
        self.inputs = self._labeller.inputs
        """Files that one prediction takes: one, or one per stream if the features came so."""

    def predict(self, source: str | Path | Mapping[str, str | Path]) -> Prediction:
        """Segment a video, or a .npy file for a model that was trained on features.

        If each stream had features of its own, pass a file for each: `{"left": ..., "right": ...}`.
        """
        files = self._files(source)
        if layout := self._labeller.feature_layout:
            features = Features(layout.read(files))
            timeline = Timeline.regular(features.motion.shape[-1], self.fps)
        else:
            from polyphony.backbone.extract import extract

            with self._proxy(files[0]) as (backbone, proxy):
                stride, timeline = self._labeller.stride, proxy.timeline
                motion, logits = extract(backbone, proxy, stride, self._runtime, show_progress=True)
            features = Features(motion[None], logits)
        sampled = self._sampler(self._conditioner(features), show_progress=True)
        return self._labeller(sampled, timeline)

    def classify(
        self, video: str | Path, *, start_s: float = 0, end_s: float | None = None
    ) -> dict[str, dict[str, float]]:
        """ADH-ViT alone on one clip: each stream's classes by falling probability."""
        from polyphony.backbone.extract import classify_clips
        from polyphony.backbone.sampler import spread

        with self._proxy(Path(video)) as (backbone, proxy):
            end_s = proxy.timeline.seconds if end_s is None else end_s
            if not 0 <= start_s < min(end_s, proxy.timeline.seconds):
                raise PolyphonyError(
                    f"{video}: {start_s} to {end_s} s is not in its {proxy.timeline.seconds:.2f} s"
                )
            start = round(start_s * self.fps)
            stop = max(start + 1, round(min(end_s * self.fps, proxy.frames)))
            clip = read_frames(proxy, spread(start, stop, backbone.config.frames))
        (probabilities,) = classify_clips(backbone, [clip], self._runtime)
        return {
            stream: {self.classes[index]: float(row[index]) for index in np.argsort(-row)}
            for stream, row in zip(self.streams, probabilities, strict=True)
        }

    def _files(self, source: str | Path | Mapping[str, str | Path]) -> list[Path]:
        by_stream = isinstance(source, Mapping) and set(source) == set(self.streams)
        if isinstance(source, Mapping) and by_stream and self.inputs > 1:
            return [Path(source[stream]) for stream in self.streams]
        if isinstance(source, Mapping) or self.inputs > 1:
            wanted = (
                f"a file for each of {', '.join(self.streams)}" if self.inputs > 1 else "one file"
            )
            raise PolyphonyError(f"{source}: this model takes {wanted}")
        return [Path(source)]

    @contextmanager
    def _proxy(self, video: Path) -> Iterator[tuple["ADHViT", Proxy]]:
        if self._backbone is None:
            raise PolyphonyError(f"{video}: this model was trained on features, not on video")
        with tempfile.TemporaryDirectory() as folder:
            size = self._backbone.shape["pixels"]
            yield (
                self._backbone,
                make_proxy(
                    video, Path(folder, "proxy"), fps=self.fps, size=size, show_progress=True
                ),
            )
