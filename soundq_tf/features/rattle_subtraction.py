"""Bounding a seat's N10 by subtracting a background measured with the seat at rest.

Powers add, so the seat's power in each band and moment is the recording's less the hall's. The hall's power
at that moment is not known, only its range. Taking away the least that it can be gives the upper bound, and
taking away the most gives the lower one. The allowances were set on the development seeds of
tools/study_verdicts.py.
"""

from dataclasses import dataclass

import numpy as np

from soundq_tf.features.frames import either, exceeded, opened, quantiles, sliding, smoothed
from soundq_tf.features.rattle import gated_gain, noise_floor
from soundq_tf.features.rattle_bands import LONG_S, BandPowers, chance, decibels

_SLOW_FRAMES = 11  # long frames: about half a second, over which a hall's level is read
_UPPER_FRAMES = 25  # short frames: 100 ms, over which loudness sums
_IMPACT_FRAMES = 3  # short frames: 12 ms
_DRIFT_DB = 0.5  # how much quieter than in its background a hall may be, unnoticed
_RISE_DB = 1.5  # and how much louder
_MOST_SHORTFALL_DB = 3.0
_SAME_SHARE = 0.01  # Two segments of one noise never agree so closely in every band.
_CHANCE_DEVIATIONS = 2.0
_LEAST_RISE_DB, _MOST_RISE_DB, _ALIKE_DB, _ALIKE_SHARE = 3.0, 9.0, 1.0, 0.35
_LOW_SHARE = 0.95  # Where seat and hall overlap, the hall's flicker lifts the peaks that loudness follows.
_AUDIBLE_DB, _AUDIBLE_RANGE_DB = 0.0, 40.0
_MOST_STEP_DB = 13.0  # Beyond this, what starts during a test is taken for the seat.
_LOUDNESS_EXPONENT = 0.3  # of power: 10 dB doubles it
_STEADY_FRAMES = 15  # long frames: a sound that holds for 0.7 s may be the hall's
_FLICKER = 1 + 3 * chance(LONG_S)  # how far under its mean the quietest frame of a noise lies


@dataclass(frozen=True, eq=False)
class Background:
    """What one microphone hears with the seat at rest. Each array is (28,) third-octave powers in Pa².

    ``events_sone`` is the N10 of what comes and goes in it, such as knocks, which no subtraction removes.
    """

    least: np.ndarray
    usual: np.ndarray
    most: np.ndarray
    events_sone: float
    duration_s: float
    fault: str

    @classmethod
    def of(cls, powers: BandPowers, fault: str = "") -> "Background":
        """Summarise a high-passed channel. One with a ``fault`` is never subtracted."""
        usual, most = quantiles(_slow(powers), (0.5, 0.9))
        (events_sone,) = powers.loudness(_strict_gain(powers, most * _ratio(_RISE_DB)))
        return cls(_least(powers), usual, most, _n10(events_sone), _duration_s(powers), fault)


@dataclass(frozen=True)
class Bounds:
    """A seat's N10 and the ends of its interval, in sone. NaN stands for none."""

    n10_sone: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True, eq=False)
class Fit:
    """How a background compares with the ``least`` power of a recording, which exceeds it by ``excess_db``.

    A seat can only add power. So ``shortfalls_db``, by which bands are quieter than their background beyond
    chance, show that the hall has changed. ``rise_db`` is the excess that three quarters of the bands have.
    """

    least: np.ndarray
    excess_db: np.ndarray
    shortfalls_db: np.ndarray
    rise_db: float
    hall_has_risen: bool
    same_recording: bool
    usable: bool

    @classmethod
    def of(cls, powers: BandPowers, background: Background) -> "Fit":
        """Compare a recording and a background by the same microphone."""
        least = _least(powers)
        level_db = decibels(background.least)
        top_db = np.max(level_db)
        audible = level_db >= np.minimum(np.maximum(top_db - _AUDIBLE_RANGE_DB, _AUDIBLE_DB), top_db)
        excess_db = decibels(least) - level_db
        # A low quantile of the level is about as uncertain as the mean of a third of the time.
        variance = chance(background.duration_s / 3) ** 2 + chance(_duration_s(powers) / 3) ** 2
        chance_db = np.sqrt(variance) * (_CHANCE_DEVIATIONS * 10 / float(np.log(10)))
        shortfalls_db = np.where(audible, np.maximum(-excess_db - chance_db, 0), 0.0)

        (rise_db,) = quantiles(excess_db[audible], (0.25,))
        alike = np.abs(excess_db - rise_db) < _ALIKE_DB + chance_db
        risen = (rise_db > _LEAST_RISE_DB) & (np.mean(alike.astype(float)[audible]) > _ALIKE_SHARE)
        difference = np.max(np.abs(least / background.least - 1))
        usable = (difference > _SAME_SHARE) & (np.max(shortfalls_db) <= _MOST_SHORTFALL_DB)
        return cls(least, excess_db, shortfalls_db, rise_db, risen, difference <= _SAME_SHARE, usable)


