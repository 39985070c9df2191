"""The time study, scoring in any format, and how far predictions can be trusted."""

import json
import shutil
import statistics
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest
from projects import metrics
from samples import numbered_video

import polyphony
from polyphony.cli import main
from polyphony.data.timeline import Timeline
from polyphony.files import write_text
from polyphony.model.decoding.calibration import Calibration
from polyphony.study.errors import study_errors
from polyphony.study.times import Study
from polyphony.video.source import decode_frames

HEADER = "video,hand,start (s),end (s),action\n"


def study(tmp_path, rows, *options):
    write_text(
        tmp_path / "labels.csv", HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows)
    )
    main(["study", str(tmp_path / "labels.csv"), "--out", str(tmp_path / "out"), *options])
    return {
        path.stem: pd.read_csv(path, keep_default_na=False) for path in tmp_path.glob("out/*.csv")
    }


def test_the_figures_equal_a_count_made_millisecond_by_millisecond(tmp_path):
    random = np.random.default_rng(0)
    rows = []
    busy = defaultdict(Counter)
    lengths = defaultdict(list)
    for video in ("ann_1", "ann_2", "bo_1"):
        for hand in ("left", "right"):
            end = 0
            for _ in range(30):
                start = end + int(random.integers(50, 900))
                end = start + int(random.integers(100, 2000))
                label = str(random.choice(["cut", "sew", "=tie"]))
                rows.append((video, hand, start / 1000, end / 1000, label))
                busy[video].update(range(start, end))
                lengths[video, hand, label.replace("=", "'=")].append((end - start) / 1000)
    tables = study(tmp_path, rows, "-S", "data.group=^[^_]+")
    times = tables["times"].set_index(["video", "stream", "label"])
    assert list(times.columns[:3]) == ["count", "total_s", "mean_s"]
    for key, own in lengths.items():
        share = 100 * sum(own) / ((max(busy[key[0]]) + 1) / 1000)
        expected = [
            len(own),
            sum(own),
            statistics.mean(own),
            statistics.stdev(own),
            min(own),
            max(own),
            share,
        ]
        assert times.loc[key].astype(float).tolist() == pytest.approx(expected, abs=1e-3)
    for video, hands in tables["hands"].set_index("video").iterrows():
        working = Counter(busy[video].values())
        neither = max(busy[video]) + 1 - len(busy[video])
        expected = [working[2] / 1000, working[1] / 1000, neither / 1000]
        assert hands[["both_s", "one_s", "neither_s"]].tolist() == pytest.approx(expected, abs=1e-3)
    totals = tables["totals"].set_index(["group", "stream", "label"])
    of_ann = lengths["ann_1", "left", "cut"] + lengths["ann_2", "left", "cut"]
    assert totals.total_s["ann", "left", "cut"] == pytest.approx(sum(of_ann), abs=1e-3)


def test_cycles_that_differ_are_named(tmp_path):
    cycles = ["abc", "abc", "ac", "abbc", "acb", "abcd", "ABC", "abc", "ab"]
    rows = []
    now = 0
    for step in "".join(cycles):
        seconds = 4 if step.isupper() else 1
        rows.append(("v", "right", now, now + seconds - 0.5, step.lower()))
        now += seconds
    found = study(tmp_path, rows, "--cycle", "A")["cycles"]
    assert found.duration_s.tolist() == [3, 3, 2, 4, 3, 4, 12, 3, 1.5]
    columns = ["skipped", "repeated", "extra", "reordered", "long", "unfinished"]
    remarks = [{key: row[key] for key in columns if row[key]} for _, row in found.iterrows()]
    assert remarks == [
        *({}, {}, {"skipped": "b"}, {"repeated": "b"}, {"reordered": True}, {"extra": "d"}),
        *({"long": True}, {}, {"unfinished": True}),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--cycle", "cutt"], "closest: 'cut'"), (["--idle", "rest"], "no class 'rest'")],
)
def test_a_wrong_name_is_refused(tmp_path, options, message):
    with pytest.raises(SystemExit, match=message):
        study(tmp_path, [("v", "left", 0.5, 1.5, "cut")], *options)


