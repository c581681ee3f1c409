"""The 28 third-octave filters of ISO 532-1, which also serve the band levels and the speech indices."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.acoustics._compiled import kernel, load, store, zeros_for
from soundq_tf.acoustics._stream import RATE_HZ, Framer, run
from soundq_tf.acoustics._tables_iso532 import FILTERS, THIRD_OCTAVES_HZ
from soundq_tf.acoustics._trace import BandTrace
from soundq_tf.errors import InputError

BAND_COUNT = len(THIRD_OCTAVES_HZ)
CENTRE_HZ = 1000 * 10 ** ((np.arange(BAND_COUNT) - 16) / 10)
UPPER_EDGE_HZ = CENTRE_HZ * 10**0.05
STEP = 24  # samples from one band power to the next
STEP_S = STEP / RATE_HZ
STEPS_PER_VALUE = 4  # Loudness is reported every 2 ms.

_VECTORS = BAND_COUNT // 4
# Table A.1: the reference denominator is 1 - 2/z + 1/z². These are -a1 and -a2 of each section in turn.
_FEEDBACK = FILTERS[:, :6].T + np.tile([2, -1], 3)[:, None]
_POWER_GAIN = FILTERS[:, 6] ** 2
_SMOOTHING = np.exp(-1.5 * np.minimum(CENTRE_HZ, 1000) / RATE_HZ)
_COEFFICIENTS = np.vstack([_FEEDBACK, _SMOOTHING, _POWER_GAIN * (1 - _SMOOTHING) ** 3, _POWER_GAIN / STEP])
_COEFFICIENTS = np.ascontiguousarray(_COEFFICIENTS)
# The standard keeps samples 0, 24, 48 … Delaying the input makes each the last of its step.
_HISTORY = 6 + STEP - 1


@kernel
def _filter(
    samples: np.ndarray, table: np.ndarray, state: np.ndarray, smoothed: np.ndarray, mean_square: np.ndarray
) -> None:
    # In every band the three numerators multiply to (1 - 1/z²)³, so that part is done once. The offset keeps
    # silence from decaying to subnormal numbers, on which some processors crawl.
    drive = np.empty(len(smoothed) * STEP)
    for n in range(len(drive)):
        drive[n] = samples[n + 6] - samples[n] + 3 * (samples[n + 2] - samples[n + 4])
        drive[n] = drive[n] if drive[n] != 0 else 1e-40
    for bands in range(_VECTORS):
        a1, a2 = load(table, bands), load(table, _VECTORS + bands)
        b1, b2 = load(table, 2 * _VECTORS + bands), load(table, 3 * _VECTORS + bands)
        c1, c2 = load(table, 4 * _VECTORS + bands), load(table, 5 * _VECTORS + bands)
        pole = load(table, 6 * _VECTORS + bands)
        saved = state[bands]
        x1, x2, y1, y2 = load(saved, 0), load(saved, 1), load(saved, 2), load(saved, 3)
        z1, z2, low1, low2 = load(saved, 4), load(saved, 5), load(saved, 6), load(saved, 7)
        low3 = load(saved, 8)
        for step in range(len(smoothed)):
            total = zeros_for(table)
            for n in range(STEP):
                x1, x2 = drive[np.uintp(step * STEP + n)] + a2 * x2 + a1 * x1, x1
                y1, y2 = x1 + b2 * y2 + b1 * y1, y1
                z1, z2 = y1 + c2 * z2 + c1 * z1, z1
                square = z1 * z1
                total += square
                low1 = pole * low1 + square
                low2 = pole * low2 + low1
                low3 = pole * low3 + low2
            store(smoothed, step * _VECTORS + bands, low3 * load(table, 7 * _VECTORS + bands))
            store(mean_square, step * _VECTORS + bands, total * load(table, 8 * _VECTORS + bands))
        for index, value in enumerate((x1, x2, y1, y2, z1, z2, low1, low2, low3)):
            store(saved, index, value)


@dataclass(frozen=True)
class BandPowers:
    """Squared band pressures in Pa², each ``(steps, 28)`` at 2 kHz."""

    smoothed: np.ndarray  # by the three low-passes of ISO 532-1
    mean_square: np.ndarray  # the plain mean over each step


class FilterBank:
    """Filters a 48 kHz stream, in whole multiples of 2 ms."""

    def __init__(self) -> None:
        hop = STEP * STEPS_PER_VALUE
        self._framer = Framer(hop + _HISTORY, hop)
        self._framer.span(np.zeros(_HISTORY), last=False)
        self._state = np.zeros((_VECTORS, 9, 4))

    def powers(self, pressure_pa: np.ndarray) -> BandPowers:
        samples = self._framer.span(pressure_pa, last=False)
        shape = (max(len(samples) - _HISTORY, 0) // STEP, BAND_COUNT)
        powers = BandPowers(np.empty(shape), np.empty(shape))
        _filter(samples, _COEFFICIENTS, self._state, powers.smoothed, powers.mean_square)
        return powers


def power_response(frequency_hz: np.ndarray) -> np.ndarray:
    """The squared magnitude of each filter, ``(28, frequencies)``."""
    delay = np.exp(-2j * np.pi * frequency_hz / RATE_HZ)
    response = _POWER_GAIN[:, None] * np.abs(1 - delay**2) ** 6
    for first, second in _FEEDBACK.reshape(3, 2, BAND_COUNT, 1):
        response /= np.abs(1 - first * delay - second * delay**2) ** 2
    return response


def bands_within(sample_rate_hz: float) -> int:
    """How many of the bands lie wholly below half the sample rate."""
    return int(np.searchsorted(UPPER_EDGE_HZ, sample_rate_hz / 2))


class _Collector:
    def __init__(self) -> None:
        self._bank = FilterBank()
        self.pieces: list[np.ndarray] = []

    def feed(self, pressure_pa: np.ndarray, last: bool) -> None:
        self.pieces.append(self._bank.powers(pressure_pa).smoothed)


def band_powers(pressure_pa: ArrayLike, sample_rate_hz: float) -> BandTrace:
    """The smoothed third-octave powers from which ISO 532-1 computes loudness: ``(steps, 28)`` Pa² at 2 kHz.

    Edit them, for instance by subtracting a background, and pass them to ``loudness_from_band_powers``.
    """
    collector = _Collector()
    run(collector, pressure_pa, sample_rate_hz)
    power_pa2 = np.concatenate(collector.pieces)
    if not len(power_pa2):
        raise InputError("At least 0.002 s of sound is needed.")
    return BandTrace(STEP_S * np.arange(len(power_pa2)), power_pa2, "Pa²", THIRD_OCTAVES_HZ.copy(), "Hz")


class _Averager:
    def __init__(self, skip_s: float) -> None:
        self._bank = FilterBank()
        self._skip = round(skip_s / STEP_S)
        self.total, self.steps = np.zeros(BAND_COUNT), 0

    def feed(self, pressure_pa: np.ndarray, last: bool) -> None:
        mean_square = self._bank.powers(pressure_pa).mean_square
        used = mean_square[self._skip :]
        self._skip -= len(mean_square) - len(used)
        self.total += used.sum(axis=0)
        self.steps += len(used)


def mean_band_powers(pressure_pa: ArrayLike, sample_rate_hz: float, skip_s: float) -> np.ndarray:
    """The mean square in each of the 28 bands, in Pa², leaving out the first ``skip_s``."""
    if not 0 <= skip_s < np.inf:
        raise InputError(f"skip_s must be 0 or more seconds, not {skip_s}.")
    averager = _Averager(skip_s)
    run(averager, pressure_pa, sample_rate_hz)
    if not averager.steps:
        raise InputError(f"At least {skip_s + 0.002:.3g} s of sound is needed.")
    return averager.total / averager.steps
