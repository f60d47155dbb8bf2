"""Every marker is kept, or counted as lost, or part of a loss whose size is said to be unknown."""
import os
import signal
import struct
import tempfile
from pathlib import Path

import pytest

from release import pins
from support.ftrace import need_ftrace
from support.harness import TRACEMARK, need_program, run, tracemark
from support.processes import NOBODY, as_user, finish, started, wait_until
from support.programs import PROGRAMS, Library, compile_program, program, shared_folder
from support.record import record, start_recorder, transports
from support.reports import counts, info, rows

BLOCKS = 100  # that daemon.c marks at a time
SEEDS = range(int(os.environ.get("TRACEMARK_SEEDS", 4)))


@pytest.fixture(autouse=True)
def as_root():
    need_ftrace()


def lost_markers(path):
    """How many were counted, and whether more were not."""
    for loss in info(path)["losses"]:
        if loss["cpu"] is None:
            return loss["count"] or 0, loss["uncounted"]
    return 0, False


def record_daemon(folder, transport, *scenario, status=0):
    return record(folder, ["--strict", *transport], program("daemon"), *scenario, cwd=folder,
                  status=status)


def assert_is_reported(path, result, summary, cause):
    assert summary in result.stderr and cause in result.stderr
    assert "none lost" not in result.stderr
    report = tracemark("report", path)
    assert "were lost while recording" in report.stdout + report.stderr
    assert cause in " ".join((report.stdout + report.stderr).split())


@transports
@pytest.mark.parametrize("step", ["chroot_fork", "setuid_fork", "no_descriptors"])
def test_child_that_cannot_reach_the_recorder_loses_nothing(step, transport, tmp_path):
    path, _ = record_daemon(tmp_path, transport, step)
    assert counts(path) == {"work": (2 * BLOCKS, 0)}
    assert len({row["tid"] for row in rows(path, "spans", "--block", "work")}) == 2


@pytest.mark.parametrize("step, losing_transport", [
    ("chroot_close", []), ("close_and_no_descriptors", []), ("chroot_new_pids", ["--fast"]),
    ("chroot_container", ["--fast"])])
@transports
def test_process_with_no_way_out_counts_what_it_loses(step, losing_transport, transport, tmp_path):
    loses = transport == losing_transport
    path, result = record_daemon(tmp_path, transport, step, status=125 if loses else 0)
    assert counts(path) == {"work": (BLOCKS if loses else 2 * BLOCKS, 0)}
    assert lost_markers(path) == (2 * BLOCKS if loses else 0, False)
    if loses:
        assert_is_reported(path, result, "lost 200 markers", "could not reach the recorder")


@transports
@pytest.mark.parametrize("step", ["bare_fork", "bare_clone", "bare_fork_thread_first"])
def test_fork_that_runs_no_handlers_keeps_parent_and_child_apart(step, transport, tmp_path):
    blocks = 3000
    path, _ = record_daemon(tmp_path, transport, step, blocks)
    tids = [row["tid"] for row in rows(path, "spans", "--block", "work", "--top", 10 * blocks)]
    assert sorted(tids.count(tid) for tid in set(tids)) == \
        [BLOCKS] * ("thread" in step) + [blocks, BLOCKS + blocks]


@transports
def test_vfork_and_posix_spawn_leave_the_parent_its_markers(transport, tmp_path):
    """The child of vfork() marks first, in its parent's memory."""
    spawner = compile_program("""
        #include <spawn.h>
        #include <sys/wait.h>
        #include <unistd.h>
        #include <tracemark.h>
        static void borrow(void) { TRACEMARK_FUNC(); }
        static void spawned(void) { TRACEMARK_FUNC(); }
        static void reap(void) { TRACEMARK_FUNC(); wait(NULL); }
        int main(int argc, char **argv) {
            char *child[] = { argv[0], "child", NULL };
            if (argc > 1) { spawned(); return 0; }
            if (!vfork()) { borrow(); execv(*child, child); _exit(1); }
            reap();
            posix_spawn(NULL, *child, NULL, NULL, child, environ);
            reap();
        }""", tmp_path / "spawner")
    path, _ = record(tmp_path, ["--strict", *transport], spawner)
    assert counts(path) == {"borrow": (1, 0), "spawned": (2, 0), "reap": (2, 0)}
    parent, children = ({row["tid"] for row in rows(path, "spans", "--block", block)}
                        for block in ("reap", "spawned"))
    assert (len(parent), len(children - parent)) == (1, 2)


