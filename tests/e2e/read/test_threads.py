"""Reading on two threads gives what reading on one does, and has no data race."""
import os
import shutil
import signal
import subprocess

import pytest

from support.harness import BUILD, ROOT, TRACEMARK, need, run, tracemark
from support.synthetic_dat import TraceDat

COMMANDS = [
    "report --format json",
    "report --view tree --since 20ms --format json",
    "report --view threads --format json",
    "report --view spans --sort duration --top 50",
    "explain --over p99 --format json",
    "report --format html -o -",
    "convert --to perfetto -o -",
]
# What the two threads run, but for the leaves of views and exports.
INSTRUMENTED = ["base/[abhmsv]*", "trace/*", "order/*", "decode/*", "decode/marker/*", "model/*",
                "read/*", "read/tmk/*", "read/dat/re*", "report/report", "report/table/table",
                "report/views/blocks", "analyze/explain/outliers"]


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    """Long enough for the second thread, with things that either thread adds to the trace."""
    need(len(os.sched_getaffinity(0)) > 1, "there is only one CPU")
    trace = TraceDat({tid: f"worker {tid}" for tid in range(10, 40)})
    now = 10**9
    for turn in range(12_000):
        tid = 10 + turn // 900 + turn % 2
        name = f"level {turn // 700}"
        trace.wake(now, 0, tid)
        trace.switch(now + 100, 0, "R", tid)
        for index, text in enumerate(["B|10|frame", f"B|10|{name} {turn}|tm:{name}",
                                      f"E|10|tm:{name}", "E|10|tm:frame"]):
            trace.marker(now + 200 + index * (300 + turn % 997), tid, text)
        if turn % 1100 == 1099:  # a thread that only the model gets to know
            trace.marker(now + 5000, 5000 + turn, "hello")
        if turn % 1300 == 1299:  # the model warns of these
            for text in [f"B|10|outer {turn}", *["B|10|leak"] * 70, f"E|10|tm:outer {turn}"]:
                trace.marker(now + 5500, tid, text)
        trace.switch(now + 6000, tid, "S", 0)
        now += 7000
        if turn == 9500:
            trace.new_page(now, lost=5)
    folder = tmp_path_factory.mktemp("threads")
    trace.save(folder / "long.dat")
    tracemark("convert", folder / "long.dat", "-o", folder / "long.tmk")
    return [folder / "long.dat", folder / "long.tmk"]


@pytest.mark.parametrize("command", COMMANDS)
def test_one_cpu_gives_the_same(captures, command):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    for path in captures:
        two, one = (run(*prefix, TRACEMARK, *command.split(), path, text=False)
                    for prefix in ([], one_cpu))
        assert (two.stdout, two.stderr) == (one.stdout, one.stderr)


@pytest.mark.once
def test_reading_goes_on_if_no_thread_can_start(captures):
    command = [TRACEMARK, "report", "--format", "json", captures[1]]
    no_room_for_a_stack = ["prlimit", f"--stack={4 << 30}", f"--as={2 << 30}"]
    assert run(*no_room_for_a_stack, *command).stdout == run(*command).stdout


def test_the_second_thread_can_fail(captures):
    with open("/dev/full", "w") as full:
        result = tracemark("convert", captures[1], "--to", "perfetto", "-o", "-", stdout=full,
                           status=1)
    assert "No space left on device" in result.stderr


def test_a_closed_pipe_ends_both_threads(captures):
    with subprocess.Popen([TRACEMARK, "report", "--view", "spans", captures[0]],
                          stdout=subprocess.PIPE) as process:
        assert len(process.stdout.read(1_500_000)) == 1_500_000
        assert len(os.listdir(f"/proc/{process.pid}/task")) >= 2
        process.stdout.close()
        assert process.wait(60) == -signal.SIGPIPE


@pytest.mark.once
def test_thread_sanitizer_finds_nothing(captures, tmp_path):
    for folder in ("obj", "gen"):
        shutil.copytree(BUILD / folder, tmp_path / folder)
    for pattern in INSTRUMENTED:
        for path in (tmp_path / "obj" / "cmd").glob(f"{pattern}.o"):
            path.unlink()
    program = tmp_path / "tracemark"
    run("make", "-C", ROOT, f"O={tmp_path}", "SANITIZE=thread", "CFLAGS=-O0", program, timeout=600)
    for path in captures:
        for command in COMMANDS[:2] + COMMANDS[4:5]:
            # gcc 12's runtime cannot start under a recent kernel's address randomisation.
            result = run("setarch", "-R", program, *command.split(), path)
            assert "ThreadSanitizer" not in result.stderr
