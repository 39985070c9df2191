"""Work done ahead on threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import count, islice


def ahead[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """`map` that keeps up to `workers` results in the making, and no more in memory."""
    if workers == 0:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(copy_context().run, work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def in_background[Item](items: Iterator[Item], run_length: int) -> Iterator[Item]:
    """The items, made on another thread. It hands them over in runs, as waking one is slow."""
    for run in ahead(lambda _: list(islice(items, run_length)), count(), 1):
        if not run:
            return
        yield from run
