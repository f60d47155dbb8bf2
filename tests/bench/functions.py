#!/usr/bin/env python3
"""The cost of an instrumented call under "record --functions --fast", beside uftrace's."""
import os
import statistics
import tempfile
from typing import NamedTuple

from common import ROOT, TRACEMARK, children_cpu_ns, row, run, tracemark_json

ROUNDS = 5
CALLS_PER_BURST = 50_000

# Bursts and the pause after each. The unbroken run is one that shared memory can hold.
PACED = (100, 10_000)
UNBROKEN = (40, 0)


class Cost(NamedTuple):
    program_ns: float  # what a call takes in the program
    cpu_ns: float  # of the program and the recorder together, per call


def measure(recorder: list[str], shape: tuple[int, int]) -> Cost:
    bursts, pause_us = shape
    before = children_cpu_ns()
    program_ns = float(run(*recorder, "./calls", bursts, CALLS_PER_BURST, pause_us))
    return Cost(program_ns, (children_cpu_ns() - before) / (bursts * CALLS_PER_BURST))


def measure_ours(shape: tuple[int, int]) -> Cost:
    """A dropped call is cheap, so the figure counts only if every one is in the file."""
    cost = measure([str(TRACEMARK), "record", "--functions", "--fast", "--"], shape)
    rows = tracemark_json("report", "--name", "leaf")["rows"]
    if rows[0]["count"] != shape[0] * CALLS_PER_BURST:
        raise SystemExit(f"only {rows[0]['count']} calls were recorded: is the machine busy?")
    return cost


def compare(shape: tuple[int, int]) -> tuple[Cost, Cost]:
    """The medians of rounds that alternate between the two."""
    ours, theirs = zip(*[(measure_ours(shape),
                          measure(["uftrace", "record", "--no-libcall"], shape))
                         for _ in range(ROUNDS)])
    return (Cost(*map(statistics.median, zip(*ours))), Cost(*map(statistics.median, zip(*theirs))))


def ratio_row(name: str, ours: float, theirs: float, target: str) -> None:
    row(name, f"{ours:.1f} ns", f"uftrace {theirs:.1f} ns", f"{ours / theirs:.2f}", target)


def main() -> None:
    run("cc", "-O2", "-g", "-finstrument-functions", ROOT / "tests/programs/calls_bench.c",
        "-o", "calls")
    ours, theirs = compare(PACED)
    ratio_row("`--functions --fast`, per call, in bursts of 50,000", ours.program_ns,
              theirs.program_ns, "at most 0.33")
    ratio_row("The same, CPU of program and recorder together", ours.cpu_ns, theirs.cpu_ns, "none")
    ours, theirs = compare(UNBROKEN)
    ratio_row("The same, per call, 2 million calls with no pause", ours.program_ns,
              theirs.program_ns, "at most 0.33")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main()
