"""Choosing a dataset's view from its training videos."""

import math
import os
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from statistics import median_low

import numpy as np

from polyphony.progress import progress
from polyphony.runtime.prefetch import ahead
from polyphony.video.params import Box, Video
from polyphony.video.pictures import upright_aspect
from polyphony.video.proxy import working_pictures
from polyphony.video.source import decode_frames, first_picture, read_header
from polyphony.video.view import WHOLE, View

SURVEYED_VIDEOS = 16
SURVEYED_SECONDS = 300
SURVEY_FPS = 2
SURVEY_PIXELS = 80
NOISE_LEVEL = 20
"""A pixel that changes by no more than this, of 255, has not moved."""
MOTION_LEFT_OUT = 0.02
"""The share of all motion that may lie beyond each side of an automatic crop."""
# An automatic crop ends on these steps, so that one more video seldom moves it.
CROP_STEPS = 10
SURVEY = (SURVEYED_SECONDS, SURVEY_FPS, SURVEY_PIXELS, NOISE_LEVEL)

type FindMotion = Callable[[Path], np.ndarray]


def choose_view(
    videos: Sequence[Path], params: Video, *, square: bool, find_motion: FindMotion | None = None
) -> View:
    """`find_motion` may stand in for `motion_map`, to remember its results."""
    crop = WHOLE
    if params.crop == "auto":
        crop = moving_part(videos, find_motion)
    elif params.crop:
        left, top, right, bottom = params.crop
        crop = (left, top, right, bottom)
    if square:
        return View.square(params.size, crop)
    aspects = [upright_aspect(first_picture(v), read_header(v).pixel_aspect) for v in videos]
    return View.shaped(params.size, median_low(aspects), crop)


def moving_part(videos: Sequence[Path], find_motion: FindMotion | None = None) -> Box:
    """The box that holds nearly all motion. Each video has the same say."""
    surveyed = videos[:: math.ceil(len(videos) / SURVEYED_VIDEOS)]
    maps = ahead(find_motion or motion_map, surveyed, os.cpu_count() or 1)
    motion = np.sum(list(progress(maps, "finding motion", total=len(surveyed))), axis=0)
    if not motion.any():
        return WHOLE
    left, right = _extent(motion.sum(0))
    top, bottom = _extent(motion.sum(1))
    return left, top, right, bottom


def motion_map(video: Path) -> np.ndarray:
    """Each pixel's share of the video's motion."""
    frames = takewhile(lambda frame: frame.start < SURVEYED_SECONDS, decode_frames(video))
    pictures = working_pictures(frames, SURVEY_FPS, View.square(SURVEY_PIXELS), [])
    moved = np.zeros((SURVEY_PIXELS, SURVEY_PIXELS))
    for before, after in pairwise(pictures):
        moved += np.abs(after.astype(int) - before).max(-1) > NOISE_LEVEL
    return moved / max(1, moved.sum())


def _extent(motion: np.ndarray) -> tuple[float, float]:
    so_far = motion.cumsum() / motion.sum()
    first, last = np.searchsorted(so_far, [MOTION_LEFT_OUT, 1 - MOTION_LEFT_OUT])
    start = math.floor(first / len(motion) * CROP_STEPS)
    stop = math.ceil((last + 1) / len(motion) * CROP_STEPS)
    return start / CROP_STEPS, stop / CROP_STEPS
