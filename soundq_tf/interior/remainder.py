"""What the equation leaves open: sounds that are alike are misjudged alike.

The remainder is a Gaussian process on a sound's spectrum and character, and not on its level. It fades away
from the training sounds, so an unlike sound gets the equation alone. Its constants were chosen on the
simulated juries of ``tools/study_regression.py``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType

import numpy as np
from scipy.linalg import solve

from soundq_tf.features.scales import DESCRIPTORS, SPECTRUM
from soundq_tf.interior.annoyance import Annoyance, Array

_CHARACTER = [name for name, each in DESCRIPTORS.items() if each.unit not in ("dB(A)", "sone")]
_REACH = 0.85  # over the distance of a typical training sound from their centre
_NOTICEABLE_DB = 1.0  # in one band


@dataclass(frozen=True)
class Likeness:
    """How like each training sound another is, from 1 to 0. ``gain`` is 0 for inputs that take no part."""

    centre: np.ndarray
    gain: np.ndarray
    anchors: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, names: Sequence[str]) -> "Likeness":
        """Take (sounds, names). Spectrum and character count equally, as far as each varies audibly."""
        centre, variance = values.mean(axis=0), values.var(axis=0)
        bands, character = np.isin(names, SPECTRUM), np.isin(names, _CHARACTER)
        gain = np.zeros(len(names))
        for column in np.flatnonzero(character).tolist():
            noticeable = DESCRIPTORS[names[column]].noticeable(centre[column])
            gain[column] = (variance[column] + noticeable**2) ** -0.5
        gain /= np.sqrt(max(gain**2 @ variance, 1))
        gain[bands] = 1 / np.sqrt(np.sum(variance[bands] + _NOTICEABLE_DB**2) or 1)
        gain /= _REACH * np.sqrt(max(int(bands.any()) + int(character.any()), 1))
        return cls(centre, gain, (values - centre) * gain)

    def __call__(self, values: Array, ops: ModuleType = np) -> Array:
        """Turn (sounds, names) into (sounds, training sounds). For tensors, give ``keras.ops``."""
        centre, gain, anchors = (each.astype("float32") for each in (self.centre, self.gain, self.anchors))
        points = (values - centre) * gain
        own = ops.sum(ops.square(points), axis=1, keepdims=True)
        return ops.exp(ops.matmul(points, anchors.T) - own / 2 - np.sum(anchors**2, axis=1) / 2)


@dataclass(frozen=True)
class Remainder:
    """Adds to the equation's annoyance what each training sound was misjudged by, as far as it is alike."""

    likeness: Likeness
    weights: np.ndarray

    def __call__(self, values: Array, ops: ModuleType = np) -> Array:
        """Turn (sounds, names) into (sounds,). For tensors, give ``keras.ops``."""
        return ops.matmul(self.likeness(values, ops), self.weights[:, None].astype("float32"))[:, 0]


def fit_remainder(
    likeness: Likeness,
    alike: np.ndarray,
    equation: Annoyance,
    residuals: np.ndarray,
    standard_errors: np.ndarray,
    groups: np.ndarray,
) -> Remainder:
    """Fit the ``equation``'s residuals. It was given ``alike``, and has found how much like sounds share."""
    shared, rest = equation.shared_misfit**2, equation.misfit**2 - equation.shared_misfit**2
    covariance = shared * alike + rest / 2 * (groups[:, None] == groups)
    covariance += np.diag(rest / 2 + standard_errors**2)
    return Remainder(likeness, shared * solve(covariance, residuals, assume_a="pos"))
