"""Writing a listening test as a folder that opens from disk."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from soundq_tf import acoustics
from soundq_tf.errors import InputError
from soundq_tf.io.cache import Cache, open_cache
from soundq_tf.io.faults import find_faults
from soundq_tf.io.matching import without_suffix
from soundq_tf.io.names import folded, listed
from soundq_tf.io.recordings import AnyRecording, RecordingFile
from soundq_tf.io.tables import read_table
from soundq_tf.io.writing import Output, PageOutput, TableOutput, check_output_folder
from soundq_tf.jury.listening import playback
from soundq_tf.jury.listening.answers import EQUALISED, HEARD, LOWERED
from soundq_tf.jury.listening.design import TIRING_MINUTES, Design, Plan, plan_trials
from soundq_tf.jury.listening.excerpts import METRICS, Excerpt, digest, measure_excerpts
from soundq_tf.jury.listening.page import CALIBRATION_FILE, COMMAND, questions, write_page
from soundq_tf.jury.responses import LIMITS
from soundq_tf.parallel import ordered_map
from soundq_tf.progress import notify, tracked

MOST_SOUNDS = LIMITS["paired sounds"]
MOST_CANDIDATES = 20_000

Chooser = Callable[[Sequence[Excerpt], pd.DataFrame, Cache], np.ndarray]
"""Takes excerpts and their metrics, and gives the indices of those for the test."""

_PAGE, _TABLE, _SOUNDS = "index.html", "stimuli.csv", "sounds"
_STIMULI = TableOutput(
    COMMAND,
    "file sound stimulus heard start_s duration_s gain_db peak_db full_scale_pa practice "
    + " ".join(METRICS),
)
_HARMFUL_DB = 85.0  # dB(A), from which a working day needs hearing protection


@dataclass(frozen=True, repr=False)
class ListeningTest:
    """A test that was written to ``folder``. ``stimuli`` has the columns of its ``stimuli.csv``."""

    folder: Path
    design: Design
    plan: Plan
    stimuli: pd.DataFrame

    @property
    def page(self) -> Path:
        """The file that a juror opens."""
        return self.folder / _PAGE

    def __str__(self) -> str:
        count, plan = len(self.stimuli), self.plan
        work = "rates them all"
        if self.design.is_paired:
            every = math.comb(count, 2)
            work = (
                f"compares {plan.distinct} of the {every} pairs"
                if plan.distinct < every
                else "compares all pairs"
            )
        return (
            f"{count} sounds. Each juror {work}, in about {plan.minutes} minutes. Practice trials: "
            f"{plan.practice}. Hidden repeats: {plan.repeats}."
        )

    def __repr__(self) -> str:
        return f"<ListeningTest in {self.folder}: {self}>"

    def _repr_html_(self) -> str:
        table = self.stimuli.to_html(index=False, max_rows=60, float_format="{:.3g}".format)
        return f"<p>{self} Open {escape(str(self.page))}.</p>{table}"


def write_test(
    recordings: Sequence[AnyRecording], out: Path, design: Design, choose: Chooser
) -> ListeningTest:
    """Choose, cut and write the sounds, and then the page. Jurors' files in ``out`` are left alone."""
    questions(design)  # refuses a scale that contradicts its attribute
    earlier = _earlier_files(out)
    recordings = [r for r in recordings if not (isinstance(r, RecordingFile) and r.path.resolve() in earlier)]
    _check_recordings(recordings, design)
    outputs: dict[str, Output] = {_PAGE: PageOutput(COMMAND), _TABLE: _STIMULI}
    inputs = [recording.path for recording in recordings if isinstance(recording, RecordingFile)]
    check_output_folder(out, outputs, inputs, [CALIBRATION_FILE, f"{_SOUNDS}/*.wav", f"{HEARD}/**/*.wav"])

    excerpts, cache = [Excerpt.of(recording, design) for recording in recordings], open_cache()
    measured = measure_excerpts(excerpts, cache)
    if design.choose is not None and design.choose < len(excerpts):
        chosen = _usable(excerpts, measured)
        if design.choose < len(chosen):
            chosen = chosen[
                choose([excerpts[n] for n in chosen], measured.iloc[chosen][list(METRICS)], cache)
            ]
        excerpts, measured = [excerpts[n] for n in chosen], measured.iloc[chosen].reset_index(drop=True)
    plan = plan_trials(design, [excerpt.duration_s for excerpt in excerpts])
    stimuli, test = _stimuli(excerpts, measured, design, plan)
    practice = _practice(stimuli, design, plan)
    stimuli["practice"] = np.isin(np.arange(len(stimuli)), practice)
    _advise(stimuli, plan)

    # The table goes first and the page last: an interrupted folder can be replaced, but not opened.
    (out / _PAGE).unlink(missing_ok=True)
    for path in earlier:
        path.unlink(missing_ok=True)
    _STIMULI.write(out / _TABLE, list(stimuli), stimuli.round(6).itertuples(index=False))
    _write_sounds(out, excerpts, stimuli)
    sounds = stimuli.sort_values("stimulus")
    places = sounds.index.get_indexer
    by_file = dict(zip(sounds["stimulus"], sounds["sound"], strict=True))
    write_page(out / _PAGE, test, design, plan, by_file, [places(trial).tolist() for trial in practice])
    return ListeningTest(out, design, plan, stimuli)


