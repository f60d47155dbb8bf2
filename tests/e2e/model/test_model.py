"""Ordering and pairing: awkward streams give right figures, or are marked incomplete."""
import json

import pytest

from support.harness import tracemark, tracemark_json
from support.reports import blocks, info, rows, view
from support.synthetic import TextTrace

US = 1000


def chrome(tmp_path, *events):
    """Each event is a phase, a name, a time and perhaps a duration, in microseconds."""
    path = tmp_path / "trace.json"
    path.write_text(json.dumps([dict(zip(("ph", "name", "ts", "dur"), event), pid=1, tid=1)
                                for event in events]))
    return path


def completeness(path):
    return {name: (row["count"], row["incomplete"]) for name, row in blocks(path).items()}


def test_whole_spans_and_pairs_nest_when_they_end_together(tmp_path):
    path = chrome(tmp_path, ("X", "outer", 0, 100), ("B", "middle", 10), ("X", "inner", 10, 90),
                  ("E", "middle", 100), ("X", "next", 100, 5))
    assert {tuple(row["path"]): row["total_ns"] for row in rows(path, "tree")} == {
        ("outer",): 100 * US, ("outer", "middle"): 90 * US,
        ("outer", "middle", "inner"): 90 * US, ("next",): 5 * US}
    assert set(completeness(path).values()) == {(1, 0)}


def test_a_whole_span_that_cannot_keep_its_length_is_incomplete(tmp_path):
    trace = TextTrace({10: "game"})
    trace.block(1000, 1100, 10, "short")
    trace.marker(1500, 10, "cut (lduration=-450)")
    trace.marker(2100, 10, "held (lduration=-100)")
    trace.block(2050, 3000, 10, "long")
    path = trace.save(tmp_path / "trace.txt")
    assert completeness(path) == {"short": (1, 0), "cut": (0, 1), "held": (0, 1), "long": (1, 0)}


def test_spans_written_at_their_ends_nest_across_batches_of_the_sort(tmp_path):
    count = 45_000
    children = [("X", "child", 10 * index, 4) for index in range(count)]
    parents = [("X", "parent", 10 * index, 9) for index in reversed(range(count))]
    path = chrome(tmp_path, *children, *parents, ("X", "root", 0, 10 * count))
    assert {tuple(row["path"]): (row["count"], row["self_ns"]) for row in rows(path, "tree")} == {
        ("root",): (1, count * US), ("root", "parent"): (count, 5 * count * US),
        ("root", "parent", "child"): (count, 4 * count * US)}


def test_no_frame_runs_from_a_dead_thread_to_the_next_with_its_id(tmp_path):
    trace = TextTrace({10: "game"})
    for start in (1000, 9000):
        trace.switch(start - 10, 0, "R", 10)
        trace.marker(start, 10, "I|10|tm:frame")
        trace.marker(start + 100, 10, "I|10|tm:frame")
        trace.switch(start + 110, 10, "X", 0)
    path = trace.save(tmp_path / "trace.txt")
    assert [row["duration_ns"] for row in rows(path, "frames") if row["duration_ns"]] == [100, 100]


def test_one_stray_mark_does_not_hide_the_frame_blocks(tmp_path):
    trace = TextTrace({10: "game"})
    trace.marker(500, 10, "I|10|tm:frame")
    trace.block(1000, 1100, 10, "frame")
    path = trace.save(tmp_path / "trace.txt")
    assert [row["duration_ns"] for row in rows(path, "frames")] == [100]


def test_a_loss_at_the_start_of_an_instance_makes_sleep_unknown(tmp_path):
    trace = TextTrace({10: "game", 20: "other"})
    trace.switch(1000, 0, "R", 10)
    trace.begin(1000, 10, "wait")
    trace.switch(1100, 10, "S", 0)
    trace.switch(5000, 0, "R", 10)
    trace.end(5000, 10)
    trace.lines.append((5500, "CPU:1 [LOST 9 EVENTS]\n"))
    trace.switch(6000, 0, "R", 20, cpu=1)
    trace.lines = [(ns, f"sched: {text}") for ns, text in trace.lines]
    row = blocks(trace.save(tmp_path / "trace.txt"))["wait"]
    assert (row["blocked_ns"], row["unknown_ns"]) == (0, 3900)


def test_a_cut_says_which_figures_are_partial(tmp_path):
    trace = TextTrace({10: "game"})
    trace.block(1000, 9000, 10, "main")
    trace.block(2000, 3000, 10, "load")
    trace.switch(6000, 10, "S", 0)
    path, cut = trace.save(tmp_path / "trace.txt"), tmp_path / "cut.tmk"
    for options, words in ((["--since", "4us"], "self time"), (["--until", "4us"], "self time"),
                           (["--pid", "10"], "other threads")):
        tracemark("convert", path, "-o", cut, *options)
        assert words in " ".join(tracemark("report", cut).stdout.split())


def test_merging_two_processes_with_one_thread_id_is_warned_of(tmp_path):
    paths = [tmp_path / "a.json", tmp_path / "b.json"]
    for pid, path in enumerate(paths, 100):
        path.write_text(json.dumps([dict(ph="X", name="work", ts=0, dur=5, pid=pid, tid=7)]))
    tracemark("convert", *paths, "--offset", "0", "-o", tmp_path / "all.tmk")
    assert any("thread id 7" in warning for warning in info(tmp_path / "all.tmk")["warnings"])


