"""Rating new cabin sound with an interior run's ONNX export."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.deploy.predictor import Model, Predictor, Rating, Row, card_key, load_predictor, rate_each
from soundq_tf.deploy.run_folder import Run
from soundq_tf.errors import InputError
from soundq_tf.evaluation.covariates import Covariates
from soundq_tf.evaluation.domain import Described, Domain
from soundq_tf.evaluation.familiarity import coarse_spectra
from soundq_tf.evaluation.results import Arrays
from soundq_tf.features import pooling
from soundq_tf.features.pooling import Segment
from soundq_tf.features.shapes import SAMPLE_RATE_HZ
from soundq_tf.interior.annoyance import Annoyance
from soundq_tf.interior.metrics import segment_metrics
from soundq_tf.interior.migration import migrated
from soundq_tf.io.faults import Fault, find_faults
from soundq_tf.io.matching import read_predictors
from soundq_tf.io.names import listed
from soundq_tf.io.recordings import AnyRecording, Recording
from soundq_tf.jury.scale import Scale
from soundq_tf.progress import notify

_MOST_REASONS = 3
_WAY_STEPS = 16

# The interval on a difference was set with tools/study_design.py, seed 0. A jury's taste is never quite one
# of the equations, so 1.64 posterior deviations hold too little. Modulation is heard the least exactly.
_DEVIATIONS, _LEVERAGE_WEIGHT, _MODULATION_WEIGHT = 2.9, 1.2, 1.3
_MODULATION = ("roughness_asper", "mean_roughness_asper", "fluctuation_vacil")


@dataclass(frozen=True, kw_only=True)
class InteriorRating(Rating):
    """A score on the jury's scale, and the name of its grade."""

    score: float
    grade: str


@dataclass(frozen=True)
class Analysis:
    """A recording's ``rating``, and what lies behind it.

    ``half_width`` is the interval's, before the ends of the scale clip it. ``values`` holds the descriptors,
    pooled over the segments, and the run's own predictors. ``fault`` names any dead or stuck channel.
    """

    rating: InteriorRating
    half_width: float
    sound: Described
    values: dict[str, float]
    fault: str = ""


