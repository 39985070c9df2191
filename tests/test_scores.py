import json
import subprocess
import sys
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import lines

from polyphony import PolyphonyError
from polyphony.cli import main
from polyphony.evaluation.folders import score_folders
from polyphony.evaluation.recognition import top_accuracy
from polyphony.evaluation.scores import score, score_stream
from polyphony.files import write_text
from polyphony.model.decoding.filters import mode_filter, purge

sequences = st.lists(st.tuples(st.integers(0, 3), st.integers(1, 9)), min_size=1, max_size=12).map(
    lambda pieces: np.repeat(*zip(*pieces, strict=True))
)
pairs = st.tuples(sequences, sequences).map(lambda p: (p[0], np.resize(p[1], len(p[0]))))


def segments_by_definition(labels, background):
    found, start = [], 0
    for label, run in groupby(labels):
        stop = start + len(list(run))
        found.append((label, start, stop - (stop == len(labels))))
        start = stop
    return [segment for segment in found if segment[0] not in background]


def f1_by_definition(videos, overlap, background):
    hits = total = 0
    for truth, prediction in videos:
        true, said = (segments_by_definition(x, background) for x in (truth, prediction))
        matched = set()
        for label, start, stop in said if true else []:
            ious = [
                (
                    (min(stop, b) - max(start, a)) / joint
                    if (joint := max(stop, b) - min(start, a))
                    else 1
                )
                * (label == other)
                for other, a, b in true
            ]
            if max(ious) >= overlap / 100:
                matched.add(np.argmax(ious))
        hits, total = hits + len(matched), total + len(true) + len(said)
    return 200 * hits / total if total else 100


@given(st.lists(pairs, min_size=1, max_size=4), st.sets(st.integers(0, 1)))
def test_f1_follows_its_definition(videos, background):
    scores = score_stream(*zip(*videos, strict=True), background)
    for overlap in (10, 25, 50):
        assert scores[f"f1_{overlap}"] == pytest.approx(
            f1_by_definition(videos, overlap, background)
        )


@given(st.lists(sequences, min_size=1, max_size=4), st.sets(st.integers(0, 3)))
def test_a_perfect_prediction_scores_100(videos, background):
    assert set(score_stream(videos, videos, background).values()) == {100}


@given(pairs, st.integers(0, 100))
def test_unlabelled_frames_are_cut_out(pair, place):
    truth, prediction = pair
    place %= len(truth)
    padded = np.insert(truth, place, [-1, -1]), np.insert(prediction, place, [2, 3])
    assert score_stream([padded[0]], [padded[1]]) == score_stream([truth], [prediction])


def test_edit_accuracy_and_coordination_by_hand():
    truth = np.array([[0, 0, 1, 1, 2, 2], [0, 0, 1, 2, 1, 1]])
    prediction = np.array([[0, 0, 0, 0, 2, 2], [0, 0, 1, 2, 1, 0]])
    scores = score([truth], [prediction], ["left", "right"])
    assert scores["left"]["accuracy"] == pytest.approx(200 / 3)
    assert scores["left"]["edit"] == pytest.approx(200 / 3)
    assert scores["right"]["edit"] == pytest.approx(80)
    assert scores["coordination"] == pytest.approx({"symmetric": 200 / 3, "asymmetric": 100 / 3})


def test_top_accuracy_counts_an_unseen_class_as_wrong():
    logits = np.tile(np.arange(6.0)[:, None], (1, 1, 5))
    scores = top_accuracy([(logits, np.array([[5, 1, 0, 9, -1]]))], ["action"])
    assert scores["action"] == {"top1": 25, "top5": 50}


@pytest.fixture
def folders(tmp_path):
    write_text(tmp_path / "truth" / "a.1.txt", "0 3 background\r\n4 9 take_cup\r\n")
    words = lines([0] * 5 + [1] * 7).replace("\n", " ").strip()
    write_text(tmp_path / "said" / "a.1", f"### Frame level recognition: ###\n{words}")
    return tmp_path / "truth", tmp_path / "said"


def test_the_command_reads_each_format(folders, capsys):
    main(["score", *map(str, folders), "--background", "background", "--json"])
    scores = json.loads(capsys.readouterr().out)
    assert scores["action"] == scores["mean"]
    assert (scores["mean"]["accuracy"], scores["mean"]["f1_50"]) == (90, 100)


def test_folders_that_sort_videos_are_no_streams_and_other_exports_are_ignored(tmp_path):
    for name in ("truth/day1/a.txt", "truth/day2/b.txt", "said/day1/a.txt", "said/day1/a.vtt"):
        write_text(tmp_path / name, lines([0, 1, 1]))
    scores, predicted, true = score_folders(tmp_path / "truth", tmp_path / "said")
    assert (scores["action"]["accuracy"], predicted, true) == (100, 1, 2)


def test_scoring_refuses_what_does_not_match(folders):
    with pytest.raises(PolyphonyError, match="closest: 'background'"):
        score_folders(*folders, ["backgrund"])
    write_text(folders[0] / "a.1.txt", lines([0] * 30))
    with pytest.raises(PolyphonyError, match=r"12 frames, but .* has 30"):
        score_folders(*folders)


def test_scoring_never_imports_torch(folders):
    code = "import sys, polyphony.cli as c; c.main(sys.argv[1:]); assert 'torch' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code, "score", *folders], capture_output=True)
    assert done.returncode == 0, done.stderr


@given(sequences, st.integers(1, 5))
def test_purging_leaves_no_short_segment_and_keeps_the_long(labels, longest):
    purged, long = purge(labels, longest), np.zeros(len(labels), bool)
    for _, start, stop in segments_by_definition([*labels, -1], [-1]):
        long[start:stop] = stop - start > longest
    assert (purged[long] == labels[long]).all()
    assert not long.any() or min(len(list(run)) for _, run in groupby(purged)) > longest


@given(sequences, st.integers(1, 8))
def test_the_mode_filter_takes_the_most_common_label(labels, width):
    padded = np.pad(labels, width, "symmetric")
    starts = np.arange(len(labels)) + width - width // 2
    expected = [np.bincount(padded[start : start + width]).argmax() for start in starts]
    assert mode_filter(labels, width).tolist() == expected


def test_a_hand_with_no_labelled_frames_has_no_score():
    truth = np.array([[0, 0, 1, 1], [-1, -1, -1, -1]])
    scores = score([truth], [np.zeros((2, 4), int)], ["left", "right"])
    assert list(scores) == ["left", "mean"]
    assert scores["mean"] == scores["left"]


def test_numbered_lines_from_1_score_as_plain_ones(tmp_path):
    labels = ["a"] * 9 + ["b"] * 7
    write_text(tmp_path / "true/v.txt", "".join(f"{i}\t{x}\n" for i, x in enumerate(labels, 1)))
    write_text(tmp_path / "said/v.txt", "\n".join(labels))
    scores, _, _ = score_folders(tmp_path / "true", tmp_path / "said")
    assert scores["mean"]["average"] == 100
