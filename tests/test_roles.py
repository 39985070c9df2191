"""Who trains and who tests, as a dataset grows; and labels as people keep them."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import feature_dataset, label_sequence, prediction_of

from polyphony import PolyphonyError
from polyphony.data.account import Account
from polyphony.data.dataset import Dataset, History
from polyphony.data.names import VideoNames
from polyphony.data.params import Data
from polyphony.data.roles import RecordedRoles
from polyphony.data.splits import Splitter
from polyphony.data.timeline import Timeline
from polyphony.files import sha256, write_array, write_text
from polyphony.report.exports import EXPORTERS

BY_PERSON = {"group": "^[^_]+"}


def deal(names, recorded=None, model_labelled=(), **settings):
    account = Account()
    record = recorded or RecordedRoles()
    arguments = (VideoNames(names), [], record, account, model_labelled, [], [])
    roles, record = Splitter(Data(**settings), names, *arguments).assign()
    account.raise_any()
    return roles, record, " ".join(account.notes)


def having(roles, wanted):
    return {name for name, role in roles.items() if role == wanted}


def read(root, history=None, **settings):
    dataset = Dataset(Data(path=str(root), feature_fps=10, **settings), history)
    dataset.align(dataset.read_features()[1])
    dataset.problems.raise_any()
    return dataset


def notes(dataset):
    return "\n".join(dataset.notes)


@pytest.fixture
def data(tmp_path):
    root = feature_dataset(tmp_path / "data")
    shutil.rmtree(root / "splits")
    return root


def add_video(root, name, frames=50):
    write_array(
        root / f"features/{name}.npy",
        np.random.default_rng(list(name.encode())).random((6, frames)),
    )


def predict_into(root, name, kind):
    add_video(root, name)
    labels = np.stack([label_sequence(50, 7), label_sequence(50, 8)])
    classes = ["background", "take_cup", "pour_milk"]
    prediction = prediction_of(labels, ["left", "right"], classes, Timeline.regular(50, 10))
    EXPORTERS[kind](prediction, root / "annotations", name, root / f"{name}.npy")
    return root / f"annotations/{name}.{kind}"


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("abcdefghij"), st.integers(0, 3)), unique=True))
def test_no_video_changes_its_role_and_no_person_is_on_both_sides(more):
    names = [f"{person}_first" for person in "abcde"]
    roles, record, _ = deal(names, validation=0.3, **BY_PERSON)
    tested_people = {name[0] for name in having(roles, "test")}
    for person, take in more:
        names.append(f"{person}_{take}")
        before = roles
        roles, record, _ = deal(names, record, validation=0.3, **BY_PERSON)
        assert {name: roles[name] for name in before} == before
        assert (roles[names[-1]] == "test") == (person in tested_people)


def test_the_splits_still_share_out_every_video_after_more_have_come():
    names = [f"v{index}" for index in range(7)]
    first, record, _ = deal(names)
    names += [f"w{index}" for index in range(20)]
    roles, record, said = deal(names, record)
    assert having(roles, "test") == having(first, "test")
    assert "only 2 of 27 videos test" in said
    tested = [
        name
        for split in range(1, 6)
        for name in having(deal(names, record, split=split)[0], "test")
    ]
    assert sorted(tested) == sorted(names)


def test_the_record_can_be_edited_but_not_into_a_leak(tmp_path):
    names = ["a_1", "a_2", "b_1", "b_2", "no_001", "c_é: #1"]
    roles, record, _ = deal(names, **BY_PERSON)
    person = min(having(roles, "train") & {"a_1", "b_1"})[0]
    path = tmp_path / "roles.yaml"
    record.write(path)
    assert RecordedRoles.read(path) == record
    write_text(path, path.read_text().replace(f'"{person}_1": train', f'"{person}_1": Test'))
    with pytest.raises(PolyphonyError, match=f"'{person}_2' is learned from"):
        deal(names, RecordedRoles.read(path), **BY_PERSON)
    write_text(path, path.read_text().replace(f'"{person}_2": train', f'"{person}_2": test'))
    grown, _, _ = deal(names, RecordedRoles.read(path), **BY_PERSON)
    assert having(grown, "test") == having(roles, "test") | {f"{person}_1", f"{person}_2"}


def test_a_test_video_that_is_away_for_a_run_still_tests_when_it_is_back():
    names = [f"v{index}" for index in range(5)]
    roles, record, _ = deal(names)
    (tested,) = having(roles, "test")
    _, record, said = deal([name for name in names if name != tested], record)
    assert f"are gone, so the test set has changed: {tested}" in said
    assert deal(names, record)[0][tested] == "test"


def test_a_changed_param_still_has_its_effect():
    names = [f"{person}_{take}" for person in "abcde" for take in range(4)]
    roles, record, _ = deal(names)
    validated, _, _ = deal(names, record, validation=0.25)
    assert len(having(validated, "validation")) == 4
    assert having(validated, "test") == having(roles, "test")
    regrouped, _, said = deal(names, record, **BY_PERSON)
    assert regrouped == deal(names, **BY_PERSON)[0]
    assert "dealt anew" in said
    assert set(deal(names, record, split="all")[0].values()) == {"train"}


def test_a_test_list_alone_is_enough(data):
    write_text(data / "splits/test.txt", "p1_take2\n")
    assert having(read(data).roles, "test") == {"p1_take2"}
    assert len(having(read(data).roles, "train")) == 5
    assert having(read(data, **BY_PERSON).roles, "test") == {"p1_take2", "p1_take3"}


@pytest.mark.parametrize("kind", ["eaf", "csv", "json"])
def test_a_prediction_trains_beside_ground_truth_but_never_tests(data, kind):
    predict_into(data, "new", kind)
    for split in range(1, 6):
        assert read(data, split=split, validation=0.5).roles["new"] == "train"
    dataset = read(data)
    assert dataset.classes == ["background", "take_cup", "pour_milk"]
    assert dataset.labels["new"][0].tolist() == label_sequence(50, 7).tolist()

    write_text(data / "splits/test.txt", "new\np0_take0\n")
    assert having(read(data).roles, "test") == {"p0_take0"}
    assert "left out, as they would test or validate and are model-labelled: new" in notes(
        read(data)
    )
    assert having(read(data, checked=[f"new.{kind}"]).roles, "test") == {"p0_take0", "new"}


def test_a_prediction_that_a_spreadsheet_saved_again_is_still_model_labelled(data):
    file = predict_into(data, "new", "csv")
    write_text(file, file.read_text().replace(",", ";").upper().replace("\n", "\r\n"))
    assert read(data).model_labelled == {"new"}


def test_a_file_that_nobody_corrected_is_named(data):
    elan = predict_into(data, "new", "eaf")
    table = predict_into(data, "newer", "csv")
    history = History(predicted={sha256(table)})
    assert "no correction: annotations/new.eaf, annotations/newer.csv" in notes(read(data, history))
    for file in (elan, table):
        write_text(file, file.read_text().replace("take_cup", "pour_milk", 1))
    assert "no correction" not in notes(read(data, history))


def test_two_sets_of_labels_for_one_video_are_refused(data):
    predict_into(data, "p0_take0", "eaf")
    with pytest.raises(PolyphonyError, match=r"p0_take0\.eaf: labels 'p0_take0', as .*groundTruth"):
        read(data)


def test_classes_are_renamed_merged_and_dropped(data):
    plain = read(data).labels["p0_take0"]
    merged = read(data, rename={"Take_Cup": "serve", "pour_milk": "serve", "por": "x"})
    assert merged.classes == ["background", "serve"]
    assert (merged.labels["p0_take0"] == plain.clip(max=1)).all()
    assert "data.rename: no file has 'por'" in notes(merged)
    dropped = read(data, rename={"pour_milk": None}, gaps="idle")
    assert (dropped.labels["p0_take0"] == np.where(plain == 2, -1, plain)).all()


def table_dataset(root, rows, names):
    for name in names:
        add_video(root, name, 100)
    write_text(root / "annotations/labels.csv", "video,start (s),end (s),label\n" + "\n".join(rows))
    return root


def test_one_partly_labelled_video_leaves_the_others_their_idle(tmp_path):
    rows = ["a,1,2,screw", "b,1,2,screw", "b,8,9,srcew", "c,1,9,step 1", "c,9,10,step 2"]
    root = table_dataset(tmp_path, rows, "abc")
    said = notes(read(root, split="all"))
    assert "counts as idle in a (8 s of 10). If" in said
    assert "nearly the same name, which data.rename can merge: 'screw' and 'srcew'\n" in said + "\n"
    dataset = read(root, split="all", partly_labelled=["a"])
    assert dataset.labels["a"][0, 50] == -1
    assert dataset.classes[dataset.labels["b"][0, 50]] == "idle"
    assert "long tail" not in notes(dataset)


def test_the_views_of_a_recording_share_its_labels_and_its_role(tmp_path):
    takes = ["B001", "B002", "C001"]
    rows = [
        f"{take},{at},{at + 1 + n / 5},{label}"
        for n, take in enumerate(takes)
        for at, label in ((1, "cut"), (5, "sew"))
    ]
    root = table_dataset(tmp_path, rows, [f"{take}_capture{n}" for take in takes for n in (1, 2)])
    with pytest.raises(PolyphonyError, match=r"no video 'B001'.*set data\.camera"):
        read(root)
    for split in (1, 2, 3):
        dataset = read(root, camera=r"capture\d", split=split)
        assert len(having(dataset.roles, "test")) == 2
        for take in takes:
            assert dataset.roles[f"{take}_capture1"] == dataset.roles[f"{take}_capture2"]
            assert (dataset.labels[f"{take}_capture1"] == dataset.labels[f"{take}_capture2"]).all()
    write_text(root / "splits/test.txt", "B002_capture1\n")
    assert having(read(root, camera=r"capture\d").roles, "test") == {
        "B002_capture1",
        "B002_capture2",
    }


def test_copies_stay_together_or_are_pointed_out(data):
    shutil.copy(data / "features/p0_take0.npy", data / "features/copy.npy")
    add_video(data, "other_camera", 63)
    for hand in ("left", "right"):
        folder = data / "groundTruth" / hand
        shutil.copy(folder / "p0_take0.txt", folder / "copy.txt")
        shutil.copy(folder / "p0_take1.txt", folder / "other_camera.txt")
    for split in range(1, 6):
        roles = read(data, split=split).roles
        assert roles["copy"] == roles["p0_take0"]
    write_text(data / "splits/test.txt", "copy\nother_camera\n")
    write_text(data / "splits/train.txt", "p0_take0\np0_take1\n")
    said = notes(read(data))
    assert "same content both trains and tests, which flatters: p0_take0 and copy" in said
    assert "p0_take1 and other_camera" in said
