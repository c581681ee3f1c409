"""Zwicker loudness (ISO 532-1:2017) and the sharpness that follows from it (DIN 45692:2009)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.acoustics import _zwicker
from soundq_tf.acoustics._filter_bank import BAND_COUNT, STEP_S, STEPS_PER_VALUE, FilterBank, mean_band_powers
from soundq_tf.acoustics._stream import REFERENCE_PA, as_pressure, check_rate, choose, run
from soundq_tf.acoustics._trace import BandTrace, Tape, Trace
from soundq_tf.acoustics._zwicker import BARK
from soundq_tf.errors import InputError

_HOP_S = STEP_S * STEPS_PER_VALUE
_SETTLING_S = 0.2
_INAUDIBLE_SONE = 0.001  # Below this, what is left of a decay has no sharpness.
# g(z)·z. Aures's has a further factor that depends on loudness.
_SHARPNESS_WEIGHTS = {
    "din": BARK * np.maximum(1, 0.85 + 0.15 * np.exp(0.42 * (BARK - 15.8))),
    "bismarck": BARK * np.maximum(1, 0.8 + 0.2 * np.exp(0.308 * (BARK - 15))),
    "aures": 0.078 * np.exp(0.171 * BARK),
}


def _sharpness(pattern: np.ndarray, total_sone: np.ndarray, weighting: str) -> np.ndarray:
    """The sharpness of each row of specific loudness, given the area of that same row."""
    weights = choose("The sharpness weighting", weighting, _SHARPNESS_WEIGHTS)
    moment = 0.1 * np.einsum("rz,z->r", pattern, weights)
    divisor = np.log1p(0.05 * total_sone) if weighting == "aures" else total_sone
    return np.divide(0.11 * moment, divisor, out=np.zeros(len(moment)), where=total_sone > _INAUDIBLE_SONE)


class _Ear:
    """The state that carries loudness from one chunk of band powers to the next."""

    def __init__(self, field: str, pace: _zwicker.Pace) -> None:
        self._gain, self._pace = _zwicker.field_gain(field), pace
        self._decay_state, self._weighting_state = np.zeros((3, _zwicker.CORE_COUNT)), np.zeros(3)

    def _decayed(self, power_pa2: np.ndarray) -> np.ndarray:
        core = _zwicker.core_loudness(power_pa2, self._gain)
        _zwicker.decay(core, self._decay_state, self._pace.substeps, self._pace.decay)
        return core

    def _weighted(self, total_sone: np.ndarray) -> np.ndarray:
        every = self._pace.steps_per_value
        sone = np.empty(len(total_sone) // every)
        _zwicker.weight_in_time(total_sone, self._weighting_state, every, self._pace.low_passes, sone)
        return sone


class QuickLoudnessMeter(_Ear):
    """Loudness from band powers at 1 kHz, for those who need it many times over. N10 is within 0.5 %."""

    def __init__(self, field: str) -> None:
        super().__init__(field, _zwicker.QUICK)

    def loudness(self, power_pa2: np.ndarray) -> np.ndarray:
        """Take the next (steps, 28), a whole multiple of 2 ms, and give their loudness every 2 ms."""
        return self._weighted(_zwicker.outline(self._decayed(power_pa2)))


class LoudnessMeter(_Ear):
    """Time-varying loudness, with sharpness if a weighting is named, and the specific patterns if asked."""

    def __init__(
        self,
        field: str,
        weighting: str | None = None,
        keep_patterns: bool = False,
        pace: _zwicker.Pace = _zwicker.STANDARD,
    ) -> None:
        super().__init__(field, pace)
        self._weighting, self._keep_patterns = weighting, keep_patterns
        self._bank = FilterBank()
        self.loudness = Tape("sone", 0, _HOP_S, _HOP_S)
        self.sharpness = Tape("acum", 0, _HOP_S, _HOP_S)
        self.patterns: list[np.ndarray] = []

    def feed(self, pressure_pa: np.ndarray, last: bool) -> None:
        self.add(self._bank.powers(pressure_pa).smoothed)

    def add(self, power_pa2: np.ndarray) -> None:
        """Take smoothed band powers, a whole multiple of 2 ms at a time."""
        if reason := _zwicker.beyond_the_standard(power_pa2):
            self.loudness.refuse(reason)
            self.sharpness.refuse(reason)
        core = self._decayed(power_pa2)
        drawn = len(core) // STEPS_PER_VALUE if self._weighting or self._keep_patterns else 0
        pattern = np.empty((drawn, len(BARK)))
        total = _zwicker.outline(core, pattern, STEPS_PER_VALUE)
        self.loudness.append(self._weighted(total))
        if self._weighting is not None:
            self.sharpness.append(_sharpness(pattern, total[::STEPS_PER_VALUE], self._weighting))
        if self._keep_patterns:
            self.patterns.append(pattern)


def loudness(pressure_pa: ArrayLike, sample_rate_hz: float, field: str = "free") -> Trace:
    """Time-varying loudness in sone, every 2 ms, in a ``free`` or ``diffuse`` field."""
    meter = LoudnessMeter(field)
    run(meter, pressure_pa, sample_rate_hz)
    return meter.loudness.trace()


def specific_loudness(pressure_pa: ArrayLike, sample_rate_hz: float, field: str = "free") -> BandTrace:
    """Specific loudness ``(instants, 240)`` in sone/Bark, every 2 ms, at 0.1 to 24 Bark."""
    meter = LoudnessMeter(field, keep_patterns=True)
    run(meter, pressure_pa, sample_rate_hz)
    time_s = meter.loudness.trace().time_s
    return BandTrace(time_s, np.concatenate(meter.patterns), "sone/Bark", BARK.copy(), "Bark")


def sharpness(
    pressure_pa: ArrayLike, sample_rate_hz: float, field: str = "free", weighting: str = "din"
) -> Trace:
    """Sharpness in acum, every 2 ms, weighted after ``din`` 45692, ``aures`` or von ``bismarck``."""
    meter = LoudnessMeter(field, weighting)
    run(meter, pressure_pa, sample_rate_hz)
    return meter.sharpness.trace()


def loudness_from_band_powers(power_pa2: ArrayLike, field: str = "free") -> Trace:
    """Time-varying loudness from the values of ``band_powers``: ``(steps, 28)`` Pa² at 2 kHz."""
    powers = np.asarray(power_pa2, dtype=float)
    if powers.ndim != 2 or powers.shape[1] != BAND_COUNT:
        raise InputError(f"Band powers must have the shape (steps, {BAND_COUNT}), not {powers.shape}.")
    if not (powers.min(initial=0) >= 0 and powers.max(initial=0) < 1e15):
        raise InputError("Band powers must be finite and not negative. After a subtraction, clip them at 0.")
    meter = LoudnessMeter(field)
    meter.add(powers[: len(powers) - len(powers) % STEPS_PER_VALUE])
    return meter.loudness.trace()


@dataclass(frozen=True, eq=False)
class StationaryLoudness:
    """The loudness of a steady sound, and its specific loudness at each position in ``bark``."""

    sone: float
    specific_sone_per_bark: np.ndarray
    bark: np.ndarray

    @property
    def phon(self) -> float:
        """The loudness level."""
        if self.sone >= 1:
            return float(40 + 10 * np.log2(self.sone))
        return max(40 * (self.sone + 0.0005) ** 0.35, 3.0)


@dataclass(frozen=True)
class StationarySharpness:
    """The sharpness of a steady sound, and the weighting that gave it."""

    acum: float
    weighting: str


def _stationary(power_pa2: np.ndarray, field: str) -> StationaryLoudness:
    if reason := _zwicker.beyond_the_standard(power_pa2[None]):
        raise InputError(reason)
    pattern = np.empty((1, len(BARK)))
    total = _zwicker.outline(_zwicker.core_loudness(power_pa2[None], _zwicker.field_gain(field)), pattern)
    return StationaryLoudness(float(total[0]), pattern[0], BARK.copy())


def stationary_loudness(
    pressure_pa: ArrayLike, sample_rate_hz: float, field: str = "free", skip_s: float | None = None
) -> StationaryLoudness:
    """The loudness of a steady sound.

    The first ``skip_s`` is left out while the filters settle: by default 0.2 s, or half of a shorter sound.
    """
    if skip_s is None:
        check_rate(sample_rate_hz)
        skip_s = min(_SETTLING_S, len(as_pressure(pressure_pa)) / sample_rate_hz / 2)
    return _stationary(mean_band_powers(pressure_pa, sample_rate_hz, skip_s), field)


def loudness_from_levels(level_db: ArrayLike, field: str = "free") -> StationaryLoudness:
    """Stationary loudness from the 28 third-octave levels, 25 Hz to 12.5 kHz, in dB re 20 µPa."""
    levels = np.asarray(level_db, dtype=float)
    if levels.shape != (BAND_COUNT,) or not np.all(levels < 250):
        raise InputError(f"Give {BAND_COUNT} third-octave levels in dB, from 25 Hz to 12.5 kHz, with no NaN.")
    return _stationary(REFERENCE_PA**2 * 10 ** (levels / 10), field)


def stationary_sharpness(
    pressure_pa: ArrayLike, sample_rate_hz: float, field: str = "free", weighting: str = "din"
) -> StationarySharpness:
    """The sharpness of a steady sound, weighted after ``din`` 45692, ``aures`` or von ``bismarck``."""
    steady = stationary_loudness(pressure_pa, sample_rate_hz, field)
    acum = _sharpness(steady.specific_sone_per_bark[None], np.array([steady.sone]), weighting)
    return StationarySharpness(float(acum[0]), weighting)
