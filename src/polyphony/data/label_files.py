"""Label files in the field's own formats.

A line is a frame's label, a frame's number and its label, or "start end label". MS-TCN's results
hold a label for each frame in their second line.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from polyphony.data.annotations.columns import LABEL, make_column
from polyphony.data.annotations.instants import even_step, join_frames
from polyphony.data.names import hands_in, is_hand, words
from polyphony.data.segments import MAX_FRAMES
from polyphony.data.spans import Span, Track, Unit
from polyphony.errors import PolyphonyError
from polyphony.files import read_text

RESULTS_HEADER = "### Frame level recognition"
FRAME = r'"?(?:frame_?|[A-Za-z_-]*(?=\d+\.[a-z]{3}\b))?(\d{1,18})(?:\.0|\.jpg|\.png)?"?'
LAST_FIELD = r'"?([^\s,;|].*?)"?[\s,;|]*'
ROW = re.compile(rf"{FRAME}(?:[\s,;|]+|\s*[-\u2013]\s*){FRAME}[\s,;|:]+(?:- )?{LAST_FIELD}")
NUMBERED = re.compile(rf"{FRAME}[\s,;|:]+{LAST_FIELD}")
SEVERAL_COLUMNS = re.compile(r"\t|^[\d.]+([ ,;][\d.]+)+$")
SECONDS_IN = {"seconds": 1, "milliseconds": 0.001, "minutes": 60, "mm.ss": 60}
HEAD_LINES = 8
REPEATS = (256, 64, 16, 4, 1)
LONGEST_REPEAT = 2**14
AS_A_TABLE = "For a file in annotations/, a header or data.columns says what its columns are"

Kind = Literal["a label for each frame", "a frame and its label", "start, end and label"]


class Entry(NamedTuple):
    """A run of frames with one label."""

    label: str
    start: int
    stop: int
    line: int


class LabelFile(NamedTuple):
    """What a file holds. Unless it has only labels, its frames may count from 0 or from 1."""

    kind: Kind
    entries: list[Entry]
    frames: int | None
    """The video's length, if the file has a label for every frame."""

    @property
    def has_numbers(self) -> bool:
        return self.kind != "a label for each frame"

    def as_track(self, path: Path, time_unit: str = "auto") -> Track:
        """Rows of start and end count frames, unless `time_unit` says otherwise."""
        if self.kind == "start, end and label" and time_unit in SECONDS_IN:
            scale = SECONDS_IN[time_unit]
            timed = [
                Span(label, start * scale, (stop - 1) * scale, "seconds", f"{path}, line {line}")
                for label, start, stop, line in self.entries
            ]
            return Track(str(path), timed, from_tool=False)
        unit: Unit = "frames from 0 or 1" if self.has_numbers else "frames"
        spans = [
            Span(label, start, stop, unit, f"{path}, line {line}", str(path))
            for label, start, stop, line in self.entries
        ]
        return Track(str(path), spans, self.frames, from_tool=False)


def read_label_file(path: Path) -> LabelFile:
    text = read_text(path)
    head = [line.strip() for line in text[:2000].split("\n")[: 2 * HEAD_LINES] if line.strip()]
    if text.startswith(RESULTS_HEADER):
        result = _per_frame(text.partition("\n")[2].replace("\n", " "), " ")
    elif any(ROW.fullmatch(line) for line in head):
        result = _rows(path, text)
    elif _counts_frames(head):
        result = _numbered(path, text)
    else:
        result = _per_frame(text, "\n")
    if not result.entries:
        raise PolyphonyError(f"{path}: holds no labels")
    if not result.has_numbers:
        _check_is_labels(path, result)
    last = result.entries[-1] if result.frames else max(result.entries, key=lambda e: e.stop)
    if last.stop > MAX_FRAMES:
        raise PolyphonyError(
            f"{path}, line {last.line}: frame {last.stop - 1:,} is past the limit of {MAX_FRAMES:,}"
        )
    return result


def _counts_frames(head: list[str]) -> bool:
    """A class's own number, as in `3 pour`, repeats from line to line. A frame's rises."""
    numbers = [int(found[1]) for found in map(NUMBERED.fullmatch, head) if found]
    return len(numbers) > 1 and all(earlier < later for earlier, later in pairwise(numbers))


def _lines(
    path: Path, text: str, pattern: re.Pattern[str], form: str
) -> Iterator[tuple[int, re.Match[str]]]:
    """Each line of the form, with its number. A title or a header may come first."""
    begun = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        where = f"{path}, line {number}"
        found = pattern.fullmatch(line[:1000])
        if found:
            begun = True
            _check_is_one_field(found, where)
            yield number, found
        elif not line.strip(",;| \t") or line[0] == "#":
            continue
        elif begun or re.match(r"-?\d", line):
            raise PolyphonyError(f'{where}: expected "{form}" in frames, not {line[:80]!r}')
        elif _is_another_header(line):
            raise PolyphonyError(f'{where}: this is not "{form}" in frames. {AS_A_TABLE}')


