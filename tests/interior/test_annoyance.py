import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from soundq_tf.errors import InputError
from soundq_tf.features.scales import DESCRIPTORS
from soundq_tf.interior.annoyance import Annoyance
from soundq_tf.interior.annoyance_fit import fit_annoyance
from soundq_tf.interior.spike_slab import Mixture, SpikeSlab

NAMES = list(DESCRIPTORS)
SHARPNESS = NAMES.index("sharpness_acum")


def sounds(count, seed=0):
    """Each descriptor varies on its own, by several noticeable differences."""
    least = np.array([descriptor.least for descriptor in DESCRIPTORS.values()])
    return (
        np.random.default_rng(seed).uniform(0, 30, (count, len(NAMES))) * least + 45 * np.eye(len(NAMES))[0]
    )


def taste(values, sharpness=0.6):
    return 0.03 * (values[:, 0] - 60) + sharpness * (values[:, SHARPNESS] - 0.6)


def noise(count, deviation=0.04, seed=1):
    return np.random.default_rng(seed).normal(0, deviation, count)


def error(fitted, sharpness=0.6):
    unseen = sounds(200, seed=99)
    return np.abs(fitted(unseen) - taste(unseen, sharpness)).mean()


def test_expectation_propagation_agrees_with_the_sum_over_every_subset():
    random = np.random.default_rng(0)
    x = random.normal(size=(20, 6))
    y = x @ [1, 0.4, 0, 0, 0, 0] + random.normal(size=20)
    subsets = np.array(list(itertools.product((1e-6, 1.0), repeat=6)))
    covariances = [x * variance @ x.T + np.eye(20) for variance in subsets]
    evidence = [multivariate_normal.logpdf(y, cov=covariance) - 6 * np.log(2) for covariance in covariances]
    means = [v * (x.T @ np.linalg.solve(c, y)) for v, c in zip(subsets, covariances, strict=True)]

    prior = Mixture(np.full((6, 2), 0.5), np.zeros((6, 2)), np.tile([1e-6, 1.0], (6, 1)))
    found = SpikeSlab(prior).refine(x.T @ x, x.T @ y, 30)
    assert found.mean == pytest.approx(softmax(evidence) @ means, abs=0.02)
    assert found.chance[:, 1] == pytest.approx(softmax(evidence) @ subsets, abs=0.05)
    assert found.log_evidence + multivariate_normal.logpdf(y, cov=np.eye(20)) == pytest.approx(
        logsumexp(evidence), abs=0.1
    )


@pytest.mark.parametrize(("count", "allowed"), [(20, 0.05), (400, 0.01)])
def test_it_finds_what_the_jury_minds(count, allowed):
    values = sounds(count)
    fitted = fit_annoyance(values, taste(values) + noise(count))
    assert error(fitted) < allowed
    assert np.flatnonzero(fitted.relevance > 0.5).tolist() == [0, SHARPNESS]


@pytest.mark.parametrize("count", [6, 20, 100])
@pytest.mark.parametrize("deviation", [0.03, 0.3])
def test_it_is_no_worse_than_the_line_for_a_jury_that_minds_only_level(count, deviation):
    errors, unseen = np.zeros(2), sounds(200, seed=99)
    jury = taste(unseen, 0) + noise(200, deviation, seed=99)
    for seed in range(8):
        values = sounds(count, seed)
        scores = taste(values, 0) + noise(count, deviation, seed)
        line = np.polyval(np.polyfit(values[:, 0], scores, 1), unseen[:, 0])
        errors += np.abs([fit_annoyance(values, scores)(unseen), line] - jury).mean(axis=1)
    assert errors[0] < 1.1 * errors[1]


def test_an_uncertain_score_counts_for_little():
    values, wrong = sounds(30), np.arange(30) < 5
    scores = np.where(wrong, 0.9, taste(values))
    assert error(fit_annoyance(values, scores, 2.0 * wrong)) < error(fit_annoyance(values, scores)) / 4


