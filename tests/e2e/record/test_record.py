"""tracemark record on the host's kernel: what it takes, and what it leaves behind."""
import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.ftrace import MOUNT_TRACEFS, TRACEFS, has_instance, in_namespace, with_tracefs
from support.harness import TRACEMARK, run, tracemark
from support.processes import Game, wait_until
from support.record import record_game, transports
from support.reports import blocks, info, rows

pytestmark = pytest.mark.usefixtures("home")
DEBUGFS = "/sys/kernel/debug"


def record_and_check_instance(script, status):
    """Runs a script that ends by executing tracemark, so that its process id is known."""
    result = in_namespace(f"echo $$ >pid; {script}", status=status)
    assert not has_instance(int(Path("pid").read_text()))
    return result.stderr


def test_summary_agrees_with_the_file():
    messages = tracemark("record", "--", "./recorded", "work", 5).stderr
    facts = info("trace.tmk")
    assert f"wrote trace.tmk: {facts['events']:,} events in " in messages
    assert "none lost" in messages and "next: tracemark report" in messages
    assert (facts["clock"], facts["truncated"], facts["lost_events"]) == ("mono", False, 0)
    assert facts["command"] == "./recorded work 5"
    assert {"print", "sched_switch", "sched_waking", "task_newtask"} <= set(facts["events_by_type"])
    assert "sched_wakeup" not in facts["events_by_type"]


@transports
def test_markers_and_scheduler_share_one_clock(transport):
    """With two clocks, user slices lie off the scheduler's data: a sleep would miss its block."""
    before_ns = time.monotonic_ns()
    tracemark("record", *transport, "--", "./recorded", "work", 100)
    spans = rows("trace.tmk", "spans")
    assert len(spans) == 100
    assert all(before_ns < span["start_ns"] < time.monotonic_ns() for span in spans)
    # Not all: a timer can expire before its thread sleeps, and some kernels omit a few switches.
    assert sum(span["running_ns"] > 0 and span["blocked_ns"] > 0 and span["unknown_ns"] == 0
               for span in spans) >= 80


@transports
def test_follows_forks_execs_and_wrappers_that_close_descriptors(transport):
    wrapper = "import subprocess; subprocess.run(['sh', '-c', './recorded family'], close_fds=True)"
    tracemark("record", *transport, "--", sys.executable, "-c", wrapper)
    tids = [span["tid"] for span in rows("trace.tmk", "spans")]
    assert sorted(tids.count(tid) for tid in set(tids)) == [1, 2, 4]


def test_threads_that_ran_before_the_recording_have_their_process():
    with Game("./recorded", "game", "blocks") as game:
        wait_until(lambda: len(os.listdir(f"/proc/{game.pid}/task")) == 2)
        tracemark("record", "--duration", "300ms")
        thread, = (row for row in rows("trace.tmk", "threads") if row["tid"] == game.pid)
        assert (thread["pid"], thread["name"]) == (game.pid, "recorded")


def test_attached_recording_ends_with_the_program():
    with Game("./recorded", "game", "blocks") as game:
        recorder = subprocess.Popen([TRACEMARK, "record", "-p", str(game.pid)])
        wait_until(Path("trace.tmk").exists)
        game.order("s")
        game.order("q")
        assert recorder.wait(60) == 0
    assert blocks("trace.tmk")["load_level"]["count"] == 1


@pytest.mark.parametrize("pattern", ["sched:sched_process_exit", "sched/sched_process_exit",
                                     "sched_process_exit", "sched:*_exi?"])
def test_takes_events_in_trace_cmd_syntax(pattern):
    tracemark("record", "-e", pattern, "--", "./recorded", "family")
    assert info("trace.tmk")["events_by_type"]["sched_process_exit"] >= 3


def test_takes_a_whole_system_less_some_events():
    tracemark("record", "-e", "signal", "-e", "!sched", "--", "./recorded", "family")
    types = info("trace.tmk")["events_by_type"]
    assert "signal_generate" in types and "sched_switch" not in types


def test_filter_is_for_the_event_before_it():
    script = "trap : USR1 USR2 PIPE; kill -USR1 $$; kill -USR2 $$; kill -PIPE $$"
    shutil.copy("/bin/sh", "filtered")
    tracemark("record", "-e", "signal_generate", "-f", 'comm == "filtered"',
              "-f", f"sig != {signal.SIGUSR2:d}", "-e", "sched_process_exit",
              "--", "./filtered", "-c", script)
    types = info("trace.tmk")["events_by_type"]
    assert types["signal_generate"] == 2 and types["sched_process_exit"] >= 1


