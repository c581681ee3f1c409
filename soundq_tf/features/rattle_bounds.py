"""The interval of a seat's N10, from a model's estimate and what was measured. The exports share it.

A model may guess how much of a steady sound is the seat's, but no seat passes on that guess. The upper end is
always measured: the N10 with the noise, or with a measured background taken away.
"""

from dataclasses import dataclass, replace

import numpy as np

from soundq_tf.features.frames import either, exceeded
from soundq_tf.features.rattle import LOG_KEPT, LOG_KEPT_TRACKING, MEASURED_SONE, QUIET_SONE, subtracted_sone
from soundq_tf.features.rattle_bands import LOUDNESS_S, BandPowers
from soundq_tf.features.rattle_subtraction import Bounds, steady_change_db, transient_sone

_WIDEST = 50.0  # a half-width that bounds nothing, and whose exponential is finite
MOST_CHANGE_DB = 6.0  # Half of the step in a hall that tools/study_verdicts.py tries.

_CEILING = 1.02  # Noise adds loudness, but for chance.
_ADDING, _LEAST_OWN_SHARE = 1.5, 0.5  # The power in which two rattles' N10 add, set on simulated halls.
_LEAST_SECOND = 0.9  # of the subtraction's N10, which alone hears the seat's steady sound
_LEAST_KEPT = 0.3  # Of noise alone, subtraction leaves a sixth to a third of the loudness.


@dataclass(frozen=True)
class Evidence:
    """The N10 and the loudest moment as measured, with the noise, and how much of the sound is steady.

    ``subtracted_sone`` is the N10 less what is always there. ``transient_sone`` is the N10 less all that
    holds for a while, which changes by ``change_db``. ``fault`` names a dead, stuck or clipped channel.
    """

    measured_sone: float
    peak_sone: float
    peak_s: float
    all_steady: bool
    subtracted_sone: float
    change_db: float
    transient_sone: float
    sample_rate_hz: float
    fault: str = ""

    @classmethod
    def of(
        cls, powers: BandPowers, features: np.ndarray, sample_rate_hz: float, fault: str = ""
    ) -> "Evidence":
        """Measure a channel, given its ``features``, but for the costly ``transient_sone``."""
        return cls(
            features[MEASURED_SONE],
            np.max(powers.measured_sone),
            np.argmax(powers.measured_sone) * LOUDNESS_S,
            np.minimum(features[LOG_KEPT], features[LOG_KEPT_TRACKING]) < float(np.log(_LEAST_KEPT)),
            subtracted_sone(features[None])[0],
            steady_change_db(powers),
            0.0,
            sample_rate_hz,
            fault,
        )

    def completed(self, powers: BandPowers) -> "Evidence":
        """Add ``transient_sone``, which raises the lower bound of a sound that is novel or that changes."""
        return replace(self, transient_sone=transient_sone(powers))


def interval_end(n10_sone: float, half_width: float) -> float:
    """Give the upper end of a model's own interval or, for a negative half-width, the lower one."""
    return np.maximum((n10_sone + QUIET_SONE) * np.exp(np.minimum(half_width, _WIDEST)) - QUIET_SONE, 0)


def seat_bounds(
    n10_sone: float,
    half_width: float,
    novel: bool,
    evidence: Evidence,
    subtraction: Bounds,
    settled: bool,
    knocks_sone: float,
) -> Bounds:
    """Bound a model's N10, less closely for a ``novel`` sound. If ``settled``, the ``subtraction`` bounds it.

    The model takes the hall's own knocks for the seat's, so ``knocks_sone`` is taken off. It and the
    subtraction then err in different ways, and their mean is better than either.
    """
    own_sone = _less_knocks(n10_sone, knocks_sone)
    own_low = either(evidence.all_steady, 0.0, interval_end(own_sone, -half_width))
    # Steady sound that the model gives to the seat counts half: in a dense rattle, it gives too much.
    own_low = np.minimum(own_low, (own_low + evidence.subtracted_sone) / 2)
    own_low = either(novel, np.minimum(own_low, evidence.transient_sone), own_low)
    low = either(settled, subtraction.low, own_low)
    high = either(settled, subtraction.high, evidence.measured_sone)

    # A model that reads under the bounds has missed the seat's steady sound: the further, the less it counts.
    second_sone = either(n10_sone < low, np.minimum(2 * low - n10_sone, subtraction.n10_sone), n10_sone)
    second_sone = _less_knocks(np.maximum(second_sone, _LEAST_SECOND * subtraction.n10_sone), knocks_sone)
    mean_sone = (np.minimum(np.maximum(second_sone, low), high) + subtraction.n10_sone) / 2
    n10_sone = either(settled, mean_sone, own_sone)
    low = either(evidence.change_db > MOST_CHANGE_DB, np.minimum(low, evidence.transient_sone), low)
    return Bounds(n10_sone, low, np.maximum(n10_sone, _CEILING * high))


def _less_knocks(n10_sone: float, knocks_sone: float) -> float:
    rest = np.maximum(n10_sone**_ADDING - knocks_sone**_ADDING, (_LEAST_OWN_SHARE * n10_sone) ** _ADDING)
    return either(knocks_sone > 0, rest ** (1 / _ADDING), n10_sone)


def seat_loudness(n10_sone: float, subtracted_sone: np.ndarray, measured_sone: np.ndarray) -> np.ndarray:
    """Give the seat's loudness over time, as far from subtracted towards measured as ``n10_sone`` is."""
    (least,), (most,) = exceeded(subtracted_sone, (10,)), exceeded(measured_sone, (10,))
    share = np.clip((n10_sone - least) / (np.maximum(most - least, 0) + 1e-6), 0, 1)
    return np.minimum(subtracted_sone + share * (measured_sone - subtracted_sone), measured_sone)
