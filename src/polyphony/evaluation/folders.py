"""Scoring any method's folder of label files against a folder of true ones."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from polyphony.data.classes import Classes
from polyphony.data.label_files import LabelFile, read_label_file
from polyphony.data.loose import folders_are_streams, may_hold_frame_labels
from polyphony.data.names import LONE_STREAM, RESERVED_STREAMS, stream_name
from polyphony.data.segments import FRAME_TOLERANCE, UNLABELLED
from polyphony.errors import Hints, PolyphonyError, Problems, closest
from polyphony.evaluation.scores import score
from polyphony.files import visible_files

type Files = dict[tuple[str, ...], Path]


def _label_files(folder: Path) -> Files:
    """By their folders and name."""
    if not folder.is_dir():
        raise PolyphonyError(f"{folder}: no such folder")
    found = {}
    depth = len(folder.parts)
    for path in visible_files(folder):
        if may_hold_frame_labels(path):
            name = path.stem if path.suffix.lower() == ".txt" else path.name
            found[(*path.parts[depth:-1], name)] = path
    if not found:
        raise PolyphonyError(f"{folder}: holds no label files")
    return found


def _by_stream(files: Files, in_streams: bool) -> dict[str, dict[str, Path]]:
    streams: dict[str, dict[str, Path]] = {}
    for parts, path in files.items():
        stream = stream_name(parts[0]) if in_streams else LONE_STREAM
        streams.setdefault(stream, {})["/".join(parts[in_streams:])] = path
    return streams


def _streams(truth: Path, predictions: Path) -> list[dict[str, dict[str, Path]]]:
    """The true and the predicted files, by stream and video."""
    true = _label_files(truth)
    said = _label_files(predictions)
    in_streams = folders_are_streams(true)
    said_in_streams = folders_are_streams(said) and (in_streams or true.keys().isdisjoint(said))
    return [_by_stream(true, in_streams), _by_stream(said, said_in_streams)]


def _from_0(file: LabelFile, length: int | None) -> LabelFile:
    """A file that runs from frame 1 to the video's length counts from 1."""
    if not file.has_numbers:
        return file
    first = min(entry.start for entry in file.entries)
    last = max(entry.stop for entry in file.entries) - 1
    if (first, last) != (1, file.frames or length):
        return file
    moved = [entry._replace(start=entry.start - 1, stop=entry.stop - 1) for entry in file.entries]
    return file._replace(entries=moved)


def _to_frames(path: Path, file: LabelFile, classes: Classes) -> np.ndarray:
    if not file.has_numbers:
        names, starts, stops, _ = zip(*file.entries, strict=True)
        return np.array([*map(classes.add, names)], np.int16).repeat(np.subtract(stops, starts))
    labels = np.full(max(e.stop for e in file.entries), UNLABELLED, np.int16)
    reached = 0
    for label, start, stop, line in sorted(file.entries, key=lambda entry: entry.start):
        if reached - start > FRAME_TOLERANCE:
            raise PolyphonyError(f"{path}, line {line}: overlaps the segment before it")
        labels[start:stop] = classes.add(label)
        reached = stop
    return labels


def _read_pair(true_path: Path, said_path: Path, classes: Classes) -> tuple[np.ndarray, np.ndarray]:
    true_file = read_label_file(true_path)
    said_file = read_label_file(said_path)
    length = true_file.frames or said_file.frames
    truth = _to_frames(true_path, _from_0(true_file, length), classes)
    said = _to_frames(said_path, _from_0(said_file, length), classes)
    missing = len(truth) - len(said)
    # Rows may end before the video does; a label per line may not.
    if missing > FRAME_TOLERANCE or (true_file.frames and missing < -FRAME_TOLERANCE):
        raise PolyphonyError(f"{said_path}: {len(said)} frames, but {true_path} has {len(truth)}")
    return truth, np.pad(said, (0, missing), "edge") if missing > 0 else said[: len(truth)]


def _stack(rows: Sequence[np.ndarray]) -> np.ndarray:
    if len(rows) == 1:
        return rows[0][None]
    stacked = np.full((len(rows), max(map(len, rows))), UNLABELLED, np.int16)
    for padded, row in zip(stacked, rows, strict=True):
        padded[: len(row)] = row
    return stacked


def match_streams(
    truth: Path, true: Collection[str], predictions: Path, said: Collection[str]
) -> list[str]:
    """The true stream that each predicted one stands for."""
    if len(true) == len(said) == 1:
        said = true
    if set(true) != set(said) or set(true) & RESERVED_STREAMS:
        raise PolyphonyError(
            f"{truth} has the streams {', '.join(true)}, and {predictions} has {', '.join(said)}; "
            "they must be the same, and not mean or coordination"
        )
    return list(said)


def find_background(background: Sequence[str], classes: Classes) -> list[int]:
    for label in background:
        if classes.find(label) is None:
            hint = closest(label, classes.names)
            raise PolyphonyError(f"background {label!r} is in no file{hint}")
    return classes.find_all(background)


def score_folders(
    truth: Path, predictions: Path, background: Sequence[str] = ()
) -> tuple[dict[str, dict[str, float]], int, int]:
    """The scores over every predicted video; their number; and the number of true ones."""
    true, said = _streams(truth, predictions)
    said = dict(zip(match_streams(truth, true, predictions, said), said.values(), strict=True))
    classes = Classes()
    problems = Problems()
    truths = []
    predicted = []
    for name in sorted({name for files in said.values() for name in files}):
        with problems.collect():
            for folder, streams in ((truth, true), (predictions, said)):
                for stream, files in streams.items():
                    if name not in files:
                        hint = (
                            closest(name, files) if len(problems.messages) < Hints.SEARCHES else ""
                        )
                        raise PolyphonyError(f"{folder}: no {name!r} for {stream}{hint}")
            pairs = [_read_pair(true[s][name], said[s][name], classes) for s in true]
            truths.append(_stack([pair[0] for pair in pairs]))
            predicted.append(_stack([pair[1] for pair in pairs]))
    problems.raise_any()
    scores = score(truths, predicted, list(true), find_background(background, classes))
    return scores, len(truths), max(map(len, true.values()))
