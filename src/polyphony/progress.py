"""Progress bars, and work done ahead on threads."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


def progress(
    items: Iterable[Item],
    title: str,
    *,
    total: int | None = None,
    initial: int = 0,
    hidden: bool = False,
) -> Iterable[Item]:
    """Show the time left, once the work has taken a second. Logs get fewer updates."""
    return tqdm(
        items,
        title,
        total,
        initial=initial,
        disable=hidden,
        delay=1,
        mininterval=0.2 if sys.stderr.isatty() else 20,
        maxinterval=60,
        dynamic_ncols=True,
    )


def ahead(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """`map` that keeps up to `workers` results in the making, and no more in memory."""
    if workers == 0:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
