"""Training ADH-ViT."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polyphony.backbone.augment import augment
from polyphony.backbone.extract import classify_clips
from polyphony.backbone.model import ADHViT
from polyphony.backbone.sampler import ClipSampler, spread, window
from polyphony.config.schema import BackboneTraining
from polyphony.data.segments import UNLABELLED
from polyphony.progress import ahead
from polyphony.training import ranks
from polyphony.training.loop import Run, Trainer
from polyphony.video.clips import ClipReader
from polyphony.video.proxy import Proxy

Videos = list[tuple[Proxy, np.ndarray]]
"""Each video's proxy and its (streams, working frames) labels."""

VALIDATION_CLIPS = 384


class BackboneTrainer(Trainer[ADHViT]):
    title = "ADH-ViT"

    def __init__(
        self, model: ADHViT, config: BackboneTraining, train: Videos, validation: Videos, run: Run
    ) -> None:
        self.config = config
        self.sampler = ClipSampler([v[1] for v in train], config, model.config.frames, run.seed)
        self.reader = ClipReader([proxy for proxy, _ in train + validation])
        self.watched = dict(enumerate(validation, len(train))) or dict(enumerate(train))
        model.to(run.runtime.device)
        optimizer = torch.optim.AdamW(_parameter_groups(model, config), fused=True)
        steps = self.sampler.steps
        super().__init__(model, optimizer, config, steps, run, has_validation=bool(validation))
        self.forward: Any = model
        if ranks.world_size() > 1:
            self.forward = nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
        if self.runtime.should_compile(steps):
            self.forward = torch.compile(self.forward)
        self.batches: Iterator[tuple[np.ndarray, np.ndarray]] = iter(())

    def start(self, steps: range) -> None:
        self.batches = ahead(self._read_batch, steps, self.runtime.compute.workers)

    def _read_batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        clips = self.sampler.batch(step)[ranks.own_rows(self.config.batch_size)]
        pixels = np.stack([self.reader.read(clip.video, clip.frames) for clip in clips])
        return pixels, np.stack([clip.labels for clip in clips])

    def backward(self, step: int) -> Tensor:
        pixels, labels = map(self.runtime.tensor, next(self.batches))
        random = np.random.default_rng((self.run.seed, step))
        clips = pixels.permute(0, 1, 4, 2, 3).contiguous()
        self.optimizer.zero_grad()
        with self.runtime.autocast():
            clips, targets = augment(clips, self._targets(labels.long()), self.config, random)
            _, logits = self.forward(clips)
        loss = -(targets * logits.log_softmax(-1)).sum() / len(clips)
        loss.backward()
        active = self.sampler.active_stream(step)
        for stream, head in enumerate(self.model.heads):
            if active not in (None, stream):
                # With a gradient of None, AdamW applies neither momentum nor decay.
                head.zero_grad(set_to_none=True)
        nn.utils.clip_grad_norm_(self.model.parameters(), self.config.gradient_clip, foreach=True)
        return loss

    def _targets(self, labels: Tensor) -> Tensor:
        """(clips, streams, classes), smoothed; all zero where a clip has no label."""
        classes, smoothing = self.model.shape["classes"], self.config.label_smoothing
        targets = F.one_hot(labels.clamp(min=0), classes) * (1 - smoothing) + smoothing / classes
        return targets * (labels != UNLABELLED)[..., None]

    def validate(self, model: ADHViT) -> dict[str, float]:
        """Top-1 of windows spread evenly over the labelled frames."""
        labelled = {
            v: np.flatnonzero((y != UNLABELLED).any(0)) for v, (_, y) in self.watched.items()
        }
        videos = np.repeat(list(labelled), [len(frames) for frames in labelled.values()])
        chosen = np.unique(spread(0, len(videos), VALIDATION_CLIPS))
        places = np.stack((videos, np.concatenate(list(labelled.values()))), 1)[chosen].tolist()
        offsets = window(model.config.frames)
        clips = (self.reader.read(video, frame + offsets) for video, frame in places)
        predicted = classify_clips(model, clips, self.runtime).argmax(-1)
        truth = np.stack([self.watched[video][1][:, frame] for video, frame in places])
        return {"score": 100 * float((predicted == truth)[truth != UNLABELLED].mean())}


def _parameter_groups(model: ADHViT, config: BackboneTraining) -> list[dict[str, Any]]:
    """Rates fall by `layer_decay` from the top block down; only matrices have weight decay."""
    trunk = model.trunk
    layers = [trunk.fc_norm, *reversed(trunk.blocks), trunk.patch_embed]
    rates = [config.learning_rate * config.layer_decay**depth for depth in range(len(layers))]
    head_rate = config.head_learning_rate or config.learning_rate
    return [
        {
            "params": [p for p in layer.parameters() if (p.ndim > 1) == decays],
            "lr": rate,
            "weight_decay": config.weight_decay * decays,
        }
        for layer, rate in zip([model.heads, *layers], [head_rate, *rates], strict=True)
        for decays in (True, False)
    ]
