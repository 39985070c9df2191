"""What the model says about one video."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from polyphony.data.segments import runs
from polyphony.data.timeline import Timeline

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd

ELAN_AUTHOR = "Polyphony (model-labelled)"


class Segment(NamedTuple):
    """Frames are the source's, from 0, with the end included. `end_s` is when that frame ends."""

    stream: str
    label: str
    start_s: float
    end_s: float
    start_frame: int
    end_frame: int
    confidence: float


def is_export(path: Path) -> bool:
    """Whether `predict` wrote this CSV, JSON or ELAN file."""
    with path.open("rb") as file:
        start = file.read(1000)
    marks = (",".join(Segment._fields), '"format_version"', ELAN_AUTHOR)
    return any(mark.encode() in start for mark in marks)


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """Iterating gives the segments, stream by stream."""

    streams: list[str]
    classes: list[str]
    timeline: Timeline
    labels: np.ndarray
    """(streams, source frames): indices into `classes`."""
    confidence: np.ndarray
    """(streams, source frames), from 0 to 1."""

    @cached_property
    def segments(self) -> list[Segment]:
        found, edges = [], self.timeline.edges.round(4)
        for stream, labels, confidence in zip(
            self.streams, self.labels, self.confidence, strict=True
        ):
            for label, start, stop in zip(*(part.tolist() for part in runs(labels)), strict=True):
                times = float(edges[start]), float(edges[stop])
                sure = round(float(confidence[start:stop].mean()), 3)
                found.append(Segment(stream, self.classes[label], *times, start, stop - 1, sure))
        return found

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, index: int) -> Segment:
        return self.segments[index]

    def __repr__(self) -> str:
        return f"<Prediction: {len(self)} segments of {', '.join(self.streams)}>"

    def to_dataframe(self) -> pd.DataFrame:
        import pandas as pd  # Deferred: slow to import.

        return pd.DataFrame(self.segments)
