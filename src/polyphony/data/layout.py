"""Finding the files of a dataset, in each layout that datasets come in."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from polyphony.data.annotations.read import ANNOTATION_SUFFIXES
from polyphony.data.exported import SUMMARY, is_export
from polyphony.data.names import HANDS, VIDEO_SUFFIXES, matches_any, stream_name
from polyphony.data.params import Data
from polyphony.data.split_lists import listing
from polyphony.errors import PolyphonyError
from polyphony.files import visible_files

# HA-ViD's label files leave out this many frames at each end of a video.
HAVID_MARGIN = 5


@dataclass
class Layout:
    """What each file of a dataset is for."""

    root: Path
    kind: Literal["videos", "features"]
    sources: dict[str, list[Path]]
    """By name: the video, the feature file, or a feature file for each stream."""
    label_files: dict[str, Path] = field(default_factory=dict)
    """By path below groundTruth/, with no suffix."""
    annotations: dict[Path, str] = field(default_factory=dict)
    mappings: list[Path] = field(default_factory=list)
    bundles: list[Path] = field(default_factory=list)
    actions: Path | None = None
    margin: int = 0
    per_stream: bool = False
    label_folders: list[Path] = field(default_factory=list)
    """Those in which every file is meant to be read. None, if labels lie anywhere."""
    unused: list[Path] = field(default_factory=list)


class _Files:
    """A dataset's files, with its folders found whatever their letter case."""

    def __init__(self, root: Path, files: list[Path]) -> None:
        self.root = root
        self.all = files
        self._below: dict[Path, list[Path]] = defaultdict(list)
        for file in files:
            for folder in file.relative_to(root).parents:
                self._below[root / folder].append(file)

    def folders(self, name: str, parent: Path | None = None) -> list[Path]:
        """In a parent, or at any depth."""
        named = [folder for folder in self._below if folder.name.lower() == name]
        inside = [folder for folder in named if folder != self.root]
        return [folder for folder in inside if parent in (None, folder.parent)]

    def below(self, folders: Iterable[Path]) -> list[Path]:
        return [file for folder in folders for file in self._below[folder]]

    def named(self, folders: Iterable[Path], suffixes: Collection[str]) -> list[tuple[str, Path]]:
        """Each with its path below its folder, less the suffix."""
        return [
            (file.relative_to(folder).with_suffix("").as_posix(), file)
            for folder in folders
            for file in self._below[folder]
            if file.suffix.lower() in suffixes
        ]

    def beside(self, folder: Path) -> dict[str, Path]:
        return {file.name.lower(): file for file in self._below[folder] if file.parent == folder}


def find_layout(config: Data) -> Layout:
    root = Path(config.path)
    if not root.is_dir():
        raise PolyphonyError(f"{root}: no such folder")
    present = visible_files(root)
    files = _Files(root, [file for file in present if not is_ignored(file, root, config.ignore)])
    havid = _havid_folders(files, config)
    layout = _with_sources(files, config, havid)

    top = files.beside(root)
    descriptions = [
        top[name] for name in top if name.endswith(("description.txt", "descriptions.txt"))
    ]
    layout.actions = top.get("actions.csv") or next(iter(descriptions), None)
    _add_ground_truth(layout, files, root, "")
    for hand, folder in havid.items():
        _add_ground_truth(layout, files, folder, f"{hand}/")
    _add_annotations(layout, files)
    if layout.kind == "features":
        _join_stream_folders(layout, config)

    used = {*layout.label_files.values(), *layout.annotations, *layout.mappings, *layout.bundles}
    used |= {path for paths in layout.sources.values() for path in paths}
    layout.unused = [file for file in files.all if file not in used and file != layout.actions]
    return layout


def is_ignored(file: Path, root: Path, patterns: list[str]) -> bool:
    """A pattern matches a file's name, its path in the dataset, or a folder's."""
    path = file.relative_to(root)
    names = [path.name, path.as_posix(), *(folder.as_posix() for folder in path.parents)]
    return matches_any(names, patterns)