def _check_is_one_field(found: re.Match[str], where: str) -> None:
    label = found.groups()[-1]
    before_label = found.string[: found.start(len(found.groups()))]
    marks = [mark for mark in "\t,;|" if mark in before_label]
    is_quoted = before_label.endswith('"') and '"' not in label
    first_word, _, rest = label.partition(" ")
    starts_with_hand = not marks and rest and is_hand(first_word) and len(first_word) < 3
    if (any(mark in label for mark in marks) and not is_quoted) or starts_with_hand:
        raise PolyphonyError(f"{where}: {label[:80]!r} is more than one column. {AS_A_TABLE}")


def _is_another_header(header: str) -> bool:
    """It names times, a duration, or a column for each hand."""
    titles = re.split(r"[\t,;|]" if re.search(r"[\t,;|]", header) else r" (?!\()", header[:200])
    columns = [make_column(0, title, ()) for title in titles]
    starts = [column for column in columns if column.keyword in ("start", "begin", "onset", "")]
    has_times = any(column.unit not in (None, "frames") for column in starts)
    has_duration = [column.keyword for column in columns[:2]] == ["start", "duration"]
    return len(titles) > 1 and (has_times or has_duration or len(hands_in(header)) > 1)


def _rows(path: Path, text: str) -> LabelFile:
    entries = []
    for number, row in _lines(path, text, ROW, "start end label"):
        start = int(row[1])
        end = int(row[2])
        if end < start:
            raise PolyphonyError(f"{path}, line {number}: ends at {end}, before its start")
        entries.append(Entry(row[3], start, end + 1, number))
    return LabelFile("start, end and label", entries, None)


def _numbered(path: Path, text: str) -> LabelFile:
    frames = [
        Span(found[2], int(found[1]), int(found[1]), "frames", str(number))
        for number, found in _lines(path, text, NUMBERED, "frame label")
    ]
    numbers = [frame.start for frame in frames]
    step = round(even_step(numbers) or 0)
    spans = join_frames(frames, step)
    if not step or (step > 1 and len(spans) == len(frames)):
        raise PolyphonyError(
            f"{path}: its lines are not evenly spaced frames, so they may only mark where actions "
            'start; write them as "start end label"'
        )
    entries = [Entry(s.label, int(s.start), int(s.stop), int(s.where)) for s in spans]
    is_whole = min(numbers) <= 1 and max(numbers) - min(numbers) == len(numbers) - 1
    return LabelFile("a frame and its label", entries, len(numbers) if is_whole else None)


def _check_is_labels(path: Path, file: LabelFile) -> None:
    """Lines in any other form would each become a class."""
    entries = file.entries
    distinct = {entry.label for entry in entries}
    if file.frames == len(distinct) > 1 and _are_numbered(entries):
        raise PolyphonyError(
            f"{path}: no two lines are the same, so they are not labels alone. {AS_A_TABLE}"
        )
    wide = set(filter(SEVERAL_COLUMNS.search, distinct))
    first = entries[0]
    if first.stop == first.line == 1 and len(hands_in(first.label)) > 1:
        wide.add(first.label)
    if wide:
        line = next(entry.line for entry in entries if entry.label in wide)
        raise PolyphonyError(f"{path}, line {line}: has more than one column. {AS_A_TABLE}")


def _are_numbered(entries: list[Entry]) -> bool:
    if len(entries) > HEAD_LINES and re.search(r"\d", entries[-1].label):
        return True
    return any(re.search(r"\d[\s,;:-]|\s\W?\d", entry.label) for entry in entries)


@lru_cache(maxsize=1024)
def _repeats(word: str) -> list[str]:
    """The word many times over, then fewer and fewer, and last once."""
    return [word * times for times in REPEATS if times * len(word) <= LONGEST_REPEAT] or [word]


def _per_frame(text: str, separator: str) -> LabelFile:
    """Reads a run at a time, skipping its words in blocks."""
    if not text.endswith(separator):
        text += separator
    entries: list[Entry] = []
    frame = 0
    line = 1
    position = 0
    while (end := text.find(separator, position) + 1) > 0:
        word = text[position:end]
        for block in _repeats(word):
            while text.startswith(block, end):
                end += len(block)
        count = (end - position) // len(word)
        label = word.strip().rstrip(",;").removeprefix('"').removesuffix('"')
        if label and (entries or count > 1 or not _is_heading(label)):
            entries.append(Entry(label, frame, frame + count, line if separator == "\n" else 2))
            frame += count
        position = end
        line += count
    return LabelFile("a label for each frame", entries, frame)


def _is_heading(line: str) -> bool:
    return line[0] == "#" or " ".join(words(line)) in (*LABEL, "labels")
