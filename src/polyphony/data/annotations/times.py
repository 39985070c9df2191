"""The unit of a table's times, and its rows as spans."""

import re
from collections.abc import Callable

from polyphony.data.annotations import numbers
from polyphony.data.annotations.cells import Row
from polyphony.data.annotations.columns import DURATION, Column
from polyphony.data.annotations.tier import make_span
from polyphony.data.spans import Span, Unit
from polyphony.errors import PolyphonyError

SPAN_UNITS: dict[str, Unit] = {
    "frames": "frames from 0 or 1",
    "guessed seconds": "guessed seconds",
    "timecode": "timecode",
    "drop-frame timecode": "drop-frame timecode",
}


class Times:
    """Reads a start column, and an end or duration column if there is one."""

    def __init__(
        self,
        start: Column,
        end: Column | None,
        rows: list[Row],
        time_unit: str,
        alike: list[Column],
    ) -> None:
        """The values of the columns that are `alike` help to tell the unit."""
        self._start = start
        self._end = end
        self._is_duration = end is not None and end.keyword in DURATION
        columns = [start] if end is None else [start, end]
        values = [row(column.place) for row in rows for column in alike if row(column.place)]
        self._decimals = numbers.decimal_marks(values)
        self.unit = _choose_unit(columns, values, time_unit, rows[0].where if rows else "")
        if self._is_duration and start.unit in (None, "time") and end and end.unit:
            _check_shares_unit(start, rows, self.unit, time_unit)
        self.span_unit = SPAN_UNITS.get(self.unit, "seconds")
        if self._is_duration and "timecode" in self.unit:
            raise PolyphonyError(f"{rows[0].where}: timecodes need an end, not a duration")

    def start(self, row: Row) -> float:
        return self._parse(row, self._start)

    def span(self, row: Row, label: str) -> Span:
        assert self._end, "a row is a span only if it has an end"
        start = self.start(row)
        stop = self._parse(row, self._end)
        if self._is_duration:
            stop += start
        elif self.unit == "frames":
            stop += 1  # The end frame is included.
        return make_span(label, start, stop, self.span_unit, row.where)

    def _parse(self, row: Row, column: Column) -> float:
        text = row(column.place)
        parsers: dict[str, Callable[[str], float]] = {
            "frames": self._frame,
            "milliseconds": lambda text: numbers.parse_count(text, self._decimals) / 1000,
            "minutes": lambda text: numbers.parse_seconds(text) * (1 if ":" in text else 60),
            "mm.ss": numbers.parse_minutes_dot_seconds,
            "timecode": numbers.parse_timecode,
            "drop-frame timecode": numbers.parse_timecode,
        }
        try:
            return parsers.get(self.unit, numbers.parse_seconds)(text)
        except ValueError, OverflowError:
            unit = self.unit.removeprefix("guessed ").replace("frames", "whole frames")
            raise PolyphonyError(f"{row.where}: {text[:40]!r} is no time in {unit}") from None

    def _frame(self, text: str) -> float:
        frame = numbers.parse_count(text, self._decimals)
        if frame % 1:
            raise ValueError(text)
        return frame


def _check_shares_unit(start: Column, rows: list[Row], unit: str, time_unit: str) -> None:
    """A start with no unit takes its duration's, unless something speaks against that."""
    in_seconds = _look_like_seconds([row(start.place) for row in rows])
    if time_unit not in ("auto", unit) or (in_seconds and unit in ("frames", "milliseconds")):
        raise PolyphonyError(f"{rows[0].where}: start and duration have different units")


def _choose_unit(columns: list[Column], values: list[str], time_unit: str, where: str) -> str:
    """What the values' own form says goes first, then the header, then `data.time_unit`."""
    if any(numbers.TIMECODE.fullmatch(value) for value in values):
        return "drop-frame timecode" if any(";" in value for value in values) else "timecode"
    if any("ff" in column.name.split() for column in columns):
        raise PolyphonyError(f"{where}: a timecode needs all of its parts, as in 00:01:20:12")
    if any(numbers.FRAME_FILE.fullmatch(value) for value in values):
        return "frames"
    stated = {column.unit for column in columns} - {None, "time"}
    if len({"seconds" if unit == "mm:ss" else unit for unit in stated}) > 1:
        raise PolyphonyError(f"{where}: start and end have different units")
    unit = min(map(str, stated), default=None)
    if unit in ("minutes", "mm:ss") and time_unit in ("minutes", "mm.ss", "seconds"):
        return "minutes" if (unit, time_unit) == ("minutes", "seconds") else time_unit
    if unit in ("minutes", "mm:ss") and _could_be_minutes_dot_seconds(values):
        other = "minutes" if unit == "minutes" else "seconds"
        raise PolyphonyError(
            f"{where}: 1.20 could be a minute and 20 seconds, or a decimal number; set "
            f"data.time_unit to mm.ss or {other}"
        )
    if unit:
        return "seconds" if unit == "mm:ss" else unit
    if time_unit != "auto":
        return time_unit
    if any(":" in value for value in values):
        plain = [value for value in values if ":" not in value]
        if _could_be_minutes_dot_seconds(plain) and all(re.match(r"0\b", one) for one in plain):
            raise PolyphonyError(
                f"{where}: beside times like 1:20, 0.30 could be 30 seconds; set data.time_unit to "
                "mm.ss or seconds"
            )
        return "seconds"
    if columns[0].unit == "time" or not values or _look_like_seconds(values):
        return "guessed seconds"
    raise PolyphonyError(
        f"{where}: whole numbers could be frames or seconds. Name the columns start_frame and "
        "end_frame, or start_s and end_s; or set data.time_unit"
    )


def _could_be_minutes_dot_seconds(values: list[str]) -> bool:
    fractions = [value for value in values if re.fullmatch(r"\d+[.,]\d*[1-9]\d*", value)]
    return bool(fractions) and all(re.fullmatch(r"\d+[.,][0-5]\d?", value) for value in fractions)


def _look_like_seconds(values: list[str]) -> bool:
    """Fractions do, unless every one could be a group of thousands."""
    fractions = [value for value in values if re.search(r"[.,]\d*[1-9]|s$", value)]
    could_be_grouped = all(map(numbers.GROUPED_DIGITS.fullmatch, fractions))
    return bool(fractions) and not (could_be_grouped and any(map(str.isdigit, values)))
