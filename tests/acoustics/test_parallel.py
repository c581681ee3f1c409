import itertools
import threading

import pytest

from soundq_tf.parallel import ordered_map


def test_results_keep_their_order_when_a_later_item_finishes_first():
    second_done = threading.Event()

    def work(item):
        if item == 0:
            assert second_done.wait(10)
        second_done.set()
        return item

    assert list(ordered_map(work, range(50), 2)) == list(range(50))


@pytest.mark.parametrize("workers", [1, 3])
def test_items_are_drawn_lazily_and_an_error_comes_at_its_turn(workers):
    results = ordered_map(lambda item: 6 // (2 - item), itertools.count(), workers)
    assert [next(results), next(results)] == [3, 6]
    with pytest.raises(ZeroDivisionError):
        next(results)
