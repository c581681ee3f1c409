"""Whether a sound lies within what a model was trained on, in level and in spectrum."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from soundq_tf.acoustics import REFERENCE_PA

LEVEL_MARGIN_DB = 3.0
_SHAPE_MARGIN = 1.25
_LEAST_SHAPE_LIMIT_DB = 3.0
_SHAPE_RANGE_DB = 60.0
_BAND_EDGES_HZ = 1000 * 2 ** np.arange(-14 / 3, 4, 2 / 3)  # two-thirds octaves, 39 Hz to 10 kHz
COARSE_FRAME_S = 0.064


def coarse_spectra(pressure_pa: np.ndarray, sample_rate_hz: int) -> np.ndarray:
    """Turn (channels, samples) into (channels, bands): the mean square in each band over (20 µPa)²."""
    channels, samples = pressure_pa.shape
    size = min(round(COARSE_FRAME_S * sample_rate_hz), samples)
    taper = np.hanning(size).astype(pressure_pa.dtype)
    frames = pressure_pa[:, : samples // size * size].reshape(channels, -1, size)
    spectrum = np.fft.rfft(frames * taper, norm="forward")  # without a norm, float32 is seven times slower
    parts = spectrum.view(spectrum.real.dtype)
    power = np.einsum("cfk,cfk->ck", parts, parts).reshape(channels, -1, 2).sum(axis=-1)
    power *= 2 * size / (frames.shape[1] * np.sum(taper**2) * REFERENCE_PA**2)
    band = np.digitize(np.fft.rfftfreq(size, 1 / sample_rate_hz), _BAND_EDGES_HZ)
    return np.array([np.bincount(band, lines, len(_BAND_EDGES_HZ) + 1)[1:-1] for lines in power])


@dataclass(frozen=True)
class Familiarity:
    """The band levels of the training sounds, and how far a spectrum's shape may lie from the nearest.

    The levels are A-weighted, since inaudible rumble would otherwise decide.
    """

    weights_db: list[float]
    band_levels_db: list[list[float]]
    shape_limit_db: float
    level_margin_db: float = LEVEL_MARGIN_DB

    @classmethod
    def of(cls, powers: np.ndarray, groups: np.ndarray) -> "Familiarity":
        """Learn from (sounds, bands). The limit follows how far each group lies from the others."""
        import librosa  # slow to import, so prediction reads the weights from the run instead

        weights_db = librosa.A_weighting(np.sqrt(_BAND_EDGES_HZ[:-1] * _BAND_EDGES_HZ[1:]))
        levels_db = (_levels_db(powers) + weights_db).round(1)
        shapes = _shapes(levels_db)
        gaps = [0.0]  # One group alone, as a training side may be, sets the least limit.
        if len(set(groups)) > 1:
            gaps = [_distance(shape, shapes[groups != g]) for shape, g in zip(shapes, groups, strict=True)]
        limit_db = max(_SHAPE_MARGIN * float(np.quantile(gaps, 0.95)), _LEAST_SHAPE_LIMIT_DB)
        return cls(weights_db.tolist(), levels_db.tolist(), limit_db)

    def reason(self, powers: np.ndarray) -> str:
        """Say why a sound, (channels, bands), is unfamiliar. Empty if every channel is familiar."""
        return next(filter(None, map(self._reason, powers)), "")

    def _reason(self, powers: np.ndarray) -> str:
        beyond_db, gap_db = self.gaps_db(powers)
        if abs(beyond_db) > self.level_margin_db:
            side = "above the loudest" if beyond_db > 0 else "below the quietest"
            return f"{abs(beyond_db):.0f} dB {side} training sound"
        if gap_db > self.shape_limit_db:
            return f"spectrum {gap_db:.0f} dB from the nearest training sound"
        return ""

    def gaps_db(self, powers: np.ndarray) -> tuple[float, float]:
        """Give the level's excess over the training range (negative below it), and the shape's gap."""
        levels_db, (known_db, shapes) = self.levels_db(powers), self._known
        overall_db = _overall_db(levels_db)
        return overall_db - overall_db.clip(known_db.min(), known_db.max()), _distance(
            _shapes(levels_db), shapes
        )

    def apart_db(self, powers: np.ndarray, other_powers: np.ndarray) -> float:
        """Give the RMS difference between two sounds' band levels, which counts their overall levels too."""
        levels_db = self.levels_db(np.array([powers, other_powers]))
        first, second = _shapes(levels_db) + _overall_db(levels_db)[:, None]
        return _distance(first, second[None])

    def levels_db(self, powers: np.ndarray) -> np.ndarray:
        """Turn band powers into A-weighted band levels, like ``band_levels_db``."""
        return _levels_db(powers) + self.weights_db

    @property
    def level_range_db(self) -> float:
        """The decibels from the quietest training sound to the loudest."""
        return float(np.ptp(self._known[0]))

    @cached_property
    def _known(self) -> tuple[np.ndarray, np.ndarray]:
        levels_db = np.array(self.band_levels_db)
        return _overall_db(levels_db), _shapes(levels_db)


def _levels_db(powers: np.ndarray) -> np.ndarray:
    return 10 * np.log10(powers + 1e-3)


def _overall_db(levels_db: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.sum(10 ** (levels_db / 10), axis=-1))


def _shapes(levels_db: np.ndarray) -> np.ndarray:
    return np.maximum(levels_db - _overall_db(levels_db)[..., None], -_SHAPE_RANGE_DB)


def _distance(shape: np.ndarray, others: np.ndarray) -> float:
    return float(np.sqrt(np.mean((others - shape) ** 2, axis=1)).min())
