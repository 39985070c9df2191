"""Stage 3: train the diffusion segmenter, or take one that the official DiffAct trained."""

from polyphony.model.diffusion.component import DiffusionSegmenter, SegmenterParams
from polyphony.model.parts import read_origin, write_origin
from polyphony.model.start import start_part
from polyphony.runtime.device import Runtime
from polyphony.runtime.run import Run
from polyphony.steps.job import Job
from polyphony.steps.records import write_curve, write_metrics


def run(job: Job) -> None:
    params = job.params
    paths = job.paths
    dataset = job.prepared("training")
    own_params = SegmenterParams(
        model=params.diffusion.model,
        training=params.diffusion.training,
        checkpoint=params.diffusion.checkpoint,
    )
    # With videos, stage 3 reads what a new stage 1 says, so nothing that it knew still holds.
    init = None if dataset.has_videos else start_part(params.start, paths.home, "segmenter")
    run = Run(Runtime.choose(params.compute), params.seed, job.checkpoint, init)
    fitted = DiffusionSegmenter.fit(own_params, dataset.examples(dataset.mas), run)

    fitted.part.save(paths.parts / "segmenter")
    write_origin(paths.parts / "segmenter", read_origin(paths.mas("training")))
    write_curve(paths.curves / "segmenter.csv", fitted.curve)
    write_metrics(paths.stage_metrics / "segmenter.json", fitted.metrics)
