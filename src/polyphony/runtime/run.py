"""What a part's `fit` is given beside its params and data, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from polyphony.runtime.device import Runtime

type Curve = list[dict[str, float]]
"""Points with a `step`, a `loss` and a `score`."""


@dataclass(frozen=True)
class Run:
    """Where and how a part trains."""

    runtime: Runtime
    seed: int
    checkpoint: Path | None = None
    """The file from which a stopped run goes on."""
    init: Path | None = None
    """The same part of a trained model, to start from. Its classes are the first ones here."""
    rehearsal: list[float] | None = None
    """If given, training only times a few steps, and adds the seconds that all would take."""


@dataclass(frozen=True)
class Fitted[Part]:
    """A trained part, and how its training went."""

    part: Part
    curve: Curve = field(default_factory=list)
    metrics: dict[str, Any] = field(default_factory=dict)
