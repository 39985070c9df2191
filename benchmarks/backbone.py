"""ADH-ViT from video files, beside transformers' VideoMAE of the same size and precision."""

import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor
from transformers import VideoMAEConfig, VideoMAEForVideoClassification

from benchmarks.timing import Comparison, compare
from polyphony.config.params import preset
from polyphony.config.schema import Params
from polyphony.model.backbone.adh_vit.extract import extract, window
from polyphony.model.backbone.adh_vit.network import ADHViT
from polyphony.model.backbone.adh_vit.params import ADHViTParams
from polyphony.model.backbone.adh_vit.train import BackboneTrainer
from polyphony.model.backbone.adh_vit.videomae import SIZES
from polyphony.model.backbone.stored import LabelledVideo, StoredVideo
from polyphony.runtime.device import Runtime
from polyphony.runtime.prefetch import ahead
from polyphony.runtime.run import Run
from polyphony.video.proxy import Proxy, write_proxy
from polyphony.video.source import decode_frames
from polyphony.video.view import View
from polyphony.video.writer import write_video

FPS = 30
CLASSES = 6
PEER_BATCH = 16
# The largest ADH-ViT that is worth training on a CPU.
SMALL = {
    "video.size": 112,
    "backbone.model.depth": 4,
    "backbone.training": {"alternate": False, "mixup": 0.8, "drop_path": 0.1},
}


def make_video(path: Path, frames: int) -> Path:
    """A textured scene that pans, at 640 x 480 with libx264's own default settings."""
    noise = np.random.default_rng(0).standard_normal((480, 640, 3))
    scene = (128 + 400 * gaussian_filter(noise, (3, 3, 0))).clip(0, 255).astype(np.uint8)
    pictures = ((np.roll(scene, 2 * frame, 1), frame / FPS) for frame in range(frames))
    write_video(path, pictures, FPS, {"preset": "veryfast"})
    return path


def _adh_vit(params: Params) -> ADHViTParams:
    assert isinstance(params.backbone, ADHViTParams)
    return params.backbone


def _models(params: Params, runtime: Runtime) -> tuple[ADHViT, Any]:
    config = _adh_vit(params).model
    pixels = params.video.size
    size = SIZES[config.size]
    training = _adh_vit(params).training
    dropping = {"drop_path": training.drop_path, "drop_tokens": training.drop_tokens}
    ours = ADHViT(config, pixels=pixels, streams=2, classes=CLASSES, **dropping)
    settings: dict[str, Any] = {
        "image_size": pixels,
        "num_frames": config.frames,
        "hidden_size": size["width"],
        "intermediate_size": 4 * size["width"],
        "num_hidden_layers": config.depth or size["depth"],
        "num_attention_heads": size["heads"],
        "num_labels": CLASSES,
        "attn_implementation": "sdpa",
    }
    peer: Any = VideoMAEForVideoClassification(VideoMAEConfig(**settings))
    return ours.to(runtime.device), peer.to(runtime.device)


def _peer_pixels(video: Path, indices: np.ndarray, size: int) -> Tensor:
    import decord

    reader = decord.VideoReader(str(video), width=size, height=size)
    return torch.from_numpy(reader.get_batch(indices.tolist()).asnumpy())


def _peer_input(pixels: Tensor, runtime: Runtime) -> Tensor:
    return pixels.to(runtime.device).movedim(-1, -3).contiguous() / 127.5 - 1


def _case(runtime: Runtime) -> tuple[str, Params]:
    return ("base", preset("base")) if runtime.on_gpu else ("small", preset("demo", SMALL))


def _proxy(video: Path, folder: str, params: Params) -> Proxy:
    fps = params.video.fps or FPS
    view = View.square(params.video.size)
    return write_proxy(decode_frames(video), Path(folder, "proxy"), fps=fps, view=view)


def _extraction(case: str, params: Params, frames: int, runtime: Runtime) -> Comparison:
    model, peer_model = (model.eval() for model in _models(params, runtime))
    size = params.video.size
    offsets = window(_adh_vit(params).model.frames)

    def ours() -> None:
        with tempfile.TemporaryDirectory() as folder:
            extract(model, _proxy(video, folder, params), params.extraction.stride, runtime)

    @torch.no_grad()
    def peer() -> None:
        pixels = _peer_input(_peer_pixels(video, np.arange(frames), size), runtime)
        windows = torch.from_numpy((np.arange(frames)[:, None] + offsets).clip(0, frames - 1))
        with runtime.autocast():
            torch.cat(
                [peer_model(pixels[batch]).logits for batch in windows.split(PEER_BATCH)]
            ).cpu()

    with tempfile.TemporaryDirectory() as source:
        video = make_video(Path(source, "source.mp4"), frames)
        return compare(case, ours, peer, rounds=1)


def extraction_dense(checkout: Path, runtime: Runtime) -> Iterator[Comparison]:
    dense = {"video.fps": None, "extraction.stride": 1}
    if not runtime.on_gpu:
        yield _extraction("small", preset("demo", SMALL | dense), 600, runtime)
    yield _extraction("base", preset("base", dense), 600 if runtime.on_gpu else 8, runtime)


def extraction(checkout: Path, runtime: Runtime) -> Iterator[Comparison]:
    yield _extraction(*_case(runtime), 900, runtime)


def training(checkout: Path, runtime: Runtime) -> Iterator[Comparison]:
    """Ours augments and the peer does not. Making our proxy counts in our first pass."""
    name, params = _case(runtime)
    frames = 900
    steps = 4
    config = _adh_vit(params).training
    size = params.video.size
    fps = params.video.fps or FPS
    model, peer_model = _models(params, runtime)
    optimizer = torch.optim.AdamW(peer_model.parameters(), config.learning_rate, fused=True)
    offsets = round(FPS / fps) * window(model.config.frames)
    random = np.random.default_rng(0)
    trainers: list[BackboneTrainer] = []
    step = count()

    def ours() -> None:
        if not trainers:
            proxy = _proxy(video, folder, params)
            labels = np.stack([np.arange(proxy.frames) // 20 % CLASSES] * 2)
            stored = StoredVideo(video.stem, lambda: proxy, Path(folder))
            videos = [LabelledVideo(stored, labels, proxy.timeline.fps, video.stem)]
            trainers.append(BackboneTrainer(model, config, videos, [], Run(runtime, 0)))
            trainers[0].start(range(trainers[0].steps))
        for _ in range(steps):
            trainers[0].take_step(next(step))

    def read_batch(centres: np.ndarray) -> Tensor:
        clips = (centres[:, None] + offsets).clip(0, frames - 1)
        return torch.stack([_peer_pixels(video, clip, size) for clip in clips])

    def peer() -> None:
        plan = random.integers(frames, size=(steps, config.batch_size))
        labels = torch.arange(config.batch_size, device=runtime.device) % CLASSES
        for pixels in ahead(read_batch, plan, runtime.compute.workers):
            with runtime.autocast():
                loss = peer_model(_peer_input(pixels, runtime), labels=labels).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    with tempfile.TemporaryDirectory() as folder:
        video = make_video(Path(folder, "source.mp4"), frames)
        yield compare(name, ours, peer, rounds=1)
