"""The grid backbone as a kind of stage 1."""

import tempfile
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import nn

from polyphony.config.parsing import parse
from polyphony.config.section import Count, Natural, Positive, Section
from polyphony.data.examples import TrainingSet
from polyphony.data.features import Features
from polyphony.data.segments import UNLABELLED
from polyphony.errors import PolyphonyError
from polyphony.model.backbone.base import Backbone
from polyphony.model.backbone.grid.folds import EVEN_TRUST, assign_folds, fit_trust
from polyphony.model.backbone.grid.follower import Follower
from polyphony.model.backbone.grid.inputs import MOMENTS, Reader
from polyphony.model.backbone.grid.network import GridNetwork
from polyphony.model.backbone.grid.params import GridParams
from polyphony.model.backbone.stored import LabelledVideo, StoredVideo
from polyphony.model.frozen.component import FrozenEncoder
from polyphony.model.frozen.features import ENCODER, FrozenFeatures
from polyphony.model.parts import CONFIG, read_config, write_config
from polyphony.model.start import require_same
from polyphony.model.weights import load_weights, save_weights
from polyphony.progress import progress, say
from polyphony.runtime.device import Runtime, seed_torch
from polyphony.runtime.run import Curve, Fitted, Run
from polyphony.video.proxy import Proxy


class Shape(Section):
    """What the dataset and the frozen model decide of the networks."""

    channels: Count
    folds: Count
    streams: Count
    classes: Count
    fps: Positive


class Config(Section):
    """The part's config.json."""

    shape: Shape
    params: GridParams
    seed: int
    classes: list[str]
    left_out: dict[str, Natural]
    """The fold that never saw each training video."""
    trust: tuple[Positive, Positive] = EVEN_TRUST
    """The weights of the opinions from motion and from looks."""


