"""Threads that the scheduler's events never mention."""
import time
from pathlib import Path

from support.ftrace import need_ftrace
from support.harness import tracemark
from support.processes import finish, started, wait_until
from support.programs import compile_program
from support.record import start_recorder
from support.reports import by_name

SLEEPERS = r"""
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *wait_for_lines(void *unused)
{
    pthread_setname_np(pthread_self(), "waiter");
    do {
        puts("waiting");
        fflush(stdout);
    } while (getchar() != EOF);
    return NULL;
}

int main(void)
{
    pthread_t waiter;

    pthread_create(&waiter, NULL, wait_for_lines, NULL);
    return pthread_join(waiter, NULL);
}
"""


def all_asleep(pid):
    return all("\nState:\tS" in path.read_text()
               for path in Path(f"/proc/{pid}/task").glob("*/status"))


def test_a_thread_that_sleeps_through_a_recording_is_blocked_for_all_of_it(tmp_path):
    need_ftrace()
    path = tmp_path / "trace.tmk"
    with started(compile_program(SLEEPERS, tmp_path / "sleepers")) as program:
        program.stdout.readline()
        wait_until(lambda: all_asleep(program.pid))
        with start_recorder(path, "-p", program.pid) as recorder:
            wait_until(path.exists)
            print(file=program.stdin)
            program.stdout.readline()
            wait_until(lambda: all_asleep(program.pid))
            time.sleep(0.2)
            recorder.terminate()
            finish(recorder)
    threads = by_name(path, "threads", "--pid", program.pid)
    main, waiter = threads["sleepers"], threads["waiter"]
    assert main["blocked_ns"] == main["total_ns"] == waiter["total_ns"] > 200_000_000
    assert waiter["switches"] >= 1 and waiter["blocked_ns"] > 200_000_000


def record_sleepers(folder, *options):
    need_ftrace()
    path = folder / "trace.tmk"
    with started(compile_program(SLEEPERS, folder / "sleepers")) as program:
        program.stdout.readline()
        wait_until(lambda: all_asleep(program.pid))
        tracemark("record", "-o", path, "-p", program.pid, "--duration", "600ms", *options)
    return path, program.pid


def blocked_times(path, pid):
    threads = by_name(path, "threads", "--pid", pid)
    return [threads[name]["blocked_ns"] for name in ("sleepers", "waiter")]


def test_it_is_blocked_for_all_of_a_cut(tmp_path):
    path, pid = record_sleepers(tmp_path)
    tracemark("convert", path, "--since", "300ms", "--until", "500ms", "-o", tmp_path / "cut.tmk")
    assert blocked_times(tmp_path / "cut.tmk", pid) == [200_000_000] * 2


def test_it_is_blocked_for_all_of_a_snapshot(tmp_path):
    main, waiter = blocked_times(*record_sleepers(tmp_path, "--flight", "300ms"))
    assert main == waiter > 100_000_000


def test_it_has_its_stack(tmp_path):
    path, _ = record_sleepers(tmp_path)
    functions = by_name(path, "functions")
    assert functions["main"]["blocked_ns"] > 0 and functions["wait_for_lines"]["blocked_ns"] > 0
