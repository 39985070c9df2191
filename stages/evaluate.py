"""Predict the test videos and score them. No other stage reads the test labels."""

from polyphony.diffusion.model import load_segmenter
from polyphony.diffusion.sampling import Sampler, Sampling
from polyphony.evaluation.postprocess import Smoothing
from polyphony.labeller import Labeller
from polyphony.pipeline import paths
from polyphony.pipeline.evaluator import Evaluator
from polyphony.pipeline.prepared import Prepared
from polyphony.pipeline.publish import write_predictions, write_report
from polyphony.pipeline.records import write_metrics
from polyphony.pipeline.stage import Stage, run_stage
from polyphony.training.device import Runtime


def main(stage: Stage) -> None:
    params, dataset = stage.params, Prepared.read()
    diffusion, wanted = params.diffusion, params.evaluation
    sampling = Sampling(
        diffusion.sampling_steps, diffusion.eta, diffusion.samples, diffusion.sampling_seed
    )
    sampler = Sampler(
        load_segmenter(paths.MODEL / "segmenter"), sampling, Runtime.choose(params.compute)
    )
    evaluator = Evaluator(dataset, sampler, wanted.background, stage.scratch)
    if params.postprocess.kind == "auto":
        smoothings = evaluator.choose_smoothings()
    else:
        smoothings = [Smoothing(params.postprocess.kind, params.postprocess.frames)] * len(
            dataset.streams
        )
    labeller = Labeller(
        streams=dataset.streams,
        classes=dataset.classes,
        fps=dataset.fps,
        feature_layout=dataset.feature_layout,
        inputs=len(dataset.recordings[0].files),
        precision=params.compute.precision,
        stride=params.extraction.stride,
        sample_rate=sampler.model.sample_rate,
        sampling=sampling,
        smoothings=smoothings,
    )
    results = evaluator.test(labeller)

    analysis = {
        "halves": results.by_halves(),
        "confidence": results.by_confidence(),
        "groups": results.by_group(evaluator.class_groups(wanted.groups)),
        "masks": {mask: evaluator.test_under_mask(labeller, mask) for mask in wanted.masks},
        "recognition": evaluator.recognition(params.data.path, clips=wanted.clips),
    }
    labeller.save(paths.MODEL)
    write_predictions(results)
    write_report(results, evaluator, labeller, params.data.path)
    write_metrics("analysis", {name: part for name, part in analysis.items() if part})
    write_metrics("videos", results.by_video)
    write_metrics("segmentation", scores := results.scores())
    print(", ".join(f"{name} {value:.1f}" for name, value in scores["mean"].items()))
    print(f"{labeller.describe()} See {paths.REPORT / 'index.html'}")


if __name__ == "__main__":
    run_stage("evaluate", main)
