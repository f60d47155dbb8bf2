#!/usr/bin/env python3
"""How fast a capture is read, in how much memory, and how small .tmk is.

The capture is generated: four CPUs that each switch between three threads, whose markers are in
the library's grammar; they call blocks in random order, and about one in six has a text of its
own. Times are the best of several runs.
"""
import os
import random
import struct
import sys
import tempfile
from pathlib import Path
from typing import Iterator

from common import MB, TRACEMARK, Usage, measure, row

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support.synthetic_dat import TraceDat  # noqa: E402
from support.synthetic_perfetto import write_long_trace  # noqa: E402

CPUS, THREADS_PER_CPU, PID = 4, 3, 1000
MESH = "draw mesh %d"
CALLEES = {
    "job": ["physics", "animate", "mix_audio", "decode_texture", "shadow_pass", "lighting"],
    "frame": ["input", "physics", "animate", "shadow_pass", "lighting", "post_process"],
    "physics": ["broad_phase", "narrow_phase"],
    "narrow_phase": ["solve_contacts"],
    "animate": ["sample_clip", "skin"],
    "shadow_pass": ["cull", "sort_draws", MESH, MESH],
    "lighting": ["cull", "upload", MESH, MESH],
    "decode_texture": ["inflate", "upload"],
}
# Made once and repeated. That is longer than any compressor here looks back.
PERIOD_EVENTS = 500_000


def block(rng: random.Random, name: str, calls: int) -> Iterator[str]:
    text = f"draw mesh {rng.randrange(2000)}|tm:" if name == MESH else ""
    yield f"B|{PID}|{text}{name}"
    for _ in range(calls if name in CALLEES else 0):
        yield from block(rng, rng.choice(CALLEES[name]), rng.randrange(1, 6))
    yield f"E|{PID}|tm:{name}"


def thread_markers(rng: random.Random, name: str) -> Iterator[str]:
    """Yields "" wherever no block is open."""
    while True:
        yield from block(rng, name, 40)
        yield ""


def fill_cpu(trace: TraceDat, cpu: int, tids: list[int], events: int) -> int:
    """Adds a little over that many events, ending with every block closed. Returns their number."""
    rng = random.Random(cpu)
    markers = {tid: thread_markers(rng, "frame" if tid == PID else "job") for tid in tids}
    now, count, running = 10**9, 0, 0
    for name in sorted(set(CALLEES).union(*CALLEES.values())):
        trace.marker(now, tids[0], f"I|{PID}|tm:site|1|{name}|run|game.c", cpu=cpu)
    while markers:
        following = rng.choice([tid for tid in markers if tid != running] or [0])
        if following:
            trace.wake(now, running, following, cpu=cpu)
        now += rng.randrange(1000, 4000)
        trace.switch(now, running, "S", following, cpu=cpu)
        running, count = following, count + 1 + bool(following)
        for _ in range(rng.randrange(2, 12) if running else 0):
            now += 600 + int(rng.expovariate(1 / 3000))
            text = next(markers[running])
            if text:
                trace.marker(now, running, text, cpu=cpu)
                count += 1
            elif count >= events:
                del markers[running]
                break
        now += rng.randrange(500, 2000)
    trace.switch(now, running, "S", 0, cpu=cpu)
    return count + 1


def generate(path: Path, events: int) -> None:
    tids = range(PID, PID + CPUS * THREADS_PER_CPU)
    trace = TraceDat({tid: f"worker {tid - PID}" for tid in tids})
    for cpu in range(CPUS):
        fill_cpu(trace, cpu, list(tids[cpu::CPUS]), PERIOD_EVENTS // CPUS)
    period_ns = max(pages[-1][1] for pages in trace.pages.values()) - 10**9 + 1000
    repeats = events // PERIOD_EVENTS
    sizes = {key: len(pages) * trace.page_size * repeats for key, pages in trace.pages.items()}
    with path.open("wb") as out:
        out.write(trace.v6_headers(sizes))
        for cpu in range(CPUS):
            data = bytearray(trace.cpu_data("", cpu))
            for repeat in range(repeats):
                for index, page in enumerate(trace.pages["", cpu]):
                    struct.pack_into("<Q", data, index * trace.page_size,
                                     page[0] + repeat * period_ns)
                out.write(data)


def best_of(runs: int, *commands: list) -> list[float]:
    """The commands take turns, so that a busy moment falls on all alike."""
    rounds = [[measure(*command).seconds for command in commands] for _ in range(runs)]
    return [min(column) for column in zip(*rounds)]


def compare_with_trace_cmd(dat: Path, tmk: Path) -> None:
    [peer] = best_of(2, ["trace-cmd", "report", dat])
    from_dat, from_tmk = best_of(9, [TRACEMARK, "report", dat], [TRACEMARK, "report", tmk])
    row("`report`, 5 million events in trace.dat", f"{from_dat:.2f} s",
        f"`trace-cmd report`: {peer:.2f} s", f"{peer / from_dat:.1f} x faster", "at least 20")
    row("`report`, the same in `.tmk`", f"{from_tmk:.2f} s", f"from trace.dat: {from_dat:.2f} s",
        f"{from_tmk / from_dat:.2f}", "at most 1")

    packed = dat.with_name("v7.dat")
    measure("unshare", "-m",  # for it mounts tracefs
            "trace-cmd", "convert", "--file-version", "7", "--compression", "zstd", "-i", dat,
            "-o", packed)
    ours, theirs = tmk.stat().st_size, packed.stat().st_size
    row("Size of that `.tmk`", f"{ours / MB:.1f} MB", f"trace.dat v7, zstd: {theirs / MB:.1f} MB",
        f"{ours / theirs:.2f}", "at most 1")


def costs_of_commands(dat: Path, tmk: Path) -> dict[str, Usage]:
    commands = {"convert": [dat, "-o", tmk], "report": [dat], "explain": [dat]}
    return {name: min(measure(TRACEMARK, name, *args) for _ in range(2))
            for name, args in commands.items()}


def read_perfetto(path: Path) -> None:
    small, large = (measure(TRACEMARK, "report", write_long_trace(path, rounds))
                    for rounds in (100, 1000))
    row("Memory of `report`, a Perfetto trace of 10 million events", f"{large.bytes / MB:.1f} MB",
        f"1 million: {small.bytes / MB:.1f} MB", f"{large.bytes / small.bytes:.2f}", "under 64 MB")
    row("Time of `report`, the same", f"{large.seconds:.2f} s", f"1 million: {small.seconds:.2f} s",
        f"{large.seconds / small.seconds:.1f}", "about 10")
    path.unlink()


def main() -> None:
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        dat, tmk = Path(folder, "trace.dat"), Path(folder, "trace.tmk")
        read_perfetto(Path(folder, "trace.pftrace"))
        generate(dat, 5_000_000)
        small = costs_of_commands(dat, tmk)
        compare_with_trace_cmd(dat, tmk)
        generate(dat, 50_000_000)
        large = costs_of_commands(dat, tmk)
    for name, cost in large.items():
        row(f"Memory of `{name}`, 50 million events", f"{cost.bytes / MB:.1f} MB",
            f"5 million: {small[name].bytes / MB:.1f} MB", f"{cost.bytes / small[name].bytes:.2f}",
            "under 64 MB")
        row(f"Time of `{name}`, 50 million events", f"{cost.seconds:.2f} s",
            f"5 million: {small[name].seconds:.2f} s", f"{cost.seconds / small[name].seconds:.1f}",
            "about 10")


if __name__ == "__main__":
    main()
