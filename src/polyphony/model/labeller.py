"""From a video's features to its labels: the one path that `evaluate` and `predict` share."""

from itertools import zip_longest
from pathlib import Path

import numpy as np

from polyphony.data.classes import find_idle
from polyphony.data.features import Features
from polyphony.data.timeline import Timeline
from polyphony.errors import PolyphonyError
from polyphony.model.decoding.filters import Decoder, Sample
from polyphony.model.diffusion.component import DiffusionSegmenter
from polyphony.model.diffusion.sampling import Sampled
from polyphony.model.familiarity import Familiarity
from polyphony.model.folder import Inference, check_parts, has_part
from polyphony.model.mas.component import MasJoiner
from polyphony.model.semantic.component import Semantics
from polyphony.prediction import Prediction
from polyphony.runtime.device import Runtime


class Labeller:
    """A model folder's parts after stage 1. Features go through `join`, `sample` and `decode`."""

    def __init__(self, folder: Path, inference: Inference, runtime: Runtime) -> None:
        self.inference = inference
        semantics = Semantics.load(folder / "semantic", runtime)
        self.join = MasJoiner.load(folder / "condition", semantics)
        self.segmenter = DiffusionSegmenter.load(folder / "segmenter", runtime)
        # After loading, because a part that cannot be read says more exactly what is wrong.
        check_parts(folder, inference)
        if (len(inference.streams), len(inference.classes)) != self.segmenter.label_shape:
            raise PolyphonyError(f"{folder}: inference.json has too few or many streams or classes")
        self._familiarity = None
        if has_part(folder, inference, "familiarity"):
            self._familiarity = Familiarity.load(folder / "familiarity")
        self.sample = self.segmenter.sampler(inference.sampling)

    def is_unfamiliar(self, features: Features) -> bool:
        return self._familiarity is not None and self._familiarity.is_unfamiliar(features)

    def decode(self, sampled: Sampled, timeline: Timeline, *, unfamiliar: bool) -> Prediction:
        rate = self.inference.sample_rate
        rows = []
        pairs = zip_longest(self.inference.smoothings, self.inference.habits)
        for stream, (smoothing, habits) in enumerate(pairs):
            decoder = Decoder(smoothing, habits, rate)
            sample = Sample(sampled.probabilities[stream], sampled.belief[stream])
            rows.append(decoder(sample, timeline.working_frames))
        return Prediction(
            streams=self.inference.streams,
            classes=self.inference.classes,
            timeline=timeline,
            labels=timeline.to_source(np.stack(rows)).astype(np.int16),
            belief=sampled.belief,
            sample_rate=rate,
            calibration=self.inference.calibration,
            idle=find_idle(self.inference.classes, self.inference.idle),
            unfamiliar=unfamiliar,
        )
