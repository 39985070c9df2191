"""Stage 2 as a part of the model."""

from pathlib import Path
from typing import Any, Self

import numpy as np

from polyphony.config.parsing import parse
from polyphony.config.section import Count, Section
from polyphony.data.examples import Example, TrainingSet
from polyphony.files import read_array, write_array
from polyphony.model.cost import REFERENCE_FRAMES, measure_cost
from polyphony.model.parts import CONFIG, is_skipped, read_config, write_config
from polyphony.model.semantic.network import SemanticTCN
from polyphony.model.semantic.params import Semantic
from polyphony.model.weights import load_weights, save_weights
from polyphony.runtime.device import Runtime, seed_torch
from polyphony.runtime.run import Fitted, Run

EMBEDDINGS = "embeddings.npy"


class Shape(Section):
    """The sizes of the network."""

    inputs: Count
    channels: list[Count]
    streams: Count
    embedding: Count


class Config(Section):
    """The part's config.json."""

    shape: Shape
    params: Semantic
    seed: int
    sentences: list[str]
    revision: str | None
    """The text model's commit."""


class Semantics:
    """Predicts, from motion, the embedding of the sentence that describes each stream's action."""

    def __init__(
        self, network: SemanticTCN, embeddings: np.ndarray, config: Config, runtime: Runtime
    ) -> None:
        self._network = network.to(runtime.device)
        self._embeddings = embeddings
        self._config = config
        self._runtime = runtime

    @classmethod
    def fit(
        cls, params: Semantic, data: TrainingSet[Example], run: Run, *, sentences: list[str]
    ) -> Fitted[Self]:
        """`sentences` has one for each class."""
        from polyphony.model.semantic.train import SemanticTrainer, embed_classes

        embeddings, revision = embed_classes(sentences, params)
        inputs, channels, _ = data.train[0].read().shape
        shape = Shape(
            inputs=channels,
            channels=params.channels,
            streams=len(data.streams),
            embedding=embeddings.shape[1],
        )
        seed_torch(run.seed)
        network = SemanticTCN(**shape.model_dump(), dropout=params.dropout)
        trainer = SemanticTrainer(
            network, embeddings, params.training, data.train, data.validation, run
        )
        network = trainer.fit()

        metrics: dict[str, Any] = measure_cost(network, (inputs, channels, REFERENCE_FRAMES))
        for role, examples in (("train", data.train), ("validation", data.validation)):
            if examples and run.rehearsal is None:
                metrics[role] = trainer.measure(network, examples)
        config = Config(
            shape=shape, params=params, seed=run.seed, sentences=sentences, revision=revision
        )
        return Fitted(cls(network, embeddings, config, run.runtime), trainer.curve, metrics)

    def embed(self, motion: np.ndarray) -> np.ndarray:
        """(1 or streams, channels, frames) to (streams, embedding, frames)."""
        return self._network.embed(motion, self._runtime)

    def save(self, folder: Path) -> None:
        save_weights(self._network, folder)
        write_array(folder / EMBEDDINGS, self._embeddings)
        write_config(folder, {"enabled": True, **self._config.model_dump()})

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> Self | None:
        """None for a model without stage 2."""
        if is_skipped(folder):
            return None
        config = parse(Config, read_config(folder), folder / CONFIG)
        network = SemanticTCN(**config.shape.model_dump())
        load_weights(network, folder)
        return cls(network, read_array(folder / EMBEDDINGS), config, runtime)
