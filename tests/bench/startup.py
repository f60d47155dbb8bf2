#!/usr/bin/env python3
"""How long "record -- true" takes, beside what ftrace alone takes to be set up and removed."""
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

from common import TRACEMARK, row, run

ROUNDS = 21
TRACEFS = Path("/sys/kernel/tracing")
SETTINGS = ("buffer_size_kb", "set_event")


def recorders_settings() -> dict[str, list[str]]:
    """The lines of those files, as the program of a recording sees them."""
    return {name: run(TRACEMARK, "record", "--", "sh", "-c",
                      f"cat {TRACEFS}/instances/tracemark-$PPID/{name}").splitlines()
            for name in SETTINGS}


def use_bare_instance(settings: dict[str, list[str]]) -> None:
    instance = TRACEFS / "instances" / f"bench-{os.getpid()}"
    instance.mkdir()
    try:
        (instance / "trace_clock").write_text("mono")
        for name, lines in settings.items():
            with open(instance / name, "wb", buffering=0) as file:
                for line in lines:
                    file.write(f"{line}\n".encode())
    finally:
        instance.rmdir()


def time_ms(action: Callable[..., object], *args: object) -> float:
    start = time.perf_counter()
    action(*args)
    return (time.perf_counter() - start) * 1000


def main() -> None:
    settings = recorders_settings()
    rounds = [(time_ms(run, TRACEMARK, "record", "--", "true"),
               time_ms(run, TRACEMARK, "record", "--no-sample", "--", "true"),
               time_ms(use_bare_instance, settings)) for _ in range(ROUNDS)]
    sampled, unsampled, bare = map(statistics.median, zip(*rounds))
    for name, ours, target in (
            ("`record -- true`", sampled, "60 ms, or the kernel's share is the rest"),
            ("The same with `--no-sample`", unsampled, "none")):
        row(name, f"{ours:.0f} ms", f"a bare ftrace instance: {bare:.0f} ms",
            f"{ours - bare:.0f} ms more", target)


if __name__ == "__main__":
    # To mount tracefs without leaving it mounted.
    if "--unshared" not in sys.argv:
        os.execvp("unshare", ["unshare", "-m", sys.executable, __file__, "--unshared"])
    if not (TRACEFS / "instances").exists():
        run("mount", "-t", "tracefs", "nodev", TRACEFS)
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main()
