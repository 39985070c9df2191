"""DiffAct's three losses. Each gives (streams, videos): a mean over a video's labelled frames.

Log-probabilities are (streams, videos, classes, frames); `labelled` is (streams, videos, frames).
"""

import torch
from torch import Tensor

SMOOTHNESS_CLIP = 16
TINY = 1e-12


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum(-1) / counted.sum(-1).clamp(min=1)


def _pairs(labelled: Tensor) -> Tensor:
    return labelled[..., 1:] & labelled[..., :-1]


def cross_entropy(log_p: Tensor, classes: Tensor, weights: Tensor, labelled: Tensor) -> Tensor:
    """Eq. 6. A frame's target is `weights` on `classes`, both (streams, videos, any, frames)."""
    return _mean(-(log_p.gather(-2, classes) * weights).sum(-2), labelled)


def smoothness(log_p: Tensor, labelled: Tensor) -> Tensor:
    """Eq. 7."""
    change = log_p[..., 1:] - log_p.detach()[..., :-1]
    return _mean((change * change).clamp(max=SMOOTHNESS_CLIP).mean(-2), _pairs(labelled))


def boundary_alignment(log_p: Tensor, boundaries: Tensor, labelled: Tensor) -> Tensor:
    """Eq. 8."""
    p, target = log_p.exp(), boundaries[..., 1:]
    same = (p[..., 1:] * p.detach()[..., :-1]).sum(-2)
    log_same, log_change = (x.clamp(min=TINY).log() for x in (same, 1 - same))
    return _mean(-torch.lerp(log_same, log_change, target), _pairs(labelled))
