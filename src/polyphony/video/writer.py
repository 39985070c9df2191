"""Encoding RGB pictures as H.264 in MP4."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

TICKS_PER_SECOND = 90_000

# No B-frames and a closed group of 8: decord seeks exactly only in such files.
SEEKABLE = {"crf": "16", "preset": "ultrafast", "x264-params": "keyint=8:scenecut=0:bframes=0"}
# Without cpu-independent, libx264 now and then encodes the same pictures differently.
WATCHABLE = {"crf": "24", "preset": "veryfast", "x264-params": "bframes=0:cpu-independent=1"}
QUICK = WATCHABLE | {"crf": "27", "preset": "superfast"}


def write_video(
    path: Path,
    pictures: Iterable[tuple[np.ndarray | av.VideoFrame, float]],
    fps: float,
    options: dict[str, str],
) -> None:
    """Write (height, width, 3) pictures, each shown from its time in seconds."""
    time_base = Fraction(1, TICKS_PER_SECOND)
    with av.open(path, "w", "mp4") as container:
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.time_base = time_base
        stream.cctx.thread_count = 1  # The bytes would vary with the number of threads.
        tick = -1
        for pixels, seconds in pictures:
            frame = (
                av.VideoFrame.from_ndarray(pixels, "rgb24")
                if isinstance(pixels, np.ndarray)
                else pixels
            )
            if tick < 0:
                stream.cctx.width = frame.width
                stream.cctx.height = frame.height
            tick = max(tick + 1, round(seconds * TICKS_PER_SECOND))
            frame.pts = tick
            frame.time_base = time_base
            container.mux(stream.encode(frame.reformat(format="yuv420p", threads=1)))
        container.mux(stream.encode())
