"""Reading a source on a thread of its own, so that its frames are dropped and never wait."""

import queue
import threading
import time
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from polyphony.errors import PolyphonyError
from polyphony.progress import warn
from polyphony.streaming.source import PROBE_SECONDS, STALL_SECONDS, Source
from polyphony.video.source import Frame

WAITING_FRAMES = 32
LATE_SECONDS = 0.1
RETRY_SECONDS = 0.5
SETTLING_SECONDS = 1
"""After an opening, frames come in a burst, and none is dropped for so long."""
MOST_SECONDS_BEHIND = 5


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
    is_settling: bool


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
        return has_waited and is_overdue and not (delivery.is_settling or self._source.can_wait)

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
                for delivery in self._one_opening(before):
                    if delivery.follows_gap and last is not before:
                        self._deliveries.put(None)
                    last = delivery
                    self._deliveries.put(delivery)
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
        source = self._source
        frames = source.frames()
        first = next(frames, None)
        if first is None:
            return
        opened_at = time.monotonic()
        offset = before.frame.end + opened_at - before.arrived_at if before else 0
        # The first frames were held back while the format was probed.
        began_at = opened_at - offset - PROBE_SECONDS
        last_end = before.frame.end if before else 0
        has_warned = False
        for frame in chain([first], frames):
            now = time.monotonic()
            moved = frame._replace(start=frame.start + offset, end=frame.end + offset)
            is_back = frame is first and before is not None
            follows_gap = is_back or moved.start - last_end > STALL_SECONDS
            last_end = moved.end
            yield _Delivery(moved, now, began_at, follows_gap, now - opened_at < SETTLING_SECONDS)
            if now - began_at - moved.start > MOST_SECONDS_BEHIND and not source.can_wait:
                message = f"{source}: comes, or is decoded, slower than real time"
                if source.goes_on:  # Opening it again skips what has piled up.
                    raise PolyphonyError(message)
                if not has_warned:
                    warn(message)
                has_warned = True
