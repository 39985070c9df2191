"""`polyphony study`: from labels to a folder with a page and its tables."""

import os
from pathlib import Path

from polyphony.data.any_labels import dataset_of, label_folders
from polyphony.data.classes import Classes
from polyphony.data.loose import STUDY_MARK, STUDY_TABLES
from polyphony.data.names import stream_name
from polyphony.errors import PolyphonyError, closest
from polyphony.files import check_outside, sha256, write_text
from polyphony.progress import progress
from polyphony.report.overlay import cached_preview
from polyphony.report.study_page import write_study_page
from polyphony.runtime.prefetch import ahead
from polyphony.study.cycles import Cycles, find_cycles
from polyphony.study.sources import Sources
from polyphony.study.tables import write_tables
from polyphony.study.times import Study

PAGE = "index.html"
PREVIEWS = "previews"


def check_free(folder: Path, studied: list[Path]) -> None:
    """Only an earlier study's files are replaced, and nothing is written into a dataset."""
    for path in map(dataset_of, studied):
        if label_folders(path):
            check_outside(folder, str(path))
    for name in () if (folder / STUDY_MARK).exists() else (PAGE, *STUDY_TABLES):
        if (folder / name).exists():
            raise PolyphonyError(
                f"{folder / name}: exists, and is no study's; choose another --out"
            )


def cycles_of(study: Study, label: str, stream: str | None) -> Cycles:
    """With no stream named, the one in which the action is commonest marks the cycles."""
    number = Classes(study.classes).find(label)
    marks = study.segments[study.segments.label == number]
    if stream is not None:
        if stream_name(stream) not in study.streams:
            raise PolyphonyError(f"--stream: no {stream!r}; there are: {', '.join(study.streams)}")
        marks = marks[marks.stream == study.streams.index(stream_name(stream))]
    if number is None or marks.empty:
        others = [name for name in study.classes if name != label]
        raise PolyphonyError(f"--cycle: no segment is {label!r}{closest(label, others)}")
    return find_cycles(study, int(marks.stream.mode().iloc[0]), number)


def write_study(
    folder: Path, sources: Sources, cycles: Cycles | None, people: dict[str, str], *, videos: bool
) -> None:
    def copy(name: str) -> tuple[str, str]:
        file = sources.files[name]
        preview = cached_preview(file, sha256(file), folder / PREVIEWS)
        return name, f"{PREVIEWS}/{preview.name}"

    write_text(folder / STUDY_MARK, "")
    write_tables(folder, sources.study, cycles, people)
    names = list(sources.files) if videos else []
    copied = progress(ahead(copy, names, os.cpu_count() or 1), "previews", total=len(names))
    write_study_page(folder / PAGE, sources, cycles, people, dict(copied))
