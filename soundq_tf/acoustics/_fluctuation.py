"""Fluctuation strength after Osses, García & Kohlrausch (2016), with a correction for broadband sounds."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.acoustics import _excitation as excitation
from soundq_tf.acoustics._compiled import kernel, load, store, zeros_for
from soundq_tf.acoustics._filters import butterworth
from soundq_tf.acoustics._lane_fft import LANES
from soundq_tf.acoustics._stream import RATE_HZ, Framer, run
from soundq_tf.acoustics._tables_modulation import FLUCTUATION_EAR_GAIN, FLUCTUATION_WEIGHT
from soundq_tf.acoustics._trace import Tape, Trace

_FRAME_S, _HOP_S, _RAMP_S = 2.0, 0.2, 0.05
_LENGTH = round(_FRAME_S * RATE_HZ)
_POINTS = 512  # in each envelope
_BAND_PASS = np.vstack(
    [
        butterworth(2, 1.3631, _POINTS / _FRAME_S, high=True),
        butterworth(4, 13.4349, _POINTS / _FRAME_S, high=False),
    ]
)
_WEIGHT = np.interp(excitation.CHANNEL_BARK, *FLUCTUATION_WEIGHT)[:, None]
_VACIL = 0.249

# Two departures from the paper. It adds up its channels, and so reads twice what listeners report for
# modulated noise, which fills them all. Here the sum grows only with the root of their number, beyond as
# many as the reference tone excites.
_TONE_CHANNELS = 10.0
# And it holds each 0.5 Hz line to the threshold in quiet, which silences a plainly audible noise of 35 dB.
# Here a noise is heard down to the same level as in the roughness model, whose lines are ten times as wide.
_NOISE_MARGIN_DB = 10.0


class _Model(NamedTuple):
    window: np.ndarray
    lines: excitation.Lines


@cache
def _model(broadband_correction: bool) -> _Model:
    ramp = np.hanning(2 * round(_RAMP_S * RATE_HZ) + 1)[: round(_RAMP_S * RATE_HZ)]
    window = np.concatenate([ramp, np.ones(_LENGTH - 2 * len(ramp)), ramp[::-1]])
    margin_db = _NOISE_MARGIN_DB if broadband_correction else 0.0
    lines = excitation.spectral_lines(_LENGTH, 1.0, FLUCTUATION_EAR_GAIN, margin_db)
    return _Model(window.astype(np.float32), lines)


@kernel
def _band_pass(envelopes: np.ndarray, sections: np.ndarray, means: np.ndarray) -> None:
    """Note each envelope's mean, and filter the remainder in place from rest. Leave it with no mean."""
    for channel in range(len(envelopes)):
        envelope, mean = envelopes[channel], zeros_for(envelopes)
        for point in range(_POINTS):
            mean += load(envelope, point) * (1 / _POINTS)
        store(means, channel, mean)
        offset = mean
        for section in range(len(sections)):
            b0, b1, b2 = sections[section, 0], sections[section, 1], sections[section, 2]
            a1, a2 = sections[section, 3], sections[section, 4]
            x1 = x2 = y1 = y2 = mean = zeros_for(envelopes)
            for point in range(_POINTS):
                x = load(envelope, point) - offset
                y1, y2, x1, x2 = b0 * x + b1 * x1 + b2 * x2 - a2 * y2 - a1 * y1, y1, x, x1
                store(envelope, point, y1)
                mean += y1 * (1 / _POINTS)
            offset = zeros_for(envelopes)
        for point in range(_POINTS):
            store(envelope, point, load(envelope, point) - mean)


def _fluctuation(frames: np.ndarray, broadband_correction: bool) -> np.ndarray:
    model = _model(broadband_correction)
    envelopes = excitation.envelopes(frames * model.window, model.lines, _POINTS)
    means = np.empty((excitation.CHANNELS, LANES), np.float32)
    _band_pass(envelopes, _BAND_PASS, means)
    norm, correlation = excitation.modulation(envelopes)
    depth = excitation.ratio(norm / np.sqrt(_POINTS), means)
    depth = np.minimum(np.minimum(depth, 0.7 + 0.3 * (depth - 0.7)), 1)
    correlation = correlation[np.clip(np.arange(-2, excitation.CHANNELS), 0, len(correlation) - 1)]
    strength = depth * correlation[:-2] * correlation[2:]
    specific = _VACIL * _WEIGHT * np.sign(strength) * np.abs(strength) ** 1.7
    vacil = np.maximum(specific.sum(axis=0), 0)
    if broadband_correction:
        channels = excitation.ratio(np.abs(specific).sum(axis=0) ** 2, np.sum(specific**2, axis=0))
        vacil *= np.sqrt(_TONE_CHANNELS / np.maximum(channels, _TONE_CHANNELS))
    return vacil[: len(frames)]


class FluctuationMeter:
    def __init__(self, broadband_correction: bool = True) -> None:
        self._broadband_correction = broadband_correction
        self._framer = Framer(_LENGTH, round(_HOP_S * RATE_HZ), LANES)
        self.fluctuation = Tape("vacil", _FRAME_S / 2, _HOP_S, _FRAME_S)

    def feed(self, pressure_pa: np.ndarray, last: bool) -> None:
        for frames in self._framer.groups(pressure_pa, last):
            self.fluctuation.append(_fluctuation(frames, self._broadband_correction))


def fluctuation_strength(
    pressure_pa: ArrayLike, sample_rate_hz: float, broadband_correction: bool = True
) -> Trace:
    """Fluctuation strength in vacil, at the centres of 2 s frames that are 200 ms apart.

    ``broadband_correction=False`` gives the model as published, which misjudges modulated noise.
    """
    meter = FluctuationMeter(broadband_correction)
    run(meter, pressure_pa, sample_rate_hz)
    return meter.fluctuation.trace()