def test_filter_for_a_system_spares_events_without_its_fields():
    messages = tracemark("record", "-e", "sched", "-f", "prev_pid == -5",
                         "./recorded", "work", 3).stderr
    types = info("trace.tmk")["events_by_type"]
    assert "sched_switch" not in types and "sched_waking" in types
    assert re.findall(r"(\w+) was filtered", messages) == ["sched_switch"]


def test_filter_that_the_kernel_refuses_is_quoted_with_the_reason():
    messages = record_and_check_instance("exec tracemark record -e signal -f 'nope > 1' true", 125)
    assert 'cannot filter signal by "nope > 1": Field not found' in messages


def test_unknown_event_fails_before_the_program_runs():
    messages = record_and_check_instance("exec tracemark record -e sched:nope -- touch ran", 125)
    assert 'no kernel event matches "sched:nope"' in messages
    assert not Path("ran").exists() and not Path("trace.tmk").exists()


def test_duration_ends_the_program():
    with record_game("--duration", "1s") as game:
        assert "still running" not in game.finish()
    assert blocks("trace.tmk")["session"]["incomplete"] == 1


@pytest.mark.parametrize("script, status", [("exit 42", 42), ("kill -KILL $$", 137)])
def test_exit_status_is_the_programs(script, status):
    tracemark("record", "--", "sh", "-c", script, status=status)
    assert not info("trace.tmk")["truncated"]


@pytest.mark.parametrize("options", ["", "--cache=sim"])
@pytest.mark.parametrize("command, status", [("missing", 127), ("./trace.tmk", 126), ("/tmp", 126)])
def test_failed_exec_keeps_the_earlier_recording(options, command, status):
    Path("trace.tmk").write_text("earlier")
    messages = record_and_check_instance(f"exec tracemark record {options} -- {command}", status)
    assert f"cannot run {command}" in messages
    assert Path("trace.tmk").read_text() == "earlier" and not list(Path().glob(".tracemark*"))


def test_missing_interpreter_is_told_from_a_missing_script():
    Path("script").write_text("#!/no/such/shell\n")
    Path("script").chmod(0o755)
    assert "the interpreter that it names" in tracemark("record", "./script", status=127).stderr


@pytest.mark.parametrize("args, words", [
    (["-p", "1", "--", "true"], "not both"), (["-p", "0"], "process id"),
    (["-b", "0", "--", "true"], "more than 0"), (["--allocs"], "needs a command"),
    (["-f", "irq == 9", "-e", "irq", "true"], "must follow the -e"),
    (["--cache", "sim", "--", "true"], "write --cache=sim"),
    (["--function-depth", "3", "true"], "needs --functions"),
    (["--function-filter", "draw*", "true"], "needs --functions"),
    (["--max-snapshots", "3", "true"], "needs --flight"),
    (["--flight-memory", "3", "true"], "needs --flight"),
    (["-o", "x.html", "true"], "tracemark report -o x.html"),
    (["--gpuvis", "--", "true"], "-o FILE.dat"),
    (["--trigger", "frame", "--", "true"], "'frame>20ms'"),
    (["--flight", "1s", "-o", "-", "--", "true"], "snapshot -o -")])
def test_misuse_is_named(args, words):
    assert words in tracemark("record", *args, status=2).stderr


@pytest.mark.parametrize("name, suggestion", [("a b.tmk", ["report 'a b.tmk'"]),
                                              ("x.dat", ["report x.dat"]), ("x.pftrace", [])])
def test_suggests_only_a_command_that_works(name, suggestion):
    messages = tracemark("record", "-o", name, "true").stderr
    assert re.findall("next: tracemark (.*)", messages) == suggestion


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_pipe_carries_the_recording_and_not_the_programs_output(name):
    result = tracemark("record", "-o", name, "--", "sh", "-c", "echo hello; ./recorded work 3",
                       text=False)
    Path("piped.tmk").write_bytes(result.stdout)
    assert blocks("piped.tmk")["work"]["count"] == 3 and b"hello\n" in result.stderr


