"""The two rattle networks as jobs for the fold loop."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import keras
import numpy as np

from soundq_tf.features.rattle import to_log
from soundq_tf.models.rattle import paper_network, rater, recording_regressor, table_regressor
from soundq_tf.models.rattle_settings import DnnSettings, RegressorSettings
from soundq_tf.training.folds import Fold, Outcome, grouped_folds
from soundq_tf.training.rattle.baselines import Inputs
from soundq_tf.training.rattle.seat_set import SeatSet
from soundq_tf.training.rattle.trainer import Curves, Examples, fit_dnn, fit_regressor, log_curves

_VALIDATION_PARTS = 5  # A fifth of the training side, the paper's 16 % of the whole, decides when to stop.


@dataclass(frozen=True)
class DnnLearner:
    """The paper's network. Whole ``groups`` of the training side are set aside to stop it."""

    inputs: Inputs
    groups: np.ndarray
    settings: DnnSettings
    logs: Path | None = None

    def __call__(self, fold: Fold) -> Outcome:
        chosen = self.inputs.chosen(fold.train)
        values = np.column_stack(list(chosen.values()))
        values = (values - values[fold.train].mean(axis=0)) / (values[fold.train].std(axis=0) + 1e-12)
        inner = grouped_folds(self.groups, _VALIDATION_PARTS, fold.seed, fold.train)[0]
        train, check = (
            Examples(values[rows], self.inputs.truth_sone[rows]) for rows in (inner.train, inner.test)
        )
        model = paper_network(len(chosen), self.settings, fold.seed)
        curves = fit_dnn(model, self.settings, train, check, fold.seed)
        if self.logs:
            log_curves(curves, self.logs / fold.name)
        return Outcome(np.asarray(model(values[fold.test]))[:, 0], {"inputs": list(chosen), "curves": curves})


@dataclass(frozen=True)
class RegressorLearner:
    """The default model. It also learns from the practice copies of the training seats, and of no others."""

    CHOICES: ClassVar = {
        "units": (16, 32, 64),
        "learning_rate": (2e-3, 5e-3, 1e-2),
        "weight_decay": (0.03, 0.1, 0.4, 1.0),
        "batch_size": (32, 64, 128),
    }

    data: SeatSet
    settings: RegressorSettings
    logs: Path | None = None

    def __call__(self, fold: Fold) -> Outcome:
        model, curves = self.fit(fold)
        outputs = model(self.data.features[fold.test])
        return Outcome(
            np.asarray(outputs["n10_sone"]), {"spread": np.asarray(outputs["spread"]), "curves": curves}
        )

    def fit(self, fold: Fold) -> tuple[keras.Model, Curves]:
        """Fit the training side of ``fold``, and give the model that is exported."""
        data = self.data
        inputs, truth_sone = data.features[fold.train], data.truth_sone[fold.train]
        if data.mixes:
            practice = data.mixes.practice[np.isin(data.mixes.practice_groups, data.groups[fold.train])]
            inputs = np.concatenate([inputs, practice["features"]])
            truth_sone = np.concatenate([truth_sone, practice["truth_sone"]])
            model = recording_regressor(inputs, self.settings, fold.seed)
        else:
            model = table_regressor(inputs.astype(float), to_log(truth_sone), self.settings, fold.seed)
        watched = Examples(data.features[fold.test], to_log(data.truth_sone[fold.test]))
        curves = fit_regressor(model, self.settings, Examples(inputs, to_log(truth_sone)), watched, fold.seed)
        if self.logs:
            log_curves(curves, self.logs / fold.name)
        return rater(model, of_recordings=data.mixes is not None), curves
