"""Rating new cabin sound with an interior run's ONNX export."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.deploy.session import OnnxModel
from soundq_tf.features.pieces import SHORTEST_S, array_pieces, piece_count, pieces
from soundq_tf.features.shapes import SAMPLE_RATE_HZ
from soundq_tf.io.recordings import RecordingFile
from soundq_tf.jury.scale import GRADE_NAMES, Scale
from soundq_tf.models.familiarity import Familiarity, band_powers


@dataclass(frozen=True)
class Rating:
    """A score on the jury's scale with a 90 % interval. ``why`` explains a sound not ``familiar``."""

    score: float
    low: float
    high: float
    grade: str
    familiar: bool
    why: str


class InteriorPredictor:
    """An exported model with the ``card`` of its run: the scale, the margin and what is familiar."""

    def __init__(self, model: OnnxModel, card: Mapping[str, Any]) -> None:
        self.scale = Scale(**card["scale"])
        self._model, self._margin = model, float(card["margin"])
        self._familiarity = Familiarity(**card["familiarity"])

    def rate(self, pressure_pa: ArrayLike, sample_rate_hz: float) -> Rating:
        """Rate pascals at any sample rate: (samples,), or (channels, samples) for one rating of them all."""
        return self._rate(array_pieces(pressure_pa, sample_rate_hz))

    def rate_recording(self, recording: RecordingFile) -> list[Rating]:
        """Give the one rating of a file, in constant memory."""
        return [self._rate(pieces(recording))]

    def timeline(self, recording: RecordingFile) -> Iterator[Rating]:
        """Rate each whole second of a file alone, in constant memory."""
        piece_count(recording.duration_s, recording.path)
        for second in recording.blocks(1.0, SAMPLE_RATE_HZ):
            if second.shape[1] >= SHORTEST_S * SAMPLE_RATE_HZ:
                yield self._rate([second.astype(np.float32)])

    def score(self, piece_pa: np.ndarray) -> float:
        """Give the mean score of the rows of (channels, samples), at the model's own rate."""
        channels = np.ascontiguousarray(piece_pa, np.float32)[:, None]  # one at a time, to bound the memory
        return float(np.mean([self._model(pressure_pa=channel)["score"] for channel in channels]))

    def _rate(self, pieces_pa: Iterable[np.ndarray]) -> Rating:
        heard = ((self.score(piece), band_powers(piece, SAMPLE_RATE_HZ)) for piece in pieces_pa)
        scores, powers = zip(*heard, strict=True)
        bounds = np.mean(scores) + np.array([0, -1, 1]) * self._margin
        score, low, high = bounds.clip(*self.scale.limits).tolist()
        why = self._familiarity.objection(np.mean(powers, axis=0))
        return Rating(score, low, high, GRADE_NAMES[self.scale.grade(score)], not why, why)
