"""Watchable copies of a video: plain for the report's player, or with the labels drawn on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image, ImageDraw, ImageFont

from polyphony.data.exported import UNFAMILIAR_MARK
from polyphony.files import replacing
from polyphony.prediction import Prediction
from polyphony.report.style import Palette, font_for
from polyphony.video.pictures import Resizer, upright_size
from polyphony.video.proxy import cache_key
from polyphony.video.source import Frame, decode_frames, read_header
from polyphony.video.writer import QUICK, WATCHABLE, write_video

PREVIEW_PIXELS = 480
OVERLAY_PIXELS = (640, 1920)


def _sized(
    video: Path, pixels: tuple[int, int], title: str | None = None
) -> Iterator[tuple[Frame, tuple[int, int]]]:
    """Each frame, and the size to show it at."""
    size = None
    for frame in decode_frames(video, title):
        size = size or upright_size(frame.picture, frame.pixel_aspect, *pixels)
        yield frame, size


def cached_preview(video: Path, content_hash: str, cache: Path) -> Path:
    """A small copy that any browser plays, at the source's own times."""
    path = cache / f"{cache_key(content_hash, PREVIEW_PIXELS)}.mp4"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            write_preview(path, video)
    return path


def write_preview(path: Path, video: Path) -> None:
    resize = Resizer()
    frames = _sized(video, (2, PREVIEW_PIXELS))
    pictures = ((resize.to_encode(frame.picture, *size), frame.start) for frame, size in frames)
    with replacing(path) as partial:
        write_video(partial, pictures, read_header(video).fps, QUICK)


def write_overlay(path: Path, prediction: Prediction, video: Path) -> None:
    with replacing(path) as partial:
        write_video(partial, _labelled(prediction, video), read_header(video).fps, WATCHABLE)


def _labelled(prediction: Prediction, video: Path) -> Iterator[tuple[np.ndarray, float]]:
    colours = Palette(prediction.classes, prediction.idle).colours
    font = None
    resize = Resizer()
    frames = _sized(video, OVERLAY_PIXELS, "drawing")
    for (frame, shown), labels in zip(frames, prediction.labels.T, strict=True):
        pixels = resize(frame.picture, *shown)
        size = max(pixels.shape) // 30
        font = font or ImageFont.truetype(font_for(prediction.classes + prediction.streams), size)
        picture = Image.fromarray(pixels)
        draw = ImageDraw.Draw(picture, "RGBA")
        for row, (stream, label) in enumerate(zip(prediction.streams, labels, strict=True)):
            text = f"{stream}: {prediction.classes[label]}"
            top = size * (0.5 + 1.7 * row)
            right = 2 * size + font.getlength(text)
            bottom = top + 1.5 * size
            draw.rectangle((size / 2, top, right, bottom), (0, 0, 0, 180))
            draw.rectangle((size / 2, top, 1.2 * size, bottom), colours[label])
            draw.text((1.6 * size, (top + bottom) / 2), text, "white", font, "lm")
        if prediction.unfamiliar:
            foot = picture.height
            draw.rectangle((0, foot - 1.6 * size, picture.width, foot), (160, 30, 20, 220))
            draw.text((size / 2, foot - 0.8 * size), UNFAMILIAR_MARK, "white", font, "lm")
        yield np.asarray(picture), frame.start
