"""The params under `data`."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StrictStr, model_validator

from polyphony.config.section import Count, Natural, Positive, Rate, Section

Role = Literal["video", "stream", "label", "start", "end"]
Label = Annotated[str, Field(pattern=r"^\S(.*\S)?$")]
Position = Annotated[int, Field(ge=1, strict=True)]


class Data(Section):
    """Where the dataset is, how to read its labels and how to split it."""

    path: str = "outputs/demo"
    """The dataset's folder. It is only read."""
    prefer: Literal["videos", "features"] = "videos"
    """What to read when the dataset has both: videos or features."""
    feature_fps: Positive | None = None
    """Frame rate of precomputed features. null: 15, if the labels count in frames."""
    split: Count | Literal["all"] = 1
    """Which of the dataset's splits, or which fold of a made-up one. all: test on nothing."""
    folds: Annotated[int, Field(ge=2)] = 5
    """Folds to make when the dataset has no splits."""
    validation: Rate = 0
    """Share of the training videos held out to choose epochs and filters."""
    group: str | None = None
    """Regular expression that finds the person in a video's name, such as ^[^_]+"""
    camera: str | None = None
    """Regular expression that finds the camera in a video's name. The rest is the recording."""
    streams: dict[str, str] = {}
    """Stream name: the tier, subject or column to read. Empty reads them all."""
    columns: dict[Role, Position | StrictStr | None] = {}
    """A table's video, stream, label, start or end: a header, a position from 1, or null."""
    ignore: list[str] = []
    """Files, folders and sheets of the dataset to pass over. * stands for any text."""
    rename: dict[str, Label | None] = {}
    """Label: new label, or null for unlabelled. Labels with one new name are merged."""
    checked: list[str] = []
    """Videos or files whose predicted labels a person has checked. Only those may test."""
    partly_labelled: list[str] = []
    """Videos in which the frames that no segment covers are unlabelled, and not idle."""
    gaps: Literal["auto", "idle", "unlabelled"] = "auto"
    """Frames that no segment covers: idle or unlabelled. auto: idle, except in groundTruth/."""
    idle: str = "idle"
    """Name of the idle class."""
    time_unit: Literal["auto", "frames", "seconds", "milliseconds", "minutes", "mm.ss"] = "auto"
    """Unless a table's header says: auto, frames, seconds, milliseconds, minutes or mm.ss."""
    first_frame: Literal["auto", 0, 1] = "auto"
    """The number that label files give a video's first frame. auto: as their frames show."""
    label_fps: Positive | None = None
    """The rate at which label files count frames. null: each video's own."""
    tolerance_frames: Natural = 2
    """Frames by which labels may miss the end of their video."""
    label_studio_fps: Positive | None = None
    """The frameRate of a Label Studio project, which its export leaves out."""
    overlaps: Literal["error", "later"] = "error"
    """Overlapping segments are an error; or, with later, the one that starts later takes over."""
    skip_missing_videos: bool = False
    """Ignore annotations of videos that the dataset does not have."""
    havid_view: Literal[0, 1, 2] = 0
    """In HA-ViD's own layout: the camera."""
    havid_labels: Literal["pt", "aa"] = "pt"
    """In HA-ViD's own layout: primitive tasks (pt) or atomic actions (aa)."""

    def below(self, project: Path) -> Self:
        """With a relative `path` counted from a project's folder."""
        return self.model_copy(update={"path": str(project / self.path)})

    @model_validator(mode="after")
    def _patterns_compile(self) -> Self:
        for name, pattern in (("group", self.group), ("camera", self.camera)):
            try:
                re.compile(pattern or "")
            except re.error as error:
                raise ValueError(f"{name} {pattern!r} is no regular expression: {error}") from None
        return self
