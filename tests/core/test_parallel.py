"""Work on several threads."""

import time

import pytest

from fastsparse.core.parallel import parallel_map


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
