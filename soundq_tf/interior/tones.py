"""Taking single tones and orders out of a sound, so that each can be turned down alone.

A tone is followed over time, shifted to 0 Hz and low-passed, as in a Vold-Kalman filter. What comes back is
in phase with the sound, so subtracting some of it cuts the tone and leaves its neighbours.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from soundq_tf import acoustics
from soundq_tf.acoustics._filters import weighting_gain
from soundq_tf.errors import InputError
from soundq_tf.io.recordings import Recording

MOST_TONES = 12
WIDTH_OCTAVES = 1 / 24

_MOST_TRIED = 16
_HALF_WIDTH = 2 ** (WIDTH_OCTAVES / 2) - 1  # of the frequency; a motor at a steady speed wanders less
_LEAST_HALF_WIDTH_HZ = 3.0
_ORDER_HALF_WIDTH, _TACHO_ERROR = 0.2, 0.004  # orders, which spares the next half order; and of the speed
_LEAST_HEIGHT_DB = 3.0
_UNMASKED_DB = 15.0  # From this height on, the level alone says which tone matters more.
_BELOW_NOISE_DB = 6.0  # A tone that holds as much power as the noise in its notch can still be heard.
_FRAME_S = 0.1
_FASTEST_SWEEP = 0.6  # of the frequency in a second, until a tone's own rate is known
_LONGEST_GAP_S, _SHORTEST_S, _FADE_S = 0.3, 0.4, 0.1


@dataclass(frozen=True, eq=False)
class Track:
    """A tone's frequency over the time that it sounds. ``order`` is set if it follows a known speed."""

    time_s: np.ndarray
    frequency_hz: np.ndarray
    order: float | None = None

    @property
    def typical_hz(self) -> float:
        """The median frequency."""
        return float(np.median(self.frequency_hz))

    @property
    def half_width_hz(self) -> float:
        """How far the notch is flat to either side. It ends at twice that."""
        share = min(max(_ORDER_HALF_WIDTH / self.order, _TACHO_ERROR), 0.1) if self.order else _HALF_WIDTH
        return max(share * self.typical_hz, _LEAST_HALF_WIDTH_HZ)


@dataclass(frozen=True, eq=False)
class Tone:
    """The sound along a ``track``, as its spectrum, (channels, lines), and its height above the noise."""

    track: Track
    spectrum: np.ndarray
    level_dba: float
    height_db: float

    @property
    def audibility_db(self) -> float:
        """A measure by which to rank tones."""
        return self.level_dba + min(self.height_db, _UNMASKED_DB)

    @property
    def deepest_db(self) -> float:
        """The cut beyond which the tone is gone, and only a hole would be dug in the noise."""
        return self.height_db + _BELOW_NOISE_DB


def find_tracks(sound: Recording, shaft: acoustics.Shaft | None, orders: Sequence[float]) -> list[Track]:
    """List these orders or the strongest, if the speed is known, and then the other tones, loudest first."""
    found: list[tuple[float, float, Track]] = []
    for pressure_pa in sound.pressure_pa if sound.duration_s >= _SHORTEST_S else ():
        analyser = acoustics.ToneAnalyser(sound.sample_rate_hz, frame_s=_FRAME_S)
        analyser.feed(pressure_pa)
        found += _steady(analyser.tones(), sound.duration_s)
        found += _moving(analyser.trace(), sound.duration_s)
    kept: list[Track] = []
    audibility_db = []
    for level_dba, tnr_db, track in sorted(found, key=lambda each: -each[0]):
        if not any(_follows(track, other) for other in kept):
            kept.append(track)
            audibility_db.append(level_dba + tnr_db)
    tried = np.sort(np.argsort(audibility_db)[-_MOST_TRIED:])
    return [*(_orders(sound, shaft, orders) if shaft else ()), *(kept[n] for n in tried)]


def extract_tones(
    pressure_pa: np.ndarray, time_s: np.ndarray, sample_rate_hz: int, tracks: Sequence[Track]
) -> list[Tone]:
    """Take each track in turn from what is left of (channels, samples), and keep the most audible tones."""
    rest_pa, tones = pressure_pa.copy(), list[Tone]()
    offset_hz = np.abs(fft.fftfreq(len(time_s), 1 / sample_rate_hz))
    for track in tracks:
        frequency_hz = np.interp(time_s, track.time_s, track.frequency_hz)
        phase = (2 * np.pi * (np.cumsum(frequency_hz) / sample_rate_hz % 1)).astype(np.float32)
        outside_s = np.maximum(track.time_s[0] - time_s, time_s - track.time_s[-1])
        gate = (1 - outside_s / _FADE_S).clip(0, 1) * (frequency_hz < sample_rate_hz / 2)
        carrier = np.cos(phase) + 1j * np.sin(phase)
        shifted = fft.fft(rest_pa * (gate.astype(np.float32) * carrier.conj()), overwrite_x=True)
        lines = np.flatnonzero(offset_hz < 6 * track.half_width_hz)
        near, widths = shifted[:, lines], offset_hz[lines] / track.half_width_hz
        inside = np.mean(np.abs(near[:, widths < 1.5]) ** 2, axis=1)
        noise = np.median(np.abs(near[:, widths > 2]) ** 2, axis=1) / np.log(2)
        if (height_db := 10 * np.log10(np.max((inside + 1e-20) / (noise + 1e-20)))) >= _LEAST_HEIGHT_DB:
            shifted[:] = 0
            shifted[:, lines] = near * np.sin(np.pi / 2 * (2 - widths).clip(0, 1)) ** 2
            tone_pa = 2 * (fft.ifft(shifted, overwrite_x=True) * carrier).real
            rest_pa -= tone_pa
            level_dba = _weighted_db(float(acoustics.decibels(np.mean(tone_pa**2))), track.typical_hz)
            tones.append(Tone(track, fft.rfft(tone_pa), level_dba, float(height_db)))
            tones = sorted(tones, key=lambda tone: -tone.audibility_db)[:MOST_TONES]
    return tones


