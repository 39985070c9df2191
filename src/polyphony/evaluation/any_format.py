"""Scoring predictions against true labels, each in any format that is read."""

from collections.abc import Sequence
from pathlib import Path

from polyphony.data.any_labels import AnyLabels, align_all, label_folders
from polyphony.data.loose import holds_frame_labels, may_hold_frame_labels
from polyphony.data.names import fold
from polyphony.data.params import Data
from polyphony.errors import PolyphonyError, closest, shortened
from polyphony.evaluation.folders import find_background, match_streams, score_folders
from polyphony.evaluation.scores import score
from polyphony.files import visible_files


def score_any(
    truth: Path, predictions: Path, background: Sequence[str], config: Data
) -> tuple[dict[str, dict[str, float]], int, int]:
    """The scores over every predicted video; their number; and the number of true ones."""
    if config == Data() and _are_frame_labels(truth) and _are_frame_labels(predictions):
        return score_folders(truth, predictions, background)
    true = AnyLabels(truth, config)
    # A model's labels have been renamed once already, and must not go down a chain.
    results = {fold(new) for new in config.rename.values() if new}
    rename = {old: new for old, new in config.rename.items() if fold(old) not in results}
    said = AnyLabels(predictions, config.model_copy(update={"rename": rename}), true.tracks)
    names = list(said.tracks)
    unknown = [name for name in names if name not in true.tracks]
    if unknown:
        hint = closest(unknown[0], true.tracks)
        raise PolyphonyError(f"{truth}: has no labels for {shortened(unknown)}{hint}")
    streams = match_streams(truth, true.streams, predictions, said.streams)
    said.all_classes = true.all_classes
    align_all([true, said], names, needs_seconds=False)
    in_true_order = [streams.index(stream) for stream in true.streams]
    scores = score(
        [true.labels[name] for name in names],
        [said.labels[name][in_true_order] for name in names],
        true.streams,
        find_background(background, true.all_classes),
    )
    if not scores:
        raise PolyphonyError(f"{truth}: labels no frame of the predicted videos")
    return scores, len(names), len(true.tracks)


def _are_frame_labels(folder: Path) -> bool:
    """Those need no videos and no clock, and are scored far faster."""
    if not folder.is_dir() or label_folders(folder):
        return False
    first = next(filter(may_hold_frame_labels, visible_files(folder)), None)
    return first is not None and holds_frame_labels(first)
