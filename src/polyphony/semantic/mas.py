"""MAS features: each stream's motion, action logits and semantics, side by side."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from polyphony.config.schema import Condition
from polyphony.data.features import Features
from polyphony.files import read_versioned, write_array, write_versioned
from polyphony.semantic.model import SemanticTCN
from polyphony.training.device import Runtime
from polyphony.training.sequences import channel_statistics


class Conditioner:
    def __init__(self, config: Condition, tcn: SemanticTCN | None, runtime: Runtime) -> None:
        self.config, self.runtime = config, runtime
        self.tcn = tcn.to(runtime.device) if tcn and "semantic" in config.blocks else None
        self.statistics: np.ndarray | None = None

    def fit(self, training_videos: Iterable[Features]) -> None:
        if self.config.standardise:
            self.statistics = np.stack(channel_statistics(map(self._join, training_videos)))

    def __call__(self, features: Features) -> np.ndarray:
        """(streams, channels, frames); one stream if all would read the same."""
        joined = self._join(features)
        if self.statistics is not None:
            joined -= self.statistics[0]
            joined /= self.statistics[1]
        return joined

    def _join(self, features: Features) -> np.ndarray:
        found = {
            "motion": features.motion,
            "logits": features.logits,
            "semantic": self.tcn.embed(features.motion, self.runtime) if self.tcn else None,
        }
        blocks = [x for name, x in found.items() if name in self.config.blocks and x is not None]
        streams = max(map(len, blocks))
        return np.concatenate([np.broadcast_to(x, (streams, *x.shape[1:])) for x in blocks], 1)

    def save(self, folder: Path) -> None:
        if self.statistics is not None:
            write_array(folder / "statistics.npy", self.statistics)
        write_versioned(folder / "config.json", {"params": self.config.model_dump()})

    @classmethod
    def load(cls, folder: Path, tcn: SemanticTCN | None, runtime: Runtime) -> "Conditioner":
        config = Condition(**read_versioned(folder / "config.json")["params"])
        conditioner = cls(config, tcn, runtime)
        if config.standardise:
            conditioner.statistics = np.load(folder / "statistics.npy")
        return conditioner
