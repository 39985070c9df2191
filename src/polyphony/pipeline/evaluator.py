"""Running the trained models over a project's validation and test videos."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from polyphony.config.schema import Mask, SegmenterTraining
from polyphony.data.classes import Classes
from polyphony.data.segments import UNLABELLED, labelled_runs
from polyphony.diffusion.sampling import Sampled, Sampler
from polyphony.diffusion.targets import soft_boundaries, visible_frames
from polyphony.errors import PolyphonyError, closest
from polyphony.evaluation.analysis import Results
from polyphony.evaluation.postprocess import Smoothing, choose_smoothing
from polyphony.evaluation.recognition import top_accuracy
from polyphony.files import array_path, read_versioned, write_array
from polyphony.labeller import Labeller
from polyphony.pipeline import paths
from polyphony.pipeline.prepared import TEST_CLASSES, Prepared, Recording, read_mas
from polyphony.progress import progress
from polyphony.training.store import read_config


class Evaluator:
    def __init__(
        self, dataset: Prepared, sampler: Sampler, background: list[str], scratch: Path
    ) -> None:
        self.dataset, self.sampler, self._scratch = dataset, sampler, scratch
        self.videos = dataset.having("test")
        self.classes = Classes(read_versioned(TEST_CLASSES)["classes"])
        self.background = [c for c in map(self.classes.find, background) if c is not None]

    def _truth(self, video: Recording) -> np.ndarray:
        return np.load(array_path(paths.TEST_LABELS, video.name))

    def _working_truth(self, video: Recording) -> np.ndarray:
        return self.dataset.timeline(video).to_working(self._truth(video))

    def _sample(self, video: Recording, mask: Mask = "none") -> Sampled:
        """Kept in scratch, so that a stopped run goes on from the last finished video."""
        path = array_path(self._scratch / mask, video.name)
        if not path.exists():
            visible = None if mask == "none" else self._visible(video, mask)
            write_array(path, np.stack(self.sampler(read_mas(video), visible=visible)[:2]))
        probabilities, belief = np.load(path, mmap_mode="r")
        return Sampled(probabilities, belief, [])

    def _visible(self, video: Recording, mask: Mask) -> np.ndarray:
        config = SegmenterTraining(**read_config(paths.MODEL / "segmenter")["params"]["training"])
        truth, random = (
            self._working_truth(video),
            np.random.default_rng(self.sampler.sampling.seed),
        )
        rows = zip(
            truth, soft_boundaries(truth, config, self.sampler.model.sample_rate), strict=True
        )
        return np.stack([visible_frames(mask, *row, config, random) for row in rows])

    def choose_smoothings(self) -> list[Smoothing]:
        videos = self.dataset.having("validation")
        sampled = [np.array(self._sample(v).probabilities) for v in progress(videos, "validation")]
        truths, rate = [self.dataset.labels(v) for v in videos], self.sampler.model.sample_rate
        return [
            choose_smoothing([p[s] for p in sampled], [t[s] for t in truths], rate, self.background)
            for s in range(len(self.dataset.streams))
        ]

    def test(self, labeller: Labeller, mask: Mask = "none") -> Results:
        predictions = [
            labeller(self._sample(video, mask), self.dataset.timeline(video))
            for video in progress(self.videos, "test videos")
        ]
        names, truths = [v.name for v in self.videos], [self._truth(v) for v in self.videos]
        return Results(names, truths, predictions, self.classes.names, self.background)

    def test_under_mask(self, labeller: Labeller, mask: Mask) -> dict[str, float]:
        """DiffAct's Table 8."""
        return self.test(labeller, mask).scores()["mean"]

    def denoising_steps(self, video: Recording) -> np.ndarray:
        """(steps, 2, source frames): the first stream's noisy and denoised labels."""
        steps = np.stack(self.sampler(read_mas(video), trace=True).trajectory)[:, :, 0]
        return self.dataset.timeline(video).to_source(
            steps.repeat(self.sampler.model.sample_rate, -1)
        )

    def class_groups(self, groups: dict[str, list[str]]) -> dict[str, list[int]]:
        for label in (label for labels in groups.values() for label in labels):
            if self.classes.find(label) is None:
                hint = closest(label, self.classes.names)
                raise PolyphonyError(f"evaluation.groups: no class {label!r}{hint}")
        return {name: sorted(set(map(self.classes.add, labels))) for name, labels in groups.items()}

    def recognition(self, root: str, *, clips: bool) -> dict[str, Any]:
        """ADH-ViT alone: on the window of every frame and, if asked, on each true segment."""
        if self.dataset.feature_layout:
            return {}
        frames = ((self.dataset.logits(v), self._working_truth(v)) for v in self.videos)
        found = {"frames": frames, **({"clips": self._segment_clips(root)} if clips else {})}
        return {name: top_accuracy(pairs, self.dataset.streams) for name, pairs in found.items()}

    def _segment_clips(self, root: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        # Deferred: timm is slow to import, and this is seldom asked for.
        from polyphony.backbone.extract import classify_clips
        from polyphony.backbone.model import load_backbone
        from polyphony.backbone.sampler import spread
        from polyphony.pipeline.proxies import proxy_of
        from polyphony.video.clips import read_frames

        runtime = self.sampler.runtime
        model = load_backbone(paths.MODEL / "backbone").to(runtime.device)
        for video in progress(self.videos, "test clips"):
            proxy, truth = proxy_of(video, self.dataset, root), self._working_truth(video)
            for stream, segments in enumerate(map(labelled_runs, truth)):
                labels = np.full((len(truth), len(segments.labels)), UNLABELLED)
                labels[stream] = segments.labels
                spans = zip(segments.starts, segments.stops, strict=True)
                clips = (read_frames(proxy, spread(*span, model.config.frames)) for span in spans)
                if labels.size:
                    yield classify_clips(model, clips, runtime).transpose(1, 2, 0), labels
