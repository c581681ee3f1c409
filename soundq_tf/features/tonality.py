"""Tonality after Aures, in ``keras.ops``, for steady tones and for those that sweep.

As in ``acoustics``, a tone is a peak that stands 7 dB above the lines around it, or a critical band that
stands above its neighbours. That needs windows of 256 ms, in which a sweep smears into a band of noise.
Windows of 43 ms follow a sweep, but take the ring of a click for a tone too. So they count where they hear
more, and only if that holds for 0.9 s.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from keras import KerasTensor as Tensor
from keras import ops

from soundq_tf.acoustics import _tables_modulation as tables
from soundq_tf.acoustics._tonality import _PROMINENT
from soundq_tf.features.modulation import LOWER_SLOPE_DB
from soundq_tf.features.spectra import power_spectrum

_FRAME_MS, _HELD_FRAMES = 128, 7
_CHANNELS_BARK = np.arange(1, 48) / 2  # each is 1 Bark wide
_CHANNELS_HZ = np.interp(_CHANNELS_BARK, *tables.BARK[::-1])
_THRESHOLD = 10 ** (np.interp(_CHANNELS_BARK, *tables.THRESHOLD_IN_QUIET) / 10).astype("float32")
_ABOVE_BARK = _CHANNELS_BARK - _CHANNELS_BARK[:, None]
_DECIBELS = float(10 / np.log(10))
_LOWEST_HZ, _HIGHEST_HZ, _LOWEST_WHINE_HZ = 20, 14_000, 800
_TINY = 1e-6


class _Window(NamedTuple):
    rate_hz: int
    samples: int
    channels: slice


_LONG = _Window(12_000, 3072, slice(0, 35))  # up to 4.4 kHz. Above that, the short one resolves enough
_SHORT = _Window(48_000, 2048, slice(10, 47))  # from 510 Hz

# Aures's weights for a tone's pitch and its width in Bark, and his exponents.
_PITCH_WEIGHT = 1 / (1 + 0.2 * (_CHANNELS_HZ / 700 + 700 / _CHANNELS_HZ) ** 2)
_HALF_WIDTH_BARK, _WEIGHT_POWER, _SHARE_POWER = 0.13, 0.29, 0.79

# These are fitted to ``acoustics``, on the simulated sounds and the design events of tools/study_sounds.py.
_GAIN = 1.147
_BAND_PROMINENCE = 4.6  # over the stronger neighbour
_PURITY = 0.49  # the share of a lone tone that its strongest line holds
_TONE_LINES = 5.5  # the width that a band may have and count as pure
_MASKING_SLOPE_DB, _EXCITATION_SLOPE_DB = 10.5, 15.0  # per Bark upward: for other tones, and for loudness
_MASKING_GAIN = 2.2  # other tones mask by the sum of their amplitudes, which is more than that of powers
_ONSET_DB = 0.3  # how gradually a tone starts to count as it rises above its masking


class Tonality(NamedTuple):
    """By (batch, frames). ``whine_db`` is how far the clearest tone above 800 Hz lifts its critical band."""

    tonality_tu: Tensor
    whine_db: Tensor


def tonality(signals: Mapping[int, Tensor], start_ms: int, milliseconds: Tensor) -> Tonality:
    """Analyse part of the signals that ``third_octaves.at_lower_rates`` gives, in frames of 128 ms."""
    long, short = (
        _channels(_spectra(signals[window.rate_hz], window, start_ms, milliseconds // _FRAME_MS), window)
        for window in (_LONG, _SHORT)
    )
    first, last = _SHORT.channels.start, _LONG.channels.stop
    steady = ops.concatenate([long, short[:, :, :, last - first :]], axis=-1)
    sweeping = ops.concatenate([long[:, :, :, :first], short], axis=-1)
    tonality_tu, excess_db = _aures(*ops.unstack(ops.stack([steady, sweeping], axis=1), 4, axis=2))

    held_tu = -ops.max_pool(-tonality_tu[:, 1, :, None], _HELD_FRAMES, 1, "same")[:, :, 0]
    clearest_db = ops.max(excess_db[:, 1, :, int(np.searchsorted(_CHANNELS_HZ, _LOWEST_WHINE_HZ)) :], axis=-1)
    return Tonality(
        ops.maximum(tonality_tu[:, 0], held_tu), _DECIBELS * ops.softplus(clearest_db / _DECIBELS)
    )


def _spectra(signal_pa: Tensor, window: _Window, start_ms: int, frames: Tensor) -> Tensor:
    """Give (batch, frames, lines), from a window at the middle of each frame."""
    hop = _FRAME_MS * window.rate_hz // 1000
    start = start_ms * window.rate_hz // 1000 + (hop - window.samples) // 2
    return power_spectrum(
        signal_pa[:, start : start + (frames - 1) * hop + window.samples], window.samples, hop
    )


def _channels(spectra: Tensor, window: _Window) -> Tensor:
    """Give (batch, 4, frames, channels): the power of all, of sines and of the strongest; the width."""
    line_hz, centres_bark = window.rate_hz / window.samples, _CHANNELS_BARK[window.channels]
    low_hz, high_hz = (np.interp(centres_bark + side, *tables.BARK[::-1]) for side in (-0.5, 0.5))
    lines = np.arange(np.ceil(max(low_hz[0], _LOWEST_HZ) / line_hz), min(high_hz[-1], _HIGHEST_HZ) / line_hz)
    power, sines = _sines(spectra[:, :, int(lines[0]) - 4 : int(lines[-1]) + 5])

    bark = np.interp(lines * line_hz, *tables.BARK)
    both = ops.stack([power, sines], axis=1)
    if bark[0] < 1:  # the lowest lines are far less audible than the channel that they fall into
        threshold = 10 ** (np.interp(bark.clip(max=1), *tables.THRESHOLD_IN_QUIET) / 10)
        both *= (threshold[-1] / threshold).astype("float32")
    inside = (np.abs(bark[:, None] - centres_bark) < 0.5).astype("float32")
    band, tonal = ops.unstack(ops.matmul(both, inside), 2, axis=1)
    band_squares, tonal_squares = ops.unstack(ops.matmul(ops.square(both), inside), 2, axis=1)
    # The squares tell how many lines share the power.
    strongest = ops.minimum(tonal_squares / (_PURITY * tonal + _TINY), tonal)
    width_lines = ops.relu(band / (band_squares / (band + _TINY) + _TINY) - _TONE_LINES)
    width_bark = width_lines * (line_hz / (high_hz - low_hz)).astype("float32")
    return ops.stack([band, tonal, strongest, width_bark], axis=1)


def _sines(power: Tensor) -> tuple[Tensor, Tensor]:
    """Give all but four lines at either end, and the part of each that belongs to a prominent peak."""
    pairs = ops.maximum(power[:, :, 1:], power[:, :, :-1])
    below, above = pairs[:, :, :-5], pairs[:, :, 5:]  # two and three lines away
    power = power[:, :, 3:-3]
    peak = ops.clip(power / (ops.maximum(below, above) * (0.4 * _PROMINENT) + _TINY) - 2, 0, 1)
    near_peak = ops.maximum(ops.maximum(peak[:, :, :-2], peak[:, :, 2:]), peak[:, :, 1:-1])
    return power[:, :, 1:-1], near_peak * ops.relu(power - ops.minimum(below, above))[:, :, 1:-1]


def _aures(band: Tensor, tonal: Tensor, strongest: Tensor, width_bark: Tensor) -> tuple[Tensor, Tensor]:
    """Weigh how audible the tones are, and how much of the loudness is theirs. Give their excess too."""
    noise = ops.relu(band - tonal)
    lower, upper = (ops.matmul(band, _neighbours(side)) for side in (-1, 1))
    prominence = (band + 1e-3) / (_BAND_PROMINENCE * ops.maximum(lower, upper) + _THRESHOLD)
    narrow = ops.sigmoid(4 * ops.log(prominence)) * (_CHANNELS_BARK >= 1.5).astype("float32")
    noise -= narrow * ops.relu(noise - (lower + upper) / 2)
    tonal = band - noise
    strongest += narrow * (tonal - strongest)

    others = ops.matmul(tonal, _MASKING_GAIN * _spread(_MASKING_SLOPE_DB) * (np.abs(_ABOVE_BARK) >= 1))
    masking = noise + ops.relu(tonal - strongest) + others + 1e-5 * band + _THRESHOLD
    excess_db = _DECIBELS * ops.log(ops.relu(strongest) / masking + _TINY)
    audibility = 1 - ops.exp(ops.softplus(excess_db / _ONSET_DB) * (-_ONSET_DB / 15))
    audibility *= 1 + narrow * (ops.power(1 + width_bark / _HALF_WIDTH_BARK, -1 / _WEIGHT_POWER) - 1)
    weight = ops.sum((_PITCH_WEIGHT / 2).astype("float32") * ops.square(audibility), axis=-1)

    sone, noise_sone = (
        _loudness(ops.matmul(power, _spread(_EXCITATION_SLOPE_DB))) for power in (band, noise)
    )
    share = ops.relu(sone - noise_sone) / (sone + 0.01)
    strength = ops.power(weight + 1e-12, _WEIGHT_POWER / 2) * ops.power(share + _TINY, _SHARE_POWER)
    return _GAIN * strength, excess_db


def _neighbours(side: int) -> np.ndarray:
    """Pick the channel 1 Bark to this side of each, or at the ends to the other."""
    own = np.arange(len(_CHANNELS_BARK))
    picked = np.where(np.isin(own + 2 * side, own), own + 2 * side, own - 2 * side)
    return (own[:, None] == picked).astype("float32")


def _spread(upper_slope_db: float) -> np.ndarray:
    """Give the share of each channel's power that excites each other. Every line is in two channels."""
    loss_db = np.maximum(upper_slope_db * _ABOVE_BARK, -LOWER_SLOPE_DB * _ABOVE_BARK)
    return (10 ** (-loss_db.clip(max=200) / 10) / 2).astype("float32")


def _loudness(excitation: Tensor) -> Tensor:
    """Add up Zwicker's specific loudness over channels half a Bark apart."""
    specific = ops.relu(ops.sqrt(ops.sqrt(0.75 + 0.25 / _THRESHOLD * excitation)) - 1)
    return ops.sum(0.0635 / 2 * _THRESHOLD**0.25 * specific, axis=-1)
