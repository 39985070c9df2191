"""Check the dataset, split it, make its proxies, and store the test videos apart from the rest."""

import os
from pathlib import Path
from statistics import median_low

import numpy as np
from filelock import FileLock

from polyphony.data.dataset import Dataset
from polyphony.data.timeline import Timeline
from polyphony.files import array_path, write_array, write_versioned
from polyphony.model.backbone.kinds import params_class
from polyphony.progress import say
from polyphony.runtime.processes import is_first, shard
from polyphony.steps.foresight import foresee_problems
from polyphony.steps.history import open_dataset
from polyphony.steps.job import Job
from polyphony.steps.paths import SIDES, Paths
from polyphony.steps.prepared import (
    DATASET_FORMAT,
    EDGES,
    MANIFEST,
    TEST_CLASSES,
    Manifest,
    Recording,
)
from polyphony.steps.proxies import proxy_of
from polyphony.video.framing import SURVEY, choose_view, motion_map
from polyphony.video.pictures import adjustments
from polyphony.video.proxy import cache_key
from polyphony.video.source import read_header
from polyphony.video.view import View


def run(job: Job) -> None:
    job.in_all_processes(_prepare, uses_scratch=False)


def _prepare(job: Job) -> None:
    dataset = open_dataset(job.params, job.paths)
    foresee_problems(job.params, dataset)
    dataset.problems.raise_any()
    has_videos = dataset.layout.kind == "videos"
    manifest = Manifest(
        recordings=_list_recordings(dataset),
        streams=dataset.streams,
        classes=dataset.classes,
        fps=_working_fps(dataset, job.params.video.fps) if has_videos else dataset.feature_fps,
    )
    if has_videos:
        manifest.size = job.params.video.size
        view = _choose_view(job, dataset)
        if view != manifest.seen():
            manifest.view = view
        timelines = _make_proxies(job, dataset, manifest)
    else:
        manifest.feature_layout, timelines = dataset.read_features()
    if not is_first():
        return

    dataset.align(dict(sorted(timelines.items())))
    say(dataset.headline())
    for note in dataset.notes:
        say(f"note: {note}")
    dataset.problems.raise_any()
    _store(job.paths, dataset, manifest)


def _list_recordings(dataset: Dataset) -> list[Recording]:
    def describe(name: str) -> Recording:
        root = dataset.layout.root
        sources = dataset.sources[name]
        return Recording(
            name=name,
            role=dataset.roles[name],
            files={file.relative_to(root).as_posix(): dataset.hash_of(file) for file in sources},
            model_labelled=name in dataset.model_labelled,
        )

    return list(dataset.for_each_source(describe, "hashing", os.cpu_count() or 1).values())


def _working_fps(dataset: Dataset, wanted: float | None) -> float:
    """Reads every header even if the rate is given, to refuse a bad file before the long work."""
    headers = dataset.for_each_source(lambda name: read_header(dataset.sources[name][0]), "headers")
    dataset.problems.raise_any()
    return wanted or median_low(headers[name].fps for name in dataset.training_names())


def _choose_view(job: Job, dataset: Dataset) -> View:
    videos = [dataset.sources[name][0] for name in dataset.training_names()]
    square = params_class(job.params.backbone.kind).needs_square

    def cached_motion(video: Path) -> np.ndarray:
        path = array_path(job.paths.work / "motion", cache_key(dataset.hash_of(video), SURVEY))
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                write_array(path, motion_map(video))
        return np.load(path)

    view = choose_view(videos, job.params.video, square=square, find_motion=cached_motion)
    say(f"The model sees {view}.")
    return view


def _make_proxies(job: Job, dataset: Dataset, manifest: Manifest) -> dict[str, Timeline]:
    recordings = {recording.name: recording for recording in manifest.recordings}
    names = list(shard(list(recordings)))
    if is_first():
        # It takes its own share, and then finds the others' in the cache.
        names = list(dict.fromkeys([*names, *recordings]))
    threads = max(1, (os.cpu_count() or 1) // job.params.compute.processes)

    def transcode(name: str) -> Timeline:
        recordings[name].adjustments = adjustments(dataset.sources[name][0])
        return proxy_of(recordings[name], manifest, job).timeline

    return dataset.for_each_source(transcode, "proxies", threads, names)


def _store(paths: Paths, dataset: Dataset, manifest: Manifest) -> None:
    dataset.roles_to_record.write(paths.roles)
    for side in SIDES:
        own = manifest.of_side(side)
        write_versioned(paths.dataset(side) / MANIFEST, own.model_dump(), DATASET_FORMAT)
        for recording in own.recordings:
            name = recording.name
            write_array(array_path(paths.labels(side), name), dataset.labels[name])
            write_array(
                array_path(paths.dataset(side) / EDGES, name), dataset.timelines[name].edges
            )
    classes = {"classes": dataset.all_classes.names}
    write_versioned(paths.labels("test") / TEST_CLASSES, classes, DATASET_FORMAT)
    sentences = {"sentences": [text._asdict() for text in dataset.sentences]}
    write_versioned(paths.sentences, sentences, DATASET_FORMAT)
