"""Stopping a stage, and running it in two processes."""

import shutil
import socket
import subprocess
import sys
import time

import pytest
import safetensors.torch
import torch
from projects import attempt, change_params, clear_outputs, environment, hashes, run_stages, shell

from polyphony.project.resume import Scratch
from polyphony.steps import extraction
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


def count_steps(monkeypatch):
    take_step = Trainer.take_step
    taken = []

    def take_and_count(self, index):
        taken.append(index)
        take_step(self, index)

    monkeypatch.setattr(Trainer, "take_step", take_and_count)
    return taken


@pytest.mark.parametrize("stage", ["train_backbone", "train_semantic", "train_segmenter"])
def test_training_resumes_where_it_stopped_to_the_same_bytes(trained, project, stage, monkeypatch):
    change_params(project, EVERY_STEP)
    stop_at(monkeypatch, project, stage, 5)
    taken = count_steps(monkeypatch)
    run_stages(project, stage, stage)
    assert taken[0] == 5
    assert hashes(project / "outputs") == hashes(trained / "outputs")


def test_a_stage_that_dvc_did_not_record_is_not_redone(trained, project, monkeypatch):
    change_params(project, EVERY_STEP)
    run_stages(project, "train_backbone", "train_backbone")
    shell(project, sys.executable, "-m", "stages.preflight")
    taken = count_steps(monkeypatch)
    run_stages(project, "train_backbone", "extract_features")
    assert taken == []
    assert hashes(project / "outputs") == hashes(trained / "outputs")
    (kept,) = (project / ".polyphony/resume").iterdir()
    assert kept.name.startswith("extract_features")
    assert hashes(kept / "features") == hashes(project / "outputs/features/training")


@pytest.mark.parametrize("changed", ["param", "input", "code"])
def test_changed_work_never_resumes(project, changed, monkeypatch):
    change_params(project, EVERY_STEP)
    stop_at(monkeypatch, project, "train_segmenter", 3)
    if changed == "param":
        change_params(project, {"diffusion.training.learning_rate": 1e-5})
    elif changed == "input":
        manifest = project / "outputs/dataset/training/dataset.json"
        manifest.write_text(manifest.read_text() + "\n")
    else:
        monkeypatch.setattr("polyphony.project.resume.stage_stamp", lambda *_: "99")
    taken = count_steps(monkeypatch)
    run_stages(project, "train_segmenter", "train_segmenter")
    assert taken[0] == 0


def test_a_full_disk_is_one_message_and_extraction_goes_on(trained, project, monkeypatch):
    write, written, room = extraction.write_array, [], 5

    def write_until_full(path, array):
        if len(written) == room:
            raise OSError(28, "No space left on device")
        write(path, array)
        written.append(path)

    monkeypatch.setattr(extraction, "write_array", write_until_full)
    with pytest.raises(SystemExit, match="No space left"):
        run_stages(project, "extract_features", "extract_features")
    room = None
    run_stages(project, "extract_features", "extract_features")
    assert len(written) == 2 * 5 + 1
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


def test_the_same_work_twice_at_once_shares_no_state(tmp_path):
    with Scratch(tmp_path) as first, Scratch(tmp_path) as second:
        assert first.claim("same") != second.claim("same")


@pytest.mark.parametrize("library", ["pydantic", "torch.nn", "timm"])
def test_ctrl_c_during_an_import_gives_no_traceback(project, library):
    # As some libraries do, this turns whatever stops its import into another error.
    code = f"""if True:
        import signal, sys, polyphony

        class Interrupter:
            def find_spec(self, name, *_):
                if name == {library!r}:
                    try:
                        signal.raise_signal(signal.SIGINT)
                    except BaseException:
                        raise ImportError("broken install")

        sys.meta_path.insert(0, Interrupter())
        polyphony.run_stage("train_backbone")
    """
    done = attempt(project, sys.executable, "-c", code)
    assert (done.returncode, done.stderr) == (130, "interrupted\n")


def test_a_program_that_imported_torchs_compiler_ends_with_only_its_own_message(tmp_path):
    code = """if True:
        import polyphony.program, torch._dynamo

        with polyphony.program.as_program():
            raise OSError("disk full")
    """
    done = attempt(tmp_path, sys.executable, "-c", code)
    assert (done.returncode, done.stderr) == (1, "error: disk full\n")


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
    path = project / "outputs/parts/backbone/weights.safetensors"
    alone = safetensors.torch.load(path.read_bytes())
    change_params(project, {"compute.processes": 2})
    shutil.rmtree(project / ".polyphony")
    for stage in ("prepare", "train_backbone"):
        clear_outputs(project, stage)
        shell(project, sys.executable, "-m", f"stages.{stage}")
    assert hashes(project / "outputs/dataset") == hashes(trained / "outputs/dataset")
    # A step moves a weight by up to 2e-4.
    torch.testing.assert_close(safetensors.torch.load_file(path), alone, atol=2e-5, rtol=0)
