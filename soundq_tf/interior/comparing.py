"""Ranking recordings against the first, and saying what makes the difference: ``soundq compare``."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd
from scipy import fft

from soundq_tf.acoustics import decibels
from soundq_tf.analysis.inputs import Reading, Recordings, as_recordings
from soundq_tf.deploy.explain import OCTAVES_HZ, octave_weights
from soundq_tf.deploy.predictor import Row, rate_each
from soundq_tf.errors import InputError
from soundq_tf.features.scales import DESCRIPTORS, LEVEL
from soundq_tf.features.shapes import SAMPLE_RATE_HZ
from soundq_tf.interior.metrics import METRICS, segment_metrics
from soundq_tf.interior.predictor import Analysis, InteriorModel, InteriorPredictor, as_interior_predictor
from soundq_tf.io.recordings import AnyRecording

_MOST_NAMED = 3
_STATISTIC = re.compile("^(mean|median|peak)_")
_LEAST_CHANGE_DB = 0.3  # in a band; two recordings of one noise differ by about as much
_LEAST_JNDS = 0.25
_LEAST_POINTS = 1e-3  # of the scale
_MOST_HELD_S = 240  # over all channels


@dataclass(frozen=True, eq=False)
class _Rated:
    """A recording, its analysis, its ``qualities`` by name, and its octave levels."""

    predictor: InteriorPredictor
    recording: AnyRecording
    analysis: Analysis
    qualities: Mapping[str, float]
    octaves_db: np.ndarray

    @classmethod
    def of(cls, predictor: InteriorPredictor, recording: AnyRecording) -> "_Rated":
        if recording.duration_s * len(recording.channels) <= _MOST_HELD_S:
            recording = recording.read(SAMPLE_RATE_HZ)  # It is gone through three times.
        analysis = predictor.analyse(recording)
        # The descriptors of a format 1 run have no units, so the standard metrics speak for it.
        names = [] if LEVEL in analysis.values else list(METRICS)
        powers, metrics = [], []
        for segment in predictor.segments(recording):
            spectrum = fft.rfft(segment.pressure_pa, norm="forward")
            powers.append(octave_weights(len(segment.pressure_pa)) @ (2 * np.abs(spectrum) ** 2))
            metrics.append(segment_metrics(segment.pressure_pa, names, predictor.field) if names else ())
        shares = analysis.sound.shares
        qualities = dict(zip(names, shares @ np.array(metrics), strict=True)) or analysis.values
        return cls(predictor, recording, analysis, qualities, decibels(shares @ np.array(powers)))

    def points_by_cut(self, cuts_db: np.ndarray) -> np.ndarray:
        """Give what each octave's cut, alone, adds to the score."""
        points, bands = np.zeros(len(cuts_db)), np.flatnonzero(cuts_db >= _LEAST_CHANGE_DB)
        if not len(bands):
            return points
        segments = self.predictor.segments(self.recording)
        for share, segment in zip(self.analysis.sound.shares, segments, strict=True):
            samples, spectrum = len(segment.pressure_pa), fft.rfft(segment.pressure_pa)
            for band in bands:
                gain = np.exp(octave_weights(samples)[band] * np.float32(-cuts_db[band] * np.log(10) / 20))
                points[band] += share * self.predictor.segment_score(fft.irfft(spectrum * gain, samples))
        points[bands] -= self.analysis.rating.score
        return points


