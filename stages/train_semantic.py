"""Stage 2: train the TCN that maps motion to the sentence embedding of each stream's action."""

from functools import partial
from typing import Any

from polyphony.files import read_versioned, write_array
from polyphony.hub import text_model_revision
from polyphony.pipeline import paths
from polyphony.pipeline.prepared import Prepared
from polyphony.pipeline.records import save_config, write_curve, write_metrics
from polyphony.pipeline.stage import Stage, run_stage

OUTPUT = paths.MODEL / "semantic"


def main(stage: Stage) -> None:
    if stage.params.semantic.enabled:
        train(stage)
    else:
        print("Skipped: semantic.enabled is false.")
        save_config(OUTPUT, {"enabled": False})
        write_curve("semantic", [])
        write_metrics("semantic", {})


def train(stage: Stage) -> None:
    # Deferred, so that skipping the stage does not wait for torch.
    from polyphony.semantic.model import SemanticTCN
    from polyphony.semantic.text import embed_sentences
    from polyphony.semantic.train import SemanticTrainer
    from polyphony.training.cost import REFERENCE_FRAMES, measure_cost
    from polyphony.training.device import Runtime, seed_torch
    from polyphony.training.loop import Run
    from polyphony.training.sequences import Example
    from polyphony.training.store import save_weights

    params, dataset = stage.params, Prepared.read()
    config, run = (
        params.semantic,
        Run(Runtime.choose(params.compute), params.seed, stage.checkpoint),
    )
    sentences = [text[config.descriptions] for text in read_versioned(paths.SENTENCES)["sentences"]]
    revision = text_model_revision(config)
    embeddings = embed_sentences(sentences, config.text_model, revision)
    examples = {
        role: [
            Example(partial(dataset.motion, video, params.data.path), dataset.labels(video))
            for video in dataset.having(role)
        ]
        for role in ("train", "validation")
    }
    inputs, channels, _ = examples["train"][0].read().shape
    seed_torch(params.seed)
    model = SemanticTCN(
        inputs=channels,
        channels=config.channels,
        streams=len(dataset.streams),
        embedding=embeddings.shape[1],
        dropout=config.dropout,
    )
    trainer = SemanticTrainer(
        model, embeddings, config.training, examples["train"], examples["validation"], run
    )
    model = trainer.fit()

    save_weights(model, OUTPUT)
    write_array(OUTPUT / "embeddings.npy", embeddings)
    record = {"shape": model.shape, "params": config.model_dump(), "seed": params.seed}
    save_config(OUTPUT, record | {"enabled": True, "sentences": sentences, "revision": revision})
    write_curve("semantic", trainer.curve)
    metrics: dict[str, Any] = measure_cost(model, (inputs, channels, REFERENCE_FRAMES))
    metrics |= {role: trainer.measure(model, videos) for role, videos in examples.items() if videos}
    write_metrics("semantic", metrics)


if __name__ == "__main__":
    run_stage("train_semantic", main)
