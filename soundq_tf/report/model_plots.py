"""Figures that compare models, for both recipes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from soundq_tf.report.drawing import (
    BLUE,
    GREY,
    INK,
    MANY_POINTS,
    ORANGE,
    VERMILION,
    WIDE_IN,
    canvas,
    legend_above,
    panels,
)
from soundq_tf.training.folds import OutOfFold

Metrics = Mapping[str, Any]
Curves = Mapping[str, Sequence[float]]

_MOST_CURVES = 10
_IN_WORDS = {
    "level_line": "straight line on dB(A)",
    "metric_regression": "psychoacoustic equation",
    "perceptual": "hearing model fitted to the jury",
    "compact": "small copy of the hearing model",
    "cnn": "convolutional network",
    "cnn_attention": "network with attention",
    "cnn_bilstm": "the paper's network",
    "measured": "just measuring",
    "subtraction": "subtracting the background",
    "linear": "the paper's linear equation",
    "power_law": "the paper's power law",
    "dnn": "the paper's network",
    "regressor": "network with intervals",
}


def in_words(name: str) -> str:
    """Say what a model is, for a reader who does not know its name."""
    return _IN_WORDS.get(name, "model")


def errors_by_model(metrics: Metrics, unit: str, floor: float | None = None) -> Figure:
    """Draw each model's error as a bar, with a dot for each fold and a line at the jury's noise."""
    models = dict(sorted(metrics["models"].items(), key=lambda item: item[1]["mae"]))
    figure = canvas(WIDE_IN, 1.1 + 0.36 * len(models))
    axes = figure.add_subplot()
    for row, (name, model) in enumerate(models.items()):
        axes.barh(row, model["mae"], 0.66, color=BLUE if name == metrics["default"] else "#b9c3cc")
        folds = model["mae_by_fold"]
        label = "one fold" if row == 0 else None
        axes.plot(folds, [row] * len(folds), "o", ms=4.5, mfc="white", mec=INK, mew=0.8, label=label)
    if floor is not None:
        axes.axvline(floor, color=ORANGE, linestyle="--", linewidth=2, label="the jury's own noise")
    axes.set_yticks(range(len(models)), [f"{in_words(name)} ({name})" for name in models])
    values = axes.secondary_yaxis("right")
    values.set_ticks(range(len(models)), [f"{model['mae']:.2f}" for model in models.values()], weight="bold")
    values.tick_params(length=0)
    values.spines[:].set_visible(False)
    axes.set(xlabel=f"mean absolute error, {unit}", ylim=(len(models) - 0.4, -0.6))
    axes.grid(axis="x")
    legend_above(figure, axes)
    return figure


def predicted_against_true(
    truth: np.ndarray, results: Mapping[str, OutOfFold], metrics: Metrics, true_label: str, unit: str
) -> Figure:
    """Draw a panel for each model, all on the same axes. The default's comes first."""
    names = sorted(results, key=lambda name: name != metrics["default"])
    figure, all_axes = panels(len(names), 4, 3.0)
    ends = np.array([truth.min(), truth.max()]) + np.array([-0.08, 0.08]) * np.ptp(truth)
    many = len(truth) > MANY_POINTS
    for axes, name in zip(all_axes, names, strict=True):
        predicted, model = results[name].predicted, metrics["models"][name]
        colour, inside = BLUE if name == metrics["default"] else GREY, predicted == predicted.clip(*ends)
        axes.plot(ends, ends, color=INK, linewidth=0.8)
        size = 2.5 if many else 5
        axes.plot(
            truth[inside], predicted[inside], "o", color=colour, ms=size, mew=0, alpha=0.6, rasterized=many
        )
        if not inside.all():
            at_edge = predicted[~inside].clip(*ends)
            axes.plot(truth[~inside], at_edge, "x", color=VERMILION, ms=4, clip_on=False, rasterized=many)
        axes.set(xlim=ends, ylim=ends, aspect=1, xlabel=f"{true_label}, {unit}", ylabel=f"predicted, {unit}")
        axes.set_title(f"{name}\nMAE {model['mae']:.2f}, R² {model['r2']:.2f}")
        axes.locator_params(nbins=5)
        axes.grid()
    return figure


def curves_of(results: Mapping[str, OutOfFold]) -> dict[str, list[Curves]]:
    """Give the learning curves of the first folds, for each model that has any."""
    found = {
        name: [fold["curves"] for fold in result.details[:_MOST_CURVES] if "curves" in fold]
        for name, result in results.items()
    }
    return {name: folds for name, folds in found.items() if folds}


def draw_curves(axes: Axes, folds: Sequence[Curves], labels: Mapping[str, str], factor: float = 1) -> None:
    """Draw two curves of each fold. ``labels`` names the training curve's key, and then the other's."""
    for (key, label), colour, line in zip(labels.items(), (BLUE, ORANGE), ("-", "--"), strict=True):
        for number, curves in enumerate(curves for curves in folds if key in curves):
            values = factor * np.array(curves[key], dtype=float)
            axes.plot(curves["epoch"], values, line, color=colour, lw=1.2, label=None if number else label)
    axes.set_xlabel("epoch")
    axes.grid(axis="y")
