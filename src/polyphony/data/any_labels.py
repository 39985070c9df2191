"""Labels to score or to study: a dataset's, or loose files, with or without their videos."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from polyphony.data.classes import Classes, read_mapping, usual_spellings
from polyphony.data.exported import export_edges
from polyphony.data.labelled import LabelledFiles
from polyphony.data.layout import Layout, find_layout
from polyphony.data.loose import loose_layout
from polyphony.data.params import Data
from polyphony.data.segments import MAX_SECONDS
from polyphony.data.spans import Span
from polyphony.data.timeline import Timeline
from polyphony.errors import PolyphonyError

LABEL_FOLDERS = ("groundtruth", "annotations")
ANY_RATE = 30
# Labels with no frames are timed to the millisecond, or to ten if there are hours of them.
FINE_RATE = 1000
COARSE_RATE = 100
MOST_FINE_SECONDS = 20_000


class AnyLabels(LabelledFiles):
    """It has no roles, and every label is a class."""

    def __init__(self, path: Path, config: Data, known: Iterable[str] = ()) -> None:
        """`known` names videos that the files may refer to."""
        super().__init__(config, _layout(path, config, known))
        self.problems.raise_any()
        if not self.tracks:
            raise PolyphonyError(f"{path}: holds no labels")
        self.find_sources([name for name in self.tracks if self.layout.sources[name]])
        mapped = [label for file in self.layout.mappings for label in read_mapping(file)]
        found = usual_spellings(span.label for name in self.tracks for span in self.spans(name))
        self.all_classes = Classes()
        for label in filter(None, [*map(self.renamed, mapped), *found]):
            self.all_classes.add(label)

    def spans(self, name: str) -> list[Span]:
        return [span for track in self.tracks.get(name, []) for span in track.spans]

    def exported_timeline(self, name: str) -> Timeline | None:
        """A prediction tells its video's frames, so the video need not be read."""
        files = {file for track in self.tracks.get(name, []) for file in track.files}
        for file in sorted(files & self.account.exports):
            edges = export_edges(file)
            if edges is not None:
                return Timeline(edges, (len(edges) - 1) / edges[-1])
        return None


def label_folders(path: Path) -> list[Path]:
    """A dataset has some."""
    inside = sorted(path.iterdir()) if path.is_dir() else []
    return [folder for folder in inside if folder.name.lower() in LABEL_FOLDERS]


def dataset_of(path: Path) -> Path:
    return path.parent if path.name.lower() in LABEL_FOLDERS else path


def _layout(path: Path, config: Data, known: Iterable[str]) -> Layout:
    """A dataset's videos give its labels their frames, even if only its labels are named."""
    home = dataset_of(path)
    folders = label_folders(home)
    if not folders:
        return loose_layout(path, config, known)
    with suppress(PolyphonyError):  # It may have no videos.
        layout = find_layout(config.model_copy(update={"path": str(home)}))
        files = layout.label_files.items()
        layout.label_files = {name: file for name, file in files if file.is_relative_to(path)}
        named = layout.annotations.items()
        layout.annotations = {file: name for file, name in named if file.is_relative_to(path)}
        return layout
    return loose_layout(path if home != path else folders[0], config, known)


def align_all(sides: Sequence[AnyLabels], names: Sequence[str], *, needs_seconds: bool) -> set[str]:
    """Give several sets of labels the same frames. Returns the videos whose frames are made up."""
    timelines: dict[str, Timeline] = {}
    for side in sides:
        own = {name: side.exported_timeline(name) for name in names if name not in timelines}
        timelines |= {name: timeline for name, timeline in own.items() if timeline}
    for side in sides:
        wanted = [name for name in names if name in side.sources and name not in timelines]
        if wanted and side.layout.kind == "videos":
            timelines |= side.read_timelines(wanted)
        elif wanted:
            timelines |= side.read_features()[1]
        side.problems.raise_any()
    frameless = [name for name in names if name not in timelines]
    if frameless:
        timelines |= _made_up(sides, frameless, needs_seconds=needs_seconds)
    for side in sides:
        side.align({name: timelines[name] for name in names})
        side.problems.raise_any()
    return set(frameless)


def _made_up(
    sides: Sequence[AnyLabels], names: list[str], *, needs_seconds: bool
) -> dict[str, Timeline]:
    """Each video is taken to end with its last label."""
    spans = {name: [span for side in sides for span in side.spans(name)] for name in names}
    every = [span for own in spans.values() for span in own]
    counted = [span for span in every if not span.unit.endswith("seconds")]
    rate = sides[0].config.label_fps or next((span.fps for span in counted if span.fps), None)
    if counted and not rate and (needs_seconds or len(counted) < len(every)):
        raise PolyphonyError(
            f"{counted[0].where}: counts frames, and no video gives their rate; add "
            "-S data.label_fps=RATE"
        )
    if not rate and counted:
        rate = ANY_RATE
    elif not rate:
        seconds = sum(max(span.stop for span in own) for own in spans.values())
        rate = FINE_RATE if seconds <= MOST_FINE_SECONDS else COARSE_RATE

    timelines = {}
    for name, own in spans.items():
        stated = [t.frames for side in sides for t in side.tracks[name] if t.frames]
        ends = [span.stop * (rate if span.unit.endswith("seconds") else 1) for span in own]
        frames = stated[0] if stated else max(1, round(max(ends)))
        if frames > MAX_SECONDS * rate:
            raise PolyphonyError(
                f"{own[ends.index(max(ends))].where}: is past the limit of 24 hours"
            )
        timelines[name] = Timeline.regular(frames, rate)
    return timelines
