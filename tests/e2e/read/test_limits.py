"""Input past a stated limit is refused by name, in little memory and at once."""
import json
import struct

import pytest

from support.growth import grow
from support.harness import FIXTURES, TRACEMARK, run

MIB = 1 << 20
# Processor time, which a busy machine does not stretch.
CAPPED = ["prlimit", f"--as={512 * MIB}", "--cpu=1"]


def marker(text, cpu=0, seconds=5):
    return f"app-7 [{cpu:03}] ..... {seconds}.000000: tracing_mark_write: {text}\n"


def huge_tmk_chunk():
    header = (FIXTURES / "version-1.tmk").read_bytes()[:12]
    return header + struct.pack("<IIII", 2, 300 * MIB, 4000 * MIB, 0) + bytes(100)


def chrome(**event):
    return json.dumps([{"ph": "X", "pid": 1, "tid": 1, "ts": 1, "dur": 1, "name": "a", **event}])


INPUTS = {
    "nesting": (lambda: marker("B|7|deep") * 5000, "4096"),
    "line": (lambda: marker("B|7|a") + marker("x" * 2 * MIB), "1 MiB"),
    "name": (lambda: chrome(name="x" * 2 * MIB), "1 MiB"),
    "JSON string": (lambda: chrome(args={"a": "x" * 40 * MIB}), "32 MiB"),
    "chunk": (huge_tmk_chunk, "256 MiB"),
    "CPUs": (lambda: marker("B|7|a", cpu=9000), "8192"),
    "time": (lambda: marker("B|7|a") + marker("E|7", seconds=3 * 10**9), "73 years"),
    "every time": (lambda: marker("B|7|a", seconds=10**12), "73 years"),
    "time in JSON": (lambda: chrome(ts=3 * 10**15), "73 years"),
    "cost columns": (lambda: "events: " + " ".join(f"E{n}" for n in range(40)) + "\nfn=a\n1 1\n",
                     "32"),
    "event types": (lambda: "".join(f"app-7 [000] ..... 5.000000: event{n}: a=1\n"
                                    for n in range(17000)), "16384"),
}


@pytest.mark.once
@pytest.mark.parametrize("limit", INPUTS)
def test_the_limit_is_named(limit, tmp_path):
    make, words = INPUTS[limit]
    data = make()
    path = tmp_path / "input"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    result = run(*CAPPED, TRACEMARK, "report", path, status=None)
    assert result.returncode in (0, 1)
    assert words in result.stderr.replace(",", "") and str(path) in result.stderr


@pytest.mark.once
def test_running_out_of_memory_names_the_limit(tmp_path):
    path = grow("async_never_ended", 100_000, tmp_path / "input")
    result = run("prlimit", f"--data={16 * MIB}", TRACEMARK, "report", path, status=1)
    assert "out of memory" in result.stderr and "(ulimit -d) is 16 MiB" in result.stderr