@pytest.mark.parametrize("name, format_name", [("out.dat", "trace-dat"), ("out.json", "chrome")])
def test_extension_picks_the_format(name, format_name):
    tracemark("record", "-o", name, "--", "./recorded", "work", 3)
    assert info(name)["format"].startswith(format_name) and blocks(name)["work"]["count"] == 3
    assert not list(Path().glob("*.tmk")) and Path(name).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("options", [[], ["--gpuvis"], ["--gpuvis", "--flight", "9s"]])
def test_a_trace_dat_is_for_gpuvis_on_request_and_else_hints_at_that(options):
    said = tracemark("record", "-o", "x.dat", *options, "--", "./recorded", "work", 3).stderr
    assert Path("x.dat").read_bytes().count(b" (lduration=-") >= 3 if options else \
        b"lduration" not in Path("x.dat").read_bytes()
    assert ("--gpuvis" in said) == (not options)


def test_a_recording_says_what_its_format_left_out():
    said = tracemark("record", "-o", "x.dat", "--gpuvis", "--perf-events", "page-faults", "--",
                     "./recorded", "work", 3).stderr
    assert re.search("left out: .*costs", said)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_leaves_a_whole_file_and_no_instance(number):
    """Leftover tracing state would need a reset by hand."""
    with record_game() as game:
        assert has_instance(game.pid)
        os.kill(game.pid, number)
        game.finish(status=128 + number)
    assert not has_instance(game.pid)
    assert not info("trace.tmk")["truncated"] and blocks("trace.tmk")["work"]["count"] == 1


def test_ctrl_c_on_a_terminal_reaches_the_program_once():
    program = ("import signal, time; signal.signal(signal.SIGINT, lambda *_: print('caught'));"
               "print('ready'); time.sleep(1.5)")
    terminal, inner = os.openpty()
    recorder = subprocess.Popen(["setsid", "-c", TRACEMARK, "record", "--", sys.executable, "-c",
                                 program], stdin=inner, stdout=inner, stderr=subprocess.DEVNULL)
    assert os.read(terminal, 100).startswith(b"ready")
    os.write(terminal, b"\x03")
    recorder.wait(60)
    assert os.read(terminal, 1000).count(b"caught") == 1 and not has_instance(recorder.pid)
    os.close(terminal)
    os.close(inner)


def test_program_that_ignores_signals_does_not_hold_up_the_recorder():
    script = "trap '' TERM; echo ready; read line"
    with Game(TRACEMARK, "record", "--", "sh", "-c", script) as game:
        game.process.terminate()
        game.expect_message("is still running")
        assert game.process.wait(60) == 128 + signal.SIGTERM
    assert not info("trace.tmk")["truncated"] and not has_instance(game.pid)


