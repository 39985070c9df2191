"""Optical flow, as each cell's velocity and speed."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import cv2
import numpy as np

from polyphony.runtime.prefetch import ahead
from polyphony.video.clips import read_frames
from polyphony.video.proxy import Proxy

RUN_FRAMES = 64
# Half resolution. Full resolution takes twice as long, and scored no better.
FINEST_SCALE = 1
# OpenCV's DIS fails on smaller pictures.
SHORTEST_SIDE = 48


def cell_flow(proxy: Proxy, rows: int, columns: int, threads: int) -> Iterator[np.ndarray]:
    """Runs of (frames, rows, columns, 3): rightward, downward and mean speed, in cells a second.

    A frame's flow is from the frame before it, so it needs nothing of the future.
    """

    def run(start: int) -> np.ndarray:
        frames = np.arange(start - 1, min(start + RUN_FRAMES, proxy.frames))
        return flow_between(read_frames(proxy, frames), rows, columns) * proxy.timeline.fps

    with one_opencv_thread():
        yield from ahead(run, range(0, proxy.frames, RUN_FRAMES), threads if threads > 1 else 0)


def flow_between(pictures: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(pictures - 1, rows, columns, 3), in cells a picture, less the camera's own motion."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(FINEST_SCALE)
    grey = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures]
    enlargement = SHORTEST_SIDE / min(grey[0].shape)
    if enlargement > 1:
        grey = [cv2.resize(picture, None, fx=enlargement, fy=enlargement) for picture in grey]
    height, width = grey[0].shape
    # Backward flow lies where things are now. Its sign is turned to the way that they move.
    to_cells = -np.array([columns / width, rows / height], np.float32)
    points = (4 * columns, 4 * rows)
    flow = np.empty((len(grey) - 1, 4 * rows, 4 * columns, 2), np.float32)
    for index, (before, now) in enumerate(pairwise(grey)):
        backward = estimator.calc(now, before, None)  # type: ignore[call-overload]
        flow[index] = cv2.resize(backward, points, interpolation=cv2.INTER_AREA)
    # Most of a picture is background, so the median is how the camera moved.
    flow -= np.median(flow[:, ::3, ::3], axis=(1, 2), keepdims=True)
    flow *= to_cells
    speed = np.hypot(flow[..., :1], flow[..., 1:])
    fine = np.concatenate((flow, speed), axis=-1)
    return np.stack([cv2.resize(f, (columns, rows), interpolation=cv2.INTER_AREA) for f in fine])


@contextmanager
def one_opencv_thread() -> Iterator[None]:
    """Pictures this small go faster side by side than each over several threads."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(before)
