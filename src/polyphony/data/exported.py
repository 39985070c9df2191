"""What marks a file as one that `predict` wrote, and as one that nobody has changed since."""

import csv
import hashlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from polyphony.data.annotations.cells import read_sheets
from polyphony.data.segments import MAX_FRAMES
from polyphony.data.timeline import EVEN_WITHIN_SECONDS
from polyphony.files import read_json, read_text, sha256

ELAN_AUTHOR = "Polyphony (model-labelled)"
UNFAMILIAR_MARK = "Unfamiliar video: these labels may be wrong"
SUMMARY = "summary.tsv"
SUMMARY_COLUMNS = ("video", "seconds", "segments", "confidence", "unfamiliar")
WRITTEN = ".polyphony-written"
"""In a folder of predictions, and in the project that made them: the hash of each file."""


class Segment(NamedTuple):
    """Frames are the source's, from 0, with the end included. `end_s` is when that frame ends."""

    stream: str
    label: str
    start_s: float
    end_s: float
    start_frame: int
    end_frame: int
    confidence: float


class Segmented(Protocol):
    """A video's segments, stream by stream: a prediction, or what `live` has said so far."""

    @property
    def streams(self) -> list[str]: ...
    @property
    def segments(self) -> list[Segment]: ...
    @property
    def frames(self) -> int: ...
    @property
    def seconds(self) -> float: ...
    @property
    def unfamiliar(self) -> bool: ...


def is_export(path: Path) -> bool:
    """Whether `predict` wrote this CSV, JSON or ELAN file, whatever has saved it since."""
    if path.suffix.lower() == ".xlsx":
        sheets = read_sheets(path, lambda _: True)
        start = " ".join(" ".join(row.cells) for sheet in sheets for row in sheet.rows[:10])
    else:
        with path.open("rb") as file:
            start = file.read(2000).decode(errors="replace")
    headers = (r"\W+".join(columns) for columns in (Segment._fields, SUMMARY_COLUMNS))
    marks = (*headers, '"format_version"', re.escape(ELAN_AUTHOR))
    return any(re.search(mark, start, re.IGNORECASE) for mark in marks)


def export_edges(path: Path) -> np.ndarray | None:
    """The times of a video's frames, as the segments of its CSV or JSON prediction show them."""
    if path.suffix.lower() == ".json":
        rows = read_json(path)["segments"]
    elif path.suffix.lower() == ".csv":
        rows = list(csv.DictReader(read_text(path).splitlines()))
    else:
        return None
    try:
        points = {(int(row["end_frame"]) + 1, float(row["end_s"])) for row in rows}
    except KeyError, TypeError, ValueError:  # A person has changed it.
        return None
    frames, seconds = np.array(sorted({(0, 0), *points})).T
    if not (0 < frames[-1] <= MAX_FRAMES and 0 < seconds[-1] < np.inf):
        return None
    even = np.linspace(0, seconds[-1], int(frames[-1]) + 1)
    if np.abs(even[frames.astype(int)] - seconds).max() < EVEN_WITHIN_SECONDS:
        return even
    # Either the rate varies, or a correction has left a frame's number at odds with its time.
    if is_untouched(path, read_written(path.parent)):
        return np.interp(np.arange(len(even)), frames, seconds)
    return None


def sealed(xml: bytes) -> bytes:
    """With its hash in a last comment, which an editor drops or belies."""
    return xml + f"<!-- {hashlib.sha256(xml).hexdigest()} -->\n".encode()


def is_untouched(path: Path, written: Collection[str]) -> bool:
    """Whether a file is exactly as `predict` wrote it. `written` holds known files' hashes."""
    if written and sha256(path) in written:
        return True
    if path.suffix.lower() != ".eaf":
        return False
    content = path.read_bytes()
    return content == sealed(content[: -len(sealed(b""))])


def read_written(folder: Path) -> set[str]:
    record = folder / WRITTEN
    return set(read_text(record).split()) if record.is_file() else set()