def test_inherited_segment_outlives_its_first_process(tmp_path):
    path, result = record(tmp_path, ["--fast", "--strict"], "sh", "-c",
                          f"{program('daemon')} detach | cat", cwd=tmp_path)
    assert (result.stdout, counts(path)) == ("done\n", {"work": (2 * BLOCKS, 0)})


@pytest.mark.once
def test_inherited_segment_serves_more_children_than_it_has_chunks(tmp_path):
    path, _ = record_daemon(tmp_path, ["--fast"], "server", 4500)
    assert counts(path) == {"work": (BLOCKS, 0), "request": (4500, 0)}


@transports
@pytest.mark.parametrize("how", ["user", "chroot"])
def test_program_that_cannot_join_is_a_loss_of_unknown_size(how, transport, tmp_path):
    if how == "user":
        command = [*as_user(NOBODY).split(), program("marked")]
    else:
        command = ["unshare", "-m", "sh", "-c",
                   'mount -t tmpfs none "${TRACEMARK_RECORDER%/*}"; exec "$0" "$@"',
                   program("marked")]
    path, result = record(tmp_path, ["--strict", *transport], *command, "status", status=125)
    assert (result.stdout, lost_markers(path)) == ("off\n", (0, True))
    assert_is_reported(path, result, "lost an unknown number of markers", "could not join")


def test_report_of_a_loss_needs_the_key(tmp_path):
    script = 'TRACEMARK_LOSS_SOCKET=${TRACEMARK_LOSS_SOCKET%?}x TRACEMARK_RECORDER=/absent "$@"'
    _, result = record(tmp_path, ["--strict"], "sh", "-c", script, "sh", program("marked"),
                       "status")
    assert result.stdout == "off\n" and "none lost" in result.stderr


@pytest.fixture(scope="module")
def released_marked():
    folder = Path(tempfile.mkdtemp(dir=shared_folder().name))
    _, library = pins.build_library(pins.RELEASES[0], folder)
    return compile_program(PROGRAMS / "marked.c", folder, library=Library(library))


@transports
@pytest.mark.parametrize("library", ["today's", "released"])
def test_programs_start_while_the_recorder_is_stopped(library, transport, tmp_path, request):
    """More of them than a socket holds messages. The recorder goes on only when all have ended."""
    marked = program("marked") if library == "today's" else request.getfixturevalue(
        "released_marked")
    runs = 300 if transport and library == "today's" else 3
    script = f"echo; read go; for i in $(seq {runs}); do {marked} status; done"
    with start_recorder(tmp_path / "trace.tmk", "--strict", *transport, "--", "sh", "-c",
                        script) as recorder:
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGSTOP)
        print(file=recorder.stdin)
        for _ in range(runs):
            assert recorder.stdout.readline() == "on\n"
        recorder.send_signal(signal.SIGCONT)
        finish(recorder)
    assert counts(tmp_path / "trace.tmk")["cull"] == (runs, 0)


