"""The report's list of the training labels that stage 1 disputes."""

import math
from pathlib import Path

import numpy as np

from polyphony.evaluation.disputes import Dispute, disputes_in
from polyphony.files import write_table
from polyphony.report.page import Json, row
from polyphony.steps.job import Job
from polyphony.steps.proxies import proxy_of
from polyphony.video.clips import read_frames
from polyphony.video.proxy import Proxy
from polyphony.video.writer import WATCHABLE, write_video

COLUMNS = ("video", "stream", "label", "start_s", "end_s", "model_says", "doubt")
MOST_SHOWN = 200
MOST_CLIPS = 10
LONGEST_CLIP_SECONDS = 15


def write_disputes(job: Job) -> list[Json]:
    """Write disputes.csv, and give the page's rows. Only videos that stage 1 held out count."""
    dataset = job.prepared("training")
    if not dataset.has_videos:
        return []
    manifest = dataset.manifest
    videos = {video.name: video for video in dataset.out_of_fold() + dataset.having("validation")}
    disputes = []
    for name, video in videos.items():
        disputes += disputes_in(name, dataset.logits(video), dataset.labels(video))
    disputes.sort(key=lambda dispute: -dispute.doubt)

    classes = manifest.classes
    table = []
    for name, stream, start, stop, label, rival, doubt in disputes:
        times = [round(max(0, frame - 0.5) / manifest.fps, 2) for frame in (start, stop)]
        table.append(
            (
                name,
                manifest.streams[stream],
                classes[label],
                *times,
                classes[rival],
                round(doubt, 2),
            )
        )
    write_table(job.paths.report / "disputes.csv", COLUMNS, table)

    rows = []
    for place, dispute in enumerate(disputes[:MOST_SHOWN]):
        if dispute.doubt <= 0:
            break
        name = dispute.video
        start_s = max(0, dispute.start - 0.5) / manifest.fps
        clip = f"disputes/{place}.mp4" if place < MOST_CLIPS else None
        if clip:
            _write_clip(job.paths.report / clip, proxy_of(videos[name], manifest, job), dispute)
        where = (
            f"{name} ({manifest.streams[dispute.stream]})" if len(manifest.streams) > 1 else name
        )
        rows.append(row(where, start_s, dispute.label, dispute.rival, clip))
    return rows


def _write_clip(path: Path, proxy: Proxy, dispute: Dispute) -> None:
    """The segment, as the model saw it."""
    fps = proxy.timeline.fps
    stop = min(dispute.stop, dispute.start + math.ceil(LONGEST_CLIP_SECONDS * fps))
    pictures = read_frames(proxy, np.arange(dispute.start, stop))
    path.parent.mkdir(exist_ok=True)
    write_video(path, zip(pictures, np.arange(len(pictures)) / fps, strict=True), fps, WATCHABLE)
