"""Several inputs are merged side by side into the stream that one input would give."""
import random
import resource
from collections import Counter

import pytest

from support.harness import FIXTURES, tracemark, tracemark_json
from support.reports import blocks, info, messages, pick, rows
from support.synthetic import MS, START, US, TextTrace
from support.synthetic_dat import SWITCH, TraceDat

MERGE_WIDTH = 64
MANY_BLOCKS = 100_000  # their events are several times what is sorted in memory
THREADS = {10: "game", 11: "loader", 12: "audio", 13: "net"}


def forbid_large_files():
    """TMPDIR cannot show that there is no scratch file, since other folders stand in for it."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))


def many_blocks(path, tid, name, start_ns, count=MANY_BLOCKS):
    trace = TextTrace({tid: name})
    for now in range(start_ns, start_ns + count * 10 * US, 10 * US):
        trace.block(now, now + 4 * US, tid, name)
    return trace.save(path)


def totals(*paths, **options):
    report = tracemark_json("report", *paths, "--view", "blocks", **options)
    return sorted(pick(report["rows"], "name", "count", "total_ns"))


@pytest.fixture(scope="module")
def overlapping(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overlapping")
    return [many_blocks(folder / "a.txt", 10, "a", START),
            many_blocks(folder / "b.txt", 20, "b", START + US)]


@pytest.mark.once
@pytest.mark.parametrize("extension", ["txt", "tmk", "dat", "json"])
def test_ordered_inputs_that_overlap_need_no_scratch_file(overlapping, tmp_path, extension):
    inputs = overlapping
    if extension != "txt":
        inputs = [tmp_path / f"{source.stem}.{extension}" for source in overlapping]
        for source, copy in zip(overlapping, inputs):
            tracemark("convert", source, "-o", copy)
    assert totals(*inputs, preexec_fn=forbid_large_files) == \
        [(name, MANY_BLOCKS, MANY_BLOCKS * 4 * US) for name in "ab"]


def test_the_same_events_out_of_order_in_one_input_do_need_one(overlapping, tmp_path):
    joined = tmp_path / "joined.txt"
    joined.write_text("".join(path.read_text() for path in overlapping))
    assert tracemark("report", joined, preexec_fn=forbid_large_files, status=None).returncode
    assert totals(joined) == totals(*overlapping)


def random_calls(seed):
    """Calls of TraceDat's methods for two CPUs, no two at the same time."""
    choose, now, calls = random.Random(seed), START, []
    running, depth, asleep = {0: 0, 1: 0}, Counter(), set()
    for _ in range(6000):
        now += choose.randrange(1, 50 * US)
        cpu, action = choose.randrange(2), choose.random()
        tid = running[cpu]
        if action < 0.2 and asleep:
            woken = choose.choice(sorted(asleep))
            asleep.remove(woken)
            calls.append(("wake", cpu, now, tid, woken))
        elif action < 0.4 or not tid:
            ready = sorted(set(THREADS) - asleep - set(running.values()))
            running[cpu] = choose.choice(ready or [0])
            state = choose.choice("RSD") if tid else "R"
            asleep |= {tid} if state != "R" else set()
            if tid or running[cpu]:
                calls.append(("switch", cpu, now, tid, state, running[cpu]))
        elif depth[tid] and action < 0.72:
            depth[tid] -= 1
            calls.append(("marker", cpu, now, tid, "E|10"))
        else:
            depth[tid] += 1
            calls.append(("marker", cpu, now, tid, f"B|10|{choose.choice('abc')}"))
    return calls


def save_calls(calls, path):
    trace = TraceDat(THREADS) if path.suffix == ".dat" else TextTrace(THREADS)
    for method, cpu, *arguments in calls:
        getattr(trace, method)(*arguments, cpu=cpu)
    return trace.save(path)


def dealt_out(calls, count):
    """Every part overlaps every other."""
    choose, parts = random.Random(count), [[] for _ in range(count)]
    for call in calls:
        choose.choice(parts).append(call)
    return parts


