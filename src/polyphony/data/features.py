"""Feature arrays: those that users bring, and those that stage 1 makes."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polyphony.data.segments import MAX_FRAMES
from polyphony.errors import PolyphonyError

MAX_FEATURE_BYTES = 16 * 2**30
SCENE_SECONDS = 10


class Features(NamedTuple):
    """One video, as stage 1 or the dataset describes it."""

    motion: np.ndarray
    """(1 or streams, channels, frames)"""
    logits: np.ndarray | None = None
    """(streams, classes, frames). Precomputed features have none."""
    scenes: np.ndarray | None = None
    """(stretches, channels): how the video looks, if `motion` does not show that."""


def open_array(path: Path) -> np.ndarray:
    """A user's two-dimensional array, not yet read from disk."""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, OverflowError) as error:
        raise PolyphonyError(f"{path}: not a .npy file of numbers ({error})") from None
    return _two_dimensional(array, path)


def _two_dimensional(array: np.ndarray, name: object) -> np.ndarray:
    if array.ndim == 3 and 1 in array.shape[:2]:
        array = array.squeeze(array.shape.index(1))
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "fiub":
        raise PolyphonyError(
            f"{name}: expected numbers of shape [channels, frames], not {array.dtype} "
            f"{list(array.shape)}"
        )
    if array.nbytes > MAX_FEATURE_BYTES or max(array.shape) > MAX_FRAMES:
        raise PolyphonyError(f"{name}: over the limit of 16 GB or {MAX_FRAMES:,} frames")
    return array


class FeatureLayout(NamedTuple):
    """How a dataset's precomputed features lie in their files."""

    channels: int
    frames_first: bool
    """How the dataset's files lie. It decides only for a square array."""

    def read(self, sources: Sequence[Path | np.ndarray]) -> np.ndarray:
        """(sources, channels, frames) from one file or array, or one for each stream."""
        arrays = [self._read_one(source) for source in sources]
        if len({array.shape for array in arrays}) > 1:
            raise PolyphonyError(f"{_name(sources[0])}: the streams' features differ in length")
        return np.stack(arrays)

    def _read_one(self, source: Path | np.ndarray) -> np.ndarray:
        name = _name(source)
        if isinstance(source, Path):
            array = open_array(source)
        else:
            array = _two_dimensional(np.asarray(source), name)
        if self.channels not in array.shape:
            raise PolyphonyError(
                f"{name}: shape {list(array.shape)} does not have {self.channels} channels"
            )
        rows, columns = array.shape
        if columns == self.channels and (self.frames_first or rows != self.channels):
            array = array.T
        with np.errstate(over="ignore"):
            array = np.ascontiguousarray(array, np.float32)
        finite = np.isfinite(array).all(0)
        if not finite.all():
            raise PolyphonyError(f"{name}: NaN or infinity at frame {finite.argmin()}")
        return array


def _name(source: Path | np.ndarray) -> str:
    return str(source) if isinstance(source, Path) else "the array"


def channel_statistics(videos: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Mean and deviation, (..., channels, 1), over all frames. A constant channel gets 1."""
    frames = 0
    total = np.zeros(1)
    squares = np.zeros(1)
    for features in videos:
        frames += features.shape[-1]
        total = total + features.sum(-1, np.float64)
        squares = squares + np.square(features, dtype=np.float64).sum(-1)
    mean = total / frames
    deviation = np.sqrt((squares / frames - mean**2).clip(min=0))
    deviation[deviation <= 1e-6 * np.abs(mean)] = 1
    return mean[..., None].astype(np.float32), deviation[..., None].astype(np.float32)
