"""What a first `dvc repro` will take on this machine, from a short rehearsal of each step."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import takewhile
from pathlib import Path
from statistics import median_low

import numpy as np

from polyphony.config.schema import Params
from polyphony.data.dataset import Dataset
from polyphony.data.examples import Example, TrainingSet
from polyphony.data.features import Features
from polyphony.data.people import fold_groups
from polyphony.data.timeline import Timeline
from polyphony.files import visible_files
from polyphony.hub import OfflineError
from polyphony.model.backbone.base import backbone_class
from polyphony.model.backbone.grid.component import GridBackbone
from polyphony.model.backbone.stored import LabelledVideo, StoredVideo
from polyphony.model.diffusion.component import DiffusionSegmenter, SegmenterParams
from polyphony.model.diffusion.params import Sampling
from polyphony.model.frozen.component import FrozenEncoder
from polyphony.model.frozen.features import ENCODER, FrozenFeatures
from polyphony.model.live.component import LiveModel
from polyphony.model.mas.component import MasJoiner
from polyphony.model.semantic.component import Semantics
from polyphony.progress import quietly, warn
from polyphony.runtime.device import Runtime
from polyphony.runtime.run import Run
from polyphony.video.framing import choose_view
from polyphony.video.proxy import write_proxy
from polyphony.video.source import decode_frames, read_header

SAMPLE_SECONDS = 6
STARTING_SECONDS = 25
"""DVC's own work, and importing torch in each stage."""
PREVIEW_COST = 2
"""A watchable copy takes about this many times as long as a proxy, and has its size."""
STORED_COPIES = 2
"""Each output is in DVC's cache too."""


def print_estimate(params: Params, dataset: Dataset) -> None:
    """A model whose weights cannot be loaded raises its error."""
    try:
        with tempfile.TemporaryDirectory() as folder, quietly():
            rehearsal = Rehearsal(params, dataset, Path(folder))
    except OfflineError as error:
        warn(f"no estimate: {error}")
        return
    minutes = max(1, round(rehearsal.seconds / 60))
    wait = f"{minutes} min" if minutes < 120 else f"{minutes / 60:.0f} hours"
    disk = (
        f"{rehearsal.bytes / 1e6:.0f} MB"
        if rehearsal.bytes < 1e9
        else f"{rehearsal.bytes / 1e9:.1f} GB"
    )
    print(
        f"Training from the start will take about {wait} on {rehearsal.device}, and {disk} of disk."
    )


class _Clip(StoredVideo):
    """Whatever its name, it is the one clip."""

    @property
    def frozen(self) -> FrozenFeatures:
        return FrozenFeatures.named(self.folder, "clip")


