"""Polyphony says what each hand is doing in every frame of a video."""

from __future__ import annotations

from typing import TYPE_CHECKING

from polyphony.errors import PolyphonyError

if TYPE_CHECKING:
    from pathlib import Path

    from polyphony.model import Model

__all__ = ["PolyphonyError", "load"]
__version__ = "0.1.0"


def load(path: str | Path, *, device: str = "auto") -> Model:
    """Open a model folder, such as a project's `outputs/model`."""
    from polyphony.model import Model  # Deferred: torch takes a second to import.

    return Model(path, device=device)
