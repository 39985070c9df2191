"""Rows of text from CSV, TSV and xlsx files, and numbers and times from that text."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from polyphony.errors import PolyphonyError
from polyphony.files import check_size, read_text

ROWS_ABOVE_HEADER = 100
MAX_COLUMNS = 256
GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([,.' \u00a0\u202f])\d{3}(?:\1\d{3})*")


class Row(NamedTuple):
    cells: list[str]
    where: str

    def __call__(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class Sheet(NamedTuple):
    title: str
    above: list[Row]
    header: Row | None
    rows: list[Row]


def read_sheets(path: Path, is_header: Callable[[list[str]], bool]) -> list[Sheet]:
    """A workbook's sheets. Text is one sheet, at the separator that gives a header, or none."""
    if path.suffix.lower() == ".xlsx":
        return [_sheet(title, rows, is_header) for title, rows in _workbook(path)]
    text = read_text(path)
    sheets = (_sheet("", _text_rows(path, text, separator), is_header) for separator in "\t;,|")
    return list(islice((sheet for sheet in sheets if sheet.header), 1))


def _sheet(title: str, rows: Iterator[Row], is_header: Callable[[list[str]], bool]) -> Sheet:
    above: list[Row] = []
    for row in islice(rows, ROWS_ABOVE_HEADER):
        if is_header(row.cells):
            body = [other for other in rows if any(other.cells) and other.cells != row.cells]
            return Sheet(title, above, row, body)
        above += [row] if any(row.cells) else []
    return Sheet(title, above, None, [])


def _text_rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield Row([_text(cell) for cell in cells], f"{path}, line {reader.line_num}")
    except csv.Error as error:
        raise PolyphonyError(f"{path}, line {reader.line_num}: {error}") from None


def _workbook(path: Path) -> Iterator[tuple[str, Iterator[Row]]]:
    import openpyxl  # Deferred: slow to import. It parses with defusedxml.

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file:
            sheets = []
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some writers state a wrong size.
                rows = [
                    Row([*map(_text, values[:MAX_COLUMNS])], f"{path}, {sheet.title} row {number}")
                    for number, values in enumerate(sheet.values, 1)
                    if values
                ]
                sheets.append((sheet.title, iter(rows)))
    except PolyphonyError:
        raise
    except Exception as error:  # openpyxl has no error type of its own.
        raise PolyphonyError(f"{path}: cannot be read as xlsx ({error})") from None
    yield from sheets


def _text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return f"0:{value.total_seconds():f}"
    # The apostrophe is how spreadsheets, and our own CSV, keep text from being a formula.
    return "" if value is None else re.sub(r"^'(?=[-+=@])", "", str(value).strip())


def decimal_marks(values: Iterable[str]) -> set[str]:
    """The marks that some value uses in a way that no grouping of thousands would."""
    ungrouped = (value for value in values if not GROUPED_DIGITS.fullmatch(value))
    return {found[1] for value in ungrouped if (found := re.search(r"([.,])\d+$", value))}


def parse_number(text: str, *, whole: bool, decimals: Collection[str] = ()) -> float:
    """`1,234` is 1.234 seconds, but 1234 of a unit that comes whole, unless the comma is among the
    `decimals`. Raises ValueError."""
    if ":" in text:
        clock = re.fullmatch(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)", text)
        if whole or not clock:
            raise ValueError(text)
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    if whole and (grouped := GROUPED_DIGITS.fullmatch(text)) and grouped[1] not in decimals:
        return float(re.sub(r"\D", "", text))
    digits = re.sub(r"[\s']", "", text if whole else re.sub(r"\s*s(ec)?$", "", text))
    # Of several marks, the last is the decimal one.
    return float(re.sub(r"[.,](?=.*[.,])", "", digits).replace(",", "."))
