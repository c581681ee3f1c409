"""The default model, and its compact form: descriptors, a Bayesian regression on them, and its remainder."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd

from soundq_tf.evaluation.results import Arrays, Figures
from soundq_tf.features.scales import DESCRIPTORS, LEVEL, SPECTRUM
from soundq_tf.interior.annoyance import Annoyance, Array
from soundq_tf.interior.annoyance_fit import fit_annoyance
from soundq_tf.interior.estimator import InteriorEstimator, mean_values, numbered, segment_values
from soundq_tf.interior.pseudo_observations import prior_from
from soundq_tf.interior.remainder import Likeness, fit_remainder
from soundq_tf.interior.settings import PerceptualSettings

if TYPE_CHECKING:
    import keras


@dataclass(kw_only=True, eq=False, repr=False)
class Perceptual(PerceptualSettings, InteriorEstimator):
    """Bayesian model averaging over the descriptors and the user's predictors, from a ``prior`` if given.

    Its *values* are (segments, columns): the ``names_`` of the regression's inputs, and then the ``BANDS``.
    """

    NAME: ClassVar = "perceptual"
    SECTION = "perceptual"
    SEARCH_SPACE: ClassVar = {
        "inclusion": (0.15, 0.3, 0.5, 0.7, 0.9),
        "prior_weight": (0.1, 0.2, 0.3, 0.5, 0.8),
    }
    BANDS: ClassVar[Sequence[str]] = SPECTRUM  # which only the remainder hears

    prior: Annoyance | None = None

    @property
    def names_(self) -> Sequence[str]:
        """The inputs of the regression."""
        return self.posterior_.terms.names

    @property
    def predictors_(self) -> Sequence[str]:
        return [name for name in self.names_ if name not in DESCRIPTORS]

    def fit(self, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        self.prior_ = self.prior or prior_from(X)
        names = self._names(X)
        return self._regress(names, mean_values(X, self._values(X, names)), X, y, groups)

    def outputs(self, X: pd.DataFrame) -> Arrays:
        return {"score": self.pooled(X, self._scores, self._values(X, self.names_))}

    def figures(self) -> Figures:
        """Give the chance that each input matters, and how the score changes with it, the others held."""
        drivers = zip(
            self.names_, self.posterior_.relevance, self._deviations(), self._effects(), strict=True
        )
        return {
            "drivers": {
                name: {
                    "probability": probability,
                    "unit": DESCRIPTORS[name].unit if name in DESCRIPTORS else "",
                    "deviation": deviation,
                    "score_per_unit": effect / deviation if deviation else 0.0,
                    "score_per_deviation": effect,
                }
                for name, probability, deviation, effect in drivers
            }
        }

    def card(self) -> Figures:
        return {"posterior": self.posterior_.to_dict()}

    def to_keras(self) -> "keras.Model":
        return self._model(tuple(DESCRIPTORS))

    def _model(self, described: Sequence[str], compact: bool = False) -> "keras.Model":
        """Build the model around a front end that gives these descriptors, among them all that it uses."""
        from keras import ops

        from soundq_tf.features.hearing import Descriptors
        from soundq_tf.models.perceptual import equation_model

        inputs, scale = [*described, *self.BANDS, *self.predictors_], self.scale
        used = [inputs.index(name) for name in (*self.names_, *self.BANDS) if name in inputs]

        def equation(pressure_pa: "keras.KerasTensor", values: "keras.KerasTensor") -> "keras.KerasTensor":
            return self._scores(self._inputs(pressure_pa, ops.take(values, used, axis=1)), ops)[:, None]

        layer = Descriptors(self.field, compact, described, spectrum=bool(self.BANDS))
        deviation = self.posterior_.spread * scale.span / 2
        return equation_model(self.NAME, layer, len(self.predictors_), equation, scale, deviation)

    def _inputs(self, pressure_pa: "keras.KerasTensor", values: "keras.KerasTensor") -> "keras.KerasTensor":
        """Give the values in a Keras model, from the sound and from those that are measured or given."""
        return values

    def _names(self, X: pd.DataFrame) -> list[str]:
        return [*DESCRIPTORS, *X["covariates"].iloc[0]]

    def _regress(
        self,
        names: Sequence[str],
        means: np.ndarray,
        X: pd.DataFrame,
        y: np.ndarray,
        groups: np.ndarray | None,
    ) -> Self:
        annoyance, values = self.scale.to_annoyance(np.asarray(y)), means[:, : len(names)]
        errors, groups = 2 * X["standard_error"].to_numpy() / self.scale.span, numbered(groups, len(y))
        likeness = Likeness.of(means, [*names, *self.BANDS])
        self.means_, alike = means, likeness(means)
        self.posterior_ = equation = fit_annoyance(
            values,
            annoyance,
            errors,
            names=names,
            groups=groups,
            alike=alike,
            settings=self,
            earlier=self.prior_,
        )
        self.remainder_ = fit_remainder(
            likeness, alike, equation, annoyance - equation(values), errors, groups
        )
        return self

    def _values(self, X: pd.DataFrame, names: Sequence[str]) -> list[np.ndarray]:
        return segment_values(X, X[self.reads[0]], [*names, *self.BANDS])

    def _scores(self, values: Array, ops: ModuleType = np) -> Array:
        annoyance = self.posterior_(values[:, : len(self.names_)], ops) + self.remainder_(values, ops)
        return self.scale.from_annoyance(annoyance)

    def _deviations(self) -> np.ndarray:
        return self.means_[:, : len(self.names_)].std(axis=0)

    def _effects(self) -> np.ndarray:
        """Give the mean change of the equation's scores over one standard deviation of each input."""
        means, steps = self.means_[:, : len(self.names_)], np.diag(self._deviations() / 2)
        more, less = (np.array([self.posterior_(means + way * step) for step in steps]) for way in (1, -1))
        return np.mean(self.scale.from_annoyance(more) - self.scale.from_annoyance(less), axis=1)


@dataclass(kw_only=True, eq=False, repr=False)
class Compact(Perceptual):
    """The perceptual model for real-time use: shorter filters, and only the descriptors that move a score."""

    LEAST_EFFECT: ClassVar = 0.02  # of the deviation of the scores

    @property
    def reads(self) -> tuple[str, ...]:
        return ("compact_descriptors",)

    def fit(self, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        matters = np.abs(super().fit(X, y, groups)._effects()) >= self.LEAST_EFFECT * np.std(y)
        needed = {LEVEL, *self.predictors_, *(self.prior_.terms.names if self.prior_ else ())}
        kept = [name for name, keep in zip(self.names_, matters, strict=True) if keep or name in needed]
        return self._regress(kept, mean_values(X, self._values(X, kept)), X, y, groups)

    def to_keras(self) -> "keras.Model":
        return self._model(tuple(DESCRIPTORS), compact=True)

    def to_serve(self) -> "keras.Model":
        return self._model([name for name in self.names_ if name in DESCRIPTORS], compact=True)
