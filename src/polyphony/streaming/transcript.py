"""A live run's events as segments, and as the files that `predict` would write."""

import time
from collections import deque
from datetime import datetime
from pathlib import Path

from polyphony.data.exported import Segment
from polyphony.files import sha256
from polyphony.model.live.mind import Event
from polyphony.progress import warn
from polyphony.report.exports import EXPORTERS, paths_of
from polyphony.report.out_folder import OutFolder
from polyphony.video.source import Frame

REMEMBERED_FRAMES = 4096
"""An event starts at most `live.delay_s` back."""
SAVE_SECONDS = 2
MOST_TIME_ON_SAVING = 0.01


class Transcript:
    """Each stream's last segment runs to the latest frame. A gap in the source has none."""

    unfamiliar = False

    def __init__(self, streams: list[str]) -> None:
        self.streams = streams
        self.frames = 0
        self.seconds = 0.0
        self._starts: deque[float] = deque(maxlen=REMEMBERED_FRAMES)
        self._closed: dict[str, list[Segment]] = {stream: [] for stream in streams}
        self._open: dict[str, Segment] = {}

    def add_frame(self, frame: Frame) -> None:
        self.frames += 1
        self.seconds = round(frame.end, 4)
        self._starts.append(round(frame.start, 4))

    def add(self, event: Event) -> None:
        """It takes effect at the first frame that starts no earlier."""
        back = 1
        while back < len(self._starts) and self._starts[-back - 1] >= event.start_s:
            back += 1
        start_s = self._starts[-back]
        frame = self.frames - back
        self._close(event.stream, start_s, frame)
        self._open[event.stream] = Segment(
            event.stream, event.label, start_s, start_s, frame, frame, event.confidence
        )

    def break_off(self) -> None:
        for stream in self.streams:
            self._close(stream, self.seconds, self.frames)
        self._starts.clear()

    def _close(self, stream: str, end_s: float, stop: int) -> None:
        segment = self._open.pop(stream, None)
        if segment and stop > segment.start_frame:
            self._closed[stream].append(segment._replace(end_s=end_s, end_frame=stop - 1))

    @property
    def segments(self) -> list[Segment]:
        segments = []
        for stream in self.streams:
            segments += self._closed[stream]
            if stream in self._open:
                last = self._open[stream]
                segments.append(last._replace(end_s=self.seconds, end_frame=self.frames - 1))
        return segments


class TranscriptFiles:
    """Each file is written whole, again and again, so that a kill leaves a good one."""

    def __init__(
        self, transcript: Transcript, out: OutFolder, kinds: list[str], name: str, source: Path
    ) -> None:
        self._transcript = transcript
        self._out = out
        self._kinds = kinds
        self._source = source
        self._due_at = 0.0
        self._choose_files(name)
        out.path.mkdir(parents=True, exist_ok=True)

    def _choose_files(self, name: str) -> None:
        streams = self._transcript.streams
        self._name = name
        self._paths = {kind: paths_of(kind, self._out.path, name, streams) for kind in self._kinds}
        self._hashes: dict[Path, str] = {}
        for paths in self._paths.values():
            self._out.check(paths)

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due_at:
            self._save()

    def save_and_record(self) -> None:
        """A later run may replace what is recorded."""
        self._save()
        self._out.record(self._hashes)

    def _is_edited(self, path: Path) -> bool:
        return path in self._hashes and path.exists() and sha256(path) != self._hashes[path]

    def _save(self) -> None:
        if not self._transcript.segments:
            return
        began_at = time.monotonic()
        if any(map(self._is_edited, self._hashes)):
            warn(f"{self._name} was edited in {self._out.path}, so this run goes on in new files")
            self._choose_files(f"{self._name}-{datetime.now():%H%M%S}")
        for kind, paths in self._paths.items():
            EXPORTERS[kind](self._transcript, self._out.path, self._name, self._source)
            self._hashes |= {path: sha256(path) for path in paths}
        now = time.monotonic()
        self._due_at = now + max(SAVE_SECONDS, (now - began_at) / MOST_TIME_ON_SAVING)
