"""What a folder of predictions remembers of each: its video, its model, and whether to trust it."""

from pathlib import Path
from typing import Any, Self

from polyphony.config.parsing import parse
from polyphony.config.section import Section
from polyphony.files import read_versioned, write_versioned

PROVENANCE = ".polyphony-predictions.json"
FORMAT = 1


class Maker(Section):
    """A model."""

    classes: list[str]
    idle: list[str]
    errors: dict[str, Any]
    """As its errors.json."""


class Predicted(Section):
    """A video."""

    file: str
    model: str
    """The SHA-256 of its inference.json."""
    seconds: float
    segments: int
    confidence: float
    unfamiliar: bool


class Provenance(Section):
    """Of one folder."""

    models: dict[str, Maker] = {}
    videos: dict[str, Predicted] = {}

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / PROVENANCE
        return parse(cls, read_versioned(path, FORMAT), path) if path.is_file() else cls()

    def write(self, folder: Path) -> None:
        write_versioned(folder / PROVENANCE, self.model_dump(), FORMAT)
