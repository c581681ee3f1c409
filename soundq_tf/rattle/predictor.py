"""Rating new noisy recordings, or the rows of a table, with a rattle run's model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from soundq_tf.deploy.predictor import Model, Predictor, Row, rate_each
from soundq_tf.deploy.run_folder import Run
from soundq_tf.deploy.session import OnnxModel
from soundq_tf.errors import InputError
from soundq_tf.evaluation.covariates import Covariates
from soundq_tf.evaluation.familiarity import Familiarity
from soundq_tf.features.rattle_bounds import MOST_CHANGE_DB
from soundq_tf.io.matching import read_groups
from soundq_tf.io.names import listed
from soundq_tf.io.recordings import (
    AnyRecording,
    AudioOptions,
    Recording,
    RecordingFile,
    Source,
    is_recording,
    open_recording,
)
from soundq_tf.progress import notify
from soundq_tf.rattle.domain import SoundDomain
from soundq_tf.rattle.events import EVENT_COLUMNS, Course, event_rows, timeline_rows
from soundq_tf.rattle.evidence import Channel
from soundq_tf.rattle.front_end import AnyBackground, FrontEnd, MeasuredBackground, name_of
from soundq_tf.rattle.probe import FORMAT_1_PROBE, features_match
from soundq_tf.rattle.ratings import RattleRating, check_limit, with_seat_verdicts
from soundq_tf.rattle.rows import file_rows, labelled_rows
from soundq_tf.rattle.seat_names import seats_to_judge
from soundq_tf.rattle.verdict import Estimate, judge_row, judge_sound

if TYPE_CHECKING:
    import pandas as pd


class RattlePredictor(Predictor):
    """An exported model with what its run found out. Set ``limit_sone`` to judge against another limit."""

    TASK, OPTIONS = "rattle", ("limit_sone", "background", "groups", "events", "timeline")
    GRAPH = "features/model.onnx"
    COLUMNS = (
        *("channel", "n10_sone", "low", "high", "verdict", "familiar", "why"),
        *("measured_sone", "peak_sone", "peak_s", "cause", "seat", "seat_verdict"),
    )

    def __init__(self, model: Model, card: Mapping[str, Any]) -> None:
        self.limit_sone = None if card["limit_sone"] is None else float(card["limit_sone"])
        self._model, self._margin, self._inputs = model, float(card["margin"]), list(map(str, card["inputs"]))
        self._table = Covariates(**card["covariates"])
        self.takes_tables = bool(self._table.columns)
        if not self.takes_tables:
            self._front_end = FrontEnd(float(card["high_pass_hz"]), str(card["field"]), self._inputs)
            self._sounds = SoundDomain(float(card["least_share"]), Familiarity(**card["familiarity"]))
            self._same_features = features_match(card["probe"])

    @classmethod
    def load(cls, run: Run, variant: str = "") -> Self:
        if run.record["format_version"] > 1:
            return super().load(run, variant)
        card = run.record["predictor"]
        ranges = {name: (float(low), float(high)) for name, (low, high) in card["columns"].items()}
        card = card | {"probe": FORMAT_1_PROBE, "inputs": list(ranges), "covariates": {"ranges": ranges}}
        return cls(OnnxModel(run.verified("model.onnx")), card)

    def rate_paths(
        self, paths: Sequence[Path], reading: AudioOptions, failed: dict[str, InputError], **options: Any
    ) -> list[Row]:
        """Rate tables, or else files and folders of sound. ``background`` is a path here."""
        if self.takes_tables:
            self.limit_sone = check_limit(self._known(options).pop("limit_sone", self.limit_sone))
            for name in options:
                raise InputError(f"`{name}` is for recordings, and this run rates tables.")
            for path in paths:
                if path.is_dir() or is_recording(path):
                    self.check_takes_sound(path)
            return self._with_seats([row for path in paths for row in self.rate_table(path)])
        self.check_takes_sound(paths[0])
        check_limit(options.get("limit_sone"))
        if options.get("background"):
            options["background"] = open_recording(options["background"], reading)
        return super().rate_paths(paths, reading, failed, **options)

    def rows(
        self,
        recordings: Sequence[AnyRecording],
        failed: dict[str, InputError] | None = None,
        limit_sone: float | None = None,
        background: AnyBackground | None = None,
        groups: object = None,
        events: bool = False,
        timeline: bool = False,
    ) -> list[Row]:
        """Rate every channel, or else list the ``events`` or the ``timeline`` of each recording.

        ``groups`` gives each recording's seat, or a table of them.
        """
        if events and timeline:
            raise InputError("`events` and `timeline` are two tables. Ask for one at a time.")
        if (events or timeline) and (limit_sone is not None or groups is not None):
            raise InputError(
                "`limit_sone` and `groups` are for verdicts, which `events` and `timeline` do not give."
            )
        if limit_sone is not None:
            other = copy(self)
            other.limit_sone = check_limit(limit_sone)
            return other.rows(recordings, failed, None, background, groups)
        if isinstance(at_rest := background, AnyRecording):
            background, recordings = self.measure_background(at_rest), _without(at_rest, recordings)
            for note in at_rest.notes:
                notify(f"note: {name_of(at_rest)}: {note}")
        if events or timeline:
            listing = partial(self._over_time, event_rows if events else timeline_rows, background)
            return [row for _, rows in rate_each(listing, recordings, failed) for row in rows]
        names = [*(each.name for each in recordings), *(failed or ())]
        if isinstance(groups, str | Path):
            seat_of = read_groups(groups, [Source(name, Path(name)) for name in names])
        else:
            seats = seats_to_judge(names) if groups is None else map(str, np.ravel(groups))  # type: ignore[call-overload]
            seat_of = dict(zip(names, seats, strict=True))
        rated = rate_each(partial(self.rate_recording, background=background), recordings, failed)
        named = [(each.name, replace(r, seat=seat_of[each.name])) for each, ratings in rated for r in ratings]
        return self._with_seats(named, [seat_of[name] for name in failed or ()])

    def frame_rows(self, frame: "pd.DataFrame") -> list[Row]:
        """Rate the rows of a DataFrame with the columns that the run was trained on."""
        self._check_takes_tables("The DataFrame")
        return self._with_seats(self._rate_rows(labelled_rows(frame)))

    def rate(
        self, pressure_pa: ArrayLike, sample_rate_hz: float, background: AnyBackground | None = None
    ) -> RattleRating:
        """Rate one microphone, (samples,) in pascals at any sample rate, as recorded: with no high-pass.

        ``background`` is the same microphone with the seat at rest: a recording, or an array at this rate.
        """
        recording = Recording(pressure_pa, sample_rate_hz)
        if len(recording.channels) > 1:
            raise InputError("Give one microphone, (samples,). For several, call rate_recording.")
        return self.rate_recording(recording, background)[0]

    def rate_recording(
        self, recording: AnyRecording, background: AnyBackground | None = None
    ) -> list[RattleRating]:
        """Rate each channel of one seat. ``background`` has the same channels, with the seat at rest."""
        ratings = [rating for rating, _ in self._rated(recording, background)]
        return with_seat_verdicts(ratings, [recording.name] * len(ratings))

    def rate_all(self, recordings: Iterable[AnyRecording], **options: object) -> "pd.DataFrame":
        """Give the table of ``soundq predict``. The ``options`` are those of ``rows``."""
        table = super().rate_all(recordings, **options)
        return table.reindex(columns=EVENT_COLUMNS) if options.get("events") else table  # there may be none

    def measure_background(self, recording: AnyRecording) -> MeasuredBackground:
        """Analyse a background once, to rate many seats against it."""
        self.check_takes_sound(name_of(recording))
        return self._front_end.background(recording)

    def rate_table(self, path: str | Path) -> list[tuple[str, RattleRating]]:
        """Give the name and rating of each row. The table has the columns that the run was trained on."""
        self._check_takes_tables(path)
        return self._rate_rows(file_rows(path, self._table))

    def check_takes_sound(self, name: object) -> None:
        """Refuse sound if the run was trained on a table, or on features that are not those installed."""
        if self.takes_tables:
            raise InputError(
                f"{name}: is sound, but this run was trained on a table. Give a table with the "
                f"columns {listed(self._table.columns)}."
            )
        if not self._same_features:
            raise InputError(
                "This run was trained on other features than the installed soundq_tf computes, so its "
                "ratings would be wrong. Train it again, or install the version that its run.json names."
            )

    def _check_takes_tables(self, name: object) -> None:
        if not self.takes_tables:
            raise InputError(f"{name}: is a table, but this run rates recordings.")

    def _rate_rows(self, rows: Sequence[Mapping[str, Any]]) -> list[tuple[str, RattleRating]]:
        encoded = [self._table.encode(row, row["file"]) for row in rows]
        answers = self._predict(np.array([[values[name] for name in self._inputs] for values in encoded]))
        ratings = []
        for row, n10_sone, half_width in zip(rows, *answers, strict=True):
            estimate = Estimate(n10_sone, half_width, "; ".join(self._table.reasons(row)[:1]))
            ratings.append(
                RattleRating(channel=row["channel"], **asdict(judge_row(estimate, self.limit_sone)))
            )
        seated = with_seat_verdicts(ratings, [row["seat"] for row in rows])
        return [(row["file"], rating) for row, rating in zip(rows, seated, strict=True)]

    def _with_seats(
        self, named: Sequence[tuple[str, RattleRating]], incomplete: Sequence[str] = ()
    ) -> list[Row]:
        ratings = with_seat_verdicts([r for _, r in named], [r.seat for _, r in named], incomplete)
        return [self.row(name, rating) for (name, _), rating in zip(named, ratings, strict=True)]

    def _rated(
        self, recording: AnyRecording, background: AnyBackground | None
    ) -> Iterator[tuple[RattleRating, Channel]]:
        self.check_takes_sound(name_of(recording))
        measured = self._front_end.channels(recording, background)
        for label, (channel, quantities) in zip(recording.channels, measured, strict=True):
            observed, found = channel.observed, channel.observed.evidence
            features = np.array(list(quantities.values())) if self._inputs else observed.features
            (n10_sone,), (half_width,) = self._predict(features[None])
            estimate = self._sounds.estimate(n10_sone, half_width, observed)
            if estimate.novelty or found.change_db > MOST_CHANGE_DB:
                found = found.completed(channel.powers)
            rating = RattleRating(
                channel=label,
                **asdict(judge_sound(estimate, found, observed.subtraction, self.limit_sone)),
                measured_sone=found.measured_sone,
                peak_sone=found.peak_sone,
                peak_s=found.peak_s,
                cause=found.fault,
            )
            yield rating, channel

    def _over_time(
        self,
        table: Callable[[Sequence[Course]], list[Row]],
        background: AnyBackground | None,
        recording: AnyRecording,
    ) -> list[Row]:
        """Neither table has a verdict to withhold, so a fault or a misfit background becomes a note."""
        courses = []
        for rating, channel in self._rated(recording, background):
            courses.append(Course.of(rating, channel, self._front_end.high_pass_hz))
            subtraction = channel.observed.subtraction
            if doubt := rating.cause or (subtraction and subtraction.doubt):
                notify(f"note: {name_of(recording)}: {doubt}.")
        return [{"file": recording.name} | row for row in table(courses)]

    def _predict(self, features: np.ndarray) -> tuple[list[float], list[float]]:
        """Give the N10 of each row, and the half-width of its interval."""
        outputs = self._model(features=features.astype(np.float32))
        return outputs["n10_sone"].tolist(), (self._margin * outputs["spread"]).tolist()


def _without(background: AnyRecording, recordings: Sequence[AnyRecording]) -> Sequence[AnyRecording]:
    """A background that lies in the folder of the seats is not a seat."""
    if not isinstance(background, RecordingFile):
        return recordings
    others = [
        r for r in recordings if not (isinstance(r, RecordingFile) and r.path.samefile(background.path))
    ]
    return others or recordings