class GridBackbone(Backbone):
    """Flow and a frozen model's tokens, read by small networks that were trained on folds."""

    def __init__(self, encoder: FrozenEncoder, config: Config, runtime: Runtime) -> None:
        self.encoder = encoder
        self._config = config
        self._runtime = runtime
        params = config.params
        shape = config.shape
        frozen = encoder.config
        self._reader = Reader(
            cells=frozen.rows * frozen.columns,
            channels=shape.channels,
            kept=params.network.token_channels,
            background=params.background,
            fps=shape.fps,
            stride=frozen.params.stride,
        )
        self._network = GridNetwork(
            params.network,
            folds=shape.folds,
            rows=frozen.rows,
            columns=frozen.columns,
            looks_channels=MOMENTS * shape.channels,
            streams=shape.streams,
            classes=shape.classes,
            dropout=params.schedule.dropout,
        ).to(runtime.device)

    @classmethod
    def fit(cls, params: GridParams, data: TrainingSet[LabelledVideo], run: Run) -> Fitted[Self]:
        """The folds are tried on each other's videos, so the validation videos are not read."""
        videos = [video for video in data.train if (video.labels != UNLABELLED).any()]
        if not videos:
            raise PolyphonyError("no training video has a labelled frame")
        stored = [video.stored for video in videos]
        start = cls.load(run.init, run.runtime) if run.init else None
        left_out = _left_out(videos, params.folds, start._config.left_out if start else {})
        folds = max(left_out.values(), default=0) + 1
        shape = Shape(
            channels=np.load(stored[0].frozen.tokens, mmap_mode="r").shape[-1],
            folds=max(folds, start._config.shape.folds) if start else folds,
            streams=len(data.streams),
            classes=len(data.classes),
            fps=videos[0].fps,
        )
        config = Config(
            shape=shape, params=params, seed=run.seed, classes=data.classes, left_out=left_out
        )
        encoder = FrozenEncoder.load(stored[0].folder / ENCODER, run.runtime)
        seed_torch(run.seed)
        backbone = cls(encoder, config, run.runtime)
        backbone._reader.fit([video.frozen for video in stored])
        if start:
            backbone._start_from(start)
        return Fitted(backbone, backbone._train(videos, run))

    def _start_from(self, trained: Self) -> None:
        own = self.encoder.config
        old = trained.encoder.config
        require_same("frozen.model", own.params.model, old.params.model)
        require_same("frozen.layer", own.params.layer, old.params.layer)
        require_same("frozen.weights", own.pretrained_sha256, old.pretrained_sha256)
        require_same(
            "backbone.network", self._config.params.network, trained._config.params.network
        )
        self._reader.start_from(trained._reader)
        self._network.start_from(trained._network)
        self._config = self._config.model_copy(update={"trust": trained._config.trust})

    def _train(self, labelled: list[LabelledVideo], run: Run) -> Curve:
        from polyphony.model.backbone.grid.train import GridTrainer, Video

        config = self._config
        videos = []
        for video in progress(labelled, "reading"):
            inputs = self._reader(video.stored.frozen)
            fold = config.left_out.get(video.stored.name)
            videos.append(Video(inputs, video.labels, fold, video.validates))
        trainer = GridTrainer(
            self._network,
            config.params.schedule,
            videos,
            grid=(self.encoder.config.rows, self.encoder.config.columns),
            stride=self._reader.stride,
            run=run,
        )
        self._network = trainer.fit()
        if trainer.has_held_out:
            motion, looks = fit_trust(*trainer.held_out_opinions(self._network))
            self._config = config.model_copy(update={"trust": (motion, looks)})
            say(f"{config.shape.folds} folds. Motion weighs {motion:g}, and looks {looks:g}.")
        return trainer.curve

    def extract(self, proxy: Proxy, stride: int) -> Features:
        """Every frame is computed, whatever the stride."""
        with tempfile.TemporaryDirectory() as folder:
            frozen = FrozenFeatures.named(Path(folder), "video")
            self.encoder.encode(proxy, frozen)
            return self._apply(self._network, frozen)

    def extract_stored(self, video: StoredVideo, stride: int) -> Features:
        fold = self.fold_without(video.name)
        network = self._network if fold is None else self._network.only(fold)
        return self._apply(network, video.frozen)

    @torch.no_grad()
    def _apply(self, network: GridNetwork, frozen: FrozenFeatures) -> Features:
        inputs = self._reader(frozen)
        with self._runtime.autocast():
            (by_motion, by_looks), plain = network.whole_video(inputs, self._reader.stride)
        motion_trust, looks_trust = self._config.trust
        logits = (motion_trust * by_motion + looks_trust * by_looks).log_softmax(1)
        motion = plain.T[None].cpu().numpy()
        return Features(motion, logits.cpu().numpy(), self._reader.scenes(frozen))

    def follower(self) -> Follower:
        """For one video that is read as it comes."""
        return Follower(self._reader, self._network)

    @property
    def trust(self) -> tuple[float, float]:
        return self._config.trust

    def fold_without(self, name: str) -> int | None:
        return self._config.left_out.get(name)

    def cost(self) -> dict[str, float]:
        """The GFLOPs are the image model's, for one picture."""
        cost = self.encoder.cost()
        cost["parameters"] += sum(weight.numel() for weight in self._network.parameters())
        return cost

    def _weights(self) -> nn.Module:
        return nn.ModuleDict({"reader": self._reader, "network": self._network})

    def save(self, folder: Path) -> None:
        self.encoder.save(folder / ENCODER)
        save_weights(self._weights(), folder)
        write_config(folder, self._config.model_dump())

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> Self:
        config = parse(Config, read_config(folder), folder / CONFIG)
        backbone = cls(FrozenEncoder.load(folder / ENCODER, runtime), config, runtime)
        load_weights(backbone._weights(), folder)
        return backbone


def _left_out(videos: list[LabelledVideo], folds: int, before: dict[str, int]) -> dict[str, int]:
    """A video that a starting model knew stays with the only fold that has not learned it."""
    assigned = assign_folds([video.group for video in videos], folds)
    left_out = {}
    for video, fold in zip(videos, assigned, strict=True):
        if fold is not None:
            left_out[video.stored.name] = before.get(video.stored.name, fold)
    return left_out if len(set(left_out.values())) > 1 else {}
