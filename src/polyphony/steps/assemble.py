"""Choose the post-processing and calibrate on held-out videos, and make the model folder."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polyphony.data.classes import Classes
from polyphony.files import write_bytes
from polyphony.model.decoding.calibration import Calibration
from polyphony.model.decoding.choice import choose_smoothing, untried_smoothing
from polyphony.model.decoding.filters import Decoder, Sample, Smoothing
from polyphony.model.decoding.sequence import Habits
from polyphony.model.diffusion.component import DiffusionSegmenter
from polyphony.model.diffusion.params import Sampling
from polyphony.model.diffusion.sampling import Sampled, Sampler
from polyphony.model.familiarity import Familiarity
from polyphony.model.folder import Inference, assemble, digest_matching_parts
from polyphony.model.parts import digest, write_skipped
from polyphony.model.start import read_start
from polyphony.progress import progress, say
from polyphony.runtime.device import Runtime
from polyphony.steps.job import Job
from polyphony.steps.prepared import Prepared, Recording
from polyphony.steps.samples import sample_once

MOST_TRIED_FRAMES = 60_000
MOST_KNOWN_VIDEOS = 300


class Trial(NamedTuple):
    """One stream in each held-out video: what stage 3 said, and the true labels."""

    samples: list[Sample]
    truths: list[np.ndarray]


def run(job: Job) -> None:
    params = job.params
    paths = job.paths
    dataset = job.prepared("training")
    manifest = dataset.manifest
    digests = digest_matching_parts(paths.parts)
    segmenter = DiffusionSegmenter.load(paths.parts / "segmenter", Runtime.choose(params.compute))
    segmenter.check_labels(manifest.streams, manifest.classes)
    sampling = Sampling(
        steps=params.diffusion.sampling_steps,
        eta=params.diffusion.eta,
        samples=params.diffusion.samples,
        seed=params.diffusion.sampling_seed,
    )
    labels = [dataset.labels(video) for video in dataset.having("train")]
    habits = Habits.of_streams(labels, len(manifest.classes))
    trials = _try_held_out(job, dataset, segmenter.sampler(sampling))
    background = Classes(manifest.classes).find_all(params.evaluation.background)
    rate = segmenter.sample_rate
    decoders = []
    for stream, own in enumerate(trials):
        if params.postprocess.kind != "auto":
            smoothing = Smoothing(params.postprocess.kind, params.postprocess.frames)
        elif own.truths:
            smoothing = choose_smoothing(own.samples, own.truths, habits[stream], rate, background)
        else:
            smoothing = untried_smoothing([video[stream] for video in labels], habits[stream])
        decoders.append(Decoder(smoothing, habits[stream], rate))
    parts = {name: paths.parts / name for name in digests}
    parts["familiarity"] = job.scratch / "familiarity"
    _learn_familiarity(dataset, parts["familiarity"])
    digests["familiarity"] = digest(parts["familiarity"])
    start = read_start(params.start, paths.home)
    trained_on = {sha256 for video in dataset.recordings for sha256 in video.files.values()}

    inference = Inference(
        streams=manifest.streams,
        classes=manifest.classes,
        fps=manifest.fps,
        feature_layout=manifest.feature_layout,
        view=manifest.seen() if dataset.has_videos else None,
        inputs=len(dataset.recordings[0].files),
        precision=params.compute.precision,
        stride=params.extraction.stride,
        sample_rate=segmenter.sample_rate,
        sampling=sampling,
        smoothings=[decoder.smoothing for decoder in decoders],
        habits=habits,
        calibration=_calibrate(trials, decoders),
        idle=[params.data.idle, *params.evaluation.background],
        camera=params.data.camera,
        trained_on=sorted(trained_on.union(start.trained_on if start else ())),
        parts=digests,
    )
    assemble(paths.model, parts, inference)
    # DVC would never restore a training stage from its run cache if git held one of its outputs.
    for file in paths.stage_metrics.glob("*.json"):
        write_bytes(paths.metrics / file.name, file.read_bytes())
    say(f"Made {paths.model}. {inference.describe_smoothings()}")


def _try_held_out(job: Job, dataset: Prepared, sampler: Sampler) -> list[Trial]:
    def sample(video: Recording) -> Sampled:
        return sample_once(job.scratch / "samples", video.name, lambda: sampler(dataset.mas(video)))

    videos = dataset.having("validation")
    if not videos:
        videos = dataset.validating_out_of_fold()
        frames = sum(dataset.timeline(video).working_frames for video in videos)
        videos = videos[:: 1 + frames // MOST_TRIED_FRAMES]
    trials = [Trial([], []) for _ in dataset.manifest.streams]
    for video in progress(videos, "validation"):
        sampled = sample(video)
        for stream, truth in enumerate(dataset.labels(video)):
            trials[stream].samples.append(
                Sample(sampled.probabilities[stream], sampled.belief[stream])
            )
            trials[stream].truths.append(truth)
    return trials


def _calibrate(trials: list[Trial], decoders: list[Decoder]) -> Calibration | None:
    rows = []
    for trial, decode in zip(trials, decoders, strict=True):
        for sample, truth in zip(trial.samples, trial.truths, strict=True):
            labels = decode(sample, len(truth))
            probability = sample.belief[labels, np.arange(len(truth)) // decode.sample_rate]
            rows.append((probability, labels, truth))
    return Calibration.fit(rows) if rows else None


def _learn_familiarity(dataset: Prepared, folder: Path) -> None:
    if not dataset.has_videos:
        write_skipped(folder)
        return
    videos = dataset.recordings[:: math.ceil(len(dataset.recordings) / MOST_KNOWN_VIDEOS)]
    Familiarity.fit(map(dataset.features, videos), dataset.manifest.fps).save(folder)
