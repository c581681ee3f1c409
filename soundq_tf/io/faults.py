"""Channels that did not record the sound: dead, stuck or clipped. Known from the samples alone.

A recording is read once, block by block. Only a few numbers are kept of each frame, under 2 MB for an hour of
one channel. The limits lie between what working microphones and broken ones gave on real cabin and event
recordings and on simulated seats.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from soundq_tf.acoustics import REFERENCE_PA
from soundq_tf.io.recordings import AnyRecording

SELF_NOISE_DB = 10.0  # dB(A). A half-inch microphone that works hears 15 dB(A) of its own noise.
FAR_BELOW_DB = 35.0  # Microphones around one seat differ by up to 30 dB.

_FRAME_S = 0.1
_BLOCK_FRAMES = 20
_DROPOUT_FRAMES, _GAP_FRAMES = 5, 10
_KNOCK_CREST, _DIED_AWAY_DB = 6.0, 20.0  # A frame of Gaussian noise peaks at about 4 times its RMS.
_IDLE_STEPS = 4.5  # A converter with no input stays within ±2 of its steps.
_LEAST_CLIPPED_SHARE = 0.001  # Below this, only the tips of a few peaks are lost.
_A_WEIGHTING_POLES_HZ = np.array([20.6, 20.6, 107.7, 737.9, 12194, 12194])  # IEC 61672-1, annex E


@dataclass(frozen=True)
class Fault:
    """What is wrong with the channel at ``index``, whose label is ``channel``.

    ``share`` is the part of the time that was lost, or of the samples that are clipped.
    """

    index: int
    channel: str
    kind: Literal["dead", "stuck", "clipped"]
    share: float
    detail: str

    @property
    def cause(self) -> str:
        """The fault in words, such as ``channel 2 is dead: only 5 dB(A) of noise``."""
        return f"channel {self.channel} is {self.kind}: {self.detail}"


class _Frames(NamedTuple):
    """What is kept of one channel. Each is (frames,), and the last two are for the top and the bottom."""

    level_db: np.ndarray  # A-weighted
    mean_pa: np.ndarray
    variance_pa2: np.ndarray
    idle: np.ndarray  # only the converter's last bits move
    extremes_pa: np.ndarray
    clipped: np.ndarray  # how many samples were cut off at ``extremes_pa``

    @property
    def constant(self) -> np.ndarray:
        return self.extremes_pa[:, 0] == self.extremes_pa[:, 1]

    @property
    def silent(self) -> np.ndarray:
        return self.idle | (self.level_db < SELF_NOISE_DB)


_Finding = tuple[Literal["dead", "stuck", "clipped"], float, str]


def find_faults(recording: AnyRecording, continuous: bool = False) -> list[Fault]:
    """Give the gravest fault of each channel that has one.

    Silence in all channels at once is no fault, since clips are cut and padded. If the recording is known to
    be ``continuous``, as a measurement in a hall is, a second of it counts as dead, unless the channel holds
    nothing but knocks.
    """
    rate_hz = recording.sample_rate_hz
    size = round(_FRAME_S * rate_hz)
    parts: list[list[_Frames]] = [[] for _ in recording.channels]
    samples = 0
    for block in recording.blocks(_BLOCK_FRAMES * size / rate_hz):
        if block.shape[1] >= size // 2 or not samples:
            samples += block.shape[1]
            for kept, pressure_pa in zip(parts, block, strict=True):
                kept.append(_describe(_framed(pressure_pa, size), rate_hz))
    channels = [_Frames(*map(np.concatenate, zip(*kept, strict=True))) for kept in parts]

    faults = []
    for index, (label, own) in enumerate(zip(recording.channels, channels, strict=True)):
        finding = (
            _never_alive(own)
            or _stuck(own)
            or _below_others(own, channels[:index] + channels[index + 1 :])
            or (_dropout(own) if continuous else None)
            or _clipped(own, samples)
        )
        if finding:
            faults.append(Fault(index, label, *finding))
    return faults


def _framed(pressure_pa: np.ndarray, size: int) -> np.ndarray:
    """Give (frames, samples). The last frame overlaps the one before, so that nothing is padded."""
    if len(pressure_pa) < size:
        return np.resize(pressure_pa, (1, max(len(pressure_pa), 2)))
    whole = pressure_pa[: len(pressure_pa) // size * size].reshape(-1, size)
    return np.vstack([whole, pressure_pa[-size:]]) if len(pressure_pa) % size else whole


def _describe(frames_pa: np.ndarray, rate_hz: int) -> _Frames:
    size = frames_pa.shape[1]
    extremes_pa = np.stack([frames_pa.max(axis=1), frames_pa.min(axis=1)], axis=1)
    span_pa = extremes_pa[:, 0] - extremes_pa[:, 1]
    # The spectrum of the steps needs no window, which would hide a click at a frame's edge.
    steps_pa = np.diff(frames_pa, prepend=frames_pa[:, :1]).astype(np.float32)
    lines = np.fft.rfft(steps_pa, norm="ortho")[:, 1:]
    power = lines.real**2 + lines.imag**2
    level_db = 10 * np.log10(power @ _weights(size, rate_hz) + 1e-10)

    moves_pa = np.abs(steps_pa, out=steps_pa)
    few_values = ~((moves_pa > 0) & (moves_pa < span_pa[:, None] / _IDLE_STEPS)).any(axis=1)
    idle = few_values & (span_pa > 0)
    if idle.any():  # Clicks between silence move seldom, and a tone at a quarter of the rate is one line.
        idle &= ((moves_pa > 0).mean(axis=1) > 0.02) & (power.max(axis=1) < 0.02 * power.sum(axis=1))

    clipped = np.zeros(extremes_pa.shape, np.int32)
    for side, sign in enumerate((1, -1)):
        repeats = np.array(list(map(np.count_nonzero, frames_pa == extremes_pa[:, side, None])))
        for frame in np.flatnonzero((repeats > 2) & ~few_values):
            clipped[frame, side] = repeats[frame] * _is_cut_off(sign * frames_pa[frame])
    mean_pa = frames_pa.mean(axis=1)
    variance_pa2 = (np.einsum("fs,fs->f", frames_pa, frames_pa) / size - mean_pa**2).clip(0)
    return _Frames(level_db, mean_pa, variance_pa2, idle, extremes_pa, clipped)


@lru_cache(maxsize=8)
def _weights(size: int, rate_hz: int) -> np.ndarray:
    """Give what turns the power spectrum of a frame's steps into its A-weighted mean square re 20 µPa."""
    frequency_hz = np.r_[1000, np.fft.rfftfreq(size, 1 / rate_hz)[1:]]
    gain = frequency_hz**8 / np.prod(frequency_hz[:, None] ** 2 + _A_WEIGHTING_POLES_HZ**2, axis=1)
    differencing = (2 * np.sin(np.pi * frequency_hz[1:] / rate_hz)) ** 2
    return 2 * gain[1:] / gain[0] / differencing / size / REFERENCE_PA**2


