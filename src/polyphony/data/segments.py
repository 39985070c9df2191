"""Label sequences as runs of one class."""

from typing import NamedTuple

import numpy as np

UNLABELLED = -1

# Limits, far above real use.
MAX_FRAMES = 5_000_000
MAX_SECONDS = 24 * 3600
MAX_CLASSES = 10_000
MAX_STREAMS = 32

# Tools and decoders often disagree about a video's length by this many frames.
FRAME_TOLERANCE = 2


class Runs(NamedTuple):
    """Run i holds `labels[i]` from frame `starts[i]` up to, but not including, `stops[i]`."""

    labels: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return self.stops - self.starts

    def rows(self) -> list[tuple[int, int, int]]:
        """Each run's label, start and stop."""
        columns = (self.labels.tolist(), self.starts.tolist(), self.stops.tolist())
        return list(zip(*columns, strict=True))

    def where(self, keep: np.ndarray) -> Runs:
        return Runs(self.labels[keep], self.starts[keep], self.stops[keep])


def runs(labels: np.ndarray) -> Runs:
    """The runs of a non-empty (frames,) sequence."""
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    edges = np.concatenate(([0], changes, [len(labels)]))
    return Runs(labels[edges[:-1]], edges[:-1], edges[1:])


def labelled_runs(labels: np.ndarray) -> Runs:
    found = runs(labels)
    return found.where(found.labels != UNLABELLED)


def class_counts(labels: list[np.ndarray], classes: int) -> np.ndarray:
    """Frames of each class, (streams, classes), in videos of (streams, frames) labels."""
    per_video = (
        np.stack([np.bincount(row[row != UNLABELLED], minlength=classes) for row in video])
        for video in labels
    )
    return sum(per_video, np.zeros((len(labels[0]), classes), np.int64))
