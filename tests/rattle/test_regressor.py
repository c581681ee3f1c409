"""``RattleRegressor`` from Python: as a scikit-learn estimator, and beside the commands that wrap it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict

import soundq_tf as sq
from soundq_tf import cli
from soundq_tf.console.output import with_flags
from soundq_tf.simulate.signals import at_level

TINY = {
    "folds": 2,
    "dnn": {"units": [16, 8], "epochs": 2},
    "regressor": {"members": 1, "units": 8, "epochs": 1, "min_steps": 20},
}
SEATS = np.arange(8)


@pytest.fixture(scope="module")
def clean(seat_files):
    return sq.read_recordings(seat_files, full_scale_pa=1)


@pytest.fixture(scope="module")
def noisy(clean):
    hall_pa = at_level(np.random.default_rng(0).standard_normal(round(2.1 * 48_000)), 35)
    return [sq.Recording(each.read().pressure_pa + hall_pa, 48_000, each.name) for each in clean[:2]]


@pytest.fixture(scope="module")
def frame(seat_table):
    """The analyser's table, in which leather seats are half as loud again as their level says."""
    rows = pd.read_csv(seat_table).assign(trim=np.repeat(["cloth", "leather"] * 20, 5))
    n10_sone = rows.n10_sone * np.where(rows.trim == "leather", 1.5, 1)
    return rows[["spl_db", "fluctuation_vacil", "trim"]], n10_sone.to_numpy(), rows.seat.to_numpy()


def test_a_clone_has_the_settings_and_is_not_fitted(audio_run, noisy):
    copy = clone(audio_run.model).set_params(regressor__units=5)
    assert (copy.limit_sone, copy.noise, copy.regressor.units) == (6, audio_run.model.noise, 5)
    assert audio_run.model.regressor.units == 8
    with pytest.raises(NotFittedError):
        copy.predict(noisy)


def test_scikit_learn_cross_validates_and_searches_on_recordings(audio_run, clean):
    model = clone(audio_run.model).set_params(default_model="measured", noise__scored=1, noise__practice=0)
    truth_sone = pd.read_csv(audio_run.folder / "quantities.csv").groupby("file").n10_sone.max().to_numpy()
    predicted = cross_val_predict(model, clean, cv=2)
    assert predicted == pytest.approx(truth_sone, rel=1e-3)
    search = GridSearchCV(model, {"default_model": ["measured", "subtraction"]}, cv=GroupKFold(2))
    assert search.fit(clean, groups=SEATS).best_params_ == {"default_model": "subtraction"}


def test_scikit_learn_cross_validates_and_searches_on_a_table_with_a_class_column(frame):
    X, n10_sone, seats = frame
    model, folds = sq.RattleRegressor(**TINY), {"cv": GroupKFold(2)}
    with_trim, without = (
        np.abs(cross_val_predict(model, each, n10_sone, groups=seats, **folds) / n10_sone - 1).mean()
        for each in (X, X.drop(columns="trim"))
    )
    assert with_trim < 0.5 * without
    search = GridSearchCV(model, {"default_model": ["linear", "regressor"]}, **folds)
    assert search.fit(X, n10_sone, groups=seats).best_params_ == {"default_model": "regressor"}


def same_table(rated, path):
    written = pd.read_csv(path, dtype={"channel": str}, keep_default_na=False)
    assert list(written) == list(rated)
    for name, column in rated.assign(why=rated.why.map(with_flags)).fillna("").items():
        numbers = column.dtype.kind == "f"
        assert written[name].tolist() == (pytest.approx(list(column), rel=1e-3) if numbers else list(column))


def test_rate_gives_the_table_of_the_command_on_the_saved_run(audio_run, clean, tmp_path):
    arguments = [audio_run.folder, audio_run.source, "--full-scale-pa=1", "--out", tmp_path / "out.csv"]
    assert cli.main(["predict", *map(str, arguments)]) == 0
    same_table(audio_run.model.rate(clean), tmp_path / "out.csv")


@pytest.mark.usefixtures("plain_runs")
def test_a_saved_table_model_rates_a_file_as_it_rates_a_frame_and_names_a_new_class(frame, tmp_path):
    X, n10_sone, seats = frame
    model = sq.RattleRegressor(limit_sone=40, **TINY).fit(X, n10_sone, groups=seats)
    model.save(tmp_path / "run")
    new = X[:3].assign(seat=["A", "A", "B"], trim=["cloth", "leather", "vinyl"])
    new.to_csv(tmp_path / "new.csv", index=False)
    assert cli.main(["predict", f"{tmp_path}/run", f"{tmp_path}/new.csv", f"--out={tmp_path}/out.csv"]) == 0
    same_table(rated := model.rate(new), tmp_path / "out.csv")
    assert rated.verdict.tolist() == ["pass", "pass", "retest"]
    assert "trim is vinyl" in rated.why[2]


@pytest.mark.parametrize("name", ["measured", "subtraction", "linear", "power_law", "dnn"])
@pytest.mark.usefixtures("plain_runs")
def test_any_model_that_is_scored_can_be_kept(audio_run, noisy, tmp_path, name):
    model = clone(audio_run.model).set_params(**TINY, default_model=name, paper_protocol=False)
    model.fit(audio_run.model.data_).save(tmp_path / "run")
    rated = sq.load_predictor(tmp_path / "run").rate_all(noisy)
    assert model.evaluation_.default == name
    assert rated.groupby("file").n10_sone.max().tolist() == pytest.approx(model.predict(noisy), rel=1e-3)
    assert (rated.high >= rated.measured_sone).all()
    assert np.allclose(rated.n10_sone, rated.measured_sone, rtol=1e-3) == (name == "measured")
    if name in ("measured", "subtraction"):
        served = model.to_keras()(np.float32(noisy[0].pressure_pa))
        assert served["n10_sone"].numpy() == pytest.approx(rated.n10_sone[:2].to_numpy(), rel=0.05)


def test_further_seeds_split_the_seats_anew_and_leave_the_first_result(frame):
    once, twice = (sq.evaluate(sq.RattleRegressor(**TINY, seeds=n), *frame).metrics["models"] for n in (1, 2))
    for name in ("power_law", "regressor"):
        assert len(set(twice[name]["mae_by_seed"])) == 2
        assert twice[name]["mae_by_seed"][:1] == once[name]["mae_by_seed"]
