"""What users stored with the first release opens whole, and keeps its training."""

import re
import shutil

import pandas as pd
import pytest
import yaml
from projects import (
    ROOT,
    attempt,
    commit,
    edit,
    format1_project,
    hashes,
    metrics,
    run_stages,
    shell,
    stages_run,
)

import polyphony
from polyphony.cli import main
from polyphony.config.params import read_params
from polyphony.project import format1
from polyphony.project.upgrade import upgrade

LAST = ["train_live", "assemble", "evaluate", "evaluate_live"]
UNTRAINED = ["prepare", *LAST]


@pytest.fixture
def old(tmp_path):
    return format1_project(tmp_path)


def assert_predicts_as_stored(project):
    (stored,) = project.glob("outputs/predictions/segments/*.csv")
    video = project / "outputs/demo/videos" / f"{stored.stem}.mp4"
    said = polyphony.load(project / "outputs/model").predict(video).to_dataframe()
    pd.testing.assert_frame_equal(said, pd.read_csv(stored), atol=0.002)


def test_a_model_predicts_the_same_with_no_migration(old):
    """Its median counts subsampled frames."""
    before = hashes(old / "outputs/model")
    assert_predicts_as_stored(old)
    assert hashes(old / "outputs/model") == before


def test_a_project_in_which_repro_was_tried_first_trains_nothing(old):
    scores = metrics(old)
    predictions = hashes(old / "outputs/predictions/frames")
    for stage in ("train_segmenter", "train_backbone", "generate"):
        assert attempt(old, "dvc", "repro", "--single-item", stage).returncode
    assert not (old / "outputs/model/backbone").exists()
    assert not (old / "metrics/segmenter.json").exists()

    broken = hashes(old / "outputs")
    forecast = shell(old, "polyphony", "upgrade", "--dry-run")
    assert hashes(old / "outputs") == broken
    assert shell(old, "git", "status", "--porcelain").split() == ["D", "metrics/segmenter.json"]
    report = shell(old, "polyphony", "upgrade")
    assert report.partition("`dvc repro`")[2] == forecast.partition("`dvc repro`")[2]
    assert_predicts_as_stored(old)

    assert stages_run(shell(old, "dvc", "repro")) == UNTRAINED
    assert metrics(old) == scores
    assert metrics(old, "segmenter")["steps"] > 0
    assert hashes(old / "outputs/predictions/frames") == predictions
    assert read_params(old / "params.yaml").postprocess.frames == 10
    assert "will rerun nothing" in shell(old, "polyphony", "upgrade")
    assert "polyphony" not in shell(old, "dvc", "remote", "list")


def test_migrated_outputs_are_laid_out_as_the_steps_make_them(old):
    """Or else the next change of a test video would retrain everything."""
    upgrade(old)
    outputs = old / "outputs"
    migrated = {name: hashes(outputs / name) for name in ("dataset", "labels", "features", "mas")}
    origins = [path.read_text() for path in sorted(outputs.glob("features/*/origin.json"))]
    run_stages(old, "prepare", "prepare")
    assert hashes(outputs / "dataset") == migrated["dataset"]
    assert hashes(outputs / "labels") == migrated["labels"]
    run_stages(old, "extract_features", "extract_features")
    run_stages(old, "condition", "condition")
    run_stages(old, "extract_test_features", "extract_test_features")
    assert hashes(outputs / "features").keys() == migrated["features"].keys()
    assert hashes(outputs / "mas").keys() == migrated["mas"].keys()
    assert [path.read_text() for path in sorted(outputs.glob("features/*/origin.json"))] == origins


def test_a_project_keeps_its_split_when_videos_come_and_go(old):
    tested = list(metrics(old, "videos"))
    upgrade(old)
    videos = sorted(old.glob("outputs/demo/videos/*"))
    for number in range(6):
        content = videos[0].read_bytes() + bytes(number + 1)
        videos[0].with_stem(f"new{number}").write_bytes(content)
        for labels in old.glob(f"outputs/demo/groundTruth/*/{videos[0].stem}.txt"):
            shutil.copy(labels, labels.with_stem(f"new{number}"))
    run_stages(old, "prepare", "prepare")
    assert [path.stem for path in old.glob("outputs/labels/test/*.npy")] == tested


def test_pending_changes_and_the_users_additions_survive(old):
    edit(old / "params.yaml", "distraction: 1.0", "distraction: 0.5")
    own_stage = "stages:\n  count:\n    cmd: echo 1 > count.txt\n    outs: [count.txt]\n"
    edit(old / "dvc.yaml", "\nstages:\n", f"\n{own_stage}")
    shell(old, "dvc", "repro", "count")
    shell(old, "dvc", "freeze", "train_backbone")
    assert list(upgrade(old).reruns) == ["prepare", "train_segmenter", *LAST]
    stages = yaml.safe_load((old / "dvc.yaml").read_text())["stages"]
    assert stages["train_backbone"]["frozen"]
    assert stages["count"]["outs"] == ["count.txt"]
    assert stages_run(shell(old, "dvc", "repro")) == ["prepare", "train_segmenter", *LAST]


