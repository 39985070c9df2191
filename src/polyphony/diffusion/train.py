"""Training the segmenter."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from polyphony.config.schema import SegmenterTraining
from polyphony.data.segments import UNLABELLED, class_counts
from polyphony.diffusion import losses
from polyphony.diffusion.batches import Sample, draw_sample, label_kernel, stack
from polyphony.diffusion.model import Segmenter
from polyphony.diffusion.noise import DIFFUSION_STEPS, add_noise, signal_shares
from polyphony.diffusion.sampling import Sampler, Sampling
from polyphony.evaluation.postprocess import to_labels
from polyphony.evaluation.scores import score_stream
from polyphony.progress import ahead
from polyphony.training.graphs import Replayed, bucket
from polyphony.training.loop import Curve, Run, Trainer
from polyphony.training.sequences import Example, VideoOrder, watched

ADAPTIVE_WINDOW = 5
ADAPTIVE_GAP = 0.95
ADAPTIVE_LIMIT = 2


def adaptive_weights(curve: Curve, streams: int) -> np.ndarray:
    """A stream whose recent accuracy lags the best one's has its loss raised by their ratio."""
    if not curve:
        return np.ones(streams)
    recent = [
        [point[f"accuracy_{s}"] for s in range(streams)] for point in curve[-ADAPTIVE_WINDOW:]
    ]
    accuracy = np.mean(recent, axis=0)
    boost = (accuracy.max() / accuracy.clip(min=1e-9)).clip(1, ADAPTIVE_LIMIT)
    return np.where(accuracy < ADAPTIVE_GAP * accuracy.max(), boost, 1)


def class_weights(examples: list[Example], classes: int, config: SegmenterTraining) -> np.ndarray:
    """(streams, classes). Smoothed labels are not weighted."""
    counts = class_counts([example.labels for example in examples], classes)
    weights = counts.sum(1, keepdims=True) / (classes * (counts + 10))
    return weights ** (0 if config.label_sigma else config.class_balance)


class SegmenterTrainer(Trainer[Segmenter]):
    title = "diffusion"

    def __init__(
        self,
        model: Segmenter,
        config: SegmenterTraining,
        train: list[Example],
        validation: list[Example],
        run: Run,
    ) -> None:
        self.config, self.train = config, train
        self.watched = watched(train, validation)
        lengths = [-(-example.labels.shape[1] // model.sample_rate) for example in train]
        self.order = VideoOrder(lengths, config, run.seed)
        model.to(run.runtime.device)
        optimizer = torch.optim.Adam(
            model.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
        )
        steps = self.order.steps
        super().__init__(model, optimizer, config, steps, run, has_validation=bool(validation))
        self.shares = self._floats(signal_shares())
        self.kernel = self._floats(label_kernel(config))[:, None]
        weights = class_weights(train, model.classes, config)
        self.class_weights = self._floats(weights).expand(model.streams, -1)[:, None, :, None]
        # A GPU takes a step's videos as one padded batch. A CPU is faster with no padding.
        self.pads = self.runtime.on_gpu
        self.compiled_loss: Any = self.loss
        if self.runtime.should_compile(steps):
            torch.compiler.config.recompile_limit = 64  # One per length bucket.
            self.compiled_loss = torch.compile(self.loss, dynamic=not self.pads)
        self.replayed = Replayed(self._padded_backward)
        self.batches: Iterator[list[Sample]] = iter(())

    def _floats(self, array: np.ndarray) -> Tensor:
        return self.runtime.tensor(array.astype(np.float32))

    def start(self, steps: range) -> None:
        plans = ((step, self.order.batch(step)) for step in steps)
        self.batches = ahead(self._read, plans, self.runtime.compute.workers * self.runtime.on_gpu)

    def _read(self, plan: tuple[int, list[int]]) -> list[Sample]:
        step, videos = plan
        random = np.random.default_rng((self.run.seed, step))
        samples = [draw_sample(self.train[v], self.model, self.config, random) for v in videos]
        if self.pads:
            return [stack(samples, bucket(max(sample.real.size for sample in samples)))]
        return [stack([sample], sample.real.size) for sample in samples]

    def backward(self, step: int) -> Tensor:
        adapts = self.config.adaptive_weighting
        weights = self._floats(adaptive_weights(self.curve if adapts else [], self.model.streams))
        batches = [[self.runtime.tensor(array) for array in batch] for batch in next(self.batches)]
        if self.pads:
            loss = self.replayed(weights, *batches[0])
        else:
            self.optimizer.zero_grad()
            loss = torch.stack([self._accumulate(weights, *batch) for batch in batches]).sum()
        if limit := self.config.gradient_clip:
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), limit, foreach=True)
        return loss

    def _padded_backward(self, weights: Tensor, *batch: Tensor) -> Tensor:
        self.optimizer.zero_grad(set_to_none=False)  # A graph writes to fixed addresses.
        return self._accumulate(weights, *batch)

    def _accumulate(self, weights: Tensor, *batch: Tensor) -> Tensor:
        loss = (weights[:, None] * self.compiled_loss(*batch)).sum() / self.config.batch_size
        loss.backward()
        return loss.detach()

    def loss(
        self,
        features: Tensor,
        neighbours: Tensor,
        boundaries: Tensor,
        visible: Tensor,
        real: Tensor,
    ) -> Tensor:
        """(streams, videos): the weighted losses at a random diffusion step for each."""
        model, dtype, device = self.model, self.runtime.dtype, features.device
        labels = neighbours[:, :, len(self.kernel) // 2]
        labelled, classes = labels != UNLABELLED, neighbours.clamp(min=0).long()
        weights = self.class_weights.take_along_dim(classes, -2) * self.kernel
        weights = weights * (neighbours != UNLABELLED)

        steps = torch.randint(DIFFUSION_STEPS, labels.shape[:2], device=device)
        one_hot = (
            labels[:, :, None] == torch.arange(model.classes, device=device)[:, None]
        ).float()
        share = self.shares[steps][..., None, None]
        noisy = add_noise(one_hot, share, torch.randn_like(one_hot), model.config.scale)
        padding = real[0].to(dtype) if self.pads else None
        logits = model(features.to(dtype), noisy, steps, visible.to(dtype), padding)

        encoder, decoder = (tensor.log_softmax(-2) for tensor in logits)
        scale = self.config.losses
        return (
            scale.encoder_ce * losses.cross_entropy(encoder, classes, weights, labelled)
            + scale.encoder_smooth * losses.smoothness(encoder, labelled)
            + scale.decoder_ce * losses.cross_entropy(decoder, classes, weights, labelled)
            + scale.decoder_smooth * losses.smoothness(decoder, labelled)
            + scale.decoder_boundary
            * losses.boundary_alignment(decoder, boundaries[:, :, 0], labelled)
        )

    def validate(self, model: Segmenter) -> dict[str, float]:
        """Scores with no post-processing, which training must not depend on."""
        sampler = Sampler(model, Sampling(steps=self.config.validation_steps), self.runtime)
        truths = [example.labels for example in self.watched]
        predictions = [
            to_labels(sampler(example.read()).probabilities, model.sample_rate, truth.shape[1])
            for example, truth in zip(self.watched, truths, strict=True)
        ]
        scores = [
            score_stream([t[s % len(t)] for t in truths], [p[s] for p in predictions])
            for s in range(model.streams)
        ]
        scored = scores[: model.shape["streams"]]
        return {
            "score": float(np.mean([stream["average"] for stream in scored])),
            **{f"accuracy_{s}": stream["accuracy"] for s, stream in enumerate(scores)},
        }
