"""The grid backbone, alone and in the `cpu` preset's pipeline."""

import json
import shutil
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from projects import change_params, clear_outputs, hashes, metrics, run_stages, shell
from samples import labelled_video
from scipy.special import log_softmax
from test_resume import count_steps, stop_at

import polyphony
from polyphony import PolyphonyError
from polyphony.cli import main
from polyphony.config.params import preset
from polyphony.data.examples import TrainingSet
from polyphony.files import write_array
from polyphony.model.backbone.grid.component import GridBackbone
from polyphony.model.backbone.grid.folds import assign_folds, fit_trust
from polyphony.model.backbone.grid.inputs import Reader
from polyphony.model.backbone.grid.params import GridParams
from polyphony.model.frozen.component import FrozenEncoder
from polyphony.model.frozen.features import ENCODER, FrozenFeatures
from polyphony.model.frozen.params import Frozen
from polyphony.runtime.run import Run
from polyphony.training.muon import orthogonalise
from polyphony.video.arrays import frames_of_array
from polyphony.video.proxy import write_proxy
from polyphony.video.view import View

VIEW = View(width=96, height=48)
SMALL = {
    "folds": 3,
    "network": {"cell_width": 8, "width": 16, "layers": 2, "looks_layers": 1},
    "schedule": {"min_steps": 80, "window": 24, "validations": 2},
}


@pytest.fixture
def grid(trained_grid, tmp_path):
    return shutil.copytree(trained_grid, tmp_path / "project")


