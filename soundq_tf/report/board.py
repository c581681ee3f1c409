"""Figures for TensorBoard's Images tab."""

from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf
from matplotlib.figure import Figure

from soundq_tf.report.drawing import as_pixels, house_style
from soundq_tf.training.logs import fresh_writer


@house_style()
def log_figures(figures: Mapping[str, Figure], logs: Path, simulated: bool) -> None:
    """Write each figure under its tag, as a TensorBoard run named ``figures``."""
    writer = fresh_writer(logs / "figures")
    with writer.as_default(step=0):
        for tag, figure in figures.items():
            if simulated:
                figure.suptitle("SIMULATED data", x=0.99, ha="right", size=9)
            tf.summary.image(tag, as_pixels(figure)[None])
    writer.close()
