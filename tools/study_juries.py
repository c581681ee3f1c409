"""Simulated juries of many kinds, and the narrow sets of sounds that listening tests often have.

No taste here is made from the models' descriptors. They come from the standards' metrics, by published
formulas or with random weights, and every jury has a whim that no metric explains.
"""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
from study_sounds import RATE_HZ, Clips, Random, electric, fans, random_taste, slams, true_metrics

from soundq_tf import acoustics
from soundq_tf.simulate.cabin import simulate_vehicle
from soundq_tf.simulate.signals import at_level

Metrics = Mapping[str, np.ndarray]

_OCTAVES_HZ = 1000 * 2.0 ** np.arange(-5, 5)
_BARKS = 24


def matched(clips: Clips, seed: int, level_db: float, spread_db: float = 0, colour_db: float = 0) -> Clips:
    """Play all at about one A-weighted level, each with its octaves raised or lowered by ``colour_db``."""
    random = np.random.default_rng([seed, 6])
    for group, clip in clips:
        gains = 10 ** (random.normal(0, colour_db, len(_OCTAVES_HZ)) / 20)
        gains = np.interp(np.fft.rfftfreq(len(clip), 1 / RATE_HZ), _OCTAVES_HZ, gains)
        yield group, at_level(np.fft.irfft(np.fft.rfft(clip) * gains), random.normal(level_db, spread_db))


def one_speed(seed: int) -> Clips:
    """Ninety cars with combustion engines, all at 30 km/h."""
    cabins = (next(islice(simulate_vehicle(100 + car, seed), 3, None)) for car in range(90))
    return ((cabin.vehicle, cabin.pressure_pa) for cabin in cabins)


NARROW: dict[str, Callable[[int], Clips]] = {
    "cabins_one_speed": one_speed,
    "electric_narrow": lambda seed: matched(electric(seed + 100), seed, 60, spread_db=1),
    "fans_matched": lambda seed: matched(fans(seed + 100), seed, 55),
    "slams_narrow": lambda seed: matched(slams(seed + 100), seed, 68, spread_db=1.5),
}


