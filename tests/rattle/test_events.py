"""When each rattle happens, how loud it is and where: ``--events`` and ``--timeline``."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import soundq_tf as sq
from soundq_tf import acoustics, cli
from soundq_tf.features.rattle_bands import SHORT_S, BandPowers
from soundq_tf.rattle.onsets import Activity
from soundq_tf.simulate.background import simulate_background

RATE_HZ = 48_000
TIME_S = np.arange(6 * RATE_HZ) / RATE_HZ
NOISE, RINGING = np.random.default_rng(0).standard_normal((2, len(TIME_S)))
HALL_PA = 0.002 * NOISE


def knocks(*times_s):
    return sum(
        0.04 * RINGING * (start_s <= TIME_S) * np.exp(-np.abs(TIME_S - start_s) / 0.012)
        for start_s in times_s
    )


def spans_s(pressure_pa):
    powers = BandPowers.of(acoustics.high_pass(pressure_pa, RATE_HZ), RATE_HZ, "free")
    return np.reshape(Activity.of(powers, 300).spans(), (-1, 2)) * SHORT_S


@pytest.mark.parametrize("hall_pa", [HALL_PA, 0], ids=["in noise", "in digital silence"])
def test_knocks_are_found_one_by_one_up_to_both_ends(hall_pa):
    times_s = [0.1, 2, 2.12, 2.24, 5.9]
    starts_s, ends_s = spans_s(knocks(*times_s) + hall_pa).T
    assert starts_s == pytest.approx(times_s, abs=0.012)
    assert (starts_s + 0.02 < ends_s).all()
    assert (ends_s < starts_s + 0.25).all()


def test_a_recording_that_starts_in_the_midst_of_a_rumble_has_no_event():
    assert not len(spans_s(HALL_PA + 0.3 * np.cos(2 * np.pi * 35 * TIME_S)))


def test_a_tick_that_shows_in_empty_bands_but_hardly_adds_loudness_is_no_event():
    hall_pa = 0.1 * np.convolve(NOISE, np.hanning(30) / 15, "same") + 0.2 * HALL_PA
    tick_pa = acoustics.high_pass(knocks(3), RATE_HZ, 8000)
    assert [len(spans_s(hall_pa + gain * tick_pa)) for gain in (0.04, 1)] == [0, 1]


def test_a_clatter_is_listed_impact_by_impact():
    times_s = 0.2 + np.cumsum(np.random.default_rng(0).uniform(0.07, 0.2, 40))
    assert spans_s(knocks(*times_s) + HALL_PA)[:, 0] == pytest.approx(times_s, abs=0.012)


def test_a_squeak_that_swells_is_one_event():
    squeak_pa = 0.02 * np.sin(2 * np.pi * 2500 * TIME_S) * np.exp(-(((TIME_S - 3) / 0.25) ** 2))
    ((start_s, end_s),) = spans_s(squeak_pa + HALL_PA)
    assert 2.3 < start_s < 2.9 < 3.2 < end_s < 3.7


@pytest.mark.parametrize("colour", ["white", "brown", "machinery"])
def test_a_hall_that_grows_louder_is_no_event(colour):
    hall_pa = 0.01 * simulate_background(np.random.default_rng(1), colour, len(TIME_S))
    assert not len(spans_s(hall_pa * 10 ** (1.5 * TIME_S / 20)))


@pytest.fixture(scope="module")
def seat(tmp_path_factory):
    """A knock at 1 s near the first microphone, and one at 4 s near the second."""
    path = tmp_path_factory.mktemp("knocks") / "seat.wav"
    pressure_pa = np.array([[1, 0.3], [0.3, 1]]) @ [knocks(1), knocks(4)] + [HALL_PA, HALL_PA[::-1]]
    soundfile.write(path, pressure_pa.T, RATE_HZ, "FLOAT")
    return path


@pytest.fixture
def predict(folder, tmp_path):
    def run(path, *options):
        out = tmp_path / "out.csv"
        assert (
            cli.main(["predict", str(folder), str(path), "--full-scale-pa=1", f"--out={out}", *options]) == 0
        )
        return pd.read_csv(out)

    return run


def test_an_event_has_its_time_its_loudness_without_the_hall_and_its_strongest_microphone(
    folder, seat, predict
):
    events = predict(seat, "--events")
    assert list(events)[:5] == ["file", "channel", "start_s", "end_s", "peak_sone"]
    assert (events.channel.tolist(), events.next_channel.tolist()) == ([1, 2], [2, 1])
    assert events.start_s.tolist() == pytest.approx([1, 4], abs=0.012)
    peaks = [acoustics.loudness(acoustics.high_pass(knocks(s), RATE_HZ), RATE_HZ).exceeded(0) for s in (1, 4)]
    assert events.peak_sone.tolist() == pytest.approx(peaks, rel=0.1)
    assert (events.next_sone < events.peak_sone).all()
    called = sq.load_predictor(folder).rate_all(sq.read_recordings(seat, full_scale_pa=1), events=True)
    assert called.peak_sone.tolist() == pytest.approx(events.peak_sone.tolist(), rel=1e-4)


def test_the_timeline_follows_each_microphone_and_a_background_takes_the_hall_out(seat, predict, tmp_path):
    soundfile.write(tmp_path / "rest.wav", 0.002 * RINGING.reshape(-1, 2), RATE_HZ, "FLOAT")
    rows = predict(seat, "--timeline", f"--background={tmp_path / 'rest.wav'}")
    assert rows.time_s.tolist() == pytest.approx([*np.arange(60) / 10] * 2)
    loudest = rows.loc[rows.groupby("channel").loudness_sone.idxmax()]
    assert loudest[["time_s", "strongest_channel"]].to_numpy().tolist() == [[1, 1], [4, 2]]
    assert rows.loudness_sone.median() < 0.25 * rows.measured_sone.median()


def test_a_quiet_seat_gives_a_table_with_no_rows_and_a_dead_microphone_is_named(predict, tmp_path, capsys):
    soundfile.write(tmp_path / "quiet.wav", np.column_stack([HALL_PA, 0 * HALL_PA]), RATE_HZ, "FLOAT")
    events = predict(tmp_path / "quiet.wav", "--events")
    assert events.empty
    assert "start_s" in events
    assert "channel 2 is dead" in capsys.readouterr().err


@pytest.mark.parametrize("other", ["--timeline", "--limit-sone=4"])
def test_events_do_not_go_with_another_table(folder, seat, other):
    assert cli.main(["predict", str(folder), str(seat), "--full-scale-pa=1", "--events", other]) == 2
