"""The exports take pascals, and give what prediction does."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import soundq_tf as sq
from soundq_tf.deploy.session import OnnxModel
from soundq_tf.simulate.seat import simulate_seat

RATE_HZ = 48_000
HALL_PA, AT_REST_PA = np.float32(0.004 * np.random.default_rng(0).standard_normal((2, 10 * RATE_HZ)))
SEATS_PA = np.float32([np.resize(simulate_seat(number)[4], len(HALL_PA)) for number in range(3)])
NOISY_PA = SEATS_PA + HALL_PA


@pytest.fixture(scope="module")
def predictor(audio_run):
    return sq.load_predictor(audio_run.folder)


@pytest.fixture(scope="module")
def onnx(audio_run):
    return OnnxModel(audio_run.folder / "model.onnx")


def agree(outputs, ratings):
    """The graph's loudness is the layers', which is held to 5 % of the standard's."""
    for name in ("n10_sone", "high", "measured_sone", "low"):
        for found, rating in zip(np.asarray(outputs[name]), ratings, strict=True):
            expected = getattr(rating, name)
            if name == "low" and "training sound" in rating.why:
                assert found >= 0.95 * expected - 0.02
            else:
                assert found == pytest.approx(expected, rel=0.05, abs=0.02), name


@pytest.mark.parametrize(("samples", "gain"), [(48_000, 1), (130_001, 0.03), (99_999, 30), (480_000, 1)])
def test_any_length_and_level_is_rated_as_predict_does(onnx, predictor, samples, gain):
    pressure_pa, at_rest_pa = gain * NOISY_PA[:, :samples], gain * AT_REST_PA[:70_000]
    outputs = onnx(pressure_pa=pressure_pa)
    agree(outputs, [predictor.rate(each, RATE_HZ) for each in pressure_pa])
    assert outputs["loudness_sone"].shape == (3, samples // 192 * 2)
    outputs = onnx(pressure_pa=pressure_pa, background_pa=at_rest_pa[None])
    agree(outputs, [predictor.rate(each, RATE_HZ, at_rest_pa) for each in pressure_pa])


def test_the_loudness_over_time_is_the_timeline(onnx, predictor):
    pressure_pa = NOISY_PA[:1, : 3 * RATE_HZ]
    steps_sone = onnx(pressure_pa=pressure_pa)["loudness_sone"].reshape(30, -1).max(axis=1)
    timeline = predictor.rate_all([sq.Recording(pressure_pa, RATE_HZ)], timeline=True)
    assert steps_sone == pytest.approx(timeline.loudness_sone.to_numpy(), rel=0.03, abs=0.05)


def test_a_background_that_is_too_loud_or_silent_or_the_recording_itself_is_not_used(onnx, predictor):
    pressure_pa = NOISY_PA[[0, 0, 0, 0], :RATE_HZ]
    at_rest_pa = np.vstack([np.float32([[10], [0], [1]]) * AT_REST_PA[:RATE_HZ], pressure_pa[:1]])
    outputs = onnx(pressure_pa=pressure_pa, background_pa=at_rest_pa)
    agree(outputs, [predictor.rate(pressure_pa[0], RATE_HZ, each) for each in at_rest_pa])
    assert (outputs["high"] > outputs["measured_sone"]).tolist() == [True, True, False, True]


@pytest.mark.parametrize("pressure_pa", [np.zeros(RATE_HZ), np.ones(RATE_HZ), 0.01 * HALL_PA[:9000], [0.1]])
def test_silence_and_a_scrap_of_sound_cannot_pass(onnx, pressure_pa):
    outputs = onnx(pressure_pa=np.float32([pressure_pa]))
    assert (outputs["low"][0], outputs["high"][0]) == (0, np.inf)


def test_keras_and_the_saved_model_rate_with_a_background_and_without(audio_run, predictor):
    pressure_pa, at_rest_pa = NOISY_PA[:2, : 2 * RATE_HZ], AT_REST_PA[None, :RATE_HZ]
    alone = [predictor.rate(each, RATE_HZ) for each in pressure_pa]
    settled = [predictor.rate(each, RATE_HZ, at_rest_pa[0]) for each in pressure_pa]
    model = keras.saving.load_model(audio_run.folder / "model.keras")
    agree(model(pressure_pa), alone)
    agree(model(pressure_pa, at_rest_pa), settled)
    served = tf.saved_model.load(str(audio_run.folder / "saved_model" / "1")).signatures
    assert list(served["serving_default"].structured_input_signature[1]) == ["pressure_pa"]
    agree(served["with_background"](pressure_pa=pressure_pa, background_pa=at_rest_pa), settled)
