"""Butterworth filters, and the frequency weightings of IEC 61672-1.

They are designed here because importing ``scipy.signal`` takes longer than measuring a minute of sound.
A filter is an array of second-order sections ``(sections, 5)``, each ``b0, b1, b2, a1, a2``.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.acoustics._compiled import kernel
from soundq_tf.acoustics._stream import as_pressure, check_rate, choose
from soundq_tf.errors import InputError

_F1, _F2, _F3, _F4 = 20.598997, 107.65265, 737.86223, 12194.217  # IEC 61672-1:2013, Annex E
# Pairs of real poles in Hz. Every pair but the last goes with two zeros at 0 Hz.
_WEIGHTING_POLES_HZ = {"A": [(_F1, _F1), (_F2, _F3), (_F4, _F4)], "C": [(_F1, _F1), (_F4, _F4)], "Z": []}


@kernel
def _run_pair(samples: np.ndarray, sections: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
    """Run two sections. With their state in registers, they are twice as fast as a loop over any number."""
    (b0, b1, b2, a1, a2), (d0, d1, d2, c1, c2) = sections[0], sections[1]
    (u1, u2), (v1, v2) = state[0], state[1]
    for start in range(0, len(samples), 64):
        for index in range(np.uintp(start), np.uintp(min(start + 64, len(samples)))):
            x = samples[index]
            y = b0 * x + u1
            u1, u2 = b1 * x + u2 - a1 * y, b2 * x - a2 * y
            out[index] = z = d0 * y + v1
            v1, v2 = d1 * y + v2 - c1 * z, d2 * y - c2 * z
        if abs(u1) + abs(u2) < 1e-100:  # Some processors crawl on the subnormal numbers that would follow.
            u1 = u2 = 0.0
        if abs(v1) + abs(v2) < 1e-100:
            v1 = v2 = 0.0
    state[0, 0], state[0, 1], state[1, 0], state[1, 1] = u1, u2, v1, v2


class Filter:
    """A causal filter that starts at rest and keeps its state between calls."""

    def __init__(self, sections: np.ndarray) -> None:
        self._pairs = np.vstack([sections, np.eye(len(sections) % 2, 5)]).reshape(-1, 2, 5)
        self._states = np.zeros((len(self._pairs), 2, 2))

    def apply(self, samples: np.ndarray) -> np.ndarray:
        for pair, state in zip(self._pairs, self._states, strict=True):
            given, samples = np.require(samples, np.float64, ["C", "W"]), np.empty(len(samples))
            _run_pair(given, pair, state, samples)
        return samples


def butterworth(order: int, cutoff_hz: float, sample_rate_hz: float, *, high: bool) -> np.ndarray:
    """A high-pass or low-pass of even order, by the bilinear transform, 3 dB down at the cut-off."""
    warped = np.tan(np.pi * cutoff_hz / sample_rate_hz)
    numerator = np.array([1, -2, 1]) if high else warped**2 * np.array([1, 2, 1])
    sections = []
    for damping in 2 * warped * np.sin(np.pi * np.arange(1, order, 2) / (2 * order)):
        section = np.array([*numerator, 2 * (warped**2 - 1), 1 - damping + warped**2])
        sections.append(section / (1 + damping + warped**2))
    return np.array(sections)


def high_pass_filter(sample_rate_hz: float, cutoff_hz: float, order: int = 4) -> Filter:
    check_rate(sample_rate_hz)
    if not 0 < cutoff_hz < sample_rate_hz / 2:
        raise InputError(
            f"The high-pass cut-off must lie between 0 and half the sample rate, {sample_rate_hz / 2:g} Hz, "
            f"not at {cutoff_hz:g} Hz."
        )
    if order not in range(2, 17, 2):
        raise InputError(f"The order of the high-pass must be even, from 2 to 16, not {order}.")
    return Filter(butterworth(order, cutoff_hz, sample_rate_hz, high=True))


def high_pass(
    pressure_pa: ArrayLike, sample_rate_hz: float, cutoff_hz: float = 300.0, order: int = 4
) -> np.ndarray:
    """Apply a causal Butterworth high-pass. Rattle tests use 300 Hz to shut out the shaker."""
    return high_pass_filter(sample_rate_hz, cutoff_hz, order).apply(as_pressure(pressure_pa))


def weighting_gain(weighting: str, frequency_hz: np.ndarray) -> np.ndarray:
    """The factor by which the A, C or Z weighting multiplies the power at each frequency."""
    poles_hz = np.ravel(choose("The weighting", weighting, _WEIGHTING_POLES_HZ))
    zeros = max(len(poles_hz) - 2, 0)
    poles = np.prod((1000**2 + poles_hz**2) / (frequency_hz[..., None] ** 2 + poles_hz**2), axis=-1)
    return (frequency_hz / 1000) ** (2 * zeros) * poles


@lru_cache(maxsize=64)
def weighting_sections(weighting: str, sample_rate_hz: float) -> np.ndarray:
    """The A, C or Z weighting at any sample rate.

    A bilinear design would read 2.7 dB low at 12.5 kHz and 48 kHz. Here each pole p goes to exp(p / rate),
    and the last section's numerator is fitted so that the magnitude follows the analogue one.
    """
    poles_hz = np.array(choose("The weighting", weighting, _WEIGHTING_POLES_HZ))
    if not len(poles_hz):
        return np.empty((0, 5))

    poles = np.exp(-2 * np.pi * poles_hz / sample_rate_hz)
    sections = np.array([[1, -2, 1, -(first + second), first * second] for first, second in poles])
    frequency_hz = np.geomspace(10, 0.42 * sample_rate_hz, 200)
    angle = 2 * np.pi * frequency_hz / sample_rate_hz
    delay = np.exp(-1j * angle)
    unfitted = (1 - delay) ** (2 * len(poles) - 2) / np.prod(1 - poles.ravel() * delay[:, None], axis=1)
    wanted = weighting_gain(weighting, frequency_hz) / np.abs(unfitted) ** 2
    # The numerator's power is c0 + 2·c1·cos ω + 2·c2·cos 2ω. Its minimum-phase factor gives the coefficients.
    basis = np.cos(np.outer(angle, range(3))) * [1, 2, 2]
    c0, c1, c2 = np.linalg.lstsq(basis / wanted[:, None], np.ones(len(wanted)))[0]
    numerator = np.poly(sorted(np.roots([c2, c1, c0, c1, c2]), key=abs)[:2]).real
    sections[-1, :3] = numerator * np.sqrt(c0 / np.sum(numerator**2))
    return sections
