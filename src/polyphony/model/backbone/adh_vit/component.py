"""ADH-ViT as a kind of stage 1."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from polyphony.config.parsing import parse
from polyphony.config.section import Count, Section
from polyphony.data.examples import TrainingSet
from polyphony.data.features import Features
from polyphony.model.backbone.adh_vit.extract import classify_clips, extract, spread
from polyphony.model.backbone.adh_vit.network import ADHViT
from polyphony.model.backbone.adh_vit.params import ADHViTParams
from polyphony.model.backbone.base import Backbone
from polyphony.model.backbone.stored import LabelledVideo
from polyphony.model.cost import measure_cost
from polyphony.model.parts import CONFIG, read_config, write_config
from polyphony.model.start import require_same
from polyphony.model.weights import inherit_weights, load_weights, save_weights
from polyphony.runtime.device import Runtime
from polyphony.runtime.run import Fitted, Run
from polyphony.video.clips import read_frames
from polyphony.video.proxy import Proxy


class Shape(Section):
    """What the dataset decides of the network."""

    pixels: Count
    streams: Count
    classes: Count


class Config(Section):
    """The part's config.json."""

    shape: Shape
    params: ADHViTParams
    seed: int
    classes: list[str]
    pretrained_sha256: str | None


class ADHViTBackbone(Backbone):
    """A video transformer, fine-tuned on clips and run over a window around each frame."""

    trains_in_all_processes = True

    def __init__(self, network: ADHViT, config: Config, runtime: Runtime) -> None:
        self._network = network.to(runtime.device)
        self._config = config
        self._runtime = runtime

    @classmethod
    def fit(cls, params: ADHViTParams, data: TrainingSet[LabelledVideo], run: Run) -> Fitted[Self]:
        from polyphony.model.backbone.adh_vit.train import BackboneTrainer, new_network
        from polyphony.model.backbone.adh_vit.weights import load_pretrained

        pixels = data.train[0].proxy.view.width
        shape = Shape(pixels=pixels, streams=len(data.streams), classes=len(data.classes))
        network = new_network(params, shape.model_dump(), run.seed)
        if run.init:
            start = cls.load(run.init, run.runtime)
            require_same("backbone.model", params.model, start._config.params.model)
            require_same("video.size", pixels, start._config.shape.pixels)
            inherit_weights(network.state_dict().values(), start._network.state_dict().values())
            pretrained_sha256 = start._config.pretrained_sha256
        else:
            pretrained_sha256 = load_pretrained(network, params)
        trainer = BackboneTrainer(network, params.training, data.train, data.validation, run)
        network = trainer.fit()
        config = Config(
            shape=shape,
            params=params,
            seed=run.seed,
            classes=data.classes,
            pretrained_sha256=pretrained_sha256,
        )
        return Fitted(cls(network, config, run.runtime), trainer.curve)

    def extract(self, proxy: Proxy, stride: int) -> Features:
        motion, logits = extract(self._network, proxy, stride, self._runtime)
        return Features(motion[None], logits)

    def classify(self, proxy: Proxy, spans: Sequence[tuple[int, int]]) -> np.ndarray:
        """One clip for each span, spread over its length."""
        frames = self._network.config.frames
        clips = (read_frames(proxy, spread(start, stop, frames)) for start, stop in spans)
        return classify_clips(self._network, clips, self._runtime)

    def cost(self) -> dict[str, float]:
        pixels = self._config.shape.pixels
        clip = (1, self._network.config.frames, 3, pixels, pixels)
        return measure_cost(self._network, clip)

    def save(self, folder: Path) -> None:
        save_weights(self._network, folder)
        write_config(folder, self._config.model_dump())

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> Self:
        config = parse(Config, read_config(folder), folder / CONFIG)
        network = ADHViT(config.params.model, **config.shape.model_dump())
        load_weights(network, folder)
        return cls(network, config, runtime)
