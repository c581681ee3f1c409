"""One shift and scale for a whole training set."""

from typing import Any

import keras
from keras import KerasTensor as Tensor


@keras.saving.register_keras_serializable("soundq_tf")
class Standardise(keras.layers.Layer):
    """Subtract one mean level and divide by one deviation, so that differences of level survive.

    Both are weights, where Keras's ``Normalization`` has constants, so one traced graph serves every fold.
    """

    def __init__(self, mean_db: float = 0.0, deviation_db: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean_db, self.deviation_db = (
            self.add_weight(shape=(), initializer=keras.initializers.Constant(float(value)), trainable=False)
            for value in (mean_db, deviation_db)
        )

    def call(self, levels_db: Tensor) -> Tensor:
        return (levels_db - self.mean_db) / self.deviation_db

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape
