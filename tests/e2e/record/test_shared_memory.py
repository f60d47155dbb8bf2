"""What only shared memory has: its clock, its drops, and attaching to a running program."""
import bisect
import os
import re
import shutil
import signal
from collections import defaultdict
from pathlib import Path

import pytest

from support.ftrace import in_namespace, need_ftrace
from support.harness import TRACEMARK, need, need_program, run, tracemark
from support.processes import NOBODY, as_user, ask, finish, started, wait_until
from support.programs import PROGRAMS, build_library, compile_program, program, shared_folder
from support.record import record, start_recorder
from support.reports import counts, info, messages, rows

IN_PID_NAMESPACE = "unshare --pid --fork --mount-proc"
IN_TIME_NAMESPACE = "unshare -T --monotonic 1000 -f"
DISTRUST_COUNTER = ("mount --bind /dev/null "
                    "/sys/devices/system/clocksource/clocksource0/current_clocksource")
TOLERANCE_NS = 1000
POOL_BLOCKS = 4096 * 1024  # about what fills the pool


def switches_by_thread(events):
    """For each thread, the times at which it got or lost a CPU, and which of the two."""
    found = defaultdict(list)
    for event in events:
        if event["event"] == "sched_switch":
            found[event["tid"]].append((event["time_ns"], False))
            following = int(re.search(r"next_pid=(\d+)", event["text"])[1])
            found[following].append((event["time_ns"], True))
    return found


def is_running(switches, time_ns):
    """Some kernels leave out a switch from idle, so either neighbour is proof enough."""
    after = bisect.bisect(switches, (time_ns,))
    return (after and switches[after - 1][1]) or (after < len(switches) and not switches[after][1])


@pytest.mark.parametrize("setting", [
    "{record} {program}",
    f"{{record}} {IN_PID_NAMESPACE} {{program}}",
    f"{IN_PID_NAMESPACE} {{record}} {{program}}",
    f"{DISTRUST_COUNTER}; {{record}} {{program}}",
    f"{IN_TIME_NAMESPACE} {{record}} {{program}}",
    f"{DISTRUST_COUNTER}; {{record}} {IN_TIME_NAMESPACE} {{program}}",
    f"{DISTRUST_COUNTER}; {IN_TIME_NAMESPACE} {{record}} unshare -T --monotonic -5 -f {{program}}",
], ids=["host", "program-in-namespace", "both-in-namespace", "counter-not-trusted",
        "both-in-time-namespace", "program-in-time-namespace", "two-time-namespaces"])
def test_every_marker_lies_where_its_thread_was_running(setting, tmp_path):
    need_ftrace()
    need("-T" not in setting or os.path.exists("/proc/self/ns/time"), "needs time namespaces")
    path = tmp_path / "trace.tmk"
    in_namespace(setting.format(record=f"tracemark record --fast -o {path} --",
                                program=f"{program('marked')} naps"))
    events = rows(path, "events")
    switches = switches_by_thread(events)
    markers = [event for event in events if re.fullmatch(r"[BE]\|\d+\|(tm:)?nap", event["text"])]
    assert len(markers) == 800 and len({event["tid"] for event in markers}) == 2
    for event in markers:
        assert any(is_running(switches[event["tid"]], event["time_ns"] + error_ns)
                   for error_ns in (0, -TOLERANCE_NS, TOLERANCE_NS)), event


def test_each_of_many_formatted_blocks_keeps_its_text(tmp_path):
    path, _ = record(tmp_path, ["--fast"], program("marked"), "varied_texts")
    assert [row["text"] for row in rows(path, "spans", "--block", "job*")] == \
        [f"job {i} [{'x' * (i // 5)}] {-3 * i}" for i in range(2000)]


def test_ordinary_user_gets_threads_with_names_and_apart_from_other_namespaces(tmp_path):
    need_ftrace()
    command = shutil.copy(TRACEMARK, shared_folder().name)
    inner = f"unshare --user --pid --fork {program('marked')} naps 1"
    need(not run("sh", "-c", f"{as_user(NOBODY)} unshare --user true", status=None).returncode,
         "needs user namespaces")
    with open(tmp_path / "trace.tmk", "wb") as output:
        run(*as_user(NOBODY).split(), command, "record", "--no-sample", "-o", "-", "--", "sh", "-c",
            f"{inner} & {inner}; wait", stdout=output, env={"TMPDIR": "/tmp"})
    assert counts(tmp_path / "trace.tmk") == {"nap": (800, 0)}
    assert [row["name"] for row in rows(tmp_path / "trace.tmk", "threads")] == ["napper"] * 4


@pytest.mark.once
def test_full_pool_drops_and_counts_and_never_blocks(tmp_path):
    path = tmp_path / "trace.tmk"
    blocks = POOL_BLOCKS + 100_000
    with start_recorder(path, "--fast", "--strict", "--", program("marked"), "obey") as recorder:
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGSTOP)
        assert ask(recorder, blocks)
        recorder.send_signal(signal.SIGCONT)
        assert "lost" in finish(recorder, status=125)
    facts = info(path)
    kept = facts["events_by_type"]["begin"] + facts["events_by_type"]["end"]
    assert facts["lost_events"] > 0 and kept + facts["lost_events"] == 2 * blocks


def test_min_duration_keeps_the_blocks_that_never_end(tmp_path):
    path, _ = record(tmp_path, ["--fast", "--min-duration", "1h"], program("marked"), "leave",
                     "kill", status=128 + signal.SIGKILL)
    assert counts(path) == {"outer": (0, 1), "left": (0, 1)}


