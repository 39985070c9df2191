"""Projects as users drive them: through `polyphony init` and DVC."""

import json
import shutil
import zipfile

import pytest
from projects import (
    ROOT,
    TINY_FEATURES,
    attempt,
    change_params,
    commit,
    edit,
    hashes,
    make_project,
    metrics,
    shell,
    stages_run,
)
from samples import feature_dataset, numbered_video

from polyphony.cli import main
from polyphony.config.params import preset, read_params
from polyphony.files import write_text
from polyphony.project.create import choose_params, create
from polyphony.project.sweep import all_splits


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dvc")
    data = feature_dataset(folder / "my $(data)")
    create(folder / "project", choose_params(data, None, TINY_FEATURES)[1])
    assert len(stages_run(shell(folder / "project", "dvc", "repro"))) == 12
    commit(folder / "project")
    return folder / "project"


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "project")


def test_a_second_run_does_nothing_and_an_experiment_is_easy_to_read(copy):
    assert stages_run(shell(copy, "dvc", "repro")) == []
    assert shell(copy, "git", "status", "--porcelain") == ""
    output = shell(copy, "dvc", "exp", "run", "-S", "diffusion.sampling_steps=50")
    assert stages_run(output) == ["assemble", "evaluate"]
    difference = shell(copy, "dvc", "metrics", "diff")
    assert "mean.average" in difference
    assert "tested_on" not in difference
    header = shell(copy, "dvc", "metrics", "show").splitlines()[0]
    assert len(header) <= 200
    assert header.split()[1:3] == ["mean.accuracy", "mean.average"]
    # Against the commit that `init` made, every score and input has changed.
    table = shell(copy, "dvc", "exp", "show", "--only-changed", "--csv", "--num", "2")
    assert len(table.splitlines()[0].split(",")) <= 30
    shell(copy, "dvc", "plots", "show")
    assert "Stage 3 loss" in (copy / "dvc_plots/index.html").read_text()


def test_a_clone_pulls_everything_and_reruns_nothing(copy, tmp_path):
    shell(copy, "dvc", "remote", "add", "--default", "store", tmp_path / "store")
    shell(copy, "git", "commit", "--all", "--message", "Add a remote")
    shell(copy, "dvc", "push")
    shell(tmp_path, "git", "clone", copy, clone := tmp_path / "clone")
    shell(clone, "dvc", "pull")
    assert hashes(clone / "outputs") == hashes(copy / "outputs")

    assert stages_run(shell(clone, "dvc", "repro")) == []


def test_a_new_test_video_retrains_nothing(copy, tmp_path):
    data = shutil.copytree(read_params(copy / "params.yaml").data.path, tmp_path / "data")
    for folder in ("features", "groundTruth/left", "groundTruth/right"):
        (file,) = (data / folder).glob("p0_take1.*")
        shutil.copy(file, file.with_stem("new"))
    with (data / "splits/test.split1.bundle").open("a") as bundle:
        bundle.write("new.txt\n")
    change_params(copy, {"data.path": str(data)})
    assert stages_run(shell(copy, "dvc", "repro")) == [
        "prepare",
        "extract_frozen",
        "extract_test_features",
        "evaluate",
        "evaluate_live",
    ]
    assert "tested_on" in shell(copy, "dvc", "metrics", "diff")
    assert "new" in metrics(copy, "videos")


def test_going_back_to_earlier_params_trains_nothing_despite_half_written_records(copy):
    model = hashes(copy / "outputs/model")
    change_params(copy, {"seed": 1})
    shell(copy, "dvc", "repro", "train_segmenter")
    assert hashes(copy / "outputs/model") == model

    shell(copy, "git", "checkout", "params.yaml")
    for run in (copy / ".dvc/cache/runs").glob("*/*"):
        (run / ".half.tmp").touch()
    assert stages_run(shell(copy, "dvc", "repro")) == []
    assert hashes(copy / "outputs/model") == model


