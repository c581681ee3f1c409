"""Simulated sounds and juries whose taste no descriptor holds: they mind one kind of tick, and no other."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from scipy.signal import butter, chirp, fftconvolve, sosfilt
from study_sounds import RATE_HZ, Random, cabins, electric, fans

from soundq_tf import acoustics
from soundq_tf.simulate.signals import at_level

_SAMPLES = 3 * RATE_HZ
_TIME_S = np.arange(RATE_HZ // 10) / RATE_HZ


def _ring(pitch_hz: float, decay_s: float) -> np.ndarray:
    return np.sin(2 * np.pi * pitch_hz * _TIME_S) * np.exp(-_TIME_S / decay_s)


def pitch(random: Random, minded: bool) -> np.ndarray:
    """A tick near 2.5 kHz, among lower and higher ones."""
    pitch_hz = 2500 if minded else random.choice([1000, 1600, 4000, 6300])
    return _ring(pitch_hz * random.uniform(0.95, 1.05), random.uniform(0.003, 0.008))


def decay(random: Random, minded: bool) -> np.ndarray:
    """A tick that rings on, among dry ones."""
    return _ring(random.uniform(1500, 5000), 0.02 if minded else 0.003)


def texture(random: Random, minded: bool) -> np.ndarray:
    """A scratch, among rings of the same pitch and length."""
    pitch_hz = random.uniform(1500, 5000)
    band = butter(2, [pitch_hz / 1.3, pitch_hz * 1.3], "bandpass", fs=RATE_HZ, output="sos")
    scratch = sosfilt(band, random.standard_normal(len(_TIME_S))) * np.exp(-_TIME_S / 0.008)
    return scratch if minded else _ring(pitch_hz, 0.008)


def glide(random: Random, minded: bool) -> np.ndarray:
    """A squeak that rises, among ones that fall."""
    low_hz = random.uniform(1500, 2500)
    squeak = chirp(_TIME_S[:2880], low_hz, 0.06, 2 * low_hz) * np.hanning(2880)
    return squeak if minded else squeak[::-1]


def bounce(random: Random, minded: bool) -> np.ndarray:
    """A tick that comes twice in quick succession, among single ones."""
    tick = _ring(random.uniform(1500, 5000), 0.004)
    return tick + minded * np.roll(tick, round(random.uniform(0.03, 0.06) * RATE_HZ))


def chord(random: Random, minded: bool) -> np.ndarray:
    """A clank of three modes, among ticks of one."""
    pitch_hz = random.uniform(1200, 4000)
    return sum(_ring(pitch_hz * ratio, 0.006) for ratio in ((0.6, 1, 1.7) if minded else (1,)))


TICKS: dict[str, Callable[[Random, bool], np.ndarray]] = {
    kind.__name__: kind for kind in (pitch, decay, texture, glide, bounce, chord)
}


@cache
def _backgrounds(seed: int) -> list[tuple[str, np.ndarray]]:
    return [clip for family in (cabins, electric, fans) for clip in family(seed)]


def ticking(name: str, seed: int, count: int = 400) -> Iterator[tuple[str, np.ndarray, float]]:
    """Yield a group, 3 s of pascals and an annoyance, for cars and fans at 55 to 70 dB(A) that all tick."""
    random, backgrounds = np.random.default_rng([seed, list(TICKS).index(name)]), _backgrounds(seed)
    for row in random.permutation(max(count, len(backgrounds)))[:count]:
        group, background = backgrounds[row % len(backgrounds)]
        level_db, over_db, minded = random.uniform(55, 70), random.uniform(-14, -2), random.random() < 0.4
        moments = np.zeros(_SAMPLES)
        moments[random.integers(_SAMPLES, size=random.integers(9, 25))] = 1
        ticks = fftconvolve(moments, TICKS[name](random, minded))[:_SAMPLES]
        background = np.roll(background, -random.integers(len(background) - _SAMPLES))[:_SAMPLES]
        sound = at_level(background, level_db) + at_level(ticks, level_db + over_db)
        yield group, sound, acoustics.laeq(sound, RATE_HZ) + minded * (14 + over_db / 2)