def subtracted(powers: BandPowers, background: Background, fit: Fit) -> tuple[Bounds, np.ndarray]:
    """Take away a background that fits. Give the seat's bounds, and its loudness every 2 ms."""
    # The hall may have fallen further in the bands that the seat covers, hence twice the shortfall.
    floor = np.minimum(background.least, fit.least) / _ratio(_DRIFT_DB + 2 * np.max(fit.shortfalls_db))
    ceiling = background.most * _ratio(_RISE_DB + np.clip(fit.rise_db, 0, _MOST_RISE_DB))
    usual_sone, least_sone, most_sone = powers.loudness(
        _strict_gain(powers, background.usual), _strict_gain(powers, ceiling), _generous_gain(powers, floor)
    )
    low, high = np.maximum(_LOW_SHARE * _n10(least_sone) - background.events_sone, 0), _n10(most_sone)
    n10_sone = np.minimum(np.maximum(_n10(usual_sone), low), high)
    return Bounds(n10_sone, low, high), usual_sone


def knocks_sone(background: Background, fit: Fit) -> float:
    """Give the N10 of the hall's own knocks during the recording, even by a background that is too loud."""
    quieter = _ratio(np.minimum(fit.rise_db, 0)) ** _LOUDNESS_EXPONENT
    return either(fit.same_recording, 0.0, background.events_sone * quieter)


def steady_change_db(powers: BandPowers) -> float:
    """Say by how much, beyond chance, the steady sound changes."""
    least_db, most_db = map(decibels, _steady_range(powers))
    changes_db = most_db - least_db - 10 * np.log10(_FLICKER)
    return quantiles(changes_db[most_db >= np.max(most_db) - _AUDIBLE_RANGE_DB], (0.75,))[0]


def transient_sone(powers: BandPowers) -> float:
    """Give the N10 of what stands out from the loudest steady sound."""
    hall = np.minimum(
        _steady_range(powers)[1] * _FLICKER, noise_floor(powers.long[1:]) * _ratio(_MOST_STEP_DB)
    )
    (loudness_sone,) = powers.loudness(_strict_gain(powers, hall * _ratio(_RISE_DB)))
    return _LOW_SHARE * _n10(loudness_sone)


def _steady_range(powers: BandPowers) -> tuple[np.ndarray, np.ndarray]:
    steady = opened(powers.long[1:], _STEADY_FRAMES)
    return np.min(steady, axis=0), np.max(steady, axis=0)


def _ratio(level_db: float) -> float:
    return 10 ** (level_db / 10)


def _n10(loudness_sone: np.ndarray) -> float:
    return exceeded(loudness_sone, (10,))[0]


def _duration_s(powers: BandPowers) -> float:
    return powers.long.shape[0] * LONG_S


def _slow(powers: BandPowers) -> np.ndarray:
    """Give the power over each half second. The filters settle in the first long frame."""
    return sliding(powers.long[1:], _SLOW_FRAMES, np.add) / _SLOW_FRAMES


def _least(powers: BandPowers) -> np.ndarray:
    """Give the power that is always there: in the quiet half seconds, and between any knocks."""
    return np.minimum(quantiles(_slow(powers), (0.1,))[0], noise_floor(powers.long[1:]))


def _excess_share(powers: BandPowers, floor: np.ndarray, frames: int) -> np.ndarray:
    return 1 - floor / np.maximum(smoothed(powers.short, frames), floor)


def _strict_gain(powers: BandPowers, floor: np.ndarray) -> np.ndarray:
    """Keep only what clears ``floor`` by more than chance, and not the noise between impacts."""
    return np.minimum(gated_gain(powers.short, floor), _excess_share(powers, floor, _IMPACT_FRAMES))


def _generous_gain(powers: BandPowers, floor: np.ndarray) -> np.ndarray:
    """Keep all that exceeds ``floor``, even by chance, and impacts in full."""
    return np.maximum(gated_gain(powers.short, floor), _excess_share(powers, floor, _UPPER_FRAMES))
