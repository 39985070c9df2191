"""The stages, run in this process on tiny projects."""

import ast
import json
import re
import shutil

import numpy as np
import pytest
from projects import (
    ROOT,
    SHORT,
    SHORT_GRID,
    STAGES,
    TINY_FEATURES,
    change_params,
    hashes,
    make_project,
    metrics,
    run_stages,
    shell,
)
from samples import (
    CLASSES,
    feature_dataset,
    label_sequence,
    lines,
    numbered_video,
    write_common_files,
)

import polyphony
from polyphony.cli import main
from polyphony.files import write_array, write_text
from polyphony.versions.modules import PACKAGE
from polyphony.versions.stamps import stage_files

# No result depends on where the dataset is, or on how the machine is used but for its precision.
UNTRACKED = {"data.path", "compute.processes", "compute.precision"}


def params_read_by(module):
    """Each longest chain of attributes on `params`, as a dotted key."""
    chains = [
        node for node in ast.walk(ast.parse(module.read_text())) if type(node) is ast.Attribute
    ]
    inner = {node.value for node in chains}
    texts = [ast.unparse(node) for node in chains if node not in inner]
    keys = {found[1] for text in texts if (found := re.fullmatch(r"[\w.]*\bparams\.(.*)", text))}
    return {"compute.precision" if key == "compute" else key for key in keys}


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_declares_exactly_the_params_that_its_step_reads(name):
    modules = [
        file for file in stage_files(name, "adh_vit", ROOT) if file.parent == PACKAGE / "steps"
    ]
    read = set().union(*map(params_read_by, modules))
    declared = STAGES[name].params
    covered = {(own, key) for own in declared for key in read if f"{key}.".startswith(f"{own}.")}
    assert read - {key for _, key in covered} <= UNTRACKED
    assert {own for own, _ in covered} == set(declared)
    if PACKAGE / "runtime/device.py" in stage_files(name, "adh_vit", ROOT):
        assert "compute.precision" in declared


def test_imports_point_one_way(trained):
    def imported(code):
        return shell(trained, "python", "-c", f"{code}; import sys; print(*sys.modules)").split()

    video = "outputs/demo/videos/take01.mp4"
    predicting = imported(f"import polyphony; polyphony.load('.').predict('{video}')")
    for banned in (r"polyphony\.(training|project|steps)", r"polyphony\..*\.train$", "dvc"):
        assert not [module for module in predicting if re.match(banned, module)]
    light = "polyphony.data.check, polyphony.evaluation.folders, polyphony.project.scripts"
    assert "torch" not in imported(f"import {light}")


def test_changing_test_labels_changes_no_trained_weight(trained, project):
    (project / "outputs/demo/mapping.txt").unlink()
    run_stages(project, "prepare")
    before = hashes(project / "outputs/model")
    scores = metrics(project)
    for name in metrics(project, "videos"):
        for hand in ("left", "right"):
            write_text(
                project / f"outputs/demo/groundTruth/{hand}/{name}.txt", "0 9 a\n10 50 idle\n"
            )
    run_stages(project, "prepare")
    after = hashes(project / "outputs/model")
    assert [file for file in after if after[file] != before[file]] == ["errors.json"]
    assert metrics(project) != scores


def test_loader_workers_change_no_output(trained, project):
    shutil.rmtree(project / ".polyphony")
    change_params(project, {"compute.workers": 0})
    run_stages(project)
    assert hashes(project / "outputs") == hashes(trained / "outputs")


def test_the_score_command_agrees_with_evaluate(trained, capsys):
    outputs = trained / "outputs"
    main(
        ["score", str(outputs / "demo/groundTruth"), str(outputs / "predictions/frames"), "--json"]
    )
    scored = json.loads(capsys.readouterr().out)
    assert list(scored) == ["left", "right", "mean", "coordination"]
    assert scored == {key: pytest.approx(row, abs=1e-4) for key, row in metrics(trained).items()}


def test_analysis_is_kept_apart_from_the_scores(trained, project):
    groups = {"nuts": ["raise_nut", "lower_nut", "shake_nut"]}
    wanted = {
        "masks": ["none", "position", "boundary", "relation"],
        "groups": groups,
        "clips": True,
    }
    change_params(project, {"evaluation": wanted})
    run_stages(project, "evaluate")
    analysis = metrics(project, "analysis")
    assert metrics(project) == metrics(trained)
    assert analysis["masks"]["none"] == metrics(trained)["mean"] != analysis["masks"]["position"]
    assert set(analysis["halves"]) == {"shorter", "longer", "fewer_actions", "more_actions"}
    assert analysis["groups"]["nuts"] == analysis["groups"]["all"] != {}
    assert set(analysis["recognition"]["clips"]["left"]) == {"top1", "top5"}
    for stage in ("recognition", "semantic", "segmenter"):
        assert metrics(project, stage)["parameters"] > 0 < metrics(project, stage)["gflops"]


