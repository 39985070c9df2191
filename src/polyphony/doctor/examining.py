"""Running the cases, and printing what a bug report needs."""

import os
import platform
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from polyphony import __version__
from polyphony.doctor.cases import PIPELINES, Cases
from polyphony.errors import PolyphonyError
from polyphony.progress import quietly
from polyphony.runtime.choice import choose_device
from polyphony.runtime.device import Runtime, can_compile
from polyphony.runtime.params import Compute

PACKAGES = ("torch", "torchvision", "timm", "av", "opencv-python-headless", "numpy", "dvc")
SAME_NUMBERS = 0.05
SAME_TREND = 0.25
"""For training, where each device draws its own noise."""

type Case = Callable[[Cases], np.ndarray]


class Check(NamedTuple):
    """A path, and how far its result may be from the CPU's, as a share of that."""

    name: str
    case: Case
    tolerance: float = SAME_NUMBERS
    reference: Case | None = None
    """If the CPU should do it another way."""
    skipped: str | None = None


def examine(compute: Compute) -> None:
    runtime = Runtime.choose(compute)
    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    print(f"Polyphony {__version__}, Python {platform.python_version()}, {platform.platform()}")
    print(f"{packages}, CUDA {torch.version.cuda}")
    print(f"{os.cpu_count()} cores, {torch.backends.cpu.get_cpu_capability()}")
    print(f"Device: {runtime.device}, because {choose_device(compute.device).reason}.")
    print(f"Each path in {runtime.dtype}, against the CPU in float32:", flush=True)

    cpu = Runtime.choose(Compute(device="cpu", precision="float32"))
    failed = []
    with tempfile.TemporaryDirectory() as folder, quietly():
        reference = Cases(cpu, Path(folder, "reference"), Path(folder, "reference"))
        own = Cases(runtime, Path(folder, "own"), Path(folder, "reference"))
        for check in _checks(runtime):
            began_at = time.monotonic()
            passed, outcome = _outcome(check, own, reference)
            print(f"  {check.name:28}{time.monotonic() - began_at:4.0f} s  {outcome}", flush=True)
            if not passed:
                failed.append(check.name)
    if failed:
        raise PolyphonyError(f"failed: {', '.join(failed)}. Put all of this in your bug report")
    print("Every path that ran agrees.")


def _checks(runtime: Runtime) -> list[Check]:
    checks = []
    for kind in PIPELINES:
        checks.append(Check(f"{kind}: training", partial(Cases.training, kind=kind), SAME_TREND))
        checks.append(Check(f"{kind}: features", partial(Cases.features, kind=kind)))
    no_graphs = None if runtime.on_gpu else "only CUDA has graphs"
    no_compiler = None if can_compile() else "it needs cc, Python.h and Triton"
    if not runtime.on_gpu and runtime.compute.compile is not True:
        no_compiler = "only a GPU compiles, unless compute.compile is true"
    plain_steps = partial(Cases.segmenter_steps, compiled=False)
    compiled_steps = partial(Cases.segmenter_steps, compiled=True)
    return [
        *checks,
        Check("live", Cases.live),
        Check("semantics", Cases.semantics),
        Check("sampling", partial(Cases.sampling, graphs=False)),
        Check("sampling in graphs", partial(Cases.sampling, graphs=True), skipped=no_graphs),
        Check("training in graphs", plain_steps, SAME_TREND, skipped=no_graphs),
        Check("compiling", compiled_steps, SAME_TREND, plain_steps, no_compiler),
    ]


def _outcome(check: Check, own: Cases, reference: Cases) -> tuple[bool, str]:
    if check.skipped:
        return True, f"skipped: {check.skipped}"
    try:
        expected = (check.reference or check.case)(reference)
        error = np.linalg.norm(check.case(own) - expected) / np.linalg.norm(expected)
    except Exception as failure:  # Any failure is what this command is there to report.
        place = traceback.extract_tb(failure.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        return False, f"FAILED in {where}: {type(failure).__name__}: {failure}"
    passed = bool(error <= check.tolerance)
    return passed, f"{'ok' if passed else 'FAILED'}: differs by {error:.1%}"
