import time
from itertools import count, islice

import pytest

from relook.prefetch import in_parallel


def slow_square(number):
    time.sleep(0.003)
    return number**2


@pytest.mark.parametrize("streams", [1, 2, 4])
@pytest.mark.parametrize("length", [0, 1, 2, 3, 5, 9])
def test_work_can_be_read_after_the_last_item_was_taken(length, streams):
    started = list(in_parallel(slow_square, range(length), streams))
    assert [work.result() for _, work in started] == [number**2 for number in range(length)]


def test_closing_finishes_what_was_handed_out_and_takes_no_more():
    started = in_parallel(slow_square, numbers := count(), 1)
    taken = list(islice(started, 4))
    started.close()
    assert [work.result() for _, work in taken] == [0, 1, 4, 9] and next(numbers) < 10
