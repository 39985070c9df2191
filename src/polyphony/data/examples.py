"""Labelled videos, as the parts of the model learn from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Example(NamedTuple):
    """A video as features."""

    read: Callable[[], np.ndarray]
    """Gives (1 or streams, channels, frames) when needed, so a dataset need not fit in memory."""
    labels: np.ndarray
    """(streams, frames)"""


@dataclass(frozen=True)
class TrainingSet[Video]:
    """All that a part may learn from. It never holds a test video."""

    train: list[Video]
    validation: list[Video]
    streams: list[str]
    classes: list[str]
