"""The predictions and the report that `evaluate` leaves on disk."""

import os
import shutil
from pathlib import Path

from polyphony.evaluation.analysis import Results
from polyphony.labeller import Labeller
from polyphony.pipeline import paths
from polyphony.pipeline.evaluator import Evaluator
from polyphony.pipeline.prepared import Recording
from polyphony.progress import ahead, progress
from polyphony.report.exports import write_csv, write_frame_labels
from polyphony.report.overlay import cached_preview
from polyphony.report.page import write_page
from polyphony.report.pictures import draw_denoising, draw_timeline


def write_predictions(results: Results) -> None:
    for name, prediction in zip(results.names, results.predictions, strict=True):
        write_csv(prediction, paths.PREDICTIONS / "segments", name, Path(name))
        write_frame_labels(prediction, paths.PREDICTIONS / "frames", name, Path(name))


def write_report(results: Results, evaluator: Evaluator, labeller: Labeller, root: str) -> None:
    for index, name in enumerate(progress(results.names, "pictures")):
        title = f"{name}: average {results.by_video[name]['average']:.1f}"
        path = paths.REPORT / "timelines" / f"{name}.png"
        draw_timeline(
            path, title, results.truths[index], results.predictions[index], results.classes
        )
    draw_denoising(
        paths.REPORT / "denoising.png",
        f"{results.names[0]}, {results.streams[0]}",
        results.truths[0][0],
        evaluator.denoising_steps(evaluator.videos[0]),
        results.predictions[0].timeline,
        results.classes,
    )
    players = {} if labeller.feature_layout else _copy_previews(evaluator.videos, root)
    notes = [labeller.describe(), *(["The videos are synthetic."] * (Path(root) == paths.DEMO))]
    write_page(paths.REPORT / "index.html", results, players, notes)


def _copy_previews(videos: list[Recording], root: str) -> dict[str, str]:
    def copy(index: int) -> tuple[str, str]:
        ((file, content_hash),) = videos[index].files.items()
        preview = cached_preview(Path(root, file), content_hash, paths.work_folder() / "previews")
        shutil.copyfile(preview, paths.REPORT / (address := f"videos/{index}.mp4"))
        return videos[index].name, address

    (paths.REPORT / "videos").mkdir(exist_ok=True)
    copied = ahead(copy, range(len(videos)), os.cpu_count() or 1)
    return dict(progress(copied, "previews", total=len(videos)))
