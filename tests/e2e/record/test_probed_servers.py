"""record --probe, on Debian's Redis, PostgreSQL and Python as they are."""
import contextlib
import os
import pwd
import socket
import tempfile
from pathlib import Path

import pytest

from support.ftrace import need_ftrace
from support.harness import need, need_program, run, tracemark_json
from support.processes import as_user, finish, wait_until
from support.record import record, start_recorder
from support.reports import counts, rows

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def can_probe():
    need_ftrace()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def recorded_redis(path, function, *settings):
    """Gives a function that sends it lines of commands."""
    port = free_port()
    client = [need_program("redis-cli"), "-h", "127.0.0.1", "-p", port]
    with start_recorder(path, "--probe", function, "--", need_program("redis-server"), "--bind",
                        "127.0.0.1", "--port", port, "--dir", path.parent, "--save", "",
                        "--logfile", "log", *settings) as recorder:
        wait_until(lambda: run(*client, "ping", status=None).stdout == "PONG\n")
        yield lambda lines: run(*client, input=lines)
        run(*client, "shutdown", "nosave")
        finish(recorder)


def causes(path, block, over):
    slow = tracemark_json("explain", path, "--frame-block", block, "--over", over)["frames"]
    return [cause for frame in slow for cause in frame["causes"]]


def test_a_slow_keys_in_redis_is_explained(tmp_path):
    path = tmp_path / "trace.tmk"
    with recorded_redis(path, "processCommand", "--enable-debug-command", "local") as send:
        send("debug populate 300000\n" + "get key:1\n" * 200 + "keys *nothing*\n")
    assert counts(path)["processCommand"][0] >= 202
    assert any(cause["kind"] == "code" and "keysCommand" in str(cause["stack"])
               for cause in causes(path, "processCommand", "5ms"))


def test_appendfsync_always_in_redis_is_explained():
    # /tmp may be in memory, where nothing waits for a disk.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        path = Path(folder) / "trace.tmk"
        with recorded_redis(path, "beforeSleep", "--appendonly", "yes", "--appendfsync",
                            "always") as send:
            send(("get key\n" * 10 + f"set key {'x' * 100_000}\n") * 20)
        found = {(cause["kind"], cause["reason"], cause["syscall"], cause["function"])
                 for cause in causes(path, "beforeSleep", "200us")}
    assert ("io", "disk", "fdatasync", "flushAppendOnlyFile") in found


@pytest.fixture
def cluster():
    """PostgreSQL's programs, and a new data folder."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    need(programs, "PostgreSQL is not installed")
    user = pwd.getpwnam("postgres").pw_uid
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, user, -1)
        run(*as_user(user).split(), programs, "--no-sync", "-A", "trust", "-E", "UTF8",
            "--locale=C", folder, cwd="/")
        yield programs.parent, folder


def test_postgresql_has_a_block_for_each_query_with_its_text(cluster, tmp_path):
    programs, folder = cluster
    path, port = tmp_path / "trace.tmk", free_port()
    address = ["-h", "127.0.0.1", "-p", port, "-U", "postgres"]
    connections = [[f"select {n}" for n in range(50)],
                   ["select 'café'", "select 1/0", "select pg_sleep(0.3)"]]
    with start_recorder(path, "--user", "postgres", "--probe",
                        "query=usdt:postgresql:query__start..query__done", "--",
                        programs / "postgres", "-D", folder, "-k", "", *address[:4],
                        cwd="/") as recorder:
        wait_until(lambda: not run(programs / "pg_isready", *address, status=None).returncode)
        for queries in connections:
            run(programs / "psql", "-X", *address, *(f"--command={query}" for query in queries))
        recorder.terminate()
        finish(recorder)
    spans = sorted(rows(path, "spans"), key=lambda span: span["start_ns"])
    assert [span["text"] for span in spans] == sum(connections, [])
    assert counts(path) == {"query": (52, 1)}  # a query that fails does not reach query__done
    assert any((cause["kind"], cause["text"]) == ("sleep", "select pg_sleep(0.3)")
               for cause in causes(path, "query", "290ms"))


COLLECTOR = """
import gc
def collections(): return sum(generation["collections"] for generation in gc.get_stats())
kept = [[n] for n in range(50_000)]
gc.collect()
gc.disable()
print(collections(), flush=True)
__import__("os")._exit(0)"""


def test_pythons_collections_are_blocks(tmp_path):
    path, result = record(tmp_path, ["--probe", "gc=usdt:python:gc__start..gc__done"],
                          "/usr/bin/python3", "-c", COLLECTOR)
    assert int(result.stdout) > 50
    assert counts(path) == {"gc": (int(result.stdout), 0)}
