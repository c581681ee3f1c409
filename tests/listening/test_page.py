"""The whole way in real Chromium: simulated jurors take a test, and their files are judged."""

import itertools
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile

from soundq_tf import acoustics, listening_test, load_predictor
from soundq_tf.cli import main
from soundq_tf.jury.verdict import judge_sheet
from soundq_tf.recipes import interior

NAMES = ["=1+1", "<b>x", "Größe, 2'", *(f"car{n}" for n in range(7))]
LEVELS_DB = 50 + 3 * np.arange(len(NAMES))
JURORS = ["<b>x</b>", "=1+1", 'Zoë "Z", jr']


@pytest.fixture(autouse=True)
def nothing_is_logged_or_fetched(computer):
    yield
    problems, computer.problems[:] = list(computer.problems), []
    assert problems == []
    assert all(url.startswith(("file:", "data:", "blob:")) for url in computer.requests)


@pytest.fixture(scope="module")
def campaign(computer, noise, tmp_path_factory):
    """Three jurors at one computer, who take off a point for each 3 dB. One reloads, and one pauses."""
    folder = tmp_path_factory.mktemp("campaign")
    audio, test, answers = folder / "audio", folder / "a test #1", folder / "answers"
    audio.mkdir()
    for name, level_db in zip(NAMES, LEVELS_DB, strict=True):
        soundfile.write(audio / f"{name}.wav", noise(name, level_db, 1).pressure_pa.T, 48_000, "FLOAT")
    assert main(["listen", str(audio), "--scale", "1", "10", "--full-scale-pa", "1", "--out", str(test)]) == 0
    quietest_db = min(20 * np.log10(soundfile.read(path)[0].std()) for path in test.glob("sounds/*"))

    def opinion(level_db):
        return [9 - round((level_db - quietest_db) / 3)]

    mouse, keys = computer(test), computer(test, keyboard=True)
    mouse.begin(JURORS[0])
    mouse.work(lambda level_db: [9 - opinion(level_db)[0]], trials=4)  # the practice, the wrong way up
    mouse.work(opinion, trials=6)
    mouse.listen()
    mouse.page.locator("input[type=radio]").nth(2).click()
    before = mouse.page.inner_text("body")
    mouse.page.reload()
    reloaded = SimpleNamespace(
        before=before, after=mouse.page.inner_text("body"), chosen=mouse.page.input_value("input:checked")
    )
    mouse.heard.pop()
    mouse.press("Play")
    mouse.page.wait_for_function("() => played.length")
    mouse.work(opinion)
    mouse.save(answers)

    keys.begin(JURORS[1])
    keys.work(opinion, trials=9)
    keys.press("Pause, or change juror")
    keys.save(answers, "Save the answers so far")
    keys.press("Change juror")
    third = SimpleNamespace(start=len(keys.heard))
    keys.begin(JURORS[2])
    keys.work(opinion)
    third.heard = keys.heard[third.start :]
    keys.save(answers)
    keys.press("Next juror")
    keys.sign_in(JURORS[1])
    keys.press("Yes, that is me")
    keys.press("The volume is set")
    keys.page.keyboard.press("Space")
    keys.page.wait_for_function("() => played.length")
    keys.work(opinion)
    keys.save(answers)
    orders = [[files[0] for files in heard] for heard in (mouse.heard, third.heard)]
    return SimpleNamespace(audio=audio, test=test, answers=answers, reloaded=reloaded, orders=orders)


def test_the_jurors_files_give_their_scores(campaign, tmp_path, capsys):
    assert main(["jury", str(campaign.answers), "--out", str(tmp_path), "--report"]) == 0
    assert "Duplicates are left out" in capsys.readouterr().err
    result = judge_sheet(campaign.answers, scale=(1, 10))
    expected = {f"{name}.wav": 10 - n for n, name in enumerate(NAMES)}
    assert dict(zip(result.scores["sound"], result.scores["score"], strict=True)) == expected
    assert set(result.raters["rater"]) == set(JURORS)
    assert list(result.raters["repeat_difference"]) == [0, 0, 0]


@pytest.fixture(scope="module")
def run(campaign, onnx_only):
    """An interior run on the jurors' files, as they lie."""
    folder = campaign.test.parent
    (config := folder / "quick.yaml").write_text("{seeds: 1, folds: 2, networks: []}")
    inputs = "--audio", campaign.audio, "--full-scale-pa", 1, "--ratings", campaign.answers
    with onnx_only():
        assert interior.main(list(map(str, [*inputs, "--config", config, "--out", folder / "run"]))) == 0
    return folder / "run"


def test_the_run_has_learnt_the_jurors_taste(run, noise):
    quiet, loud = (load_predictor(run).rate_recording(noise("new", db, 1))[0].score for db in (56, 71))
    assert (quiet, loud) == (pytest.approx(8, abs=0.7), pytest.approx(3, abs=0.7))


def test_a_target_on_that_run_makes_a_sound_that_the_jurors_would_like_better(run, campaign, tmp_path):
    ours = campaign.audio / "car4.wav"  # They gave it 3, and give a point more for each 3 dB less.
    arguments = ["target", run, ours, "--full-scale-pa", 1, "--score", 6, "--out", tmp_path]
    assert main(list(map(str, arguments))) == 0
    before_db, after_db = (acoustics.laeq(*soundfile.read(path)) for path in (ours, tmp_path / "target.wav"))
    assert pd.read_csv(tmp_path / "changes.csv")["score"].iloc[-1] == pytest.approx(6, abs=0.2)
    assert before_db - after_db == pytest.approx(3 * 3, abs=3)


