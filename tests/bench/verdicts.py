#!/usr/bin/env python3
"""How many verdicts on planted stalls are right, too broad and wrong: the manual's table.

usage: verdicts.py [FIRST_SEED [STALL...]]
"""
import collections
import sys
from pathlib import Path

from common import scratch_folder
from support import planted

# Whether the case of each seed runs beside a busy loop for each CPU.
BESIDE_HOG = [False, False, True, True]
GRADES = [planted.RIGHT, planted.TOO_BROAD, planted.WRONG]


def record_all(cases: list[planted.Case], folder: Path) -> None:
    for case in cases:
        if case.stall.where == "host":
            case.record()
        elif case.stall.where == "generator":
            case.generate()
    for first, series in enumerate(["6.1", "6.12"]):
        if in_guest := [case for case in cases if case.stall.where == "guest"][first::2]:
            planted.record_in_guest(in_guest, series, folder)


def grade_all(cases: list[planted.Case]) -> dict[str, collections.Counter]:
    grades = collections.defaultdict(collections.Counter)
    for case in cases:
        grade = case.judge()
        grades[case.stall.name][grade] += 1
        if grade != planted.RIGHT:
            print(f"{case.name} is {grade}: {case.verdict()}, not {case.expected()}",
                  file=sys.stderr)
    return grades


def print_table(grades: dict[str, collections.Counter]) -> None:
    print("\n| Stall | Right | Too broad | Wrong |\n|---|---|---|---|")
    for name, counts in [*grades.items(), ("all", sum(grades.values(), collections.Counter()))]:
        print(f"| {name} | {' | '.join(str(counts[grade]) for grade in GRADES)} |")


def main(folder: Path, first_seed: str = "0", *names: str) -> None:
    cases = [planted.Case(stall, int(first_seed) + i, folder, beside_hog)
             for stall in planted.STALLS if not names or stall.name in names
             for i, beside_hog in enumerate(BESIDE_HOG)]
    record_all(cases, folder)
    print_table(grade_all(cases))


if __name__ == "__main__":
    with scratch_folder() as scratch:
        main(scratch, *sys.argv[1:])
