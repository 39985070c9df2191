"""Whose a video is, and of which recording it is a view, as its name shows."""

import re
from collections import defaultdict
from collections.abc import Iterable

from polyphony.errors import PolyphonyError

SEPARATORS = " _-./"


def recording_of(name: str, camera: str | None) -> str:
    """`B001_capture1` is a view of `B001`, if the pattern finds `capture1`."""
    match = re.search(camera, name) if camera else None
    if match is None:
        return name
    before = name[: match.start()].rstrip(SEPARATORS)
    recording = (before + name[match.end() :]).strip(SEPARATORS)
    if not recording:
        raise PolyphonyError(f"data.camera {camera!r} leaves nothing of the name {name!r}")
    return recording


def views_by_recording(names: Iterable[str], camera: str | None) -> dict[str, list[str]]:
    views = defaultdict(list)
    for name in names:
        views[recording_of(name, camera)].append(name)
    return dict(views)


def people_of(names: Iterable[str], group: str | None, camera: str | None) -> dict[str, str]:
    """Each video's person. With no `data.group`, each recording is taken for another person's."""
    people = {}
    by_match = defaultdict(list)
    by_brackets = defaultdict(list)
    for name in sorted(names):
        match = re.search(group or "(?s).+", recording_of(name, camera))
        if not match:
            raise PolyphonyError(f"data.group {group!r} finds nothing in {name!r}")
        people[name] = match[0]
        by_match[match[0]].append(name)
        by_brackets[match.groups() or match[0]].append(name)
    if list(by_match.values()) != list(by_brackets.values()):
        raise PolyphonyError(
            f"data.group {group!r} groups the videos one way by its whole match and another "
            "by its brackets; make it match the person alone, and write brackets as (?:...)"
        )
    return people


def fold_groups(names: list[str], group: str | None, camera: str | None) -> dict[str, str]:
    """Each video's person; or its recording, if all are of one person."""
    people = people_of(names, group, camera)
    return people if len(set(people.values())) > 1 else people_of(names, None, camera)
