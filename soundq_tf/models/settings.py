"""The settings of the interior models. They load without TensorFlow."""

from typing import Annotated

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from soundq_tf.features.shapes import FRAMES, MELS

CHECKED = ConfigDict(extra="forbid", allow_inf_nan=False)
"""Pass as ``config`` to a settings dataclass, so that an unknown key is an error."""

Units = Annotated[int, Field(ge=1, le=2048)]


@dataclass(frozen=True, config=CHECKED)
class NetworkSettings:
    """The paper's networks. Dropout, L2, learning rate, batch size and masks are the paper's own."""

    filters: Annotated[tuple[Units, ...], Field(min_length=1, max_length=5)] = (16, 32, 64)
    lstm_units: Units = 32
    dense_units: Annotated[tuple[Units, ...], Field(max_length=8)] = (64, 32)
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.4
    l2: Annotated[float, Field(ge=0, le=1)] = 1e-4
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 1e-3
    batch_size: Units = 64
    epochs: Annotated[int, Field(ge=1, le=10_000)] = 10
    min_steps: Annotated[int, Field(ge=1, le=1_000_000)] = 400
    mask_bands: Annotated[int, Field(ge=0, le=MELS)] = 20
    mask_frames: Annotated[int, Field(ge=0, le=FRAMES)] = 25


@dataclass(frozen=True, config=CHECKED)
class PerceptualSettings:
    """The prior of the perceptual model.

    ``inclusion`` is the chance that a descriptor matters to a jury. ``prior_weight`` is the weight to expect
    if it does, in deviations of the score per deviation of the descriptor; level and loudness get twice that.
    """

    inclusion: Annotated[float, Field(gt=0, lt=1)] = 0.5
    prior_weight: Annotated[float, Field(gt=0, le=10)] = 0.3
