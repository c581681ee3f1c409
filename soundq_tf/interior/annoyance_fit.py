"""The Bayesian regression of a jury's scores on the descriptors.

A few dozen scores cannot single out one equation, so all are averaged by their evidence: the line on dB(A)
alone, and every subset of the terms, with and without saturation, under several kinds of misfit. The prior
says what psychoacoustics does: more of a descriptor is usually worse, and loudness matters most. Its
constants were chosen on the simulated juries of ``tools/study_regression.py``.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.special import logsumexp, softmax

from soundq_tf.errors import InputError
from soundq_tf.features.scales import DESCRIPTORS, LEVEL
from soundq_tf.interior.annoyance import LIMITS, Annoyance, Terms
from soundq_tf.interior.settings import PerceptualSettings
from soundq_tf.interior.spike_slab import Mixture, SpikeSlab

_LEADING = (LEVEL, "loudness_sone", "peak_loudness_sone", "mean_loudness_sone")  # expect twice the weight
_LINE_ODDS = 0.8
_HEDGE = 0.5  # the power of the line's posterior odds: no hypothesis is quite true, so neither wins outright
_FEW_RECORDINGS = 15  # with fewer the line's odds rise: a chance fit then costs more than a true one gains
_LIMIT_CHANCES = np.array([[0.15, 0.85], [0.55, 0.45]])  # for the line, and for the subsets
_STRAIGHT_CHANCE = 0.5  # that a descriptor which has both terms counts in proportion, not by its logarithm
_SURPRISE_CHANCE, _SURPRISE_SIZE = 0.15, 2.5  # of a weight of either sign, and its size over the usual one
_EXTRA_CHANCE, _EXTRAS_EXPECTED = 0.3, 3.0  # for predictors that are no descriptors
_NO_WEIGHT = 1e-3  # of the usual one
_CHANGES = (0.15, 1.0)  # since an earlier run, over the usual weight: a little or much
_MISFITS = np.geomspace(0.04, 1.0, 7)  # what no predictor explains, over the deviation of the scores
_USUAL_MISFIT = 0.2  # a smaller one is the less likely
# The shares of its variance that are common to like sounds, common to a group, and a recording's own.
_LINE_PARTS, _SUBSET_PARTS = ((0, 0.3, 0.7), (0, 0.95, 0.05)), ((0.7, 0.15, 0.15), (0.3, 0.65, 0.05))
_MOST_CORRELATED = 500  # more recordings are taken in independent blocks, or the cost would grow by the cube
_LINEARISATIONS, _ROUNDS = 4, 3
_DEFAULTS = PerceptualSettings()


class _Prior(NamedTuple):
    """Hypotheses about the standardised weights: (limits, hypotheses, 1, terms, normals), and their odds."""

    weights: Mixture
    log_chance: np.ndarray  # (limits, hypotheses)


def fit_annoyance(
    values: np.ndarray,
    annoyance: np.ndarray,
    standard_errors: ArrayLike = 0.0,
    *,
    names: Sequence[str] = tuple(DESCRIPTORS),
    groups: ArrayLike | None = None,
    alike: np.ndarray | None = None,
    settings: PerceptualSettings = _DEFAULTS,
    earlier: Annoyance | None = None,
) -> Annoyance:
    """Fit (sounds, predictors). A name that is no descriptor's is an extra predictor, of unknown sign.

    A score with a larger standard error counts for less, and so do many recordings of one of the ``groups``
    and those that are ``alike``: (sounds, sounds), as ``remainder.Likeness`` gives it.
    Given ``earlier``, it is the prior, and the subsets say which weights have changed, much or a little.
    """
    values, annoyance = np.asarray(values, float), np.asarray(annoyance, float)
    errors = np.broadcast_to(np.asarray(standard_errors, float), annoyance.shape)
    if values.shape != (len(annoyance), len(names)) or not values.size:
        raise InputError(
            f"{len(annoyance)} scores and {len(names)} names do not fit values of {values.shape}."
        )
    if not all(np.isfinite(array).all() for array in (values, annoyance, errors)):
        raise InputError("The predictors, the scores and their standard errors must all be finite.")

    terms = _terms(tuple(names), values, earlier)
    to_standard = _standardisation(terms, values)
    design = terms(values) @ to_standard
    size = max(float(annoyance.std()), 0.05)
    prior = _prior(terms, size, len(values), settings)
    if earlier is not None:
        prior = _updated(prior, np.linalg.solve(to_standard, _weights_on(terms, earlier).T).T, earlier.shares)
    line, subsets = (_Noise(parts, size, errors, groups, alike) for parts in (_LINE_PARTS, _SUBSET_PARTS))
    of_hypothesis = np.minimum(np.arange(prior.log_chance.shape[1]), 1)  # all but the first are subsets

    solver = SpikeSlab(prior.weights)
    limits = LIMITS[:, None]
    sums = limits * np.arctanh(annoyance.clip(-0.9, 0.9) / limits)
    for _ in range(_LINEARISATIONS):
        curve = np.tanh(sums / limits)
        slope = 1 - curve**2
        target = annoyance - limits * curve + slope * sums
        columns = np.dstack([design * slope[..., None], target])
        products = np.stack([line.products(columns), subsets.products(columns)], axis=1)[:, of_hypothesis]
        posterior = solver.refine(products[..., :-1, :-1], products[..., :-1, -1], _ROUNDS)
        evidence = posterior.log_evidence - products[..., -1, -1] / 2 + prior.log_chance[..., None]
        evidence += np.array([line.log_odds, subsets.log_odds])[of_hypothesis]
        evidence[:, 0] -= (1 - _HEDGE) * (logsumexp(evidence[:, 0]) - logsumexp(evidence[:, 1:]))
        given_limit = softmax(evidence, axis=(1, 2))  # (limits, hypotheses, misfits)
        weights = np.einsum("lhm,lhmi->li", given_limit, posterior.mean)
        sums = weights @ design.T

    apart = posterior.mean - weights[:, None, None]
    scatter = posterior.covariance + apart[..., None] * apart[..., None, :]
    covariance = np.einsum("lhm,lhmij->lij", given_limit, scatter)
    shares = softmax(logsumexp(evidence, axis=(1, 2)))
    chance = shares[:, None, None] * given_limit
    of_predictor = terms.predictor[:, None] == np.arange(len(names))
    unused = np.where(of_predictor, posterior.chance[..., :-1, :1], 1).prod(axis=-2)
    if earlier is not None:  # a weight that has not changed matters if it did before
        unused[:, -len(_CHANGES) :, :, list(map(names.index, earlier.terms.names))] *= 1 - earlier.relevance
    misfit = chance.sum(axis=(0, 1)) @ subsets.misfits
    doubt = shares @ np.mean(slope**2 * np.sum(design @ covariance * design, axis=-1), axis=1)
    return Annoyance(
        terms,
        weights @ to_standard.T,
        to_standard @ covariance @ to_standard.T,
        shares,
        relevance=1 - np.einsum("lhm,lhmi->i", chance, unused),
        line_chance=float(chance[:, 0].sum()),
        misfit=float(np.sqrt(misfit)),
        shared_misfit=float(np.sqrt(chance[:, 1:].sum(axis=(0, 1)) @ subsets.shared)),
        spread=float(np.sqrt(misfit + doubt + np.mean(errors**2))),
    )


class _Noise:
    """The covariance of the scores about the equation, for each size of misfit and each way to part it."""

    def __init__(
        self,
        parts: Sequence[Sequence[float]],
        size: float,
        standard_errors: np.ndarray,
        groups: ArrayLike | None,
        alike: np.ndarray | None,
    ) -> None:
        count, misfits = len(standard_errors), (size * _MISFITS) ** 2
        labels = np.arange(count) if groups is None else np.asarray(groups)
        self.misfits = np.tile(misfits, len(parts))
        self.shared = np.outer(np.array(parts)[:, 0], misfits).ravel()
        self._blocks, log_determinant = [], np.zeros((len(parts), len(misfits)))
        for rows in np.array_split(np.argsort(labels, kind="stable"), -(-count // _MOST_CORRELATED)):
            own, grouped = np.eye(len(rows)), np.equal.outer(labels[rows], labels[rows])
            shared = own if alike is None else alike[np.ix_(rows, rows)]
            patterns = np.tensordot(parts, [shared, grouped, own], axes=1)
            # Along these axes both a pattern and the jury's own error are diagonal, whatever the size.
            errors, axes = zip(
                *(eigh(own * standard_errors[rows] ** 2, each) for each in patterns), strict=True
            )
            variances = np.array(errors)[:, None] + misfits[:, None]
            self._blocks.append((rows, np.array(axes), variances))
            log_determinant += np.log(variances).sum(axis=2) + np.linalg.slogdet(patterns)[1][:, None]
        self.log_odds = (np.log(np.minimum(_MISFITS, _USUAL_MISFIT)) - log_determinant / 2).ravel()

    def products(self, columns: np.ndarray) -> np.ndarray:
        """Weigh (limits, sounds, k) by the inverse: (limits, misfits, k, k)."""
        products = np.zeros(())
        for rows, axes, variances in self._blocks:
            turned = (axes.swapaxes(1, 2) @ columns[:, None, rows])[:, :, None]
            products = products + turned.swapaxes(3, 4) @ (turned / variances[..., None])
        return products.reshape(len(columns), -1, *products.shape[-2:])


def _terms(names: tuple[str, ...], values: np.ndarray, earlier: Annoyance | None) -> Terms:
    """Let each predictor count as far beyond its range as that is wide. The level counts everywhere."""
    margin = np.where(np.array(names) == LEVEL, 1000, np.ptp(values, axis=0))
    low, high = values.min(axis=0) - margin, values.max(axis=0) + margin
    if earlier is not None:
        if missing := set(earlier.terms.names) - set(names):
            raise InputError(f"The earlier run also used {', '.join(sorted(missing))}, so this one must too.")
        known = [names.index(name) for name in earlier.terms.names]
        low[known], high[known] = (
            np.minimum(low[known], earlier.terms.low),
            np.maximum(high[known], earlier.terms.high),
        )
    return Terms(names, low, high)


def _standardisation(terms: Terms, values: np.ndarray) -> np.ndarray:
    """Give the matrix that centres and scales the terms.

    A descriptor that varies less than listeners can hear is kept small, and so cannot earn much weight.
    """
    typical, deviation = values.mean(axis=0), values.std(axis=0)
    noticeable = [
        DESCRIPTORS[name].noticeable(value) if name in DESCRIPTORS else float(spread <= 1e-6 * abs(value))
        for name, value, spread in zip(terms.names, typical, deviation, strict=True)
    ]
    noticeable += [DESCRIPTORS[terms.names[index]].least for index in terms.logarithmic]
    columns = terms(values)[:, :-1]
    unit = np.hypot(columns.std(axis=0), noticeable)
    matrix = np.diag(np.append(1 / unit, 1))
    matrix[-1, :-1] = -columns.mean(axis=0) / unit
    return matrix


def _prior(terms: Terms, size: float, recordings: int, settings: PerceptualSettings) -> _Prior:
    """Give two hypotheses, the line and the subsets. Each weight is nothing, usual, or a surprise."""
    names = np.array(terms.names)[terms.predictor]
    known = np.isin(names, list(DESCRIPTORS))
    extra = min(_EXTRA_CHANCE, _EXTRAS_EXPECTED / max(int(np.sum(~known)), 1))
    chance = np.array([DESCRIPTORS[name].chance if name in DESCRIPTORS else extra for name in names])
    chance[terms.logarithmic] *= _STRAIGHT_CHANCE
    chance[len(terms.names) :] *= 1 - _STRAIGHT_CHANCE
    chance *= settings.inclusion / (chance * settings.inclusion + (1 - chance) * (1 - settings.inclusion))
    usual = size * settings.prior_weight * np.where(np.isin(names, _LEADING), 2, 1)[:, None]
    subsets = Mixture(
        np.column_stack([1 - chance, np.outer(chance, [1 - _SURPRISE_CHANCE, _SURPRISE_CHANCE])]),
        usual * known[:, None] * [0, 1, 0],
        (usual * [_NO_WEIGHT, 1, _SURPRISE_SIZE]) ** 2,
    )
    level = (names == LEVEL)[:, None]
    line = Mixture(
        np.where(level, [0, 1, 0], [1, 0, 0]),
        np.where(level, [0, 0.7 * size, 0], subsets.mean),
        np.where(level, size**2, subsets.variance),
    )
    offset = Mixture(np.array([0, 1, 0]), np.zeros(3), np.ones(3))
    arrays = (
        np.stack([np.vstack([a, last]), np.vstack([b, last])])
        for a, b, last in zip(line, subsets, offset, strict=True)
    )
    weights = Mixture(*(np.tile(array[:, None], (len(LIMITS), 1, 1, 1, 1)) for array in arrays))
    odds = _LINE_ODDS * (1 + (_FEW_RECORDINGS / recordings) ** 3)
    return _Prior(weights, np.log(_LIMIT_CHANCES.T * [odds, 1] / (odds + 1)))


def _weights_on(terms: Terms, earlier: Annoyance) -> np.ndarray:
    """Give the earlier weights, (limits, terms), with 0 for the predictors that are new."""

    def labels(of: Terms) -> list[tuple[str, bool]]:
        return [
            *((of.names[index], term >= len(of.names)) for term, index in enumerate(of.predictor)),
            ("", True),
        ]

    known = dict(zip(labels(earlier.terms), earlier.weights.T, strict=True))
    return np.column_stack([known.get(label, np.zeros(len(LIMITS))) for label in labels(terms)])


def _updated(fresh: _Prior, weights: np.ndarray, shares: np.ndarray) -> _Prior:
    """Add hypotheses that start from the earlier weights. The fresh ones stay, for a jury that differs."""
    chance, _, variance = (array[:, 1:] for array in fresh.weights)
    mean = np.broadcast_to(weights[:, None, None, :, None], chance.shape)
    changed = [Mixture(chance, mean, variance * change**2) for change in _CHANGES]
    arrays = (np.concatenate(parts, axis=1) for parts in zip(fresh.weights, *changed, strict=True))
    kept = np.log(shares + 0.01)[:, None].repeat(len(_CHANGES), axis=1)
    return _Prior(Mixture(*arrays), np.hstack([fresh.log_chance - 1, kept]))
