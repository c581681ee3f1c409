"""The pretrained network: what it hears, when it is used, and its way into the exports."""

from pathlib import Path

import numpy as np
import pytest

import soundq_tf as sq
from soundq_tf import acoustics
from soundq_tf.deploy.export import export_onnx
from soundq_tf.deploy.session import OnnxModel
from soundq_tf.evaluation.settings import load_settings
from soundq_tf.features.pipeline import traced
from soundq_tf.features.scales import DESCRIPTORS
from soundq_tf.interior.combined import LEAST_RECORDINGS, NETWORK, Combined
from soundq_tf.interior.probe import fit_probe, unseen_residuals
from soundq_tf.interior.settings import InteriorSettings, NetworkSettings
from soundq_tf.models.pretrained import WEIGHTS, embedder
from soundq_tf.simulate.mixtures import random_mixtures
from soundq_tf.simulate.signals import SAMPLE_RATE_HZ, at_level, low_pass_gain, shaped_noise

TRAINED, TESTED = 100, 30
TIME_S = np.arange(SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ


def noise(random, level_db, corner_hz=600, seconds=1):
    sound = shaped_noise(random, seconds * SAMPLE_RATE_HZ, lambda hz: low_pass_gain(hz, corner_hz, 1.3))
    return at_level(sound, level_db)


def heard(pressure_pa):
    return dict(zip(DESCRIPTORS, traced(embedder)(np.float32([pressure_pa])).numpy()[0], strict=False))


@pytest.fixture(scope="module")
def ticking():
    """Noise with ticks of five pitches, as prepared data, and whether each has the middle one."""
    random, sounds = np.random.default_rng(0), []
    levels_db = random.uniform(55, 65, TRAINED + TESTED)
    pitches_hz = random.choice([1000, 1600, 2500, 2500, 4000, 6300], len(levels_db))
    for level_db, pitch_hz in zip(levels_db, pitches_hz, strict=True):
        age_s = (TIME_S + random.random()) % random.uniform(0.1, 0.2)
        ticks = at_level(np.sin(2 * np.pi * pitch_hz * age_s) * np.exp(-age_s / 0.005), level_db - 5)
        sounds.append(
            sq.Recording(noise(random, level_db, random.uniform(200, 1500)) + ticks, SAMPLE_RATE_HZ)
        )
    by_level = 8.5 - 0.3 * (levels_db - 55) + random.normal(0, 0.1, len(sounds))
    return sounds, by_level, by_level - 3 * (pitches_hz == 2500)


def fitted(sounds, scores, count=TRAINED, **settings):
    model = sq.InteriorRegressor(scale=(1, 10), networks=(), seeds=1, folds=2, **settings)
    model.fit(sounds[:count], scores[:count])
    return model, np.abs(model.predict(sounds[TRAINED:]) - scores[TRAINED:]).mean()


def test_the_weights_are_small_and_hold_no_pickle():
    with np.load(WEIGHTS, allow_pickle=False) as saved:
        assert all(np.isfinite(each).all() for each in saved.values())
    assert WEIGHTS.stat().st_size < 2e6


@pytest.mark.parametrize(("level_db", "corner_hz"), [(40, 200), (60, 1000), (80, 5000)])
def test_it_hears_level_loudness_and_sharpness_as_the_standards_do(level_db, corner_hz):
    sound = noise(np.random.default_rng(1), level_db, corner_hz, seconds=2)
    found = heard(sound)
    true = acoustics.measure(sound, SAMPLE_RATE_HZ, quantities=["loudness_sone", "sharpness_acum"])
    assert found["laeq_db"] == pytest.approx(level_db, abs=1.5)
    assert found["loudness_sone"] == pytest.approx(true.loudness_sone, rel=0.12)
    assert found["sharpness_acum"] == pytest.approx(true.sharpness_acum, rel=0.12)


def test_a_pause_halves_the_energy_and_leaves_the_character():
    sound = noise(np.random.default_rng(2), 65, 4000)
    whole, paused = heard(sound), heard(np.r_[sound, 0 * sound])
    assert paused["laeq_db"] == pytest.approx(whole["laeq_db"] - 3.01, abs=0.02)
    assert paused["sharpness_acum"] == pytest.approx(whole["sharpness_acum"], rel=0.03)


@pytest.mark.parametrize("peak_pa", [0, 1e-9, 1e5])
def test_it_stays_finite_far_outside_its_training(peak_pa):
    assert np.isfinite(traced(embedder)(np.float32([peak_pa * np.sin(4000 * TIME_S)]))).all()


def test_only_the_default_sizes_are_pretrained_and_never_the_papers_recipe():
    paper = load_settings(InteriorSettings, Path(__file__).parents[2] / "recipes" / "interior_paper.yaml")
    others = [
        NetworkSettings(lstm_units=16),
        NetworkSettings(filters=(8,)),
        NetworkSettings(pretrained=False),
    ]
    from_scratch = [
        paper,
        InteriorSettings(paper_protocol=True),
        *(InteriorSettings(network=n) for n in others),
    ]
    assert InteriorSettings().is_pretrained("cnn_bilstm")
    assert not InteriorSettings().is_pretrained("cnn")
    assert not any(each.is_pretrained("cnn_bilstm") for each in from_scratch)


def test_the_default_learns_a_kind_of_tick_and_exports_it(ticking, tmp_path):
    sounds, _, scores = ticking
    model, error = fitted(sounds, scores)
    assert error < 0.6 * fitted(sounds, scores, combine=False)[1]
    assert model.estimator_.figures()["drivers"][NETWORK]["probability"] > 0.99
    assert NETWORK not in model.estimator_.card()["posterior"]["names"]
    export_onnx(model.to_keras(), tmp_path / "model.onnx", {})
    served = OnnxModel(tmp_path / "model.onnx")(
        pressure_pa=np.float32([s.pressure_pa[0] for s in sounds[-4:]])
    )
    assert served["score"] == pytest.approx(model.predict(sounds[-4:]), abs=0.01)


def test_without_evidence_the_default_is_the_hearing_model_alone(ticking):
    sounds, scores, _ = ticking
    model, error = fitted(sounds, scores)
    assert error == fitted(sounds, scores, combine=False)[1]
    assert "pretrained" not in [layer.name for layer in model.estimator_.to_keras().layers]


def test_the_network_alone_learns_a_jury_from_twenty_recordings(ticking):
    sounds, scores, _ = ticking
    model, error = fitted(sounds, scores, 20, default_model="cnn_bilstm")
    assert error < 0.3 * scores.std()
    rated = model.estimator_.to_keras()(np.float32(sounds[-1].pressure_pa))["score"]
    assert rated.numpy() == pytest.approx(model.predict(sounds[-1:]), abs=0.01)


@pytest.mark.parametrize("count", [LEAST_RECORDINGS, 120])
@pytest.mark.parametrize("seed", range(3))
def test_a_probe_is_not_fooled_by_noise_or_by_a_liking_for_some_groups(count, seed):
    random, groups = np.random.default_rng(seed), np.arange(count) % 10
    features = random.normal(size=(count, 80)) + 2 * random.normal(size=(10, 80))[groups]
    residuals = random.normal(size=count) + seed * random.normal(size=10)[groups]
    assert fit_probe(random.normal(size=(count, 5)), features, residuals, groups) is None


def probed(taste, width=200):
    """Fit a probe to a jury that minds one term and one hidden cause. Give it, its data and its answers."""
    random = np.random.default_rng(3)
    causes = random.normal(size=(120, 4))
    features = causes @ random.normal(size=(4, width)) + random.normal(0, 0.2, (120, width)) + 5
    terms, minded = causes[:, 1:2], taste(causes[:, 0])
    annoyance = minded + terms[:, 0] + random.normal(0, 0.1, 120)
    probe, unseen = fit_probe(terms, features, annoyance, np.arange(120))
    return probe, terms, features, unseen, minded


@pytest.mark.parametrize("width", [20, 200])
def test_a_probe_finds_a_direction_and_does_not_follow_it_far(width):
    probe, terms, features, unseen, minded = probed(lambda cause: cause, width)
    assert np.corrcoef(unseen, minded)[0, 1] > 0.97
    assert probe(terms, features)[:, 0] == pytest.approx(unseen, abs=0.3)
    assert np.abs(probe(terms, features * 1e3) - unseen.mean()).max() < 20


def test_a_probe_learns_a_taste_that_is_all_or_nothing():
    *_, unseen, minded = probed(np.sign)
    assert np.corrcoef(unseen, minded)[0, 1] > 0.9  # no straight line on a normal cause passes 0.8


def test_the_error_on_a_group_is_that_of_a_fit_without_it():
    random, groups = np.random.default_rng(5), np.arange(12) % 3
    factors, targets, out = random.normal(size=(12, 4)), random.normal(size=12), groups == 1
    covariance = factors @ factors.T + np.eye(12)
    refitted = covariance[out][:, ~out] @ np.linalg.solve(covariance[~out][:, ~out], targets[~out])
    found = unseen_residuals(np.linalg.inv(covariance), targets, groups)
    assert found[out] == pytest.approx(targets[out] - refitted)


def test_a_probe_that_only_seems_to_help_is_dropped(ticking, monkeypatch):
    def knows_the_answers(terms, features, annoyance, groups):
        return (lambda _, features, ops: features[:, :1]), annoyance

    sounds, _, scores = ticking
    model = sq.InteriorRegressor(scale=(1, 10), networks=())
    data = model.prepare(sounds[:LEAST_RECORDINGS], scores[:LEAST_RECORDINGS])
    X = model.measured(data.X, ["descriptors", "embedding"])
    monkeypatch.setattr("soundq_tf.interior.combined.fit_probe", knows_the_answers)
    assert NETWORK not in Combined(scale=data.scale).fit(X, data.y).names_


def test_mixtures_depend_on_their_seed_alone_and_span_the_levels():
    first, again = (random_mixtures(np.random.default_rng(0), 16).pressure_pa for _ in range(2))
    levels_db = [acoustics.laeq(each, SAMPLE_RATE_HZ) for each in first]
    assert np.array_equal(first, again)
    assert np.ptp(levels_db) > 30
    assert max(levels_db) < 100
