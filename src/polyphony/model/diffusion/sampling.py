"""DDIM sampling: from features to class probabilities."""

import copy
import math
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from polyphony.model.diffusion.network import Decoder, Segmenter
from polyphony.model.diffusion.noise import ddim_updates, sampling_steps, to_signal, to_unit
from polyphony.model.diffusion.params import Sampling
from polyphony.progress import progress
from polyphony.runtime.device import Runtime, within_memory
from polyphony.runtime.graphs import Replayed, bucket

# A longer video is sampled in windows, each with some context on either side, which bounds memory.
WINDOW = 16_384
CONTEXT = 1024


class Sampled(NamedTuple):
    """Each is (streams, classes, frames / sample rate), averaged over phases and samples."""

    probabilities: np.ndarray
    belief: np.ndarray
    """The mean over all steps. The last step is sure even of a guess; the earlier ones are not."""
    trajectory: list[np.ndarray]
    """If asked for: (2, streams, frames / sample rate), each step's noisy and denoised labels."""

    @classmethod
    def mean(cls, views: Sequence[Sampled]) -> Sampled:
        """Over several views of one recording, at the first one's length."""
        if len(views) == 1:
            return views[0]
        frames = np.arange(views[0].belief.shape[-1])
        last_steps = [view.probabilities.take(frames, -1, mode="clip") for view in views]
        beliefs = [view.belief.take(frames, -1, mode="clip") for view in views]
        return cls(np.mean(last_steps, axis=0), np.mean(beliefs, axis=0), [])


class Sampler:
    """Samples one video at a time, so that its result cannot depend on any other."""

    def __init__(
        self, model: Segmenter, sampling: Sampling, runtime: Runtime, *, graphs: bool = True
    ) -> None:
        """A sampler that is soon thrown away must record no `graphs`: see `Replayed`."""
        self.model = copy.deepcopy(model).to(runtime.device, runtime.dtype).eval()
        self.model.requires_grad_(False)
        self.sampling = sampling
        self.runtime = runtime
        self.pads = runtime.on_gpu and graphs
        self.noise_device = runtime.device
        self.sample_rate = model.sample_rate
        steps = sampling_steps(sampling.steps)
        self._updates = ddim_updates(steps, sampling.eta)
        embedded = self.model.decoder.embed_steps(torch.tensor([[steps]], device=runtime.device))
        self._step_embeddings = embedded.split(1, dim=-1)
        # It holds no reference to this sampler, so its graphs are freed with it, and not later.
        self.replayed = Replayed(partial(_denoise_padded, self.model.decoder), enabled=self.pads)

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
        rate = self.sample_rate
        frames = math.ceil(features.shape[-1] / rate)
        generator = torch.Generator(self.noise_device).manual_seed(self.sampling.seed)
        windows = []
        for start in progress(range(0, frames, WINDOW), "sampling", hidden=not show_progress):
            first = max(0, start - CONTEXT)
            read = slice(first * rate, (start + WINDOW + CONTEXT) * rate)
            shown = None if visible is None else visible[:, read]
            with within_memory("use the CPU for this video, or lower video.fps"):
                final, belief, steps = self._sample(features[..., read], shown, generator, trace)
            kept = slice(start - first, start - first + WINDOW)
            windows.append([array[..., kept] for array in (final, belief, *steps)])
        final, belief, *steps = (np.concatenate(own, -1) for own in zip(*windows, strict=True))
        return Sampled(final, belief, steps)

    def _sample(
        self,
        features: np.ndarray,
        visible: np.ndarray | None,
        generator: torch.Generator,
        trace: bool,
    ) -> Sampled:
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

        shape = (model.streams, model.sample_rate, model.classes, frames)
        final, belief = torch.zeros(2, *shape, device=self.runtime.device)
        trajectory = []

        def noise() -> Tensor:
            return torch.randn(shape, generator=generator, device=self.noise_device).to(
                final.device
            )

        plan = product(range(self.sampling.samples), enumerate(self._step_embeddings))
        for sample, (index, step) in plan:
            if index == 0:
                signal = noise()
            noisy = to_unit(signal, scale)
            if real is None:
                clean = model.decoder(noisy, step, projected, reach).softmax(-2)
            else:
                clean = self.replayed(F.pad(noisy, padding), step, projected, real)[..., :frames]
            belief += clean
            if trace and sample == 0:
                first_phase = torch.stack((signal, clean))[:, :, 0]
                trajectory.append(first_phase.argmax(-2).cpu().numpy())
            if index == len(self._updates):
                final += clean
            else:
                of_clean, of_signal, of_noise = self._updates[index]
                signal = signal.mul_(of_signal).add_(to_signal(clean, scale), alpha=of_clean)
                signal.add_(noise(), alpha=of_noise)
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


def _denoise_padded(
    decoder: Decoder, noisy: Tensor, step: Tensor, projected: Tensor, real: Tensor
) -> Tensor:
    return decoder(noisy, step, projected, decoder.reach(projected, real)).softmax(-2)
