"""Where the build and the captures are, when a test skips, and how it runs a command."""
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
