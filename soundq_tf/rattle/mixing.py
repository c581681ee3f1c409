"""Noisy copies of a clean recording, and their measurement. Every signal is (samples,) at 48 kHz."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from scipy.fft import irfft, next_fast_len, rfft

from soundq_tf import acoustics
from soundq_tf.features.rattle import FEATURES, describe
from soundq_tf.features.rattle_bands import n10_sone
from soundq_tf.simulate.background import Colour, simulate_background, simulate_hall, with_run_up
from soundq_tf.simulate.seat import simulate_fault
from soundq_tf.simulate.signals import (
    SAMPLE_RATE_HZ,
    frequencies_hz,
    gain_through,
    high_pass_gain,
    low_pass_gain,
)

AUGMENTED = np.dtype([("truth_sone", "f4"), ("features", "f4", FEATURES)])

_AUGMENTED_S = (1.0, 5.0)
_AUGMENTED_GAIN_DB = 8.0
_AUGMENTED_OCTAVES = 0.4
_WIDER_SHARE, _WIDER_BY = 0.25, 0.6
_SIMULATED_NOISE_SHARE, _RUN_UP_SHARE = 0.3, 0.25
_RECOLOURED_SHARE, _RECOLOURED_BY_DB = 0.5, 6.0
_BAND_LIMITED_SHARE, _LOWER_EDGE_HZ, _UPPER_EDGE_HZ = 0.5, (100, 1500), (2000, 20_000)
_FAULT_SHARE, _FAULT_DB = 0.4, (-12.0, 24.0)
_KNOTS_HZ = np.geomspace(200, 16_000, 8)


@dataclass(frozen=True)
class NoiseSegment:
    """Part of a recorded background, which ``samples`` holds as an ``.npy`` file."""

    name: str
    samples: Path
    start: int
    stop: int

    def excerpt(self, random: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Give ``size`` samples from anywhere in it. A short segment is played to and fro, so no click.

        Also give up to as many from just before or after them in the recording, as its background.
        """
        whole = np.load(self.samples, mmap_mode="r")
        first, last = self.start, self.stop
        if last - first >= size:
            first += int(random.integers(last - first - size + 1))
            last, start = first + size, 0
        else:
            start = int(random.integers(2 * (last - first)))
        during = np.pad(whole[first:last], (0, start + size), "reflect")[start : start + size]
        beside = max(whole[max(first - size, 0) : first], whole[last : last + size], key=len)
        return during.astype(float), beside.astype(float)


@dataclass(frozen=True)
class Copy:
    """A noisy signal, and its noise alone at another time. ``noise`` indexes the mixer's ``noise_names``.

    ``background_pa`` is None if a recorded noise has under a second to spare.
    """

    pressure_pa: np.ndarray
    background_pa: np.ndarray | None
    snr_db: float
    noise: int


