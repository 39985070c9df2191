"""The live model as a part of the model folder."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import torch

from polyphony.config.parsing import parse
from polyphony.config.section import Count, Positive, Section
from polyphony.data.examples import TrainingSet
from polyphony.model.backbone.grid.component import GridBackbone
from polyphony.model.backbone.stored import LabelledVideo
from polyphony.model.decoding.sequence import Habits
from polyphony.model.live.network import LiveNetwork, Shape, inputs_of
from polyphony.model.live.params import Live
from polyphony.model.parts import CONFIG, read_config, write_config
from polyphony.model.weights import load_weights, save_weights
from polyphony.progress import progress
from polyphony.runtime.device import Runtime, seed_torch
from polyphony.runtime.run import Fitted, Run

if TYPE_CHECKING:
    from polyphony.model.live.train import Lesson

ROUNDING = 1e-6


class Config(Section):
    """The part's config.json."""

    shape: Shape
    params: Live
    seed: int
    streams: list[str]
    classes: list[str]
    fps: Positive
    trust: tuple[Positive, Positive]
    """The weights of the opinions from motion and from looks."""
    habits: list[Habits]
    patiences: list[Count]


class LiveModel:
    """Causal networks over what a grid backbone sees, and how to decide on what they say."""

    def __init__(
        self, network: LiveNetwork, config: Config, backbone: GridBackbone, runtime: Runtime
    ) -> None:
        self.network = network.to(runtime.device)
        self.config = config
        self.delay_s = config.params.delay_s
        self.backbone = backbone

    @classmethod
    def fit(
        cls,
        params: Live,
        data: TrainingSet[LabelledVideo],
        run: Run,
        *,
        backbone: GridBackbone,
        logits: Sequence[np.ndarray],
        background: Collection[int],
    ) -> Fitted[Self]:
        """`logits` are stage 1's, for each training video."""
        from polyphony.model.live.train import LiveTrainer

        pairs = progress(list(zip(data.train, logits, strict=True)), "reading")
        lessons = [_lesson(backbone, video, own) for video, own in pairs]
        fps = data.train[0].fps
        folds, _, motion_channels = lessons[0].motion.shape
        shape = Shape(
            folds=folds,
            motion_channels=motion_channels,
            looks_channels=lessons[0].looks.shape[1],
            lags=int(params.delay_s * fps + ROUNDING) + 1,
            streams=len(data.streams),
            classes=len(data.classes),
        )
        seed_torch(run.seed)
        network = LiveNetwork(shape, params.training.dropout)
        trainer = LiveTrainer(network, params.training, lessons, run)
        network = trainer.fit()
        habits = Habits.of_streams([video.labels for video in data.train], shape.classes)
        trust = trainer.choose_trust(network) if trainer.held_out else backbone.trust
        config = Config(
            shape=shape,
            params=params,
            seed=run.seed,
            streams=data.streams,
            classes=data.classes,
            fps=fps,
            trust=trust,
            habits=habits,
            patiences=trainer.choose_patiences(network, trust, habits, background),
        )
        return Fitted(cls(network, config, backbone, run.runtime), trainer.curve)

    def save(self, folder: Path) -> None:
        save_weights(self.network, folder)
        write_config(folder, {"enabled": True, **self.config.model_dump()})

    @classmethod
    def load(cls, folder: Path, backbone: GridBackbone, runtime: Runtime) -> Self:
        config = parse(Config, read_config(folder), folder / CONFIG)
        network = LiveNetwork(config.shape)
        load_weights(network, folder)
        return cls(network, config, backbone, runtime)


def _lesson(backbone: GridBackbone, video: LabelledVideo, logits: np.ndarray) -> Lesson:
    from polyphony.model.live.train import Lesson

    follow = backbone.follower()
    runs = video.stored.frozen.runs(backbone.encoder.config.params.stride)
    motion, looks = zip(*(inputs_of(follow(*run)) for run in runs), strict=True)
    return Lesson(
        motion=torch.cat(motion, dim=1).half().cpu(),
        looks=torch.cat([run[0] for run in looks]).half().cpu(),
        labels=video.labels,
        teacher=torch.from_numpy(logits).permute(2, 0, 1).softmax(-1).half(),
        fold=backbone.fold_without(video.stored.name),
        validates=video.validates,
    )
