"""Stopping a stage, and running it in two processes."""

import shutil
import socket
import subprocess
import sys
import time

import pytest
import safetensors.torch
import torch
from projects import change_params, clear_outputs, environment, hashes, run_stages, shell

from polyphony.pipeline import stage as stages
from polyphony.training.loop import Trainer

EVERY_STEP = {"compute.checkpoint_seconds": 0}


def stop_at(monkeypatch, project, stage, step):
    take_step = Trainer.take_step

    def take_or_stop(self, index):
        if index == step:
            raise KeyboardInterrupt
        take_step(self, index)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Trainer, "take_step", take_or_stop)
        run_stages(project, stage, stage)


@pytest.mark.parametrize("stage", ["train_backbone", "train_semantic", "train_segmenter"])
def test_training_resumes_to_the_same_bytes(trained, project, stage, monkeypatch, capsys):
    change_params(project, EVERY_STEP)
    stop_at(monkeypatch, project, stage, 5)
    run_stages(project, stage, stage)
    assert "resuming at step 5" in capsys.readouterr().out
    assert hashes(project / "outputs") == hashes(trained / "outputs")


def test_a_stage_that_dvc_did_not_record_is_not_redone(trained, project, capsys):
    change_params(project, EVERY_STEP)
    run_stages(project, "train_backbone", "train_backbone")
    run_stages(project, "train_backbone", "extract_features")
    assert "resuming at step 6 of 6" in capsys.readouterr().out
    assert hashes(project / "outputs") == hashes(trained / "outputs")
    (kept,) = (project / ".polyphony/resume").iterdir()
    assert kept.name.startswith("extract_features")
    assert hashes(kept / "features") == hashes(project / "outputs/features")


@pytest.mark.parametrize("changed", ["param", "input", "code"])
def test_changed_work_never_resumes(project, changed, monkeypatch, capsys):
    change_params(project, EVERY_STEP)
    stop_at(monkeypatch, project, "train_segmenter", 3)
    if changed == "param":
        change_params(project, {"diffusion.training.learning_rate": 1e-5})
    else:
        file = "stages/train_segmenter.py" if changed == "code" else "outputs/dataset/dataset.json"
        (project / file).write_text((project / file).read_text() + "\n")
    run_stages(project, "train_segmenter", "train_segmenter")
    assert "resuming" not in capsys.readouterr().out


def test_a_full_disk_is_one_message_and_extraction_goes_on(trained, project, monkeypatch):
    from stages import extract_features

    write, written, room = extract_features.write_array, [], 5

    def write_until_full(path, array):
        if len(written) == room:
            raise OSError(28, "No space left on device")
        write(path, array)
        written.append(path)

    monkeypatch.setattr(extract_features, "write_array", write_until_full)
    with pytest.raises(SystemExit, match="No space left"):
        run_stages(project, "extract_features", "extract_features")
    room = None
    run_stages(project, "extract_features", "extract_features")
    assert len(written) == 2 * 7 + 1
    assert hashes(project / "outputs") == hashes(trained / "outputs")


def test_a_killed_stage_resumes(trained, project):
    change_params(project, EVERY_STEP)
    clear_outputs(project, "train_backbone")
    with subprocess.Popen([sys.executable, "-m", "stages.train_backbone"], cwd=project) as process:
        while process.poll() is None and not any(project.glob(".polyphony/resume/*/checkpoint.pt")):
            time.sleep(0.002)
        process.kill()
    run_stages(project, "train_backbone", "train_backbone")
    assert hashes(project / "outputs") == hashes(trained / "outputs")


def test_the_same_work_twice_at_once_shares_no_state(project, monkeypatch):
    monkeypatch.chdir(project)
    first, second = stages.Stage("condition"), stages.Stage("condition")
    with first.cleanup, second.cleanup:
        assert first.scratch != second.scratch


def test_two_machines_extract_what_one_process_does(trained, project):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    change_params(project, {"compute": {"machines": 2, "rendezvous": address}})
    clear_outputs(project, "extract_features")
    command = [sys.executable, "-m", "stages.extract_features"]
    with subprocess.Popen(
        command, cwd=project, env=environment() | {"POLYPHONY_MACHINE": "1"}
    ) as other:
        shell(project, *command)
    assert other.returncode == 0
    assert hashes(project / "outputs") == hashes(trained / "outputs")


def test_two_processes_prepare_the_same_and_take_the_same_steps(trained, project):
    recipe = {"mixup": 0.8, "cutmix": 1, "rand_augment": 7, "drop_path": 0.3, "drop_tokens": 0.3}
    changes = {"backbone.training": recipe | {"keep": "last"}, "backbone.model.depth": 2}
    change_params(project, changes | {"compute.precision": "float32"})
    run_stages(project, "train_backbone", "train_backbone")
    path = project / "outputs/model/backbone/weights.safetensors"
    alone = safetensors.torch.load(path.read_bytes())
    change_params(project, {"compute.processes": 2})
    shutil.rmtree(project / ".polyphony")
    for stage in ("prepare", "train_backbone"):
        clear_outputs(project, stage)
        shell(project, sys.executable, "-m", f"stages.{stage}")
    assert hashes(project / "outputs/dataset") == hashes(trained / "outputs/dataset")
    # A step moves a weight by up to 2e-4.
    torch.testing.assert_close(safetensors.torch.load_file(path), alone, atol=2e-5, rtol=0)
