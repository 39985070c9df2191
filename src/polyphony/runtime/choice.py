"""Which device to use, and why. No GPU has run this file."""

import os
import shutil
from functools import cache
from typing import NamedTuple

import torch

from polyphony.errors import PolyphonyError


class Choice(NamedTuple):
    """A device."""

    device: torch.device
    reason: str
    passes_over_a_gpu: bool = False


@cache
def choose_device(name: str) -> Choice:
    """`name` is `compute.device`. A GPU is taken only once it has run a kernel."""
    if name == "cpu":
        return Choice(torch.device("cpu"), "it was asked for")
    if name == "mps":
        if not torch.backends.mps.is_available():
            raise PolyphonyError("no device mps: it needs Apple silicon, and a torch for macOS")
        return Choice(torch.device("mps"), "it was asked for. Polyphony is unmeasured on mps")
    # Each of several processes takes the next GPU.
    index = int(name.partition(":")[2] or 0) + int(os.environ.get("LOCAL_RANK", 0))
    gpu = torch.device("cuda", index)
    obstacle = _obstacle(gpu)
    if obstacle is None:
        free, total = torch.cuda.mem_get_info(gpu)
        memory = f"{free / 2**30:.1f} of {total / 2**30:.1f} GB free"
        return Choice(gpu, f"{torch.cuda.get_device_name(gpu)} ran a test kernel, and has {memory}")
    # A process that went on alone on the CPU would wait for ever for the others.
    if "LOCAL_RANK" in os.environ and torch.cuda.device_count():
        raise PolyphonyError(f"no device {gpu}: {obstacle}. Lower compute.processes")
    if name != "auto":
        raise PolyphonyError(f"no device {gpu}: {obstacle}")
    if torch.backends.mps.is_available():
        reason = "Apple's GPU is unmeasured; to try it, set the device to mps"
        return Choice(torch.device("cpu"), reason, passes_over_a_gpu=True)
    has_gpu = torch.cuda.device_count() > 0 or shutil.which("nvidia-smi") is not None
    return Choice(torch.device("cpu"), obstacle, passes_over_a_gpu=has_gpu)


def _obstacle(gpu: torch.device) -> str | None:
    if torch.version.cuda is None and torch.version.hip is None:
        return "this torch is built without CUDA; pytorch.org has builds with it"
    if gpu.index >= torch.cuda.device_count():
        return f"torch, built for CUDA {torch.version.cuda}, sees {torch.cuda.device_count()} GPUs"
    try:
        _run_a_kernel(gpu)
    except RuntimeError as error:  # As with a card that is too old for this torch, or is full.
        reason = str(error).strip().partition("\n")[0]
        return f"{gpu} cannot compute: {reason}"
    return None


def _run_a_kernel(gpu: torch.device) -> None:
    ones = torch.ones(8, 8, device=gpu)
    (ones @ ones).sum().item()
