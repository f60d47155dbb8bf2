#!/usr/bin/env python3
"""What a block costs: idle, in shared memory and on trace_marker. Needs root, for ftrace.

Each figure is the median of 201 batches, which take turns with the floor's in one process.
"""
import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator, NamedTuple

from common import BUILD, ROOT, TRACEMARK, children_cpu_ns, row, run, tracemark_json

HERE = Path(__file__).resolve().parent
NOBODY = 65534
SECONDS = 10
PLAIN_RATE, FORMATTED_RATE = 15_000_000, 5_000_000


def figures(output: str) -> dict[str, float]:
    return {name: float(value) for name, value in map(str.split, output.splitlines())}


def record(options: str, *command: object) -> dict[str, float]:
    return figures(run(TRACEMARK, "record", *options.split(), "--", *command))


def lost_events() -> int:
    """In the last recording."""
    return tracemark_json("info")["lost_events"]


def ratio_row(measure: str, ours_ns: float, peer: str, peer_ns: float, target: float,
              lost: int) -> None:
    ratio = "none: markers were lost" if lost else f"{ours_ns / peer_ns:.2f}"
    row(measure, f"{ours_ns:,.1f} ns", f"{peer}: {peer_ns:,.1f} ns", ratio, f"at most {target}")


def build(output: str, *flags: str) -> None:
    run("cc", "-O2", "-falign-loops=64", "-D_GNU_SOURCE", "-I", ROOT, "-I", ROOT / "include",
        "-I", HERE, HERE / "markers.c", BUILD / "libtracemark.a", *flags, "-pthread", "-o", output)


@contextlib.contextmanager
def lttng_session() -> Iterator[dict]:
    """A session daemon of our own, which a user other than root gets. Yields options for run().

    The session only fills a ring buffer, so LTTng is not charged for writing a file.
    """
    home = Path("lttng").resolve()
    home.mkdir()
    os.chown(home, NOBODY, NOBODY)
    options = {"user": NOBODY, "group": NOBODY, "extra_groups": [],
               "env": {**os.environ, "HOME": str(home), "LTTNG_HOME": str(home)}}
    with subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"], **options) as daemon:
        try:
            while daemon.poll() is None and subprocess.run(
                    ["lttng", "--no-sessiond", "list"], capture_output=True, **options).returncode:
                time.sleep(0.1)
            for command in ("create --snapshot", "enable-event --userspace bench:*", "start"):
                run("lttng", "--no-sessiond", *command.split(), **options)
            yield options
        finally:
            daemon.terminate()


def measure_idle() -> None:
    idle = figures(run("./with-lttng", 1, 200_000, "block", "lttng"))
    ratio_row("Idle block", idle["block"], "disabled LTTng-UST pair", idle["lttng"], 1, 0)


def measure_fast() -> None:
    for threads, label in ((1, "one thread"), (2, "two threads")):
        fast = record("--fast", "./markers", threads, 10_000, "block", "two_reads")
        ratio_row(f"Fast block, {label}", fast["block"], "two counter reads",
                  fast["two_reads"], 1.03, lost_events())
    fast = record("--fast", "./markers", 1, 10_000, "formatted", "snprintf")
    ratio_row("Fast block, formatted", fast["formatted"], "`snprintf`", fast["snprintf"], 0.35,
              lost_events())


class Paced(NamedTuple):
    seconds: float
    cpu_ns: float  # of the program and the recorder, per block
    lost: int


def record_paced(loop: str, rate: int) -> Paced:
    before_ns = children_cpu_ns()
    seconds = record("--fast", "./markers", "paced", rate, SECONDS, loop)["seconds"]
    return Paced(seconds, (children_cpu_ns() - before_ns) / (rate * SECONDS), lost_events())


def measure_sustained() -> None:
    with lttng_session() as options:
        lttng_ns = figures(run("./with-lttng", 1, 10_000, "lttng", **options))["lttng"]
    floors = figures(run("./markers", 1, 10_000, "two_reads", "snprintf"))
    plain, formatted = record_paced("block", PLAIN_RATE), record_paced("formatted", FORMATTED_RATE)
    ratio_row("Fast block, CPU of program and recorder", plain.cpu_ns, "two counter reads",
              floors["two_reads"], 2.3, plain.lost)
    ratio_row("The same", plain.cpu_ns, "LTTng-UST pair", lttng_ns, 0.4, plain.lost)
    ratio_row("The same, formatted", formatted.cpu_ns, "`snprintf`", floors["snprintf"], 1.2,
              formatted.lost)
    row("Fast blocks, sustained",
        f"{PLAIN_RATE * SECONDS / plain.seconds / 1e6:.2f} million a second for "
        f"{plain.seconds:.1f} s, {plain.lost:,} lost", target="15 million for 10 s, none lost")


def measure_trace_marker() -> None:
    slow = record("", "./markers", 1, 500, "block", "two_writes")
    ratio_row("trace_marker block", slow["block"], "two bare writes", slow["two_writes"], 1.1,
              lost_events())
    slow = record("--min-duration 1ns", "./markers", 1, 500, "block", "one_write")
    ratio_row("trace_marker block, `--min-duration`, written", slow["block"], "one bare write",
              slow["one_write"], 1.15, lost_events())


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        os.chdir(directory)
        build("markers")
        build("with-lttng", "-DWITH_LTTNG", "-llttng-ust", "-ldl")
        measure_idle()
        measure_fast()
        measure_sustained()
        measure_trace_marker()


if __name__ == "__main__":
    main()
