"""What each view makes of a capture whose answers are known."""
import math
import random

import pytest

from support.harness import FIXTURES, tracemark, tracemark_json
from support.reports import blocks, pick, rows
from support.synthetic import MS, START, US, TextTrace, durations_trace, frame_marks_trace, profile

STALLS = FIXTURES / "stalls.dat"


def at(ms):
    return START + int(ms * MS)


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    """Two frames of 10 and 30 ms inside main. In the second, Mesh.load waits for a worker."""
    trace = TextTrace({10: "render", 11: "worker"})
    trace.switch(at(0), 0, "R", 10)
    trace.begin(at(0), 10, "main")
    trace.begin(at(1), 10, "frame")
    trace.block(at(1), at(3), 10, "Mesh.draw")
    trace.block(at(3), at(4), 10, "Mesh.load")
    trace.block(at(4), at(7), 10, "Mesh.draw")
    trace.marker(at(8), 10, "C|10|meshes|10")
    trace.end(at(11), 10)
    trace.begin(at(11), 10, "frame")
    trace.begin(at(12), 10, "Mesh.load")
    trace.marker(at(12), 10, "level 2, part 1")
    trace.wake(at(12), 10, 11)
    trace.switch(at(13), 10, "S", 11)
    trace.block(at(13), at(32), 11, "ui::Font<a::b>::load(int)")
    trace.wake(at(33), 11, 10)
    trace.switch(at(35), 11, "S", 10)
    trace.end(at(36), 10)
    trace.marker(at(38), 10, "C|10|meshes|50")
    trace.end(at(41), 10)
    trace.marker(at(48), 10, "C|10|meshes|0")
    trace.end(at(50), 10)
    trace.switch(at(50), 10, "S", 0)
    return trace.save(tmp_path_factory.mktemp("views") / "game.txt")


def test_blocks_split_their_time_by_state(game):
    load = blocks(game)["Mesh.load"]
    assert pick([load], "count", "total_ns", "running_ns", "blocked_ns", "runnable_ns") == \
        [(2, 25 * MS, 3 * MS, 20 * MS, 2 * MS)]
    assert (load["gpu_wait_ns"], load["costs"]) == (None, None)


def test_a_block_inside_itself_counts_once_in_totals(tmp_path):
    trace = TextTrace({1: "app"})
    trace.block(at(0), at(10), 1, "fib")
    trace.block(at(2), at(6), 1, "fib")
    path = trace.save(tmp_path / "fib.txt")
    assert pick(rows(path), "count", "total_ns", "complete_ns", "self_ns") == \
        [(2, 10 * MS, 14 * MS, 10 * MS)]
    assert pick(rows(path, "callers")[:1], "calls", "recursive_calls", "total_ns") == \
        [(1, 1, 10 * MS)]


def test_an_unfinished_block_is_in_the_totals_and_not_in_the_percentiles(tmp_path):
    trace = TextTrace({1: "app"})
    trace.block(at(0), at(1), 1, "work")
    trace.begin(at(2), 1, "work")
    trace.marker(at(9), 1, "still here")
    path = trace.save(tmp_path / "cut.txt")
    assert pick(rows(path), "count", "incomplete", "total_ns", "max_ns") == [(1, 1, 8 * MS, MS)]
    assert pick(rows(path, "spans"), "complete") == [(True,), (False,)]


def test_percentiles_of_total_and_self_time_are_exact(tmp_path):
    """A mean alone hides the slow calls."""
    trace = TextTrace({1: "app"})
    for i in random.Random(1).sample(range(1, 201), 200):
        trace.block(at(i), at(i) + 3 * i * US, 1, "outer")
        trace.block(at(i) + 1, at(i) + 1 + i * US, 1, "inner")
    outer = blocks(trace.save(tmp_path / "trace.txt"))["outer"]
    for key, rank in {"p50_ns": 100, "p95_ns": 190, "p99_ns": 198, "max_ns": 200}.items():
        assert (outer[key], outer[f"self_{key}"]) == (3 * rank * US, 2 * rank * US)
    assert outer["p90_ns"] == 540 * US


def test_self_percentiles_include_the_spans_before_the_first_child(tmp_path):
    trace = TextTrace({1: "app"})
    for start, end in ((0, 5), (10, 16), (20, 29)):
        trace.block(at(start), at(end), 1, "outer")
    trace.block(at(20.5), at(28.5), 1, "inner")
    outer = blocks(trace.save(tmp_path / "trace.txt"))["outer"]
    assert pick([outer], "p50_ns", "self_p50_ns", "self_max_ns") == [(6 * MS, 5 * MS, 6 * MS)]


def test_states_are_unknown_without_scheduler_events(tmp_path):
    report = tracemark_json("report", durations_trace(tmp_path / "trace.txt", work=[MS]))
    assert pick(report["rows"], "running_ns", "blocked_ns", "unknown_ns") == [(None, None, MS)]
    assert "no scheduler events" in report["notes"][0]


