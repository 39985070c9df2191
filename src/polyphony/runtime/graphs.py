"""CUDA graphs. Stage 3 is thousands of tiny kernels, so a GPU mostly waits for their launches.

This file has not run on a GPU.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from polyphony.runtime.trial import passes_trial

SHORTEST_BUCKET = 256
WARM_UP_CALLS = 2


def bucket(frames: int) -> int:
    """The next of 256, 384, 512, 768, ...: few lengths, so that graphs are reused."""
    power = max(SHORTEST_BUCKET, 1 << (frames - 1).bit_length())
    halfway = power * 3 // 4
    if power > SHORTEST_BUCKET and frames <= halfway:
        return halfway
    return power


class Graph:
    """A function's kernels, recorded for inputs of one shape."""

    def __init__(
        self, function: Callable[..., Tensor], inputs: Sequence[Tensor], earlier: Graph | None
    ) -> None:
        """It shares an `earlier` graph's memory, for which it must be recorded on its stream."""
        self._slots = [tensor.clone() for tensor in inputs]
        device = inputs[0].device
        stream = earlier._stream if earlier else torch.cuda.Stream(device)
        pool = earlier._graph.pool() if earlier else None
        self._stream: torch.cuda.Stream = stream
        stream.wait_stream(torch.cuda.current_stream())
        self._graph: torch.cuda.CUDAGraph = torch.cuda.CUDAGraph()
        try:
            # This also leaves the stream if the capture fails, which `graph` would not.
            with torch.random.fork_rng([device]), torch.cuda.stream(stream):
                for _ in range(WARM_UP_CALLS):
                    function(*self._slots)
                with torch.cuda.graph(self._graph, pool, stream, capture_error_mode="thread_local"):
                    self._output = function(*self._slots)
        finally:
            torch.cuda.synchronize()

    def __call__(self, *inputs: Tensor) -> Tensor:
        for slot, tensor in zip(self._slots, inputs, strict=True):
            slot.copy_(tensor)
        self._graph.replay()
        return self._output.clone()


class Replayed:
    """Calls a function through a graph for each shape of its inputs, for as long as those work.

    The function must not read a tensor's values on the host, and calling it twice must leave the
    same state as calling it once. Its largest inputs should come first: then the later graphs fit
    in the first one's memory. Keep one of these for a whole job. Streams come from a pool of 32,
    and destroying a graph frees its stream's cuBLAS workspace, which another's may still use.
    """

    def __init__(self, function: Callable[..., Tensor], *, enabled: bool) -> None:
        self._function = function
        self.enabled = enabled
        self._graphs: dict[object, Graph] = {}

    def __call__(self, *inputs: Tensor) -> Tensor:
        shapes = tuple(tensor.shape for tensor in inputs)
        if self.enabled and shapes not in self._graphs:
            self.enabled = self._record(shapes, inputs)
        if not self.enabled:
            return self._function(*inputs)
        return self._graphs[shapes](*inputs)

    def _record(self, shapes: object, inputs: Sequence[Tensor]) -> bool:
        def record_and_replay() -> Tensor:
            # Only one graph runs at a time and its output is copied, so all can share a pool.
            first = next(iter(self._graphs.values()), None)
            self._graphs[shapes] = Graph(self._function, inputs, first)
            return self._graphs[shapes](*inputs)

        plain = partial(self._function, *inputs)
        return passes_trial("a CUDA graph", plain, record_and_replay, inputs[0].device)
