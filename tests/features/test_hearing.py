import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from soundq_tf import acoustics
from soundq_tf.deploy.onnx_graph import to_onnx
from soundq_tf.deploy.session import OnnxModel
from soundq_tf.errors import InputError
from soundq_tf.features import Descriptors
from soundq_tf.features.scales import DESCRIPTORS
from soundq_tf.interior.annoyance_fit import fit_annoyance
from soundq_tf.simulate.signals import SAMPLE_RATE_HZ, at_level, low_pass_gain, shaped_noise

TIME_S = np.arange(3 * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
WHITE = np.random.default_rng(0).standard_normal(len(TIME_S))
ROAD = at_level(
    shaped_noise(np.random.default_rng(1), len(TIME_S), lambda hz: low_pass_gain(hz, 300, 1.5)), 60
)
KNOCKS = at_level(WHITE * np.exp(-((TIME_S + 0.1) % 0.37) / 0.005), 60)


def sine(frequency_hz, sweep_hz_per_s=0):
    return np.sin(2 * np.pi * (frequency_hz + sweep_hz_per_s * TIME_S / 2) * TIME_S)


def describer(layer):
    function = tf.function(lambda clips: layer(clips), input_signature=[tf.TensorSpec((None, None))])
    return lambda *clips: pd.DataFrame(
        function(np.array(clips, "float32")).numpy(), columns=layer.names
    ).squeeze()


@pytest.fixture(scope="module")
def describe():
    return describer(Descriptors())


def noticeable_differences(found, expected):
    return {
        name: abs(found[name] - value) / DESCRIPTORS[name].noticeable(value)
        for name, value in expected.items()
    }


@pytest.mark.parametrize(
    ("name", "modulation_hz"), [("tonality_tu", 0), ("fluctuation_vacil", 4), ("roughness_asper", 70)]
)
def test_1_khz_at_60_db_gives_about_one_of_each_unit(describe, name, modulation_hz):
    assert describe(at_level(sine(1000) * (1 + sine(modulation_hz)), 60))[name] == pytest.approx(1, rel=0.1)


@given(st.floats(np.log(300), np.log(12_000)), st.floats(40, 90))
def test_a_steady_tone_does_not_fluctuate_wherever_it_is_cut(describe, log_hz, level_db):
    assert describe(at_level(sine(np.exp(log_hz)), level_db)[777:60_000]).fluctuation_vacil < 0.03


@pytest.mark.parametrize("half_order_hz", [20, 35])
def test_an_engines_half_orders_are_rough_and_do_not_fluctuate(describe, half_order_hz):
    sound = ROAD + at_level(sum(sine(half_order_hz * order) / order for order in range(4, 30)), 68)
    expected = acoustics.roughness(sound, SAMPLE_RATE_HZ).exceeded(10)
    assert describe(sound).roughness_asper == pytest.approx(expected, rel=0.25)
    assert describe(sound).fluctuation_vacil < 0.2 * expected


@given(st.floats(np.log(20), np.log(20_000)))
def test_the_level_of_any_tone_is_a_weighted(describe, log_hz):
    sound = at_level(sine(np.exp(log_hz)) * np.hanning(len(TIME_S)), 50)
    assert describe(sound).laeq_db == pytest.approx(50, abs=0.1)


@pytest.mark.parametrize("compact", [False, True])
def test_knocks_in_a_cabin_read_as_in_acoustics(describe, compact):
    sound, field = ROAD + KNOCKS, "diffuse" if compact else "free"
    found = (describer(Descriptors(field, compact)) if compact else describe)(sound)
    measured = acoustics.measure(sound, SAMPLE_RATE_HZ, field=field, keep_traces=True)
    expected = {
        name: getattr(measured, name)
        for name in ("laeq_db", "loudness_sone", "sharpness_acum", "tonality_tu")
    }
    expected["peak_loudness_sone"] = measured.traces["loudness_sone"].exceeded(1)
    assert max(noticeable_differences(found, expected).values()) < 1
    assert found.impulsiveness > 5 * describe(ROAD).impulsiveness


@pytest.mark.parametrize("start_hz", [1000, 5000])
def test_a_sweeping_tone_is_as_tonal_as_a_steady_one(describe, start_hz):
    noise = at_level(WHITE, 55)
    tones = [at_level(tone, 58) for tone in (sine(start_hz, 1000), sine(start_hz + 1500))]
    found = describe(noise, *(noise + tone for tone in tones))[["mean_tonality_tu", "whine_db"]].to_numpy()
    assert found[1] == pytest.approx(found[2], rel=0.2)
    assert (found[1] > 4 * found[0]).all()


@pytest.mark.parametrize(
    "sound",
    [
        sum(sine(27 * order) / order**0.5 for order in range(2, 20)),
        sum(sine(hz) for hz in (900, 2100, 3300)) * np.exp(-(TIME_S % 0.4) / 0.006),
        shaped_noise(np.random.default_rng(3), len(TIME_S), lambda hz: np.abs(hz - 1500) < 50),
    ],
    ids=["engine orders", "ringing clicks", "narrow noise"],
)
def test_what_is_partly_tonal_reads_as_in_acoustics(describe, sound):
    sound = ROAD + at_level(sound, 60)
    expected = acoustics.tonality(sound, SAMPLE_RATE_HZ).values.mean()
    assert noticeable_differences(describe(sound), {"mean_tonality_tu": expected})["mean_tonality_tu"] < 2


@pytest.mark.parametrize("ratio_db", [5, 10, 20])
def test_whine_is_how_far_a_tone_lifts_its_critical_band(describe, ratio_db):
    in_band = 0.02**2 * 320 / (SAMPLE_RATE_HZ / 2)  # 2000 to 2320 Hz
    sound = 0.02 * WHITE + np.sqrt(2 * in_band * 10 ** (ratio_db / 10)) * sine(2150)
    assert describe(sound).whine_db == pytest.approx(10 * np.log10(1 + 10 ** (ratio_db / 10)), abs=2)


def test_the_steep_edges_of_a_band_of_noise_are_no_tones(describe):
    band = shaped_noise(np.random.default_rng(2), len(TIME_S), lambda hz: (hz > 700) & (hz < 3000))
    assert describe(at_level(band, 60)).tonality_tu < 0.03


@given(st.integers(SAMPLE_RATE_HZ, len(TIME_S)))
def test_a_steady_sound_reads_the_same_at_any_length(describe, samples):
    sound = ROAD + at_level(sine(40), 50) + at_level(sine(2000), 55)
    assert max(noticeable_differences(describe(sound[-samples:]), describe(sound)).values()) < 1


def test_a_door_slam_is_heard_in_a_second_of_silence(describe):
    slam = (10 * ROAD * np.exp(-TIME_S / 0.03))[: SAMPLE_RATE_HZ // 5]
    expected = acoustics.loudness(np.pad(slam, 2 * len(slam)), SAMPLE_RATE_HZ).exceeded(1)
    assert describe(slam).peak_loudness_sone == pytest.approx(expected, rel=0.05)


def test_values_and_gradients_are_finite_from_silence_to_140_db():
    clips = tf.constant([0 * ROAD, 0 * ROAD + 1, KNOCKS, at_level(sine(100), 140)], tf.float32)[:, :50_000]
    with tf.GradientTape() as tape:
        tape.watch(clips)
        values = Descriptors()(clips)
    assert np.isfinite(values).all() and np.isfinite(tape.gradient(values, clips)).all()
    assert np.abs(values[0, 1:]).max() < 0.02


def test_a_fitted_equation_gives_the_same_in_numpy_keras_and_onnx(describe, tmp_path):
    clips = np.array([ROAD, 0 * ROAD, 3 * ROAD, ROAD + KNOCKS], "float32")
    values = describe(*clips).to_numpy()
    fitted = fit_annoyance(values, np.array([-0.2, -0.9, 0.4, 0.6]))
    pressure_pa = keras.Input((None,), name="pressure_pa")
    model = keras.Model(pressure_pa, {"annoyance": fitted(Descriptors()(pressure_pa), keras.ops)})
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    exported = to_onnx(
        tf.function(lambda x: reloaded(x)), [tf.TensorSpec((None, None), name="pressure_pa")], {}
    )
    (tmp_path / "model.onnx").write_bytes(exported.SerializeToString())
    session = OnnxModel(tmp_path / "model.onnx")
    for batch in (clips, clips[2:, :9600]):
        expected = fitted(describe(*batch).to_numpy())
        assert session(pressure_pa=batch)["annoyance"] == pytest.approx(expected, abs=1e-3)


def test_an_unknown_name_is_refused():
    with pytest.raises(InputError, match="sharpness_acum"):
        Descriptors(names=["sharpness"])


def test_the_spectrum_gives_each_band_its_share_of_the_a_weighted_power():
    tones = 0.1 * (sine(100) + sine(1000))
    columns = Descriptors(spectrum=True)(np.float32([tones, 10 * tones, 0 * tones])).numpy()
    soft, loud, silence = columns[:, len(DESCRIPTORS) :]
    assert soft[[6, 16, 26]] == pytest.approx([-19.1, 0, -40], abs=0.5)  # at 100 Hz, 1 kHz and 10 kHz
    assert loud == pytest.approx(soft, abs=0.01)
    assert silence == pytest.approx(-40)
