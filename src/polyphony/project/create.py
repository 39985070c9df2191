"""Making a project: a git and DVC repository with the pipeline and a params.yaml."""

import os
import shutil
from pathlib import Path
from typing import Any

from polyphony.config.params import merge, preset
from polyphony.config.parsing import parse
from polyphony.config.render import render
from polyphony.config.schema import Params
from polyphony.data.dataset import Dataset
from polyphony.data.layout import find_layout
from polyphony.data.roles import RecordedRoles
from polyphony.errors import PolyphonyError
from polyphony.files import check_outside, replacing_folder, write_bytes, write_text
from polyphony.model.folder import find_model
from polyphony.model.start import inherited_params
from polyphony.project.pipeline import TEMPLATE, step_names
from polyphony.project.stamps import current_stamps, write_stamps
from polyphony.project.tools import dvc, git
from polyphony.steps.history import open_dataset
from polyphony.steps.paths import Paths

IGNORED = "/outputs/\n/.polyphony/\n/dvc_plots/\n/.venv/\n__pycache__/\n"
START = "start"
PRESETS_BY_KIND = {"grid": "cpu", None: "features"}
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def choose_params(
    data: Path | None, name: str | None, changes: dict[str, Any], start: Path | None = None
) -> tuple[str, Params]:
    """The preset's name, and its params with those of a model to start from, and the changes."""
    inherited = inherited_params(find_model(start)) if start else {}
    if data is None:
        name = name or "demo"
        params = preset(name, inherited, changes)
        if not params.generate and "data.path" not in changes:
            raise PolyphonyError(
                f"preset {name} needs a dataset: give its folder as `data`, or --data"
            )
        return name, params
    # Path.expanduser would raise for a folder whose name only starts with a tilde.
    path = os.path.realpath(os.path.expanduser(data))  # noqa: PTH111
    changes = {"data.path": path, "generate": {}, **changes}
    if not name and start:
        name = PRESETS_BY_KIND.get(inherited.get("backbone", {}).get("kind"), "base")
    name = name or _default_preset(changes)
    return name, preset(name, inherited, changes)


def _default_preset(changes: dict[str, Any]) -> str:
    data = merge(preset("features").model_dump(include={"data"}), changes)["data"]
    if find_layout(parse(Params, {"data": data}, "params").data).kind == "features":
        return "features"
    from polyphony.runtime.device import Runtime  # Deferred: only this choice needs torch.

    compute = parse(Params, {"compute": merge({}, changes).get("compute", {})}, "params").compute
    return "gpu" if Runtime.choose(compute).on_gpu else "cpu"


def check_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PolyphonyError(f"{folder}: already exists and is not empty")


def check_start(folder: Path, params: Params) -> Dataset | None:
    """Refuse what would stop a new project. Gives its dataset, unless that is yet to be drawn."""
    check_new_folder(folder)
    check_outside(folder, params.data.path)
    if params.generate:
        return None
    dataset = open_dataset(params, None)
    dataset.problems.raise_any()
    return dataset


def copy_start(folder: Path, params: Params) -> Params:
    """Its own project may retrain the model to start from, so this one keeps a copy."""
    if params.start.model is None:
        return params
    with replacing_folder(folder / START) as partial:
        shutil.copytree(params.start.model, partial, dirs_exist_ok=True)
    return params.model_copy(update={"start": params.start.model_copy(update={"model": START})})


def create(folder: Path, params: Params, dataset: Dataset | None = None) -> None:
    params = copy_start(folder, params)
    write_text(folder / "params.yaml", render(params))
    roles = dataset.roles_to_record if dataset else RecordedRoles()
    roles.write(Paths(folder).roles)
    write_text(folder / ".gitignore", IGNORED)
    write_bytes(folder / "dvc.yaml", (TEMPLATE / "dvc.yaml").read_bytes())
    write_scripts(folder)
    write_stamps(folder, current_stamps(folder, step_names(), params.backbone.kind))
    git(folder, "init", "--quiet")
    dvc(folder, "init", "--quiet")
    write_text(folder / ".dvc/config", DVC_CONFIG)
    if params.start.model:
        dvc(folder, "add", "--quiet", START)
    git(folder, "add", "--all")
    # DVC's experiments need a commit, and a committer.
    known = git(folder, "config", "--list").lower()
    for key, value in (("user.name", "Polyphony"), ("user.email", "polyphony@localhost")):
        if f"{key}=" not in known:
            git(folder, "config", key, value)
    git(folder, "commit", "--quiet", "--message", "Start a Polyphony project")


def write_scripts(folder: Path) -> None:
    for script in TEMPLATE.glob("stages/*.py"):
        write_bytes(folder / "stages" / script.name, script.read_bytes())
