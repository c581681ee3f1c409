"""Tonality and harmonic distortion."""

import numpy as np
import pytest
from conformance_sounds import RATE_HZ, fm_tone, noise, tone
from hypothesis import given
from hypothesis import strategies as st

from soundq_tf import acoustics
from soundq_tf.errors import InputError


def tonality(sound):
    return acoustics.tonality(sound, RATE_HZ).exceeded(50)


@given(st.floats(996, 1004))
def test_a_tone_is_1_tu_on_or_between_lines(frequency_hz):
    assert tonality(tone(frequency_hz, 60, 0.5)) == pytest.approx(1, abs=0.01)


def test_two_tones_between_lines_both_count_and_the_result_repeats():
    low, high = tone(441.3, 60, 1), tone(1777.7, 60, 1)
    # Tones far apart add as the root of the sum of squares, before the power of 0.29.
    wanted = np.hypot(tonality(low) ** (1 / 0.29), tonality(high) ** (1 / 0.29)) ** 0.29
    assert tonality(low + high) == pytest.approx(wanted, abs=0.01)
    assert tonality(low + high) == tonality(low + high) > tonality(low) + 0.05


def test_a_tone_masked_by_another_does_not_count():
    masker = tone(1000, 80, 0.5)
    assert tonality(masker + tone(1100, 50, 0.5)) <= tonality(masker) < tonality(masker + tone(3000, 50, 0.5))


@pytest.mark.parametrize(
    "sound", [noise(20, 20_000, 70, 2), noise(20, 3000, 70, 2, pink=True), tone(1000, -5, 1)]
)
def test_noise_and_inaudible_tones_have_no_tonality(sound):
    assert acoustics.tonality(sound, RATE_HZ).exceeded(10) < 0.02


@pytest.mark.parametrize(
    "sound", [tone(9001, 60, 1), fm_tone(1000, 100, 0.5, 60, 2)], ids=["high", "gliding"]
)
def test_whines_are_tonal(sound):
    assert 0.3 < tonality(sound) < 0.8


@given(st.floats(60, 6000))
def test_distortion_is_exact_on_or_between_lines(fundamental_hz):
    sound = sum(share * tone(n * fundamental_hz, 80, 0.5) for n, share in [(1, 1), (2, 0.1), (3, 0.05)])
    result = acoustics.harmonic_distortion(sound, RATE_HZ)
    assert result.values == pytest.approx(11.111, abs=0.01)
    assert result.fundamental_hz == pytest.approx(fundamental_hz, abs=0.02)
    relative = acoustics.harmonic_distortion(sound, RATE_HZ, relative_to="fundamental")
    assert relative.values == pytest.approx(11.180, abs=0.01)


def test_a_weak_fundamental_can_be_named():
    sound = 3 * tone(201, 60, 0.5) + 4 * tone(402, 60, 0.5)
    assert acoustics.harmonic_distortion(sound, RATE_HZ).exceeded(50) < 0.01
    assert acoustics.harmonic_distortion(sound, RATE_HZ, 200).exceeded(50) == pytest.approx(80, abs=0.02)
    with pytest.raises(InputError, match="fundamental must be from 20"):
        acoustics.harmonic_distortion(sound, RATE_HZ, 5)


@pytest.mark.parametrize("pink", [False, True])
def test_noise_has_no_fundamental(pink):
    assert acoustics.harmonic_distortion(noise(5, 20_000, 70, 2, pink), RATE_HZ).fundamental_hz is None
