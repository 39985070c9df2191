"""Migrating a project of format 1. Its layout is written out here, as it will never change."""

import shutil
from itertools import takewhile
from pathlib import Path
from typing import Any

from polyphony.config.params import merge
from polyphony.config.schema import Params
from polyphony.data.roles import Dealing, RecordedRoles
from polyphony.errors import PolyphonyError
from polyphony.files import (
    array_path,
    read_json,
    read_versioned,
    remove,
    write_bytes,
    write_versioned,
)
from polyphony.model.parts import CONFIG, digest, is_skipped, read_config, write_origin
from polyphony.project.dvc_records import cache_folder
from polyphony.project.lock import LastRun
from polyphony.project.tools import dvc
from polyphony.steps.paths import WORK, Paths
from polyphony.steps.prepared import Manifest

KEPT_STAGES = (
    "generate@demo",
    "prepare",
    "train_backbone",
    "extract_features",
    "train_semantic",
    "condition",
    "train_segmenter",
)
"""Those whose results format 2 has too. `evaluate` is now two stages, which train nothing."""
PART_STAGES = {
    "backbone": "train_backbone",
    "semantic": "train_semantic",
    "condition": "condition",
    "segmenter": "train_segmenter",
}
ALL_BLOCKS = {"motion", "logits", "semantic"}
# Format 1 rounded a stretched length after applying the limit. From this limit up, today's code
# draws the very same lengths when the limit is raised by this factor.
SMALLEST_KEPT_STRETCH = 0.175
STRETCH_FACTOR = 1.3


def overstretched(recorded: dict[str, Any]) -> bool:
    """Whether stage 3 trained with a limit that it far exceeded."""
    stretch = float(recorded.get("diffusion.training", {}).get("time_stretch") or 0)
    return 0 < stretch < SMALLEST_KEPT_STRETCH


def mixed_stages(last: LastRun) -> list[str]:
    """The stages that last ran with other parts or features than the recorded ones."""
    model = ("outputs/model", "outputs/features", "outputs/mas")
    return [
        stage
        for stage in last.records.keys() & {*KEPT_STAGES, "evaluate"}
        if any(path.startswith(model) for path in last.changed_inputs(stage))
    ]


def migrate_params(values: dict[str, Any], folder: Path, notes: list[str]) -> dict[str, Any]:
    """Params under which today's code does what format 1 did with `values`."""
    changes: dict[str, Any] = {}
    blocks = _get(values, "condition.blocks")
    if isinstance(blocks, list) and set(blocks) == ALL_BLOCKS:
        changes["condition.blocks"] = "auto"
    elif isinstance(blocks, list):
        has_semantics = _get(values, "semantic.enabled") not in (False, "no", "off")
        made = _made_blocks(blocks, has_semantics=has_semantics, has_logits=_has_videos(folder))
        if made and made != blocks:
            changes["condition.blocks"] = made
            notes.append(f"condition.blocks is now {made}: the others were never made.")

    stretch = float(_get(values, "diffusion.training.time_stretch") or 0)
    if stretch >= SMALLEST_KEPT_STRETCH:
        changes["diffusion.training.time_stretch"] = raised = _raise_stretch(stretch)
        notes.append(f"time_stretch is now {raised:g}, which bounds the stretch that was applied.")

    rate = _sample_rate(values, folder)
    if _get(values, "postprocess.kind") in ("median", None) and rate > 1:
        frames = int(_get(values, "postprocess.frames") or 15) * rate
        changes["postprocess.frames"] = frames
        notes.append(f"postprocess.frames is now {frames}: the same median, in working frames.")
    return merge(values, changes)


def _get(values: Any, dotted_key: str) -> Any:
    for key in dotted_key.split("."):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _raise_stretch(stretch: float) -> float:
    return round(stretch * STRETCH_FACTOR, 12)


def _made_blocks(blocks: list[str], *, has_semantics: bool, has_logits: bool) -> list[str]:
    absent = {"semantic": not has_semantics, "logits": not has_logits}
    return [block for block in blocks if not absent.get(block)]


def _has_videos(folder: Path) -> bool:
    manifest = folder / "outputs/dataset/dataset.json"
    return not manifest.is_file() or read_json(manifest)["feature_layout"] is None


def _sample_rate(values: dict[str, Any], folder: Path) -> int:
    rate = _get(values, "diffusion.model.sample_rate") or 1
    if rate != "auto":
        return int(rate)
    trained = folder / "outputs/model/segmenter" / CONFIG
    return read_json(trained)["params"]["model"]["sample_rate"] if trained.is_file() else 1


def restore_outputs(folder: Path, last: LastRun, *, dry_run: bool) -> None:
    """Undo what a `dvc repro` deleted before it failed, or left half written."""
    cache = cache_folder(folder) / "files/md5"
    from_cache = []
    for stage in last.records.keys() & {*KEPT_STAGES, "evaluate"}:
        changed = last.changes(stage, "changed outs")
        for path, md5 in last.outputs(stage).items():
            cached = cache / md5[:2] / md5[2:]
            if path not in changed:
                continue
            if changed[path] == "not in cache" or not cached.is_file():
                if stage in KEPT_STAGES and not (folder / path).exists():
                    raise PolyphonyError(
                        f"{path} is neither here nor in DVC's cache. Run `dvc pull` first, or "
                        "delete dvc.lock to train again"
                    )
            elif dry_run:
                continue
            elif path.startswith("metrics/"):  # `dvc checkout` passes over files that git holds.
                write_bytes(folder / path, cached.read_bytes())
            else:
                from_cache.append(path)
    if from_cache:
        dvc(folder, "checkout", "--force", *from_cache)


