"""Each interior model as a job for the fold loop and, if it can be exported, as a final fit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar

import keras
import numpy as np

from soundq_tf.features.descriptors import Descriptors
from soundq_tf.features.pipeline import accelerators
from soundq_tf.features.shapes import DESCRIPTORS
from soundq_tf.jury.scale import Scale
from soundq_tf.models.networks import network_rater
from soundq_tf.models.perceptual import perceptual_rater
from soundq_tf.models.preference import Preference, fit_preference, to_annoyance, to_score
from soundq_tf.models.regression import Columns, Regression, best_regression, take
from soundq_tf.models.settings import NetworkSettings, PerceptualSettings
from soundq_tf.training.folds import Fold, Outcome
from soundq_tf.training.interior.inputs import NetworkInputs
from soundq_tf.training.interior.trainer import Lesson, Trained, train_network

_SOUNDS_PER_TERM, _MOST_TERMS = 5, 4


@dataclass(frozen=True)
class Final:
    """A model fitted to all the data. The perceptual one also gives what drives it, and its numbers."""

    model: keras.Model
    drivers: dict[str, dict[str, float]] | None = None
    preference: dict[str, object] | None = None


@dataclass(frozen=True)
class RegressionLearner:
    """A regression on the columns that the training side selects. With one column, a straight line."""

    columns: Columns
    scores: np.ndarray
    scale: Scale

    def fit(self, rows: np.ndarray) -> Regression:
        """Select and fit on these rows."""
        terms = min(max(len(rows) // _SOUNDS_PER_TERM, 1), _MOST_TERMS)
        return best_regression(take(self.columns, rows), self.scores[rows], terms)

    def __call__(self, fold: Fold) -> Outcome:
        fit = self.fit(fold.train)
        predicted = fit.predict(take(self.columns, fold.test)).clip(*self.scale.limits)
        return Outcome(predicted, {"equation": fit.equation("score")})


@dataclass(frozen=True)
class PerceptualLearner:
    """The perceptual model. A recording's score is the mean over pieces and channels, as in prediction."""

    CHOICES: ClassVar = {"inclusion": (0.15, 0.3, 0.5, 0.7, 0.9), "prior_weight": (0.1, 0.2, 0.3, 0.5, 0.8)}

    descriptors: Sequence[np.ndarray]
    scores: np.ndarray
    standard_errors: np.ndarray
    scale: Scale
    settings: PerceptualSettings
    earlier: Preference | None = None

    def fit(self, rows: np.ndarray) -> Preference:
        """Fit these recordings."""
        means = np.array([self.descriptors[row].mean(axis=0) for row in rows])
        errors = 2 * self.standard_errors[rows] / self.scale.span
        return fit_preference(
            means, to_annoyance(self.scores[rows], self.scale), errors, self.settings, self.earlier
        )

    def predict(self, preference: Preference, rows: np.ndarray) -> np.ndarray:
        """Score these recordings."""
        return to_score(
            np.array([preference.annoyance(self.descriptors[row]).mean() for row in rows]), self.scale
        )

    def __call__(self, fold: Fold) -> Outcome:
        return Outcome(self.predict(self.fit(fold.train), fold.test))

    def final(self, fold: Fold) -> Final:
        """Fit the training side of ``fold``, and build the Keras model."""
        preference = self.fit(fold.train)
        means = np.array([rows.mean(axis=0) for rows in self.descriptors])

        def mean_score(step: np.ndarray) -> float:
            return to_score(preference.annoyance(means + step).mean(), self.scale)

        effects = [mean_score(step) - mean_score(-step) for step in np.diag(means.std(axis=0) / 2)]
        drivers = {
            name: {"probability": probability, "score_per_deviation": effect}
            for name, probability, effect in zip(DESCRIPTORS, preference.relevance, effects, strict=True)
        }
        model = perceptual_rater(preference, self.scale, Descriptors())
        return Final(model, drivers, asdict(preference))


@dataclass(frozen=True)
class NetworkLearner:
    """One of the paper's networks. It grades segments; a recording's score is its expected grade's score."""

    CHOICES: ClassVar = {
        "learning_rate": (3e-4, 1e-3, 3e-3),
        "dropout": (0.2, 0.4, 0.5),
        "l2": (1e-5, 1e-4, 1e-3),
        "lstm_units": (16, 32, 64),
        "mask_bands": (0, 10, 20),
        "mask_frames": (0, 25),
    }

    name: str
    inputs: NetworkInputs
    scores: np.ndarray
    scale: Scale
    settings: NetworkSettings
    logs: Path | None = None

    def __call__(self, fold: Fold) -> Outcome:
        trained = self._train(fold)
        segments = self.inputs.segments
        owner = segments.owner[segments.rows_of(fold.test)]
        expected = trained.probabilities @ self._grade_scores(fold.train)
        right = trained.probabilities.argmax(axis=1) == self.scale.grade(self.scores)[owner]
        details = {"curves": trained.curves, "segments": len(right), "segments_right": int(right.sum())}
        return Outcome(np.array([expected[owner == row].mean() for row in fold.test]), details)

    def final(self, fold: Fold) -> Final:
        """Fit the training side of ``fold``, and put the front end before the network."""
        trained = self._train(fold)
        return Final(network_rater(trained.network, trained.standardise, self._grade_scores(fold.train)))

    def _train(self, fold: Fold) -> Trained:
        segments = self.inputs.segments
        lesson = Lesson(
            segments,
            self.scale.grade(self.scores)[segments.owner],
            segments.rows_of(fold.train),
            segments.rows_of(fold.test),
            *self.inputs.standardisation(fold.train),
            fold.seed,
        )
        logs = self.logs and self.logs / self.name / fold.name
        return train_network(self.name, self.settings, lesson, accelerators(), logs)

    def _grade_scores(self, rows: np.ndarray) -> np.ndarray:
        """Give each grade the mean of its training scores or, if it has none, the middle of its range."""
        bounds = self.scale.from_ten((1, *self.scale.edges, 10))
        values, grades = (bounds[:-1] + bounds[1:]) / 2, self.scale.grade(self.scores[rows])
        for grade in np.unique(grades):
            values[grade] = self.scores[rows][grades == grade].mean()
        return values
