"""Work on several threads."""

import threading
import time

import pytest

from fastsparse.core.parallel import parallel_map, parallel_map_of_lanes, pool_size, thread_pool


def test_a_stray_stop_iteration_does_not_cut_the_results_short():
    with pytest.raises(StopIteration):
        parallel_map(lambda number: next(iter(range(3 - number))), range(8), 2)


def test_the_earliest_failure_is_the_one_raised():
    def work(number):
        time.sleep(0.05 * (number == 3))
        if number >= 3:
            raise KeyError(number)
        return number

    assert parallel_map(work, iter(range(3)), 4) == [0, 1, 2]
    with pytest.raises(KeyError, match="3"):
        parallel_map(work, iter(range(9)), 4)


def test_all_maps_of_a_build_share_its_threads_nested_ones_too():
    def outer(_):
        return parallel_map(lambda _: time.sleep(0.002) or threading.get_ident(), range(6), 3)

    with thread_pool(3):
        used = {thread for _ in range(3) for inner in parallel_map(outer, range(5), 3) for thread in inner}
        assert pool_size() == 3
    assert len(used) == 3 and pool_size() == 1


def test_a_thread_that_would_wait_for_a_lane_starts_the_next():
    both_are_drawing = threading.Barrier(2, timeout=10)

    def lane(first):
        both_are_drawing.wait()
        yield from range(first, first + 3)

    assert parallel_map_of_lanes(str, [lane(0), lane(3)], 2) == list("012345")


def test_an_earlier_lane_goes_on_to_its_own_error():
    later_has_failed = threading.Event()

    def earlier():
        later_has_failed.wait(10)
        time.sleep(0.02)
        yield 1
        raise KeyError("earlier")

    def later():
        later_has_failed.set()
        raise KeyError("later")
        yield

    with pytest.raises(KeyError, match="earlier"):
        parallel_map_of_lanes(str, [earlier(), later()], 2)
