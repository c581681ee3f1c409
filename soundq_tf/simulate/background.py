"""Simulated backgrounds for a noisy recording: Gaussian noise in three colours, and machinery."""

from typing import Literal

import numpy as np
from scipy.fft import next_fast_len

from soundq_tf.simulate.signals import drift, low_pass, shaped_noise

Colour = Literal["white", "pink", "brown", "machinery"]

_ORDERS = {"pink": 0.5, "brown": 1.0}
_KNOTS_HZ = np.geomspace(100, 20_000, 9)


def simulate_background(random: np.random.Generator, colour: Colour, samples: int) -> np.ndarray:
    """Give (samples,) of noise at 48 kHz and about unit RMS."""
    if colour == "white":
        return random.standard_normal(samples)
    size = next_fast_len(samples, real=True)
    if colour == "machinery":
        return _machinery(random, size)[:samples]
    return shaped_noise(random, size, lambda hz: low_pass(hz, 50, _ORDERS[colour]))[:samples]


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
