"""Picking the reader for an annotation file."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from polyphony.data.annotations.activitynet import read_activitynet
from polyphony.data.annotations.boris import read_boris
from polyphony.data.annotations.cvat import read_cvat
from polyphony.data.annotations.elan import read_elan
from polyphony.data.annotations.label_studio import read_label_studio
from polyphony.data.annotations.table import read_table
from polyphony.data.annotations.tier import NotLabelsError, Reading, Tier, make_span
from polyphony.data.annotations.via import read_via
from polyphony.errors import PolyphonyError
from polyphony.files import read_json

ANNOTATION_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".eaf", ".boris", ".json", ".xml")


def read_annotations(reading: Reading) -> list[Tier]:
    try:
        return list(_tiers(reading))
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        message = f"{reading.path}: not laid out as its tool saves it ({error!r})"
        raise PolyphonyError(message) from None


def _tiers(reading: Reading) -> Iterator[Tier]:
    suffix = reading.path.suffix.lower()
    if suffix == ".eaf":
        return read_elan(reading)
    if suffix == ".xml":
        return read_cvat(reading)
    if suffix not in (".json", ".boris"):
        return read_table(reading)
    content = read_json(reading.path)
    if isinstance(content, list) and not any("start" in task for task in content):
        return read_label_studio(reading, content)
    if "format_version" in content and "segments" in content:
        return _read_own(reading, content)
    if "observations" in content:
        return read_boris(reading, content)
    if "database" in content:
        return read_activitynet(reading, content["database"])
    if "metadata" in content:
        return read_via(reading, content)
    raise NotLabelsError(
        f"{reading.path}: not a BORIS or VIA 3 project, nor a Label Studio or ActivityNet file"
    )


def _read_own(reading: Reading, content: dict[str, Any]) -> Iterator[Tier]:
    """What `predict --format json` wrote."""
    reading.tell("a prediction; times in seconds")
    spans = defaultdict(list)
    for number, segment in enumerate(content["segments"], 1):
        where = f"{reading.path}, segment {number}"
        span = make_span(segment["label"], segment["start_s"], segment["end_s"], "seconds", where)
        spans[segment["stream"]].append(span)
    for stream, own in spans.items():
        yield Tier((reading.name, content["video"]), stream, own, str(reading.path))
