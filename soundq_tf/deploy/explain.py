"""What drives an interior rating: turn a part of the sound down, and ask the exported model again.

Only the model's answers are used, so this serves every kind of model, and needs no TensorFlow.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from soundq_tf.deploy.interior import InteriorPredictor
from soundq_tf.errors import InputError
from soundq_tf.features.pieces import array_pieces
from soundq_tf.features.shapes import SAMPLE_RATE_HZ

OCTAVES_HZ = (31.5, 63, 125, 250, 500, 1000, 2000, 4000, 8000, 16_000)
REDUCTION_DB = 3.0
MOMENT_S = 0.25

_OCTAVE_EDGES = np.log2(1000) + np.arange(-5.5, 5)
# A sudden edge would ring or click, and the model would hear that.
_FADE_OCTAVES, _FADE_S = 1 / 6, 0.1
# A dip of 3 dB in a steady sound is itself a fluctuation, and annoys. A nudge shows only what was there.
_NUDGE_DB = 0.05


@dataclass(frozen=True)
class Explanation:
    """A sound's ``score``, and the points that are added to it as a part of the sound is turned down.

    ``by_octave`` is the change when one of the ``octaves_hz`` is lower throughout. ``by_octave_and_moment``,
    (octaves, moments), is the score's slope against the level of one band between two ``moment_edges_s``,
    times the same reduction.
    """

    score: float
    by_octave: np.ndarray
    by_octave_and_moment: np.ndarray
    moment_edges_s: np.ndarray
    octaves_hz: tuple[float, ...] = OCTAVES_HZ

    @property
    def by_moment(self) -> np.ndarray:
        """Each moment's part in what the reduction of the whole sound does."""
        return self.by_octave_and_moment.sum(axis=0)


def explain(
    predictor: InteriorPredictor,
    pressure_pa: ArrayLike,
    sample_rate_hz: float,
    reduction_db: float = REDUCTION_DB,
) -> Explanation:
    """Find the bands and moments that drive the rating of (samples,) or (channels, samples) pascals.

    The time taken grows in step with the length of the sound.
    """
    by_octave = octave_changes(predictor, pressure_pa, sample_rate_hz, reduction_db)
    pieces = array_pieces(pressure_pa, sample_rate_hz)
    scores, changes, lengths_s = [], [], [0.0]
    for piece in pieces:
        time_s, duration_s = np.arange(piece.shape[1]) / SAMPLE_RATE_HZ, piece.shape[1] / SAMPLE_RATE_HZ
        edges_s = np.linspace(0, duration_s, round(duration_s / MOMENT_S) + 1)
        cuts = _share(_NUDGE_DB) * _plateaus(time_s, np.r_[-np.inf, edges_s[1:-1], np.inf], _FADE_S)
        scores.append(score := predictor.score(piece))
        changes.append(
            [[predictor.score(piece - cut * band) - score for cut in cuts] for band in _octaves(piece)]
        )
        lengths_s += list(np.diff(edges_s))
    # A rating is the mean over the pieces, and only one of them has changed.
    per_db = np.hstack(changes) / len(pieces) / _NUDGE_DB
    return Explanation(float(np.mean(scores)), by_octave, per_db * reduction_db, np.cumsum(lengths_s))


def octave_changes(
    predictor: InteriorPredictor,
    pressure_pa: ArrayLike,
    sample_rate_hz: float,
    reduction_db: float = REDUCTION_DB,
) -> np.ndarray:
    """Give only the ``by_octave`` of ``explain``, which takes a small part of its time."""
    if not isinstance(predictor, InteriorPredictor):
        raise InputError("Only an interior run's ratings can be explained. Give load_predictor such a run.")
    if not 0 < reduction_db < np.inf:
        raise InputError(f"reduction_db is {reduction_db:g}. Give the decibels to take away, above 0.")
    cut, changes = _share(reduction_db), []
    for piece in array_pieces(pressure_pa, sample_rate_hz):
        score = predictor.score(piece)
        changes.append([predictor.score(piece - cut * band) - score for band in _octaves(piece)])
    return np.mean(changes, axis=0)


def _share(reduction_db: float) -> float:
    """Give the share of the pressure to take away."""
    return float(1 - 10 ** (-reduction_db / 20))


def _octaves(piece_pa: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the pressure in each octave band, in phase with the whole."""
    samples, spectrum = piece_pa.shape[1], fft.rfft(piece_pa)
    frequency_hz = fft.rfftfreq(samples, 1 / SAMPLE_RATE_HZ)
    for weight in _plateaus(np.log2(frequency_hz.clip(1)), _OCTAVE_EDGES, _FADE_OCTAVES):
        yield fft.irfft(spectrum * weight, samples)


def _plateaus(position: np.ndarray, edges: np.ndarray, fade: float) -> np.ndarray:
    """Give (spans, positions): 1 between two edges, fading across each so that neighbours add up to 1."""
    past = (0.5 + (position - edges[:, None]) / fade).clip(0, 1).astype(np.float32)
    return past[:-1] - past[1:]
