"""The pooling rule as a Keras layer, so that an export rates a clip of any length as prediction does."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import KerasTensor as Tensor
from keras import ops

from soundq_tf.features import pooling
from soundq_tf.features.spectra import at_least, blocks


@keras.saving.register_keras_serializable("soundq_tf")
class Pooled(keras.layers.Layer):
    """Apply a model of one segment to each clip of (batch, samples), and pool these of its ``OUTPUTS``."""

    OUTPUTS = ("score", "probabilities")

    def __init__(self, model: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model = model

    def call(self, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
        @tf.autograph.experimental.do_not_convert
        def one_clip(each: Sequence[Tensor]) -> dict[str, Tensor]:
            segments, weights = self.cut(*each)
            return self.pool(self.model(keras.tree.pack_sequence_as(self.model.input, segments)), weights)

        # Each clip keeps a length of its own once its silence is cut, so they cannot go as one batch.
        shapes = {name: tf.TensorSpec(self.model.output[name].shape[1:]) for name in self.OUTPUTS}
        return tf.map_fn(one_clip, list(inputs), fn_output_signature=shapes)

    def cut(self, pressure_pa: Tensor, *constants: Tensor) -> tuple[list[Tensor], Tensor]:
        """Give the model's inputs for the segments of (samples,), and their weights.

        The model's other inputs hold for every segment.
        """
        frames_pa = blocks(at_least(pressure_pa[None], pooling.FRAME_SAMPLES), pooling.FRAME_SAMPLES)[0]
        power = pooling.frame_power(frames_pa, ops)
        kept = pooling.kept_frames(power >= pooling.silence_power(ops.max(power), ops), ops)
        frames_pa = pooling.filled(tf.gather(frames_pa, tf.where(kept)[:, 0]), ops)
        index, weights = pooling.layout(ops.shape(frames_pa)[0], pooling.SEGMENT_FRAMES, ops)
        count = ops.shape(index)[0]
        segments_pa = ops.reshape(tf.gather(frames_pa, index), (count, -1))
        return [segments_pa, *(tf.tile(c[None], (count, 1)) for c in constants)], weights

    def pool(self, outputs: Mapping[str, Tensor], weights: Tensor) -> dict[str, Tensor]:
        """Average the model's outputs over the segments."""
        return {name: weighted_mean(outputs[name], weights, axis=0) for name in self.OUTPUTS}

    def compute_output_spec(self, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
        return {name: Tensor(self.model.output[name].shape) for name in self.OUTPUTS}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"model": keras.saving.serialize_keras_object(self.model)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Pooled":
        return cls(keras.saving.deserialize_keras_object(config.pop("model")), **config)


def weighted_mean(values: Tensor, weights: Tensor, axis: int) -> Tensor:
    """Average along one axis, with the whole-number weights that ``pooling.layout`` gives."""
    weights = ops.cast(weights, values.dtype)
    weights = ops.reshape(weights / ops.sum(weights), (-1,) + (1,) * (len(values.shape) - axis - 1))
    return ops.sum(values * weights, axis=axis)


def pooled(segment_model: keras.Model) -> keras.Model:
    """Turn a model of one segment into the one to export: ``score`` and ``probabilities`` at any length."""
    inputs = [keras.Input(each.shape[1:], name=each.name) for each in segment_model.inputs]
    layer = Pooled(segment_model, name="pooled")
    return keras.Model(inputs if inputs[1:] else inputs[0], layer(inputs), name=segment_model.name)
