"""The live networks. At each frame they say what is being done, and what was just before it."""

import torch
from torch import Tensor, nn

from polyphony.config.section import Count, Section
from polyphony.model.backbone.grid.follower import Glimpses
from polyphony.model.temporal import ChannelDropout, Past, Temporal

WIDTH = 64
MOTION_LAYERS = 7
LOOKS_LAYERS = 4


class Shape(Section):
    """What stage 1, the dataset and the delay decide of the networks."""

    folds: Count
    motion_channels: Count
    looks_channels: Count
    lags: Count
    """The present frame, and those that are still to be decided."""
    streams: Count
    classes: Count


def inputs_of(glimpses: Glimpses) -> tuple[Tensor, Tensor]:
    """Motion and looks, each (folds, frames, channels)."""
    seen, regional, looks = glimpses
    folds = len(seen)
    motion = torch.cat((seen, regional.expand(folds, -1, -1)), dim=-1)
    return motion, looks.expand(folds, -1, -1)


class LiveNetwork(nn.Module):
    """As stage 1, it has two opinions in each fold: from motion, and from looks."""

    def __init__(self, shape: Shape, dropout: float = 0) -> None:
        super().__init__()
        self.shape = shape
        folds = shape.folds
        outputs = shape.lags * shape.streams * shape.classes
        self.dropout = ChannelDropout(dropout)
        self.motion = Temporal(folds, shape.motion_channels, WIDTH, MOTION_LAYERS, outputs, dropout)
        self.looks = Temporal(folds, shape.looks_channels, WIDTH, LOOKS_LAYERS, outputs, dropout)

    def forward(self, motion: Tensor, looks: Tensor, past: tuple[Past, Past]) -> Tensor:
        """Two of (folds, windows, frames, channels) to logits:
        (2, folds, windows, frames, lags, streams, classes)."""
        by_motion, _ = self.motion(self.dropout(motion), past[0])
        by_looks, _ = self.looks(self.dropout(looks), past[1])
        shape = self.shape
        both = torch.stack((by_motion, by_looks)).float()
        return both.unflatten(-1, (shape.lags, shape.streams, shape.classes))

    def matrices(self) -> list[Tensor]:
        """The weights that Muon trains."""
        return self.motion.matrices() + self.looks.matrices()
