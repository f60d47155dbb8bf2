"""Samples and the stacks of waits: whom they cover, and what happens when they cannot be had."""
import collections
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from support.ftrace import need_ftrace
from support.harness import TRACEMARK, need, need_program, run, tracemark, tracemark_json
from support.processes import NOBODY, as_user, finish, started, wait_until
from support.programs import PROGRAMS, compile_program, frame, line_of, program
from support.record import record, start_recorder, transports
from support.reports import blocks, info, rows
from support.stacks import samples, waits

SOURCE = PROGRAMS / "sampled.c"
# work() computes for 60 ms. The clock of a virtual machine can skip while its CPU is taken away.
ENOUGH = 20


@pytest.fixture(autouse=True)
def can_sample():
    need_ftrace()


def children(pid, name):
    return [int(word) for word in run("pgrep", "-P", pid, "-x", name, status=None).stdout.split()]


def sampler_of(recorder):
    wait_until(lambda: children(recorder.pid, "tracemark-stack"))
    return children(recorder.pid, "tracemark-stack")[0]


def is_blocked(pid):
    return all(") S " in stat.read_text() for stat in Path(f"/proc/{pid}/task").glob("*/stat"))


def scheduled_tids(path):
    return {row["tid"] for row in rows(path, "events", "--name", "sched_switch")}


@transports
def test_explain_names_the_line_that_ran_and_the_line_that_slept(tmp_path, transport):
    path, _ = record(tmp_path, transport, program("sampled"), "frames")
    causes = {slow["index"]: slow["causes"] for slow in tracemark_json("explain", path)["frames"]}
    ran = next(cause for cause in causes[10] if cause["kind"] == "code")
    slept = next(cause for cause in causes[20] if cause["kind"] == "sleep")
    assert (ran["function"], ran["line"]) == ("mix", line_of(SOURCE, "the hot line"))
    assert (slept["function"], slept["line"]) == ("nap", line_of(SOURCE, "/* in nap */"))
    assert slept["reason"] == "timer"


def test_threads_forks_and_execs_are_covered_and_nothing_else(tmp_path):
    path, _ = record(tmp_path, [], program("sampled"), "family")
    for callers in ["family", "main"], ["alone", "main"]:
        assert len(samples(path, "compute", "work", *callers)) >= ENOUGH
        assert waits(path, "do_nanosleep", "nap", "work", *callers)
    in_thread = [stack for stack in samples(path, "compute", "work") if stack.tid != stack.pid]
    assert len(in_thread) >= ENOUGH
    assert {stack.thread for stack in samples(path) + waits(path)} == {"sampled"}


def test_the_rate_can_be_chosen_or_stacks_left_out(tmp_path):
    path, _ = record(tmp_path, ["--sample", 100], program("sampled"), "work")
    few = len(samples(path, "compute"))
    path, _ = record(tmp_path, ["--sample", 4000], program("sampled"), "work")
    assert 0 < few < len(samples(path, "compute")) / 8
    path, _ = record(tmp_path, ["--no-sample"], program("sampled"), "work")
    assert not {"sample", "stack"} & set(info(path)["events_by_type"])


@pytest.mark.parametrize("options, message", [
    (["--sample", "0", "--", "true"], "--sample takes 1 to 10000, not 0"),
    (["--sample", "10001", "--", "true"], "--sample takes 1 to 10000"),
    (["--sample", "99", "--no-sample", "--", "true"], "not both"),
    (["--sample", "99"], "--sample needs a command"),
])
def test_wrong_options_are_refused(tmp_path, options, message):
    assert message in tracemark("record", *options, status=2, cwd=tmp_path).stderr


def test_a_preemption_gets_no_stack(tmp_path):
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    path, _ = record(tmp_path, [], *pinned, program("sampled"), "family")
    preemptions = [row for row in rows(path, "events", "--name", "sched_switch")
                   if re.match(r"prev_comm=sampled .*prev_state=R", row["text"])]
    assert len(waits(path, "mix")) < len(preemptions) / 4


def test_many_short_sleeps_each_have_their_stack(tmp_path):
    path, _ = record(tmp_path, [], program("sampled"), "sleeps")
    assert len(waits(path, "do_nanosleep", "short_sleeps")) > 150


