"""The macros for engines and job systems, from the program to each output."""
import collections
import json
import re

import pytest

from support.harness import need_program, run, tracemark, tracemark_json
from support.programs import PROGRAMS, line_of, program
from support.record import record, transports
from support.reports import blocks, counts, messages, paths, pick, rows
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
    for name in "copy.tmk", "copy.dat", "copy.json":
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
    path, _ = record(tmp_path, ["--flight", "500ms", *transport], program("engine"), "long_wait")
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


@transports
@pytest.mark.parametrize("options", [[], ["--min-duration", "1ms"]], ids=["all", "long"])
def test_each_name_from_run_time_has_its_row(transport, options, tmp_path):
    path, _ = record(tmp_path, [*transport, *options], program("engine"), "dynamic_names")
    assert counts(path) == {"dynamic_names": (6, 0), "system 0 %s": (3, 0), "system 1 %s": (3, 0),
                            "script|f": (6, 0), "x" * 254: (1, 0), "(unnamed)": (1, 0)}
    assert "dynamic_names/system 1 %s/script|f" in paths(path)
    assert {span["line"] for span in rows(path, "spans", "--block", "script|f")} == {
        line_of(PROGRAMS / "engine.c", "TRACEMARK_BEGIN_DYNAMIC")}


@pytest.mark.once
@pytest.mark.parametrize("compiler, transport", [("g++", []), ("clang++", ["--fast"])])
def test_methods_are_named_with_their_class(compiler, transport, tmp_path):
    source = [PROGRAMS / "methods.cpp", "-o", tmp_path / "methods"]
    compile_with(compiler, "-DTRACEMARK_DISABLE", "-fsyntax-only", source[0])
    compile_with(compiler, *source, *SHARED)
    path, _ = record(tmp_path, transport, tmp_path / "methods")
    once = [f"game::Physics::{name}" for name in (
        "Physics", "~Physics", "update::operator()", "operator<", "operator()", "operator bool",
        "name", "vector", "callback", "poll::operator()", "take::operator()", "peek::operator()")]
    once += ["Audio::update", "size", "a temporary that is too long to be inline", "view",
             "(unnamed)"]
    twice = ["game::Physics::update", "game::Pool::Pool", "game::Pool::get"]
    assert counts(path) == {**dict.fromkeys(once, (1, 0)), **dict.fromkeys(twice, (2, 0))}


