"""Generates a trace.dat of any length.

Four CPUs each switch between three threads, whose markers are in the library's grammar. They call
blocks in random order, and about one in six has a text of its own.
"""
import random
import struct
from pathlib import Path
from typing import Iterator

from support.synthetic_dat import TraceDat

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


def generate(path: Path, events: int, period_events: int = PERIOD_EVENTS) -> None:
    tids = range(PID, PID + CPUS * THREADS_PER_CPU)
    trace = TraceDat({tid: f"worker {tid - PID}" for tid in tids})
    for cpu in range(CPUS):
        fill_cpu(trace, cpu, list(tids[cpu::CPUS]), period_events // CPUS)
    period_ns = max(pages[-1][1] for pages in trace.pages.values()) - 10**9 + 1000
    repeats = events // period_events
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
