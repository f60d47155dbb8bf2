"""Android method traces."""
import re
import struct

import pytest

from support.harness import EXPECTED, corpus, corpus_names, need_program, run, tracemark
from support.reports import blocks, info, rows

ENTER, EXIT, UNWIND = range(3)
THREADS = {1: "main", 2: "worker"}
METHODS = {4: "a.App\trun\t()V\tApp.java\t10", 8: "a.App\tdraw\t(I)V\tApp.java\t20",
           12: "b.Net\tfetch\t()V\tNet.java\t5"}
# tid, method, action, microseconds. Tracing began inside run, and ended inside fetch.
RECORDS = [(1, 8, ENTER, 100), (2, 12, ENTER, 5000), (1, 8, EXIT, 107), (2, 8, ENTER, 5030),
           (1, 8, ENTER, 110), (1, 8, UNWIND, 111), (2, 8, EXIT, 5032), (1, 4, EXIT, 120)]


def key(version, clock, count=len(RECORDS)):
    lines = ["*version", str(version), f"clock={clock}", "pid=77",
             f"num-method-calls={count}", "*threads",
             *(f"{tid}\t{name}" for tid, name in THREADS.items()), "*methods",
             *(f"{number:#x}\t{text}" for number, text in METHODS.items()), "*end", ""]
    return "\n".join(lines).encode()


def header(version):
    return struct.pack("<4sHHQH", b"SLOW", version, 32, 0, 14).ljust(32, b"\0")


def pack(version, records):
    layout = {1: "<BII", 2: "<HII"}.get(version, "<HII4x")
    return b"".join(struct.pack(layout, tid, method | action, usec)
                    for tid, method, action, usec in records)


def method_trace(version=3, records=RECORDS, clock="thread-cpu"):
    return key(version, clock, len(records)) + header(version) + pack(version, records)


def streaming_trace():
    names = b"".join(struct.pack("<HBH", 0, 1, len(line)) + line for line in
                     (f"{number:#x}\t{text}\n".encode() for number, text in METHODS.items()))
    summary = key(3, "dual").split(b"*methods")[0] + b"*methods\n*end\n"
    return (header(0xf3) + names + pack(3, RECORDS) +
            struct.pack("<HBI", 0, 3, len(summary)) + summary)


@pytest.mark.parametrize("data", [method_trace(1), method_trace(2), method_trace(3),
                                  streaming_trace()], ids=["v1", "v2", "v3", "streaming"])
def test_every_layout_gives_each_threads_own_time(save, data):
    path = save(data)
    figures = {name: (row["count"], row["incomplete"], row["running_ns"], row["self_running_ns"])
               for name, row in blocks(path).items()}
    assert figures == {"a.App.run": (0, 1, 20000, 12000), "a.App.draw": (3, 0, 10000, 10000),
                       "b.Net.fetch": (0, 1, 32000, 30000)}
    assert {(row["pid"], row["name"], row["running_ns"]) for row in rows(path, "threads")} == \
        {(77, "main", 20000), (77, "worker", 32000)}
    assert info(path)["events_by_type"] == {"enter": 4, "exit": 3, "unwind": 1}


def test_a_wall_clock_keeps_its_times(save):
    path = save(method_trace(clock="wall"))
    assert (info(path)["first_ns"], info(path)["last_ns"]) == (100_000, 5_032_000)
    assert blocks(path)["a.App.draw"]["total_ns"] == 10000
    assert blocks(path)["a.App.draw"]["running_ns"] is None


def dual_trace(*records):
    """Each record is a tid, a method, an action, and CPU and wall time in microseconds."""
    return key(3, "dual", len(records)) + header(3) + b"".join(
        struct.pack("<HIII", tid, method | action, *clocks)
        for tid, method, action, *clocks in records)


