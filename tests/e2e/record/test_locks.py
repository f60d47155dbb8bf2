"""record --locks, the lock macros, and the view locks."""
import random
from functools import partial

import pytest

from support.harness import need, need_program, run, tracemark, tracemark_json
from support.programs import (EXAMPLES, PLAIN_LIBRARY, PROGRAMS, build_library, compile_program,
                              frame)
from support.record import record, transports
from support.reports import by_name, rows, view
from support.synthetic import TextTrace

HOLDER = "the thread that holds locks"
HOLD_NS = 20_000_000
WAIT, ACQUIRED, ACQUIRED_SHARED, GAVE_UP, RELEASED = range(5)


@pytest.fixture(scope="module")
def contention(tmp_path_factory):
    return compile_program(PROGRAMS / "contention.c", tmp_path_factory.mktemp("contention"),
                           library=PLAIN_LIBRARY)


def check(row, **expected):
    assert {key: row[key] for key in expected} == expected


@transports
def test_the_holder_of_a_contended_mutex_and_its_block(contention, tmp_path, transport):
    path, _ = record(tmp_path, [*transport, "--locks"], contention, "mutex")
    lock = by_name(path, "locks")["queue_lock"]
    check(lock, acquisitions=2, contended=1, failed=0, holder=HOLDER, holder_block="rebuild")
    assert HOLD_NS <= lock["holder_wait_ns"] <= min(lock["wait_ns"], lock["max_hold_ns"])


@transports
def test_readers_share_and_keep_a_writer_waiting(contention, tmp_path, transport):
    path, _ = record(tmp_path, [*transport, "--locks"], contention, "rwlock")
    lock = by_name(path, "locks")["table_lock"]
    check(lock, acquisitions=3, contended=2, failed=2, holder=HOLDER, holder_block="scan")
    assert lock["max_wait_ns"] >= HOLD_NS


