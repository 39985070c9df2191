"""The stages, run in this process on tiny projects."""

import ast
import json
import shutil

import numpy as np
import pytest
from imports import ROOT, reachable
from projects import (
    SHORT,
    STAGES,
    TINY_FEATURES,
    change_params,
    hashes,
    make_project,
    metrics,
    run_stages,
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

# These say where the dataset is and how to use the machine. No result depends on them.
UNTRACKED = ("data.path", "compute.processes")


def params_read_by(script):
    """Each longest chain of attributes on `params`, as a dotted key."""
    tree = ast.parse(script.read_text())
    chains = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    inner = {node.value for node in chains}
    texts = [ast.unparse(node).removeprefix("stage.") for node in chains if node not in inner]
    keys = {text.removeprefix("params.") for text in texts if text.startswith("params.")}
    # `Runtime.choose` takes the whole section, of which only the precision changes results.
    return {"compute.precision" if key == "compute" else key for key in keys}


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_declares_exactly_the_params_and_code_that_it_uses(name):
    entry, script = STAGES[name].get("do", STAGES[name]), ROOT / "stages" / f"{name}.py"
    code = {dep.removeprefix("remote://polyphony/") for dep in entry["deps"] if "://" in dep}
    used = reachable(script)
    assert code == used | ({"report/page.html"} if "report/page.py" in used else set())
    assert f"stages/{name}.py" in entry["deps"]
    read = params_read_by(script)
    covers = {
        (own, key) for own in entry["params"] for key in read if f"{key}.".startswith(f"{own}.")
    }
    assert read - {key for _, key in covers} <= set(UNTRACKED)
    assert {own for own, _ in covers} == set(entry["params"])


def test_changing_test_labels_changes_no_trained_weight(trained, project):
    (project / "outputs/demo/mapping.txt").unlink()
    run_stages(project, "prepare")
    before, scores = hashes(project / "outputs/model"), metrics(project)
    for name in metrics(project, "videos"):
        for hand in ("left", "right"):
            write_text(
                project / f"outputs/demo/groundTruth/{hand}/{name}.txt", "0 9 a\n10 50 idle\n"
            )
    run_stages(project, "prepare")
    assert hashes(project / "outputs/model") == before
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


SWITCHES = [
    ("train_backbone", "backbone.training.alternate", False),
    ("train_backbone", "backbone.training.segment_clips", False),
    ("train_backbone", "backbone.training.random_clips", 0),
    ("train_backbone", "backbone.training.drop_tokens", 0.5),
    ("train_backbone", "backbone.model.pool_grid", 1),
    ("train_backbone", "backbone.model.motion_gain", None),
    ("extract_features", "extraction.stride", 1),
    ("train_semantic", "semantic.descriptions", "plain"),
    ("train_semantic", "semantic.text_model", "sentence-transformers/all-MiniLM-L12-v2"),
    ("condition", "condition.blocks", ["logits"]),
    ("condition", "condition.standardise", False),
    ("train_segmenter", "seed", 1),
    ("train_segmenter", "diffusion.model.architecture", "mstcn"),
    ("train_segmenter", "diffusion.model.condition", ["input", "prediction"]),
    ("train_segmenter", "diffusion.model.direct_condition", False),
    ("train_segmenter", "diffusion.model.fusion", False),
    ("train_segmenter", "diffusion.training.masks", ["none"]),
    ("train_segmenter", "diffusion.training.losses.decoder_smooth", 0),
    ("train_segmenter", "diffusion.training.losses.decoder_boundary", 0),
    ("train_segmenter", "diffusion.training.time_stretch", 0),
    ("train_segmenter", "diffusion.training.average_weights", 0),
    ("train_segmenter", "diffusion.training.distraction", 0),
    ("evaluate", "diffusion.sampling_steps", 1),
    ("evaluate", "diffusion.eta", 0),
    ("evaluate", "diffusion.samples", 2),
    ("evaluate", "diffusion.sampling_seed", 1),
    ("evaluate", "postprocess", {"kind": "mode", "frames": 31}),
]


@pytest.mark.parametrize(("stage", "key", "value"), SWITCHES)
def test_each_switch_changes_its_stage_and_no_earlier_one(trained, project, stage, key, value):
    def arrays(folder):
        found = hashes(folder / "outputs").items()
        return {k: v for k, v in found if k.endswith((".safetensors", ".npy", ".csv"))}

    declaring = [
        name
        for name, entry in STAGES.items()
        if any(f"{key}.".startswith(f"{own}.") for own in entry.get("params", []))
    ]
    assert stage == declaring[0] or key == "seed"
    change_params(project, {key: value})
    run_stages(project, stage, stage)
    assert arrays(project) != arrays(trained)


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
    for name in names:
        numbered_video(root / "HAViD_rgb" / name[:3].lower() / f"{name}.mp4", 50, 15)
        for hand in ("lh", "rh"):
            write_text(
                root / f"view0_{hand}_pt/groundTruth/{name}.txt",
                lines(label_sequence(40, 1), classes),
            )
            write_common_files(root / f"view0_{hand}_pt", names, classes)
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
    short = SHORT | {"data.path": str(data), "diffusion.training.epochs": 1}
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


@pytest.mark.parametrize("kind", ["videos", "features"])
def test_three_awkward_videos_are_enough(kind, tmp_path):
    """One frame, one action, a class with no frames, and names that must stay text."""
    data = tmp_path / "my $(data)"
    for name, labels in (("$(x) é.1", [1]), ("a/<b>", [0] * 30), ("视频", [1, 0])):
        write_text(data / "groundTruth" / f"{name}.txt", lines(labels))
        if kind == "videos":
            numbered_video(data / "videos" / f"{name}.mp4", len(labels))
        else:
            write_array(data / "features" / f"{name}.npy", np.ones((4, len(labels))))
    write_text(data / "mapping.txt", "".join(f"{i} {c}\n" for i, c in enumerate(CLASSES)))
    project = make_project(tmp_path / "project", "cpu", TINY_FEATURES | {"data.path": str(data)})
    tested = []
    for split in (1, 2, 3):
        change_params(project, {"data.split": split})
        run_stages(project)
        tested += metrics(project, "videos")
    assert sorted(tested) == ["$(x) é.1", "a/<b>", "视频"]
