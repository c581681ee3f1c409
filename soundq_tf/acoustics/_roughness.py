"""Roughness after Daniel & Weber (1997)."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.acoustics import _excitation as excitation
from soundq_tf.acoustics._lane_fft import LANES
from soundq_tf.acoustics._stream import RATE_HZ, Framer, run
from soundq_tf.acoustics._tables_modulation import MODULATION_WEIGHTS, ROUGHNESS_EAR_GAIN, ROUGHNESS_WEIGHT
from soundq_tf.acoustics._trace import Tape, Trace

_FRAME_S = 0.2
_LENGTH = round(_FRAME_S * RATE_HZ)
_MODULATION_HZ = np.arange(0, 645, 1 / _FRAME_S)
# The paper's 0.25, scaled so that with these tables 1 kHz at 60 dB, fully modulated at 70 Hz, is 1 asper.
_ASPER = 0.24846 * np.interp(excitation.CHANNEL_BARK, *ROUGHNESS_WEIGHT)[:, None]


class _Model(NamedTuple):
    window: np.ndarray
    lines: excitation.Lines
    modulation_weights: np.ndarray  # shaped like the modulation spectra


@cache
def _model() -> _Model:
    window = np.blackman(_LENGTH + 1)[:-1]
    weights = np.array(
        [
            np.interp(_MODULATION_HZ, *curve)
            for channels, curve in MODULATION_WEIGHTS.items()
            for _ in channels
        ]
    )
    weights[:, _MODULATION_HZ < 10] = 0
    weights = weights.repeat(2 * LANES, axis=1).reshape(excitation.CHANNELS, -1, LANES)
    lines = excitation.spectral_lines(_LENGTH, window.mean(), ROUGHNESS_EAR_GAIN)
    return _Model(window.astype(np.float32), lines, weights.astype(np.float32))


def _roughness(frames: np.ndarray) -> np.ndarray:
    model = _model()
    spectra = excitation.modulation_spectra(frames * model.window, model.lines, len(_MODULATION_HZ))
    # By Parseval's theorem, depth and correlation need no transform back to time.
    norm, correlation = excitation.modulation(spectra * model.modulation_weights)
    depth = np.minimum(excitation.ratio(np.sqrt(2) * norm, spectra[:, 0]), 1)
    depth[2:] *= correlation
    depth[:-2] *= correlation
    return np.sum(_ASPER * depth**2, axis=0)[: len(frames)]


class RoughnessMeter:
    def __init__(self) -> None:
        self._framer = Framer(_LENGTH, _LENGTH // 2, LANES)
        self.roughness = Tape("asper", _FRAME_S / 2, _FRAME_S / 2, _FRAME_S)

    def feed(self, pressure_pa: np.ndarray, last: bool) -> None:
        for frames in self._framer.groups(pressure_pa, last):
            self.roughness.append(_roughness(frames))


def roughness(pressure_pa: ArrayLike, sample_rate_hz: float) -> Trace:
    """Roughness in asper, in a free field, at the centres of 200 ms frames that are 100 ms apart."""
    meter = RoughnessMeter()
    run(meter, pressure_pa, sample_rate_hz)
    return meter.roughness.trace()