@transports
def test_program_starts_while_nobody_reads_the_recorders_pipe(transport, tmp_path):
    """The first program's random text is more than the pipe holds."""
    noise = "$(od -An -tx8 -w400 -N200000 /dev/urandom | tr -d ' ')"
    script = f"{program('marked')} names {noise}; read go; {program('marked')} status"
    with started(TRACEMARK, "record", "--strict", "-o", "-", *transport, "--", "sh", "-c",
                 script) as recorder:
        wait_until(lambda: "pipe_write" in Path(f"/proc/{recorder.pid}/wchan").read_text())
        print(file=recorder.stdin)
        assert recorder.stderr.readline() == "on\n"
        (tmp_path / "trace.tmk").write_bytes(recorder.stdout.buffer.read())
        finish(recorder)
    assert counts(tmp_path / "trace.tmk")["cull"] == (1, 0)


def test_process_that_takes_the_recorder_for_dead_is_a_loss_of_unknown_size(tmp_path):
    """The library closes its gate like this after 5 s with a full segment."""
    quitter = compile_program("""
        #include <tracemark.h>
        int main(void) { *(uint32_t *)tracemark_gate = 0; }""", tmp_path / "quitter")
    path, result = record(tmp_path, ["--fast", "--strict"], quitter, status=125)
    assert lost_markers(path) == (0, True)
    assert_is_reported(path, result, "lost an unknown number of markers", "stopped marking")


def helper_of(recorder):
    return int(run(need_program("pgrep"), "-P", recorder.pid, "tracemark-join").stdout)


def test_killed_helper_is_a_loss_of_unknown_size(tmp_path):
    with start_recorder(tmp_path / "trace.tmk", "--strict", "--fast", "--", "sh", "-c",
                        "echo; cat") as recorder:
        recorder.stdout.readline()
        os.kill(helper_of(recorder), signal.SIGKILL)
        assert "no more processes could join" in finish(recorder, status=125)
    assert lost_markers(tmp_path / "trace.tmk") == (0, True)


@pytest.mark.once
def test_small_address_space_gets_a_smaller_segment(tmp_path):
    path, _ = record(tmp_path, ["--fast", "--strict"], "prlimit", f"--as={64 << 20}",
                     program("daemon"), "no_descriptors")
    assert counts(path) == {"work": (2 * BLOCKS, 0)}


@pytest.mark.once
def test_address_space_with_no_room_for_a_segment_counts_every_marker(tmp_path):
    path, result = record(tmp_path, ["--fast", "--strict"], "prlimit", f"--as={16 << 20}",
                          program("daemon"), "no_descriptors", status=125)
    assert lost_markers(path) == (4 * BLOCKS, False)
    assert_is_reported(path, result, "lost 400 markers", "too little address space")


def test_site_limit_is_named(tmp_path):
    sites = 34_000
    path, result = record_daemon(tmp_path, ["--fast"], "sites", sites, status=125)
    (kept, incomplete), (lost, uncounted) = counts(path)["work"], lost_markers(path)
    assert kept > 28_000 and not uncounted and 2 * kept + incomplete + lost == 2 * (BLOCKS + sites)
    assert_is_reported(path, result, f"lost {lost:,} markers", "more sites than the limit")
    assert "shared memory" not in result.stderr


@transports
@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs_keep_or_count_every_marker(seed, transport, tmp_path):
    with tempfile.NamedTemporaryFile(dir=shared_folder().name) as tally:
        os.chmod(tally.name, 0o666)
        tally.truncate(16)
        path, result = record(tmp_path, ["--strict", *transport], "sh", "-c",
                              f"exec {program('random_steps')} {tally.name} {seed} 3 $PPID",
                              cwd=tmp_path, status=None,
                              env={"WITH_STRANGERS": "1"} if seed % 4 == 3 else {})
        marked, strangers = struct.unpack("QQ", tally.read())
    kept = sum(2 * whole + incomplete for whole, incomplete in counts(path).values())
    lost, uncounted = lost_markers(path)
    assert result.returncode == (125 if lost or uncounted else 0), result.stderr
    assert uncounted == bool(strangers), result.stderr
    assert kept + lost < marked if strangers else kept + lost == marked
