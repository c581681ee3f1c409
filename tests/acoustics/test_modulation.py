"""Roughness and fluctuation strength, and the short transforms behind both."""

import numpy as np
import pytest
from conformance_sounds import RATE_HZ, am_tone, fm_tone, modulated, noise, tone
from scipy import signal

from soundq_tf import acoustics
from soundq_tf.acoustics import _lane_fft
from soundq_tf.acoustics import _tables_modulation as tables

CHANNEL_BARK = np.arange(1, 48) / 2


def rectified_channels(windowed, window_sum, ear_gain):
    """The published excitation model with no short cut: 47 channels at 48 kHz, rectified."""
    frequency_hz = np.fft.rfftfreq(len(windowed), 1 / RATE_HZ)
    bark = np.interp(frequency_hz, *tables.BARK)
    lines = (
        np.fft.rfft(windowed) * np.sqrt(2) / (20e-6 * window_sum) * 10 ** (np.interp(bark, *ear_gain) / 20)
    )
    level_db = 20 * np.log10(np.abs(lines) + 1e-30)
    lines *= (level_db > np.interp(bark, *tables.THRESHOLD_IN_QUIET)) & (abs(frequency_hz - 10_010) <= 9990)
    upper_slope = np.maximum(24 + 230 / np.maximum(frequency_hz, 1) - 0.2 * level_db, 0)
    edge = np.clip(bark, CHANNEL_BARK[:, None] - 0.5, CHANNEL_BARK[:, None] + 0.5)
    loss_db = np.where(bark > edge, 27, upper_slope) * np.abs(bark - edge)
    heard = (bark == edge) | (level_db - loss_db > np.interp(edge, *tables.THRESHOLD_IN_QUIET))
    return np.abs(np.fft.irfft(lines * heard * 10 ** (-loss_db / 20)))


def depth_and_correlation(rectified, filtered):
    spread = filtered.std(axis=1) + 1e-30
    centred = (filtered - filtered.mean(axis=1, keepdims=True)) / spread[:, None]
    return spread / (rectified.mean(axis=1) + 1e-20), np.mean(centred[:-2] * centred[2:], axis=1)


def published_roughness(frame):
    window = signal.get_window("blackman", len(frame))
    rectified = rectified_channels(frame * window, window.sum(), tables.ROUGHNESS_EAR_GAIN)
    hz = np.fft.rfftfreq(len(frame), 1 / RATE_HZ)
    weights = [np.interp(hz, *curve) for group, curve in tables.MODULATION_WEIGHTS.items() for _ in group]
    depth, k = depth_and_correlation(rectified, np.fft.irfft(np.fft.rfft(rectified) * weights * (hz >= 10)))
    k = np.pad(k, 2, constant_values=1)
    terms = (np.minimum(depth, 1) * k[:-2] * k[2:]) ** 2
    return 0.24846 * np.interp(CHANNEL_BARK, *tables.ROUGHNESS_WEIGHT) @ terms


def published_fluctuation(frame):
    window = signal.get_window(("tukey", 0.05), len(frame))
    rectified = rectified_channels(frame * window, len(frame), tables.FLUCTUATION_EAR_GAIN)
    filtered = rectified - rectified.mean(axis=1, keepdims=True)
    for design in (2, 1.3631, "high"), (4, 13.4349, "low"):
        filtered = signal.sosfilt(signal.butter(*design, fs=RATE_HZ, output="sos"), filtered)
    depth, k = depth_and_correlation(rectified, filtered)
    depth, k = np.minimum(np.where(depth > 0.7, 0.7 + 0.3 * (depth - 0.7), depth), 1), np.pad(k, 2, "edge")
    terms = depth**1.7 * np.sign(k[:-2] * k[2:]) * np.abs(k[:-2] * k[2:]) ** 1.7
    return 0.249 * np.interp(CHANNEL_BARK, *tables.FLUCTUATION_WEIGHT) @ terms


