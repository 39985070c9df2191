"""Running the assembled model over a project's test videos."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from polyphony.data.classes import find_idle
from polyphony.data.segments import UNLABELLED, labelled_runs
from polyphony.errors import PolyphonyError, closest
from polyphony.evaluation.analysis import Results
from polyphony.evaluation.recognition import top_accuracy
from polyphony.files import array_path, write_array
from polyphony.model.diffusion.params import Mask
from polyphony.model.diffusion.sampling import Sampled
from polyphony.model.folder import read_inference
from polyphony.model.labeller import Labeller
from polyphony.model.parts import check_origin
from polyphony.prediction import Prediction
from polyphony.progress import progress
from polyphony.report.style import Palette
from polyphony.runtime.device import Runtime
from polyphony.steps.job import Job
from polyphony.steps.prepared import Recording
from polyphony.steps.samples import sample_once


class Evaluator:
    """Predicts the test videos from their stored features, as `predict` would from their files."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._runtime = Runtime.choose(job.params.compute)
        paths = job.paths
        self.inference = read_inference(paths.model)
        self._labeller = Labeller(paths.model, self.inference, self._runtime)
        check_origin(paths.features("test"), self.inference.parts)
        self.dataset = job.prepared("test")
        self.videos = self.dataset.recordings
        self._classes = self.dataset.all_classes()
        self._unfamiliar: dict[str, bool] = {}
        names = self._classes.names
        self.palette = Palette(names, find_idle(names, self.inference.idle))

    def write_mas(self) -> None:
        for video in progress(self.videos, "MAS features"):
            features = self.dataset.features(video)
            self._unfamiliar[video.name] = self._labeller.is_unfamiliar(features)
            mas = self._labeller.join(features)
            write_array(array_path(self._job.paths.mas("test"), video.name), mas)

    def test(self, mask: Mask = "none") -> Results:
        """Under a mask, this is DiffAct's Table 8."""
        videos = progress(self.videos, "test videos")
        return Results(
            names=[video.name for video in self.videos],
            truths=[self.dataset.source_labels(video) for video in self.videos],
            predictions=[self._predict(video, mask) for video in videos],
            classes=self._classes.names,
            background=self._classes.find_all(self._job.params.evaluation.background),
        )

    def _predict(self, video: Recording, mask: Mask) -> Prediction:
        def sample() -> Sampled:
            visible = None
            if mask != "none":
                truth = self.dataset.labels(video)
                seed = self.inference.sampling.seed
                visible = self._labeller.segmenter.visible_under(mask, truth, seed)
            return self._labeller.sample(self.dataset.mas(video), visible=visible)

        sampled = sample_once(self._job.scratch / mask, video.name, sample)
        timeline = self.dataset.timeline(video)
        return self._labeller.decode(sampled, timeline, unfamiliar=self._unfamiliar[video.name])

    def denoising_steps(self, video: Recording) -> np.ndarray:
        """(steps, 2, source frames): the first stream's noisy and denoised labels."""
        trajectory = self._labeller.sample(self.dataset.mas(video), trace=True).trajectory
        first_stream = np.stack(trajectory)[:, :, 0]
        working = first_stream.repeat(self.inference.sample_rate, -1)
        return self.dataset.timeline(video).to_source(working)

    def class_groups(self, groups: dict[str, list[str]]) -> dict[str, list[int]]:
        for labels in groups.values():
            for label in labels:
                if self._classes.find(label) is None:
                    hint = closest(label, self._classes.names)
                    raise PolyphonyError(f"evaluation.groups: no class {label!r}{hint}")
        return {name: self._classes.find_all(labels) for name, labels in groups.items()}

    def recognition(self, *, clips: bool) -> dict[str, Any]:
        """Stage 1 alone: on the window of every frame and, if asked, on each true segment."""
        dataset = self.dataset
        if not dataset.has_videos:
            return {}
        frames = ((dataset.logits(video), dataset.labels(video)) for video in self.videos)
        scores = {"frames": top_accuracy(frames, self.inference.streams)}
        if clips:
            scores["clips"] = top_accuracy(self._segment_clips(), self.inference.streams)
        return scores

    def _segment_clips(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(streams, classes, segments) and (streams, segments), for each video and stream."""
        # Deferred: a backbone is slow to import, and this is seldom asked for.
        from polyphony.model.backbone.base import load_backbone
        from polyphony.steps.proxies import proxy_of

        backbone = load_backbone(self._job.paths.model / "backbone", self._runtime)
        for video in progress(self.videos, "test clips"):
            proxy = proxy_of(video, self.dataset.manifest, self._job)
            truth = self.dataset.labels(video)
            for stream, row in enumerate(truth):
                segments = labelled_runs(row)
                spans = [(start, stop) for _, start, stop in segments.rows()]
                if spans:
                    labels = np.full((len(truth), len(spans)), UNLABELLED)
                    labels[stream] = segments.labels
                    yield backbone.classify(proxy, spans).transpose(1, 2, 0), labels
