"""Reading a source on a thread of its own, so that its frames are dropped and never wait."""

import queue
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

from polyphony.errors import PolyphonyError
from polyphony.progress import warn
from polyphony.streaming.source import PROBE_SECONDS, STALL_SECONDS, Source
from polyphony.video.source import Frame

WAITING_FRAMES = 32
LATE_SECONDS = 0.1
RETRY_SECONDS = 0.5


class Arrival(NamedTuple):
    """A frame. Times run on through the source's breaks."""

    frame: Frame
    is_late: bool = False
    """Whether later frames are already due."""
    follows_gap: bool = False


class _Delivery(NamedTuple):
    """What the thread hands over."""

    frame: Frame
    arrived_at: float
    clock_began_at: float
    """By the machine's clock: when the frames' time was 0, if the source runs in real time."""
    follows_gap: bool


class Feed:
    """Iterating gives every frame. A None says that the source has broken off, for now."""

    def __init__(self, source: Source, give_up_s: float | None) -> None:
        self._source = source
        self._give_up_s = give_up_s
        self._deliveries: queue.Queue[_Delivery | Exception | None] = queue.Queue(WAITING_FRAMES)

    def __iter__(self) -> Iterator[Arrival | None]:
        if self._source.can_wait:
            yield from map(Arrival, self._source.frames())
            return
        threading.Thread(target=self._read, daemon=True).start()
        while True:
            delivery = self._next()
            if isinstance(delivery, EOFError):
                return
            if isinstance(delivery, Exception):
                raise delivery
            yield delivery and Arrival(
                delivery.frame, self._is_late(delivery), delivery.follows_gap
            )

    def _next(self) -> _Delivery | Exception | None:
        try:
            return self._deliveries.get(timeout=STALL_SECONDS)
        except queue.Empty:
            if not self._source.goes_on:  # A pipe cannot be opened again.
                warn(f"{self._source}: no frame for {STALL_SECONDS} s; waiting")
            return self._deliveries.get()

    def _is_late(self, delivery: _Delivery) -> bool:
        """It has waited here, and not because the source runs faster than real time."""
        now = time.monotonic()
        has_waited = now - delivery.arrived_at > LATE_SECONDS
        is_overdue = now - delivery.clock_began_at > delivery.frame.start + LATE_SECONDS
        return has_waited and is_overdue and not self._source.can_wait

    def _read(self) -> None:
        try:
            self._read_through_breaks()
        except Exception as error:  # The caller's thread raises it.
            self._deliveries.put(error)
        else:
            self._deliveries.put(EOFError())

    def _read_through_breaks(self) -> None:
        source = self._source
        last: _Delivery | None = None
        while True:
            before = last
            reason = f"{source}: ended"
            try:
                for last in self._one_opening(before):
                    self._deliveries.put(last)
            except PolyphonyError as error:
                if last is None or not source.goes_on:
                    raise
                reason = str(error)
            if last is None:
                raise PolyphonyError(f"{source}: gave no frame")
            if not source.goes_on:
                return
            if last is not before:
                warn(f"{reason}, at {last.frame.end:.1f} s; trying again")
                self._deliveries.put(None)
            if (
                self._give_up_s is not None
                and time.monotonic() - last.arrived_at >= self._give_up_s
            ):
                raise PolyphonyError(f"{source}: gave no frame for {self._give_up_s:g} s")
            time.sleep(RETRY_SECONDS)

    def _one_opening(self, before: _Delivery | None) -> Iterator[_Delivery]:
        offset = 0.0
        began_at = 0.0
        for index, frame in enumerate(self._source.frames()):
            now = time.monotonic()
            if index == 0:
                if before:
                    offset = before.frame.end + now - before.arrived_at
                # The first frames were held back while the format was probed.
                began_at = now - offset - PROBE_SECONDS
            moved = frame._replace(start=frame.start + offset, end=frame.end + offset)
            yield _Delivery(moved, now, began_at, follows_gap=index == 0 and before is not None)
