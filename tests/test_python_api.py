"""The interior task from a notebook: arrays in, scikit-learn around it, and a run folder out."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict

import soundq_tf as sq
from soundq_tf.cli import main
from soundq_tf.simulate.signals import SAMPLE_RATE_HZ, at_level, low_pass_gain, shaped_noise

COUNT = 12
LEVELS_DB, VEHICLES = np.linspace(50, 72, COUNT), np.arange(COUNT) % 4
SPEEDS = np.random.default_rng(0).uniform(30, 130, COUNT).round()
SCORES = 9 - 0.25 * (LEVELS_DB - 50)
QUICK = {"scale": (1, 10), "networks": (), "seeds": 1, "folds": 3}


def noise(seed, level_db):
    random = np.random.default_rng(seed)
    cutoff_hz = random.uniform(500, 3000)
    pressure_pa = shaped_noise(
        random, round(1.2 * SAMPLE_RATE_HZ), lambda hz: low_pass_gain(hz, cutoff_hz, 1)
    )
    return sq.Recording(at_level(pressure_pa, level_db), SAMPLE_RATE_HZ, f"sound{seed}.wav")


@pytest.fixture(scope="module")
def recordings():
    return [noise(seed, level_db) for seed, level_db in enumerate(LEVELS_DB)]


def predicted_by_the_command(run, recordings, folder, *options):
    for each in recordings:
        soundfile.write(folder / each.name, each.pressure_pa.T, SAMPLE_RATE_HZ, "FLOAT")
    files = [folder / each.name for each in recordings]
    assert (
        main(
            list(
                map(
                    str, ["predict", run, *files, "--full-scale-pa", 1, "--out", folder / "out.csv", *options]
                )
            )
        )
        == 0
    )
    return pd.read_csv(folder / "out.csv")


def test_scikit_learn_clones_scores_and_searches_the_model(recordings):
    model = sq.InteriorRegressor(**QUICK)
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        model.predict(recordings)
    predicted = cross_val_predict(model, recordings, SCORES, groups=VEHICLES, cv=GroupKFold(4))
    assert np.abs(predicted - SCORES).mean() < 0.4
    grid = {"default_model": ["perceptual", "level_line"], "perceptual__inclusion": [0.2]}
    search = GridSearchCV(model, grid, cv=GroupKFold(4), error_score="raise").fit(
        recordings, SCORES, groups=VEHICLES
    )
    assert search.best_score_ > 0.9
    assert model.get_params() == sq.InteriorRegressor(**QUICK).get_params()


def test_an_evaluation_shows_itself_and_leaves_the_model_unfitted(recordings):
    named = [
        sq.Recording(each.pressure_pa, SAMPLE_RATE_HZ, f"<b>{n}</b>") for n, each in enumerate(recordings)
    ]
    model = sq.InteriorRegressor(**QUICK)
    found = sq.evaluate(model, [*named, named[0]], [*SCORES, SCORES[0]], groups=[*VEHICLES, 9])
    assert set(found.errors.index) == {"perceptual", "level_line", "metric_regression"}
    assert found.predictions.query("file == '<b>0</b>'").fold.nunique() == 1
    assert "&lt;b&gt;0" in found._repr_html_()
    assert len(found.plot().axes) == 3
    assert not hasattr(model, "estimators_")


@pytest.mark.parametrize("name", ["level_line", "metric_regression"])
def test_a_baseline_can_be_the_model_that_is_kept(name, recordings, tmp_path, onnx_only):
    model = sq.InteriorRegressor(**QUICK, default_model=name).fit(recordings, SCORES, groups=VEHICLES)
    with onnx_only():
        model.save(tmp_path / "run")
    new = [noise(20, 55), noise(21, 68)]
    table = predicted_by_the_command(tmp_path / "run", new, tmp_path)
    assert model.predict(new) == pytest.approx(table.score, abs=0.01)
    assert table.score.to_numpy() == pytest.approx(9 - 0.25 * np.array([5, 18]), abs=0.5)


def test_own_predictors_are_learnt_saved_and_asked_for(recordings, tmp_path, capsys):
    frame = pd.DataFrame({"recording": recordings, "speed": SPEEDS, "body": ["van", "suv", "suv"] * 4})
    model = sq.InteriorRegressor(**QUICK).fit(frame, SCORES - 0.02 * (SPEEDS - 30), groups=VEHICLES)
    sounds = [sq.Recording(noise(30, 60).pressure_pa, SAMPLE_RATE_HZ, f"new{n}.wav") for n in range(3)]
    new = pd.DataFrame({"recording": sounds, "speed": [50, 110, 80], "body": ["van", "van", "bus"]})
    rated = model.rate(new)
    assert rated.score[0] - rated.score[1] == pytest.approx(1.2, abs=0.4)
    assert model.predict(new) == pytest.approx(rated.score, abs=0.01)
    assert "body is bus" in rated.why[2]

    model.save(tmp_path / "run")
    new.assign(recording=rated.file).to_csv(tmp_path / "new.csv", index=False)
    table = predicted_by_the_command(tmp_path / "run", sounds, tmp_path, "--groups", tmp_path / "new.csv")
    assert list(table) == list(rated)
    assert table[["score", "low", "high"]].to_numpy() == pytest.approx(
        rated[["score", "low", "high"]], abs=0.01
    )
    assert main(["predict", str(tmp_path / "run"), str(tmp_path / "new0.wav"), "--full-scale-pa", "1"]) == 2
    assert "has no speed, body" in capsys.readouterr().err


def test_too_many_recordings_are_refused_before_any_is_measured(recordings):
    with pytest.raises(sq.InputError, match="over the limit of 2000"):
        sq.InteriorRegressor(**QUICK).fit(recordings * 167, np.tile(SCORES, 167))


@pytest.mark.parametrize(
    ("settings", "scores", "groups", "message"),
    [
        ({"scale": None}, SCORES, None, "Give `scale`"),
        ({}, SCORES[1:], None, "one score for each of the 12"),
        ({}, SCORES * 10, None, "not on the jury's scale"),
        ({}, SCORES, VEHICLES[1:], "11 labels for 12"),
        ({}, SCORES, VEHICLES % 2, "2 groups"),
        ({"folds": 1}, SCORES, None, "folds is 1"),
        ({"perceptual": {"inclusoin": 0.1}}, SCORES, None, "unknown setting"),
    ],
)
def test_bad_input_is_named_in_the_terms_of_python(recordings, settings, scores, groups, message):
    with pytest.raises(sq.InputError, match=message):
        sq.InteriorRegressor(**QUICK | settings).fit(recordings, scores, groups=groups)
