"""Errors that users can fix."""

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

NAMES_SHOWN = 5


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


def shortened(names: Iterable[str]) -> str:
    names = list(names)
    shown = ", ".join(names[:NAMES_SHOWN])
    more = len(names) - NAMES_SHOWN
    return f"{shown} and {more} more" if more > 0 else shown


def closest(word: str, known: Iterable[str]) -> str:
    """A hint to end a message with; empty when nothing known is close."""
    matches = difflib.get_close_matches(word, list(known), n=1)
    return f" (closest: {matches[0]!r})" if matches else ""


class Hints:
    """`closest` for many words. Each search reads all that is known, so only the first get one."""

    SEARCHES = 20

    def __init__(self, known: Collection[str]) -> None:
        self._known = known
        self._searches = 0

    def __call__(self, word: str) -> str:
        self._searches += 1
        return closest(word, self._known) if self._searches <= self.SEARCHES else ""
