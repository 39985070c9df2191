"""Training ADH-ViT."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polyphony.data.segments import UNLABELLED
from polyphony.model.backbone.adh_vit.augment import augment
from polyphony.model.backbone.adh_vit.extract import classify_clips, spread, window
from polyphony.model.backbone.adh_vit.network import ADHViT
from polyphony.model.backbone.adh_vit.params import ADHViTParams, BackboneTraining
from polyphony.model.backbone.adh_vit.sampler import ClipSampler
from polyphony.model.backbone.stored import LabelledVideo
from polyphony.runtime import ranks
from polyphony.runtime.device import seed_torch
from polyphony.runtime.prefetch import ahead
from polyphony.runtime.run import Run
from polyphony.runtime.trial import compile_if_sound
from polyphony.training.loop import Trainer
from polyphony.video.clips import ClipReader

VALIDATION_CLIPS = 384


def new_network(params: ADHViTParams, shape: dict[str, int], seed: int) -> ADHViT:
    seed_torch(seed)
    training = params.training
    return ADHViT(
        params.model, **shape, drop_path=training.drop_path, drop_tokens=training.drop_tokens
    )


class BackboneTrainer(Trainer[ADHViT]):
    """Fine-tunes ADH-ViT on clips. Each process takes its share of a step's batch."""

    title = "ADH-ViT"
    memory_advice = "lower backbone.training.batch_size, or video.size"

    def __init__(
        self,
        model: ADHViT,
        config: BackboneTraining,
        train: list[LabelledVideo],
        validation: list[LabelledVideo],
        run: Run,
    ) -> None:
        self.config = config
        labels = [video.labels for video in train]
        self.sampler = ClipSampler(labels, config, model.config.frames, run.seed)
        self.reader = ClipReader([video.proxy for video in train + validation])
        self.watched = dict(enumerate(validation, len(train))) or dict(enumerate(train))
        model.to(run.runtime.device)
        optimizer = torch.optim.AdamW(_parameter_groups(model, config), fused=True)
        steps = self.sampler.steps
        super().__init__(model, optimizer, config, steps, run, has_validation=bool(validation))
        self.forward: Any = model
        if ranks.world_size() > 1:
            self.forward = nn.parallel.DistributedDataParallel(model, forward_sync_buffers=False)
        self.batches: Iterator[tuple[np.ndarray, np.ndarray]] = iter(())

    def start(self, steps: range) -> None:
        if self.runtime.should_compile(self.steps):
            self._compile()
        self.batches = ahead(self._read_batch, steps, self.runtime.compute.workers)

    def _compile(self) -> None:
        pixels, _ = self._read_batch(0)
        clips = self.runtime.tensor(pixels).permute(0, 1, 4, 2, 3).contiguous().float()
        model = self.model.train()

        def logits_of(clips: Tensor) -> Tensor:
            with self.runtime.autocast():
                return model(clips)[1]

        # The trial runs outside DDP, which allows one backward pass for each forward one.
        if compile_if_sound(logits_of, [clips], list(model.parameters())) is not logits_of:
            self.forward = torch.compile(self.forward)

    def _read_batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        clips = self.sampler.batch(step)[ranks.own_rows(self.config.batch_size)]
        pixels = np.stack([self.reader.read(clip.video, clip.frames) for clip in clips])
        return pixels, np.stack([clip.labels for clip in clips])

    def backward(self, step: int) -> Tensor:
        pixels, labels = map(self.runtime.tensor, next(self.batches))
        random = np.random.default_rng((self.run.seed, step))
        clips = pixels.permute(0, 1, 4, 2, 3).contiguous()
        self.optimizer.zero_grad()
        # Outside autocast, which would round the places of a crop's pixels.
        clips, targets = augment(clips, self._targets(labels.long()), self.config, random)
        with self.runtime.autocast():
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
        classes = self.model.shape["classes"]
        smoothing = self.config.label_smoothing
        targets = F.one_hot(labels.clamp(min=0), classes) * (1 - smoothing) + smoothing / classes
        return targets * (labels != UNLABELLED)[..., None]

    def validate(self, model: ADHViT) -> dict[str, float]:
        """Top-1 of windows spread evenly over the labelled frames."""
        labelled = []
        for index, video in self.watched.items():
            frames = np.flatnonzero((video.labels != UNLABELLED).any(0))
            labelled.append(np.stack((np.full_like(frames, index), frames), axis=1))
        candidates = np.concatenate(labelled)
        chosen = np.unique(spread(0, len(candidates), VALIDATION_CLIPS))
        places = candidates[chosen].tolist()
        offsets = window(model.config.frames)
        clips = (self.reader.read(video, frame + offsets) for video, frame in places)
        predicted = classify_clips(model, clips, self.runtime).argmax(-1)
        truth = np.stack([self.watched[video].labels[:, frame] for video, frame in places])
        right = (predicted == truth)[truth != UNLABELLED]
        return {"score": 100 * float(right.mean())}


def _parameter_groups(model: ADHViT, config: BackboneTraining) -> list[dict[str, Any]]:
    """Rates fall by `layer_decay` from the top block down; only matrices have weight decay."""
    trunk = model.trunk
    layers = [trunk.fc_norm, *reversed(trunk.blocks), trunk.patch_embed]
    rates = [config.learning_rate * config.layer_decay**depth for depth in range(len(layers))]
    head_rate = config.head_learning_rate or config.learning_rate
    groups = []
    for layer, rate in zip([model.heads, *layers], [head_rate, *rates], strict=True):
        matrices = [parameter for parameter in layer.parameters() if parameter.ndim > 1]
        vectors = [parameter for parameter in layer.parameters() if parameter.ndim <= 1]
        groups.append({"params": matrices, "lr": rate, "weight_decay": config.weight_decay})
        groups.append({"params": vectors, "lr": rate, "weight_decay": 0.0})
    return groups
