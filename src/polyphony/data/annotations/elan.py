"""ELAN's .eaf files."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from pympi.Elan import Eaf

from polyphony.data.annotations.tier import Reading, Tier, make_span
from polyphony.data.names import fold
from polyphony.files import read_xml

type Times = dict[str, tuple[float, float]]
"""Milliseconds, by annotation."""


def read_elan(reading: Reading) -> Iterator[Tier]:
    path = reading.path
    read_xml(path)  # pympi's own parser would expand entities.
    document = Eaf(path, suppress_version_warning=True)
    reading.tell("an ELAN file; times in milliseconds")
    origins = _origins(document, reading)
    times = _aligned_times(document)
    _add_referring_times(document, times)
    for tier, (aligned, referring, *_) in document.tiers.items():
        values = {key: item[2] for key, item in aligned.items()}
        values |= {key: item[1] for key, item in referring.items()}
        spans = []
        problem = None
        for key, value in values.items():
            where = f"{path}, tier {tier!r}, annotation {key}"
            if not value.strip():
                reading.tell("unused: annotations with no text")
            elif key in times:
                start, stop = times[key]
                spans.append(make_span(value, start / 1000, stop / 1000, "seconds", where))
            else:
                problem = f"{where}: is not aligned to a time"
        yield Tier((*origins,), tier, spans, f"{path}, tier {tier!r}", problem, origins=origins)


def _origins(document: Eaf, reading: Reading) -> dict[str, float]:
    """Each way to name the video, with the second of it at which the annotations' clock starts."""
    linked = {
        item["MEDIA_URL"]: int(item.get("TIME_ORIGIN") or 0) / 1000
        for item in document.media_descriptors
        if "audio" not in item.get("MIME_TYPE", "")
    }
    namesakes = [url for url in linked if fold(Path(unquote(url)).stem) == fold(reading.path.stem)]
    own = next((linked[url] for url in (*namesakes, *linked)), 0)
    return {reading.name: own, **linked}


def _aligned_times(document: Eaf) -> Times:
    """The parts of a time subdivision that were never moved share their stretch equally."""
    slots = {slot: time for slot, time in document.timeslots.items() if time is not None}
    times = {}
    # A tier's parent comes first, as its slots may bound the tier's own.
    for tier in sorted(document.tiers, key=lambda tier: _depth(document, tier)):
        aligned = document.tiers[tier][0]
        following = {start: stop for start, stop, *_ in aligned.values()}
        for first in [slot for slot in following if slot in slots]:
            chain = [following[first]]
            while chain[-1] not in slots and chain[-1] in following:
                chain.append(following.pop(chain[-1]))
            if chain[-1] in slots:
                step = (slots[chain[-1]] - slots[first]) / len(chain)
                for place, slot in enumerate(chain[:-1], 1):
                    slots[slot] = slots[first] + place * step
        for key, (start, stop, *_) in aligned.items():
            if start in slots and stop in slots:
                times[key] = (slots[start], slots[stop])
    return times


def _depth(document: Eaf, tier: str) -> int:
    ancestors = set()
    while tier in document.tiers and tier not in ancestors:
        ancestors.add(tier)
        tier = document.tiers[tier][2].get("PARENT_REF")
    return len(ancestors)


def _add_referring_times(document: Eaf, times: Times) -> None:
    """An annotation that refers to a parent takes its times. Several in a tier share them."""
    children = defaultdict(list)
    for _, referring, *_ in document.tiers.values():
        siblings = defaultdict(list)
        for key, (parent, *_) in referring.items():
            siblings[parent].append(key)
        for parent, keys in siblings.items():
            children[parent].append(keys)
    parents = list(times)
    for parent in parents:
        start, stop = times[parent]
        for keys in children.pop(parent, []):
            step = (stop - start) / len(keys)
            for place, key in enumerate(keys):
                times[key] = (start + place * step, start + (place + 1) * step)
            parents += keys
