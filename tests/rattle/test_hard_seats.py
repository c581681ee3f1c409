"""Seats, halls and microphones that invite a wrong verdict, on a new run and on one of format 1."""

import functools

import numpy as np
import pandas as pd
import pytest
import soundfile

from soundq_tf import acoustics, cli
from soundq_tf.deploy import load_predictor
from soundq_tf.errors import InputError
from soundq_tf.io.recordings import Recording
from soundq_tf.simulate.background import simulate_hall
from soundq_tf.simulate.signals import at_level, resonance, shaped_noise

RATE_HZ, LIMIT_SONE, SEATS = 48_000, 4, 6
TIME_S = np.arange(2 * RATE_HZ) / RATE_HZ


@pytest.fixture(scope="module")
def predictor(folder):
    loaded = load_predictor(folder)
    loaded.limit_sone = LIMIT_SONE
    return loaded


def heard(pressure_pa):
    return acoustics.high_pass(pressure_pa, RATE_HZ)


def n10(pressure_pa):
    return acoustics.loudness(heard(pressure_pa), RATE_HZ).exceeded(10)


def at_n10(sound, sone):
    pressure_pa = 0.005 * sound / heard(sound).std()
    for _ in range(2):
        pressure_pa = pressure_pa * (sone / n10(pressure_pa)) ** 1.6
    return pressure_pa


def hiss(random):
    return shaped_noise(random, len(TIME_S), lambda hz: resonance(hz, random.uniform(1000, 5000), 1))


def whine(random):
    return np.sin(2 * np.pi * random.uniform(400, 1200) * np.arange(1, 4)[:, None] * TIME_S).sum(axis=0)


def fan(random):
    return simulate_hall(random, "machinery", len(TIME_S))[0]


def rattle(random, per_s=6):
    strikes = np.r_[-1, np.sort(random.uniform(0, TIME_S[-1], round(per_s * TIME_S[-1])))]
    return hiss(random) * np.exp(-(TIME_S - strikes[np.searchsorted(strikes, TIME_S) - 1]) / 0.008)


def dense_rattle(random):
    return rattle(random, random.uniform(60, 200))


def with_light_rattle(steady):
    def make(random):
        sound, light = steady(random), rattle(random)
        return sound / heard(sound).std() + 0.5 * light / light.std()

    return make


STEADY = {"hiss": with_light_rattle(hiss), "fan": with_light_rattle(fan), "whine": with_light_rattle(whine)}


@functools.cache
def in_hall(make, seed, sone=None, snr_db=15):
    """Give a seat's true N10, the seat, the hall during the test, and the hall at another time."""
    random = np.random.default_rng(seed)
    seat_pa = at_n10(make(random), sone or random.uniform(4.4, 7))
    during, at_rest = simulate_hall(random, "pink", len(TIME_S))
    gain = heard(seat_pa).std() / heard(during).std() / 10 ** (snr_db / 20)
    return n10(seat_pa), seat_pa, gain * during, gain * at_rest


@pytest.mark.parametrize("kind", STEADY)
def test_a_seats_own_steady_sound_never_passes_and_counts_with_a_background(predictor, kind):
    for seed in range(SEATS):
        truth_sone, seat_pa, hall_pa, at_rest_pa = in_hall(STEADY[kind], seed)
        alone, settled = (predictor.rate(seat_pa + hall_pa, RATE_HZ, b) for b in (None, at_rest_pa))
        for rating in (alone, settled):
            assert rating.verdict != "pass"
            assert rating.low <= truth_sone <= rating.high
        assert alone.high >= alone.measured_sone
        assert "`background`" in alone.why
        assert settled.n10_sone == pytest.approx(truth_sone, rel=0.1)
        assert settled.verdict == "fail" or truth_sone < 5.5


def test_a_real_fan_under_a_light_rattle_does_not_pass(predictor, shared):
    samples, rate_hz = soundfile.read(shared / "data" / "ansys_cabin" / "Fan.wav")
    real = Recording(samples, rate_hz).read(RATE_HZ).pressure_pa[0, : len(TIME_S)]
    for seed in range(3):
        truth_sone, seat_pa, hall_pa, _ = in_hall(with_light_rattle(lambda _: real), seed)
        rating = predictor.rate(seat_pa + hall_pa, RATE_HZ)
        assert rating.verdict != "pass"
        assert rating.low <= truth_sone <= rating.high


