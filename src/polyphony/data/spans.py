"""Segments as files give them: in their own unit, before a video gives them frames."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

Unit = Literal[
    "seconds",
    "frames",
    # clocks.py turns the rest into one of those two, once the videos' lengths are known.
    "guessed seconds",
    "frames from 0 or 1",
    "label studio frames",
    "timecode",
    "drop-frame timecode",
]
FRAME_UNITS = ("frames", "frames from 0 or 1")
TIMECODE_BASE = 100
"""A timecode is held as its seconds times this, plus its frames."""


class Span(NamedTuple):
    """One labelled stretch of a video."""

    label: str
    start: float
    stop: float
    """Not included."""
    unit: Unit
    where: str
    file: str = ""
    """One file's spans count alike."""
    fps: float | None = None
    """The rate of its frames, if its file gives one."""


class Playlist(NamedTuple):
    """Videos that were labelled one after another, on one clock."""

    videos: tuple[str, ...]
    place: int
    seconds: float | None
    """Their length together, if the file says so but may not list them all."""


@dataclass
class Track:
    """One stream's spans in one video."""

    where: str
    spans: list[Span] = field(default_factory=list)
    frames: int | None = None
    """The video's length, if there is a label for every frame."""
    from_tool: bool = True
    playlist: Playlist | None = None
    files: list[Path] = field(default_factory=list)
    """Those that it was read from."""


def shifted(spans: list[Span], by: float) -> list[Span]:
    return [span._replace(start=span.start + by, stop=span.stop + by) for span in spans]


def in_playlist(spans: list[Span], lengths: list[float], place: int) -> list[Span]:
    """The parts of the spans that lie in one of several videos, on that video's clock."""
    begin = sum(lengths[:place])
    # What lies outside all the videos stays, so that it is reported.
    earliest = begin if place > 0 else -float("inf")
    latest = begin + lengths[place] if place + 1 < len(lengths) else float("inf")
    inside = [
        span._replace(start=max(span.start, earliest), stop=min(span.stop, latest))
        for span in spans
        if span.start < latest and span.stop > earliest
    ]
    return shifted(inside, -begin)
