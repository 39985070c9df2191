"""BORIS projects, and the parts of its event model that its exports share."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from polyphony.data.annotations.tier import Tier, make_span
from polyphony.data.tracks import Playlist, Span
from polyphony.errors import PolyphonyError


def behaviour_label(behaviour: str, modifiers: str) -> str:
    """`hold` with the modifier `scissors` is the class `hold_scissors`."""
    chosen = [modifier for modifier in modifiers.split("|") if modifier not in ("", "None")]
    return "_".join([behaviour, *chosen])


def pair_events(events: list[Span]) -> list[Span]:
    """A state's first event starts it, and its next one stops it."""
    spans = []
    running: dict[str, Span] = {}
    for event in sorted(events, key=lambda event: event.start):
        if event.label in running:
            spans.append(running.pop(event.label)._replace(stop=event.start))
        else:
            running[event.label] = event
    for event in running.values():
        raise PolyphonyError(f"{event.where}: {event.label!r} starts and never stops")
    return spans


def read_boris(path: Path, project: dict[str, Any], notes: list[str]) -> Iterator[Tier]:
    behaviours = project["behaviors_conf"].values()
    points = {item["code"] for item in behaviours if "state" not in item["type"].lower()}
    for title, observation in project["observations"].items():
        where = f"{path}, observation {title!r}"
        if observation["type"] != "MEDIA":
            notes.append(f"{where}: skipped, as it has no video")
            continue
        subjects: dict[str, list[Span]] = defaultdict(list)
        skipped = 0
        for number, (time, subject, code, modifiers, *_) in enumerate(observation["events"], 1):
            if code in points:
                skipped += 1
                continue
            seconds = float(time) - float(observation.get("time offset", 0))
            label = behaviour_label(code, modifiers)
            event = make_span(label, seconds, seconds, "seconds", f"{where}, event {number}")
            subjects[subject or "No focal subject"].append(event)
        if skipped:
            notes.append(f"{where}: skipped {skipped} point events, which have no length")
        files = tuple(observation["file"]["1"])
        for subject, events in subjects.items():
            yield from tiers_by_file(files, None, subject, pair_events(events), where)


def tiers_by_file(
    files: tuple[str, ...], seconds: float | None, subject: str, spans: list[Span], where: str
) -> Iterator[Tier]:
    """An observation's files play in turn, and its times run on through all of them."""
    for place, file in enumerate(files):
        playlist = Playlist(files, place, seconds) if len(files) > 1 or seconds else None
        yield Tier((file,), subject, list(spans), where, playlist=playlist)
