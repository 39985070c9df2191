"""The grid backbone's params, under `backbone`."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from polyphony.config.schedule import WindowSchedule
from polyphony.config.section import Count, Rate, Section
from polyphony.model.backbone.params import BackboneParams


class GridShape(Section):
    """The shape of each fold's network."""

    token_channels: Count = 16
    """Principal components of the tokens that each cell keeps beside its flow."""
    cell_width: Count = 32
    """Channels that describe a cell."""
    maps: Annotated[int, Field(ge=2, le=64)] = 4
    """Attention maps over the cells, shared out among the streams. Each gets at least two."""
    width: Count = 64
    """Channels in each layer over time."""
    layers: Annotated[int, Field(ge=1, le=12)] = 7
    """Each layer reaches twice as far in time as the one before."""
    looks_layers: Annotated[int, Field(ge=0, le=12)] = 5
    """Layers of the second network, which reads only how the moving things look."""


class GridSchedule(WindowSchedule):
    """How the folds' networks learn."""

    validations: Count = 4
    window: Count = 128
    """Frames in a window."""
    dropout: Rate = 0.2
    """Share of the channels that each window loses."""
    token_dropout: Rate = 0.4
    """Share of the windows whose cells have their flow alone."""
    jitter: Annotated[float, Field(ge=0, le=0.5)] = 0.15
    """Shift and zoom each window's grid by up to this share of the picture."""
    time_stretch: Annotated[float, Field(ge=0, le=2)] = 0.5
    """Make a window up to this share longer at random, or shorter by the same factor."""


class GridParams(BackboneParams):
    """Attention over a grid of frozen features, and convolutions over time."""

    reads_frozen: ClassVar[bool] = True

    kind: str = "grid"
    folds: Annotated[int, Field(ge=1, le=32)] = 4
    """Networks to train and average. Each leaves out a share of the videos, and is tried on it."""
    background: Literal["video", "past", "none"] = "video"
    """Subtract the mean tokens of the whole video, of its past alone, or of the training videos."""
    network: GridShape = GridShape()
    schedule: GridSchedule = GridSchedule()
