"""A camera, a stream, a pipe or a file, as frames on one clock."""

import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av

from polyphony.errors import PolyphonyError
from polyphony.video.source import JUMP_AHEAD_SECONDS, Frame, decode_frames, video_stream

STALL_SECONDS = 3
OPEN_SECONDS = 10
PROBE_SECONDS = 0.5
JUMP_BACK_SECONDS = 1
"""AVI stamps frames in decoding order, so its clock goes back a little all the time."""
CAMERA_FORMATS = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}
HOLDS_A_SECRET = (
    # A password may itself hold any of / ? # @
    (re.compile(r"(?s)(?<=://).*@"), ""),
    (re.compile(r"(?s)[?;&].*"), ""),
    (re.compile(r"(?i)(pass(?:word|wd)?|pwd|token|key)=.*"), r"\1=..."),
)


class Source:
    """What the user typed. Printing it shows no password."""

    def __init__(self, text: str, *, paced: bool) -> None:
        self._text = text
        self._paced = paced
        self.is_camera = bool(re.fullmatch(r"\d+|/dev/video\d+|video=.+", text))
        self.is_url = "://" in text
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
                yield from _timed(container, stream)
        except av.FFmpegError as error:  # Its own text holds the address.
            reason = "no data came" if isinstance(error, av.ExitError) else error.strerror
            raise PolyphonyError(f"{self}: {reason}") from None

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


def _timed(container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[Frame]:
    """Times never fall. Where the source's own clock jumps, they go on at its frame rate."""
    interval = 1 / float(stream.guessed_rate or stream.average_rate or 30)
    aspect = float(stream.sample_aspect_ratio or 1)
    now = -interval
    offset = None
    for packet in container.demux(stream):
        try:
            pictures = stream.decode(packet)
        except av.InvalidDataError:  # A stream that is joined midway starts with such packets.
            continue
        for picture in pictures:
            expected = now + interval
            stamp = picture.time
            if stamp is None:
                now = expected
            elif (
                offset is not None
                and -JUMP_BACK_SECONDS < stamp + offset - now < JUMP_AHEAD_SECONDS
            ):
                now = max(now, stamp + offset)
            else:
                offset = expected - stamp
                now = expected
            yield Frame(picture, now, now + interval, aspect)


def _in_real_time(frames: Iterator[Frame]) -> Iterator[Frame]:
    began = None
    for frame in frames:
        began = began or time.monotonic()
        time.sleep(max(0, began + frame.start - time.monotonic()))
        yield frame
