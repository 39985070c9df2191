"""Segment tables: a row for each segment. BORIS's exports and EPIC-KITCHENS' table are such."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from polyphony.config.schema import Data
from polyphony.data.annotations.boris import behaviour_label, pair_events, tiers_by_file
from polyphony.data.annotations.cells import GROUPED_DIGITS, Row, Sheet, parse_number, read_sheets
from polyphony.data.annotations.tier import Tier, make_span
from polyphony.data.names import HANDS, fold, stream_name, words
from polyphony.data.tracks import Span
from polyphony.errors import PolyphonyError, Problems

# Headers, as their words joined by spaces, the likeliest first.
VIDEO = (
    *("video", "video id", "video name", "video file", "media file name", "media file path"),
    *("media file", "file", "file name", "filename", "recording", "clip", "observation id"),
)
STREAM = ("stream", "hand", "arm", "side", "tier", "subject", "track", "worker")
LABEL = (
    *("label", "action", "behavior", "behaviour", "class", "activity", "annotation"),
    *("action label", "action name", "gesture", "step"),
)
START = ("start", "begin", "onset", "from", "first")
END = ("end", "stop", "finish", "to", "last", "offset")
UNITS = {
    "seconds": {"s", "ss", "sec", "secs", "second", "seconds", "hh", "mm"},
    "milliseconds": {"ms", "msec", "millis", "milliseconds"},
    "frames": {"frame", "frames"},
}
TIME_WORDS = {"time", "timestamp"}
FILLER_WORDS = TIME_WORDS.union(*UNITS.values(), {"in", "at", "index", "number"})


class TimeColumn(NamedTuple):
    place: int
    unit: str | None


class Header:
    def __init__(self, cells: list[str], tiers: Collection[str]) -> None:
        spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell) for cell in cells)
        self.names = [" ".join(words(cell)) for cell in spaced]
        self.start, self.end = self._time(START), self._time(END)
        self.duration = self._time(("duration", "length"))
        self.label, self.stream = self.find(LABEL), self.find(STREAM)
        self.status = self.find(("status", "behavior type"))
        self.event_time = self.find(("time",)) if self.status is not None else None
        wanted = {*HANDS, *map(stream_name, tiers)}
        self.wide = {
            cell: place for place, cell in enumerate(cells) if cell and stream_name(cell) in wanted
        }

    def find(self, choices: Sequence[str]) -> int | None:
        return next((self.names.index(name) for name in choices if name in self.names), None)

    def _time(self, keywords: Sequence[str]) -> TimeColumn | None:
        for keyword in keywords:
            found = []
            for place, name in enumerate(self.names):
                if (present := set(name.split())) - FILLER_WORDS == {keyword}:
                    unit = next((unit for unit, hints in UNITS.items() if hints & present), None)
                    found.append(
                        TimeColumn(place, unit or ("time" if present & TIME_WORDS else None))
                    )
            if found:
                # Times hold for any copy of a video; frames, only for the one that was labelled.
                return min(found, key=lambda column: column.unit == "frames")
        return None

    @property
    def is_complete(self) -> bool:
        has_times = (self.start and (self.end or self.duration)) or self.event_time is not None
        return bool(has_times and (self.label is not None or self.wide or "verb" in self.names))


def read_table(path: Path, name: str, config: Data, notes: list[str]) -> Iterator[Tier]:
    """`name` is the file's place among the annotations, which names its video if no column does."""
    tiers = config.streams.values()
    sheets = read_sheets(path, lambda cells: Header(cells, tiers).is_complete)
    if not sheets:
        raise PolyphonyError(
            f"{path}: no header with columns for start, end and label (or left and right)"
        )
    for sheet in sheets:
        yield from _read_sheet(sheet, Header(sheet.header.cells, tiers), name, config, notes)


