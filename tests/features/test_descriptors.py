import numpy as np
import pytest
import tensorflow as tf

from soundq_tf import acoustics
from soundq_tf.features.descriptors import Descriptors
from soundq_tf.features.pipeline import traced
from soundq_tf.features.shapes import DESCRIPTORS, SAMPLE_RATE_HZ
from soundq_tf.simulate.cabin import simulate_fleet

TIME_S = np.arange(3 * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
NOISE = 0.02 * np.random.default_rng(0).standard_normal(len(TIME_S))


def describe(pressure_pa):
    return dict(zip(DESCRIPTORS, traced(Descriptors)(np.float32([pressure_pa]))[0].numpy(), strict=True))


def tone(frequency_hz, modulation_hz=0):
    wave = (1 + np.cos(2 * np.pi * modulation_hz * TIME_S)) * np.sin(2 * np.pi * frequency_hz * TIME_S)
    return 0.02 * wave / wave.std()


def test_level_is_a_weighted_and_ten_decibels_about_double_loudness():
    assert describe(tone(1000))["level"] == pytest.approx(60, abs=0.05)
    assert describe(tone(100))["level"] == pytest.approx(60 - 19.1, abs=0.1)
    assert describe(tone(20_000))["level"] == pytest.approx(60 - 9.3, abs=0.1)
    assert np.exp(describe(tone(1000))["loudness"]) == pytest.approx(4, rel=0.25)
    assert describe(10**0.5 * NOISE)["loudness"] - describe(NOISE)["loudness"] == pytest.approx(
        0.69, abs=0.08
    )


@pytest.mark.parametrize("start", [0, 300, 5000, 5960, 50_000])
def test_a_knock_has_its_level_whenever_it_falls(start):
    knock = np.roll(tone(1000) * np.pad(np.hanning(480), (0, len(TIME_S) - 480)), start)
    assert describe(knock)["level"] == pytest.approx(20 * np.log10(knock.std() / 20e-6), abs=0.1)


@pytest.mark.parametrize(
    ("name", "strong", "weak"),
    [
        ("sharpness", tone(6000), tone(1000)),
        ("roughness", tone(1000, 70), tone(1000, 4)),
        ("roughness", tone(1000, 70), NOISE),
        ("fluctuation", tone(1000, 4), tone(1000, 70)),
        ("tonality", NOISE / 10 + tone(1013), NOISE),
        ("boom", tone(70), tone(1000)),
        ("peakiness", NOISE * (TIME_S % 1 < 0.1), NOISE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_answers_to_its_own_sensation(name, strong, weak):
    assert describe(strong)[name] > 3 * describe(weak)[name]


@pytest.mark.parametrize(
    "pressure_pa", [0 * NOISE, NOISE[:100], 1e4 * NOISE, NOISE * (TIME_S < 1)], ids=range(4)
)
def test_values_and_gradients_are_finite(pressure_pa):
    pressure_pa = tf.constant([pressure_pa], tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(pressure_pa)
        values = Descriptors()(pressure_pa)
    assert np.isfinite(values).all()
    assert np.isfinite(tape.gradient(values, pressure_pa)).all()


def test_they_follow_the_standard_metrics_over_a_simulated_fleet():
    metrics = {
        "level": "laeq_db",
        "loudness": "loudness_sone",
        "sharpness": "sharpness_acum",
        "roughness": "roughness_asper",
        "fluctuation": "fluctuation_vacil",
        "tonality": "tonality_tu",
    }
    cabins = [cabin.pressure_pa for cabin in simulate_fleet(3, seed=5)]
    ours = [describe(cabin) for cabin in cabins]
    standard = [acoustics.measure(cabin, 48_000, quantities=metrics.values()).columns() for cabin in cabins]
    for name, metric in metrics.items():
        assert np.corrcoef([row[name] for row in ours], [row[metric] for row in standard])[0, 1] > 0.8, name
