"""What a step is given."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from polyphony.config.schema import Params
from polyphony.files import remove
from polyphony.runtime import processes
from polyphony.steps.paths import Paths, Side
from polyphony.steps.prepared import Prepared

SCRATCH_VARIABLE = "POLYPHONY_SCRATCH"


@dataclass
class Job:
    """One run of one step."""

    params: Params
    paths: Paths
    claim_scratch: Callable[[], Path]
    module: list[str]
    """What follows `python -m` to run this step in another process."""

    @cached_property
    def scratch(self) -> Path:
        """A folder that outlives a kill, and is found again only by the very same work."""
        return self.claim_scratch()

    @property
    def checkpoint(self) -> Path:
        return self.scratch / "checkpoint.pt"

    @property
    def data_root(self) -> Path:
        return self.paths.root / self.params.data.path

    def prepared(self, side: Side) -> Prepared:
        return Prepared(self.paths, side, self.data_root)

    def in_all_processes(self, work: Callable[[Job], None], *, uses_scratch: bool = True) -> None:
        """Have `compute.processes` times `compute.machines` processes call `work` together."""
        compute = self.params.compute
        if compute.processes * compute.machines == 1:
            work(self)
        elif processes.is_worker():
            with processes.joining_workers(compute):
                self.scratch = Path(processes.from_first(os.environ.get(SCRATCH_VARIABLE, "")))
                work(self)
        else:
            variables = {}
            if uses_scratch and processes.machine_number() == 0:
                variables[SCRATCH_VARIABLE] = str(self.scratch)
            processes.launch(self.module, self.paths.root, compute, variables)


def copy_out(folder: Path, output: Path) -> None:
    """Make an output of a folder in scratch, where its finished files survived any kill."""
    remove(output)
    shutil.copytree(folder, output)
