import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from soundq_tf.errors import InputError
from soundq_tf.io.formats.ansys import AnsysChannel, parse_calibration
from soundq_tf.io.recordings import AudioOptions, read_recording

SIGNAL = np.sin(np.arange(600) / 3)
LABELS = st.text(st.characters(max_codepoint=255), max_size=12)


def dataset_58(name, unit, quantity=21, rate_hz=48000):
    axes = [(17, "s"), (quantity, unit), (0, "NONE"), (0, "NONE")]
    lines = ["    -1", "    58", *["NONE"] * 5]
    lines.append(f"{1:5}{0:10}{0:5}{0:10} {name:10}{1:10}{0:4} {'NONE':10}{0:10}{0:4}")
    lines.append(f"{2:10}{len(SIGNAL):10}{1:10}{0:13.5E}{1 / rate_hz:13.5E}{0:13.5E}")
    lines += [f"{code:10}{0:5}{0:5}{0:5} {'NONE':20} {label:20}" for code, label in axes]
    lines += ["".join(f"{value:13.5E}" for value in row) for row in SIGNAL.reshape(-1, 6)]
    return "\n".join([*lines, "    -1", ""])


def read_uff(tmp_path, text, options=None):
    (tmp_path / "a.uff").write_text(text)
    return read_recording(tmp_path / "a.uff", options)


@pytest.mark.parametrize("rate_hz", [44100, 48000, 65536, 88200, 96000, 102400])
def test_uff_microphones_are_read_in_pascals_at_their_true_rate(tmp_path, rate_hz):
    sets = [
        ("left", "Pa", 21),
        ("seat", "m/s2", 12),
        ("right", "mPa", 15),
        ("oil", "bar", 15),
        ("tacho", "V", 1),
        ("rail", "V", 12),
    ]
    recording = read_uff(tmp_path, "".join(dataset_58(*entry, rate_hz) for entry in sets))
    assert (recording.channels, recording.sample_rate_hz) == (("left", "right"), rate_hz)
    np.testing.assert_allclose(recording.pressure_pa, [SIGNAL, SIGNAL / 1000], rtol=1e-5)
    assert all(name in " ".join(recording.notes) for name in ("seat", "oil", "tacho", "rail"))


def test_uff_channels_in_volts_are_told_apart_by_type_and_name(tmp_path):
    text = dataset_58("mic", "V", 1) + dataset_58("rail", "V", 12) + dataset_58("tacho", "V", 1)
    recording = read_uff(tmp_path, text, AudioOptions(1))
    assert recording.channels == ("mic",)
    assert "--channels 3 reads it" in recording.notes[1]
    assert read_uff(tmp_path, text, AudioOptions(1, channels=("3",))).channels == ("tacho",)


def test_a_matlab_matrix_loses_its_time_axis_and_engine_speed(tmp_path):
    savemat(tmp_path / "a.mat", {"data": np.c_[np.arange(600) / 2000, SIGNAL, SIGNAL + 900], "fs": 2000})
    np.testing.assert_array_equal(read_recording(tmp_path / "a.mat", AudioOptions(1)).pressure_pa, [SIGNAL])


def test_uff_follows_its_system_of_units_and_refuses_a_label_against_it(tmp_path):
    millimetres = (
        f"    -1\n   164\n{5:10}{'mm (milli newton)':20}{2:10}\n{1e3:25.17E}{1e3:25.17E}{1:25.17E}\n"
    )
    millimetres += f"{273.15:25.17E}\n    -1\n"
    recording = read_uff(tmp_path, millimetres + dataset_58("mic", "NONE"))
    np.testing.assert_allclose(recording.pressure_pa[0], 1000 * SIGNAL, rtol=1e-5)
    with pytest.raises(InputError, match="no usable calibration"):
        read_uff(tmp_path, millimetres + dataset_58("mic", "Pa"))


def test_uff_channels_at_different_rates_must_be_chosen(tmp_path):
    text = dataset_58("left", "Pa") + dataset_58("right", "Pa", rate_hz=25600)
    with pytest.raises(InputError, match=r"25600 Hz.*--channels"):
        read_uff(tmp_path, text)
    assert read_uff(tmp_path, text, AudioOptions(channels=("RIGHT",))).sample_rate_hz == 25600


@pytest.mark.parametrize("whole_sets", [0, 1])
def test_a_truncated_uff_is_refused(tmp_path, whole_sets):
    with pytest.raises(InputError, match="truncated"):
        read_uff(tmp_path, dataset_58("left", "Pa") * whole_sets + dataset_58("right", "Pa")[:3000])


@pytest.mark.parametrize(
    "variables",
    [
        {"y": np.c_[SIGNAL, SIGNAL], "Fs": 8000, "unit": "Pa"},
        {"run": {"pressure_pa": [SIGNAL, SIGNAL], "t": np.arange(600) / 8000, "rpm": SIGNAL + 900}},
    ],
)
def test_matlab_signals_either_way_round_or_in_a_struct(tmp_path, variables):
    savemat(tmp_path / "a.mat", variables)
    recording = read_recording(tmp_path / "a.mat")
    assert recording.sample_rate_hz == 8000
    np.testing.assert_array_equal(recording.pressure_pa, [SIGNAL, SIGNAL])


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"y": SIGNAL}, "no sample rate"),
        ({"y": SIGNAL, "fs": 8000}, "--full-scale-pa"),
        ({"y": SIGNAL, "z": SIGNAL, "fs": 8000}, r"--channels, from: 1 \(y\), 2 \(z\)"),
    ],
)
def test_matlab_files_that_leave_something_open_are_refused(tmp_path, variables, cause):
    savemat(tmp_path / "a.mat", variables)
    with pytest.raises(InputError, match=cause):
        read_recording(tmp_path / "a.mat")


@given(st.lists(st.tuples(st.floats(0.125, 1e4, width=32), LABELS, LABELS), min_size=1, max_size=4))
def test_any_calibration_chunk_is_read_back(ansys_chunk, channels):
    assert parse_calibration(ansys_chunk(*channels), len(channels)) == [AnsysChannel(*c) for c in channels]
    assert parse_calibration(ansys_chunk(*channels), len(channels) + 1) == []


@settings(max_examples=300)
@given(st.integers(0, 90), st.integers(0, 90), st.binary(max_size=8))
def test_a_damaged_chunk_gives_usable_gains_or_none(ansys_chunk, start, length, junk):
    chunk = ansys_chunk((1.5, "left", "Pa"), (2.5, "right", "Pa"))
    found = parse_calibration(chunk[:start] + junk + chunk[start + length :], 2)
    assert len(found) in (0, 2)
    assert all(np.isfinite(channel.gain) and channel.gain for channel in found)
