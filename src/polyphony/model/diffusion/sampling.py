"""DDIM sampling: from features to class probabilities."""

import copy
import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from polyphony.model.diffusion.layers import Reach
from polyphony.model.diffusion.network import Segmenter
from polyphony.model.diffusion.noise import ddim_updates, sampling_steps, to_signal, to_unit
from polyphony.model.diffusion.params import Sampling
from polyphony.progress import progress
from polyphony.runtime.device import Runtime
from polyphony.runtime.graphs import Replayed, bucket


class Sampled(NamedTuple):
    """Each is (streams, classes, frames / sample rate), averaged over phases and samples."""

    probabilities: np.ndarray
    belief: np.ndarray
    """The mean over all steps. The last step is sure even of a guess; the earlier ones are not."""
    trajectory: list[np.ndarray]
    """If asked for: (2, streams, frames / sample rate), each step's noisy and denoised labels."""

    @classmethod
    def mean(cls, views: Sequence["Sampled"]) -> "Sampled":
        """Over several views of one recording, at the first one's length."""
        if len(views) == 1:
            return views[0]
        frames = np.arange(views[0].belief.shape[-1])
        last_steps = [view.probabilities.take(frames, -1, mode="clip") for view in views]
        beliefs = [view.belief.take(frames, -1, mode="clip") for view in views]
        return cls(np.mean(last_steps, axis=0), np.mean(beliefs, axis=0), [])


class Sampler:
    """Samples one video at a time, so that its result cannot depend on any other."""

    def __init__(self, model: Segmenter, sampling: Sampling, runtime: Runtime) -> None:
        self.model = copy.deepcopy(model).to(runtime.device, runtime.dtype).eval()
        self.model.requires_grad_(False)
        self.sampling = sampling
        self.runtime = runtime
        self.pads = runtime.on_gpu
        self.sample_rate = model.sample_rate
        steps = sampling_steps(sampling.steps)
        self._updates = ddim_updates(steps, sampling.eta)
        embedded = self.model.decoder.embed_steps(torch.tensor([[steps]], device=runtime.device))
        self._step_embeddings = embedded.split(1, dim=-1)
        self._replayed = Replayed(self._denoise_padded)

    @torch.no_grad()
    def __call__(
        self,
        features: np.ndarray,
        *,
        visible: np.ndarray | None = None,
        trace: bool = False,
        show_progress: bool = False,
    ) -> Sampled:
        """Features are (1 or streams, channels, frames); `visible` is (streams, frames)."""
        model = self.model
        scale = self.model.config.scale
        frames = math.ceil(features.shape[-1] / model.sample_rate)
        padding = (0, bucket(frames) - frames if self.pads else 0)
        phases = F.pad(self._phases(features), padding)
        real = F.pad(phases.new_ones(1, 1, frames), padding) if self.pads else None
        _, condition = model.encode(phases, real)
        shown = None if visible is None else F.pad(self._phases(visible[:, None]), padding)
        projected = model.guide(phases, condition, shown)
        reach = model.decoder.reach(projected, real)

        generator = torch.Generator(self.runtime.device).manual_seed(self.sampling.seed)
        shape = (model.streams, model.sample_rate, model.classes, frames)
        final, belief = torch.zeros(2, *shape, device=self.runtime.device)
        trajectory = []
        plan = list(product(range(self.sampling.samples), enumerate(self._step_embeddings)))
        for sample, (index, step) in progress(plan, "sampling", hidden=not show_progress):
            if index == 0:
                signal = torch.randn(shape, generator=generator, device=self.runtime.device)
            noisy = to_unit(signal, scale)
            if real is None:
                clean = self._denoise(noisy, step, projected, reach)
            else:
                clean = self._replayed(F.pad(noisy, padding), step, projected, real)[..., :frames]
            belief += clean
            if trace and sample == 0:
                first_phase = torch.stack((signal, clean))[:, :, 0]
                trajectory.append(first_phase.argmax(-2).cpu().numpy())
            if index == len(self._updates):
                final += clean
            else:
                of_clean, of_signal, of_noise = self._updates[index]
                signal = signal.mul_(of_signal).add_(to_signal(clean, scale), alpha=of_clean)
                signal.add_(noisy.normal_(generator=generator), alpha=of_noise)
        final = final.mean(1) / self.sampling.samples
        belief = belief.mean(1) / self.sampling.samples / self.sampling.steps
        return Sampled(final.cpu().numpy(), belief.cpu().numpy(), trajectory)

    def _phases(self, values: np.ndarray) -> Tensor:
        """(streams, rows, frames) to (streams, sample rate, rows, frames / sample rate)."""
        rate = self.model.sample_rate
        missing = -values.shape[-1] % rate
        if missing:
            values = np.pad(values, ((0, 0), (0, 0), (0, missing)), "edge")
        tensor = self.runtime.tensor(values).to(self.runtime.dtype)
        return tensor.unflatten(-1, (-1, rate)).permute(0, 3, 1, 2).contiguous()

    def _denoise(
        self, noisy: Tensor, step: Tensor, projected: Tensor, reach: list[Reach]
    ) -> Tensor:
        return self.model.decoder(noisy, step, projected, reach).softmax(-2)

    def _denoise_padded(
        self, noisy: Tensor, step: Tensor, projected: Tensor, real: Tensor
    ) -> Tensor:
        return self._denoise(noisy, step, projected, self.model.decoder.reach(projected, real))
