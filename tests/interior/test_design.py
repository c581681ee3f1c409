"""``compare`` and ``target``: on a level meter, whose every answer is known beforehand, and on real runs."""

import json
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import soundq_tf as sq
from soundq_tf import acoustics
from soundq_tf.cli import main
from soundq_tf.deploy.session import OnnxModel
from soundq_tf.evaluation.domain import Described, Domain
from soundq_tf.evaluation.familiarity import coarse_spectra
from soundq_tf.interior.annoyance_fit import fit_annoyance
from soundq_tf.interior.cuts import STEEPEST_DB, Cuts
from soundq_tf.interior.predictor import InteriorPredictor
from soundq_tf.interior.tones import find_tracks
from soundq_tf.io.recordings import Speed
from soundq_tf.simulate.cabin import simulate_vehicle
from soundq_tf.simulate.run_up import SimulatedRunUp
from soundq_tf.simulate.signals import at_level, low_pass_gain, shaped_noise

RATE_HZ = 48_000
TIME_S = np.arange(2 * RATE_HZ) / RATE_HZ


def noise(level_db, corner_hz=500, seed=0):
    shaped = shaped_noise(
        np.random.default_rng(seed), len(TIME_S), lambda hz: low_pass_gain(hz, corner_hz, 1)
    )
    return at_level(shaped, level_db)


def tone(frequency_hz, level_db):
    return at_level(np.sin(2 * np.pi * np.cumsum(frequency_hz + 0 * TIME_S) / RATE_HZ), level_db)


def recording(pressure_pa, name="", **more):
    return sq.Recording(pressure_pa, RATE_HZ, name, **more)


def meter(worst=1, best=10, covariates=None):
    """A run that knows noise from 50 to 75 dB(A). It gives the best score at 40, and the worst at 85."""

    def model(pressure_pa, predictors=((0,),)):
        level_db = acoustics.laeq(pressure_pa[0], RATE_HZ)
        score = best + (worst - best) * np.clip((level_db - 40) / 45, 0, 1) - predictors[0][0] / 100
        return {"score": np.array([score]), "descriptors": np.array([[level_db]])}

    heard = [
        Described({"laeq_db": np.array([db])}, coarse_spectra(noise(db, hz)[None], RATE_HZ), np.ones(1))
        for db, hz in zip(np.linspace(50, 75, 12), [200, 500, 1200] * 4, strict=True)
    ]
    card = {
        "scale": {"worst": worst, "best": best},
        "margin": abs(best - worst) / 18,
        "descriptors": ["laeq_db"],
        "domain": asdict(Domain.of(heard, np.arange(12), {"laeq_db": 1})),
        "covariates": {"ranges": covariates or {}},
        "predictors": list(covariates or ()),
        "channel_counts": [1, 2],
        "field": "free",
        "fade_s": 0,
    }
    return InteriorPredictor(model, card)


@pytest.fixture(scope="module")
def run(interior_run):
    return sq.load_predictor(interior_run)


@pytest.fixture(scope="module")
def minds_tones(interior_run):
    """The run's predictor, refitted to a jury for whom 3 dB of whine are as bad as 5 dB(A)."""
    card, graph = (
        json.loads((interior_run / "run.json").read_bytes())["predictor"],
        OnnxModel(interior_run / "segment/model.onnx"),
    )
    names, ranges = card["descriptors"], card["domain"]["ranges"]
    limits = ([ranges[name][end] for name in names] for end in ("least", "most"))
    values = np.random.default_rng(0).uniform(*limits, (100, len(names)))
    points = values[:, names.index("laeq_db")] / 5 + values[:, names.index("whine_db")] / 3
    taste = fit_annoyance(values, (points - points.mean()) / 9, 0.01, names=names)

    def model(pressure_pa):
        described = graph(pressure_pa=pressure_pa)["descriptors"]
        return {"descriptors": described, "score": 5.5 - 4.5 * taste(described)}

    return InteriorPredictor(model, card | {"posterior": taste.to_dict()})


@pytest.fixture(scope="module")
def cabin_pa():
    """A vehicle that the run has not heard."""
    return next(c for c in simulate_vehicle(1, seed=11) if c.name.endswith("30kmh")).pressure_pa[
        : len(TIME_S)
    ]


