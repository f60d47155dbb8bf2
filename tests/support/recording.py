"""What the recorder's tests share. They never touch the host's top-level buffer or its mounts."""
import contextlib
import functools
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.harness import ROOT, TRACEMARK, compile_program, need, run

TRACEFS = "/sys/kernel/tracing"
MOUNT_TRACEFS = f"(test -d {TRACEFS}/instances || mount -t tracefs nodev {TRACEFS})"
PATIENCE_S = 60


def in_namespace(script, **options):
    """Runs a shell script with mounts of its own, and tracemark on its PATH."""
    env = {"PATH": f"{TRACEMARK.parent}:{os.environ['PATH']}", **options.pop("env", {})}
    return run("unshare", "-m", "sh", "-ec", script, env=env, **options)


@functools.cache
def has_ftrace():
    return os.geteuid() == 0 and in_namespace(MOUNT_TRACEFS, status=None).returncode == 0


def need_ftrace():
    need(has_ftrace(), "needs root and ftrace")


def with_tracefs(script, **options):
    return in_namespace(f"{MOUNT_TRACEFS}; cd {TRACEFS}; {script}", **options).stdout


def has_instance(recorder_pid):
    return f"tracemark-{recorder_pid}" in with_tracefs("ls instances").split()


def as_user(uid):
    return f"setpriv --reuid {uid} --regid {uid} --clear-groups"


@functools.cache
def _build_program():
    folder = tempfile.TemporaryDirectory()
    source = ROOT / "tests/programs/recorded.c"
    return folder, compile_program(source, Path(folder.name) / "recorded")


@pytest.fixture
def home(monkeypatch):
    """The current folder, open to every user, with ./recorded and ./tracemark in it."""
    need_ftrace()
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o777)
        shutil.copy(_build_program()[1], name)
        shutil.copy(TRACEMARK, name)
        monkeypatch.chdir(name)
        for variable in "SUDO_UID", "SUDO_GID", "SUDO_USER", "TMPDIR":
            monkeypatch.delenv(variable, raising=False)
        yield Path(name)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


class Game:
    """tracemark with "./recorded game" under it, which takes its orders from the test."""

    def __init__(self, *argv):
        self.process = subprocess.Popen([str(word) for word in argv], bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE, start_new_session=True)
        self.pid = self.process.pid

    def __enter__(self):
        self.expect("ready")
        return self

    def __exit__(self, *failure):
        if self.process.poll() is None:
            self.process.terminate()
            self.process.wait(PATIENCE_S)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        for pipe in self.process.stdin, self.process.stdout, self.process.stderr:
            pipe.close()

    def read_line(self, pipe):
        assert select.select([pipe], [], [], PATIENCE_S)[0], "waited in vain"
        line = pipe.readline().decode()
        assert line, self.process.stderr.read().decode()
        return line

    def expect(self, words, pipe=None):
        """Returns the next line that holds words, from standard output unless told otherwise."""
        while words not in (line := self.read_line(pipe or self.process.stdout)):
            pass
        return line

    def expect_message(self, words):
        return self.expect(words, self.process.stderr)

    def order(self, letter):
        self.process.stdin.write(letter.encode())
        self.expect("done")

    def finish(self, letter="", status=0):
        """Waits for the end, and returns the rest of the messages."""
        self.output, messages = self.process.communicate(letter.encode(), PATIENCE_S)
        assert self.process.returncode == status, messages.decode()
        return messages.decode()


def record_game(*options, kind="blocks"):
    return Game(TRACEMARK, "record", *options, "--", "./recorded", "game", kind)
