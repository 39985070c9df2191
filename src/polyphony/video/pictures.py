"""Decoded frames as RGB pixels: upright, scaled, and in the ordinary range of light."""

from pathlib import Path

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from polyphony.video.hdr import is_pq, tone_map
from polyphony.video.orientation import Orientation
from polyphony.video.source import first_picture


class Resizer:
    """For the frames of one video. It keeps FFmpeg's scaler, which is slow to set up."""

    def __init__(self) -> None:
        self._scaler = VideoReformatter()
        self._orientation: Orientation | None = None

    def __call__(self, picture: av.VideoFrame, width: int, height: int) -> np.ndarray:
        if self._orientation is None:
            self._orientation = Orientation.of(picture)
        stored_size = (height, width) if self._orientation.transposed else (width, height)
        scaled = self._scaler.reformat(
            picture,
            *stored_size,
            "rgb48le" if is_pq(picture) else "rgb24",
            interpolation="AREA",
            src_color_range=picture.color_range,
            threads=1,
        )
        pixels = scaled.to_ndarray()
        if is_pq(picture):
            pixels = tone_map(pixels, picture)
        return self._orientation.apply(pixels)

    def to_encode(
        self, picture: av.VideoFrame, width: int, height: int
    ) -> av.VideoFrame | np.ndarray:
        """As a call, but a picture that needs only scaling skips the trip through RGB."""
        if self._orientation != Orientation() or is_pq(picture):
            return self(picture, width, height)
        scaled = self._scaler.reformat(
            picture,
            width,
            height,
            "yuv420p",
            dst_colorspace="ITU601",
            interpolation="AREA",
            src_color_range=picture.color_range,
            dst_color_range="MPEG",
            threads=1,
        )
        scaled.pict_type = PictureType.NONE  # Or the encoder would copy the source's choice.
        return scaled


def _upright_sides(picture: av.VideoFrame, pixel_aspect: float) -> list[float]:
    sides = [picture.width * pixel_aspect, picture.height]
    if Orientation.of(picture).transposed:
        sides.reverse()
    return sides


def upright_aspect(picture: av.VideoFrame, pixel_aspect: float) -> float:
    """Width over height, as a player would show it."""
    width, height = _upright_sides(picture, pixel_aspect)
    return width / height


def upright_size(
    picture: av.VideoFrame, pixel_aspect: float, least: int, most: int
) -> tuple[int, int]:
    """The even (width, height) at which a player would show it, its longer side in a range."""
    sides = _upright_sides(picture, pixel_aspect)
    scale = min(max(*sides, least), most) / max(sides)
    width, height = (max(2, round(side * scale / 2) * 2) for side in sides)
    return width, height


def adjustments(video: Path) -> list[str]:
    """What is done to a video's pictures, beyond turning and scaling them."""
    picture = first_picture(video)
    done = {"mirrored": Orientation.of(picture).is_mirrored, "tone-mapped": is_pq(picture)}
    return [name for name in done if done[name]]
