import itertools

import keras
import numpy as np
import pytest
import soundfile
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from soundq_tf import acoustics
from soundq_tf.deploy.export import ExportChecks, export_model
from soundq_tf.errors import InputError
from soundq_tf.features import Loudness, LoudnessFromBands, ThirdOctaves
from soundq_tf.simulate.signals import SAMPLE_RATE_HZ, at_level, low_pass_gain, shaped_noise

TIME_S = np.arange(SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
SIGNATURE = [tf.TensorSpec((None, None))]


def traced(layer):
    function = tf.function(lambda pressure_pa: layer(pressure_pa), input_signature=SIGNATURE)
    return lambda *clips: function(np.array(clips, "float32")).numpy()


@pytest.fixture(scope="module")
def loudness():
    return traced(Loudness())


def tone(frequency_hz, level_db):
    return 2**0.5 * 20e-6 * 10 ** (level_db / 20) * np.sin(2 * np.pi * frequency_hz * TIME_S)


def knocks(seed=0):
    random = np.random.default_rng(seed)
    rumble = at_level(shaped_noise(random, len(TIME_S), lambda hz: low_pass_gain(hz, 100, 2)), 45)
    return rumble + random.normal(0, 0.5, len(TIME_S)) * np.exp(-((TIME_S + 0.1) % 0.23) / 0.004)


def share_within_tolerance(found, expected):
    return np.mean(np.abs(found - expected) <= np.maximum(0.05 * expected, 0.1))


def test_1_khz_at_40_db_is_one_sone_and_10_db_more_doubles_it(loudness):
    assert loudness(tone(1000, 40), tone(1000, 50))[:, -10] == pytest.approx([1, 2], rel=0.03)


def assert_as_loud_as_in_the_standard(loudness, frequency_hz, level_db):
    sound = tone(frequency_hz, level_db) * np.minimum(20 * TIME_S, 1)
    expected = acoustics.loudness(sound, SAMPLE_RATE_HZ).exceeded(10)
    assert np.percentile(loudness(sound), 90) == pytest.approx(expected, rel=0.05, abs=0.1)


@given(st.floats(np.log(25), np.log(12_500)), st.floats(20, 100))
def test_any_tone_is_as_loud_as_in_the_standard(loudness, log_hz, level_db):
    assert_as_loud_as_in_the_standard(loudness, np.exp(log_hz), level_db)


@pytest.mark.parametrize(
    ("frequency_hz", "level_db"),
    [(54.6, 72), *itertools.product((25, 40, 63, 100, 160, 250), (35, 60, 85, 95))],
)
def test_a_low_tone_masks_upward_as_in_the_standard(loudness, frequency_hz, level_db):
    assert_as_loud_as_in_the_standard(loudness, frequency_hz, level_db)


@pytest.mark.parametrize("field", ["free", "diffuse"])
def test_the_whole_trace_of_knocks_follows_the_standard(field):
    expected = acoustics.loudness(knocks(), SAMPLE_RATE_HZ, field).values
    found = traced(Loudness(field))(knocks())[0]
    # The standard's own tolerance lets a trace be 2 ms early or late.
    nearest = found.clip(minimum_filter1d(expected, 3), maximum_filter1d(expected, 3))
    assert share_within_tolerance(found, nearest) == 1


def test_the_signals_of_iso_532_1(loudness, shared):
    paths = sorted((shared / "conformance/iso532_1/signals").glob("*.wav"))
    assert len(paths) > 10
    for path in paths:
        sound = soundfile.read(path, frames=3 * SAMPLE_RATE_HZ)[0] * 8**0.5
        found, expected = loudness(sound)[0], acoustics.loudness(sound, SAMPLE_RATE_HZ)
        percentiles = [expected.exceeded(5), expected.exceeded(10)]
        assert np.percentile(found, [95, 90]) == pytest.approx(percentiles, rel=0.05, abs=0.1), path.name
        assert share_within_tolerance(found, expected.values) > 0.99, path.name


def test_specific_loudness_follows_the_standard():
    sound = knocks() + tone(700, 70)
    expected = acoustics.specific_loudness(sound, SAMPLE_RATE_HZ).values
    assert share_within_tolerance(traced(Loudness(specific=True))(sound)[0], expected) > 0.97


def test_masking_the_bands_of_a_tone_leaves_the_loudness_of_the_rest(loudness):
    powers = ThirdOctaves()((tone(200, 60) + tone(5000, 70))[None])
    masked = LoudnessFromBands()(powers * (acoustics.THIRD_OCTAVES_HZ < 1000).astype("float32"))
    assert masked[0, 400].numpy() == pytest.approx(loudness(tone(200, 60))[0, 400], rel=0.01)


@pytest.mark.parametrize("samples", [0, 95, 96, 1535, 9601])
def test_any_length_gives_a_frame_every_2_ms(loudness, samples):
    assert loudness(knocks()[:samples]).shape == (1, samples // 96)
    assert Loudness().compute_output_shape((1, samples)) == (1, samples // 96)


def test_silence_has_no_loudness_and_a_finite_gradient():
    clips = tf.constant([0 * TIME_S, knocks(), 1e-12 * knocks(), 300 * knocks()], tf.float32)[:, :12_000]
    with tf.GradientTape() as tape:
        tape.watch(clips)
        sone = Loudness()(clips)
    assert not sone[0].numpy().any()
    assert np.isfinite(tape.gradient(sone, clips)).all()


def test_as_a_loss_it_finds_the_gain_that_halves_loudness():
    sound, layer = knocks()[None, :12_000].astype("float32"), Loudness()
    target = layer(sound) / 2
    gain_db, optimizer = keras.Variable(0.0), keras.optimizers.SGD(20.0)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            ratio = tf.reduce_mean(layer(sound * 10 ** (gain_db / 20))) / tf.reduce_mean(target)
            loss = 4 * tf.math.log(ratio) ** 2
        optimizer.apply(tape.gradient(loss, [gain_db]), [gain_db])

    for _ in range(12):
        step()
    before, after = (
        acoustics.loudness(sound[0] * 10 ** (db / 20), SAMPLE_RATE_HZ).values.mean()
        for db in (0, float(gain_db))
    )
    assert after / before == pytest.approx(0.5, rel=0.02)


def test_the_exports_agree_at_any_batch_size_and_length(tmp_path):
    pressure_pa = keras.Input((None,), name="pressure_pa")
    model = keras.Model(pressure_pa, {"sone": Loudness("diffuse")(pressure_pa)})
    clips = np.array([knocks(1), 0 * TIME_S], "float32")
    checks = [{"pressure_pa": clips}, {"pressure_pa": clips[:1, :7777]}]
    # A range of 2 sone lets each export depart by 0.002.
    departures = export_model(model, tmp_path, ExportChecks(checks, {"sone": 2}))["export_departures"]
    assert max(copy["sone"] for copy in departures.values()) < 2e-3
    assert (tmp_path / "model.onnx").stat().st_size < 200_000


def test_an_unknown_field_is_refused():
    with pytest.raises(InputError, match="diffuse"):
        Loudness("reverberant")
