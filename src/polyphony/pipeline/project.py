"""Making a project: a git and DVC repository with the pipeline and a params.yaml."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from polyphony.config.params import preset, render
from polyphony.config.schema import Params
from polyphony.data.dataset import Dataset
from polyphony.data.layout import find_layout
from polyphony.errors import PolyphonyError
from polyphony.files import write_text
from polyphony.pipeline.stage import CODE_REMOTE, PACKAGE

# A wheel carries the repository's dvc.yaml and stages/. A checkout has them at its root.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent.parent
IGNORED = "/outputs/\n/.polyphony/\n/dvc_plots/\n/.venv/\n__pycache__/\n"


def run(folder: Path, *command: str) -> str:
    """Run git or DVC in a project, and return what it prints."""
    program = [sys.executable, "-m", "dvc"] if command[0] == "dvc" else [command[0]]
    done = subprocess.run([*program, *command[1:]], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise PolyphonyError(f"`{' '.join(command[:3])}` failed: {done.stderr.strip()}")
    return done.stdout


def choose_params(
    data: Path | None, name: str | None, changes: dict[str, Any]
) -> tuple[str, Params]:
    if data is None:
        name = name or "demo"
        params = preset(name, changes)
        if not params.generate and "data.path" not in changes:
            raise PolyphonyError(f"preset {name} needs a dataset: pass --data PATH")
        return name, params
    # Path.expanduser would raise for a folder whose name only starts with a tilde.
    path = os.path.realpath(os.path.expanduser(data))  # noqa: PTH111
    changes = {"data.path": path, "generate": {}, **changes}
    name = name or _default_preset(changes)
    return name, preset(name, changes)


def _default_preset(changes: dict[str, Any]) -> str:
    if find_layout(preset("features", changes).data).kind == "features":
        return "features"
    import torch  # Deferred: only this choice needs it.

    return "base" if torch.cuda.is_available() else "cpu"


def create(folder: Path, params: Params) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PolyphonyError(f"{folder}: already exists and is not empty")
    if not params.generate:
        if folder.resolve().is_relative_to(params.data.path):
            raise PolyphonyError(f"{folder}: lies inside the dataset, which is never written to")
        Dataset(params.data).problems.raise_any()
    write_text(folder / "params.yaml", render(params))
    write_text(folder / ".gitignore", IGNORED)
    (folder / "stages").mkdir()
    for path in (TEMPLATE / "dvc.yaml", *TEMPLATE.glob("stages/*.py")):
        shutil.copyfile(path, folder / path.relative_to(TEMPLATE))
    run(folder, "git", "init", "--quiet")
    run(folder, "dvc", "init", "--quiet")
    _configure(folder, "repo")
    run(folder, "git", "add", "--all")
    # DVC's experiments need a commit, and a committer.
    known = run(folder, "git", "config", "--list").lower()
    for key, value in (("user.name", "Polyphony"), ("user.email", "polyphony@localhost")):
        if f"{key}=" not in known:
            run(folder, "git", "config", key, value)
    run(folder, "git", "commit", "--quiet", "--message", "Start a Polyphony project")


def link(folder: Path) -> None:
    """Have DVC follow the installed package's code, on this machine alone."""
    if not (folder / ".dvc").is_dir():
        raise PolyphonyError(f"{folder.absolute()}: not a project; run this in a project's folder")
    _configure(folder, "local")


def _configure(folder: Path, level: str) -> None:
    from dvc.config import Config

    with Config(str(folder.absolute() / ".dvc")).edit(level) as config:
        config["remote"][CODE_REMOTE] = {"url": str(PACKAGE)}
        if level == "repo":
            config["core"].update(analytics=False, check_update=False)
