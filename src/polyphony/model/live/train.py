"""Training the live networks on what stage 1 sees of the past, with stage 1 as their teacher."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor

from polyphony.data.segments import UNLABELLED
from polyphony.evaluation.scores import score_stream
from polyphony.model.backbone.grid.folds import fit_trust, trusted_accuracy
from polyphony.model.backbone.grid.windows import LOOKS_DROPOUT, frames_around, smoothed
from polyphony.model.decoding.choice import first_good, patiences_for
from polyphony.model.decoding.sequence import Habits
from polyphony.model.live.decider import Decider
from polyphony.model.live.network import LiveNetwork
from polyphony.model.live.params import LiveSchedule
from polyphony.runtime.run import Run
from polyphony.training.loop import Trainer
from polyphony.training.muon import Muon

WINDOW = 288
TIME_STRETCH = 0.5
MOST_TRIED_FRAMES = 20_000
DECIDED_AT_ONCE = 256


class Lesson(NamedTuple):
    """One training video."""

    motion: Tensor
    """(folds, frames, channels)"""
    looks: Tensor
    """(frames, channels)"""
    labels: np.ndarray
    """(streams, frames)"""
    teacher: Tensor
    """Stage 1's probabilities, (frames, streams, classes)."""
    fold: int | None
    """The fold that leaves it out, here as in stage 1."""
    validates: bool


class LiveTrainer(Trainer[LiveNetwork]):
    """Each fold learns from the videos that it does not leave out."""

    title = "live"
    memory_advice = "lower live.training.batch_size"

    def __init__(
        self, model: LiveNetwork, config: LiveSchedule, lessons: list[Lesson], run: Run
    ) -> None:
        self._config = config
        self._lessons = lessons
        self._labelled = [np.flatnonzero((x.labels != UNLABELLED).any(0)) for x in lessons]
        frames = np.array([len(labelled) for labelled in self._labelled])
        folds = np.array([lesson.fold for lesson in lessons])
        self._frames = [frames * (folds != fold) for fold in range(model.shape.folds)]
        held_out = [lesson for lesson in lessons if lesson.validates and lesson.fold is not None]
        self.held_out = held_out[:: 1 + frames.sum() // MOST_TRIED_FRAMES]

        steps = config.steps_for(max(own.sum() for own in self._frames), WINDOW)
        model.to(run.runtime.device)
        optimizer = Muon(model, model.matrices(), config, run.runtime.dtype)
        super().__init__(model, optimizer, config, steps, run, has_validation=bool(held_out))

    def backward(self, step: int) -> Tensor:
        random = np.random.default_rng((self.run.seed, step))
        size = self._config.batch_size
        windows = [
            self._draw(fold, random) for fold in range(len(self._frames)) for _ in range(size)
        ]
        fields = [
            torch.stack(field).unflatten(0, (-1, size)) for field in zip(*windows, strict=True)
        ]
        motion, looks, targets = (field.to(self.runtime.device) for field in fields)
        with self.runtime.autocast():
            logits = self.model(motion.float(), looks.float(), ({}, {}))
        # A softmax over a short last axis is slow, so the classes change places with the frames.
        log_p = logits.transpose(3, -1).log_softmax(3)
        loss = -(log_p * targets.transpose(2, -1)).sum() / targets.sum().clamp(min=1)
        self.optimizer.zero_grad()
        loss.backward()
        return loss

    def _draw(self, fold: int, random: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """A window's motion, its looks, and its (frames, lags, streams, classes) targets."""
        shape = self.model.shape
        index = random.choice(len(self._lessons), p=self._frames[fold] / self._frames[fold].sum())
        lesson = self._lessons[index]
        length = lesson.labels.shape[1]
        centre = int(random.choice(self._labelled[index]))
        wanted = frames_around(centre, length, WINDOW, TIME_STRETCH, random)
        labels = torch.from_numpy(lesson.labels.take(wanted, 1, mode="clip").T).long()
        frames = torch.from_numpy(wanted.clip(max=len(lesson.looks) - 1))

        truth = smoothed(labels, shape.classes)
        targets = truth.lerp(lesson.teacher[frames].float(), self._config.teacher)
        counted = (labels != UNLABELLED) & torch.from_numpy(wanted < length)[:, None]
        earlier = (torch.arange(WINDOW)[:, None] - torch.arange(shape.lags)).clamp(min=0)
        kept = torch.from_numpy(random.random(shape.looks_channels) >= LOOKS_DROPOUT)
        looks = lesson.looks[frames] * kept / (1 - LOOKS_DROPOUT)
        return lesson.motion[fold, frames], looks, (targets * counted[..., None])[earlier]

    def validate(self, model: LiveNetwork) -> dict[str, float]:
        opinions, truth = self._last_words(model, self.held_out or self._lessons[:1])
        return {"score": trusted_accuracy(opinions, truth)}

    @torch.no_grad()
    def _opinions(self, model: LiveNetwork, lesson: Lesson) -> np.ndarray:
        """(2, frames, lags, streams, classes), from the fold that left the video out."""
        motion = lesson.motion.to(self.runtime.device).float()
        looks = lesson.looks.to(self.runtime.device).float().expand(len(motion), -1, -1)
        with self.runtime.autocast():
            logits = model(motion[:, None], looks[:, None], ({}, {}))
        return logits[:, lesson.fold or 0, 0].log_softmax(-1).cpu().numpy()

    def _last_words(
        self, model: LiveNetwork, lessons: Sequence[Lesson]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The opinions on each labelled frame when it is due, (2, frames, classes); its label."""
        opinions = []
        truths = []
        for lesson in lessons:
            late = self._opinions(model, lesson)[:, model.shape.lags - 1 :, -1]
            truth = lesson.labels.T[: late.shape[1]]
            opinions.append(late[:, truth != UNLABELLED])
            truths.append(truth[truth != UNLABELLED])
        return np.concatenate(opinions, axis=1), np.concatenate(truths)

    def choose_trust(self, model: LiveNetwork) -> tuple[float, float]:
        return fit_trust(*self._last_words(model, self.held_out))

    def choose_patiences(
        self,
        model: LiveNetwork,
        trust: tuple[float, float],
        habits: list[Habits],
        background: Collection[int],
    ) -> list[int]:
        """For each stream, on the held-out videos. With none, the most patient wins."""
        windows = []
        for lesson in self.held_out:
            log_p = log_softmax(np.tensordot(trust, self._opinions(model, lesson), 1), axis=-1)
            due = np.arange(len(log_p)) + model.shape.lags - 1
            windows.append(log_p.take(due, 0, mode="clip")[:, ::-1].astype(np.float32))

        def average(stream: int, patience: int) -> float:
            said = [_decide(own[:, :, stream], habits[stream], patience) for own in windows]
            truths = [lesson.labels[stream] for lesson in self.held_out]
            return score_stream(truths, said, background)["average"]

        patiences = []
        for stream in range(model.shape.streams):
            candidates = patiences_for([lesson.labels[stream] for lesson in self._lessons])
            patiences.append(first_good({each: average(stream, each) for each in candidates}))
        return patiences


def _decide(evidence: np.ndarray, habits: Habits, patience: int) -> np.ndarray:
    decider = Decider(habits, patience)
    starts = range(0, len(evidence), DECIDED_AT_ONCE)
    return np.concatenate([decider(evidence[at : at + DECIDED_AT_ONCE]) for at in starts])
