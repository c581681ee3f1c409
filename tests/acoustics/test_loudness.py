import numpy as np
import pytest
from conformance_sounds import RATE_HZ, noise, tone
from hypothesis import given
from hypothesis import strategies as st

from soundq_tf import acoustics
from soundq_tf.errors import InputError


@pytest.mark.parametrize("rate_hz", [25_600, 44_100, 48_000, 51_200, 96_000])
@pytest.mark.parametrize("duration_s", [0.2, 1.0, 2.3457])
def test_the_same_tone_at_any_rate_and_length(rate_hz, duration_s):
    sound = tone(1000, 60, duration_s, rate_hz)
    assert acoustics.stationary_loudness(sound, rate_hz).sone == pytest.approx(4.02, abs=0.02)
    trace = acoustics.loudness(sound, rate_hz)
    assert trace.exceeded(10) == pytest.approx(4.02, rel=0.05 if duration_s < 1 else 0.005)
    assert (len(trace.values), trace.unit) == (int(duration_s / 0.002), "sone")


def test_one_sone_is_40_phon():
    steady = acoustics.stationary_loudness(tone(1000, 40, 1), RATE_HZ)
    assert (steady.sone, steady.phon) == pytest.approx((1, 40), rel=0.01)
    assert acoustics.stationary_loudness(tone(1000, 20, 1), RATE_HZ).phon == pytest.approx(20, abs=1)


@given(st.lists(st.floats(0, 100), min_size=28, max_size=28))
def test_every_spectrum_is_louder_3_db_up(level_db):
    quiet, loud = (acoustics.loudness_from_levels(np.add(level_db, gain)) for gain in (0, 3))
    assert loud.sone >= quiet.sone >= 0
    assert quiet.specific_sone_per_bark.sum() / 10 == pytest.approx(quiet.sone, rel=0.05, abs=0.05)


def test_band_powers_give_the_same_loudness_and_can_be_edited():
    rattle, hum = np.pad(noise(2000, 6000, 60, 1.5), RATE_HZ // 2), tone(250, 70, 2.5)
    mixed = acoustics.band_powers(rattle + hum, RATE_HZ).values
    np.testing.assert_array_equal(
        acoustics.loudness_from_band_powers(mixed, "diffuse").values,
        acoustics.loudness(rattle + hum, RATE_HZ, "diffuse").values,
    )
    cleaned = np.maximum(mixed - acoustics.band_powers(hum, RATE_HZ).values, 0)
    wanted = acoustics.loudness(rattle, RATE_HZ).exceeded(10)
    assert acoustics.loudness_from_band_powers(cleaned).exceeded(10) == pytest.approx(wanted, rel=0.03)


@pytest.mark.parametrize("powers", [np.ones((8, 27)), -np.ones((8, 28)), np.full((8, 28), np.nan)])
def test_bad_band_powers_are_refused(powers):
    with pytest.raises(InputError, match="Band powers must"):
        acoustics.loudness_from_band_powers(powers)


@pytest.mark.parametrize("function", [acoustics.loudness, acoustics.stationary_loudness, acoustics.sharpness])
def test_the_standard_ends_at_120_db(function):
    with pytest.raises(InputError, match=r"250 Hz band reaches 122\.\d dB.*ends at 120 dB.*calibration"):
        function(tone(250, 122, 1), RATE_HZ)


@pytest.mark.parametrize("weighting", ["din", "bismarck", "aures"])
def test_the_reference_noise_is_about_1_acum(weighting):
    sound = noise(920, 1080, 60, 3)
    acum = acoustics.stationary_sharpness(sound, RATE_HZ, weighting=weighting).acum
    assert acum == pytest.approx(1, abs=0.1 if weighting == "aures" else 0.05)
    assert acoustics.sharpness(sound, RATE_HZ, weighting=weighting).exceeded(50) == pytest.approx(
        acum, rel=0.03
    )


def test_only_aures_sharpness_grows_with_loudness():
    def growth(weighting):
        quiet, loud = (noise(200, 10_000, level_db, 1) for level_db in (50, 80))
        acum = [acoustics.stationary_sharpness(x, RATE_HZ, weighting=weighting).acum for x in (quiet, loud)]
        return acum[1] / acum[0]

    assert growth("aures") > 1.4
    assert (growth("din"), growth("bismarck")) == pytest.approx((1, 1), abs=0.1)
