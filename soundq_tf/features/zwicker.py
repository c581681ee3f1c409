"""The steps of ISO 532-1 from band powers to loudness, in ``keras.ops`` and with no loop over time.

Tensors here have time last, (batch, bands, steps), so that each operation runs along contiguous rows.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from keras import KerasTensor as Tensor
from keras import ops

from soundq_tf.acoustics import _zwicker as iso

BAND_EDGES_BARK = np.append(0, iso._BAND_END_BARK)
"""Of the 20 critical bands, and of a 21st that has only the slopes of the others."""

_LOW_BANDS = iso._LOW_BANDS
_LOW_GROUPS = np.repeat(np.eye(3), (6, 3, 2), axis=1)
_RANGE_BLEND = 0.05  # of a range's top: the standard's steps become ramps, so that loudness is continuous

# Clause 6.3. The short constant is the standard's 5 ms, less what its slow memory draws meanwhile.
_SHORT_S, _LONG_S, _MEMORY_S = 0.0046, 0.015, 0.075
_WEIGHTING = ((0.47, 0.0035), (0.53, 0.070))  # shares and time constants
_FORGOTTEN = 6.5  # time constants, after which 0.15 % is left

# Table A.9 as curves: the height of a slope against its reach, the distance in Bark at which it would be 0.
_HEIGHTS = iso._RANGE_FOOT[::-1]
_ALIKE = (slice(0, 2), slice(2, 3), slice(3, 4), slice(4, 5), slice(5, 21))  # bands that share a curve
_WIDTHS = np.diff(BAND_EDGES_BARK)
_GAUSS_POINTS = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)


def core_loudness(power_pa2: Tensor, field: str) -> Tensor:
    """Give the loudness at the core of each critical band, (batch, 20, steps) in sone/Bark, from 28 bands."""
    low = power_pa2[:, :_LOW_BANDS]
    tops, factors = iso._RANGE_TOP_PA2[:-1, :_LOW_BANDS], iso._RANGE_FACTOR[:, :_LOW_BANDS]
    passed = ops.clip(
        ops.expand_dims(low, 1) * column(1 / (_RANGE_BLEND * tops)) + (0.5 - 1 / _RANGE_BLEND), 0, 1
    )
    low *= column(factors[0]) + ops.sum(passed * column(np.diff(factors, axis=0)), axis=1)
    critical = ops.concatenate([mix_bands(_LOW_GROUPS, low), power_pa2[:, _LOW_BANDS:]], axis=1)
    excitation = ops.maximum(0.75 + critical * column(iso.field_gain(field) * iso._BANDWIDTH_FACTOR), 1)
    core = column(iso._CORE_SCALE) * (ops.sqrt(ops.sqrt(excitation)) - 1)
    lowest = core[:, :1] * ops.minimum(0.4 + 0.32 * ops.power(core[:, :1] + 1e-9, 0.2), 1)
    return ops.concatenate([lowest, core[:, 1:]], axis=1)


def decay(core: Tensor, step_s: float) -> Tensor:
    """Let core loudness fall as hearing does: quickly down to a slow memory of itself, and then slowly.

    In the standard's network the memory is a low-pass that the output drags down when it falls below it.
    That is a plain low-pass, less the decaying peaks of its excess over the output. The output is not known
    yet, so its slowest possible fall stands in for it there.
    """
    quick = _peaks(core, step_s / _SHORT_S)
    charge = _low_pass(quick, step_s / _MEMORY_S)
    memory = charge - _peaks(ops.relu(charge - _peaks(core, step_s / _LONG_S)), step_s / _MEMORY_S)
    return ops.maximum(quick, _peaks(ops.minimum(memory, quick), step_s / _LONG_S))


def band_loudness(core: Tensor) -> Tensor:
    """Add the upper masking slopes, and give the area in each of the 21 bands in sone."""
    areas = []
    for outline in _outlines(core):
        widths_bark = column(_WIDTHS[outline.bands])
        fall = ops.minimum(outline.entering - outline.own, widths_bark)
        first, second = (outline.height(outline.entering - float(point) * fall) for point in _GAUSS_POINTS)
        areas.append(outline.core * widths_bark + ((first + second) / 2 - outline.core) * fall)
    return ops.concatenate(areas, axis=1)


def specific_loudness(core: Tensor) -> Tensor:
    """Add the upper masking slopes, and give (batch, 240, steps) in sone/Bark, at 0.1 to 24 Bark."""
    parts = []
    for outline in _outlines(core):
        edges_bark = BAND_EDGES_BARK[outline.bands.start : outline.bands.stop + 1]
        bark = iso.BARK[(edges_bark[0] < iso.BARK) & (edges_bark[-1] >= iso.BARK)]
        band = np.searchsorted(edges_bark, bark) - 1
        fallen = ops.take(outline.entering, band, axis=1) - column(bark - edges_bark[band])
        parts.append(outline.height(ops.maximum(fallen, ops.take(outline.own, band, axis=1))))
    return ops.concatenate(parts, axis=1)


def weight_in_time(total_sone: Tensor, step_s: float) -> Tensor:
    """Mix a 3.5 ms and a 70 ms low-pass of (batch, steps)."""
    total_sone = ops.expand_dims(total_sone, 1)
    between = (total_sone + _shifted(total_sone, 1, axis=2)) / 2
    quick, slow = (share * _low_pass(between, step_s / constant_s) for share, constant_s in _WEIGHTING)
    return ops.squeeze(quick + slow, 1)


def column(values: np.ndarray) -> np.ndarray:
    """Shape a value for each band so that it applies along time."""
    return values.astype("float32")[..., None]


def mix_bands(weights: np.ndarray, values: Tensor) -> Tensor:
    """Apply (outputs, bands) weights to (batch, bands, steps)."""
    return ops.matmul(weights.astype("float32")[None], values)


class _Outline(NamedTuple):
    """Of some bands whose slopes fall alike."""

    bands: slice
    slopes: np.ndarray
    core: Tensor
    own: Tensor  # the reach of the slope that starts at a band's core
    entering: Tensor  # the reach of the highest slope at the band's lower edge, and no less than its own

    def height(self, reach_bark: Tensor) -> Tensor:
        reaches_bark = np.append(0, np.cumsum(np.diff(_HEIGHTS) / self.slopes[:-1]))
        return _broken_line(reach_bark, reaches_bark, self.slopes)


def _outlines(core: Tensor) -> Iterator[_Outline]:
    """Measured by their reach, slopes on one curve fall alike. So their outline is a running maximum."""
    core = ops.pad(core, ((0, 0), (1, 1), (0, 0)))
    below = core[:, :1]  # the height at the lower edge of the next bands
    for bands in _ALIKE:
        slopes, tops = iso._SLOPE[bands.stop - 1, ::-1], np.append(0, np.cumsum(_WIDTHS[bands]))
        cores = core[:, bands.start + 1 : bands.stop + 1]
        reach = _broken_line(ops.concatenate([below, cores], axis=1), _HEIGHTS, 1 / slopes)
        foot = reach + column(tops)
        for shift in 2 ** np.arange(int(np.ceil(np.log2(len(tops))))):
            foot = ops.maximum(foot, _shifted(foot, int(shift), axis=1))
        leaving, own = foot - column(tops), reach[:, 1:]
        yield (outline := _Outline(bands, slopes, cores, own, ops.maximum(leaving[:, :-1], own)))
        if bands != _ALIKE[-1]:
            below = outline.height(leaving[:, -1:])


def _broken_line(values: Tensor, knots: np.ndarray, slopes: np.ndarray) -> Tensor:
    """Evaluate the line that starts at the origin, its first knot, and leaves each knot with its slope."""
    capped = ops.minimum(ops.reshape(values, (1, -1)), column(np.append(knots[1:], np.inf)))
    line = ops.matmul(-np.diff(slopes, append=0).astype("float32")[None], capped)
    return ops.reshape(line, ops.shape(values))


def _peaks(values: Tensor, rate: float) -> Tensor:
    """Follow each peak, and fall from it by ``exp(-rate)`` a step."""
    return _scan(values, rate, ops.maximum)


def _low_pass(values: Tensor, rate: float) -> Tensor:
    return _scan(values * float(-np.expm1(-rate)), rate, ops.add)


def _scan(values: Tensor, rate: float, combine: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """Solve ``y[n] = combine(x[n], y[n - 1] * exp(-rate))``, doubling the span of the past in each pass."""
    shift = 1
    while shift * rate < _FORGOTTEN:
        values = combine(values, _shifted(values, shift, axis=2) * float(np.exp(-shift * rate)))
        shift *= 2
    return values


def _shifted(values: Tensor, shift: int, axis: int) -> Tensor:
    """Move values up along an axis, and fill with zeros."""
    padded = ops.pad(values, [(shift * (index == axis), 0) for index in range(3)])
    return padded[:, :-shift] if axis == 1 else padded[:, :, :-shift]