def test_closed_pipe_leaves_no_instance():
    recorder = subprocess.Popen([TRACEMARK, "record", "-o", "-", "--", "./recorded", "work",
                                 "9999999"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    recorder.stdout.read(1)
    recorder.stdout.close()
    assert b"Broken pipe" in recorder.stderr.read()
    assert recorder.wait(60) == 125 and not has_instance(recorder.pid)


@pytest.mark.once
def test_signal_gets_through_when_nobody_reads_the_pipe():
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    with subprocess.Popen([TRACEMARK, "record", "-o", "-", "--", "./recorded", "work", "9999999"],
                          stdout=writer, stderr=subprocess.PIPE) as recorder:
        wait_until(lambda: "pipe_write" in Path(f"/proc/{recorder.pid}/wchan").read_text())
        recorder.terminate()
        assert b"nobody is reading it" in recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 125 and not has_instance(recorder.pid)
    os.close(reader)
    os.close(writer)


def test_report_follows_the_pipe():
    table = in_namespace("tracemark record -o - -- ./recorded work 7 | tracemark report --live -")
    assert re.findall(r"^work +(\d+)", table.stdout, re.M)[-1] == "7"


@pytest.mark.parametrize("limit, words", [
    ("mount -t tmpfs -o size=64k none small", "No space left"), ("ulimit -f 128", "too large")])
def test_full_disk_leaves_no_instance(limit, words):
    messages = record_and_check_instance(
        f"mkdir small; {limit}; exec tracemark record -o small/x.tmk -- ./recorded flood 99999999",
        125)
    assert words in messages and "small/x.tmk" in messages


def test_after_sigkill_the_file_opens_and_only_the_stale_instance_goes():
    bystander = f"instances/tracemark-kept-{os.getpid()}"
    with_tracefs(f"mkdir {bystander}")
    try:
        with record_game("-o", "live.tmk") as live, record_game("-o", "dead.tmk") as dead:
            wait_until(lambda: "work" in blocks("dead.tmk"))
            os.killpg(dead.pid, signal.SIGKILL)
            dead.finish(status=-signal.SIGKILL)
            assert info("dead.tmk")["truncated"] and "frame" in blocks("dead.tmk")
            tracemark("record", "--", "true")
            assert not has_instance(dead.pid) and has_instance(live.pid)
            live.order("s")
            live.finish("q")
    finally:
        with_tracefs(f"rmdir {bystander}")
    assert blocks("live.tmk")["load_level"]["count"] == 1


def test_temporary_directories_go_even_after_sigkill(home, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(home))
    with record_game() as game:
        assert len(list(home.glob("tracemark-session-*"))) == 1
        os.killpg(game.pid, signal.SIGKILL)
        game.finish(status=-signal.SIGKILL)
    tracemark("record", "--", "true")
    assert not list(home.glob("tracemark-session-*"))


def test_child_that_outlives_the_recorder_keeps_an_instance_that_is_off():
    with subprocess.Popen([TRACEMARK, "record", "--", "./recorded", "daemon"], text=True,
                          stdin=subprocess.PIPE, stderr=subprocess.PIPE) as recorder:
        assert "a later recording will remove it" in recorder.stderr.read()
        assert recorder.wait(60) == 0
        state = with_tracefs(f"cd instances/tracemark-{recorder.pid}; cat tracing_on events/enable")
        assert state.split() == ["0", "0"]
    wait_until(lambda: tracemark("record", "--", "true") and not has_instance(recorder.pid))


def test_two_recordings_at_once_keep_their_own_markers():
    """Tracers that share the top-level buffer disturb each other."""
    with record_game("-o", "first.tmk") as first, record_game("-o", "second.tmk") as second:
        first.order("s")
        first.finish("q")
        second.finish("q")
    assert blocks("first.tmk")["load_level"]["count"] == 1
    assert "load_level" not in blocks("second.tmk")
    assert blocks("first.tmk")["work"]["count"] == blocks("second.tmk")["work"]["count"] == 1


def test_asks_for_copies_of_top_level_markers_where_the_kernel_can():
    if "copy_trace_marker" not in with_tracefs("ls options"):
        pytest.skip("this kernel has no copy_trace_marker")
    with record_game() as game:
        options = with_tracefs(f"cat instances/tracemark-{game.pid}/trace_options")
    assert "copy_trace_marker" in options.split()


def test_lost_events_are_counted_everywhere_and_fail_strict():
    """Both the recorder's messages and the file must tell of dropped records."""
    with record_game("-b", 64, "--strict") as game:
        os.kill(game.pid, signal.SIGSTOP)
        game.order("f")
        os.kill(game.pid, signal.SIGCONT)
        messages = game.finish("q", status=125)
    facts = info("trace.tmk")
    said = {int(cpu): int(count.replace(",", ""))
            for count, cpu in re.findall(r"lost ([\d,]+) events on CPU (\d+)", messages)}
    assert said == {loss["cpu"]: loss["count"] for loss in facts["losses"]}
    assert facts["lost_events"] >= 200_000 - facts["events_by_type"]["print"] > 0
    report = tracemark("report")
    assert f"{facts['lost_events']:,} events were lost" in report.stdout + report.stderr
    tracemark("convert", "trace.tmk", "-o", "trace.dat")
    assert info("trace.dat")["lost_events"] == facts["lost_events"]


def test_finds_tracefs_by_type_wherever_it_is():
    """Its source may be named "nodev", and its path may be any."""
    unmount = f"while umount {TRACEFS} 2>/dev/null; do :; done; umount -l /sys/kernel/debug || :"
    result = in_namespace(f"{unmount}; mkdir 'odd place'; mount -t tracefs nodev 'odd place';"
                          f"mount -t tmpfs tracefs {TRACEFS};"
                          "tracemark doctor; tracemark record -- ./recorded work 2")
    assert f"tracefs is at {os.getcwd()}/odd place" in result.stdout
    assert blocks("trace.tmk")["work"]["blocked_ns"] > 0


@pytest.mark.parametrize("setup", [":", f"mount -t debugfs none {DEBUGFS}"],
                         ids=["nothing", "debugfs"])
def test_mounts_tracefs_without_a_trace_of_it(setup):
    """libtracefs would mount it for everybody, and so would a look into debugfs."""
    result = in_namespace(f"umount -a -l -t tracefs,debugfs; {setup}; mount --make-rshared /;"
                          "tracemark record -o x.dat -e irq -- ./recorded work 2;"
                          "tracemark doctor >&2; tracemark report --view events x.dat >/dev/null;"
                          "cat /proc/self/mounts")
    assert "tracefs" not in result.stdout and blocks("x.dat")["work"]["running_ns"] is not None


def test_uses_debugfs_without_the_right_to_mount():
    result = in_namespace(f"umount -a -l -t tracefs,debugfs; mount -t debugfs none {DEBUGFS};"
                          "setpriv --bounding-set -sys_admin tracemark doctor")
    assert f"tracefs is at {DEBUGFS}/tracing" in result.stdout


def test_says_what_is_missing_when_there_is_no_tracefs():
    hide = "umount -a -l -t tracefs,debugfs; mount -t tmpfs none /sys/kernel"
    messages = in_namespace(f"{hide}; tracemark record -- ./recorded work 2").stderr
    assert f"there is no {TRACEFS}" in messages and "scheduler data is missing" in messages
    work = blocks("trace.tmk")["work"]
    assert (work["count"], work["blocked_ns"]) == (2, None)
    for options in "-e irq -- true", "--top-level -- true", "--duration 1s":
        in_namespace(f"{hide}; tracemark record {options}", status=125)
    doctor = in_namespace(f"{hide}; tracemark doctor", status=1).stdout
    assert re.search(r"FAIL +mount .*\n +fix: .*CONFIG_FTRACE", doctor)


def test_doctor_checks_everything_and_gives_fixes():
    """A bare "no such file" leaves users guessing; each check that fails says what to do."""
    report = in_namespace(f"{MOUNT_TRACEFS}; PATH=/nowhere {TRACEMARK} doctor").stdout
    verdicts = {subject: verdict for verdict, subject in re.findall(r"^(\w+) +(\w+)", report, re.M)}
    assert list(verdicts) == ["mount", "lockdown", "permissions", "events", "gpu", "clock",
                              "stacks", "counters", "valgrind"]
    assert verdicts["permissions"] == verdicts["events"] == "ok" and verdicts["valgrind"] == "note"
    assert report.count("fix:") == list(verdicts.values()).count("note")


@transports
def test_two_containers_with_process_1_stay_apart(transport):
    """Identity must come from the kernel's record, or a contained process shows up twice."""
    contained = "unshare --pid --fork ./recorded work"
    tracemark("record", *transport, "--", "sh", "-c", f"{contained} 3 & {contained} 5; wait")
    tids = [span["tid"] for span in rows("trace.tmk", "spans")]
    assert sorted(tids.count(tid) for tid in set(tids)) == [3, 5] and 1 not in tids
    threads = [row for row in rows("trace.tmk", "threads") if row["tid"] in tids]
    assert [(row["name"], row["pid"]) for row in threads] == [("recorded", row["tid"])
                                                              for row in threads]


def test_attaches_from_the_host_to_a_program_in_a_container():
    inside = "mount -t tmpfs none /tmp; exec ./recorded game blocks"
    with Game("unshare", "--pid", "--net", "--fork", "--mount-proc", "sh", "-c", inside) as game:
        pid = int(Path(f"/proc/{game.pid}/task/{game.pid}/children").read_text())
        recorder = subprocess.Popen([TRACEMARK, "record", "-p", str(pid)])
        wait_until(Path("trace.tmk").exists)
        game.order("s")
        game.order("q")
        assert recorder.wait(60) == 0
    span, = rows("trace.tmk", "spans", "--block", "load_level")
    assert span["tid"] == pid and span["blocked_ns"] > 500_000_000


@transports
def test_recorder_inside_a_container(transport):
    run("unshare", "--pid", "--fork", "--mount-proc", TRACEMARK, "record", *transport, "--",
        "./recorded", "work", 20)
    work = blocks("trace.tmk")["work"]
    assert work["count"] == 20 and work["blocked_ns"] > 0
    assert not [row for row in rows("trace.tmk", "threads")
                if row["tid"] == 1 and row["name"] == "tracemark"]
