"""Proxies: small copies of videos, upright, at the working size and frame rate.

A proxy is a folder of short MP4 parts. decord indexes a whole file when it opens one, and decodes
ahead without limit, so short parts bound both its time and its memory.
"""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
from filelock import FileLock

from polyphony.data.timeline import Timeline, ticks_before
from polyphony.errors import PolyphonyError
from polyphony.files import sha256, write_array
from polyphony.runtime.prefetch import in_background
from polyphony.versions.stamps import proxy_version
from polyphony.video import source, writer
from polyphony.video.view import Framer, View

PART_FRAMES = 256
FRAMES_DECODED_AHEAD = 8
# At these widths, decord takes the padding of a row for more colour channels, and fails.
UNREADABLE_WIDTHS = (16, 24, 48, 72)


@dataclass(frozen=True)
class Proxy:
    """A video as stage 1 reads it: one view of its pictures, at the working frame rate."""

    folder: Path
    timeline: Timeline
    view: View

    @property
    def frames(self) -> int:
        return self.timeline.working_frames

    def part(self, index: int) -> Path:
        return self.folder / f"{index}.mp4"


def write_proxy(frames: Iterable[source.Frame], folder: Path, *, fps: float, view: View) -> Proxy:
    folder.mkdir(parents=True)
    edges = [0.0]
    pictures = working_pictures(frames, fps, view, edges)
    if view.width in UNREADABLE_WIDTHS:
        pictures = (np.pad(pixels, ((0, 0), (0, 2), (0, 0)), "edge") for pixels in pictures)
    for index, first in zip(count(), pictures):
        part = chain([first], islice(pictures, PART_FRAMES - 1))
        timed = ((pixels, frame / fps) for frame, pixels in enumerate(part))
        writer.write_video(folder / f"{index}.mp4", timed, fps, writer.SEEKABLE)
    write_array(folder / "edges.npy", np.array(edges))
    return Proxy(folder, Timeline(np.array(edges), fps), view)


def working_pictures(
    frames: Iterable[source.Frame], fps: float, view: View, edges: list[float]
) -> Iterator[np.ndarray]:
    """The source frame nearest to each working frame. Appends each source frame's end to edges."""
    framer = Framer(view)
    for frame, times in in_background(_due_frames(frames, fps, edges), FRAMES_DECODED_AHEAD):
        yield from [framer(frame)] * times


def _due_frames(
    frames: Iterable[source.Frame], fps: float, edges: list[float]
) -> Iterator[tuple[source.Frame, int]]:
    done = 0
    for frame in frames:
        edges.append(frame.end)
        due = max(1, ticks_before((frame.start + frame.end) / 2, fps))
        if due > done:
            yield frame, due - done
            done = due


def cache_key(content_hash: str, *settings: object) -> str:
    """Names a copy of a video by its content, its settings and the version of its pictures."""
    version = proxy_version()
    return hashlib.sha256(repr((content_hash, settings, version)).encode()).hexdigest()[:32]


def cached_proxy(video: Path, content_hash: str, cache: Path, *, fps: float, view: View) -> Proxy:
    folder = cache / cache_key(content_hash, fps, view)
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            if sha256(video) != content_hash:
                raise PolyphonyError(f"{video}: has changed since `prepare` ran; run `dvc repro`")
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            write_proxy(source.decode_frames(video), partial, fps=fps, view=view)
            partial.rename(folder)
    return Proxy(folder, Timeline(np.load(folder / "edges.npy"), fps), view)
