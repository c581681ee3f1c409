"""Paired comparisons. ``wins[i, j]`` counts how often sound i beat j; a tie is half each way."""

from dataclasses import dataclass

import numpy as np

from soundq_tf.errors import InputError
from soundq_tf.io.names import listed
from soundq_tf.jury.responses import Comparisons

# A weak penalty on the squared strengths keeps a sound that won every time at a finite distance.
PENALTY = 0.01
_MAX_STEPS = 200


@dataclass(frozen=True)
class Strengths:
    """Bradley-Terry log-odds, and each sound's chance of beating another one, with its standard error."""

    log_odds: np.ndarray
    chance: np.ndarray
    standard_error: np.ndarray


@dataclass(frozen=True)
class Triads:
    """Triples that a rater ordered in a circle (A > B > C > A), and Kendall's consistence, or NaN."""

    circular: int
    consistence: float


def count_wins(comparisons: Comparisons, raters: np.ndarray) -> np.ndarray:
    """Pool the choices of the raters who are marked. A sound compared with itself tells nothing."""
    used = raters[comparisons.raters.index]
    first, second, won = comparisons.first[used], comparisons.second[used], comparisons.first_won[used]
    wins = np.zeros((len(comparisons.sounds),) * 2)
    np.add.at(wins, (first, second), won)
    np.add.at(wins, (second, first), 1 - won)
    np.fill_diagonal(wins, 0)
    return wins


def check_linked(source: str, sounds: list[str], wins: np.ndarray) -> None:
    """Refuse sounds that no chain of comparisons links to the rest: they share no scale."""
    linked = (wins + wins.T + np.eye(len(wins)) > 0).astype(np.float32)
    for _ in range(len(wins).bit_length()):  # each squaring doubles the length of the chains
        linked = np.sign(linked @ linked)
    if not linked.all() or len(sounds) < 2:
        apart = np.array(sounds)[linked[linked.sum(axis=1).argmin()] > 0]
        raise InputError(
            f"{source}: no comparison by a rater who was kept links {listed(apart)} to the other sounds. "
            "Compare them, or judge each set in a sheet of its own."
        )


def bradley_terry(wins: np.ndarray) -> Strengths:
    """Fit P(i beats j) = 1 / (1 + exp(s_j - s_i)) by Newton's method."""
    count, meetings = len(wins), wins + wins.T
    log_odds = np.zeros(count)
    for _ in range(_MAX_STEPS):
        beats = (1 + np.tanh(np.subtract.outer(log_odds, log_odds) / 2)) / 2
        slopes = beats * beats.T
        information = _laplacian(meetings * slopes) + 2 * PENALTY * np.eye(count)
        step = np.linalg.solve(information, (wins - meetings * beats).sum(axis=1) - 2 * PENALTY * log_odds)
        if np.abs(step).max() < 1e-10:
            break
        log_odds += step / max(1, np.abs(step).max())
    gradient = _laplacian(slopes) / (count - 1)
    variance = np.einsum("ij,ji->i", gradient, np.linalg.solve(information, gradient.T))
    return Strengths(log_odds, (beats.sum(axis=1) - 0.5) / (count - 1), np.sqrt(variance))


def circular_triads(wins: np.ndarray) -> Triads:
    """Count one rater's circles (Kendall and Babington Smith, 1940). Consistence needs every pair decided."""
    heard = (wins + wins.T).any(axis=0)
    beats = (wins > wins.T)[np.ix_(heard, heard)].astype(float)
    count, circular = len(beats), round((beats @ beats * beats.T).sum() / 3)
    most = count * (count**2 - (1 if count % 2 else 4)) / 24
    complete = count > 2 and beats.sum() == count * (count - 1) / 2
    return Triads(circular, 1 - circular / most if complete else np.nan)


def _laplacian(weights: np.ndarray) -> np.ndarray:
    return np.diag(weights.sum(axis=1)) - weights
