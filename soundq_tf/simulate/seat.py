"""Simulated car seats on a shaker in an anechoic chamber, each heard by nine microphones.

A seat has one to four faults. Each rattles, squeaks or buzzes as the shaker's effort rises and falls, and
rings in resonances of its own. Some buzzes never pause, which is the hard case for telling seat from noise.
"""

import numpy as np
from scipy.fft import irfft, rfft

from soundq_tf.simulate.signals import (
    SAMPLE_RATE_HZ,
    drift,
    frequencies_hz,
    gain_for,
    high_pass_gain,
    low_pass_gain,
    resonance,
)

MICROPHONES = 9
DURATION_S = 3.0

_DISTANCE_M = 0.15
_SEAT_SIZE_M = np.array([0.5, 1.1])  # cushion and backrest, laid flat
_GRID = np.array([(across, along) for along in (0.1, 0.5, 0.9) for across in (0.1, 0.5, 0.9)])
_COARSE_HZ = np.geomspace(20, SAMPLE_RATE_HZ / 2, 400)


def simulate_seat(number: int, seed: int = 0, duration_s: float = DURATION_S) -> np.ndarray:
    """Give the pressure at one seat's microphones, (microphones, samples) in pascals at 48 kHz."""
    random = np.random.default_rng([seed, number])
    samples = round(duration_s * SAMPLE_RATE_HZ)
    frequency_hz = frequencies_hz(samples)
    nearest = np.searchsorted(_COARSE_HZ[:-1], frequency_hz)
    effort = drift(random, samples, random.uniform(1.5, 6))
    seat_db = random.normal(54, 8)

    spectra = np.zeros((MICROPHONES, len(frequency_hz)), np.complex64)
    for fault in range(random.integers(1, 5)):
        spectrum = _fault_spectrum(random, effort, frequency_hz, shares=(0.5, 0.25, 0.25))
        level_db = seat_db - (random.uniform(0, 15) if fault else 0)
        spectrum *= gain_for(irfft(spectrum, samples), level_db)
        spectra += spectrum * _paths(random)[:, nearest]

    shaker = low_pass_gain(frequency_hz, 120, 1) + 0.02
    lines = random.standard_normal((MICROPHONES, 2 * len(frequency_hz)), np.float32).view(np.complex64)
    # The chamber stays under 30 dB(A) with the shaker running.
    shaker *= gain_for(irfft(lines[0] * shaker, samples), random.uniform(18, 28))
    return irfft(spectra + lines * shaker, samples).astype(float)


def simulate_fault(random: np.random.Generator, samples: int) -> np.ndarray:
    """Give (samples,) of one fault at no particular level. Half are buzzes, the hardest kind to rate."""
    effort = drift(random, samples, random.uniform(1.5, 6))
    frequency_hz = frequencies_hz(samples)
    return irfft(_fault_spectrum(random, effort, frequency_hz, shares=(0.35, 0.15, 0.5)), samples).astype(
        float
    )


def _fault_spectrum(
    random: np.random.Generator, effort: np.ndarray, frequency_hz: np.ndarray, shares: tuple[float, ...]
) -> np.ndarray:
    """Draw a rattle, a squeak or a buzz by ``shares``, and the part that it sets ringing."""
    force = (_rattle, _squeak, _buzz)[random.choice(3, p=shares)](random, effort)
    return rfft(force.astype(np.float32)) * _structure(random, frequency_hz)


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** random.random()


def _active(random: np.random.Generator, effort: np.ndarray, share: float) -> np.ndarray:
    """Give how far the effort exceeds what sets a fault off, which it does for ``share`` of the time."""
    felt = effort + 0.5 * drift(random, len(effort), 5)
    return (felt - np.quantile(felt[::100], 1 - share)).clip(0)


def _rattle(random: np.random.Generator, effort: np.ndarray) -> np.ndarray:
    """Impacts of a loose part, from two a second to a clatter of sixty."""
    active = _active(random, effort, random.uniform(0.3, 1))
    count = round(_log_uniform(random, 2, 60) * len(effort) / SAMPLE_RATE_HZ) + 1
    instants = random.choice(np.flatnonzero(active), count)
    force = np.zeros(len(effort), np.float32)
    force[instants] = np.sqrt(active[instants]) * random.lognormal(0, 0.5, count)
    decay = _log_uniform(random, 0.001, 0.03) * SAMPLE_RATE_HZ
    ringing = random.standard_normal(round(6 * decay)) * np.exp(-np.arange(round(6 * decay)) / decay)
    return irfft(rfft(force) * rfft(ringing.astype(np.float32), len(force)), len(force))


def _squeak(random: np.random.Generator, effort: np.ndarray) -> np.ndarray:
    """Stick-slip: a gliding tone with overtones while two surfaces rub."""
    pitch_hz = _log_uniform(random, 400, 4000) * np.exp(random.uniform(0.01, 0.15) * effort)
    wave = _sawtooth(pitch_hz) + random.uniform(0, 0.3) * random.standard_normal(len(effort))
    return wave * _active(random, effort, random.uniform(0.1, 0.6))


def _buzz(random: np.random.Generator, effort: np.ndarray) -> np.ndarray:
    """A panel that strikes or scrapes once in each cycle of a resonance. Four in ten never pause."""
    pitch_hz = _log_uniform(random, 30, 300) * np.exp(random.uniform(0, 0.02) * effort)
    cycle = _sawtooth(pitch_hz)
    strikes = np.diff(cycle, prepend=cycle[0])
    scraping = random.standard_normal(len(effort)) * np.exp(-random.uniform(0, 6) * cycle)
    mix = random.random()
    wave = mix * strikes / strikes.std() + (1 - mix) * scraping / scraping.std()
    if random.random() < 0.4:
        return wave * np.exp(random.uniform(0, 0.25) * effort)
    return wave * np.sqrt(_active(random, effort, random.uniform(0.3, 0.9)))


def _sawtooth(pitch_hz: np.ndarray) -> np.ndarray:
    turns = np.cumsum(pitch_hz / SAMPLE_RATE_HZ)
    return turns - np.floor(turns) - 0.5


def _structure(random: np.random.Generator, frequency_hz: np.ndarray) -> np.ndarray:
    """Give the response of the part that radiates: a few modes, under a contact that is soft or hard."""
    centre_hz = _log_uniform(random, 400, 5000)
    modes = sum(
        random.lognormal(0, 0.7)
        * resonance(frequency_hz, centre_hz * random.lognormal(0, 0.6), _log_uniform(random, 2, 30))
        for _ in range(random.integers(2, 6))
    )
    contact = low_pass_gain(frequency_hz, _log_uniform(random, 2000, 14_000), 2)
    return modes * contact * high_pass_gain(frequency_hz, 150, 2)


def _paths(random: np.random.Generator) -> np.ndarray:
    """Give the gain from a fault to each microphone, (microphones, coarse frequencies).

    Sound spreads spherically, foam takes the highs with distance, and each direction has its own ripple.
    """
    offsets_m = (_GRID - random.random(2)) * _SEAT_SIZE_M
    distance_m = np.hypot(np.linalg.norm(offsets_m, axis=1), _DISTANCE_M)[:, None]
    ripple_db = [
        np.interp(np.linspace(0, 11, len(_COARSE_HZ)), range(12), random.normal(0, 2, 12)) for _ in _GRID
    ]
    foam_db = 6 * distance_m * np.sqrt(_COARSE_HZ / 4000)
    return (2 * _DISTANCE_M / distance_m * 10 ** ((ripple_db - foam_db) / 20)).astype(np.float32)
