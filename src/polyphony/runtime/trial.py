"""Trying a faster way of computing before it is trusted."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor

from polyphony.progress import warn

TOLERANCE = 0.05
"""Of the result's norm. bfloat16 rounds differently in fused kernels."""
COMPILED_SHAPES = 64
FAINT = 1e-3


def passes_trial(
    name: str, plain: Callable[[], Tensor], fast: Callable[[], Tensor], device: torch.device
) -> bool:
    """Both draw the same random numbers, and leave the generators as they were."""
    devices = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(devices):
        expected = plain().float().clone()
    try:
        with torch.random.fork_rng(devices):
            error = float((fast().float() - expected).norm() / expected.norm().clamp(min=1e-12))
    except Exception as failure:  # A compiler or a driver may raise anything.
        reason = str(failure).strip().partition("\n")[0]
        warn(f"{name} failed, so this run goes on without it ({type(failure).__name__}: {reason})")
        return False
    if not error <= TOLERANCE:
        warn(f"{name} gave another result, by {error:.0%}, so this run goes on without it")
        return False
    return True


@contextmanager
def with_live_heads(weights: Iterable[Tensor]) -> Iterator[None]:
    """Weights that start near zero pass no gradient back, so a trial would check too little."""
    faint = [weight.detach() for weight in weights if weight.abs().max() < FAINT]
    before = [weight.clone() for weight in faint]
    generator = torch.Generator().manual_seed(0)
    for weight in faint:
        weight.copy_(0.1 * torch.randn(weight.shape, generator=generator))
    try:
        yield
    finally:
        for weight, value in zip(faint, before, strict=True):
            weight.copy_(value)


def compile_if_sound(
    function: Callable[..., Tensor],
    inputs: Sequence[Tensor],
    weights: Sequence[Tensor],
    *,
    dynamic: bool = False,
) -> Callable[..., Tensor]:
    """The compiled function if its gradients agree on these inputs, and else the function."""
    from torch._dynamo import config as dynamo
    from torch._inductor import config as inductor

    inductor.fallback_random = True  # Or it would draw other noise, and could not be compared.
    dynamo.recompile_limit = COMPILED_SHAPES

    def gradients(of: Callable[..., Tensor]) -> Tensor:
        found = torch.autograd.grad(of(*inputs).sum(), weights, materialize_grads=True)
        return torch.cat([gradient.flatten() for gradient in found])

    compiled = torch.compile(function, dynamic=dynamic)
    device = weights[0].device
    plain = partial(gradients, function)
    with with_live_heads(weights):
        if not passes_trial("compiling", plain, partial(gradients, compiled), device):
            return function
    dynamo.suppress_errors = (
        True  # A later shape that fails to compile is logged, and run as it is.
    )
    return compiled
