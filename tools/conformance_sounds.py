"""The synthetic sounds of the conformance checks, in pascals. A level is that of the whole sound."""

import numpy as np

RATE_HZ = 48_000


def at_level(sound: np.ndarray, level_db: float) -> np.ndarray:
    return sound * 20e-6 * 10 ** (level_db / 20) / np.sqrt(np.mean(sound**2))


def _phase(frequency_hz: float, duration_s: float, rate_hz: float = RATE_HZ) -> np.ndarray:
    return 2 * np.pi * frequency_hz * np.arange(round(duration_s * rate_hz)) / rate_hz


def tone(frequency_hz: float, level_db: float, duration_s: float, rate_hz: float = RATE_HZ) -> np.ndarray:
    return np.sqrt(2) * 20e-6 * 10 ** (level_db / 20) * np.sin(_phase(frequency_hz, duration_s, rate_hz))


def modulated(sound: np.ndarray, modulation_hz: float, level_db: float, depth: float = 1.0) -> np.ndarray:
    return at_level(sound * (1 + depth * np.cos(_phase(modulation_hz, len(sound) / RATE_HZ))), level_db)


def am_tone(carrier_hz: float, modulation_hz: float, level_db: float, duration_s: float) -> np.ndarray:
    return modulated(tone(carrier_hz, level_db, duration_s), modulation_hz, level_db)


def fm_tone(
    carrier_hz: float, deviation_hz: float, modulation_hz: float, level_db: float, duration_s: float
) -> np.ndarray:
    swing = deviation_hz / modulation_hz * np.sin(_phase(modulation_hz, duration_s))
    return at_level(np.sin(_phase(carrier_hz, duration_s) + swing), level_db)


def noise(
    low_hz: float, high_hz: float, level_db: float, duration_s: float, pink: bool = False, seed: int = 0
) -> np.ndarray:
    """White or pink noise between two sharp edges. Only the phases are random, so band levels are exact."""
    frequency_hz = np.fft.rfftfreq(round(duration_s * RATE_HZ), 1 / RATE_HZ)
    inside = (low_hz <= frequency_hz) & (frequency_hz <= high_hz)
    spectrum = np.zeros(len(frequency_hz), complex)
    spectrum[inside] = np.exp(2j * np.pi * np.random.default_rng(seed).random(inside.sum()))
    if pink:
        spectrum[inside] /= np.sqrt(frequency_hz[inside])
    return at_level(np.fft.irfft(spectrum), level_db)
