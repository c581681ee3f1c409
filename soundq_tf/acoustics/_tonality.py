"""Tonality after Aures (1985), which builds on Terhardt's extraction of tones from a spectrum."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.acoustics import _zwicker
from soundq_tf.acoustics._compiled import kernel
from soundq_tf.acoustics._filter_bank import BAND_COUNT, UPPER_EDGE_HZ, power_response
from soundq_tf.acoustics._spectra import FREQUENCY_HZ, LINE_HZ, SpectrumMeter, frame_tape
from soundq_tf.acoustics._stream import REFERENCE_PA, run
from soundq_tf.acoustics._trace import Trace

_TU = 1.1055  # makes 1 kHz at 60 dB 1 t.u.
_PROMINENT = 10**0.7
_FIRST_LINE = round(20 / LINE_HZ)
_FIRST_BAND_LINE = round(150 / LINE_HZ)  # 1.5 Bark: a narrow band needs a whole critical band below it
# The model stops at 5 kHz, but its frequency weighting also fits Aures's data at 7.7 kHz, and electric drives
# whine higher still. Tones count as far up as loudness does.
_STOP_LINE = round(UPPER_EDGE_HZ[-1] / LINE_HZ)
_HANN_WIDTH = 1.44  # lines, 3 dB down
_HANN_SPREAD = 1.9  # lines: the width by quantiles of a pure tone
_PURE_SHARE = 0.8  # of a narrow band's power must lie in sines, for them to count singly
_LINE, _POWER, _WIDTH = range(3)  # columns of the table of components


class _Scale(NamedTuple):
    bark: np.ndarray
    threshold_pa2: np.ndarray
    edges: np.ndarray  # (lines, 4): the lines 1.5 and 0.5 Bark below each line, and 0.5 and 1.5 Bark above
    band_response: np.ndarray  # (28, lines)


@cache
def _scale() -> _Scale:
    khz = np.maximum(FREQUENCY_HZ, LINE_HZ) / 1000
    bark = 13 * np.arctan(0.76 * khz) + 3.5 * np.arctan((khz / 7.5) ** 2)
    threshold_db = 3.64 * khz**-0.8 - 6.5 * np.exp(-0.6 * (khz - 3.3) ** 2) + 0.001 * khz**4
    edges = np.searchsorted(bark, bark[:, None] + [-1.5, -0.5, 0.5, 1.5])
    response = np.maximum(power_response(FREQUENCY_HZ), 1e-15).astype(np.float32)
    return _Scale(bark, REFERENCE_PA**2 * 10 ** (threshold_db / 10), edges, response)


@kernel
def _accumulate(power: np.ndarray, below: np.ndarray) -> None:
    """``below[k]`` becomes the power of all lines before k."""
    total = 0.0
    for line in range(len(power)):
        below[line] = total
        total += power[line]
    below[len(power)] = total


@kernel
def _take_sines(power: np.ndarray, scale: _Scale, noise: np.ndarray, components: np.ndarray) -> int:
    """Move the audible peaks that stand 7 dB above their near neighbours from ``noise`` to ``components``."""
    count = taken = 0
    for line in range(_FIRST_LINE, _STOP_LINE):
        peak, lower, upper = power[line], power[line - 1], power[line + 1]
        around = max(max(power[line - 3], power[line - 2]), max(power[line + 2], power[line + 3]))
        prominent = peak >= _PROMINENT * around and lower < peak >= upper
        if not prominent or 2 * peak < scale.threshold_pa2[line]:  # The peak holds about half of a sine.
            continue
        # The window's leakage belongs to the tone. It reaches as far as the spectrum keeps falling.
        start, stop = line - 2, line + 3
        while start > 3 and power[start - 1] < power[start]:
            start -= 1
        while stop < len(power) - 3 and power[stop] < power[stop - 1]:
            stop += 1
        start = max(start, taken)
        floor = min(
            power[start - 1] + power[start - 2] + power[start - 3],
            power[stop] + power[stop + 1] + power[stop + 2],
        )
        floor = min(floor / 3, around)
        tone = 0.0
        for index in range(start, stop):
            tone += power[index] - floor
            noise[index] = floor
        taken = stop
        # Three lines give a sine's exact place, and the curvature that the window alone would give its peak.
        left, right = np.sqrt(lower / peak), np.sqrt(upper / peak)
        offset = min(max(2 * (right - left) / (left + 2 + right), -0.5), 0.5)
        widening = np.log((4 - offset**2) / (1 - offset**2)) / -np.log(min(max(left * right, 1e-9), 0.999))
        components[count, _LINE] = line + offset
        components[count, _POWER] = max(tone, 0.0)
        components[count, _WIDTH] = _HANN_WIDTH * max(np.sqrt(widening) - 1, 0.0)
        count += 1
    return count


@kernel
def _quantile_line(power: np.ndarray, start: int, stop: int, floor: float, target: float) -> float:
    """Where the power above ``floor``, added up from ``start``, first reaches ``target``."""
    total = 0.0
    for line in range(start, stop):
        step = power[line] - floor
        if total + step >= target:
            return line - 0.5 + (target - total) / step
        total += step
    return stop - 1.0


@kernel
def _stands_out(below: np.ndarray, scale: _Scale, line: int) -> bool:
    """Whether the critical band around a line is audible and 7 dB above both of its neighbours."""
    first, second = below[scale.edges[line, 0]], below[scale.edges[line, 1]]
    third, fourth = below[scale.edges[line, 2]], below[scale.edges[line, 3]]
    return third - second > max(_PROMINENT * max(second - first, fourth - third), scale.threshold_pa2[line])


@kernel
def _take_narrow_bands(
    power: np.ndarray, scale: _Scale, below: np.ndarray, noise: np.ndarray, components: np.ndarray, count: int
) -> int:
    """Do the same for narrow bands of noise and gliding tones. Each absorbs the chance peaks within it."""
    line, taken = _FIRST_BAND_LINE, 0
    while line < _STOP_LINE:
        run_start = line
        while line < _STOP_LINE and _stands_out(below, scale, line):
            line += 1
        line += 1
        if line == run_start + 1:
            continue
        centre = (run_start + line) // 2 - 1
        outer_start, start = scale.edges[centre, 0], scale.edges[centre, 1]
        stop, outer_stop = scale.edges[centre, 2], scale.edges[centre, 3]
        if start < taken:
            continue
        total = below[stop] - below[start]
        floor = (below[outer_stop] - below[outer_start] - total) / (outer_stop - outer_start - stop + start)
        total -= floor * (stop - start)
        in_sines = 0.0
        for index in range(count):
            in_sines += components[index, _POWER] if start <= components[index, _LINE] < stop else 0.0
        if total <= 0 or in_sines > _PURE_SHARE * total:
            continue
        for index in range(count):
            if start <= components[index, _LINE] < stop:
                components[index, _POWER] = 0
        for index in range(start, stop):
            noise[index] = floor
        low = _quantile_line(power, start, stop, floor, 0.1 * total)
        high = _quantile_line(power, start, stop, floor, 0.9 * total)
        components[count, _LINE] = (low + high) / 2
        components[count, _POWER] = total
        components[count, _WIDTH] = np.sqrt(max(((high - low) / 0.8) ** 2 - _HANN_SPREAD**2, 0.0))
        count, taken = count + 1, stop
    return count


@kernel
def _tonal_weight(components: np.ndarray, scale: _Scale, noise_below: np.ndarray) -> float:
    """w_T: the components that rise above all masking, weighted for width, frequency and that excess."""
    total = 0.0
    for index in range(len(components)):
        line, power = round(components[index, _LINE]), components[index, _POWER]
        start, stop = scale.edges[line, 1], scale.edges[line, 2]
        masking = noise_below[stop] - noise_below[start] + scale.threshold_pa2[line]
        if power <= masking:
            continue
        amplitude = 0.0
        for other in range(len(components)):
            other_line, other_power = round(components[other, _LINE]), components[other, _POWER]
            if other != index and other_power > 0:
                distance_bark, slope_db = scale.bark[line] - scale.bark[other_line], -27.0
                if distance_bark > 0:
                    level_db = 10 * np.log10(other_power / REFERENCE_PA**2)
                    slope_db = max(24 + 230 / (other_line * LINE_HZ) - 0.2 * level_db, 0.0)
                amplitude += np.sqrt(other_power) * 10 ** (-slope_db * distance_bark / 20)
        excess_db = 10 * np.log10(power / (masking + amplitude**2))
        if excess_db > 0:
            width_bark = components[index, _WIDTH] * (scale.bark[line + 1] - scale.bark[line])
            relative = components[index, _LINE] * LINE_HZ / 700
            for_width = (0.13 / (width_bark + 0.13)) ** (1 / 0.29)
            total += (for_width * (1 - np.exp(-excess_db / 15))) ** 2 / (
                1 + 0.2 * (relative + 1 / relative) ** 2
            )
    return np.sqrt(total)


@kernel
def _separate(
    power: np.ndarray, scale: _Scale, noise: np.ndarray, below: np.ndarray, components: np.ndarray
) -> float:
    count = _take_sines(power, scale, noise, components)
    _accumulate(power, below)
    count = _take_narrow_bands(power, scale, below, noise, components, count)
    _accumulate(noise, below)
    return _tonal_weight(components[:count], scale, below)


@kernel
def _third_octaves(spectra: np.ndarray, response: np.ndarray, out: np.ndarray) -> None:
    for band in range(len(response)):
        for frame in range(len(spectra)):
            total = np.float32(0)
            for line in range(response.shape[1]):
                total += response[band, line] * spectra[frame, line]
            out[frame, band] = total


class TonalityReader:
    def __init__(self, field: str) -> None:
        self._gain = _zwicker.field_gain(field)
        self.tonality = frame_tape("t.u.")

    def __call__(self, power_pa2: np.ndarray) -> None:
        scale, noise_pa2 = _scale(), power_pa2.copy()
        below, components = np.empty(len(FREQUENCY_HZ) + 1), np.empty((_STOP_LINE, 3))
        pairs = zip(power_pa2, noise_pa2, strict=True)
        tonal = np.array([_separate(power, scale, noise, below, components) for power, noise in pairs])
        bands = np.empty((2 * len(tonal), BAND_COUNT))
        _third_octaves(np.concatenate([power_pa2, noise_pa2]), scale.band_response, bands)
        if reason := _zwicker.beyond_the_standard(bands):
            self.tonality.refuse(reason)
        total_sone, noise_sone = _zwicker.outline(_zwicker.core_loudness(bands, self._gain)).reshape(2, -1)
        tonal_share = np.maximum(total_sone - noise_sone, 0) / np.maximum(total_sone, 1e-9)
        self.tonality.append(_TU * tonal**0.29 * tonal_share**0.79)


def tonality(pressure_pa: ArrayLike, sample_rate_hz: float, field: str = "free") -> Trace:
    """Tonality in t.u., at the centres of 250 ms frames that are 125 ms apart."""
    reader = TonalityReader(field)
    run(SpectrumMeter([reader]), pressure_pa, sample_rate_hz)
    return reader.tonality.trace()