def record_roles(folder: Path, params: Params, prepared_with: dict[str, Any]) -> None:
    """The videos keep the roles of the last run, whose `data` params are given."""
    paths = Paths(folder)
    manifest = paths.outputs / "dataset/dataset.json"
    record = RecordedRoles()
    if manifest.is_file():
        then = params.data.model_copy(update=prepared_with)
        roles = {video["name"]: video["role"] for video in read_json(manifest)["recordings"]}
        record = RecordedRoles(dealt_with=Dealing.of(then), splits={str(then.split): roles})
    record.write(paths.roles)


def migrate_outputs(folder: Path, finished: list[str], mixed: list[str]) -> None:
    """Lay out the `finished` stages' outputs as today's steps would. It can be run again."""
    if "prepare" not in finished:
        return
    paths = Paths(folder)
    manifest = Manifest(**read_versioned(paths.outputs / "dataset/dataset.json", 1))
    for side in ("training", "test"):
        own = manifest.of_side(side)
        write_versioned(paths.dataset(side) / "dataset.json", own.model_dump(), 1)
        write_origin(paths.frozen(side), {})
        moves = {
            "dataset/edges": paths.dataset(side) / "edges",
            "features/motion": paths.features(side) / "motion",
            "features/logits": paths.features(side) / "logits",
            "mas": paths.mas(side),
        }
        for old, new in moves.items():
            for recording in own.recordings:
                name = recording.name
                _move(array_path(paths.outputs / old, name), array_path(new, name))
    for name in ("recognition.json", "semantic.json", "segmenter.json"):
        if (paths.metrics / name).is_file():
            write_bytes(paths.stage_metrics / name, (paths.metrics / name).read_bytes())
    for part, stage in PART_STAGES.items():
        if stage in finished:
            _migrate_part(paths, part, has_logits=manifest.feature_layout is None)
    _write_origins(paths, finished, mixed, has_backbone=manifest.feature_layout is None)


def _move(old: Path, new: Path) -> None:
    if old.is_file():
        new.parent.mkdir(parents=True, exist_ok=True)
        old.replace(new)


def _migrate_part(paths: Paths, part: str, *, has_logits: bool) -> None:
    folder = paths.parts / part
    remove(folder)
    shutil.copytree(paths.model / part, folder)
    config = read_versioned(folder / CONFIG, 1)
    params = config.get("params")
    if part == "backbone" and params:
        config["params"] = {"kind": "adh_vit", **params}
    elif part == "condition" and params:
        has_semantics = not is_skipped(paths.model / "semantic")
        in_order = [
            block for block in ("motion", "logits", "semantic") if block in params["blocks"]
        ]
        params["blocks"] = _made_blocks(
            in_order, has_semantics=has_semantics, has_logits=has_logits
        )
    elif part == "segmenter" and params:
        params["training"]["time_stretch"] = _raise_stretch(params["training"]["time_stretch"])
    write_versioned(folder / CONFIG, config, 2)


def _write_origins(
    paths: Paths, finished: list[str], mixed: list[str], *, has_backbone: bool
) -> None:
    """What each step would have recorded of the parts that its outputs were made with."""
    origin = {}
    for stage in takewhile(finished.__contains__, KEPT_STAGES[2:]):
        if stage in mixed:
            # No digest matches, so `assemble` refuses this stage's outputs and all later ones.
            origin["backbone"] = "unknown"
        if stage == "train_backbone" and has_backbone:
            origin["backbone"] = digest(paths.parts / "backbone")
        elif stage == "extract_features":
            write_origin(paths.features("training"), origin)
            write_origin(paths.features("test"), origin)
        elif stage == "train_semantic":
            part = paths.parts / "semantic"
            write_origin(part, {} if is_skipped(part) else origin)
        elif stage == "condition":
            part = paths.parts / "condition"
            if "semantic" in read_config(part)["params"]["blocks"]:
                origin["semantic"] = digest(paths.parts / "semantic")
            write_origin(part, origin)
            origin["condition"] = digest(part)
            write_origin(paths.mas("training"), origin)
        elif stage == "train_segmenter":
            write_origin(paths.parts / "segmenter", origin)


def forget_code_remote(folder: Path) -> None:
    """dvc.yaml named source files through a remote, whose URL was the package's folder."""
    from dvc.config import Config

    for level in ("local", "repo"):
        with Config(str(folder.absolute() / ".dvc")).edit(level) as config:
            config["remote"].pop("polyphony", None)


def remove_leftovers(folder: Path, *, model_is_mixed: bool) -> None:
    outputs = folder / "outputs"
    for name in ("dataset", "features", "mas"):
        for path in outputs.glob(f"{name}/*"):
            if path.name not in ("training", "test"):
                remove(path)
    # Their keys held the hashes of that release's code, so nothing would find them again.
    for name in ("proxies", "previews", "resume"):
        remove(folder / WORK / name)
    if model_is_mixed:
        remove(outputs / "model")
