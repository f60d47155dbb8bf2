"""Under a seccomp filter, the library makes only the system calls that its manual lists."""
import signal

import pytest

from support.ftrace import as_top_level, has_instance, need_ftrace
from support.harness import TRACEMARK, run
from support.processes import ask, finish, started, wait_until
from support.programs import PLAIN_LIBRARY, PROGRAMS, compile_program
from support.record import record, start_recorder
from support.reports import counts

pytestmark = pytest.mark.once

# The program itself needs read and write.
RECORDING = ["close", "clock_gettime", "mmap", "munmap"]
ATTACHED = [*RECORDING, "fstat", "newfstatat"]
ALL_BLOCKS = {"work": (6000, 0)}


@pytest.fixture(scope="module")
def sandboxed(tmp_path_factory):
    return compile_program(PROGRAMS / "sandboxed.c", tmp_path_factory.mktemp("sandboxed"),
                           "-lseccomp", library=PLAIN_LIBRARY)


def test_idle_program_needs_no_call_even_at_exit(sandboxed):
    assert run(sandboxed, input="1\n").stdout == "ready\noff\n"


@pytest.mark.parametrize("options, wrapper", [
    ([], []), (["--min-duration", "1ns"], []), (["--fast"], []),
    (["--fast"], ["unshare", "--pid", "--fork"]),
], ids=["marker", "min-duration", "fast", "fast-in-pid-namespace"])
def test_recorded_program_keeps_to_the_list(options, wrapper, sandboxed, tmp_path):
    need_ftrace()
    path, result = record(tmp_path, options, *wrapper, sandboxed, *RECORDING, input="1\n")
    assert (result.stdout, counts(path)) == ("ready\non\n", ALL_BLOCKS)
    assert "could not be matched" not in result.stderr


def test_recording_without_ftrace_also_asks_for_a_threads_name(sandboxed, tmp_path):
    need_ftrace()
    result = run("unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
                 'mount -t tmpfs none /sys/kernel && exec "$@"', "sh", TRACEMARK, "record", "-o",
                 tmp_path / "trace.tmk", "--", sandboxed, *RECORDING, "prctl", input="1\n")
    assert "markers only" in result.stderr and counts(tmp_path / "trace.tmk") == ALL_BLOCKS


def test_markers_for_another_tool_keep_to_the_list(sandboxed):
    output, trace = as_top_level(f"echo 1 | {sandboxed} {' '.join(RECORDING)}",
                                 env={"TRACEMARK": "on"})
    assert output == "ready\non\n" and b"|work\n" in trace


def test_program_that_outlives_its_recorder_keeps_to_the_list(sandboxed, tmp_path):
    need_ftrace()
    script = f"exec 3<&0; ({sandboxed} {' '.join(RECORDING)} <&3; echo status $?) & exec sleep 600"
    with start_recorder(tmp_path / "trace.tmk", "--", "sh", "-c", script) as recorder:
        assert recorder.stdout.readline() == "ready\n" and ask(recorder, 1)
        recorder.terminate()
        recorder.wait()
        assert not ask(recorder, 2)
        recorder.stdin.close()
        assert recorder.stdout.readline() == "status 0\n"
    wait_until(lambda: record(tmp_path, [], "true") and not has_instance(recorder.pid))


def test_attaching_warns_first_and_keeps_to_the_list(sandboxed, tmp_path):
    with started(sandboxed, *ATTACHED) as process:
        assert process.stdout.readline() == "ready\n"
        with start_recorder(tmp_path / "trace.tmk", "-p", process.pid) as recorder:
            wait_until(lambda: ask(process, 0))
            assert ask(process, 1)
            recorder.send_signal(signal.SIGINT)
            assert f"process {process.pid} has a seccomp filter" in finish(recorder)
        assert not ask(process, 1)
        finish(process)
    assert counts(tmp_path / "trace.tmk") == ALL_BLOCKS
