"""The smallest change to a sound that reaches a score: the work behind ``soundq target``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from soundq_tf import acoustics
from soundq_tf.analysis.inputs import Reading, SpeedSource, SpeedTable, as_recordings, naming
from soundq_tf.analysis.order_tracking import OrderSettings
from soundq_tf.errors import InputError
from soundq_tf.interior.cuts import Cuts
from soundq_tf.interior.predictor import (
    InteriorModel,
    InteriorPredictor,
    InteriorRating,
    as_interior_predictor,
)
from soundq_tf.interior.search import Design, Search
from soundq_tf.interior.tones import WIDTH_OCTAVES, find_tracks
from soundq_tf.io.recordings import AnyRecording, Recording, RecordingFile
from soundq_tf.io.writing import PageOutput, TableOutput, check_output_folder
from soundq_tf.jury.listening.playback import write_in_pascals
from soundq_tf.parallel import ordered_map
from soundq_tf.progress import notify, progress_bar

COMMAND = "soundq target"
COLUMNS = ("kind", "frequency_hz", "order", "change_db", "score", "low_hz", "high_hz", "start_s", "end_s")
SOUND, CHANGES, PAGE = "target.wav", "changes.csv", "index.html"
MOST_SAMPLES = 2**25  # over all channels: 11 minutes of one at 48 kHz. Each tone's spectrum is held too

_TABLE = TableOutput(COMMAND, " ".join(COLUMNS))


@dataclass(frozen=True, eq=False)
class Target:
    """The ``changes`` that turn the ``original`` into the ``sound``, with the ratings of both.

    ``reached`` says whether ``after`` has the ``wanted`` score. If not, ``limit`` says what stood in the way.
    """

    wanted: float
    reached: bool
    limit: str
    before: InteriorRating
    after: InteriorRating
    difference: tuple[float, float]
    """The 90 % interval on the change of the score."""
    changes: pd.DataFrame
    original: Recording
    sound: Recording
    simulated: bool | None = None

    def findings(self) -> list[str]:
        """Say in sentences what was found, the answer first."""
        before, after, count = self.before, self.after, len(self.changes)
        rating = f"{after.score:.2f} (90 % interval {after.low:.2f} to {after.high:.2f})"
        cuts = "1 cut takes" if count == 1 else f"{count} cuts take"
        found = [
            f"{cuts} the score from {before.score:.2f} to {rating}."
            if count
            else f"The sound already scores {rating}, so it needs no change."
            if self.reached
            else f"The score stays at {rating}."
        ]
        if not self.reached:
            found.insert(0, f"A score of {self.wanted:g} cannot be reached {self.limit}.")
        if count:
            low, high = self.difference
            unsure = " That includes no gain at all, so put both sounds to a jury." * (low < 0 < high)
            found.append(
                f"The change is {after.score - before.score:+.2f} points ({low:+.2f} to {high:+.2f}).{unsure}"
            )
        if after.familiar and not before.familiar:
            found.append(f"The original is new to the model ({before.why}). The changed sound is not.")
        return found

    def warnings(self) -> list[str]:
        """Say why the result may not hold."""
        if self.after.familiar:
            return []
        which = "like the original, the changed sound" if len(self.changes) else "the sound"
        return [f"Do not rely on this: {which} is new to the model ({self.after.why})."]

    def save(self, out: str | Path) -> None:
        """Write the sound in pascals, the changes, and a page on which to hear both sounds."""
        from soundq_tf.interior.target_page import target_page
        from soundq_tf.report.page import write_page

        _check_folder(out := Path(out))
        # The table comes first, since it marks the folder as this command's.
        _TABLE.write(out / CHANGES, COLUMNS, self.changes.itertuples(index=False))
        write_in_pascals(out / SOUND, self.sound)
        write_page(target_page(self), out / PAGE, COMMAND)

    def __repr__(self) -> str:
        return "\n".join(self.findings() + self.warnings())

    def _repr_html_(self) -> str:
        table = self.changes.to_html(index=False, na_rep="") if len(self.changes) else ""
        return "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines()) + table


def target(
    model: InteriorModel,
    recording: AnyRecording | str | Path,
    score: float,
    out: str | Path | None = None,
    *,
    orders: Iterable[float] = (),
    speed: SpeedTable | None = None,
    speed_channel: str | int | None = None,
    pulses_per_revolution: float | None = None,
    groups: str | Path | None = None,
    predictors: Mapping[str, object] | None = None,
    **reading: Unpack[Reading],
) -> Target:
    """Find the smallest cuts of bands, tones and orders that bring a recording to a ``score``.

    ::

        found = sq.target("RUN", "ours.wav", 7.5, out="target/", full_scale_pa=20)
        found.changes, found.sound, found.after.low

    ``model`` is a run folder, a predictor or a fitted ``InteriorRegressor``. Given a speed, as for
    ``sq.orders``, these ``orders`` or the strongest may be cut too. A run with predictors of your own takes
    their values as ``predictors``, or from the table ``groups``.
    """
    predictor, recordings = as_interior_predictor(model), as_recordings(recording, **reading)
    settings = OrderSettings(tuple(orders), speed=SpeedSource(speed, speed_channel, pulses_per_revolution))
    if len(recordings) > 1:
        raise InputError(f"A target is for one recording, but {len(recordings)} were given.")
    predictor.scale.check(score, "A `score`")
    if out is not None:
        paths = [each.path for each in recordings if isinstance(each, RecordingFile)]
        _check_folder(Path(out), [*paths, reading.get("calibrator"), groups, speed])
    (predictor,) = predictor.given_each(recordings, groups, None if predictors is None else [predictors])
    with progress_bar("searching", 1):
        sound, shaft = _read(recordings[0], settings)
        predictor.check(sound)
        predictor.note_channels([sound])
        found = _searched(predictor, Cuts(sound, find_tracks(sound, shaft, settings.orders)), score)
    if out is not None:
        found.save(out)
    return found


def named_cut(cut: pd.Series) -> str:
    """Name a row of the changes, as "tone at 2400 Hz"."""
    if cut.kind == "band":
        return f"{cut.frequency_hz:g} Hz octave"
    what = f"order {cut.order:g}" if cut.kind == "order" else "tone"
    if cut.high_hz / cut.low_hz < 2**WIDTH_OCTAVES:
        return f"{what} at {cut.frequency_hz:.0f} Hz"
    return f"{what}, {cut.low_hz:.0f} to {cut.high_hz:.0f} Hz"


def _check_folder(out: Path, inputs: Iterable[object] = ()) -> None:
    paths = [each for each in inputs if isinstance(each, str | Path)]
    check_output_folder(out, {CHANGES: _TABLE, PAGE: PageOutput(COMMAND)}, paths, companions=[SOUND])


def _read(recording: AnyRecording, settings: OrderSettings) -> tuple[Recording, acoustics.Shaft | None]:
    """Give the sound without any tacho channel, and its shaft if the speed is known."""
    source = settings.speed
    asked = settings.orders or any(value is not None for value in vars(source).values())
    with naming(recording):
        if recording.duration_s > (
            limit_s := MOST_SAMPLES / len(recording.channels) / recording.sample_rate_hz
        ):
            raise InputError(
                f"at this rate and channel count, the limit for a target is {limit_s:.0f} s. Cut it down to "
                "the condition that matters, or choose fewer `channels`."
            )
        places, speed, shaft = source.sound_channels(recording), source.of(recording), None
        if settings.orders and speed is None:
            raise InputError(
                "`orders` needs the speed. Give `pulses_per_revolution`, `speed_channel` or `speed`."
            )
        try:
            shaft = None if speed is None else acoustics.Shaft(speed.time_s, speed.rpm, recording.duration_s)
        except InputError:
            if asked:
                raise
    whole = recording.read()
    for note in whole.notes:
        notify(f"note: {recording.name}: {note}")
    labels = [whole.channels[place] for place in places]
    return Recording(
        whole.pressure_pa[places], whole.sample_rate_hz, whole.name, channels=labels, speed=speed
    ), shaft


def _searched(predictor: InteriorPredictor, cuts: Cuts, score: float) -> Target:
    search = Search(predictor, cuts, score)
    if fault := search.start.analysis.fault:
        remedy = (
            "Choose the others with `channels`." if len(cuts.sound.channels) > 1 else "Check the recording."
        )
        raise InputError(f"{cuts.sound.name or 'The recording'}: {fault}. {remedy}")
    design = search.run()
    before, after, reached = search.start.analysis, design.analysis, search.reaches(design)
    gain, doubt = after.rating.score - before.rating.score, predictor.difference_half_width(before, after)
    # The search seeks out what the model likes, its errors included, so the changed sound's own interval
    # can be too narrow.
    half_width = max(after.half_width, float(np.hypot(min(before.half_width, after.half_width), doubt)))
    limit = "within the sounds that the model knows" if search.barred else "by cuts, as no more of them helps"
    return Target(
        wanted=score,
        reached=reached,
        limit="" if reached else limit,
        before=before.rating,
        after=predictor.rating(after.rating.score, half_width, after.rating.why),
        difference=(max(gain - doubt, -predictor.scale.span), min(gain + doubt, predictor.scale.span)),
        changes=_changes(search, cuts, design),
        original=cuts.sound,
        sound=cuts(design.cuts_db),
        simulated=predictor.simulated or None,
    )


def _changes(search: Search, cuts: Cuts, design: Design) -> pd.DataFrame:
    """List the cuts, those that gain most for their depth and width first, with the score up to each."""
    cuts_db, used = design.cuts_db, np.flatnonzero(design.cuts_db)
    used = used[np.argsort(-search.credit[used] / (cuts.widths * cuts_db)[used], kind="stable")]
    so_far = (cuts_db * np.isin(range(len(cuts_db)), used[: row + 1]) for row in range(len(used)))
    rows = []
    for n, partial in zip(used, ordered_map(search.tried, so_far), strict=True):
        row: dict[str, object] = {"change_db": -cuts_db[n], "score": partial.analysis.rating.score}
        if n < cuts.bands:
            centre_hz = cuts.octaves_hz[n]
            row |= {"kind": "band", "frequency_hz": centre_hz, "start_s": 0, "end_s": cuts.sound.duration_s}
            row |= {"low_hz": centre_hz / np.sqrt(2), "high_hz": centre_hz * np.sqrt(2)}
        else:
            track = cuts.tones[n - cuts.bands].track
            row |= {"kind": "order" if track.order else "tone", "order": track.order}
            row |= {"frequency_hz": track.typical_hz, "start_s": track.time_s[0], "end_s": track.time_s[-1]}
            row |= {"low_hz": track.frequency_hz.min(), "high_hz": track.frequency_hz.max()}
        rows.append(row)
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[1:], float))
    return table.round({"frequency_hz": 1, "low_hz": 1, "high_hz": 1, "start_s": 2, "end_s": 2})