def test_blocks_of_a_new_program_do_not_nest_in_those_that_exec_left_open(tmp_path):
    trace = TextTrace({7: "launcher"})
    trace.begin(1000, 7, "launch")
    trace.event(3000, 7, "sched_process_exec", "filename=/bin/game pid=7 old_pid=7")
    trace.block(4000, 9000, 7, "main")
    tree = rows(trace.save(tmp_path / "trace.txt"), "tree")
    assert [(row["path"], row["total_ns"]) for row in tree] == \
        [(["main"], 5000), (["launch"], 2000)]


def test_a_child_that_overhangs_by_rounding_is_inside(tmp_path):
    path = chrome(tmp_path, ("X", "parent", 0, 1000), ("X", "child", 100, 900.001))
    assert {tuple(row["path"]): row["self_ns"] for row in rows(path, "tree")} == \
        {("parent",): 100 * US, ("parent", "child"): 900 * US}
    assert set(completeness(path).values()) == {(1, 0)}


def test_a_span_that_starts_early_by_rounding_follows_its_sibling(tmp_path):
    path = chrome(tmp_path, ("X", "parent", 0, 100), ("X", "first", 10, 21), ("X", "leaf", 20, 11),
                  ("X", "second", 30, 50))
    assert {"/".join(row["path"]): row["self_ns"] for row in rows(path, "tree")} == {
        "parent": 30 * US, "parent/first": 10 * US, "parent/first/leaf": 10 * US,
        "parent/second": 50 * US}
    assert set(completeness(path).values()) == {(1, 0)}


def test_spans_that_really_overlap_keep_their_times_with_a_note(tmp_path):
    path = chrome(tmp_path, ("X", "a", 0, 100), ("X", "b", 50, 100))
    assert [row["total_ns"] for row in rows(path)] == [100 * US] * 2
    assert "overlap without nesting" in str(view(path, "blocks")["notes"])


def nested_sources(tmp_path):
    """As clang writes a header that includes a header that includes another."""
    path = tmp_path / "trace.json"
    path.write_text(json.dumps([dict(ph=phase, name="Source", ts=ts, id=0, pid=1, tid=1)
                                for phase, ts in zip("bbbeee", (10, 20, 30, 70, 80, 90))]))
    return path


def test_async_spans_of_one_id_nest_and_count_once(tmp_path):
    [row] = rows(nested_sources(tmp_path))
    assert (row["count"], row["total_ns"], row["self_ns"]) == (3, 80 * US, 80 * US)
    assert [row["self_ns"] for row in rows(nested_sources(tmp_path), "tree")] == \
        [20 * US, 20 * US, 40 * US]


@pytest.mark.parametrize("outer", [False, True])
def test_overlapping_requests_do_not_multiply_their_threads_time(tmp_path, outer):
    trace = TextTrace({10: "server"})
    trace.switch(1000, 0, "R", 10)
    if outer:
        trace.marker(1000, 10, "S|10|accept|1")
        trace.marker(1005, 10, "F|10|accept|1")
    for request in range(10):
        trace.marker(1000 + request, 10, f"S|10|request|{request}")
        trace.marker(9991 + request, 10, f"F|10|request|{(request * 3) % 10}")
    trace.switch(2000, 10, "S", 0)
    trace.switch(9000, 0, "R", 10)
    trace.switch(10_000, 10, "S", 0)
    path = trace.save(tmp_path / "trace.txt")
    row, [thread] = blocks(path)["request"], rows(path, "threads")
    assert (row["running_ns"], row["blocked_ns"]) == (2000, 7000) == \
        (thread["running_ns"], thread["blocked_ns"])
    assert row["total_ns"] == 10 * 8991 == 9000 + row["unknown_ns"]


def test_an_unfinished_async_span_lasts_as_long_as_the_one_inside_it(tmp_path):
    trace = TextTrace({10: "client", 11: "pool"})
    trace.marker(1000, 10, "S|10|job|1")
    trace.marker(2000, 10, "S|10|job|1")
    trace.marker(9000, 11, "F|10|job|1")
    [row] = rows(trace.save(tmp_path / "trace.txt"))
    assert (row["count"], row["incomplete"], row["total_ns"], row["self_ns"]) == (1, 1, 8000, 8000)


@pytest.mark.parametrize("second, conflicts", [
    ([(20, 0, 1500, 2500)], True), ([(20, 0, 1200, 1400)], True), ([(20, 1, 1500, 2500)], False),
    ([(20, 0, 2000, 3000)], False), ([(10, 0, 1001, 2001), (20, 0, 2001, 2500)], False),
], ids=["overlapping", "inside", "other-cpu", "afterwards", "same-switches"])
def test_merging_two_threads_on_one_cpu_is_warned_of(tmp_path, second, conflicts):
    paths = []
    for slices in [(10, 0, 1000, 2000)], second:
        trace = TextTrace({10: "game", 20: "other"})
        for tid, cpu, start_us, end_us in slices:
            trace.switch(start_us * US, 0, "R", tid, cpu)
            trace.switch(end_us * US, tid, "S", 0, cpu)
        paths.append(trace.save(tmp_path / f"{len(paths)}.txt"))
    tracemark("convert", *paths, "-o", tmp_path / "all.tmk")
    for inputs in paths, [tmp_path / "all.tmk"]:
        notes = tracemark_json("report", *inputs, "--view", "threads")["notes"]
        assert ("cannot be from one machine" in str(notes)) == conflicts


@pytest.mark.parametrize("name", ["copy.json", "copy.tmk", "copy.dat"])
def test_nested_async_spans_stay_nested_in_a_copy(tmp_path, name):
    path = nested_sources(tmp_path)
    tracemark("convert", path, "-o", tmp_path / name)
    calls = rows(tmp_path / name, "tree", "--no-merge")
    assert [(row["depth"], row["total_ns"]) for row in calls] == \
        [(0, 80 * US), (1, 60 * US), (2, 40 * US)]
