"""The dataset as `prepare` stores it, and as the later stages read it."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from polyphony.data.features import FeatureLayout, Features
from polyphony.data.timeline import Timeline
from polyphony.files import array_path, read_versioned
from polyphony.pipeline import paths

MANIFEST = paths.DATASET / "dataset.json"
EDGES = paths.DATASET / "edges"
TEST_CLASSES = paths.TEST_LABELS / "classes.json"


class Recording(BaseModel):
    name: str
    role: Literal["train", "validation", "test"]
    files: dict[str, str]
    """Each source file's SHA-256, by its path in the dataset."""


class Prepared(BaseModel):
    streams: list[str]
    classes: list[str]
    fps: float
    size: int | None = None
    """Of the proxies; None for precomputed features."""
    feature_layout: FeatureLayout | None = None
    recordings: list[Recording]

    @classmethod
    def read(cls) -> "Prepared":
        return cls(**read_versioned(MANIFEST))

    def having(self, role: str) -> list[Recording]:
        return [recording for recording in self.recordings if recording.role == role]

    def timeline(self, recording: Recording) -> Timeline:
        return Timeline(np.load(array_path(EDGES, recording.name)), self.fps)

    def labels(self, recording: Recording) -> np.ndarray:
        """(streams, working frames), for a video that is not in the test split."""
        labels = np.load(array_path(paths.TRAINING_LABELS, recording.name))
        return self.timeline(recording).to_working(labels)

    def motion(self, recording: Recording, root: str) -> np.ndarray:
        """Stage 1's features, or the dataset's own, which are read in place."""
        if self.feature_layout:
            return self.feature_layout.read([Path(root, file) for file in recording.files])
        return np.load(feature_paths(paths.FEATURES, recording)[0])[None]

    def logits(self, recording: Recording) -> np.ndarray:
        return np.load(feature_paths(paths.FEATURES, recording)[1])

    def features(self, recording: Recording, root: str) -> Features:
        logits = None if self.feature_layout else self.logits(recording)
        return Features(self.motion(recording, root), logits)


def feature_paths(folder: Path, recording: Recording) -> tuple[Path, Path]:
    return array_path(folder / "motion", recording.name), array_path(
        folder / "logits", recording.name
    )


def read_mas(recording: Recording) -> np.ndarray:
    return np.load(array_path(paths.MAS, recording.name))
