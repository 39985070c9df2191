"""Errors that users can fix, and how they are shown."""

import difflib
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class PolyphonyError(Exception):
    """Bad input or settings. The message names the cause, and is shown with no traceback."""


class Problems:
    """Gathers errors, so that one run reports all of them."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, message: str) -> None:
        self.messages.append(message)

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except PolyphonyError as error:
            self.add(str(error))

    def raise_any(self) -> None:
        if self.messages:
            raise PolyphonyError("\n".join(dict.fromkeys(self.messages)))


def closest(word: str, known: Iterable[str]) -> str:
    """A hint to end a message with; empty when nothing known is close."""
    matches = difflib.get_close_matches(word, list(known), n=1)
    return f" (closest: {matches[0]!r})" if matches else ""


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End a command with a message in place of a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A label may be in any script.
    try:
        yield
    except (PolyphonyError, OSError) as error:
        sys.exit("\n".join(f"error: {line}" for line in str(error).splitlines()))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