def compare(
    model: InteriorModel,
    recordings: Recordings,
    *,
    groups: str | Path | None = None,
    predictors: pd.DataFrame | Iterable[Mapping[str, object]] | None = None,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """Give each recording's difference in score from the first, with its 90 % interval and its causes.

    ::

        sq.compare("RUN", ["today.wav", "softer_mounts.wav", "rival.wav"], full_scale_pa=20)

    ``model`` is a run folder, a predictor or a fitted ``InteriorRegressor``. A run with predictors of your
    own takes their values as ``predictors``, a row for each recording, or from the table ``groups``.
    """
    predictor, opened = as_interior_predictor(model), as_recordings(recordings, **reading)
    if len(opened) < 2:
        raise InputError("A comparison needs two or more different recordings. The first is the reference.")
    if isinstance(predictors, pd.DataFrame):
        predictors = predictors.rename(columns=str).reset_index(drop=True).to_dict("index").values()
    given = dict(zip(map(id, opened), predictor.given_each(opened, groups, predictors), strict=True))
    for each in opened:
        given[id(each)].check(each)
    predictor.note_channels(opened)
    first = _Rated.of(given[id(opened[0])], opened[0])

    def row(recording: AnyRecording) -> Row:
        return _row(first, first if recording is opened[0] else _Rated.of(given[id(recording)], recording))

    table = pd.DataFrame([found for _, found in rate_each(row, opened, None)])
    ranks = table["score"].rank(method="min", ascending=predictor.scale.better < 0)
    table.insert(4, "rank", ranks.astype(int))
    return table


def _row(first: _Rated, other: _Rated) -> Row:
    rating, scale = other.analysis.rating, first.predictor.scale
    difference = rating.score - first.analysis.rating.score
    doubt = first.predictor.difference_half_width(first.analysis, other.analysis)
    result = "better" if difference * scale.better > 0 else "worse"
    if "best" not in scale.ends:  # an attribute, such as sportiness
        result = "higher" if difference > 0 else "lower"
    if abs(difference) <= doubt or first.analysis.fault or other.analysis.fault:
        result = "unclear"
    why = rating.why or "the reference is unfamiliar" * (not first.analysis.rating.familiar)
    return {
        "file": other.recording.name,
        "difference": difference,
        "low": max(difference - doubt, -scale.span),
        "high": min(difference + doubt, scale.span),
        "result": "reference" if other is first else result,
        "score": rating.score,
        "qualities": _qualities(first, other),
        "bands": _bands(first, other),
        "familiar": not why,
        "why": why,
    }


def _qualities(first: _Rated, other: _Rated) -> str:
    """Name what moves the score most or, for a model with no equation, what differs most audibly."""
    changes = {name: other.qualities[name] - value for name, value in first.qualities.items()}
    texts = {name: f"{name} {change:+.3g}" for name, change in changes.items()}
    # The statistics of one quality rise and fall together, and a regression shares its weight among them.
    quality = {name: _STATISTIC.sub("", name) if name in DESCRIPTORS else name for name in changes}
    points = defaultdict[str, float](float)
    for name, own in first.predictor.points_by_input(first.analysis, other.analysis).items():
        points[quality[name]] += own
    if points:
        return _weightiest([(texts[name], total) for name, total in points.items()], first)
    audible = {
        name: abs(change) / DESCRIPTORS[name].noticeable(first.qualities[name])
        for name, change in changes.items()
        if name in DESCRIPTORS and quality[name] == name
    }
    ranked = sorted(
        (name for name in audible if audible[name] >= _LEAST_JNDS), key=audible.__getitem__, reverse=True
    )
    return "; ".join(texts[name] for name in ranked[:_MOST_NAMED])


def _bands(first: _Rated, other: _Rated) -> str:
    """Cut each octave of the sound that has more of it down to the other's level, and ask the model."""
    changes_db = other.octaves_db - first.octaves_db
    points = first.points_by_cut(-changes_db) - other.points_by_cut(changes_db)
    texts = (f"{hz:g} Hz {change_db:+.1f} dB" for hz, change_db in zip(OCTAVES_HZ, changes_db, strict=True))
    return _weightiest(list(zip(texts, points, strict=True)), first)


def _weightiest(causes: Sequence[tuple[str, float]], first: _Rated) -> str:
    least = _LEAST_POINTS * first.predictor.scale.span
    ranked = sorted(causes, key=lambda cause: -abs(cause[1]))[:_MOST_NAMED]
    return "; ".join(f"{text} ({points:+.2f})" for text, points in ranked if abs(points) >= least)
