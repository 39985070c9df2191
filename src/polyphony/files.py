"""Reading and writing files. Every write is whole or absent."""

import csv
import hashlib
import io
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from polyphony.errors import PolyphonyError

MAX_TEXT_BYTES = 256 * 2**20


def check_size(path: Path, size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise PolyphonyError(f"{path}: {size >> 20} MB is over the limit of 256 MB")


def read_text(path: Path) -> str:
    check_size(path, path.stat().st_size)
    advice = 'save it as UTF-8, which Excel calls "CSV UTF-8" and Notepad has under Encoding'
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PolyphonyError(f"{path}, line {line}: not UTF-8 text; {advice}") from None
    if "\0" in text:  # As UTF-16 with no mark at its start has.
        raise PolyphonyError(f"{path}: not UTF-8 text; {advice}")
    return text


def read_xml(path: Path) -> Element:
    import defusedxml.ElementTree

    check_size(path, path.stat().st_size)
    try:
        return defusedxml.ElementTree.parse(path).getroot()
    except defusedxml.DefusedXmlException:
        raise PolyphonyError(
            f"{path}: declares XML entities, which no labelling tool does"
        ) from None
    except defusedxml.ElementTree.ParseError as error:
        raise PolyphonyError(f"{path}: not valid XML: {error}") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise PolyphonyError(f"{path}: not valid JSON: {error}") from None


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """The content of a JSON file of ours, in a format up to `newest`."""
    content = read_json(path)
    version = content.pop("format_version", None) if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise PolyphonyError(f"{path}: has no format_version, so Polyphony did not write it")
    if version > newest:
        raise PolyphonyError(
            f"{path}: format {version} comes from a newer Polyphony, and this one reads up to "
            f"{newest}; upgrade the package"
        )
    return content


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill, which takes the place of `folder` once it is complete."""
    partial = folder.with_name(f".{folder.name}.partial")
    replaced = folder.with_name(f".{folder.name}.replaced")
    remove(partial)
    partial.mkdir(parents=True)
    try:
        yield partial
        remove(replaced)
        if folder.exists():
            folder.rename(replaced)
        partial.rename(folder)
        remove(replaced)
    finally:
        remove(partial)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t" if path.suffix == ".tsv" else ",", lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(map(_as_text, row) for row in rows)
    write_text(path, text.getvalue())


def _as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running a label as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_versioned(path: Path, content: dict[str, Any], version: int) -> None:
    write_json(path, {"format_version": version, **content})


def write_array(path: Path, array: np.ndarray) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        np.save(file, np.ascontiguousarray(array))


@contextmanager
def writing_array(path: Path, rows: int) -> Iterator[Callable[[np.ndarray], None]]:
    """For an array that is too large to hold: gives a function that adds a run of its rows."""

    def append(run: np.ndarray) -> None:
        if file.tell() == 0:
            header = {"descr": run.dtype.str, "fortran_order": False}
            shape = (rows, *run.shape[1:])
            np.lib.format.write_array_header_1_0(file, header | {"shape": shape})
        file.write(run.tobytes())

    with replacing(path) as partial, partial.open("wb") as file:
        yield append


def read_array(path: Path) -> np.ndarray:
    try:
        return np.load(path)
    except FileNotFoundError:
        raise PolyphonyError(f"{path}: is missing") from None
    except (ValueError, EOFError) as error:
        raise PolyphonyError(f"{path}: damaged: {error}") from None


def array_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.npy"


def visible_files(folder: Path) -> list[Path]:
    """All files below a folder, less hidden ones and what Office, Windows and ZIP leave behind."""
    litter = re.compile(r"\.|~\$|__MACOSX$|Thumbs\.db$|desktop\.ini$")
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not litter.match(name)]
        found += [Path(parent, name) for name in names if not litter.match(name)]
    return sorted(found)


def check_outside(path: Path, dataset: str) -> None:
    if path.resolve().is_relative_to(Path(dataset).resolve()):
        raise PolyphonyError(f"{path}: lies inside the dataset, which is never written to")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_pinned(path: Path, expected: str | None, param: str) -> None:
    """DVC cannot watch a file that a param names, so the params hold its hash."""
    actual = sha256(path)
    if actual != expected:
        raise PolyphonyError(f"{path}: to use this file, set {param} to its SHA-256, {actual}")