def jury_metrics(pressure_pa: np.ndarray) -> dict[str, float | np.ndarray]:
    """Give the true metrics, those of ECMA-418-2, and the mean loudness in each Bark."""
    analyser = acoustics.EcmaAnalyser(RATE_HZ)
    # That standard leaves out the first 0.3 s, which would be most of a door slam.
    analyser.feed(pressure_pa if len(pressure_pa) > RATE_HZ else np.pad(pressure_pa, RATE_HZ // 3))
    traces = analyser.finish().channels[0].traces
    pattern = acoustics.specific_loudness(pressure_pa, RATE_HZ).values.mean(axis=0)
    ecma = zip(("ecma_loudness", "ecma_tonality", "ecma_roughness"), traces.values(), strict=True)
    return {
        **true_metrics(pressure_pa),
        **{name: trace.single_value for name, trace in ecma},
        "pattern": pattern.reshape(_BARKS, -1).mean(axis=1),
    }


def _sensations(metrics: Metrics, random: Random) -> list[np.ndarray]:
    """Give loudness, sharpness, roughness, fluctuation and tonality, by ECMA-418-2 for half of the juries."""
    loudness, roughness, tonality = "n5_sone", "roughness_asper", "tonality_tu"
    if ecma := random.random() < 0.5:
        loudness, roughness, tonality = "ecma_loudness", "ecma_roughness", "ecma_tonality"
    sharpness = random.choice(["sharpness_acum", "weighted_sharpness_acum"])
    scaled = metrics[tonality] * (0.25 if ecma else 1)  # ECMA's unit is that of a tone at only 40 dB
    return [metrics[loudness], metrics[sharpness], metrics[roughness], metrics["fluctuation_vacil"], scaled]


def _standard(values: np.ndarray) -> np.ndarray:
    """Count in deviations of the set. What varies by under 1 % is not heard to vary."""
    return (values - values.mean()) / max(values.std(), 0.01 * abs(values.mean()), 1e-6)


def published(metrics: Metrics, random: Random) -> np.ndarray:
    """Annoyance after Zwicker, More (2010) or Di et al. (2016), or pleasantness after Aures (1985)."""
    n, s, r, f, t = _sensations(metrics, random)
    sharp, modulated = (s - 1.75).clip(0) * np.log10(n + 10) / 4, 2.18 / n**0.4 * (0.4 * f + 0.6 * r)
    tonal = (1 - np.exp(-0.29 * n)) * (1 - np.exp(-5.49 * t))
    formulas = (
        n * (1 + np.hypot(sharp, modulated)),
        n * (1 + np.sqrt((11.48 * sharp**2 + 0.84 * modulated**2 + 1.25 * tonal**2 - 0.16).clip(0))),
        n * (1 + np.sqrt(sharp**2 + modulated**2 + (6.41 / n**0.52 * t) ** 2)),
    )
    if random.random() < 0.25:
        return 0.7 * r + 1.08 * s + (0.023 * n) ** 2 - np.log(1.24 - np.exp(-2.43 * t))
    return formulas[random.integers(3)] ** random.choice([0.1, 0.5, 1])


def penalties(metrics: Metrics, random: Random) -> np.ndarray:
    """Loudness, and a penalty in decibels for each unit of the other sensations, whatever their range."""
    n, *character = _sensations(metrics, random)
    character += [metrics["impulsiveness"], metrics["boom"]]
    penalties_db = np.array([8, 8, 4, 15, 10, 10]) * random.lognormal(0, 0.8, 6) * (random.random(6) < 0.7)
    level_db = metrics["laeq_db"] if random.random() < 0.3 else 10 * np.log2(n)
    return level_db + penalties_db @ np.power(character, random.choice([0.6, 1]))


def dense(metrics: Metrics, random: Random) -> np.ndarray:
    """A little of everything, as far as it varies in the set. Two sensations also reinforce each other."""
    n, *character = map(_standard, _sensations(metrics, random))
    others = ("variation", "impulsiveness", "boom", "spread_sharpness_acum", "loudness_range", "leq_db")
    character += [*(_standard(metrics[name]) for name in others), -_standard(metrics["articulation_percent"])]
    one, other = random.permutation([n, *character[:4]])[:2]
    together = random.uniform(0, 0.3) * _standard(one * other)
    return random.uniform(0.3, 1.5) * n + random.normal(0.15, 0.2, len(character)) @ character + together


def spectral(metrics: Metrics, random: Random) -> np.ndarray:
    """Loudness under a smooth random weighting of the Barks, and a penalty for tones."""
    knots = random.normal(0, random.uniform(0.5, 1.5), random.integers(3, 9))
    weights = np.exp(np.interp(np.linspace(0, len(knots) - 1, _BARKS), np.arange(len(knots)), knots))
    tonality = _sensations(metrics, random)[-1]
    return np.log2(metrics["pattern"] @ weights) + random.exponential(0.7) * tonality


def contrary(metrics: Metrics, random: Random) -> np.ndarray:
    """A liking for a deep, rough or loud sound, as in a sporty engine or a solid door."""
    n, s, r, _, t = map(_standard, _sensations(metrics, random))
    weights = random.normal([0.3, 0.6, -0.2, 0.1, -0.4], [0.6, 0.3, 0.4, 0.3, 0.3])
    return weights @ [n, s, r, t, _standard(metrics["boom"])]


def sparse(metrics: Metrics, random: Random) -> np.ndarray:
    """One kind of loudness and up to four other metrics, or their statistics over time."""
    audible = metrics["laeq_db"] + 0.1 * metrics["loudness_sone"]  # which differs, though levels be matched
    return -random_taste({**metrics, "laeq_db": audible}, random)


def level(metrics: Metrics, random: Random) -> np.ndarray:
    """Nothing but dB(A), so that the line is the true model."""
    return metrics["laeq_db"] + random.normal(0, 0.2, len(metrics["laeq_db"]))


TASTES: dict[str, Callable[[Metrics, Random], np.ndarray]] = {
    taste.__name__: taste for taste in (published, penalties, sparse, dense, spectral, contrary, level)
}


class Jury(NamedTuple):
    """Mean scores from 1 (worst) to 10, and their standard error."""

    scores: np.ndarray
    standard_error: float


def random_jury(taste: str, metrics: Metrics, groups: np.ndarray, random: Random) -> Jury:
    """Draw 20 to 30 jurors, who stretch their taste over much of the scale and may shun its ends.

    Their whim is partly for whole groups, and now and then large for one sound.
    """
    names, group = np.unique(groups, return_inverse=True)
    whim = random.normal(size=len(names))[group] + random.standard_t(3, len(group)) / 2
    annoyance = _standard(_standard(TASTES[taste](metrics, random)) + random.uniform(0.05, 0.4) * whim)
    if random.random() < 0.3:  # each part of the scale is used about as often: Parducci's frequency principle
        annoyance = (annoyance + _standard(annoyance.argsort().argsort())) / 2
    annoyance = random.normal(0, 0.12) + random.uniform(0.25, 0.5) * annoyance
    agreed = 5.5 - 4.5 * (np.tanh(annoyance) if random.random() < 0.5 else annoyance.clip(-1, 1))
    error = random.uniform(0.8, 1.6) / np.sqrt(random.integers(20, 31))
    return Jury(random.normal(agreed, error).clip(1, 10), error)