def _earlier_files(out: Path) -> set[Path]:
    """Give the sound files that an earlier test in this folder lists as its own."""
    if not ((out / _TABLE).is_file() and _STIMULI.wrote(out / _TABLE)):
        return set()
    table, folder = read_table(out / _TABLE, expected=("file", "stimulus", "heard")), out.resolve()
    named = {folder / name for column in ("stimulus", "heard") for name in table.text(column)}
    written = {*folder.glob(f"{_SOUNDS}/*.wav"), *folder.glob(f"{HEARD}/**/*.wav")}
    return named & written | {folder / CALIBRATION_FILE}


def _check_recordings(recordings: Sequence[AnyRecording], design: Design) -> None:
    count = len(recordings)
    if count < 2:
        raise InputError(f"A listening test needs at least 2 recordings, and {count} was given.")
    if min(count, design.choose or count) > MOST_SOUNDS:
        raise InputError(f"A test can have {MOST_SOUNDS} sounds. Give `choose` a smaller number, such as 40.")
    if count > MOST_CANDIDATES:
        raise InputError(f"{count} recordings is above the limit of {MOST_CANDIDATES} to choose from.")
    stems = [folded(without_suffix(recording.name)) for recording in recordings]
    counts = Counter(stems)
    if alike := [r.name for r, stem in zip(recordings, stems, strict=True) if counts[stem] > 1]:
        raise InputError(
            f"The answers could not tell these apart, so rename or remove some: {listed(alike)}."
        )


def _usable(excerpts: Sequence[Excerpt], measured: pd.DataFrame) -> np.ndarray:
    """Give the recordings to choose from. A faulty one is unlike all others, and so would be chosen first."""
    unfit = measured["faulty"] | ~(measured["loudness_sone"] > 0)
    usable = np.flatnonzero(~unfit)
    if unfit.any():
        names = listed(excerpts[n].recording.name for n in np.flatnonzero(unfit).tolist())
        if len(usable) < 2:
            raise InputError(f"There is nothing to choose from. These are silent, dead or clipped: {names}.")
        notify(
            f"note: recordings that are silent, or have a dead or clipped channel, are not chosen: {names}."
        )
    return usable


