"""Fitting the rattle networks. They are so small that ``Model.fit`` would idle between steps.

So a whole run of steps is one call of one graph, which is traced once and then serves every fold.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from soundq_tf.models.rattle import regressor_loss
from soundq_tf.models.rattle_settings import DnnSettings, RegressorSettings
from soundq_tf.training.logs import fresh_writer
from soundq_tf.training.reuse import reused

CURVE_POINTS = 20

_MOST_STEPS_PER_ROW = 2  # With more, a table of a few dozen rows is learnt by heart.

Curves = dict[str, list[float]]
Loss = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


@dataclass(frozen=True)
class Examples:
    """Inputs, (rows, features), and the target of each row."""

    inputs: np.ndarray
    targets: np.ndarray


def fit_dnn(model: keras.Model, settings: DnnSettings, train: Examples, check: Examples, seed: int) -> Curves:
    """Minimise the squared error until ``check`` has stopped improving, and keep the best epoch's weights."""
    stepper = _stepper(settings, model, lambda: keras.optimizers.Adam(settings.learning_rate), _squared_error)
    random = np.random.default_rng(seed)
    curves: Curves = {"epoch": [], "loss/training": [], "loss/validation": []}
    for epoch in range(settings.epochs):
        curves["epoch"].append(epoch + 1)
        curves["loss/training"].append(stepper.steps(train, random.permutation(len(train.targets))))
        curves["loss/validation"].append(stepper.loss(check))
        best = int(np.argmin(curves["loss/validation"]))
        if best == epoch:
            weights = stepper.model.get_weights()
        elif epoch - best >= settings.patience:
            break
    model.set_weights(weights)
    return curves


def fit_regressor(
    model: keras.Model, settings: RegressorSettings, train: Examples, watched: Examples, seed: int
) -> Curves:
    """Train for a fixed number of steps at a falling rate, so that ``watched`` decides nothing."""
    stepper = _stepper(
        settings, model, lambda: keras.optimizers.AdamW(weight_decay=settings.weight_decay), regressor_loss
    )
    random, size = np.random.default_rng(seed), len(train.targets)
    least_steps = min(settings.min_steps, _MOST_STEPS_PER_ROW * size)
    steps = max(least_steps, settings.epochs * size / settings.batch_size)
    rows_per_point = settings.batch_size * math.ceil(steps / CURVE_POINTS)
    curves: Curves = {"epoch": [], "loss/training": []}
    for point in range(CURVE_POINTS):
        fall = math.cos(math.pi / 2 * (point + 0.5) / CURVE_POINTS) ** 2
        stepper.optimizer.learning_rate = settings.learning_rate * fall
        curves["epoch"].append((point + 1) * rows_per_point / size)
        curves["loss/training"].append(stepper.steps(train, random.integers(size, size=rows_per_point)))
        if len(watched.targets):
            curves.setdefault("loss/held_out", []).append(stepper.loss(watched))
    model.set_weights(stepper.model.get_weights())
    return curves


def log_curves(curves: Curves, folder: Path) -> None:
    """Write learning curves for TensorBoard, against the epoch."""
    writer = fresh_writer(folder)
    with writer.as_default():
        for name in curves.keys() - {"epoch"}:
            for epoch, value in zip(curves["epoch"], curves[name], strict=True):
                tf.summary.scalar(name, value, step=math.ceil(epoch))
    writer.close()


def _squared_error(truth: tf.Tensor, predicted: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(predicted[:, 0] - truth))


class _Stepper:
    """A copy of a model with its optimizer and traced graphs."""

    def __init__(self, model: keras.Model, optimizer: keras.Optimizer, loss: Loss, batch_size: int) -> None:
        self.model, self.optimizer = keras.models.clone_model(model), optimizer
        variables = self.model.trainable_variables
        optimizer.build(variables)
        self._new_optimizer = [variable.numpy() for variable in optimizer.variables]
        examples = [tf.TensorSpec(model.input_shape), tf.TensorSpec([None])]

        def steps(inputs: tf.Tensor, targets: tf.Tensor, order: tf.Tensor) -> tf.Tensor:
            def step(start: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
                rows = order[start : start + batch_size]
                with tf.GradientTape() as tape:
                    value = loss(tf.gather(targets, rows), self.model(tf.gather(inputs, rows)))
                optimizer.apply(tape.gradient(value, variables), variables)
                return start + batch_size, total + value * tf.cast(tf.size(rows), tf.float32)

            size = tf.size(order)
            _, total = tf.while_loop(lambda start, _: start < size, step, (0, 0.0), parallel_iterations=1)
            return total / tf.cast(size, tf.float32)

        self._steps = tf.function(steps, [*examples, tf.TensorSpec([None], tf.int64)], autograph=False)
        self._loss = tf.function(lambda x, y: loss(y, self.model(x)), examples, autograph=False)

    def restart(self, model: keras.Model) -> None:
        self.model.set_weights(model.get_weights())
        for variable, value in zip(self.optimizer.variables, self._new_optimizer, strict=True):
            variable.assign(value)

    def steps(self, examples: Examples, order: np.ndarray) -> float:
        """Learn from these rows, a batch at a time, and give the mean loss."""
        return float(self._steps(*_tensors(examples), order))

    def loss(self, examples: Examples) -> float:
        return float(self._loss(*_tensors(examples)))


def _tensors(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    return np.asarray(examples.inputs, np.float32), np.asarray(examples.targets, np.float32)


def _stepper(
    settings: DnnSettings | RegressorSettings,
    model: keras.Model,
    optimizer: Callable[[], keras.Optimizer],
    loss: Loss,
) -> _Stepper:
    """Give a stepper for this network, set to the weights of ``model``."""
    key = (settings, model.input_shape)
    stepper = reused(key, lambda: _Stepper(model, optimizer(), loss, settings.batch_size))
    stepper.restart(model)
    return stepper
