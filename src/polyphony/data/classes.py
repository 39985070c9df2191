"""The list of classes."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from polyphony.data.names import fold
from polyphony.data.segments import MAX_CLASSES
from polyphony.errors import PolyphonyError
from polyphony.files import read_text

ID_FIRST = re.compile(r'"?(?P<id>\d{1,9})"?[\s,;]+"?(?P<label>[^\s,;].*?)"?[\s,;]*')
ID_LAST = re.compile(r'"?(?P<label>[^\s#].*?)"?[\s,;]+"?(?P<id>\d{1,9})"?[\s,;]*')


IDLE_NAMES = ("idle", "background", "null", "none", "sil")


def find_idle(classes: list[str], named: Iterable[str] = ()) -> list[int]:
    """The classes that mean no work: those that are named, and those with a usual name for it."""
    wanted = {*IDLE_NAMES, *map(fold, named)}
    return [index for index, label in enumerate(classes) if fold(label) in wanted]


def read_mapping(path: Path) -> list[str]:
    """The labels of "id label" or "label id" lines, in the order of their ids."""
    lines = [line.strip()[:1000] for line in read_text(path).split("\n")]
    pattern = max((ID_FIRST, ID_LAST), key=lambda p: sum(bool(p.fullmatch(x)) for x in lines))
    labels: dict[int, str] = {}
    for number, line in enumerate(lines, 1):
        if row := pattern.fullmatch(line):
            if labels.setdefault(int(row["id"]), row["label"]) != row["label"]:
                raise PolyphonyError(f"{path}, line {number}: id {row['id']} is used twice")
        elif labels and line.strip(",; \t") and line[0] != "#":
            raise PolyphonyError(f'{path}, line {number}: expected "id label", not {line[:80]!r}')
    if not labels:
        raise PolyphonyError(f'{path}: holds no "id label" lines')
    return [labels[key] for key in sorted(labels)]


def usual_spellings(labels: Iterable[str]) -> list[str]:
    """One name for each class, however its letter case varies, in alphabetical order."""
    spellings: dict[str, str] = {}
    for label, _ in Counter(labels).most_common():
        spellings.setdefault(fold(label), label)
    return [spellings[key] for key in sorted(spellings)]


class Classes:
    """Numbers the classes. A label matches exactly, or else whatever its letter case."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names: list[str] = []
        self._exact: dict[str, int] = {}
        self._folded: dict[str, int] = {}
        for name in dict.fromkeys(names):
            self._append(name)

    def find(self, label: str) -> int | None:
        return self._exact[label] if label in self._exact else self._folded.get(fold(label))

    def find_all(self, labels: Iterable[str]) -> list[int]:
        """The classes among these labels, each once."""
        found = {self.find(label) for label in labels}
        return sorted(index for index in found if index is not None)

    def add(self, label: str) -> int:
        found = self.find(label)
        return self._append(label) if found is None else found

    def _append(self, name: str) -> int:
        if len(self.names) == MAX_CLASSES:
            raise PolyphonyError(f"label {name!r} is past the limit of {MAX_CLASSES:,} classes")
        self._exact[name] = len(self.names)
        self._folded.setdefault(fold(name), len(self.names))
        self.names.append(name)
        return len(self.names) - 1
