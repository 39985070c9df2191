"""Turning videos into stage 3's training batches."""

from typing import NamedTuple

import numpy as np

from polyphony.config.schema import SegmenterTraining
from polyphony.data.segments import UNLABELLED
from polyphony.diffusion.model import Segmenter
from polyphony.diffusion.targets import gaussian, perturb, soft_boundaries, visible_frames
from polyphony.training.sequences import Example

LENGTHS_PER_OCTAVE = 8


class Sample(NamedTuple):
    """Each is (streams, rows, frames), and gains a second axis for the videos of a batch."""

    features: np.ndarray
    neighbours: np.ndarray
    """The labels around each frame, as far as label smoothing reaches; its own in the middle."""
    boundaries: np.ndarray
    visible: np.ndarray
    real: np.ndarray


def label_kernel(config: SegmenterTraining) -> np.ndarray:
    return gaussian(config.label_sigma) if config.label_sigma else np.ones(1)


def draw_sample(
    example: Example, model: Segmenter, config: SegmenterTraining, random: np.random.Generator
) -> Sample:
    labels = example.labels
    if len(labels) < model.streams:
        shifts = model.config.one_stream == "perturb"
        twin = perturb(labels[0], config.perturbation, random) if shifts else labels[0]
        labels = np.stack((labels[0], twin))
    frames, rate = labels.shape[1], model.sample_rate
    features = example.read()
    if config.time_stretch:
        stretched = _stretch(frames, config.time_stretch, random)
        features, labels = features.take(stretched, -1), labels[:, stretched]
    if config.distraction:
        # Stage 1 has seen the training labels, so here it errs less than it will on new video.
        strength = random.uniform(0, config.distraction)
        elsewhere = np.roll(features, random.integers(labels.shape[1]), -1)
        features = (features + strength * elsewhere) / (1 + strength**2) ** 0.5
    phase = min(int(random.integers(rate)), labels.shape[1] - 1)
    boundaries = soft_boundaries(labels, config, rate)[:, phase::rate]
    features, labels = features[..., phase::rate], labels[:, phase::rate]

    masks = [config.masks[i] for i in random.integers(len(config.masks), size=len(labels))]
    visible = np.stack(
        [
            visible_frames(*row, config, random)
            for row in zip(masks, labels, boundaries, strict=True)
        ]
    )
    radius = len(label_kernel(config)) // 2
    mirrored = np.pad(labels, ((0, 0), (radius, radius)), "symmetric")
    neighbours = np.lib.stride_tricks.sliding_window_view(mirrored, labels.shape[1], axis=1)
    real = np.ones((1, 1, labels.shape[1]), bool)
    return Sample(features, neighbours, boundaries[:, None], visible[:, None], real)


def _stretch(frames: int, most: float, random: np.random.Generator) -> np.ndarray:
    """The frames to read for the video at a random speed."""
    octaves = np.log2(frames * (1 + most) ** random.uniform(-1, 1))
    # Each new length makes the CPU generate new matrix kernels, so lengths come from a short list.
    length = max(1, round(2 ** (round(octaves * LENGTHS_PER_OCTAVE) / LENGTHS_PER_OCTAVE)))
    return (
        ((np.arange(length) + random.random()) * frames / length).astype(int).clip(max=frames - 1)
    )


def stack(samples: list[Sample], frames: int) -> Sample:
    """One batch, padded to `frames`."""
    fields = []
    for name, arrays in zip(Sample._fields, zip(*samples, strict=True), strict=True):
        streams, rows, _ = arrays[0].shape
        batch = np.empty((streams, len(arrays), rows, frames), arrays[0].dtype)
        for video, array in enumerate(arrays):
            batch[:, video, :, : array.shape[-1]] = array
            batch[:, video, :, array.shape[-1] :] = UNLABELLED if name == "neighbours" else 0
        fields.append(batch)
    return Sample(*fields)