def test_the_next_test_goes_to_what_the_run_has_not_heard(run, noise, tmp_path):
    known = [noise(f"known {level_db}", level_db, 1) for level_db in range(50, 78, 2)]
    new = [noise(f"new {smooth}", 63, 1, smooth=smooth) for smooth in (1, 40, 400)]
    chosen = listening_test([*known, *new], tmp_path, choose=3, run=run).stimuli["file"]
    assert all(name.startswith("new") for name in chosen)


def test_names_stay_text(campaign):
    assert "<b>x</b>" in campaign.reloaded.after
    tables = [*campaign.answers.iterdir(), campaign.test / "stimuli.csv"]
    cells = {str(cell) for path in tables for cell in pd.read_csv(path).to_numpy().ravel()}
    assert {"'=1+1", "'=1+1.wav"} <= cells
    assert not any(cell.startswith("=") for cell in cells)


def test_a_reload_loses_nothing(campaign):
    assert "Sound 7 of 13" in campaign.reloaded.before
    assert (campaign.reloaded.after, campaign.reloaded.chosen) == (campaign.reloaded.before, "3")


def test_each_juror_has_an_order_of_their_own_with_repeats_and_no_names(campaign):
    first, second = (order[4:] for order in campaign.orders)
    assert first != second
    assert sorted(Counter(first).values()) == [1] * 7 + [2] * 3
    assert all(a != b for a, b in itertools.pairwise(first))
    assert "car1" not in (campaign.test / "index.html").read_text(encoding="utf-8") + "".join(first)


def test_no_answer_is_taken_before_the_sound_has_ended(computer, noise, tmp_path):
    listening_test([noise(name, 60, 8) for name in "ab"], tmp_path, practice=0)
    juror = computer(tmp_path, keyboard=True)
    juror.page.evaluate("audio.defaultPlaybackRate = 0.1")
    juror.begin("hasty")
    juror.press("Begin")
    juror.page.locator("input[type=radio]").first.click(force=True)
    juror.answer(4)
    assert juror.page.locator("input:checked").count() == 0
    assert juror.page.inner_text("#count") == "Sound 1 of 4"


@pytest.mark.parametrize(("method", "keyboard"), [("paired", True), ("graded", False)])
def test_pairs_are_judged_on_each_attribute(computer, noise, tmp_path, method, keyboard):
    sounds = [noise(f"<i>{n}</i>", 55 + 5 * n) for n in range(3)]
    listening_test(sounds, tmp_path, method=method, attributes=["annoying", "quiet"], practice=0, repeats=1)
    last = 1 if method == "paired" else 6
    juror = computer(tmp_path, keyboard)
    for name in "AB":
        juror.begin(name)
        juror.work(lambda a_db, b_db: (0, last) if a_db > b_db else (last, 0))
        juror.save(tmp_path)
        juror.press("Next juror")
    loudest_first = [sound.name for sound in reversed(sounds)]

    def ranked(result):
        return list(result.scores.sort_values("score", ascending=False)["sound"])

    both, alone = judge_sheet(tmp_path).attributes, judge_sheet(tmp_path, attribute="annoying")
    assert ranked(both["annoying"]) == ranked(alone) == loudest_first == ranked(both["quiet"])[::-1]
    assert (alone.scale.worst, alone.scale.best) == (10, 1)
    assert list(alone.raters["repeat_agreement"]) == [1, 1]


def test_a_long_scale_is_a_slider_that_starts_with_no_answer(computer, noise, tmp_path):
    listening_test([noise(name, 60) for name in "ab"], tmp_path, scale=(100, 0), practice=0, repeats=0)
    juror = computer(tmp_path, keyboard=True)
    juror.begin("Ann")
    for key in ("End", "ArrowLeft"):
        juror.listen()
        assert juror.page.is_disabled("#next")
        juror.page.keyboard.press(key)
        juror.answer()
    result = judge_sheet(juror.save(tmp_path))
    assert (sorted(result.scores["score"]), result.scale.worst) == ([49, 100], 100)


@pytest.mark.parametrize(("sounds", "pairs"), [(2, 1), (3, 3), (6, 15), (7, 21), (12, 12), (30, 90)])
def test_a_design_of_pairs_is_balanced(computer, campaign, sounds, pairs):
    page = computer(campaign.test).page
    drawn = page.evaluate(f"cyclicPairs({sounds}, {pairs})")
    page.close()
    assert len({frozenset(pair) for pair in drawn if pair[0] != pair[1]}) == pairs
    as_a, as_b = (np.bincount(side, minlength=sounds) for side in np.transpose(drawn))
    assert np.ptp(as_a + as_b) == 0
    assert np.abs(as_a - as_b).max() <= 1


def test_a_missing_sound_is_said_and_cannot_be_rated(computer, noise, tmp_path):
    for file in listening_test([noise(name, 60) for name in "cd"], tmp_path).stimuli["stimulus"]:
        (tmp_path / file).unlink()
    juror = computer(tmp_path)
    juror.begin("Ann")
    juror.press("Begin")
    juror.page.get_by_text("needs the whole folder").wait_for()
    assert juror.page.locator("fieldset:enabled").count() == 0
    computer.problems[:] = [text for text in computer.problems if "ERR_FILE_NOT_FOUND" not in str(text)]