@pytest.mark.parametrize(("make", "step_db"), [(dense_rattle, 0), (rattle, 12)])
def test_a_dense_rattle_or_a_stepping_hall_is_in_its_interval_or_not_familiar(predictor, make, step_db):
    honest = []
    for seed in range(10):
        truth_sone, seat_pa, hall_pa, _ = in_hall(make, seed)
        rating = predictor.rate(seat_pa + hall_pa * 10 ** (step_db * (TIME_S > 1) / 20), RATE_HZ)
        honest.append(rating.low <= truth_sone <= rating.high or not rating.familiar)
    assert sum(honest) >= 9


def test_a_good_seat_in_a_hall_at_the_limit_passes_only_with_its_background(predictor):
    for seed in range(3):
        truth_sone, seat_pa, hall_pa, at_rest_pa = in_hall(rattle, seed, 1.8)
        gain = at_n10(hall_pa, 3.9).std() / hall_pa.std()
        assert predictor.rate(seat_pa + gain * hall_pa, RATE_HZ).verdict == "retest"
        rating = predictor.rate(seat_pa + gain * hall_pa, RATE_HZ, background=gain * at_rest_pa)
        assert (rating.verdict, rating.familiar) == ("pass", True)
        assert rating.low <= truth_sone <= rating.high


@pytest.mark.parametrize(
    ("wrong", "why"),
    [
        (lambda noisy, at_rest: 10 * at_rest, "louder than the recording"),
        (lambda noisy, at_rest: at_rest / 2.5, "has its spectrum"),
        (lambda noisy, at_rest: noisy, "this same recording"),
        (lambda noisy, at_rest: 0 * at_rest, "in the background, channel 1 is dead"),
        (lambda noisy, at_rest: at_rest + noisy.std() * np.sin(2 * np.pi * 8000 * TIME_S), "at 8000 Hz"),
    ],
)
def test_a_background_that_does_not_fit_is_noticed(predictor, wrong, why):
    _, seat_pa, hall_pa, at_rest_pa = in_hall(STEADY["whine"], 0, 4.5, 5)
    rating = predictor.rate(seat_pa + hall_pa, RATE_HZ, wrong(seat_pa + hall_pa, at_rest_pa))
    assert why in rating.why
    assert (rating.verdict != "pass", rating.familiar) == (True, False)


def test_a_background_takes_the_halls_own_clatter_off_even_if_it_is_too_loud_to_subtract(predictor):
    for seed in range(3):
        truth_sone, seat_pa, hall_pa, at_rest_pa = in_hall(rattle, seed)
        clatter = rattle(np.random.default_rng(9), 12)
        during = clatter * (seat_pa.std() / clatter.std())
        later = np.roll(during, RATE_HZ)
        noisy_pa = seat_pa + hall_pa + during
        alone, fitting, loud = (
            predictor.rate(noisy_pa, RATE_HZ, background).n10_sone - truth_sone
            for background in (None, at_rest_pa + later, 3 * (at_rest_pa + later))
        )
        assert max(abs(fitting), abs(loud)) < alone


def test_a_background_must_have_the_same_channels(predictor):
    _, seat_pa, _, at_rest_pa = in_hall(rattle, 0)
    with pytest.raises(InputError, match="same microphones"):
        predictor.rate_recording(Recording([seat_pa, seat_pa], RATE_HZ), Recording(at_rest_pa, RATE_HZ))


