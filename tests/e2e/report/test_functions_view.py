"""Samples and the stacks of waits in the functions view, the default report, diff and info."""
import random

import pytest

from support.harness import FIXTURES, tracemark, tracemark_json
from support.reports import by_name, csv_rows, info, pick, rows, text_report, view
from support.synthetic import MS, START
from support.synthetic_stacks import (AWKWARD, THROTTLE, StackTrace, game, with_awkward_names,
                                      without_markers)


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return game(tmp_path_factory.mktemp("game") / "game.tmk")


def milliseconds(path, key, *options):
    return {row["name"]: row[key] / MS for row in rows(path, "functions", *options) if row[key]}


def test_running_time_is_self_own_and_inclusive_with_recursion_counted_once(capture):
    assert milliseconds(capture, "self_running_ns") == \
        {"solve": 20, "walk": 6, "memcpy": 9, "draw": 3}
    assert milliseconds(capture, "own_running_ns") == \
        {"solve": 20, "walk": 6, "upload": 9, "memcpy": 9, "draw": 3}
    assert milliseconds(capture, "running_ns") == \
        {"main": 36, "update": 24, "solve": 20, "walk": 6, "visit": 6, "draw": 12, "upload": 9,
         "memcpy": 9, "work": 2}
    report = view(capture, "functions")
    assert sum(row["samples"] for row in report["rows"]) == report["samples"] == 38
    assert pick(report["rows"][:1], "name", "file", "object") == [("solve", "game.c", "game")]


def test_waits_count_for_their_callers_but_not_for_the_scheduler(capture):
    assert milliseconds(capture, "own_blocked_ns") == {"vsync": 15, "next_job": 100}
    assert milliseconds(capture, "blocked_ns") == \
        {"main": 15, "vsync": 15, "work": 100, "next_job": 100, "nanosleep": 115,
         "do_nanosleep": 115}


def test_hot_functions_come_first_but_in_a_block_its_waits_count_too(capture):
    def first(*options):
        return [row["name"] for row in rows(capture, "functions", "--top", "3", *options)]

    assert first() == ["solve", "memcpy", "upload"]
    assert first("--block", "frame") == ["solve", "vsync", "memcpy"]


@pytest.mark.parametrize("options, running, blocked", [
    (["--block", "phys*"], {"solve": 18, "walk": 6}, {}),
    (["--frame", "1"], {"solve": 6, "walk": 2, "memcpy": 3, "draw": 1},
     {"vsync": 5, "next_job": 17}),
    (["--thread", "worker"], {"solve": 2}, {"next_job": 100}),
    (["--pid", "2"], {}, {}),
    (["--since", "11ms", "--until", "14ms", "--thread", "1"], {"draw": 1}, {"vsync": 2}),
    (["--name", "v*"], {}, {"vsync": 15}),
])
def test_the_view_is_narrowed(capture, options, running, blocked):
    assert milliseconds(capture, "self_running_ns", *options) == running
    assert milliseconds(capture, "own_blocked_ns", *options) == blocked


def test_what_was_not_recorded_is_unknown(tmp_path):
    row = by_name(without_markers(tmp_path / "fast.tmk", switches=False), "functions")["parse"]
    assert (row["running_ns"], row["blocked_ns"]) == (6 * MS, None)
    [row] = rows(FIXTURES / "blocked-reason.txt", "functions")
    assert row["blocked_ns"] > 0
    assert pick([row], "samples", "running_ns", "own_percent") == [(None, None, None)]


def test_waits_without_a_stack_are_noted_for_the_sampled_threads(tmp_path):
    trace = StackTrace()
    main, stranger = trace.thread(1, "main"), trace.thread(2, "stranger")
    main.sleep(3, "main")
    main.sleep(4)
    stranger.sleep(50)
    report = view(trace.save(tmp_path / "thinned.tmk"), "functions")
    assert report["waits_without_stack_ns"] == 4 * MS
    assert report["notes"] == ["4.00 ms of waiting has no stack, and counts for no function"]


def test_a_function_is_one_row_for_all_of_its_lines_and_apart_from_its_namesakes(tmp_path):
    trace = StackTrace()
    main = trace.thread(1, "main")
    for frame in [("init", "a.c", 1, "game"), ("init", "a.c", 2, "game"),
                  ("init", "b.c", 1, "game"), ("libz.so+0x1a40", None, 0, None),
                  ("?+0x10", None, 0, None), ("?", None, 0, None)]:
        main.run(1, frame)
    assert set(pick(rows(trace.save(tmp_path / "names.tmk"), "functions"),
                    "name", "file", "object", "samples")) == \
        {("init", "a.c", "game", 2), ("init", "b.c", "game", 1),
         ("libz.so+0x1a40", None, "libz.so", 1), ("[unknown]", None, None, 2)}


def test_the_default_view_is_functions_only_without_markers(capture, tmp_path):
    bare = without_markers(tmp_path / "bare.tmk")
    assert tracemark_json("report", bare) == view(bare, "functions")
    assert tracemark_json("report", "-", input=bare.read_bytes(), text=False)["view"] == "functions"
    assert tracemark_json("report", bare, "--sort", "samples")["rows"][0]["name"] == "parse"
    assert tracemark_json("report", capture)["view"] == "blocks"
    assert "views with data: cpus, functions" in text_report(bare, "--view", "blocks")


