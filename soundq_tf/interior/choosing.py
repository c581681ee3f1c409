"""Choosing the sounds that are worth a jury's time, by an I-optimal design that allows for a wrong model.

The default model is close to a straight line through its descriptors, and no jury is. So the jury is taken as
such a line plus a smooth function of the standard metrics, and the chosen sounds are those from which the
*line* would predict the rest of the archive best (after Box and Draper, 1959). A design that trusts its model
picks the extremes, where the model is most wrong, and gains next to nothing over a random choice.
"""

import numpy as np
import pandas as pd
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from soundq_tf.features.scales import DESCRIPTORS

# Variances are shares of that of the scores. They were set on simulated fleets other than those of
# tools/study_choosing.py.
_WEIGHT, _LEVEL_WEIGHT = 0.18, 0.72  # of a descriptor that matters
_CURVATURE, _CURVATURE_LENGTH = 2.0, 2.0
_MODEL_NOISE, _JURY_NOISE = 0.1, 0.02  # the model takes its own misfit for noise

_LEVEL_UNITS = ("dB(A)", "sone")
_MOST_CANDIDATES = 1000  # A sample of this size stands for a larger archive.
_MOST_EXCHANGES = 60
_JURY_SHARE = 0.9


def choose_sounds(
    descriptors: pd.DataFrame,
    metrics: pd.DataFrame,
    count: int,
    half_widths: np.ndarray | None = None,
    equal_loudness: bool = False,
) -> np.ndarray:
    """Give the rising indices of ``count`` sounds. ``half_widths`` are those of an earlier model's intervals.

    Both tables have a row for each sound, and columns named as ``DESCRIPTORS`` are. With ``equal_loudness``,
    jurors will hear no differences in level, so those play no part.
    """
    terms, points = _terms(descriptors, equal_loudness), _points(metrics, equal_loudness)
    if count >= len(terms):
        return np.arange(len(terms))
    deviation = np.ones(len(terms)) if half_widths is None else _prior_deviation(half_widths)
    lots = np.random.default_rng(0).exponential(size=len(terms)) / deviation**2  # the least known go first
    pool = np.sort(np.argsort(lots)[: max(_MOST_CANDIDATES, count)])
    model, jury = _covariances(terms[pool], points[pool], deviation[pool])
    chosen: list[int] = []
    for _ in range(count + min(2 * count, _MOST_EXCHANGES)):
        if len(chosen) == count:  # The first choices were made without knowing the later ones.
            del chosen[0]
        chosen.append(int(_errors_with_one_more(model, jury, chosen).argmin()))
    return np.sort(pool[chosen])


def _standardised(columns: pd.DataFrame, equal_loudness: bool) -> dict[str, np.ndarray]:
    """Centre and scale. What varies less than listeners notice stays small, and a gap counts as ordinary."""
    found = {}
    for name in columns.columns:
        descriptor, values = DESCRIPTORS[name], columns[name].to_numpy()
        if np.isnan(values).all() or (equal_loudness and descriptor.unit in _LEVEL_UNITS):
            continue
        least = descriptor.noticeable(np.nanmean(values))
        if descriptor.unit == "sone":  # heard by ratios
            values, least = np.log(values + descriptor.knee), descriptor.share
        found[name] = np.nan_to_num(values - np.nanmean(values)) / np.hypot(np.nanstd(values), least)
    return found


def _terms(descriptors: pd.DataFrame, equal_loudness: bool) -> np.ndarray:
    """Give (sounds, descriptors), each times the weight that the model expects of it."""
    columns = _standardised(descriptors, equal_loudness)
    variances = [
        each.chance * (_LEVEL_WEIGHT if each.unit in _LEVEL_UNITS else _WEIGHT)
        for each in map(DESCRIPTORS.__getitem__, columns)
    ]
    return np.column_stack(list(columns.values())) * np.sqrt(variances)


def _points(metrics: pd.DataFrame, equal_loudness: bool) -> np.ndarray:
    """Give (sounds, metrics), with a mean square norm of 1."""
    points = np.column_stack(list(_standardised(metrics, equal_loudness).values()))
    return points / (np.sqrt(points.var(axis=0).sum()) or 1)


def _prior_deviation(half_widths: np.ndarray) -> np.ndarray:
    """Most of the narrowest interval is the jury's own noise, which no further test would take away."""
    variance = half_widths**2 - _JURY_SHARE * half_widths.min() ** 2
    return np.sqrt(variance / variance.mean()) if variance.all() else np.ones(len(variance))


def _covariances(
    terms: np.ndarray, points: np.ndarray, deviation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the covariance of the scores, (sounds, sounds), as the model believes it and as a jury has it."""
    line, scale = 1 + terms @ terms.T, np.outer(deviation, deviation)
    near = np.exp(cdist(points, points, "sqeuclidean") / (-2 * _CURVATURE_LENGTH**2))
    return line * scale, (line + _CURVATURE * near) * scale


def _errors_with_one_more(model: np.ndarray, jury: np.ndarray, chosen: list[int]) -> np.ndarray:
    """Give for each further sound the deviation of the model's error, summed over the sounds left unrated."""
    noisy = model[np.ix_(chosen, chosen)] + _MODEL_NOISE * np.eye(len(chosen))
    smoother = solve(noisy, model[chosen], assume_a="pos").T  # from the chosen scores to all predictions
    doubt, error = model - smoother @ model[chosen], jury - smoother @ jury[chosen]
    error -= (error[:, chosen] - _JURY_NOISE * smoother) @ smoother.T
    # One more score moves each prediction by its gain times the surprise: (sounds, further sound).
    gain, variance = doubt / (doubt.diagonal() + _MODEL_NOISE), error.diagonal()
    after = variance[:, None] + gain * (gain * (variance + _JURY_NOISE) - 2 * error)
    after[chosen] = 0
    np.fill_diagonal(after, 0)
    errors = np.sqrt(after.clip(0)).sum(axis=0)
    errors[chosen] = np.inf
    return errors
