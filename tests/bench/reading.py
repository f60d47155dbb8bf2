#!/usr/bin/env python3
"""How fast a generated capture is read, in how much memory, and how small .tmk is."""
from pathlib import Path

from common import (MB, NO_TRACEFS, ONE_CPU, TRACEMARK, Usage, best_of, measure, row,
                    scratch_folder)
from support.synthetic_long import generate
from support.synthetic_perfetto import write_long_trace

ONE_SECOND = ["--since", "20s", "--until", "21s"]


def ratio_row(name: str, ours: Usage, floor_name: str, floor: Usage, target: str) -> None:
    row(name, f"{ours.seconds:.2f} s", f"{floor_name}: {floor.seconds:.2f} s",
        f"{ours.seconds / floor.seconds:.2g}", target)


def compare_with_trace_cmd(dat: Path, tmk: Path) -> None:
    report = [TRACEMARK, "report"]
    [peer] = best_of(2, [*NO_TRACEFS, "trace-cmd", "report", dat])
    from_dat, on_one, from_tmk = best_of(9, [*report, dat], [*ONE_CPU, *report, dat],
                                         [*report, tmk])
    for name, ours, least in [("`report`, 5 million events in trace.dat", from_dat, 35),
                              ("The same on one core", on_one, 17)]:
        row(name, f"{ours.seconds:.2f} s", f"`trace-cmd report`: {peer.seconds:.2f} s",
            f"{peer.seconds / ours.seconds:.1f} x faster", f"at least {least}")
    ratio_row("`report`, the same in `.tmk`", from_tmk, "from trace.dat", from_dat, "at most 1")

    packed = dat.with_name("v7.dat")
    measure(*NO_TRACEFS, "trace-cmd", "convert", "--file-version", "7", "--compression", "zstd",
            "-i", dat, "-o", packed)
    ours, theirs = tmk.stat().st_size, packed.stat().st_size
    row("Size of that `.tmk`", f"{ours / MB:.1f} MB", f"trace.dat v7, zstd: {theirs / MB:.1f} MB",
        f"{ours / theirs:.2f}", "at most 1")


def compare_with_report(dat: Path) -> None:
    """No frame of this capture stands out, so a limit has to make some slow."""
    report, explain, with_slow, page = best_of(
        5, [TRACEMARK, "report", dat], [TRACEMARK, "explain", dat],
        [TRACEMARK, "explain", dat, "--over", "p99"],
        [TRACEMARK, "report", dat, "-o", dat.with_suffix(".html")])
    ratio_row("`explain`, 5 million events, no slow frame", explain, "`report`", report,
              "at most 1.2")
    ratio_row("The same with slow frames to explain", with_slow, "`report`", report, "at most 1.2")
    ratio_row("Writing the HTML page of those events", page, "`report`", report, "at most 3")


def read_one_second(tmk: Path) -> None:
    for name, options in {"report": [], "convert": ["-o", tmk.with_name("out.tmk")]}.items():
        command = [TRACEMARK, name, tmk, *options]
        [part], [whole] = best_of(5, command + ONE_SECOND), best_of(2, command)
        ratio_row(f"`{name}`, one second of 50 million events in `.tmk`", part, "all 40 seconds",
                  whole, "at most 0.05")


def costs_of_commands(dat: Path, tmk: Path) -> dict[str, Usage]:
    commands = {"convert": [dat, "-o", tmk], "report": [dat], "explain": [dat]}
    return dict(zip(commands, best_of(2, *([TRACEMARK, name, *args]
                                           for name, args in commands.items()))))


def read_perfetto(path: Path) -> None:
    small, large = (measure(TRACEMARK, "report", write_long_trace(path, rounds))
                    for rounds in (100, 1000))
    row("Memory of `report`, a Perfetto trace of 10 million events", f"{large.bytes / MB:.1f} MB",
        f"1 million: {small.bytes / MB:.1f} MB", f"{large.bytes / small.bytes:.2f}", "under 64 MB")
    row("Time of `report`, the same", f"{large.seconds:.2f} s", f"1 million: {small.seconds:.2f} s",
        f"{large.seconds / small.seconds:.1f}", "about 10")
    path.unlink()


def main() -> None:
    with scratch_folder() as folder:
        dat, tmk = folder / "trace.dat", folder / "trace.tmk"
        read_perfetto(folder / "trace.pftrace")
        generate(dat, 5_000_000)
        small = costs_of_commands(dat, tmk)
        compare_with_trace_cmd(dat, tmk)
        compare_with_report(dat)
        generate(dat, 50_000_000)
        large = costs_of_commands(dat, tmk)
        read_one_second(tmk)
    for name, cost in large.items():
        row(f"Memory of `{name}`, 50 million events", f"{cost.bytes / MB:.1f} MB",
            f"5 million: {small[name].bytes / MB:.1f} MB", f"{cost.bytes / small[name].bytes:.2f}",
            "under 64 MB")
        row(f"Time of `{name}`, 50 million events", f"{cost.seconds:.2f} s",
            f"5 million: {small[name].seconds:.2f} s", f"{cost.seconds / small[name].seconds:.1f}",
            "about 10")


if __name__ == "__main__":
    main()
