"""A simulated jury: what annoys it, and how unevenly its members report that."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

RELIABLE, UNRELIABLE = 30, 10


@dataclass(frozen=True)
class Taste:
    """Weights in an annoyance shaped like Zwicker's: loudness, raised by a root sum square of character.

    ``level`` weighs dB(A) where ``loudness`` weighs sones. Character is counted in standard deviations above
    the mildest sound of the set, as listeners judge a set against itself.
    """

    level: float = 0.0
    loudness: float = 1.0
    sharpness: float = 0.8
    roughness: float = 0.7
    fluctuation: float = 0.5
    tonality: float = 0.7


def consensus(metrics: Mapping[str, np.ndarray], taste: Taste) -> np.ndarray:
    """Give the score that a jury without noise would agree on, from 1.5 (worst sound) to 9.5 (best).

    ``metrics`` holds a value per sound under the column names of ``soundq measure``.
    """
    weights = {
        "sharpness_acum": taste.sharpness,
        "roughness_asper": taste.roughness,
        "fluctuation_vacil": taste.fluctuation,
        "tonality_tu": taste.tonality,
    }
    character = [
        w * (metrics[name] - metrics[name].min()) / metrics[name].std() for name, w in weights.items()
    ]
    annoyance = np.log1p(np.linalg.norm(character, axis=0))
    annoyance += taste.loudness * np.log(metrics["loudness_sone"])
    annoyance += taste.level * np.log(2) * metrics["laeq_db"] / 10
    return np.interp(annoyance, (annoyance.min(), annoyance.max()), (9.5, 1.5))


def simulate_ratings(agreed: np.ndarray, seed: int = 0) -> np.ndarray:
    """Give whole scores from 1 to 10, (sounds, 40). Ten jurors guess, tire, or reverse the scale."""
    random = np.random.default_rng(seed)
    jurors = RELIABLE + UNRELIABLE
    gain, noise = random.uniform(0.85, 1.2, jurors), random.uniform(0.5, 0.9, jurors)
    gain[RELIABLE:] = np.resize([0, 0, 0.5, 0.5, -1], UNRELIABLE)
    noise[RELIABLE:] = np.resize([2.5, 2.5, 2, 2, 0.9], UNRELIABLE)
    scores = agreed.mean() + np.outer(agreed - agreed.mean(), gain) + random.normal(0, 0.5, jurors)
    scores += noise * random.standard_normal(scores.shape)
    return scores.round().clip(1, 10).astype(int)[:, random.permutation(jurors)]
