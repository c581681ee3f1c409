"""Simulated jurors at a real browser, and the files that such jurors save."""

import csv
import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pytest
import soundfile
from playwright.sync_api import sync_playwright

from soundq_tf.io.recordings import Recording

# Jurors listen at this speed. The page waits for the end of the sound, and not for a clock.
_HURRY = (
    "addEventListener('DOMContentLoaded', () => { document.querySelector('audio').defaultPlaybackRate = 16 })"
)


class Juror:
    """Sits at a tab, and knows a sound only by the samples that the page plays."""

    def __init__(self, page, keyboard):
        self.page, self.keyboard, self.heard = page, keyboard, []

    def press(self, label):
        button = self.page.get_by_role("button", name=label, exact=True)
        if not self.keyboard:
            return button.click()
        for _ in range(8):
            if button.evaluate("button => button === document.activeElement"):
                return self.page.keyboard.press("Enter")
            self.page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {label}")

    def sign_in(self, name):
        self.page.bring_to_front()  # A tab behind another draws once a second, and each click waits for that.
        self.page.keyboard.type(name)
        self.press("Start")

    def begin(self, name):
        self.sign_in(name)
        self.press("The volume is set")

    def listen(self):
        """Wait until the page takes an answer, and give the level of each sound of the trial in dBFS."""
        if self.page.locator("#briefing").is_visible():
            self.press("Begin")
        # A locator would wait in ever longer steps.
        self.page.wait_for_function("() => document.querySelector('fieldset:enabled')", polling=10)
        files = self.page.evaluate("played.splice(0)")[-self.page.locator(".player").count() :]
        self.heard.append(files)
        return [20 * np.log10(soundfile.read(url2pathname(urlparse(f).path))[0].std()) for f in files]

    def answer(self, *places):
        """Choose the button at each of these places from the left, one for each question, and go on."""
        for question, place in enumerate(places):
            if self.keyboard:
                self.page.keyboard.press(str((place + 1) % 10))
            else:
                self.page.locator("fieldset").nth(question).locator("input").nth(place).click()
        self.page.keyboard.press("Enter") if self.keyboard else self.press("Next")

    def work(self, opinion, trials=np.inf):
        """Answer by ``opinion(*levels_db)``, for so many trials or to the end."""
        while trials and not self.page.locator("#finished").is_visible():
            self.answer(*opinion(*self.listen()))
            trials -= 1

    def save(self, folder, button="Save my answers"):
        with self.page.expect_download() as saving:
            self.press(button)
        path = Path(folder, saving.value.suggested_filename)
        path = path.with_stem(f"{path.stem} (1)") if path.exists() else path
        saving.value.save_as(path)
        return path


@pytest.fixture(scope="module")
def computer():
    """Give a function that opens a test offline. Its tabs share one browser's storage, as on one computer."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    problems, requests = [], []

    def sit(test, keyboard=False):
        page = context.new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path(test, "index.html").as_uri())
        return Juror(page, keyboard)

    options = {"executable_path": chromium, "args": ["--disable-audio-output"]}
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as browser:
        context = browser.new_context(viewport={"width": 1280, "height": 800}, offline=True)
        context.add_init_script(_HURRY)
        context.add_init_script(
            "played = []; addEventListener('ended', e => played.push(e.target.src), true)"
        )
        sit.problems, sit.requests = problems, requests
        yield sit


@pytest.fixture(scope="session")
def noise():
    """Make a recording of noise at a level in dB. It is duller, the more samples ``smooth`` averages."""

    def make(name, level_db, duration_s=0.5, rate_hz=48_000, channels=1, smooth=8):
        random = np.random.default_rng(list(name.encode()))
        white = random.standard_normal((channels, round(duration_s * rate_hz)))
        sound = np.array([np.convolve(ear, np.ones(smooth), "same") for ear in white])
        return Recording(sound / sound.std() * 20e-6 * 10 ** (level_db / 20), rate_hz, name)

    return make


@pytest.fixture
def save_answers(tmp_path):
    """Write a juror's file as the page does, into ``tmp_path``."""

    def save(file, rater, scores, test="t1", sitting=None, trials=None, delimiter=","):
        path = tmp_path / file
        path.parent.mkdir(exist_ok=True)
        with path.open("w", encoding="utf-8-sig", newline="") as out:
            writer = csv.writer(out, delimiter=delimiter)
            writer.writerow("rater sound attribute score worst best trial trials test sitting".split())  # noqa: SIM905
            for n, score in enumerate(scores):
                progress = n + 1, trials or len(scores)
                writer.writerow([rater, f"T{n % 5}.wav", "", score, 1, 10, *progress, test, sitting or rater])
        return path

    return save
