"""Decoding a user's video: in order, with its own timestamps, and never silently short."""

import heapq
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from polyphony.data.segments import FRAME_TOLERANCE, MAX_FRAMES, MAX_SECONDS
from polyphony.errors import PolyphonyError
from polyphony.progress import progress

# AVI stamps frames in decoding order, which H.264 lets differ from display order by this much.
REORDER_DEPTH = 16
# As in ffmpeg, a larger jump of the clock is where two parts were joined.
JUMP_BACK_SECONDS = 0.1
JUMP_AHEAD_SECONDS = 10
MAX_PIXELS = 8192 * 8192
PIXELS_FOR_FRAME_THREADS = 1280 * 720
"""Most files have one slice a frame, so only several frames at once keep all cores busy."""


class Frame(NamedTuple):
    """A picture, and the seconds at which it appears and gives way to the next."""

    picture: av.VideoFrame
    start: float
    end: float
    pixel_aspect: float = 1


class Header(NamedTuple):
    """What a file says of its video before any frame is decoded."""

    fps: float
    pixel_aspect: float
    seconds: float
    """0 if it does not say."""


def video_stream(container: InputContainer, name: object) -> av.VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.cctx is None:
        raise PolyphonyError(f"{name}: holds no video that can be decoded")
    if stream.cctx.width * stream.cctx.height > MAX_PIXELS:
        raise PolyphonyError(f"{name}: larger than the limit of 8192 x 8192 pixels")
    return stream


@contextmanager
def _open(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        with av.open(path) as container:
            stream = video_stream(container, path)
            check_length(path, stream.frames, _declared_seconds(stream))
            yield container, stream
    except FileNotFoundError:
        raise PolyphonyError(f"{path}: no such file") from None
    except av.FFmpegError as error:
        raise PolyphonyError(f"{path}: damaged, or not a video ({error.strerror})") from None


def check_length(name: object, frames: int, seconds: float) -> None:
    if frames > MAX_FRAMES or seconds > MAX_SECONDS:
        raise PolyphonyError(f"{name}: longer than the limit of {MAX_FRAMES:,} frames or 24 hours")


def _can_be_joined(stream: av.VideoStream) -> bool:
    """MPEG-TS and MPEG-PS files can be joined end to end, and their clock then jumps."""
    return bool(stream.container.format.flags & av.format.Flags.ts_discont.value)


def _declared_seconds(stream: av.VideoStream) -> float:
    if _can_be_joined(stream):
        return 0  # FFmpeg guesses it from the first and the last time, which may be two parts'.
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # Matroska keeps the time at which a track ends in a tag.
    clock = stream.metadata.get("DURATION", "0").split(":")
    end = sum(float(part) * 60**power for power, part in enumerate(reversed(clock)))
    return end - float((stream.start_time or 0) * (stream.time_base or 0))


def fps_of(stream: av.VideoStream) -> float:
    return float(stream.guessed_rate or stream.average_rate or 30)


def pixel_aspect_of(stream: av.VideoStream) -> float:
    return float(stream.sample_aspect_ratio or 1)


def read_header(path: Path) -> Header:
    with _open(path) as (container, stream):
        return Header(
            fps_of(stream), pixel_aspect_of(stream), (container.duration or 0) / av.time_base
        )


def decode_frames(path: Path, progress_title: str | None = None) -> Iterator[Frame]:
    """Every frame, with times in seconds from the first. Raises at the end if frames are lost."""
    with _open(path) as (container, stream):
        interval = 1 / fps_of(stream)
        pixel_aspect = pixel_aspect_of(stream)
        previous = None
        origin = 0.0
        count = 0
        expected = stream.frames or round(_declared_seconds(stream) / interval)
        timed = _in_time_order(path, container, stream)
        shown = progress(timed, progress_title or "", total=expected, hidden=not progress_title)
        for count, (picture, time) in enumerate(shown, 1):
            if previous is None:
                origin = time
            start = max(time - origin, previous.start if previous else 0)
            check_length(path, count, start)
            if previous:
                yield previous._replace(end=start)
            duration = float((picture.duration or 0) * (picture.time_base or 0))
            previous = Frame(picture, start, start + (duration or interval), pixel_aspect)
        if previous is None:
            raise PolyphonyError(f"{path}: damaged: no frame can be decoded")
        check_length(path, count, previous.end)
        declared = _declared_seconds(stream)
        if container.format.name == "avi":
            # FFmpeg shortens a cut AVI's duration to fit, but leaves its frame count.
            declared = float(stream.frames * (stream.time_base or 0))
        if count != stream.frames and declared - previous.end > (FRAME_TOLERANCE + 0.5) * interval:
            raise PolyphonyError(
                f"{path}: damaged: it ends after {previous.end:.2f} s of {declared:.2f} s"
            )
        yield previous


def _in_time_order(
    path: Path, container: InputContainer, stream: av.VideoStream
) -> Iterator[tuple[av.VideoFrame, float]]:
    if stream.cctx.width * stream.cctx.height >= PIXELS_FOR_FRAME_THREADS:
        stream.cctx.thread_type = "AUTO"
    pictures: deque[av.VideoFrame] = deque()
    times: list[float] = []
    interval = 1 / fps_of(stream)
    can_jump = _can_be_joined(stream)
    time = 0.0
    offset = 0.0
    for index, picture in enumerate(container.decode(stream)):
        if picture.is_corrupt:
            raise PolyphonyError(f"{path}: damaged at frame {index}")
        expected = time + interval
        time = expected if picture.time is None else picture.time + offset
        if can_jump and index and not -JUMP_BACK_SECONDS < time - expected < JUMP_AHEAD_SECONDS:
            offset += expected - time
            time = expected
        pictures.append(picture)
        heapq.heappush(times, time)
        if len(pictures) > REORDER_DEPTH:
            yield pictures.popleft(), heapq.heappop(times)
    yield from zip(pictures, sorted(times), strict=True)


def read_edges(path: Path) -> np.ndarray:
    """When each frame starts, then when the last one ends."""
    return np.array([0.0, *(frame.end for frame in decode_frames(path))])


def first_picture(path: Path) -> av.VideoFrame:
    with _open(path) as (container, stream):
        for picture in container.decode(stream):
            return picture
    raise PolyphonyError(f"{path}: damaged: no frame can be decoded")
