#!/usr/bin/env python3
"""How fast perf's recordings are read and in how much memory, beside perf's own commands."""
import os
import shutil
import subprocess

from common import MB, NO_TRACEFS, TRACEMARK, best_of, row, run, scratch_folder

LOOPS = int(os.environ.get("LOOPS", 1_000_000))
PERF = [*NO_TRACEFS, "perf"]
RECORD = [*PERF, "record", "-q", "-N", "--no-bpf-event", "-m", "64M", "-o", "perf.data"]


def compare(name: str, path: str, view: str, *peer: str) -> None:
    ours, theirs = best_of(2, [TRACEMARK, "report", path, "--view", view], [*PERF, *peer])
    row(f"`report`, {name}, {os.path.getsize(path) / MB:,.0f} MB",
        f"{ours.seconds:.2f} s, {ours.bytes / MB:.0f} MB",
        f"`perf {peer[0]}`: {theirs.seconds:.2f} s, {theirs.bytes / MB:.0f} MB",
        f"{theirs.seconds / ours.seconds:.1f} x faster", "under 64 MB")


def compare_both_forms(name: str, view: str, *peer: str) -> None:
    compare(f"perf.data of {name}", "perf.data", view, *peer)
    with open("script", "wb") as text:
        subprocess.run([*PERF, "script", "--no-inline"], stdout=text, check=True)
    compare("the same as text", "script", view, "script", "--no-inline")


def main() -> None:
    run(*RECORD, "-e", "sched:sched_switch,sched:sched_waking", "--", "perf", "bench", "sched",
        "pipe", "-l", LOOPS)
    compare_both_forms("switches and wake-ups", "threads", "script")
    run(*RECORD, "-e", "cpu-clock", "-F", 10_000, "--call-graph", "dwarf", "--", "sh", "-c",
        f"for i in $(seq {LOOPS // 50_000}); do zstd -c -12 $0; done >/dev/null",
        shutil.which("perf"))
    compare_both_forms("DWARF stacks", "functions", "report", "--stdio", "--no-inline")


if __name__ == "__main__":
    with scratch_folder():
        main()