class Rehearsal:
    """Each part trains for a few steps on the real labels, with one short clip for every video."""

    def __init__(self, params: Params, dataset: Dataset, folder: Path) -> None:
        self._params = params
        self._dataset = dataset
        self._folder = folder
        self._trainings: list[float] = []
        self._run = Run(Runtime.choose(params.compute), params.seed, rehearsal=self._trainings)
        self.device = self._run.runtime.device
        self.seconds = float(STARTING_SECONDS)
        self.bytes = 0.0
        self._labels = self._read_labels()
        self._frames = dict.fromkeys(("train", "validation", "test"), 0)
        for name, labels in self._labels.items():
            self._frames[dataset.roles[name]] += labels.shape[1]
        self._all_frames = sum(self._frames.values())
        if dataset.layout.kind == "videos":
            features = self._stage_1()
        else:
            layout, _ = dataset.read_features()
            features = Features(layout.read(next(iter(dataset.sources.values()))))
        self._later_stages(features)
        self.seconds += sum(self._trainings)

    def _read_labels(self) -> dict[str, np.ndarray]:
        """In working frames. If the videos have not been decoded, their headers must do."""
        dataset = self._dataset
        if dataset.layout.kind == "features":
            if not dataset.labels:
                dataset.align(dataset.read_features()[1])
                dataset.problems.raise_any()
            return dataset.labels
        headers = {name: read_header(files[0]) for name, files in dataset.sources.items()}
        self._fps = self._params.video.fps or median_low(header.fps for header in headers.values())
        labels = {}
        for name, header in headers.items():
            if name in dataset.labels:
                timeline = Timeline(dataset.timelines[name].edges, self._fps)
                labels[name] = timeline.to_working(dataset.labels[name])
            else:
                labels[name] = self._even_labels(name, header.seconds)
        return labels

    def _even_labels(self, name: str, seconds: float) -> np.ndarray:
        """As many segments as the video has, all of one length."""
        dataset = self._dataset
        frames = max(1, round(seconds * self._fps))
        counts = [len(track.spans) for track in dataset.tracks[name]]
        segments = np.outer(counts, np.arange(frames)) // frames
        return segments % len(dataset.classes)

    def _training_set[Video](self, videos: dict[str, Video]) -> TrainingSet[Video]:
        dataset = self._dataset
        train, validation = (
            [videos[name] for name in videos if dataset.roles[name] == role]
            for role in ("train", "validation")
        )
        return TrainingSet(train, validation, dataset.streams, dataset.classes)

    @contextmanager
    def _timed(self, times: float) -> Iterator[None]:
        """The real run does the work in this block so many times over."""
        began_at = time.monotonic()
        yield
        self.seconds += times * (time.monotonic() - began_at)

    def _stage_1(self) -> Features:
        params = self._params
        runtime = self._run.runtime
        files = sorted(
            (own[0] for own in self._dataset.sources.values()), key=lambda f: f.stat().st_size
        )
        file = files[len(files) // 2]
        is_auto = params.video.crop == "auto"
        video = params.video.model_copy(update={"crop": None}) if is_auto else params.video
        view = choose_view([file], video, square=params.backbone.needs_square)
        seconds = SAMPLE_SECONDS if params.backbone.reads_frozen else 1
        frames = takewhile(lambda frame: frame.start < seconds, decode_frames(file))
        began_at = time.monotonic()
        proxy = write_proxy(frames, self._folder / "proxy", fps=self._fps, view=view)
        clips = self._all_frames / proxy.frames
        test_clips = self._frames["test"] / proxy.frames
        decoding = (time.monotonic() - began_at) / (os.cpu_count() or 1)
        self.seconds += decoding * (clips + PREVIEW_COST * test_clips)
        self._count_files(proxy.folder, clips + (1 + STORED_COPIES) * test_clips)

        stored = _Clip("", lambda: proxy, self._folder / "frozen")
        if params.backbone.reads_frozen:
            encoder = FrozenEncoder.create(params.frozen, view, runtime)
            encoder.encode(proxy, stored.frozen)  # The first time is slower.
            with self._timed(clips + params.live.enabled * test_clips):
                encoder.encode(proxy, stored.frozen)
            self._count_files(stored.folder, (1 + STORED_COPIES) * clips + test_clips)
            encoder.save(stored.folder / ENCODER)

        groups = fold_groups(list(self._labels), params.data.group, params.data.camera)
        videos = {}
        for name, labels in self._labels.items():
            own = _Clip(name, stored.get_proxy, stored.folder)
            videos[name] = LabelledVideo(own, labels, self._fps, groups[name], validates=False)
        data = self._training_set(videos)
        backbone = backbone_class(params.backbone.kind).fit(params.backbone, data, self._run).part
        backbone.save(self._folder / "backbone")
        self._count_files(self._folder / "backbone", 1 + STORED_COPIES)
        with self._timed(clips):
            features = backbone.extract_stored(stored, params.extraction.stride)
        assert features.logits is not None, "a backbone gives logits"
        self.bytes += STORED_COPIES * clips * (features.motion.nbytes + features.logits.nbytes)
        if isinstance(backbone, GridBackbone) and params.live.enabled:
            logits = [features.logits] * len(data.train)
            LiveModel.fit(
                params.live, data, self._run, backbone=backbone, logits=logits, background=[]
            )
        return features

    def _count_files(self, folder: Path, times: float) -> None:
        self.bytes += times * sum(file.stat().st_size for file in visible_files(folder))

    def _examples(self, features: np.ndarray) -> TrainingSet[Example]:
        examples = {}
        for name, labels in self._labels.items():
            read = partial(features.take, np.arange(labels.shape[1]), -1, mode="wrap")
            examples[name] = Example(read, labels)
        return self._training_set(examples)

    def _later_stages(self, features: Features) -> None:
        params = self._params
        semantics = None
        if params.semantic.enabled:
            data = self._examples(features.motion)
            sentences = [text.structured for text in self._dataset.sentences]
            semantics = Semantics.fit(params.semantic, data, self._run, sentences=sentences).part
        has_logits = features.logits is not None
        joiner = MasJoiner.fit(
            params.condition, [features], semantics=semantics, has_logits=has_logits
        )
        mas = joiner(features)
        self.bytes += STORED_COPIES * mas[..., 0].nbytes * self._all_frames

        diffusion = params.diffusion
        data = self._examples(mas)
        own = SegmenterParams(
            model=diffusion.model, training=diffusion.training, checkpoint=diffusion.checkpoint
        )
        segmenter = DiffusionSegmenter.fit(own, data, self._run).part
        segmenter.save(self._folder / "segmenter")
        self._count_files(self._folder / "segmenter", 1 + STORED_COPIES)
        sample = segmenter.sampler(Sampling(steps=2))
        video = data.train[0].read()
        sample(video)
        held_out = self._frames["validation"] or self._frames["train"]
        steps = diffusion.samples * diffusion.sampling_steps * (held_out + self._frames["test"])
        steps += diffusion.training.validations * diffusion.training.validation_steps * held_out
        with self._timed(steps / 2 / video.shape[-1]):
            sample(video)
