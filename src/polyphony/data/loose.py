"""The layout of label files that are in no dataset, such as predictions. They need no videos."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from polyphony.data.account import Account
from polyphony.data.annotations.read import ANNOTATION_SUFFIXES
from polyphony.data.annotations.table import HAND_IN_NAME
from polyphony.data.exported import is_export, read_written
from polyphony.data.label_files import read_label_file
from polyphony.data.layout import Layout, is_about_the_dataset, is_ignored
from polyphony.data.names import HANDS, VIDEO_SUFFIXES, VideoNames, stream_name
from polyphony.data.params import Data
from polyphony.data.tiers import read_tiers
from polyphony.errors import PolyphonyError
from polyphony.files import sha256, visible_files

STUDY_MARK = ".polyphony-study"
STUDY_TABLES = ("times.csv", "totals.csv", "hands.csv", "cycles.csv")
HOLD_NO_FRAME_LABELS = {
    *VIDEO_SUFFIXES,
    *ANNOTATION_SUFFIXES,
    *(".html", ".jpg", ".md", ".npy", ".png", ".vtt", ".pfsx"),
} - {".txt"}


def may_hold_frame_labels(path: Path) -> bool:
    """MS-TCN's results have no suffix, and a video's name may hold a dot."""
    return path.suffix.lower() not in HOLD_NO_FRAME_LABELS and not is_about_the_dataset(path)


def holds_frame_labels(path: Path) -> bool:
    try:
        return may_hold_frame_labels(path) and bool(read_label_file(path))
    except PolyphonyError:
        return False


def folders_are_streams(files: Collection[tuple[str, ...]]) -> bool:
    """They are if they are hands, or if some video is in all of them."""
    folders = {parts[0] for parts in files}
    videos = Counter(parts[1:] for parts in files)
    are_hands = set(map(stream_name, folders)) <= set(HANDS)
    return () not in videos and (are_hands or max(videos.values()) == len(folders))


def loose_layout(path: Path, config: Data, known: Iterable[str] = ()) -> Layout:
    """Of a file, or of a folder. Its videos are named as in `known`, or else as its files do."""
    if not path.exists():
        raise PolyphonyError(f"{path}: no such file or folder")
    root = path if path.is_dir() else path.parent
    files = visible_files(path) if path.is_dir() else [path]
    files = [
        file
        for file in files
        if not is_ignored(file, root, config.ignore) and not _is_of_a_study(file)
    ]
    layout = Layout(root, "videos", {})
    for file in files:
        name = file.relative_to(root).as_posix()
        if file.suffix.lower() in ANNOTATION_SUFFIXES:
            name = name[: -len(file.suffix)]
        if file.name.lower() == "mapping.txt":
            layout.mappings.append(file)
        elif holds_frame_labels(file):
            layout.label_files[name] = file
        elif file.suffix.lower() in ANNOTATION_SUFFIXES and not is_about_the_dataset(file):
            layout.annotations[file] = name
    if not (layout.label_files or layout.annotations):
        raise PolyphonyError(f"{path}: holds no label files")
    _keep_one_format(layout)
    videos = {
        file.relative_to(root).with_suffix("").as_posix(): file
        for file in files
        if file.suffix.lower() in VIDEO_SUFFIXES
    }
    for name in _video_names(layout, config, VideoNames([*known, *videos])):
        layout.sources[name] = [videos[name]] if name in videos else []
    return layout


def _is_of_a_study(file: Path) -> bool:
    return file.name in STUDY_TABLES and file.with_name(STUDY_MARK).exists()


def _frame_label_videos(layout: Layout) -> dict[str, str]:
    """The video of each file of frame labels."""
    names = list(layout.label_files)
    if names and folders_are_streams([tuple(name.split("/")) for name in names]):
        return {name: name.partition("/")[2] for name in names}
    return {name: name for name in names}


def _keep_one_format(layout: Layout) -> None:
    """`predict` may have written a video's labels several times. A corrected file comes first."""
    written = read_written(layout.root)
    formats: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for file, name in layout.annotations.items():
        if is_export(file):
            formats[name][file.suffix].append(file)
    for name, video in _frame_label_videos(layout).items():
        if video in formats:
            formats[video][".txt"].append(layout.label_files[name])
    spare = set()
    for by_suffix in formats.values():
        choices = list(by_suffix.values())
        corrected = [own for own in choices if written and not written >= set(map(sha256, own))]
        if len(corrected) > 1:
            raise PolyphonyError(
                f"{corrected[0][0]} and {corrected[1][0]} were both changed; keep one"
            )
        kept = (corrected or choices)[0]
        spare |= {file for own in choices if own is not kept for file in own}
    layout.annotations = {f: name for f, name in layout.annotations.items() if f not in spare}
    layout.label_files = {name: f for name, f in layout.label_files.items() if f not in spare}


def _video_names(layout: Layout, config: Data, known: VideoNames) -> list[str]:
    own = list(_frame_label_videos(layout).values())
    for file, name in layout.annotations.items():
        folder, _, rest = name.partition("/")
        if rest and stream_name(folder) in HANDS:
            name = rest
        own.append(name if is_export(file) else HAND_IN_NAME.sub("", name))
    by_file = VideoNames(own)
    either = VideoNames([*known.names, *own])
    names = []
    for tier, _ in read_tiers(layout, either, config, Account()):
        found = (among.find(way, tier.where) for among in (known, by_file) for way in tier.videos)
        name = next(filter(None, found), "")
        if not name and tier.videos:
            reference = PurePosixPath(tier.videos[0].replace("\\", "/"))
            is_file = reference.suffix.lower() in VIDEO_SUFFIXES
            name = reference.stem if is_file else str(reference)
        names.append(name)
    return sorted(set(filter(None, names)))
