"""The layers of stage 3. Tensors are (streams, videos, channels, frames).

A layer holds one set of weights for all streams, or one set each, so all streams take one matrix
product. It computes in the precision of its input.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polyphony.model.diffusion.params import Stack
from polyphony.model.diffusion.taps import Reach, attend
from polyphony.model.dropout import Dropout

NORM_EPSILON = 1e-5


class Linear(nn.Module):
    """A linear map of the channels, with `sets` of weights: one, or one for each stream."""

    def __init__(
        self, sets: int, inputs: int, outputs: int, *, fan_in: int = 0, bias: bool = True
    ) -> None:
        super().__init__()
        bound = (fan_in or inputs) ** -0.5
        self.weight = nn.Parameter(torch.empty(sets, 1, outputs, inputs).uniform_(-bound, bound))
        offsets = torch.empty(sets, 1, outputs, 1).uniform_(-bound, bound)
        self.bias = nn.Parameter(offsets) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.to(x.dtype)
        if self.bias is None:
            return weight @ x
        batch = (max(len(weight), len(x)), x.shape[1])
        terms = (self.bias.to(x.dtype), weight, x)
        flat = (term.expand(*batch, -1, -1).flatten(0, 1) for term in terms)
        return torch.baddbmm(*flat).unflatten(0, batch)


class Convolution(Linear):
    """A linear map of each frame's dilated taps."""

    def __init__(self, sets: int, config: Stack) -> None:
        super().__init__(sets, config.kernel * config.width, config.width)
        self.kernel = config.kernel

    def forward(self, x: Tensor, dilation: int = 1) -> Tensor:
        assert self.bias is not None
        sets, _, width, _ = self.weight.shape
        weight = self.weight.to(x.dtype).view(sets * width, self.kernel, width).mT
        bias = self.bias.to(x.dtype).flatten()
        by_video = x.transpose(0, 1)
        grouped = by_video.reshape(-1, sets * width, x.shape[-1])
        margin = self.kernel // 2 * dilation
        y = F.conv1d(grouped, weight, bias, padding=margin, dilation=dilation, groups=sets)
        return y.view(by_video.shape).transpose(0, 1)


def blank(x: Tensor, real: Tensor | None) -> Tensor:
    """Zero the padding. `real` is (videos, 1, frames), or None when nothing is padded."""
    return x if real is None else x * real


def instance_norm(x: Tensor, real: Tensor | None) -> Tensor:
    if real is None:
        return F.layer_norm(x, x.shape[-1:], eps=NORM_EPSILON)
    share = real.float() / real.sum(-1, keepdim=True, dtype=torch.float32)
    centred = x - (x * share).sum(-1, keepdim=True)
    variance = (centred.square() * share).sum(-1, keepdim=True)
    return (centred * (variance + NORM_EPSILON).rsqrt()).to(x.dtype)


class MixedLayer(nn.Module):
    """A dilated convolution plus attention to the same taps: DiffAct's form of ASFormer."""

    def __init__(self, sets: int, config: Stack, condition_width: int = 0) -> None:
        super().__init__()
        width = config.width
        self.dropout = Dropout(config.dropout)
        self.convolution = Convolution(sets, config)
        self.query_key = Linear(sets, width, 2 * width, fan_in=width + condition_width)
        self.value = Linear(sets, width, width)
        self.hidden = Linear(sets, width, width)
        self.output = Linear(sets, width, width)

    def forward(self, x: Tensor, reach: Reach, condition: Tensor | None = None) -> Tensor:
        """`condition` is the condition's share of the queries and keys, already projected."""
        h = blank(self.dropout(x), reach.real)
        query_key = self.query_key(h)
        if condition is not None:
            query_key = query_key + condition
        mixed = attend(query_key, self.value(h), reach)
        mixed += self.convolution(h, reach.dilation)
        return self.output(self.hidden(instance_norm(mixed, reach.real)).relu()) + x


class ResidualLayer(nn.Module):
    """MS-TCN's dilated residual layer (DiffAct's Table 6)."""

    def __init__(self, sets: int, config: Stack) -> None:
        super().__init__()
        self.dropout = Dropout(config.dropout)
        self.convolution = Convolution(sets, config)
        self.output = Linear(sets, config.width, config.width)

    def forward(self, x: Tensor, reach: Reach) -> Tensor:
        h = self.convolution(blank(x, reach.real), reach.dilation).relu()
        return x + self.dropout(self.output(h))
