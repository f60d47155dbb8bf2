#!/usr/bin/env python3
"""The size of the HTML report of 5 million events, and how soon headless Chromium has drawn it.

The capture is generated: four threads call the blocks of reading.py. In some they are sampled, and
in some they wait, with stacks of 8 to 32 frames out of 4,000 functions with long C++ names. One
frame in fifty is slow. A part is made once, and repeated.
"""
import random
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from common import MB, TRACEMARK, measure, row

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support.browser import Chromium  # noqa: E402
from support.synthetic_long import CALLEES  # noqa: E402
from support.synthetic_stacks import SAMPLE, SLEEPING, START_UP, StackTrace, Thread  # noqa: E402

EVENTS, PERIOD_EVENTS = 5_000_000, 250_000
THREADS, FUNCTIONS, CALLEES_OF_A_FUNCTION = 4, 4000, 3
SAMPLE_CHANCE, WAIT_CHANCE, SLOW_CHANCE = 0.2, 0.05, 0.02
RUNS = 3


def random_stack(rng: random.Random) -> list:
    frames, number = [], 0
    for _ in range(rng.randrange(8, 33)):
        number = (number * 31 + 1 + rng.randrange(CALLEES_OF_A_FUNCTION)) % FUNCTIONS
        frames.append((f"engine::System{number // 20}::update_part_{number}(World const&, float)",
                       f"/home/build/game/src/engine/system_{number // 20}.cpp", 10 + number % 500,
                       "game"))
    return frames


def run_block(rng: random.Random, thread: Thread, name: str, calls: int, stall_ms: int = 0) -> None:
    with thread.block(name):
        thread.run(rng.uniform(0.01, 0.1))
        if rng.random() < SAMPLE_CHANCE:
            thread.event(SAMPLE, values=(250_000,), stack=START_UP + random_stack(rng))
        if stall_ms or rng.random() < WAIT_CHANCE:
            thread.sleep(stall_ms or rng.uniform(0.01, 0.2), *random_stack(rng), runnable_ms=0.005)
        for _ in range(calls if name in CALLEES else 0):
            run_block(rng, thread, rng.choice(CALLEES[name]), rng.randrange(1, 6))


def generate(path: Path) -> None:
    rng, trace = random.Random(1), StackTrace()
    threads = [trace.thread(tid, f"worker {tid}", pid=1) for tid in range(1, THREADS + 1)]
    while len(trace.events) < PERIOD_EVENTS:
        thread = min(threads, key=lambda each: each.now)
        run_block(rng, thread, "frame" if thread.tid == 1 else "job", 40,
                  40 * (rng.random() < SLOW_CHANCE))
    for thread in threads:
        thread.switch(thread.tid, SLEEPING, 0)
    trace.save(path, EVENTS // PERIOD_EVENTS)


def seconds_until_drawn(browser: Chromium, page: Path) -> float:
    browser.open(page)
    assert not browser.console()
    return browser.run("return performance.now()") / 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        capture, page = Path(folder) / "large.tmk", Path(folder) / "large.html"
        generate(capture)
        cost = measure(TRACEMARK, "report", capture, "-o", page)
        with closing(Chromium()) as browser:
            seconds = min(seconds_until_drawn(browser, page) for _ in range(RUNS))
        what = "HTML report of 5 million events with stacks"
        row(f"{what}: size", f"{page.stat().st_size / MB:.1f} MB", target="under 15 MB")
        row(f"{what}: opened and drawn", f"{seconds:.2f} s", target="within 3 s")
        row(f"{what}: writing", f"{cost.seconds:.1f} s, {cost.bytes / MB:.0f} MB",
            target="under 64 MB")


if __name__ == "__main__":
    main()
