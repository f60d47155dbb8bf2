#!/usr/bin/env python3
"""What stacks cost and how true they are, beside the bare program and perf."""
import collections
import os
import re
import statistics
from pathlib import Path

from common import (BUILD, MB, ONE_CPU, ROOT, TRACEMARK, row, run, scratch_folder, tracemark_json,
                    watch_memory)

ROUNDS = 7
INPUT_BYTES = 64 * MB
STORM_LOOPS = 200_000
MEMORY_SECONDS = int(os.environ.get("MEMORY_SECONDS", 600))

RECORD = [TRACEMARK, "record", "--"]
NO_STACKS = [TRACEMARK, "record", "--no-sample", "--"]
PERF = ["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F", 997,
        "--call-graph", "dwarf", "--"]
ZSTD = ["zstd", "-9", "-q", "-f", "input", "-o", "/dev/null"]


def stacks(event: str) -> list[dict]:
    return tracemark_json("report", "--view", "events", "--name", event)["rows"]


def make_input() -> None:
    """The machine's libraries, which compress about as ordinary data does."""
    with open("input", "wb") as out:
        for path in sorted(Path("/usr/lib").rglob("*.so*")):
            if out.tell() < INPUT_BYTES and path.is_file() and not path.is_symlink():
                out.write(path.read_bytes()[:INPUT_BYTES - out.tell()])


def ratios(seconds, *recorders: list) -> list[float]:
    """Each recorder's median time over the bare program's, from rounds that alternate."""
    rounds = [[seconds(recorder) for recorder in ([], *recorders)] for _ in range(ROUNDS)]
    return [statistics.median(times[i + 1] / times[0] for times in rounds)
            for i in range(len(recorders))]


def zstd_seconds(recorder: list) -> float:
    """Timed from inside, since the recorder's start and end do not slow the program."""
    run(*recorder, "time", "-o", "seconds", "-f", "%e", *ZSTD)
    return float(Path("seconds").read_text())


def storm_seconds(recorder: list) -> float:
    output = run(*recorder, *ONE_CPU, "perf", "bench", "sched", "pipe", "-l", STORM_LOOPS)
    return float(re.search(r"Total time: ([\d.]+)", output)[1])


def compute_rows() -> None:
    ours, perf = ratios(zstd_seconds, RECORD, PERF)
    row("`zstd -9`, time over bare", f"{ours:.2f}", f"perf {perf:.2f}", f"{ours:.2f}",
        "at most 1.03")
    ours, perf = (os.path.getsize(name) for name in ("trace.tmk", "perf.data"))
    row("The same, size of the file", f"{ours / MB:.2f} MB", f"perf {perf / MB:.1f} MB",
        f"{ours / perf:.3f}", "at most 0.05")


def storm_rows() -> None:
    ours, without = ratios(storm_seconds, RECORD, NO_STACKS)
    row("`perf bench sched pipe` on one CPU, time over bare", f"{ours:.2f}",
        f"`--no-sample` {without:.2f}", f"{ours:.2f}", "at most 1.6")
    found = 0
    for round_number in range(ROUNDS):
        run(*RECORD, *ONE_CPU, "./sampled", "storm", 50_000 + 7_000 * round_number, 50)
        found += any("<- nap (" in wait["text"] for wait in stacks("stack"))
    row("One wait of 50 ms in such a storm has its stack", f"{found} of {ROUNDS} runs",
        target="all")


def shares(functions: list[str]) -> dict[str, float]:
    counts = collections.Counter(name.split(".")[0] for name in functions)
    return collections.defaultdict(
        float, {name: 100 * count / len(functions) for name, count in counts.items()})


def truth_row() -> None:
    """Both sample one run of zlib's minigzip, without -g: perf names no inlined function here."""
    run("cc", "-O2", "/usr/share/doc/zlib1g-dev/examples/minigzip.c", "-l:libz.a", "-o", "minigzip")
    run(*RECORD, *PERF, "sh", "-c", "./minigzip <input | ./minigzip -d >/dev/null")
    ours = shares([sample["text"].split()[0] for sample in stacks("sample")
                   if sample["thread"] == "minigzip"])
    listing = run("perf", "script", "-G", "--comms", "minigzip", "-F", "ip,sym")
    theirs = shares([line.split()[1] for line in listing.splitlines()])
    worst = max({*ours, *theirs}, key=lambda name: abs(ours[name] - theirs[name]))
    row(f"Share of the samples in minigzip that differs most: `{worst}`", f"{ours[worst]:.1f}%",
        f"perf {theirs[worst]:.1f}%", f"{abs(ours[worst] - theirs[worst]):.1f} points",
        "at most 3")


def memory_row() -> None:
    load = f"while :; do {' '.join(ZSTD)}; ./sampled family; ./sampled storm 20000 50; done"
    command = [TRACEMARK, "record", "--duration", f"{MEMORY_SECONDS}s", "--", "sh", "-c", load]
    readings = watch_memory(command, 1, must_succeed=False)  # the load is ended by a signal
    early, peak = max(readings[:len(readings) // 5]), max(readings)
    row(f"Memory of the recorder and its helpers, peak in {MEMORY_SECONDS} s",
        f"{peak / MB:.0f} MB", f"in the first fifth {early / MB:.0f} MB", f"{peak / early:.2f}",
        "under 128 MB, and level")


def main() -> None:
    run("cc", "-O2", "-g", "-D_GNU_SOURCE", "-I", ROOT / "include",
        ROOT / "tests/programs/sampled.c", BUILD / "libtracemark.a", "-pthread", "-o", "sampled")
    make_input()
    compute_rows()
    storm_rows()
    truth_row()
    memory_row()


if __name__ == "__main__":
    with scratch_folder():
        main()
