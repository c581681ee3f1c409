"""A probe of a network's features, for what a jury minds and no descriptor holds.

A Bayesian ridge regression finds one direction in the features, and a curve turns the position along it into
annoyance, since a jury often minds a kind of sound either fully or not at all. The descriptors' terms and an
offset for each group are fitted too, so the features get no credit for what those explain. The constants were
chosen on the simulated juries of ``tools/study_pretraining.py``.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, solve
from scipy.stats import zscore

from soundq_tf.interior.annoyance import Array

_LEAST_LOG_ODDS = 5.0
# Prior variances, over that of the noise: of a term's weight, of a group's offset, and of the features.
_TERM_VARIANCE, _GROUP_VARIANCES, _FEATURE_VARIANCES = 1.0, (0.05, 0.5, 5.0), np.geomspace(0.1, 3000, 19)
_STEPS = np.linspace(-1, 1, 5, dtype="float32")  # where the curve may be steep, in deviations
_STEEPNESS, _TERM_RIDGE, _STEP_RIDGE = 2.0, 1.0, 0.5
_ROUNDS, _LEAST_ERROR = 20, 0.01


@dataclass(frozen=True)
class Probe:
    """A direction in the terms and features, and the weights of the ``curve`` along it.

    A column counts only from ``low`` to ``high``: about as far as it was seen to go.
    """

    low: np.ndarray
    high: np.ndarray
    direction: np.ndarray
    offset: float
    curve: np.ndarray

    def __call__(self, terms: Array, features: Array, ops: ModuleType = np) -> Array:
        """Turn (sounds, terms) and (sounds, features) into (sounds, 1). For tensors, give ``keras.ops``."""
        arrays = self.low, self.high, self.direction, self.curve
        low, high, direction, curve = (each.astype("float32") for each in arrays)
        held = ops.minimum(ops.maximum(ops.concatenate([terms, features], axis=1), low), high)
        position = ops.matmul(held, direction[:, None]) + self.offset
        return ops.matmul(_shapes(position, ops), curve[:, None])


class _Prior(NamedTuple):
    """The best variance for the features, given the rest, and the inverse covariance of the scores."""

    log_evidence: float
    log_evidence_without: float
    variance: float
    precision: np.ndarray


def fit_probe(
    terms: np.ndarray, features: np.ndarray, annoyance: np.ndarray, groups: np.ndarray
) -> tuple[Probe, np.ndarray] | None:
    """Give a probe, and its answer for each sound when its direction is found without that sound's group.

    ``terms`` is (sounds, terms) and ``features`` (sounds, features). Without evidence there is no probe.
    """
    columns, count = np.hstack([terms, features], dtype=float), terms.shape[1]
    centre, deviation = columns.mean(axis=0), columns.std(axis=0)
    if not (np.ptp(groups) and np.ptp(annoyance) and deviation[count:].any()):
        return None
    # The features share one unit, so that one that hardly stirs counts for little.
    unit = np.where(np.arange(len(centre)) < count, deviation + 1e-9, np.linalg.norm(deviation[count:]))
    standard, target = (columns - centre) / unit, annoyance - annoyance.mean()
    known, heard = np.hsplit(standard, [count])

    # The terms have the first claim on what they and the features can both explain.
    claimed = solve(known.T @ known + np.eye(count) / _TERM_VARIANCE, known.T @ target, assume_a="pos")
    target -= known @ claimed
    base = np.eye(len(groups)) + 1 + _TERM_VARIANCE * known @ known.T
    grouped, gram = groups[:, None] == groups, heard @ heard.T
    tried = [_best_prior(base + variance * grouped, gram, target) for variance in _GROUP_VARIANCES]
    best = max(tried, key=lambda each: each.log_evidence)
    if best.log_evidence - max(each.log_evidence_without for each in tried) < _LEAST_LOG_ODDS:
        return None

    direction = np.hstack([_TERM_VARIANCE * known, best.variance * heard]).T @ best.precision @ target
    unseen = target - unseen_residuals(best.precision, target, groups)
    straight, curve = _fit_curve(unseen, known, direction[:count], target)
    position = unseen - known @ straight
    direction[:count] -= straight
    direction /= unit * position.std()
    offset = float(-centre @ direction - position.mean() / position.std())
    low, high = columns.min(axis=0) - deviation, columns.max(axis=0) + deviation
    return Probe(low, high, direction, offset, curve), _shapes(zscore(position)[:, None], np) @ curve


def unseen_residuals(precision: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Give the error on each group of a Gaussian process fitted to the others. It takes no further fit."""
    weights, residuals = precision @ targets, np.zeros(len(targets))
    for rows in (np.flatnonzero(groups == group) for group in np.unique(groups)):
        residuals[rows] = solve(precision[np.ix_(rows, rows)], weights[rows])
    return residuals


def _shapes(position: Array, ops: ModuleType) -> Array:
    """Turn (sounds, 1) into what the curve adds up: a straight line and some soft steps."""
    return ops.concatenate([position, ops.tanh(_STEEPNESS * (position - _STEPS))], axis=1)


def _best_prior(base: np.ndarray, gram: np.ndarray, target: np.ndarray) -> _Prior:
    """Add the features' ``gram`` to a covariance, by as much as is likeliest at any size of the noise."""
    powers, axes = eigh(gram, base)
    variances = 1 + np.r_[0, _FEATURE_VARIANCES][:, None] * powers.clip(0)
    log_determinant = np.linalg.slogdet(base)[1] + np.log(variances).sum(axis=1)
    log_evidence = -(log_determinant + len(target) * np.log((1 / variances) @ (target @ axes) ** 2)) / 2
    best = log_evidence[1:].argmax()
    precision = axes / variances[1 + best] @ axes.T
    return _Prior(log_evidence[1 + best], log_evidence[0], _FEATURE_VARIANCES[best], precision)


def _fit_curve(
    predicted: np.ndarray, terms: np.ndarray, start: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Part what the ridge ``predicted`` into weights of the terms, near ``start``, and a curve on the rest.

    It takes Gauss-Newton steps towards the least absolute error, so that a few misheard sounds blunt no step.
    """
    ridge = np.diag([*[_TERM_RIDGE] * len(start), 0, *[_STEP_RIDGE] * len(_STEPS), 0])
    change, slope, trust = np.zeros(len(start)), np.ones((len(target), 1)), np.ones(len(target))
    for _ in range(_ROUNDS):
        straight = start + change
        position, rest = predicted - terms @ straight, target - terms @ straight
        shapes = _shapes(zscore(position)[:, None], np)
        design = np.column_stack([terms * (1 - slope), shapes, np.ones(len(rest))])
        rest += design[:, : len(start)] @ change
        weights = solve(design.T * trust @ design + ridge, design.T * trust @ rest, assume_a="pos")
        change, curve = np.split(weights[:-1], [len(start)])
        slope = (curve[0] + _STEEPNESS * (1 - shapes[:, 1:] ** 2) @ curve[1:, None]) / position.std()
        errors = np.abs(rest - design @ weights) + _LEAST_ERROR
        trust = errors.mean() / errors
    return straight, curve
