"""The statistics over time, the streamed measurement, and the manual's examples."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import soundq_tf as sq
from soundq_tf import acoustics
from soundq_tf.features import frames
from soundq_tf.features.rattle_bands import BandMeter, BandPowers
from soundq_tf.simulate.seat import simulate_seat

RATE_HZ = 48_000
HALL_PA, AT_REST_PA = 0.004 * np.random.default_rng(0).standard_normal((2, 3 * RATE_HZ))
NOISY_PA = simulate_seat(0)[4] + HALL_PA


@given(st.integers(25, 60), st.sampled_from([3, 9, 11, 15, 25]), st.floats(0, 1))
def test_the_statistics_over_time_agree_with_scipy_and_numpy(size, span, share):
    values = np.random.default_rng(size).lognormal(size=(size, 2))
    assert frames.smoothed(values, span) == pytest.approx(
        ndimage.uniform_filter1d(values, span, 0, mode="nearest")
    )
    assert frames.opened(values, span) == pytest.approx(
        ndimage.grey_opening(values, (span, 1), mode="constant")
    )
    assert frames.quantiles(values, [share])[0] == pytest.approx(np.quantile(values, share, axis=0), rel=1e-4)
    first = values[:, 0]
    assert frames.quantiles(first, [share])[0] == pytest.approx(np.quantile(first, share), rel=1e-4)
    assert frames.exceeded(first, [10]) == [acoustics.Trace(first, first, "sone").exceeded(10)]


def test_blocks_of_any_size_give_the_same_powers_and_the_quick_loudness_is_the_standards():
    pressure_pa = np.tile(simulate_seat(0)[4], 4)  # long enough for a temporary file
    whole, meter = BandPowers.of(pressure_pa, 44_100, "free"), BandMeter(44_100, "free")
    for block in np.split(pressure_pa, [1, 5000, 200_001]):
        meter.feed(block)
    assert np.array_equal(meter.powers().short, whole.short)
    (quick,), (quarter,) = (whole.loudness(np.full_like(whole.short, gain)) for gain in (1, 0.25))
    for found, gain in ((whole.measured_sone, 1), (quick, 1), (quarter, 0.5)):
        expected = acoustics.loudness(gain * pressure_pa, 44_100).exceeded(10)
        assert frames.exceeded(found, [10])[0] == pytest.approx(expected, rel=0.005)


def test_the_manuals_examples_run(audio_run, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "rattle.md").read_text(encoding="utf-8")
    recording, at_rest = sq.Recording(NOISY_PA, RATE_HZ), sq.Recording(AT_REST_PA, RATE_HZ)
    names = {"sq": sq, "np": np, "pressure_pa": NOISY_PA, "at_rest_pa": AT_REST_PA, "at_rest": at_rest}
    names |= {
        "recording": recording,
        "recordings": [recording],
        "clean": audio_run.model.data_,
        "seats": None,
    }
    monkeypatch.setattr(sq.RattleRegressor, "fit", lambda *_, **__: audio_run.model)  # the full model is slow
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    for example in examples:
        exec(example.replace('"RUN', f'"{audio_run.folder}'), names)
    assert names["n10_sone"] == pytest.approx(names["rating"].n10_sone, rel=0.02)
