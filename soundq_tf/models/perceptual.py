"""Models of one segment that are equations on its descriptors: the perceptual model, and the baselines.

Each takes ``pressure_pa``, (batch, samples), and if it has further inputs, ``predictors``, (batch, count). It
gives the ``score``, the ``probabilities`` of the grades, and the ``descriptors``.
"""

from collections.abc import Callable, Sequence

import keras
import numpy as np
from keras import KerasTensor as Tensor
from keras import ops

from soundq_tf.features import format_1, hearing, pooled  # noqa: F401 (registers the layers of model.keras)
from soundq_tf.jury.scale import Scale
from soundq_tf.models import networks  # noqa: F401 (and those of the pretrained network)
from soundq_tf.models.linear import affine

_LOGISTIC_DEVIATION = np.pi / np.sqrt(3)

Equation = Callable[[Tensor, Tensor], Tensor]
"""Turns the sound and (batch, the layer's columns and then the predictors) into (batch, 1) scores."""


def equation_model(
    name: str,
    descriptors: hearing.Descriptors,
    predictors: int,
    equation: Equation,
    scale: Scale,
    deviation: float,
) -> keras.Model:
    """Build the model. ``deviation`` is the error to expect in a score."""
    inputs = [keras.Input((None,), name="pressure_pa")]
    values = described = descriptors(inputs[0])
    if predictors:
        inputs.append(keras.Input((predictors,), name="predictors"))
        values = ops.concatenate([described, inputs[1]], axis=1)
    outputs = _graded(equation(inputs[0], values), scale, deviation)
    outputs["descriptors"] = described[:, : len(descriptors.names)]
    return keras.Model(inputs if predictors else inputs[0], outputs, name=name)


def straight_line(slopes: Sequence[float], intercept: float) -> Equation:
    """Give a regression's equation."""
    return lambda _, values: affine(values, slopes, intercept, "equation")


def _graded(score: Tensor, scale: Scale, deviation: float) -> dict[str, Tensor]:
    """A grade's probability is the chance that the jury's score falls between its edges."""
    score = ops.clip(score, *scale.limits)
    edges = scale.from_ten(scale.edges)
    steepness = np.sign(scale.best - scale.worst) * _LOGISTIC_DEVIATION / deviation
    above = ops.sigmoid(affine(score, np.full(len(edges), steepness), -steepness * edges, "edges"))
    at_least = ops.pad(above, ((0, 0), (1, 0)), constant_values=1.0)
    return {"score": score[:, 0], "probabilities": at_least - ops.pad(above, ((0, 0), (0, 1)))}
