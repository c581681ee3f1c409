"""The rattle networks: the paper's, and the default regressor for recordings or for a table.

A regressor is a few small networks side by side. Each gives the logarithm of the clean N10 and of the error
that it expects in that.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import KerasTensor as Tensor
from keras import layers, ops
from keras.initializers import GlorotUniform, VarianceScaling

from soundq_tf.features import rattle as features
from soundq_tf.features.rattle import BAND_FEATURES, BANDS, FEATURES, OVERALL_FEATURES, QUIET_SONE
from soundq_tf.features.rattle_layer import SeatLoudness, SeatModel
from soundq_tf.features.standardise import Standardise
from soundq_tf.models.linear import affine

_LOG_TYPICAL_ERROR = -2.5
_LOUDNESS_PER_DB = 0.025 * np.log(10)  # Specific loudness grows as the fourth root of power.
_FARTHEST_DEVIATIONS = 6.0
_RIDGE = 0.5  # in rows, so that it steadies a small table and leaves a large one alone


@keras.saving.register_keras_serializable("soundq_tf")
class MemberDense(keras.layers.Layer):
    """A dense layer for each member, from (members or 1, batch, ..., inputs) to (members, batch, ..., units).

    As one operation, they are traced and trained far sooner. Without a ``seed``, the weights start at 0.
    """

    def __init__(self, members: int, units: int, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.members, self.units, self.seed = members, units, seed

    def build(self, input_shape: tuple[int, ...]) -> None:
        # Glorot's rule, which would otherwise count the members among the inputs.
        start = (
            "zeros" if self.seed is None else VarianceScaling(self.members, "fan_avg", "uniform", self.seed)
        )
        self.kernel = self.add_weight((self.members, input_shape[-1], self.units), start)
        self.bias = self.add_weight((self.members, 1, self.units), "zeros")

    def call(self, x: Tensor) -> Tensor:
        rows = ops.matmul(ops.reshape(x, (x.shape[0], -1, x.shape[-1])), self.kernel) + self.bias
        return ops.reshape(rows, (self.members, -1, *x.shape[2:-1], self.units))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (self.members, *input_shape[1:-1], self.units)


def paper_network(
    standardise: Standardise, units: Sequence[int] = (512, 256, 128, 64, 32), seed: int = 0
) -> keras.Model:
    """Build the paper's Table 4: (batch, inputs) quantities to (batch, 1) sone."""
    seeds = map(GlorotUniform, itertools.count(seed + 1))
    x = standardise(quantities := keras.Input(standardise.shape, name="quantities"))
    for size in units:
        x = layers.Dense(size, "relu", kernel_initializer=next(seeds))(x)
    return keras.Model(quantities, layers.Dense(1, kernel_initializer=next(seeds))(x), name="dnn")


def recording_regressor(examples: np.ndarray, members: int, units: int, seed: int = 0) -> keras.Model:
    """Build the model for (batch, FEATURES), scaled for ``examples``. It gives (batch, members, 2).

    Each member looks at every band beside its neighbours, and pools the bands by their loudness. It then
    places the answer between the N10 with the steady sound subtracted and the N10 as measured.
    """
    seeds = itertools.count(seed + 1)
    source = keras.Input((FEATURES,), name="features")
    overall = _scaled(source[:, 1:OVERALL_FEATURES], examples[:, 1:OVERALL_FEATURES])
    first = OVERALL_FEATURES + BAND_FEATURES  # The lowest band holds only what leaks through the filters.
    raw_bands = layers.Reshape((BANDS - 1, BAND_FEATURES))(source[:, first:])
    bands = _scaled(raw_bands, examples[:, first:].reshape(-1, BAND_FEATURES))
    shares = ops.softmax(raw_bands[:, :, :1] * _LOUDNESS_PER_DB, axis=1)
    kept = ops.exp(source[:, features.LOG_KEPT])

    def dense(x: Tensor, size: int) -> Tensor:
        return MemberDense(members, size, next(seeds))(x)

    padded = ops.pad(bands, ((0, 0), (1, 1), (0, 0)))
    x = ops.concatenate([padded[:, shift : shift + BANDS - 1] for shift in range(3)], axis=2)
    x, overall = (
        ops.silu(dense(ops.expand_dims(x, 0), units)),
        ops.repeat(ops.expand_dims(overall, 0), members, axis=0),
    )
    context = dense(ops.concatenate([ops.mean(x, axis=2), ops.max(x, axis=2), overall], axis=2), units)
    x = ops.silu(dense(x, units) + ops.expand_dims(context, 2))
    x = ops.concatenate([ops.sum(x * shares, axis=2), ops.max(x, axis=2), overall], axis=2)
    x = MemberDense(members, 3)(ops.silu(dense(x, 2 * units)))
    restored = ops.sigmoid(3 * x[:, :, 0] - 2)
    log_n10 = source[:, features.LOG_MEASURED] + ops.log(kept + restored * (1 - kept)) + 0.2 * x[:, :, 1]
    outputs = ops.stack([log_n10, x[:, :, 2] + _LOG_TYPICAL_ERROR], axis=2)
    return keras.Model(source, ops.transpose(outputs, (1, 0, 2)), name="regressor")


