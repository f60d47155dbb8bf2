#!/usr/bin/env python3
"""The cost of "record --cache=sim" beside plain callgrind's, and whether their lines agree."""
import collections
import os
import re
import statistics
import tempfile

from common import BUILD, ROOT, TRACEMARK, children_cpu_ns, row, run, tracemark_json

ROUNDS = 3
SMALL_SIDE, LARGE_SIDE = 96, 1024  # of the images, in pixels
BLOCKS = 50
BLOCK_NS = 2_000_000  # with two edges each, 1,000 edges a second
COSTS = ["Ir", "D1mr", "D1mw", "DLmr"]
CALLGRIND = ["valgrind", "--tool=callgrind", "--cache-sim=yes", "--branch-sim=yes",
             "--callgrind-out-file=plain.out"]
RECORD = [str(TRACEMARK), "record", "--cache=sim", "--"]


def cpu_ns(*argv: object) -> float:
    before = children_cpu_ns()
    run(*argv)
    return children_cpu_ns() - before


def annotated_lines(source: str, cost: str) -> dict[int, int]:
    """What callgrind_annotate prints beside each line of the file, leaving out its calls."""
    text = run("callgrind_annotate", f"--show={cost}", "--show-percs=no", "--auto=no",
               "--context=100000", "plain.out", source).split("-- User-annotated source")[1]
    counts = re.findall(r"^ *([\d,]+|\.)  (?!=> |events annotated)", text, re.M)
    return {line: int(count.replace(",", "")) for line, count in enumerate(counts, 1)
            if count != "."}


def disagreement(lines: list[dict], source: str, cost: str) -> float:
    """The differences of all lines, added up without their signs, as a share of the total."""
    ours: collections.Counter[int] = collections.Counter()
    for line in lines:
        if line["file"] == source:
            ours[line["line"]] += line["self_costs"][cost]
    theirs = collections.Counter(annotated_lines(source, cost))
    return ((ours - theirs).total() + (theirs - ours).total()) / theirs.total()


def build(side: int) -> None:
    run("cc", "-O2", "-g", f"-DSIDE={side}", "-I", ROOT / "include",
        ROOT / "tests/bench/simulation.c", BUILD / "libtracemark.a", "-pthread", "-lm",
        "-o", "simulation")


def compare_times() -> None:
    build(SMALL_SIDE)
    round_ns = min(float(run("./simulation", BLOCKS, 5)) for _ in range(ROUNDS))
    rounds_per_block = max(int(BLOCK_NS / round_ns), 1)
    program = ["./simulation", BLOCKS, rounds_per_block]
    ours, theirs = map(statistics.median, zip(*[
        (cpu_ns(*RECORD, *program), cpu_ns(*CALLGRIND, *program)) for _ in range(ROUNDS)]))
    row(f"`--cache=sim`, CPU time at {2e9 / (round_ns * rounds_per_block):,.0f} edges a second",
        f"{ours / 1e9:.1f} s", f"callgrind {theirs / 1e9:.1f} s", f"{ours / theirs:.2f}",
        "at most 1.5")


def compare_lines() -> None:
    build(LARGE_SIDE)
    for command in RECORD, CALLGRIND:
        run(*command, "./simulation", 4, 1)
    lines = tracemark_json("report", "--view", "lines")["rows"]
    source = next(line["file"] for line in lines if (line["file"] or "").endswith("/stb_image.h"))
    row("`--cache=sim`, how far the lines of stb_image are from `callgrind_annotate`'s",
        ", ".join(f"{cost} {disagreement(lines, source, cost):.2%}" for cost in COSTS),
        target="at most 1%")


def main() -> None:
    os.environ["VALGRIND_OPTS"] = "--I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64"
    compare_times()
    compare_lines()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main()
