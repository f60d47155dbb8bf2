#!/usr/bin/env python3
"""The cost of an instrumented call under "record --functions --fast", beside uftrace's."""
import json
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent.parent
TRACEMARK = ROOT / os.environ.get("TRACEMARK_BUILD", "build") / "tracemark"
ROUNDS = 5
CALLS_PER_BURST = 50_000

# Bursts and the pause after each. The unbroken run is one that shared memory can hold.
PACED = (100, 10_000)
UNBROKEN = (40, 0)


class Cost(NamedTuple):
    program_ns: float  # what a call takes in the program
    cpu_ns: float  # of the program and the recorder together, per call


def children_cpu_ns() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


def output_of(*argv: object) -> str:
    return subprocess.run([str(word) for word in argv], check=True, text=True,
                          capture_output=True).stdout


def measure(recorder: list[str], shape: tuple[int, int]) -> Cost:
    bursts, pause_us = shape
    before = children_cpu_ns()
    program_ns = float(output_of(*recorder, "./calls", bursts, CALLS_PER_BURST, pause_us))
    return Cost(program_ns, (children_cpu_ns() - before) / (bursts * CALLS_PER_BURST))


def measure_ours(shape: tuple[int, int]) -> Cost:
    """A dropped call is cheap, so the figure counts only if every one is in the file."""
    cost = measure([str(TRACEMARK), "record", "--functions", "--fast", "--"], shape)
    rows = json.loads(output_of(TRACEMARK, "report", "--name", "leaf", "--format", "json"))["rows"]
    if rows[0]["count"] != shape[0] * CALLS_PER_BURST:
        raise SystemExit(f"only {rows[0]['count']} calls were recorded: is the machine busy?")
    return cost


def compare(shape: tuple[int, int]) -> tuple[Cost, Cost]:
    """The medians of rounds that alternate between the two."""
    ours, theirs = zip(*[(measure_ours(shape),
                          measure(["uftrace", "record", "--no-libcall"], shape))
                         for _ in range(ROUNDS)])
    return (Cost(*map(statistics.median, zip(*ours))), Cost(*map(statistics.median, zip(*theirs))))


def row(name: str, ours: float, theirs: float, target: str) -> None:
    print(f"| {name} | {ours:.1f} ns | uftrace {theirs:.1f} ns | {ours / theirs:.2f} | {target} |")


def main() -> None:
    output_of("cc", "-O2", "-g", "-finstrument-functions",
              ROOT / "tests" / "programs" / "calls_bench.c", "-o", "calls")
    ours, theirs = compare(PACED)
    row("`--functions --fast`, per call, in bursts of 50,000", ours.program_ns, theirs.program_ns,
        "at most 0.33")
    row("The same, CPU of program and recorder together", ours.cpu_ns, theirs.cpu_ns, "none")
    ours, theirs = compare(UNBROKEN)
    row("The same, per call, 2 million calls with no pause", ours.program_ns, theirs.program_ns,
        "none")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main()
