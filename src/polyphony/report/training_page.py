"""The training report: how good the model is, where it fails, and how it learned."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polyphony.evaluation.analysis import Results
from polyphony.report.page import (
    Columns,
    Json,
    Page,
    band,
    counted,
    duration,
    row,
    table,
    video_entry,
)
from polyphony.report.sections import add_errors, warn_of_unfamiliar
from polyphony.report.style import Palette

MOST_MATRIX_CLASSES = 20
SCORE_COLUMNS: Columns = dict.fromkeys(
    ("Average", "Accuracy", "Edit", "F1@10", "F1@25", "F1@50"), "score"
)
SCORE_KEYS = ("average", "accuracy", "edit", "f1_10", "f1_25", "f1_50")
MEANINGS = {
    "average": ("Overall score", "Out of 100: the mean of accuracy, edit and three F1 scores."),
    "accuracy": ("Accuracy", "The share of the frames that have the right action."),
    "edit": ("Edit", "How nearly the order of the actions is right, whatever their timing."),
    "f1_50": ("F1@50", "How many actions are found with at least half their time right."),
}


@dataclass
class Training:
    """What the report says beside the scores."""

    dataset: str
    run: str
    """The split, the seed and the model, in a line."""
    palette: Palette
    players: Mapping[str, str]
    """Each test video's copy, relative to the page."""
    errors: dict[str, Any]
    disputes: list[Json]
    """Rows of a video, a start, the label, its rival and a clip."""
    curves: list[Json]
    notes: list[str]


def write_training_page(path: Path, results: Results | None, training: Training) -> None:
    page = Page(
        title=f"Training report: {training.dataset}",
        subtitle=training.run,
        palette=training.palette,
        bands=[],
        videos=[],
        lead="This model learned from every video, so there is none to score it on.",
    )
    if results:
        _add_results(page, results, training)
    if training.disputes:
        columns: Columns = {
            "Video": "text",
            "Start": "seconds",
            "Labelled": "class",
            "The model says": "class",
            "Clip": "clip",
        }
        text = (
            "Training segments, each judged by a network that never saw its video. The most "
            "disputed come first, and may be slips. Click a clip to play it. disputes.csv has all."
        )
        page.add("disputes", "Labels to check", text, table(columns, training.disputes))
    if training.curves:
        text = (
            "The loss should fall. The score is on held-out videos, if there are any: if it "
            "falls while the loss does, that stage is learning its videos by heart."
        )
        page.add("curves", "How it learned", text, {"kind": "curves", "curves": training.curves})
    page.add("about", "About this run", " ".join(training.notes))
    page.write(path)


def _add_results(page: Page, results: Results, training: Training) -> None:
    for index, stream in enumerate(results.streams):
        page.bands += [band(f"{stream}: truth"), band(f"{stream}: predicted", truth=2 * index)]
    unfamiliar = []
    for name, truth, prediction in zip(
        results.names, results.truths, results.predictions, strict=True
    ):
        rows = [own for pair in zip(truth, prediction.labels, strict=True) for own in pair]
        source = training.players.get(name)
        page.videos.append(
            video_entry(
                name, prediction.timeline, rows, source=source, unfamiliar=prediction.unfamiliar
            )
        )
        if prediction.unfamiliar:
            unfamiliar.append(name)
    warn_of_unfamiliar(page, unfamiliar)

    scores = results.scores()
    seconds = sum(prediction.seconds for prediction in results.predictions)
    videos = counted(len(results.names), "video")
    page.lead = (
        f"On {videos} that it never learned from ({duration(seconds)}), "
        f"the model names the right action in {scores['mean']['accuracy']:.0f}% of the frames."
    )
    for key, (label, meaning) in MEANINGS.items():
        query = {"mistakes": True} if key == "accuracy" else None
        page.add_tile(f"{scores['mean'][key]:.1f}", label, meaning, query)
    _add_videos(page, results)
    _add_confusions(page, results)
    _add_classes(page, results)
    add_errors(page, training.errors, range(0, len(page.bands), 2))
    _add_scores(page, scores, results)