def test_a_dual_clock_gives_wall_time_and_running_time(save, tmp_path):
    path = save(dual_trace((1, 4, ENTER, 0, 0), (1, 4, EXIT, 100, 500_000),
                           (2, 12, ENTER, 0, 500_000), (1, 8, ENTER, 100, 510_000),
                           (2, 12, EXIT, 12_000, 512_000), (1, 8, EXIT, 4100, 514_000)))
    assert info(path)["last_ns"] - info(path)["first_ns"] == 514_000_000
    assert {name: (row["total_ns"], row["running_ns"]) for name, row in blocks(path).items()} == {
        "a.App.run": (500_000_000, 100_000), "a.App.draw": (4_000_000, 4_000_000),
        "b.Net.fetch": (12_000_000, 12_000_000)}
    tracemark("convert", path, "-o", tmp_path / "copy.tmk")
    assert blocks(tmp_path / "copy.tmk") == blocks(path)


def test_cpu_time_that_outruns_the_wall_clock_stays_exact(save):
    path = save(dual_trace((1, 4, ENTER, 0, 0), (1, 8, ENTER, 0, 0), (1, 8, EXIT, 12, 10),
                           (1, 4, EXIT, 20, 100)))
    assert {name: (row["total_ns"], row["running_ns"]) for name, row in blocks(path).items()} == \
        {"a.App.run": (100_000, 20_000), "a.App.draw": (12_000, 12_000)}


def test_overloads_are_told_apart_by_their_signatures(save):
    assert blocks(save(method_trace().replace(b"\tdraw\t", b"\trun\t"))).keys() == \
        {"a.App.run ()V", "a.App.run (I)V", "b.Net.fetch"}


def test_the_clock_may_wrap(save):
    path = save(method_trace(records=[(1, 4, ENTER, 2**32 - 5), (1, 4, EXIT, 5)]))
    assert blocks(path)["a.App.run"]["running_ns"] == 10000


@pytest.mark.parametrize("data", [method_trace()[:-3], method_trace()[:-14],
                                  streaming_trace()[:-30]], ids=["inside", "between", "summary"])
def test_a_cut_trace_gives_what_it_has(save, data):
    assert info(save(data))["truncated"]
    assert blocks(save(data))["a.App.draw"]["count"] == 3


@pytest.mark.parametrize("data, cause", [(method_trace(5), "version 5"),
                                         (method_trace()[:60], "list of names")],
                         ids=["newer", "cut"])
def test_an_unusable_trace_is_refused_by_name(save, data, cause):
    assert re.search(f"capture.*{cause}", tracemark("report", save(data), status=1).stderr)


@pytest.mark.parametrize("name", corpus_names("android-method/"))
def test_public_captures(name):
    path, expected = corpus(name), EXPECTED[name]
    assert info(path)["events"] == expected["records"]
    assert info(path)["events_by_type"] == expected["actions"]
    assert not info(path)["truncated"]

    threads = {row["tid"]: row for row in rows(path, "threads")}
    assert len(threads) == expected["threads_with_records"]
    assert sum(row["running_ns"] for row in threads.values()) == expected["total_usec"] * 1000
    for thread in expected["top_threads"]:
        assert threads[thread["tid"]]["name"] == thread["name"]
        assert threads[thread["tid"]]["running_ns"] == thread["usec"] * 1000

    found = blocks(path)
    assert sum(row["incomplete"] for row in found.values()) == \
        expected["exits_without_entry"] + expected["open_at_end"]
    for top in expected["top_exclusive"]:
        row = found.get(top["method"]) or found[top["method"].split()[0]]
        assert row["self_running_ns"] == top["usec"] * 1000


@pytest.mark.parametrize("name", corpus_names("android-method/art-regular", "android-method/basic",
                                              "android-method/exception"))
def test_self_times_equal_dmtracedumps(name):
    page = run(need_program("dmtracedump"), corpus(name)).stdout
    table = page.split("Exclusive elapsed times")[1].split("=====")[0]
    theirs = re.findall(r"^ *([1-9]\d*) +[\d.]+ +[\d.]+ +\[\d+\] +(\S+) (\(\S+)", table, re.M)
    ours = {row["name"]: row["self_running_ns"] for row in rows(corpus(name))
            if row["self_running_ns"]}
    assert ours == {f"{method} {signature}" if f"{method} {signature}" in ours else method:
                    int(usec) * 1000 for usec, method, signature in theirs}
