"""Gathering a study's videos from datasets, label files and folders of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polyphony.data.any_labels import AnyLabels, align_all
from polyphony.data.classes import Classes, find_idle
from polyphony.data.params import Data
from polyphony.data.people import views_by_recording
from polyphony.data.segments import UNLABELLED
from polyphony.errors import PolyphonyError, closest
from polyphony.progress import warn
from polyphony.report.provenance import Maker, Predicted, Provenance
from polyphony.study.times import Study


@dataclass
class Sources:
    """A study, and what is known of where its labels came from."""

    title: str
    study: Study
    files: dict[str, Path]
    """The videos that can be watched."""
    frameless: set[str]
    model_labelled: list[str]
    unfamiliar: list[str]
    errors: dict[str, Any]
    """Those of the model that made the labels, if one did."""


def gather(paths: Sequence[Path], config: Data, idle: Sequence[str]) -> Sources:
    sides = [AnyLabels(path, config) for path in dict.fromkeys(paths)]
    predicted: dict[str, Predicted] = {}
    makers: dict[str, Maker] = {}
    files: dict[str, Path] = {}
    for side in sides:
        provenance = Provenance.read(side.layout.root)
        own = {name: provenance.videos[name] for name in side.tracks if name in provenance.videos}
        predicted |= own
        makers |= {video.model: provenance.models[video.model] for video in own.values()}
        for name, video in own.items():
            if Path(video.file).suffix != ".npy" and Path(video.file).is_file():
                side.sources.setdefault(name, [Path(video.file)])
        if side.layout.kind == "videos":
            files |= {name: sources[0] for name, sources in side.sources.items()}

    # A model's classes keep their numbers, and so their colours.
    classes = Classes(label for maker in makers.values() for label in maker.classes)
    frameless = set()
    for side in sides:
        for label in side.all_classes.names:
            classes.add(label)
        side.all_classes = classes
        first_views = [
            views[0] for views in views_by_recording(side.tracks, config.camera).values()
        ]
        frameless |= align_all([side], first_views, needs_seconds=True)
    for label in idle:
        if classes.find(label) is None:
            raise PolyphonyError(f"--idle: no class {label!r}{closest(label, classes.names)}")
    named = [config.idle, *idle, *(label for maker in makers.values() for label in maker.idle)]
    study = _join(sides, classes.names, find_idle(classes.names, named))

    exported = [
        name
        for side in sides
        for name, tracks in side.tracks.items()
        if side.account.exports.intersection(tracks[0].files)
    ]
    if len(makers) > 1:
        warn("several models made these predictions, so no model's errors are shown")
    return Sources(
        title=", ".join(path.resolve().name for path in paths[:3]),
        study=study,
        files={name: files[name] for name in study.labels if name in files},
        frameless=frameless,
        model_labelled=sorted({*predicted, *exported}),
        unfamiliar=[name for name, video in predicted.items() if video.unfamiliar],
        errors=next(iter(makers.values())).errors if len(makers) == 1 else {},
    )


def _join(sides: list[AnyLabels], classes: list[str], idle: list[int]) -> Study:
    streams = list(dict.fromkeys(stream for side in sides for stream in side.streams))
    labels = {}
    timelines = {}
    for side in sides:
        for name, own in side.labels.items():
            if name in labels:
                raise PolyphonyError(f"{side.tracks[name][0].where}: {name!r} is given twice")
            labels[name] = np.full((len(streams), own.shape[1]), UNLABELLED, own.dtype)
            labels[name][[streams.index(stream) for stream in side.streams]] = own
            timelines[name] = side.timelines[name]
    return Study(streams, classes, idle, dict(sorted(labels.items())), timelines)
