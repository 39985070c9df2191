"""Small datasets and videos, made on the spot."""

import numpy as np

from polyphony.data.dataset import Dataset
from polyphony.data.params import Data
from polyphony.files import write_array, write_text
from polyphony.model.backbone.stored import LabelledVideo, StoredVideo
from polyphony.prediction import Prediction
from polyphony.video.proxy import write_proxy
from polyphony.video.source import decode_frames
from polyphony.video.view import View
from polyphony.video.writer import WATCHABLE, write_video

CLASSES = ["background", "take_cup", "pour_milk"]


def label_sequence(frames, seed):
    order = np.random.default_rng(seed).permutation(len(CLASSES))
    return order[np.arange(frames) // 12 % len(CLASSES)]


def lines(labels, classes=CLASSES):
    return "".join(f"{classes[label]}\n" for label in labels)


def write_common_files(root, names, classes=CLASSES, splits="splits"):
    write_text(root / "mapping.txt", "".join(f"{i} {c}\n" for i, c in enumerate(classes)))
    for split in (1, 2):
        test = names[split - 1 :: 3]
        for role, listed in (("test", test), ("train", [n for n in names if n not in test])):
            text = "".join(f"{name}.txt\n" for name in listed)
            write_text(root / splits / f"{role}.split{split}.bundle", text)


def feature_dataset(root, streams=("left", "right"), videos=6, classes=CLASSES, own_features=False):
    """The MS-TCN layout, with features from which the labels can be read."""
    names = [f"p{index // 2}_take{index}" for index in range(videos)]
    for index, name in enumerate(names):
        rows = [label_sequence(60 + 3 * index, (index, s)) for s in range(len(streams))]
        features = np.concatenate([np.eye(len(classes))[row].T for row in rows])
        features += np.random.default_rng(index).normal(0, 0.1, features.shape)
        for stream, row in zip(streams, rows, strict=True):
            write_text(root / "groundTruth" / stream / f"{name}.txt", lines(row, classes))
            write_array(root / "features" / (stream * own_features) / f"{name}.npy", features)
    write_common_files(root, names, classes)
    return root


def numbered_picture(index, width=160, height=96):
    """Ten bars on top show the index in binary. The bottom left is red."""
    picture = np.zeros((height, width, 3), np.uint8)
    picture[: height // 2] = (255 * (index >> np.arange(10) & 1)).repeat(width // 10)[:, None]
    picture[height // 2 :, : width // 2, 0] = 200
    return picture


def read_numbers(pixels):
    size = pixels.shape[1]
    bars = pixels[:, size // 4, ((np.arange(10) + 0.5) * size / 10).astype(int)].mean(-1) > 128
    return (bars << np.arange(10)).sum(1)


def numbered_video(path, frames=60, fps=30, times=None, options=WATCHABLE):
    path.parent.mkdir(parents=True, exist_ok=True)
    times = np.arange(frames) / fps if times is None else times
    write_video(path, ((numbered_picture(i), t) for i, t in enumerate(times)), fps, options)
    return path


def prediction_of(labels, streams, classes, timeline):
    belief = np.full((len(streams), len(classes), timeline.working_frames), 1 / len(classes))
    return Prediction(streams, classes, timeline, labels, belief)


def make_proxy(video, folder, *, fps, size):
    return write_proxy(decode_frames(video), folder, fps=fps, view=View.square(size))


def labelled_video(proxy, labels, frozen_folder=None):
    name = proxy.folder.name
    return LabelledVideo(StoredVideo(name, lambda: proxy, frozen_folder), labels, 10, name)


def read_dataset(root, **settings):
    """A dataset of features, read to the end."""
    dataset = Dataset(Data(path=str(root), **settings))
    dataset.align(dataset.read_features()[1])
    return dataset


def problems(root, **settings):
    return "\n".join(read_dataset(root, **settings).problems.messages)
