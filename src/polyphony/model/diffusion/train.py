"""Training the segmenter."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from polyphony.data.examples import Example, TrainingSet
from polyphony.data.segments import UNLABELLED, class_counts
from polyphony.evaluation.scores import score_stream
from polyphony.files import check_pinned
from polyphony.model.diffusion.batches import Sample, draw_sample, label_kernel, stack
from polyphony.model.diffusion.losses import TERMS, Outcome
from polyphony.model.diffusion.network import Segmenter
from polyphony.model.diffusion.noise import DIFFUSION_STEPS, add_noise, signal_shares
from polyphony.model.diffusion.official import load_official
from polyphony.model.diffusion.params import OfficialWeights, Sampling, SegmenterTraining
from polyphony.model.diffusion.sampling import Sampler
from polyphony.progress import say, warn
from polyphony.runtime.graphs import Replayed, bucket
from polyphony.runtime.prefetch import ahead
from polyphony.runtime.run import Curve, Fitted, Run
from polyphony.runtime.trial import compile_if_sound, with_live_heads
from polyphony.training.loop import Trainer
from polyphony.training.muon import Muon
from polyphony.training.sequences import VideoOrder, watched

ADAPTIVE_WINDOW = 5
ADAPTIVE_GAP = 0.95
ADAPTIVE_LIMIT = 2
MOST_MEMORY_FOR_GRAPHS = 0.45


def fill_weights(
    network: Segmenter,
    config: SegmenterTraining,
    official: OfficialWeights,
    data: TrainingSet[Example],
    run: Run,
) -> Fitted[Segmenter]:
    """From the official DiffAct's file if one is named, and otherwise by training."""
    if official.path:
        check_pinned(Path(official.path), official.sha256, "diffusion.checkpoint.sha256")
        load_official(network, Path(official.path))
        return Fitted(network)
    trainer = SegmenterTrainer(network, config, data.train, data.validation, run)
    epochs = trainer.order.epochs
    say(f"{epochs} epochs in {trainer.steps} steps, at sample rate {network.sample_rate}")
    network = trainer.fit()
    metrics = {"epochs": epochs, "steps": trainer.steps, "kept_step": trainer.kept_step}
    return Fitted(network, trainer.curve, metrics)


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
    if config.label_sigma:
        return np.ones_like(weights)
    return weights**config.class_balance


def _optimizer(
    model: Segmenter, config: SegmenterTraining, dtype: torch.dtype
) -> torch.optim.Optimizer:
    if config.optimizer == "muon":
        return Muon(model, model.matrices(), config, dtype)
    decay = config.weight_decay
    return torch.optim.Adam(
        model.parameters(), config.learning_rate, weight_decay=decay, fused=True
    )


