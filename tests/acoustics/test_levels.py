import numpy as np
import pytest
from conformance_sounds import RATE_HZ, noise, tone
from scipy import signal

from soundq_tf import acoustics
from soundq_tf.errors import InputError


@pytest.mark.parametrize("rate_hz", [8000, 44_100, 96_000])
def test_1_pa_rms_is_94_db(rate_hz):
    sound = np.random.default_rng(0).choice([-1.0, 1.0], 3 * rate_hz + 7)
    assert acoustics.equivalent_level(sound, rate_hz) == pytest.approx(93.979, abs=0.001)
    assert acoustics.equivalent_level(2 * sound, rate_hz) == pytest.approx(100, abs=0.001)


@pytest.mark.parametrize("rate_hz", [32_000, 44_100, 48_000, 51_200, 192_000])
def test_a_weighting_holds_at_12_5_khz(rate_hz):
    assert acoustics.laeq(tone(12_589, 80, 0.5, rate_hz), rate_hz) == pytest.approx(80 - 4.3, abs=0.1)


@pytest.mark.parametrize(("time_weighting", "db_per_s"), [("fast", 34.7), ("slow", 4.34)])
def test_the_detector_is_settled_at_once_and_decays_at_its_rate(time_weighting, db_per_s):
    sound = np.pad(tone(1000, 70, 2), (0, RATE_HZ))
    trace = acoustics.sound_pressure_level(sound, RATE_HZ, time_weighting=time_weighting)
    np.testing.assert_allclose(trace.values[trace.time_s <= 2], 70, atol=0.01)
    assert trace.values[-1] == pytest.approx(70 - db_per_s, abs=0.05)


def test_a_burst_at_the_very_start_reads_as_it_does_later():
    early, late = (np.pad(tone(4000, 94, 0.01), (before, RATE_HZ)) for before in (0, RATE_HZ))
    peaks_db = [acoustics.sound_pressure_level(sound, RATE_HZ).exceeded(0) for sound in (early, late)]
    assert peaks_db == pytest.approx([94 - 11.1] * 2, abs=0.1)


def test_pink_noise_is_level_in_third_octaves():
    sound = noise(10, 20_000, 40 + 10 * np.log10(33), 8, pink=True)
    spectrum = acoustics.third_octave_spectrum(sound, RATE_HZ, skip_s=0.5)
    assert list(spectrum.values()) == pytest.approx([40] * 28, abs=0.4)
    assert acoustics.third_octave_levels(sound, RATE_HZ).exceeded(50)[10:] == pytest.approx(40, abs=0.4)


def test_bands_above_half_the_sample_rate_are_absent():
    levels = acoustics.third_octave_levels(tone(1000, 60, 1, 16_000), 16_000)
    assert (levels.bands[-1], levels.values.shape) == (6300, (50, 25))
    assert levels.exceeded(10)[16] == pytest.approx(60, abs=0.05)


@pytest.mark.parametrize("order", [2, 4, 8])
def test_the_high_pass_is_a_butterworth(order):
    sound = noise(20, 8000, 70, 0.2)
    wanted = signal.sosfilt(signal.butter(order, 300, "high", fs=44_100, output="sos"), sound)
    np.testing.assert_allclose(acoustics.high_pass(sound, 44_100, 300, order), wanted, atol=1e-10)


@pytest.mark.parametrize("cutoff_hz", [0, -300, 24_000, float("nan")])
def test_an_impossible_cut_off_is_refused(cutoff_hz):
    with pytest.raises(InputError, match="half the sample rate"):
        acoustics.high_pass(np.zeros(10), RATE_HZ, cutoff_hz)
