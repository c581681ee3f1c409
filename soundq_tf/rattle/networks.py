"""The two rattle networks: the paper's, and the default ensemble."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from soundq_tf.evaluation.dataset import Dataset
from soundq_tf.evaluation.folds import grouped_folds
from soundq_tf.evaluation.results import Figures
from soundq_tf.evaluation.trainer import CURVE_POINTS, Trainer
from soundq_tf.features.rattle import to_log
from soundq_tf.features.standardise import Standardise
from soundq_tf.models import rattle as models
from soundq_tf.rattle.baselines import PaperModel, RattleEstimator
from soundq_tf.rattle.settings import DnnSettings, RegressorSettings

_VALIDATION_PARTS = 5  # A fifth of the training side, the paper's 16 % of the whole, decides when to stop.
_WORTH_FUSING = 500  # steps
_MOST_STEPS_PER_ROW = 2  # With more, a table of a few dozen rows is learnt by heart.


@dataclass(kw_only=True, eq=False, repr=False)
class Dnn(DnnSettings, PaperModel):
    """The paper's network. Whole groups of the training side are set aside to stop it at its best epoch."""

    IS_NETWORK, SECTION = True, "dnn"
    SEARCH_SPACE: ClassVar = {"learning_rate": (3e-4, 1e-3, 3e-3), "batch_size": (16, 32, 64)}

    seed: int = 0

    def fit(
        self,
        X: pd.DataFrame,
        y: np.ndarray,
        groups: np.ndarray | None = None,
        held_out: Dataset | None = None,
    ) -> Self:
        values, y = self.choose_inputs(X, y).astype(np.float32), np.asarray(y, np.float32)
        split = grouped_folds(np.arange(len(y)) if groups is None else groups, _VALIDATION_PARTS, self.seed)[
            0
        ]
        standardise = Standardise.of(values.mean(axis=0), values.std(axis=0) + 1e-12)
        self.network_ = models.paper_network(standardise, self.units, self.seed)
        design = ("dnn", len(self.inputs_), self.units, self.learning_rate)
        training = tf.data.Dataset.from_tensor_slices((values[split.train], y[split.train]))
        self.curves_ = Trainer(design, lambda: keras.optimizers.Adam(self.learning_rate), "mse").fit(
            self.network_,
            training.shuffle(len(split.train), self.seed).batch(self.batch_size),
            (values[split.test], y[split.test]),
            rounds=self.epochs,
            steps_per_epoch=math.ceil(len(split.train) / self.batch_size),
            callbacks=[keras.callbacks.EarlyStopping(patience=self.patience, restore_best_weights=True)],
        )
        return self

    def figures(self) -> Figures:
        return super().figures() | {"curves": self.curves_}

    def to_keras(self) -> keras.Model:
        return self.with_even_spread("paper_network", lambda x: self.network_(x)[:, 0])


@dataclass(kw_only=True, eq=False, repr=False)
class Ensemble(RegressorSettings, RattleEstimator):
    """The default: a few small networks, trained for a fixed number of steps at a falling rate.

    On recordings, they also learn from the augmented examples of the training seats, and of no others.
    """

    IS_NETWORK, SECTION = True, "regressor"
    SEARCH_SPACE: ClassVar = {
        "units": (16, 32, 64),
        "learning_rate": (2e-3, 5e-3, 1e-2),
        "weight_decay": (0.03, 0.1, 0.4, 1.0),
        "batch_size": (32, 64, 128),
    }

    seed: int = 0

    def fit(
        self,
        X: pd.DataFrame,
        y: np.ndarray,
        groups: np.ndarray | None = None,
        held_out: Dataset | None = None,
    ) -> Self:
        self.inputs_ = () if "observed" in X else list(X["quantities"].iloc[0])
        values, sizes = self.features(X), (self.members, self.units, self.seed)
        if self.inputs_:
            self.network_ = models.table_regressor(values, to_log(np.asarray(y)), *sizes)
        else:
            augmented = np.concatenate(list(X["augmented"]))
            values, y = np.concatenate([values, augmented["features"]]), np.r_[y, augmented["truth_sone"]]
            self.network_ = models.recording_regressor(values, *sizes)

        steps = max(min(self.min_steps, _MOST_STEPS_PER_ROW * len(y)), self.epochs * len(y) / self.batch_size)
        examples = tf.data.Dataset.from_tensor_slices(_examples(values, y)).shuffle(len(y), self.seed)
        design = (values.shape[1], bool(self.inputs_), self.members, self.units, self.weight_decay)
        trainer = Trainer(
            design,
            lambda: keras.optimizers.AdamW(weight_decay=self.weight_decay),
            models.regressor_loss,
            fused=not self.inputs_ and steps > _WORTH_FUSING,
        )
        self.curves_ = trainer.fit(
            self.network_,
            examples.repeat().batch(self.batch_size).take(math.ceil(steps / CURVE_POINTS)),
            held_out and _examples(self.features(held_out.X), held_out.y),
            rounds=CURVE_POINTS,
            steps_per_epoch=len(y) / self.batch_size,
            callbacks=[keras.callbacks.LearningRateScheduler(self._falling_rate)],
        )
        return self

    def figures(self) -> Figures:
        return {"curves": self.curves_}

    def to_keras(self) -> keras.Model:
        return models.averaged(self.network_, of_recordings=not self.inputs_)

    def _falling_rate(self, done: int, _: float) -> float:
        return self.learning_rate * math.cos(math.pi / 2 * (done + 0.5) / CURVE_POINTS) ** 2


def _examples(values: np.ndarray, n10_sone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return values.astype(np.float32), to_log(np.asarray(n10_sone)).astype(np.float32)