def test_the_default_text_shows_only_the_first_functions(tmp_path):
    trace = StackTrace()
    main = trace.thread(1, "main")
    for i in range(30):
        main.run(1, f"f{i}")
    path = trace.save(tmp_path / "many.tmk")
    assert "and 5 more" in text_report(path)
    assert "more" not in text_report(path, "--view", "functions")
    assert len(csv_rows(path)) == 30


def test_info_and_the_events_view_show_samples_waits_and_quotas(capture, tmp_path):
    assert pick([info(capture)], "samples", "wait_stacks") == [(38, 4)]
    assert "38 of samples, 4 of waits" in tracemark("info", capture).stdout
    texts = {row["event"]: row["text"] for row in reversed(rows(capture, "events"))}
    assert texts["sample"].startswith("solve (game.c:7) <- update (game.c:7) <- main")
    assert texts["stack"].startswith("__schedule ([kernel]) <- ")

    trace = StackTrace(switches=False)
    trace.event(START, THROTTLE, -1, 1, values=(5, 7))
    assert pick(rows(trace.save(tmp_path / "quota.tmk"), "events"), "event", "text") == \
        [("throttle", "throttled_ns=7 within_ns=5")]


def test_awkward_names_stay_text(tmp_path):
    base = with_awkward_names(tmp_path / "base.tmk")
    new = with_awkward_names(tmp_path / "new.tmk", ms=3)
    names = {name.replace("\udcff", "\ufffd") for name in AWKWARD}
    assert names == {row["name"] for row in rows(base, "functions") if row["file"] == row["name"]}
    assert "'=1+1" in [row["name"] for row in csv_rows(base, "--view", "functions")]
    for text in [text_report(base, "--view", "functions", columns=200),
                 text_report(base, "--view", "events"), text_report(base, new, command="diff")]:
        assert "two\\nfn=lines" in text and not set(text) & {"\x1b", "\udcff"}


def steps(path, body, count=60, marks=False, **options):
    """Calls body(thread, random) for each of so many spans of "step", or frames."""
    trace, rng = StackTrace(**options), random.Random(path.name)
    main = trace.thread(1, "main")
    for _ in range(count):
        if marks:
            main.frame_mark()
            body(main, rng)
        else:
            with main.block("step", "main"), main.block("inner", "main", line=2):
                body(main, rng)
    return trace.save(path)


def usual(main, rng):
    main.run(rng.randint(9, 11), "main", "hottest")
    main.run(1, "main", "solve")


def grown(base, new, block="step", *options):
    row = next(row for row in tracemark_json("diff", base, new, *options)["rows"]
               if row["name"] == block)
    assert row["verdict"] == "slower"
    return row["functions"] and list(zip(row["functions"], row["function_states"],
                                         (ns / MS for ns in row["function_growth_ns"])))


@pytest.mark.parametrize("marks, block, options", [
    (False, "step", []), (False, "frame", ["--frame-block", "step"]), (True, "frame", [])])
def test_diff_names_what_grew_and_not_what_is_hottest(tmp_path, marks, block, options):
    def slower(main, rng):
        usual(main, rng)
        main.run(3, "main", "solve", ("memcpy", None, 0, "libc.so.6"))
        main.sleep(2, "main", "save")

    base = steps(tmp_path / "base.tmk", usual, marks=marks)
    new = steps(tmp_path / "new.tmk", slower, count=40, marks=marks)
    assert grown(base, new, block, *options) == [("solve", "running", 3), ("save", "blocked", 2)]
    assert "    +3.00 ms a span running in solve (game.c)\n" in \
        text_report(base, new, *options, command="diff")


def test_diff_names_no_function_for_a_wait_for_the_cpu_or_a_few_samples(tmp_path):
    def starved(main, rng):
        usual(main, rng)
        main.sleep(0.001, "main", "yield", runnable_ms=2)
        if rng.random() < 0.05:
            main.run(9, "main", "rare")

    base, new = steps(tmp_path / "base.tmk", usual), steps(tmp_path / "new.tmk", starved)
    assert grown(base, new) is None
    assert "no function's time grew by more than chance" in text_report(base, new, command="diff")


def test_diff_does_not_take_missing_stacks_or_moved_code_for_growth(tmp_path):
    def body(offset, waits_in, ms):
        def run(main, rng):
            main.run(5, "main", (f"libz.so+{offset:#x}", None, 0, None))
            main.sleep(5, *waits_in)
            main.run(ms, "main", "solve")
        return run

    def stripped(offset, ms):
        return lambda main, rng: main.run(ms, (f"game+{offset:#x}", None, 0, None))

    base = steps(tmp_path / "base.tmk", body(0x10, [], 1))
    new = steps(tmp_path / "new.tmk", body(0x20, ["main", "save"], 4))
    assert grown(base, new) == [("solve", "running", 3)]
    assert grown(steps(tmp_path / "a.tmk", stripped(0x10, 2)),
                 steps(tmp_path / "b.tmk", stripped(0x20, 5))) == [("[game]", "running", 3)]


def test_diff_names_no_function_if_only_one_run_has_stacks(tmp_path):
    base = steps(tmp_path / "base.tmk", lambda main, rng: main.run(2))
    new = steps(tmp_path / "new.tmk", usual)
    assert grown(base, new) is None
    assert "only one of the runs has stacks" in text_report(base, new, command="diff")
