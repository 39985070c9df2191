"""Running a stage in several processes, on one machine or several, under torchrun."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import wraps
from typing import TypeVar

from polyphony.errors import PolyphonyError
from polyphony.pipeline.stage import SCRATCH_VARIABLE, Stage

# A process may wait this long while another finishes its share of the videos.
TIMEOUT = timedelta(days=2)
MACHINE_VARIABLE = "POLYPHONY_MACHINE"

Job = TypeVar("Job")


def is_first() -> bool:
    """Whether this is the process that writes a stage's outputs."""
    return not _is_worker() or os.environ["RANK"] == "0"


def shard(jobs: Sequence[Job]) -> Sequence[Job]:
    """This process's share of independent jobs."""
    return jobs[int(os.environ["RANK"]) :: int(os.environ["WORLD_SIZE"])] if _is_worker() else jobs


def barrier() -> None:
    if _is_worker():
        from torch import distributed

        distributed.barrier()


def _is_worker() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def _launch(stage: Stage) -> None:
    """Run this stage's script again under torchrun, and wait for it."""
    compute, machine = stage.params.compute, int(os.environ.get(MACHINE_VARIABLE, 0))
    host, _, port = compute.rendezvous.rpartition(":")
    placement = ["--standalone", "--local-addr=127.0.0.1"]
    if compute.machines > 1:
        placement = [f"--nnodes={compute.machines}", f"--node-rank={machine}"]
        placement += [f"--master-addr={host}", f"--master-port={port}"]
        if machine == 0:
            print(f"On each other machine N, run in this folder: {MACHINE_VARIABLE}=N", end=" ")
            print(f"python -m stages.{stage.name}", flush=True)
    command = [sys.executable, "-m", "torch.distributed.run", *placement]
    command += [f"--nproc-per-node={compute.processes}", "-m", f"stages.{stage.name}"]
    threads = str(max(1, (os.cpu_count() or 1) // compute.processes))
    environment = {"OMP_NUM_THREADS": threads, **os.environ}
    if machine == 0 and stage.name != "prepare":  # Its only state is the proxies.
        environment[SCRATCH_VARIABLE] = str(stage.scratch)
    # With its standard input open to this process alone, a worker sees it end, even by SIGKILL.
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as torchrun:
        if torchrun.wait():
            raise PolyphonyError(f"{stage.name}: a process failed; its message is above")


def in_all_processes(work: Callable[[Stage], None]) -> Callable[[Stage], None]:
    """Have `compute.processes` times `compute.machines` processes call `work` together."""

    @wraps(work)
    def run(stage: Stage) -> None:
        compute = stage.params.compute
        if compute.processes * compute.machines == 1:
            work(stage)
        elif not _is_worker():
            _launch(stage)
        else:
            _as_worker(stage, work)

    return run


def _as_worker(stage: Stage, work: Callable[[Stage], None]) -> None:
    from torch import cuda, distributed

    threading.Thread(target=_exit_with_launcher, daemon=True).start()
    on_gpu = stage.params.compute.device != "cpu" and cuda.is_available()
    if on_gpu:
        cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if on_gpu else "gloo", timeout=TIMEOUT)
    scratch = [os.environ.get(SCRATCH_VARIABLE, "")]
    distributed.broadcast_object_list(scratch)
    os.environ[SCRATCH_VARIABLE] = scratch[0]
    work(stage)
    barrier()
    distributed.destroy_process_group()


def _exit_with_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
