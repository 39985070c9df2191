"""Telling the user what is going on: messages, and progress that suits a terminal or a log."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

BAR_DELAY_SECONDS = 1
LOG_INTERVAL_SECONDS = 20
QUIET_VARIABLE = "POLYPHONY_QUIET"
"""Passes quietness on to the processes that a step starts."""

_QUIET = ContextVar("quiet", default=QUIET_VARIABLE in os.environ)


@contextmanager
def quietly(quiet: bool = True) -> Iterator[None]:
    token = _QUIET.set(quiet or is_quiet())
    try:
        yield
    finally:
        _QUIET.reset(token)


def is_quiet() -> bool:
    return _QUIET.get()


def say(message: str) -> None:
    if not is_quiet():
        print(message, flush=True)


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)


def progress[Item](
    items: Iterable[Item],
    title: str,
    *,
    total: int | None = None,
    initial: int = 0,
    hidden: bool = False,
) -> Iterable[Item]:
    """Show how much of a long loop is left. `initial` items were done by an earlier run."""
    if hidden or is_quiet():
        return items
    if total is None and isinstance(items, Sized):
        total = len(items)
    show = _as_bar if sys.stderr.isatty() else _as_lines
    return show(items, title, total or None, initial)


def _as_bar[Item](
    items: Iterable[Item], title: str, total: int | None, initial: int
) -> Iterator[Item]:
    from rich.console import Console  # Deferred: a log needs none of it.
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), redirect_stdout=sys.stdout.isatty())
    task = bar.add_task(title, total=total, completed=initial)
    show_at = time.monotonic() + BAR_DELAY_SECONDS
    try:
        for item in items:
            yield item
            bar.advance(task)
            if time.monotonic() >= show_at:
                bar.start()
    finally:
        if bar.live.is_started:
            bar.stop()


def _as_lines[Item](
    items: Iterable[Item], title: str, total: int | None, initial: int
) -> Iterator[Item]:
    """A whole line now and then, with nothing that moves a cursor."""
    started_at = time.monotonic()
    logged_at = started_at
    for done, item in enumerate(items, initial + 1):
        yield item
        now = time.monotonic()
        if now - logged_at < LOG_INTERVAL_SECONDS:
            continue
        logged_at = now
        line = f"{title}: {done}"
        if total and done <= total:
            seconds_each = (now - started_at) / (done - initial)
            line += f" of {total}, {timedelta(seconds=round(seconds_each * (total - done)))} left"
        print(line, file=sys.stderr, flush=True)
