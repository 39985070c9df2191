"""Computing a video's frozen features."""

import math
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch

from polyphony.config.parsing import parse
from polyphony.config.section import Count, Section
from polyphony.files import read_versioned, sha256, write_versioned, writing_array
from polyphony.model.cost import measure_cost
from polyphony.model.frozen.features import ENCODER_CONFIG, FrozenFeatures
from polyphony.model.frozen.flow import flow_between, one_opencv_thread
from polyphony.model.frozen.image_model import ImageModel, find_weights
from polyphony.model.frozen.params import Frozen
from polyphony.model.parts import MODEL_FORMAT
from polyphony.model.weights import load_weights, save_weights
from polyphony.progress import progress
from polyphony.runtime.device import Runtime, seed_torch, within_memory
from polyphony.runtime.prefetch import ahead
from polyphony.video.clips import read_frames
from polyphony.video.proxy import Proxy
from polyphony.video.view import View

RUN_FRAMES = 64
PICTURES_HELD = 256
# A CPU is fastest when a batch stays in its cache; a GPU, when it is full.
PICTURES_PER_CPU_BATCH = 8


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
        """Flow and the image model take turns, as each uses every core."""
        stride = self.config.params.stride
        threads = torch.get_num_threads()
        workers = threads if threads > 1 else 0
        stretch = PICTURES_HELD * stride
        with (
            writing_array(files.flow, proxy.frames) as add_flow,
            writing_array(files.tokens, math.ceil(proxy.frames / stride)) as add_tokens,
            one_opencv_thread(),
        ):
            for start in progress(range(0, proxy.frames, stretch), "flow and tokens"):
                runs = range(start, min(start + stretch, proxy.frames), RUN_FRAMES)
                flow, pictures = zip(*ahead(partial(self._read, proxy), runs, workers), strict=True)
                add_flow(np.concatenate(flow))
                add_tokens(self.tokens_of(np.concatenate(pictures)))

    def _read(self, proxy: Proxy, start: int) -> tuple[np.ndarray, np.ndarray]:
        """A run's flow in cells a second, and those of its pictures that get tokens.

        A frame's flow is from the frame before it, so it needs nothing of the future.
        """
        config = self.config
        frames = np.arange(start - 1, min(start + RUN_FRAMES, proxy.frames))
        pictures = read_frames(proxy, frames)
        flow = flow_between(pictures, config.rows, config.columns) * proxy.timeline.fps
        return flow.astype(np.float16), pictures[1:][frames[1:] % config.params.stride == 0]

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
