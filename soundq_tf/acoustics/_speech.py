"""How well speech would carry over a sound: ANSI S3.5-1997's index and the automotive articulation index."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.acoustics import _tables_speech as tables
from soundq_tf.acoustics._filter_bank import UPPER_EDGE_HZ
from soundq_tf.acoustics._levels import third_octave_levels
from soundq_tf.acoustics._stream import choose
from soundq_tf.acoustics._tables_iso532 import THIRD_OCTAVES_HZ
from soundq_tf.acoustics._trace import Trace
from soundq_tf.errors import InputError

_EFFORTS = {"normal": 0, "raised": 1, "loud": 2, "shout": 3}
_NEPERS_PER_DB = np.log(10) / 10


@dataclass(frozen=True)
class _Procedure:
    """One of the standard's sets of bands."""

    importance: np.ndarray
    speech_db: np.ndarray  # (efforts, bands)
    internal_noise_db: np.ndarray
    bandwidth_db: np.ndarray
    octaves: np.ndarray | None  # (masked band, masking band); None where masking does not spread

    @classmethod
    def of(cls, table: np.ndarray, bandwidth_db: np.ndarray, ratio: np.ndarray | None) -> "_Procedure":
        octaves = None if ratio is None else 3.32 * np.log10(ratio)
        return cls(table[:, 2], table[:, 3:7].T, table[:, 7], bandwidth_db, octaves)

    @classmethod
    def between_edges(cls, table: np.ndarray) -> "_Procedure":
        lower_hz, upper_hz = table[:, :2].T
        return cls.of(
            table, 10 * np.log10(upper_hz - lower_hz), np.sqrt(lower_hz * upper_hz)[:, None] / upper_hz
        )


_THIRDS_HZ, _THIRDS_WIDTH_DB = tables.THIRD_OCTAVE[:, :2].T
_PROCEDURES = {
    "third_octave": _Procedure.of(
        tables.THIRD_OCTAVE, 10 * np.log10(_THIRDS_HZ) - 6.353, 0.89 * _THIRDS_HZ[:, None] / _THIRDS_HZ
    ),
    "octave": _Procedure.of(tables.OCTAVE, tables.OCTAVE[:, 1], None),
    "critical": _Procedure.between_edges(tables.CRITICAL),
    "equal": _Procedure.between_edges(tables.EQUAL),
}


def sii_from_spectrum(
    noise_db: ArrayLike,
    speech_db: ArrayLike | str = "normal",
    hearing_threshold_db: ArrayLike = 0.0,
    procedure: str = "third_octave",
    importance: ArrayLike | None = None,
) -> np.ndarray:
    """The speech intelligibility index, 0 to 1, of spectrum levels ``(..., bands)`` in dB per hertz.

    ``speech_db`` is a spectrum or a vocal effort: ``normal``, ``raised``, ``loud`` or ``shout``.
    ``procedure`` is ``third_octave`` (18 bands), ``octave`` (6), ``critical`` (21) or ``equal`` (17).
    """
    bands = choose("The procedure", procedure, _PROCEDURES)
    if isinstance(speech_db, str):
        speech_db = bands.speech_db[choose("The vocal effort", speech_db, _EFFORTS)]
    noise, speech = np.asarray(noise_db, dtype=float), np.asarray(speech_db, dtype=float)
    count = len(bands.importance)
    if not noise.shape[-1:] == speech.shape == (count,):
        raise InputError(f"The {procedure} procedure needs {count} levels each of noise and of speech.")

    masking = noise
    if bands.octaves is not None:
        masker = np.maximum(noise, speech - 24)
        slope = -80 + 0.6 * (masker + bands.bandwidth_db)
        power = np.exp(_NEPERS_PER_DB * np.concatenate([masker[..., :1], noise[..., 1:]], axis=-1))
        for band in range(count - 1):
            spread_db = masker[..., band, None] + slope[..., band, None] * bands.octaves[band + 1 :, band]
            power[..., band + 1 :] += np.exp(_NEPERS_PER_DB * spread_db)
        masking = 10 * np.log10(power)
    disturbance = np.maximum(masking, bands.internal_noise_db + np.asarray(hearing_threshold_db))
    undistorted = np.clip(1 - (speech - bands.speech_db[0] - 10) / 160, 0, 1)
    audible = np.clip((speech - disturbance + 15) / 30, 0, 1)
    weights = bands.importance if importance is None else np.asarray(importance)
    return np.sum(weights * undistorted * audible, axis=-1)


def articulation_from_levels(level_db: ArrayLike, open_ended: bool = False) -> np.ndarray:
    """The articulation index in per cent, of unweighted third-octave levels ``(..., 16)``, 200 Hz to 6.3 kHz.

    The open-ended form can pass 100 and 0. It counts levels below 0 dB as 0 dB, so silence reads 226 %.
    """
    levels = np.asarray(level_db, dtype=float)
    _, upper_db, weight_percent = tables.ARTICULATION.T
    if levels.shape[-1:] != upper_db.shape:
        raise InputError(f"Give {len(upper_db)} third-octave levels, from 200 Hz to 6.3 kHz.")
    share = (upper_db - np.maximum(levels, 0)) / 30
    return np.sum(weight_percent * (share if open_ended else np.clip(share, 0, 1)), axis=-1)


def _pick(level_db: np.ndarray, wanted_hz: np.ndarray) -> np.ndarray:
    indices = np.searchsorted(THIRD_OCTAVES_HZ, wanted_hz)
    if indices[-1] >= level_db.shape[1]:
        raise InputError(
            f"The {wanted_hz[-1]:g} Hz band is needed, which takes a sample rate of at least "
            f"{2 * UPPER_EDGE_HZ[indices[-1]] / 1000:.1f} kHz."
        )
    return level_db[:, indices]


def sii_of_bands(level_db: np.ndarray, effort: str = "normal") -> np.ndarray:
    """From band levels ``(instants, bands)`` that start at 25 Hz. The standard wants them per hertz."""
    return sii_from_spectrum(_pick(level_db, _THIRDS_HZ) - _THIRDS_WIDTH_DB, effort)


def articulation_of_bands(level_db: np.ndarray, open_ended: bool = False) -> np.ndarray:
    return articulation_from_levels(_pick(level_db, tables.ARTICULATION[:, 0]), open_ended)


def speech_intelligibility(pressure_pa: ArrayLike, sample_rate_hz: float, effort: str = "normal") -> Trace:
    """The speech intelligibility index every 20 ms, with the recording's Fast levels as the noise."""
    levels = third_octave_levels(pressure_pa, sample_rate_hz)
    return Trace(levels.time_s, sii_of_bands(levels.values, effort), "SII")


def articulation_index(pressure_pa: ArrayLike, sample_rate_hz: float, open_ended: bool = False) -> Trace:
    """The automotive articulation index in per cent every 20 ms, from the recording's Fast levels."""
    levels = third_octave_levels(pressure_pa, sample_rate_hz)
    return Trace(levels.time_s, articulation_of_bands(levels.values, open_ended), "%")
