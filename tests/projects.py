"""Tiny projects, and running their stages in this process, which is much faster than DVC."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import polyphony
from polyphony.config.params import preset, read_params
from polyphony.config.render import render
from polyphony.config.yaml_text import read_yaml
from polyphony.files import remove, sha256
from polyphony.project.pipeline import read_stages, step_names
from polyphony.versions.modules import PACKAGE

ROOT = Path(__file__).parent.parent
FIXTURES = Path(__file__).parent / "fixtures"
STAGES = {name: read_stages(ROOT)[name] for name in step_names()}
SHORT = {
    "compute.device": "cpu",
    "video.size": 32,
    "backbone.weights": "random",
    "backbone.model": {"size": "tiny", "depth": 1, "frames": 4},
    "backbone.training": {"max_steps": 6, "period": 2, "batch_size": 4, "validations": 2},
    "semantic.channels": [16, 8],
    "semantic.training": {"epochs": 2, "validations": 2},
    "diffusion.sampling_steps": 3,
    "diffusion.training": {"epochs": 2, "validations": 2, "validation_steps": 2},
}
TINY = SHORT | {
    "generate.demo": {"videos": 7, "seconds": 5},
    "diffusion.model": {
        "encoder": {"layers": 2, "width": 8},
        "decoder": {"layers": 2, "width": 8},
        "condition": [0, 1],
    },
}
SHORT_GRID = {
    "compute.device": "cpu",
    "video.size": 48,
    "backbone.folds": 2,
    "backbone.network": {"cell_width": 8, "width": 16, "layers": 2, "looks_layers": 1},
    "backbone.schedule": {"max_steps": 8, "window": 16, "validations": 2},
    "diffusion.training.epochs": 2,
    "live.training": {"max_steps": 4, "batch_size": 1},
}
TINY_FEATURES = {key: value for key, value in TINY.items() if key != "generate.demo"}


def make_project(folder, name, changes):
    folder.mkdir(exist_ok=True)
    (folder / "params.yaml").write_text(render(preset(name, changes)))
    shutil.copy(ROOT / "dvc.yaml", folder)
    shutil.copytree(ROOT / "stages", folder / "stages", ignore=shutil.ignore_patterns("__py*"))
    return folder


def format1_project(folder):
    """The stored project of the first release, in git, and following the package that runs."""
    with tarfile.open(FIXTURES / "format1-project.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    project = folder / "project"
    config = project / ".dvc/config"
    config.write_text(config.read_text().replace("/opt/venv/site-packages/polyphony", str(PACKAGE)))
    shell(project, "git", "init")
    shell(project, "git", "config", "user.name", "Polyphony")
    shell(project, "git", "config", "user.email", "polyphony@localhost")
    commit(project)
    return project


def commit(project):
    shell(project, "git", "add", "--all")
    shell(project, "git", "commit", "--message", "A run")


def change_params(folder, changes):
    params = read_params(folder / "params.yaml", changes)
    (folder / "params.yaml").write_text(render(params))


def edit(path, old, new):
    text = path.read_text()
    assert old in text, f"{path} lacks {old!r}"
    path.write_text(text.replace(old, new))


def clear_outputs(folder, name):
    """As DVC does before it runs a stage."""
    for output in STAGES[name].outs:
        if output not in STAGES[name].lasting_outs:
            remove(folder / output)


def run_stages(folder, first="generate", last="evaluate_live"):
    names = list(STAGES)
    with contextlib.chdir(folder):
        for name in names[names.index(first) : names.index(last) + 1]:
            if name != "generate" or read_yaml(Path("params.yaml"))["generate"]:
                clear_outputs(folder, name)
                polyphony.run_stage(name)


def copy_package(folder):
    """A checkout to edit. It runs when PYTHONPATH is its src/."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "stages", folder / "stages", ignore=ignore)
    shutil.copy(ROOT / "dvc.yaml", folder)
    return shutil.copytree(PACKAGE, folder / "src/polyphony", ignore=ignore)


def environment():
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def attempt(folder, *command):
    """Run a command as a user with the virtual environment active would."""
    return subprocess.run(
        list(map(str, command)), cwd=folder, env=environment(), capture_output=True, text=True
    )


def shell(folder, *command):
    done = attempt(folder, *command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def stages_run(output):
    """By DVC, less preflight, which always runs."""
    return [name for name in re.findall(r"Running stage '(\w+)", output) if name != "preflight"]


def hashes(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    assert files, f"{folder} is empty"
    return {str(path.relative_to(folder)): sha256(path) for path in files}


def metrics(folder, name="segmentation"):
    return json.loads((folder / "metrics" / f"{name}.json").read_text())
