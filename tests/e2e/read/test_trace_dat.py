"""Reading trace.dat: public captures, and generated files of every layout."""
import gzip
import re

import pytest

from support import synthetic_dat
from support.harness import EXPECTED, FIXTURES, corpus, corpus_names, need_program, run, tracemark
from support.reports import blocks, info, rows
from support.synthetic_dat import TraceDat

MS = 1_000_000
START = 5000 * MS
ROUNDS = 60
EVENTS = 6 * ROUNDS + 1


def game(**layout):
    """Each round, "work" runs for 3 ms, sleeps for 4 and waits for its CPU for 1."""
    trace = TraceDat({10: "game", 20: "loader"}, **layout)
    trace.switch(START - MS, 0, "R", 10)
    for now in range(START, START + ROUNDS * 200 * MS, 200 * MS):  # gaps need time extensions
        trace.marker(now, 10, "B|10|work")
        trace.switch(now + 2 * MS, 10, "S", 0)
        trace.wake(now + 6 * MS, 20, 10, cpu=1)
        trace.switch(now + 7 * MS, 0, "R", 10)
        trace.marker(now + 8 * MS, 10, "E|10")
        trace.marker(now + 9 * MS, 10, "a long entry " * 10)
    return trace


def assert_is_the_game(path):
    work = blocks(path)["work"]
    assert (work["count"], work["running_ns"], work["blocked_ns"], work["runnable_ns"]) == \
        (ROUNDS, ROUNDS * 3 * MS, ROUNDS * 4 * MS, ROUNDS * MS)
    facts = info(path)
    assert facts["events_by_cpu"] == {"0": EVENTS - ROUNDS, "1": ROUNDS}
    assert (facts["first_ns"], facts["clock"], facts["warnings"]) == (START - MS, "mono", [])


def message_times(path):
    return [row["time_ns"] for row in rows(path, "messages")]


def trace_cmd_times(path):
    text = run(need_program("trace-cmd"), "report", "-t", path).stdout
    return [int(whole + ns) for whole, ns in re.findall(r" (\d+)\.(\d{9}): ", text)]


@pytest.mark.parametrize("name", corpus_names("trace-dat/"))
def test_public_capture_gives_the_expected_counts_and_times(name):
    facts, expected = info(corpus(name)), EXPECTED[name]
    for key in ("events", "events_by_type", "first_ns", "last_ns"):
        assert facts[key] == expected[key], key
    assert facts["events_by_cpu"] == expected["events_per_cpu"]
    assert (facts["format"], facts["truncated"], facts["lost_events"]) == ("trace-dat", False, 0)

    threads = {row["tid"]: row for row in rows(corpus(name), "threads")}
    for task in expected.get("top_on_cpu", []):
        thread = threads[task["tid"]]
        between_switches_ns = thread["running_ns"] - thread["edge_running_ns"]
        assert (between_switches_ns, thread["name"]) == (task["ns"], task["comm"])


def test_gpuvis_option_gives_threads_their_processes():
    """gpuvis's sample uses the number that trace-cmd later gave to the CPU count."""
    threads = {row["tid"]: row for row in rows(corpus("trace-dat/amdgpu-steamvr.dat"), "threads")}
    assert threads[25155]["pid"] not in (None, 25155)
    assert threads[25114]["pid"] == threads[25112]["pid"]


@pytest.mark.parametrize("name, events", [("stalls.dat", 6546), ("gpuvis-markers.dat", 314),
                                          ("two-instances-overrun.dat", 4954)])
def test_guest_recording_has_all_its_events(name, events):
    facts = info(FIXTURES / name)
    assert (facts["events"], facts["truncated"]) == (events, False)


def test_instances_and_their_losses_are_told_apart():
    facts = info(FIXTURES / "two-instances-overrun.dat")
    assert facts["events_by_buffer"] == {"": 3397, "gpu": 1557}
    assert facts["losses"] == [{"buffer": "gpu", "cpu": 0, "count": 1565, "uncounted": False}]
    text = tracemark("info", FIXTURES / "two-instances-overrun.dat")
    assert re.search(r"1,565 +CPU 0 of gpu", text.stdout)
    assert "1,565 events were lost" in text.stderr


LAYOUTS = {
    "plain": {},
    "big-endian": {"big_endian": True},
    "32-bit": {"long_size": 4},
    "32-bit-big-endian": {"long_size": 4, "big_endian": True},
    "realtime-header": {"realtime": True},
    "64k-pages": {"page_size": 65536},
}


