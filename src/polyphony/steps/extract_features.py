"""Stage 1: motion features and class logits for the training and validation videos."""

from typing import Any

from polyphony.evaluation.recognition import top_accuracy
from polyphony.runtime.processes import is_first
from polyphony.steps.extraction import extract_side, skip_extraction
from polyphony.steps.job import Job
from polyphony.steps.records import write_metrics


def run(job: Job) -> None:
    if job.prepared("training").has_videos:
        job.in_all_processes(_extract_and_score)
    else:
        skip_extraction(job, "training")
        write_metrics(job.paths.stage_metrics / "recognition.json", {})


def _extract_and_score(job: Job) -> None:
    backbone = extract_side(job, "training")
    if not is_first():
        return
    dataset = job.prepared("training")
    metrics: dict[str, Any] = backbone.cost()
    by_role = {role: dataset.having(role) for role in ("train", "validation")}
    by_role["out_of_fold"] = dataset.validating_out_of_fold()
    if by_role["out_of_fold"]:
        del by_role["train"]
    for role, videos in by_role.items():
        if videos:
            pairs = ((dataset.logits(video), dataset.labels(video)) for video in videos)
            metrics[role] = top_accuracy(pairs, dataset.manifest.streams)["mean"]
    write_metrics(job.paths.stage_metrics / "recognition.json", metrics)
