"""The settings of the rattle models. They load without TensorFlow."""

from typing import Annotated

from pydantic import Field
from pydantic.dataclasses import dataclass

from soundq_tf.models.settings import CHECKED, Units

Rate = Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True, config=CHECKED)
class DnnSettings:
    """The paper's network. It gives no batch size, so this is Keras's default."""

    units: Annotated[tuple[Units, ...], Field(min_length=1, max_length=8)] = (512, 256, 128, 64, 32)
    learning_rate: Rate = 1e-3
    batch_size: Units = 32
    epochs: Annotated[int, Field(ge=1, le=10_000)] = 1000
    patience: Annotated[int, Field(ge=1, le=10_000)] = 20


@dataclass(frozen=True, config=CHECKED)
class RegressorSettings:
    """The default model: ``members`` small networks, trained for ``epochs`` but at least ``min_steps``."""

    members: Annotated[int, Field(ge=1, le=16)] = 3
    units: Annotated[int, Field(ge=1, le=512)] = 32
    learning_rate: Rate = 5e-3
    weight_decay: Annotated[float, Field(ge=0, le=10)] = 0.4
    batch_size: Units = 64
    epochs: Annotated[int, Field(ge=1, le=10_000)] = 30
    min_steps: Annotated[int, Field(ge=1, le=1_000_000)] = 1000
