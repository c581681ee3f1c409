"""Sounds that once got a confident wrong rating, put to a new run and to one of format 1."""

import re

import keras
import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import signal

import soundq_tf.models.perceptual  # noqa: F401 (registers the layers of model.keras)
from soundq_tf.deploy import load_predictor
from soundq_tf.deploy.explain import OCTAVES_HZ, octave_changes
from soundq_tf.deploy.session import OnnxModel
from soundq_tf.io.recordings import Recording
from soundq_tf.recipes import interior
from soundq_tf.simulate.signals import at_level

RATE_HZ = 48_000
TIME_S = np.arange(5 * RATE_HZ) / RATE_HZ


@pytest.fixture(scope="module")
def hvac(shared):
    folder = shared / "data" / "car_hvac_jury" / "audio"
    return {number: soundfile.read(folder / f"carHVAC{number}.wav")[0].T for number in range(1, 21)}


@pytest.fixture(scope="module")
def new_run(shared, tmp_path_factory, onnx_only):
    data, folder = shared / "data" / "car_hvac_jury", tmp_path_factory.mktemp("hvac")
    (folder / "quick.yaml").write_text("{networks: [], seeds: 1}")
    options = ["--audio", data / "audio", "--ratings", data / "JLT_CE_data.csv", "--scale", 100, 0]
    with onnx_only():
        assert not interior.main(
            [*map(str, [*options, "--config", folder / "quick.yaml", "--out", folder / "run"])]
        )
    return folder / "run"


@pytest.fixture(scope="module", params=["new", "format 1"])
def predictor(request, shared):
    old_run = shared / "runs_format_1" / "interior_perceptual"
    return load_predictor(request.getfixturevalue("new_run") if request.param == "new" else old_run)


def tone(level_db, frequency_hz, sweep_hz_per_s=0):
    return at_level(
        np.sin(2 * np.pi * (frequency_hz * TIME_S + sweep_hz_per_s * (TIME_S - 2.5) ** 2 / 2)), level_db
    )


def quiet_then_loud(hvac):
    return np.hstack([hvac[11], hvac[11][:, : round(1.1 * RATE_HZ)], hvac[8], hvac[8]])


def test_a_tenth_of_a_second_more_hardly_moves_the_score(predictor, hvac):
    drive = quiet_then_loud(hvac)
    shorter, longer = (predictor.rate(drive[:, : round(s * RATE_HZ)], RATE_HZ).score for s in (12, 12.1))
    assert longer == pytest.approx(shorter, abs=1)


def test_near_silence_does_not_dilute_a_sound(predictor, hvac):
    hush = np.random.default_rng(0).normal(0, 2e-5, (2, 30 * RATE_HZ))
    own, late = (predictor.rate(each, RATE_HZ) for each in (hvac[10], np.hstack([hush, hvac[10]])))
    assert late.score == pytest.approx(own.score, abs=1)
    assert late.familiar


def test_the_export_pools_as_prediction_does(new_run, hvac):
    drive = np.float32(np.pad(quiet_then_loud(hvac), ((0, 0), (3 * RATE_HZ, 777))))
    served = OnnxModel(new_run / "model.onnx")(pressure_pa=drive)["score"]
    assert served.mean() == pytest.approx(load_predictor(new_run).rate(drive, RATE_HZ).score, abs=0.1)


def test_modulation_a_knock_and_a_tone_are_named_and_widen_the_interval(predictor, hvac):
    knock = np.resize(
        np.random.default_rng(0).standard_normal(RATE_HZ) * np.exp(-TIME_S[:RATE_HZ] / 0.03), len(TIME_S)
    )
    usual = predictor.rate(hvac[6], RATE_HZ)
    assert usual.familiar
    for pressure_pa, descriptor in (
        (hvac[6] * (1 + np.sin(2 * np.pi * 4 * TIME_S)), "fluctuation"),
        (
            hvac[11] + at_level(signal.lfilter([1], [1, -0.97], knock), 40),
            "peakiness|impulsiveness|loudness_variation|loudness_range",
        ),
        (hvac[11] + tone(20, 4000), "tonality|whine"),
    ):
        rating = predictor.rate(pressure_pa, RATE_HZ)
        assert not rating.familiar
        assert re.search(descriptor, rating.why)
        assert rating.high - rating.low > usual.high - usual.low


def test_one_strange_part_of_a_long_recording_is_found(predictor, hvac):
    steady = np.tile(hvac[6][0], 6)
    steady[20 * RATE_HZ : 25 * RATE_HZ] *= 1 + np.sin(2 * np.pi * 4 * TIME_S)
    assert "from 20 s" in predictor.rate(steady, RATE_HZ).why


def test_explain_gives_what_an_ordinary_peaking_filter_gives(predictor, hvac):
    """The reference is an analogue bell, applied in the frequency domain with its phase."""
    changes, own = octave_changes(predictor, hvac[12], RATE_HZ), predictor.rate(hvac[12], RATE_HZ).score
    deep = octave_changes(predictor, hvac[12], RATE_HZ, 10)
    for octave_hz, gain_db, found in [(250, -10, deep), *((hz, -3, changes) for hz in OCTAVES_HZ[2:8])]:
        s, root = 1j * np.fft.rfftfreq(len(TIME_S), 1 / RATE_HZ) / octave_hz, 10 ** (gain_db / 40)
        bell = (s**2 + s * root / 2**0.5 + 1) / (s**2 + s / root / 2**0.5 + 1)
        change = predictor.rate(np.fft.irfft(np.fft.rfft(hvac[12]) * bell), RATE_HZ).score - own
        assert found[OCTAVES_HZ.index(octave_hz)] == pytest.approx(change, abs=1)


def test_a_sweeping_tone_is_about_as_bad_as_a_steady_one(new_run, hvac):
    predictor = load_predictor(new_run)
    tones = (0, tone(28, 3500), tone(28, 3500, 1000))
    none, steady, sweeping = (predictor.rate(hvac[6] + each, RATE_HZ).score for each in tones)
    assert sweeping - none == pytest.approx(steady - none, rel=0.2)


def test_one_ear_gets_a_note_that_the_run_learnt_from_two(predictor, hvac, caplog):
    predictor.rate(hvac[4], RATE_HZ)
    assert not caplog.messages
    predictor.rate_recording(Recording(hvac[4][0], RATE_HZ, "left"))
    assert "left: has 1 channel, and the run learnt from recordings of 2" in caplog.text


def test_a_dead_ear_is_named_and_left_out(predictor, hvac):
    rating, live = predictor.rate(hvac[6] * [[1], [0]], RATE_HZ), predictor.rate(hvac[6][0], RATE_HZ)
    assert (rating.score, rating.low, rating.high) == pytest.approx((live.score, live.low, live.high))
    assert not rating.familiar
    assert "channel 2 is dead" in rating.why


def test_the_keras_model_of_format_1_hears_as_it_did(shared, hvac):
    runs = shared / "runs_format_1"
    scores = keras.saving.load_model(runs / "interior_perceptual" / "model.keras")(np.float32(hvac[1]))[
        "score"
    ]
    assert np.mean(scores) == pytest.approx(
        pd.read_csv(runs / "expected/interior_perceptual.csv").score[0], abs=0.1
    )
