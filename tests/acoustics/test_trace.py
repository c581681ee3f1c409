import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soundq_tf.acoustics import Trace
from soundq_tf.acoustics._trace import Tape
from soundq_tf.errors import InputError


def trace_of(values):
    return Trace(np.arange(len(values)), np.array(values, dtype=float), "sone")


@pytest.mark.parametrize(("percent", "wanted"), [(0, 100), (5, 95.5), (10, 90.5), (50, 50.5), (100, 1)])
def test_percentiles_follow_the_iso_program(percent, wanted):
    trace = trace_of(range(100, 0, -1))
    assert trace.exceeded(percent) == wanted
    assert trace.values[0] == 100


@given(st.lists(st.floats(-1e6, 1e6), min_size=1), st.floats(0, 100), st.floats(0, 100))
def test_a_larger_share_of_the_time_gives_no_larger_value(values, first, second):
    trace = trace_of(values)
    assert (
        min(values) <= trace.exceeded(max(first, second)) <= trace.exceeded(min(first, second)) <= max(values)
    )


@pytest.mark.parametrize("percent", [-1, 101, float("nan")])
def test_impossible_shares_are_refused(percent):
    with pytest.raises(InputError, match="0 to 100"):
        trace_of([1]).exceeded(percent)


def test_a_tape_too_long_for_memory_gives_everything_back():
    values = np.random.default_rng(0).random(600_000, dtype=np.float32)
    tape = Tape("sone", 0, 0.002, 0.002)
    for piece in np.split(values, 6):
        tape.append(piece)
    assert tape.exceeded(10)[0] == trace_of(values).exceeded(10)
    np.testing.assert_array_equal(tape.trace().values, values)