@pytest.mark.parametrize("last_text", ["  cm", "hash: md"])
def test_upgrade_mends_a_half_written_lock(copy, last_text):
    shell(copy, "dvc", "repro")
    whole = (copy / "dvc.lock").read_text()
    (copy / "dvc.lock").write_text(whole[: whole.index(last_text) + len(last_text)])
    (copy / ".dvc/tmp/rwlock").write_text("")
    assert attempt(copy, "dvc", "repro").returncode
    assert "will rerun nothing" in shell(copy, "polyphony", "upgrade")
    assert (copy / "dvc.lock").read_text() == whole


def test_a_sweep_gives_no_mean_over_different_settings(copy):
    table = shell(copy, "polyphony", "sweep", "diffusion.sampling_steps", "1", "2")
    rows = [line.split()[0] for line in table.splitlines()[1:]]
    assert rows == ["diffusion.sampling_steps=1", "diffusion.sampling_steps=2"]


def test_three_people_make_three_folds(tmp_path, monkeypatch):
    data = feature_dataset(tmp_path / "data")
    shutil.rmtree(data / "splits")
    changes = {"data.path": str(data), "data.group": "^[^_]+"}
    monkeypatch.chdir(make_project(tmp_path / "project", "features", changes))
    assert all_splits() == ["1", "2", "3"]
    with pytest.raises(SystemExit, match="split 4 needs at least 4"):
        main(["sweep", "data.split", "1", "4"])


def test_cross_validation_runs_every_split(copy):
    result = json.loads(shell(copy, "polyphony", "crossval", "--json"))
    first, second = (result["runs"][split]["mean"]["average"] for split in "12")
    assert first == metrics(copy)["mean"]["average"] != second
    assert result["mean"]["mean"]["average"] == pytest.approx((first + second) / 2, abs=1e-3)
    assert result["std"]["mean"]["average"] == pytest.approx(abs(first - second) / 2**0.5, abs=1e-3)
    assert shell(copy, "git", "status", "--porcelain") == ""


def test_own_data_never_gets_the_demos_settings(tmp_path):
    numbered_video(tmp_path / "videos/a.mp4", 2)
    write_text(tmp_path / "groundTruth/a.txt", "a\na\n")
    name, params = choose_params(tmp_path, None, {})
    assert name in ("cpu", "gpu")
    assert (params.backbone, params.generate) == (preset(name).backbone, {})
    assert choose_params(tmp_path, "demo", {})[1].generate == {}


def test_init_overwrites_nothing_and_stays_out_of_the_dataset(tmp_path):
    data = feature_dataset(tmp_path / "data")
    for folder, message in ((tmp_path, "not empty"), (data / "project", "inside the dataset")):
        with pytest.raises(SystemExit, match=message):
            main(["init", str(folder), "--data", str(data)])
    main(["init", str(tmp_path / "demo")])
    assert read_params(tmp_path / "demo/params.yaml") == preset("demo")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("params.yaml", "  eta:", "  etta: 0\n  eta:", "diffusion.etta is not a param"),
        ("params.yaml", "  workers:", "  worker:", "compute.worker is not a param"),
        ("dvc.yaml", "{format_version: 2}", "{format_version: 1}", "run `polyphony upgrade`"),
        ("dvc.yaml", "{format_version: 2}", "{format_version: 99}", "a newer Polyphony"),
    ],
)
def test_a_project_that_cannot_run_says_so_before_anything_is_deleted(
    copy, file, old, new, message
):
    before = hashes(copy / "outputs")
    change_params(copy, {"seed": 1})
    edit(copy / file, old, new)
    done = attempt(copy, "dvc", "repro", "train_segmenter")
    assert done.returncode
    assert message in done.stderr
    assert hashes(copy / "outputs") == before


def test_the_wheel_carries_the_repositorys_own_pipeline(tmp_path):
    shell(ROOT, "python", "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        for file in ("dvc.yaml", "stages/evaluate.py"):
            assert wheel.read(f"polyphony/template/{file}") == (ROOT / file).read_bytes()
        assert {
            "polyphony/report/viewer/player.js",
            "polyphony/config/presets/cpu.yaml",
            "polyphony/versions/release.json",
        } < {*wheel.namelist()}
