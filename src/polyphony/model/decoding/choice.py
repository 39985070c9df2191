"""Choosing how to decode a stream, on videos that were held out."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from polyphony.data.segments import labelled_runs
from polyphony.evaluation.scores import score_stream
from polyphony.model.decoding.filters import Decoder, Sample, Smoothing
from polyphony.model.decoding.sequence import Habits

# A step of typical length must count as this many sightings, or the usual order would overrule it.
FEWEST_SIGHTINGS = 4
PATIENCES = 4
# On a few videos, one of many candidates wins by this many points through luck alone.
LUCK = 1
# The search takes time with the square of the classes.
MOST_CLASSES_IN_SEQUENCE = 500


def choose_smoothing(
    samples: Sequence[Sample],
    truths: Sequence[np.ndarray],
    habits: Habits,
    sample_rate: int,
    background: Collection[int],
) -> Smoothing:
    """The first candidate that scores about as well as any, on one stream's videos."""
    typical = _typical_length(truths)
    if not typical:
        return Smoothing()

    def average(smoothing: Smoothing) -> float:
        decode = Decoder(smoothing, habits, sample_rate)
        labels = [decode(video, len(truth)) for video, truth in zip(samples, truths, strict=True)]
        return score_stream(truths, labels, background)["average"]

    candidates = []
    if len(habits.spreads) <= MOST_CLASSES_IN_SEQUENCE:
        candidates += [Smoothing("sequence", frames) for frames in patiences_for(truths)]
    candidates.append(Smoothing())
    for reach in _doublings(sample_rate, typical):
        candidates.append(Smoothing("purge", reach))
        candidates.append(Smoothing("median", 2 * reach + sample_rate))
    return first_good({candidate: average(candidate) for candidate in candidates})


def untried_smoothing(truths: Sequence[np.ndarray], habits: Habits) -> Smoothing:
    """With no video to try any on, from one stream's training labels."""
    if len(habits.spreads) > MOST_CLASSES_IN_SEQUENCE:
        return Smoothing()
    return Smoothing("sequence", patiences_for(truths)[0])


def patiences_for(truths: Sequence[np.ndarray]) -> list[int]:
    """The most patient comes first: new videos are seldom easier than these."""
    return _doublings(1, _typical_length(truths) / FEWEST_SIGHTINGS)[::-1][:PATIENCES]


def first_good[Choice](scores: Mapping[Choice, float]) -> Choice:
    return next(each for each in scores if scores[each] >= max(scores.values()) - LUCK)


def _typical_length(truths: Sequence[np.ndarray]) -> float:
    lengths = [length for truth in truths for length in labelled_runs(truth).lengths]
    return float(np.median(lengths)) if lengths else 0


def _doublings(first: int, most: float) -> list[int]:
    values = [first]
    while 2 * values[-1] <= most:
        values.append(2 * values[-1])
    return values
