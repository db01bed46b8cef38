"""How long one call takes."""

import statistics
from collections.abc import Callable
from time import perf_counter

SECONDS = 2.0


def median_ms(run: Callable[[], object]) -> float:
    """The median time of a call in milliseconds, over two seconds of them after a warm-up."""
    run()  # the first call sets things up
    times, end = [], perf_counter() + SECONDS
    while (start := perf_counter()) < end:
        run()
        times.append(perf_counter() - start)
    return 1000 * statistics.median(times)