@pytest.mark.parametrize(("worst", "best"), [(1, 10), (100, 0)])
def test_differences_are_on_the_jurys_scale_and_the_best_is_ranked_first(worst, best):
    sounds = [recording(noise(db), f"{db} dB") for db in (60, 70, 55, 60)]
    table = sq.compare(meter(worst, best), sounds)
    assert list(table)[:4] == ["file", "difference", "low", "high"]
    assert list(table["difference"]) == pytest.approx(
        np.array([0, 10, -5, 0]) * (worst - best) / 45, abs=0.01
    )
    assert list(table["rank"]) == [2, 4, 1, 2]
    assert list(table["result"]) == ["reference", "worse", "better", "unclear"]
    assert table.loc[[0, 3], ["low", "high"]].to_numpy() == pytest.approx(0)
    assert list(table["qualities"]) == ["", "laeq_db +10", "laeq_db -5", ""]


def test_the_interval_grows_with_the_change_and_is_the_same_either_way(run, cabin_pa):
    sounds = [recording(cabin_pa * 10 ** (db / 20)) for db in (0, 0.5, 2, 8)]
    table, alone = sq.compare(run, sounds), run.rate(cabin_pa, RATE_HZ)
    assert table["score"][0] == alone.score
    assert np.all(np.diff(widths := table["high"] - table["low"]) > 0)
    assert widths[1] < (alone.high - alone.low) / 4
    back = sq.compare(run, [sounds[2], sounds[0]]).iloc[1]
    assert (back.low, back.high) == pytest.approx((-table["high"][2], -table["low"][2]))


def test_a_whine_is_named_by_its_band_and_its_quality(minds_tones, cabin_pa):
    row = sq.compare(minds_tones, [recording(cabin_pa), recording(cabin_pa + tone(2000, 52))]).iloc[1]
    assert row.difference < 0
    assert row.bands.startswith("2000 Hz +")
    assert row.qualities.startswith("whine_db +")


def test_a_difference_from_an_unfamiliar_reference_is_unfamiliar():
    table = sq.compare(meter(), [recording(noise(100)), recording(noise(60))])
    assert not table["familiar"].any()
    assert "reference" in table["why"][1]


@pytest.mark.parametrize(("worst", "best", "score"), [(1, 10, 5), (100, 0, 100 * 25 / 45)])
def test_a_target_is_just_reached_by_less_than_turning_everything_down(worst, best, score):
    ears_pa = np.array([noise(72, seed=1), noise(68, seed=2)])
    found = sq.target(predictor := meter(worst, best), recording(ears_pa), score)
    assert found.reached
    assert 0 <= (found.after.score - score) / (best - worst) < 0.005
    assert found.after.score == predictor.score(found.sound) == pytest.approx(found.changes["score"].iloc[-1])
    assert np.sum(found.changes["change_db"] ** 2) < 0.8 * 10 * 5**2  # 5 dB in all ten octaves would do too

    gains_db = 20 * np.log10(np.abs(np.fft.rfft(found.sound.pressure_pa) / np.fft.rfft(ears_pa)))
    for cut in found.changes.itertuples():
        line = round(2 * cut.frequency_hz)
        assert np.median(gains_db[:, line - 8 : line + 9], axis=1) == pytest.approx(cut.change_db, abs=0.3)


def test_a_score_beyond_what_the_model_knows_is_said_to_be_out_of_reach():
    found = sq.target(meter(), recording(noise(60)), 10)
    assert (found.reached, found.after.familiar) == (False, True)
    assert 7.9 < found.after.score < 9.5  # 8 is the quietest training sound's
    assert str(found).startswith("A score of 10 cannot be reached within the sounds that the model knows.")


def test_a_sound_beyond_the_end_of_the_scale_is_brought_back():
    found = sq.target(meter(), recording(noise(90)), 4)
    assert (found.before.score, found.reached, found.after.familiar) == (1, True, True)


def test_a_sound_that_is_good_enough_is_left_alone(tmp_path):
    found = sq.target(meter(), sound := recording(noise(55)), 6, tmp_path)
    assert (found.reached, found.after, len(pd.read_csv(tmp_path / "changes.csv"))) == (True, found.before, 0)
    assert soundfile.read(tmp_path / "target.wav")[0] == pytest.approx(sound.pressure_pa[0], abs=1e-7)


