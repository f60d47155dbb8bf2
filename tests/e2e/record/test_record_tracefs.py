"""What the recorder asks of tracefs: which events it enables, and what it keeps to itself."""
from pathlib import Path

import pytest

from support.ftrace import MOUNT_TRACEFS, TRACEFS, has_instance, in_namespace, with_tracefs
from support.harness import tracemark
from support.record import record_game
from support.reports import blocks

pytestmark = pytest.mark.usefixtures("home")


def test_only_the_default_scheduler_events_are_enabled():
    with record_game() as game:
        enabled = with_tracefs(f"cat instances/tracemark-{game.pid}/set_event").split()
    assert {event for event in enabled if event.startswith(("sched:", "task:"))} == {
        "sched:sched_switch", "sched:sched_waking", "sched:sched_wakeup_new",
        "sched:sched_process_fork", "sched:sched_process_exec",
        "task:task_newtask", "task:task_rename"}


def test_empty_filter_keeps_every_event():
    """A script may pass a variable that is not set."""
    tracemark("record", "-e", "sched:sched_switch", "-f", "", "--", "./recorded", "work", "2")
    assert blocks("trace.tmk")["work"]["blocked_ns"] > 0


def test_program_inherits_no_cpu_buffer():
    files = tracemark("record", "--", "ls", "-l", "/proc/self/fd").stdout
    assert "/proc/" in files and "trace_pipe_raw" not in files


def test_instance_with_the_recorders_name_is_left_to_its_owner():
    """A recorder in another PID namespace may have the same process id, and holds a lock."""
    script = f"""
        {MOUNT_TRACEFS}
        taken={TRACEFS}/instances/tracemark-$$
        echo $$ >pid
        exec 8<{TRACEFS}/instances; flock -s 8
        mkdir $taken; exec 9<$taken; flock 9; exec 8<&-
        exec tracemark record -- sh -c "cat $taken/set_event $taken.1/tracing_on; ./recorded work 2"
    """
    try:
        assert in_namespace(script).stdout.split()[0] == "1"
        assert not has_instance(Path("pid").read_text().strip() + ".1")
    finally:
        with_tracefs(f"rmdir instances/tracemark-{Path('pid').read_text().strip()} || :")
    assert blocks("trace.tmk")["work"]["blocked_ns"] > 0


def test_instance_that_cannot_be_made_is_named_with_the_cause():
    env = {"ASAN_OPTIONS": "detect_leaks=0"}  # libtracefs 1.6.4 leaks the path when it fails
    report = in_namespace(f"{MOUNT_TRACEFS}; mount -o remount,bind,ro {TRACEFS}; tracemark doctor",
                          env=env, status=1).stdout
    assert f"cannot make {TRACEFS}/instances/tracemark-" in report
    assert "Read-only file system" in report
