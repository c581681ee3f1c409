"""What the interior models share: a scale, and the way from a recording's segments to its score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from soundq_tf.evaluation.domain import Described
from soundq_tf.evaluation.estimator import Estimator
from soundq_tf.evaluation.results import Figures
from soundq_tf.jury.scale import Scale

if TYPE_CHECKING:
    import keras


@dataclass(kw_only=True, eq=False, repr=False)
class InteriorEstimator(Estimator):
    """Its Keras model rates one segment, and also gives the descriptors that say whether that is familiar."""

    scale: Scale
    field: str = "free"

    @property
    def reads(self) -> tuple[str, ...]:
        """The first column holds the descriptors that its Keras model gives."""
        return ("descriptors",)

    @property
    def predictors_(self) -> Sequence[str]:
        """The metrics and covariates that its Keras model takes as ``predictors``."""
        return ()

    def card(self) -> Figures:
        """Give what prediction and later runs may use of this fit, as plain data."""
        return {}

    def to_serve(self) -> "keras.Model | None":
        """Give a leaner model for the exports, which need not give every descriptor, if there is one."""
        return None

    def pooled(
        self, X: pd.DataFrame, rate: Callable[[np.ndarray], np.ndarray], values: Sequence[np.ndarray]
    ) -> np.ndarray:
        """Rate each recording's (segments, inputs) ``values``, and pool the scores as prediction does."""
        scores = (rate(each).clip(*self.scale.limits) for each in values)
        return np.array([checked.shares @ each for checked, each in zip(X["checked"], scores, strict=True)])


def segment_values(X: pd.DataFrame, described: Sequence[Described], names: Sequence[str]) -> list[np.ndarray]:
    """Give (segments, names) for each recording, from what is ``described`` and from its covariates."""
    return [
        Described({**covariates, **each.descriptors}, each.band_powers, each.shares).matrix(names)
        for each, covariates in zip(described, X["covariates"], strict=True)
    ]


def mean_values(X: pd.DataFrame, values: Sequence[np.ndarray]) -> np.ndarray:
    """Pool each recording's (segments, inputs) into its row of (recordings, inputs)."""
    return np.array([checked.shares @ each for checked, each in zip(X["checked"], values, strict=True)])


def numbered(groups: np.ndarray | None, count: int) -> np.ndarray:
    """Give each recording's group as a number. Without ``groups``, each is its own."""
    return np.arange(count) if groups is None else np.unique(groups, return_inverse=True)[1]
