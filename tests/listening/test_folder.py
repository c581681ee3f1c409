"""The sounds of a test, and the choice of them."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from soundq_tf import acoustics, listening_test
from soundq_tf.errors import InputError
from soundq_tf.interior import listening
from soundq_tf.io.recordings import Recording, read_recordings
from soundq_tf.jury.listening import excerpts
from soundq_tf.jury.listening.design import TIRING_MINUTES, Design, plan_trials
from soundq_tf.jury.listening.page import questions


def played_pa(test, file):
    samples, rate_hz = soundfile.read(test.folder / file, always_2d=True)
    return samples.T * test.stimuli["full_scale_pa"][0], rate_hz


def test_with_the_volume_set_each_sound_is_the_recording_itself(noise, tmp_path):
    sounds = [noise("a", 35), noise("b", 84, channels=2), noise("c", 60, rate_hz=44_100)]
    test = listening_test(sounds, tmp_path)
    calibration, rate_hz = played_pa(test, "calibration.wav")
    assert acoustics.laeq(calibration[0], rate_hz) == pytest.approx(60, abs=0.05)
    for sound, file in zip(sounds, test.stimuli["stimulus"], strict=True):
        played, _ = played_pa(test, file)
        step_pa = test.stimuli["full_scale_pa"][0] / 2**23
        assert np.abs(played - sound.pressure_pa)[:, 960:-960].max() <= step_pa
        assert np.abs(played[:, [0, 1, -2, -1]]).max() <= 1e-4 * sound.pressure_pa.std() + step_pa
    assert not (tmp_path / "heard").exists()


def test_an_odd_rate_is_resampled_at_its_level(noise, tmp_path):
    test = listening_test([noise("a", 60, rate_hz=25_600), noise("b", 60, rate_hz=51_200)], tmp_path)
    for played, rate_hz in (played_pa(test, file) for file in test.stimuli["stimulus"]):
        assert (rate_hz, played.std()) == (48_000, pytest.approx(0.02, rel=0.04))


def test_a_long_recording_is_cut_and_the_cut_is_kept_for_training(noise, tmp_path):
    long = noise("../long", 60, duration_s=21)
    test = listening_test([long, noise("short", 60)], tmp_path / "test", duration_s=2)
    assert test.stimuli[["start_s", "duration_s"]].to_numpy().tolist() == [[9.5, 2], [0, 0.5]]
    heard = read_recordings(tmp_path / "test" / "heard", full_scale_pa=1)[0].read()
    np.testing.assert_allclose(heard.pressure_pa, long.pressure_pa[:, 456_000:552_000], atol=1e-6)


def test_a_sound_that_would_clip_is_named_and_all_are_lowered_alike(noise, tmp_path, caplog):
    test = listening_test([noise("calm", 70), noise("bang", 115)], tmp_path)
    assert "bang (" in caplog.text and "calm (" not in caplog.text
    calm, bang = (played_pa(test, file)[0] for file in test.stimuli["stimulus"])
    assert np.abs(bang).max() <= 20
    assert list(test.stimuli["sound"]) == ["calm_lowered.wav", "bang_lowered.wav"]
    assert 20 * np.log10(bang.std() / calm.std()) == pytest.approx(45, abs=0.1)


def test_equal_loudness(noise, tmp_path):
    sounds = [noise("a", 30, smooth=200), noise("b", 60), noise("c", 85, smooth=1)]
    test = listening_test(sounds, tmp_path, equal_loudness=True)
    played = (played_pa(test, file)[0][0] for file in test.stimuli["stimulus"])
    sones = [acoustics.measure(x, 48_000, quantities=["loudness_sone"]).loudness_sone for x in played]
    assert sones == pytest.approx([test.stimuli["loudness_sone"][1]] * 3, rel=0.02)


def test_the_practice_spans_the_range(noise, tmp_path):
    sounds = [noise(f"s{level_db}", level_db) for level_db in (60, 75, 45, 55, 70, 50, 65)]
    stimuli = listening_test(sounds, tmp_path, practice=3).stimuli
    assert set(stimuli["file"][stimuli["practice"]]) == {"s45", "s60", "s75"}


def test_a_second_run_replaces_its_own_files_and_no_others(noise, tmp_path):
    for name in "abc":
        soundfile.write(tmp_path / f"{name}.wav", noise(name, 60).pressure_pa.T, 48_000)
    out = tmp_path / "test"
    page = listening_test(tmp_path, out, full_scale_pa=1).page.read_bytes()
    (out / "answers_Ann.csv").write_text("kept")
    assert listening_test(tmp_path, out, full_scale_pa=1).page.read_bytes() == page
    test = listening_test(tmp_path, out, full_scale_pa=2)
    assert set(out.glob("sounds/*")) == {out / file for file in test.stimuli["stimulus"]}
    assert (len(test.stimuli), (out / "answers_Ann.csv").read_text()) == (3, "kept")
    (out / "index.html").write_text("<p>My own page</p>")
    with pytest.raises(InputError, match="not overwritten"):
        listening_test(tmp_path, out, full_scale_pa=1)


@pytest.mark.parametrize(
    ("second", "keywords", "message"),
    [
        ({"channels": 3}, {}, "Give `channels`"),
        ({"name": "A.wav"}, {}, "could not tell these apart"),
        ({}, {"start_s": 3}, "ends at 0.5 s"),
        ({"level_db": -200}, {"equal_loudness": True}, "silent"),
        ({}, {"attributes": "annoying"}, "`scale=10 1`"),
        ({}, {"scale": (5, 5)}, "worst and the best"),
        ({}, {"pairs": 4}, "needs `method=paired`"),
        ({}, {"run": "RUN"}, "Say how many"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(noise, tmp_path, second, keywords, message):
    with pytest.raises(InputError, match=message):
        listening_test(
            [noise("a", 60), noise(**{"name": "b", "level_db": 60} | second)], tmp_path, **keywords
        )
    assert not any(tmp_path.iterdir())


def test_the_ten_point_scale_has_the_words_of_the_paper():
    spans = [("very dissatisfied", 4), ("slightly dissatisfied", 1), ("basically satisfied", 2)]
    spans += [("very satisfied", 1), ("totally satisfied", 2)]
    assert questions(Design())[0]["words"] == spans
    assert questions(Design(scale=(10, 1)))[0]["words"] == spans[::-1]


@given(st.integers(2, 300), st.floats(0.25, 20))
def test_pairs_link_all_sounds_and_are_cut_back_before_jurors_tire(count, duration_s):
    plan, every = plan_trials(Design(method="paired"), [duration_s] * count), count * (count - 1) // 2
    assert plan.distinct == every or (plan.distinct % count == 0 and 0 < plan.distinct < every)
    assert plan.minutes <= TIRING_MINUTES or plan.distinct <= count
    assert plan.minutes * 60 > 2 * duration_s * (plan.distinct + plan.repeats)


def test_the_choice_covers_the_kinds_skips_faults_and_measures_once(noise, tmp_path, monkeypatch, caplog):
    kinds = {"quiet": (45, 8), "loud": (80, 8), "dull": (62, 200), "hiss": (62, 1)}
    sounds = [noise(f"{k} {n}", db, smooth=smooth) for k, (db, smooth) in kinds.items() for n in range(3)]
    sounds.append(Recording(noise("x", 95).pressure_pa.clip(-1, 1), 48_000, "clipped"))
    chosen = listening_test(sounds, tmp_path, choose=4).stimuli["file"]
    assert {name.split()[0] for name in chosen} == set(kinds)
    assert "not chosen: clipped" in caplog.text
    monkeypatch.setattr(excerpts, "_measure", None)
    monkeypatch.setattr(listening, "_describe", None)
    assert listening_test(sounds, tmp_path, choose=4).stimuli["file"].equals(chosen)


def test_no_tensorflow_is_needed(python):
    loaded = python("-c", "import sys; from soundq_tf import listening_test; print(*sys.modules)").stdout
    assert "tensorflow" not in loaded.split()
