"""Drawing the grid backbone's training windows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from polyphony.data.segments import UNLABELLED
from polyphony.model.backbone.grid.inputs import Inputs, token_rows
from polyphony.model.backbone.grid.params import GridSchedule

FLOW_GAIN = 0.2
LOOKS_DROPOUT = 0.15
LABEL_SMOOTHING = 0.1


class Video(NamedTuple):
    """A video that the networks learn from, or are tried on."""

    inputs: Inputs
    labels: np.ndarray
    """(streams, frames)"""
    fold: int | None
    """The fold that leaves it out."""
    validates: bool = True


class Window(NamedTuple):
    """Each has frames as its first axis, or (folds, windows, frames) in a batch."""

    flow: Tensor
    tokens: Tensor
    looks: Tensor
    labels: Tensor


class WindowDrawer:
    """Windows around labelled frames of one fold's training videos, each moved and stretched."""

    def __init__(
        self, videos: Sequence[Video], schedule: GridSchedule, grid: tuple[int, int], stride: int
    ) -> None:
        self._videos = videos
        self._schedule = schedule
        self._grid = grid
        self._stride = stride
        self._labelled = [np.flatnonzero((video.labels != UNLABELLED).any(0)) for video in videos]
        self._ends = np.cumsum([len(frames) for frames in self._labelled])
        self.frames = int(self._ends[-1])

    def draw(self, random: np.random.Generator) -> Window:
        place = random.integers(self.frames)
        index = int(np.searchsorted(self._ends, place, side="right"))
        video = self._videos[index]
        centre = self._labelled[index][place - self._ends[index]]
        length = video.labels.shape[1]
        schedule = self._schedule
        wanted = frames_around(centre, length, schedule.window, schedule.time_stretch, random)
        labels = np.where(wanted < length, video.labels.take(wanted, 1, mode="clip"), UNLABELLED)

        inputs = video.inputs
        frames = torch.from_numpy(wanted.clip(max=len(inputs.flow) - 1))
        rows = token_rows(frames, self._stride, len(inputs.tokens))
        cells = self._moved_cells(random)
        flow = _gather(inputs.flow, frames, cells)
        flow *= math.exp(random.uniform(-FLOW_GAIN, FLOW_GAIN))
        if random.random() < self._schedule.token_dropout:
            tokens = flow.new_zeros(len(frames), *inputs.tokens.shape[1:])
        else:
            tokens = _gather(inputs.tokens, rows, cells)
        kept = random.random(inputs.looks.shape[1]) >= LOOKS_DROPOUT
        looks = inputs.looks[rows] * torch.from_numpy(kept) / (1 - LOOKS_DROPOUT)
        return Window(flow, tokens, looks, torch.from_numpy(labels.T).long())

    def _moved_cells(self, random: np.random.Generator) -> Tensor:
        """For each cell, the one that it shows after a random shift and zoom."""
        jitter = self._schedule.jitter
        zoom = math.exp(random.uniform(-jitter, jitter))
        sides = []
        for cells in self._grid:
            from_centre = (np.arange(cells) + 0.5) / cells - 0.5
            places = 0.5 + zoom * from_centre + random.uniform(-jitter, jitter)
            sides.append((places * cells).astype(int).clip(0, cells - 1))
        rows, columns = sides
        return torch.from_numpy((rows[:, None] * len(columns) + columns).ravel())


def frames_around(
    centre: int, length: int, window: int, stretch: float, random: np.random.Generator
) -> np.ndarray:
    """At a random pace. They run past the end only if the video is shorter than a window."""
    pace = (1 + stretch) ** random.uniform(-1, 1)
    start = max(0, min(centre - pace * window / 2, length - pace * window))
    return (start + pace * np.arange(window)).astype(int)


def _gather(values: Tensor, frames: Tensor, cells: Tensor) -> Tensor:
    """`values[frames][:, cells]`, in one pass."""
    places = frames[:, None] * values.shape[1] + cells
    return values.flatten(0, 1).index_select(0, places.flatten()).unflatten(0, places.shape)


def smoothed(labels: Tensor, classes: int) -> Tensor:
    """(..., classes) probabilities. The caller leaves unlabelled frames out."""
    one_hot = F.one_hot(labels.clamp(min=0), classes)
    return (1 - LABEL_SMOOTHING) * one_hot + LABEL_SMOOTHING / classes