def _read_sheet(
    sheet: Sheet, header: Header, name: str, config: Data, notes: list[str]
) -> Iterator[Tier]:
    rows = [row for row in sheet.rows if row(header.status).upper() != "POINT"]
    if points := len(sheet.rows) - len(rows):
        notes.append(f"{sheet.header.where}: skipped {points} point events, which have no length")
    rows = [row for row in rows if not row(0).startswith("#") or any(row.cells[1:])]
    video = header.find(VIDEO)
    # With no column for it, the hand may be in the sheet's title or in the file's path.
    hand = next((h for h in map(stream_name, [sheet.title, *words(name)[::-1]]) if h in HANDS), "")
    own_names = (name, re.sub(r"(?i)[ _.-](left|right|lh|rh)([ _-]hand)?$", "", name), sheet.title)

    times, problems = _Times(sheet, header, rows, config), Problems()
    # BORIS gives a status, and groups its rows by observation, which may span several videos.
    is_boris = header.status is not None and video is not None and "behavior" in header.names
    key = header.find(("observation id",)) if is_boris else video
    found: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    first_rows: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in rows:
        with problems.collect():
            for column in (video, header.stream):
                if column is not None and not row(column) and header.names[column] != "subject":
                    raise PolyphonyError(f"{row.where}: {header.names[column]} is empty")
            first_rows[row(key)].setdefault(row(video), row)
            for tier, label in _labels(row, header, hand).items():
                found[row(key)][tier] += [] if label is None else [times.span(row, label)]
    problems.raise_any()
    for reference, tiers in found.items():
        files = dict(sorted(first_rows[reference].items(), key=lambda item: times.begin(item[1])))
        first = next(iter(files.values()))
        for tier, spans in tiers.items():
            spans = spans if header.start else pair_events(spans)
            if is_boris:
                total = first(header.find(("total length",)))
                seconds = times.number(first, total) if total not in ("", "NA") else None
                yield from tiers_by_file(tuple(files), seconds, tier, spans, first.where)
            else:
                yield Tier((reference,) if reference else own_names, tier, spans, first.where)


def _labels(row: Row, header: Header, hand: str) -> dict[str, str | None]:
    """The row's label for each tier; None where a hand's own column is empty."""
    if header.wide and header.stream is None:
        return {tier: row(place) or None for tier, place in header.wide.items()}
    if header.label is None:
        parts = (row(header.find([part])) for part in ("verb", "noun", "object"))
        return {row(header.stream) or hand: "_".join(filter(None, parts))}
    modifiers = [row(i) for i, name in enumerate(header.names) if name.startswith("modifier")]
    return {row(header.stream) or hand: behaviour_label(row(header.label), "|".join(modifiers))}


class _Times:
    """Reads a row's start and end in the sheet's unit."""

    def __init__(self, sheet: Sheet, header: Header, rows: list[Row], config: Data) -> None:
        self.start = header.start or TimeColumn(header.event_time or 0, "seconds")
        self.end = (header.end or header.duration or self.start) if header.start else self.start
        self.is_duration = self.end is header.duration
        self.offset = header.find(("time offset s",)) if header.status is not None else None
        self.sheet_offset = next(
            (r(1) for r in sheet.above if fold(r(0)) == "time_offset_(s)"), "0"
        )
        stated = {column.unit for column in (self.start, self.end)} - {None, "time"}
        if len(stated) > 1:
            raise PolyphonyError(f"{sheet.header.where}: start and end have different units")
        self.unit = stated.pop() if stated else config.time_unit
        if self.unit == "auto":
            values = [row(column.place) for row in rows for column in (self.start, self.end)]
            if self.start.unit != "time" and values and not _look_like_seconds(values):
                raise PolyphonyError(
                    f"{sheet.header.where}: whole numbers could be frames or seconds. Name the "
                    "columns start_frame and end_frame, or start_s and end_s; or set data.time_unit"
                )
            self.unit = "seconds"

    def begin(self, row: Row) -> float:
        return self.number(row, row(self.start.place))

    def span(self, row: Row, label: str) -> Span:
        start, end = (self.number(row, row(column.place)) for column in (self.start, self.end))
        if self.unit == "frames":
            if start % 1 or end % 1:
                raise PolyphonyError(f"{row.where}: frames must be whole, not {start:g} to {end:g}")
            stop = start + end if self.is_duration else end + 1
            return make_span(label, start, stop, "frames", row.where)
        offset = self.number(row, row(self.offset) or self.sheet_offset)
        scale = 1000 if self.unit == "milliseconds" else 1
        stop = start + end if self.is_duration else end
        return make_span(label, start / scale - offset, stop / scale - offset, "seconds", row.where)

    def number(self, row: Row, text: str) -> float:
        try:
            return parse_number(text, whole=self.unit != "seconds")
        except (ValueError, OverflowError):
            raise PolyphonyError(f"{row.where}: {text[:40]!r} is no time in {self.unit}") from None


def _look_like_seconds(values: list[str]) -> bool:
    """Clock times and fractions do, unless every fraction could be a group of thousands."""
    fractions = [value for value in values if re.search(r":|[.,]\d*[1-9]|s$", value)]
    could_be_grouped = all(map(GROUPED_DIGITS.fullmatch, fractions))
    return bool(fractions) and not (could_be_grouped and any(map(str.isdigit, values)))
