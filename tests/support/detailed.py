"""A small recording that the tests of the exports and of the HTML report share."""
from support.harness import ROOT, compile_program, tracemark


def record_details(folder):
    """It has text, source lines, stacks, a cost, frame marks, memory and a contended lock."""
    program = compile_program(ROOT / "tests/programs/exported.c", folder / "exported")
    tracemark("record", "--fast", "--perf-events", "page-faults", "-o", folder / "exported.tmk",
              "--", program)
    return folder / "exported.tmk"
