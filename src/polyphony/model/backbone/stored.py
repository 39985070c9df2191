"""A project's video, as stage 1 is given it. No torch."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polyphony.model.frozen.features import FrozenFeatures
from polyphony.video.proxy import Proxy


class StoredVideo(NamedTuple):
    """One of a project's videos, and what the pipeline has stored of it."""

    name: str
    get_proxy: Callable[[], Proxy]
    folder: Path
    """Of its side's frozen features, if this kind reads any."""

    @property
    def frozen(self) -> FrozenFeatures:
        return FrozenFeatures.named(self.folder, self.name)


class LabelledVideo(NamedTuple):
    """A video as pictures, and its labels."""

    stored: StoredVideo
    labels: np.ndarray
    """(streams, frames): indices of classes, or UNLABELLED."""
    fps: float
    group: str
    """Videos that are too alike to try a network on each other share one."""
    validates: bool = True
    """Whether its labels are sound enough to choose settings by."""

    @property
    def proxy(self) -> Proxy:
        return self.stored.get_proxy()
