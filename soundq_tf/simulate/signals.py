"""Building blocks of simulated sound. Every signal is (samples,) at 48 kHz."""

import math
from collections.abc import Callable

import numpy as np

from soundq_tf import acoustics

SAMPLE_RATE_HZ = acoustics.RATE_HZ


def shaped_noise(
    random: np.random.Generator, samples: int, gain: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Give Gaussian noise of unit RMS whose amplitude spectrum is ``gain(frequency_hz)``."""
    frequency_hz = np.fft.rfftfreq(samples, 1 / SAMPLE_RATE_HZ).clip(1)
    lines = random.standard_normal(2 * len(frequency_hz)).view(complex)
    noise = np.fft.irfft(lines * gain(frequency_hz), samples)
    return noise / noise.std()


def frequencies_hz(samples: int) -> np.ndarray:
    """Give the lines of a spectrum, from 1 Hz. Single precision makes gains and transforms quick."""
    return (np.arange(samples // 2 + 1, dtype=np.float32) * (SAMPLE_RATE_HZ / samples)).clip(1)


def gain_through(frequency_hz: np.ndarray, knots_hz: np.ndarray, knots_db: np.ndarray) -> np.ndarray:
    """Give the gain whose level runs straight from knot to knot, over the logarithm of frequency."""
    level_db = np.interp(np.log(frequency_hz), np.log(knots_hz), knots_db).astype(frequency_hz.dtype)
    return np.exp(level_db * (math.log(10) / 20))


def low_pass_gain(frequency_hz: np.ndarray, corner_hz: float, order: float) -> np.ndarray:
    """Give a gain that falls by 6 dB per octave and order above the corner."""
    return (1 + (frequency_hz / corner_hz) ** 2) ** (-order / 2)


def high_pass_gain(frequency_hz: np.ndarray, corner_hz: float, order: float) -> np.ndarray:
    """Give a gain that falls by 6 dB per octave and order below the corner."""
    return (1 + (corner_hz / frequency_hz) ** 2) ** (-order / 2)


def resonance(frequency_hz: np.ndarray, centre_hz: float, quality: float) -> np.ndarray:
    """Give the gain of one mode, 1 at its centre."""
    return (1 + (quality * (frequency_hz / centre_hz - centre_hz / frequency_hz)) ** 2) ** -0.5


def drift(random: np.random.Generator, samples: int, rate_hz: float) -> np.ndarray:
    """Give a curve of about unit size that wanders ``rate_hz`` times a second."""
    knots = random.standard_normal(int(samples / SAMPLE_RATE_HZ * rate_hz) + 2)
    return np.interp(np.arange(samples) * rate_hz / SAMPLE_RATE_HZ, np.arange(len(knots)), knots)


def gain_for(signal: np.ndarray, laeq_db: float) -> float:
    """Give the factor that turns a signal into pascals at an A-weighted level."""
    return 10 ** ((laeq_db - acoustics.laeq(signal, SAMPLE_RATE_HZ)) / 20)


def at_level(signal: np.ndarray, laeq_db: float) -> np.ndarray:
    """Scale a signal to pascals at an A-weighted level."""
    return signal * gain_for(signal, laeq_db)
