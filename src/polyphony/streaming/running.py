"""The loop of `polyphony live`."""

import json
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np

from polyphony.model.frozen.flow import one_opencv_thread
from polyphony.model.live.mind import Event
from polyphony.model.model import Model
from polyphony.progress import warn
from polyphony.report.out_folder import OutFolder
from polyphony.streaming.feed import Arrival, Feed
from polyphony.streaming.source import Source
from polyphony.streaming.transcript import Transcript, TranscriptFiles

# However late frames are, one is read this often, so that a slow machine still answers.
LONGEST_UNSEEN_SECONDS = 1
REPORT_SECONDS = 10


class LiveRun:
    """Prints a JSON line for each event. With a folder, it also keeps the usual files."""

    def __init__(self, model: Model, source: Source, out: Path | None, kinds: list[str]) -> None:
        self._model = model
        self._source = source
        model.live().push(np.zeros((64, 64, 3), np.uint8), 0)  # The first frame is the slowest.
        self._session = model.live()
        self._transcript = Transcript(model.streams)
        self._files = None
        if out:
            file = Path(str(source))
            name = file.stem if source.is_file else f"live-{datetime.now():%Y%m%d-%H%M%S}"
            folder = OutFolder(out, model.path)
            self._files = TranscriptFiles(
                self._transcript, folder, kinds, name, file if source.is_file else Path(name)
            )
        self._seen_s = -np.inf
        self._dropped = 0
        self._reported_at = -np.inf

    def run(self, give_up_s: float | None) -> None:
        signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGINT))
        try:
            with one_opencv_thread():
                for arrival in Feed(self._source, give_up_s):
                    with _uninterrupted():
                        self._take(arrival)
        finally:
            with _uninterrupted():
                self._break_off()
            if self._dropped:
                warn(f"dropped {self._dropped:,} of {self._transcript.frames:,} frames in all")

    def _take(self, arrival: Arrival | None) -> None:
        if arrival is None:
            self._break_off()
            self._session = self._model.live()
            return
        frame = arrival.frame
        if arrival.follows_gap:
            gap = f"{self._transcript.seconds:.1f} s to {frame.start:.1f} s"
            warn(f"{self._source} is back. There is a gap with no labels, from {gap}")
        self._transcript.add_frame(frame)
        if arrival.is_late and frame.start - self._seen_s < LONGEST_UNSEEN_SECONDS:
            self._drop()
            return
        self._seen_s = frame.start
        self._announce(self._session.push_frame(frame))
        if self._files:
            self._files.save_if_due()

    def _drop(self) -> None:
        self._dropped += 1
        if time.monotonic() - self._reported_at >= REPORT_SECONDS:
            self._reported_at = time.monotonic()
            warn(f"this machine is too slow, so frames are dropped: {self._dropped:,} so far")

    def _announce(self, events: list[Event]) -> None:
        if self._files:
            for event in events:
                self._transcript.add(event)
        for event in events:
            print(json.dumps(event._asdict(), ensure_ascii=False), flush=True)

    def _break_off(self) -> None:
        try:
            self._announce(self._session.finish())
        finally:  # Whoever read the lines may have gone.
            self._transcript.break_off()
            if self._files:
                self._files.save_and_record()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C waits for the end of a step, whose state it would leave half changed."""
    caught: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(stop, lambda number, _: caught.append(number)) for stop in stops]
    try:
        yield
    finally:
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)
    if caught:
        raise KeyboardInterrupt
