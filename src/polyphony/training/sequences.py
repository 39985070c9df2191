"""Training on whole videos of features, as stages 2 and 3 do."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from polyphony.config.schema import SequenceSchedule

WATCHED_TRAINING_VIDEOS = 16


class Example(NamedTuple):
    read: Callable[[], np.ndarray]
    """Gives (1 or streams, channels, frames) when needed, so a dataset need not fit in memory."""
    labels: np.ndarray
    """(streams, frames)"""


def watched(train: list[Example], validation: list[Example]) -> list[Example]:
    """The videos that the learning curve follows: a few training ones, if none are held out."""
    return validation or train[:: -(-len(train) // WATCHED_TRAINING_VIDEOS)]


class VideoOrder:
    """Shuffled epochs, cut into batches of one size."""

    def __init__(self, lengths: list[int], schedule: SequenceSchedule, seed: int) -> None:
        self._videos, self._batch_size, self._seed = len(lengths), schedule.batch_size, seed
        self.epochs = schedule.epochs
        if schedule.max_frames:
            self.epochs = min(self.epochs, max(1, schedule.max_frames // sum(lengths)))
        self.steps = -(-self.epochs * len(lengths) // schedule.batch_size)
        self._epoch, self._order = -1, np.empty(0, int)

    def batch(self, step: int) -> list[int]:
        videos = []
        for place in range(step * self._batch_size, (step + 1) * self._batch_size):
            epoch, index = divmod(place, self._videos)
            if epoch != self._epoch:
                random = np.random.default_rng((self._seed, epoch))
                self._epoch, self._order = epoch, random.permutation(self._videos)
            videos.append(int(self._order[index]))
        return videos


def channel_statistics(videos: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Mean and deviation, (..., channels, 1), over all frames. A constant channel gets 1."""
    frames, total, squares = 0, np.zeros(1), np.zeros(1)
    for features in videos:
        frames += features.shape[-1]
        total = total + features.sum(-1, np.float64)
        squares = squares + np.square(features, dtype=np.float64).sum(-1)
    mean = total / frames
    deviation = np.sqrt((squares / frames - mean**2).clip(min=0))
    deviation[deviation <= 1e-6 * np.abs(mean)] = 1
    return mean[..., None].astype(np.float32), deviation[..., None].astype(np.float32)
