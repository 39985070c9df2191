"""Training the grid backbone's folds, all in each step."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from polyphony.data.segments import UNLABELLED, class_counts
from polyphony.model.backbone.grid.folds import trusted_accuracy
from polyphony.model.backbone.grid.network import GridNetwork
from polyphony.model.backbone.grid.params import GridSchedule
from polyphony.model.backbone.grid.windows import Video, Window, WindowDrawer, smoothed
from polyphony.runtime.prefetch import ahead
from polyphony.runtime.run import Run
from polyphony.training.loop import Trainer
from polyphony.training.muon import Muon

LOSS_WEIGHTS = {"motion": 1, "looks": 1, "by_own_maps": 0.5, "by_own_looks": 0.5}
CLASS_BALANCE = 0.3
WATCHED_VIDEOS = 64
IMPOSSIBLE = -1e4


class GridTrainer(Trainer[GridNetwork]):
    """Each fold learns from the videos that it does not leave out."""

    title = "backbone"
    memory_advice = "lower backbone.schedule.batch_size, or backbone.folds"

    def __init__(
        self,
        model: GridNetwork,
        schedule: GridSchedule,
        videos: list[Video],
        *,
        grid: tuple[int, int],
        stride: int,
        run: Run,
    ) -> None:
        self._batch_size = schedule.batch_size
        self._stride = stride
        watched = [video for video in videos if video.validates and video.fold is not None]
        self.has_held_out = bool(watched)
        watched = watched or videos
        self._watched = watched[:: math.ceil(len(watched) / WATCHED_VIDEOS)]
        own_videos = [[v for v in videos if v.fold != fold] for fold in range(model.folds)]
        self._drawers = [WindowDrawer(own, schedule, grid, stride) for own in own_videos]
        classes = model.labels[1]
        counts = [class_counts([video.labels for video in own], classes) for own in own_videos]
        self._counts = np.stack(counts).sum(1)

        frames = max(drawer.frames for drawer in self._drawers)
        steps = schedule.steps_for(frames, schedule.window)
        model.to(run.runtime.device)
        optimizer = Muon(model, model.matrices(), schedule, run.runtime.dtype)
        super().__init__(model, optimizer, schedule, steps, run, has_validation=self.has_held_out)
        rarity = self._counts.mean(1, keepdims=True) / (self._counts + 10)
        # A trained model must not unlearn the classes that the new videos happen to lack.
        is_spared = (self._counts == 0) & bool(run.init)
        weights = np.where(is_spared, 0, rarity**CLASS_BALANCE).astype(np.float32)
        self._class_weights = self.runtime.tensor(weights)
        self._spared = self.runtime.tensor(is_spared)[:, None, None, None]
        self._batches: Iterator[Window] = iter(())

    def start(self, steps: range) -> None:
        workers = self.runtime.compute.workers if self.runtime.on_gpu else 0
        self._batches = ahead(self._draw, steps, workers)

    def _draw(self, step: int) -> Window:
        random = np.random.default_rng((self.run.seed, step))
        windows = [drawer.draw(random) for drawer in self._drawers for _ in range(self._batch_size)]
        fields = [torch.stack(field) for field in zip(*windows, strict=True)]
        return Window(*(field.unflatten(0, (-1, self._batch_size)) for field in fields))

    def backward(self, step: int) -> Tensor:
        runtime = self.runtime
        *inputs, labels = next(self._batches)
        labels = labels.to(runtime.device)
        with runtime.autocast():
            opinions = self.model(*(x.to(runtime.device, runtime.dtype) for x in inputs))
        targets = self._targets(labels)
        terms = []
        for name, logits in opinions._asdict().items():
            log_p = logits.masked_fill(self._spared, IMPOSSIBLE).log_softmax(-1)
            terms.append(-LOSS_WEIGHTS[name] * (log_p * targets).sum())
        loss = torch.stack(terms).sum() / len(labels)
        self.optimizer.zero_grad()
        loss.backward()
        return loss

    def _targets(self, labels: Tensor) -> Tensor:
        """Smoothed and weighted, so that each fold's sum to 1. No fold's depend on another's."""
        classes = self._class_weights.shape[1]
        weights = self._class_weights[:, None, None, None] * (labels != UNLABELLED)[..., None]
        targets = smoothed(labels, classes) * weights
        return targets / targets.sum((1, 2, 3, 4), keepdim=True).clamp(min=1)

    def validate(self, model: GridNetwork) -> dict[str, float]:
        opinions, truth = self.held_out_opinions(model)
        return {"score": trusted_accuracy(opinions, truth)}

    @torch.no_grad()
    def held_out_opinions(self, model: GridNetwork) -> tuple[np.ndarray, np.ndarray]:
        """(2, frames, classes) and (frames,), for the labels that a video's fold could know."""
        singles = [model.only(fold) for fold in range(len(self._drawers))]
        opinions = []
        truths = []
        for video in self._watched:
            fold = video.fold or 0
            with self.runtime.autocast():
                both, _ = singles[fold].whole_video(video.inputs, self._stride)
            known = (video.labels != UNLABELLED) & (self._counts[fold, video.labels] > 0)
            opinions.append(both.cpu().numpy().transpose(0, 1, 3, 2)[:, known])
            truths.append(video.labels[known])
        return np.concatenate(opinions, axis=1), np.concatenate(truths)
