"""Recordings with their jury scores, checked and grouped. Nothing here needs TensorFlow."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from soundq_tf.acoustics import RATE_HZ
from soundq_tf.analysis.inputs import as_recordings
from soundq_tf.errors import InputError
from soundq_tf.evaluation.covariates import Covariates
from soundq_tf.evaluation.dataset import Dataset, identified, read_grouping, with_column
from soundq_tf.evaluation.familiarity import coarse_spectra
from soundq_tf.evaluation.folds import joined_groups
from soundq_tf.evaluation.workspace import Workspace
from soundq_tf.features import pooling
from soundq_tf.features.scales import DESCRIPTORS, SPECTRUM
from soundq_tf.interior.annoyance import Annoyance
from soundq_tf.interior.ranking import conditions_of
from soundq_tf.io.cache import pressure_key
from soundq_tf.io.copies import Fingerprint, copy_groups, fingerprint
from soundq_tf.io.faults import find_faults
from soundq_tf.io.matching import match_sounds
from soundq_tf.io.names import listed, merged_notes
from soundq_tf.io.recordings import AnyRecording, AudioOptions, RecordingFile, Source
from soundq_tf.jury.result import JuryResult
from soundq_tf.jury.scale import Scale
from soundq_tf.progress import tracked

MIN_RECORDINGS, MIN_GROUPS = 6, 3
MAX_RECORDINGS, MAX_DURATION_S = 2000, 2 * 3600


@dataclass(frozen=True, eq=False)
class CheckedRecording:
    """A recording that has been read through once. ``key`` stands for its pressure in the cache.

    ``channels`` are the indices of those that work. The rest are in nothing that is measured or learnt.
    ``field`` is the sound field in which it is heard.
    """

    recording: AnyRecording
    fingerprint: Fingerprint
    key: object
    notes: tuple[str, ...]
    channels: tuple[int, ...]
    field: str
    segment_samples: np.ndarray
    shares: np.ndarray  # each segment's, of the recording's rating
    band_powers: np.ndarray  # (segments, bands)

    def segments(self) -> Iterator[pooling.Segment]:
        """Read the segments that the models rate."""
        return pooling.segments(self.recording, self.channels)


@dataclass(frozen=True)
class WarmStart:
    """An earlier run's model, and what identifies all that it learnt from, at any remove."""

    prior: Annoyance | None = None
    checksums: tuple[str, ...] = ()
    fingerprints: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, repr=False)
class RatedRecordings(Dataset):
    """A row for each recording. ``X`` holds it as ``checked``, its ``covariates`` and its ``standard_error``.

    Its ``vehicle`` and ``condition`` are for the ranking. ``predictors`` are the user's own, as given.
    """

    scale: Scale
    covariates: Covariates
    predictors: Sequence[Mapping[str, object]]
    jury: JuryResult | None = None
    warm_start: WarmStart = field(default_factory=WarmStart)

    @property
    def sound_field(self) -> str:
        """The field in which the recordings are heard, ``free`` or ``diffuse``."""
        return self.X["checked"].iloc[0].field


def open_rated(found: Sequence[Source], jury: JuryResult, options: AudioOptions) -> list[RecordingFile]:
    """Open the files that the jury rated. The others need not be readable."""
    matched = match_sounds(list(jury.single().scores["sound"]), found)
    return [RecordingFile(source.path.resolve(), options, source.name) for source in matched.values()]


def split_predictors(X: object) -> tuple[list[AnyRecording], pd.DataFrame]:
    """Give the recordings, and the predictors that a DataFrame holds beside its column ``recording``."""
    if not isinstance(X, pd.DataFrame):
        recordings = as_recordings(X)
        return recordings, pd.DataFrame(index=range(len(recordings)))
    if "recording" not in X:
        raise InputError("A DataFrame needs the column 'recording'. Its other columns are predictors.")
    return as_recordings(X["recording"]), X.drop(columns="recording").rename(columns=str).reset_index(
        drop=True
    )


def recording_table(
    recordings: Sequence[AnyRecording],
    predictors: pd.DataFrame,
    covariates: Covariates,
    workspace: Workspace,
    sound_field: str = "free",
) -> pd.DataFrame:
    """Check the lengths and the predictors, and then read every recording through."""
    for recording in recordings:
        pooling.check_duration(recording)
        if recording.duration_s > MAX_DURATION_S:
            raise InputError(
                f"{recording.name}: is over the limit of {MAX_DURATION_S // 3600} hours for one rated "
                "recording. Cut it down to what the jury heard."
            )
    table = pd.DataFrame({"file": [each.name for each in recordings], "standard_error": 0.0})
    rows: Mapping[int, Mapping[str, object]] = predictors.to_dict("index")
    table = with_column(
        table, "covariates", (covariates.encode(rows[n], name) for n, name in table.file.items())
    )
    return with_column(
        table,
        "checked",
        tracked(
            "reading",
            workspace.map(partial(check_recording, sound_field=sound_field), recordings),
            len(table),
        ),
    )


