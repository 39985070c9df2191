"""A camera, a stream, a pipe or a file, as frames on one clock."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from polyphony.errors import PolyphonyError
from polyphony.video.source import (
    JUMP_AHEAD_SECONDS,
    Frame,
    decode_frames,
    fps_of,
    pixel_aspect_of,
    video_stream,
)

STALL_SECONDS = 3
OPEN_SECONDS = 10
PROBE_SECONDS = 0.5
JUMP_BACK_SECONDS = 1
"""AVI stamps frames in decoding order, so its clock goes back a little all the time."""
CAMERA_FORMATS = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}
HOLDS_A_SECRET = (
    # A password may itself hold any of / ? # @, so where it could be in the query, all goes.
    (re.compile(r"(?s)(?<=:/)(/?).*[?;&=].*@.*"), r"\1..."),
    (re.compile(r"(?s)^(\w+:/+)?.*@"), r"\1"),
    (re.compile(r"(?s)[?;&].*"), ""),
    (re.compile(r"(?is)(pass(?:word|wd)?|pwd|token|key)=.*"), r"\1=..."),
)


class Source:
    """What the user typed. Printing it shows no password."""

    def __init__(self, text: str, *, paced: bool) -> None:
        self._text = text
        self._paced = paced
        self.is_camera = bool(re.fullmatch(r"\d+|/dev/video\d+|video=.+", text))
        # A mistyped address is no file either, and may hold a password.
        self.is_url = "://" in text or (bool(re.search(r":.*@", text)) and not Path(text).exists())
        is_pipe = text == "-" or (not self.is_url and Path(text).is_fifo())
        self.is_file = not (self.is_camera or self.is_url or is_pipe)
        self.can_wait = self.is_file and not paced
        """Whether no frame is lost however slowly it is read."""
        self.goes_on = self.is_camera or self.is_url
        """Whether an end is a break, after which it should be opened again."""

    def __str__(self) -> str:
        shown = self._text
        for pattern, replacement in HOLDS_A_SECRET if self.is_url else ():
            shown = pattern.sub(replacement, shown)
        return "standard input" if shown == "-" else shown

    def frames(self) -> Iterator[Frame]:
        """From one opening, with times from its first frame."""
        frames = decode_frames(Path(self._text)) if self.is_file else self._streamed()
        return _in_real_time(frames) if self._paced else frames

    def _streamed(self) -> Iterator[Frame]:
        try:
            with av.open(**self._opening()) as container:
                stream = video_stream(container, str(self))
                if self.is_url and container.duration:  # A recording that is being served.
                    self.goes_on = False
                    self.can_wait = not self._paced
                yield from _timed(self._pictures(container, stream), stream)
        except av.FFmpegError as error:  # Its own text holds the address.
            reason = "no data came" if isinstance(error, av.ExitError) else error.strerror
            raise PolyphonyError(f"{self}: {reason}") from None

    def _pictures(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[av.VideoFrame]:
        """Sound, or packets that cannot be decoded, may go on when the pictures have stopped."""
        deadline = time.monotonic() + OPEN_SECONDS
        for packet in container.demux():
            pictures = []
            if packet.stream_index == stream.index:
                # A stream that is joined midway starts with such packets.
                with suppress(av.InvalidDataError):
                    pictures = stream.decode(packet)
            if pictures:
                yield from pictures
                deadline = time.monotonic() + STALL_SECONDS
            elif self.goes_on and time.monotonic() > deadline:
                raise PolyphonyError(f"{self}: no picture came")

    def _opening(self) -> dict[str, Any]:
        options = {"analyzeduration": str(round(PROBE_SECONDS * 1e6))}
        opening: dict[str, Any] = {"file": self._text, "options": options}
        if self._text == "-":
            opening["file"] = "pipe:0"
        if self.is_camera:
            opening["format"] = CAMERA_FORMATS.get(sys.platform)
            if self._text.isdigit() and sys.platform == "linux":
                opening["file"] = f"/dev/video{self._text}"
        if self._text.startswith("rtsp"):
            options["rtsp_transport"] = "tcp"  # UDP loses parts of pictures.
        if self.goes_on:
            opening["timeout"] = (OPEN_SECONDS, STALL_SECONDS)
        return opening


def _timed(pictures: Iterator[av.VideoFrame], stream: av.VideoStream) -> Iterator[Frame]:
    """Times never fall. Where the source's clock jumps, and no time has passed, they run on."""
    interval = 1 / fps_of(stream)
    aspect = pixel_aspect_of(stream)
    now = -interval
    offset = None
    asked_at = time.monotonic()
    for picture in pictures:
        longest_step = JUMP_AHEAD_SECONDS + time.monotonic() - asked_at
        stamp = picture.time
        if stamp is None:
            now += interval
        elif offset is not None and -JUMP_BACK_SECONDS < stamp + offset - now < longest_step:
            now = max(now, stamp + offset)
        else:
            now += interval
            offset = now - stamp
        yield Frame(picture, now, now + interval, aspect)
        asked_at = time.monotonic()


def _in_real_time(frames: Iterator[Frame]) -> Iterator[Frame]:
    began = None
    for frame in frames:
        began = began or time.monotonic()
        time.sleep(max(0, began + frame.start - time.monotonic()))
        yield frame
