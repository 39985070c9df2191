"""Turning and mirroring a picture as a player does."""

from typing import NamedTuple

import av
import numpy as np


class Orientation(NamedTuple):
    """One of the eight ways in which a display matrix can lay a picture down."""

    transposed: bool = False
    upside_down: bool = False
    right_to_left: bool = False

    @classmethod
    def of(cls, picture: av.VideoFrame) -> Orientation:
        matrix = picture.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # A pixel at (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist()
        if abs(b) > abs(a):
            return cls(transposed=True, upside_down=b < 0, right_to_left=c < 0)
        return cls(transposed=False, upside_down=d < 0, right_to_left=a < 0)

    @property
    def is_mirrored(self) -> bool:
        return sum(self) % 2 == 1

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        """(height, width, 3) as it is stored, to as it is shown."""
        if self.transposed:
            pixels = pixels.swapaxes(0, 1)
        if self.upside_down:
            pixels = pixels[::-1]
        if self.right_to_left:
            pixels = pixels[:, ::-1]
        return np.ascontiguousarray(pixels)
