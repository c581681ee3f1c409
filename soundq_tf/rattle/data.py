"""What the rattle models learn from: a row for each noisy measurement, with its clean N10."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from soundq_tf.errors import InputError
from soundq_tf.evaluation.covariates import Covariates
from soundq_tf.evaluation.dataset import Dataset
from soundq_tf.evaluation.folds import joined_groups
from soundq_tf.io.names import listed
from soundq_tf.progress import notify
from soundq_tf.rattle.quantities import MEASURED
from soundq_tf.rattle.settings import PAPER_INPUTS, RattleSettings

MIN_SEATS = 4


@dataclass(frozen=True)
class Example:
    """One channel after the high-pass, clean and with noise, in pascals."""

    name: str
    channel: str
    sample_rate_hz: int
    clean_pa: np.ndarray
    noisy_pa: np.ndarray

    def batches(self) -> list[dict[str, np.ndarray]]:
        """Give inputs for the exports: up to 2 s alone, and then 1 s and silence with the noise."""
        second, noisy_pa = self.sample_rate_hz, self.noisy_pa[None].astype(np.float32)
        pair_pa = np.vstack([noisy_pa, 0 * noisy_pa])[:, :second]
        noise_pa = (noisy_pa - self.clean_pa.astype(np.float32))[:, -second:]
        return [
            {"pressure_pa": noisy_pa[:, : 2 * second]},
            {"pressure_pa": pair_pa, "background_pa": noise_pa},
        ]


@dataclass(frozen=True, kw_only=True, repr=False)
class Measurements(Dataset):
    """``X`` has each row's ``file``, ``channel`` and ``seat``, its ``quantities`` by name, and its ``copy``.

    A table's rows also have their ``predictors`` as given, which ``covariates`` turned into the quantities.

    A row that the run mixed from a recording has instead what was ``observed`` of it, its ``snr_db`` and
    ``noise``, whether the clean sound is ``steady``, and that sound's ``clean_quantities``. A channel's
    first copy carries its ``augmented`` examples, so they go wherever it goes, and are never scored.
    """

    covariates: Covariates | None = None
    example: Example | None = None
    paper_inputs: tuple[Sequence[str], int] = (PAPER_INPUTS, 0)

    @property
    def first_copies(self) -> np.ndarray:
        """One row for each microphone of each seat."""
        return np.flatnonzero(self.X["copy"] == 0)


def quantities(X: pd.DataFrame, column: str = "quantities") -> dict[str, np.ndarray]:
    """Give the quantities of the rows as columns."""
    return {name: np.array([row[name] for row in X[column]]) for name in X[column].iloc[0]}


def seat_groups(seats: Sequence[str], copies: Iterable[tuple[str, str]]) -> np.ndarray:
    """Give the group of each row. Seats that are ``copies`` of each other are one, and are listed."""
    row_of = {seat: row for row, seat in enumerate(seats)}
    pairs = list(dict.fromkeys((first, second) for first, second in copies if first != second))
    if pairs:
        joined = listed(f"{first} and {second}" for first, second in pairs)
        notify(f"note: these seats hold copies of each other, and stay in one fold: {joined}.")
    groups = joined_groups(seats, ((row_of[first], row_of[second]) for first, second in pairs))
    if (count := len(set(groups))) < MIN_SEATS:
        raise InputError(
            f"The number of different seats is {count}. Scoring on unseen seats needs at least {MIN_SEATS}."
        )
    return groups


def paper_inputs(X: pd.DataFrame, settings: RattleSettings) -> tuple[Sequence[str], int]:
    """Give the inputs, and how many to select. Data without the paper's two has two chosen in each fold."""
    full = [name for name, values in quantities(X).items() if np.isfinite(values).all()]
    missing = [name for name in settings.inputs if name not in full]
    if settings.select_inputs or (missing and settings.inputs == PAPER_INPUTS):
        if not settings.select_inputs and len(full) > len(PAPER_INPUTS):
            notify(
                f"note: not every row has {listed(missing)}, so the paper's models choose their two inputs."
            )
        # The paper's aim is to do without a loudness meter, so it does not take the noisy loudness either.
        return [name for name in full if name != MEASURED] or full, settings.select_inputs or len(
            PAPER_INPUTS
        )
    if missing:
        raise InputError(
            f"The setting inputs names {listed(missing)}, which not every row has. "
            f"Choose from: {listed(full)}."
        )
    return settings.inputs, 0
