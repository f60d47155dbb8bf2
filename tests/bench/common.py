"""What the benchmarks share: the build, running and timing commands, and the table's rows."""
import json
import os
import resource
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TRACEMARK_BUILD", "build")
TRACEMARK = BUILD / "tracemark"
MB = 1_000_000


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


def row(name: str, ours: str, peer: str = "", ratio: str = "", target: str = "") -> None:
    """One line of the table whose heading scripts/bench prints."""
    print(f"| {name} | {ours} | {peer} | {ratio} | {target} |", flush=True)
