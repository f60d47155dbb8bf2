"""Writes the HTML report, and reads its parts in a browser."""
import json

import pytest

from support.harness import FIXTURES, tracemark
from support.synthetic import START, TextTrace

STALLS, GAME = FIXTURES / "stalls.dat", FIXTURES / "game.tmk"
HOSTILE = "</script><img src=x onerror=alert(1)>"

both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)

SHOWN_CELLS = """
    const keys = [...document.querySelectorAll("#tables th[data-key]")].map((th) => th.dataset.key);
    return [...document.querySelectorAll("#tables tbody tr")].map((tr) => Object.fromEntries(
        [...tr.querySelectorAll("[data-value]")].map((td, i) => [keys[i], td.dataset.value])));
"""


def write_page(folder, *args, **options):
    tracemark(*args, "--format", "html", "-o", folder / "page.html", **options)
    return folder / "page.html"


def frames_trace(path, durations_ns, name="work"):
    trace = TextTrace({1: "main"})
    now = START
    for duration in durations_ns:
        trace.begin(now, 1, "frame")
        trace.block(now + 1, now + duration - 1, 1, name)
        trace.end(now + duration, 1)
        now += duration + 10
    return trace.save(path)


def view_of(browser):
    start, end = map(int, browser.one("#timeline canvas").get_attribute("data-view").split())
    return start, end


def banner_of(browser):
    """Such as "Frame 40", or None."""
    return next(iter(browser.texts("#frame-verdict:not([hidden]) b")), None)


def details_of(browser):
    return " ".join(browser.text("#details").split())


def shown_rows(browser):
    return [{key: json.loads(value) for key, value in row.items()}
            for row in browser.run(SHOWN_CELLS)]


def flame_boxes(browser, selector="button"):
    return browser.texts(f"#flame-graph {selector}")
