"""Small cases of each path. Each gives numbers that any device should agree on."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from polyphony.api import train
from polyphony.data.examples import Example
from polyphony.model.diffusion.network import Segmenter
from polyphony.model.diffusion.params import Sampling, SegmenterModel, SegmenterTraining
from polyphony.model.diffusion.sampling import Sampler
from polyphony.model.diffusion.train import SegmenterTrainer
from polyphony.model.model import Model
from polyphony.model.semantic.network import SemanticTCN
from polyphony.runtime.device import Runtime, seed_torch
from polyphony.runtime.run import Run
from polyphony.steps.paths import Paths
from polyphony.steps.records import read_curve
from polyphony.video.source import decode_frames

SMALL_STACK = {"layers": 2, "width": 16}
SEGMENTER = SegmenterModel(encoder=SMALL_STACK, decoder=SMALL_STACK, condition=[0, 1])  # type: ignore[arg-type]
CHANNELS = 24
CLASSES = 5
COMMON = {
    "generate.demo": {"videos": 5, "seconds": 4},
    "semantic.enabled": False,
    "diffusion.sampling_steps": 3,
    "diffusion.training": {"epochs": 3, "validations": 2, "validation_steps": 2},
}
PIPELINES: dict[str, tuple[str, dict[str, Any]]] = {
    "grid": (
        "cpu",
        {
            "video.size": 64,
            "frozen.weights": "random",
            "backbone.schedule": {"max_steps": 12, "window": 32, "validations": 2},
            "live.training.max_steps": 6,
        },
    ),
    "adh_vit": (
        "demo",
        {
            "video.size": 32,
            "backbone.weights": "random",
            "backbone.model": {"depth": 2, "frames": 4},
            "backbone.training": {
                "max_steps": 12,
                "batch_size": 4,
                "rand_augment": 7,
                "mixup": 0.8,
            },
            "diffusion.model": SEGMENTER.model_dump(),
        },
    ),
}
"""By kind of backbone: a preset, and changes that make it small and need no download."""


class Cases:
    """On one device. Models that are trained go in `folder`, and the reference's are applied."""

    def __init__(self, runtime: Runtime, folder: Path, reference: Path) -> None:
        self._runtime = runtime
        self._folder = folder
        self._reference = reference

    def training(self, kind: str) -> np.ndarray:
        """Each stage's losses, through the whole pipeline."""
        preset, changes = PIPELINES[kind]
        compute = {"compute": self._runtime.compute.model_dump()}
        train(
            None, self._folder / kind, preset=preset, params=COMMON | changes | compute, quiet=True
        )
        curves = sorted(Paths(self._folder / kind).curves.iterdir())
        return np.array([loss for curve in curves for _, loss, _ in read_curve(curve)])

    def _model(self, kind: str) -> tuple[Model, Path]:
        project = self._reference / kind
        compute = self._runtime.compute
        model = Model(project, device=compute.device, precision=compute.precision, quiet=True)
        return model, min((Paths(project).demo / "videos").iterdir())

    def features(self, kind: str) -> np.ndarray:
        model, video = self._model(kind)
        return model.features(video)

    def live(self) -> np.ndarray:
        """How sure each stream's first event is."""
        model, video = self._model("grid")
        session = model.live()
        events = [event for frame in decode_frames(video) for event in session.push_frame(frame)]
        return np.array([event.confidence for event in events[: len(model.streams)]])

    def semantics(self) -> np.ndarray:
        seed_torch(0)
        network = SemanticTCN(inputs=CHANNELS, channels=[16, 16], streams=2, embedding=8)
        return network.to(self._runtime.device).eval().embed(_example(90).read(), self._runtime)

    def sampling(self, *, graphs: bool) -> np.ndarray:
        sampler = Sampler(_segmenter(), Sampling(steps=5), self._runtime, graphs=graphs)
        sampler.noise_device = torch.device("cpu")
        beliefs = [sampler(_example(frames).read()).belief for frames in (300, 90)]
        if sampler.pads and not sampler.replayed.enabled:
            raise RuntimeError("its graph did not pass the trial")
        return np.concatenate(beliefs, axis=-1)

    def segmenter_steps(self, *, compiled: bool) -> np.ndarray:
        """The mean loss of some steps, in graphs if the device has them."""
        compute = self._runtime.compute.model_copy(update={"compile": compiled})
        schedule = SegmenterTraining(epochs=20, batch_size=2, validations=1, validation_steps=1)
        examples = [_example(90), _example(120)]
        trainer = SegmenterTrainer(
            _segmenter(), schedule, examples, [], Run(Runtime.choose(compute), 0)
        )
        trainer.fit()
        if trainer.pads and not trainer.replayed.enabled:
            raise RuntimeError("its graph did not pass the trial")
        if compiled and trainer.compiled_loss == trainer.loss:
            raise RuntimeError("the compiled loss did not pass the trial")
        return np.array([trainer.curve[0]["loss"]])


def _segmenter() -> Segmenter:
    seed_torch(0)
    return Segmenter(SEGMENTER, channels=CHANNELS, streams=2, classes=CLASSES)


def _example(frames: int) -> Example:
    random = np.random.default_rng(frames)
    features = random.standard_normal((1, CHANNELS, frames), np.float32)
    labels = random.integers(CLASSES, size=(2, frames // 10)).repeat(10, 1)
    return Example(lambda: features, labels)
