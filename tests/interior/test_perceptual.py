"""The default model and its compact form, on door slams under 1 s and on noise."""

import numpy as np
import pandas as pd
import pytest

import soundq_tf as sq
from soundq_tf.deploy.export import KerasModel
from soundq_tf.evaluation.domain import Described
from soundq_tf.interior.annoyance import Annoyance
from soundq_tf.interior.baselines import MetricRegression
from soundq_tf.interior.metrics import METRICS
from soundq_tf.interior.pseudo_observations import prior_from
from soundq_tf.jury.scale import Scale
from soundq_tf.simulate.signals import at_level

RATE_HZ = 48_000
QUICK = {"networks": (), "seeds": 1}


def slam(level_db, decay_s, seed):
    time_s = np.arange(RATE_HZ // 2) / RATE_HZ
    noise = np.random.default_rng(seed).standard_normal(len(time_s))
    return sq.Recording(at_level(noise * np.exp(-time_s / decay_s), level_db), RATE_HZ, f"slam{seed}")


@pytest.fixture(scope="module")
def slams():
    """The jury, on a scale where 100 is worst, gives 3 points for each decibel and 0.2 less for each kg."""
    level_db, decay_s, mass_kg = np.random.default_rng(0).uniform((60, 0.03, 0), (76, 0.1, 100), (16, 3)).T
    X = pd.DataFrame({"recording": list(map(slam, level_db, decay_s, range(16))), "mass_kg": mass_kg})
    return X, 60 + 3 * (level_db - 68) - 0.2 * mass_kg


@pytest.fixture(scope="module")
def model(slams):
    return sq.InteriorRegressor(scale=(100, 0), compact=True, **QUICK).fit(*slams)


def test_a_slam_under_a_second_is_rated_and_is_one_row_of_a_timeline(model):
    new = pd.DataFrame({"recording": [slam(70, 0.05, 99)], "mass_kg": 50})
    assert model.rate(new)["score"][0] == pytest.approx(56, abs=1.5)
    assert list(model.rate(new, timeline=True)["score"]) == list(model.rate(new)["score"])
    with pytest.raises(sq.InputError, match=r"at least 0\.1 s"):
        model.rate(new.assign(recording=[sq.Recording(np.sin(np.arange(2000)), RATE_HZ)]))


def test_drivers_are_in_points_per_unit(model):
    drivers = model.estimator_.figures()["drivers"]
    assert drivers["mass_kg"]["score_per_unit"] == pytest.approx(-0.2, rel=0.1)
    assert drivers["laeq_db"]["score_per_unit"] == pytest.approx(3, rel=0.2)
    assert drivers["laeq_db"]["unit"] == "dB(A)"
    assert drivers["mass_kg"]["probability"] > 0.9 > drivers["tonality_tu"]["probability"]


@pytest.mark.parametrize("name", ["perceptual", "compact"])
def test_the_keras_model_gives_the_fitted_score_and_grades_around_it(model, slams, name):
    estimator, data = model.estimators_[name], model.data_
    clips = np.stack([next(each.segments()).pressure_pa for each in data.X["checked"]])
    outputs = KerasModel(estimator.to_serve() or estimator.to_keras())(
        pressure_pa=clips, predictors=np.float32(slams[0][["mass_kg"]])
    )
    np.testing.assert_allclose(outputs["score"], estimator.predict(data.X), atol=0.01)
    np.testing.assert_allclose(outputs["score"], data.y, atol=2)
    probabilities = outputs["probabilities"]
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    assert ((probabilities.cumsum(axis=1) < 0.5).sum(axis=1) == data.scale.grade(outputs["score"])).all()


def test_the_compact_model_drops_descriptors_that_do_not_move_the_score(model):
    assert {"laeq_db", "mass_kg"} <= set(model.estimators_["compact"].names_)
    assert len(model.estimators_["compact"].names_) < len(model.estimator_.names_) / 2


def test_the_card_holds_the_posterior(model):
    posterior = Annoyance.from_dict(model.card("perceptual")["posterior"])
    means = model.estimator_.means_[:, : len(posterior.terms.names)]
    assert posterior.deviation(means[:1], against=means[1:2]) > 0
    np.testing.assert_allclose(posterior(means), model.estimator_.posterior_(means))


def test_the_field_reaches_the_descriptors_the_metrics_and_the_export(slams):
    recordings, loudness = list(slams[0]["recording"][:6]), {}
    for field in ("free", "diffuse"):
        model = sq.InteriorRegressor(scale=(100, 0), field=field, **QUICK)
        row = model.comparison(model.prepare(recordings, slams[1][:6])).data.X.iloc[0]
        loudness[field] = [row[name].descriptors["loudness_sone"][0] for name in ("descriptors", "metrics")]
    ratios = np.divide(loudness["diffuse"], loudness["free"])
    assert ratios[0] == pytest.approx(ratios[1], abs=0.005) and abs(ratios[1] - 1) > 0.02
    clip = next(row["checked"].segments()).pressure_pa[None]
    exported = KerasModel(model.fit(recordings, slams[1][:6]).estimator_.to_keras())(pressure_pa=clip)
    assert exported["descriptors"][0, 1] == pytest.approx(loudness["diffuse"][0], rel=1e-4)


def test_a_predictor_may_not_take_the_name_of_a_descriptor(slams):
    with pytest.raises(sq.InputError, match="measures loudness_sone itself"):
        sq.InteriorRegressor(scale=(100, 0)).fit(slams[0].assign(loudness_sone=range(16)), slams[1])


def test_a_run_of_format_1_becomes_a_prior_that_rates_as_it_did(shared):
    def noise(seed):
        random = np.random.default_rng(seed)
        spectrum = np.fft.rfft(random.standard_normal(RATE_HZ))
        spectrum /= 1 + (np.arange(len(spectrum)) / random.uniform(300, 2000)) ** 1.5
        return sq.Recording(at_level(np.fft.irfft(spectrum), random.uniform(36, 52)), RATE_HZ, f"fan{seed}")

    run = shared / "runs_format_1" / "interior_perceptual"
    model = sq.InteriorRegressor(scale=(1, 10), init=run, **QUICK)
    model.fit(list(map(noise, range(6))), np.arange(2, 8))
    unseen, old = list(map(noise, range(6, 16))), sq.load_predictor(run)
    described = model.measured(model.features(unseen), ["descriptors"])["descriptors"]
    prior = prior_from(model.data_.X)
    scores = old.scale.from_annoyance(
        prior(np.vstack([each.matrix(prior.terms.names) for each in described]))
    )
    expected = np.array(list(map(old.score, unseen)))
    assert np.abs(scores - expected).mean() < 0.15 * expected.std()


def test_the_baseline_rates_a_sound_that_is_too_short_for_its_metric():
    def table(fluctuation_vacil):
        rows = [dict.fromkeys(METRICS, 1.0) | {"fluctuation_vacil": each} for each in fluctuation_vacil]
        metrics = [Described(row, np.ones((1, 13)), np.ones(1)) for row in rows]
        return pd.DataFrame({"metrics": metrics, "checked": metrics, "covariates": [{}] * len(rows)})

    fitted = MetricRegression(scale=Scale(1, 10)).fit(table(np.arange(6.0)), 8 - np.arange(6.0))
    assert fitted.predict(table([1, np.nan])) == pytest.approx([7, 5.5])
