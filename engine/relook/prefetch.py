"""Let one stage of work run while the next is busy."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

AHEAD = 3  # items that are made before they are asked for

Item = TypeVar("Item")
Result = TypeVar("Result")


def ahead(items: Iterable[Item]) -> Generator[Item, None, None]:
    """The same items, made on a thread of their own. Closing the generator stops that thread."""
    boxed = ([item] for item in items)
    worker = ThreadPoolExecutor(1, "relook")
    try:
        pending = deque(worker.submit(next, boxed, None) for _ in range(AHEAD))
        while box := pending.popleft().result():
            pending.append(worker.submit(next, boxed, None))
            yield box[0]
    finally:
        worker.shutdown(cancel_futures=True)


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], streams: int
) -> Generator[tuple[Item, "Future[Result]"], None, None]:
    """Each item in order, with its work under way on one of `streams` threads.

    Unlike `Executor.map`, it takes only a few items ahead. A future that was handed out always finishes;
    closing the generator cancels the others.
    """
    pending = deque[tuple[Item, Future[Result]]]()
    with ThreadPoolExecutor(streams, "relook") as workers:
        try:
            for item in items:
                pending.append((item, workers.submit(work, item)))
                if len(pending) > streams + 2:
                    yield pending.popleft()
            yield from (pending.popleft() for _ in range(len(pending)))
        finally:
            for _, future in pending:
                future.cancel()


def started(work: Callable[[], Result]) -> Callable[[], Result]:
    """Begin the work now, and give a call that waits for its result."""
    worker = ThreadPoolExecutor(1, "relook")
    future = worker.submit(work)
    worker.shutdown(wait=False)
    return future.result
