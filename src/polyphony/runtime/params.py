"""The params under `compute`."""

import re
from typing import Literal

from pydantic import field_validator

from polyphony.config.section import Count, Natural, Section, Weight


class Compute(Section):
    """How to use the machine."""

    device: str = "auto"
    """auto, cpu, cuda, cuda:N or mps. With several processes, N is the first one's GPU."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """float32 or bfloat16. auto: bfloat16 where the hardware has it."""
    compile: bool | Literal["auto"] = "auto"
    """Use torch.compile. auto: on a GPU, when the run is long enough to repay it."""
    workers: Natural = 2
    """Threads that read video ahead."""
    processes: Count = 1
    """Processes on each machine for proxies and stage 1: one per GPU."""
    machines: Count = 1
    """Machines that share proxies and stage 1, on one file system."""
    rendezvous: str = "localhost:29500"
    """With several machines: host and port of the one that runs DVC."""
    checkpoint_seconds: Weight = 60
    """How often training saves its state."""

    @field_validator("device")
    @classmethod
    def _names_a_device(cls, name: str) -> str:
        if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9]\d?))?", name):
            raise ValueError(f"{name!r} is not auto, cpu, cuda, cuda:N or mps")
        return name