def test_a_condition_wait_lets_go_of_its_mutex_even_if_cancelled(contention, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--locks"], contention, "condition")
    lock = by_name(path, "locks")["queue_lock"]
    check(lock, cond_waits=6, acquisitions=9, contended=0, wait_ns=0)
    assert lock["cond_wait_ns"] >= HOLD_NS


def test_recursive_checked_and_robust_mutexes_behave_as_before(contention, tmp_path):
    locks = by_name(record(tmp_path, ["--fast", "--locks"], contention, "kinds")[0], "locks")
    check(locks["nested_lock"], acquisitions=1, failed=0)
    check(locks["checked_lock"], acquisitions=1, failed=2, contended=0)
    check(locks["robust_lock"], acquisitions=2, failed=0)


@transports
@pytest.mark.parametrize("options", [[], ["--locks"]])
def test_macros_name_a_lock_and_count_once_beside_the_hooks(contention, tmp_path, transport,
                                                            options):
    path, _ = record(tmp_path, [*transport, *options], contention, "macros")
    check(by_name(path, "locks")["counter"], acquisitions=1000, unfinished_waits=0)


def test_a_lock_with_no_name_is_known_by_where_it_is_waited_for(contention, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--locks"], contention, "anonymous")
    [lock] = rows(path, "locks", "--name", "* in wait_for_anonymous")
    check(lock, contended=1, name=f"{lock['address']} in wait_for_anonymous",
          site=frame("wait_for_anonymous", PROGRAMS / "contention.c", "mutex_lock(lock)"))


def test_a_wait_that_never_ends_names_the_holder(contention, tmp_path):
    path, _ = record(tmp_path, ["--fast", "--locks"], contention, "stuck")
    check(by_name(path, "locks")["queue_lock"], unfinished_waits=1, holder_block="never unlocks")
    assert "still waiting for queue_lock" in str(view(path, "locks"))


def mark_lock(trace, ns, tid, op):
    trace.marker(ns, tid, f"I|1|tm:probe|39|a,{op}")


def test_a_wait_whose_end_was_lost_does_not_go_on(tmp_path):
    trace = TextTrace({1: "holder", 2: "waiter"})
    mark_lock(trace, 100, 1, ACQUIRED)
    mark_lock(trace, 200, 2, WAIT)
    trace.lines.append((300, "CPU:0 [LOST 3 EVENTS]\n"))
    mark_lock(trace, 9000, 2, ACQUIRED)
    mark_lock(trace, 9010, 2, RELEASED)
    [row] = rows(trace.save(tmp_path / "lost.txt"), "locks")
    check(row, wait_ns=0, hold_ns=10)


def test_a_wait_ends_with_its_thread_and_a_dead_holder_is_still_to_blame(tmp_path):
    trace = TextTrace({1: "holder", 2: "waiter", 3: "later"})
    trace.begin(50, 1, "setup")
    mark_lock(trace, 100, 1, ACQUIRED)
    trace.switch(150, 1, "X", 2)
    mark_lock(trace, 200, 2, WAIT)
    trace.switch(700, 2, "X", 3)
    trace.block(8000, 9000, 3, "elsewhere")
    [row] = rows(trace.save(tmp_path / "dead.txt"), "locks")
    check(row, wait_ns=500, hold_ns=50, holder_block="setup", unfinished_waits=1)


def test_blame_follows_the_lock_from_holder_to_holder_and_block_to_block(tmp_path):
    trace = TextTrace({1: "first", 2: "second", 3: "waiter"})
    lock = partial(mark_lock, trace)
    lock(100, 1, ACQUIRED)
    lock(200, 3, WAIT)
    trace.block(250, 550, 1, "parse")
    lock(600, 1, RELEASED)
    trace.block(600, 900, 2, "copy")
    lock(700, 2, ACQUIRED)
    lock(850, 2, RELEASED)
    lock(1000, 3, ACQUIRED)
    lock(1010, 3, RELEASED)
    path = trace.save(tmp_path / "locks.txt")
    [row] = rows(path, "locks")
    check(row, name="0xa", wait_ns=800, hold_ns=660, max_hold_ns=500, holder_block="parse")
    assert [(row["holder"], row["holder_block"], row["holder_wait_ns"])
            for row in rows(path, "locks", "--group-by", "holder")] == \
        [("first", "parse", 300), ("second", "copy", 150), ("first", None, 100)]
    tracemark("report", path, "--view", "locks", "--group-by", "colour", status=2)


@transports
def test_explain_names_the_lock_and_its_holder(tmp_path, transport):
    program = compile_program(EXAMPLES / "locks.c", tmp_path, library=PLAIN_LIBRARY)
    path, _ = record(tmp_path, [*transport, "--locks"], program)
    [slow] = tracemark_json("explain", path, "--frame", "20")["frames"]
    [cause] = [cause for cause in slow["causes"] if cause.get("lock")]
    check(cause, lock="world_lock", block="draw", other_thread="autosave", other_block="save_world")


@pytest.mark.once
@transports
def test_threaded_zstd_runs_unchanged(tmp_path, transport):
    source = tmp_path / "input"
    source.write_bytes(random.Random(1).randbytes(3 << 20).hex().encode())
    command = [need_program("zstd"), "-T2", "-1", "-B1M", "-c", source]
    path, result = record(tmp_path, [*transport, "--locks", "--allocs"], *command, text=False)
    assert result.stdout == run(*command, text=False).stdout
    locks = rows(path, "locks")
    assert sum(lock["cond_waits"] for lock in locks) > 0
    assert not any(lock["unfinished_waits"] for lock in locks)


@pytest.mark.once
def test_timed_waits_last_their_time_with_either_size_of_time_t(tmp_path):
    """The hooks and the program need not agree on it."""
    def flags(time_bits):
        # gcc-multilib would link the kernel's headers in, but excludes every cross compiler.
        return ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu", "-D_FILE_OFFSET_BITS=64",
                *["-D_TIME_BITS=64"] * (time_bits == 64)]

    need(not run("cc", *flags(64), "-x", "c", "-", "-o", tmp_path / "empty", status=None,
                 input="#include <errno.h>\nint main(void) {}").returncode,
         "needs libc6-dev-i386 and lib32gcc-12-dev")
    hooks = build_library(flags=flags(64), hooks=["locks"]).path.with_name("libtracemark-locks.so")
    for time_bits in 32, 64:
        run("cc", "-D_GNU_SOURCE", *flags(time_bits), PROGRAMS / "timed_waits.c", "-pthread", "-o",
            tmp_path / "waits")
        path, _ = record(tmp_path, ["--fast"], "env", f"LD_PRELOAD={hooks}", tmp_path / "waits")
        assert sorted((row["failed"], row["cond_waits"]) for row in rows(path, "locks")) == \
            [(0, 2), (2, 0), (4, 0)]
