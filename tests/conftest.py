import base64
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from hypothesis import settings

from soundq_tf.features.runtime import start_tensorflow

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime themselves

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

_WITHOUT_TENSORFLOW = {"acoustics", "analysis", "cli", "io", "jury", "listening"}
_RUNS = ("audio_run", "interior_run")


def pytest_collect_file(file_path):
    """TensorFlow must be set up before a test module imports it."""
    if file_path.name.startswith("test_") and file_path.parent.name not in _WITHOUT_TENSORFLOW:
        start_tensorflow()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With ``-n``, the tests that share a trained run stay in one process, and so do those of one file."""
    runs = {item.path: run for item in items for run in _RUNS if run in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(runs.get(item.path, item.path.stem)))


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the repository, which is not ours to redistribute."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keep the tests out of the user's cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def python():
    """Run the interpreter in a new process, from a folder that is not the repository."""

    def run(*arguments, status=0):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=Path(os.environ["XDG_CACHE_HOME"]))
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def interior_files(tmp_path_factory, own_cache):
    """Three simulated vehicles as a lab's files, and the recipe's options for them."""
    from soundq_tf.evaluation.workspace import Workspace
    from soundq_tf.interior.example import write_example

    folder = tmp_path_factory.mktemp("fleet")
    files = write_example(folder, Workspace(), vehicles=3, seed=5)
    config = folder / "tiny.yaml"
    config.write_text("seeds: 2\nnetwork: {filters: [4, 4, 4], lstm_units: 4, min_steps: 10, epochs: 1}\n")
    options = ["--audio", files.audio, "--ratings", files.ratings, "--groups", files.groups]
    calibrator = files.audio_options.calibrator
    options += ["--calibrator", calibrator, "--scale", 1, 10, "--target-score", 7, "--config", config]
    return SimpleNamespace(
        **vars(files), calibrator=calibrator, config=config, options=list(map(str, options))
    )


@pytest.fixture(scope="session")
def interior_run(interior_files, python, tmp_path_factory):
    """A finished run with a compact model, and a tiny CNN-BiLSTM beside the default. Do not change it."""
    folder = tmp_path_factory.mktemp("interior") / "run"
    python("-m", "soundq_tf.recipes.interior", *interior_files.options, "--compact", "--out", folder)
    return folder


@pytest.fixture(scope="session")
def onnx_only():
    """Within this block, an interior run leaves out all exports but ONNX and, unless asked, its page."""
    from soundq_tf.deploy import export
    from soundq_tf.interior.report import InteriorReport

    def export_model(model, folder, checks):
        export.export_onnx(model, folder / "model.onnx", checks.about)
        return {}

    @contextmanager
    def block(page=False):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(export, "export_model", export_model)
            if not page:
                patch.setattr(InteriorReport, "write", lambda *_: None)
            yield

    return block


_READ = """async () => {
    const all = (selector, root = document) => [...root.querySelectorAll(selector)];
    const titled = (tag, read) => Object.fromEntries(
        all(`figure:has(${tag})`).map(f => [f.querySelector("h3").firstChild.data.trim(), read(f)]));
    await Promise.all(all("img").map(image => image.decode()));
    await Promise.all(all("audio").map(audio => audio.readyState || new Promise(
        (resolve, reject) => { audio.onloadedmetadata = resolve; audio.onerror = reject; })));
    return {
        opening: document.querySelector("header").innerText,
        headings: all("h2").map(heading => heading.innerText),
        text: document.body.innerText,
        charts: titled("img", f => f.querySelector("img").src),
        tables: titled("table", f => all("tbody tr", f).map(r => [...r.cells].map(c => c.innerText.trim()))),
        players_s: all("audio").map(audio => audio.duration),
        uncaptioned: all("figure:has(img):not(:has(figcaption p))").length,
        unsaveable: all("figure:has(img):not(:has(a[download]))").length,
        overflow: document.documentElement.scrollWidth - innerWidth,
    };
}"""


@dataclass(frozen=True)
class Seen:
    """What a browser shows. ``charts`` holds the texts in each figure and ``tables`` the rows, by title."""

    opening: str
    headings: list[str]
    text: str
    charts: dict[str, list[str]]
    tables: dict[str, list[list[str]]]
    players_s: list[float]


def _texts(source):
    svg = ElementTree.fromstring(base64.b64decode(source.partition(",")[2]))
    return [element.text for element in svg.findall(".//{*}text")]


@pytest.fixture(scope="module")
def visit():
    """Open a page offline in headless Chromium, at laptop width. It must load cleanly, and alone.

    With ``save_in``, each figure's link is clicked, and its file put into that folder.
    """
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on the PATH")

    def open_page(path, save_in=None):
        problems, requests = [], []
        page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        found = page.evaluate(_READ)
        for link in page.locator("a[download]").all() if save_in else ():
            with page.expect_download() as download:
                link.click()
            download.value.save_as(save_in / download.value.suggested_filename)
        page.close()
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert problems == []
        assert (found.pop("overflow"), found.pop("uncaptioned"), found.pop("unsaveable")) == (0, 0, 0)
        return Seen(**found | {"charts": {title: _texts(svg) for title, svg in found["charts"].items()}})

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield open_page
