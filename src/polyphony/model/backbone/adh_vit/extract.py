"""Running ADH-ViT over a whole video, or over single clips."""

from collections.abc import Iterable
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from polyphony.model.backbone.adh_vit.network import ADHViT
from polyphony.progress import progress
from polyphony.runtime.device import Runtime, within_memory
from polyphony.runtime.prefetch import ahead
from polyphony.video.clips import read_frames
from polyphony.video.proxy import PART_FRAMES, Proxy

# A CPU is fastest when a batch stays in its cache; a GPU, when it is full.
TOKENS_PER_CPU_BATCH = 4096
TOKENS_PER_GPU_BATCH = 65536
MEMORY_ADVICE = "lower video.size, or use the CPU"


def window(frames: int) -> np.ndarray:
    """Offsets of a clip's frames from the frame that it stands for: -8 to 7 for 16."""
    return np.arange(frames) - frames // 2


def spread(start: int, stop: int, frames: int) -> np.ndarray:
    """A segment sampled evenly."""
    return np.linspace(start, stop - 1, frames).round().astype(int)


def _batch_size(model: ADHViT, runtime: Runtime) -> int:
    tokens = model.trunk.positions.shape[:3].numel()
    return max(1, (TOKENS_PER_GPU_BATCH if runtime.on_gpu else TOKENS_PER_CPU_BATCH) // tokens)


@torch.no_grad()
def extract(
    model: ADHViT, proxy: Proxy, stride: int, runtime: Runtime
) -> tuple[np.ndarray, np.ndarray]:
    """Motion (features, frames) and logits (streams, classes, frames), from centred windows."""
    streams = model.shape["streams"]
    classes = model.shape["classes"]
    width = model.trunk.num_features
    centres = np.unique(np.append(np.arange(0, proxy.frames, stride), proxy.frames - 1))
    offsets = window(model.config.frames)
    # Each part of the proxy is decoded once, and each window runs as soon as its end has arrived.
    parts = np.split(np.arange(proxy.frames), range(PART_FRAMES, proxy.frames, PART_FRAMES))
    decoded = ahead(lambda part: read_frames(proxy, part), parts, min(1, runtime.compute.workers))
    last_frames = (centres + offsets[-1]).clip(max=proxy.frames - 1)
    outputs = np.empty((len(centres), width + streams * classes), np.float32)
    side = proxy.view.width
    held = torch.empty(0, 3, side, side, dtype=torch.uint8, device=runtime.device)
    done = 0
    arrived = 0
    batch_size = _batch_size(model, runtime)
    for pixels in progress(decoded, "features", total=len(parts)):
        held = torch.cat((held[-len(offsets) :], runtime.tensor(pixels).permute(0, 3, 1, 2)))
        arrived += len(pixels)
        ready = int(np.searchsorted(last_frames, arrived))
        if ready == done:
            continue
        frames = (centres[done:ready, None] + offsets).clip(0, proxy.frames - 1)
        places = runtime.tensor(frames - (arrived - len(held)))
        with runtime.autocast(), within_memory(MEMORY_ADVICE):
            results = runtime.in_batches(partial(_run_windows, model, held), places, batch_size)
        rows = [torch.cat((features, logits.flatten(1)), 1) for features, logits in results]
        outputs[done:ready] = torch.cat(rows).cpu().numpy()
        done = ready
    dense = _interpolate(outputs, centres)
    return dense[:width], dense[width:].reshape(streams, classes, -1)


def _run_windows(model: ADHViT, frames: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    return model(frames[places])


def _interpolate(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(windows, channels) at the centres to (channels, frames)."""
    frames = np.arange(centres[-1] + 1)
    dense = np.empty((values.shape[1], len(frames)), np.float32)
    for channel, row in zip(dense, values.T, strict=True):
        channel[:] = np.interp(frames, centres, row)
    return dense


@torch.no_grad()
def classify_clips(model: ADHViT, clips: Iterable[np.ndarray], runtime: Runtime) -> np.ndarray:
    """Clips of (frames, size, size, 3) pixels to probabilities (clips, streams, classes)."""
    remaining = iter(clips)
    results = []
    while batch := list(islice(remaining, _batch_size(model, runtime))):
        pixels = runtime.tensor(np.stack(batch)).permute(0, 1, 4, 2, 3).contiguous()
        with runtime.autocast(), within_memory(MEMORY_ADVICE):
            outputs = runtime.in_batches(model, pixels, len(pixels))
        results += [logits.softmax(-1) for _, logits in outputs]
    return torch.cat(results).cpu().numpy()
