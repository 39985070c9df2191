"""Stage 3 as a part of the model."""

from pathlib import Path
from typing import Self

import numpy as np

from polyphony.config.parsing import parse
from polyphony.config.section import Count, Section
from polyphony.data.examples import Example, TrainingSet
from polyphony.errors import PolyphonyError
from polyphony.model.cost import REFERENCE_FRAMES, measure_cost
from polyphony.model.diffusion.network import Segmenter
from polyphony.model.diffusion.params import (
    Mask,
    OfficialWeights,
    Sampling,
    SegmenterModel,
    SegmenterTraining,
)
from polyphony.model.diffusion.sampling import Sampler
from polyphony.model.diffusion.targets import derive_sample_rate, soft_boundaries, visible_frames
from polyphony.model.parts import CONFIG, read_config, write_config
from polyphony.model.start import require_same
from polyphony.model.weights import inherit_weights, load_weights, save_weights
from polyphony.runtime.device import Runtime, seed_torch
from polyphony.runtime.run import Fitted, Run


class Shape(Section):
    """What the dataset decides of the network."""

    channels: Count
    streams: Count
    classes: Count


class SegmenterParams(Section):
    """The params under `diffusion` that shape the weights. The others only steer sampling."""

    model: SegmenterModel = SegmenterModel()
    training: SegmenterTraining = SegmenterTraining()
    checkpoint: OfficialWeights = OfficialWeights()


class Config(Section):
    """The part's config.json."""

    shape: Shape
    params: SegmenterParams
    seed: int
    classes: list[str]


class DiffusionSegmenter:
    """Denoises a label sequence for each stream, guided by the MAS features."""

    def __init__(self, network: Segmenter, config: Config, runtime: Runtime) -> None:
        self._network = network
        self._config = config
        self._runtime = runtime
        self.sample_rate = network.sample_rate
        self.label_shape = (config.shape.streams, config.shape.classes)

    @classmethod
    def fit(cls, params: SegmenterParams, data: TrainingSet[Example], run: Run) -> Fitted[Self]:
        """Train one, or convert the official DiffAct's weights if the params name some."""
        from polyphony.model.diffusion.train import fill_weights

        if params.model.sample_rate == "auto":
            rate = derive_sample_rate([example.labels for example in data.train])
            model = params.model.model_copy(update={"sample_rate": rate})
            params = params.model_copy(update={"model": model})
        inputs, channels, _ = data.train[0].read().shape
        shape = Shape(channels=channels, streams=len(data.streams), classes=len(data.classes))
        seed_torch(run.seed)
        network = Segmenter(params.model, **shape.model_dump())
        if run.init:
            start = cls.load(run.init, run.runtime)
            require_same("diffusion.model", params.model, start._config.params.model)
            require_same("number of channels", channels, start._config.shape.channels)
            inherit_weights(network.parameters(), start._network.parameters())

        features = (inputs, 1, channels, REFERENCE_FRAMES)
        noisy = (network.streams, 1, network.classes, REFERENCE_FRAMES)
        metrics = measure_cost(network, features, noisy, noisy[:2])
        metrics["sample_rate"] = network.sample_rate

        filled = fill_weights(network, params.training, params.checkpoint, data, run)
        config = Config(shape=shape, params=params, seed=run.seed, classes=data.classes)
        return Fitted(cls(filled.part, config, run.runtime), filled.curve, metrics | filled.metrics)

    def check_labels(self, streams: list[str], classes: list[str]) -> None:
        """Refuse to put its labels under the names of another dataset."""
        if classes != self._config.classes or len(streams) != self._config.shape.streams:
            raise PolyphonyError(
                "the segmenter was trained on other classes or streams than the dataset has now; "
                "run `dvc repro`, with train_segmenter not frozen"
            )

    def sampler(self, sampling: Sampling) -> Sampler:
        return Sampler(self._network, sampling, self._runtime)

    def visible_under(self, mask: Mask, truth: np.ndarray, seed: int) -> np.ndarray:
        """(streams, frames): where one of training's masks lets the decoders see the video."""
        training = self._config.params.training
        random = np.random.default_rng(seed)
        boundaries = soft_boundaries(truth, training, self.sample_rate)
        rows = [
            visible_frames(mask, labels, soft, training, random)
            for labels, soft in zip(truth, boundaries, strict=True)
        ]
        return np.stack(rows)

    def save(self, folder: Path) -> None:
        save_weights(self._network, folder)
        write_config(folder, self._config.model_dump())

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> Self:
        config = parse(Config, read_config(folder), folder / CONFIG)
        network = Segmenter(config.params.model, **config.shape.model_dump())
        load_weights(network, folder)
        return cls(network, config, runtime)
