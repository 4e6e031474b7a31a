import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwsi_ppl.threads import overlapped


@given(st.lists(st.sampled_from([1, 600_000, 2_000_000]), max_size=12))
def test_results_keep_their_order_and_large_targets_take_turns(sizes):
    large = threading.Lock()

    def work(size):
        if size > 1:
            assert large.acquire(blocking=False)
            threading.Event().wait(0.001)
            large.release()
        return size

    assert list(overlapped(work, sizes, int)) == sizes


def test_a_fault_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(overlapped(lambda number: 1 / number, [1, 0, 2], int))