def rated_recordings(
    X: object,
    y: object,
    groups: object,
    scale: Scale | None,
    named: Sequence[str],
    workspace: Workspace,
    sound_field: str = "free",
) -> RatedRecordings:
    """Pair recordings with their scores, groups and predictors. Quick checks come first.

    ``y`` is a score for each recording, or a jury's result whose sounds are matched by name. ``groups`` is a
    label for each, or the path of a table, whose columns ``named`` are predictors.
    """
    (recordings, predictors), jury = split_predictors(X), None
    if isinstance(y, JuryResult):
        jury, place = y.single(), {id(each): row for row, each in enumerate(recordings)}
        matched = match_sounds(list(jury.scores["sound"]), recordings)
        rows = [place[id(matched[sound])] for sound in jury.scores["sound"]]
        if not (groups is None or isinstance(groups, str | Path)):
            groups = np.array(read_grouping(groups, recordings)[0])[rows]
        recordings, predictors = (
            [recordings[row] for row in rows],
            predictors.iloc[rows].reset_index(drop=True),
        )
        y, scale = jury.scores["score"], jury.scale
    if scale is None:
        raise InputError("Give `scale`, the worst and the best score, such as (1, 10).")
    scores = _checked_scores(y, len(recordings), scale)
    given, from_table = read_grouping(groups, recordings, [name for name in named if name not in predictors])
    predictors = predictors.assign(**from_table)
    covariates = Covariates.of(predictors.to_dict("list"))
    if taken := [name for name in covariates.names if name in (*DESCRIPTORS, *SPECTRUM)]:
        raise InputError(
            f"The model measures {listed(taken)} itself. Leave that out of the `predictors`, or rename it."
        )

    table = recording_table(recordings, predictors, covariates, workspace, sound_field)
    table = table.assign(vehicle=given, condition=conditions_of(recordings, given, groups, predictors))
    if jury:
        table["standard_error"] = jury.scores["standard_error"].fillna(0).to_numpy(float)
    copies = copy_groups([each.fingerprint for each in table.checked])
    first_with: dict[int, int] = {}
    labels = joined_groups(
        given, ((first_with.setdefault(copy, row), row) for row, copy in enumerate(copies))
    )
    if len(set(labels)) < MIN_GROUPS:
        raise InputError(
            f"The recordings make {len(set(labels))} groups of different sounds. Scoring on unseen groups "
            f"needs at least {MIN_GROUPS}."
        )
    notes = merged_notes((each.recording.name, each.notes) for each in table.checked)
    return RatedRecordings(
        X=table,
        y=scores,
        groups=labels,
        unit="points",
        inputs=identified(recordings) | {"scores": scores, "predictors": predictors.to_dict("list")},
        notes=(*(jury.notes if jury else ()), *notes, *_copy_notes(list(table.file), given, copies)),
        scale=scale,
        covariates=covariates,
        predictors=list(predictors.to_dict("index").values()),
        jury=jury,
    )


def _checked_scores(y: object, count: int, scale: Scale) -> np.ndarray:
    scores = np.asarray(y, dtype=float)
    if scores.shape != (count,):
        raise InputError(f"Give one score for each of the {count} recordings, or the result of judge_sheet.")
    for score in scores:
        scale.check(score, "A score")
    if count < MIN_RECORDINGS:
        raise InputError(f"The jury rates {count} recordings. Training needs at least {MIN_RECORDINGS}.")
    if count > MAX_RECORDINGS:
        raise InputError(f"The jury rates {count} recordings, which is over the limit of {MAX_RECORDINGS}.")
    if np.ptp(scores) == 0:
        raise InputError(f"Every sound has the score {scores[0]:g}, so there is nothing to learn.")
    return scores


def _copy_notes(names: Sequence[str], groups: Sequence[str], copies: Sequence[int]) -> Iterator[str]:
    """List the copies that the given groups would have parted."""
    for label in dict.fromkeys(copies):
        rows = np.flatnonzero(np.equal(copies, label)).tolist()
        if len({groups[row] for row in rows}) > 1:
            yield f"{listed(names[row] for row in rows)}: copies or parts of one recording, kept in one fold."


def check_recording(recording: AnyRecording, sound_field: str = "free") -> CheckedRecording:
    """Read a recording through, and find the channels that work."""
    faults = [fault for fault in find_faults(recording) if fault.kind != "clipped"]
    channels = tuple(sorted({*range(len(recording.channels))} - {fault.index for fault in faults}))
    if not channels:
        raise InputError(
            f"{recording.name}: {faults[0].cause}, and no channel works. Take it out of the sheet."
        )
    owners, weights_s, samples, powers = zip(
        *(
            (s.channel, s.weight_s, len(s.pressure_pa), coarse_spectra(s.pressure_pa[None], RATE_HZ)[0])
            for s in pooling.segments(recording, channels)
        ),
        strict=True,
    )
    return CheckedRecording(
        recording=recording,
        fingerprint=fingerprint(recording),
        key=(pressure_key(recording), channels),
        notes=(*recording.notes, *(f"Left out, as {fault.cause}." for fault in faults)),
        channels=channels,
        field=sound_field,
        segment_samples=np.array(samples),
        shares=pooling.shares(owners, weights_s),
        band_powers=np.array(powers),
    )
