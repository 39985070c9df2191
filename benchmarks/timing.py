"""Timing ours and a peer's side by side."""

import time
from collections.abc import Callable
from typing import NamedTuple

import torch

ROUNDS = 2


class Comparison(NamedTuple):
    case: str
    ours: float
    peer: float
    our_first: float
    """The first pass, which holds all warm-up and compiling."""
    peer_first: float

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def compare(
    case: str, ours: Callable[[], object], peer: Callable[[], object], rounds: int = ROUNDS
) -> Comparison:
    """After a first pass each, they take turns, and each keeps its best time."""
    first = seconds(ours), seconds(peer)
    our_times, peer_times = zip(
        *((seconds(ours), seconds(peer)) for _ in range(rounds)), strict=True
    )
    return Comparison(case, min(our_times), min(peer_times), *first)