def _is_cut_off(frame_pa: np.ndarray) -> bool:
    """Tell whether a frame's highest value recurs through clipping, and not through rounding or a period."""
    top_pa = frame_pa.max()
    # Every difference of rounded samples is a multiple of their step. A tone's high ones come closest to it.
    differences_pa = np.abs(np.concatenate([np.diff(frame_pa, order) for order in (1, 2, 4)]))
    step_pa = differences_pa.min(where=differences_pa > 1e-5 * np.ptp(frame_pa), initial=np.inf)
    at_top = frame_pa == top_pa
    entries = np.flatnonzero(~at_top[:-3] & at_top[1:-2])
    drops_pa = top_pa - frame_pa[entries]
    flat = at_top[entries + 2] & at_top[entries + 3]
    if (drops_pa[flat] > 8 * step_pa).any():  # A rounded crest is flat only where it is entered gently.
        return True
    # High frequencies leave no flat tops, but reach the same value from everywhere.
    just_below = np.count_nonzero(~at_top & (frame_pa > top_pa - 2.5 * step_pa))
    return len(np.unique(np.round(drops_pa / step_pa))) >= 8 and at_top.sum() > 5 * just_below


def _never_alive(own: _Frames) -> _Finding | None:
    if not own.silent.all():
        return None
    if own.constant.all() and np.abs(own.mean_pa).max() > REFERENCE_PA:
        return "stuck", 1.0, f"it stays at {own.mean_pa[0]:.3g} Pa"
    return "dead", 1.0, _what_is_left(own, own.silent)


