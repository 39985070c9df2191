"""The predictions and the report that `evaluate` leaves on disk."""

import os
import shutil
from pathlib import Path
from typing import Any

from polyphony.evaluation.analysis import Results
from polyphony.files import sha256, write_bytes
from polyphony.model.folder import INFERENCE
from polyphony.progress import progress
from polyphony.report.exports import write_csv, write_frame_labels
from polyphony.report.overlay import cached_preview
from polyphony.report.page import Json, counted
from polyphony.report.pictures import draw_denoising, draw_timeline
from polyphony.report.training_page import Training, write_training_page
from polyphony.runtime.prefetch import ahead
from polyphony.steps.disputing import write_disputes
from polyphony.steps.evaluator import Evaluator
from polyphony.steps.job import Job
from polyphony.steps.prepared import Recording
from polyphony.steps.records import read_curve

CURVE_TITLES = {
    "backbone": "Stage 1: each frame's action",
    "semantic": "Stage 2: semantics",
    "segmenter": "Stage 3: diffusion",
    "live": "The live model",
}


def write_predictions(folder: Path, results: Results) -> None:
    for name, prediction in zip(results.names, results.predictions, strict=True):
        write_csv(prediction, folder / "segments", name, Path(name))
        write_frame_labels(prediction, folder / "frames", name, Path(name))


def write_report(
    job: Job, evaluator: Evaluator, results: Results | None, errors: dict[str, Any]
) -> None:
    params = job.params
    inference = evaluator.inference
    if results:
        _draw_pictures(job.paths.report, results, evaluator)
    is_demo = job.data_root == job.paths.demo
    learned = job.prepared("training").recordings
    notes = [
        f"The model learned from {counted(len(learned), 'video')}.",
        f"Stage 3 samples in {counted(inference.sampling.steps, 'step')}.",
        inference.describe_smoothings(),
    ]
    model = sha256(job.paths.model / INFERENCE)[:8]
    training = Training(
        dataset="the synthetic demo" if is_demo else job.data_root.name,
        run=f"Split {params.data.split} \u00b7 seed {params.seed} \u00b7 model {model}",
        palette=evaluator.palette,
        players=_copy_previews(job, evaluator.videos) if evaluator.dataset.has_videos else {},
        errors=errors,
        disputes=write_disputes(job),
        curves=_curves(job.paths.curves),
        notes=notes,
    )
    write_training_page(job.paths.report / "index.html", results, training)


def _curves(folder: Path) -> list[Json]:
    curves = []
    for name, title in CURVE_TITLES.items():
        points = read_curve(folder / f"{name}.csv")
        if points:
            curves.append({"title": title, "points": points})
    return curves


def _draw_pictures(folder: Path, results: Results, evaluator: Evaluator) -> None:
    for index, name in enumerate(progress(results.names, "pictures")):
        title = f"{name}: average {results.by_video[name]['average']:.1f}"
        prediction = results.predictions[index]
        picture = draw_timeline(
            title,
            results.truths[index],
            prediction.labels,
            results.streams,
            prediction.timeline,
            evaluator.palette,
        )
        write_bytes(folder / "timelines" / f"{name}.png", picture)
    picture = draw_denoising(
        f"{results.names[0]}, {results.streams[0]}",
        results.truths[0][0],
        evaluator.denoising_steps(evaluator.videos[0]),
        results.predictions[0].timeline,
        evaluator.palette,
    )
    write_bytes(folder / "denoising.png", picture)


def _copy_previews(job: Job, videos: list[Recording]) -> dict[str, str]:
    """Each video's address, relative to the page."""

    def copy(index: int) -> tuple[str, str]:
        ((file, content_hash),) = videos[index].files.items()
        preview = cached_preview(job.data_root / file, content_hash, job.paths.work / "previews")
        address = f"videos/{index}.mp4"
        shutil.copyfile(preview, job.paths.report / address)
        return videos[index].name, address

    (job.paths.report / "videos").mkdir(parents=True, exist_ok=True)
    copied = ahead(copy, range(len(videos)), os.cpu_count() or 1)
    return dict(progress(copied, "previews", total=len(videos)))