def _add_videos(page: Page, results: Results) -> None:
    rows = []
    for video, name in enumerate(results.names):
        scores = results.by_video[name]
        query = {"mistakes": True, "videos": [video]}
        rows.append(row(name, scores["average"], scores["accuracy"], video, query=query))
    rows.sort(key=lambda each: each["cells"][1])
    columns: Columns = {
        "Video": "text",
        "Score": "score",
        "Accuracy": "score",
        "Truth over prediction": "strip",
    }
    text = "The worst come first. Choose one to watch it, and to list its mistakes."
    page.add("videos", "Test videos", text, table(columns, rows))


def _add_confusions(page: Page, results: Results) -> None:
    rows = []
    matrices = []
    for index, (stream, matrix) in enumerate(zip(results.streams, results.confusions, strict=True)):
        true_frames = matrix.sum(1)
        cells = []
        for true, said, frames in zip(*matrix.coords, matrix.data.tolist(), strict=True):
            share = 100 * frames / true_frames[true]
            query = {"band": 2 * index + 1, "truth": int(true), "label": int(said)}
            cells.append([int(true), int(said), round(share, 1)])
            if true != said:
                rows.append(row(true, said, stream, frames, share, query=query))
        present = np.union1d(*matrix.coords).tolist()
        if 0 < len(present) <= MOST_MATRIX_CLASSES:
            matrices.append(
                {
                    "kind": "matrix",
                    "caption": stream,
                    "band": 2 * index + 1,
                    "classes": present,
                    "cells": cells,
                }
            )
    rows.sort(key=lambda each: -each["cells"][3])
    columns: Columns = {
        "True action": "class",
        "Taken for": "class",
        "Stream": "text",
        "Frames": "count",
        "Of its frames": "bar",
    }
    text = "The commonest mistakes come first. Choose one to see its moments."
    page.add("confusions", "What it mixes up", text, table(columns, rows), *matrices)


def _add_classes(page: Page, results: Results) -> None:
    tables = []
    for index, (stream, matrix) in enumerate(zip(results.streams, results.confusions, strict=True)):
        true = matrix.sum(1)
        said = matrix.sum(0)
        right = matrix.diagonal()
        rows = []
        for label in np.flatnonzero(true + said).tolist():
            recall = 100 * right[label] / true[label] if true[label] else None
            precision = 100 * right[label] / said[label] if said[label] else None
            rows.append(
                row(
                    label, true[label], recall, precision, query={"band": 2 * index, "label": label}
                )
            )
        columns: Columns = {
            "Action": "class",
            "Frames": "count",
            "Recall": "bar",
            "Precision": "bar",
        }
        tables.append(table(columns, rows, stream if len(results.streams) > 1 else ""))
    text = (
        "Recall is how much of an action the model finds. Precision is how often it is right "
        "when it names that action."
    )
    page.add("classes", "Each action", text, *tables)


def _add_scores(page: Page, scores: dict[str, dict[str, float]], results: Results) -> None:
    rows = [
        row(name, *map(own.get, SCORE_KEYS))
        for name, own in scores.items()
        if name != "coordination"
    ]
    text = (
        "F1@k counts a predicted segment as right if it overlaps a true one by k% of their joint "
        f"time. Confidence is off by {100 * results.calibration_error():.1f} points on average "
        "from the share of the frames that is right."
    )
    if "coordination" in scores:
        both = scores["coordination"]
        text += (
            f" Both hands are right on {both['symmetric']:.1f}% of the frames where they do the "
            f"same, and on {both['asymmetric']:.1f}% of those where they differ."
        )
    page.add("scores", "All scores", text, table({"Stream": "text", **SCORE_COLUMNS}, rows))
