"""What the end-to-end tests share: the build, the command, the captures and the judges."""
import csv
import io
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("TRACEMARK_BUILD", "build")).resolve()
TRACEMARK = BUILD / "tracemark"
FIXTURES = ROOT / "tests" / "fixtures"
CORPUS = Path(os.environ["TRACEMARK_CORPUS"]) if os.environ.get("TRACEMARK_CORPUS") else None
EXPECTED = json.loads((CORPUS / "expected.json").read_text())["files"] if CORPUS else {}
SANITIZE = os.environ.get("SANITIZE", "")


def need(condition, reason):
    """Skips where the machine lacks something. CI has everything, so there it fails."""
    if condition:
        return
    if os.environ.get("TRACEMARK_NO_SKIPS"):
        pytest.fail(f"cannot skip here: {reason}")
    pytest.skip(reason)


def need_program(name):
    path = shutil.which(name)
    need(path, f"{name} is not installed")
    return path


def corpus(name):
    """A public capture. These are not part of the project, so a test without them skips."""
    if not CORPUS:
        pytest.skip("TRACEMARK_CORPUS is not set")
    return CORPUS / name


def corpus_names(*prefixes):
    """Parameters for a test of each capture in some folders; one skip if there are none."""
    names = [name for name in EXPECTED if name.startswith(prefixes)]
    return names or [pytest.param("", marks=pytest.mark.skip("TRACEMARK_CORPUS is not set"))]


def run(*argv, status=0, env=None, text=True, timeout=120, **options):
    """Runs a program and checks its exit status, unless that is None. env adds to ours."""
    argv = [str(word) for word in argv]
    if text:
        options.update(encoding="utf-8", errors="surrogateescape")
    if "stdout" not in options:
        options["stdout"] = subprocess.PIPE
    result = subprocess.run(argv, stderr=subprocess.PIPE, timeout=timeout,
                            env={**os.environ, **(env or {})}, **options)
    assert status in (None, result.returncode), \
        f"{shlex.join(argv)} exited with {result.returncode}:\n{result.stderr}"
    return result


def tracemark(*args, **options):
    return run(TRACEMARK, *args, **options)


def tracemark_json(*args, **options):
    return json.loads(tracemark(*args, "--format", "json", **options).stdout)


def rows(path, view="blocks", *args):
    return tracemark_json("report", path, "--view", view, *args)["rows"]


def blocks(path, *args):
    return {row["name"]: row for row in rows(path, "blocks", *args)}


def info(path):
    return tracemark_json("info", path)


def compile_program(source, output, *flags, cc="cc"):
    """Builds a file, or C given as a string, against the static library."""
    if isinstance(source, str):
        Path(f"{output}.c").write_text(source)
        source = f"{output}.c"
    sanitizers = [f"-fsanitize={SANITIZE}"] if SANITIZE else []
    run(cc, "-O1", "-g", "-D_GNU_SOURCE", *sanitizers, "-I", ROOT / "include", source,
        BUILD / "libtracemark.a", *flags, "-pthread", "-o", output)
    return output


def perfetto_query(path, sql):
    """Asks Perfetto's own reader; returns the rows as dictionaries of strings."""
    processor = os.environ.get("TRACE_PROCESSOR")
    if not processor:
        pytest.skip("TRACE_PROCESSOR is not set")
    return list(csv.DictReader(io.StringIO(run(processor, "-Q", sql, path).stdout.lstrip())))


class TextTrace:
    """Builds a capture in the kernel's text format. Times are nanoseconds; add in any order."""

    def __init__(self, threads):
        self.names = {0: "<idle>", **threads}
        self.lines = []

    def event(self, ns, tid, name, fields, cpu=0, irq=False):
        flags = "d.h2." if irq else "....."
        self.lines.append((ns, f"{self.names[tid]:>16}-{tid} [{cpu:03}] {flags} "
                               f"{ns // 10**9}.{ns % 10**9:09}: {name}: {fields}\n"))

    def marker(self, ns, tid, text, cpu=0):
        self.event(ns, tid, "tracing_mark_write", text, cpu)

    def begin(self, ns, tid, name, cpu=0):
        self.marker(ns, tid, f"B|{tid}|{name}", cpu)

    def end(self, ns, tid, cpu=0):
        self.marker(ns, tid, f"E|{tid}", cpu)

    def block(self, start_ns, end_ns, tid, name, cpu=0):
        self.begin(start_ns, tid, name, cpu)
        self.end(end_ns, tid, cpu)

    def switch(self, ns, prev, state, following, cpu=0):
        self.event(ns, prev, "sched_switch",
                   f"prev_comm={self.names[prev]} prev_pid={prev} prev_prio=120 "
                   f"prev_state={state} ==> next_comm={self.names[following]} "
                   f"next_pid={following} next_prio=120", cpu)

    def wake(self, ns, waker, tid, cpu=0, irq=False):
        self.event(ns, waker, "sched_waking",
                   f"comm={self.names[tid]} pid={tid} prio=120 target_cpu={cpu:03}", cpu, irq)

    def save(self, path):
        ordered = sorted(self.lines, key=lambda line: line[0])
        Path(path).write_bytes("".join(["# tracer: nop\n"] + [text for _, text in ordered])
                               .encode("utf-8", "surrogateescape"))
        return path
