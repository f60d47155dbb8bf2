"""The library is a guest: whatever the program or the recorder does, the program runs on."""
import os
import signal

import pytest

from support.ftrace import has_instance, need_ftrace
from support.harness import BUILD, ROOT, SANITIZE, need_program, run
from support.processes import ask, wait_until
from support.programs import PROGRAMS, build_library, compile_program, program
from support.record import record, start_recorder, transports
from support.reports import counts, info, messages, paths

SANITIZERS = [f"-fsanitize={SANITIZE}"] if SANITIZE else []


def pairs(count):
    return {"work": (count, 0), "item %ld of %s": (count, 0)}


@pytest.mark.parametrize("options, threads", [([], 1000), (["--min-duration", "1ns"], 1000),
                                              (["--fast"], 5000)], ids=str)
def test_short_lived_threads_lose_nothing(options, threads, tmp_path):
    """With --fast there are more of them than the pool has chunks."""
    path, result = record(tmp_path, options, program("stressed"), "threads", threads, 2)
    assert (result.stdout, counts(path)) == ("done\n", pairs(2 * threads))


@transports
def test_a_marker_is_no_cancellation_point(transport, tmp_path):
    assert counts(record(tmp_path, transport, program("stressed"), "cancel")[0]) == pairs(1)


@pytest.mark.parametrize("options", [[], ["--fast"], ["--min-duration", "1ns"]], ids=str)
@pytest.mark.parametrize("alternate_stack", [0, 1])
def test_markers_from_a_signal_handler_all_arrive(options, alternate_stack, tmp_path):
    path, result = record(tmp_path, options, program("stressed"), "signals", alternate_stack)
    blocks, signals = map(int, result.stdout.split())
    assert counts(path) == {"interrupted": (blocks, 0), "signal %d": (signals, 0)}


@transports
def test_handler_that_jumps_out_of_a_marker_does_not_silence_the_thread(transport, tmp_path):
    path, _ = record(tmp_path, transport, program("stressed"), "jumps")
    assert (counts(path), info(path)["lost_events"]) == (pairs(100), 0)


def test_handler_that_forks_inside_a_marker_leaves_the_parents_whole(tmp_path):
    path, _ = record(tmp_path, ["--fast", "--no-sample"], program("stressed"), "fork_in_marker")
    assert (messages(path), info(path)["lost_events"]) == (["0", "1"], 0)


@transports
@pytest.mark.parametrize("limit, pause_us", [("64:128", 0), ("64:64", 30000)])
def test_reused_descriptor_number_gets_no_marker(limit, pause_us, transport, tmp_path):
    """A daemon closes every descriptor and takes every number; markers then carry on."""
    path, _ = record(tmp_path, transport, "prlimit", f"--nofile={limit}", program("stressed"),
                     "close_all", tmp_path / "file", pause_us)
    assert (tmp_path / "file").read_bytes() == b""
    assert counts(path) == pairs(3 if transport else 2)


@transports
@pytest.mark.parametrize("library", ["libtracemark.a", "libtracemark.so"])
def test_plugins_come_and_go_beside_a_second_copy_of_the_library(library, transport, tmp_path):
    """The second plug-in's sites have the first one's addresses."""
    for name in "aaa", "bbb":
        run("cc", "-shared", "-fPIC", *SANITIZERS, "-I", ROOT / "include", "-x", "c", "-",
            "-x", "none", BUILD / library, f"-Wl,-rpath,{BUILD}", "-o", tmp_path / f"{name}.so",
            input=f'#include <tracemark.h>\nvoid plugin(void) {{ TRACEMARK_BLOCK("{name}"); }}')
    command = [program("stressed"), "plugins", *[tmp_path / "aaa.so", tmp_path / "bbb.so"] * 10]
    run(*command)
    path, _ = record(tmp_path, transport, *command)
    assert counts(path) == {"host": (1, 0), "aaa": (10, 0), "bbb": (10, 0)}
    assert paths(path) == {"host", "aaa", "bbb"}


def build_plugin(folder, **options):
    return compile_program('#include <tracemark.h>\n'
                           'void plugin(void) { TRACEMARK_BLOCK("plugin"); }\n'
                           '__attribute__((destructor(101))) static void last(void) '
                           '{ TRACEMARK_BLOCK("destructor"); }',
                           folder / "plugin.so", "-shared", "-fPIC", **options)


@pytest.mark.once
@pytest.mark.parametrize("options", [None, [], ["--fast"], ["--min-duration", "1ns"],
                                     ["--fast", "--perf-events", "page-faults"]], ids=str)
def test_plugin_gives_everything_back_at_dlclose(options, tmp_path):
    loads = 200
    command = [program("stressed"), "reload", build_plugin(tmp_path), loads]
    if options is None:
        result = run(*command)
    else:
        path, result = record(tmp_path, ["--strict", *options], *command)
        assert counts(path) == {"plugin": (loads, 0), "destructor": (loads, 0)}
    descriptors, mappings, pages = map(int, result.stdout.split())
    assert (descriptors, mappings) == (0, 0) and pages < loads


@pytest.mark.once
@pytest.mark.parametrize("loading", ["linked", "dlopen", "dlmopen", "before-main"])
def test_plugin_gives_nothing_back_at_exit(loading, tmp_path):
    """Another thread may be in the middle of a marker."""
    plugin = build_plugin(tmp_path)
    call = "dlmopen(LM_ID_NEWLM, " if loading == "dlmopen" else "dlopen("
    load = f'{call}"{plugin}", RTLD_NOW)'
    needed = [plugin] if loading == "linked" else []
    if loading == "before-main":
        needed = [compile_program(f"""
            #include <dlfcn.h>
            __attribute__((constructor)) static void early(void) {{ {load}; }}""",
                                  tmp_path / "loader.so", "-shared", "-fPIC")]
    host = compile_program(f"""
        #include <dlfcn.h>
        #include <unistd.h>
        int main(void) {{ return !{load} || write(1, "last", 4) != 4; }}""",
                           tmp_path / "host", "-Wl,--no-as-needed", *needed)
    calls = run(need_program("strace"), host).stderr.splitlines()
    assert [call.split("(")[0] for call in calls[-3:-1]] == ["write", "exit_group"]


@transports
def test_program_outlives_a_killed_recorder(transport, tmp_path):
    """On trace_marker it lets go of the instance, once the next recording has turned that off."""
    need_ftrace()
    with start_recorder(tmp_path / "killed.tmk", *transport, "--", program("marked"),
                        "obey") as recorder:
        pid = int(recorder.stdout.readline())
        try:
            assert ask(recorder, 10)
            recorder.kill()
            recorder.wait()
            ask(recorder, 1000)

            def is_cleared_away():
                record(tmp_path, [], "true")
                ask(recorder, 10)
                return not has_instance(recorder.pid)
            wait_until(is_cleared_away)
        finally:
            os.kill(pid, signal.SIGKILL)


@pytest.mark.once
def test_thread_sanitizer_finds_no_race(tmp_path):
    need_ftrace()
    library = build_library(sanitize="thread")
    compile_program(PROGRAMS / "stressed.c", tmp_path, "-O0", library=library)
    for options in ["--fast"], [], ["--min-duration", "1ns"]:
        for threads, blocks in (10, 3000 if "--fast" in options else 100), (100, 2):
            path, _ = record(tmp_path, options, "setarch", "-R", tmp_path / "stressed", "threads",
                             threads, blocks)
            assert counts(path) == pairs(threads * blocks)
