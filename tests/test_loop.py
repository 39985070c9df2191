"""Label a little, train, correct, retrain."""

import contextlib
import json
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from projects import ROOT, SHORT_GRID, TINY_FEATURES, change_params, metrics, run_stages, shell
from safetensors.numpy import load_file
from samples import CLASSES, feature_dataset, read_dataset

import polyphony
from polyphony import PolyphonyError
from polyphony.cli import main
from polyphony.config.params import read_params
from polyphony.demo.film import generate
from polyphony.demo.params import Demo
from polyphony.evaluation.disputes import disputes_in
from polyphony.files import write_text
from polyphony.model.frozen.component import FrozenEncoder

SMALL = [part for key, value in SHORT_GRID.items() for part in ("-S", f"{key}={json.dumps(value)}")]
FROZEN = {"backbone.schedule": {"learning_rate": 1e-12, "max_steps": 2}, "live.enabled": False}


def guides_files(folder):
    """The demo's videos under people's names, and a spreadsheet for the first five."""
    generate(folder / "demo", Demo(videos=10, seconds=3))
    main(["check", str(folder / "demo"), "--no-estimate", "--segments", str(folder / "read.csv")])
    places = [f"workshop/videos/{name}" for name in ("anna_1", "anna_2", "ben_1", "cy_1", "dan_1")]
    places += ["round2/eve_1", "round2/fay_1", "round3/gil_1", "round3/hal_1", "tomorrow"]
    names = {}
    for video, place in zip(sorted(folder.glob("demo/videos/*")), places, strict=True):
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        video.rename(folder / f"{place}.mp4")
        if place.startswith("workshop"):
            names[video.stem] = place.rpartition("/")[2]
    table = pd.read_csv(folder / "read.csv")
    table = table.assign(video=table.video.map(names)).dropna()
    write_text(folder / "workshop/annotations/labels.csv", table.to_csv(index=False))


def test_the_guide_goes_round_twice(tmp_path, monkeypatch, capsys):
    guides_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    encoded = []
    encode = FrozenEncoder.encode
    monkeypatch.setattr(FrozenEncoder, "encode", lambda *args: encoded.append(encode(*args)))
    rounds = []

    def repro():
        encoded.clear()
        run_stages(project)
        learned = json.loads((project / "outputs/model/inference.json").read_text())["trained_on"]
        rounds.append((metrics(project, "headline")["tested_on"], len(learned), len(encoded)))

    project = tmp_path / "my-project"
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/own-data.md").read_text())
    for line in "".join(blocks).splitlines():
        program, *arguments = shlex.split(line)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        elif program == "polyphony":
            is_new = arguments[:2] in (["init", "my-project"], ["check", "workshop"])
            main(arguments + SMALL * is_new)
        elif line == "dvc repro":  # In this process, which is far quicker.
            repro()
        elif line.startswith("dvc exp run -S"):
            change_params(project, dict([arguments[-1].split("=")]))
            repro()
        elif line != "dvc metrics diff":
            shell(".", "bash", "-c", line)

    tested_on, learned, described = zip(*rounds, strict=True)
    assert tested_on == (tested_on[0],) * 3 + ("nothing",)
    assert np.diff(learned[:3]).tolist() == [2, 2]
    assert learned[3] == 9
    assert described == (5, 2, 2, 0)
    printed = capsys.readouterr().out
    assert "with no correction: annotations/eve_1.eaf" in printed
    assert re.search(r"will take about \d+ min on cpu, and \d+ MB of disk", printed)
    assert '"hal_1": train' in shell(project, "git", "show", "HEAD:roles.yaml")
    assert pd.read_csv(project / "today/study/times.csv").total_s.sum() == pytest.approx(
        6, abs=0.01
    )


@pytest.fixture
def elsewhere(trained_grid, tmp_path):
    """Other videos, in which one class has a new name and one is missing."""
    generate(tmp_path / "data", Demo(videos=3, seconds=3, seed=5))
    (tmp_path / "data/mapping.txt").unlink()
    for file in tmp_path.glob("data/groundTruth/*/*.txt"):
        write_text(file, "IDLE\n" * 20 + "wave\n" * (len(file.read_text().split()) - 20))
    return tmp_path / "data"


def test_a_model_goes_on_from_another_with_its_classes_matched_by_name(
    trained_grid, elsewhere, tmp_path
):
    old = polyphony.load(trained_grid)
    new = polyphony.train(elsewhere, tmp_path / "new", init=old, params=FROZEN, quiet=True)
    assert new.classes == [*old.classes, "wave"]
    for name in ("motion.head.weight", "attention.queries"):
        before, after = (dict(m._backbone._network.named_parameters())[name] for m in (old, new))
        if "head" in name:
            after = after.unflatten(1, (2, -1))[:, :, :-1].flatten(1, 2)
        np.testing.assert_allclose(after.detach(), before.detach(), atol=1e-6)
    learned = [
        json.loads((m.path / "inference.json").read_text())["trained_on"] for m in (old, new)
    ]
    assert set(learned[0]) < set(learned[1])