def test_a_faulty_microphone_never_passes_and_its_cause_is_in_the_file(folder, tmp_path):
    random = np.random.default_rng(0)
    noisy_pa = np.add(*in_hall(rattle, 0)[1:3])
    faulty = {
        "clipped": noisy_pa.clip(-1.5 * noisy_pa.std(), 1.5 * noisy_pa.std()),
        "dead_bits": random.integers(-1, 2, len(TIME_S)) * 20 / 2**15,
        "dead_hiss": at_level(random.standard_normal(len(TIME_S)), 5),
        "dead_silent": 0 * TIME_S,
        "stuck": 0 * TIME_S + 0.3,
    }
    for name, pressure_pa in faulty.items():
        soundfile.write(tmp_path / f"{name}.wav", pressure_pa, RATE_HZ, "FLOAT")
    options = ["--full-scale-pa=1", f"--limit-sone={LIMIT_SONE}", f"--out={tmp_path / 'out.csv'}"]
    assert cli.main(["predict", str(folder), *(str(tmp_path / f"{n}.wav") for n in faulty), *options]) == 0
    rows = pd.read_csv(tmp_path / "out.csv")
    assert rows.verdict.tolist() == rows.seat_verdict.tolist() == ["retest"] * len(faulty)
    assert all(row.file.removesuffix(".wav").split("_")[0] in row.cause for row in rows.itertuples())


def test_a_burst_too_brief_for_n10_is_shown_with_its_peak(predictor):
    random = np.random.default_rng(0)
    burst_pa = at_n10(rattle(random, 30)[: round(1.5 * RATE_HZ)], 15)
    pressure_pa = at_level(random.standard_normal(20 * RATE_HZ), 35)
    pressure_pa[8 * RATE_HZ :][: len(burst_pa)] += burst_pa
    rating = predictor.rate(pressure_pa, RATE_HZ)
    assert rating.measured_sone < LIMIT_SONE
    assert rating.peak_sone == pytest.approx(
        acoustics.loudness(heard(burst_pa), RATE_HZ).exceeded(0), rel=0.05
    )
    assert 8 < rating.peak_s < 9.6
    assert f"a burst reaches {rating.peak_sone:.1f} sone" in rating.why
    assert "nothing stands out" not in rating.why


def test_the_command_takes_a_background_and_gives_each_seat_its_worst_verdict(folder, tmp_path):
    _, good_pa, hall_pa, at_rest_pa = in_hall(rattle, 0, 1.8)
    gain, bad_pa = at_n10(hall_pa, 3.9).std() / hall_pa.std(), in_hall(rattle, 1, 12)[1]
    seats = {"seat1_mic1": good_pa, "seat1_mic2": bad_pa, "seat2_mic1": good_pa, "seat3_mic1": good_pa}
    (line := tmp_path / "line").mkdir()
    for name, seat_pa in seats.items():
        soundfile.write(line / f"{name}.wav", seat_pa + gain * hall_pa, RATE_HZ, "FLOAT")
    soundfile.write(line / "rest.wav", gain * at_rest_pa, RATE_HZ, "FLOAT")
    (line / "seat3_mic2.wav").write_text("not sound")
    command = [
        "predict",
        str(folder),
        str(line),
        "--full-scale-pa=1",
        "--limit-sone=4",
        f"--out={tmp_path}/o.csv",
    ]

    assert cli.main([*command, f"--background={line / 'rest.wav'}"]) == 2
    rows = pd.read_csv(tmp_path / "o.csv")
    assert rows.verdict.tolist() == ["pass", "fail", "pass", "pass"]
    assert rows.seat_verdict.tolist() == ["fail", "fail", "pass", "retest"]
    assert cli.main(command) == 2
    assert "give --background" in pd.read_csv(tmp_path / "o.csv", index_col="file").why["seat2_mic1.wav"]


def test_a_run_notices_that_the_features_have_changed(folder, monkeypatch):
    from soundq_tf.features import rattle as features
    from soundq_tf.rattle import probe

    monkeypatch.setattr(probe, "probe_values", probe.probe_values.__wrapped__)
    seat_pa = in_hall(rattle, 0)[1]
    assert load_predictor(folder).rate(seat_pa, RATE_HZ).n10_sone > 0
    monkeypatch.setattr(features, "_FLOOR_PERCENT", 25)
    with pytest.raises(InputError, match="trained on other features"):
        load_predictor(folder).rate(seat_pa, RATE_HZ)
