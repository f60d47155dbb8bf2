"""The macros for engines and job systems, from the program to each output."""
import collections
import json

import pytest

from support.harness import tracemark
from support.programs import PROGRAMS, program
from support.record import record, transports
from support.reports import counts, messages
from support.synthetic import MS, START, TextTrace

from test_header import COMPILERS, SHARED, compile_with

WAITS = {("update", False): 3, ("wait_jobs", True): 3, ("wait|gpu", True): 3}
FRAME_SETS = [None, "render", "a|b"]


def exported(path, *options):
    output = path.with_name("exported.json")
    tracemark("convert", path, "-o", output, *options)
    return json.loads(output.read_text())["traceEvents"]


def waits(path, *options):
    return collections.Counter((event["name"], event.get("args", {}).get("is_wait", False))
                               for event in exported(path, *options)
                               if event["ph"] == "B" and event["cat"] == "block")


def frame_sets(path, *options):
    return [event.get("args", {}).get("frame_set") for event in exported(path, *options)
            if event.get("cat") == "frame"]


def copies(path):
    """The capture itself, and as each format that holds markers gives it back."""
    yield path
    for name in "copy.tmk", "copy.dat":
        tracemark("convert", path, "-o", path.with_name(name))
        yield path.with_name(name)
    path.with_name("copy.txt").write_text(tracemark("report", path, "--view", "events").stdout)
    yield path.with_name("copy.txt")


@pytest.mark.once
@pytest.mark.parametrize("compiler", COMPILERS)
def test_macros_build_without_a_warning_and_compile_away(compiler, tmp_path):
    source = [PROGRAMS / "engine.c", "-D_DEFAULT_SOURCE", "-o", tmp_path / "engine"]
    compile_with(compiler, "-O2", *source, *SHARED)
    compile_with(compiler, "-DTRACEMARK_DISABLE", *source)
    assert b"wait_jobs" not in (tmp_path / "engine").read_bytes()


@transports
@pytest.mark.parametrize("options", [[], ["--min-duration", "1ms"]], ids=["all", "long"])
def test_waits_are_told_from_other_blocks(transport, options, tmp_path):
    path, _ = record(tmp_path, [*transport, *options], program("engine"), "waits")
    assert counts(path) == {name: (3, 0) for name, _ in WAITS}
    for copy in copies(path):
        assert waits(copy) == WAITS, copy


@transports
def test_frame_marks_name_their_set(transport, tmp_path):
    path, _ = record(tmp_path, transport, program("engine"), "frame_sets")
    for copy in copies(path):
        assert frame_sets(copy) == FRAME_SETS * 3, copy
        assert messages(copy) == []


@transports
def test_snapshot_keeps_a_wait_and_the_last_mark_of_each_set(transport, tmp_path):
    path, _ = record(tmp_path, ["--flight", "100ms", *transport], program("engine"), "long_wait")
    assert waits(path)["wait_jobs", True] == 1
    assert frame_sets(path) == FRAME_SETS


def test_trim_keeps_a_wait_and_the_frame_of_each_set_that_crosses_it(tmp_path):
    trace = TextTrace({7: "app"})
    trace.marker(START, 7, "I|7|tm:wait|0|spin||")
    trace.block(START, START + 50 * MS, 7, "spin")
    for ms in range(0, 50, 10):
        trace.marker(START + ms * MS, 7, "I|7|tm:frame")
        trace.marker(START + (ms + 1) * MS, 7, "I|7|tm:frame|render")
    path, cut = trace.save(tmp_path / "trace.txt"), ["--since", "24ms", "--until", "26ms"]
    assert waits(path, *cut) == {("spin", True): 1}
    assert frame_sets(path, *cut) == [None, "render"] * 2
