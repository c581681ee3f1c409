import json
import re
import shutil
from functools import partial
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import soundfile

import soundq_tf as sq
from soundq_tf.deploy import load_predictor
from soundq_tf.evaluation.workspace import Workspace
from soundq_tf.interior import example
from soundq_tf.interior.example import write_example
from soundq_tf.interior.settings import NetworkSettings
from soundq_tf.io.options import AudioOptions
from soundq_tf.io.recordings import open_recording
from soundq_tf.recipes import interior

SMALL = {"filters": (8, 8, 8), "lstm_units": 8, "batch_size": 32, "epochs": 1, "learning_rate": 0.01}


def test_the_run_folder_is_whole_and_its_figures_follow_from_its_predictions(interior_run):
    entries = {"run.json", "metrics.json", "predictions.csv", "report.html", "tensorboard", "compact"}
    entries |= {"segment", "fingerprints.json", "ranking.csv"}
    assert {p.name for p in interior_run.iterdir()} == entries | {"model.keras", "model.onnx", "saved_model"}
    metrics = json.loads((interior_run / "metrics.json").read_bytes())
    table = pd.read_csv(interior_run / "predictions.csv")
    assert list(table) == ["file", "group", "fold", "model", "truth", "predicted"]
    assert (table.groupby("group")["fold"].nunique() == 1).all()
    errors = (table["truth"] - table["predicted"]).abs().groupby(table["model"]).mean()
    assert dict(errors) == pytest.approx({name: model["mae"] for name, model in metrics["models"].items()})
    assert errors[metrics["default"]] < errors["level_line"]
    assert metrics["models"]["perceptual"]["level_check"]["agrees"]


def test_with_shuffled_scores_only_the_papers_split_looks_good(interior_files):
    recordings = sq.read_recordings(interior_files.audio, calibrator=interior_files.calibrator)
    scores = np.random.default_rng(0).permutation(np.resize([2, 5, 6.5, 8, 9.5], len(recordings)))
    network = NetworkSettings(**SMALL, min_steps=400)
    model = sq.InteriorRegressor(scale=(1, 10), paper_protocol=True, seeds=1, network=network)
    models = sq.evaluate(model, recordings, scores, groups=interior_files.groups).metrics["models"]
    chance = 1 / 5
    assert models["cnn_bilstm"]["paper_protocol"]["accuracy"] > 3 * chance
    for model in models.values():
        assert model["accuracy"] < chance + 2.5 * np.sqrt(chance * (1 - chance) / len(scores))
        assert model["r2"] < 0.15


@pytest.mark.parametrize("tune", [0, 2])
def test_a_groups_own_scores_never_touch_its_predictions(interior_files, tune):
    recordings = sq.read_recordings(interior_files.audio, calibrator=interior_files.calibrator)
    scores = sq.judge_sheet(interior_files.ratings, scale=(1, 10)).scores["score"].to_numpy()
    own = np.array([each.name.startswith("vehicle1") for each in recordings])
    network = NetworkSettings(**SMALL, min_steps=10)
    networks = () if tune else ("cnn_bilstm",)
    model = sq.InteriorRegressor(scale=(1, 10), seeds=1, tune=tune, networks=networks, network=network)
    before, after = (
        sq.evaluate(model, recordings, each, groups=interior_files.groups).results
        for each in (scores, np.where(own, 11 - scores, scores))
    )
    for name in before:
        np.testing.assert_array_equal(before[name].predicted[own], after[name].predicted[own], name)
        assert (before[name].predicted[~own] != after[name].predicted[~own]).any()


def test_fine_tuning_starts_from_the_earlier_run(
    recipe, interior_files, interior_run, tmp_path, capsys, onnx_only
):
    recipe("--init", interior_run, status=2)
    assert "could not be scored as unseen" in capsys.readouterr().err

    new = write_example(tmp_path / "new", Workspace(), vehicles=1, seed=9)
    options = ["--audio", new.audio, "--ratings", new.ratings, "--calibrator", new.audio_options.calibrator]
    (tmp_path / "quick.yaml").write_text("{networks: [], seeds: 1}")
    options += ["--scale", 1, 10, "--config", tmp_path / "quick.yaml", "--init", interior_run]
    with onnx_only():
        assert interior.main([*map(str, options), "--out", str(tmp_path / "tuned")]) == 0
    earlier, tuned = (
        json.loads((run / "run.json").read_bytes()) for run in (interior_run, tmp_path / "tuned")
    )
    assert set(earlier["inputs"]["recordings"].values()) < set(tuned["inputs"]["init"])

    recordings = sq.read_recordings(new.audio, calibrator=new.audio_options.calibrator)
    jury = sq.judge_sheet(new.ratings, scale=(1, 10))
    others = sq.read_recordings(interior_files.audio, calibrator=interior_files.calibrator)
    with_prior, without = (
        sq.InteriorRegressor(init=each).fit(recordings, jury).predict(others) for each in (interior_run, None)
    )
    old, saved = (load_predictor(run).rate_all(others)["score"] for run in (interior_run, tmp_path / "tuned"))
    np.testing.assert_allclose(saved, with_prior, atol=1e-3)
    assert np.std(with_prior - old) < np.std(without - old)


