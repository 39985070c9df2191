"""The model folder: parts that belong together, and inference.json. No torch."""

import shutil
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator

from polyphony.config.parsing import explain
from polyphony.config.section import Count, Positive, Section
from polyphony.data.features import FeatureLayout
from polyphony.errors import PolyphonyError
from polyphony.files import read_json, read_versioned, replacing_folder, sha256, write_versioned
from polyphony.model.decoding.calibration import Calibration
from polyphony.model.decoding.filters import Smoothing
from polyphony.model.decoding.sequence import Habits
from polyphony.model.diffusion.params import Sampling
from polyphony.model.parts import (
    CONFIG,
    EXTRA_PARTS,
    MODEL_FORMAT,
    ORIGIN,
    PARTS,
    Digests,
    check_origin,
    digest,
    is_skipped,
    read_config,
)
from polyphony.video.view import View

INFERENCE = "inference.json"
ERRORS = "errors.json"


class Inference(Section):
    """All that prediction needs beside the parts."""

    streams: list[str]
    classes: list[str]
    fps: Positive
    feature_layout: FeatureLayout | None
    """None for a model that reads video."""
    view: View | None
    """None for a model that reads features."""
    inputs: Count
    """Files that one prediction takes: one, or one per stream if the features came so."""
    precision: Literal["auto", "float32", "bfloat16"]
    stride: Count
    sample_rate: Count
    sampling: Sampling
    smoothings: list[Smoothing]
    habits: list[Habits]
    """Each stream's. Empty for format 1."""
    calibration: Calibration | None = None
    """None if no video was held out to fit one."""
    idle: list[str] = []
    """Classes that mean no work, beside those with a usual name for it."""
    camera: str | None = None
    """`data.camera`"""
    trained_on: list[str] = []
    """The SHA-256 of each video that taught it, or a model that it started from."""
    parts: Digests
    """Empty for format 1, which did not record them."""

    @model_validator(mode="after")
    def _has_a_filter_for_each_stream(self) -> Self:
        if len(self.smoothings) != len(self.streams):
            raise ValueError("smoothings and streams differ in number")
        timed = [len(habits.spreads) for habits in self.habits]
        if self.parts and timed != [len(self.classes)] * len(self.streams):
            raise ValueError("habits must hold every class of every stream")
        return self

    def describe_smoothings(self) -> str:
        filters = [
            f"{stream} {smoothing}"
            for stream, smoothing in zip(self.streams, self.smoothings, strict=True)
        ]
        return f"Post-processing, in frames at {self.fps:g} fps: {', '.join(filters)}."


def digest_matching_parts(parts: Path) -> Digests:
    """The digests of the pipeline's finished parts, if each was trained on the ones before it."""
    names = (*PARTS, "live")
    digests = {name: digest(parts / name) for name in names}
    for name in names[1:]:
        check_origin(parts / name, digests)
    return digests


def assemble(folder: Path, parts: dict[str, Path], inference: Inference) -> None:
    """Put a new model in the place of the old one, which stays whole until then."""
    with replacing_folder(folder) as partial:
        for name, part in parts.items():
            shutil.copytree(part, partial / name, ignore=shutil.ignore_patterns(ORIGIN))
        write_versioned(partial / INFERENCE, inference.model_dump(), MODEL_FORMAT)


def find_model(path: Path) -> Path:
    """A model folder, or the model of a project or of a `train` folder."""
    return path / "outputs/model" if (path / "outputs/model").is_dir() else path


def has_part(folder: Path, inference: Inference, name: str) -> bool:
    return name in inference.parts and not is_skipped(folder / name)


def write_errors(folder: Path, errors: dict[str, Any]) -> None:
    """How far the model's times and counts were off on its test videos. They steer nothing."""
    write_versioned(folder / ERRORS, {"model": sha256(folder / INFERENCE), **errors}, MODEL_FORMAT)


def read_errors(folder: Path) -> dict[str, Any]:
    """Empty for a model that has not been tested."""
    errors = read_versioned(folder / ERRORS, MODEL_FORMAT) if (folder / ERRORS).is_file() else {}
    return errors if errors.pop("model", None) == sha256(folder / INFERENCE) else {}


def read_inference(folder: Path) -> Inference:
    path = folder / INFERENCE
    if not path.is_file():
        raise PolyphonyError(
            f"{folder}: not a model folder; `dvc repro` makes one in a project's outputs/model"
        )
    values = read_versioned(path, MODEL_FORMAT)
    is_format_1 = _format_of(path) == 1
    for name in PARTS if is_format_1 else (*PARTS, *EXTRA_PARTS):
        if not (folder / name / CONFIG).is_file():
            raise PolyphonyError(f"{folder}: not a whole model; it has no {name}/{CONFIG}")
    if is_format_1:
        values |= {"parts": {}, "habits": [], "view": _format_1_view(folder)}
    try:
        inference = Inference(**values)
    except ValidationError as error:
        raise explain(error, Inference, f"{path}: damaged") from None
    return _count_working_frames(inference) if is_format_1 else inference


def check_parts(folder: Path, inference: Inference) -> None:
    """Refuse a folder with a part of another model, which would give wrong labels silently."""
    for name in (*PARTS, *EXTRA_PARTS) if inference.parts else PARTS:
        if inference.parts:
            belongs = digest(folder / name) == inference.parts.get(name)
        else:
            belongs = _format_of(folder / name / CONFIG) == 1
        if not belongs:
            raise PolyphonyError(
                f"{folder / name}: does not belong with the rest of this model: it is another "
                "model's, or was changed. Copy the model folder again, whole"
            )


def _format_of(path: Path) -> int:
    return read_json(path)["format_version"]


def _format_1_view(folder: Path) -> dict[str, Any] | None:
    pixels = read_config(folder / "backbone").get("shape", {}).get("pixels")
    return {"width": pixels, "height": pixels, "squashes": True} if pixels else None


def _count_working_frames(inference: Inference) -> Inference:
    """Format 1 gave a median's width in subsampled frames."""
    smoothings = []
    for kind, frames in inference.smoothings:
        if kind == "median":
            frames *= inference.sample_rate
        smoothings.append(Smoothing(kind, frames))
    return inference.model_copy(update={"smoothings": smoothings})
