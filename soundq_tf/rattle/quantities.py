"""The paper's ten acoustic quantities of a high-passed channel."""

from collections.abc import Sequence

import numpy as np

from soundq_tf import acoustics
from soundq_tf.errors import InputError

TEN_QUANTITIES = (
    "loudness_sone",
    "third_octave_db",
    "spl_db",
    "fluctuation_vacil",
    "roughness_asper",
    "sharpness_acum",
    "tonality_tu",
    "thd_percent",
    "sii",
    "articulation_percent",
)
"""The paper's M1 to M10, each the value exceeded 10 % of the time. The third octave is the strongest one."""

MEASURED = "loudness_sone"


def ten_quantities(
    pressure_pa: np.ndarray, sample_rate_hz: float, field: str, names: Sequence[str] = TEN_QUANTITIES
) -> tuple[list[float], float]:
    """Give the ``TEN_QUANTITIES``, NaN for any that the sound lacks or ``names`` omits, and the N90."""
    found = acoustics.measure(pressure_pa, sample_rate_hz, field=field, quantities=names, keep_traces=True)
    if reason := found.missing.get("loudness_sone"):
        raise InputError(reason)
    values = found.columns() | {"third_octave_db": max(found.third_octave_db.values(), default=np.nan)}
    # The paper takes the same percentile of all ten. For these two, ``measure`` gives the worst tenth.
    speech = found.traces.keys() & {"sii", "articulation_percent"}
    values |= {name: float(found.traces[name].exceeded(10)) for name in speech}
    ten = np.array([values.get(name) for name in TEN_QUANTITIES], dtype=float).tolist()
    return ten, float(found.traces["loudness_sone"].exceeded(90))
