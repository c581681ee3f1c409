"""The recipe from end to end: its run folder, tuning, resuming, and the reuse of measurements."""

import json

import numpy as np
import pandas as pd
import pytest
import soundfile

from soundq_tf import acoustics
from soundq_tf.deploy import load_predictor
from soundq_tf.evaluation.cross_validation import Comparison
from soundq_tf.evaluation.settings import load_settings
from soundq_tf.rattle import from_audio
from soundq_tf.rattle.from_table import frame_measurements, read_measurements
from soundq_tf.rattle.mixing import Mixer
from soundq_tf.rattle.networks import Ensemble
from soundq_tf.rattle.quantities import TEN_QUANTITIES
from soundq_tf.rattle.settings import RattleSettings
from soundq_tf.recipes import rattle

ENTRIES = "run.json metrics.json predictions.csv model.keras model.onnx saved_model/1/saved_model.pb"
ENTRIES += " tensorboard/regressor tensorboard/dnn seats.csv microphones.csv relations/covariance_noisy.csv"


def metrics(folder):
    return json.loads((folder / "metrics.json").read_bytes())


def forbidden(*_):
    raise AssertionError("finished work was done again")


@pytest.fixture(params=["audio_run", "table_run"])
def run(request):
    return request.getfixturevalue(request.param)


def test_the_run_folder_is_whole(run):
    assert [entry for entry in ENTRIES.split() if not (run.folder / entry).exists()] == []
    assert not (run.folder / "unfinished").exists()
    assert "SIMULATED" not in run.printed
    assert "optimistic" in run.printed
    departures = metrics(run.folder)["models"]["regressor"]["export_departures"]
    assert set(departures) == {"model.keras", "saved_model", "model.onnx"}
    assert all(export["n10_sone"] < 1e-3 for export in departures.values())


def test_every_model_is_scored_on_the_same_folds_of_whole_seats(run):
    rows, models = pd.read_csv(run.folder / "predictions.csv"), metrics(run.folder)["models"]
    assert list(rows)[:6] == ["file", "group", "fold", "model", "truth", "predicted"]
    assert (rows.groupby("group").fold.nunique() == 1).all()
    errors = (rows.truth - rows.predicted).abs().groupby(rows.model).mean()
    assert errors.to_dict() == pytest.approx({name: model["mae"] for name, model in models.items()})
    assert {"paper_protocol", "paper_hold_out"} < set(models["dnn"])


def test_the_target_is_the_n10_of_the_clean_recording_above_300_hz(audio_run):
    pressure_pa, rate_hz = soundfile.read(audio_run.source / "seat3.wav")
    n10_sone = acoustics.loudness(acoustics.high_pass(pressure_pa[:, 1], rate_hz, 300), rate_hz).exceeded(10)
    rows = pd.read_csv(audio_run.folder / "quantities.csv").query("file == 'seat3.wav' and channel == 2")
    assert rows.n10_sone.tolist() == pytest.approx([n10_sone] * 2, rel=1e-4)
    assert (rows.loudness_sone > n10_sone).all()
    clean = pd.read_csv(audio_run.folder / "relations" / "correlation_clean.csv", index_col=0)
    assert list(clean) == ["n10_sone", *TEN_QUANTITIES]
    assert clean.loc["n10_sone", "loudness_sone"] == 1


def test_even_a_tiny_default_beats_measuring_and_the_papers_regressions(audio_run):
    figures = metrics(audio_run.folder)
    mae = {name: model["mae"] for name, model in figures["models"].items()}
    assert mae["regressor"] < min(0.5 * mae["measured"], mae["linear"], mae["power_law"])
    assert sum(part["rows"] for part in figures["by_snr"]) == figures["rows"]
    assert "With only 8 seats" in audio_run.printed


def test_on_a_table_that_follows_a_power_law_the_default_finds_it(table_run):
    models = metrics(table_run.folder)["models"]
    assert models["power_law"]["fit"]["slopes"]["spl_db"] == pytest.approx(4.82, abs=0.05)
    assert models["regressor"]["relative_error"] < 0.05  # the scatter alone gives 0.04


def test_the_quantities_of_a_run_can_be_given_as_a_table(audio_run):
    data = frame_measurements(*read_measurements(audio_run.folder / "quantities.csv"))
    assert (len(data.y), len(set(data.groups))) == (32, 8)
    assert {"loudness_sone", "spl_db", "fluctuation_vacil"} < set(data.covariates.columns)


