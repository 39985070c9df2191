"""Mapping between seconds, a source's frames and working frames."""

from dataclasses import dataclass

import numpy as np

EVEN_WITHIN_SECONDS = 0.002
"""Frames that are this near to a steady rate are taken to have one."""


def nearest(times: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """The index of the sorted time that is closest to each query; the later one on a tie."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, queries, side="right")


def ticks_before(seconds: float, fps: float) -> int:
    """How many working frames start before this time."""
    return int(np.ceil(seconds * fps))


@dataclass(frozen=True)
class Timeline:
    """The times of one video's frames."""

    edges: np.ndarray
    """When each source frame starts, in seconds from the first; then when the last one ends."""
    fps: float
    """The working frame rate."""

    @classmethod
    def regular(cls, frames: int, fps: float) -> Timeline:
        return cls(np.arange(frames + 1) / fps, fps)

    @property
    def frames(self) -> int:
        return len(self.edges) - 1

    @property
    def seconds(self) -> float:
        return float(self.edges[-1])

    @property
    def working_frames(self) -> int:
        return max(1, ticks_before(self.edges[-2:].mean(), self.fps))

    def to_working(self, values: np.ndarray) -> np.ndarray:
        """(..., source frames) to (..., working frames), as the proxy picks its pictures."""
        ticks = np.arange(self.working_frames) / self.fps
        return values[..., nearest(self.edges[:-1], ticks)]

    def to_source(self, values: np.ndarray) -> np.ndarray:
        """(..., working frames) to (..., source frames)."""
        ticks = np.arange(self.working_frames) / self.fps
        return values[..., nearest(ticks, self.edges[:-1])]
