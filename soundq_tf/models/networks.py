"""The interior paper's three networks, from standardised log-Mel (batch, 100, 80) to five grades.

The paper gives no layer sizes. These are small, since a jury rates only a few dozen sounds.
"""

import itertools
from collections.abc import Iterator, Sequence

import keras
import numpy as np
from keras import KerasTensor as Tensor
from keras import layers, ops

from soundq_tf.features.hearing import Descriptors
from soundq_tf.features.pooled import weighted_mean
from soundq_tf.features.shapes import DENSE_UNITS, FILTERS, FRAMES, LSTM_UNITS, MELS, SEGMENT_SAMPLES
from soundq_tf.features.spectra import LogMel, Segments, second_weights
from soundq_tf.features.standardise import Standardise
from soundq_tf.jury.scale import GRADE_NAMES

_SQUEEZE_RATIO = 4
_STILL = 1e-4  # a variance that keeps the gradient of a deviation finite


def network(
    name: str = "cnn_bilstm",
    filters: Sequence[int] = FILTERS,
    lstm_units: int = LSTM_UNITS,
    dense_units: Sequence[int] = DENSE_UNITS,
    dropout: float = 0.4,
    l2: float = 1e-4,
    seed: int = 0,
    unrolled: bool = False,
) -> keras.Model:
    """Build ``cnn_bilstm``, ``cnn`` or ``cnn_attention``. Weights and dropout depend on ``seed`` alone.

    An ``unrolled`` LSTM trains faster, but does not export as ONNX's own operator.
    """
    seeds, images = itertools.count(1000 * seed % 2**30), keras.Input((FRAMES, MELS), name="log_mel")
    x = _stages(images, name, filters, lstm_units, dense_units, l2, seeds, unrolled)[-1]
    x = layers.Dropout(dropout, seed=next(seeds))(x)
    grade = layers.Dense(len(GRADE_NAMES), activation="softmax", name="probabilities", **_kernel(l2, seeds))
    return keras.Model(images, grade(x), name=name)


def pretraining_network(labels: int, seed: int = 0, unrolled: bool = False) -> keras.Model:
    """Build ``cnn_bilstm`` at its default sizes, with linear outputs in place of the grades.

    It gives (batch, labels), and the embedding that those are read from: the last feature map's mean over
    time, each map's deviation over time, the greatest of that at any frequency, and the outputs of the BiLSTM
    and the dense layers.
    """
    seeds, images = itertools.count(1000 * seed % 2**30), keras.Input((FRAMES, MELS), name="log_mel")
    stages = _stages(images, "cnn_bilstm", FILTERS, LSTM_UNITS, DENSE_UNITS, 0, seeds, unrolled)
    maps, rest = stages[: len(FILTERS)], stages[len(FILTERS) :]
    deviations = [ops.sqrt(ops.var(each, axis=1) + _STILL) for each in maps]
    pooled = [ops.mean(maps[-1], axis=1), *deviations, *(ops.max(each, axis=1) for each in deviations)]
    embedding = ops.concatenate([*(layers.Flatten()(each) for each in pooled), *rest], axis=1)
    outputs = layers.Dense(labels, kernel_initializer="zeros", name="labels")(embedding)
    return keras.Model(images, [outputs, embedding], name="cnn_bilstm")


def _kernel(l2: float, seeds: Iterator[int]) -> dict[str, object]:
    initializer = keras.initializers.GlorotUniform(next(seeds))
    return {"kernel_initializer": initializer, "kernel_regularizer": keras.regularizers.L2(l2)}


def _stages(
    images: Tensor,
    name: str,
    filters: Sequence[int],
    lstm_units: int,
    dense_units: Sequence[int],
    l2: float,
    seeds: Iterator[int],
    unrolled: bool,
) -> list[Tensor]:
    """Give each feature map, the last one's summary as a vector, and the output of each dense layer."""
    x, stages = layers.Reshape((FRAMES, MELS, 1))(images), []
    for index, count in enumerate(filters):
        x = layers.Conv2D(count, 3, strides=1 if index else 2, padding="same", **_kernel(l2, seeds))(x)
        x = layers.ReLU()(layers.MaxPooling2D()(x))  # the same as ReLU first, on a quarter of the values
        if name == "cnn_attention":
            x = _squeeze_and_excite(x, seeds)
        stages.append(x)
    if name == "cnn_bilstm":
        forward, backward = (
            layers.LSTM(
                lstm_units,
                go_backwards=backwards,
                recurrent_initializer=keras.initializers.Orthogonal(seed=next(seeds)),
                unroll=unrolled,
                use_cudnn=False,  # cuDNN's operator would not export
                **_kernel(l2, seeds),
            )
            for backwards in (False, True)
        )
        summary = layers.Bidirectional(forward, backward_layer=backward)(layers.Reshape((x.shape[1], -1))(x))
    else:
        summary = layers.Flatten()(x)
    stages.append(summary)
    for units in dense_units:
        stages.append(layers.Dense(units, activation="relu", **_kernel(l2, seeds))(stages[-1]))
    return stages


def _squeeze_and_excite(x: Tensor, seeds: Iterator[int]) -> Tensor:
    """Weight each channel by a gate computed from all channels' means (Hu, Shen and Sun, 2018)."""
    gate = layers.GlobalAveragePooling2D(keepdims=True)(x)
    for units, activation in ((max(x.shape[-1] // _SQUEEZE_RATIO, 1), "relu"), (x.shape[-1], "sigmoid")):
        gate = layers.Dense(
            units, activation, kernel_initializer=keras.initializers.GlorotUniform(next(seeds))
        )(gate)
    return layers.Multiply()([x, gate])


@keras.saving.register_keras_serializable("soundq_tf")
class MeanOverSegments(layers.Layer):
    """Apply a model of one second to every second of (batch, samples), and average its outputs."""

    def __init__(self, model: keras.Model, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.model, self._segments = model, Segments()

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self._segments.build(input_shape)

    def call(self, pressure_pa: Tensor) -> Tensor:
        segments = self._segments(pressure_pa)
        outputs = self.model(ops.reshape(segments, (-1, segments.shape[-1])))
        outputs = ops.reshape(outputs, (-1, ops.shape(segments)[1], outputs.shape[-1]))
        return weighted_mean(outputs, second_weights(ops.shape(pressure_pa)[1], ops), axis=1)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], self.model.output_shape[-1])

    def get_config(self) -> dict[str, object]:
        return super().get_config() | {"model": keras.saving.serialize_keras_object(self.model)}

    @classmethod
    def from_config(cls, config: dict[str, object]) -> "MeanOverSegments":
        return cls(keras.saving.deserialize_keras_object(config.pop("model")), **config)


def segment_network(
    trained: keras.Model, standardise: Standardise, grade_scores: np.ndarray, field: str = "free"
) -> keras.Model:
    """Wrap a network to take pascals. Its score is the mean of ``grade_scores`` under the probabilities.

    The ``descriptors`` output takes no part in the score. It tells whether a sound is familiar.
    """
    segment = keras.Input((SEGMENT_SAMPLES,))
    one_second = keras.Model(segment, trained(standardise(LogMel()(segment))))
    pressure_pa = keras.Input((None,), name="pressure_pa")
    probabilities = MeanOverSegments(one_second, name="probabilities")(pressure_pa)
    score = ops.sum(probabilities * grade_scores.astype("float32"), axis=-1)
    outputs = {"score": score, "probabilities": probabilities, "descriptors": Descriptors(field)(pressure_pa)}
    return keras.Model(pressure_pa, outputs, name=trained.name)