@dataclass(frozen=True)
class Mixer:
    """How copies are made and measured. Recorded ``segments`` take the place of the simulated ``colours``.

    The signal-to-noise ratio is that of the standard deviations, after the high-pass.
    """

    high_pass_hz: float
    field: str
    snr_db: tuple[float, float]
    colours: tuple[Colour, ...]
    segments: tuple[NoiseSegment, ...] = ()

    @property
    def noise_names(self) -> tuple[str, ...]:
        """What the scored copies can be mixed with."""
        return tuple(segment.name for segment in self.segments) or self.colours

    def filtered(self, pressure_pa: np.ndarray) -> np.ndarray:
        """Apply the high-pass."""
        return acoustics.high_pass(pressure_pa, SAMPLE_RATE_HZ, self.high_pass_hz)

    def copy(self, random: np.random.Generator, clean_pa: np.ndarray) -> Copy:
        """Add noise to a high-passed signal."""
        noise, snr_db = int(random.integers(len(self.noise_names))), random.uniform(*self.snr_db)
        if self.segments:
            during, at_rest = self.segments[noise].excerpt(random, len(clean_pa))
        else:
            during, at_rest = simulate_hall(random, self.colours[noise], len(clean_pa))
        during = self.filtered(during)
        gain = _noise_gain(during, clean_pa.std(), snr_db)
        background_pa = gain * self.filtered(at_rest) if len(at_rest) >= SAMPLE_RATE_HZ else None
        return Copy(clean_pa + gain * during, background_pa, snr_db, noise)

    def augmented(self, random: np.random.Generator, clean_pa: np.ndarray) -> np.ndarray:
        """Make one ``AUGMENTED`` row from a few seconds of a signal, at another level.

        Some lie beyond the range of signal-to-noise ratios, so that the model behaves well at its ends.
        """
        gain = 10 ** (random.uniform(-1, 1) * _AUGMENTED_GAIN_DB / 20)
        varied = gain * self._varied(random, clean_pa)
        if self.segments and random.random() > _SIMULATED_NOISE_SHARE:
            segment = self.segments[random.integers(len(self.segments))]
            background, _ = segment.excerpt(random, len(varied))
        else:
            colour = self.colours[random.integers(len(self.colours))]
            background = simulate_background(random, colour, len(varied))
        background = _recoloured(random, background)  # or the model would know noise by its spectrum alone
        # A few recordings hold only some of the ways in which a real background moves.
        if self.segments and random.random() < _RUN_UP_SHARE:
            background = with_run_up(random, self.filtered(background))
        low, high = self.snr_db
        beyond = _WIDER_BY * (high - low) * (random.random() < _WIDER_SHARE)
        snr_db = random.uniform(low - beyond, high + beyond)
        background = self.filtered(background)
        noisy = varied + background * _noise_gain(background, gain * clean_pa.std(), snr_db)
        truth_sone = n10_sone(varied, SAMPLE_RATE_HZ, self.field)
        return np.array((truth_sone, describe(noisy, SAMPLE_RATE_HZ, self.field)), AUGMENTED)

    def _varied(self, random: np.random.Generator, clean_pa: np.ndarray) -> np.ndarray:
        """Give an excerpt at another pitch, and sometimes in another colour or under a simulated fault.

        Without the faults, seats that never buzzed would teach the model that every steady sound is noise.
        """
        size = round(random.uniform(*_AUGMENTED_S) * SAMPLE_RATE_HZ)
        varied = _recoloured(random, _transposed(random, clean_pa, size))
        if random.random() < _FAULT_SHARE:
            size, strength = len(varied), 10 ** (random.uniform(*_FAULT_DB) / 20)
            fault = simulate_fault(random, next_fast_len(size, real=True))[:size]
            varied = (varied + fault * (strength * clean_pa.std() / fault.std())) / np.hypot(1, strength)
        return self.filtered(varied)


def _noise_gain(noise: np.ndarray, signal_pa: float, snr_db: float) -> float:
    return float(signal_pa * 10 ** (-snr_db / 20) / noise.std())


def _transposed(random: np.random.Generator, signal: np.ndarray, size: int) -> np.ndarray:
    """Give up to ``size`` samples of an excerpt, played faster or slower but for no less than a second."""
    speed = min(2 ** (random.uniform(-1, 1) * _AUGMENTED_OCTAVES), len(signal) / SAMPLE_RATE_HZ)
    span = min(round(size * speed), len(signal))
    start = random.integers(len(signal) - span + 1)
    return soxr.resample(signal[start : start + span].astype(np.float32), round(speed * 100), 100, "MQ")


def _recoloured(random: np.random.Generator, signal: np.ndarray) -> np.ndarray:
    """Give a signal as it is or, as often, through a random smooth filter at the same level."""
    if random.random() > _RECOLOURED_SHARE:
        return signal
    size = next_fast_len(len(signal), real=True)
    frequency_hz = frequencies_hz(size)
    shape_db = random.normal(0, _RECOLOURED_BY_DB, len(_KNOTS_HZ))
    gain = gain_through(frequency_hz, _KNOTS_HZ, shape_db)
    if random.random() < _BAND_LIMITED_SHARE:
        for edge, range_hz in ((high_pass_gain, _LOWER_EDGE_HZ), (low_pass_gain, _UPPER_EDGE_HZ)):
            gain *= edge(frequency_hz, math.exp(random.uniform(*np.log(range_hz))), random.uniform(1, 4))
    filtered = irfft(rfft(signal.astype(np.float32), size) * gain, size)[: len(signal)]
    return filtered * (signal.std() / (filtered.std() or 1))  # an excerpt can be digital silence
