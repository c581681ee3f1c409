"""Finding when rattles start and end, from how far each band rises above the hall. No model is used.

The constants were set on the development half of tools/study_events.py.
"""

from typing import NamedTuple

import numpy as np

from soundq_tf import acoustics
from soundq_tf.features.frames import sliding, smoothed
from soundq_tf.features.rattle import QUIET_SONE
from soundq_tf.features.rattle_bands import (
    LONG_S,
    SHORT_PER_LONG,
    SHORT_S,
    VALUES_PER_SHORT,
    BandPowers,
    chance,
)

_HALL_FRAMES = round(4.0 / LONG_S)  # The hall is the median of so many long frames, which follows a step.
_ONSET_FRAMES = (2, 6, 16)  # short frames: a click, a knock and a thud
_BEFORE_FRAMES, _APART_FRAMES, _LEVEL_FRAMES, _CLICK_FRAMES = 16, 12, 7, 5
_LEAST_SCORE, _OVER_USUAL = 50.0, 8.0
_USUAL_SHARE = 0.7
_SOUNDING, _SWELLING = 1.4, 10.0  # times the hall's power
_SOUNDING_SCORE = 10.0
_HEARD_FRAMES, _PLAIN_RISE, _LEAST_CLEAR_RISE = 8, 0.3, 3.0
_INAUDIBLE_PA2 = acoustics.REFERENCE_PA**2


class Activity(NamedTuple):
    """For each short frame: how clearly an impact starts, and whether the sound stands out a little, or far.

    ``onset`` is 0 where it could be chance. ``rise`` is the share by which the loudness exceeds the hall's.
    """

    onset: np.ndarray
    sounding: np.ndarray
    swelling: np.ndarray
    rise: np.ndarray

    @classmethod
    def of(cls, powers: BandPowers, high_pass_hz: float) -> "Activity":
        """Analyse one channel."""
        from scipy.ndimage import median_filter

        heard = np.asarray(acoustics.THIRD_OCTAVES_HZ) >= high_pass_hz
        short = powers.short[:, heard] + _INAUDIBLE_PA2
        medians = np.transpose([median_filter(band, _HALL_FRAMES) for band in powers.long[1:, heard].T])
        hall = (
            medians[(np.arange(len(short)) // SHORT_PER_LONG - 1).clip(0, len(medians) - 1)] + _INAUDIBLE_PA2
        )

        def score(power: np.ndarray, reference: np.ndarray, frames: int) -> np.ndarray:
            """Sum the bands' excess beyond chance. The cube root of a noise's power is nearly normal."""
            deviations = (np.cbrt(power / reference) - 1) * (3 / chance(frames * SHORT_S)[heard])
            return np.square((deviations - 1).clip(0)).sum(axis=1)

        # A hall's level wanders, so an onset must also stand out from the moment before it.
        delayed = np.concatenate([hall[: _BEFORE_FRAMES + 1], short[:-2]])
        before = np.maximum(sliding(delayed, _BEFORE_FRAMES, np.add) / _BEFORE_FRAMES, hall)
        clearness = []
        for frames in _ONSET_FRAMES:
            after = sliding(np.concatenate([short, hall[1 - frames :]]), frames, np.add) / frames
            scores = score(after, before, frames)
            # Machines flicker more than Gaussian noise does.
            clearness.append(scores / max(_LEAST_SCORE, _OVER_USUAL * np.quantile(scores, _USUAL_SHARE)))
        level = smoothed(short, _LEVEL_FRAMES)
        frame = np.arange(len(short))  # A recording that starts in the midst of a rumble starts with a click.
        loudness_sone = powers.measured_sone[::VALUES_PER_SHORT] + QUIET_SONE
        hall_sone = median_filter(loudness_sone[::SHORT_PER_LONG], _HALL_FRAMES)
        return cls(
            np.sum(clearness, axis=0) * (np.max(clearness, axis=0) > 1) * (frame >= _CLICK_FRAMES),
            score(level, _SOUNDING * hall, _LEVEL_FRAMES) > _SOUNDING_SCORE,
            (score(level, _SWELLING * hall, _LEVEL_FRAMES) > _LEAST_SCORE) & (frame >= SHORT_PER_LONG),
            loudness_sone / hall_sone[frame // SHORT_PER_LONG] - 1,
        )

    def spans(self) -> list[tuple[int, int]]:
        """Give each event's first short frame, and the one after its last.

        An event starts at an impact, or where a sound that swells without one begins to stand out. It ends
        when it has sunk into the hall, or at the next impact.
        """
        clearest = sliding(np.pad(self.onset, _APART_FRAMES), 2 * _APART_FRAMES + 1, np.maximum)
        impacts = (self.onset > 0) & (self.onset == clearest)
        sounding = self.sounding | (self.onset > 0)
        sounding |= sliding(np.pad(impacts, (_APART_FRAMES // 2, 0)), _APART_FRAMES // 2 + 1, np.logical_or)
        spans: list[tuple[int, int]] = []
        for first, stop in np.flatnonzero(np.diff(np.pad(sounding, 1))).reshape(-1, 2).tolist():
            starts = (first + np.flatnonzero(impacts[first:stop])).tolist()
            # The smoothing lets an impact show in ``swelling`` a little before it.
            if self.swelling[first : max(starts[0] - _APART_FRAMES, first) if starts else stop].any():
                starts.insert(0, first)
            spans += zip(starts, [*starts[1:], stop], strict=False)
        return [span for span in spans if self._is_heard(*span)]

    def _is_heard(self, first: int, stop: int) -> bool:
        """Halls tick too, but that adds little loudness. The fainter an impact, the clearer it must be."""
        rise, onset = self.rise[first : max(stop, first + _HEARD_FRAMES)].max(), self.onset[first]
        return not onset or rise > _PLAIN_RISE or rise * onset > _LEAST_CLEAR_RISE
