"""Running stage 1 over one side's videos."""

from typing import TYPE_CHECKING

from polyphony.files import write_array, write_versioned
from polyphony.model.parts import digest, write_origin
from polyphony.progress import progress, quietly, say
from polyphony.runtime.processes import barrier, is_first, shard
from polyphony.steps.job import Job, copy_out
from polyphony.steps.paths import Side
from polyphony.steps.prepared import (
    DATASET_FORMAT,
    OUT_OF_FOLD,
    logits_path,
    motion_path,
    scenes_path,
)

if TYPE_CHECKING:
    from polyphony.model.backbone.base import Backbone


def skip_extraction(job: Job, side: Side) -> None:
    say("Skipped: the dataset has its own features.")
    write_origin(job.paths.features(side), {})


def extract_side(job: Job, side: Side) -> Backbone:
    """Each process takes its share of the videos, and the first one makes the output."""
    # Deferred, so that skipping the step does not wait for torch.
    from polyphony.model.backbone.base import load_backbone
    from polyphony.runtime.device import Runtime
    from polyphony.steps.proxies import stored_video

    dataset = job.prepared(side)
    part = job.paths.parts / "backbone"
    backbone = load_backbone(part, Runtime.choose(job.params.compute))
    folder = job.scratch / "features"
    for video in progress(shard(dataset.recordings), "features"):
        # The logits are written last, so they mark a finished video.
        if logits_path(folder, video).exists():
            continue
        stored = stored_video(video, dataset.manifest, job)
        with quietly():
            (motion,), logits, scenes = backbone.extract_stored(
                stored, job.params.extraction.stride
            )
        assert logits is not None, "a backbone gives logits"
        write_array(motion_path(folder, video), motion)
        if scenes is not None:
            write_array(scenes_path(folder, video), scenes)
        write_array(logits_path(folder, video), logits)
    barrier()
    if is_first():
        write_origin(folder, {"backbone": digest(part)})
        names = [video.name for video in dataset.recordings]
        left_out = [name for name in names if backbone.fold_without(name) is not None]
        if left_out:
            write_versioned(folder / OUT_OF_FOLD, {"videos": left_out}, DATASET_FORMAT)
        copy_out(folder, job.paths.features(side))
    return backbone
