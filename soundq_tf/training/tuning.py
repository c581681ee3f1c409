"""Searching a learner's settings with keras-tuner, on inner folds of a training side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams

from soundq_tf.training.folds import Fold, Job, Outcome, collect, grouped_folds
from soundq_tf.training.logs import fresh_writer
from soundq_tf.training.oracle import Values, best_values
from soundq_tf.training.run_folder import RunFolder
from soundq_tf.training.scoring import mean_absolute_error
from soundq_tf.training.workers import Workers

INNER_FOLDS = 3

_IN_TURN = Workers(map)
_DIVERGED = 1e30  # stands in for an error of NaN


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
    """A random search of ``trials`` settings. It keeps one number a trial, and so can be resumed."""

    trials: int
    groups: np.ndarray
    truth: np.ndarray
    run: RunFolder

    def around(self, learner: Tunable) -> Job:
        """Give a job that searches inside each fold, so that its score is not flattered by the choice."""
        return partial(self._search_then_fit, learner)

    def _search_then_fit(self, learner: Tunable, fold: Fold) -> Outcome:
        return self.best(learner, fold)(fold)

    def best(self, learner: Learner, fold: Fold, workers: Workers = _IN_TURN) -> Learner:
        """Give the learner with the best settings for the training side. The test side is never read.

        The first trial is the learner as it stands, so the search cannot choose worse on the inner folds.
        """
        if not self.trials:
            return learner
        options = {
            name: list(dict.fromkeys([getattr(learner.settings, name), *values]))
            for name, values in learner.CHOICES.items()
        }
        error = partial(self._error, learner, fold)
        return _changed(learner, best_values(options, error, self.trials, fold.seed + 1, workers))

    def _error(self, learner: Tunable, fold: Fold, trial: str, values: Values) -> float:
        name = f"tuning-{fold.name}-{trial}"
        if self.run.recall(name) is None:
            inner = grouped_folds(self.groups, INNER_FOLDS, fold.seed, fold.train)
            mae = mean_absolute_error(self.truth, collect(inner, map(_changed(learner, values), inner)))
            writer = fresh_writer(self.run.tensorboard / "tuning" / fold.name / trial)
            with writer.as_default():
                hparams.hparams(values | {"outer_fold": fold.name})
                tf.summary.scalar("inner_mae", mae, step=0)
            writer.close()
            self.run.remember(name, min(_DIVERGED, mae))
        return self.run.recall(name)


def _changed(learner: Learner, values: Values) -> Learner:
    return replace(learner, settings=replace(learner.settings, **values))
