"""Simulated backgrounds for a noisy recording: Gaussian noise in three colours, machinery, and a run-up."""

from typing import Literal

import numpy as np
from scipy.fft import irfft, next_fast_len

from soundq_tf.simulate.signals import (
    SAMPLE_RATE_HZ,
    drift,
    frequencies_hz,
    gain_through,
    low_pass_gain,
    shaped_noise,
)

Colour = Literal["white", "pink", "brown", "machinery"]

_ORDERS = {"pink": 0.5, "brown": 1.0}
_KNOTS_HZ = np.geomspace(100, 20_000, 9)
_CYCLE_POINTS = 4096


def simulate_background(random: np.random.Generator, colour: Colour, samples: int) -> np.ndarray:
    """Give (samples,) of noise at 48 kHz and about unit RMS."""
    if colour == "white":
        return random.standard_normal(samples)
    size = next_fast_len(samples, real=True)
    if colour == "machinery":
        return _Machinery(random, size).sound()[:samples]
    return shaped_noise(random, size, lambda hz: low_pass_gain(hz, 50, _ORDERS[colour]))[:samples]


def simulate_hall(random: np.random.Generator, colour: Colour, samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Give what ``simulate_background`` does, and the same hall at another time, at the same gain.

    The second has the same spectrum and tones, but noise and a wandering level of its own.
    """
    later = random.spawn(1)[0]
    if colour != "machinery":
        return simulate_background(random, colour, samples), simulate_background(later, colour, samples)
    machinery = _Machinery(random, next_fast_len(samples, real=True))
    return machinery.sound()[:samples], machinery.sound(later)[:samples]


def with_run_up(random: np.random.Generator, background: np.ndarray) -> np.ndarray:
    """Add an engine that changes speed: gliding orders or a whistle, over a level that rises or falls."""
    time_s = np.arange(len(background)) / SAMPLE_RATE_HZ
    speed = np.exp(random.normal(0, 0.08) * time_s + 0.01 * drift(random, len(time_s), 2))
    turns = np.cumsum(random.uniform(15, 90) * speed / SAMPLE_RATE_HZ)
    cycle = np.linspace(0, 2 * np.pi, _CYCLE_POINTS, endpoint=False)
    orders = random.integers(4, random.choice([30, 60, 120]), random.choice([1, 3, 10, 25]))
    wave = random.lognormal(0, 1, len(orders)) @ np.sin(orders[:, None] * cycle + orders[:, None] ** 2)
    tones = np.interp(turns % 1 * 2 * np.pi, cycle, wave / wave.std())
    tones *= 10 ** ((random.uniform(-12, 6) + random.uniform(0, 4) * drift(random, len(time_s), 2)) / 20)
    return (background / background.std() + tones) * 10 ** (random.normal(0, 1.2) * time_s / 20)


class _Machinery:
    """Fans and motors: an uneven spectrum with the harmonics of a shaft, whose level wanders."""

    def __init__(self, random: np.random.Generator, samples: int) -> None:
        slope_db = random.uniform(1, 9) * np.log2(_KNOTS_HZ / 100)
        shape_db = random.normal(0, 4, len(_KNOTS_HZ)) - slope_db
        self._samples, self._depth_db, self._rate_hz = samples, random.uniform(0, 2), random.uniform(0.3, 2)
        self._wander = drift(random, samples, self._rate_hz)

        frequency_hz = frequencies_hz(samples)
        self._lines = random.standard_normal(2 * len(frequency_hz)).astype(np.float32).view(np.complex64)
        self._gains = gain_through(frequency_hz, _KNOTS_HZ, shape_db)
        orders = random.choice(np.arange(1, 25), random.integers(0, 7), replace=False)
        self._tones = np.searchsorted(frequency_hz, random.uniform(30, 250) * orders)
        self._gains[self._tones] *= np.sqrt(self._tones * random.lognormal(-2, 1, len(orders)))
        self._steady = irfft(self._lines * self._gains, samples)

    def sound(self, later: np.random.Generator | None = None) -> np.ndarray:
        """Give the sound as it was drawn or, with a generator, at a later time."""
        steady, wander = self._steady, self._wander
        if later:
            lines = later.standard_normal(2 * len(self._lines)).astype(np.float32).view(np.complex64)
            lines[self._tones] = self._lines[self._tones]
            steady = irfft(lines * self._gains, self._samples)
            wander = drift(later, self._samples, self._rate_hz)
        return steady / self._steady.std() * np.exp(wander * (self._depth_db * np.log(10) / 20))
