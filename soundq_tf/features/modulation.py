"""Roughness and fluctuation strength from the envelopes of 16 auditory channels, in ``keras.ops``.

Both follow the models of Daniel and Weber and of Osses et al.: the depth of modulation in each auditory
channel counts as far as its neighbours move with it, which in plain noise they do not.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from keras import KerasTensor as Tensor
from keras import ops
from scipy.signal import firwin2

from soundq_tf.acoustics import REFERENCE_PA
from soundq_tf.acoustics import _tables_modulation as tables
from soundq_tf.acoustics._filter_bank import CENTRE_HZ
from soundq_tf.features.third_octaves import at_rate, correlate

ENVELOPE_RATE_HZ = 500
LOWER_SLOPE_DB = 27.0  # per Bark

_CHANNELS_BARK = np.linspace(1.5, 22.5, 16)
_UPPER_SLOPE_DB = 12.0  # that of a tone at 60 dB
_BLOCK_RATE_HZ = 50
# Up to 1.3 kHz a channel is wider than a third octave, and engine orders in different bands beat in it.
_FILTERED_CHANNELS, _FILTER_RATE_HZ, _FILTER_TAPS = 7, 3000, 97
_FILTER_DELAY = 4  # samples, about that of the third octaves beside them
_TINY = 1e-6

# These pick each channel's neighbours. A channel at an end has the same one on both sides.
_NEXT, _PREVIOUS = (np.eye(len(_CHANNELS_BARK), k=offset, dtype="float32") for offset in (-1, 1))
_NEXT[-2, -1] = _PREVIOUS[0, 0] = 1


@dataclass(frozen=True)
class Sensation:
    """The constants of one model, tuned to ``acoustics`` on simulated sounds and the design events."""

    gain: float
    lowest_hz: float  # of the modulation
    highest_hz: float
    full_depth: float  # at which a channel saturates
    depth_power: float
    correlation_power: float
    tilt: float  # a factor on the weights of the highest channels over the lowest
    sum_power: float
    chance: float  # the correlation that a channel of plain noise has


ROUGHNESS = Sensation(
    gain=0.878,
    lowest_hz=33,
    highest_hz=240,
    full_depth=0.65,
    depth_power=3.12,
    correlation_power=1.76,
    tilt=0.49,
    sum_power=0.88,
    chance=0.03,
)
FLUCTUATION = Sensation(
    gain=1.04,
    lowest_hz=1.03,
    highest_hz=12.6,
    full_depth=0.865,
    depth_power=3.6,
    correlation_power=1.1,
    tilt=1.64,
    sum_power=0.526,
    chance=0.001,
)


def roughness(envelope: Tensor) -> Tensor:
    """Turn ``channel_envelopes`` into asper: 200 ms frames, 100 ms apart."""
    moments = at_rate(
        _moments(envelope, ROUGHNESS, ENVELOPE_RATE_HZ, taps=25), ENVELOPE_RATE_HZ, _BLOCK_RATE_HZ
    )
    window = np.blackman(21)[1::2] ** 2
    return _strength(_filtered(moments, window / window.sum(), stride=5), ROUGHNESS, tables.ROUGHNESS_WEIGHT)


def fluctuation(envelope: Tensor) -> Tensor:
    """Turn the same into vacil in 2 s frames, every 200 ms. A shorter sound is one frame."""
    step, taper = ENVELOPE_RATE_HZ // _BLOCK_RATE_HZ, np.hanning(33)[1:-1]  # or engine beats would alias
    envelope = _filtered(ops.pad(envelope, ((0, 0), (10, 15), (0, 0)), "reflect"), taper / taper.sum(), step)
    moments = _moments(envelope, FLUCTUATION, _BLOCK_RATE_HZ, taps=49)
    blocks, window = ops.shape(moments)[1], 2 * _BLOCK_RATE_HZ
    padded = ops.pad(moments, ((0, 0), (0, ops.maximum(window - blocks, 0)), (0, 0)))
    means = ops.average_pool(at_rate(padded, _BLOCK_RATE_HZ, 5), 10, 1)
    filled = ops.cast(ops.minimum(blocks, window), "float32") / window
    return _strength(means / filled, FLUCTUATION, tables.FLUCTUATION_WEIGHT)


def channel_envelopes(signals: Mapping[int, Tensor], power_pa2: Tensor) -> Tensor:
    """Give amplitudes over each channel's threshold, from ``at_lower_rates`` and unsmoothed band powers."""
    low_bark, high_bark = np.split(_CHANNELS_BARK, [_FILTERED_CHANNELS])
    frequency_hz = np.fft.rfftfreq(1024, 1 / _FILTER_RATE_HZ)
    response = np.sqrt(2 * _power_gains(frequency_hz, low_bark, half_width_bark=0.5))
    impulse = np.fft.ifft(response, 1024, axis=0)[np.arange(_FILTER_TAPS) - _FILTER_TAPS // 2]
    kernels = np.hstack([impulse.real, impulse.imag]) * np.hanning(_FILTER_TAPS + 2)[1:-1, None]
    past, stride = _FILTER_TAPS // 2 + _FILTER_DELAY, _FILTER_RATE_HZ // ENVELOPE_RATE_HZ
    squares = ops.square(correlate(signals[_FILTER_RATE_HZ], kernels, past, stride))
    in_phase, quadrature = ops.split(squares[:, : ops.shape(power_pa2)[1]], 2, axis=-1)
    high = ops.matmul(power_pa2, _power_gains(CENTRE_HZ, high_bark, half_width_bark=0.7).astype("float32"))
    return ops.sqrt(ops.concatenate([in_phase + quadrature, high], axis=-1) + 1)


def _power_gains(frequency_hz: np.ndarray, channels_bark: np.ndarray, half_width_bark: float) -> np.ndarray:
    """Give (frequencies, channels): what one Pa² excites, as a multiple of the channel's threshold."""
    bark = np.interp(frequency_hz, *tables.BARK)[:, None]
    above = bark - channels_bark
    loss_db = LOWER_SLOPE_DB * (above - half_width_bark).clip(0)
    loss_db += _UPPER_SLOPE_DB * (-above - half_width_bark).clip(0)
    # Sound below 200 Hz is far less audible than the channel that it falls into.
    own_db, channel_db = (np.interp(z, *tables.THRESHOLD_IN_QUIET) for z in (bark, channels_bark))
    loss_db += np.maximum(own_db, channel_db)
    return 10 ** (-loss_db.clip(max=200) / 10) / REFERENCE_PA**2


def _moments(envelope: Tensor, model: Sensation, rate_hz: int, taps: int) -> Tensor:
    """Give the envelope, its squared ripple, and that ripple times the next channel's, side by side."""
    modulation_hz = np.linspace(0, rate_hz / 2, 257)
    gain = (1 + (model.lowest_hz / modulation_hz.clip(_TINY)) ** 4) * (
        1 + (modulation_hz / model.highest_hz) ** 4
    )
    kernel = firwin2(taps, modulation_hz, gain**-0.5, fs=rate_hz)
    kernel -= kernel.sum() * np.hanning(taps) / np.hanning(taps).sum()
    ripple = _filtered(ops.pad(envelope, ((0, 0), (taps // 2, taps // 2), (0, 0)), "reflect"), kernel)
    neighbour = ops.matmul(ripple, _NEXT)
    return ops.concatenate([envelope, ops.square(ripple), ripple * neighbour], axis=-1)


def _strength(moments: Tensor, model: Sensation, weight_by_bark: np.ndarray) -> Tensor:
    mean, variance, covariance = ops.split(moments, 3, axis=-1)
    variance += _TINY * ops.square(mean)
    correlation = ops.relu(covariance) / ops.sqrt(variance) / ops.sqrt(ops.matmul(variance, _NEXT))
    shared = correlation * ops.matmul(correlation, _PREVIOUS) * (1 - model.chance) + model.chance
    depth = ops.tanh(ops.sqrt(variance) / (model.full_depth * mean))
    weight = np.interp(_CHANNELS_BARK, *weight_by_bark) * model.tilt ** (_CHANNELS_BARK / 24 - 0.5)
    specific = ops.power(depth, model.depth_power) * ops.power(shared, model.correlation_power)
    return model.gain * ops.power(
        ops.sum(weight.astype("float32") * specific, axis=-1) + 1e-12, model.sum_power
    )


def _filtered(values: Tensor, kernel: np.ndarray, stride: int = 1) -> Tensor:
    """Slide one kernel along each channel of (batch, steps, channels)."""
    kernels = np.tile(kernel[:, None, None], (1, values.shape[-1], 1))
    return ops.depthwise_conv(values, kernels.astype("float32"), stride)
