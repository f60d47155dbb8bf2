"""Grows each dimension of a capture tenfold, and lists the commands that grow much faster.

usage: growth.py [DIMENSION...]
"""
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import TRACEMARK, row, run, scratch_folder
from support.growth import DIMENSIONS, grow

FACTOR = 10
GROWTH_MAX = 15
# A run that is shorter than this is mostly noise, and counts as this long.
SHORTEST_SECONDS = 0.008
TRIES = 3
CPU_SECONDS_MAX = 20
FILTERS = "*waits\n+w\n+a\n+frame\n"
VIEW_OPTIONS = {"filters": ["--filters", "filters"], "histogram": ["--block", "frame"]}
# These cannot go to standard output, and hold only the rows of views, which are measured.
TABLES_OF_VIEWS = ("sqlite", "tables")
# Nothing to show, such as no frames to explain, is an answer too.
STATUSES = (0, 1, -signal.SIGXCPU)


class Cost(NamedTuple):
    seconds: float  # of CPU time
    bytes: int  # of output
    was_refused: bool = False


def listed(command: str, heading: str) -> list[str]:
    """The names under a heading of a command's --help, so that new ones are measured too."""
    section = run(TRACEMARK, command, "--help").split(f"\n{heading}:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\S+)", section, re.MULTILINE)


def commands() -> dict[str, list[str]]:
    """Each lacks its input."""
    found = {f"report --view {view}": VIEW_OPTIONS.get(view, [])
             for view in listed("report", "Views")}
    found |= {f"convert --to {name}": ["-o", "-"] for name in listed("convert", "Formats")
              if name not in TABLES_OF_VIEWS}
    found |= {"report --format html": ["-o", "-"], "explain": [], "annotate": [], "info": [],
              "diff": []}
    return {name: name.split() + options for name, options in found.items()}


def limit_cpu() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_MAX, 2 * CPU_SECONDS_MAX))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def cost(words: list[str], path: Path) -> Cost:
    argv = [TRACEMARK, *words] + [path] * (2 if words[0] == "diff" else 1)
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(argv, stdout=output, stderr=subprocess.DEVNULL, cwd=path.parent,
                                 preexec_fn=limit_cpu)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in STATUSES:
            raise subprocess.CalledProcessError(child.returncode, argv)
        return Cost(usage.ru_utime + usage.ru_stime, os.fstat(output.fileno()).st_size,
                    child.returncode == 1)


def growth(small: Cost, large: Cost) -> float:
    return large.seconds / max(small.seconds, SHORTEST_SECONDS)


def compare(words: list[str], paths: list[Path], start_seconds: float) -> tuple[Cost, Cost]:
    """The best of a few tries, less what it takes to start; a good result needs only one."""
    def net(path: Path) -> Cost:
        whole = cost(words, path)
        return whole._replace(seconds=max(whole.seconds - start_seconds, 0))

    large = net(paths[1])
    if large.was_refused and not cost(words, paths[0]).was_refused:
        raise SystemExit(f"{' '.join(words)} refuses {paths[1].name}, so its time says nothing")
    small = Cost(0, 0)
    if growth(small, large) <= GROWTH_MAX:
        return small, large
    small = net(paths[0])
    for _ in range(TRIES - 1):
        if not GROWTH_MAX < growth(small, large) < 3 * GROWTH_MAX:
            break
        small, large = min(small, net(paths[0])), min(large, net(paths[1]))
    return small, large


def report(name: str, small: Cost, large: Cost) -> None:
    output = f"; the output grows {large.bytes / small.bytes:.0f}×" if small.bytes else ""
    row(name, f"{large.seconds:.2f} s", f"{small.seconds:.3f} s for a tenth{output}",
        f"{growth(small, large):.0f}×", f"≤ {GROWTH_MAX}×")


def main(folder: Path, names: list[str]) -> None:
    (folder / "filters").write_text(FILTERS)
    all_commands = commands()
    empty = grow("frames", 0, folder / "empty.txt")
    start_seconds = min(cost(["info"], empty).seconds for _ in range(10))
    listed_count = by_output_count = 0
    for name in names:
        size = DIMENSIONS[name].size
        paths = [grow(name, n, folder / f"{n}.txt") for n in (size, FACTOR * size)]
        for command, words in all_commands.items():
            small, large = compare(words, paths, start_seconds)
            if growth(small, large) > GROWTH_MAX:
                listed_count += 1
                by_output_count += large.bytes >= growth(small, large) * small.bytes > 0
                report(f"`{command}`, {name.replace('_', ' ')}: {FACTOR * size:,}", small, large)
    row(f"Commands that take over {GROWTH_MAX}× the CPU time for {FACTOR}× the input",
        f"{listed_count} of {len(names) * len(all_commands):,}",
        f"{by_output_count} whose output grows at least as much", target="no others")


if __name__ == "__main__":
    with scratch_folder() as scratch:
        main(scratch, sys.argv[1:] or list(DIMENSIONS))
