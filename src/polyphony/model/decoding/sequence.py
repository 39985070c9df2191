"""Decoding with what the training labels show: which action follows which, and for how long.

It is Viterbi's search over whole segments (a hidden semi-Markov model). Every penalty has a limit,
so a step that is clearly seen is found even if it is skipped to, out of order, short or long.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from polyphony.config.section import Natural, Positive, Section
from polyphony.data.segments import UNLABELLED, runs

UNSEEN_COUNT = 0.5
USUAL_VARIANCE = 0.5
"""Of a length's logarithm. It counts as two segments of each class, so a rare one is not rigid."""
SWITCH_PENALTY = 1
ORDER_PENALTY_LIMIT = 4
SHORTNESS_PENALTY_LIMIT = 6
SLOWNESS_PENALTY_LIMIT = 1
LONGEST_TIMED = 200
"""In samples. The lengths of longer segments are not told apart."""
LEAST_PROBABILITY = 1e-4


class Habits(Section):
    """One stream's."""

    follows: list[tuple[Natural, Natural, Natural]]
    """A class, the next one, and how often."""
    typical_frames: list[Positive]
    """Each class's geometric mean length, in working frames."""
    spreads: list[Positive]
    """The deviation of that length's logarithm."""

    @classmethod
    def of(cls, videos: Sequence[np.ndarray], classes: int) -> Self:
        """From each video's (frames,) labels."""
        found = [runs(labels) for labels in videos]
        pairs = Counter(pair for video in found for pair in pairwise(video.labels.tolist()))
        follows = [(*pair, count) for pair, count in pairs.items() if UNLABELLED not in pair]

        labels = np.concatenate([video.labels for video in found])
        lengths = np.log(np.concatenate([video.lengths for video in found]))
        lengths = lengths[labels != UNLABELLED]
        labels = labels[labels != UNLABELLED]
        overall = lengths.mean() if len(lengths) else 0
        counts = np.bincount(labels, minlength=classes)
        means = (np.bincount(labels, lengths, classes) + overall) / (counts + 1)
        squares = np.bincount(labels, (lengths - means[labels]) ** 2, classes)
        variances = (squares + 2 * USUAL_VARIANCE) / (counts + 2)
        return cls(
            follows=sorted(follows),
            typical_frames=np.exp(means).round(2).tolist(),
            spreads=np.sqrt(variances).round(3).clip(min=0.1).tolist(),
        )

    @classmethod
    def of_streams(cls, videos: Sequence[np.ndarray], classes: int) -> list[Self]:
        """From each video's (streams, frames) labels."""
        return [cls.of(stream, classes) for stream in zip(*videos, strict=True)]

    def switch_penalties(self) -> np.ndarray:
        """(from, to). A class cannot follow itself."""
        classes = len(self.spreads)
        counts = np.full((classes, classes), UNSEEN_COUNT)
        for before, after, count in self.follows:
            counts[before, after] += count
        rarity = np.log(counts.sum(1, keepdims=True) / counts)
        # Among many classes every successor is rare, so the limit counts from the likeliest.
        limit = rarity.min(1, keepdims=True) + ORDER_PENALTY_LIMIT
        penalties = SWITCH_PENALTY + np.minimum(rarity, limit)
        np.fill_diagonal(penalties, np.inf)
        return penalties

    def length_penalties(self, sample_rate: int) -> np.ndarray:
        """(lengths, classes), for 1, 2, ... samples. The last row is for any longer one too."""
        typical = np.array(self.typical_frames) / sample_rate
        longest = int(np.clip(3 * typical.max(), 2, LONGEST_TIMED))
        lengths = np.arange(1, longest + 1)[:, None]
        deviations = np.log(lengths / np.minimum(typical, longest)) / self.spreads
        limits = np.where(deviations < 0, SHORTNESS_PENALTY_LIMIT, SLOWNESS_PENALTY_LIMIT)
        return np.minimum(deviations**2 / 2, limits)


def likeliest_sequence(
    probabilities: np.ndarray, habits: Habits, sample_rate: int, patience: int
) -> np.ndarray:
    """(classes, samples) to (samples,).

    Neighbouring frames make the same mistakes, so `patience` working frames count as one sighting.
    """
    classes, samples = probabilities.shape
    evidence = np.log(probabilities.T.astype(float) + LEAST_PROBABILITY) * sample_rate / patience
    so_far = evidence.cumsum(0)
    switches = habits.switch_penalties()
    by_start = habits.length_penalties(sample_rate)[::-1]
    longest = len(by_start)
    every_class = np.arange(classes)

    # Row `longest + t` is the best score on entering each class at sample t, less `so_far` there.
    entries = np.full((longest + samples + 1, classes), -np.inf)
    entries[longest] = 0
    earliest = np.zeros(classes, int)
    starts = np.empty((samples, classes), np.int32)
    before = np.empty((samples + 1, classes), np.int16)
    for sample in range(samples):
        # The oldest row in reach stands for all earlier ones, so no length is out of reach.
        oldest = sample + 1
        keeps = entries[oldest - 1] > entries[oldest]
        entries[oldest, keeps] = entries[oldest - 1, keeps]
        earliest[~keeps] = oldest - longest

        scores = entries[oldest : oldest + longest] - by_start
        best = scores.argmax(0)
        starts[sample] = np.where(best == 0, earliest, best + oldest - longest)
        endings = scores[best, every_class] + so_far[sample]
        onward = endings[:, None] - switches
        before[sample + 1] = onward.argmax(0)
        entries[oldest + longest] = onward.max(0) - so_far[sample]

    labels = np.empty(samples, int)
    label = int(endings.argmax())
    stop = samples
    while stop > 0:
        start = starts[stop - 1, label]
        labels[start:stop] = label
        label = before[start, label]
        stop = start
    return labels
