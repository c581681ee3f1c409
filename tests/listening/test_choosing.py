"""The design that chooses sounds, on made-up descriptors."""

import itertools

import numpy as np
import pandas as pd
import pytest

from soundq_tf.features.scales import DESCRIPTORS
from soundq_tf.interior import choosing
from soundq_tf.jury.listening.excerpts import METRICS


def archive(count, seed=0):
    values = np.random.default_rng(seed).uniform(1, 3, (count, len(DESCRIPTORS)))
    return pd.DataFrame(values, columns=list(DESCRIPTORS))


def choose(table, *options):
    return choosing.choose_sounds(table, table[list(METRICS)], *options)


def covariances(table):
    terms, points = choosing._terms(table, False), choosing._points(table[list(METRICS)], False)
    return choosing._covariances(terms, points, np.ones(len(table)))


def error_left(model, jury, chosen):
    """Write the error out in full: each score, less its prediction from the noisy scores of the chosen."""
    noisy = model[np.ix_(chosen, chosen)] + choosing._MODEL_NOISE * np.eye(len(chosen))
    weights = np.zeros_like(model)
    weights[:, chosen] = model[:, chosen] @ np.linalg.inv(noisy)
    missed = np.eye(len(model)) - weights
    variance = np.diag(missed @ jury @ missed.T + choosing._JURY_NOISE * weights @ weights.T)
    return np.sqrt(np.delete(variance, chosen)).sum()


@pytest.mark.parametrize("chosen", [[], [7, 2, 4]])
def test_the_update_for_one_more_sound_equals_a_fit_from_the_start(chosen):
    model, jury = covariances(archive(12))
    expected = [np.inf if n in chosen else error_left(model, jury, [*chosen, n]) for n in range(12)]
    assert choosing._errors_with_one_more(model, jury, chosen) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_the_choice_is_nearly_the_best_of_all_that_are_possible(seed):
    model, jury = covariances(table := archive(14, seed))
    every = np.array([error_left(model, jury, list(each)) for each in itertools.combinations(range(14), 4)])
    assert np.mean(every < error_left(model, jury, choose(table, 4)) - 1e-9) < 0.01


def test_uncertain_sounds_are_preferred_but_not_twins_of_each_other():
    table = archive(100).iloc[np.r_[np.zeros(10, int), np.arange(10, 100)]]
    chosen = choose(table, 8, np.where(np.arange(100) < 30, 1.5, 1.0))
    assert (chosen < 30).sum() >= 7
    assert (chosen < 10).sum() == 1


def test_the_few_uncertain_sounds_of_a_large_archive_are_found(monkeypatch):
    monkeypatch.setattr(choosing, "_MOST_CANDIDATES", 100)
    assert set(choose(archive(2000), 5, np.where(np.arange(2000) < 3, 3.0, 1.0))) >= {0, 1, 2}


def test_identical_sounds_and_missing_metrics_still_give_a_choice():
    table = archive(1).iloc[np.zeros(9, int)].assign(fluctuation_vacil=np.nan)
    assert len(set(choose(table, 4, np.ones(9)))) == 4
