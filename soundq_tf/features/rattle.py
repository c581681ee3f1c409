"""What the default rattle model knows of a noisy recording. Nothing here needs TensorFlow.

The background is estimated in each band from the recording's own quiet moments, and subtracted before
loudness is computed. The model is told the N10 with and without it, and how each band behaves over time, so
that it can judge how much of the steady sound is the seat's. Nothing depends on the recording's length.

The exports run this same code on a ``GraphArray``.
"""

from typing import NamedTuple

import numpy as np

from soundq_tf.errors import InputError
from soundq_tf.features.frames import exceeded, grouped, quantiles, smoothed
from soundq_tf.features.pooling import SHORTEST_S
from soundq_tf.features.rattle_bands import (
    BAND_STARTS,
    LONG_S,
    SHORT_PER_LONG,
    SHORT_S,
    VALUES_PER_SHORT,
    BandPowers,
    chance,
    decibels,
    frame_means,
)

BANDS = len(BAND_STARTS)
BAND_FEATURES = 18
OVERALL_FEATURES = 12
FEATURES = OVERALL_FEATURES + BANDS * BAND_FEATURES
MEASURED_SONE, LOG_MEASURED, LOG_KEPT, LOG_KEPT_TRACKING = 0, 1, 6, 10
"""Where some features stand. Those named "kept" are the share of N10 that subtraction leaves."""

LONGEST_S = 600.0
QUIET_SONE = 0.05
"""Added before a logarithm of loudness is taken, so that silence has one."""

_FLOOR_PERCENT, _FLOOR_DEVIATIONS = 15, -1.036  # a percentile, and where a normal distribution has it
_SEGMENT_S, _TRACKING_S = 6.0, 0.75
_LOW_BANDS = 3  # lie under the high-pass


def check_duration(duration_s: float, name: object) -> None:
    """Refuse a recording that is too short or too long to rate."""
    if not SHORTEST_S <= duration_s <= LONGEST_S:
        raise InputError(
            f"{name}: lasts {duration_s:.2f} s. A rattle recording must last from 1 s to "
            f"{LONGEST_S / 60:.0f} minutes. Give one test of one seat."
        )


def to_log(sone: np.ndarray) -> np.ndarray:
    """Give the logarithm in which the model works."""
    return np.log(sone + QUIET_SONE)


def subtracted_sone(features: np.ndarray) -> np.ndarray:
    """Give the N10 that subtraction alone arrives at, from (..., FEATURES)."""
    return np.maximum(np.exp(features[..., LOG_MEASURED] + features[..., LOG_KEPT]) - QUIET_SONE, 0)


class Description(NamedTuple):
    """The (FEATURES,) of a channel, and the loudness every 2 ms of what stands out from its quiet moments."""

    features: np.ndarray
    subtracted_sone: np.ndarray


def describe(pressure_pa: np.ndarray, sample_rate_hz: float, field: str = "free") -> np.ndarray:
    """Give the (FEATURES,) of one high-passed channel. The first is the N10 as measured, in sone."""
    check_duration(len(pressure_pa) / sample_rate_hz, "The pressure")
    return describe_bands(BandPowers.of(pressure_pa, sample_rate_hz, field)).features


def describe_bands(powers: BandPowers) -> Description:
    """Do as ``describe`` does, for a channel whose ``powers`` are known."""
    short = powers.short
    floor, tracked = (_background(powers, span_s) for span_s in (_SEGMENT_S, _TRACKING_S))
    gain = gated_gain(short, floor)
    subtracted, following = powers.loudness(gain, gated_gain(short, tracked))
    sones = [
        *exceeded(powers.measured_sone, (10, 2, 25, 50, 90)),
        *exceeded(subtracted, (10, 2, 25, 50)),
        *exceeded(following, (10,)),
        powers.steady_sone(np.mean(floor, axis=0)),
    ]
    logs = to_log(np.stack(sones))
    short, floor, tracked, kept = (_critical(each) for each in (short, floor, tracked, short * gain))
    columns = [
        *_band_features(short, floor, tracked, kept, subtracted[::VALUES_PER_SHORT]),
        np.log(powers.unevenness + 0.02),
        np.arange(BANDS, dtype=np.float32),
    ]
    parts = [np.stack(sones[:1]), logs[:1], logs[1:] - logs[0], np.reshape(np.stack(columns, axis=1), (-1,))]
    return Description(np.concatenate(parts).astype(np.float32), subtracted)


