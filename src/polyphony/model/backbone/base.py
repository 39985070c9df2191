"""What every kind of stage 1 does. docs/extending.md shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from polyphony.data.examples import TrainingSet
from polyphony.data.features import Features
from polyphony.errors import PolyphonyError
from polyphony.model.backbone.kinds import DEFAULT_KIND, find_class, kind_names
from polyphony.model.backbone.stored import LabelledVideo, StoredVideo
from polyphony.model.parts import CONFIG, read_config
from polyphony.runtime.device import Runtime
from polyphony.runtime.run import Fitted, Run
from polyphony.video.proxy import Proxy


class Backbone(ABC):
    """Turns a video's pictures into motion features and class logits."""

    trains_in_all_processes = False
    """Whether `fit` shares its work between `compute.processes`. If not, one process calls it."""

    @classmethod
    @abstractmethod
    def fit(cls, params: Any, data: TrainingSet[LabelledVideo], run: Run) -> Fitted[Self]:
        """Train one. `params` are this kind's."""

    @abstractmethod
    def extract(self, proxy: Proxy, stride: int) -> Features:
        """For every frame. A kind may compute every `stride`th one and interpolate the rest."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write it to a folder, with its params under `params` in config.json."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, runtime: Runtime) -> Self:
        """Read what `save` wrote."""

    def extract_stored(self, video: StoredVideo, stride: int) -> Features:
        """As `extract`, for a video of the project."""
        return self.extract(video.get_proxy(), stride)

    def fold_without(self, name: str) -> int | None:
        """The fold with which `extract_stored` reads this training video, if one never saw it."""
        return None

    def classify(self, proxy: Proxy, spans: Sequence[tuple[int, int]]) -> np.ndarray:
        """(spans, streams, classes): probabilities for each run of frames, its stop left out."""
        logits = self.extract(proxy, 1).logits
        assert logits is not None, "a backbone gives logits"
        means = [logits[..., start:stop].mean(-1) for start, stop in spans]
        return softmax(np.stack(means), axis=-1)

    def cost(self) -> dict[str, float]:
        """Its `parameters` and `gflops`, for metrics/recognition.json."""
        return {}


def backbone_class(kind: str) -> type[Backbone]:
    return find_class(kind, "component", Backbone)  # type: ignore[type-abstract]


def stored_kind(folder: Path) -> str:
    params = read_config(folder).get("params")
    if not isinstance(params, dict):
        raise PolyphonyError(f"{folder / CONFIG}: has no params")
    kind = params.get("kind", DEFAULT_KIND)  # Format 1 had one kind, and did not name it.
    if kind not in kind_names():
        raise PolyphonyError(
            f"{folder / CONFIG}: this Polyphony has no backbone of kind {kind!r}; "
            "use the one that trained the model"
        )
    return kind


def load_backbone(folder: Path, runtime: Runtime) -> Backbone:
    return backbone_class(stored_kind(folder)).load(folder, runtime)
