"""Stage 1: train ADH-ViT on clips of the training videos."""

from polyphony.pipeline import paths
from polyphony.pipeline.distributed import in_all_processes, is_first
from polyphony.pipeline.prepared import Prepared
from polyphony.pipeline.records import save_config, write_curve
from polyphony.pipeline.stage import Stage, run_stage

OUTPUT = paths.MODEL / "backbone"


def main(stage: Stage) -> None:
    if Prepared.read().feature_layout:
        print("Skipped: the dataset has its own features.")
        save_config(OUTPUT, {"enabled": False})
        write_curve("backbone", [])
    else:
        train(stage)


@in_all_processes
def train(stage: Stage) -> None:
    # Deferred, so that skipping the stage does not wait for torch and timm.
    from polyphony.backbone.model import ADHViT
    from polyphony.backbone.train import BackboneTrainer
    from polyphony.backbone.weights import load_pretrained
    from polyphony.pipeline.proxies import proxy_of
    from polyphony.progress import progress
    from polyphony.training.device import Runtime, seed_torch
    from polyphony.training.loop import Run
    from polyphony.training.store import save_weights

    params, dataset = stage.params, Prepared.read()
    config, run = (
        params.backbone,
        Run(Runtime.choose(params.compute), params.seed, stage.checkpoint),
    )
    assert dataset.size
    seed_torch(params.seed)
    model = ADHViT(
        config.model,
        pixels=dataset.size,
        streams=len(dataset.streams),
        classes=len(dataset.classes),
        drop_path=config.training.drop_path,
        drop_tokens=config.training.drop_tokens,
    )
    started_from = load_pretrained(model, config)
    training, validation = (
        [
            (proxy_of(video, dataset, params.data.path), dataset.labels(video))
            for video in progress(dataset.having(role), "proxies")
        ]
        for role in ("train", "validation")
    )
    trainer = BackboneTrainer(model, config.training, training, validation, run)
    model = trainer.fit()
    if is_first():
        save_weights(model, OUTPUT)
        record = {"shape": model.shape, "params": config.model_dump(), "seed": params.seed}
        save_config(
            OUTPUT, record | {"classes": dataset.classes, "pretrained_sha256": started_from}
        )
        write_curve("backbone", trainer.curve)


if __name__ == "__main__":
    run_stage("train_backbone", main)