@pytest.mark.parametrize("kind", ["adh_vit", "features"])
def test_the_other_kinds_go_on_from_a_model_too(kind, trained, elsewhere, tmp_path):
    part, data, start = "backbone", elsewhere, trained
    still = {"backbone.training": {"learning_rate": 1e-12, "head_learning_rate": 1e-12}}
    if kind == "features":
        part, start = "segmenter", tmp_path / "old"
        polyphony.train(feature_dataset(tmp_path / "a"), start, params=TINY_FEATURES, quiet=True)
        data = feature_dataset(tmp_path / "b", classes=[*CLASSES[:2], "stir"])
        still = {"diffusion.training.learning_rate": 1e-12, "seed": 1}
    polyphony.train(data, tmp_path / "new", init=start, params=still, quiet=True)
    files = [
        folder / f"outputs/model/{part}/weights.safetensors" for folder in (start, tmp_path / "new")
    ]
    before, after = map(load_file, files)
    assert any(before[name].shape != after[name].shape for name in before)
    for name, weight in before.items():
        np.testing.assert_allclose(after[name][tuple(map(slice, weight.shape))], weight, atol=1e-5)


def test_no_score_is_given_on_a_video_that_the_first_model_learned(trained_grid, tmp_path):
    data = shutil.copytree(trained_grid / "outputs/demo", tmp_path / "data")
    command = ["init", str(tmp_path / "new"), "--data", str(data), "--from", str(trained_grid)]
    learned = min(trained_grid.glob("outputs/labels/training/*.npy")).stem
    write_text(data / "splits/test.txt", learned)
    with pytest.raises(SystemExit, match=f"trained on the test videos {learned}"):
        main(command)

    shutil.rmtree(data / "splits")
    main([*command, "--no-estimate"])
    assert read_params(tmp_path / "new/params.yaml").start.model == "start"
    assert "start.dvc" in shell(tmp_path / "new", "git", "ls-files")
    tested = re.findall(r'"(\w+)": test', (tmp_path / "new/roles.yaml").read_text())
    assert tested
    assert set(tested) <= set(metrics(trained_grid, "videos"))


def test_a_model_of_another_shape_is_refused(trained_grid, elsewhere, tmp_path):
    wider = {"backbone.network.width": 24}
    with pytest.raises(PolyphonyError, match=r"start\.model has another backbone\.network"):
        polyphony.train(elsewhere, tmp_path / "new", init=trained_grid, params=wider, quiet=True)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("frozen.model=mobilenetv3_lage_100", "closest: 'mobilenetv3_large_100'"),
        ("frozen.weights=/no/such/file", "no such file"),
    ],
)
def test_weights_that_cannot_load_stop_init(elsewhere, tmp_path, setting, message):
    with pytest.raises(SystemExit, match=message):
        main(
            [
                "init",
                str(tmp_path / "new"),
                "--data",
                str(elsewhere),
                "--preset",
                "cpu",
                "-S",
                setting,
            ]
        )
    assert not (tmp_path / "new").exists()


def test_two_cameras_give_one_answer(trained_grid, tmp_path):
    project = shutil.copytree(trained_grid, tmp_path / "project")
    change_params(project, {"data.camera": r"cam\d"})
    run_stages(project, "assemble", "assemble")
    views = [
        shutil.copy(project / f"outputs/demo/videos/take0{n}.mp4", tmp_path / f"a_cam{n}.mp4")
        for n in (1, 2)
    ]
    main(
        [
            "predict",
            *map(str, views),
            "--join",
            "--model",
            str(project),
            "--out",
            str(tmp_path / "out"),
        ]
    )
    model = polyphony.load(project)
    joined = model.predict_views(views)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/a.csv"), joined.to_dataframe())
    apart = [model.predict(view).probabilities for view in views]
    np.testing.assert_allclose(joined.probabilities, np.mean(apart, 0), atol=1e-6)
    with pytest.raises(PolyphonyError, match="not views of one recording"):
        model.predict_views([np.zeros((n, 32, 32, 3), np.uint8) for n in (5, 30)], fps=10)


def test_a_wrong_label_is_the_most_disputed(trained_grid):
    truth = np.repeat([[0, 1, 2, 1]], 10, axis=1)
    logits = 3.0 * np.eye(3)[truth].transpose(0, 2, 1)
    labelled = np.repeat([[0, 1, 0, -1]], 10, axis=1)
    worst = max(disputes_in("v", logits, labelled), key=lambda dispute: dispute.doubt)
    assert worst == ("v", 0, 20, 30, 0, 2, pytest.approx(3))
    listed = pd.read_csv(trained_grid / "outputs/report/disputes.csv")
    assert listed.doubt.is_monotonic_decreasing
    assert set(listed.video).isdisjoint(metrics(trained_grid, "videos"))


def test_an_export_reads_as_a_dataset_of_features(trained_grid, tmp_path):
    with contextlib.chdir(trained_grid):
        main(["export", "--out", str(tmp_path / "out")])
    dataset = read_dataset(tmp_path / "out")
    assert dataset.problems.messages == []
    tested = [name for name, role in dataset.roles.items() if role == "test"]
    assert tested == list(metrics(trained_grid, "videos"))
    logits = np.load(trained_grid / f"outputs/features/test/logits/{tested[0]}.npy")
    features = np.load(tmp_path / f"out/features/{tested[0]}.npy")
    np.testing.assert_array_equal(features[-logits.shape[1] :], logits[-1])