def noise_floor(long: np.ndarray) -> np.ndarray:
    """Estimate the power of the steady noise, (28,), from the quiet ones of these long frames."""
    return _unbiased(np.sort(long, axis=0)[_FLOOR_PERCENT * long.shape[0] // 100])


def gated_gain(short: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Give the share of each frame's power that is not background.

    Loudness is so compressive that the noise's own flicker, if left in, would count for much. So a band is
    kept only where it clears the background by more than chance, over 12 ms or over 100 ms.
    """

    def kept(above: np.ndarray, frames: int) -> np.ndarray:
        return np.clip((above - 1) * (0.5 / chance(frames * SHORT_S)) - 0.75, 0, 1) * (1 - 1 / above)

    excess = short / floor
    brief = smoothed(excess, 3)
    return np.maximum(kept(smoothed(excess, 25), 25) * np.clip(brief - 0.5, 0, 1), kept(brief, 3))


def _unbiased(quiet: np.ndarray) -> np.ndarray:
    """Raise a low percentile of Gaussian noise to its mean, by Wilson and Hilferty's form of chi-squared."""
    deviation = chance(LONG_S) / 3
    return quiet / (1 - deviation**2 + _FLOOR_DEVIATIONS * deviation) ** 3


def _background(powers: BandPowers, span_s: float) -> np.ndarray:
    """Estimate the background's power in each short frame, from the ``noise_floor`` of each ``span_s``."""
    long, size = powers.long[1:], powers.short.shape[0]  # the filters settle in one frame
    frames = long.shape[0]
    spans = np.maximum(np.round((frames + 1) * (LONG_S / span_s)).astype(int), 1)
    least, longer = frames // spans, frames % spans
    span, place = np.arange(spans, like=long), np.arange(least + 1, like=long)[:, None]
    lengths = least + (span < longer).astype(int)
    # The spans are sorted side by side. The shorter ones are filled up with the greatest power.
    rows = np.where(place < lengths, span * least + np.minimum(span, longer) + place, frames)
    ordered = np.sort(np.concatenate([long, np.max(long, axis=0, keepdims=True)])[rows], axis=0)
    floors = _unbiased(
        np.reshape(ordered, (-1, long.shape[1]))[_FLOOR_PERCENT * lengths // 100 * spans + span]
    )

    position = np.maximum((np.arange(size, like=long) + 0.5) * spans / size - 0.5, 0)
    before, share = position.astype(int), (position - np.floor(position)).astype(np.float32)[:, None]
    return floors[before] * (1 - share) + floors[np.minimum(before + 1, spans - 1)] * share


def _critical(power: np.ndarray) -> np.ndarray:
    """Join the lowest third octaves: (frames, 28) gives (frames, BANDS)."""
    edges = BAND_STARTS[: _LOW_BANDS + 1]
    lowest = np.repeat(np.eye(_LOW_BANDS, dtype=np.float32), np.diff(edges), axis=0)
    return np.concatenate([np.matmul(power[:, : edges[-1]], lowest), power[:, edges[-1] :]], axis=1)


def _band_features(
    short: np.ndarray, floor: np.ndarray, tracked: np.ndarray, kept: np.ndarray, loudness_sone: np.ndarray
) -> list[np.ndarray]:
    """Say how the bands move: a (BANDS,) for each feature. The first is the level at the loud moments."""
    excess = short / floor
    long = frame_means(excess, SHORT_PER_LONG)
    # The moments that decide N10. Loudness lags the sound, so each looks back over the frames before it.
    frames = short.shape[0]
    deciding = np.maximum(
        np.argsort(loudness_sone, kind="stable")[84 * frames // 100 : 96 * frames // 100] - 3, 0
    )
    quiet = np.argsort(np.sum(np.log(long[1:, _LOW_BANDS:]), axis=1), kind="stable")[: long.shape[0] // 3] + 1
    lulls = grouped(excess, SHORT_PER_LONG)[quiet]
    flicker = lulls / np.mean(lulls, axis=1, keepdims=True) - 1

    def at_the_loud_moments_db(power: np.ndarray) -> np.ndarray:
        roots = np.sqrt(np.sqrt(smoothed(power, 9)[deciding]))
        return decibels(np.mean(roots, axis=0) ** 4)

    def two_below(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values[..., -2:], values[..., :-2]], axis=-1)

    floor_db = decibels(np.mean(floor, axis=0))
    deciding_db, kept_db = at_the_loud_moments_db(short), at_the_loud_moments_db(kept)
    over_floor = [
        *quantiles(long[1:], (0.03, 0.5, 0.75, 0.9)),
        *quantiles(excess, (0.1, 0.5, 0.97)),
        np.mean(tracked / floor, axis=0),
        np.mean(lulls, axis=(0, 1)),
    ]
    # Noise flickers by a known amount, each band alone. A tone flickers less, and a buzz's bands together.
    variance = np.mean(np.square(flicker), axis=(0, 1)) + 1e-4
    return [
        deciding_db,
        floor_db - np.mean(floor_db[_LOW_BANDS:]),
        deciding_db - np.max(deciding_db),
        np.arcsinh(deciding_db - floor_db),
        np.arcsinh(kept_db - deciding_db),
        *(np.arcsinh(10 * np.log10(ratio)) for ratio in over_floor),
        np.log(variance),
        np.mean(flicker * two_below(flicker), axis=(0, 1)) / np.sqrt(variance * two_below(variance)),
    ]
