"""Training and predicting from Python."""

import io
import re

import av
import numpy as np
import pytest
from PIL import Image
from projects import TINY, TINY_FEATURES, hashes, metrics
from samples import feature_dataset

import polyphony
from polyphony import progress
from polyphony.report.style import Palette
from polyphony.training.loop import Trainer


def steps_run(capsys):
    return re.findall(r"(\w+): running", capsys.readouterr().out)


@pytest.fixture
def data(tmp_path):
    return feature_dataset(tmp_path / "data")


@pytest.fixture(scope="module")
def model(trained):
    return polyphony.Model(trained / "outputs/model", quiet=True)


@pytest.fixture(scope="module")
def video(trained):
    return trained / "outputs/demo/videos" / f"{next(iter(metrics(trained, 'videos')))}.mp4"


def test_train_makes_what_the_stages_make_and_can_be_quiet(trained, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    model = polyphony.train(None, tmp_path, params=TINY, quiet=True)
    model.predict(tmp_path / "outputs/demo/videos/take01.mp4")
    assert capfd.readouterr() == ("", "")
    assert isinstance(model, polyphony.Model)
    assert hashes(tmp_path / "outputs") == hashes(trained / "outputs")
    assert hashes(tmp_path / "metrics") == hashes(trained / "metrics")


def test_train_resumes_and_repeats_only_what_changed(data, tmp_path, capsys, monkeypatch):
    params = TINY_FEATURES | {"compute.checkpoint_seconds": 0}
    take_step = Trainer.take_step
    taken = []

    def stop_once(self, index):
        taken.append(index)
        if taken == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        take_step(self, index)

    monkeypatch.setattr(Trainer, "take_step", stop_once)
    with pytest.raises(KeyboardInterrupt):
        polyphony.train(data, tmp_path / "run", params=params)
    capsys.readouterr()
    polyphony.train(data, tmp_path / "run", params=params)
    assert steps_run(capsys)[0] == "train_segmenter"
    assert taken[:6] == [0, 1, 2, 3, 3, 4]

    polyphony.train(data, tmp_path / "run", params=params)
    assert steps_run(capsys) == []
    polyphony.train(data, tmp_path / "run", params=params | {"diffusion.sampling_steps": 2})
    assert steps_run(capsys) == ["assemble", "evaluate"]
    (data / "groundTruth/left/p0_take0.txt").write_text("take_cup\n" * 60)
    polyphony.train(data, tmp_path / "run", params=params | {"diffusion.sampling_steps": 2})
    assert steps_run(capsys) == ["prepare", "evaluate", "evaluate_live"]


def test_train_writes_over_nothing_of_the_users(data, trained, tmp_path):
    for out, message in ((tmp_path, "not empty"), (data / "run", "inside"), (trained, "dvc repro")):
        with pytest.raises(polyphony.PolyphonyError, match=message):
            polyphony.train(data, out)
    with pytest.raises(polyphony.PolyphonyError, match="sed is not a param"):
        polyphony.train(data, tmp_path / "run", params={"sed": 1})
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_features_can_be_arrays(data, tmp_path):
    model = polyphony.train(data, tmp_path / "run", params=TINY_FEATURES, quiet=True)
    file = data / "features/p0_take0.npy"
    array = np.load(file)
    for source in (array, array.T):
        assert model.predict(source).segments == model.predict(file).segments
    assert model.features(array).shape == (2, 60, 6)
    assert (array == np.load(file)).all()
    with pytest.raises(polyphony.PolyphonyError, match="does not have 6 channels"):
        model.predict(array[:5])


def test_a_video_can_be_an_array(model, video):
    with av.open(video) as container:
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    assert model.predict(frames, fps=20).labels.shape == (2, 100)
    ours, from_file = model.features(frames, fps=20), model.features(video)
    assert np.corrcoef(ours[..., :768].ravel(), from_file[..., :768].ravel())[0, 1] > 0.9
    assert model.classify(frames, fps=20).keys() == {"left", "right"}
    for source, fps, message in (
        (frames, None, "needs its frame rate"),
        (frames / 255, 20, "must be uint8 RGB"),
        (frames.transpose(0, 3, 1, 2), 20, r"not uint8 \[100, 3, 144, 192\]"),
        (video, 20, "has its own frame rate"),
    ):
        with pytest.raises(polyphony.PolyphonyError, match=message):
            model.predict(source, fps=fps)


def test_each_frame_has_probabilities_and_features(model, video, trained):
    prediction = model.predict(video)
    assert prediction.probabilities.shape == (2, 100, 7)
    np.testing.assert_allclose(prediction.probabilities.sum(-1), 1, atol=1e-4)
    first = prediction[0]
    own = prediction.confidence[0, : first.end_frame + 1]
    assert own.mean() == pytest.approx(first.confidence, abs=1e-3)
    stored = np.load(trained / f"outputs/mas/test/{video.stem}.npy")
    # The model works at half of this video's frame rate.
    assert (model.features(video)[:, ::2] == stored.transpose(0, 2, 1)).all()


def test_a_prediction_draws_its_timeline_in_a_notebook(model, video):
    prediction = model.predict(video)
    picture = Image.open(io.BytesIO(prediction._repr_png_()))
    drawn = {"#{:02x}{:02x}{:02x}".format(*colour) for _, colour in picture.getcolors(10**6)}
    colours = Palette(model.classes, prediction.idle).colours
    assert drawn & set(colours) == {colours[label] for label in np.unique(prediction.labels)}
