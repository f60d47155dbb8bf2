"""The host's ftrace, used without touching its top-level buffer or its mounts."""
import functools
import os
import tempfile

from support.harness import TRACEMARK, need, need_program, run

TRACEFS = "/sys/kernel/tracing"
MOUNT_TRACEFS = f"(test -d {TRACEFS}/instances || mount -t tracefs nodev {TRACEFS})"


def in_namespace(script, **options):
    """Runs a shell script with mounts of its own, and tracemark on its PATH."""
    env = {"PATH": f"{TRACEMARK.parent}:{os.environ['PATH']}", **options.pop("env", {})}
    return run("unshare", "-m", "sh", "-ec", script, env=env, **options)


@functools.cache
def has_ftrace():
    return os.geteuid() == 0 and in_namespace(MOUNT_TRACEFS, status=None).returncode == 0


def need_ftrace():
    need(has_ftrace(), "needs root and ftrace")


def trace_cmd_convert(*args):
    """As root, "trace-cmd convert" would mount tracefs for everybody."""
    unshare = ["unshare", "-m"] if has_ftrace() else []
    run(*unshare, need_program("trace-cmd"), "convert", *args)


def with_tracefs(script, **options):
    return in_namespace(f"{MOUNT_TRACEFS}; cd {TRACEFS}; {script}", **options).stdout


def has_instance(recorder_pid):
    return f"tracemark-{recorder_pid}" in with_tracefs("ls instances").split()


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
