"""A video's frozen features on disk. No torch."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from polyphony.files import array_path

ENCODER = "encoder"
ENCODER_CONFIG = "frozen.json"
RUN_TOKENS = 64


class FrozenFeatures(NamedTuple):
    """Two float16 arrays, which can be too large to read whole."""

    flow: Path
    """(frames, rows, columns, 3)"""
    tokens: Path
    """(frames / stride, rows, columns, channels)"""

    @classmethod
    def named(cls, folder: Path, name: str) -> Self:
        return cls(array_path(folder / "flow", name), array_path(folder / "tokens", name))

    def runs(self, stride: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The flow of some frames at a time, and the tokens of those among them that have any."""
        frames = len(np.load(self.flow, mmap_mode="r"))
        for row in range(0, math.ceil(frames / stride), RUN_TOKENS):
            rows = slice(row, row + RUN_TOKENS)
            flow = np.load(self.flow, mmap_mode="r")[rows.start * stride : rows.stop * stride]
            yield np.array(flow), np.array(np.load(self.tokens, mmap_mode="r")[rows])
