"""What every annotation reader returns."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from polyphony.data.tracks import Playlist, Span, Unit
from polyphony.errors import PolyphonyError


class Tier(NamedTuple):
    """Segments of one tier, subject or column, in one video."""

    videos: tuple[str, ...]
    """Ways to name the video, the likeliest first."""
    name: str
    spans: list[Span]
    where: str
    problem: str | None = None
    """Why it cannot be used. It matters only if the tier becomes a stream."""
    playlist: Playlist | None = None
    origins: Mapping[str, float] = {}
    """By way to name the video: the second of it at which the spans' clock starts, if not 0."""


def make_span(label: str, start: float, stop: float, unit: Unit, where: str) -> Span:
    if not (math.isfinite(start) and math.isfinite(stop) and start <= stop):
        raise PolyphonyError(f"{where}: ends at {stop:g}, which is not after its start, {start:g}")
    if not (label := " ".join(label.split())):
        raise PolyphonyError(f"{where}: a segment has no label")
    return Span(label, start, stop, unit, where)