@pytest.fixture
def videos(cpu, tmp_path):
    """In each half of the picture, stripes stand still, or move up or down, as its hand's class."""
    encoder = FrozenEncoder.create(Frozen(weights="random"), VIEW, cpu)
    encoder.save(tmp_path / ENCODER)

    def video(seed):
        random = np.random.default_rng(seed)
        labels = random.integers(3, size=(2, 12)).repeat(10, 1)
        stripes = random.integers(256, size=(8, 6, 1), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
        pixels = random.integers(256, size=(12, 24, 3), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
        pixels = pixels[None].repeat(120, 0)
        for left, shifts in zip((8, 64), (labels - 1).cumsum(1), strict=True):
            pixels[:, 8:40, left : left + 24] = [np.roll(stripes, shift, 0) for shift in shifts]
        proxy = write_proxy(frames_of_array(pixels, 10), tmp_path / f"v{seed}", fps=10, view=VIEW)
        made = labelled_video(proxy, labels, tmp_path)
        encoder.encode(proxy, made.stored.frozen)
        return made

    return [video(seed) for seed in range(4)]


def fit(videos, cpu, **schedule):
    params = GridParams(**SMALL | {"schedule": SMALL["schedule"] | schedule})
    data = TrainingSet(videos, [], ["left", "right"], ["up", "still", "down"])
    return GridBackbone.fit(params, data, Run(cpu, 0)).part


def test_it_learns_what_each_hand_does_in_a_new_scene(videos, cpu):
    *train, unseen = videos
    backbone = fit(train, cpu)
    logits = backbone.extract(unseen.proxy, 1).logits
    assert ((logits.argmax(1) == unseen.labels).mean(1) > 0.85).all()
    np.testing.assert_array_equal(backbone.extract_stored(unseen.stored, 1).logits, logits)


def test_a_videos_labels_never_reach_the_networks_that_read_it(videos, cpu):
    def read_first_two(videos):
        backbone = fit(videos, cpu, max_steps=5)
        backbone._config = backbone._config.model_copy(update={"trust": (1, 1)})
        return [backbone.extract_stored(video.stored, 1).logits for video in videos[:2]]

    own, other = read_first_two(videos)
    relabelled = videos[0]._replace(labels=np.zeros_like(videos[0].labels))
    own_after, other_after = read_first_two([relabelled, *videos[1:]])
    np.testing.assert_array_equal(own_after, own)
    assert not np.allclose(other_after, other, atol=1e-3)


@given(st.lists(st.sampled_from("abcdefg"), min_size=2, max_size=30), st.integers(2, 8))
def test_every_fold_has_videos_and_a_person_is_in_one(people, wanted):
    folds = assign_folds(people, wanted)
    units = len(set(people))
    assert set(folds) == (set(range(min(wanted, units))) if units > 1 else {None})
    assert len(set(zip(people, folds, strict=True))) == units


def test_folds_are_even_runs_of_neighbours():
    assert assign_folds(list("abcdefgh"), 4) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert set(Counter(assign_folds([f"{i:02}" for i in range(22)], 4)).values()) == {5, 6}
    assert assign_folds(["a"], 4) == [None]


def test_a_network_that_knows_nothing_is_not_trusted():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=5000)
    noise = random.standard_normal((2, 5000, 4))
    informed = np.eye(4)[truth] + noise[0]  # Its logits are calibrated as they are.
    motion, looks = fit_trust(log_softmax(np.stack((informed, noise[1])), -1), truth)
    assert motion == pytest.approx(1, abs=0.1)
    assert looks < 0.1


def stored(folder, tokens):
    files = FrozenFeatures.named(folder, "video")
    flow = np.random.default_rng(0).random((len(tokens), 2, 3, 3))
    write_array(files.flow, flow.astype(np.float16))
    write_array(files.tokens, tokens.astype(np.float16))
    return files


def reader_for(files, background):
    reader = Reader(cells=6, channels=8, kept=4, background=background, fps=1, stride=1)
    reader.fit([files])
    return reader


@pytest.mark.parametrize(("background", "removed"), [("video", 1), ("past", 1), ("none", 0)])
def test_a_new_scene_is_subtracted(background, removed, tmp_path):
    random = np.random.default_rng(1)
    tokens = random.standard_normal((600, 2, 3, 8))
    usual = stored(tmp_path / "usual", tokens)
    elsewhere = stored(tmp_path / "elsewhere", tokens + random.standard_normal((2, 3, 8)))
    read = reader_for(usual, background)
    for name in ("tokens", "looks"):
        change = getattr(read(elsewhere), name) - getattr(read(usual), name)
        assert (change[300:].abs().mean() < 0.1) == removed


def test_the_background_can_come_from_the_past_alone(tmp_path):
    tokens = np.random.default_rng(1).standard_normal((600, 2, 3, 8))
    whole = stored(tmp_path / "whole", tokens)
    read = reader_for(whole, "past")
    cut = read(stored(tmp_path / "cut", tokens[:300]))
    for early, full in zip(cut, read(whole), strict=True):
        torch.testing.assert_close(early, full[:300])


@pytest.mark.parametrize("shape", [(3, 16, 48), (2, 40, 8)])
def test_muons_updates_are_nearly_orthogonal(shape):
    gradients = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    updates = orthogonalise(100 * gradients)
    assert (torch.linalg.svdvals(updates) - 1).abs().max() < 0.35
    assert torch.cosine_similarity(updates.flatten(), gradients.flatten(), 0) > 0.9


def test_stage_3_starts_as_stage_1(grid):
    change_params(grid, {"diffusion.training.learning_rate": 1e-12})
    run_stages(grid, "train_segmenter")
    name = next(iter(metrics(grid, "videos")))
    prediction = polyphony.load(grid).predict(grid / f"outputs/demo/videos/{name}.mp4")
    logits = np.load(grid / f"outputs/features/test/logits/{name}.npy")
    np.testing.assert_allclose(prediction.belief, np.exp(logits), atol=0.02)


def test_a_cropped_model_predicts_from_a_file_what_evaluate_did(grid, tmp_path):
    change_params(grid, {"video.crop": [0.1, 0.2, 0.9, 1]})
    run_stages(grid, "prepare")
    model = shutil.copytree(grid / "outputs/model", tmp_path / "model")
    assert json.loads((model / "inference.json").read_text())["view"]["crop"] == [0.1, 0.2, 0.9, 1]
    name = next(iter(metrics(grid, "videos")))
    video = grid / f"outputs/demo/videos/{name}.mp4"
    main(["predict", str(video), "--model", str(model), "--out", str(tmp_path / "new")])
    evaluated = grid / f"outputs/predictions/segments/{name}.csv"
    assert (tmp_path / "new" / evaluated.name).read_text() == evaluated.read_text()
    assert "train" not in metrics(grid, "recognition")
    assert metrics(grid, "recognition")["out_of_fold"]["top1"] > 0


def test_a_videos_frozen_features_are_computed_once(trained_grid, grid, monkeypatch):
    encoded = []
    encode = FrozenEncoder.encode
    monkeypatch.setattr(FrozenEncoder, "encode", lambda *args: encoded.append(encode(*args)))
    min(grid.glob(".polyphony/frozen/tokens/*")).unlink()
    run_stages(grid, "extract_frozen", "extract_frozen")
    assert len(encoded) == 1
    assert hashes(grid / "outputs") == hashes(trained_grid / "outputs")
    change_params(grid, {"data.split": 2, "seed": 1})
    run_stages(grid, "prepare")
    assert len(encoded) == 1
    change_params(grid, {"frozen.stride": 2})
    run_stages(grid, "extract_frozen", "extract_frozen")
    assert len(encoded) == 1 + 7


def test_two_processes_compute_what_one_does(trained_grid, grid):
    change_params(grid, {"compute.processes": 2})
    shutil.rmtree(grid / ".polyphony")
    for stage in ("extract_frozen", "extract_features"):
        clear_outputs(grid, stage)
        shell(grid, sys.executable, "-m", f"stages.{stage}")
    assert hashes(grid / "outputs") == hashes(trained_grid / "outputs")


def test_training_resumes_to_the_same_bytes(trained_grid, grid, monkeypatch):
    change_params(grid, {"compute.checkpoint_seconds": 0})
    stop_at(monkeypatch, grid, "train_backbone", 5)
    taken = count_steps(monkeypatch)
    run_stages(grid, "train_backbone", "train_backbone")
    assert taken[0] == 5
    assert hashes(grid / "outputs") == hashes(trained_grid / "outputs")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"backbone.training.max_steps": 5}, "backbone.training is a param of adh_vit"),
        ({"condition.blocks": "auto"}, "residual needs condition.blocks"),
    ],
)
def test_params_that_would_be_passed_over_are_refused(changes, message):
    with pytest.raises(PolyphonyError, match=message):
        preset("cpu", changes)
