"""The figures of the interior paper."""

from collections.abc import Mapping, Sequence

import librosa
import numpy as np
from matplotlib.figure import Figure

from soundq_tf.features.augment import SpecAugment
from soundq_tf.features.pipeline import log_mel
from soundq_tf.features.shapes import HIGHEST_HZ, MELS
from soundq_tf.models.settings import NetworkSettings
from soundq_tf.report.drawing import INK, WIDE_IN, canvas, hertz, legend_above, panels
from soundq_tf.report.jury_page import GRADE_LABELS
from soundq_tf.report.model_plots import Curves, draw_curves

_MEL_TICKS_HZ = (250, 1000, 2000, 4000, 8000)
_SHOWN_RANGE_DB = 70


def confusion_matrix(counts: Sequence[Sequence[int]], title: str = "") -> Figure:
    """Draw the counts, shaded by their share of each true grade."""
    matrix = np.array(counts)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    figure = canvas(height_in=3.7)
    axes = figure.add_subplot()
    grades = np.arange(len(matrix))
    axes.pcolormesh(grades, grades, shares, cmap="Blues", vmin=0, vmax=1.1, edgecolors="white", linewidth=2)
    for (row, column), count in np.ndenumerate(matrix):
        colour = "white" if shares[row, column] > 0.6 else INK
        axes.text(column, row, str(count or "·"), ha="center", va="center", color=colour, size=12)
    axes.set(xlabel="predicted grade", ylabel="the jury's grade", title=title)
    axes.set_xticks(grades, GRADE_LABELS)
    axes.set_yticks(grades, GRADE_LABELS)
    axes.tick_params(length=0, labelsize=9)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    return figure


def spectrograms(seconds_pa: np.ndarray, titles: Sequence[str], masks: NetworkSettings | None) -> Figure:
    """Draw the log-Mel of each of (segments, samples) and, given ``masks``, a masked copy below it."""
    rows = [log_mel(seconds_pa)]
    if masks:
        mean_db, augment = rows[0].mean(), SpecAugment(masks.mask_bands, masks.mask_frames)
        rows.append(np.asarray(augment(rows[0] - mean_db, training=True)) + mean_db)
    figure = canvas(WIDE_IN, 0.7 + 1.85 * len(rows))
    grid = figure.subplots(len(rows), len(titles), sharex=True, sharey=True, squeeze=False)
    top_db = 5 * np.ceil(np.percentile(rows[0], 99.5) / 5)
    colours = {"cmap": "magma", "vmin": top_db - _SHOWN_RANGE_DB, "vmax": top_db, "interpolation": "none"}
    for (row, column), axes in np.ndenumerate(grid):
        image = axes.imshow(
            rows[row][column].T, origin="lower", aspect="auto", extent=(0, 1, 0, MELS), **colours
        )
        axes.set(xlabel="time, s", ylabel="frequency, Hz", title="masked" if row else titles[column])
        axes.label_outer()
    centres_hz = librosa.mel_frequencies(MELS + 2, fmax=HIGHEST_HZ, htk=True)[1:-1]
    ticks = np.interp(_MEL_TICKS_HZ, centres_hz, np.arange(MELS) + 0.5)
    grid[0, 0].set_yticks(ticks, map(hertz, _MEL_TICKS_HZ))
    figure.colorbar(image, ax=grid, label="band level, dB re 20 µPa", pad=0.015, aspect=10 * len(rows) + 5)
    return figure


def training_curves(curves: Mapping[str, Sequence[Curves]]) -> Figure:
    """Draw each network's loss and accuracy, a line for each fold."""
    figure, all_axes = panels(2 * len(curves), 2, 2.8 if len(curves) == 1 else 2.2)
    for (name, folds), left, right in zip(curves.items(), all_axes[::2], all_axes[1::2], strict=True):
        draw_curves(left, folds, {"loss": "training", "val_loss": "unseen recordings"})
        draw_curves(right, folds, {"accuracy": "training", "val_accuracy": "unseen recordings"}, 100)
        left.set(title=name, ylabel="loss, nats")
        right.set(title=name, ylabel="segments right, %", ylim=(0, 102))
    legend_above(figure, all_axes[0])
    return figure
