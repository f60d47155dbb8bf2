#!/usr/bin/env python3
"""The size of the HTML report of 5 million events, and how soon headless Chromium has drawn it."""
import sys
import tempfile
from pathlib import Path

from common import MB, TRACEMARK, measure, row
from reading import generate

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support.browser import Browser  # noqa: E402

EVENTS = 5_000_000
RUNS = 3


def seconds_until_drawn(browser: Browser, page: Path) -> float:
    browser.open(page)
    return browser.run("return performance.now()") / 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        capture, page = Path(folder) / "large.dat", Path(folder) / "large.html"
        generate(capture, EVENTS)
        cost = measure(TRACEMARK, "report", capture, "-o", page)
        browser = Browser()
        try:
            seconds = min(seconds_until_drawn(browser, page) for _ in range(RUNS))
        finally:
            browser.close()
        what = "HTML report of 5 million events"
        row(f"{what}: size", f"{page.stat().st_size / MB:.1f} MB", target="under 15 MB")
        row(f"{what}: opened and drawn", f"{seconds:.2f} s", target="within 3 s")
        row(f"{what}: writing", f"{cost.seconds:.1f} s, {cost.bytes / MB:.0f} MB")


if __name__ == "__main__":
    main()
