"""MAS features: each stream's motion, action logits and semantics, side by side."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from polyphony.config.parsing import parse
from polyphony.config.section import Section
from polyphony.data.features import Features, channel_statistics
from polyphony.files import read_array, write_array
from polyphony.model.mas.params import Mas
from polyphony.model.parts import CONFIG, read_config, write_config

if TYPE_CHECKING:  # Without stage 2, joining needs no torch.
    from polyphony.model.semantic.component import Semantics

STATISTICS = "statistics.npy"


class Config(Section):
    """The part's config.json."""

    params: Mas


class MasJoiner:
    """Joins the blocks that stage 3 reads, and standardises them as in training."""

    def __init__(self, params: Mas, semantics: Semantics | None) -> None:
        self._params = params
        self._semantics = semantics if "semantic" in params.blocks else None
        self._statistics: np.ndarray | None = None

    @property
    def reads_semantics(self) -> bool:
        return self._semantics is not None

    @classmethod
    def fit(
        cls,
        params: Mas,
        training_videos: Iterable[Features],
        *,
        semantics: Semantics | None,
        has_logits: bool,
    ) -> Self:
        blocks = params.choose_blocks(has_logits=has_logits, has_semantics=semantics is not None)
        joiner = cls(params.model_copy(update={"blocks": blocks}), semantics)
        if params.standardise:
            joined = map(joiner._join, training_videos)
            joiner._statistics = np.stack(channel_statistics(joined))
        return joiner

    def __call__(self, features: Features) -> np.ndarray:
        """(streams, channels, frames); one stream if all would read the same."""
        joined = self._join(features)
        if self._statistics is not None:
            mean, deviation = self._statistics
            joined -= mean
            joined /= deviation
        return joined

    def _join(self, features: Features) -> np.ndarray:
        # A model of format 1 may name blocks that it was never given.
        blocks = []
        if "motion" in self._params.blocks:
            blocks.append(features.motion)
        if "logits" in self._params.blocks and features.logits is not None:
            blocks.append(features.logits)
        if self._semantics:
            blocks.append(self._semantics.embed(features.motion))
        streams = max(len(block) for block in blocks)
        blocks = [np.broadcast_to(block, (streams, *block.shape[1:])) for block in blocks]
        return np.concatenate(blocks, axis=1)

    def save(self, folder: Path) -> None:
        if self._statistics is not None:
            write_array(folder / STATISTICS, self._statistics)
        write_config(folder, Config(params=self._params).model_dump())

    @classmethod
    def load(cls, folder: Path, semantics: Semantics | None) -> Self:
        config = parse(Config, read_config(folder), folder / CONFIG)
        joiner = cls(config.params, semantics)
        if config.params.standardise:
            joiner._statistics = read_array(folder / STATISTICS)
        return joiner
