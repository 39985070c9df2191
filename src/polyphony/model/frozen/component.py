"""Computing a video's frozen features."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import torch

from polyphony.config.parsing import parse
from polyphony.config.section import Count, Section
from polyphony.files import read_versioned, sha256, write_array_in_runs, write_versioned
from polyphony.model.cost import measure_cost
from polyphony.model.frozen.features import ENCODER_CONFIG, FrozenFeatures
from polyphony.model.frozen.flow import RUN_FRAMES, cell_flow
from polyphony.model.frozen.image_model import ImageModel, find_weights
from polyphony.model.frozen.params import Frozen
from polyphony.model.parts import MODEL_FORMAT
from polyphony.model.weights import load_weights, save_weights
from polyphony.progress import progress
from polyphony.runtime.device import Runtime, seed_torch, within_memory
from polyphony.video.clips import read_frames
from polyphony.video.proxy import PART_FRAMES, Proxy
from polyphony.video.view import View

# A CPU is fastest when a batch stays in its cache; a GPU, when it is full.
PICTURES_PER_CPU_BATCH = 16


class Config(Section):
    """It holds no package's version: stage 1 would retrain whenever this was written anew."""

    params: Frozen
    rows: Count
    columns: Count
    pretrained_sha256: str | None


class FrozenEncoder:
    """Gives each cell of a grid its flow and its token."""

    def __init__(self, network: ImageModel, config: Config, runtime: Runtime) -> None:
        self._network = network.to(runtime.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._runtime = runtime
        self.config = config

    @classmethod
    def create(cls, params: Frozen, view: View, runtime: Runtime) -> Self:
        weights = find_weights(params)
        config = Config(
            params=params,
            rows=max(1, round(view.height / params.cell)),
            columns=max(1, round(view.width / params.cell)),
            pretrained_sha256=sha256(weights) if weights else None,
        )
        seed_torch(0)  # Random weights too must be the same in every run.
        return cls(ImageModel(params, config.rows, config.columns, weights), config, runtime)

    def identity(self) -> str:
        """Differs between any two encoders that could give different features."""
        return f"{self.config!r} {self._runtime.dtype}"

    def encode(self, proxy: Proxy, files: FrozenFeatures) -> None:
        config = self.config
        flow = cell_flow(proxy, config.rows, config.columns, torch.get_num_threads())
        shown = progress(flow, "flow", total=math.ceil(proxy.frames / RUN_FRAMES))
        write_array_in_runs(files.flow, (run.astype(np.float16) for run in shown), proxy.frames)
        frames = np.arange(0, proxy.frames, config.params.stride)
        write_array_in_runs(files.tokens, self._tokens(proxy, frames), len(frames))

    def _tokens(self, proxy: Proxy, frames: np.ndarray) -> Iterator[np.ndarray]:
        runs = np.split(frames, range(PART_FRAMES, len(frames), PART_FRAMES))
        for run in progress(runs, "tokens"):
            yield self.tokens_of(read_frames(proxy, run))

    @torch.no_grad()
    def tokens_of(self, pictures: np.ndarray) -> np.ndarray:
        """(pictures, rows, columns, channels)"""
        runtime = self._runtime
        batch_size = len(pictures) if runtime.on_gpu else PICTURES_PER_CPU_BATCH
        with runtime.autocast(), within_memory("lower video.size, or take a smaller frozen.model"):
            tokens = runtime.in_batches(self._network, runtime.tensor(pictures), batch_size)
        return torch.cat(tokens).half().cpu().numpy()

    def cost(self) -> dict[str, float]:
        """Of one picture."""
        cell = self.config.params.cell
        picture = (1, self.config.rows * cell, self.config.columns * cell, 3)
        return measure_cost(self._network, picture)

    def save(self, folder: Path) -> None:
        save_weights(self._network, folder)
        write_versioned(folder / ENCODER_CONFIG, self.config.model_dump(), MODEL_FORMAT)

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> Self:
        path = folder / ENCODER_CONFIG
        config = parse(Config, read_versioned(path, MODEL_FORMAT), path)
        network = ImageModel(config.params, config.rows, config.columns, None)
        load_weights(network, folder)
        return cls(network, config, runtime)
