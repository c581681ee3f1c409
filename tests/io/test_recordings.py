import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soxr

from soundq_tf.errors import InputError
from soundq_tf.io import recordings
from soundq_tf.io.recordings import AudioOptions, open_recording, read_recording

UNITY = AudioOptions(full_scale_pa=1)


def level_db(recording):
    return 10 * np.log10(np.mean(recording.pressure_pa**2, axis=1) / 20e-6**2)


@pytest.mark.parametrize(
    ("name", "format", "subtype"),
    [
        ("a.wav", "WAV", "PCM_16"),
        ("a.WAV", "WAV", "PCM_24"),
        ("a.wav", "WAV", "PCM_32"),
        ("a.wav", "WAV", "FLOAT"),
        ("a.wav", "WAVEX", "PCM_24"),
        ("a.wav", "RF64", "PCM_24"),
        ("Tür 1.flac", "FLAC", "PCM_24"),
        ("a.aiff", "AIFF", "PCM_16"),
    ],
)
def test_one_pascal_is_94_db_in_every_sample_format(wav, sine, name, format, subtype):
    recording = read_recording(wav(sine(0.1), name, format=format, subtype=subtype), AudioOptions(10))
    assert level_db(recording) == pytest.approx([93.98], abs=0.01)
    assert recording.notes == ()


def test_a_broadcast_chunk_before_the_samples_changes_nothing(wav, sine, ansys_chunk):
    path = wav(sine(0.1), tail=ansys_chunk((10, "mic", "Pa")))
    data, bext = path.read_bytes(), b"bext" + struct.pack("<I", 603) + bytes(604)
    path.write_bytes(b"RIFF" + struct.pack("<I", len(data) + 604) + data[8:36] + bext + data[36:])
    assert level_db(read_recording(path)) == pytest.approx([93.98], abs=0.01)


def test_float_samples_above_one_are_neither_clipped_nor_called_so(wav, sine):
    recording = read_recording(wav(sine(10), subtype="FLOAT"), UNITY)
    assert level_db(recording) == pytest.approx([113.98], abs=0.01)
    assert recording.notes == ()


def test_without_calibration_the_options_are_named(wav, sine):
    with pytest.raises(InputError, match=r"sound\.wav.*--full-scale-pa.*--calibrator"):
        open_recording(wav(sine()))


def test_an_option_wins_and_says_so_only_if_the_file_disagrees(wav, sine, ansys_chunk):
    path = wav(sine(0.1), tail=ansys_chunk((2, "mic", "Pa")))
    overridden = read_recording(path, AudioOptions(4))
    assert level_db(overridden) - level_db(read_recording(path)) == pytest.approx([6.02], abs=0.01)
    assert "overrides the 2 Pa stored in the file (+6.0 dB)" in overridden.notes[0]
    assert read_recording(path, AudioOptions(2)).notes == ()


def test_a_calibrator_at_minus_23_dbfs_gives_14_2_pa_despite_handling_noise(wav, sine):
    knocks = np.random.default_rng(0).uniform(-0.9, 0.9, 24000)
    take = np.concatenate([np.zeros(9000), sine(0.005, 2), knocks, sine(10 ** (-23 / 20), 1), knocks])
    options = AudioOptions(calibrator=wav(take, "cal.wav"))
    assert read_recording(wav(np.full(99, 0.5)), options).pressure_pa[0, 0] * 2 == pytest.approx(
        14.16, abs=0.01
    )


def test_each_ear_gets_its_own_calibrator_tone(wav, sine):
    left, right, silence = sine(0.1, frequency_hz=251.2), sine(0.2, frequency_hz=251.2), np.zeros(24000)
    calibrator = wav([np.r_[left, silence], np.r_[silence, right]], "cal.wav")
    recording = read_recording(wav([sine(0.1), sine(0.2)]), AudioOptions(None, calibrator, 114))
    assert level_db(recording) == pytest.approx([114, 114], abs=0.01)


def test_a_calibrator_corrects_files_that_each_store_their_own_gain(wav, sine, ansys_chunk):
    calibrator = wav(sine(0.5), "cal.wav", tail=ansys_chunk((1, "", "Pa")))
    path = wav(sine(0.5), tail=ansys_chunk((10, "", "Pa")))
    assert level_db(read_recording(path, AudioOptions(calibrator=calibrator))) == pytest.approx(
        [114], abs=0.01
    )


def test_unusable_calibrators_are_refused(wav, sine):
    noise = np.random.default_rng(0).normal(0, 0.1, 24000)
    for take, cause in [(noise, "no steady tone"), (sine(0.8), "clipped"), ([sine(), noise], "channel 2")]:
        with pytest.raises(InputError, match=cause):
            open_recording(wav([sine(), sine()]), AudioOptions(calibrator=wav(take, f"{cause}.wav")))


def test_engine_speed_is_left_out_by_name_whatever_the_options(wav, sine, ansys_chunk):
    path = wav([sine(), sine()], tail=ansys_chunk((1, "mic", "Pa"), (5000, "engine", "tr/min")))
    for options in (None, UNITY):
        file = open_recording(path, options)
        assert file.channels == ("1",)
        assert "2 (engine) is in tr/min" in file.notes[0]
    with pytest.raises(InputError, match="not sound pressure"):
        open_recording(path, AudioOptions(channels=("2",)))