@pytest.mark.parametrize("flags", [["-O2"], ["-O0"], ["-O2", "-fno-omit-frame-pointer"]], ids=str)
def test_a_storm_is_thinned_out_and_a_long_wait_in_it_keeps_its_stack(tmp_path, flags):
    """The wait is usually found through /proc, which does not give the frame pointer."""
    built = compile_program(SOURCE, tmp_path, *flags)
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    path, _ = record(tmp_path, [], *pinned, built, "storm", 20_000, 400)
    counts = info(path)["events_by_type"]
    assert counts["stack"] < counts["sched_switch"] / 2
    wait = waits(path, "nap")[-1]
    assert any("nanosleep" in function for function in wait.kernel)
    own = wait.frames[wait.functions.index("nap"):]
    assert own[:2] == [frame("nap", SOURCE, "/* in nap */"), frame("storm", SOURCE, "in storm")]


def test_attaching_covers_sleeping_old_and_new_threads(tmp_path):
    path = tmp_path / "trace.tmk"
    with started(compile_program(SOURCE, tmp_path, "-fno-omit-frame-pointer"), "obey") as target:
        assert target.stdout.readline() == "ready\n"
        wait_until(lambda: is_blocked(target.pid))
        with start_recorder(path, "-p", target.pid) as recorder:
            assert "recording" in recorder.stderr.readline()
            wait_until(lambda: waits(path, "wait_for_input"))
            target.communicate("x")
            finish(recorder)
    asleep = waits(path, "wait_for_input")[0]
    assert frame("wait_for_input", SOURCE, "/* in wait_for_input */") in asleep.frames
    assert asleep.functions[-1] != "wait_for_input", "its frame pointer was not found"
    assert "main" not in asleep.functions, "a decoy was taken for the return address"
    assert any("pipe_read" in function for function in asleep.kernel)
    by_thread = collections.Counter(stack.tid for stack in samples(path, "compute", "work"))
    assert len(by_thread) == 2 and min(by_thread.values()) >= ENOUGH
    times = [stack.time_ns for stack in samples(path, "compute")]
    gaps = sorted(later - earlier for earlier, later in zip(times, times[1:]))
    assert gaps[len(gaps) // 4] > 900_000, "a thread was sampled twice over"


def test_a_snapshot_has_the_stacks_of_the_frame_that_triggered_it(tmp_path):
    path, _ = record(tmp_path, ["--trigger", "update>150ms"], program("sampled"), "frames")
    assert len(samples(path, "mix", "compute", "frames")) > 100


def test_a_snapshot_has_no_stacks_from_before_its_window(tmp_path):
    path, _ = record(tmp_path, ["--flight", "100ms"], "sh", "-c",
                     f"for i in 1 2 3 4; do {program('sampled')} work; done")
    first = min(row["time_ns"] for row in rows(path, "events", "--name", "sched_*"))
    assert all(stack.time_ns > first - 100_000_000 for stack in samples(path))
    assert len(samples(path)) + len(waits(path)) < 150


def test_a_program_in_a_pid_namespace_has_the_schedulers_ids(tmp_path):
    path, _ = record(tmp_path, [], "unshare", "-fp", program("sampled"), "family")
    tids = {stack.tid for stack in samples(path, "compute")}
    assert len(tids) == 2 and tids <= scheduled_tids(path)


def test_a_recorder_in_a_pid_namespace_gives_the_schedulers_ids(tmp_path):
    path = tmp_path / "trace.tmk"
    run("unshare", "-fp", "--mount-proc", TRACEMARK, "record", "-o", path, "--",
        program("sampled"), "family")
    ran, slept = samples(path, "compute"), waits(path, "nap")
    assert len(ran) >= 3 * ENOUGH and {stack.thread for stack in ran + slept} == {"sampled"}
    assert {stack.tid for stack in ran} == {stack.tid for stack in slept} <= scheduled_tids(path)


def test_under_sudo_the_kernel_is_sampled_and_files_are_read_as_the_user(home):
    shutil.copy(program("sampled"), home)
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    with start_recorder("trace.tmk", "--", "./sampled", "obey", env=sudo) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        wait_until(lambda: waits("trace.tmk", "wait_for_input"))
        sampler = sampler_of(recorder)
        statuses = [path.read_text() for pid in (sampler, *children(sampler, "tracemark-syms"))
                    for path in Path(f"/proc/{pid}/task").glob("*/status")]
        recorder.communicate("x")
    assert len(statuses) == 3
    for status in statuses:
        assert re.search(rf"Uid:(\t{NOBODY}){{4}}\n", status)
        assert re.search(r"CapEff:\t0+\n", status)
    assert waits("trace.tmk", "do_nanosleep", "nap", "work")


@pytest.mark.parametrize("hides", [False, True])
def test_root_passes_on_no_stack_of_a_process_that_turns_private_meanwhile(home, hides):
    """strace holds the copy up, while the program does what a set-user-ID exec would."""
    script = """if True:
        import ctypes, sys, threading, time
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        print("ready", flush=True)
        ctypes.CDLL(None).prctl(4, int(input()), 0, 0, 0)  # PR_SET_DUMPABLE
        sys.stdin.read()"""
    log = Path("strace.log")
    delay = [need_program("strace"), "-o", log, "-e", "trace=process_vm_readv", "-e",
             "inject=process_vm_readv:delay_enter=1s", "-E", "ASAN_OPTIONS=detect_leaks=0"]
    with started(*as_user(NOBODY).split(), "/usr/bin/python3", "-c", script) as target:
        assert target.stdout.readline() == "ready\n"
        wait_until(lambda: is_blocked(target.pid))
        with started(*delay, TRACEMARK, "record", "-p", target.pid) as recorder:
            copy = rf"process_vm_readv\((?!{target.pid},)(\d+),"
            wait_until(lambda: log.exists() and re.search(copy, log.read_text()))
            print(int(not hides), file=target.stdin)
            wait_until(lambda: re.search(copy + ".*DELAYED", log.read_text()))
            time.sleep(0.2)
            finish(target)
            finish(recorder)
    sleeper = int(re.search(copy, log.read_text())[1])
    assert any(wait.tid == sleeper for wait in waits("trace.tmk")) != hides


def test_without_ftrace_samples_still_name_their_threads(home):
    need(int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2, "perf is denied")
    shutil.copy(program("sampled"), home)
    result = run(*as_user(NOBODY).split(), "./tracemark", "record", "--", "./sampled", "family")
    assert "scheduler data is missing" in result.stderr
    ran = samples("trace.tmk", "compute", "work")
    assert len(ran) >= 3 * ENOUGH and {stack.thread for stack in ran} == {"sampled"}
    assert len({stack.pid for stack in ran}) == 2


def test_where_perf_events_are_denied_the_rest_is_recorded(tmp_path):
    deny = [need_program("strace"), "-f", "-o", "/dev/null", "-e", "trace=perf_event_open", "-e",
            "inject=perf_event_open:error=EPERM", "-E", "ASAN_OPTIONS=detect_leaks=0", TRACEMARK]
    path = tmp_path / "trace.tmk"
    messages = run(*deny, "record", "-o", path, "--", program("sampled"), "frames").stderr
    assert messages.count("no stacks are recorded: perf_event_open is not permitted") == 1
    assert blocks(path)["update"]["count"] == 30 and not samples(path)
    assert re.search(r"note +stacks .*not permitted\n +fix: .*PERFMON", run(*deny, "doctor").stdout)
    assert re.search(r"ok +stacks ", tracemark("doctor").stdout)


def test_too_many_threads_to_attach_to_are_told_with_the_fix(tmp_path):
    script = """if True:
        import sys, threading, time
        for _ in range(300):
            threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        print("ready", flush=True)
        sys.stdin.read()"""
    with started("/usr/bin/python3", "-c", script) as target:
        assert target.stdout.readline() == "ready\n"
        result = run("prlimit", "--nofile=512", TRACEMARK, "record", "-o", tmp_path / "trace.tmk",
                     "-p", target.pid, "--duration", "50ms")
    assert re.search(r"no stacks are recorded: .*more threads.*; raise ulimit -Hn", result.stderr)


def test_valgrind_is_not_sampled(tmp_path):
    need_program("valgrind")
    path, result = record(tmp_path, ["--cache=sim", "--sample", 100], "true")
    assert "they would be valgrind's" in result.stderr and not samples(path)


def let_it_run_past_the_sampler(recorder):
    """Stops the sampler from the program's "ready" to its "done", and returns the messages."""
    assert recorder.stdout.readline() == "ready\n"
    sampler = sampler_of(recorder)
    os.kill(sampler, signal.SIGSTOP)
    print(file=recorder.stdin)
    assert recorder.stdout.readline() == "done\n"
    os.kill(sampler, signal.SIGCONT)
    return finish(recorder)


def test_samples_are_lost_even_if_the_kernel_never_says_how_many(tmp_path):
    """It says so with the next record from that CPU, to which the program does not return."""
    cpus = os.sched_getaffinity(0)
    need(len(cpus) > 1, "the test needs two CPUs")
    script = f"""if True:
        import os, sys, time
        print("ready", flush=True)
        input()
        end = time.process_time() + 0.3
        while time.process_time() < end:
            pass
        os.sched_setaffinity(0, [{max(cpus)}])
        print("done", flush=True)
        sys.stdin.read()"""
    with start_recorder(tmp_path / "trace.tmk", "--sample", 10_000, "--", "taskset", "-c",
                        min(cpus), "/usr/bin/python3", "-c", script) as recorder:
        messages = let_it_run_past_the_sampler(recorder)
    assert re.search(r"lost (an unknown number of|at least \S+) samples", messages)
    assert "none lost" not in messages


def test_lost_samples_are_reported_and_cost_nothing_else(tmp_path):
    path = tmp_path / "trace.tmk"
    script = f"echo ready; read line; {program('sampled')} frames; echo done; read line; true"
    with start_recorder(path, "--sample", 10_000, "--", "sh", "-c", script) as recorder:
        messages = let_it_run_past_the_sampler(recorder)
    assert "some samples were lost" in messages and "none lost" not in messages
    assert "some samples were lost" in tracemark("report", path).stderr
    update = blocks(path)["update"]
    assert (update["count"], info(path)["lost_events"]) == (30, 0)
    assert update["unknown_ns"] < update["total_ns"] / 4


def test_the_files_of_ended_processes_are_closed_and_can_be_opened_again(tmp_path):
    path, work = tmp_path / "trace.tmk", f"{program('sampled')} work"
    script = f"""{work}; for i in $(seq 600); do cp /bin/sleep {tmp_path}/$i; {tmp_path}/$i 0.001
                 done; {work}; echo done; read line; true"""
    with start_recorder(path, "--", "sh", "-c", script) as recorder:
        assert recorder.stdout.readline() == "done\n"
        sampler = sampler_of(recorder)
        for pid in sampler, *children(sampler, "tracemark-syms"):
            listing = ["ls", "-l", f"/proc/{pid}/fd"]
            wait_until(lambda: run(*listing, status=None).stdout.count(str(tmp_path)) < 400)
        assert "failed" not in finish(recorder)
    by_process = collections.Counter(stack.pid for stack in samples(path, "compute", "main"))
    assert len(by_process) == 2 and min(by_process.values()) >= ENOUGH


def test_the_sampler_forks_before_it_has_a_second_thread(tmp_path):
    """Or the child could inherit a lock that the other thread holds."""
    log = tmp_path / "calls"
    run(need_program("strace"), "-ffz", "-o", log, "-e", "trace=prctl,clone,clone3", TRACEMARK,
        "record", "-o", tmp_path / "trace.tmk", "--", program("sampled"), "work",
        env={"ASAN_OPTIONS": "detect_leaks=0"})
    [calls] = [text for text in map(Path.read_text, tmp_path.glob("calls.*"))
               if '"tracemark-stack"' in text]
    assert ["CLONE_THREAD" in call for call in re.findall(r"^clone.*", calls, re.M)] == \
        [False, True]


def test_the_recording_outlives_the_sampler(tmp_path):
    path = tmp_path / "trace.tmk"
    script = f"echo ready; read line; {program('sampled')} frames"
    with start_recorder(path, "--", "sh", "-c", script) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        os.kill(sampler_of(recorder), signal.SIGKILL)
        messages = finish(recorder)
    assert "the process that unwinds them failed" in messages and "none lost" not in messages
    assert blocks(path)["update"]["count"] == 30


def test_slow_symbols_hold_up_neither_markers_nor_samples(tmp_path):
    path = tmp_path / "trace.tmk"
    script = f"echo ready; read line; {program('sampled')} frames; read line; true"
    with start_recorder(path, "--", "sh", "-c", script) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        sampler = sampler_of(recorder)
        wait_until(lambda: children(sampler, "tracemark-syms"))
        [helper] = children(sampler, "tracemark-syms")
        os.kill(helper, signal.SIGSTOP)
        print(file=recorder.stdin)
        wait_until(lambda: blocks(path).get("update", {}).get("count") == 30)
        assert not samples(path, "compute")
        os.kill(helper, signal.SIGCONT)
        finish(recorder)
    assert len(samples(path, "mix", "compute", "frames")) > 100
