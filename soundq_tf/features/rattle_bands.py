"""One channel as the rattle task sees it: band powers over time, and the loudness of any share of them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from soundq_tf import acoustics
from soundq_tf.acoustics._filter_bank import BAND_COUNT, STEP_S, FilterBank
from soundq_tf.acoustics._loudness import LoudnessMeter, QuickLoudnessMeter
from soundq_tf.acoustics._stream import Chunker, Framer, Resampler, run, spectra
from soundq_tf.acoustics._trace import Tape
from soundq_tf.acoustics._zwicker import NEAR_STANDARD
from soundq_tf.features.frames import grouped

LOUDNESS_S, SHORT_S, LONG_S = 0.002, 0.004, 0.048
"""The time from one value of loudness to the next, and the lengths of a short and of a long frame."""

STEPS_PER_SHORT, VALUES_PER_SHORT, SHORT_PER_LONG = 4, 2, 12  # A step is 1 ms, as in ``ThirdOctaves``.
FLOOR_PA2 = 0.1 * acoustics.REFERENCE_PA**2
SPECTRUM_S, SPECTRA_AVERAGED = 0.08, 12

BAND_STARTS = np.array([0, 6, 9, *range(11, BAND_COUNT)])
"""The first third octave of each band. As in ISO 532-1, the eleven lowest make three critical bands."""

_WIDTH_HZ = 0.23 * np.asarray(acoustics.THIRD_OCTAVES_HZ, dtype=np.float32)
_EDGES_HZ = 1000 * 10 ** ((np.append(BAND_STARTS, BAND_COUNT) - 16.5) / 10)
_CHUNK_FRAMES = 500  # short frames, whose steps fit a processor's cache


@dataclass(frozen=True, eq=False)
class BandPowers:
    """A high-passed channel's third-octave powers in Pa², (frames, 28), in ``short`` and ``long`` frames.

    ``measured_sone`` is its loudness every 2 ms, and ``unevenness`` is the mean of ``spectral_unevenness``.
    """

    short: np.ndarray
    long: np.ndarray
    measured_sone: np.ndarray
    unevenness: np.ndarray
    field: str
    steps: Tape

    @classmethod
    def of(cls, pressure_pa: np.ndarray, sample_rate_hz: float, field: str) -> "BandPowers":
        """Analyse one high-passed channel."""
        meter = BandMeter(sample_rate_hz, field)
        meter.feed(pressure_pa)
        return meter.powers()

    def loudness(self, *gains: np.ndarray) -> list[np.ndarray]:
        """Give the loudness, every 2 ms, of each of these shares of the power, (short frames, 28)."""
        meters = [QuickLoudnessMeter(self.field) for _ in gains]
        found = np.empty((len(gains), len(self.short), VALUES_PER_SHORT), np.float32)
        for number, chunk in enumerate(self.steps.chunks(_CHUNK_FRAMES * STEPS_PER_SHORT)):
            frames = slice(number * _CHUNK_FRAMES, (number + 1) * _CHUNK_FRAMES)
            for meter, gain, sone in zip(meters, gains, found, strict=True):
                kept = grouped(chunk, STEPS_PER_SHORT) * gain[frames, None]
                sone[frames] = meter.loudness(kept.reshape(-1, BAND_COUNT)).reshape(-1, VALUES_PER_SHORT)
        return list(found.reshape(len(gains), -1))

    def steady_sone(self, power_pa2: np.ndarray) -> float:
        """Give the loudness of a steady sound, from (28,)."""
        return acoustics.loudness_from_levels(decibels(power_pa2), self.field).sone


class BandMeter:
    """Takes one high-passed channel in blocks of any size. A long one is kept in temporary files."""

    def __init__(self, sample_rate_hz: float, field: str) -> None:
        self._field, self._size = field, round(SPECTRUM_S * sample_rate_hz)
        self._chunker, self._resampler = Chunker(sample_rate_hz), Resampler(sample_rate_hz)
        self._seconds = Framer(*[self._size * SPECTRA_AVERAGED] * 2)
        self._frames = Framer(*[round(SHORT_S * acoustics.RATE_HZ)] * 2)
        self._bank, self._meter = FilterBank(), LoudnessMeter(field, pace=NEAR_STANDARD)
        self._short, self._steps = (
            Tape("Pa²", 0, hop_s, SHORT_S, BAND_COUNT) for hop_s in (SHORT_S, SHORT_S / STEPS_PER_SHORT)
        )
        self._taper = np.hanning(self._size).astype(np.float32)
        self._unevenness: list[np.ndarray] = []

    def feed(self, pressure_pa: np.ndarray) -> None:
        """Take the next (samples,)."""
        for chunk in self._chunker.feed(pressure_pa):
            self._add(chunk, last=False)

    def powers(self) -> BandPowers:
        """End the channel."""
        self._add(self._chunker.rest(), last=True)
        measured_sone, short = self._meter.loudness.rows()[:, 0], self._short.rows()
        long, unevenness = frame_means(short, SHORT_PER_LONG), np.concatenate(self._unevenness).mean(axis=0)
        return BandPowers(short, long, measured_sone, unevenness, self._field, self._steps)

    def _add(self, chunk_pa: np.ndarray, last: bool) -> None:
        frames_pa = self._seconds.span(chunk_pa, last).astype(np.float32).reshape(-1, self._size)
        lines = spectra(frames_pa * self._taper)
        self._unevenness.append(spectral_unevenness(lines.real**2 + lines.imag**2))
        power_pa2 = self._bank.powers(
            self._frames.span(self._resampler.convert(chunk_pa, last), last)
        ).smoothed
        self._meter.add(power_pa2)
        self._short.append(frame_means(power_pa2, round(SHORT_S / STEP_S)) + FLOOR_PA2)
        self._steps.append(power_pa2[:: round(SHORT_S / STEPS_PER_SHORT / STEP_S)])


def n10_sone(pressure_pa: np.ndarray, sample_rate_hz: float, field: str) -> float:
    """Give the N10 that ``BandPowers`` would, with nothing else measured."""
    run(meter := LoudnessMeter(field, pace=NEAR_STANDARD), pressure_pa, sample_rate_hz)
    return meter.loudness.trace().exceeded(10)


def frame_means(power: np.ndarray, size: int) -> np.ndarray:
    """Average each ``size`` rows of (rows, bands)."""
    groups = grouped(power, size)
    # NumPy's ``mean`` is five times slower along a short middle axis.
    return np.einsum("fsb->fb", groups) / size


def decibels(power_pa2: np.ndarray) -> np.ndarray:
    """Give the level re 20 µPa, which is finite for silence too."""
    return 10 * np.log10((power_pa2 + FLOOR_PA2) / acoustics.REFERENCE_PA**2)


def chance(duration_s: float) -> np.ndarray:
    """Give the relative deviation of Gaussian noise's power over this long, in each of the 28 bands."""
    return (1 + duration_s * _WIDTH_HZ) ** -0.5


def spectral_unevenness(lines_pa2: np.ndarray) -> np.ndarray:
    """Say how far each band's fine spectrum is from flat: (spectra, lines) gives (seconds, 20).

    A buzz has harmonics, and hiss has none. Spectra are averaged a second at a time, so that noise reads the
    same at any length.
    """
    power = frame_means(lines_pa2, SPECTRA_AVERAGED) / FLOOR_PA2 + 1e-4
    means = _band_means(lines_pa2.shape[1])
    beyond_the_rate = (~means.any(axis=0)).astype(np.float32)
    return np.log(np.matmul(power, means) + beyond_the_rate) - np.matmul(np.log(power), means)


@cache
def _band_means(lines: int) -> np.ndarray:
    band = np.digitize(np.arange(lines), np.ceil(_EDGES_HZ * SPECTRUM_S)) - 1
    inside = band[:, None] == np.arange(len(BAND_STARTS))
    return (inside / inside.sum(axis=0).clip(1)).astype(np.float32)