class InteriorPredictor(Predictor):
    """A model that rates and describes one segment. Prediction pools its answers, in constant memory."""

    TASK, GRAPH = "interior", "segment/model.onnx"
    COLUMNS = ("score", "low", "high", "grade", "familiar", "why")
    OPTIONS = ("timeline", "groups", "predictors")

    def __init__(self, model: Model, card: Mapping[str, Any]) -> None:
        self.scale, self.inputs = Scale(**card["scale"]), list(map(str, card["predictors"]))
        self._model, self._margin, self.field = model, float(card["margin"]), str(card["field"])
        self.domain, self._descriptors = Domain.from_record(card["domain"]), list(card["descriptors"])
        self._channel_counts, self._fade_s = list(map(int, card["channel_counts"])), float(card["fade_s"])
        self._covariates, self._given = Covariates(**card["covariates"]), dict[str, object]()
        self._posterior = Annoyance.from_dict(card["posterior"]) if "posterior" in card else None

    @classmethod
    def load(cls, run: Run, variant: str = "") -> Self:
        if run.record["format_version"] > 1:
            return super().load(run, variant)
        exported, card = run.verified(Path(variant, "model.onnx").as_posix()), run.record[card_key(variant)]
        return cls(*migrated(exported, card, len(run.record["inputs"]["recordings"])))

    def given(self, predictors: Mapping[str, object]) -> Self:
        """Give the predictor for sounds with these values of the run's own predictors, such as the speed."""
        bound = copy(self)
        bound._given = dict(predictors)
        return bound

    def given_each(
        self,
        recordings: Sequence[AnyRecording],
        groups: str | Path | None = None,
        predictors: Iterable[Mapping[str, object]] | None = None,
    ) -> list[Self]:
        """Give the predictor for each recording, from its ``predictors`` or from the table ``groups``."""
        if groups and not self._covariates.columns:
            raise InputError("`groups` gives the values of a run's own predictors, and this run has none.")
        if groups:
            table = read_predictors(groups, recordings, self._covariates.columns)
            predictors = [table[each.name] for each in recordings]
        rows = iter(predictors or ())
        return [self.given(next(rows, self._given)) for _ in recordings]

    def rate(self, pressure_pa: ArrayLike, sample_rate_hz: float) -> InteriorRating:
        """Rate pascals at any sample rate: (samples,), or (channels, samples) for one rating of them all."""
        return self.rate_recording(Recording(pressure_pa, sample_rate_hz))[0]

    def rows(
        self,
        recordings: Sequence[AnyRecording],
        failed: dict[str, InputError] | None = None,
        timeline: bool = False,
        groups: str | Path | None = None,
        predictors: Iterable[Mapping[str, object]] | None = None,
    ) -> list[Row]:
        """Rate each recording, or each second. Its ``predictors`` may come from the table ``groups``."""
        given = dict(zip(map(id, recordings), self.given_each(recordings, groups, predictors), strict=True))

        def rate(recording: AnyRecording) -> list[Row]:
            (bound := given[id(recording)]).check(recording)
            if not timeline:
                return [self.row(recording.name, bound.analyse(recording).rating)]
            seconds = enumerate(bound._seconds(recording))
            return [self.row(recording.name, rating) | {"time_s": time_s} for time_s, rating in seconds]

        self.note_channels(recordings)
        return [row for _, rows in rate_each(rate, recordings, failed) for row in rows]

    def rate_recording(self, recording: AnyRecording) -> list[InteriorRating]:
        """Give the one rating of a recording, in constant memory."""
        self.check(recording)
        self.note_channels([recording])
        return [self.analyse(recording).rating]

    def timeline(self, recording: AnyRecording) -> Iterator[InteriorRating]:
        """Rate each whole second of a recording alone, in constant memory. A shorter recording is one."""
        self.check(recording)
        self.note_channels([recording])
        return self._seconds(recording)

    def _seconds(self, recording: AnyRecording) -> Iterator[InteriorRating]:
        for second in recording.blocks(1.0, SAMPLE_RATE_HZ):
            if (
                second.shape[1] >= pooling.SHORTEST_S * SAMPLE_RATE_HZ
                or recording.duration_s < pooling.SHORTEST_S
            ):
                yield self.analyse(Recording(second, SAMPLE_RATE_HZ, channels=recording.channels)).rating

    def segments(self, recording: AnyRecording) -> Iterator[Segment]:
        """Cut a recording as this run does."""
        return pooling.segments(recording, fade_s=self._fade_s)

    def segment_score(self, pressure_pa: np.ndarray) -> float:
        """Give the score of one segment's (samples,)."""
        return float(self._outputs(pressure_pa)["score"][0])

    def score(self, recording: AnyRecording) -> float:
        """Give the score alone."""
        found = [(s.channel, s.weight_s, self.segment_score(s.pressure_pa)) for s in self.segments(recording)]
        channels, weights_s, scores = zip(*found, strict=True)
        return float(pooling.shares(channels, weights_s) @ scores)

    def check(self, recording: AnyRecording) -> None:
        """Refuse a recording that cannot be rated."""
        pooling.check_duration(recording)
        self._covariates.encode(self._given, recording.name or "The recording")

    def note_channels(self, recordings: Sequence[AnyRecording]) -> None:
        """Give one note for each number of channels that the run never heard."""
        learnt = " or ".join(map(str, self._channel_counts))
        for count in sorted({len(each.channels) for each in recordings} - set(self._channel_counts)):
            names = [each.name or "The recording" for each in recordings if len(each.channels) == count]
            who = f"{names[0]}: has" if len(names) == 1 else f"{names[0]} and {len(names) - 1} more: have"
            notify(
                f"note: {who} {count} channel{'s' * (count > 1)}, and the run learnt from recordings of "
                f"{learnt}. A score is the mean over channels, and ears differ."
            )

    def analyse(self, recording: AnyRecording) -> Analysis:
        """Rate a recording that has passed ``check``, in constant memory."""
        channels, starts_s, weights_s, scores, values, powers = zip(
            *self._analysed(self.segments(recording)), strict=True
        )
        descriptors = dict(zip(self._descriptors, np.transpose(values), strict=True))
        faults, shares = self._faults(recording, powers), np.zeros(len(channels))
        # Silence would earn the best score, so as in training, a channel that failed is left out.
        working = ~np.isin(channels, [fault.index for fault in faults])
        (rows,) = np.nonzero(working | ~working.any())
        shares[rows] = pooling.shares(np.take(channels, rows), np.take(weights_s, rows))
        sound = Described(descriptors, np.array(powers), shares)
        half_width = self._margin * self.domain.widening(sound)

        reasons = self.domain.reasons(sound)
        row = max(rows, key=lambda row: len(reasons[row]))
        why = "; ".join(reasons[row][:_MOST_REASONS])
        place = [f"channel {recording.channels[channels[row]]}"] * (len(recording.channels) > 1)
        place += [f"from {starts_s[row]:.0f} s"] * (len(channels) > len(recording.channels))
        if why and place and not all(reasons):
            why += f" ({', '.join(place)})"
        fault = "; ".join(each.cause for each in faults)
        left_out = fault + ", so it is left out" * bool(faults and working.any())
        why = "; ".join(filter(None, [left_out, why, *self._covariates.reasons(self._given)]))
        pooled = {name: float(shares @ each) for name, each in descriptors.items()}
        pooled |= self._covariates.encode(self._given, "The recording")
        return Analysis(self.rating(shares @ scores, half_width, why), half_width, sound, pooled, fault)

    def rating(self, score: float, half_width: float, why: str) -> InteriorRating:
        """Put a score and its interval on the scale."""
        score, low, high = (score + np.array([0, -half_width, half_width])).clip(*self.scale.limits).tolist()
        grade = self.scale.grade_names[self.scale.grade(score)]
        return InteriorRating(score=score, low=low, high=high, grade=grade, familiar=not why, why=why)

    def difference_half_width(self, one: Analysis, other: Analysis) -> float:
        """Give the half-width of the 90 % interval on the difference between two scores.

        What the model gets wrong in one sound, it also gets wrong in a similar one, and that part cancels.
        """
        if self._posterior is None:
            apart = self.domain.distance(one.sound, other.sound)
            square = self._margin**2 * (
                _LEVERAGE_WEIGHT * apart + self._covariates.distance(one.values, other.values)
            )
        else:
            deviation = self._posterior.deviation(*self._inputs_of(one, other))[0] * self.scale.span / 2
            # What the remainder and the network add has no posterior here, so half of it counts as doubt.
            added = other.rating.score - one.rating.score - sum(self.points_by_input(one, other).values())
            square = (_DEVIATIONS * deviation) ** 2 + (added / 2) ** 2
        for name in (name for name in _MODULATION if name in self.domain.ranges):
            square += (
                _MODULATION_WEIGHT
                * (self._margin * (one.values[name] - other.values[name]) / self.domain.ranges[name].unit)
                ** 2
            )
        return float(min(np.sqrt(square), np.hypot(one.half_width, other.half_width)))

    def points_by_input(self, one: Analysis, other: Analysis) -> dict[str, float]:
        """Share the difference between two scores among the model's inputs. Empty if it has no equation."""
        if self._posterior is None:
            return {}
        names, (start, end) = self._posterior.terms.names, self._inputs_of(one, other)
        # Integrated gradients: each input's own steps, along the straight way from one sound to the other.
        way = start + (np.arange(_WAY_STEPS)[:, None, None] + 0.5) / _WAY_STEPS * (end - start)
        step = np.diag(end[0] - start[0]) / (2 * _WAY_STEPS)
        before, after = (self._posterior((way + side).reshape(-1, len(names))) for side in (-step, step))
        points = self.scale.from_annoyance(after) - self.scale.from_annoyance(before)
        return dict(zip(names, points.reshape(_WAY_STEPS, -1).sum(axis=0).tolist(), strict=True))

    def _faults(self, recording: AnyRecording, powers: Sequence[np.ndarray]) -> list[Fault]:
        """Look for dead and stuck channels, which takes another reading, once a segment is oddly quiet."""
        spectra = self.domain.spectra
        if min(spectra.gaps_db(each)[0] for each in powers) >= -spectra.level_margin_db:
            return []
        return [fault for fault in find_faults(recording) if fault.kind != "clipped"]

    def _inputs_of(self, *analyses: Analysis) -> np.ndarray:
        """Give (analyses, 1, the posterior's inputs)."""
        assert self._posterior is not None
        return np.array([[[each.values[name] for name in self._posterior.terms.names]] for each in analyses])

    def _outputs(self, pressure_pa: np.ndarray) -> Arrays:
        inputs = {"pressure_pa": pressure_pa[None].astype(np.float32, copy=False)}
        if self.inputs:
            values = self._covariates.encode(self._given, "The recording")
            if metrics := [name for name in self.inputs if name not in values]:
                values |= zip(metrics, segment_metrics(pressure_pa, metrics, self.field), strict=True)
            inputs["predictors"] = np.array([[values[name] for name in self.inputs]], np.float32)
            if np.isnan(inputs["predictors"]).any():
                raise InputError(f"The sound is too short or too quiet to measure its {listed(metrics)}.")
        return self._model(**inputs)

    def _analysed(self, segments: Iterable[Segment]) -> Iterator[tuple[Any, ...]]:
        for segment in segments:
            outputs = self._outputs(segment.pressure_pa)
            values = outputs["descriptors"][0] if self._descriptors else ()
            (powers,) = coarse_spectra(segment.pressure_pa[None], SAMPLE_RATE_HZ)
            yield (
                segment.channel,
                float(segment.time_s[0]),
                segment.weight_s,
                outputs["score"][0],
                values,
                powers,
            )


class _Fitted(Protocol):
    @property
    def predictor_(self) -> Predictor: ...


InteriorModel: TypeAlias = str | Path | Predictor | _Fitted
"""A run folder, a predictor, or a fitted ``InteriorRegressor``."""


def as_interior_predictor(model: InteriorModel) -> InteriorPredictor:
    """Open a run, or take a fitted regressor's predictor. Only a model that learnt from a jury will do."""
    found = load_predictor(model) if isinstance(model, str | Path) else getattr(model, "predictor_", model)
    if not isinstance(found, InteriorPredictor):
        named = f"A {found.TASK} run" if isinstance(found, Predictor) else f"This {type(model).__name__}"
        raise InputError(f"{named} has not learnt from a jury. Give an interior run.")
    return found
