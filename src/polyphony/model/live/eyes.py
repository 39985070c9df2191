"""From frames, as they come, to their frozen features."""

from typing import NamedTuple

import numpy as np

from polyphony.data.timeline import ticks_before
from polyphony.model.frozen.component import FrozenEncoder
from polyphony.model.frozen.flow import flow_between
from polyphony.video.source import Frame
from polyphony.video.view import Framer, View

LONGEST_BRIDGED_SECONDS = 5


class Sight(NamedTuple):
    """Some working frames."""

    times: np.ndarray
    """When the source frame that stands for each one appeared."""
    flow: np.ndarray
    tokens: np.ndarray
    """Of those among them that have any."""


class Eyes:
    """Watches one video. It picks the same frames as a proxy would, and reads no later one."""

    def __init__(self, encoder: FrozenEncoder, view: View, fps: float) -> None:
        self._encoder = encoder
        self._framer = Framer(view)
        self._fps = fps
        self._origin: float | None = None
        self._ticks = 0
        self._given = 0
        self._picture: np.ndarray | None = None
        self._last_time = 0.0

    def __call__(self, frame: Frame) -> Sight | None:
        """None if the frame falls between two working frames."""
        if self._origin is None:
            self._origin = frame.start
            self._last_time = frame.start
        # It will be shown for about as long as the one before it was.
        duration = min(frame.start - self._last_time, 1 / self._fps)
        self._last_time = frame.start
        middle = frame.start - self._origin + duration / 2
        elapsed = max(1, ticks_before(middle, self._fps)) - self._ticks
        if elapsed <= 0:
            return None
        self._ticks += elapsed
        count = min(elapsed, max(1, round(LONGEST_BRIDGED_SECONDS * self._fps)))
        return self._see(self._framer(frame), frame.start, elapsed, count)

    def _see(self, picture: np.ndarray, time: float, elapsed: int, count: int) -> Sight:
        """Working frames that were missed share the motion since the last one that was seen."""
        config = self._encoder.config
        before = picture if self._picture is None else self._picture
        self._picture = picture
        flow = flow_between(np.stack((before, picture)), config.rows, config.columns)
        flow = (flow * self._fps / elapsed).astype(np.float16).repeat(count, axis=0)
        with_tokens = np.count_nonzero((self._given + np.arange(count)) % config.params.stride == 0)
        self._given += count
        tokens = np.empty(0, np.float16)
        if with_tokens:
            tokens = self._encoder.tokens_of(picture[None]).repeat(with_tokens, axis=0)
        return Sight(np.full(count, time), flow, tokens)