def test_engine_speed_with_no_unit_is_left_out_unless_asked_for(wav, sine):
    path = wav([sine(), np.linspace(0.2, 0.9, 24000)])
    assert open_recording(path, UNITY).channels == ("1",)
    assert open_recording(path, AudioOptions(1, channels=("2", "1"))).channels == ("2", "1")
    with pytest.raises(InputError, match=r"no channel '3'.*1, 2"):
        open_recording(path, AudioOptions(1, channels=("3",)))


def test_clipping_is_named_but_a_full_scale_peak_is_not(wav, sine):
    (note,) = read_recording(wav([sine(0.7071), sine(1.0)]), UNITY).notes
    assert note.startswith("Channel 2 is clipped")


def test_a_nan_sample_is_named_with_its_time(wav, sine):
    samples = sine()
    samples[12000] = np.nan
    with pytest.raises(InputError, match=r"nan at 0\.250 s"):
        read_recording(wav(samples, subtype="FLOAT"), UNITY)


@pytest.mark.parametrize("format", ["WAV", "RF64", "W64", "AIFF", "FLAC"])
def test_a_truncated_file_is_refused(wav, sine, format):
    path = wav(sine(), format=format)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="truncated"):
        read_recording(path, UNITY)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", b"", "empty"),
        ("a.wav", b"not audio" * 20, "cannot be read as audio"),
        ("a.hdf", b"; Copyright", "HEAD acoustics.*WAV or UFF"),
        ("a.uff", b"nothing", "no complete dataset 58"),
        ("a.mat", b"nothing" * 30, "MATLAB"),
    ],
)
def test_unreadable_files_are_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_recording(tmp_path / name, UNITY)


def test_limits_are_enforced_before_reading(wav, sine, monkeypatch):
    for path, cause in [
        (wav(np.zeros(0), "none.wav"), "no samples"),
        (wav(np.zeros((257, 9)), "wide.wav"), "257 channels"),
        (wav(np.zeros(9), "slow.wav", rate_hz=10), "10 Hz"),
    ]:
        with pytest.raises(InputError, match=cause):
            open_recording(path, UNITY)
    monkeypatch.setattr(recordings, "MAX_SAMPLES_IN_MEMORY", 100)
    with pytest.raises(InputError, match="too long to hold"):
        read_recording(wav(sine()), UNITY)
    monkeypatch.setattr(recordings, "MAX_DURATION_S", 0)
    with pytest.raises(InputError, match="hours"):
        open_recording(wav(sine()), UNITY)


@pytest.mark.parametrize("rate_hz", [25600, 44100, 96000])
def test_streamed_resampling_equals_resampling_at_once(wav, rate_hz):
    noise = np.random.default_rng(0).normal(0, 0.1, (2, round(2.3 * rate_hz)))
    file = open_recording(wav(noise, rate_hz=rate_hz, subtype="DOUBLE"), UNITY)
    blocks = list(file.blocks(0.5, 48000))
    assert [block.shape[1] for block in blocks] == [24000] * 4 + [14400]
    np.testing.assert_allclose(np.hstack(blocks), soxr.resample(noise.T, rate_hz, 48000).T, atol=1e-6)
    np.testing.assert_array_equal(file.read(48000).pressure_pa, np.hstack(blocks))


def test_a_long_recording_streams_in_constant_memory(wav):
    file = open_recording(wav(np.zeros(8000 * 600, np.int16), rate_hz=8000), UNITY)
    tracemalloc.start()
    samples = sum(block.shape[1] for block in file.blocks(1, 16000))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert samples == 16000 * 600
    assert peak_bytes < 2e6


def test_the_reader_imports_nothing_slow():
    modules = "soundq_tf.io.recordings, soundq_tf.io.writing, soundq_tf.jury.scale"
    code = f"import sys, {modules}; print([m for m in ('pandas', 'scipy', 'pyuff') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("name", "options", "rate_hz", "levels_db"),
    [
        ("formats/flute_nonUnitaryCalib.wav", None, 44100, [88.21]),
        ("formats/flute_int24.wav", UNITY, 44100, [82.21]),
        ("formats/trimmed_CT101.wav", UNITY, 48000, [72.91, 73.63]),
        ("formats/Sample_UFF58b_bin.uff", None, 65536, [57.11]),
        ("formats/noise_1Pa_RMS.mat", UNITY, 2048, [93.98]),
        ("car_hvac_jury/audio/carHVAC1.wav", None, 48000, [56.19, 56.69]),
    ],
)
def test_real_files_give_their_known_levels(shared, name, options, rate_hz, levels_db):
    recording = read_recording(shared / "data" / name, options)
    assert recording.sample_rate_hz == rate_hz
    assert level_db(recording) == pytest.approx(levels_db, abs=0.005)


def test_real_ansys_files_match_the_vendors_export_and_lose_their_tacho(shared):
    flute = read_recording(shared / "data/formats/flute_nonUnitaryCalib.wav")
    assert flute.pressure_pa[0, 10000] == pytest.approx(0.061585, abs=1e-6)
    assert open_recording(shared / "data/ansys_cabin/accel_with_rpm.wav").channels == ("1",)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("binary8byte.uff", "in g, not sound pressure"),
        ("non_ascii_header.uff", "not a time signal"),
        ("flute_int24.wav", "no usable calibration"),
    ],
)
def test_real_files_that_cannot_be_measured_are_refused(shared, name, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(shared / "data/formats" / name)
