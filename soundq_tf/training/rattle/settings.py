"""What a rattle run measures, trains and compares."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from soundq_tf.models.rattle_settings import DnnSettings, RegressorSettings
from soundq_tf.models.settings import CHECKED
from soundq_tf.simulate.background import Colour

DEFAULT_MODEL = "regressor"
PAPER_INPUTS = ("spl_db", "fluctuation_vacil")

Decibels = Annotated[float, Field(ge=-30, le=60)]


@dataclass(frozen=True, config=CHECKED)
class NoiseSettings:
    """Each channel gets noisy copies until there are ``scored`` in all, and ``practice`` more to train on.

    ``held_out`` says what a fold's recorded backgrounds are: whole recordings, or a stretch of each.
    """

    snr_db: tuple[Decibels, Decibels] = (-5.0, 20.0)
    colours: Annotated[tuple[Colour, ...], Field(min_length=1)] = ("white", "pink", "brown", "machinery")
    scored: Annotated[int, Field(ge=1, le=100_000)] = 500
    practice: Annotated[int, Field(ge=0, le=100_000)] = 2000
    held_out: Literal["recordings", "stretches"] = "recordings"

    def __post_init__(self) -> None:
        if self.snr_db[0] > self.snr_db[1]:
            raise ValueError("snr_db must give the lower ratio first")


@dataclass(frozen=True, config=CHECKED)
class RattleSettings:
    """The paper's models take ``inputs`` or, if ``select_inputs`` is set, that many chosen in each fold."""

    high_pass_hz: Annotated[float, Field(ge=10, le=2000)] = 300.0
    field: Literal["free", "diffuse"] = "free"
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    inputs: Annotated[tuple[str, ...], Field(min_length=1)] = PAPER_INPUTS
    select_inputs: Annotated[int, Field(ge=0, le=4)] = 0
    paper_protocol: bool = False
    simulated_seats: Annotated[int, Field(ge=4, le=10_000)] = 130
    noise: NoiseSettings = NoiseSettings()
    dnn: DnnSettings = DnnSettings()
    regressor: RegressorSettings = RegressorSettings()
