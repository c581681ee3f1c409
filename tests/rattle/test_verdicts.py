"""Intervals, verdicts and their tallies."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soundq_tf.features import rattle as features
from soundq_tf.models.rattle_interval import Intervals, intervals
from soundq_tf.training.folds import OutOfFold
from soundq_tf.training.rattle.seat_set import SeatSet
from soundq_tf.training.rattle.trust import assess, trust_metrics


def described(measured_sone, kept):
    row = np.zeros((1, features.FEATURES))
    row[0, features.MEASURED_SONE] = measured_sone
    row[0, [features.LOG_KEPT, features.LOG_KEPT_TRACKING]] = np.log(kept)
    return row


def assessed(truth_sone, predicted_sone, spread, limit_sone=None):
    """Assess seats of two microphones, dealt in turn into five folds."""
    rows = np.arange(len(truth_sone))
    seats, channels = (rows // 2).astype(str), (rows % 2 + 1).astype(str)
    data = SeatSet(seats, channels, seats, seats, truth_sone, {}, np.zeros((len(rows), 1)))
    result = OutOfFold(predicted_sone, rows // 2 % 5 + 1, [])
    trust = assess(data, result, spread * np.ones(len(rows)), limit_sone)
    return trust, trust_metrics(data, {"regressor": result}, trust, limit_sone)


def test_an_interval_that_spans_the_limit_is_a_retest_and_no_limit_gives_no_verdict():
    bounds = Intervals(np.array([1, 3, 3.9, 4, 4.1]), np.array([2, 4, 4.1, 5, 9]))
    assert bounds.verdicts(4).tolist() == ["pass", "pass", "retest", "retest", "fail"]
    assert bounds.verdicts(None).tolist() == [""] * 5


@given(st.floats(0, 50), st.floats(0, 3), st.floats(0, 50), st.floats(0.01, 1), st.booleans())
def test_an_interval_holds_its_prediction_and_is_never_negative(n10_sone, reach, measured, kept, familiar):
    bounds = intervals(np.array([n10_sone]), np.array([reach]), described(measured, kept), familiar)
    assert 0 <= bounds.low[0] <= n10_sone + 1e-9
    assert bounds.high[0] >= n10_sone - 1e-9


@pytest.mark.parametrize(
    ("measured_sone", "kept", "familiar", "verdict"),
    [(9, 0.8, True, "pass"), (9, 0.1, True, "retest"), (9, 0.8, False, "retest"), (3, 0.1, False, "pass")],
)
def test_a_steady_or_unfamiliar_sound_passes_only_as_measured(measured_sone, kept, familiar, verdict):
    bounds = intervals(np.array([2.0]), np.array([0.1]), described(measured_sone, kept), familiar)
    assert bounds.verdicts(4)[0] == verdict


def test_intervals_cover_90_percent_of_easy_rows_and_of_hard_ones():
    random = np.random.default_rng(0)
    truth_sone, spread = random.lognormal(1.5, 0.6, 4000), np.tile([0.02, 0.2], 2000)
    trust, _ = assessed(truth_sone, truth_sone * np.exp(random.laplace(0, spread)), spread)
    assert trust.covered.reshape(-1, 2).mean(axis=0) == pytest.approx([0.9, 0.9], abs=0.02)


def test_a_fold_does_not_set_its_own_interval():
    truth_sone = np.full(10, 5.0)
    trust, _ = assessed(truth_sone, np.array([9, 9, *[5.1] * 8]), 0.1)
    assert not trust.covered[:2].any()


def test_a_seat_takes_its_worst_microphone_and_false_verdicts_are_counted():
    pairs = [(2, 3), (6, 2), (2, 4), (2, 2), (6, 2), *[(1, 1)] * 45]
    predicted_sone = np.ravel(pairs).astype(float)
    truth_sone = predicted_sone * 1.05
    truth_sone[6], truth_sone[8] = 7, 3  # a false pass and a false fail
    trust, metrics = assessed(truth_sone, predicted_sone, 0.1, limit_sone=4)
    worst = [(seat.channel, seat.verdict) for seat in trust.seats[:5]]
    assert worst == [("2", "pass"), ("1", "fail"), ("2", "retest"), ("1", "pass"), ("1", "fail")]
    tally = {"retest": 1, "fail": 2, "false_pass": 1, "false_fail": 1}
    assert metrics["verdicts"]["seats"] == tally | {"pass": 47}
    assert metrics["verdicts"]["microphones"] == tally | {"pass": 97}
