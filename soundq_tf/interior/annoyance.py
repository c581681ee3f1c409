"""What a jury dislikes, as an equation in the descriptors. ``annoyance_fit`` finds it.

*Annoyance* runs from -1 at the best end of the scale to 1 at the worst.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from soundq_tf.features.scales import DESCRIPTORS

LIMITS = np.array([1.1, 8.0])
"""Annoyance is ``limit * tanh(sum / limit)``: saturated at the ends of the scale, or straight."""

Array = TypeVar("Array", np.ndarray, Any)


@dataclass(frozen=True)
class Terms:
    """What an equation adds up: each predictor, then the logarithm of each that is heard by ratios, then 1.

    A predictor counts only from ``low`` to ``high``, so that one extreme value cannot decide a score.
    """

    names: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray

    @property
    def logarithmic(self) -> np.ndarray:
        """The predictors that have a second term, by position."""
        return np.flatnonzero([name in DESCRIPTORS and DESCRIPTORS[name].share > 0 for name in self.names])

    @property
    def predictor(self) -> np.ndarray:
        """The position of the predictor behind each term but the last."""
        return np.concatenate([np.arange(len(self.names)), self.logarithmic])

    def __call__(self, values: Array, ops: ModuleType = np) -> Array:
        """Turn (sounds, predictors) into (sounds, terms). For tensors, give ``keras.ops``."""
        knee = np.array([DESCRIPTORS[self.names[index]].knee for index in self.logarithmic], "float32")
        held = ops.minimum(ops.maximum(values, self.low.astype("float32")), self.high.astype("float32"))
        ratios = ops.maximum(ops.take(held, self.logarithmic, axis=1), 0) / knee
        return ops.concatenate([held, ops.log(1 + ratios) * knee, ops.ones_like(held[:, :1])], axis=1)


@dataclass(frozen=True)
class Annoyance:
    """An equation for each of ``LIMITS``, and its share of their average.

    ``weights`` is (limits, terms), with the posterior ``covariance`` (limits, terms, terms). ``relevance``
    is the probability that each predictor matters, and ``line_chance`` that none does but dB(A). ``misfit``
    is the deviation of what no predictor explains, ``shared_misfit`` the part of that which like sounds have
    in common, and ``spread`` the whole error to expect of a score.
    """

    terms: Terms
    weights: np.ndarray
    covariance: np.ndarray
    shares: np.ndarray
    relevance: np.ndarray
    line_chance: float
    misfit: float
    shared_misfit: float
    spread: float

    def __call__(self, values: Array, ops: ModuleType = np) -> Array:
        """Rate (sounds, predictors). For tensors, give ``keras.ops``."""
        sums = ops.matmul(self.terms(values, ops), (self.weights.T / LIMITS).astype("float32"))
        return ops.clip(ops.sum(ops.tanh(sums) * (LIMITS * self.shares).astype("float32"), axis=1), -1, 1)

    def deviation(self, values: np.ndarray, against: np.ndarray | None = None) -> np.ndarray:
        """Give the posterior deviation of each rating, or of its difference from the rating of ``against``.

        That is the doubt about the equation. ``misfit`` comes on top.
        """
        ratings, gradients = self._linearised(values)
        if against is not None:
            other_ratings, other_gradients = self._linearised(against)
            ratings, gradients = ratings - other_ratings, gradients - other_gradients
        within = np.einsum("nli,lij,nlj->nl", gradients, self.covariance, gradients, optimize=True)
        between = (ratings - (ratings @ self.shares)[:, None]) ** 2
        return np.sqrt((within.clip(0) + between) @ self.shares)

    def to_dict(self) -> dict[str, Any]:
        """Give plain numbers and lists, for JSON."""
        fields = vars(self.terms) | {name: value for name, value in vars(self).items() if name != "terms"}
        return {name: np.asarray(value).tolist() for name, value in fields.items()}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Annoyance":
        """Undo ``to_dict``."""
        fields: dict[str, Any] = {
            name: np.array(value)[()] for name, value in saved.items() if name != "names"
        }
        return cls(Terms(tuple(saved["names"]), fields.pop("low"), fields.pop("high")), **fields)

    def _linearised(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        terms = self.terms(values)
        curve = np.tanh(terms @ self.weights.T / LIMITS)
        return LIMITS * curve, (1 - curve**2)[:, :, None] * terms[:, None]
