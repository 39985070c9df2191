"""Feature arrays: those that users bring, and those that stage 1 makes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polyphony.data.segments import MAX_FRAMES
from polyphony.errors import PolyphonyError

MAX_FEATURE_BYTES = 16 * 2**30


class Features(NamedTuple):
    motion: np.ndarray
    """(1 or streams, channels, frames)"""
    logits: np.ndarray | None = None
    """(streams, classes, frames). Precomputed features have none."""


def open_array(path: Path) -> np.ndarray:
    """A user's two-dimensional array, not yet read from disk."""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, OverflowError) as error:
        raise PolyphonyError(f"{path}: not a .npy file of numbers ({error})") from None
    if array.ndim == 3 and 1 in array.shape[:2]:
        array = array.squeeze(array.shape.index(1))  # type: ignore[assignment]
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "fiub":
        raise PolyphonyError(
            f"{path}: expected numbers of shape [channels, frames], not {array.dtype} "
            f"{list(array.shape)}"
        )
    if array.nbytes > MAX_FEATURE_BYTES or max(array.shape) > MAX_FRAMES:
        raise PolyphonyError(f"{path}: over the limit of 16 GB or {MAX_FRAMES:,} frames")
    return array


class FeatureLayout(NamedTuple):
    channels: int
    frames_first: bool
    """How the dataset's files lie. It decides only for a square array."""

    def read(self, paths: Sequence[Path]) -> np.ndarray:
        """(files, channels, frames) from one file, or one file per stream."""
        arrays = [self._read_one(path) for path in paths]
        if len({array.shape for array in arrays}) > 1:
            raise PolyphonyError(f"{paths[0]}: the streams' feature files differ in length")
        return np.stack(arrays)

    def _read_one(self, path: Path) -> np.ndarray:
        array = open_array(path)
        if self.channels not in array.shape:
            raise PolyphonyError(
                f"{path}: shape {list(array.shape)} does not have {self.channels} channels"
            )
        if array.shape[1] == self.channels and (self.frames_first or len(array) != self.channels):
            array = array.T
        with np.errstate(over="ignore"):
            array = np.ascontiguousarray(array, np.float32)
        if not (finite := np.isfinite(array).all(0)).all():
            raise PolyphonyError(f"{path}: NaN or infinity at frame {finite.argmin()}")
        return array
