"""The steps of ISO 532-1:2017 from third-octave powers to loudness, as compiled kernels."""

from typing import NamedTuple

import numpy as np

from soundq_tf.acoustics._compiled import if_less, kernel, load, sqrt, store
from soundq_tf.acoustics._filter_bank import STEP, STEPS_PER_VALUE
from soundq_tf.acoustics._stream import RATE_HZ, REFERENCE_PA, choose
from soundq_tf.acoustics._tables_iso532 import CRITICAL_BANDS, LOW_FREQUENCY, THIRD_OCTAVES_HZ, UPPER_SLOPES

BARK = np.arange(1, 241) / 10  # where specific loudness is given
CORE_COUNT = len(CRITICAL_BANDS)

_LOW_BANDS = 11
_POWER_FLOOR_PA2 = 1e-12
_NEGLIGIBLE_SONE = 1e-12  # Below this a decay ends at 0, well before subnormal numbers slow it down.


def _ratio(level_db: np.ndarray) -> np.ndarray:
    return 10 ** (level_db / 10)


# The 315 Hz band, which needs no reduction, fills the third vector.
_REDUCTION_DB = np.pad(LOW_FREQUENCY[:, 1:], [(0, 0), (0, 1)])
_RANGE_TOP_PA2 = _ratio(LOW_FREQUENCY[:, :1] - _REDUCTION_DB) * REFERENCE_PA**2
_RANGE_FACTOR = _ratio(_REDUCTION_DB)
_HIGHEST_PA2 = _ratio(LOW_FREQUENCY[-1, 0]) * REFERENCE_PA**2

_EAR_DB, _DIFFUSE_DB, _THRESHOLD_DB, _BANDWIDTH_DB = CRITICAL_BANDS[:, :4].T
_FIELD_GAIN = {
    name: _ratio(gain_db - _EAR_DB - _THRESHOLD_DB) / REFERENCE_PA**2
    for name, gain_db in {"free": 0, "diffuse": _DIFFUSE_DB}.items()
}
_BANDWIDTH_FACTOR = 0.25 * _ratio(-_BANDWIDTH_DB)
_CORE_SCALE = 0.0635 * 10 ** (0.025 * _THRESHOLD_DB)

# A 21st band, with no loudness of its own, takes the last slope to 24 Bark. The standard's 0.0001 puts a
# point that lies on an edge into the lower band.
_BAND_END_BARK = np.append(CRITICAL_BANDS[:, 4], 24) + 0.0001
_RANGE_FOOT = UPPER_SLOPES[:, 0].copy()
_SLOPE = np.ascontiguousarray(UPPER_SLOPES[:, np.append(CRITICAL_BANDS[:, 5], 8).astype(int)].T)
_INVERSE_SLOPE = 1 / _SLOPE


def _decay_coefficients(rate_hz: int) -> tuple[float, ...]:
    """One step of the network of clause 6.3, whose output is u and whose slow memory is v."""
    short_s, long_s, variable_s = 0.005, 0.015, 0.075
    rates = np.sort(np.roots([short_s * variable_s, variable_s + long_s, 1]))
    (e2, e1), (r2, r1) = np.exp(rates / rate_hz), 1 + variable_s * rates
    coupled = np.array([r1 * e1 - r2 * e2, r1 * r2 * (e2 - e1), e1 - e2, r1 * e2 - r2 * e1]) / (r1 - r2)
    return (*coupled, *np.exp(-1 / (rate_hz * np.array([long_s, variable_s]))))


def _ramp_low_passes(samples: int) -> np.ndarray:
    """A step of each 48 kHz low-pass fed a straight line: the weights of its state and of the line's ends."""
    poles, substeps = np.exp(-1 / (RATE_HZ * np.array([0.0035, 0.070]))), np.arange(1, samples + 1)
    weights = (1 - poles[:, None]) * poles[:, None] ** (samples - substeps)
    return np.column_stack(
        [poles**samples, weights @ (1 - substeps / samples), weights @ (substeps / samples)]
    )


