"""What a command or a stage needs as a process of its own, and a Python caller does not."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from polyphony.errors import PolyphonyError

INTERRUPTED = 130
OBJECTS_BETWEEN_COLLECTIONS = 5000
STANDARD_ERROR = 2


@contextmanager
def as_program() -> Iterator[None]:
    """Whatever stops the work, end with a message in place of a traceback."""
    # Collecting garbage among torch's million objects would take a third of a short run.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A label may be in any script.
    previous_handler = signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    except (PolyphonyError, OSError) as error:
        sys.exit("\n".join(f"error: {line}" for line in str(error).splitlines()))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(INTERRUPTED)
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _skip_last_collection() -> None:
    gc.freeze()
    # Triton, which torch imports, would report each of its frozen objects as a leak.
    os.dup2(os.open(os.devnull, os.O_WRONLY), STANDARD_ERROR)


def _interrupt(number: int, frame: FrameType | None) -> None:
    # Inside an import, libraries swallow a KeyboardInterrupt, turn it into another error, or abort.
    if _is_importing(frame):
        print("interrupted", file=sys.stderr, flush=True)
        os._exit(INTERRUPTED)
    raise KeyboardInterrupt


def _is_importing(frame: FrameType | None) -> bool:
    while frame is not None:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            return True
        frame = frame.f_back
    return False
