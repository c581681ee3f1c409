"""Errors, grade statistics and intervals, all from out-of-fold predictions."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import metrics

from soundq_tf.io.writing import write_csv
from soundq_tf.jury.scale import GRADE_NAMES
from soundq_tf.training.folds import OutOfFold

CONFIDENCE = 0.9


def mean_absolute_error(truth: np.ndarray, result: OutOfFold) -> float:
    """Give the error over the rows that some fold tests."""
    rows = np.flatnonzero(result.fold)
    return float(np.abs(truth[rows] - result.predicted[rows]).mean())


def error_summary(truth: np.ndarray, result: OutOfFold) -> dict[str, Any]:
    """Give the errors over all folds together, in the units of ``truth``, and the MAE of each fold."""
    tested = result.fold > 0
    error = np.abs(truth - result.predicted)
    return {
        "mae": mean_absolute_error(truth, result),
        "rmse": float(np.sqrt(np.mean(error[tested] ** 2))),
        "r2": float(metrics.r2_score(truth[tested], result.predicted[tested])),
        "mae_by_fold": [float(error[result.fold == fold].mean()) for fold in np.unique(result.fold[tested])],
    }


def grade_summary(truth: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """Compare grades. The matrix has a row per true grade. A ratio with nothing to count is NaN."""
    labels = range(len(GRADE_NAMES))
    columns = metrics.precision_recall_fscore_support(truth, predicted, labels=labels, zero_division=np.nan)
    return {
        "accuracy": float(np.mean(truth == predicted)),
        "confusion_matrix": metrics.confusion_matrix(truth, predicted, labels=labels).tolist(),
        "grades": {
            name: {"precision": float(precision), "recall": float(recall), "f1": float(f1), "count": int(n)}
            for name, precision, recall, f1, n in zip(GRADE_NAMES, *columns, strict=True)
        },
    }


def margin(errors: np.ndarray) -> float:
    """Give the size that a new error stays within 90 % of the time: the conformal quantile.

    Under nine errors no quantile promises that, and the largest stands in.
    """
    rank = min(math.ceil(CONFIDENCE * (len(errors) + 1)), len(errors))
    return float(np.sort(np.abs(errors))[rank - 1])


def margins_from_other_folds(errors: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Give each row the margin that the other folds' errors set, so that coverage can be checked."""
    margins = np.empty(len(errors))
    for number in np.unique(fold):
        margins[fold == number] = margin(errors[fold != number])
    return margins


def write_predictions(
    path: Path,
    files: Iterable[str],
    groups: Iterable[str],
    truth: np.ndarray,
    results: Mapping[str, OutOfFold],
    more: Mapping[str, Iterable[object]] | None = None,
) -> None:
    """Write ``predictions.csv``. ``more`` holds further columns that describe the rows."""
    more = more or {}
    rows = (
        (file, group, fold, name, *rest)
        for name, result in results.items()
        for file, group, fold, *rest in zip(
            files, groups, result.fold, truth, result.predicted, *more.values(), strict=True
        )
    )
    write_csv(path, ("file", "group", "fold", "model", "truth", "predicted", *more), rows)
