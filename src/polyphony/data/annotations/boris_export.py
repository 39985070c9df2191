"""BORIS's exports of tabular and of aggregated events."""

import re
from collections import defaultdict
from collections.abc import Iterator

from polyphony.data.annotations.blocks import MODIFIERS, Block
from polyphony.data.annotations.boris import NO_SUBJECT, tiers_by_file
from polyphony.data.annotations.cells import Row
from polyphony.data.annotations.columns import Column
from polyphony.data.annotations.finding import Table
from polyphony.data.annotations.numbers import parse_seconds
from polyphony.data.annotations.rows import RowReader
from polyphony.data.annotations.tier import Reading, Tier
from polyphony.data.spans import shifted
from polyphony.errors import PolyphonyError

MEDIA_FILE = ("media file name", "media file path", "media file")
FIRST_PLAYER = re.compile(r"(?i)player #1:([^|]*)")


def is_boris_export(table: Table) -> bool:
    header = table.header
    has_media = header.named(MEDIA_FILE) or header.named(["source"])
    has_status = header.named(["behavior type", "status"])
    return bool(has_media and has_status and header.named(["behavior"]))


def read_boris_export(table: Table, reading: Reading) -> Iterator[Tier]:
    export = _Export(table)
    reader = RowReader(table, export.block, "seconds", [export.block])
    _give_account(reading, table, export, reader)
    observations: dict[str, list[Row]] = defaultdict(list)
    for row in reader.rows:
        observations[export.cell(row, "observation id")].append(row)
    for rows in observations.values():
        first = rows[0]
        if export.cell(first, "observation type").lower().startswith(("live", "from")):
            reading.notes.append(f"{first.where}: skipped this observation, as it has no video")
            continue
        offset = export.offset(first)
        subjects = {
            subject or NO_SUBJECT: found._replace(spans=shifted(found.spans, -offset))
            for subject, found in reader.read(rows).items()
        }
        assert reader.times, "an export has times"
        files = export.files(sorted(rows, key=reader.times.start))
        lengths = export.lengths(first)
        total = export.numbers(first, "total length")
        yield from tiers_by_file(subjects, files, lengths, total[0] if total else None, first.where)


class _Export:
    """BORIS puts the user's own variables, which may have any name, before its event columns."""

    def __init__(self, table: Table) -> None:
        self._table = table
        header = table.header
        self._first_of = {column.name: column for column in reversed(header.columns)}
        last_of = {column.name: column for column in header.columns if not column.tier}
        given_stream = header.stream[0] if header.stream else None
        self.block = Block(
            video=None,
            stream=given_stream if "stream" in header.given else last_of.get("subject"),
            label=header.label[0] if "label" in header.given else last_of["behavior"],
            start=last_of.get("start s")
            or last_of.get("time")
            or (header.start + header.instant)[0],
            end=last_of.get("stop s")
            or (header.end[0] if header.has_spans and header.end else None),
            tier="",
            label_parts=tuple(
                column for column in header.named(MODIFIERS) if column > last_of["behavior"]
            ),
            own=(),
        )

    def cell(self, row: Row, name: str) -> str:
        column = self._first_of.get(name)
        return row(column.place) if column else ""

    def numbers(self, row: Row, name: str) -> list[float]:
        """Those of the first player, which are parted by semicolons."""
        text = self.cell(row, name).partition("|")[0]
        return [_seconds(part, row) for part in text.split(";") if part not in ("", "NA")]

    def lengths(self, row: Row) -> list[float]:
        return self.numbers(row, "media duration s") if self._listed(row) else []

    def offset(self, row: Row) -> float:
        for above in self._table.above:
            if above(0).lower().startswith("time offset"):
                return _seconds(above(1) or "0", above)
        return sum(self.numbers(row, "time offset s"))

    def files(self, rows: list[Row]) -> tuple[str, ...]:
        """In the order in which they play. Only old aggregated exports do not list them all."""
        listed = self._listed(rows[0])
        if listed:
            return listed
        name = next((name for name in MEDIA_FILE if name in self._first_of), "source")
        return tuple(dict.fromkeys(self.cell(row, name) for row in rows))

    def _listed(self, row: Row) -> tuple[str, ...]:
        source = FIRST_PLAYER.match(self.cell(row, "source"))
        if source:
            return tuple(file.strip() for file in source[1].split(";"))
        return tuple(above(1) for above in self._table.above if above(0).lower() == "player #1")


def _seconds(text: str, row: Row) -> float:
    try:
        return parse_seconds(text)
    except ValueError, OverflowError:
        raise PolyphonyError(f"{row.where}: {text[:40]!r} is no time in seconds") from None


def _give_account(reading: Reading, table: Table, export: _Export, reader: RowReader) -> None:
    block = export.block
    roles: dict[Column | None, str] = {
        block.stream: "stream",
        block.label: "label",
        reader.status: "start or stop",
        block.start: "start" if block.end else "time",
        block.end: "end",
    }
    for column in block.label_parts:
        roles[column] = "part of the label"
    about_videos = ("observation id", "source", "time offset s", "media duration s", "total length")
    for column in table.header.columns:
        if column.name in (*about_videos, *MEDIA_FILE):
            roles[column] = "video"
    reading.tell(f"a BORIS export, a row for each {reader.kind}; times in seconds")
    reading.tell(", ".join(f"{column}: {role}" for column, role in roles.items() if column))
    unused = [
        str(column) for column in table.header.columns if column.title and column not in roles
    ]
    if reader.points:
        unused.append("point events, which have no length")
    if unused:
        reading.tell(f"unused: {', '.join(unused)}")