def _stimuli(
    excerpts: Sequence[Excerpt], measured: pd.DataFrame, design: Design, plan: Plan
) -> tuple[pd.DataFrame, str]:
    """Settle each sound's level and files. Also name the test, by all that could change an answer."""
    target_sone = float(np.median(np.nan_to_num(measured["loudness_sone"])))

    def survey(index: int) -> tuple[float, float, str, list[str]]:
        sound = excerpts[index].read()
        gain_db = playback.gain_to_loudness_db(sound, target_sone) if design.equal_loudness else 0.0
        faults = [fault.cause for fault in find_faults(sound)] if measured["faulty"][index] else []
        peak_db = playback.peak_db(playback.playable(sound)) + gain_db
        return gain_db, peak_db, digest(sound.pressure_pa.astype(np.float32)), faults

    names = [excerpt.recording.name for excerpt in excerpts]
    surveyed = tracked("setting the levels", ordered_map(survey, range(len(names))), len(names))
    gains_db, peaks_db, digests, faults = zip(*surveyed, strict=True)
    for name, causes in zip(names, faults, strict=True):
        if causes:
            notify(f"note: {name}: {'; '.join(causes)}. Jurors will hear that.")
    lowered_db = max(math.ceil(max(peaks_db) - design.max_peak_db), 0)
    if lowered_db:
        loud = (
            f"{n} ({db:.1f} dB)" for n, db in zip(names, peaks_db, strict=True) if db > design.max_peak_db
        )
        notify(
            f"note: at their true level, these would clip at `max_peak_db={design.max_peak_db:g}`: "
            f"{listed(loud)}. So ALL sounds play {lowered_db} dB too quietly. Check their calibration, "
            "leave them out, or raise the limit if the headphones can reach it."
        )
    highest_db = max(max(peaks_db) - lowered_db, playback.peak_db(playback.calibration_noise()))
    full_scale_db = math.ceil(highest_db + playback.HEADROOM_DB)

    asked = design.method, questions(design), design.instructions, design.equal_loudness
    test = "t" + _code([asked, plan, lowered_db, sorted(zip(names, digests, strict=True))])
    ending = EQUALISED if design.equal_loudness else LOWERED if lowered_db else ""
    sounds = [without_suffix(name) + ending for name in names] if ending else names
    altered = ending or any(excerpt.is_cut for excerpt in excerpts)
    columns = {
        "file": names,
        "sound": sounds,
        "stimulus": [f"{_SOUNDS}/{_code([test, name])}.wav" for name in names],
        "heard": [_heard_file(sound) if altered else "" for sound in sounds],
        "start_s": [excerpt.start_s for excerpt in excerpts],
        "duration_s": [excerpt.duration_s for excerpt in excerpts],
        "gain_db": np.subtract(gains_db, lowered_db),
        "peak_db": np.subtract(peaks_db, lowered_db),
        "full_scale_pa": round(acoustics.REFERENCE_PA * 10 ** (full_scale_db / 20), 6),
    }
    return pd.DataFrame(columns | {name: measured[name] for name in METRICS}), test


def _code(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:12]


def _heard_file(sound: str) -> str:
    parts = PurePosixPath(without_suffix(sound).replace("\\", "/") + ".wav").parts
    return "/".join([HEARD, *(part for part in parts if part.strip("/."))])


def _practice(stimuli: pd.DataFrame, design: Design, plan: Plan) -> list[list[int]]:
    """Give the sounds of each practice trial, spread evenly from the least annoying to the most."""
    parts = stimuli[["loudness_sone", "sharpness_acum", "fluctuation_vacil", "roughness_asper"]].fillna(0)
    if design.equal_loudness:
        parts = parts.assign(loudness_sone=parts["loudness_sone"].median())
    order = np.argsort([acoustics.psychoacoustic_annoyance(*row) for row in parts.to_numpy()], kind="stable")
    per_trial = 1 + design.is_paired
    ranks = np.linspace(0, len(order) - 1, per_trial * plan.practice).round().astype(int)
    return order[ranks].reshape(per_trial, plan.practice).T.tolist()


def _advise(stimuli: pd.DataFrame, plan: Plan) -> None:
    levels_db = stimuli["laeq_db"] + stimuli["gain_db"]
    if (levels_db > _HARMFUL_DB).any():
        notify(
            f"note: these play at over {_HARMFUL_DB:g} dB(A), up to {levels_db.max():.0f}, so mind the "
            f"jurors' hearing: {listed(stimuli['file'][levels_db > _HARMFUL_DB])}."
        )
    if stimuli["heard"].any():
        notify(
            "note: jurors will not hear the recordings whole and at their own level. Train a model on what "
            f"they do hear: the test's folder '{HEARD}', with `full_scale_pa=1`."
        )
    if plan.minutes > TIRING_MINUTES:
        notify(
            f"note: jurors tire after about {TIRING_MINUTES} minutes. Let them pause, as the page keeps "
            "their place, or shorten the test with `choose` or `duration_s`."
        )


def _write_sounds(out: Path, excerpts: Sequence[Excerpt], stimuli: pd.DataFrame) -> None:
    rows = stimuli.to_dict("records")

    def write(index: int) -> None:
        row = rows[index]
        sound = playback.amplified(excerpts[index].read(), row["gain_db"])
        playback.write_for_playback(out / row["stimulus"], playback.playable(sound), row["full_scale_pa"])
        if row["heard"]:
            playback.write_in_pascals(out / row["heard"], sound)

    list(tracked("writing the sounds", ordered_map(write, range(len(rows))), len(rows)))
    playback.write_for_playback(
        out / CALIBRATION_FILE, playback.calibration_noise(), rows[0]["full_scale_pa"]
    )