@pytest.mark.parametrize("version, compression", [(6, "none"), (7, "none"), (7, "zlib")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_fields_are_found_by_the_recorded_formats(tmp_path, layout, version, compression):
    """Fixed offsets garble context switches on other kernels."""
    assert_is_the_game(game(**LAYOUTS[layout]).save(tmp_path / "t.dat", version, compression))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_survives_conversion_and_trace_cmd_agrees(tmp_path, layout):
    path = game(**LAYOUTS[layout]).save(tmp_path / "t.dat")
    tracemark("convert", path, "-o", tmp_path / "t.tmk")
    tracemark("convert", tmp_path / "t.tmk", "-o", tmp_path / "back.dat")
    assert_is_the_game(tmp_path / "back.dat")
    times = trace_cmd_times(path)
    assert (len(times), times[-1]) == (EVENTS, info(path)["last_ns"])
    assert trace_cmd_times(tmp_path / "back.dat") == times


@pytest.mark.parametrize("version", [6, 7])
def test_unknown_options_are_skipped(tmp_path, version):
    """A newer trace-cmd may write options that this reader does not know."""
    trace = game()
    trace.options += [(999, b"\xff" * 37), (1000, b""), (32, b"10 7\n\0")]
    assert_is_the_game(trace.save(tmp_path / "t.dat", version))
    assert {row["tid"]: row["pid"] for row in rows(tmp_path / "t.dat", "threads")}[10] == 7


@pytest.mark.parametrize("version", [6, 7])
def test_instances_merge_in_time_order(tmp_path, version):
    trace = TraceDat({10: "game"})
    for index, buffer in enumerate(["", "a", "b", "a", ""]):
        trace.marker(START + index, 10, f"number {index}", buffer=buffer, cpu=index % 2)
    path = trace.save(tmp_path / "t.dat", version)
    assert [row["text"] for row in rows(path, "messages")] == [f"number {i}" for i in range(5)]
    assert info(path)["events_by_buffer"] == {"": 2, "a": 2, "b": 1}


def test_events_past_4_gib_are_read(tmp_path):
    """Offsets need all their 64 bits."""
    assert_is_the_game(game().save(tmp_path / "sparse.dat", hole=5 << 30))


def test_a_pipe_and_a_gzipped_file_read_the_same(tmp_path):
    data = game().save(tmp_path / "t.dat").read_bytes()
    (tmp_path / "t.gz").write_bytes(gzip.compress(data))
    assert_is_the_game(tmp_path / "t.gz")
    piped = tracemark("info", "-", "--format", "json", input=data, text=False)
    assert b'"events": %d,' % EVENTS in piped.stdout


def test_padding_and_absolute_stamps_move_the_clock(tmp_path):
    trace, late = TraceDat({10: "game"}), START + 2**40
    discarded = trace.entry(synthetic_dat.PADDING, 7) + trace.pack("I", 12) + bytes(8)
    stamp = trace.entry(synthetic_dat.TIME_STAMP, late % 2**27) + trace.pack("I", late >> 27)
    trace.marker(START, 10, "first")
    trace.add_entry(START + 7, discarded)
    trace.marker(START + 10, 10, "after a discarded record")
    trace.add_entry(late, stamp)
    trace.marker(late + 1, 10, "after a stamp")
    trace.add_entry(late + 1, trace.entry(synthetic_dat.PADDING, 0) + b"\xff" * 64)
    path = trace.save(tmp_path / "t.dat")
    assert message_times(path) == [START, START + 10, late + 1]
    assert not info(path)["truncated"]


def guest_correction(trace):
    times, offsets = [0, 4 * START], [1000, 5000]
    return trace.pack("QII", 1, 1, 1) + trace.pack("I6Q", 2, *times, *offsets, 1, 1)


@pytest.mark.parametrize("option, data, first_ns", [
    (synthetic_dat.OFFSET, lambda trace: b"-1500\0", START - 1500),
    (synthetic_dat.DATE, lambda trace: b"0x10\0", START + 16_000),
    (synthetic_dat.TSC2NSEC, lambda trace: trace.pack("IIQ", 3 << 29, 30, 0), START * 3 // 2),
    (synthetic_dat.TIME_SHIFT, guest_correction, START + 2000),
], ids=["offset", "date", "tsc2nsec", "guest"])
def test_time_options_apply_as_in_trace_cmd(tmp_path, option, data, first_ns):
    trace = TraceDat({10: "game"})
    trace.options.append((option, data(trace)))
    trace.marker(START, 10, "first")
    trace.marker(2 * START, 10, "second")
    path = trace.save(tmp_path / "t.dat")
    assert message_times(path)[0] == first_ns
    assert message_times(path) == trace_cmd_times(path)


def test_a_clock_that_counts_cycles_is_called_out(tmp_path):
    facts = info(game(clock="x86-tsc").save(tmp_path / "t.dat"))
    assert "does not count nanoseconds" in facts["warnings"][0]


def with_a_gap(lost):
    trace = TraceDat({10: "game"})
    trace.switch(START, 0, "R", 10)
    trace.marker(START, 10, "B|10|work")
    trace.marker(START + MS, 10, "the last before the gap")
    trace.new_page(START + 5 * MS, lost=lost)
    trace.marker(START + 5 * MS, 10, "the first after it")
    trace.marker(START + 7 * MS, 10, "E|10")
    return trace


def test_a_loss_makes_its_gap_unknown(tmp_path):
    path = with_a_gap(lost=9).save(tmp_path / "t.dat")
    work = blocks(path)["work"]
    assert info(path)["lost_events"] == 9
    assert (work["unknown_ns"], work["running_ns"]) == (4 * MS, 3 * MS)


def test_an_uncounted_loss_is_not_shown_as_none(tmp_path):
    facts = info(with_a_gap(synthetic_dat.UNCOUNTED).save(tmp_path / "t.dat"))
    assert facts["lost_events"] is None and "unknown number" in facts["warnings"][0]


def test_the_statistics_count_what_the_pages_do_not(tmp_path):
    trace = with_a_gap(synthetic_dat.UNCOUNTED)
    trace.options.append((synthetic_dat.CPU_STATS,
                          b"CPU: 0\noverrun: 70\ncommit overrun: 0\ndropped events: 5\n\0"))
    assert info(trace.save(tmp_path / "t.dat"))["lost_events"] == 75


def test_a_file_cut_in_its_events_gives_those_before_the_cut(tmp_path):
    path = game().save(tmp_path / "t.dat")
    path.write_bytes(path.read_bytes()[:-10_000])
    result, facts = tracemark("report", path), info(path)
    assert facts["truncated"] and 100 < facts["events"] < EVENTS
    assert "t.dat" in result.stderr and "cut short" in result.stderr


def test_a_damaged_chunk_costs_only_its_own_events(tmp_path):
    path = game().save(tmp_path / "t.dat", 7, "zlib")
    data = bytearray(path.read_bytes())
    data[4096 + 40] ^= 0xff
    path.write_bytes(data)
    facts = info(path)
    assert facts["truncated"] and 100 < facts["events"] < EVENTS
    assert facts["last_ns"] == info(game().save(tmp_path / "whole.dat"))["last_ns"]


def test_a_record_with_no_format_is_counted_in_a_warning(tmp_path):
    trace = game()
    del trace.types[synthetic_dat.WAKING]
    facts = info(trace.save(tmp_path / "t.dat"))
    assert f"formats of {ROUNDS} of its records" in facts["warnings"][0]


def test_another_version_is_refused_by_name(tmp_path):
    path = game().save(tmp_path / "t.dat")
    path.write_bytes(path.read_bytes().replace(b"tracing6", b"tracing8", 1))
    assert "version 8" in tracemark("info", path, status=1).stderr


def test_too_many_cpus_are_refused_by_name(tmp_path):
    trace = game()
    trace.marker(START, 10, "far away", cpu=9000)
    assert "limit of 8,192" in tracemark("info", trace.save(tmp_path / "t.dat"), status=1).stderr


@pytest.mark.parametrize("print_format, printed", [
    ('"ratio=%d", REC->a / 2', "ratio=3"),
    ('"%s", __print_symbolic(REC->a, { 6, "six" })', "six"),
    ('"%d", REC->a / REC->b', "a=6 b=0"),
    ('"%d", REC->a / 08', "a=6 b=0"),
    ('"%s", __print_symbolic(REC->a, { 6, -1 ? 2 : 3 })', "a=6 b=0"),
    ('"%s %s %s"', "a=6 b=0"),
    ('"%999999999d", REC->a', "a=6 b=0"),
    ('"%s", __print_hex(REC->a, 100000000)', "a=6 b=0"),
    ('"%d", ((((REC->missing', "a=6 b=0"),
])
def test_a_print_format_that_is_unsafe_gives_way_to_the_fields(tmp_path, print_format, printed):
    trace = TraceDat({10: "game"})
    trace.define(400, "test", "odd", [("int a", "i"), ("int b", "i")], print_format)
    trace.add(START, trace.record(400, 10, 6, 0))
    output = tracemark("report", trace.save(tmp_path / "t.dat"), "--view", "events").stdout
    assert f"odd: {printed}\n" in output


@pytest.mark.once
def test_trace_cmd_reads_no_stray_memory_in_what_we_write(tmp_path):
    tracemark("convert", game().save(tmp_path / "t.dat"), "-o", tmp_path / "ours.dat")
    run(need_program("valgrind"), "-q", "--error-exitcode=1", need_program("trace-cmd"), "report",
        "-N", tmp_path / "ours.dat")
