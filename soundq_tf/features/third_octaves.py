"""The third-octave filter bank of ISO 532-1, as convolutions.

The standard runs recursive filters at 48 kHz, which no graph runtime does quickly. Here each filter is its
own impulse response, at a rate that suits its band. A second kernel in quadrature gives the envelope, which
needs far fewer samples than the squared waveform does.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import keras
import numpy as np
from keras import KerasTensor as Tensor
from keras import ops
from scipy.signal import firwin

from soundq_tf.acoustics._filter_bank import BAND_COUNT, CENTRE_HZ
from soundq_tf.acoustics._tables_iso532 import FILTERS
from soundq_tf.features.shapes import SAMPLE_RATE_HZ

STEP_RATE_HZ = 1000
"""Band powers come every millisecond. Every 2 ms would miss the peak of a click by up to 14 % in sone."""
STEP_SAMPLES = SAMPLE_RATE_HZ // STEP_RATE_HZ

_DECIMATION = 4
_ANTI_ALIAS = firwin(41, 1.12 / _DECIMATION, window=("kaiser", 7.5))
_LEAD_CYCLES = 1.5  # the quadrature kernel starts before its impulse
_SMOOTHING_LENGTH = 10  # time constants
_DESIGN_POINTS = 4096
_WIDEST_PRODUCT = 64  # up to so many columns, ONNX Runtime averages fastest by a matrix product


@dataclass(frozen=True)
class BandGroup:
    """Bands that share a convolution, which reads sound at ``rate_hz`` and gives power at ``envelope_hz``.

    Their impulse responses are cut off after so many ``cycles`` of the lowest band.
    """

    bands: range
    rate_hz: int
    envelope_hz: int
    cycles: float = 16


BANK = (
    BandGroup(range(8), 750, 250, cycles=21),  # a door's thump leaves these ringing audibly for longest
    BandGroup(range(8, 14), 3000, 500),
    BandGroup(range(14, 20), 12_000, 1000),
    BandGroup(range(20, 24), 48_000, 2000),
    BandGroup(range(24, 28), 48_000, 4000),
)


@keras.saving.register_keras_serializable("soundq_tf")
class ThirdOctaves(keras.layers.Layer):
    """Turn pascals at 48 kHz, (batch, samples), into the smoothed band powers of ISO 532-1 in Pa².

    One second gives (1000, 28): step k is at k ms, and the bands run from 25 Hz to 12.5 kHz.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32"} | kwargs)  # half precision cannot hold a power in Pa²

    def call(self, pressure_pa: Tensor) -> Tensor:
        return smoothed_powers(pressure_pa)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        batch, samples = input_shape
        return (batch, samples and samples // STEP_SAMPLES, BAND_COUNT)


def smoothed_powers(pressure_pa: Tensor) -> Tensor:
    """Compute what ``ThirdOctaves`` gives."""
    signals = at_lower_rates(pressure_pa)
    steps = ops.shape(pressure_pa)[1] // STEP_SAMPLES
    powers = []
    for group in BANK:
        rate_hz = min(group.envelope_hz, STEP_RATE_HZ)
        power_pa2 = smoothed(envelope_power(signals[group.rate_hz], group, rate_hz), group.bands, rate_hz)
        powers.append(at_rate(power_pa2, rate_hz, STEP_RATE_HZ)[:, :steps])
    return ops.concatenate(powers, axis=-1)


def at_lower_rates(pressure_pa: Tensor) -> dict[int, Tensor]:
    """Give (batch, samples) at 48 kHz, 12 kHz, 3 kHz and 750 Hz, by rate. The lower ones run on a little."""
    signals, rate_hz = {SAMPLE_RATE_HZ: pressure_pa}, SAMPLE_RATE_HZ
    while rate_hz > BANK[0].rate_hz:
        signals[rate_hz // _DECIMATION] = convolve(signals[rate_hz], _ANTI_ALIAS, phases=8, every=_DECIMATION)
        rate_hz //= _DECIMATION
    return signals


def convolve(signal: Tensor, kernel: np.ndarray, phases: int, every: int = 1) -> Tensor:
    """Filter (batch, samples) by a symmetric kernel, with no delay, and keep ``every`` so many samples.

    ``phases`` outputs are computed side by side, since a single one would leave vector registers empty.
    """
    stride = every * phases
    kernels = [np.pad(kernel, (shift, stride - every - shift)) for shift in range(0, stride, every)]
    filtered = correlate(signal, np.transpose(kernels), len(kernel) // 2, stride)
    return ops.reshape(filtered, (ops.shape(filtered)[0], -1))


def envelope_power(signal_pa: Tensor, group: BandGroup, rate_hz: int) -> Tensor:
    """Give the mean square in each band, (batch, steps, bands), ``rate_hz`` times a second."""
    kernels, past = _band_kernels(group)
    squares = ops.square(correlate(signal_pa, kernels, past, group.rate_hz // group.envelope_hz))
    pairs = np.tile(np.eye(len(group.bands), dtype="float32"), (2, 1))
    if group.envelope_hz <= rate_hz:
        return at_rate(ops.matmul(squares, pairs), group.envelope_hz, rate_hz)
    return ops.matmul(at_rate(squares, group.envelope_hz, rate_hz), pairs)


def smoothed(power_pa2: Tensor, bands: range, rate_hz: int) -> Tensor:
    """Pass the ``envelope_power`` of these bands through the standard's three low-passes."""
    constant = rate_hz * 2 / (3 * np.minimum(CENTRE_HZ[bands], 1000))
    age = np.arange(np.ceil(_SMOOTHING_LENGTH * constant.max()), -1, -1)[:, None] / constant
    weights = age**2 * np.exp(-age)
    kernel = (weights / weights.sum(axis=0)).astype("float32")[..., None]
    return ops.depthwise_conv(ops.pad(power_pa2, ((0, 0), (len(kernel) - 1, 0), (0, 0))), kernel)


def at_rate(values: Tensor, rate_hz: int, new_hz: int) -> Tensor:
    """Average or hold (batch, steps, bands) to reach another rate, a whole multiple or fraction of theirs."""
    batch, steps, bands = ops.shape(values)
    if rate_hz > new_hz:
        count = rate_hz // new_hz
        rows = ops.reshape(values[:, : steps // count * count], (batch, -1, count * bands))
        if count * bands > _WIDEST_PRODUCT:
            return ops.mean(ops.reshape(rows, (batch, -1, count, bands)), axis=2)
        return ops.matmul(rows, np.tile(np.eye(bands, dtype="float32") / count, (count, 1)))
    if rate_hz == new_hz:
        return values
    held = ops.concatenate([values] * (new_hz // rate_hz), axis=-1)
    return ops.reshape(held, (batch, -1, bands))


def correlate(signal: Tensor, kernels: np.ndarray, past: int, stride: int) -> Tensor:
    """Slide (taps, outputs) along (batch, samples), with the first ``past`` taps before the moment."""
    padded = ops.pad(signal, ((0, 0), (past, len(kernels) - past + stride)))
    return ops.conv(ops.expand_dims(padded, -1), kernels[:, None].astype("float32"), stride)


@cache
def _band_kernels(group: BandGroup) -> tuple[np.ndarray, int]:
    """Give (taps, 2 * bands), in phase and then in quadrature, and how many of the taps lie in the past."""
    frequency = np.fft.rfftfreq(_DESIGN_POINTS)
    response = _response(frequency * group.rate_hz)[group.bands]
    if group.rate_hz < SAMPLE_RATE_HZ:
        response *= np.sin(np.pi / 2 * np.clip((0.5 - frequency) / 0.15, 0, 1)) ** 2
    cycle = group.rate_hz / CENTRE_HZ[group.bands[0]]
    past, lead = round(group.cycles * cycle), round(_LEAD_CYCLES * cycle)
    age = np.arange(past, -lead - 1, -1)
    fade = np.clip(np.minimum((past + 1 - age) / (0.5 * past), (lead + 1 + age) / lead), 0, 1)
    impulse = np.fft.irfft(np.concatenate([response, 1j * response]))[:, age].T
    kernels = impulse * np.sin(np.pi / 2 * fade[:, None]) ** 2 / np.sqrt(2)
    # Cutting a kernel short lets in a little of the lowest frequencies, which in a car are 60 dB stronger.
    trends = np.vander(np.linspace(-1, 1, len(age)), 3)
    bumps = trends * np.hanning(len(age))[:, None]
    kernels -= bumps @ np.linalg.solve(trends.T @ bumps, trends.T @ kernels)
    # A power is held for a step, or averaged over one, so it is taken at the middle of that.
    ahead = (group.rate_hz / group.envelope_hz - group.rate_hz / STEP_RATE_HZ) / 2
    return kernels, past - round(ahead)


def _response(frequency_hz: np.ndarray) -> np.ndarray:
    """Give the complex response of the filters of Tables A.1 and A.2, (28, frequencies)."""
    delay = np.exp(-2j * np.pi * frequency_hz / SAMPLE_RATE_HZ)
    first, second = FILTERS[:, :6].T.reshape(3, 2, BAND_COUNT, 1).swapaxes(0, 1)
    sections = (1 - delay**2) / (1 - (2 + first) * delay + (1 - second) * delay**2)
    return FILTERS[:, 6:] * sections.prod(axis=0)
