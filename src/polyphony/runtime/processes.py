"""Work that several processes share, on one machine or several, under torchrun."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from polyphony.errors import PolyphonyError
from polyphony.progress import QUIET_VARIABLE, is_quiet, quietly, say
from polyphony.runtime.params import Compute

# A process may wait this long while another finishes its share of the videos.
TIMEOUT = timedelta(days=2)
MACHINE_VARIABLE = "POLYPHONY_MACHINE"


def is_worker() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def is_first() -> bool:
    """Whether this is the process that writes a stage's outputs."""
    return not is_worker() or os.environ["RANK"] == "0"


def machine_number() -> int:
    return int(os.environ.get(MACHINE_VARIABLE, 0))


def shard[Item](items: Sequence[Item]) -> Sequence[Item]:
    """This process's share of independent items."""
    if not is_worker():
        return items
    return items[int(os.environ["RANK"]) :: int(os.environ["WORLD_SIZE"])]


def barrier() -> None:
    if is_worker():
        from torch import distributed

        distributed.barrier()


def from_first(text: str) -> str:
    """The first worker's value, in every worker."""
    from torch import distributed

    values = [text]
    distributed.broadcast_object_list(values)
    return values[0]


def launch(module: list[str], folder: Path, compute: Compute, variables: dict[str, str]) -> None:
    """Run `python -m MODULE` in this machine's workers, and wait for them."""
    command = [sys.executable, "-m", "torch.distributed.run"]
    command.append(f"--nproc-per-node={compute.processes}")
    if compute.machines == 1:
        command += ["--standalone", "--local-addr=127.0.0.1"]
    else:
        host, _, port = compute.rendezvous.rpartition(":")
        command += [f"--nnodes={compute.machines}", f"--node-rank={machine_number()}"]
        command += [f"--master-addr={host}", f"--master-port={port}"]
        if machine_number() == 0:
            others = f"{MACHINE_VARIABLE}=N python -m {' '.join(module)}"
            say(f"On each other machine N, run in {folder.absolute()}: {others}")
    threads = max(1, (os.cpu_count() or 1) // compute.processes)
    environment = {"OMP_NUM_THREADS": str(threads), **os.environ, **variables}
    if is_quiet():
        environment[QUIET_VARIABLE] = "1"
    # With its standard input open to this process alone, a worker sees it end, even by SIGKILL.
    with subprocess.Popen(
        [*command, "-m", *module], stdin=subprocess.PIPE, cwd=folder, env=environment
    ) as torchrun:
        if torchrun.wait():
            raise PolyphonyError("a process failed; its message is above")


@contextmanager
def joining_workers(compute: Compute) -> Iterator[None]:
    """In a worker: connect to the others. Only the first one reports its progress."""
    from torch import distributed

    from polyphony.runtime.device import Runtime

    threading.Thread(target=_exit_with_launcher, daemon=True).start()
    # Windows has no NCCL.
    uses_nccl = Runtime.choose(compute).on_gpu and distributed.is_nccl_available()
    distributed.init_process_group("nccl" if uses_nccl else "gloo", timeout=TIMEOUT)
    with quietly(not is_first()):
        yield
    barrier()
    distributed.destroy_process_group()


def _exit_with_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
