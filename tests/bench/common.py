"""What the benchmarks share: the build, running and timing commands, and the table's rows.

Importing it makes the tests' support modules importable too.
"""
import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Iterator, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TRACEMARK_BUILD", "build")
TRACEMARK = BUILD / "tracemark"
MB = 1_000_000
ONE_CPU = ["taskset", "-c", min(os.sched_getaffinity(0))]
# perf and trace-cmd would mount tracefs for everybody.
NO_TRACEFS = ["unshare", "-m"]

sys.path.insert(0, str(ROOT / "tests"))


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """The working directory meanwhile. It is on a disk, where /tmp may be in memory."""
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as name:
        with contextlib.chdir(name):
            yield Path(name)


def run(*argv: object, **options) -> str:
    """Returns what the command printed."""
    return subprocess.run([str(word) for word in argv], check=True, text=True,
                          capture_output=True, **options).stdout


def tracemark_json(*args: object) -> dict:
    return json.loads(run(TRACEMARK, *args, "--format", "json"))


def children_cpu_ns() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


class Usage(NamedTuple):
    seconds: float
    bytes: int  # of memory, at the peak


def measure(*argv: object) -> Usage:
    """A child's peak memory starts from its parent's, so GNU time stands in between."""
    start = time.perf_counter()
    result = subprocess.run(["time", "-f", "%M", *map(str, argv)], check=True, text=True,
                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return Usage(time.perf_counter() - start, int(result.stderr.split()[-1]) * 1024)


def best_of(runs: int, *commands: list) -> list[Usage]:
    """The commands take turns, so that a busy moment falls on all alike."""
    rounds = [[measure(*command) for command in commands] for _ in range(runs)]
    return [min(column) for column in zip(*rounds)]


def resident_bytes(pid: int) -> int:
    """Of a process and its descendants, as far as they are tracemark's own."""
    folder = Path(f"/proc/{pid}")
    try:
        if not (folder / "comm").read_text().startswith("tracemark"):
            return 0
        pages = int((folder / "statm").read_text().split()[1])
        children = [int(child) for path in folder.glob("task/*/children")
                    for child in path.read_text().split()]
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGESIZE") + sum(map(resident_bytes, children))


def watch_memory(command: list, interval_seconds: float, must_succeed: bool = True) -> list[int]:
    """Runs a command, and reads its resident_bytes() at that interval."""
    readings = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            readings.append(resident_bytes(process.pid))
            time.sleep(interval_seconds)
    if process.returncode and must_succeed:
        raise subprocess.CalledProcessError(process.returncode, command)
    return readings


def row(name: str, ours: str, peer: str = "", ratio: str = "", target: str = "") -> None:
    """One line of the table whose heading scripts/bench prints."""
    print(f"| {name} | {ours} | {peer} | {ratio} | {target} |", flush=True)
