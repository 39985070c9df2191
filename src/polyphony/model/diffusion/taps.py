"""Dilated taps over time, for convolution and attention. Tensors end in (channels, frames).

Autograd would fill a whole tensor of zeros for each slice here, so the gradients are written out.
"""

from typing import Any

import torch
from torch import Tensor

# Per tap: its index, the frames that have this tap inside the video, and the frames they read.
Taps = tuple[tuple[int, slice, slice], ...]


def find_taps(kernel: int, dilation: int, frames: int) -> Taps:
    taps = []
    for tap in range(kernel):
        offset = (tap - kernel // 2) * dilation
        before = max(0, -offset)
        after = max(0, offset)
        if abs(offset) < frames:
            taps.append((tap, slice(before, frames - after), slice(after, frames - before)))
    return tuple(taps)


class _Unfold(torch.autograd.Function):
    """See `unfold`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernel: int, taps: Taps) -> Tensor:
        ctx.taps = taps
        unfolded = x.new_empty(*x.shape[:-2], kernel, *x.shape[-2:])
        # Only the two ends can read outside the video, and most of a long one lies between them.
        edge = max(here.start for _, here, _ in taps) if len(taps) == kernel else x.shape[-1]
        unfolded[..., :edge] = 0
        unfolded[..., x.shape[-1] - edge :] = 0
        for tap, here, there in taps:
            unfolded[..., tap, :, here] = x[..., there]
        return unfolded

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        total = gradient.new_zeros(gradient[..., 0, :, :].shape)
        for tap, here, there in ctx.taps:
            total[..., there].add_(gradient[..., tap, :, here])
        return total, None, None


def unfold(x: Tensor, kernel: int, taps: Taps) -> Tensor:
    """(..., kernel * channels, frames): what each frame reads, zero outside the video."""
    return _Unfold.apply(x, kernel, taps).flatten(-3, -2)


def _dots(here_values: Tensor, there_values: Tensor, kernel: int, taps: Taps) -> Tensor:
    """(..., kernel, frames): each frame's dot product with each of its taps."""
    dots = here_values.new_zeros(*here_values.shape[:-2], kernel, here_values.shape[-1])
    for tap, here, there in taps:
        dots[..., tap, here] = (here_values[..., here] * there_values[..., there]).sum(-2)
    return dots


def _gather(total: Tensor, weights: Tensor, values: Tensor, taps: Taps) -> Tensor:
    for tap, here, there in taps:
        total[..., here].addcmul_(weights[..., tap : tap + 1, here], values[..., there])
    return total


def _scatter(total: Tensor, weights: Tensor, values: Tensor, taps: Taps) -> Tensor:
    for tap, here, there in taps:
        total[..., there].addcmul_(weights[..., tap : tap + 1, here], values[..., here])
    return total


class _Attend(torch.autograd.Function):
    """See `attend`."""

    @staticmethod
    def forward(ctx: Any, query_key: Tensor, value: Tensor, bias: Tensor, taps: Taps) -> Tensor:
        query, key = query_key.chunk(2, dim=-2)
        ctx.scale = query.shape[-2] ** -0.5
        ctx.taps = taps
        scores = _dots(query, key, bias.shape[-2], taps)
        weights = torch.add(bias, scores, alpha=ctx.scale).softmax(-2)
        ctx.save_for_backward(query_key, value, weights)
        return _gather(torch.zeros_like(value), weights, value, taps)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (query_key, value, weights) = ctx.saved_tensors
        taps = ctx.taps
        query, key = query_key.chunk(2, dim=-2)
        for_scores = weights * _dots(gradient, value, weights.shape[-2], taps)
        for_scores = (for_scores - weights * for_scores.sum(-2, keepdim=True)) * ctx.scale
        for_query_key = torch.zeros_like(query_key)
        width = query.shape[-2]
        _gather(for_query_key[..., :width, :], for_scores, key, taps)
        _scatter(for_query_key[..., width:, :], for_scores, query, taps)
        return for_query_key, _scatter(torch.zeros_like(value), weights, gradient, taps), None, None


def attend(query_key: Tensor, value: Tensor, bias: Tensor, taps: Taps) -> Tensor:
    """Single-head attention of each frame to its taps, with a (..., kernel, frames) score bias."""
    return _Attend.apply(query_key, value, bias, taps)
