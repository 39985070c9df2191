"""Compute the features that no label shapes, once for each video."""

import hashlib
import shutil
from typing import TYPE_CHECKING

from filelock import FileLock

from polyphony.model.backbone.kinds import params_class
from polyphony.model.frozen.features import ENCODER, FrozenFeatures
from polyphony.model.parts import write_origin
from polyphony.progress import progress, quietly, say
from polyphony.runtime.processes import barrier, is_first, shard
from polyphony.steps.job import Job
from polyphony.steps.paths import SIDES
from polyphony.steps.prepared import Manifest, Recording
from polyphony.versions.stamps import frozen_version

if TYPE_CHECKING:
    from polyphony.model.frozen.component import FrozenEncoder


def run(job: Job) -> None:
    kind = job.params.backbone.kind
    if job.prepared("training").has_videos and params_class(kind).reads_frozen:
        job.in_all_processes(_extract, uses_scratch=False)
        return
    say("Skipped: stage 1 reads no frozen features.")
    for side in SIDES:
        write_origin(job.paths.frozen(side), {})


def _extract(job: Job) -> None:
    # Deferred, so that skipping the step does not wait for torch.
    from polyphony.model.frozen.component import FrozenEncoder
    from polyphony.runtime.device import Runtime

    manifest = job.prepared("training").manifest
    runtime = Runtime.choose(job.params.compute)
    encoder = FrozenEncoder.create(job.params.frozen, manifest.seen(), runtime)
    videos = [video for side in SIDES for video in job.prepared(side).recordings]
    for video in progress(shard(videos), "frozen features"):
        _cached(job, encoder, manifest, video)
    barrier()
    if not is_first():
        return
    encoder.save(job.paths.frozen("training") / ENCODER)
    write_origin(job.paths.frozen("test"), {})  # There may be no test videos.
    for video in videos:
        outputs = FrozenFeatures.named(job.paths.frozen(video.side), video.name)
        for cached, output in zip(_cached(job, encoder, manifest, video), outputs, strict=True):
            output.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(cached, output)


def _cached(
    job: Job, encoder: FrozenEncoder, manifest: Manifest, video: Recording
) -> FrozenFeatures:
    """Named by all that shapes them, so every split and experiment finds them again."""
    from polyphony.steps.proxies import proxy_key, proxy_of

    shaping = (proxy_key(video, manifest), encoder.identity(), frozen_version())
    key = hashlib.sha256(repr(shaping).encode()).hexdigest()[:32]
    cache = job.paths.work / "frozen"
    features = FrozenFeatures.named(cache, key)
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / f"{key}.lock"), quietly():
        if not all(file.exists() for file in features):
            encoder.encode(proxy_of(video, manifest, job), features)
    return features
