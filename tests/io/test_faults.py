import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

from soundq_tf.io.faults import find_faults
from soundq_tf.io.recordings import Recording, read_recordings
from soundq_tf.simulate.seat import simulate_seat

RATE_HZ = 48_000
TIME_S = np.arange(3 * RATE_HZ) / RATE_HZ


def noise(level_db, seed=0):
    """White noise, whose A-weighted level is about 2.5 dB lower."""
    return 20e-6 * 10 ** (level_db / 20) * np.random.default_rng(seed).standard_normal(len(TIME_S))


def band(low_hz, high_hz):
    return sosfilt(butter(4, (low_hz, high_hz), "bandpass", fs=RATE_HZ, output="sos"), noise(70))


def knocks(ring):
    return np.exp(-(TIME_S % 1) / 0.01) * (TIME_S % 1 < 0.05) * ring


def causes(*channels, **options):
    return [fault.cause for fault in find_faults(Recording(np.array(channels), RATE_HZ), **options)]


UNPLUGGED = {
    "digital silence": 0 * TIME_S,
    "last bits": np.random.default_rng(1).integers(-1, 2, len(TIME_S)) * 20 / 2**15,
    "5 dB(A)": noise(7.5, 2),
}


@pytest.mark.parametrize("name", UNPLUGGED)
def test_an_unplugged_microphone_is_dead_alone_or_beside_others(name):
    for found in (causes(UNPLUGGED[name]), causes(noise(50), UNPLUGGED[name])):
        assert len(found) == 1 and "is dead" in found[0] and name in found[0]


@pytest.mark.parametrize("left", [*UNPLUGGED.values(), noise(25, 3)], ids=[*UNPLUGGED, "hiss"])
@pytest.mark.parametrize("from_s", [0.3, 2.3])
def test_a_microphone_that_dies_on_the_way_is_found_with_the_time(left, from_s):
    (cause,) = causes(noise(55, 4), np.where(from_s > TIME_S, noise(55), left))
    assert cause.startswith("channel 2 is dead") and f"from {from_s} s" in cause


def test_digital_silence_between_knocks_is_no_dropout_but_between_scraps_of_a_hall_it_is():
    noise, age_s = np.random.default_rng(0).standard_normal(5 * 48_000), np.arange(5 * 48_000) / 48_000 % 1.63
    knocks_pa = 0.05 * noise * np.exp(-age_s / 0.012) * (age_s < 0.06)
    ringing_pa = 0.05 * np.sin(5000 * age_s) * np.exp(-age_s / 0.05) * (age_s < 0.4)
    assert causes(knocks_pa, continuous=True) == causes(ringing_pa, continuous=True) == []
    in_a_hall_pa = (knocks_pa + 0.002 * noise) * (np.arange(len(noise)) < 100_000)
    for lost_pa in (0.002 * noise * (age_s < 0.3), in_a_hall_pa):
        assert "dead" in causes(lost_pa, continuous=True)[0]


def test_silence_in_every_channel_is_a_fault_only_in_a_continuous_recording():
    padded = noise(50) * (TIME_S < 1)
    assert causes(padded, padded / 2) == []
    assert len(causes(padded, padded / 2, continuous=True)) == 2


def test_a_channel_far_below_the_others_is_dead_and_a_distant_one_is_not():
    assert causes(noise(80), noise(30, 1)) == ["channel 2 is dead: 50 dB below the other channels"]
    assert causes(noise(80), noise(55, 1)) == []
    assert causes(noise(30) + noise(80) * (TIME_S > 2), noise(30, 1)) == []


def test_a_channel_that_holds_a_value_is_stuck():
    assert "stuck" in causes(0 * TIME_S + 0.3)[0]
    assert "stuck" in causes(np.where(TIME_S < 2, noise(60), 0.3))[0]


@pytest.mark.parametrize("gain", [0.1, 30])
@pytest.mark.parametrize(
    "sound",
    [noise(70), band(30, 200), band(11_000, 15_000), np.sin(2000 * np.pi * TIME_S) * 0.1, knocks(noise(90))],
    ids=["white", "rumble", "hiss", "tone", "knocks"],
)
def test_clipping_is_found_at_any_level_and_on_either_side(sound, gain):
    limit = min(1.5 * sound.std(), 0.8 * sound.max())
    for low, high in ((-limit, limit), (None, limit), (-limit, None)):
        clipped = np.float32(gain * sound.clip(low, high))
        (fault,) = find_faults(Recording(clipped, RATE_HZ))
        assert fault.kind == "clipped"
        assert fault.share == pytest.approx(np.mean(sound != sound.clip(low, high)), rel=0.2)


@given(
    frequency_hz=st.sampled_from([50, 100, 1000, 4000, 6000, 8000, 12_000]) | st.floats(30, 16_000),
    steps=st.sampled_from([20, 300, 2**15, 2**23]),
    phase=st.sampled_from([0, np.pi / 4, 1]),
)
def test_a_pure_tone_is_no_fault(frequency_hz, steps, phase):
    assert causes(np.round(steps * np.sin(2 * np.pi * frequency_hz * TIME_S + phase)) / steps) == []


@pytest.mark.parametrize("ring", [1, np.sin(3000 * TIME_S), noise(90), TIME_S % 1 == 0], ids=range(4))
def test_knocks_between_digital_silence_are_no_fault(ring):
    assert causes(knocks(ring), knocks(ring) / 10) == []


def test_seats_in_a_quiet_chamber_are_no_fault():
    for number in range(3):
        assert causes(*simulate_seat(number), continuous=True) == []


@pytest.mark.parametrize("samples", [1, 100, 4801, 96_001])
def test_any_length_is_judged(samples):
    assert len(causes(np.zeros(samples))) == 1


def test_real_recordings_have_no_fault_but_their_own_clipping(shared):
    hvac = read_recordings(shared / "data/car_hvac_jury/audio")
    assert [fault for recording in hvac for fault in find_faults(recording)] == []
    for recording in read_recordings(shared / "data/events/audio", full_scale_pa=1):
        at_full_scale = np.mean(np.abs(soundfile.read(recording.path)[0]) > 0.9999)
        assert [fault.kind for fault in find_faults(recording)] == ["clipped"] * int(at_full_scale > 0.001)
