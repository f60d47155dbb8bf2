"""Tests of the library once more, with the library and their programs built for musl."""
import functools
from pathlib import Path

import pytest

import test_library
import test_library_stress
import test_losses
from support.harness import need_program
from support.programs import PROGRAMS, build_library, compile_program, shared_folder
from support.record import record, transports
from support.reports import counts, rows

pytestmark = pytest.mark.once


@functools.cache
def library():
    return build_library(cc=need_program("musl-gcc"), hooks=["allocs", "locks", "functions"])


@functools.cache
def program(name):
    return compile_program(PROGRAMS / f"{name}.c", Path(shared_folder().name) / f"musl-{name}",
                           library=library())


@pytest.fixture(autouse=True)
def with_musl(monkeypatch):
    for module in test_library, test_library_stress, test_losses:
        monkeypatch.setattr(module, "program", program)


test_every_macro_arrives = test_library.test_every_macro_arrives
test_fork_and_exec_inside_a_block = test_library.test_fork_and_exec_inside_a_block
test_markers_work_before_and_after_main = test_library.test_markers_work_before_and_after_main
test_idle_markers_make_no_system_call = test_library.test_idle_markers_make_no_system_call
test_a_marker_is_no_cancellation_point = test_library_stress.test_a_marker_is_no_cancellation_point
test_short_lived_threads_lose_nothing = test_library_stress.test_short_lived_threads_lose_nothing
test_child_that_cannot_reach_the_recorder_loses_nothing = \
    test_losses.test_child_that_cannot_reach_the_recorder_loses_nothing


def record_with_hooks(folder, name, *command):
    hooks = library().path.with_name(f"libtracemark-{name}.so")
    return record(folder, ["--fast"], "env", f"LD_PRELOAD={hooks}", *command)[0]


def test_timed_waits_are_seen(tmp_path):
    path = record_with_hooks(tmp_path, "locks", program("timed_waits"))
    assert sorted((row["failed"], row["cond_waits"]) for row in rows(path, "locks")) == \
        [(0, 1), (1, 0), (2, 0)]


def test_allocations_are_seen(tmp_path):
    leaker = compile_program("""
        #include <stdlib.h>
        #include <tracemark.h>
        int main(void) { TRACEMARK_FUNC(); free(malloc(1)); return !malloc(12345); }""",
                             tmp_path / "leaker", "-fno-builtin", library=library())
    path = record_with_hooks(tmp_path, "allocs", leaker)
    assert [row["bytes"] for row in rows(path, "allocations", "--name", "main")] == [12345]


@transports
def test_plugin_with_its_own_copy_is_loaded(transport, tmp_path):
    plugin = test_library_stress.build_plugin(tmp_path, library=library())
    path, _ = record(tmp_path, transport, program("stressed"), "plugins", plugin, plugin)
    assert counts(path) == {"host": (1, 0), "plugin": (2, 0), "destructor": (1, 0)}
