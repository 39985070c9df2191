"""From class probabilities to labels."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from polyphony.config.schema import Filter
from polyphony.data.segments import labelled_runs, runs
from polyphony.evaluation.scores import score_stream


class Smoothing(NamedTuple):
    kind: Filter = "none"
    frames: int = 1


def to_labels(
    probabilities: np.ndarray,
    sample_rate: int,
    frames: int,
    smoothings: Sequence[Smoothing] | None = None,
) -> np.ndarray:
    """(streams, classes, frames / sample rate) to (streams, frames), a stream per smoothing."""
    smoothings = smoothings or [Smoothing()] * len(probabilities)
    pairs = zip(probabilities, smoothings, strict=False)
    return np.stack([_stream_labels(*pair, sample_rate, frames) for pair in pairs])


def _stream_labels(
    probabilities: np.ndarray, smoothing: Smoothing, sample_rate: int, frames: int
) -> np.ndarray:
    if smoothing.kind == "median":
        # Row by row, as scipy's fast median is for one dimension only.
        probabilities = np.stack([median_filter(row, smoothing.frames) for row in probabilities])
    labels = probabilities.argmax(0).repeat(sample_rate)[:frames]
    if smoothing.kind == "mode":
        return mode_filter(labels, smoothing.frames)
    return purge(labels, smoothing.frames) if smoothing.kind == "purge" else labels


def mode_filter(labels: np.ndarray, width: int) -> np.ndarray:
    """The most common label in a window around each frame; the lowest on a tie."""
    padded = np.pad(labels, (width // 2, (width - 1) // 2), "symmetric")
    best, most = labels.copy(), np.zeros(len(labels), int)
    for label in np.unique(labels):
        running = np.append(0, np.cumsum(padded == label))
        votes = running[width:] - running[:-width]
        best[votes > most] = label
        most = np.maximum(most, votes)
    return best


def purge(labels: np.ndarray, longest: int) -> np.ndarray:
    """Remove segments of up to `longest` frames. The kept neighbours share what they leave."""
    found = runs(labels)
    kept = found.where(found.lengths > longest)
    if not len(kept.labels):
        return labels
    meetings = (kept.stops[:-1] + kept.starts[1:]) // 2
    return np.repeat(kept.labels, np.diff([0, *meetings, len(labels)]))


def choose_smoothing(
    probabilities: Sequence[np.ndarray],
    truths: Sequence[np.ndarray],
    sample_rate: int,
    background: Collection[int],
) -> Smoothing:
    """The filter that scores best on one stream of the validation videos; the mildest on a tie."""
    if not truths:
        return Smoothing()
    typical = np.median(np.concatenate([labelled_runs(truth).lengths for truth in truths]))
    candidates = [Smoothing()]
    for reach in (2**power for power in range(int(np.log2(max(1, typical / sample_rate))) + 1)):
        candidates += [Smoothing("purge", reach * sample_rate), Smoothing("median", 2 * reach + 1)]

    def average(smoothing: Smoothing) -> float:
        pairs = zip(probabilities, truths, strict=True)
        labels = [_stream_labels(p, smoothing, sample_rate, len(truth)) for p, truth in pairs]
        return score_stream(truths, labels, background)["average"]

    return max(candidates, key=average)
