"""The part of a recording that jurors hear, and its metrics, which are kept in the cache."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from soundq_tf import acoustics
from soundq_tf.errors import InputError
from soundq_tf.io.cache import Cache
from soundq_tf.io.faults import find_faults
from soundq_tf.io.recordings import AnyRecording, Recording, RecordingFile
from soundq_tf.jury.listening.design import SHORTEST_S, Design
from soundq_tf.parallel import ordered_map
from soundq_tf.progress import tracked

METRICS = (
    *("laeq_db", "loudness_sone", "sharpness_acum"),
    *("roughness_asper", "fluctuation_vacil", "tonality_tu"),
)


@dataclass(frozen=True)
class Excerpt:
    """``duration_s`` of a recording, from ``start_s``."""

    recording: AnyRecording
    start_s: float
    duration_s: float

    @classmethod
    def of(cls, recording: AnyRecording, design: Design) -> "Excerpt":
        """Cut from the middle, unless the design says where to start."""
        if len(recording.channels) > 2:
            raise InputError(
                f"{recording.name}: has more than two channels: {', '.join(recording.channels)}. "
                "Give `channels`: one for both ears, or the left and the right."
            )
        middle_s = max(recording.duration_s - design.duration_s, 0) / 2
        start_s = middle_s if design.start_s is None else design.start_s
        duration_s = min(design.duration_s, recording.duration_s - start_s)
        if duration_s < SHORTEST_S:
            after = f" after `start_s={start_s:g}`" if start_s else ""
            raise InputError(
                f"{recording.name}: ends at {recording.duration_s:g} s. Jurors need {SHORTEST_S:g} s{after}."
            )
        return cls(recording, start_s, duration_s)

    @property
    def is_cut(self) -> bool:
        """Whether any of the recording is left out."""
        return self.duration_s < self.recording.duration_s

    def read(self) -> Recording:
        """Read the excerpt, and hold no more of the recording."""
        rate_hz, parts, done = self.recording.sample_rate_hz, [], 0
        start = round(self.start_s * rate_hz)
        end = start + round(self.duration_s * rate_hz)
        for block in self.recording.blocks():
            if done + block.shape[1] > start:
                parts.append(block[:, max(start - done, 0) : end - done])
            if (done := done + block.shape[1]) >= end:
                break
        return Recording(np.hstack(parts), rate_hz, self.recording.name, channels=self.recording.channels)

    def key(self) -> object:
        """Identify the sound without reading a whole file. Its first samples show a new calibration."""
        if isinstance(self.recording, RecordingFile):
            status = self.recording.path.stat()
            file = [str(self.recording.path.resolve()), status.st_size, status.st_mtime_ns]
            source = [*file, self.recording.options, digest(next(self.recording.blocks(0.05)))]
        else:
            source = [digest(self.recording.pressure_pa), self.recording.sample_rate_hz]
        return [source, self.start_s, self.duration_s]


def measure_excerpts(excerpts: Sequence[Excerpt], cache: Cache) -> pd.DataFrame:
    """Give each excerpt's ``METRICS``, averaged over the ears, and whether a channel is ``faulty``.

    A metric that a sound is too short or too quiet to have is NaN.
    """
    rows = cached_rows("measuring", excerpts, cache, _measure)
    return pd.DataFrame(rows, columns=[*METRICS, "faulty"]).astype({"faulty": bool})


def cached_rows(
    title: str,
    excerpts: Sequence[Excerpt],
    cache: Cache,
    compute: Callable[[Recording], np.ndarray],
    depends_on: object = None,
) -> np.ndarray:
    """Stack ``compute`` of each excerpt, on all cores. ``title`` names the step, and its cache entries."""

    def row(excerpt: Excerpt) -> np.ndarray:
        return cache.array([title, depends_on, excerpt.key()], lambda: compute(excerpt.read()))

    return np.array(list(tracked(title, ordered_map(row, excerpts), len(excerpts))))


def digest(samples: np.ndarray) -> str:
    """Give a checksum of samples."""
    return hashlib.sha256(np.ascontiguousarray(samples).data).hexdigest()


def _measure(sound: Recording) -> np.ndarray:
    ears = (
        acoustics.measure(ear_pa, sound.sample_rate_hz, quantities=METRICS) for ear_pa in sound.pressure_pa
    )
    values = np.array([[getattr(ear, name) for name in METRICS] for ear in ears], float)
    return np.append(values.clip(0).mean(axis=0), bool(find_faults(sound)))