def test_memory_that_the_program_overwrites_is_a_warning(tmp_path):
    path = tmp_path / "trace.tmk"
    said = tracemark("record", "--fast", "-o", path, "--", program("stressed"), "scribble").stderr
    assert "overwrote its markers" in said
    assert info(path)["events"] > 0


def attach_and_mark(process, pid, path, blocks, *prefix):
    with started(*prefix or [TRACEMARK], "record", "-o", path, "-p", pid) as recorder:
        wait_until(lambda: ask(process, 0))
        assert ask(process, blocks)
        recorder.send_signal(signal.SIGINT)
        finish(recorder)
    assert not ask(process, 5)
    assert counts(path) == {"asked": (blocks, 0)}
    assert rows(path, "spans", "--block", "asked")[0]["tid"] == pid


@pytest.mark.parametrize("state", ["ordinary", "forked", "closed"])
def test_attach_starts_and_stops_markers_again_and_again(state, tmp_path):
    if state == "closed":
        need_ftrace()
    with started(program("marked"), "obey", state) as process:
        pid = int(process.stdout.readline())
        assert not ask(process, 5)
        for blocks in 3000, 7:
            attach_and_mark(process, pid, tmp_path / "trace.tmk", blocks)


@pytest.mark.once
def test_attaching_adds_nothing_to_a_core_dump(tmp_path):
    need("Seccomp:\t0" in Path("/proc/self/status").read_text(), "runs under a seccomp filter")
    with started(program("marked"), "obey") as process:
        pid = int(process.stdout.readline())
        attach_and_mark(process, pid, tmp_path / "trace.tmk", 3)
        mappings = re.findall(r"memfd:tracemark .*?\nSize: +(\d+).*?VmFlags:([^\n]*)",
                              Path(f"/proc/{pid}/smaps").read_text(), re.DOTALL)
    assert ["dd" in flags.split() for kb, flags in mappings if int(kb) > 1024] == [True]


def test_attach_reaches_into_a_pid_namespace(tmp_path):
    need_ftrace()
    with started(*IN_PID_NAMESPACE.split(), "--kill-child", program("marked"), "obey") as process:
        assert process.stdout.readline() == "1\n"
        pid = int(run(need_program("pgrep"), "-P", process.pid).stdout)
        attach_and_mark(process, pid, tmp_path / "trace.tmk", 3)


def test_ordinary_user_attaches_to_their_own_program():
    need_ftrace()
    folder = shared_folder().name + "/attach"
    os.mkdir(folder)
    os.chown(folder, NOBODY, NOBODY)
    user = [*as_user(NOBODY).split(), "env", "TMPDIR=/tmp"]
    with started(*user, program("marked"), "obey") as process:
        attach_and_mark(process, int(process.stdout.readline()), f"{folder}/trace.tmk", 3,
                        *user, shutil.copy(TRACEMARK, folder))


def test_child_of_a_bare_fork_does_not_pass_for_its_parent(tmp_path):
    with started(program("marked"), "obey", "bare") as process:
        said = tracemark("record", "-o", tmp_path / "trace.tmk", "--duration", "1ms", "-p",
                         int(process.stdout.readline()), status=None).stderr
        assert "has no idle markers" in said and not ask(process, 1)


@pytest.mark.once
def test_attach_to_a_program_with_no_room_for_a_segment_counts_its_markers(tmp_path):
    with started("prlimit", f"--as={16 << 20}", program("marked"), "obey") as process:
        pid = int(process.stdout.readline())
        for blocks in 5, 7:
            with start_recorder(tmp_path / "trace.tmk", "-p", pid) as recorder:
                wait_until(lambda: ask(process, 0))
                ask(process, blocks)
                recorder.send_signal(signal.SIGINT)
                assert "too little address space" in finish(recorder)
            assert info(tmp_path / "trace.tmk")["lost_events"] == 2 * blocks


def test_second_attach_is_refused(tmp_path):
    with started(program("marked"), "obey") as process:
        pid = int(process.stdout.readline())
        with start_recorder(tmp_path / "first.tmk", "-p", pid):
            wait_until(lambda: ask(process, 0))
            said = tracemark("record", "-o", tmp_path / "second.tmk", "-p", pid, status=125).stderr
            assert "being recorded already" in said and ask(process, 1)


def test_switch_in_the_environment_refuses_attaching(tmp_path):
    with started(program("marked"), "obey", env={**os.environ, "TRACEMARK": "off"}) as process:
        said = tracemark("record", "-o", tmp_path / "trace.tmk", "--duration", "1ms", "-p",
                         int(process.stdout.readline()), status=None).stderr
        assert "TRACEMARK=off" in said and not ask(process, 1)


@pytest.mark.once
def test_arm64_build_passes_under_an_emulator(tmp_path):
    """Its counter is not the recorder's, so it falls back to the monotonic clock."""
    need_ftrace()
    compiler, qemu = need_program("aarch64-linux-gnu-gcc"), need_program("qemu-aarch64")
    library = build_library(cc=compiler)
    for name in "marked", "stressed":
        compile_program(PROGRAMS / f"{name}.c", tmp_path, "-static", "-w", library=library)
    assert run(qemu, tmp_path / "marked", "status").stdout == "off\n"
    for transport in [], ["--fast"]:
        path, result = record(tmp_path, transport, qemu, tmp_path / "marked", "formats")
        assert messages(path) == result.stdout.splitlines()
        path, _ = record(tmp_path, transport, qemu, tmp_path / "marked", "basics")
        assert set(counts(path).values()) == {(1, 0)} and len(counts(path)) == 6
        path, _ = record(tmp_path, transport, qemu, tmp_path / "stressed", "threads", 20, 300)
        assert counts(path) == {"work": (6000, 0), "item %ld of %s": (6000, 0)}
