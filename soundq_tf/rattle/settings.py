"""What a rattle run measures, trains and compares."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from soundq_tf.evaluation.settings import Epochs, LearningRate, RunSettings, Settings, Steps, Units
from soundq_tf.simulate.background import Colour

PAPER_INPUTS = ("spl_db", "fluctuation_vacil")

Decibels = Annotated[float, Field(ge=-30, le=60)]


@dataclass(kw_only=True, repr=False)
class NoiseSettings(Settings):
    """Each channel gets noisy copies until there are ``scored`` in all, and ``practice`` augmented ones.

    ``held_out`` says what a fold's recorded backgrounds are: whole recordings, or a segment of each.
    """

    snr_db: tuple[Decibels, Decibels] = (-5.0, 20.0)
    colours: Annotated[tuple[Colour, ...], Field(min_length=1)] = ("white", "pink", "brown", "machinery")
    scored: Annotated[int, Field(ge=1, le=100_000)] = 500
    practice: Annotated[int, Field(ge=0, le=100_000)] = 2000
    held_out: Literal["recordings", "stretches"] = "recordings"

    def __post_init__(self) -> None:
        if self.snr_db[0] > self.snr_db[1]:
            raise ValueError("snr_db must give the lower ratio first")


@dataclass(kw_only=True, repr=False)
class DnnSettings(Settings):
    """The paper's network. It gives no batch size, so this is Keras's default."""

    units: Annotated[tuple[Units, ...], Field(min_length=1, max_length=8)] = (512, 256, 128, 64, 32)
    learning_rate: LearningRate = 1e-3
    batch_size: Units = 32
    epochs: Epochs = 1000
    patience: Epochs = 20


@dataclass(kw_only=True, repr=False)
class RegressorSettings(Settings):
    """The default model: ``members`` small networks, trained for ``epochs`` but at least ``min_steps``."""

    members: Annotated[int, Field(ge=1, le=16)] = 3
    units: Annotated[int, Field(ge=1, le=512)] = 32
    learning_rate: LearningRate = 5e-3
    weight_decay: Annotated[float, Field(ge=0, le=10)] = 0.4
    batch_size: Units = 64
    epochs: Epochs = 30
    min_steps: Steps = 1800


@dataclass(kw_only=True, repr=False)
class RattleSettings(RunSettings):
    """The paper's models take ``inputs`` or, if ``select_inputs`` is set, that many chosen in each fold."""

    default_model: Literal["regressor", "dnn", "power_law", "linear", "subtraction", "measured"] = "regressor"
    noise: NoiseSettings = field(default_factory=NoiseSettings)
    dnn: DnnSettings = field(default_factory=DnnSettings)
    regressor: RegressorSettings = field(default_factory=RegressorSettings)
    high_pass_hz: Annotated[float, Field(ge=10, le=2000)] = 300.0
    inputs: Annotated[tuple[str, ...], Field(min_length=1)] = PAPER_INPUTS
    select_inputs: Annotated[int, Field(ge=0, le=4)] = 0
    paper_protocol: bool = False
    simulated_seats: Annotated[int, Field(ge=4, le=10_000)] = 130
    field: Literal["free", "diffuse"] = "free"