@pytest.mark.parametrize("kind", ["steady", "sweep", "order"])
def test_a_planted_whine_is_cut_first(minds_tones, cabin_pa, kind):
    shaft = SimulatedRunUp([0, 2], [3000, 3000 if kind == "steady" else 4000])
    whine_pa = at_level(shaft.sound({37: 0}), acoustics.laeq(cabin_pa, RATE_HZ) - 3)
    sound = recording(cabin_pa + whine_pa, speed=Speed(shaft.time_s, shaft.rpm) if kind == "order" else None)
    found = sq.target(
        minds_tones, sound, (minds_tones.score(sound) + 3 * minds_tones.score(recording(cabin_pa))) / 4
    )
    first = found.changes.iloc[0]
    assert found.reached
    assert (first.kind, first.order == 37) == ("order" if kind == "order" else "tone", kind == "order")
    assert (first.low_hz, first.high_hz) == pytest.approx(37 * shaft.rpm[[0, -1]] / 60, rel=0.01)
    assert first.change_db == found.changes["change_db"].min() < -5


def test_a_tones_cut_is_as_deep_as_stated_and_spares_its_neighbour():
    tones_pa = np.array([tone(2000, 60), tone(2150, 55)])
    cuts = Cuts(sound := recording(noise(40) + tones_pa.sum(axis=0)), find_tracks(sound, None, ()))
    assert [each.track.typical_hz for each in cuts.tones] == pytest.approx([2000, 2150], abs=0.5)
    changed_pa = cuts(np.r_[np.zeros(cuts.bands), 12, 0]).pressure_pa[0]
    left = 1 + tones_pa @ (changed_pa - sound.pressure_pa[0]) / np.sum(tones_pa**2, axis=1)
    assert 20 * np.log10(left) == pytest.approx([-12, 0], abs=0.1)


@given(st.lists(st.floats(0, 40), min_size=7, max_size=7), st.integers(2000, 9000))
def test_any_cuts_are_smooth_and_only_take_sound_away(wanted_db, samples):
    cuts = Cuts(sound := sq.Recording(np.random.default_rng(0).normal(0, 0.1, samples), 8000), [])
    cuts_db = cuts.allowed(np.array(wanted_db))
    assert np.abs(np.diff(cuts_db)).max() <= STEEPEST_DB + 1e-9
    changed_pa = cuts(cuts_db).pressure_pa
    assert changed_pa.shape == (1, samples)
    assert changed_pa.std() <= 1.02 * 10 ** (-cuts_db.min() / 20) * sound.pressure_pa.std()


def test_the_runs_own_predictors_are_taken_and_asked_for(tmp_path):
    predictor, sounds = meter(covariates={"kmh": (0, 100)}), [recording(noise(65), f"{n}.wav") for n in "ab"]
    (table := tmp_path / "speeds.csv").write_text("file,kmh\na.wav,20\nb.wav,70\n")
    for values in ({"groups": table}, {"predictors": pd.DataFrame({"kmh": [20, 70]})}):
        row = sq.compare(predictor, sounds, **values).iloc[1]
        assert row.low < row.difference == pytest.approx(-0.5)
    for values in ({"groups": table}, {"predictors": {"kmh": 70}}):
        found = sq.target(predictor, sounds[1], 5, **values)
        assert (found.before.score, found.reached) == (pytest.approx(4.3, abs=0.01), True)
    with pytest.raises(sq.InputError, match=r"b\.wav: has no kmh"):
        sq.target(predictor, sounds[1], 5)


