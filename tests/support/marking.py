"""What the library's tests share: its test programs, and ways to record and steer them."""
import contextlib
import functools
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.harness import ROOT, TRACEMARK, compile_program, rows, run, tracemark
from support.recording import MOUNT_TRACEFS, PATIENCE_S, TRACEFS, in_namespace, need_ftrace

PROGRAMS = ROOT / "tests" / "programs"
NOBODY = 65534

# The options of "tracemark record" for each way out of the process.
transports = pytest.mark.parametrize("transport", [[], ["--fast"]], ids=["marker", "fast"])


@functools.cache
def shared_folder():
    """Lasts as long as the tests, and is open to every user."""
    folder = tempfile.TemporaryDirectory(dir="/tmp")
    os.chmod(folder.name, 0o755)
    return folder


@functools.cache
def program(name):
    return compile_program(PROGRAMS / f"{name}.c", Path(shared_folder().name) / name)


def build_library(*settings):
    """The static library once more, with other settings for make."""
    build = Path(tempfile.mkdtemp(dir=shared_folder().name))
    run("make", "-s", "-C", ROOT, f"O={build}", "CFLAGS=-O1", "WERROR=1", "SANITIZE=", *settings,
        build / "libtracemark.a", env={"MAKEFLAGS": ""})
    return build / "libtracemark.a"


def record(folder, options, *command, **run_options):
    """Returns the recording and what the command printed."""
    if "--fast" not in options:
        need_ftrace()
    path = folder / "trace.tmk"
    return path, tracemark("record", "-o", path, *options, "--", *command, **run_options).stdout


def counts(path):
    """(complete, incomplete) by the name of the block."""
    return {row["name"]: (row["count"], row["incomplete"]) for row in rows(path)}


def paths(path):
    return {"/".join(row["path"]) for row in rows(path, "tree")}


def messages(path):
    return [row["text"] for row in rows(path, "messages")]


def as_top_level(script, env=None):
    """Runs a script for which a new ftrace instance stands where the top level would.

    Returns its output, and the instance's text.
    """
    need_ftrace()
    instance = f"{TRACEFS}/instances/markers-test-{os.getpid()}"
    with tempfile.NamedTemporaryFile() as trace:
        script_around = f"""
            {MOUNT_TRACEFS}
            mkdir {instance}
            trap 'rmdir {instance}' EXIT
            unshare -m sh -ec 'mount --bind {instance} {TRACEFS}; eval "$SCRIPT"'
            cat {instance}/trace >{trace.name}"""
        output = in_namespace(script_around, env={"SCRIPT": script, **(env or {})}).stdout
        return output, trace.read()


@contextlib.contextmanager
def started(*argv, **options):
    """A process with pipes for its input and output, whose group does not outlive the test."""
    with subprocess.Popen([str(word) for word in argv], text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGCONT)
                os.killpg(process.pid, signal.SIGTERM)


def ask(process, blocks):
    """Has "marked obey" mark some blocks. Returns whether its markers are on."""
    print(blocks, file=process.stdin)
    answer = process.stdout.readline()
    assert answer in ("on\n", "off\n")
    return answer == "on\n"


def start_recorder(path, *arguments, **options):
    return started(TRACEMARK, "record", "-o", path, *arguments, **options)


def finish(process, status=0):
    """Ends its input, waits for it, and returns its messages."""
    _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == status, errors
    return errors