def test_without_wake_ups_the_report_says_what_blocked_includes(tmp_path):
    trace = TextTrace({1: "app"})
    trace.block(at(0), at(5), 1, "work")
    trace.switch(at(1), 1, "S", 0)
    trace.switch(at(4), 0, "R", 1)
    report = tracemark_json("report", trace.save(tmp_path / "trace.txt"))
    assert report["rows"][0]["blocked_ns"] == 3 * MS
    assert any("includes waiting for a CPU" in note for note in report["notes"])


def test_threads_give_the_time_between_switches(game):
    assert pick(rows(game, "threads"), "name", "running_ns", "runnable_ns", "switches") == \
        [("render", 28 * MS, 2 * MS, 2), ("worker", 22 * MS, MS, 1)]


def test_the_tree_merges_calls_that_are_not_adjacent(game):
    assert pick(rows(game, "tree"), "path", "count", "total_ns", "self_ns", "percent") == [
        (["main"], 1, 50 * MS, 10 * MS, 100),
        (["main", "frame"], 2, 40 * MS, 10 * MS, 80),
        (["main", "frame", "Mesh.load"], 2, 25 * MS, 25 * MS, 50),
        (["main", "frame", "Mesh.draw"], 2, 5 * MS, 5 * MS, 10),
        (["ui::Font<a::b>::load(int)"], 1, 19 * MS, 19 * MS, 38)]


@pytest.mark.parametrize("options, names", [
    (["--depth", 2, "--thread", "render"], ["main", "frame"]),
    (["--min-percent", "40%"], ["main", "frame", "Mesh.load"]),
    (["--name", "*.draw"], ["main", "frame", "Mesh.draw"]),
    (["--sort", "+total", "--thread", 10], ["main", "frame", "Mesh.draw", "Mesh.load"]),
    (["--no-merge", "--frame", 0], ["main", "frame", "Mesh.draw", "Mesh.load", "Mesh.draw"]),
    (["--no-merge", "--name", "*.draw"], ["main", "frame", "Mesh.draw", "Mesh.draw"]),
])
def test_the_tree_keeps_its_shape_when_narrowed_or_sorted(game, options, names):
    assert [row["path"][-1] for row in rows(game, "tree", *options)] == names


def test_a_frame_cuts_the_blocks_around_it(game):
    main = blocks(game, "--frame", 1)["main"]
    assert pick([main], "count", "incomplete", "total_ns", "self_ns", "blocked_ns") == \
        [(0, 1, 30 * MS, 0, 20 * MS)]
    assert "Mesh.draw" not in blocks(game, "--frame", 1)


def test_a_time_range_counts_from_the_start_or_is_a_timestamp(game):
    relative = blocks(game, "--since", "20ms", "--until", "34ms")
    assert relative == blocks(game, "--since", "@1.020", "--until", "@1.034")
    assert pick([relative["Mesh.load"]], "total_ns", "blocked_ns", "runnable_ns") == \
        [(14 * MS, 13 * MS, MS)]


def test_a_frame_that_does_not_exist_is_an_error(game):
    assert "its frames are 0 to 1" in tracemark("report", game, "--frame", 2, status=1).stderr


def test_a_process_is_chosen_by_id_or_name():
    chosen = rows(STALLS, "threads", "--pid", "render")
    assert chosen == rows(STALLS, "threads", "--pid", chosen[0]["pid"])
    assert {row["name"] for row in chosen} == {"render", "loader", "hog"}


def test_callers_lists_both_directions(game):
    assert pick(rows(game, "callers", "--name", "frame"),
                "relation", "other", "calls", "total_ns") == [
        ("self", None, 2, 40 * MS), ("caller", "main", 2, 40 * MS),
        ("callee", "Mesh.load", 2, 25 * MS), ("callee", "Mesh.draw", 2, 5 * MS)]


def test_groups_split_names_outside_brackets(game):
    assert pick(rows(game, "groups", "--group-by", "class"), "name", "self_ns") == \
        [("Mesh", 30 * MS), (None, 20 * MS), ("ui::Font<a::b>", 19 * MS)]
    assert pick(rows(game, "groups", "--group-by", "method")[:1], "name", "blocks", "self_ns") == \
        [("load", 2, 44 * MS)]


def test_callers_and_groups_show_a_profile_with_no_timeline(tmp_path):
    path = profile(tmp_path / "callgrind.out", {"main": (10, 1), "A::f": (60, 2), "A::g": (30, 7)},
                   [("main", "A::f", 3, (90, 9)), ("A::f", "A::f", 5, (50, 1)),
                    ("A::f", "A::g", 4, (30, 7))])
    own = rows(path, "callers", "--name", "A::f")[0]
    assert pick([own], "calls", "recursive_calls", "total_ns", "percent") == [(3, 5, None, 90)]
    assert (own["costs"]["Ir"], own["self_costs"]["Ir"]) == (90, 60)
    group = rows(path, "groups")[0]
    assert (group["name"], group["self_costs"]["D1mr"]) == ("A", 9)


