"""Which clips each step of stage 1 trains on."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from polyphony.data.segments import UNLABELLED, labelled_runs
from polyphony.errors import PolyphonyError
from polyphony.model.backbone.adh_vit.extract import spread, window
from polyphony.model.backbone.adh_vit.params import BackboneTraining


class Clip(NamedTuple):
    """Frames of one video, and what each stream does in them."""

    video: int
    frames: np.ndarray
    labels: np.ndarray
    """(streams,), UNLABELLED for the streams that this clip does not teach."""


class ClipPool:
    """The clips of one stream, in an endless order that depends only on the seed."""

    def __init__(
        self,
        labels: list[np.ndarray],
        stream: int,
        config: BackboneTraining,
        frames: int,
        seed: int,
    ) -> None:
        self.labels = labels
        self.stream = stream
        self.config = config
        self.frames = frames
        self.seed = seed
        found = [labelled_runs(video[stream]) for video in labels]
        self.videos = np.repeat(np.arange(len(found)), [len(runs.labels) for runs in found])
        classes, self.starts, self.stops = map(np.concatenate, zip(*found, strict=True))
        lengths = self.stops - self.starts
        chances = lengths / np.bincount(classes, lengths)[classes] ** config.class_balance
        self.chances = chances / chances.sum()
        self.whole = len(classes) if config.segment_clips else 0
        self.size = self.whole + config.random_clips * len(labels)
        self._epoch = lru_cache(maxsize=2)(self._draw_epoch)

    def _draw_epoch(self, epoch: int) -> tuple[np.ndarray, ...]:
        random = np.random.default_rng((self.seed, self.stream, epoch))
        drawn = random.choice(len(self.chances), self.size - self.whole, p=self.chances)
        segments = np.concatenate((np.arange(self.whole), drawn))
        centres = random.integers(self.starts[segments], self.stops[segments])
        return random.permutation(self.size), segments, centres

    def __getitem__(self, position: int) -> Clip:
        order, segments, centres = self._epoch(position // self.size)
        index = order[position % self.size]
        segment = segments[index]
        centre = centres[index]
        is_whole = index < self.whole
        video = int(self.videos[segment])
        labels = self.labels[video][:, centre]
        if is_whole or self.config.alternate:
            labels = np.where(np.arange(len(labels)) == self.stream, labels, UNLABELLED)
        if is_whole:
            frames = spread(self.starts[segment], self.stops[segment], self.frames)
        else:
            frames = centre + self.config.frame_step * window(self.frames)
        return Clip(video, frames, labels)


class ClipSampler:
    """Draws each step's batch from the streams' pools: in turns, or from all at once."""

    def __init__(
        self, labels: list[np.ndarray], config: BackboneTraining, frames: int, seed: int
    ) -> None:
        self.config = config
        self.pools = [ClipPool(labels, s, config, frames, seed) for s in range(len(labels[0]))]
        clips = config.epochs * sum(pool.size for pool in self.pools)
        self.steps = math.ceil(clips * config.repeats / config.batch_size)
        self.steps = min(self.steps, config.max_steps or self.steps)
        if config.alternate and self.steps <= config.period * (len(self.pools) - 1):
            raise PolyphonyError(
                f"backbone.training.period is {config.period} of only {self.steps} steps, "
                "so a stream would never train; shorten it"
            )

    def active_stream(self, step: int) -> int | None:
        """The only stream that this step trains, or None if it trains them all."""
        if not self.config.alternate:
            return None
        return step // self.config.period % len(self.pools)

    def batch(self, step: int) -> list[Clip]:
        return self._distinct_clips(step) * self.config.repeats

    def _distinct_clips(self, step: int) -> list[Clip]:
        size = self.config.batch_size // self.config.repeats
        streams = len(self.pools)
        period = self.config.period
        stream = self.active_stream(step)
        if stream is None:
            places = range(step * size, (step + 1) * size)
            return [self.pools[place % streams][place // streams] for place in places]
        own_steps = step // (period * streams) * period + step % period
        return [self.pools[stream][own_steps * size + place] for place in range(size)]
