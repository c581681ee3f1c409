import numpy as np
import pytest

from soundq_tf.features.scales import DESCRIPTORS, SPECTRUM
from soundq_tf.interior.annoyance_fit import fit_annoyance
from soundq_tf.interior.remainder import Likeness, fit_remainder

NAMES = [*DESCRIPTORS, *SPECTRUM]
DESCRIBED = len(DESCRIPTORS)


def takes(count, seed):
    """Six machines that only their spectra tell apart, at any level. Give the values, and the machines."""
    random, machine = np.random.default_rng(seed), np.arange(count) % 6
    spectra = np.random.default_rng(0).uniform(-30, -10, (6, len(SPECTRUM)))[machine]
    values = np.column_stack([np.ones((count, DESCRIBED)), random.normal(spectra, 0.5)])
    values[:, 0] = random.uniform(55, 65, count)
    return values, machine


def fitted(values, annoyance):
    likeness, errors, groups = Likeness.of(values, NAMES), np.full(len(values), 0.02), np.arange(len(values))
    alike = likeness(values)
    equation = fit_annoyance(values[:, :DESCRIBED], annoyance, errors, alike=alike)
    residuals = annoyance - equation(values[:, :DESCRIBED])
    return equation, fit_remainder(likeness, alike, equation, residuals, errors, groups)


def by_level(values):
    return 0.05 * (values[:, 0] - 60)


@pytest.fixture(scope="module")
def partial_jury():
    values, machine = takes(30, seed=1)
    return fitted(values, by_level(values) + 0.3 * (machine % 2))


def test_it_learns_a_liking_that_only_the_spectrum_shows(partial_jury):
    (equation, remainder), (values, machine) = partial_jury, takes(60, seed=2)
    missed = by_level(values) + 0.3 * (machine % 2) - equation(values[:, :DESCRIBED])
    assert np.abs(missed - remainder(values)).mean() < np.abs(missed).mean() / 4


def test_it_ignores_the_level_and_fades_for_an_unlike_sound(partial_jury):
    remainder, (values, _) = partial_jury[1], takes(6, seed=3)
    louder = values + 20 * np.isin(NAMES, ["laeq_db", "loudness_sone", "mean_loudness_sone"])
    assert remainder(louder) == pytest.approx(remainder(values))
    assert remainder(values + 30 * np.isin(NAMES, SPECTRUM)) == pytest.approx(0, abs=1e-4)


def test_it_does_not_learn_the_noise_of_a_jury():
    values, _ = takes(30, seed=1)
    _, remainder = fitted(values, by_level(values) + np.random.default_rng(4).normal(0, 0.2, 30))
    assert np.abs(remainder(values)).mean() < 0.02


def test_identical_sounds_are_wholly_alike():
    values = np.ones((5, len(NAMES)))
    assert Likeness.of(values, NAMES)(values) == pytest.approx(1)
