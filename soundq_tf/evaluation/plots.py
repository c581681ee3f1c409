"""Figures that compare models, for every task."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from soundq_tf.drawing import (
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
from soundq_tf.evaluation.cross_validation import OutOfFold
from soundq_tf.evaluation.results import Figures

_MOST_CURVES = 10


def errors_by_model(metrics: Figures, in_words: Mapping[str, str], floor: float | None = None) -> Figure:
    """Draw each model's error as a bar, with a line at the jury's uncertainty."""
    models = dict(sorted(metrics["models"].items(), key=lambda item: item[1]["mae"]))
    figure = canvas(WIDE_IN, 0.7 + 0.3 * (floor is not None) + 0.34 * len(models))
    axes = figure.add_subplot()
    for row, (name, model) in enumerate(models.items()):
        axes.barh(row, model["mae"], 0.66, color=BLUE if name == metrics["default"] else "#b9c3cc")
    if floor is not None:
        axes.axvline(floor, color=ORANGE, linestyle="--", linewidth=2, label="the jury's uncertainty")
        legend_above(figure, axes)
    axes.set_yticks(range(len(models)), [f"{name}: {in_words[name]}" for name in models])
    values = axes.secondary_yaxis("right")
    values.set_ticks(range(len(models)), [f"{model['mae']:.2f}" for model in models.values()], weight="bold")
    values.tick_params(length=0)
    values.spines[:].set_visible(False)
    axes.set(xlabel=f"mean absolute error, {metrics['unit']}", ylim=(len(models) - 0.4, -0.6))
    axes.grid(axis="x")
    return figure


def predicted_against_true(truth: np.ndarray, results: Mapping[str, OutOfFold], metrics: Figures) -> Figure:
    """Draw a panel for each model, all on the same axes. The default's comes first."""
    names = sorted(results, key=lambda name: name != metrics["default"])
    figure, all_axes = panels(len(names), 4, 3.0)
    ends = np.array([truth.min(), truth.max()]) + np.array([-0.08, 0.08]) * np.ptp(truth)
    unit, many = metrics["unit"], len(truth) > MANY_POINTS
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
        axes.set(xlim=ends, ylim=ends, aspect=1, xlabel=f"true, {unit}", ylabel=f"predicted, {unit}")
        axes.set_title(f"{name}\nMAE {model['mae']:.2f}, R² {model['r2']:.2f}", pad=8)
        axes.locator_params(nbins=5)
        axes.grid()
    return figure


def learning_curves(results: Mapping[str, OutOfFold]) -> Figure | None:
    """Draw a panel for each network's loss and other measures, with a line for each of the first folds."""
    found = {
        name: [each["curves"] for each in result.figures if "curves" in each]
        for name, result in results.items()
    }
    shown = [
        (name, tag.removesuffix("/training"), folds[:_MOST_CURVES])
        for name, folds in found.items()
        for tag in sorted(folds[0] if folds else (), reverse=True)
        if tag.endswith("/training") and not tag.startswith("learning_rate")
    ]
    if not shown:
        return None
    figure, all_axes = panels(len(shown), 2, 2.8 if len(shown) <= 2 else 2.2)
    for axes, (name, measure, folds) in zip(all_axes, shown, strict=True):
        for side, colour, line in (("training", BLUE, "-"), ("held_out", ORANGE, "--")):
            for number, curves in enumerate(each for each in folds if f"{measure}/{side}" in each):
                values, label = np.array(curves[f"{measure}/{side}"], float), side.replace("_", " ")
                axes.plot(
                    curves["epoch"], values, line, color=colour, lw=1.2, label=None if number else label
                )
        least, most = axes.dataLim.intervaly
        axes.set(title=name, xlabel="epoch", ylabel=measure)
        if most > 30 * least > 0:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter(
                "{x:g}"
            )  # Matplotlib's own is math text, which the style turns off
        axes.grid(axis="y")
    legend_above(figure, all_axes[0])
    return figure