def test_the_readmes_first_command_saves_its_example_and_can_export_the_cnn_bilstm(
    tmp_path, monkeypatch, capsys
):
    """The fleet and the network are cut down, and the run goes to its default folder."""
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    options = re.search(r"python -m soundq_tf\.recipes\.interior(.*)", readme)[1].split("#")[0].split()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(example, "write_example", partial(write_example, vehicles=3, seed=5))
    settings = {"default_model": "cnn_bilstm", "folds": 2, "seeds": 1, "network": SMALL | {"min_steps": 40}}
    Path("small.yaml").write_text(json.dumps(settings))
    assert interior.main([*options, "--config", "small.yaml", "--save-example", "example"]) == 0
    assert "SIMULATED" in capsys.readouterr().out
    assert {path.name for path in Path("example").iterdir()} == {
        "audio",
        "ratings.csv",
        "groups.csv",
        "calibrator.wav",
    }

    (run,) = (path.parent for path in tmp_path.rglob("run.json"))
    assert json.loads((run / "metrics.json").read_bytes())["default"] == "cnn_bilstm"
    assert keras.saving.load_model(run / "model.keras").name == "cnn_bilstm"
    saved = open_recording(
        "example/audio/vehicle1_50kmh.wav", AudioOptions(calibrator=Path("example/calibrator.wav"))
    )
    predictor, cabin_pa = load_predictor(run), saved.read().pressure_pa
    assert predictor.rate(cabin_pa, 48_000).familiar
    throbbing_pa = cabin_pa * (1 + np.sin(2 * np.pi * 4 * np.arange(cabin_pa.size) / 48_000))
    assert "loudness_variation" in predictor.rate(throbbing_pa, 48_000).why


def missing_recording(audio, sheet):
    (audio / "vehicle1_50kmh.wav").unlink()


def unreadable_recording(audio, sheet):
    (audio / "vehicle1_50kmh.wav").write_bytes(b"RIFF")


def silent_recording(audio, sheet):
    soundfile.write(audio / "vehicle1_50kmh.wav", np.zeros(48_000), 48_000)


def score_out_of_range(audio, sheet):
    sheet.loc[3, "R7"] = 534


def too_few_recordings(audio, sheet):
    for name in sheet["sound"][4:]:
        (audio / f"{name}.wav").unlink()
    sheet.iloc[4:] = None


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (missing_recording, "vehicle1_50kmh"),
        (unreadable_recording, "vehicle1_50kmh.wav"),
        (silent_recording, "digital silence"),
        (score_out_of_range, "534"),
        (too_few_recordings, "at least 6"),
    ],
)
def test_bad_files_are_named_before_anything_is_written(
    recipe, interior_files, tmp_path, capsys, spoil, message
):
    audio = shutil.copytree(interior_files.audio, tmp_path / "audio")
    sheet = pd.read_csv(interior_files.ratings)
    spoil(audio, sheet)
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    recipe("--audio", audio, "--ratings", tmp_path / "sheet.csv", status=2)
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_bad_options_are_named(recipe, interior_files, interior_run, tmp_path, capsys):
    recipe(settings={"epochs": 3}, status=2)
    assert "unknown setting 'epochs'" in capsys.readouterr().err
    recipe("--target-score", 70, status=2)
    assert "--target-score of 70 is not on the jury's scale, 1 to 10" in capsys.readouterr().err
    recipe("--out", interior_run, status=2)
    assert "never overwritten" in capsys.readouterr().err
    files = ["--audio", interior_files.audio, "--ratings", interior_files.ratings, "--out", tmp_path / "run"]
    for options, message in (([], "--scale WORST BEST"), (["--scale", 1, 10], "--full-scale-pa")):
        assert interior.main(list(map(str, files + options))) == 2
        assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
