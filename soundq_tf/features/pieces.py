"""Long recordings are rated in equal pieces, whose ratings are averaged. Memory stays constant."""

import math
from collections.abc import Iterator

import numpy as np
import soxr
from numpy.typing import ArrayLike

from soundq_tf.errors import InputError
from soundq_tf.features.shapes import SAMPLE_RATE_HZ
from soundq_tf.io.recordings import MAX_CHANNELS, SAMPLE_RATES_HZ, RecordingFile

LONGEST_PIECE_S = 12.0
SHORTEST_S = 0.99


def check_sample_rate(sample_rate_hz: float) -> None:
    """Hold an array's rate to the limits that a file's has."""
    if not SAMPLE_RATES_HZ[0] <= sample_rate_hz <= SAMPLE_RATES_HZ[-1]:
        raise InputError(
            f"A sample rate of {sample_rate_hz} is not that of a sound recording. Give it in Hz."
        )


def piece_count(duration_s: float, name: object) -> int:
    """Give the number of pieces of a recording, or refuse one that is too short to rate."""
    if duration_s < SHORTEST_S:
        raise InputError(f"{name}: {duration_s:.2f} s is too short. A rating needs at least 1 s of sound.")
    return math.ceil(duration_s / LONGEST_PIECE_S)


def pieces(recording: RecordingFile) -> Iterator[np.ndarray]:
    """Yield float32 pascals at the models' rate, (channels, samples)."""
    count = piece_count(recording.duration_s, recording.path)
    for number, block in enumerate(recording.blocks(recording.duration_s / count, SAMPLE_RATE_HZ)):
        if number < count:  # rounding can leave a few samples over
            yield block.astype(np.float32)


def array_pieces(pressure_pa: ArrayLike, sample_rate_hz: float) -> list[np.ndarray]:
    """Give the same pieces for an array, (samples,) or (channels, samples)."""
    channels = np.atleast_2d(pressure_pa)
    if channels.dtype.kind != "f":
        raise InputError(
            f"The pressure has type {channels.dtype}. Give floating-point pascals, not raw samples."
        )
    if channels.ndim > 2 or not 0 < len(channels) <= MAX_CHANNELS:
        raise InputError(f"The pressure has shape {channels.shape}. Give (samples,) or (channels, samples).")
    check_sample_rate(sample_rate_hz)
    count = piece_count(channels.shape[1] / sample_rate_hz, "The pressure")
    channels = channels.astype(np.float32, copy=False)
    if not np.isfinite(channels).all():
        raise InputError("The pressure holds NaN or infinite samples, which have no level.")
    if sample_rate_hz != SAMPLE_RATE_HZ:
        channels = soxr.resample(channels.T, sample_rate_hz, SAMPLE_RATE_HZ).T
    return np.array_split(channels, count, axis=1)