def _havid_folders(files: _Files, config: Data) -> dict[str, Path]:
    """Each hand's. HA-ViD's download has them two folders down."""
    found = {}
    for hand, short in zip(HANDS, ("lh", "rh"), strict=True):
        folders = files.folders(f"view{config.havid_view}_{short}_{config.havid_labels}")
        if len(folders) > 1:
            raise PolyphonyError(f"{folders[0]} and {folders[1]}: leave one out with data.ignore")
        if folders:
            found[hand] = folders[0]
    return found


def _with_sources(files: _Files, config: Data, havid: dict[str, Path]) -> Layout:
    root = files.root
    homes = dict.fromkeys([root, *(folder.parent for folder in havid.values())])
    feature_folders = [folder for home in homes for folder in files.folders("features", home)]
    videos = files.named(files.folders("videos", root), VIDEO_SUFFIXES)
    found = {
        "videos": videos or files.named([root], VIDEO_SUFFIXES),
        "features": files.named(feature_folders, [".npy"]),
    }
    kind = config.prefer
    if not found[kind]:
        kind = "features" if kind == "videos" else "videos"
    if not found[kind]:
        raise PolyphonyError(f"{root}: holds no videos, and no .npy files in features/")
    layout = Layout(root, kind, defaultdict(list), margin=HAVID_MARGIN if havid else 0)
    for name, path in found[kind]:
        # HA-ViD sorts its videos into a folder per person, but not their labels.
        layout.sources[path.stem if havid else name].append(path)
    return layout


def _add_ground_truth(layout: Layout, files: _Files, folder: Path, prefix: str) -> None:
    """The MS-TCN layout in a folder: groundTruth/, splits/ and mapping.txt."""
    truth = files.folders("groundtruth", folder)
    splits = files.folders("splits", folder)
    for name, path in files.named(truth, [".txt"]):
        if not is_about_the_dataset(path):
            layout.label_files[prefix + name] = path
    layout.bundles += filter(listing, files.below(splits))
    layout.label_folders += truth + splits
    mapping = files.beside(folder).get("mapping.txt")
    if mapping:
        layout.mappings.append(mapping)


def is_about_the_dataset(path: Path) -> bool:
    is_about_predictions = path.name == SUMMARY and is_export(path)
    return is_about_predictions or path.stem.lower() in (
        "readme",
        "license",
        "licence",
        "changelog",
    )


def _add_annotations(layout: Layout, files: _Files) -> None:
    root = layout.root
    folders = files.folders("annotations", root)
    layout.label_folders += folders
    annotations = files.named(folders, ANNOTATION_SUFFIXES)
    annotations = [(name, path) for name, path in annotations if not is_about_the_dataset(path)]
    if layout.label_files:
        layout.annotations = {path: name for name, path in annotations}
        return
    if not annotations:
        others = {*layout.mappings, *files.below(layout.label_folders), layout.actions}
        for name, path in files.named([root], ANNOTATION_SUFFIXES):
            if path in others or is_about_the_dataset(path):
                continue
            if is_export(path):
                raise PolyphonyError(
                    f"{path}: is a prediction. Put the files to learn from in annotations/"
                )
            annotations.append((name, path))
    if not annotations:
        raise PolyphonyError(
            f"{root}: holds no labels: no groundTruth/, and no {', '.join(ANNOTATION_SUFFIXES)}"
        )
    layout.annotations = {path: name for name, path in annotations}


def _join_stream_folders(layout: Layout, config: Data) -> None:
    """features/left/a.npy and features/right/a.npy are one video, `a`."""
    streams = {*HANDS, *config.streams}
    streams |= {stream_name(name.split("/")[0]) for name in layout.label_files if "/" in name}
    joined: dict[str, list[Path]] = defaultdict(list)
    for name, paths in layout.sources.items():
        folder, _, video = name.partition("/")
        if not video or stream_name(folder) not in streams:
            return
        joined[video] += paths
    layout.per_stream = True
    layout.sources = joined