def clicks(per_second, duration_s):
    return 20.0 * (np.arange(round(duration_s * RATE_HZ)) % (RATE_HZ // per_second) == 400)


@pytest.mark.parametrize(
    "frame",
    [
        am_tone(125, 30, 60, 0.2),
        am_tone(7300, 70, 90, 0.2),  # At 8 kHz the direct calculation's own rectifier aliases.
        modulated(tone(1000, 60, 0.2), 70, 60, depth=0.5),
        fm_tone(1600, 800, 70, 60, 0.2),
        modulated(noise(20, 20_000, 70, 0.2), 70, 70),
        noise(20, 20_000, 110, 0.2, pink=True),
        tone(90, 95, 0.2) + am_tone(3000, 50, 50, 0.2),
        tone(1000, 85, 0.2) + tone(3630, 55, 0.2),
        sum(tone(order * 53.7, 80 - order, 0.2) for order in range(1, 40)),
        clicks(40, 0.2),
    ],
    ids=["low", "high", "half", "fm", "am_noise", "loud_noise", "hum", "distant_tones", "engine", "clicks"],
)
def test_roughness_matches_the_direct_calculation(frame):
    wanted = published_roughness(frame)
    assert acoustics.roughness(frame, RATE_HZ).values == pytest.approx([wanted], rel=0.01, abs=0.003)


@pytest.mark.parametrize(
    "frame",
    [fm_tone(1500, 700, 4, 70, 2), modulated(noise(20, 16_000, 60, 2), 4, 60, depth=0.4), clicks(6, 2)],
    ids=["fm", "am_noise", "clicks"],
)
def test_uncorrected_fluctuation_matches_the_direct_calculation(frame):
    trace = acoustics.fluctuation_strength(frame, RATE_HZ, broadband_correction=False)
    assert trace.values == pytest.approx([published_fluctuation(frame)], rel=0.02)


def test_each_frame_is_judged_alone_whatever_shares_its_batch():
    sound = np.concatenate(
        [am_tone(1000, 70, 60, 0.4), noise(20, 20_000, 100, 0.4), am_tone(250, 40, 50, 0.4)]
    )
    trace = acoustics.roughness(sound, RATE_HZ)
    alone = [acoustics.roughness(sound[4800 * n :][:9600], RATE_HZ).values[0] for n in range(11)]
    assert trace.values == pytest.approx(alone, abs=0.003)
    assert trace.time_s == pytest.approx(np.arange(1, 12) / 10)


@pytest.mark.parametrize("sound", [tone(1000, 60, 2.4), noise(20, 20_000, 60, 2.4)], ids=["tone", "noise"])
def test_steady_sounds_are_smooth(sound):
    assert acoustics.roughness(sound, RATE_HZ).exceeded(50) < 0.05
    assert acoustics.fluctuation_strength(sound, RATE_HZ).exceeded(50) < 0.05


def test_modulated_noise_fluctuates_as_listeners_report_and_still_does_when_quiet():
    def vacil(level_db):
        sound = modulated(noise(20, 16_000, level_db, 2.4), 4, level_db)
        return acoustics.fluctuation_strength(sound, RATE_HZ).exceeded(50)

    assert vacil(60) == pytest.approx(1.8, rel=0.17)  # Fastl & Zwicker, and the just-noticeable difference
    assert 0.3 < vacil(35) < vacil(45) < vacil(60)


@pytest.mark.parametrize("bits", [8, 9, 12, 15, 16])
def test_the_lane_transform_matches_numpy(bits):
    points = np.random.default_rng(bits).normal(size=(2**bits, 2, 8)).astype(np.float32)
    wanted = np.fft.ifft(points[:, 0] + 1j * points[:, 1], axis=0, norm="ortho")
    fft = _lane_fft.fft_tables()
    points = points[fft.bit_reversed[: 2**bits] >> (_lane_fft.LARGEST_BITS - bits)]
    _lane_fft.inverse_fft(points, bits, fft.twiddles)
    np.testing.assert_allclose((points[:, 0] + 1j * points[:, 1]) / 2 ** (bits / 2), wanted, atol=1e-5)