@pytest.mark.once
@pytest.mark.parametrize("standard", ["c++98", "c++11", "c++14", "c++20"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_method_compiles_in_other_standards(compiler, standard):
    options = [f"-std={standard}", "-Wno-variadic-macros", "-fsyntax-only"]
    compile_with(compiler, *options, "-", input="""
        #include <tracemark.h>
        struct A { void f(char *name) { TRACEMARK_METHOD(); TRACEMARK_BLOCK_DYNAMIC(name); } };
        \n""")


def assert_has_the_fractions(path):
    assert [row["value"] for row in rows(path, "counters", "--no-merge")] == [
        0.75, 0.1, -2, 1e-9, -1.1e300], path
    assert messages(path) == ["counter load is nan"]


@transports
def test_counter_holds_a_double(transport, tmp_path):
    path, _ = record(tmp_path, transport, program("engine"), "fractions", env={"LC_ALL": "C"})
    for copy in copies(path):
        assert_has_the_fractions(copy)


@pytest.mark.once
def test_counter_is_the_same_where_the_decimal_point_is_a_comma(save, tmp_path):
    source = save('LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    characters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    charmap = save(f"<code_set_name> ASCII\nCHARMAP\n{characters}END CHARMAP\n", "charmap")
    run(need_program("localedef"), "-c", "-f", charmap, "-i", source, tmp_path / "comma",
        status=None)
    path, result = record(tmp_path, [], "env", "-u", "LC_ALL", f"LOCPATH={tmp_path}",
                          "LC_NUMERIC=comma", program("engine"), "fractions")
    assert result.stdout == "0,5\n"
    assert_has_the_fractions(path)


@transports
def test_fiber_is_named_by_a_pointer_or_an_integer(transport, tmp_path):
    path, _ = record(tmp_path, transport, program("engine"), "fiber_ids")
    ids = re.findall(r"tm:fiber\|(.*)", tracemark("report", path, "--view", "events").stdout)
    assert int(ids[0]) > 0 and ids[1:] == ["-2", "0"]


def warnings(path):
    return tracemark("report", path).stderr


@transports
@pytest.mark.parametrize("options", [[], ["--min-duration", "1h"]], ids=["all", "long"])
@pytest.mark.parametrize("scenario", ["one_thread", "two_threads"])
def test_blocks_follow_their_fiber(scenario, transport, options, tmp_path):
    path, _ = record(tmp_path, [*transport, *options], program("fibers"), scenario)
    expected = {"animate": (30, 0), "pathfind": (30, 0), "run_jobs": (60, 0)}
    assert counts(path) == (expected if options else {**expected, "brief": (30, 0)})
    assert paths(path) - {"pathfind/brief"} == set(expected)
    assert rows(path, "spans", "--block", "pathfind", "--sort", "start_ns")[10][
        "duration_ns"] >= 30 * MS
    assert "FIBER" not in warnings(path)


@transports
def test_switches_are_recorded_while_muted(transport, tmp_path):
    path, _ = record(tmp_path, transport, program("fibers"), "muted")
    assert counts(path) == {"job": (1, 0), "schedule": (1, 0)}
    assert paths(path) == {"job", "schedule"}
    assert re.findall(r"tm:fiber\|(.*)", tracemark("report", path, "--view", "events").stdout) == [
        "1", "0", "2", "1", "0"]


def test_explain_names_the_block_of_the_fiber(tmp_path):
    path, _ = record(tmp_path, [], program("fibers"), "one_thread")
    [frame] = tracemark_json("explain", path, "--frame", "10")["frames"]
    assert ("code", "pathfind") in pick(frame["causes"], "kind", "block")
    found = blocks(path)
    assert found["run_jobs"]["running_ns"] >= found["pathfind"]["running_ns"] >= 30 * MS


@transports
def test_costs_go_to_the_fiber_that_ran_them_up(transport, tmp_path):
    path, _ = record(tmp_path, ["--perf-events", "task-clock", *transport], program("fibers"),
                     "two_threads")
    clock = {name: row["self_costs"]["task-clock"] for name, row in blocks(path).items()}
    assert clock["pathfind"] >= 30 * MS and clock["animate"] >= 5 * MS


@transports
def test_snapshot_keeps_the_blocks_of_suspended_fibers(transport, tmp_path):
    path, _ = record(tmp_path, ["--flight", "500ms", *transport], program("fibers"), "snapshot")
    found = counts(path)
    assert found["animate"] == found["pathfind"] == (1, 0)
    assert paths(path) == {"pause", "run_jobs", "animate", "pathfind", "pathfind/brief"}


@transports
def test_trigger_fires_for_a_block_that_changes_threads(transport, tmp_path):
    _, result = record(tmp_path, ["--trigger", "pathfind>25ms", *transport], program("fibers"),
                       "two_threads")
    assert "(pathfind took " in result.stderr


@transports
def test_trigger_fires_for_a_frame_that_changes_threads(transport, tmp_path):
    path, result = record(tmp_path, ["--trigger", "frame>25ms", *transport], program("fibers"),
                          "migrating_frame")
    assert "(frame took " in result.stderr
    [frame] = rows(path, "frames")
    assert frame["duration_ns"] >= 30 * MS


@pytest.mark.parametrize("scenario", ["one_thread", "two_threads"])
def test_unmarked_fibers_get_a_warning(scenario, tmp_path):
    path, _ = record(tmp_path, ["--fast"], program("fibers"), scenario, "unmarked")
    assert "TRACEMARK_FIBER_ENTER() and TRACEMARK_FIBER_LEAVE()" in warnings(path)