def test_a_study_needs_a_rate_and_overwrites_nothing_of_ones_own(tmp_path):
    write_text(tmp_path / "labels/v.txt", "a\n" * 10 + "b\n" * 5)
    command = ["study", str(tmp_path / "labels"), "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match=r"data\.label_fps"):
        main(command)
    write_text(tmp_path / "out/times.csv", "mine")
    with pytest.raises(SystemExit, match="is no study's"):
        main([*command, "-S", "data.label_fps=5"])
    (tmp_path / "out/times.csv").unlink()
    for _ in range(2):
        main([*command, "-S", "data.label_fps=5"])
    assert pd.read_csv(tmp_path / "out/times.csv").total_s.tolist() == [2, 1]


@pytest.fixture
def predicted(trained_grid, tmp_path):
    videos = [
        trained_grid / f"outputs/demo/videos/{name}.mp4" for name in metrics(trained_grid, "videos")
    ]
    model = shutil.copytree(trained_grid / "outputs/model", tmp_path / "model")
    formats = ["--format", "csv", "json", "eaf", "txt"]
    main(
        [
            "predict",
            *map(str, videos),
            "--model",
            str(model),
            "--out",
            str(tmp_path / "said"),
            *formats,
        ]
    )
    return tmp_path / "said"


def test_every_format_scores_as_evaluate_did(trained_grid, predicted, tmp_path, capsys):
    def scored(truth, said):
        capsys.readouterr()
        main(["score", str(truth), str(said), "--json"])
        return json.loads(capsys.readouterr().out)["mean"]

    demo = trained_grid / "outputs/demo"
    expected = pytest.approx(metrics(trained_grid)["mean"], abs=1e-3)
    for suffix in ("csv", "json", "eaf"):
        for file in predicted.glob(f"*.{suffix}"):
            write_text(tmp_path / suffix / file.name, file.read_text())
        assert scored(demo, tmp_path / suffix) == expected
    assert scored(trained_grid, predicted) == expected
    main(["check", str(demo), "--no-estimate", "--segments", str(tmp_path / "truth.csv")])
    assert scored(tmp_path / "truth.csv", tmp_path / "csv") == expected
    assert (
        scored(shutil.copytree(demo / "groundTruth", tmp_path / "frames"), tmp_path / "json")
        == expected
    )
    with pytest.raises(SystemExit, match="no video gives their rate"):
        scored(tmp_path / "frames", tmp_path / "eaf")


def test_a_study_of_predictions_counts_each_once_and_shows_the_models_errors(
    trained_grid, predicted
):
    name = next(iter(metrics(trained_grid, "videos")))
    corrected = predicted / f"{name}.eaf"
    label = pd.read_csv(predicted / f"{name}.csv").label[0]
    write_text(corrected, corrected.read_text().replace(f">{label}<", ">mended<"))
    for _ in range(2):
        main(["study", str(predicted), "--out", str(predicted / "study")])
    times = pd.read_csv(predicted / "study/times.csv")
    assert times.groupby(["video", "stream"]).total_s.sum().tolist() == pytest.approx(
        [5] * 4, abs=0.01
    )
    assert set(times.video[times.label == "mended"]) == {name}
    page = (predicted / "study/index.html").read_text()
    assert "The model was tried on 2 test videos" in page
    assert len(list(predicted.glob("study/previews/*.mp4"))) == 2


def test_a_corrected_time_counts_though_its_frame_number_was_left(tmp_path, capsys):
    header = "stream,label,start_s,end_s,start_frame,end_frame,confidence\n"
    for name, change in (("said", 2.0), ("truth", 8.0)):
        rows = f"action,pick,0.0,{change},0,19,0.9\naction,fit,{change},10.0,20,99,0.9\n"
        write_text(tmp_path / name / "v.csv", header + rows)
    main(["score", str(tmp_path / "truth"), str(tmp_path / "said"), "--json"])
    assert json.loads(capsys.readouterr().out)["mean"]["accuracy"] == pytest.approx(40)


def test_one_broken_marker_or_an_early_hand_leaves_the_other_cycles_usual(tmp_path):
    rows = [("v0", "left", 0.5, 0.8, "pick")]
    for video in ("v0", "v1", "v2"):
        rows += [(video, "left", 1, 2, "pick"), (video, "left", 2, 9, "fit")]
        rows.append((video, "right", 0.96, 5, "hold"))
    found = study(tmp_path, rows, "--cycle", "pick")["cycles"]
    assert found.skipped.tolist() == ["fit (left), hold (right)", "", "", ""]
    assert not found.long.any()


def test_errors_are_those_of_the_same_figures():
    truth = {"a": np.array([[0, 1, 1, 0, 1, 1]]), "b": np.array([[0, 0, 0, 0, 1, 1]])}
    said = {"a": np.array([[0, 1, 1, 1, 1, 1]]), "b": np.array([[0, 0, 0, 0, 0, 0]])}
    timelines = dict.fromkeys(truth, Timeline.regular(6, 1))
    errors = study_errors(
        *(Study(["hand"], ["idle", "cut"], [0], own, timelines) for own in (truth, said))
    )
    cut = errors["actions"][1]
    assert (cut["count"], cut["count_error"], cut["total_s"], cut["total_s_error"]) == (
        1.5,
        1,
        3,
        1.5,
    )
    assert (cut["mean_s"], cut["mean_s_error"], cut["cycle_s"], cut["cycle_s_error"]) == (
        2,
        3,
        3,
        None,
    )
    assert errors["hand_errors"]["one_s"] == 1.5


def test_calibration_mends_a_model_that_is_too_sure():
    random = np.random.default_rng(0)

    def video():
        chance = random.uniform(0.3, 0.95, 2000)
        labels = np.arange(2000) % 2
        truth = np.where(random.random(2000) < chance, labels, 2)
        too_sure = chance**3 / (chance**3 + (1 - chance) ** 3)
        return [values.repeat(5) for values in (too_sure, labels, truth, chance)]

    calibration = Calibration.fit([video()[:3]])
    too_sure, labels, _, chance = video()
    assert np.abs(too_sure - chance).mean() > 0.1
    assert np.abs(calibration(too_sure, labels) - chance).mean() < 0.03


def test_unfamiliar_video_is_flagged_in_the_files(trained_grid, tmp_path, capsys):
    model = polyphony.load(trained_grid)
    video = trained_grid / f"outputs/demo/videos/{next(iter(metrics(trained_grid, 'videos')))}.mp4"
    pixels = np.stack([frame.picture.to_ndarray(format="rgb24") for frame in decode_frames(video)])
    assert not model.predict(video).unfamiliar
    assert model.predict(np.zeros_like(pixels), fps=20).unfamiliar

    numbered_video(tmp_path / "new/other.mp4")
    shutil.copy(video, tmp_path / "new/usual.mp4")
    options = ["--out", str(tmp_path / "new"), "--format", "json", "vtt", "eaf", "html"]
    for _ in range(2):
        main(
            [
                "predict",
                str(tmp_path / "new"),
                "--model",
                str(shutil.copytree(model.path, tmp_path / "m", dirs_exist_ok=True)),
                *options,
            ]
        )
    assert "other: unfamiliar" in capsys.readouterr().err
    summary = pd.read_csv(tmp_path / "new/summary.tsv", sep="\t", index_col="video")
    assert summary.unfamiliar.to_dict() == {"other": True, "usual": False}
    assert json.loads((tmp_path / "new/other.json").read_text())["unfamiliar"]
    for suffix in ("vtt", "eaf", "html"):
        flagged = [
            path.stem
            for path in tmp_path.glob(f"new/*.{suffix}")
            if "Unfamiliar video:" in path.read_text()
        ]
        assert flagged == ["other"]
