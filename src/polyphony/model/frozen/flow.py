"""Optical flow, as each cell's velocity and speed."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import cv2
import numpy as np

# Half resolution. Full resolution takes twice as long, and scored no better.
FINEST_SCALE = 1
# Flow is averaged over cells, so few patches and no refinement score the same, in a third the time.
PATCH_STRIDE = 6
DESCENT_STEPS = 8
# OpenCV's DIS fails on smaller pictures.
SHORTEST_SIDE = 48


def flow_estimator() -> cv2.DISOpticalFlow:
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(FINEST_SCALE)
    estimator.setPatchStride(PATCH_STRIDE)
    estimator.setGradientDescentIterations(DESCENT_STEPS)
    estimator.setVariationalRefinementIterations(0)
    return estimator


def flow_between(pictures: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(pictures - 1, rows, columns, 3): rightward, downward and mean speed.

    They are in cells a picture, less the camera's own motion.
    """
    estimator = flow_estimator()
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
        flow[index] = cv2.resize(backward, points)  # It is smooth enough to sample.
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
