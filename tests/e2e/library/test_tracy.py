"""Code that was written for Tracy builds against our headers, and is recorded."""
from collections import Counter

import pytest

from support.harness import ROOT, need_program, run
from support.programs import LIBRARY, PROGRAMS, compile_program, frame
from support.record import record, transports
from support.reports import by_name, counts, messages, paths, pick, rows

COMPAT = ["-I", ROOT / "include/tracemark/compat"]
C_SOURCE, CPP_SOURCE = PROGRAMS / "tracy_api.c", PROGRAMS / "tracy_api.cpp"


@pytest.fixture(scope="module")
def c_program(tmp_path_factory):
    return compile_program(C_SOURCE, tmp_path_factory.mktemp("tracy"), *COMPAT, "-DTRACY_ENABLE")


def frames_by_set(path, *options):
    return Counter(row["set"] for row in rows(path, "frames", *options))


def first_span(path, name):
    return rows(path, "spans", "--block", name)[0]


@transports
def test_c_api(c_program, transport, tmp_path):
    path, _ = record(tmp_path, [*transport, "--no-sample"], c_program)
    assert counts(path) == {"100% update": (3, 0), "audio": (3, 0), "load": (1, 0), "job": (1, 0),
                            "resume_job": (2, 0), "bound": (1, 0), "script": (1, 0),
                            "unnamed": (1, 0)}
    assert {"job", "bound/script"} <= paths(path)
    update = first_span(path, "100% update")
    assert (update["text"], update["annotations"]) == ("player", "zone name: player\ntext\n42")
    assert update["thread"] == "a thread with a long name"
    assert first_span(path, "load")["stack"][0] == frame("load", C_SOURCE, "TracyCZoneS(")
    assert frames_by_set(path) == {None: 3, "render": 2}
    assert len(rows(path, "frames", "--frame-block", "audio")) == 3
    counters = by_name(path, "counters")
    assert [counters[name]["max"] for name in ("load", "turn", "size")] == [2.5, 2, 7]
    assert messages(path) == ["sized", "100% literal", "function", "connected"]
    assert pick(rows(path, "allocations"), "bytes", "block") == [(48, "load"), (24, "unnamed")]


def test_cpp_macros(tmp_path):
    program = compile_program(CPP_SOURCE, tmp_path, *COMPAT, "-DTRACY_ENABLE",
                              library=LIBRARY._replace(cc=need_program("g++")))
    path, _ = record(tmp_path, ["--fast", "--no-sample"], program)
    assert counts(path) == {"turn 0": (2, 0), "turn 1": (1, 0), "update": (3, 0), "physics": (3, 0)}
    assert "turn 1/update/physics" in paths(path)
    assert pick([first_span(path, "update"), first_span(path, "physics")],
                "text", "annotations", "thread") == [
        ("update", "text\n5%", "game"), ("7 bodies", "zone name: 7 bodies", "game")]
    assert frames_by_set(path) == {None: 2}
    counters = by_name(path, "counters")
    assert (counters["big"]["max"], counters["load"]["max"]) == (2**40, 0.25)
    assert messages(path) == ["caught"] * 3


@pytest.mark.once
@pytest.mark.parametrize("compiler, standard, source", [
    ("gcc", "c99", C_SOURCE), ("clang", "c11", C_SOURCE),
    ("g++", "c++11", CPP_SOURCE), ("clang++", "c++17", CPP_SOURCE)])
def test_no_warnings_and_nothing_left_without_tracy_enable(compiler, standard, source, tmp_path):
    def symbols(*flags):
        run(need_program(compiler), f"-std={standard}", "-Wall", "-Wextra", "-Wshadow", "-pedantic",
            "-Werror", *COMPAT, *flags, "-c", source, "-o", tmp_path / "a.o")
        return run("nm", tmp_path / "a.o").stdout

    assert "tracemark_begin" in symbols("-DTRACY_ENABLE", "-I", ROOT / "include")
    assert "tracemark" not in symbols()
