"""PNG pictures of label sequences, drawn directly: a plotting library takes ten times as long."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from polyphony.data.segments import UNLABELLED
from polyphony.data.timeline import Timeline
from polyphony.report.style import UNLABELLED_COLOUR, Palette, font_for

BAND_WIDTH = 1200
MARGIN = 20
LINE = 26
INK = "#222222"
TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400)
DENOISING_ROWS = 8

type Band = tuple[str, np.ndarray]
"""A caption and (source frames,) labels."""


def draw_prediction(title: str, bands: list[Band], timeline: Timeline, palette: Palette) -> bytes:
    return _draw_bands(title, [bands], timeline, palette)


def draw_timeline(
    title: str,
    truth: np.ndarray,
    predicted: np.ndarray,
    streams: list[str],
    timeline: Timeline,
    palette: Palette,
) -> bytes:
    groups = [
        [(f"{stream}: truth", true), (f"{stream}: predicted", said)]
        for stream, true, said in zip(streams, truth, predicted, strict=True)
    ]
    return _draw_bands(title, groups, timeline, palette)


def draw_denoising(
    title: str,
    truth: np.ndarray,
    steps: np.ndarray,
    timeline: Timeline,
    palette: Palette,
) -> bytes:
    """DiffAct's Figure 4, from one stream's (steps, 2, source frames) noisy and denoised labels."""
    shown = np.unique(np.linspace(0, len(steps) - 1, DENOISING_ROWS).round().astype(int))
    noisy = [(f"noisy, step {step + 1}", steps[step, 0]) for step in shown]
    denoised = [(f"denoised, step {step + 1}", steps[step, 1]) for step in shown]
    return _draw_bands(title, [noisy, [("truth", truth)], denoised], timeline, palette)


def _draw_bands(
    title: str, groups: Sequence[list[Band]], timeline: Timeline, palette: Palette
) -> bytes:
    bands = [band for group in groups for band in group]
    # UNLABELLED is -1, so it picks the last of each list.
    names = [*palette.names, "unlabelled"]
    colours = [*palette.colours, UNLABELLED_COLOUR]
    rgb = np.array([ImageColor.getrgb(colour) for colour in colours], np.uint8)
    font = ImageFont.truetype(font_for([title, *names, *(caption for caption, _ in bands)]), 15)
    left = 2 * MARGIN + round(max(font.getlength(caption) for caption, _ in bands))
    present = np.unique(np.concatenate([labels for _, labels in bands])).tolist()
    present.sort(key=lambda label: label == UNLABELLED)
    rows = len(bands) + len(groups) + len(present) + 4
    picture = Image.new("RGB", (left + BAND_WIDTH + 2 * MARGIN, rows * LINE + 2 * MARGIN), "white")
    draw = ImageDraw.Draw(picture)
    draw.text((left, MARGIN), title.replace("\n", " "), INK, font, "lm")

    y = MARGIN + LINE
    times = (np.arange(BAND_WIDTH) + 0.5) / BAND_WIDTH * timeline.seconds
    frames = np.searchsorted(timeline.edges[1:-1], times)
    for group in groups:
        for caption, labels in group:
            draw.text((left - MARGIN // 2, y + LINE // 2), caption, INK, font, "rm")
            picture.paste(Image.fromarray(rgb[labels[frames]][None].repeat(LINE - 2, 0)), (left, y))
            y += LINE
        y += LINE // 2
    interval = next(tick for tick in TICK_SECONDS if timeline.seconds / tick <= 12)
    for seconds in np.arange(0, timeline.seconds + 1e-6, interval):
        x = left + round(seconds / timeline.seconds * BAND_WIDTH)
        draw.line((x, y - LINE // 2, x, y - 6), INK)
        draw.text((x, y - 2), f"{seconds:g} s", INK, font, "mt")

    x = left
    y = y + LINE + 8
    for label in present:
        width = LINE + round(font.getlength(names[label])) + MARGIN
        if x > left and x + width > left + BAND_WIDTH:
            x = left
            y = y + LINE
        draw.rectangle((x, y, x + 16, y + 16), colours[label], "#999999")
        draw.text((x + LINE - 3, y + 8), names[label], INK, font, "lm")
        x += width
    png = io.BytesIO()
    picture.crop((0, 0, picture.width, y + LINE + 8)).save(png, "png", compress_level=3)
    return png.getvalue()
