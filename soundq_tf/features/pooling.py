"""The one rule that pools a recording over time, in training, prediction, ``explain`` and the exports.

Each channel is taken alone. Silence is cut from its ends, and long pauses are shortened. What is left is
rated in segments of 5 s, and the ratings are averaged by the time that each segment adds.

The functions with an ``xp`` argument are the rule itself: given ``numpy`` they serve ``segments``, which
streams, and given ``keras.ops`` they serve the exported graph.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.acoustics import REFERENCE_PA
from soundq_tf.errors import InputError
from soundq_tf.features.shapes import SAMPLE_RATE_HZ
from soundq_tf.io.recordings import AnyRecording

Array: TypeAlias = Any
"""A NumPy array or a Keras tensor, as ``xp`` is."""

FRAME_SAMPLES = 120
FRAME_S = FRAME_SAMPLES / SAMPLE_RATE_HZ
SEGMENT_S = 5.0  # the usual length of a jury's sounds
SHORTEST_S = 0.99  # of a segment
SEGMENT_FRAMES = round(SEGMENT_S / FRAME_S)

_SHORTEST_FRAMES = round(SHORTEST_S / FRAME_S)
_PAUSE_FRAMES = round(1.0 / FRAME_S)  # a pause up to this long is part of a sound's rhythm
_SILENCE_BELOW_PEAK_DB = 30.0  # about an eighth of the loudness
_LOUDEST_SILENCE_PA2 = REFERENCE_PA**2 * 1e4  # 40 dB, a quiet room. Anything louder is sound
_BLOCK_S, _HELD_S = 5, 20
_SHORTEST_RECORDING_S = 0.1  # less cuts into the time over which loudness builds up


@dataclass(frozen=True)
class Segment:
    """Float32 pascals at 48 kHz that a model rates whole, and the seconds of sound that they stand for.

    ``time_s`` says where in the recording each of its frames starts.
    """

    channel: int
    pressure_pa: np.ndarray
    weight_s: float
    time_s: np.ndarray


def frame_power(frames_pa: Array, xp: ModuleType = np) -> Array:
    """Give the power of (frames, samples) about each frame's mean, which discounts rumble below 200 Hz."""
    mean = np.full((FRAME_SAMPLES, 1), 1 / FRAME_SAMPLES, np.float32)  # NumPy's own is slow along short rows
    return xp.matmul(xp.square(frames_pa - xp.matmul(frames_pa, mean)), mean)[..., 0]


def silence_power(peak_power: Array, xp: ModuleType = np) -> Array:
    """Give the power below which a frame is silent, from that of the channel's strongest frame."""
    return xp.minimum(peak_power * 10 ** (-_SILENCE_BELOW_PEAK_DB / 10), _LOUDEST_SILENCE_PA2)


def kept_frames(audible: Array, xp: ModuleType = np) -> Array:
    """Mark the frames from the first audible one to the last, less the later part of long pauses."""
    heard = xp.where(audible, 1, 0)
    so_far = xp.cumsum(heard, axis=0)
    before_pause = xp.pad(so_far, ((_PAUSE_FRAMES, 0),))[:-_PAUSE_FRAMES]
    return xp.logical_and(so_far > before_pause, so_far - heard < so_far[-1])


