"""Stage 1: train the backbone on the training videos."""

from polyphony.data.people import fold_groups
from polyphony.model.parts import write_skipped
from polyphony.model.start import require_same, start_part
from polyphony.progress import say
from polyphony.runtime.processes import is_first, machine_number
from polyphony.steps.job import Job
from polyphony.steps.records import write_curve


def run(job: Job) -> None:
    if not job.prepared("training").has_videos:
        say("Skipped: the dataset has its own features.")
        write_skipped(job.paths.parts / "backbone")
        write_curve(job.paths.curves / "backbone.csv", [])
        return
    # Deferred, so that skipping the step does not wait for torch.
    from polyphony.model.backbone.base import backbone_class

    if backbone_class(job.params.backbone.kind).trains_in_all_processes:
        job.in_all_processes(_train)
    elif machine_number() == 0:
        _train(job)


def _train(job: Job) -> None:
    from polyphony.model.backbone.base import backbone_class, stored_kind
    from polyphony.runtime.device import Runtime
    from polyphony.runtime.run import Run
    from polyphony.steps.proxies import labelled_videos

    params = job.params
    dataset = job.prepared("training")
    kind = params.backbone.kind
    init = start_part(params.start, job.paths.home, "backbone")
    if init:
        require_same("backbone.kind", kind, stored_kind(init))
    names = [video.name for video in dataset.recordings]
    groups = fold_groups(names, params.data.group, params.data.camera)
    data = labelled_videos(job, dataset, groups)
    run = Run(Runtime.choose(params.compute), params.seed, job.checkpoint, init)
    fitted = backbone_class(kind).fit(params.backbone, data, run)
    if is_first():
        fitted.part.save(job.paths.parts / "backbone")
        write_curve(job.paths.curves / "backbone.csv", fitted.curve)
