"""`polyphony export`: a project's features, labels and split, as MS-TCN and its kin read them."""

import re
from pathlib import Path

import numpy as np

from polyphony.config.params import read_params
from polyphony.data.segments import UNLABELLED
from polyphony.errors import PolyphonyError
from polyphony.files import check_outside, write_array, write_text
from polyphony.model.parts import check_origin, digest
from polyphony.progress import progress, say
from polyphony.project.create import check_new_folder
from polyphony.project.pipeline import require_current
from polyphony.steps.paths import SIDES, Paths
from polyphony.steps.prepared import Prepared, Recording

LIST_NAMES = {"train": "train", "validation": "val", "test": "test"}


def export(project: Path, out: Path, features: str) -> None:
    if not (project / "params.yaml").is_file() or (project / "dvc.yaml").is_file():
        require_current(project)
    paths = Paths(project)
    data = read_params(project / "params.yaml").data.below(project)
    check_new_folder(out)
    check_outside(out, data.path)
    if not (paths.metrics / "headline.json").is_file() or not paths.mas("test").is_dir():
        raise PolyphonyError("this project has no features yet; run `dvc repro` first")
    sides = [Prepared(paths, side, Path(data.path)) for side in SIDES]
    for side in sides:
        check_origin(paths.features(side.side), {"backbone": digest(paths.parts / "backbone")})
    videos = [(side, video) for side in sides for video in side.recordings]
    # Their readers split a line at white space, and a file's name at its first dot.
    classes = _plain(sides[0].all_classes().names, r"\s")
    names = _plain([video.name for _, video in videos], r"[\s./]")
    streams = sides[0].manifest.streams
    folders = streams if len(streams) > 1 else [""]

    lists: dict[str, list[str]] = {"train": [], "test": []}
    cut = 0
    for name, (side, video) in progress(list(zip(names, videos, strict=True)), "videos"):
        labels = side.labels(video)
        kept = (labels != UNLABELLED).all(0)
        cut += int(np.count_nonzero(~kept))
        if not kept.any():
            continue
        arrays = _features(side, video, features)
        for folder, array in zip(folders if len(arrays) > 1 else [""], arrays, strict=False):
            write_array(out / "features" / folder / f"{name}.npy", array[:, kept])
        for folder, row in zip(folders, labels[:, kept].tolist(), strict=True):
            lines = "".join(f"{classes[label]}\n" for label in row)
            write_text(out / "groundTruth" / folder / f"{name}.txt", lines)
        lists.setdefault(LIST_NAMES[video.role], []).append(f"{name}.txt\n")
    write_text(out / "mapping.txt", "".join(f"{i} {label}\n" for i, label in enumerate(classes)))
    for role, listed in lists.items():
        write_text(out / f"splits/{role}.split1.bundle", "".join(listed))
    say(f"Wrote {out}, at {sides[0].manifest.fps:g} fps, less {cut:,} unlabelled frames.")


def _features(side: Prepared, video: Recording, kind: str) -> np.ndarray:
    """(1 or streams, channels, frames)"""
    if kind == "mas":
        return side.mas(video)
    motion, logits, _ = side.features(video)
    if kind == "motion" or logits is None:
        return motion
    return np.concatenate((motion, logits.reshape(1, -1, logits.shape[-1])), axis=1)


def _plain(names: list[str], unsafe: str) -> list[str]:
    plain: dict[str, str] = {}
    for name in names:
        other = plain.setdefault(re.sub(unsafe, "_", name), name)
        if other != name:
            raise PolyphonyError(f"{other!r} and {name!r} would get one name; rename one")
    return list(plain)