def table_regressor(
    examples: np.ndarray, log_n10: np.ndarray, members: int, units: int, seed: int = 0
) -> keras.Model:
    """Build the model for (batch, columns). It starts as the power law that fits ``examples`` best.

    The inverse hyperbolic sine stands in for the logarithm, since a quantity may be zero or negative.
    """
    seeds = itertools.count(seed + 1)
    source = keras.Input((examples.shape[1],), name="features")
    knees = 0.5 * np.abs(examples).mean(axis=0) + 1e-6
    logs = np.arcsinh(examples / knees)
    scaled = _scaled(ops.arcsinh(Standardise.of(0, knees)(source)), logs)

    design = (logs - logs.mean(axis=0)) / _deviation(logs)
    slopes = np.linalg.solve(design.T @ design + _RIDGE * np.eye(len(knees)), design.T @ log_n10)
    start = affine(scaled, np.outer(slopes, (1, 0)), (log_n10.mean(), _LOG_TYPICAL_ERROR), "power_law")

    x = ops.expand_dims(scaled, 0)
    for _ in range(2):
        x = ops.silu(MemberDense(members, 2 * units, next(seeds))(x))
    return keras.Model(source, ops.transpose(start + MemberDense(members, 2)(x), (1, 0, 2)), name="regressor")


def regressor_loss(log_n10: Tensor, members: Tensor) -> Tensor:
    """Score (batch, members, 2) against (batch,). The expected error is fitted as a Laplace scale.

    Loud rows count for more, as the error is judged in sone, and hopeless ones for less.
    """
    log_n10, log_scale = ops.reshape(log_n10, (-1, 1)), members[:, :, 1]
    error = ops.abs(members[:, :, 0] - log_n10)
    weight = ops.stop_gradient(ops.exp(0.5 * (log_n10 - log_scale) - 2))
    return ops.mean(weight * error + 0.05 * (ops.stop_gradient(error) * ops.exp(-log_scale) + log_scale))


def averaged(regressor: keras.Model, of_recordings: bool) -> keras.Model:
    """Average the members into ``n10_sone``. ``spread`` is their expected error plus their disagreement."""
    source = keras.Input(regressor.input_shape[1:], name="features")
    members = regressor(source)
    log_n10 = members[:, :, 0]
    n10_sone = ops.relu(ops.exp(ops.mean(log_n10, axis=1)) - QUIET_SONE)
    spread = ops.mean(ops.exp(members[:, :, 1]), axis=1) + ops.std(log_n10, axis=1)
    if of_recordings:
        n10_sone = ops.minimum(n10_sone, source[:, features.MEASURED_SONE])  # Noise only adds loudness.
    else:
        spread = ops.sqrt(spread)  # A table has too few rows for its spread to be believed in full.
    return keras.Model(source, {"n10_sone": n10_sone, "spread": spread}, name="rattle")


def on_pressure(
    model: keras.Model, high_pass_hz: float, field: str, margin: float, least_share: float
) -> keras.Model:
    """Put a model of ``features`` between its front end and its bounds. See ``SeatLoudness``."""
    return SeatModel(SeatLoudness(model, high_pass_hz, field, margin, least_share))


def _deviation(examples: np.ndarray) -> np.ndarray:
    return examples.std(axis=0) + 1e-3


def _scaled(x: Tensor, examples: np.ndarray) -> Tensor:
    scaled = Standardise.of(examples.mean(axis=0), _deviation(examples))(x)
    return ops.clip(scaled, -_FARTHEST_DEVIATIONS, _FARTHEST_DEVIATIONS)
