"""Total harmonic distortion (IEC 60268-3)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.acoustics._compiled import kernel
from soundq_tf.acoustics._spectra import LINE_HZ, SpectrumMeter, frame_tape
from soundq_tf.acoustics._stream import choose, run
from soundq_tf.acoustics._trace import Trace
from soundq_tf.errors import InputError

_LOWEST_HZ, _HIGHEST_HZ = 20, 19_000
_LOBE = 3  # lines on either side of a peak, which hold 99.99 % of a Hann-windowed sine
_CLEAR = 10.0  # times the power of as many lines beside it makes a peak a clear fundamental


@kernel
def _power_near(power: np.ndarray, line: int, reach: int) -> float:
    total = 0.0
    for index in range(max(line - reach, 0), min(line + reach + 1, len(power))):
        total += power[index]
    return total


@kernel
def _harmonics(spectra: np.ndarray, peaks: np.ndarray, out: np.ndarray) -> None:
    """For each frame: the fundamental's power, its harmonics' power, and its frequency if it is clear."""
    for frame in range(len(spectra)):
        power, peak = spectra[frame], peaks[frame]
        reach = min(_LOBE, (peak - 1) // 2)
        fundamental = _power_near(power, peak, reach)
        if fundamental > 0:
            line = 0.0
            for index in range(peak - reach, peak + reach + 1):
                line += index * (power[index] / fundamental)
            for order in range(2, int(len(power) / line) + 1):
                out[1, frame] += _power_near(power, round(order * line), reach)
            beside = (_power_near(power, peak, 3 * reach + 1) - fundamental) / 2
            out[0, frame] = fundamental
            out[2, frame] = line * LINE_HZ if fundamental > _CLEAR * beside else 0.0


@dataclass(frozen=True, eq=False)
class Distortion(Trace):
    """Distortion in per cent, and the median frequency of the fundamental.

    ``fundamental_hz`` is None unless a clear tone leads in at least half of the frames that hold sound.
    The values then describe the strongest peak of a noise, and say little.
    """

    fundamental_hz: float | None


class DistortionReader:
    def __init__(self, fundamental_hz: float | None = None, relative_to: str = "total") -> None:
        self._harmonics_in_divisor = choose("relative_to", relative_to, {"total": 1, "fundamental": 0})
        low_hz, high_hz = float(_LOWEST_HZ), float(_HIGHEST_HZ)
        if fundamental_hz is not None:
            if not low_hz <= fundamental_hz <= high_hz:
                raise InputError(
                    f"The fundamental must be from {low_hz:g} to {high_hz:g} Hz, not {fundamental_hz}."
                )
            low_hz, high_hz = max(0.97 * fundamental_hz, low_hz), 1.03 * fundamental_hz
        self._search = slice(round(low_hz / LINE_HZ), round(high_hz / LINE_HZ) + 1)
        self._clear_hz: list[float] = []
        self._sounding_frames = 0
        self.distortion = frame_tape("%")

    def __call__(self, power_pa2: np.ndarray) -> None:
        found = np.zeros((3, len(power_pa2)))
        _harmonics(power_pa2, self._search.start + power_pa2[:, self._search].argmax(axis=1), found)
        fundamental, harmonics, frequency_hz = found
        divisor = np.where(fundamental > 0, fundamental + self._harmonics_in_divisor * harmonics, 1)
        self.distortion.append(100 * np.sqrt(harmonics / divisor))
        self._clear_hz += frequency_hz[frequency_hz > 0].tolist()
        self._sounding_frames += int(np.count_nonzero(fundamental))

    def fundamental_hz(self) -> float | None:
        clear = self._clear_hz and 2 * len(self._clear_hz) >= self._sounding_frames
        return float(np.median(self._clear_hz)) if clear else None


def harmonic_distortion(
    pressure_pa: ArrayLike,
    sample_rate_hz: float,
    fundamental_hz: float | None = None,
    relative_to: str = "total",
) -> Distortion:
    """Harmonic distortion up to 20 kHz, at the centres of 250 ms frames that are 125 ms apart.

    The fundamental is each frame's strongest peak, within 3 % of ``fundamental_hz`` if that is given. The
    harmonics are relative to the ``total`` of all orders, as in the standard, or to the ``fundamental``.
    """
    reader = DistortionReader(fundamental_hz, relative_to)
    run(SpectrumMeter([reader]), pressure_pa, sample_rate_hz)
    trace = reader.distortion.trace()
    return Distortion(trace.time_s, trace.values, trace.unit, reader.fundamental_hz())
