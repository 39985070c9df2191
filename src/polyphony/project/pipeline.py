"""dvc.yaml, which declares each stage's params, inputs and outputs for DVC and for Python alike."""

from pathlib import Path
from typing import Any, NamedTuple

from polyphony.config.yaml_text import read_yaml
from polyphony.errors import PolyphonyError
from polyphony.versions.modules import PACKAGE

PROJECT_FORMAT = 2
PREFLIGHT = "preflight"
UPGRADE_PLAN = ".polyphony/upgrade.json"
"""It exists while an upgrade is under way."""

# A wheel carries the repository's dvc.yaml and stages/. A checkout has them at its root.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent.parent


class Stage(NamedTuple):
    """One entry of dvc.yaml. Its paths are relative to the project."""

    name: str
    params: list[str]
    """Dotted keys of params.yaml."""
    deps: list[str]
    outs: list[str]
    lasting_outs: list[str]
    """Those of `outs` that stay in place while the stage runs."""


def read_stages(folder: Path) -> dict[str, Stage]:
    entries = read_yaml(folder / "dvc.yaml")["stages"]
    return {name: _stage(name, entry.get("do", entry)) for name, entry in entries.items()}


def step_names() -> list[str]:
    """The stages that the package has a step for, in the order in which they run."""
    return [name for name in read_stages(TEMPLATE) if name != PREFLIGHT]


def _stage(name: str, entry: dict[str, Any]) -> Stage:
    options: dict[str, dict[str, Any]] = {}
    for out in [*entry.get("outs", []), *entry.get("metrics", [])]:
        options |= {out: {}} if isinstance(out, str) else out
    return Stage(
        name=name,
        params=[key for key in entry.get("params", []) if isinstance(key, str)],
        deps=entry.get("deps", []),
        outs=list(options),
        lasting_outs=[out for out in options if options[out].get("persist")],
    )


def project_format(folder: Path) -> int:
    """Refuses a folder that is no project, or one that a newer release made."""
    path = folder / "dvc.yaml"
    pipeline = read_yaml(path) if path.is_file() else None
    stages = pipeline.get("stages") if isinstance(pipeline, dict) else None
    if not stages or "train_segmenter" not in stages:
        raise PolyphonyError(f"{folder.absolute()}: not a project; run this in a project's folder")
    # Format 1 had no preflight stage.
    version = stages.get(PREFLIGHT, {}).get("meta", {}).get("format_version", 1)
    if version > PROJECT_FORMAT:
        raise PolyphonyError(
            f"{path}: format {version} comes from a newer Polyphony, and this one reads up to "
            f"{PROJECT_FORMAT}; upgrade the package"
        )
    if version > 1 and not (folder / UPGRADE_PLAN).exists() and _has_format_1_lock(folder):
        raise PolyphonyError(
            "dvc.lock is of an older Polyphony than dvc.yaml. To keep its training, restore the "
            "dvc.yaml and params.yaml that it belongs to, and run `polyphony upgrade`. To train "
            "again, delete it"
        )
    return version


def _has_format_1_lock(folder: Path) -> bool:
    lock = folder / "dvc.lock"
    return lock.is_file() and b"remote://polyphony/" in lock.read_bytes()


def require_current(folder: Path) -> None:
    if (folder / UPGRADE_PLAN).exists():
        raise PolyphonyError(
            "an upgrade of this project was stopped; run `polyphony upgrade` again"
        )
    if project_format(folder) < PROJECT_FORMAT:
        raise PolyphonyError(
            "this project was made by an older Polyphony; run `polyphony upgrade` in it, which "
            "keeps its training"
        )
