"""From a video's frozen features to what the networks read, with the scene taken out."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor, nn
from torch.nn import functional as F

from polyphony.data.features import SCENE_SECONDS
from polyphony.model.frozen.features import FrozenFeatures

FLOW_CHANNELS = 5
SLOW_SPEED = 0.1
"""Cells a second. Flow counts in proportion below this, and by its logarithm above."""
DRIFT_SECONDS = 0.9
"""The second, longer span of the flow."""
ACTIVITY_SECONDS = 0.7
"""A token is weighted by the square of its cell's mean speed over this long."""
PRIOR_SECONDS = 3
"""The training videos' mean counts as this much of a video, so a short clip keeps its looks."""
MOMENTS = 3
REGIONS = (3, 4)
RUN_TOKENS = 256
SURVEYED_VIDEOS = 64
TINY = 1e-6


class Inputs(NamedTuple):
    """One video, in float16. Tokens and looks have a row for every `stride`th frame."""

    flow: Tensor
    """(frames, cells, 5): velocity, velocity over a longer span, and speed."""
    tokens: Tensor
    """(frames / stride, cells, token channels)"""
    looks: Tensor
    """(frames / stride, 3 x channels): the tokens of what moves, and their slopes across it."""


def token_rows(frames: Tensor, stride: int, rows: int) -> Tensor:
    """The row of tokens that is nearest to each frame."""
    return ((frames + stride // 2) // stride).clamp(max=rows - 1)


class Background:
    """The mean of a prior and of the rows that have been added."""

    def __init__(self, prior: Tensor, rows: float) -> None:
        self._total = prior * rows
        self._rows = rows

    def add(self, run: Tensor) -> None:
        self._total = self._total + run.sum(0)
        self._rows += len(run)

    def subtract(self, run: Tensor) -> Tensor:
        return run - self._total / self._rows

    def subtract_past(self, run: Tensor) -> Tensor:
        """Add each row, and take from it the mean so far."""
        totals = self._total + run.cumsum(0)
        rows = self._rows + torch.arange(1, len(run) + 1)
        self.add(run)
        return run - totals / rows.view(-1, *[1] * self._total.ndim)


class Reader(nn.Module):
    """Its statistics come from the training videos' pictures. No label shapes them."""

    def __init__(
        self, *, cells: int, channels: int, kept: int, background: str, fps: float, stride: int
    ) -> None:
        super().__init__()
        self.stride = stride
        self._fps = fps
        self._background = background
        self.mean_tokens = nn.Buffer(torch.zeros(cells, channels))
        self.components = nn.Buffer(torch.zeros(channels, kept))
        self.mean_looks = nn.Buffer(torch.zeros(MOMENTS * channels))
        self.looks_deviation = nn.Buffer(torch.ones(()))

    def fit(self, videos: Sequence[FrozenFeatures]) -> None:
        videos = videos[:: math.ceil(len(videos) / SURVEYED_VIDEOS)]
        means = [_mean(_token_runs(video)) for video in videos]
        self.mean_tokens.copy_(torch.stack(means).mean(0))

        channels, kept = self.components.shape
        covariance = torch.zeros(channels, channels, dtype=torch.float64)
        count = 0
        looks = []
        for video in videos:
            own = []
            for tokens, weights in self._foreground(video):
                own.append((weights @ tokens).flatten(1))
                sample = tokens[::4].flatten(0, 1)
                covariance += sample.T @ sample
                count += len(sample)
            looks.append(torch.cat(own))
        self.components[:, :channels] = _principal_components(covariance / count, kept)
        self.mean_looks.copy_(torch.stack([video.mean(0) for video in looks]).mean(0))
        centred = torch.cat([self._centre_looks(video) for video in looks])
        self.looks_deviation.copy_(centred.square().mean().sqrt().clamp(min=TINY))

    def start_from(self, trained: Self) -> None:
        """Describe tokens as the networks that were trained behind another reader expect."""
        self.components.copy_(trained.components)
        self.looks_deviation.copy_(trained.looks_deviation)

    def forward(self, video: FrozenFeatures) -> Inputs:
        reduced = []
        looks = []
        for tokens, weights in self._foreground(video):
            reduced.append((tokens @ self.components).half())
            looks.append((weights @ tokens).flatten(1))
        scaled = self._centre_looks(torch.cat(looks)) / self.looks_deviation
        return Inputs(self._flow(video), torch.cat(reduced), scaled.half())

    def _flow(self, video: FrozenFeatures) -> Tensor:
        stored = np.load(video.flow, mmap_mode="r")
        frames, rows, columns, _ = stored.shape
        flow = torch.empty(frames, rows, columns, FLOW_CHANNELS, dtype=torch.float16)
        for row in range(rows):  # A row at a time, to bound memory.
            velocity, speed = np.split(stored[:, row].astype(np.float32), [2], axis=-1)
            flow[:, row] = flow_channels(velocity, self._smooth(velocity, DRIFT_SECONDS), speed)
        return flow.flatten(1, 2)

    def _smooth(self, values: np.ndarray, seconds: float) -> np.ndarray:
        return uniform_filter1d(values, self.frames_in(seconds), axis=0)

    def frames_in(self, seconds: float) -> int:
        """An odd number."""
        return 2 * int(seconds * self._fps / 2) + 1

    def _foreground(self, video: FrozenFeatures) -> Iterator[tuple[Tensor, Tensor]]:
        """Runs of tokens less their background, and the weights that pool them into looks."""
        speed = np.load(video.flow, mmap_mode="r")[..., 2].astype(np.float32)
        activity = torch.from_numpy(self._smooth(speed, ACTIVITY_SECONDS)[:: self.stride])
        whole = _token_runs(video) if self._background == "video" else ()
        runs = self._less_background(_token_runs(video), whole, self.mean_tokens)
        yield from zip(runs, map(moment_weights, activity.split(RUN_TOKENS)), strict=True)

    def _centre_looks(self, looks: Tensor) -> Tensor:
        whole = [looks] if self._background == "video" else []
        (centred,) = self._less_background([looks], whole, self.mean_looks)
        return centred

    def _less_background(
        self, runs: Iterable[Tensor], whole: Iterable[Tensor], prior: Tensor
    ) -> Iterator[Tensor]:
        """Subtract from each row the mean of the prior, of `whole`, and if asked of its past."""
        background = self.background(prior)
        for run in whole:
            background.add(run)
        subtract = background.subtract_past if self._background == "past" else background.subtract
        return map(subtract, runs)

    def background(self, prior: Tensor) -> Background:
        return Background(prior, PRIOR_SECONDS * self._fps / self.stride)

    def scenes(self, video: FrozenFeatures) -> np.ndarray:
        """(stretches, channels): how each region of the picture looks, background and all."""
        rows = math.ceil(SCENE_SECONDS * self._fps / self.stride)
        grid = np.load(video.tokens, mmap_mode="r").shape[1:3]
        means = torch.stack([run.mean(0).T for run in _token_runs(video, rows)])
        return F.adaptive_avg_pool2d(means.unflatten(-1, grid), REGIONS).flatten(1).numpy()


def flow_channels(velocity: np.ndarray, drift: np.ndarray, speed: np.ndarray) -> Tensor:
    """(..., 5), from the flow and its mean over a longer span."""
    channels = np.concatenate((velocity, 2 * drift, speed), axis=-1)
    return (torch.from_numpy(channels) / SLOW_SPEED).asinh()


def _token_runs(video: FrozenFeatures, length: int = RUN_TOKENS) -> Iterator[Tensor]:
    """(rows of tokens, cells, channels)"""
    rows = len(np.load(video.tokens, mmap_mode="r"))
    for start in range(0, rows, length):
        # Mapped anew for each run, as the pages that a map has read count as memory in use.
        run = np.array(np.load(video.tokens, mmap_mode="r")[start : start + length])
        yield torch.from_numpy(run).flatten(1, 2).float()


def _mean(runs: Iterator[Tensor]) -> Tensor:
    sums, counts = zip(*((run.sum(0), len(run)) for run in runs), strict=True)
    return torch.stack(sums).sum(0) / sum(counts)


def moment_weights(activity: Tensor) -> Tensor:
    """(frames, rows, columns) speeds to (frames, 3, cells).

    The first pools what moves. The others take its slope from left to right and from top to
    bottom, about its own centre and in units of its own spread, so its place and size drop out.
    """
    _, rows, columns = activity.shape
    weights = activity.flatten(1).square() + TINY
    weights = (weights / weights.sum(1, keepdim=True))[:, None]
    places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).T.float()
    offsets = places - (weights * places).sum(-1, keepdim=True)
    spread = (weights * offsets.square()).sum(-1, keepdim=True).sqrt()
    return torch.cat((weights, weights * offsets / spread.clamp(min=TINY)), dim=1)


def _principal_components(covariance: Tensor, kept: int) -> Tensor:
    """(channels, kept): half whitened, and scaled so that the variances average 1."""
    variances, directions = torch.linalg.eigh(covariance)
    variances = variances.flip(0)[:kept].clamp(min=TINY)
    directions = directions.flip(1)[:, :kept]
    # Which way a component points is up to the processor.
    directions = directions * directions.gather(0, directions.abs().argmax(0)[None]).sign()
    return directions / variances**0.25 / variances.sqrt().mean().sqrt()
