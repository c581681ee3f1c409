"""From a file's chosen channels to sound pressure: at one rate, calibrated and with no offset."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from soundq_tf.errors import InputError
from soundq_tf.io.calibration import calibrate
from soundq_tf.io.channels import MAX_CHANNELS, SAMPLE_RATES_HZ, like_channels
from soundq_tf.io.formats.stored import StoredFile
from soundq_tf.io.names import listed
from soundq_tf.io.options import AudioOptions
from soundq_tf.io.streams import offsets, regrouped, resampled

MAX_DURATION_S = 24 * 3600

_MAX_PRESSURE_PA = 1e9  # far above any sound, and far below where its square overflows
_LIKE_DURATIONS = 0.01  # channels of one take may end a buffer apart


class PressureReader:
    """Reads channels, given as labels by index, at the rate of the fastest and to the end of the shortest."""

    def __init__(self, path: Path, stored: StoredFile, labels: dict[int, str], options: AudioOptions) -> None:
        if len(labels) > MAX_CHANNELS:
            raise InputError(
                f"{path}: {len(labels)} channels is above the limit of {MAX_CHANNELS}. Give `channels`."
            )
        channels = {label: stored.channels[index] for index, label in labels.items()}
        for channel in channels.values():
            check_extent(path, channel.sample_rate_hz, channel.samples)
        durations_s = [channel.samples / round(channel.sample_rate_hz) for channel in channels.values()]
        if max(durations_s) > (1 + _LIKE_DURATIONS) * min(durations_s):
            shapes = listed(
                f"{n} ({c.samples} samples at {c.sample_rate_hz:g} Hz)" for n, c in channels.items()
            )
            raise InputError(
                f"{path}: its channels differ in length: {shapes}. Choose like ones with `channels`."
            )
        calibration = calibrate(path, stored, list(labels), options)
        gains_pa = dict(zip(labels, calibration.gains_pa, strict=True))
        groups = like_channels(stored, labels)
        self._groups = [
            _Group(path, stored, group, [labels[i] for i in group], np.array([[gains_pa[i]] for i in group]))
            for group in groups
        ]
        self._order = np.argsort([list(labels).index(index) for group in groups for index in group])
        self.sample_rate_hz = max(group.rate_hz for group in self._groups)
        self.samples = round(min(durations_s) * self.sample_rate_hz)
        self._notes = calibration.notes + [
            f"Channel {listed(group.labels)} is resampled from {group.rate_hz} Hz, to the rate of the others."
            for group in self._groups
            if group.rate_hz < self.sample_rate_hz
        ]

    @property
    def notes(self) -> list[str]:
        """Sentences for the user. Clipping is known only once the file is read."""
        return self._notes + [
            f"Channel {label} is clipped ({count} samples stuck at full scale), so its level is too low."
            for group in self._groups
            for label, count in zip(group.labels, group.clipped, strict=True)
            if count
        ]

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        """Yield pascals as (channels, size) arrays, and then the rest."""
        if len(self._groups) == 1:
            yield from self._groups[0].blocks(size)
            return
        streams = [
            group.blocks(size)
            if group.rate_hz == self.sample_rate_hz
            else regrouped(
                resampled(group.blocks(size), len(group.labels), group.rate_hz, self.sample_rate_hz), size
            )
            for group in self._groups
        ]
        for blocks in zip(*streams, strict=False):
            length = min(block.shape[1] for block in blocks)
            yield np.vstack([block[:, :length] for block in blocks])[self._order]


class _Group:
    """Channels of one rate and length."""

    def __init__(
        self, path: Path, stored: StoredFile, indices: list[int], labels: list[str], gains_pa: np.ndarray
    ) -> None:
        self._path, self._stored, self._indices, self._gains_pa = path, stored, indices, gains_pa
        self.labels, self.rate_hz = labels, round(stored.channels[indices[0]].sample_rate_hz)
        self.clipped = np.zeros(len(indices), dtype=int)

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        clipped = np.zeros_like(self.clipped)  # its own count, as two readings may run at once
        start, clips_at, offsets = 0, self._stored.clips_at, self._offsets
        for block in self._stored.blocks(self._indices, size):
            peak = checked_peak(self._path, self.labels, block, self.rate_hz, start)
            if clips_at and peak >= clips_at:
                clipped += _stuck_samples(block, clips_at)
                self.clipped = np.maximum(self.clipped, clipped)
            start += block.shape[1]
            if offsets.any():
                block -= offsets
            block *= self._gains_pa
            yield block

    @cached_property
    def _offsets(self) -> np.ndarray:
        samples = self._stored.channels[self._indices[0]].samples
        # A sample that is not finite is reported, with its time, when its block is read.
        with self._stored.opened() as read, np.errstate(all="ignore"):
            return offsets(partial(read, self._indices), len(self._indices), samples, self.rate_hz)


def check_extent(where: str | Path, rate_hz: float, samples: int) -> None:
    """Refuse a recording that is empty, or outside the limits of rate and duration."""
    if samples <= 0:
        raise InputError(f"{where}: the recording is empty (no samples). Export it again.")
    if not SAMPLE_RATES_HZ[0] <= rate_hz <= SAMPLE_RATES_HZ[-1]:
        raise InputError(
            f"{where}: a sample rate of {rate_hz:g} Hz is outside {SAMPLE_RATES_HZ[0]} to "
            f"{SAMPLE_RATES_HZ[-1]} Hz. Export the microphone's time signal at its full rate."
        )
    if samples > MAX_DURATION_S * rate_hz:
        raise InputError(
            f"{where}: {samples / rate_hz / 3600:.1f} hours is above the limit of {MAX_DURATION_S // 3600}. "
            "Cut it into shorter recordings."
        )


def checked_peak(
    where: str | Path, labels: Sequence[str], block: np.ndarray, rate_hz: int, start: int = 0
) -> float:
    """Give the peak of (channels, samples) from sample ``start`` on, and refuse NaN and infinity."""
    peak = max(block.max(), -block.min())
    if not peak < _MAX_PRESSURE_PA:
        channel, sample = np.argwhere(~(np.abs(block) < _MAX_PRESSURE_PA))[0]
        raise InputError(
            f"{where}: channel {labels[channel]} holds a sample that is {block[channel, sample]:g} at "
            f"{(start + sample) / rate_hz:.3f} s. NaN and infinite samples have no level; cut them out or "
            "export the recording again."
        )
    return float(peak)


def _stuck_samples(block: np.ndarray, clips_at: float) -> np.ndarray:
    """Count, per channel, the samples at full scale that equal both neighbours. A mere peak has none."""
    inner = block[:, 1:-1]
    flat = (inner == block[:, :-2]) & (inner == block[:, 2:])
    return (flat & (np.abs(inner) >= clips_at) & (np.abs(inner) <= 1)).sum(axis=1)
