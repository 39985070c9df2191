"""Predict the test videos and score them. No other step reads the test labels."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from polyphony.data.segments import UNLABELLED, runs
from polyphony.evaluation.analysis import Results, Scores
from polyphony.model.folder import write_errors
from polyphony.progress import say
from polyphony.steps.evaluator import Evaluator
from polyphony.steps.job import Job
from polyphony.steps.records import write_metrics
from polyphony.steps.reporting import write_predictions, write_report
from polyphony.study.errors import study_errors
from polyphony.study.times import Study


def run(job: Job) -> None:
    wanted = job.params.evaluation
    evaluator = Evaluator(job)
    if not evaluator.videos:
        _write_untested(job, evaluator)
        return
    evaluator.write_mas()
    results = evaluator.test()
    scores = results.scores()
    analysis = {
        "halves": results.by_halves(),
        "confidence": results.by_confidence(),
        "calibration": {"error": results.calibration_error()},
        "groups": results.by_group(evaluator.class_groups(wanted.groups)),
        "masks": {mask: evaluator.test(mask).scores()["mean"] for mask in wanted.masks},
        "recognition": evaluator.recognition(clips=wanted.clips),
    }
    asked_for = {name: table for name, table in analysis.items() if table}

    write_predictions(job.paths.predictions, results)
    errors = _time_errors(results, evaluator)
    write_errors(job.paths.model, errors)
    write_report(job, evaluator, results, errors)
    metrics = job.paths.metrics
    write_metrics(metrics / "analysis.json", asked_for)
    write_metrics(metrics / "videos.json", results.by_video)
    write_metrics(metrics / "segmentation.json", scores)
    write_metrics(metrics / "headline.json", _headline(scores, results, evaluator))
    say(", ".join(f"{name} {value:.1f}" for name, value in scores["mean"].items()))
    say(f"See {job.paths.report / 'index.html'}")


def _write_untested(job: Job, evaluator: Evaluator) -> None:
    paths = job.paths
    for folder in (paths.mas("test"), paths.predictions):
        folder.mkdir(parents=True, exist_ok=True)
    for name in ("analysis", "videos", "segmentation"):
        write_metrics(paths.metrics / f"{name}.json", {})
    write_metrics(paths.metrics / "headline.json", {"tested_on": "nothing"})
    write_errors(paths.model, {})
    write_report(job, evaluator, None, {})
    say("No scores: every video trains.")


def _time_errors(results: Results, evaluator: Evaluator) -> dict[str, Any]:
    """On the labelled frames alone."""
    truths = dict(zip(results.names, results.truths, strict=True))
    said = {}
    timelines = {}
    for name, prediction in zip(results.names, results.predictions, strict=True):
        said[name] = np.where(truths[name] == UNLABELLED, UNLABELLED, prediction.labels)
        timelines[name] = prediction.timeline
    truth = Study(results.streams, results.classes, evaluator.palette.idle, truths, timelines)
    return study_errors(truth, replace(truth, labels=said))


def _test_set(results: Results, evaluator: Evaluator) -> str:
    """It changes with the test videos or their true segments, and then scores do not compare."""
    content = []
    for video, truth in zip(evaluator.videos, results.truths, strict=True):
        edges = [runs(labels).starts.tolist() for labels in truth]
        # Classes count in the order in which they appear, so renaming one changes nothing.
        labels = np.concatenate([runs(labels).labels for labels in truth]).tolist()
        order = {label: place for place, label in enumerate(dict.fromkeys(labels))}
        content.append(repr((list(video.files.values()), edges, [order[x] for x in labels])))
    mark = hashlib.sha256(repr(sorted(content)).encode()).hexdigest()[:6]
    return f"{len(content)}-videos-{mark}"


def _headline(scores: Scores, results: Results, evaluator: Evaluator) -> dict[str, Any]:
    """The few columns of DVC's tables. DVC sorts them by name, which puts the means first."""
    headline: dict[str, Any] = {"mean": scores["mean"], "tested_on": _test_set(results, evaluator)}
    streams = results.streams
    if len(streams) == 2:
        scored = [stream for stream in streams if stream in scores]
        headline["stream"] = {stream: {"average": scores[stream]["average"]} for stream in scored}
    return headline
