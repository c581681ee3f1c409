"""One-second mixtures of noise, tones and ticks, and lone impacts, drawn widely to pretrain a network on.

They imitate no vehicle. Each keeps its parts, so that a network can be asked what it holds.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import fft

from soundq_tf.simulate.signals import (
    SAMPLE_RATE_HZ,
    at_level,
    drift,
    high_pass_gain,
    low_pass_gain,
    resonance,
    shaped_noise,
)

TRAITS = ("decay", "attack", "rate", "regularity", "noisiness", "glide", "modes", "bounce")
"""What tells one kind of tick from another, apart from its pitch. Each runs from about -1 to 1."""

_SAMPLES = SAMPLE_RATE_HZ
_TIME_S = np.arange(_SAMPLES) / SAMPLE_RATE_HZ
_CURVE_HZ = np.geomspace(1, SAMPLE_RATE_HZ / 2, 600)
_MOST_PA = 20.0  # 120 dB unweighted
_COUNT_CHANCES = {"noise": (0, 0.7, 0.3), "tones": (0.45, 0.3, 0.15, 0.1), "ticks": (0.42, 0.46, 0.12)}
_IMPACT_CHANCE = 0.1

Random = np.random.Generator


@dataclass(frozen=True)
class Mixtures:
    """Sounds that are sums of the same ``parts``, (parts, samples) at 48 kHz, with other ``gains``,
    (sounds, parts). ``kinds`` says whether each part is noise, tones, an impact or ticks, and
    ``traits`` is (parts, len(TRAITS)), zero for all but ticks.
    """

    parts: np.ndarray
    kinds: np.ndarray
    traits: np.ndarray
    gains: np.ndarray

    @property
    def pressure_pa(self) -> np.ndarray:
        """The sounds, (sounds, samples)."""
        return self.gains @ self.parts


def random_mixtures(random: Random, sounds: int) -> Mixtures:
    """Draw sounds, mostly of 25 to 95 dB(A). A few are fainter, as the pauses between events are."""
    noises = [_noise(random) for _ in range(3 + sounds // 3)]
    tones = [_tones(random) for _ in range(3 + sounds // 4)]
    impacts = [_impact(random) for _ in range(1 + sounds // 10)]
    ticks, traits = zip(*(_ticks(random) for _ in range(3 + sounds // 2)), strict=True)
    made = {"noise": noises, "tones": tones, "impact": impacts, "ticks": ticks}
    parts = np.array([at_level(part, 0) for of_kind in made.values() for part in of_kind], "float32")
    kinds = np.repeat(list(made), list(map(len, made.values())))
    gains, rms_pa = np.zeros((sounds, len(parts)), "float32"), parts.std(axis=1)
    for row in gains:
        counts = {"impact": (0, 1)} if random.random() < _IMPACT_CHANCE else _COUNT_CHANCES
        for kind, chances in counts.items():
            count = random.choice(len(chances), p=chances)
            for part in random.choice(np.flatnonzero(kinds == kind), count, replace=False):
                row[part] = 10 ** (_part_level_db(random, kind) / 20)
        level_db = random.uniform(-10, 30) if random.random() < 0.04 else random.triangular(22, 55, 98)
        row *= min(10 ** (level_db / 20) / np.linalg.norm(row), _MOST_PA / np.linalg.norm(row * rms_pa))
    return Mixtures(parts, kinds, np.pad(traits, ((len(parts) - len(ticks), 0), (0, 0))), gains)


def _part_level_db(random: Random, kind: str) -> float:
    """Put tones and ticks mostly near the threshold of the noise, and sometimes far above it."""
    if kind == "noise":
        return random.normal(0, 6)
    return random.uniform(0, 60) if random.random() < 0.15 else random.uniform(-24, 4)


def _between(random: Random, low: float, high: float) -> float:
    """Draw evenly on a logarithmic scale."""
    return low * (high / low) ** random.random()


def _sine(turns: np.ndarray) -> np.ndarray:
    return np.sin((2 * np.pi * (turns - np.rint(turns))).astype("float32"))


def _noise(random: Random) -> np.ndarray:
    """Give noise with any slopes, ripples and resonances, steady or not."""
    hz = _CURVE_HZ
    low_hz = _between(random, 10, 100) if random.random() < 0.75 else _between(random, 100, 8000)
    gain = high_pass_gain(hz, low_hz, random.uniform(1, 4))
    gain *= low_pass_gain(hz, max(low_hz, _between(random, 20, 12_000)), random.uniform(0, 2.2))
    gain *= low_pass_gain(hz, max(low_hz, _between(random, 2000, 40_000)), random.uniform(0, 4))
    for knots, most_db in ((random.integers(6, 20), 7), (random.integers(40, 200), 3)):
        ripple_db = random.normal(0, random.uniform(0, most_db), knots)
        gain *= 10 ** (np.interp(np.linspace(0, knots - 1, len(hz)), np.arange(knots), ripple_db) / 20)
    for _ in range(random.poisson(1)):
        mode = resonance(hz, _between(random, 30, 10_000), _between(random, 1, 25))
        gain *= 1 + _between(random, 0.5, 12) * mode**2
    if random.random() < 0.15:  # recorded at a lower rate
        gain *= np.where(hz < _between(random, 4000, 22_000), 1, 1e-4)
    noise = shaped_noise(random, _SAMPLES, lambda lines_hz: np.interp(lines_hz, hz, gain))
    return noise * _envelope(random)


def _envelope(random: Random) -> np.ndarray:
    """Give a gain over time: steady, modulated, wandering, switched, or struck and dying away."""
    kind = random.choice(5, p=[0.5, 0.22, 0.15, 0.07, 0.06])
    if kind == 0:
        return np.ones(1)
    if kind == 1:
        wave = (1 + _sine(_between(random, 0.5, 250) * _TIME_S + random.random())) / 2
        return 1 + min(random.uniform(0, 1.2), 1) * (wave ** random.choice([1, 1, 3]) - 1)
    if kind == 2:
        return np.exp(_between(random, 0.05, 1.5) * drift(random, _SAMPLES, _between(random, 1, 60)))
    floor = _between(random, 1e-4, 0.3)
    if kind == 3:
        wander = drift(random, _SAMPLES, _between(random, 1, 12))
        return floor + ((wander - np.quantile(wander[::100], random.random())) * 20).clip(0, 1)
    age_s = _TIME_S - random.uniform(-0.2, 0.9)
    return floor + (age_s > 0) * np.exp(-np.abs(age_s) / _between(random, 0.02, 0.6))


def _tones(random: Random) -> np.ndarray:
    """Give one tone or a series of harmonics, steady, sweeping or wavering."""
    harmonic = random.random() < 0.4
    start_hz = _between(random, 12, 1500) if harmonic else _between(random, 40, 14_000)
    octaves = random.normal(0, random.choice([0, 0, 0.1, 0.6])) * (_TIME_S - 0.5)
    octaves += random.choice([0.001, 0.001, 0.01, 0.08]) * drift(random, _SAMPLES, _between(random, 2, 20))
    frequency_hz = np.minimum(start_hz * 2**octaves, 20_000)
    turns = np.cumsum(frequency_hz) / SAMPLE_RATE_HZ + random.random()
    if not harmonic:
        return _sine(turns) * _envelope(random)
    orders = np.arange(1, min(_between(random, 3, 60), 20_001 / frequency_hz.max()))
    gains = orders ** -random.uniform(0, 2) * random.lognormal(0, random.uniform(0, 1.2), len(orders))
    period = fft.irfft(np.r_[0, gains * np.exp(2j * np.pi * random.random(len(orders)))], 2**15)
    return period[(turns * len(period)).astype(int) % len(period)] * _envelope(random)


def _impact(random: Random) -> np.ndarray:
    """Give ringing modes and bursts of noise in the middle of digital silence, as a short clip is heard."""
    time_s = _TIME_S[: round(_between(random, 0.1, 1) * SAMPLE_RATE_HZ)]
    slope, longest_s = random.uniform(0, 1.2), _between(random, 0.01, 0.25)

    def struck(carrier: np.ndarray, start_s: float, decay_s: float) -> np.ndarray:
        return carrier * (time_s > start_s) * np.exp(-np.abs(time_s - start_s) / decay_s)

    start_s, sound = random.uniform(0, 0.3) * time_s[-1], np.zeros(len(time_s))
    for _ in range(random.integers(1, 14)):
        mode_hz = _between(random, 25, 5000)
        mode = _sine(mode_hz * (time_s - start_s)) * random.lognormal(0, 0.7) * (mode_hz / 100) ** -slope
        sound += struck(mode, start_s, longest_s * _between(random, 0.1, 1))
    for _ in range(random.integers(5)):
        corner_hz, order = _between(random, 200, 20_000), random.uniform(0, 2)
        burst = shaped_noise(random, len(time_s), partial(low_pass_gain, corner_hz=corner_hz, order=order))
        moment_s = abs(start_s + random.normal(0, 0.05))
        sound += struck(burst * _between(random, 0.02, 2), moment_s, _between(random, 0.001, longest_s))
    missing = _SAMPLES - len(sound)
    return np.pad(sound * np.minimum(30 * time_s[::-1], 1), (missing // 2, missing - missing // 2))


def _ticks(random: Random) -> tuple[np.ndarray, list[float]]:
    """Give a train of one kind of tick, knock, chirp or beep, and its ``TRAITS``."""
    decay_s, rate_hz = _between(random, 0.001, 0.08), _between(random, 1, 30)
    decay_s = min(decay_s, 0.5 / rate_hz)
    attack = random.choice([0, 0, 0, 0, 0.5, 1])  # the share of its length that it takes to swell
    glide = random.uniform(-1, 1) * (random.random() < 0.4)
    noisy, regular, bounces = random.random(3) < (0.3, 0.5, 0.15)
    modes = random.choice([1, 1, 2, 3, 6])
    pitch_hz = _between(random, 500, 11_000) if random.random() < 0.75 else _between(random, 50, 500)

    time_s = _TIME_S[: round(6 * decay_s * SAMPLE_RATE_HZ)]
    age = time_s / time_s[-1]
    if noisy:
        quality, glide, modes = _between(random, 0.3, 5), 0, 6
        tick = shaped_noise(random, 2 * len(age), lambda hz: resonance(hz, pitch_hz, quality) ** 2)[
            : len(age)
        ]
    else:
        modes_hz = pitch_hz * 2 ** (random.normal(0, 0.6, (modes, 1)) + 2 * glide * (age - attack))
        tick = _sine(np.cumsum(modes_hz.clip(20, 20_000), axis=1) / SAMPLE_RATE_HZ).sum(axis=0)
    tick = tick * (np.sin(np.pi * age) ** 2 if attack == 0.5 else np.exp(-6 * np.abs(age - attack)))

    count = max(round(rate_hz), 1)
    moments_s = (np.arange(count) + random.random()) / rate_hz if regular else random.random(count)
    if bounces:
        moments_s = np.r_[moments_s, moments_s + random.uniform(0.02, 0.09)]
    train = np.zeros(_SAMPLES + len(tick))
    sizes = random.lognormal(0, random.uniform(0, 0.5), len(moments_s))
    for start, size in zip((moments_s % 1 * _SAMPLES).astype(int), sizes, strict=True):
        train[start : start + len(tick)] += size * tick
    train[: len(tick)] += train[_SAMPLES:]  # what rings on past the end stands for what began before
    decay, rate = np.log(decay_s / 0.008) / 2, np.log(rate_hz / 5.5) / 1.7
    traits = [decay, 2 * attack - 0.5, rate, 2 * regular - 1, 2 * noisy - 1, 2 * glide, np.log(modes) - 1]
    return train[:_SAMPLES], [*traits, 2 * bounces - 0.3]
