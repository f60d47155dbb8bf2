"""Runs "tracemark record" on the host: to its end, or in the background."""
import pytest

from support.ftrace import need_ftrace
from support.harness import TRACEMARK, tracemark
from support.processes import Game, started
from support.programs import program

# The options of "tracemark record" for each way out of the process.
transports = pytest.mark.parametrize("transport", [[], ["--fast"]], ids=["marker", "fast"])

HOOKS = {"--functions", "--allocs", "--locks"}


def record(folder, options, *command, allow_fallback=False, **run_options):
    """Records a command into folder/trace.tmk. Returns that path and the finished recorder.

    Without --fast the test needs ftrace, unless the recorder may fall back to shared memory.
    """
    if "--fast" not in options and not allow_fallback:
        need_ftrace()
        if HOOKS.intersection(options):
            # Hooks write to trace_marker faster than the recorder reads on a busy machine.
            options = ["-b", "16384", *options]
    path = folder / "trace.tmk"
    return path, tracemark("record", "-o", path, *options, "--", *command, **run_options)


def detailed_recording(folder):
    """It has text, source lines, stacks, a cost, frame marks, memory and a contended lock."""
    path, _ = record(folder, ["--fast", "--perf-events", "page-faults"], program("exported"))
    return path


def start_recorder(path, *arguments, **options):
    return started(TRACEMARK, "record", "-o", path, *arguments, **options)


def record_game(*options, kind="blocks"):
    return Game(TRACEMARK, "record", *options, "--", "./recorded", "game", kind)
