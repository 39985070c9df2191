"""Choosing the device, the precision and whether to compile."""

import importlib.util
import os
import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from polyphony.errors import PolyphonyError
from polyphony.progress import is_quiet, warn
from polyphony.runtime.choice import choose_device
from polyphony.runtime.params import Compute

# Compiling takes minutes and saves milliseconds a step.
STEPS_THAT_REPAY_COMPILING = 20_000


@dataclass(frozen=True)
class Runtime:
    """The device and the precision that a step computes in."""

    device: torch.device
    dtype: torch.dtype
    compute: Compute

    @classmethod
    def choose(cls, compute: Compute) -> Runtime:
        device = _use(compute.device)
        # oneDNN generates a kernel for each matrix shape. Its 1,024 would last some 25 videos.
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8192")
        _keep_freed_memory()
        if compute.precision == "auto":
            dtype = torch.bfloat16 if _has_bfloat16(device) else torch.float32
        else:
            dtype = getattr(torch, compute.precision)
        return cls(device, dtype, compute)

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
        if self.on_gpu:
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)

    def should_compile(self, steps: int) -> bool:
        """`steps` are those that each compiled shape would serve."""
        if self.compute.compile != "auto":
            return self.compute.compile
        return self.on_gpu and can_compile() and steps >= STEPS_THAT_REPAY_COMPILING

    def memory_share_of(self, work: Callable[[], object]) -> float:
        """The most that it needs, as a share of the GPU's memory that this process can have."""
        if self.device.type != "cuda":
            work()
            return 0
        torch.cuda.reset_peak_memory_stats(self.device)
        work()
        free, _ = torch.cuda.mem_get_info(self.device)
        available = free + torch.cuda.memory_reserved(self.device)
        return torch.cuda.max_memory_allocated(self.device) / available

    def in_batches[Result](
        self, work: Callable[[Tensor], Result], items: Tensor, size: int
    ) -> list[Result]:
        """The result for each batch. Batches shrink until they fit the device's memory."""
        results = []
        done = 0
        while done < len(items):
            try:
                results.append(work(items[done : done + size]))
                done += size
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                size //= 2
        return results


def can_compile() -> bool:
    """torch.compile builds C extensions, with Triton on a GPU."""
    header = Path(sysconfig.get_path("include"), "Python.h")
    return bool(shutil.which("cc") and header.is_file() and importlib.util.find_spec("triton"))


def _keep_freed_memory() -> None:
    """glibc maps each block anew if it is larger than any that was freed, up to 32 MB (mallopt(3)).

    Every tensor of a few megabytes would then fault its pages in again.
    """
    np.empty(31 * 2**20, np.uint8)


@cache
def _use(name: str) -> torch.device:
    """A process says once which device it has, unless that is the only one."""
    device, reason, passes_over_a_gpu = choose_device(name)
    if passes_over_a_gpu:
        warn(f"the GPU is not used: {reason}")
    elif device.type != "cpu" and not is_quiet():
        print(f"Using {device}: {reason}.", file=sys.stderr)
    if device.type == "cuda":
        torch.cuda.set_device(device)
        # Even eager code would send some products to Triton, which needs a C compiler.
        torch.backends.python_native.triton.enabled = False  # type: ignore[attr-defined]
    return device


@contextmanager
def within_memory(advice: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise PolyphonyError(f"the GPU ran out of memory; {advice}") from None


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def seed_torch(*keys: int) -> None:
    """Seed from several numbers. Seeding each step by its index leaves no state to checkpoint."""
    (seed,) = np.random.SeedSequence(keys).generate_state(1)
    torch.manual_seed(int(seed))
