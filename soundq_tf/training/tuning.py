"""Searching a learner's settings with keras-tuner, on inner folds of a training side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Protocol, TypeVar

import keras_tuner
import numpy as np
import tensorflow as tf
from keras_tuner.errors import FatalError
from tensorboard.plugins.hparams import api as hparams

from soundq_tf.training.folds import Fold, Job, Outcome, collect, grouped_folds
from soundq_tf.training.run_folder import RunFolder
from soundq_tf.training.scoring import mean_absolute_error

INNER_FOLDS = 3


class Tunable(Protocol):
    """A dataclass that is a job for the fold loop. ``CHOICES`` lists values to try in its ``settings``."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def CHOICES(self) -> Mapping[str, Sequence[Any]]: ...

    @property
    def settings(self) -> Any: ...

    def __call__(self, fold: Fold) -> Outcome: ...


Learner = TypeVar("Learner", bound=Tunable)


@dataclass(frozen=True)
class Search:
    """A random search of ``trials`` settings. It saves no weights, and goes on after an interruption."""

    trials: int
    groups: np.ndarray
    truth: np.ndarray
    run: RunFolder

    def around(self, learner: Tunable) -> Job:
        """Give a job that searches inside each fold, so that its score is not flattered by the choice."""
        return partial(self._search_then_fit, learner)

    def _search_then_fit(self, learner: Tunable, fold: Fold) -> Outcome:
        return self.best(learner, fold)(fold)

    def best(self, learner: Learner, fold: Fold) -> Learner:
        """Give the learner with the best settings for the training side. The test side is never read.

        The first trial is the learner as it stands, so the search cannot choose worse on the inner folds.
        """
        if not self.trials:
            return learner
        inner = grouped_folds(self.groups, INNER_FOLDS, fold.seed, fold.train)

        def changed(values: dict[str, Any]) -> Learner:
            return replace(learner, settings=replace(learner.settings, **values))

        def inner_error(name: str, values: dict[str, Any]) -> float:
            mae = mean_absolute_error(self.truth, collect(inner, map(changed(values), inner)))
            writer = tf.summary.create_file_writer(str(self.run.tensorboard / "tuning" / fold.name / name))
            with writer.as_default():
                hparams.hparams(values | {"outer_fold": fold.name})
                tf.summary.scalar("inner_mae", mae, step=0)
            writer.close()
            return mae

        space = keras_tuner.HyperParameters()
        for name, values in learner.CHOICES.items():
            given = getattr(learner.settings, name)
            space.Choice(name, sorted({given, *values}), default=given)
        objective = keras_tuner.Objective("mae", "min")
        oracle = _DefaultsFirst(objective, self.trials, seed=fold.seed + 1, hyperparameters=space)
        tuner = _Tuner(
            inner_error, oracle=oracle, directory=self.run.scratch / "tuning", project_name=fold.name
        )
        try:
            tuner.search(verbose=0)
        except FatalError as error:
            raise error.__cause__ or error from None
        return changed(tuner.get_best_hyperparameters()[0].values)


class _DefaultsFirst(keras_tuner.oracles.RandomSearchOracle):
    def populate_space(self, trial_id: str) -> dict[str, Any]:
        if self.trials:
            return super().populate_space(trial_id)
        return {"status": "RUNNING", "values": dict(self.hyperparameters.values)}


class _Tuner(keras_tuner.Tuner):
    def __init__(self, error: Callable[[str, dict[str, Any]], float], **kwargs: Any) -> None:
        self._error = error
        super().__init__(**kwargs)

    def run_trial(self, trial: Any, **_: object) -> dict[str, float]:
        try:
            return {"mae": self._error(f"trial{trial.trial_id}", trial.hyperparameters.values)}
        except Exception as error:
            # keras-tuner would skip the trial, and so a full disk would change the result.
            raise FatalError from error
