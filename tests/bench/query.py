"""The manual's questions of many captures: time by the number of files, and memory."""
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import MB, ROOT, TRACEMARK, children_cpu_ns, row, run

sys.path.insert(0, str(ROOT / "tests"))
from support import fleet  # noqa: E402

FEW, MANY = 100, 1000
ROUNDS = 3


def cpu_seconds(commands):
    """The least of several rounds, with the workers' time."""
    def one_round():
        start = children_cpu_ns()
        for command in commands:
            run(*command)
        return (children_cpu_ns() - start) / 1e9
    return min(one_round() for _ in range(ROUNDS))


def resident_bytes(pid):
    """Of a process and its children."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return pages * 4096 + sum(map(resident_bytes, children))


def peak_bytes(command):
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            time.sleep(0.002)
    assert process.returncode == 0
    return peak


def questions(paths):
    return [[TRACEMARK, "query", "--jobs=4", sql, *paths] for sql, _ in fleet.questions().values()]


def main():
    with tempfile.TemporaryDirectory() as name:
        paths = fleet.generate(Path(name), MANY)
        few, many = (cpu_seconds(questions(paths[:count])) for count in (FEW, MANY))
        row(f"`query`, CPU time of four questions of {MANY:,} captures", f"{many:.2f} s",
            f"{FEW} captures: {few:.2f} s", f"{many / few:.1f}", "about 10")
        few, many = (max(map(peak_bytes, questions(paths[:count]))) for count in (FEW, MANY))
        row("The same, memory with four workers", f"{many / MB:.0f} MB",
            f"{FEW} captures: {few / MB:.0f} MB", f"{many / few:.2f}", "under 128 MB")


if __name__ == "__main__":
    main()