def cut_and_shuffled(calls, count):
    parts = [calls[len(calls) * i // count:len(calls) * (i + 1) // count] for i in range(count)]
    random.Random(count).shuffle(parts)
    return parts


@pytest.mark.parametrize("extension", ["txt", "dat"])
@pytest.mark.parametrize("split", [dealt_out, cut_and_shuffled])
@pytest.mark.parametrize("count", [2, MERGE_WIDTH + 1, *(pytest.param(count, marks=pytest.mark.once)
                                                         for count in (7, MERGE_WIDTH, 150))])
def test_a_capture_in_parts_reads_as_the_whole(tmp_path, count, split, extension):
    calls = random_calls(count)
    whole = save_calls(calls, tmp_path / f"whole.{extension}")
    parts = [save_calls(part, tmp_path / f"{index}.{extension}")
             for index, part in enumerate(split(calls, count))]
    merged = tmp_path / "merged.tmk"
    tracemark("convert", *parts, "-o", merged)
    assert info(merged)["events"] == len(calls)
    for view in ["events", "spans", "blocks", "threads", "cpus"]:
        options = ["--block", "*"] if view == "spans" else []
        expected = rows(whole, view, *options)
        assert expected, view
        assert rows(merged, view, *options) == expected, view
        assert tracemark_json("report", *parts, "--view", view, *options)["rows"] == expected, view


@pytest.mark.parametrize("count", [3, MERGE_WIDTH + 6])
def test_events_of_one_time_come_in_the_order_of_the_inputs(tmp_path, count):
    inputs = []
    for index in range(count):
        trace = TextTrace({10: "game"})
        for ms in range(3):
            trace.marker(START + ms * MS, 10, f"{ms} of {index}")
        inputs.append(trace.save(tmp_path / f"{index}.txt"))
    tracemark("convert", *inputs, "-o", tmp_path / "all.tmk")
    assert messages(tmp_path / "all.tmk") == \
        [f"{ms} of {index}" for ms in range(3) for index in range(count)]


def test_that_order_holds_for_an_input_that_starts_beyond_the_width(tmp_path):
    """The first input starts last, so it is the one that is sorted."""
    inputs = []
    for index in range(MERGE_WIDTH + 1):
        trace = TextTrace({10: "game"})
        trace.marker(START + (0 if index else US), 10, "start")
        trace.marker(START + MS, 10, f"end of {index}")
        inputs.append(trace.save(tmp_path / f"{index}.txt"))
    tracemark("convert", *inputs, "-o", tmp_path / "all.tmk")
    assert messages(tmp_path / "all.tmk")[len(inputs):] == \
        [f"end of {index}" for index in range(len(inputs))]


@pytest.mark.parametrize("order", [1, -1])
def test_an_id_that_passes_on_between_two_inputs_is_two_threads(tmp_path, order):
    inputs = []
    for life, (name, pid) in enumerate([("first", 70), ("second", 80)], 1):
        trace, start = TextTrace({80: name}), life * START
        trace.switch(start, 0, "R", 80)
        trace.marker(start + US, 80, f"C|{pid}|count|1")
        trace.switch(start + life * MS, 80, "X", 0)
        inputs.append(trace.save(tmp_path / f"{name}.txt"))
    report = tracemark_json("report", *inputs[::order], "--view", "threads")
    assert sorted(pick(report["rows"], "name", "tid", "pid", "running_ns")) == \
        [("first", 80, 70, MS), ("second", 80, 80, 2 * MS)]


class Kernel(TraceDat):
    """Has an event that prints a symbol, with the id and the symbol that it is given."""
    ADDRESS = 0xc0200000

    def __init__(self, threads, symbol, call_id, **layout):
        super().__init__(threads, **layout)
        self.symbol, self.call_id = symbol, call_id
        self.define(call_id, "test", "call", [("unsigned long function", self.long)],
                    '"%ps", (void *)REC->function')

    def parts(self):
        parts = super().parts()
        parts[3] = self.blob(b"%x T %s\n" % (self.ADDRESS, self.symbol.encode()), "I")
        return parts

    def call(self, time, tid):
        self.add(time, self.record(self.call_id, tid, self.ADDRESS))


def calls_printed(*paths):
    text = tracemark("report", *paths, "--view", "events").stdout
    return [line.split()[-1] for line in text.splitlines() if " call: " in line]


def test_files_of_one_kernel_may_use_different_events(tmp_path):
    first, second = Kernel({10: "a"}, "shared", 400), Kernel({20: "b"}, "shared", 400)
    first.marker(START, 10, "B|10|work")
    second.call(START + MS, 20)
    second.call(START + 2 * MS, 20)
    first.marker(START + 3 * MS, 10, "E|10")
    inputs = [first.save(tmp_path / "a.dat"), second.save(tmp_path / "b.dat")]
    assert calls_printed(*inputs) == ["shared", "shared"]
    for merged in [tmp_path / "all.tmk", tmp_path / "all.dat"]:
        tracemark("convert", *inputs, "-o", merged)
        assert calls_printed(merged) == ["shared", "shared"]
        assert blocks(merged)["work"]["total_ns"] == 3 * MS


def test_a_merged_trace_dat_has_each_kernels_symbols_once(tmp_path):
    """The first file has no records, so the output takes nothing from it."""
    inputs = []
    for index, symbol in enumerate(["first_symbol"] * 3 + ["other_symbol"] * 2):
        kernel = Kernel({10: "a"}, symbol, 400)
        kernel.new_page(START)
        if index:
            kernel.call(START + index * MS, 10)
        inputs.append(kernel.save(tmp_path / f"{index}.dat"))
    tracemark("convert", *inputs, "-o", tmp_path / "all.dat")
    data = (tmp_path / "all.dat").read_bytes()
    assert (data.count(b"first_symbol"), data.count(b"other_symbol")) == (1, 1)


def test_files_of_different_kernels_keep_their_own_formats_and_symbols(tmp_path):
    """One id is a switch in the first and a call in the second; one address has two names."""
    first = Kernel({10: "a"}, "old", 400)
    second = Kernel({20: "b"}, "new", SWITCH, realtime=True)
    first.switch(START, 0, "R", 10)
    first.call(START + MS, 10)
    second.call(START + 2 * MS, 20)
    first.call(START + 3 * MS, 10)
    first.switch(START + 4 * MS, 10, "S", 0)
    inputs = [first.save(tmp_path / "a.dat"), second.save(tmp_path / "b.dat")]
    merged = tmp_path / "all.tmk"
    tracemark("convert", *inputs, "-o", merged)
    assert calls_printed(*inputs) == calls_printed(merged) == ["old", "new", "old"]
    assert info(merged)["events_by_type"] == {"call": 3, "sched_switch": 2}
    assert (10, 4 * MS) in pick(rows(merged, "threads"), "tid", "running_ns")


def test_a_recording_merged_with_a_later_copy_has_each_event_twice(tmp_path):
    stalls, merged = FIXTURES / "stalls.dat", tmp_path / "twice.tmk"
    tracemark("convert", stalls, stalls, "--offset", "100s", "-o", merged)
    assert info(merged)["events_by_type"] == \
        {name: 2 * count for name, count in info(stalls)["events_by_type"].items()}
    once = blocks(stalls)["physics"]
    assert pick([blocks(merged)["physics"]], "count", "total_ns") == \
        [(2 * once["count"], 2 * once["total_ns"])]