def _stuck(own: _Frames) -> _Finding | None:
    """Find a value that is held for a while, and that is not the channel's rest, as in padding."""
    if own.constant.all():
        return None
    moving = ~own.constant
    off_rest_pa = np.minimum(np.abs(own.mean_pa), np.abs(own.mean_pa - np.median(own.mean_pa[moving])))
    held = _lasting(own.constant & (off_rest_pa > 0.5 * np.sqrt(own.variance_pa2[moving].mean())), 2)
    if not held.any():
        return None
    return "stuck", float(held.mean()), f"it stays at {own.mean_pa[held][0]:.3g} Pa {_when(held)}"


def _below_others(own: _Frames, others: list[_Frames]) -> _Finding | None:
    others = [other for other in others if not other.silent.all()]
    if not others:
        return None
    levels_db = np.array([np.where(other.silent, np.nan, other.level_db) for other in others])
    heard = ~np.isnan(levels_db).all(axis=0)
    deficit_db = np.zeros(len(heard))
    deficit_db[heard] = np.nanmedian(levels_db[:, heard], axis=0) - own.level_db[heard]

    # A channel that merely lies further from the source keeps its distance, and never sinks below its floor.
    at_its_loudest = own.level_db > own.level_db[~own.silent].max() - 15
    excess_db = deficit_db - max(np.median(deficit_db[at_its_loudest]), 0)
    lost = _lasting(heard & own.silent & (excess_db > np.where(own.idle, 6, 10)), _DROPOUT_FRAMES)
    sunk = _lasting(heard & (excess_db > 20), _DROPOUT_FRAMES)
    if not sunk.all():
        lost |= _lasting(sunk & (own.level_db < np.quantile(own.level_db[~sunk], 0.25) - 10), _DROPOUT_FRAMES)
    if not lost.any() and np.quantile(deficit_db[heard], 0.1) > FAR_BELOW_DB:
        return "dead", 1.0, f"{np.median(deficit_db[heard]):.0f} dB below the other channels"
    return _lost(own, lost)


def _dropout(own: _Frames) -> _Finding | None:
    """Silence is lost sound, but not between brief sounds that are all sharp or die away, unlike a hall."""

    def is_knock(start: int, stop: int) -> bool:
        level_db, peak_pa = own.level_db[start:stop], np.abs(own.extremes_pa[start:stop]).max()
        sharp = peak_pa**2 > _KNOCK_CREST**2 * own.variance_pa2[start:stop].max()
        ends = level_db.max() - level_db[-1] > _DIED_AWAY_DB or stop == len(own.level_db)
        return stop - start <= _GAP_FRAMES and (sharp or ends)

    sounds = np.flatnonzero(np.diff(np.pad(~own.silent, 1))).reshape(-1, 2)
    if len(sounds) > 1 and all(is_knock(start, stop) for start, stop in sounds):
        return None
    return _lost(own, _lasting(own.silent, _GAP_FRAMES))


def _lost(own: _Frames, lost: np.ndarray) -> _Finding | None:
    return ("dead", float(lost.mean()), f"{_what_is_left(own, lost)} {_when(lost)}") if lost.any() else None


def _clipped(own: _Frames, samples: int) -> _Finding | None:
    # The silence around a one-sided knock is flat too, but lies at rest.
    rms_pa = np.sqrt(own.variance_pa2.mean())
    counts = own.clipped * (own.extremes_pa * (1, -1) > rms_pa / 2)
    if counts.sum() < _LEAST_CLIPPED_SHARE * samples:
        return None
    share, limit_pa = min(counts.sum() / samples, 1), np.abs(own.extremes_pa[counts > 0]).max()
    return "clipped", float(share), f"{100 * share:.2g} % of its samples are cut off at {limit_pa:.3g} Pa"


def _what_is_left(own: _Frames, frames: np.ndarray) -> str:
    if own.constant[frames].all():
        return "digital silence, or stuck at a constant"  # The reader removes any offset.
    if own.idle[frames].mean() > 0.5:
        return "only the converter's last bits move"
    return f"only {np.median(own.level_db[frames & ~own.constant]):z.0f} dB(A) of noise"


def _when(frames: np.ndarray) -> str:
    return f"for {frames.sum() * _FRAME_S:.1f} s, from {frames.argmax() * _FRAME_S:.1f} s"


def _lasting(frames: np.ndarray, least: int) -> np.ndarray:
    """Keep the runs of at least ``least`` true frames."""
    run = np.cumsum(~frames)
    return frames & (np.bincount(run, frames)[run] >= least)
