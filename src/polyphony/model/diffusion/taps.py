"""Attention of each frame to a few dilated taps. Tensors end in (channels, frames)."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

OUTSIDE_SCORE = math.log(1e-6)


class Reach(NamedTuple):
    """What a layer may read in one batch. It stays the same through all denoising steps."""

    dilation: int
    real: Tensor | None
    """(videos, 1, frames), or None when nothing is padded."""
    inside: Tensor
    """(videos, kernel, frames): 1, or 0 where a tap falls outside its video."""
    score_bias: Tensor


def find_reach(kernel: int, layers: int, like: Tensor, real: Tensor | None) -> list[Reach]:
    """For each layer, whose dilation is twice the last one's."""
    frames = like.shape[-1]
    device = like.device
    dilations = 2 ** torch.arange(layers, device=device)
    offsets = dilations[:, None] * (torch.arange(kernel, device=device) - kernel // 2)
    read = offsets[:, None, :, None] + torch.arange(frames, device=device)
    lengths = frames if real is None else real.count_nonzero(-1)[..., None]
    inside = ((read >= 0) & (read < lengths)).to(like.dtype)
    score_bias = (1 - inside) * OUTSIDE_SCORE
    return [
        Reach(min(2**layer, frames), real, inside[layer], score_bias[layer])
        for layer in range(layers)
    ]


def _taps(x: Tensor, kernel: int, dilation: int) -> Tensor:
    """A view, (..., channels, kernel, frames), of what each frame reads."""
    margin = kernel // 2 * dilation
    return F.pad(x, (margin, margin)).unfold(-1, x.shape[-1], dilation)


def _dots(own: Tensor, taps: Tensor) -> Tensor:
    """(..., kernel, frames): each frame's dot product with each of its taps."""
    return (own[..., None, :] * taps).sum(-3)


def _weighted_sum(weights: Tensor, taps: Tensor) -> Tensor:
    (weight, tap), *others = zip(weights.split(1, dim=-2), taps.unbind(-2), strict=True)
    total = weight * tap
    for weight, tap in others:
        total.addcmul_(weight, tap)
    return total


class _Attend(torch.autograd.Function):
    """Autograd would keep a copy for each tap, so the gradients are written out."""

    @staticmethod
    def forward(
        ctx: Any, query_key: Tensor, value: Tensor, inside: Tensor, bias: Tensor, dilation: int
    ) -> Tensor:
        query, key = query_key.chunk(2, dim=-2)
        ctx.scale = query.shape[-2] ** -0.5
        ctx.spacing = (inside.shape[-2], dilation)
        scores = _dots(query, _taps(key, *ctx.spacing))
        weights = bias.addcmul(scores, inside, value=ctx.scale).softmax(-2) * inside
        ctx.save_for_backward(query_key, value, weights)
        return _weighted_sum(weights, _taps(value, *ctx.spacing))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        def taps(x: Tensor) -> Tensor:
            return _taps(x, *ctx.spacing)

        def from_taps(weights: Tensor) -> Tensor:
            """A frame is a tap of each of its taps, on the opposite side."""
            return taps(weights.flip(-2)).diagonal(dim1=-3, dim2=-2).mT

        query_key, value, weights = ctx.saved_tensors
        query, key = query_key.chunk(2, dim=-2)
        for_scores = weights * _dots(gradient, taps(value))
        for_scores = (for_scores - weights * for_scores.sum(-2, keepdim=True)) * ctx.scale
        for_query = _weighted_sum(for_scores, taps(key))
        for_key = _weighted_sum(from_taps(for_scores), taps(query))
        for_value = _weighted_sum(from_taps(weights), taps(gradient))
        return torch.cat((for_query, for_key), dim=-2), for_value, None, None, None


def attend(query_key: Tensor, value: Tensor, reach: Reach) -> Tensor:
    """With one head. As in DiffAct, a tap outside the video has a key and a value of zero."""
    return _Attend.apply(query_key, value, reach.inside, reach.score_bias, reach.dilation)
