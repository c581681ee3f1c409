"""A jury's rating scale, and the five grades on it."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.errors import InputError
from soundq_tf.jury.options import GRADE_EDGES

GRADE_NAMES = (
    "very dissatisfied",
    "slightly dissatisfied",
    "basically satisfied",
    "very satisfied",
    "totally satisfied",
)
LEVEL_NAMES = ("very low", "low", "medium", "high", "very high")
"""For an attribute of which more is not simply more satisfying."""

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Scale:
    """Scores from ``worst`` to ``best``, either way up. They map linearly onto 1 to 10, where ``edges`` lie.

    The default edges part the paper's grades: 1-4, 5, 6-7, 8 and 9-10. ``grade_names`` go from worst to best.
    """

    worst: float
    best: float
    edges: tuple[float, ...] = GRADE_EDGES
    grade_names: tuple[str, ...] = GRADE_NAMES

    def __post_init__(self) -> None:
        for name in ("edges", "grade_names"):  # JSON gives lists
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if len(self.grade_names) != len(GRADE_NAMES) or len(set(self.grade_names) - {""}) != len(GRADE_NAMES):
            raise InputError(
                f"`grade_names` is {', '.join(self.grade_names)}. Give five different names, the worst first."
            )
        if not 0 < self.span < math.inf:
            raise InputError(
                f"`scale` is {self.worst:g} {self.best:g}. Give the worst and the best score, such as 1 10."
            )
        if len(self.edges) != len(GRADE_NAMES) - 1 or not all(
            a < b for a, b in pairwise((1, *self.edges, 10))
        ):
            raise InputError(
                f"`grade_edges` is {' '.join(f'{edge:g}' for edge in self.edges)}. Give four rising values "
                "between 1 (worst) and 10 (best), whatever the sheet's own scale."
            )

    def check(self, score: float, what: str) -> None:
        """Refuse a score that is not on the scale."""
        if not self.limits[0] <= score <= self.limits[1]:
            raise InputError(
                f"{what} of {score:g} is not on the jury's scale, {self.worst:g} to {self.best:g}."
            )

    def to_annoyance(self, scores: np.ndarray) -> np.ndarray:
        """Map scores onto -1 (best) to 1 (worst)."""
        return 2 * (scores - self.best) / (self.worst - self.best) - 1

    def from_annoyance(self, annoyance: np.ndarray) -> np.ndarray:
        """Map an array or a tensor of annoyance onto the scale."""
        return self.best + (annoyance + 1) * ((self.worst - self.best) / 2)

    @property
    def span(self) -> float:
        """The length of the scale, in its own units."""
        return abs(self.best - self.worst)

    @property
    def better(self) -> float:
        """The sign of a change for the better."""
        return math.copysign(1, self.best - self.worst)

    @property
    def ends(self) -> tuple[str, str]:
        """The words for the two ends, the best first. An attribute such as sportiness has no best."""
        if self.grade_names == LEVEL_NAMES:
            return "highest", "lowest"
        return ("lowest", "highest") if self.grade_names == LEVEL_NAMES[::-1] else ("best", "worst")

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest score."""
        return min(self.worst, self.best), max(self.worst, self.best)

    def to_ten(self, scores: ArrayLike) -> np.ndarray:
        """Map scores onto 1 (worst) to 10 (best)."""
        return 1 + 9 * (np.asarray(scores, dtype=float) - self.worst) / (self.best - self.worst)

    def from_ten(self, ten: ArrayLike) -> np.ndarray:
        """Map values from 1 (worst) to 10 (best) onto this scale."""
        return self.worst + (np.asarray(ten, dtype=float) - 1) / 9 * (self.best - self.worst)

    def grade(self, scores: ArrayLike) -> np.ndarray:
        """Give each score's index in ``grade_names``; 0 is worst. On an edge, the better grade counts."""
        return np.digitize(self.to_ten(scores) + _ROUNDING, self.edges)
