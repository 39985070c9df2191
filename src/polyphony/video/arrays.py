"""A video that is in memory, as the frames that decoding a file would give."""

from collections.abc import Iterator
from numbers import Real

import av
import numpy as np

from polyphony.errors import PolyphonyError
from polyphony.video.source import Frame, check_length


def frames_of_array(video: np.ndarray, fps: float | None) -> Iterator[Frame]:
    """`video` is (frames, height, width, 3), in RGB."""
    try:
        pixels = np.asarray(video)
    except ValueError:
        raise PolyphonyError("a video array's frames must all have one size") from None
    if pixels.dtype != np.uint8 or pixels.ndim != 4 or pixels.shape[3] != 3 or not pixels.size:
        raise PolyphonyError(
            "a video array must be uint8 RGB of shape [frames, height, width, 3], "
            f"not {pixels.dtype} {list(pixels.shape)}"
        )
    if not (isinstance(fps, Real) and 0 < fps < np.inf):
        raise PolyphonyError(f"a video array needs its frame rate, such as fps=30, not fps={fps!r}")
    check_length("the array", len(pixels), len(pixels) / fps)
    return _frames(pixels, float(fps))


def _frames(pixels: np.ndarray, fps: float) -> Iterator[Frame]:
    for index, picture in enumerate(pixels):
        yield Frame(picture_of_array(picture), index / fps, (index + 1) / fps)


def picture_of_array(picture: np.ndarray) -> av.VideoFrame:
    pixels = np.ascontiguousarray(picture)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise PolyphonyError(
            "a picture must be uint8 RGB of shape [height, width, 3], "
            f"not {pixels.dtype} {list(pixels.shape)}"
        )
    return av.VideoFrame.from_ndarray(pixels, "rgb24")