class SegmenterTrainer(Trainer[Segmenter]):
    """Teaches the segmenter to recover the labels from a random amount of noise."""

    title = "diffusion"
    memory_advice = "raise diffusion.model.sample_rate, or cut the longest videos in parts"

    def __init__(
        self,
        model: Segmenter,
        config: SegmenterTraining,
        train: list[Example],
        validation: list[Example],
        run: Run,
    ) -> None:
        self.config = config
        self.train = train
        self.watched = watched(train, validation)
        lengths = [math.ceil(example.labels.shape[1] / model.sample_rate) for example in train]
        self.order = VideoOrder(lengths, config, run.seed)
        model.to(run.runtime.device)
        optimizer = _optimizer(model, config, run.runtime.dtype)
        steps = self.order.steps
        super().__init__(model, optimizer, config, steps, run, has_validation=bool(validation))
        self.loss_weights: dict[str, float] = config.losses.model_dump()
        self.shares = self._floats(signal_shares())
        self.kernel = self._floats(label_kernel(config))[:, None]
        weights = class_weights(train, model.classes, config)
        self.class_weights = self._floats(weights).expand(model.streams, -1)[:, None, :, None]
        # A GPU takes a step's videos as one padded batch. A CPU is faster with no padding.
        self.pads = self.runtime.on_gpu
        self.compiled_loss: Callable[..., Tensor] = self.loss
        self.replayed = Replayed(self._padded_backward, enabled=self.pads)
        self._longest = train[int(np.argmax(lengths))]
        self._most_frames = math.ceil(max(lengths) * (1 + config.time_stretch))
        self._buckets = len({bucket(length) for length in (*lengths, self._most_frames)})
        self.batches: Iterator[list[Sample]] = iter(())

    def _floats(self, array: np.ndarray) -> Tensor:
        return self.runtime.tensor(array.astype(np.float32))

    def start(self, steps: range) -> None:
        if self.pads:
            self._try_largest_batch()
        elif self.runtime.should_compile(self.steps):
            self._compile(self._largest_batch(1))
        plans = ((step, self.order.batch(step)) for step in steps)
        workers = self.runtime.compute.workers if self.runtime.on_gpu else 0
        self.batches = ahead(self._read, plans, workers)

    def _largest_batch(self, videos: int) -> list[Tensor]:
        sample = draw_sample(self._longest, self.model, self.config, np.random.default_rng(0))
        frames = bucket(self._most_frames) if self.pads else sample.real.size
        return [self.runtime.tensor(array) for array in stack([sample] * videos, frames)]

    def _compile(self, batch: list[Tensor]) -> None:
        weights = list(self.model.parameters())
        self.compiled_loss = compile_if_sound(self.loss, batch, weights, dynamic=not self.pads)

    def _try_largest_batch(self) -> None:
        """So that memory runs out now or never, and later graphs fit in this one's."""
        self.model.train()
        weights = self._floats(np.ones(self.model.streams))
        try:
            batch = self._largest_batch(self.config.batch_size)
            share = self.runtime.memory_share_of(lambda: self._padded_backward(weights, *batch))
            # A graph keeps its memory, so as much again must be left for validation.
            has_room = share < MOST_MEMORY_FOR_GRAPHS
        except torch.OutOfMemoryError:
            has_room = False
        if not has_room:
            warn("a whole batch needs too much of the GPU's memory, so it goes video by video")
            self.pads = False
            self._accumulate(weights, *self._largest_batch(1))
            return
        if self.runtime.should_compile(self.steps // self._buckets):
            self._compile(batch)
        with with_live_heads(self.model.parameters()):
            self.replayed(weights, *batch)

    def _read(self, plan: tuple[int, list[int]]) -> list[Sample]:
        step, videos = plan
        random = np.random.default_rng((self.run.seed, step))
        samples = [draw_sample(self.train[v], self.model, self.config, random) for v in videos]
        if self.pads:
            return [stack(samples, bucket(max(sample.real.size for sample in samples)))]
        return [stack([sample], sample.real.size) for sample in samples]

    def backward(self, step: int) -> Tensor:
        curve = self.curve if self.config.adaptive_weighting else []
        weights = self._floats(adaptive_weights(curve, self.model.streams))
        batches = [[self.runtime.tensor(array) for array in batch] for batch in next(self.batches)]
        if self.pads:
            loss, _ = self.replayed(weights, *batches[0])
        else:
            self.optimizer.zero_grad()
            loss = torch.stack([self._accumulate(weights, *batch) for batch in batches]).sum()
        limit = self.config.gradient_clip
        if limit:
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), limit, foreach=True)
        return loss

    def _padded_backward(self, weights: Tensor, *batch: Tensor) -> Tensor:
        """The loss; and the gradient's norm, so that a graph's trial checks that too."""
        self.optimizer.zero_grad(set_to_none=False)  # A graph writes to fixed addresses.
        loss = self._accumulate(weights, *batch)
        gradients = [weight.grad for weight in self.model.parameters() if weight.grad is not None]
        return torch.stack((loss, torch.nn.utils.get_total_norm(gradients)))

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
        model = self.model
        dtype = self.runtime.dtype
        device = features.device
        labels = neighbours[:, :, len(self.kernel) // 2]
        labelled = labels != UNLABELLED
        classes = neighbours.clamp(min=0).long()
        weights = self.class_weights.take_along_dim(classes, -2) * self.kernel
        weights = weights * (neighbours != UNLABELLED)

        steps = torch.randint(DIFFUSION_STEPS, labels.shape[:2], device=device)
        all_classes = torch.arange(model.classes, device=device)[:, None]
        one_hot = (labels[:, :, None] == all_classes).float()
        share = self.shares[steps][..., None, None]
        noisy = add_noise(one_hot, share, torch.randn_like(one_hot), model.config.scale)
        padding = real[0].to(dtype) if self.pads else None
        encoder, decoder = model(features.to(dtype), noisy, steps, visible.to(dtype), padding)

        outcome = Outcome(
            encoder=encoder.log_softmax(-2),
            decoder=decoder.log_softmax(-2),
            classes=classes,
            weights=weights,
            boundaries=boundaries[:, :, 0],
            labelled=labelled,
        )
        terms = [weight * TERMS[name](outcome) for name, weight in self.loss_weights.items()]
        return sum(terms[1:], terms[0])

    def validate(self, model: Segmenter) -> dict[str, float]:
        """Scores with no post-processing, which training must not depend on."""
        sampling = Sampling(steps=self.config.validation_steps)
        sampler = Sampler(model, sampling, self.runtime, graphs=False)
        truths = []
        predictions = []
        for example in self.watched:
            frames = example.labels.shape[1]
            labels = sampler(example.read()).probabilities.argmax(1)
            predictions.append(labels.repeat(model.sample_rate, axis=1)[:, :frames])
            # A lone stream's twin is scored against the same labels.
            truths.append(np.broadcast_to(example.labels, (model.streams, frames)))
        point = {}
        averages = []
        for stream in range(model.streams):
            true = [video[stream] for video in truths]
            predicted = [video[stream] for video in predictions]
            scores = score_stream(true, predicted)
            averages.append(scores["average"])
            point[f"accuracy_{stream}"] = scores["accuracy"]
        return {"score": float(np.mean(averages[: model.labelled_streams])), **point}