def filled(frames: Array, xp: ModuleType = np) -> Array:
    """Centre a short sound, (frames, samples), in as much silence as a model needs."""
    missing = xp.maximum(_SHORTEST_FRAMES - xp.shape(frames)[0], 0)
    return xp.pad(frames, ((missing // 2, missing - missing // 2), (0, 0)))


def layout(length: Array, size: int, xp: ModuleType = np) -> tuple[Array, Array]:
    """Cut ``length`` frames into segments of ``size``. Give their (segments, frames) indices and weights.

    The last segment ends with the sound, and weighs only the frames that it adds. So a longer sound never
    moves the earlier segments, and a new one enters with no weight.
    """
    size = xp.minimum(length, size)
    starts = xp.arange((length + size - 1) // size) * size
    return xp.minimum(starts, length - size)[:, None] + xp.arange(size), xp.minimum(length - starts, size)


def check_duration(recording: AnyRecording) -> None:
    """Refuse a recording that is too short to rate."""
    if recording.duration_s < _SHORTEST_RECORDING_S:
        raise InputError(
            f"{recording.name or 'The recording'}: {recording.duration_s:.2f} s is too short. "
            f"A rating needs at least {_SHORTEST_RECORDING_S:g} s of sound."
        )


def segments(
    recording: AnyRecording, channels: Sequence[int] | None = None, fade_s: float = 0.0
) -> Iterator[Segment]:
    """Yield the segments of these channels, or of all, in constant memory.

    Silence of up to ``fade_s`` at either end is kept.
    """
    check_duration(recording)
    rows = list(range(len(recording.channels)) if channels is None else channels)
    held = list(_frames(recording)) if recording.duration_s <= _HELD_S else None
    # What is silent depends on the strongest frame, so a long file is read again once it has a faint one.
    silence = cache(lambda: _silence_powers((power[rows] for _, power in held or _frames(recording))))
    cutters, start, fade = [_Cutter(channel) for channel in rows], 0, round(fade_s / FRAME_S)
    for frames_pa, power in held or _frames(recording):
        if not (audible := power[rows] >= _LOUDEST_SILENCE_PA2).all():
            audible = power[rows] >= silence()[:, None]
        if fade and start == 0:
            audible[:, :1] |= audible[:, :fade].any(axis=1, keepdims=True)
        time_s, start = (start + np.arange(power.shape[1])) * FRAME_S, start + power.shape[1]
        if fade and (start + 2) * FRAME_S > recording.duration_s:
            audible[:, -1:] |= audible[:, -fade:].any(axis=1, keepdims=True)
        for cutter, heard in zip(cutters, audible, strict=True):
            yield from cutter.feed(frames_pa[cutter.channel], heard, time_s)
    for cutter in cutters:
        yield from cutter.finish()


def shares(channels: ArrayLike, weights_s: ArrayLike) -> np.ndarray:
    """Give each segment its share of the recording's rating. Every channel counts the same."""
    owner = np.unique(channels, return_inverse=True)[1]
    return np.asarray(weights_s) / np.bincount(owner, np.asarray(weights_s))[owner] / (owner.max() + 1)


def _frames(recording: AnyRecording) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield blocks as (channels, frames, samples), each with its frames' power."""
    # A second at a time stays in the processor's cache, and needs no fresh pages of memory.
    seconds = map(_framed, recording.blocks(1.0, SAMPLE_RATE_HZ))
    while block := list(islice(seconds, _BLOCK_S)):
        frames_pa, power = (np.concatenate(parts, axis=1) for parts in zip(*block, strict=True))
        yield frames_pa, power


def _framed(pressure_pa: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    channels, count = len(pressure_pa), pressure_pa.shape[1] // FRAME_SAMPLES
    whole_pa = pressure_pa[:, : count * FRAME_SAMPLES].astype(np.float32)
    frames_pa = whole_pa.reshape(channels, count, FRAME_SAMPLES)
    return frames_pa, frame_power(frames_pa)


def _silence_powers(powers: Iterable[np.ndarray]) -> np.ndarray:
    """Give each channel's ``silence_power`` from blocks of (channels, frames), as few as settle it."""
    silence = np.zeros(1, np.float32)
    for power in powers:
        silence = np.maximum(silence, silence_power(power.max(axis=1, initial=0)))
        if (silence >= _LOUDEST_SILENCE_PA2).all():
            break
    return silence


def _rows(frames: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Take rising rows, without a copy if they adjoin."""
    adjoin = len(index) and index[-1] - index[0] == len(index) - 1
    return frames[index[0] : index[-1] + 1] if adjoin else frames[index]


class _Cutter:
    """Cuts one channel as its blocks arrive. It holds less than two segments and a pause between them."""

    def __init__(self, channel: int) -> None:
        self.channel = channel
        self._frames_pa, self._time_s = np.empty((0, FRAME_SAMPLES), np.float32), np.empty(0)
        self._audible = np.empty(0, bool)

    def feed(self, frames_pa: np.ndarray, audible: np.ndarray, time_s: np.ndarray) -> Iterator[Segment]:
        audible = np.r_[self._audible, audible]
        # A pause at the end of the block is held too, since more sound may follow.
        held = np.flatnonzero(kept_frames(np.r_[audible, True])[:-1])
        if len(self._time_s):
            frames_pa, time_s = np.concatenate([self._frames_pa, frames_pa]), np.r_[self._time_s, time_s]
        frames_pa, time_s = _rows(frames_pa, held), time_s[held]
        audible = audible[held]
        while len(audible) >= 2 * SEGMENT_FRAMES + _PAUSE_FRAMES:
            yield Segment(
                self.channel, frames_pa[:SEGMENT_FRAMES].ravel(), SEGMENT_S, time_s[:SEGMENT_FRAMES]
            )
            frames_pa, time_s, audible = (each[SEGMENT_FRAMES:] for each in (frames_pa, time_s, audible))
            audible[0] = True  # or a pause here would be taken for leading silence
        self._frames_pa, self._time_s, self._audible = frames_pa, time_s, audible

    def finish(self) -> Iterator[Segment]:
        kept = np.flatnonzero(kept_frames(self._audible))
        frames_pa, time_s = _rows(self._frames_pa, kept), self._time_s[kept]
        if (missing := _SHORTEST_FRAMES - len(kept)) > 0:
            frames_pa, time_s = (
                filled(frames_pa),
                np.pad(time_s, (missing // 2, missing - missing // 2), "edge"),
            )
        for index, weight in zip(*layout(len(frames_pa), SEGMENT_FRAMES), strict=True):
            yield Segment(self.channel, _rows(frames_pa, index).ravel(), weight * FRAME_S, time_s[index])
