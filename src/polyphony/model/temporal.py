"""Small networks over time, one for each fold, run as one. Folds are every tensor's first axis."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

type Past = dict[int, Tensor]
"""By layer: the last frames that it was given. It is empty at the start of a video."""


class Linear(nn.Module):
    """A linear map of the last axis, for each fold."""

    def __init__(self, folds: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(folds, outputs, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(folds, 1, outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        product = torch.baddbmm(self.bias, x.flatten(1, -2), self.weight.mT)
        return product.unflatten(1, x.shape[1:-1])


class ChannelDropout(nn.Dropout):
    """Blanks channels of (folds, windows, frames, channels) for a whole window."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        return x * super().forward(torch.ones_like(x[:, :, :1]))


def normalise(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


class Temporal(nn.Module):
    """Dilated convolutions over (folds, windows, frames, channels), then a head."""

    def __init__(
        self, folds: int, inputs: int, width: int, layers: int, outputs: int, dropout: float
    ) -> None:
        super().__init__()
        self.input = Linear(folds, inputs, width)
        self.convolutions = nn.ModuleList(Linear(folds, 3 * width, width) for _ in range(layers))
        self.mixes = nn.ModuleList(Linear(folds, width, width) for _ in range(layers))
        self.dropout = ChannelDropout(dropout)
        self.head = Linear(folds, width, outputs)

    def forward(self, features: Tensor, past: Past | None = None) -> tuple[Tensor, Tensor]:
        """The logits, and each frame's own channels before any neighbour's were added.

        With `past`, no frame reads a later one, and the next call goes on where this one ends.
        """
        own = self.input(features).float()
        x = own
        frames = x.shape[2]
        for layer, (convolve, mix) in enumerate(zip(self.convolutions, self.mixes, strict=True)):
            reach = 2**layer
            if past is None:
                padded = F.pad(normalise(x), (0, 0, reach, reach))
            else:
                padded = _after_its_past(normalise(x), past, layer, 2 * reach)
            taps = [padded[:, :, tap * reach : tap * reach + frames] for tap in range(3)]
            x = x + self.dropout(mix(convolve(torch.cat(taps, dim=-1)).relu()))
        return self.head(normalise(x)), own

    def matrices(self) -> list[Tensor]:
        layers = [self.input, *self.convolutions, *self.mixes]
        return [layer.get_parameter("weight") for layer in layers]


def _after_its_past(x: Tensor, past: Past, layer: int, frames: int) -> Tensor:
    joined = torch.cat((past[layer], x), dim=2) if layer in past else F.pad(x, (0, 0, frames, 0))
    past[layer] = joined[:, :, -frames:]
    return joined
