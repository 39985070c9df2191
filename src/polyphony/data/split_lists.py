"""The lists of videos in a dataset's own splits/."""

import re
from collections.abc import Collection
from pathlib import Path

from polyphony.data.names import VideoNames
from polyphony.data.people import recording_of, views_by_recording
from polyphony.data.roles import Role
from polyphony.errors import Problems
from polyphony.files import read_text

LIST_NAME = re.compile(
    r"(?i)(train|val|dev|test)(?:ing|id|idation)?(?:list)?(?:[._-]?(?:split)?[_-]?(\d+))?\.(?:bundle|txt)"
)
ROLES: dict[str, Role] = {
    "train": "train",
    "val": "validation",
    "dev": "validation",
    "test": "test",
}


def listing(path: Path) -> tuple[Role, int] | None:
    """The role and the split whose videos a file lists."""
    match = LIST_NAME.fullmatch(path.name)
    return (ROLES[match[1].lower()], int(match[2] or 1)) if match else None


def read_lists(
    paths: list[Path],
    labelled: Collection[str],
    videos: VideoNames,
    camera: str | None,
    problems: Problems,
) -> dict[str, Role]:
    """From one split's lists. A training list may hold the validation videos too."""
    views = views_by_recording(labelled, camera)
    places: dict[Role, dict[str, str]] = {"train": {}, "validation": {}, "test": {}}
    for path in paths:
        listed = listing(path)
        assert listed, "only lists are given"
        for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
            where = f"{path}, line {number}"
            name = videos.find(line, where) if line else None
            if name is not None and recording_of(name, camera) in views:
                places[listed[0]][recording_of(name, camera)] = where
            elif name is not None:
                problems.add(f"{where}: video {name!r} has no labels")
            elif line and line[0] != "#":
                problems.add(f"{where}: no video {line!r}{videos.hint(line)}")
    learned = places["train"] | places["validation"]
    for name in sorted(learned.keys() & places["test"].keys()):
        problems.add(f"{places['test'][name]}: {name!r} is also in {learned[name]}")
    return {view: role for role in places for name in places[role] for view in views[name]}