def test_frames_are_in_order_or_slowest_first():
    report = tracemark_json("report", STALLS, "--view", "frames")
    assert [row["index"] for row in report["rows"]] == list(range(120))
    slowest = [row["index"] for row in rows(STALLS, "frames", "--sort", "duration", "--top", 5)]
    assert sorted(slowest) == [20, 40, 60, 80, 100]
    assert report["slowest"] == slowest
    assert report["p50_ns"] == blocks(STALLS)["frame"]["p50_ns"]


def test_frames_lie_between_marks(tmp_path):
    path = frame_marks_trace(tmp_path / "trace.txt", [3 * MS, 9 * MS])
    assert pick(rows(path, "frames"), "index", "start_ns", "duration_ns") == \
        [(0, at(0), 3 * MS), (1, at(3), 9 * MS)]


def test_frames_that_overlap_are_still_in_order(tmp_path):
    trace = TextTrace({1: "a", 2: "b"})
    trace.block(at(0), at(9), 1, "request")
    trace.block(at(1), at(2), 2, "request")
    listed = rows(trace.save(tmp_path / "trace.txt"), "frames", "--frame-block", "request")
    assert pick(listed, "index", "thread") == [(0, "a"), (1, "b")]


def test_vblanks_serve_as_frames(tmp_path):
    trace = TextTrace({})
    for i in range(4):
        trace.event(at(16 * i), 0, "drm_vblank_event", f"crtc=0, seq={i}", irq=True)
    report = tracemark_json("report", trace.save(tmp_path / "trace.txt"), "--view", "frames")
    assert (report["source"], pick(report["rows"], "duration_ns")) == ("vblanks", [(16 * MS,)] * 3)


@pytest.mark.parametrize("options", [[], ["--log"], ["--buckets", 1], ["--log", "--buckets", 200]])
def test_a_histogram_puts_each_span_in_its_bucket(tmp_path, options):
    generator = random.Random(2)
    durations = [0] + [int(math.exp(generator.uniform(5, 17))) for _ in range(200)]
    path = durations_trace(tmp_path / "trace.txt", work=durations, other=[MS])
    buckets = rows(path, "histogram", "--block", "work", *options)
    assert sum(bucket["count"] for bucket in buckets) == len(durations)
    for bucket in buckets:
        inside = [ns for ns in durations if bucket["from_ns"] <= ns < bucket["to_ns"]]
        assert (bucket["count"], bucket["total_ns"]) == (len(inside), sum(inside))


def test_a_histogram_by_time_weighs_the_slow_ones(tmp_path):
    path = durations_trace(tmp_path / "trace.txt", work=[MS] * 3 + [7 * MS])
    for options, shares in (([], [75, 25]), (["--by-time"], [30, 70])):
        buckets = rows(path, "histogram", *options)
        assert [bucket["percent"] for bucket in buckets if bucket["count"]] == shares


def test_spans_are_listed_or_grouped(game):
    assert pick(rows(game, "spans", "--block", "Mesh.load"), "start_ns", "duration_ns") == \
        [(at(3), MS), (at(12), 24 * MS)]
    assert pick(rows(game, "spans", "--block", "*load*", "--group-by", "thread"),
                "thread", "count", "total_ns") == [("render", 2, 25 * MS), ("worker", 1, 19 * MS)]
    assert pick(rows(game, "spans", "--block", "Mesh.*", "--group-by", "text"),
                "text", "max_ns") == [("Mesh.load", 24 * MS), ("Mesh.draw", 3 * MS)]


def test_messages_name_their_thread_and_block(game):
    assert pick(rows(game, "messages"), "time_ns", "thread", "block", "text") == \
        [(at(12), "render", "Mesh.load", "level 2, part 1")]
    assert rows(game, "messages", "--name", "level 3*") == []


def test_a_counters_mean_is_weighted_by_time(game):
    assert pick(rows(game, "counters"), "name", "samples", "min", "mean", "max", "last") == \
        [("meshes", 3, 0, 20, 50, 0)]
    assert pick(rows(game, "counters", "--no-merge"), "value") == [(10,), (50,), (0,)]


def test_cpus_give_use_and_wake_up_latency(game):
    assert pick(rows(game, "cpus"), "cpu", "busy_ns", "wakeups", "latency_max_ns") == \
        [(0, 50 * MS, 2, 2 * MS)]
    assert rows(game, "cpus", "--thread", "worker")[0]["busy_percent"] == 44
