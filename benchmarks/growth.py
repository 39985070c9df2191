"""python -m benchmarks.growth: each stage's time and memory at ten times the videos, and ten times
their length.

Stage 1 trains for a fixed number of steps, and stages 2 and 3 for one epoch.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from polyphony.config.params import preset
from polyphony.config.yaml_text import read_yaml
from polyphony.project.create import create

CASES = {"1x": (8, 20), "10x videos": (80, 20), "10x length": (8, 200)}
"""Videos, and the seconds of each."""
BRIEF: dict[str, object] = {
    "backbone.training.max_steps": 20,
    "semantic.training.epochs": 1,
    "diffusion.training.epochs": 1,
}


def measure(project: Path, stage: str) -> str:
    start = time.perf_counter()
    command = [sys.executable, "-m", f"stages.{stage}"]
    process = subprocess.Popen(command, cwd=project, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{stage} failed")
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 2**20:.2f} GB"


def main() -> None:
    rows: dict[str, list[str]] = {}
    for videos, seconds in CASES.values():
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder)
            size = {"videos": videos, "seconds": seconds}
            create(project, preset("demo", BRIEF | {"generate.demo": size}))
            for stage in read_yaml(project / "dvc.yaml")["stages"]:
                rows.setdefault(stage, []).append(measure(project, stage))
    for name, cells in {"stage": list(CASES), **rows}.items():
        print(f"{name:18}", *(f"{cell:>18}" for cell in cells))


if __name__ == "__main__":
    main()