def test_a_fitted_model_is_taken_by_its_predictor():
    sounds = [recording(noise(65)), recording(noise(60))]
    assert sq.compare(SimpleNamespace(predictor_=meter()), sounds)["difference"][1] == pytest.approx(
        1, abs=0.01
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda sound: sq.compare(meter(), [sound]), "two or more"),
        (lambda sound: sq.compare(object(), [sound, sound]), "has not learnt from a jury"),
        (lambda sound: sq.target(meter(), sound, 11), "`score` of 11"),
        (lambda sound: sq.target(meter(), sound, np.nan), "`score` of nan"),
        (lambda sound: sq.target(meter(), [sound, sound], 7), "one recording"),
        (lambda sound: sq.target(meter(), sound, 7, orders=[2]), "`orders` needs the speed"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(sq.InputError, match=message):
        call(recording(noise(60)))


def test_a_short_sound_gets_an_answer(run, tmp_path):
    found = sq.target(run, recording(noise(70)[:9600]), 9, tmp_path)
    assert found.after.score >= found.before.score
    assert found.sound.pressure_pa.shape == (1, 9600)
    assert sq.compare(run, [found.original, found.sound])["score"][1] == found.after.score


@pytest.mark.parametrize("pressure_pa", [0 * TIME_S, np.array([noise(70), 0 * TIME_S])])
def test_silence_and_a_dead_channel_are_named_and_never_better(pressure_pa):
    row = sq.compare(meter(), [recording(noise(75)), sound := recording(pressure_pa)]).iloc[1]
    assert (row.result, row.familiar, "is dead" in row.why) == ("unclear", False, True)
    with pytest.raises(sq.InputError, match="is dead"):
        sq.target(meter(), sound, 9)


def test_many_recordings_get_one_note_on_their_channels(caplog):
    sounds = [recording(np.array([noise(60)[:4800]] * 3), name) for name in "abc"]
    sq.compare(meter(), sounds)
    meter().rate_all(sounds)
    assert [message[:35] for message in caplog.messages] == ["note: a and 2 more: have 3 channels"] * 2


def test_a_target_holds_no_cut_that_gains_nothing():
    found = sq.target(meter(), recording(noise(70)), 5)
    assert found.changes["frequency_hz"].min() > 100  # dB(A) hardly hears the lowest octaves


def test_the_commands_write_what_predict_confirms_without_tensorflow(
    interior_run, cabin_pa, tmp_path, python, visit
):
    ours, out, table = tmp_path / "=<b>x.wav", tmp_path / "target", tmp_path / "differences.csv"
    soundfile.write(ours, np.transpose([2 * cabin_pa + tone(1500, 58), 2 * cabin_pa]), 44_100, "FLOAT")
    score, pascals = (
        sq.load_predictor(interior_run).rate(soundfile.read(ours)[0].T, 44_100).score + 1,
        ["--full-scale-pa", "1"],
    )
    commands = [
        ["target", interior_run, ours, "--score", score, "--out", out, *pascals],
        ["compare", interior_run, ours, out / "target.wav", "--out", table, *pascals],
    ]
    calls = "; ".join(f"assert main({list(map(str, each))!r}) == 0" for each in commands * 2)
    said = python("-c", f"import sys; from soundq_tf.cli import main; {calls}; print(*sys.modules)").stdout
    assert not {"tensorflow", "keras", "sklearn"} & set(said.split())

    changes, rows = pd.read_csv(out / "changes.csv"), pd.read_csv(table)
    assert list(rows["file"]) == ["'=<b>x.wav", "target.wav"]
    assert (
        rows["score"][1]
        == pytest.approx(changes["score"].iloc[-1], abs=1e-3)
        == pytest.approx(score, abs=0.05)
    )
    assert soundfile.info(out / "target.wav").samplerate == 44_100
    seen = visit(out / "index.html")
    assert "=<b>x.wav" in seen.opening
    assert seen.players_s == pytest.approx([len(TIME_S) / 44_100] * 2, abs=0.1)
    assert len(seen.tables["The cuts"]) == len(changes)


def test_the_commands_replace_nothing_of_the_users(interior_run, tmp_path, capsys):
    for name in ("target.wav", "ours.wav"):
        soundfile.write(tmp_path / name, noise(60), RATE_HZ, "FLOAT")
    (tmp_path / "notes.csv").write_text("file,remark\nours.wav,booms\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for command, *rest in (
        ["target", "--score", 9, "--out", tmp_path],
        ["compare", tmp_path / "target.wav", "--out", tmp_path / "notes.csv"],
    ):
        assert (
            main(list(map(str, [command, interior_run, tmp_path / "ours.wav", *rest, "--full-scale-pa", 1])))
            == 2
        )
        assert "is not overwritten" in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize("name", ["interior_perceptual", "interior_network"])
def test_a_run_of_format_1_compares_and_finds_a_target(shared, name):
    predictor = sq.load_predictor(shared / "runs_format_1" / name)
    ears, rate_hz = soundfile.read(shared / "data/car_hvac_jury/audio/carHVAC12.wav")
    sound = sq.Recording(ears[rate_hz : 2 * rate_hz].T, rate_hz)
    found = sq.target(predictor, sound, predictor.score(sound) - 5)  # on a scale from 100 (worst) to 0
    row = sq.compare(predictor, [sound, found.sound]).iloc[1]
    assert found.reached
    assert row.low < row.difference < min(-5, row.high)
    assert "loudness_sone -" in row.qualities or "laeq_db -" in row.qualities
