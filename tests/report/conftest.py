import base64
import shutil
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

_READ = """async () => {
    const all = (selector, root = document) => [...root.querySelectorAll(selector)];
    const titled = (tag, read) => Object.fromEntries(
        all(`figure:has(${tag})`).map(f => [f.querySelector("h3").firstChild.data.trim(), read(f)]));
    await Promise.all(all("img").map(image => image.decode()));
    await Promise.all(all("audio").map(audio => audio.readyState || new Promise(
        (resolve, reject) => { audio.onloadedmetadata = resolve; audio.onerror = reject; })));
    return {
        opening: document.querySelector("header").innerText,
        text: document.body.innerText,
        charts: titled("img", f => f.querySelector("img").src),
        tables: titled("table", f => all("tbody tr", f).map(r => [...r.cells].map(c => c.innerText.trim()))),
        players_s: all("audio").map(audio => audio.duration),
        uncaptioned: all("figure:has(img):not(:has(figcaption p))").length,
        overflow: document.documentElement.scrollWidth - innerWidth,
    };
}"""


@dataclass(frozen=True)
class Seen:
    """What a browser shows. ``charts`` holds the texts in each figure and ``tables`` the rows, by title."""

    opening: str
    text: str
    charts: dict[str, list[str]]
    tables: dict[str, list[list[str]]]
    players_s: list[float]


def _texts(source):
    svg = ElementTree.fromstring(base64.b64decode(source.partition(",")[2]))
    return [element.text for element in svg.findall(".//{*}text")]


@pytest.fixture(scope="module")
def visit():
    """Open a page offline in headless Chromium, at laptop width. It must load cleanly, and alone."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on the PATH")

    def open_page(path):
        problems, requests = [], []
        page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        found = page.evaluate(_READ)
        page.close()
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert problems == []
        assert (found.pop("overflow"), found.pop("uncaptioned")) == (0, 0)
        return Seen(**found | {"charts": {title: _texts(svg) for title, svg in found["charts"].items()}})

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield open_page