class Pace(NamedTuple):
    """How finely time is followed: steps of band power to a value of loudness, and substeps of the decay."""

    steps_per_value: int
    substeps: int
    decay: tuple[float, ...]
    low_passes: np.ndarray


STANDARD = Pace(STEPS_PER_VALUE, STEP, _decay_coefficients(RATE_HZ), _ramp_low_passes(STEP))
NEAR_STANDARD = STANDARD._replace(substeps=STEP // 4, decay=_decay_coefficients(RATE_HZ // 4))
"""In half the time, N10 is within 0.1 %."""
QUICK = Pace(STEPS_PER_VALUE // 2, 2, _decay_coefficients(RATE_HZ // STEP), _ramp_low_passes(2 * STEP))
"""For every other row of band powers."""

_LOW_PASS_SHARES = np.array([0.47, 0.53])


def field_gain(field: str) -> np.ndarray:
    """What takes each critical band's power to a multiple of its threshold, in this sound field."""
    return choose("The sound field", field, _FIELD_GAIN)


def beyond_the_standard(power_pa2: np.ndarray) -> str:
    """Why band powers ``(rows, 28)`` have no loudness, or an empty string."""
    if power_pa2.max(initial=0) <= _HIGHEST_PA2:
        return ""
    peak_pa2 = power_pa2[:, :_LOW_BANDS].max(axis=0)
    if peak_pa2.max() <= _HIGHEST_PA2:
        return ""
    return (
        f"The {THIRD_OCTAVES_HZ[peak_pa2.argmax()]:g} Hz band reaches "
        f"{10 * np.log10(peak_pa2.max() / REFERENCE_PA**2):.1f} dB, but ISO 532-1 ends at 120 dB. "
        "Check the calibration."
    )


@kernel
def _core_loudness(power_pa2: np.ndarray, gain: np.ndarray, core: np.ndarray, low: np.ndarray) -> None:
    rows, bands = power_pa2.shape
    for row in range(rows):
        for vector in range(3):
            power = load(power_pa2, row * (bands // 4) + vector) + _POWER_FLOOR_PA2
            factor = load(_RANGE_FACTOR, 7 * 3 + vector)
            for level_range in range(6, -1, -1):
                top = load(_RANGE_TOP_PA2, level_range * 3 + vector)
                factor = if_less(top, power, factor, load(_RANGE_FACTOR, level_range * 3 + vector))
            store(low, vector, power * factor)
        core[row, 0] = low[0] + low[1] + low[2] + low[3] + low[4] + low[5]
        core[row, 1] = low[6] + low[7] + low[8]
        core[row, 2] = low[9] + low[10]
        for band in range(3, CORE_COUNT):
            core[row, band] = power_pa2[row, band + _LOW_BANDS - 3] + _POWER_FLOOR_PA2
    for row in range(rows):
        for vector in range(CORE_COUNT // 4):
            index = row * (CORE_COUNT // 4) + vector
            excess = load(core, index) * load(gain, vector)
            sone = load(_CORE_SCALE, vector) * (
                sqrt(sqrt(0.75 + excess * load(_BANDWIDTH_FACTOR, vector))) - 1
            )
            store(core, index, if_less(1, excess, if_less(0, sone, sone, 0), 0))
    for row in range(rows):
        if core[row, 0] > 0:
            core[row, 0] *= min(1.0, 0.4 + 0.32 * core[row, 0] ** 0.2)


def core_loudness(power_pa2: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Loudness ``(rows, 20)`` in sone/Bark at the core of each critical band, from powers ``(rows, 28)``."""
    core = np.empty((len(power_pa2), CORE_COUNT))
    _core_loudness(np.require(power_pa2, np.float64, ["C", "W"]), gain, core, np.empty(12))
    return core


@kernel
def decay(core: np.ndarray, state: np.ndarray, substeps: int, coefficients: tuple[float, ...]) -> None:
    """Let core loudness fall as hearing does, slower after a long sound than a short one. Works in place.

    ``state`` is ``(3, 20)``: the last input, the output and the slow memory.
    """
    vectors, share = CORE_COUNT // 4, 1 / substeps
    uu, uv, vu, vv, long, variable = coefficients
    for row in range(len(core)):
        for substep in range(1, substeps + 1):
            for vector in range(vectors):
                start = load(state, vector)
                x = start + (load(core, row * vectors + vector) - start) * (substep * share)
                u, v = load(state, vectors + vector), load(state, 2 * vectors + vector)
                fallen = if_less(v, u, uu * u + uv * v, long * u)
                new_u = if_less(x, fallen, fallen, x)
                drained = vu * u + vv * v
                falling_v = if_less(v, u, if_less(drained, new_u, drained, new_u), new_u)
                store(state, vectors + vector, new_u)
                store(state, 2 * vectors + vector, if_less(x, u, falling_v, x + variable * (v - x)))
        for vector in range(vectors):
            store(state, vector, load(core, row * vectors + vector))
            for index in (vectors + vector, 2 * vectors + vector):
                store(state, index, if_less(load(state, index), _NEGLIGIBLE_SONE, 0, load(state, index)))
            store(core, row * vectors + vector, load(state, vectors + vector))


@kernel
def _outline(core: np.ndarray, every: int, total: np.ndarray, pattern: np.ndarray) -> None:
    level_range = 0
    for row in range(len(core)):
        drawn = row // every
        point = 0 if row == drawn * every and drawn < len(pattern) else len(BARK)
        bark = height = area = 0.0
        for band in range(CORE_COUNT + 1):
            own = core[row, band] if band < CORE_COUNT else 0.0
            band_end = _BAND_END_BARK[band]
            while bark < band_end:
                if height > own:
                    while level_range > 0 and _RANGE_FOOT[level_range - 1] < height:
                        level_range -= 1
                    while _RANGE_FOOT[level_range] >= height:
                        level_range += 1
                    slope = _SLOPE[band, level_range]
                    end_height = max(_RANGE_FOOT[level_range], own)
                    end = bark + (height - end_height) * _INVERSE_SLOPE[band, level_range]
                    if end > band_end:
                        end, end_height = band_end, height - slope * (band_end - bark)
                else:
                    slope, height, end_height, end = 0.0, own, own, band_end
                area += (height + end_height) * (end - bark)
                while point < len(BARK) and BARK[point] <= end:
                    pattern[drawn, point] = height - slope * (BARK[point] - bark)
                    point += 1
                bark, height = end, end_height
        total[row] = area / 2


def outline(core: np.ndarray, pattern: np.ndarray | None = None, every: int = 1) -> np.ndarray:
    """Add the upper masking slopes to core loudness, and return the exact area of each row in sone.

    If given, ``pattern`` ``(rows / every, 240)`` is filled with the specific loudness of every so many rows.
    """
    total = np.empty(len(core))
    _outline(core, every, total, np.empty((0, len(BARK))) if pattern is None else pattern)
    return total


@kernel
def weight_in_time(
    total: np.ndarray, state: np.ndarray, every: int, low_passes: np.ndarray, out: np.ndarray
) -> None:
    """Mix a 3.5 ms and a 70 ms low-pass, and keep a value every 2 ms.

    ``state`` holds their outputs, then the last input.
    """
    for step in range(len(total)):
        mixed = 0.0
        for index in range(2):
            value = low_passes[index, 0] * state[index] + low_passes[index, 1] * state[2]
            value += low_passes[index, 2] * total[step]
            state[index] = value if value > _NEGLIGIBLE_SONE else 0.0
            mixed += _LOW_PASS_SHARES[index] * state[index]
        state[2] = total[step]
        if step % every == 0:
            out[step // every] = mixed
