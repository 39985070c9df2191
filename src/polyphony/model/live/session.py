"""Labelling one video while it is being filmed."""

import math
from numbers import Real

import numpy as np

from polyphony.errors import PolyphonyError
from polyphony.model.live.component import LiveModel
from polyphony.model.live.eyes import Eyes
from polyphony.model.live.mind import Event, Mind
from polyphony.video.arrays import picture_of_array
from polyphony.video.source import Frame
from polyphony.video.view import View


class LiveSession:
    """Push each frame as it comes, and get back the changes of label that are then decided."""

    def __init__(self, model: LiveModel, view: View) -> None:
        self._eyes = Eyes(model.backbone.encoder, view, model.config.fps)
        self._mind = Mind(model)
        self._time = -math.inf
        self._is_finished = False
        self.delay_s = model.delay_s

    def push(self, picture: np.ndarray, time_s: float) -> list[Event]:
        """`picture` is uint8 RGB, (height, width, 3). Times must not fall."""
        if not (isinstance(time_s, Real) and math.isfinite(time_s)):
            raise PolyphonyError(f"a frame's time must be a number of seconds, not {time_s!r}")
        return self.push_frame(Frame(picture_of_array(picture), float(time_s), float(time_s)))

    def push_frame(self, frame: Frame) -> list[Event]:
        """As `push`, for a decoded frame. Its end is not read: that would be the future."""
        if self._is_finished:
            raise PolyphonyError("this session is finished; `model.live()` starts another")
        if frame.start < self._time:
            raise PolyphonyError(f"a frame at {frame.start:g} s came after one at {self._time:g} s")
        self._time = frame.start
        sight = self._eyes(frame)
        return self._mind(sight) if sight else []

    def finish(self) -> list[Event]:
        """The video has ended: decide its last moments."""
        self._is_finished = True
        return self._mind.finish(self._time)
