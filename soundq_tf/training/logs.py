"""Writing for TensorBoard."""

import shutil
from pathlib import Path

import tensorflow as tf


def fresh_writer(folder: Path) -> tf.summary.SummaryWriter:
    """Start a TensorBoard run, in place of whatever an interrupted attempt left in ``folder``."""
    shutil.rmtree(folder, ignore_errors=True)
    return tf.summary.create_file_writer(str(folder))
