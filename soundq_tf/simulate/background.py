"""Simulated backgrounds for a noisy recording: Gaussian noise in three colours, machinery, and a run-up."""

from typing import Literal

import numpy as np
from scipy.fft import next_fast_len

from soundq_tf.simulate.signals import SAMPLE_RATE_HZ, drift, low_pass, shaped_noise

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
        return _machinery(random, size)[:samples]
    return shaped_noise(random, size, lambda hz: low_pass(hz, 50, _ORDERS[colour]))[:samples]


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


def _machinery(random: np.random.Generator, samples: int) -> np.ndarray:
    """Fans and motors: an uneven spectrum with the harmonics of a shaft, whose level wanders."""
    slope_db = random.uniform(1, 9) * np.log2(_KNOTS_HZ / 100)
    shape_db = random.normal(0, 4, len(_KNOTS_HZ)) - slope_db

    def gain(frequency_hz: np.ndarray) -> np.ndarray:
        gains = 10 ** (np.interp(np.log(frequency_hz), np.log(_KNOTS_HZ), shape_db) / 20)
        orders = random.choice(np.arange(1, 25), random.integers(0, 7), replace=False)
        lines = np.searchsorted(frequency_hz, random.uniform(30, 250) * orders)
        gains[lines] *= np.sqrt(lines * random.lognormal(-2, 1, len(lines)))
        return gains

    wander_db = random.uniform(0, 2) * drift(random, samples, random.uniform(0.3, 2))
    return shaped_noise(random, samples, gain) * 10 ** (wander_db / 20)
