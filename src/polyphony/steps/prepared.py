"""The dataset as `prepare` stores it, and as the later steps read it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from polyphony.data.classes import Classes
from polyphony.data.examples import Example, TrainingSet
from polyphony.data.features import FeatureLayout, Features
from polyphony.data.timeline import Timeline
from polyphony.files import array_path, read_versioned
from polyphony.steps.paths import Paths, Side
from polyphony.video.view import View

DATASET_FORMAT = 1
MANIFEST = "dataset.json"
EDGES = "edges"
TEST_CLASSES = "classes.json"
OUT_OF_FOLD = "out_of_fold.json"


class Recording(BaseModel):
    """One video, or its precomputed features."""

    name: str
    role: Literal["train", "validation", "test"]
    files: dict[str, str]
    """Each source file's SHA-256, by its path in the dataset."""
    adjustments: list[str] = Field(default=[], exclude_if=lambda done: not done)
    """What its proxy does to the pictures. DVC tracks no proxy, so stage 1 depends on this."""
    model_labelled: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """Whether its labels began as a prediction, and are not known to be checked."""

    @property
    def side(self) -> Side:
        return "test" if self.role == "test" else "training"


class Manifest(BaseModel):
    """A dataset's videos, and what they have in common."""

    streams: list[str]
    classes: list[str]
    fps: float
    size: int | None = None
    """`video.size`; None for precomputed features."""
    view: View | None = Field(default=None, exclude_if=lambda view: view is None)
    """Left out if it is the whole picture, squashed to a square of `size`."""
    feature_layout: FeatureLayout | None = None
    recordings: list[Recording]

    def seen(self) -> View:
        assert self.size, "only a dataset of videos has a view"
        return self.view or View.square(self.size)

    def of_side(self, side: Side) -> Manifest:
        own = [recording for recording in self.recordings if recording.side == side]
        return self.model_copy(update={"recordings": own})


class Prepared:
    """One side of a project's dataset, and the arrays that the steps have made of its videos."""

    def __init__(self, paths: Paths, side: Side, data_root: Path) -> None:
        self.paths = paths
        self.side = side
        self.data_root = data_root
        self.manifest = Manifest(**read_versioned(paths.dataset(side) / MANIFEST, DATASET_FORMAT))
        self.recordings = self.manifest.recordings
        self.has_videos = self.manifest.feature_layout is None

    def all_classes(self) -> Classes:
        """The model's, and then those that only test videos have."""
        path = self.paths.labels("test") / TEST_CLASSES
        return Classes(read_versioned(path, DATASET_FORMAT)["classes"])

    def having(self, role: str) -> list[Recording]:
        return [recording for recording in self.recordings if recording.role == role]

    def out_of_fold(self) -> list[Recording]:
        """The training videos whose logits come from a network that never saw them."""
        path = self.paths.features(self.side) / OUT_OF_FOLD
        names = set(read_versioned(path, DATASET_FORMAT)["videos"]) if path.exists() else set()
        return [recording for recording in self.recordings if recording.name in names]

    def validating_out_of_fold(self) -> list[Recording]:
        return [recording for recording in self.out_of_fold() if not recording.model_labelled]

    def timeline(self, recording: Recording) -> Timeline:
        edges = np.load(array_path(self.paths.dataset(self.side) / EDGES, recording.name))
        return Timeline(edges, self.manifest.fps)

    def source_labels(self, recording: Recording) -> np.ndarray:
        """(streams, source frames)"""
        return np.load(array_path(self.paths.labels(self.side), recording.name))

    def labels(self, recording: Recording) -> np.ndarray:
        """(streams, working frames)"""
        return self.timeline(recording).to_working(self.source_labels(recording))

    def motion(self, recording: Recording) -> np.ndarray:
        """Stage 1's features, or the dataset's own, which are read in place."""
        layout = self.manifest.feature_layout
        if layout:
            return layout.read([self.data_root / file for file in recording.files])
        return np.load(motion_path(self.paths.features(self.side), recording))[None]

    def logits(self, recording: Recording) -> np.ndarray:
        return np.load(logits_path(self.paths.features(self.side), recording))

    def features(self, recording: Recording) -> Features:
        logits = self.logits(recording) if self.has_videos else None
        path = scenes_path(self.paths.features(self.side), recording)
        return Features(self.motion(recording), logits, np.load(path) if path.exists() else None)

    def mas(self, recording: Recording) -> np.ndarray:
        return np.load(array_path(self.paths.mas(self.side), recording.name))

    def training_set[Video](self, make: Callable[[Recording], Video]) -> TrainingSet[Video]:
        return TrainingSet(
            train=[make(recording) for recording in self.having("train")],
            validation=[make(recording) for recording in self.having("validation")],
            streams=self.manifest.streams,
            classes=self.manifest.classes,
        )

    def examples(self, read: Callable[[Recording], np.ndarray]) -> TrainingSet[Example]:
        """A training set of whole videos, whose features `read` gives when they are needed."""
        return self.training_set(lambda video: Example(partial(read, video), self.labels(video)))


def motion_path(features: Path, recording: Recording) -> Path:
    return array_path(features / "motion", recording.name)


def logits_path(features: Path, recording: Recording) -> Path:
    return array_path(features / "logits", recording.name)


def scenes_path(features: Path, recording: Recording) -> Path:
    return array_path(features / "scenes", recording.name)
