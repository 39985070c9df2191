"""Telling whether a video looks like those that the model learned from. No torch."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np

from polyphony.config.parsing import parse
from polyphony.config.section import Positive, Section
from polyphony.data.features import SCENE_SECONDS, Features
from polyphony.files import read_array, write_array
from polyphony.model.parts import CONFIG, read_config, write_config

SCENES = "scenes.npy"
TOLERANCE = 2
"""A video is unfamiliar if it is this many times as far from the known ones as they are apart."""
TINY = 1e-6


def _scenes_of(features: Features, fps: float) -> np.ndarray:
    """(stretches, channels): stage 1's own description, or else its mean motion features."""
    if features.scenes is not None:
        return features.scenes
    frames = math.ceil(SCENE_SECONDS * fps)
    motion = features.motion[0]
    return np.stack(
        [motion[:, at : at + frames].mean(1) for at in range(0, motion.shape[1], frames)]
    )


class Config(Section):
    """The part's config.json."""

    fps: Positive
    limit: Positive


class Familiarity:
    """How each training video looks, and how far from the nearest of them is too far."""

    def __init__(self, known: np.ndarray, config: Config) -> None:
        self._known = known
        self._config = config

    @classmethod
    def fit(cls, videos: Iterable[Features], fps: float) -> Self:
        all_scenes = [_scenes_of(features, fps) for features in videos]
        known = np.stack([scenes.mean(0) for scenes in all_scenes])
        distances = []
        for index, scenes in enumerate(all_scenes):
            others = np.delete(known, index, axis=0) if len(known) > 1 else known
            distances.append(_distance(scenes, others))
        limit = max(TINY, TOLERANCE * float(np.median(distances)))
        return cls(known, Config(fps=fps, limit=limit))

    def is_unfamiliar(self, features: Features) -> bool:
        return _distance(_scenes_of(features, self._config.fps), self._known) > self._config.limit

    def save(self, folder: Path) -> None:
        write_array(folder / SCENES, self._known)
        write_config(folder, {"enabled": True, **self._config.model_dump()})

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = parse(Config, read_config(folder), folder / CONFIG)
        return cls(read_array(folder / SCENES), config)


def _distance(scenes: np.ndarray, known: np.ndarray) -> float:
    """From a typical stretch of a video to the known video that is most like it."""
    return float(np.median([np.linalg.norm(known - scene, axis=1).min() for scene in scenes]))
