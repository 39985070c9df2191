"""Train the causal model that `polyphony live` runs."""

from polyphony.data.classes import Classes
from polyphony.model.parts import read_origin, write_origin, write_skipped
from polyphony.progress import say
from polyphony.steps.job import Job
from polyphony.steps.records import write_curve


def run(job: Job) -> None:
    can_go_live = job.prepared("training").has_videos and job.params.backbone.kind == "grid"
    if can_go_live and job.params.live.enabled:
        _train(job)
        return
    say("Skipped: live.enabled is false." if can_go_live else "Skipped: stage 1 is not grid.")
    write_skipped(job.paths.parts / "live")
    write_origin(job.paths.parts / "live", {})
    write_curve(job.paths.curves / "live.csv", [])


def _train(job: Job) -> None:
    # Deferred, so that skipping the step does not wait for torch.
    from polyphony.model.backbone.grid.component import GridBackbone
    from polyphony.model.live.component import LiveModel
    from polyphony.runtime.device import Runtime
    from polyphony.runtime.run import Run
    from polyphony.steps.proxies import labelled_videos

    params = job.params
    paths = job.paths
    dataset = job.prepared("training")
    runtime = Runtime.choose(params.compute)
    fitted = LiveModel.fit(
        params.live,
        labelled_videos(job, dataset, {}),
        Run(runtime, params.seed, job.checkpoint),
        backbone=GridBackbone.load(paths.parts / "backbone", runtime),
        logits=[dataset.logits(video) for video in dataset.having("train")],
        background=Classes(dataset.manifest.classes).find_all(params.evaluation.background),
    )
    fitted.part.save(paths.parts / "live")
    write_origin(paths.parts / "live", read_origin(paths.features("training")))
    write_curve(paths.curves / "live.csv", fitted.curve)
