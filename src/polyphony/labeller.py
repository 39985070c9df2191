"""From MAS features to a prediction: the one path that `evaluate` and `predict` share."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from polyphony.data.features import FeatureLayout
from polyphony.data.prediction import Prediction
from polyphony.data.timeline import Timeline
from polyphony.diffusion.sampling import Sampled, Sampling
from polyphony.errors import PolyphonyError
from polyphony.evaluation.postprocess import Smoothing, to_labels
from polyphony.files import read_versioned, write_versioned


class Labeller(BaseModel):
    """The model folder's inference.json: all that prediction needs beside the weights."""

    streams: list[str]
    classes: list[str]
    fps: float
    feature_layout: FeatureLayout | None
    inputs: int
    precision: Literal["auto", "float32", "bfloat16"]
    stride: int
    sample_rate: int
    sampling: Sampling
    smoothings: list[Smoothing]

    def __call__(self, sampled: Sampled, timeline: Timeline) -> Prediction:
        frames = timeline.working_frames
        labels = to_labels(sampled.probabilities, self.sample_rate, frames, self.smoothings)
        streams = np.arange(len(labels))[:, None]
        confidence = sampled.belief[streams, labels, np.arange(frames) // self.sample_rate]
        at_source = timeline.to_source(labels).astype(np.int16), timeline.to_source(confidence)
        return Prediction(self.streams, self.classes, timeline, *at_source)

    def describe(self) -> str:
        filters = (
            f"{stream} {kind}" + f" {frames}" * (kind != "none")
            for stream, (kind, frames) in zip(self.streams, self.smoothings, strict=True)
        )
        return f"Post-processing, in frames at {self.fps:g} fps: {', '.join(filters)}."

    def save(self, folder: Path) -> None:
        write_versioned(folder / "inference.json", self.model_dump())

    @classmethod
    def load(cls, folder: Path) -> "Labeller":
        path = folder / "inference.json"
        if not path.is_file():
            raise PolyphonyError(
                f"{folder}: not a model folder; `dvc repro` makes one in a project's outputs/model"
            )
        try:
            return cls(**read_versioned(path))
        except ValidationError as error:
            raise PolyphonyError(f"{path}: damaged: {error.errors()[0]['loc'][0]}") from None
