"""The models that use the pretrained network: the default, and the network on its own."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.stats import sem

from soundq_tf.evaluation.folds import grouped_folds
from soundq_tf.evaluation.results import Figures
from soundq_tf.features.scales import DESCRIPTORS
from soundq_tf.interior.annoyance import Array
from soundq_tf.interior.estimator import mean_values, numbered
from soundq_tf.interior.perceptual import Perceptual
from soundq_tf.interior.probe import Probe, fit_probe

if TYPE_CHECKING:
    import keras

NETWORK = "pretrained_network"
"""The regression's input for what the network hears and no descriptor holds."""

LEAST_RECORDINGS = 40
"""Fewer cannot give evidence for so many features."""

_INNER_FOLDS = 4
_MOST_ERROR = 0.9  # of that without the network; for a smaller gain it is not worth its time


@dataclass(kw_only=True, eq=False, repr=False)
class Combined(Perceptual):
    """The perceptual model and, where the training side gives evidence for it, a probe of the network.

    The probe is one more input of the regression. That learns its weight from what the probe says of groups
    that it has not seen, as will be so in use.
    """

    @property
    def reads(self) -> tuple[str, ...]:
        return ("descriptors", "embedding")

    @property
    def predictors_(self) -> Sequence[str]:
        return [name for name in self.hearing_.terms.names if name not in DESCRIPTORS]

    def fit(self, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        data = X, np.asarray(y), numbered(groups, len(y))
        self._without_probe(*data)
        if len(y) >= LEAST_RECORDINGS and self._with_probe(*data).probe_ and not self._probe_pays(*data):
            self._without_probe(*data)
        return self

    def card(self) -> Figures:
        """Later runs start from the descriptors' equation, since a probe means nothing to them."""
        return {"posterior": self.hearing_.to_dict()}

    def _without_probe(self, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray) -> Self:
        self.probe_: Probe | None = None
        self.hearing_ = super().fit(X, y, groups).posterior_
        return self

    def _with_probe(self, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray) -> Self:
        """Add a probe to a fit without one, if the scores give evidence for it."""
        features = mean_values(X, list(X["embedding"]))[:, len(DESCRIPTORS) :]
        if found := fit_probe(self._terms(self.means_), features, self.scale.to_annoyance(y), groups):
            self.probe_, unseen = found
            means = np.insert(self.means_, len(self.names_), unseen, axis=1)
            self._regress([*self.names_, NETWORK], means, X, y, groups)
        return self

    def _probe_pays(self, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray) -> bool:
        """Cross-validate both ways, since evidence alone is fooled by few groups and many features."""
        without, with_probe = np.zeros((2, len(y)))
        for fold in grouped_folds(groups, _INNER_FOLDS, 0):
            rest, unseen = (X.iloc[fold.train], y[fold.train], groups[fold.train]), X.iloc[fold.test]
            inner = copy(self)._without_probe(*rest)
            without[fold.test] = np.abs(inner.predict(unseen) - y[fold.test])
            with_probe[fold.test] = np.abs(inner._with_probe(*rest).predict(unseen) - y[fold.test])
        gains = np.bincount(groups, _MOST_ERROR * without - with_probe)
        return bool(gains.mean() > sem(gains))

    def _values(self, X: pd.DataFrame, names: Sequence[str]) -> list[np.ndarray]:
        heard = self._heard(X, [name for name in names if name != NETWORK])
        return [self._probed(*each) for each in zip(heard, X["embedding"], strict=True)]

    def _heard(self, X: pd.DataFrame, names: Sequence[str]) -> list[np.ndarray]:
        return super()._values(X, names)

    def _inputs(self, pressure_pa: "keras.KerasTensor", values: "keras.KerasTensor") -> "keras.KerasTensor":
        from keras import ops

        from soundq_tf.models.pretrained import embed

        return self._probed(values, embed(pressure_pa), ops) if self.probe_ else values

    def _terms(self, values: Array, ops: ModuleType = np) -> Array:
        """Give the terms of the descriptors' equation, without its constant."""
        return self.hearing_.terms(values[:, : len(self.hearing_.terms.names)], ops)[:, :-1]

    def _probed(self, values: Array, embedding: Array, ops: ModuleType = np) -> Array:
        """Add the probe's answer, if there is one, as the regression's last input."""
        if self.probe_ is None:
            return values
        answer = self.probe_(self._terms(values, ops), embedding[:, len(DESCRIPTORS) :], ops)
        place = len(self.hearing_.terms.names)
        return ops.concatenate([values[:, :place], answer, values[:, place:]], axis=1)


@dataclass(kw_only=True, eq=False, repr=False)
class Pretrained(Combined):
    """``cnn_bilstm``, pretrained: the same Bayesian head, on the network's own idea of the descriptors.

    It takes no predictors, and the true descriptors only tell whether a sound is familiar.
    """

    NAME = "cnn_bilstm"
    BANDS: ClassVar = ()

    def card(self) -> Figures:
        return {}

    def _names(self, X: pd.DataFrame) -> list[str]:
        return list(DESCRIPTORS)

    def _heard(self, X: pd.DataFrame, names: Sequence[str]) -> list[np.ndarray]:
        return [embedding[:, : len(DESCRIPTORS)] for embedding in X["embedding"]]

    def _inputs(self, pressure_pa: "keras.KerasTensor", values: "keras.KerasTensor") -> "keras.KerasTensor":
        from keras import ops

        from soundq_tf.models.pretrained import embed

        embedding = embed(pressure_pa)
        return self._probed(embedding[:, : len(DESCRIPTORS)], embedding, ops)