def havid_layout(root):
    names = [f"S0{index}A04I01M0" for index in range(4)]
    classes = ["null", "w", "ibacb"]
    labels = root / "ActionSegmentation/data"
    for name in names:
        numbered_video(root / "HAViD_rgb" / name[:3].lower() / f"{name}.mp4", 50, 15)
        for hand in ("lh", "rh"):
            write_text(
                labels / f"view0_{hand}_pt/groundTruth/{name}.txt",
                lines(label_sequence(40, 1), classes),
            )
            write_common_files(labels / f"view0_{hand}_pt", names, classes)
    return root


def authors_layout(root):
    feature_dataset(root, ("left_hand", "right_hand"), own_features=True)
    (root / "splits").rename(root / "left_hand")
    (root / "splits").mkdir()
    shutil.copytree(
        (root / "left_hand").rename(root / "splits/left_hand"), root / "splits/right_hand"
    )
    return root


def ms_tcn_layout(root):
    return feature_dataset(root, [""])


@pytest.mark.parametrize(
    ("name", "layout", "streams"),
    [
        ("havid", havid_layout, ["left", "right"]),
        ("havid-table3", authors_layout, ["left", "right"]),
        ("attach", feature_dataset, ["left", "right"]),
        ("base", havid_layout, ["left", "right"]),
        ("cpu", havid_layout, ["left", "right"]),
        ("gpu", havid_layout, ["left", "right"]),
        ("features", lambda root: feature_dataset(root, ("a", "b", "c")), ["a", "b", "c"]),
        ("breakfast", ms_tcn_layout, ["action"]),
        ("diffact-gtea", ms_tcn_layout, ["action"]),
        ("diffact-50salads", ms_tcn_layout, ["action"]),
        ("diffact-breakfast", ms_tcn_layout, ["action"]),
    ],
)
def test_each_preset_runs_on_its_datasets_layout(name, layout, streams, tmp_path):
    data = layout(tmp_path / "data")
    before = hashes(data)
    short = SHORT_GRID | {"frozen.weights": "random"} if name in ("cpu", "gpu") else SHORT
    short = short | {"data.path": str(data), "diffusion.training.epochs": 1}
    project = make_project(tmp_path / "project", name, short)
    run_stages(project)
    assert list(metrics(project))[: len(streams) + 1] == [*streams, "mean"]
    assert hashes(data) == before
    if layout is havid_layout:
        labels = np.load(project / "outputs/labels/test/S00A04I01M0.npy")
        assert labels[0].tolist() == [*[-1] * 5, *label_sequence(40, 1), *[-1] * 5]
    elif layout is authors_layout:
        files = {hand: data / f"features/{hand}_hand/p0_take0.npy" for hand in streams}
        said = polyphony.load(project / "outputs/model").predict(files).labels[1]
        assert (
            lines(said) == (project / "outputs/predictions/frames/right/p0_take0.txt").read_text()
        )


@pytest.mark.parametrize(
    ("kind", "preset", "changes"),
    [
        ("videos", "cpu", SHORT_GRID),
        ("videos", "demo", TINY_FEATURES | {"generate": {}, "semantic.enabled": False}),
        ("features", "features", TINY_FEATURES),
    ],
)
def test_three_awkward_videos_are_enough(kind, preset, changes, tmp_path):
    """One frame, one action, a class with no frames, and names that must stay text."""
    data = tmp_path / "my $(data)"
    for name, labels in (("$(x) é.1", [1]), ("a/<b>", [0] * 30), ("视频", [1, 0])):
        write_text(data / "groundTruth" / f"{name}.txt", lines(labels))
        if kind == "videos":
            numbered_video(data / "videos" / f"{name}.mp4", len(labels))
        else:
            write_array(data / "features" / f"{name}.npy", np.ones((4, len(labels))))
    write_text(data / "mapping.txt", "".join(f"{i} {c}\n" for i, c in enumerate(CLASSES)))
    project = make_project(tmp_path / "project", preset, changes | {"data.path": str(data)})
    tested = []
    for split in (1, 2, 3):
        change_params(project, {"data.split": split})
        run_stages(project)
        tested += metrics(project, "videos")
    assert sorted(tested) == ["$(x) é.1", "a/<b>", "视频"]
