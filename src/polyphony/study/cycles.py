"""Cycles of work, their usual order of steps, and those that differ from it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein
from rapidfuzz.process import cdist

from polyphony.study.times import Study

LONG_DEVIATIONS = 3
LONG_AT_LEAST = 1.2
"""A cycle is long if it lasts this many times the median, and lies that many deviations above."""
DEVIATIONS_PER_MEDIAN_ERROR = 1.4826
MOST_COMPARED_ORDERS = 500

type Order = tuple[int, ...]
type Step = tuple[int, int]
"""A stream and a class."""


@dataclass
class Cycle:
    """From one start of the marking action to the next, or else to the end of the video's work."""

    video: str
    number: int
    start_s: float
    end_s: float
    is_last: bool
    orders: list[Order]
    """Each stream's steps, idling left out."""
    skipped: list[Step] = field(default_factory=list)
    repeated: list[Step] = field(default_factory=list)
    extra: list[Step] = field(default_factory=list)
    """Steps that the usual order lacks."""
    reordered: bool = False
    unfinished: bool = False
    """The video ends partway through the usual order."""
    long: bool = False

    @property
    def seconds(self) -> float:
        return self.end_s - self.start_s

    @property
    def is_unusual(self) -> bool:
        return bool(self.skipped or self.repeated or self.extra or self.reordered or self.long)


class Cycles(NamedTuple):
    """All of a study's."""

    stream: int
    label: int
    found: list[Cycle]
    usual_orders: list[Order]
    timed: list[Cycle]
    """Those whose times are compared: all that end at another, if most videos have such."""


def find_cycles(study: Study, stream: int, label: int) -> Cycles:
    found = _cut(study, stream, label)
    closed = [cycle for cycle in found if not cycle.is_last]
    repeating = {cycle.video for cycle in closed}
    timed = closed if 2 * len(repeating) > len({cycle.video for cycle in found}) else found
    usual = [_usual([cycle.orders[own] for cycle in timed]) for own in range(len(study.streams))]
    seconds = np.array([cycle.seconds for cycle in timed])
    median = np.median(seconds)
    deviation = DEVIATIONS_PER_MEDIAN_ERROR * np.median(np.abs(seconds - median))
    limit = max(LONG_AT_LEAST * median, median + LONG_DEVIATIONS * deviation)
    for cycle in found:
        cycle.long = bool(cycle.seconds > limit)
        for own, order in enumerate(usual):
            _compare(cycle, own, order)
    return Cycles(stream, label, found, usual, timed)


def _cut(study: Study, stream: int, label: int) -> list[Cycle]:
    cycles = []
    segments = study.segments
    steps = segments[~segments.label.isin(study.idle) | (segments.label == label)]
    for video, own in steps.groupby("video", sort=False):
        starts = own.start_s[(own.stream == stream) & (own.label == label)].tolist()
        if not starts:
            continue
        by_stream = []
        for index in range(len(study.streams)):
            rows = own[own.stream == index]
            # By its middle, as one hand may start a moment before the other.
            middles = (rows.start_s + rows.end_s) / 2
            pieces = np.split(rows.label.to_numpy(), middles.searchsorted(starts))
            by_stream.append([tuple(piece.tolist()) for piece in pieces[1:]])
        ends = [*starts[1:], own.end_s.max()]
        for place, (start, end) in enumerate(zip(starts, ends, strict=True)):
            orders = [pieces[place] for pieces in by_stream]
            cycles.append(
                Cycle(str(video), place + 1, start, end, place + 1 == len(starts), orders)
            )
    return cycles


def _usual(orders: list[Order]) -> Order:
    """The one that is fewest edits from all the others. If most are the same, it is that one."""
    common, counts = zip(*Counter(orders).most_common(MOST_COMPARED_ORDERS), strict=True)
    edits = cdist(common, common, scorer=Levenshtein.distance)
    return common[int((edits @ np.array(counts)).argmin())]


def _compare(cycle: Cycle, stream: int, usual: Order) -> None:
    order = cycle.orders[stream]
    if cycle.is_last and len(order) < len(usual) and order == usual[: len(order)]:
        cycle.unfinished = True
        return
    done = Counter(order)
    expected = Counter(usual)
    cycle.skipped += [(stream, label) for label in expected - done]
    for label in done - expected:
        (cycle.repeated if label in expected else cycle.extra).append((stream, label))
    if LCSseq.similarity(order, usual) < (done & expected).total():
        cycle.reordered = True
