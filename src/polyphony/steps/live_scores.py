"""Playing a project's test videos to its live model."""

import os
from collections.abc import Iterator
from itertools import islice

import numpy as np
from filelock import FileLock

from polyphony.data.classes import Classes
from polyphony.evaluation.noticing import notice_delays, summarise_delays
from polyphony.evaluation.scores import score
from polyphony.files import replacing
from polyphony.model.backbone.grid.component import GridBackbone
from polyphony.model.frozen.flow import one_opencv_thread
from polyphony.model.live.component import LiveModel
from polyphony.model.live.eyes import Eyes, Sight
from polyphony.model.live.mind import Event, Mind
from polyphony.model.parts import check_origin, digest
from polyphony.progress import progress
from polyphony.runtime.device import Runtime
from polyphony.runtime.prefetch import ahead
from polyphony.steps.job import Job
from polyphony.steps.prepared import Manifest, Recording
from polyphony.versions.stamps import frozen_version
from polyphony.video.proxy import cache_key
from polyphony.video.source import decode_frames

SIGHTS_IN_A_RUN = 256


def score_live(job: Job) -> dict[str, dict[str, float]]:
    parts = job.paths.parts
    check_origin(parts / "live", {"backbone": digest(parts / "backbone")})
    runtime = Runtime.choose(job.params.compute)
    model = LiveModel.load(parts / "live", GridBackbone.load(parts / "backbone", runtime), runtime)
    dataset = job.prepared("test")
    streams = model.config.streams
    classes = Classes(model.config.classes)

    def play(video: Recording) -> list[Event]:
        mind = Mind(model)
        sights = _sights(job, model, dataset.manifest, video)
        events = [event for sight in sights for event in mind(sight)]
        return events + mind.finish(dataset.timeline(video).edges[-2])

    videos = dataset.recordings
    with one_opencv_thread():
        played = ahead(play, videos, os.cpu_count() or 1)
        all_events = list(progress(played, "live", total=len(videos)))
    truths = [dataset.source_labels(video) for video in videos]
    said = []
    delays = []
    for video, truth, events in zip(videos, truths, all_events, strict=True):
        edges = dataset.timeline(video).edges.round(4)
        rows = []
        for stream, true in zip(streams, truth, strict=True):
            own = [
                (classes.add(e.label), e.start_s, e.decided_s) for e in events if e.stream == stream
            ]
            labels, starts, _ = zip(*own, strict=True)
            latest = np.searchsorted(starts, edges[:-1], "right") - 1
            rows.append(np.take(labels, latest.clip(min=0)))
            delays += notice_delays(true, edges, own)
        said.append(np.stack(rows))
    background = dataset.all_classes().find_all(job.params.evaluation.background)
    delay = {"allowed_s": model.delay_s, **summarise_delays(delays)}
    return score(truths, said, streams, background) | {"delay": delay}


def _sights(job: Job, model: LiveModel, manifest: Manifest, video: Recording) -> Iterator[Sight]:
    """No label shapes what the eyes see, so it is kept: runs of sights, one after another."""
    ((file, content_hash),) = video.files.items()
    encoder = model.backbone.encoder
    view = manifest.seen()
    version = frozen_version("model/live/eyes.py")
    key = cache_key(content_hash, manifest.fps, view, encoder.identity(), version)
    path = job.paths.work / "live" / key
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            eyes = Eyes(encoder, view, manifest.fps)
            sights = filter(None, map(eyes, decode_frames(job.data_root / file)))
            with replacing(path) as partial, partial.open("wb") as stored:
                while run := list(islice(sights, SIGHTS_IN_A_RUN)):
                    for field in zip(*run, strict=True):
                        np.save(stored, np.concatenate([x for x in field if x.size] or field))
    with path.open("rb") as stored:
        while stored.peek(1):
            yield Sight(*(np.load(stored) for _ in Sight._fields))