@pytest.mark.usefixtures("plain_runs")
def test_a_resumed_run_measures_nothing_again_and_ends_as_an_unbroken_one(audio_run, tmp_path, monkeypatch):
    options, fit = [*audio_run.options, "--out", str(tmp_path)], Comparison.fit
    monkeypatch.setattr(from_audio, "ten_quantities", forbidden)
    monkeypatch.setattr(Mixer, "augmented", forbidden)

    def interrupted(comparison, name, fold):
        if name == "regressor" and fold.name.endswith("fold2"):
            raise KeyboardInterrupt
        return fit(comparison, name, fold)

    def resumed(comparison, name, fold):
        return forbidden() if fold.name == "seed0-fold1" else fit(comparison, name, fold)

    monkeypatch.setattr(Comparison, "fit", interrupted)
    assert rattle.main(options) != 0
    assert not (tmp_path / "run.json").exists()
    assert rattle.main(options) == 2
    assert rattle.main([*options, "--resume", "--limit-sone", "5"]) == 2

    monkeypatch.setattr(Comparison, "fit", resumed)
    assert rattle.main([*options, "--resume"]) == 0
    unbroken = metrics(audio_run.folder)
    del unbroken["models"]["regressor"]["export_departures"], unbroken["models"]["regressor"]["bytes"]
    assert metrics(tmp_path) == unbroken
    example = audio_run.model.data_.example.noisy_pa
    assert load_predictor(tmp_path).rate(example, 48_000) == load_predictor(audio_run.folder).rate(
        example, 48_000
    )


@pytest.mark.usefixtures("plain_runs")
def test_tuning_searches_in_every_fold_and_writes_settings_that_load(seat_table, tmp_path, monkeypatch):
    config, out = tmp_path / "tiny.yaml", tmp_path / "run"
    config.write_text(
        "folds: 2\ndnn: {units: [16, 8], epochs: 1}\nregressor: {members: 1, learning_rate: 0.9}\n"
    )
    monkeypatch.setattr(Ensemble, "SEARCH_SPACE", {"learning_rate": (0.005,)})
    assert rattle.main([f"--table={seat_table}", f"--config={config}", "--tune=2", f"--out={out}"]) == 0
    assert len(list(out.glob("tensorboard/tuning/*/*/events*"))) == (2 + 1) * 2
    best = load_settings(RattleSettings, out / "best_settings.yaml")
    assert (best.folds, best.regressor.members, best.regressor.learning_rate) == (2, 1, 0.005)


def test_a_run_reports_its_verdicts_without_and_with_a_background(audio_run):
    figures = metrics(audio_run.folder)
    measured_sone = pd.read_csv(audio_run.folder / "quantities.csv").loudness_sone
    alone, settled = (
        pd.read_csv(audio_run.folder / f"microphones{end}.csv") for end in ("", "_with_background")
    )
    assert (alone.high >= measured_sone).all()
    assert settled.high.mean() < alone.high.mean()
    for rows, case in ((alone, figures), (settled, figures["with_background"])):
        assert case["verdicts"]["microphones"]["pass"] == (rows.verdict == "pass").sum()
    assert "with a background" in audio_run.printed


@pytest.mark.usefixtures("plain_runs")
def test_with_noise_every_model_is_scored_in_the_users_own_backgrounds(seat_files, tmp_path):
    (hall := tmp_path / "hall").mkdir()
    time_s = np.arange(5 * 32_000) / 32_000
    for tone_hz in (1000, 4000):
        hum = np.sin(2 * np.pi * tone_hz * time_s) + 0.1 * np.random.default_rng(tone_hz).normal(
            size=len(time_s)
        )
        soundfile.write(hall / f"{tone_hz}.wav", hum / 4, 32_000)
    config, out = tmp_path / "tiny.yaml", tmp_path / "run"
    config.write_text(
        "folds: 2\nnoise: {scored: 1, practice: 1, snr_db: [-10, -10]}\ndnn: {units: [16, 8], epochs: 1}\n"
        "regressor: {members: 1, units: 8, epochs: 1, min_steps: 1}\n"
    )
    options = [f"--audio={seat_files}", "--full-scale-pa=1", "--channels=1", f"--config={config}"]
    assert rattle.main([*options, f"--noise={hall}", f"--out={out}"]) == 0
    rows = pd.read_csv(out / "predictions.csv")
    assert rows.groupby("fold").noise.unique().map(list).sort_values().tolist() == [
        ["1000.wav"],
        ["4000.wav"],
    ]
    sharpness = pd.read_csv(out / "quantities.csv").sharpness_acum.groupby(rows.noise).mean()
    assert sharpness["4000.wav"] > sharpness["1000.wav"] + 0.3
    figures = metrics(out)
    assert figures["with_background"]["mae"] < figures["models"]["measured"]["mae"] / 2


def test_with_no_data_it_measures_simulated_seats_and_says_so(tmp_path, monkeypatch, capsys):
    trained = []
    monkeypatch.setattr(rattle, "train_and_show", lambda _, data, *rest: trained.append(data))
    (tmp_path / "few.yaml").write_text("simulated_seats: 4\nnoise: {scored: 1, practice: 0}\n")
    assert rattle.main([f"--config={tmp_path / 'few.yaml'}", f"--out={tmp_path / 'run'}"]) == 0
    assert "SIMULATED" in capsys.readouterr().err
    assert np.unique(trained[0].groups, return_counts=True)[1].tolist() == [9] * 4