def test_copies_within_a_group_are_little_evidence():
    values, scores = sounds(8).repeat(10, axis=0), noise(8, 0.3).repeat(10) + noise(80, 0.2)
    alone, grouped = (fit_annoyance(values, scores, groups=groups) for groups in (None, np.arange(80) // 10))
    assert grouped.relevance.sum() < alone.relevance.sum()


def test_an_extra_predictor_may_have_either_sign_and_a_constant_has_no_weight():
    values = np.column_stack([sounds(40), 1e4 * noise(40, 1, seed=5), np.full(40, 0.1)])
    scores = taste(values) - 2e-5 * values[:, -2] + noise(40)
    fitted = fit_annoyance(values, scores, names=[*NAMES, "speed", "constant"])
    changed = values + np.eye(len(NAMES) + 2)[-2] * 1000 + np.eye(len(NAMES) + 2)[-1]
    assert np.mean(fitted(changed) - fitted(values)) == pytest.approx(-0.02, rel=0.15)


@pytest.mark.parametrize("count", [1, 6])
def test_identical_sounds_give_the_mean_score(count):
    fitted = fit_annoyance(sounds(1).repeat(count, axis=0), np.full(count, 0.3))
    assert fitted(sounds(1)) == pytest.approx(0.3, abs=0.01)


def test_an_earlier_run_helps_a_like_jury_and_gives_way_to_another():
    old, new = sounds(100, seed=3), sounds(30)
    earlier = fit_annoyance(old, taste(old) + noise(100))
    earlier = Annoyance.from_dict(json.loads(json.dumps(earlier.to_dict())))
    few = new[:6], taste(new[:6]) + noise(6)
    assert error(fit_annoyance(*few, earlier=earlier)) < error(fit_annoyance(*few)) / 2
    assert error(fit_annoyance(new, taste(new, -0.6) + noise(30), earlier=earlier), -0.6) < 0.04


def test_the_posterior_deviation_is_the_size_of_the_error():
    unseen, gaps = sounds(50, seed=99), []
    for seed in range(10):
        values = sounds(25, seed)
        fitted = fit_annoyance(values, taste(values) + noise(25, 0.08, seed))
        gaps.append((fitted(unseen) - taste(unseen)) / fitted.deviation(unseen))
    assert 0.5 < np.std(gaps) < 1.3
    assert fitted.deviation(unseen, against=unseen) == pytest.approx(0)


def test_the_order_of_the_recordings_does_not_matter():
    values = sounds(15)
    scores = taste(values) + noise(15)
    forward, backward = fit_annoyance(values, scores), fit_annoyance(values[::-1], scores[::-1])
    assert forward(values) == pytest.approx(backward(values), abs=1e-6)


def test_a_missing_score_is_refused():
    with pytest.raises(InputError, match="finite"):
        fit_annoyance(sounds(3), np.array([0, np.nan, 1]))


def test_the_scores_overrule_the_prior_when_a_jury_likes_it_loud():
    values, unseen = sounds(20), sounds(200, seed=99)
    fitted = fit_annoyance(values, noise(20) - taste(values))
    assert np.abs(fitted(unseen) + taste(unseen)).mean() < 0.05


@settings(max_examples=8)
@given(st.integers(2, 12), st.integers(0, 1000), st.booleans())
def test_few_sounds_and_odd_scores_stay_on_the_scale(count, seed, alike):
    scores = np.random.default_rng(seed).choice([-1.0, 0.0, 1.0], count)
    fitted = fit_annoyance(sounds(count, seed) * (not alike), scores)
    assert (np.abs(fitted(100 * sounds(20, seed + 1))) <= 1).all()


def test_a_set_too_large_for_one_block_gives_the_equation_of_the_whole(monkeypatch):
    random, groups = np.random.default_rng(0), np.arange(90) % 30
    values = random.normal(size=(90, 2))
    annoyance = values @ [0.2, -0.1] + random.normal(0, 0.05, 30)[groups]
    whole = fit_annoyance(values, annoyance, 0.03, names=["a", "b"], groups=groups)
    monkeypatch.setattr("soundq_tf.interior.annoyance_fit._MOST_CORRELATED", 30)
    in_blocks = fit_annoyance(values, annoyance, 0.03, names=["a", "b"], groups=groups)
    assert in_blocks.weights == pytest.approx(whole.weights, abs=1e-6)
