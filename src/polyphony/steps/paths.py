"""Where the stages put their outputs. dvc.yaml lists the same paths."""

from pathlib import Path
from typing import Literal

Side = Literal["training", "test"]
"""Test videos are stored apart, so that no training depends on them. Validation is training's."""
SIDES: tuple[Side, ...] = ("training", "test")

WORK = ".polyphony"


class Paths:
    """The files of one project."""

    def __init__(self, root: Path, work: Path | None = None) -> None:
        self.root = root
        self.work = work or root.absolute() / WORK
        """Caches and resume state. DVC deletes a stage's outputs before it runs, but not this."""
        self.home = self.work.parent
        """The project's own folder. A queued experiment's `root` is a copy of it."""
        self.roles = root / "roles.yaml"
        self.metrics = root / "metrics"
        self.outputs = root / "outputs"
        self.demo = self.outputs / "demo"
        self.sentences = self.outputs / "sentences.json"
        self.parts = self.outputs / "parts"
        self.curves = self.outputs / "curves"
        self.stage_metrics = self.outputs / "stage_metrics"
        self.model = self.outputs / "model"
        self.predictions = self.outputs / "predictions"
        self.report = self.outputs / "report"

    def dataset(self, side: Side) -> Path:
        return self.outputs / "dataset" / side

    def labels(self, side: Side) -> Path:
        return self.outputs / "labels" / side

    def frozen(self, side: Side) -> Path:
        return self.outputs / "frozen" / side

    def features(self, side: Side) -> Path:
        return self.outputs / "features" / side

    def mas(self, side: Side) -> Path:
        return self.outputs / "mas" / side
