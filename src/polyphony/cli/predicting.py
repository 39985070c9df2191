"""The commands that use a trained model."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polyphony.cli.options import Device, ModelFolder
from polyphony.errors import PolyphonyError, Problems

if TYPE_CHECKING:
    from polyphony.model.model import Model


class Format(StrEnum):
    """The files that a prediction can be written as."""

    CSV = "csv"
    JSON = "json"
    TXT = "txt"
    VTT = "vtt"
    EAF = "eaf"
    MP4 = "mp4"
    HTML = "html"


Formats = Annotated[
    list[Format] | None,
    typer.Option(
        "--format", metavar="FORMAT...", help=f"Any of {', '.join(Format)}. Default: csv."
    ),
]


def predict(
    videos: Annotated[
        list[Path],
        typer.Argument(metavar="VIDEO", readable=False, help="Or folders, or feature files."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    model_folder: ModelFolder = Path("outputs/model"),
    formats: Formats = None,
    join: Annotated[
        bool, typer.Option("--join", help="Give one answer for all cameras of a recording.")
    ] = False,
    device: Device = "auto",
) -> None:
    """Segment new videos, or feature files."""
    from polyphony.data.people import views_by_recording
    from polyphony.model.model import Model
    from polyphony.progress import warn
    from polyphony.report.predictions import PredictionWriter

    kinds = list(dict.fromkeys(kind.value for kind in formats or [Format.CSV]))
    model = Model(model_folder, device=device)
    if Format.MP4 in kinds and not model.reads_video:
        raise PolyphonyError("--format mp4 needs a model that was trained on video")
    if join and not model.camera:
        raise PolyphonyError("--join needs a model that was trained with data.camera")
    files = [file for path in videos for file in _files_in(path, model)]
    inputs = _name_inputs(files, model.inputs)
    writer = PredictionWriter(out, kinds, model)
    problems = Problems()
    try:
        for name, views in views_by_recording(inputs, model.camera if join else None).items():
            with problems.collect():
                writer.check(name)
                prediction = model.predict_views([_source(inputs[view], model) for view in views])
                writer.write(prediction, name, inputs[views[0]][0])
                print(f"{name}: {len(prediction)} segments")
                if prediction.unfamiliar:
                    warn(f"{name}: unfamiliar: it looks unlike all that the model learned from")
    finally:
        writer.finish()
    problems.raise_any()


def live(
    source: Annotated[
        str,
        typer.Argument(metavar="SOURCE", help="A camera's number, a URL, - for a pipe, or a file."),
    ],
    model_folder: ModelFolder = Path("outputs/model"),
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also keep the segments in this folder.")
    ] = None,
    formats: Formats = None,
    pace: Annotated[bool, typer.Option("--pace", help="Play a file at its own speed.")] = False,
    give_up: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0, help="Stop if a stream is away for so long."),
    ] = None,
    device: Device = "auto",
) -> None:
    """Print a JSON line whenever a hand's action changes, as it happens."""
    from polyphony.model.model import Model
    from polyphony.streaming.running import LiveRun
    from polyphony.streaming.source import Source

    kinds = [kind.value for kind in formats or [Format.CSV]]
    if Format.MP4 in kinds or Format.HTML in kinds:
        raise PolyphonyError("`live` keeps no pictures, so it writes no mp4 or html")
    if formats and not out:
        raise PolyphonyError("--format needs --out")
    model = Model(model_folder, device=device)
    LiveRun(model, Source(source, paced=pace), out, kinds).run(give_up)


def _files_in(path: Path, model: Model) -> list[Path]:
    """A folder's videos, less those that `predict` made; or its feature files."""
    from polyphony.data.names import VIDEO_SUFFIXES
    from polyphony.files import visible_files
    from polyphony.report.exports import OWN_VIDEO_ENDINGS

    if not path.is_dir():
        return [path]
    if model.inputs > 1:
        raise PolyphonyError(f"{path}: this model takes a file for each stream, not a folder")
    suffixes = VIDEO_SUFFIXES if model.reads_video else {".npy"}
    files = [file for file in visible_files(path) if file.suffix.lower() in suffixes]
    files = [file for file in files if not file.name.endswith(tuple(OWN_VIDEO_ENDINGS.values()))]
    if not files:
        raise PolyphonyError(f"{path}: holds no {'videos' if model.reads_video else '.npy files'}")
    return files


def _source(files: list[Path], model: Model) -> Path | dict[str, Path]:
    return files[0] if model.inputs == 1 else dict(zip(model.streams, files, strict=True))


def _name_inputs(paths: list[Path], per_video: int) -> dict[str, list[Path]]:
    """Each video's files, by the name of its outputs. Namesakes keep the folders that differ."""
    if len(paths) % per_video:
        raise PolyphonyError(f"this model takes {per_video} files a video, in its streams' order")
    groups = [paths[start : start + per_video] for start in range(0, len(paths), per_video)]
    by_file = {Path(os.path.abspath(group[0])): group for group in groups}  # noqa: PTH100
    root = os.path.commonpath([file.parent for file in by_file])
    relative = [file.relative_to(root) for file in by_file]

    names = [file.stem for file in relative]
    if _clash(names):
        names = [file.with_suffix("").as_posix() for file in relative]
    if _clash(names):
        names = [file.as_posix() for file in relative]
    return dict(zip(names, by_file.values(), strict=True))


def _clash(names: list[str]) -> bool:
    return len({name.casefold() for name in names}) < len(names)
