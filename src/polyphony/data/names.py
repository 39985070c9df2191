"""Matching the names that people type: of videos, streams and classes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import unquote

from polyphony.errors import Hints, PolyphonyError

LONE_STREAM = "action"
RESERVED_STREAMS = {"mean", "coordination"}
HANDS = ("left", "right")
HAND_WORDS = {"left": "left", "lh": "left", "right": "right", "rh": "right"}
BOTH_HANDS = {"both", "both_hands", "bimanual", "left_and_right"}
VIDEO_SUFFIXES = frozenset(
    re.findall(
        r"\S+", ".3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv"
    )
)


def fold(name: str) -> str:
    """What is left when letter case, Unicode form and the kind of space are ignored."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


def words(text: str) -> list[str]:
    """Runs of letters, digits and marks. A regular expression's \\w leaves out vowel marks."""
    folded = fold(text)
    if folded.isascii():
        return re.findall(r"[a-z0-9]+", folded)
    kept = (letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in folded)
    return "".join(kept).split()


def stream_name(tier: str) -> str:
    """A name that is safe as a folder and a metric key. `Left hand` and `LH` are `left`."""
    name = "_".join(words(tier))
    hand = re.fullmatch(r"(?:hand_)?(l|lh|left|r|rh|right)(?:_?hand)?", name)
    if hand:
        return "left" if hand[1].startswith("l") else "right"
    return name or LONE_STREAM


def is_hand(text: str) -> bool:
    """One hand, or both."""
    return stream_name(text) in (*HANDS, *BOTH_HANDS)


def hands_in(text: str) -> set[str]:
    """Those that a title or a name mentions anywhere."""
    return {HAND_WORDS[word] for word in words(text) if word in HAND_WORDS}


def matches_any(names: Iterable[str], patterns: Iterable[str]) -> bool:
    """Whatever the letter case. In a pattern, * stands for any text."""
    exact, wild = _folded_patterns(tuple(patterns))
    return any(
        name in exact or any(fnmatchcase(name, one) for one in wild) for name in map(fold, names)
    )


@lru_cache(maxsize=8)
def _folded_patterns(patterns: tuple[str, ...]) -> tuple[set[str], list[str]]:
    """All of them, and those with a wildcard. A list may name thousands of videos."""
    folded = [fold(pattern.rstrip("/")) for pattern in patterns]
    return set(folded), [pattern for pattern in folded if re.search(r"[*?[]", pattern)]


class VideoNames:
    """Finds a video from a reference to it: its name, a file name, a path or a URL."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(names)
        self.hint = Hints(self.names)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._folders = {part for name in self.names for part in fold(name).split("/")[:-1]}
        for name in self.names:
            for ending in _endings(fold(name)):
                self._by_ending[ending].append(name)

    def find(self, reference: str, where: str) -> str | None:
        path = reference.strip().replace("\\", "/")
        stem, dot, suffix = path.rpartition(".")
        if path not in self.names and (dot + suffix).lower() in {*VIDEO_SUFFIXES, ".txt", ".npy"}:
            path = stem
        if path in self.names:
            return path
        # Label Studio quotes its paths, and puts eight hex digits before an uploaded file's name.
        uploaded = re.sub(r"^.*/upload/.*/[0-9a-f]{8}-|^.*\?d=", "", unquote(path))
        for ending in (*_endings(fold(path)), *_endings(fold(uploaded))):
            matches = self._by_ending.get(ending, [])
            if len(matches) > 1:
                raise PolyphonyError(f"{where}: {reference!r} could be {' or '.join(matches[:3])}")
            if matches and self._agrees(matches[0], fold(unquote(path))):
                return matches[0]
        return None

    def knows(self, reference: str) -> bool:
        try:
            return self.find(reference, "") is not None
        except PolyphonyError:  # It names several.
            return True

    def _agrees(self, name: str, path: str) -> bool:
        """`day2/take` is not `day1/take` if the dataset has a folder `day2`."""
        folder, own_folder = (
            text.rpartition("/")[0].rpartition("/")[2] for text in (path, fold(name))
        )
        return folder == own_folder or folder not in self._folders


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
