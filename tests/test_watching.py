"""Which stages rerun when the code changes: by an edit in a checkout, or by a release."""

import json
import re

import pytest
from projects import (
    TINY_FEATURES,
    copy_package,
    edit,
    make_project,
    shell,
    stages_run,
)
from samples import feature_dataset

from polyphony.project.create import choose_params, create
from polyphony.project.stamps import read_stamps

STAGE_1 = ["train_backbone", "extract_features", "extract_test_features"]


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A checkout that other processes run."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "checkout/src"))
    return copy_package(tmp_path / "checkout")


@pytest.fixture
def changed_stages(package, tmp_path):
    """Gives the stages whose stamps have changed since it was last called."""
    project = make_project(tmp_path / "stamps", "demo", {})
    seen = {}

    def changed():
        shell(project, "python", "-m", "stages.preflight")
        stamps = read_stamps(project)
        names = [name for name in stamps if stamps[name] != seen.get(name)]
        seen.update(stamps)
        return names

    changed()
    return changed


def append(path, text):
    path.write_text(path.read_text() + text)


def test_comments_docstrings_and_layout_rerun_nothing(package, changed_stages):
    for module in package.rglob("*.py"):
        append(module, "\n# A comment.\n")
    edit(package / "model/diffusion/losses.py", '"""Eq. 6."""', '"""Equation six."""')
    edit(package / "model/diffusion/losses.py", "TINY = 1e-12", "TINY = (\n    1e-12\n)")
    assert changed_stages() == []


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("progress.py", []),
        ("config/schema.py", []),
        ("cli/app.py", []),
        ("data/annotations/elan.py", ["prepare"]),
        ("model/backbone/adh_vit/augment.py", ["train_backbone", "train_live"]),
        ("model/backbone/grid/network.py", ["train_live", "evaluate_live"]),
        ("model/frozen/flow.py", ["extract_frozen", "train_live", "evaluate_live"]),
        ("model/semantic/train.py", ["train_semantic"]),
        ("model/diffusion/losses.py", ["train_segmenter"]),
        ("model/decoding/filters.py", ["train_live", "assemble", "evaluate"]),
        ("report/viewer/player.js", ["evaluate"]),
    ],
)
def test_an_edit_changes_the_stages_that_run_it(package, changed_stages, file, stages):
    append(package / file, "\nEDITED = 1\n")
    assert changed_stages() == stages


@pytest.mark.parametrize(
    "line",
    [
        "from polyphony.model.diffusion.extra import X",
        "from polyphony.model.diffusion import extra",
        "import polyphony.model.diffusion.extra",
        "def f():\n    from .extra import X",
    ],
)
def test_a_new_module_is_watched_once_it_is_imported(package, changed_stages, line):
    extra = package / "model/diffusion/extra.py"
    extra.write_text("X = 1\n")
    assert changed_stages() == []
    append(package / "model/diffusion/losses.py", f"\n{line}\n")
    assert changed_stages() == ["train_segmenter"]
    extra.write_text("X = 2\n")
    assert changed_stages() == ["train_segmenter"]


def test_a_projects_own_script_and_module_are_watched(changed_stages, tmp_path):
    (tmp_path / "stamps/helper.py").write_text("X = 1\n")
    append(tmp_path / "stamps/stages/evaluate.py", "import helper\n")
    assert changed_stages() == ["evaluate"]
    (tmp_path / "stamps/helper.py").write_text("X = 2\n")
    assert changed_stages() == ["evaluate"]


def test_a_release_reruns_only_the_stages_that_it_declares(package, tmp_path):
    project = tmp_path / "project"
    create(project, choose_params(feature_dataset(tmp_path / "data"), None, TINY_FEATURES)[1])
    shell(project, "dvc", "repro")

    # The release changes a module that every stage runs, and the results of one stage.
    append(package / "files.py", "\nNEW = 1\n")
    release = json.loads((package / "versions/release.json").read_text())
    code = "from polyphony.versions.modules import *; print(content_hash(PACKAGE / 'files.py'))"
    release["modules"]["files.py"] = shell(project, "python", "-c", code).strip()
    release["results"]["evaluate"] += 1
    (package / "versions/release.json").write_text(json.dumps(release))
    # It has a new param too, which this project's file lacks.
    for file in ("params.yaml", "dvc.lock"):
        text = (project / file).read_text()
        (project / file).write_text(re.sub(r" *masked_classes: .*\n", "", text))

    report = shell(project, "polyphony", "upgrade")
    assert report.endswith("change:\n  evaluate: this release changes its results\n")
    assert "masked_classes: 1" in (project / "params.yaml").read_text()
    assert stages_run(shell(project, "dvc", "repro")) == ["evaluate"]

    edit(package / "model/diffusion/losses.py", "SMOOTHNESS_CLIP = 16", "SMOOTHNESS_CLIP = 1e-3")
    assert stages_run(shell(project, "dvc", "repro")) == [
        "train_segmenter",
        "assemble",
        "evaluate",
        "evaluate_live",
    ]