def _orders(sound: Recording, shaft: acoustics.Shaft, orders: Sequence[float]) -> list[Track]:
    if not orders:
        try:
            found = acoustics.track_orders(
                sound.blocks, len(sound.channels), sound.sample_rate_hz, shaft, weighting="A"
            )
        except InputError:  # no order stands out, or the shaft turns too little: the tones remain
            return []
        orders = [cut.order for cut in found.cuts[0]]
    return [Track(shaft.time_s, order * shaft.rpm / 60, order) for order in orders]


def _steady(tones: dict[str, np.ndarray], duration_s: float) -> Iterator[tuple[float, float, Track]]:
    for frequency_hz, level_db, tnr_db in zip(
        tones["frequency_hz"], tones["level_db"], tones["tnr_db"], strict=True
    ):
        track = Track(np.array([0, duration_s]), np.full(2, frequency_hz))
        yield _weighted_db(level_db, frequency_hz), tnr_db, track


def _moving(trace: acoustics.ToneTrace, duration_s: float) -> Iterator[tuple[float, float, Track]]:
    """Give the tones that sweep or come and go, each with its level over the whole sound."""
    time_s, tones = trace.time_s[trace.frames], trace.tones
    for rows in _joined(time_s, tones["frequency_hz"], tones["level_db"]):
        if len(rows) * _FRAME_S / 2 < _SHORTEST_S:
            continue
        own_s, own_hz = time_s[rows], tones["frequency_hz"][rows]
        # Frames cannot see the very ends, where a tone that came back would draw attention.
        ends_s = np.array([0, duration_s])
        ends_s = np.where(np.abs(ends_s - own_s[[0, -1]]) < _LONGEST_GAP_S, ends_s, own_s[[0, -1]])
        first_hz, last_hz = (
            _along(own_s[:5], own_hz[:5], ends_s[0]),
            _along(own_s[-5:], own_hz[-5:], ends_s[1]),
        )
        track = Track(np.r_[ends_s[0], own_s, ends_s[1]], np.r_[first_hz, own_hz, last_hz])
        level_db = 10 * np.log10(np.sum(10 ** (tones["level_db"][rows] / 10)) / len(trace.time_s))
        # A steady tone is found both ways, and is better known from the long spectrum.
        yield _weighted_db(level_db - 1, track.typical_hz), float(np.median(tones["tnr_db"][rows])), track


def _joined(time_s: np.ndarray, frequency_hz: np.ndarray, level_db: np.ndarray) -> list[list[int]]:
    """Join each frame's tones, the loudest first, to the tracks that were heading for them."""
    tracks: list[list[int]] = []
    alive: list[list[int]] = []
    for frame in np.split(np.lexsort((-level_db, time_s)), np.flatnonzero(np.diff(time_s)) + 1):
        if not len(frame):
            continue
        now_s = time_s[frame[0]]
        alive = [rows for rows in alive if now_s - time_s[rows[-1]] <= _LONGEST_GAP_S]
        expected_hz = np.array([_along(time_s[rows[-5:]], frequency_hz[rows[-5:]], now_s) for rows in alive])
        slack = np.array([_HALF_WIDTH if len(rows) > 1 else _FASTEST_SWEEP * _FRAME_S / 2 for rows in alive])
        for row in frame.tolist():
            miss = np.abs(expected_hz / frequency_hz[row] - 1)
            if len(near := np.flatnonzero(miss < slack)):
                nearest = near[np.argmin(miss[near] + slack[near])]  # an established track comes first
                alive[nearest].append(row)
                slack[nearest] = 0
            else:
                tracks.append([row])
                alive.append(tracks[-1])
    return tracks


def _along(time_s: np.ndarray, frequency_hz: np.ndarray, at_s: float) -> float:
    """Continue the line through the first and the last point."""
    rate = (frequency_hz[-1] - frequency_hz[0]) / ((time_s[-1] - time_s[0]) or 1)
    return float(frequency_hz[-1] + rate * (at_s - time_s[-1]))


def _follows(track: Track, other: Track) -> bool:
    """Tell whether a track lies within another's notch throughout."""
    other_hz = np.interp(track.time_s, other.time_s, other.frequency_hz, np.inf, np.inf)
    return bool(np.all(np.abs(track.frequency_hz - other_hz) < other.half_width_hz))


def _weighted_db(level_db: float, frequency_hz: float) -> float:
    return float(level_db + 10 * np.log10(weighting_gain("A", np.array(frequency_hz))))
