"""Stage 3 on two hands, beside the official DiffAct run once per hand."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import torch

from benchmarks.diffact import official_losses, official_model
from benchmarks.timing import Comparison, compare
from polyphony.config.params import preset
from polyphony.data.examples import Example
from polyphony.model.diffusion.network import Segmenter
from polyphony.model.diffusion.params import Sampling
from polyphony.model.diffusion.sampling import Sampler
from polyphony.model.diffusion.targets import soft_boundaries
from polyphony.model.diffusion.train import SegmenterTrainer
from polyphony.runtime.device import Runtime
from polyphony.runtime.run import Run

LENGTHS = (300, 911, 2203, 6000)
CHANNELS = 1227
SIZES = {"small": ("diffact-gtea", 11), "havid": ("havid", 75)}
"""The preset and the number of classes."""
TRAINING_ROUNDS = {"small": 5, "havid": 2}
SAMPLING_ROUNDS = {"small": 3, "havid": 1}


def make_videos(classes: int) -> list[Example]:
    random = np.random.default_rng(0)

    def video(frames: int) -> Example:
        features = random.standard_normal((2, CHANNELS, frames), np.float32)
        labels = random.integers(classes, size=(2, frames // 50 + 1)).repeat(50, 1)[:, :frames]
        return Example(lambda: features, labels)

    return [video(frames) for frames in LENGTHS]


def training(checkout: Path, runtime: Runtime) -> Iterator[Comparison]:
    for size in SIZES:
        yield _training(size, checkout, runtime)


def sampling(checkout: Path, runtime: Runtime) -> Iterator[Comparison]:
    for size in SIZES:
        yield _sampling(size, checkout, runtime)


def _training(size: str, checkout: Path, runtime: Runtime) -> Comparison:
    """One step of four videos. A GPU compiles, as it would in the preset's full run."""
    name, classes = SIZES[size]
    config = preset(name).diffusion
    videos = make_videos(classes)
    steps = count()
    schedule = config.training.model_copy(update={"epochs": 40_000})
    model = Segmenter(config.model, channels=CHANNELS, streams=2, classes=classes)
    trainer = SegmenterTrainer(model, schedule, videos, [], Run(runtime, 0))
    trainer.start(range(trainer.steps))

    hands = [official_model(checkout, config, CHANNELS, classes, runtime.device) for _ in range(2)]
    optimizers = [torch.optim.Adam(hand.parameters(), schedule.learning_rate) for hand in hands]
    boundaries = [soft_boundaries(video.labels, schedule, 1) for video in videos]

    def peer() -> None:
        for stream, (hand, optimizer) in enumerate(zip(hands, optimizers, strict=True)):
            for video, soft in zip(videos, boundaries, strict=True):
                arrays = (video.read()[stream], video.labels[stream], soft[stream])
                features, labels, marks = (torch.from_numpy(a).to(runtime.device) for a in arrays)
                losses = official_losses(hand, features, labels, marks, schedule.label_sigma)
                (torch.stack(list(losses.values())).sum() / len(videos)).backward()
            optimizer.step()
            optimizer.zero_grad()

    return compare(size, lambda: trainer.take_step(next(steps)), peer, TRAINING_ROUNDS[size])


def _sampling(size: str, checkout: Path, runtime: Runtime) -> Comparison:
    name, classes = SIZES[size]
    config = preset(name).diffusion
    videos = make_videos(classes)
    model = Segmenter(config.model, channels=CHANNELS, streams=2, classes=classes)
    sampler = Sampler(model, Sampling(steps=config.sampling_steps), runtime)
    hands = [official_model(checkout, config, CHANNELS, classes, runtime.device) for _ in range(2)]

    @torch.no_grad()
    def peer() -> None:
        for video in videos:
            for hand, features in zip(hands, video.read(), strict=True):
                hand.eval().ddim_sample(torch.from_numpy(features)[None].to(runtime.device)).cpu()

    return compare(
        size, lambda: [sampler(video.read()) for video in videos], peer, SAMPLING_ROUNDS[size]
    )