def test_an_experiment_straight_after_the_upgrade_keeps_the_model_and_a_frozen_stage(old):
    shell(old, "dvc", "freeze", "train_backbone")
    edit(old / "params.yaml", "max_steps: 300", "max_steps: 301")
    lock = yaml.safe_load((old / "dvc.lock").read_text())
    lock["stages"]["train_backbone"]["deps"][0]["md5"] = "0" * 32 + ".dir"
    (old / "dvc.lock").write_text(yaml.safe_dump(lock))
    model = hashes(old / "outputs/model")
    assert list(upgrade(old).reruns) == UNTRAINED
    commit(old)
    assert attempt(old, "dvc", "exp", "run", "-S", "compute.device=cuda:99").returncode
    assert hashes(old / "outputs/model") == model
    assert (old / "outputs/parts/backbone/weights.safetensors").exists()

    shell(old, "git", "checkout", "params.yaml")
    shell(old, "dvc", "unfreeze", "train_backbone")
    reason = upgrade(old, dry_run=True).reruns["train_backbone"]
    assert reason == "backbone, outputs/dataset/training changed since it ran"


def test_a_pending_change_can_be_taken_back_after_the_upgrade(old):
    edit(old / "params.yaml", "max_steps: 300", "max_steps: 8")
    assert "train_backbone" in upgrade(old).reruns
    edit(old / "params.yaml", "max_steps: 8", "max_steps: 300")
    assert stages_run(shell(old, "dvc", "repro")) == UNTRAINED


def test_new_params_are_added_and_nothing_else_is_touched(old):
    upgrade(old)
    params = old / "params.yaml"
    edit(params, "  alternate: true", "  alternate: true  # Mine.\n    #")
    complete = params.read_text()
    params.write_text(re.sub(r"(?m)^ *(max_steps|period): .*\n", "", complete))
    outcome = upgrade(old)
    assert "alternate: true  # Mine." in params.read_text()
    assert re.search(r"period: 50 +# Steps before", params.read_text())
    # It trained with other values than the defaults.
    assert "train_backbone" in outcome.reruns
    params.write_text(complete)
    assert "train_backbone" not in upgrade(old).reruns


def test_an_old_lock_under_a_new_pipeline_stops_before_anything_retrains(old):
    shutil.copy(ROOT / "dvc.yaml", old)
    shutil.copytree(ROOT / "stages", old / "stages", dirs_exist_ok=True)
    for command in (["dvc", "repro"], ["polyphony", "upgrade"]):
        assert "dvc.lock is of an older Polyphony" in attempt(old, *command).stderr


def test_a_model_that_a_stopped_retraining_mixed_is_not_carried_over(old):
    weights = old / "outputs/model/backbone/weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    lock = yaml.safe_load((old / "dvc.lock").read_text())
    lock["stages"]["train_backbone"]["outs"][1]["md5"] = "0" * 32 + ".dir"
    (old / "dvc.lock").write_text(yaml.safe_dump(lock))
    assert "extract_features" in upgrade(old).reruns
    assert not (old / "outputs/model").exists()
    with pytest.raises(SystemExit, match="made with another backbone"):
        run_stages(old, "train_live", "assemble")


def test_a_stopped_upgrade_blocks_the_pipeline_and_can_be_run_again(old, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(format1, "forget_code_remote", stop)
        upgrade(old)
    assert "run `polyphony upgrade` again" in attempt(old, "dvc", "repro").stderr
    upgrade(old)
    assert stages_run(shell(old, "dvc", "repro")) == UNTRAINED
    assert read_params(old / "params.yaml").postprocess.frames == 10


def test_training_that_is_not_here_is_not_given_up(old):
    shutil.rmtree(old / ".dvc/cache")
    shutil.rmtree(old / "outputs")
    with pytest.raises(polyphony.PolyphonyError, match="Run `dvc pull` first"):
        upgrade(old)
    assert shell(old, "git", "status", "--porcelain") == ""


def test_other_commands_ask_for_the_upgrade(old, monkeypatch):
    monkeypatch.chdir(old)
    for command in (["crossval"], ["sweep", "seed", "1"], ["check", "."]):
        with pytest.raises(SystemExit, match="run `polyphony upgrade`"):
            main(command)


@pytest.mark.parametrize(
    ("blocks", "enabled", "migrated"),
    [
        (["motion", "logits", "semantic"], False, "auto"),
        (["motion", "semantic"], False, ["motion"]),
        (["motion", "semantic"], True, ["motion", "semantic"]),
    ],
)
def test_blocks_keep_the_meaning_that_they_had(blocks, enabled, migrated, tmp_path):
    values = {"condition": {"blocks": blocks}, "semantic": {"enabled": enabled}}
    assert format1.migrate_params(values, tmp_path, [])["condition"]["blocks"] == migrated
