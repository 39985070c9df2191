"""Breakdowns of the test scores: by video, class, length, action group and confidence."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array

from polyphony.data.segments import UNLABELLED, labelled_runs, runs
from polyphony.evaluation.scores import percent, score
from polyphony.prediction import Prediction

CONFIDENCE_BINS = 10

type Scores = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Results:
    """The test videos: their true labels, and what the model said."""

    names: list[str]
    truths: list[np.ndarray]
    """(streams, source frames)"""
    predictions: list[Prediction]
    classes: list[str]
    background: Collection[int]

    @property
    def streams(self) -> list[str]:
        return self.predictions[0].streams

    def scores(self, videos: Sequence[int] | None = None) -> Scores:
        videos = range(len(self.names)) if videos is None else videos
        predicted = [self.predictions[video].labels for video in videos]
        return score([self.truths[v] for v in videos], predicted, self.streams, self.background)

    @cached_property
    def by_video(self) -> Scores:
        return {name: self.scores([video])["mean"] for video, name in enumerate(self.names)}

    def by_halves(self) -> Scores:
        """DiffAct's Table 12: the videos in two halves, by length and by number of actions."""
        lengths = [truth.shape[1] for truth in self.truths]
        actions = [sum(len(labelled_runs(row).labels) for row in truth) for truth in self.truths]
        halves: dict[str, list[int]] = {}
        for low, high, values in (
            ("shorter", "longer", lengths),
            ("fewer_actions", "more_actions", actions),
        ):
            order = np.argsort(values, kind="stable").tolist()
            halves |= {low: order[: len(order) // 2], high: order[len(order) // 2 :]}
        return {name: self.scores(videos)["mean"] for name, videos in halves.items() if videos}

    @cached_property
    def confusions(self) -> list[coo_array]:
        """For each stream, frames by (true class, predicted class)."""
        truth = np.concatenate(self.truths, 1)
        predicted = np.concatenate([prediction.labels for prediction in self.predictions], 1)
        matrices = []
        for true, said in zip(truth, predicted, strict=True):
            cells = (true[true != UNLABELLED], said[true != UNLABELLED])
            matrices.append(
                coo_array((np.ones(len(cells[0]), int), cells), (len(self.classes),) * 2)
            )
            matrices[-1].sum_duplicates()
        return matrices

    def by_group(self, groups: Mapping[str, Sequence[int]]) -> Scores:
        """Accuracy on the frames whose true class is in each group (supplement, section 6)."""
        everything = {"all": sorted({c for classes in groups.values() for c in classes})}
        return {
            name: {
                stream: percent(matrix.diagonal()[list(classes)].sum(), frames)
                for stream, matrix in zip(self.streams, self.confusions, strict=True)
                if (frames := matrix.sum(1)[list(classes)].sum())
            }
            for name, classes in (everything | dict(groups)).items()
            if classes
        }

    def by_confidence(self) -> dict[str, float]:
        """The share of a predicted segment's frames that is right, in thirds by confidence."""
        found = []
        for truth, prediction in zip(self.truths, self.predictions, strict=True):
            for true, said, sure in zip(
                truth, prediction.labels, prediction.confidence, strict=True
            ):
                segments = runs(said)
                right, labelled, confidence = (
                    np.add.reduceat(values, segments.starts, dtype=float)
                    for values in (true == said, true != UNLABELLED, sure)
                )
                rows = np.stack((confidence / segments.lengths, right / labelled.clip(min=1)), 1)
                found.append(rows[labelled > 0])
        confidence, right = np.concatenate(found).T
        thirds = np.array_split(right[np.argsort(confidence, kind="stable")], 3)
        named = zip(("lowest_third", "middle_third", "highest_third"), thirds, strict=True)
        return {name: 100 * float(third.mean()) for name, third in named if len(third)}

    def calibration_error(self) -> float:
        """The expected calibration error of the frames' confidence, in ten bins of equal width."""
        gaps = np.zeros(CONFIDENCE_BINS)
        frames = 0
        for truth, prediction in zip(self.truths, self.predictions, strict=True):
            labelled = truth != UNLABELLED
            confidence = prediction.confidence[labelled]
            bins = (confidence * CONFIDENCE_BINS).astype(int).clip(max=CONFIDENCE_BINS - 1)
            right = (prediction.labels == truth)[labelled]
            gaps += np.bincount(bins, confidence - right, CONFIDENCE_BINS)
            frames += len(right)
        return float(np.abs(gaps).sum() / frames)
