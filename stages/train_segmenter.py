"""Stage 3: train the diffusion segmenter, or take one that the official DiffAct trained."""

from functools import partial
from pathlib import Path

from polyphony.diffusion.model import Segmenter
from polyphony.diffusion.official import load_official
from polyphony.diffusion.targets import derive_sample_rate
from polyphony.diffusion.train import SegmenterTrainer
from polyphony.files import check_pinned
from polyphony.pipeline import paths
from polyphony.pipeline.prepared import Prepared, read_mas
from polyphony.pipeline.records import save_config, write_curve, write_metrics
from polyphony.pipeline.stage import Stage, run_stage
from polyphony.training.cost import REFERENCE_FRAMES, measure_cost
from polyphony.training.device import Runtime, seed_torch
from polyphony.training.loop import Run
from polyphony.training.sequences import Example
from polyphony.training.store import save_weights

OUTPUT = paths.MODEL / "segmenter"


def main(stage: Stage) -> None:
    params, dataset = stage.params, Prepared.read()
    config, schedule = params.diffusion.model, params.diffusion.training
    training, validation = (
        [Example(partial(read_mas, video), dataset.labels(video)) for video in dataset.having(role)]
        for role in ("train", "validation")
    )
    if config.sample_rate == "auto":
        rate = derive_sample_rate([example.labels for example in training])
        config = config.model_copy(update={"sample_rate": rate})
    inputs, channels, _ = training[0].read().shape
    seed_torch(params.seed)
    model = Segmenter(
        config, channels=channels, streams=len(dataset.streams), classes=len(dataset.classes)
    )
    noisy = (model.streams, 1, model.classes, REFERENCE_FRAMES)
    metrics = measure_cost(model, (inputs, 1, channels, REFERENCE_FRAMES), noisy, noisy[:2])
    metrics["sample_rate"] = model.sample_rate

    checkpoint, curve = params.diffusion.checkpoint, []
    if checkpoint.path:
        check_pinned(Path(checkpoint.path), checkpoint.sha256, "diffusion.checkpoint.sha256")
        load_official(model, Path(checkpoint.path))
    else:
        run = Run(Runtime.choose(params.compute), params.seed, stage.checkpoint)
        trainer = SegmenterTrainer(model, schedule, training, validation, run)
        epochs = trainer.order.epochs
        print(f"{epochs} epochs in {trainer.steps} steps, at sample rate {model.sample_rate}")
        model, curve = trainer.fit(), trainer.curve
        metrics |= {"epochs": epochs, "steps": trainer.steps, "kept_step": trainer.kept_step}

    save_weights(model, OUTPUT)
    used = {"model": config, "training": schedule, "checkpoint": checkpoint}
    record = {"shape": model.shape, "params": {key: x.model_dump() for key, x in used.items()}}
    save_config(OUTPUT, record | {"seed": params.seed, "classes": dataset.classes})
    write_curve("segmenter", curve)
    write_metrics("segmenter", metrics)


if __name__ == "__main__":
    run_stage("train_segmenter", main)
