"""The `cpu` preset on two hands, beside plain decord, OpenCV, timm and the official DiffAct.

The peer computes the same flow and tokens, pools them, and gives them to a DiffAct for each hand.
"""

import math
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice, pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import timm
import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.backbone import FPS, make_video
from benchmarks.diffact import official_losses, official_model
from benchmarks.timing import Comparison, compare
from polyphony.api import train
from polyphony.config.params import preset
from polyphony.files import write_text
from polyphony.model.backbone.grid.params import GridSchedule
from polyphony.model.frozen.flow import flow_estimator
from polyphony.model.model import Model
from polyphony.runtime.device import Runtime
from polyphony.video.view import View

HANDS = ("left", "right")
CLASSES = 6
VIDEOS = 5
SECONDS = 20
PREDICTED_SECONDS = 60
STEPS = 25
"""A twentieth of the preset's least, to keep the run short."""
CPU = preset("cpu")
PEER = preset("diffact-gtea").diffusion
REGIONS = (3, 4)


def _peer_features(video: Path, trunk: Any, runtime: Runtime) -> Tensor:
    """(channels, frames)"""
    import decord

    view = View.shaped(CPU.video.size, 4 / 3)
    reader = decord.VideoReader(str(video), width=view.width, height=view.height)
    pictures = reader.get_batch(
        range(0, len(reader), round(FPS / (CPU.video.fps or FPS)))
    ).asnumpy()
    estimator = flow_estimator()
    grey = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures]
    flow = [estimator.calc(now, before, None) for before, now in pairwise([grey[0], *grey])]  # type: ignore[call-overload]
    motion = np.stack([cv2.resize(each, REGIONS, interpolation=cv2.INTER_AREA) for each in flow])
    stride = CPU.frozen.stride
    batches = torch.from_numpy(pictures[::stride]).permute(0, 3, 1, 2).split(16)
    with torch.no_grad(), runtime.autocast():
        tokens = torch.cat([trunk(batch.to(runtime.device) / 127.5 - 1)[0] for batch in batches])
    looks = F.adaptive_avg_pool2d(tokens.float(), 2).flatten(1).repeat_interleave(stride, 0)
    return torch.cat((runtime.tensor(motion).flatten(1), looks[: len(motion)]), dim=1).T


def _peer_trunk(runtime: Runtime) -> Any:
    name = CPU.frozen.model
    trunk = timm.create_model(
        name, pretrained=True, features_only=True, out_indices=[CPU.frozen.layer]
    )
    return trunk.to(runtime.device).eval()


def _dataset(folder: Path) -> Path:
    for index in range(VIDEOS):
        frames = FPS * SECONDS + index
        (folder / "videos").mkdir(parents=True, exist_ok=True)
        make_video(folder / f"videos/{index}.mp4", frames)
        for hand in HANDS:
            labels = "".join(f"step{frame // 45 % CLASSES}\n" for frame in range(frames))
            write_text(folder / f"groundTruth/{hand}/{index}.txt", labels)
    return folder


def _train(data: Path, out: Path, steps: int, runtime: Runtime) -> Model:
    params = {
        "backbone.schedule": {"min_steps": steps, "max_steps": steps},
        "live.enabled": False,
        "compute.precision": runtime.compute.precision,
    }
    return train(data, out, preset="cpu", params=params, quiet=True)


def training(checkout: Path, runtime: Runtime) -> Iterator[Comparison]:
    """Each side learns from as many frames, and predicts the test video. Ours makes its report."""
    schedule = GridSchedule()
    frames = STEPS * (VIDEOS - 1) * schedule.batch_size * schedule.window

    def ours() -> None:
        with tempfile.TemporaryDirectory() as out:
            _train(data, Path(out), STEPS, runtime)

    def peer() -> None:
        trunk = _peer_trunk(runtime)
        test, *videos = (_peer_features(video, trunk, runtime) for video in data.glob("videos/*"))
        for _ in HANDS:
            hand = official_model(checkout, PEER, len(test), CLASSES, runtime.device)
            optimizer = torch.optim.Adam(hand.parameters())
            for features in islice(cycle(videos), math.ceil(frames / test.shape[1])):
                labels = torch.arange(features.shape[1], device=runtime.device) // 15 % CLASSES
                losses = official_losses(
                    hand, features, labels, torch.zeros_like(features[0]), None
                )
                torch.stack(list(losses.values())).sum().backward()
                optimizer.step()
                optimizer.zero_grad()
            with torch.no_grad():
                hand.eval().ddim_sample(test[None])

    with tempfile.TemporaryDirectory() as folder:
        data = _dataset(Path(folder))
        yield compare("cpu", ours, peer)


def predicting(checkout: Path, runtime: Runtime) -> Iterator[Comparison]:
    """With the models loaded, and as many denoising steps on each side."""
    trunk = _peer_trunk(runtime)
    steps = CPU.diffusion.sampling_steps * CPU.diffusion.samples
    config = PEER.model_copy(update={"sampling_steps": steps})

    @torch.no_grad()
    def peer() -> None:
        features = _peer_features(video, trunk, runtime)
        if not hands:
            for _ in HANDS:
                hands.append(
                    official_model(checkout, config, len(features), CLASSES, runtime.device)
                )
        for hand in hands:
            hand.eval().ddim_sample(features[None]).cpu()

    hands: list[Any] = []
    with tempfile.TemporaryDirectory() as folder:
        model = _train(_dataset(Path(folder, "data")), Path(folder, "model"), 2, runtime)
        video = make_video(Path(folder, "new.mp4"), FPS * PREDICTED_SECONDS)
        yield compare("cpu", lambda: model.predict(video), peer, rounds=4)
