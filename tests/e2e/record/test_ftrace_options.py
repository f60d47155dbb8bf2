"""trace-cmd's options of record that work in an instance. The tracers' are in the guest."""
import subprocess
import sys
import time

import pytest

from support.harness import tracemark
from support.reports import blocks, info, rows

FAMILY = ["sh", "-c", "kill -CONT $$; (exec sh -c 'kill -CONT $$'); true"]

TWO_THREADS = """
import select, sys, threading
def poll():
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        pass
threading.Thread(target=poll).start()
print(flush=True)
poll()
"""


def record(*args, **options):
    return tracemark("record", "-b", 1024, *args, **options)


def events(name):
    return rows("trace.tmk", "events", "-F", name)


@pytest.mark.parametrize("options, senders", [(["-F"], 1), (["-F", "-c"], 2)])
def test_only_the_command_and_with_c_its_children(home, options, senders):
    with subprocess.Popen(["sh", "-c", "while kill -CONT $$; do sleep 0.01; done"]) as other:
        try:
            said = record(*options, "-e", "signal_generate", "--", "sh", "-c",
                          FAMILY[-1] + "; sleep 0.1").stderr
        finally:
            other.kill()
    tids = {row["tid"] for row in events("signal_generate: sig == 18")}
    assert len(tids) == senders and other.pid not in tids
    assert "limited to some threads" in said


def test_the_command_keeps_its_process_and_its_states_under_f(home):
    record("-F", "--", "./recorded", "work", 5)
    work = blocks("trace.tmk")["work"]
    assert work["count"] == 5 and work["running_ns"] > 0 and work["unknown_ns"] == 0
    assert all(row["pid"] == row["tid"] for row in events("print"))


@pytest.mark.parametrize("options, thread_count", [(["-P"], 1), (["-c", "-P"], 2),
                                                   (["-F", "-p"], 1)])
def test_only_a_running_process(home, options, thread_count):
    with subprocess.Popen([sys.executable, "-c", TWO_THREADS], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as game:
        game.stdout.readline()
        record(*options, game.pid, "--duration", "300ms", "-e", "raw_syscalls:sys_enter")
    calls = events("sys_enter")
    assert {row["pid"] for row in calls} == {game.pid}
    assert len({row["tid"] for row in calls}) == thread_count


def test_a_process_that_is_not_there_is_named(home):
    assert "no process or thread 4194304" in record("-P", 4194304, "true", status=125).stderr


def test_stacks_of_events_are_whole_and_print_as_stacks(home):
    record("-F", "-T", "--no-sample", "--", "sleep", "0.01")
    stacks = [row["text"].split("\n => ") for row in events("kernel_stack")]
    assert any("do_nanosleep" in stack and "do_syscall_64" in stack for stack in stacks)
    assert max(map(len, stacks)) > 9
    text = tracemark("report", "-F", "kernel_stack").stdout
    assert "kernel_stack: <stack trace>\n => " in text and "\n => do_nanosleep\n" in text
    (home / "stacks.txt").write_text(text)
    assert [row["text"] for row in rows("stacks.txt", "events")] == \
        [row["text"] for row in events("kernel_stack")]


def test_v_leaves_out_the_events_after_it(home):
    record("-e", "signal", "-v", "-e", "signal_deliver", "-e", "sched_switch", "--", *FAMILY)
    types = info("trace.tmk")["events_by_type"]
    assert "signal_generate" in types and not {"signal_deliver", "sched_switch"} & set(types)


def test_a_trigger_needs_no_enabled_event(home):
    """Any process can use up the trigger's count, and Go sends SIGURG too, but not to a shell."""
    record("-F", "-v", "-e", "signal_generate", "-R", 'stacktrace:1 if sig == 23 && comm == "sh"',
           "--", "sh", "-c", "kill -URG $$; kill -URG $$")
    stack, = events("kernel_stack")
    assert "kill" in stack["text"] and not events("signal_generate")
    assert 'refuses the trigger "nope"' in record("-e", "signal", "-R", "nope", "true",
                                                  status=125).stderr


@pytest.mark.parametrize("trigger, warns", [("traceoff:1", True), ("stacktrace:1", False),
                                            ("disable_event:sched:sched_switch", True)])
def test_a_trigger_that_stops_events_is_warned_of(home, trigger, warns):
    record("-F", "-e", "signal_generate", "-R", trigger, "--", *FAMILY)
    assert ("may have stopped events" in str(info("trace.tmk")["warnings"])) == warns


def test_a_mask_limits_the_cpus(home):
    record("-M", "0x1", "--no-sample", "--", "sleep", "0.1")
    assert {row["cpu"] for row in rows("trace.tmk", "events")} == {0}
    assert "lacks some CPUs" in record("-M", "1" + "0" * 2100, "true", status=125).stderr


@pytest.mark.parametrize("name, clock", [("tai", time.CLOCK_TAI),
                                         ("mono_raw", time.CLOCK_MONOTONIC_RAW)])
def test_another_clock_stamps_the_recording_and_merges_with_mono(home, name, clock):
    record("-o", "mono.tmk", "--", "./recorded", "work", 2)
    before = time.clock_gettime_ns(clock)
    record("-C", name, "--", "./recorded", "work", 5)
    times = [row["time_ns"] for row in rows("trace.tmk", "events")]
    assert before < min(times) and max(times) < time.clock_gettime_ns(clock)
    assert info("trace.tmk")["clock"] == name and blocks("trace.tmk")["work"]["running_ns"] > 0
    tracemark("convert", "mono.tmk", "trace.tmk", "-o", "both.tmk")
    assert blocks("both.tmk")["work"]["count"] == 7
    both = info("both.tmk")
    assert both["last_ns"] - both["first_ns"] < 120e9


@pytest.mark.parametrize("args, words", [
    ("-F", "needs a command"), ("-c true", "needs -F or -P"), ("-P 1,x", "process ids"),
    ("-M 0 true", "one CPU or more"), ("-M xyz true", "hexadecimal"),
    ("-R stacktrace true", "must follow the -e"), ("-C counter true", "mono_raw"),
    ("-C boot --fast true", "--fast needs the clock mono"),
    ("-C boot --probe main true", "--probe needs the clock mono"),
    ("-p wakeup true", "function or function_graph"), ("-p 12x", "a process id"),
    ("-l vfs_read true", "needs -p function"), ("-p function -g f true", "-p function_graph"),
    ("-p function -l f:traceoff true", "one pattern"),
    ("-v -e irq -f irq==9 true", "must follow the -e that adds")])
def test_misuse_is_named(args, words):
    assert words in tracemark("record", *args.split(), status=2).stderr
