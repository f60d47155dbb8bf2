"""What a frame is: patterns, events, wake-ups and sets; and how late one begins."""
import json

import pytest

from support.harness import tracemark, tracemark_json
from support.reports import data_of, pick, rows, text_report, view
from support.synthetic import MS, START, US, TextTrace, durations_trace

APP, HOG, OTHER = 7, 8, 9


@pytest.fixture
def trace():
    return TextTrace({APP: "app", HOG: "hog", OTHER: "other"})


@pytest.fixture
def frames(trace, tmp_path):
    """Saves the trace, and gives some keys of the frames view."""
    def listed(options, *keys):
        return pick(rows(trace.save(tmp_path / "trace.txt"), "frames", *options.split()), *keys)
    return listed


def test_numbered_frames_match_a_pattern_and_those_inside_them_do_not(trace, frames, tmp_path):
    for i in range(8):
        start = START + i * 16 * MS
        trace.block(start, start + (12 if i == 5 else 2) * MS, APP, f"doFrame {7000 + i}")
        trace.block(start + US, start + 2 * US, APP, f"doFrame - resynced to {7000 + i}")
    assert frames("--frame-block doFrame*", "index", "label") == \
        [(i, f"doFrame {7000 + i}") for i in range(8)]
    result = tracemark_json("explain", tmp_path / "trace.txt", "--frame-block", "doFrame*")
    assert (result["frame_count"], pick(result["frames"], "index")) == (8, [(5,)])


def test_an_exact_name_wins_over_a_pattern(trace, frames):
    trace.block(1 * MS, 2 * MS, APP, "a[bc]")
    trace.block(3 * MS, 5 * MS, APP, "ab")
    assert frames("--frame-block a[bc]", "duration_ns") == [(MS,)]
    assert frames("--frame-block a[bd]", "duration_ns") == [(2 * MS,)]


def test_a_pattern_matches_the_text_of_a_block(trace, frames):
    for i, command in enumerate(["get", "keys", "get"]):
        trace.marker(START + i * MS, APP, f"B|{APP}|cmd {command}|tm:cmd %s")
        trace.end(START + i * MS + US, APP)
    assert frames("--frame-block *get", "start_ns", "label") == \
        [(START, "cmd get"), (START + 2 * MS, "cmd get")]


def test_each_process_has_its_own_median(trace, tmp_path):
    for i in range(12):
        trace.block(START + i * 16 * MS, START + i * 16 * MS + 300 * US, OTHER, "doFrame", cpu=1)
        if i < 7:
            trace.block(START + i * 16 * MS, START + (i * 16 + 3) * MS, APP, "doFrame")
    result = tracemark_json("explain", trace.save(tmp_path / "trace.txt"), "--frame-block",
                            "doFrame")
    assert (result["frame_count"], result["outlier_count"]) == (19, 0)


@pytest.mark.parametrize("pattern, write", [
    ("swap", lambda trace, ns, tid: trace.block(ns, ns + US, tid, "swap")),
    ("step#*", lambda trace, ns, tid: trace.block(ns, ns + US, tid, f"step#{ns}")),
    ("tick*", lambda trace, ns, tid: trace.marker(ns, tid, f"tick {ns}")),
    ("my_flip", lambda trace, ns, tid: trace.event(ns, tid, "my_flip", "plane=1")),
    ("drm:my_fl*", lambda trace, ns, tid: trace.event(ns, tid, "my_flip", "plane=1")),
], ids=["block", "numbered", "message", "kernel", "system"])
def test_frames_between_events_are_each_threads_own(trace, frames, pattern, write):
    for ms, tid in (0, APP), (1, OTHER), (10, APP), (6, OTHER), (40, APP):
        write(trace, START + ms * MS, tid)
    trace.marker(START + 20 * MS, APP, "something else")
    trace.event(START + 21 * MS, APP, "my_flip", "plane=1", irq=True)
    assert frames(f"--frame-between {pattern}", "thread", "duration_ns") == \
        [("app", 10 * MS), ("other", 5 * MS), ("app", 30 * MS)]


@pytest.fixture
def pipeline(trace, tmp_path):
    """The sets "main" and "ui" are one thread's, and "render" another's."""
    for tid, name, times_ms in ((APP, "main", [0, 10, 20, 50]), (APP, "ui", [1, 41]),
                                (OTHER, "render", [5, 15, 25, 35, 60])):
        for ms in times_ms:
            trace.marker(START + ms * MS, tid, f"I|{tid}|tm:frame|{name}", cpu=tid)
    trace.switch(START + 12 * MS, APP, "S", 0, cpu=APP)
    trace.switch(START + 14 * MS, 0, "R", APP, cpu=APP)
    trace.block(START + 22 * MS, START + 23 * MS, OTHER, "draw", cpu=OTHER)
    return trace.save(tmp_path / "trace.txt")


def test_each_set_is_numbered_from_zero(pipeline):
    listed = view(pipeline, "frames")
    assert pick(listed["rows"], "set", "index", "duration_ns", "blocked_ns") == [
        (name, index, ms * MS, blocked * MS) for name, index, ms, blocked in [
            ("main", 0, 10, 0), ("ui", 0, 40, 2), ("render", 0, 10, 0), ("main", 1, 10, 2),
            ("render", 1, 10, 0), ("main", 2, 30, 0), ("render", 2, 10, 0), ("render", 3, 25, 0)]]
    assert listed["slowest"] is None
    assert pick(rows(pipeline, "frames", "--group-by", "thread"), "set", "count", "max_ns") == \
        [("render", 4, 25 * MS), ("main", 3, 30 * MS), ("ui", 1, 40 * MS)]


def test_chrome_json_keeps_the_sets_and_names_them(pipeline, tmp_path):
    copy, keys = tmp_path / "copy.json", ("set", "index", "duration_ns", "blocked_ns")
    tracemark("convert", pipeline, "-o", copy)
    assert pick(rows(copy, "frames"), *keys) == pick(rows(pipeline, "frames"), *keys)
    assert {event["name"] for event in json.loads(copy.read_text())["traceEvents"]
            if event.get("cat") == "tracemark.frame"} == {
        f"{name} frame {index}" for name, index in pick(rows(pipeline, "frames"), "set", "index")}


def test_one_set_can_be_chosen(pipeline):
    assert view(pipeline, "frames", "--frame-set", "main")["slowest"] == [2, 0, 1]
    for name, status in ("render", 0), ("main", 3):
        tracemark("report", pipeline, "--frame-set", name, "--budget", "frame:max<26ms",
                  status=status)
    assert "use --frame-set 'render' --budget 'frame:max<26ms'" in \
        tracemark("report", pipeline, "--budget", "render:max<26ms", status=3).stderr
    assert 'its sets are "main", "ui", "render"' in \
        tracemark("explain", pipeline, "--frame-set", "rendre", status=1).stderr


def test_a_frames_number_is_of_one_set(pipeline, tmp_path):
    narrowed = view(pipeline, "blocks", "--frame", 1)
    assert pick(narrowed["rows"], "name") == [("draw",)]
    assert any('set "render"' in note for note in narrowed["notes"])
    assert not rows(pipeline, "blocks", "--frame", 1, "--frame-set", "main")
    tracemark("report", pipeline, "-o", tmp_path / "page.html")
    assert data_of(tmp_path / "page.html")["frames"]["count"] == 4


def sleep(trace, ns, state="S"):
    trace.switch(ns, APP, state, HOG)


def wake(trace, ns, wait_ns, irq=True):
    """Returns when the thread runs."""
    trace.wake(ns, HOG, APP, irq=irq)
    trace.switch(ns + wait_ns, HOG, "R", APP)
    return ns + wait_ns


def preempt(trace, ns, wait_ns):
    trace.switch(ns, APP, "R", HOG)
    trace.switch(ns + wait_ns, HOG, "R", APP)
    return ns + wait_ns


def set_timer(trace, ns, due_ns, mode="ABS"):
    trace.event(ns, APP, "hrtimer_start", f"hrtimer=00000000c0ffee00 function=hrtimer_wakeup "
                f"expires={due_ns + 50 * US} softexpires={due_ns} mode={mode}")


def test_a_cycle_lasts_from_a_wake_up_to_the_next_sleep(trace, frames, tmp_path):
    waits = [600 * US if i == 5 else 5 * US for i in range(8)]
    for i, wait in enumerate(waits):
        sleep(trace, wake(trace, START + i * MS, wait) + 10 * US)
    assert frames("--frame-wakeups app", "start_ns", "duration_ns", "latency_ns", "runnable_ns") \
        == [(START + i * MS, wait + 10 * US, wait, wait) for i, wait in enumerate(waits)]
    path = tmp_path / "trace.txt"
    assert "worst latency 600 us" in text_report(path, "--view", "frames", "--frame-wakeups", APP)
    (slow,) = tracemark_json("explain", path, "--frame-wakeups", "app")["frames"]
    assert (slow["index"], slow["causes"][0]["other_thread"]) == (5, "hog")
    for limit, status in ("600us", 3), ("601us", 0):
        tracemark("report", path, "--frame-wakeups", "app", "--budget",
                  f"frame:latency_max<{limit}", status=status)


def test_preemption_and_a_page_fault_do_not_end_a_cycle(trace, frames):
    now = preempt(trace, wake(trace, START, 5 * US) + US, MS)
    sleep(trace, now + US, "D")
    end = wake(trace, now + MS, 50 * US) + US
    sleep(trace, end)
    assert frames("--frame-wakeups app", "duration_ns", "latency_ns") == [(end - START, 5 * US)]


def test_a_cycle_with_lost_events_is_left_out(trace, frames):
    wake(trace, START, 5 * US)
    trace.lines.append((START + MS, "CPU:0 [LOST 100 EVENTS]\n"))
    sleep(trace, START + 50 * MS)
    sleep(trace, wake(trace, START + 60 * MS, 5 * US) + US)
    assert frames("--frame-wakeups app", "duration_ns") == [(6 * US,)]


def test_without_wake_ups_a_cycles_latency_is_unknown(trace, frames):
    sleep(trace, START)
    trace.switch(START + MS, HOG, "R", APP)
    sleep(trace, START + 3 * MS)
    assert frames("--frame-wakeups app", "duration_ns", "latency_ns") == [(2 * MS, None)]


@pytest.mark.parametrize("clock, timers, irq, latency_us", [
    ("mono", [(700, "ABS")], True, 305),
    ("mono", [(700, "ABS"), (900, "ABS|PINNED|HARD"), (950, "0xb")], True, 305),
    ("mono", [(700, "REL"), (9000, "ABS|HARD")], True, 305),
    ("mono", [(5000, "REL")], True, 5),
    ("mono", [(-1, "ABS")], True, 5),
    ("mono", [(700, "ABS")], False, 5),
    ("local", [(700, "ABS")], True, 5),
], ids=["due", "tick", "scheduler", "timeout", "past", "thread", "clock"])
def test_a_cycle_starts_when_its_timer_was_due(trace, frames, clock, timers, irq, latency_us):
    trace.lines.append((0, f"# clock: {clock}\n"))
    trace.switch(START - MS, HOG, "R", APP)
    for due_us, mode in timers:
        set_timer(trace, START - 5 * US, START + due_us * US, mode)
    sleep(trace, START)
    sleep(trace, wake(trace, START + MS, 5 * US, irq) + 10 * US)
    assert frames("--frame-wakeups app", "latency_ns", "duration_ns", "blocked_ns") == \
        [(latency_us * US, (latency_us + 10) * US, (latency_us - 5) * US)]


@pytest.mark.parametrize("name", ["shifted.tmk", "shifted.dat"])
@pytest.mark.parametrize("is_second", [False, True])
def test_an_offset_adds_nothing_to_a_timers_latency(trace, tmp_path, name, is_second):
    trace.lines.append((0, "# clock: mono\n"))
    trace.switch(START - MS, HOG, "R", APP)
    set_timer(trace, START - 5 * US, START + 5 * MS)
    sleep(trace, START)
    sleep(trace, wake(trace, START + 5 * MS, 5 * US) + 10 * US)
    path = trace.save(tmp_path / "trace.txt")
    first = TextTrace({OTHER: "other"})
    first.lines.append((0, "# clock: mono\n"))
    first.marker(START, OTHER, "hello", cpu=1)
    inputs = [first.save(tmp_path / "first.txt")] * is_second + [path]
    tracemark("convert", *inputs, "--offset", f"{path}=1ms", "-o", tmp_path / name)
    assert pick(rows(tmp_path / name, "frames", "--frame-wakeups", "app"), "start_ns",
                "latency_ns") == [(START + 6 * MS, 5 * US)]


def period(trace, ns, name="period"):
    trace.block(ns, ns + 200 * US, APP, name)
    return ns + 200 * US


def after_a_wake_up(trace):
    return wake(trace, START, 7 * MS) + 20 * US


def preempted_on_the_way(trace):
    return preempt(trace, wake(trace, START, MS) + 20 * US, 2 * MS) + 20 * US


def preempted_between_frames(trace):
    return preempt(trace, period(trace, wake(trace, START, MS) + US) + US, 3 * MS) + US


def preempted_in_the_frame_before(trace):
    trace.begin(wake(trace, START, MS) + US, APP, "period")
    end = preempt(trace, START + MS + 5 * US, 7 * MS) + US
    trace.end(end, APP)
    return end + US


def long_after_the_wait(trace):
    return wake(trace, START, 7 * MS) + 5 * MS


def after_another_sleep(trace):
    sleep(trace, wake(trace, START, 7 * MS) + US)
    return wake(trace, START + 8 * MS, 30 * US) + US


def preempted_in_other_work(trace):
    return preempt(trace, wake(trace, START, 5 * US) + 80 * MS, 4 * MS) + 100 * US


def preempted_in_another_block(trace):
    trace.begin(wake(trace, START, 5 * US) + US, APP, "housekeeping")
    end = preempt(trace, START + 10 * US, 10 * MS) + US
    trace.end(end, APP)
    return end + US


def after_a_brief_block(trace):
    start = after_a_wake_up(trace)
    trace.block(start, start + 10 * US, APP, "read")
    return start + 20 * US


def woken_on_the_way_to_sleep(trace):
    trace.switch(START - MS, HOG, "R", APP)
    trace.wake(START - US, OTHER, APP, cpu=1)
    sleep(trace, START)
    trace.switch(START + 7 * MS, HOG, "R", APP)
    return START + 7 * MS + US


def after_lost_events(trace):
    trace.lines.append((START + MS, "CPU:0 [LOST 50 EVENTS]\n"))
    return after_a_wake_up(trace)


def after_an_unseen_wake_up(trace):
    sleep(trace, wake(trace, START, 5 * US) + 5 * MS)
    trace.switch(START + 9 * MS, HOG, "R", APP)
    return START + 9 * MS + US


def long_after_lost_events(trace):
    return after_lost_events(trace) + 5 * MS


@pytest.mark.parametrize("lead_up, late_ns", [
    (after_a_wake_up, 7 * MS), (preempted_on_the_way, 3 * MS), (after_another_sleep, 30 * US),
    (after_a_brief_block, 7 * MS), (woken_on_the_way_to_sleep, 7 * MS),
    (preempted_between_frames, 0), (preempted_in_the_frame_before, 0), (long_after_the_wait, 0),
    (preempted_in_other_work, 0), (preempted_in_another_block, 0), (long_after_lost_events, 0),
    (after_lost_events, None), (after_an_unseen_wake_up, None)])
def test_frames_and_budgets_agree_on_lateness(trace, frames, tmp_path, lead_up, late_ns):
    period(trace, lead_up(trace))
    listed = frames("--frame-block period", "duration_ns", "late_ns")
    assert listed[-1] == (200 * US, late_ns)
    path, worst_ns = tmp_path / "trace.txt", listed[0][1]
    assert view(path, "frames", "--frame-block", "period")["late_max_ns"] == worst_ns
    last = tracemark_json("explain", path, "--frame-block", "period", "--frame", len(listed) - 1)
    assert last["frames"][0]["late_ns"] == late_ns
    for options in [], ["--frame-block", "period"]:
        said = tracemark("report", path, *options, "--budget", f"period:late_min<={late_ns or 0}ns",
                         "--budget", f"period:late_total>={worst_ns or 0}ns",
                         status=3 if late_ns is None else 0).stderr
        assert ("is unknown" in said) == (late_ns is None)


def test_lateness_is_unknown_without_the_scheduler(trace, frames):
    period(trace, START)
    assert frames("--frame-block period", "late_ns") == [(None,)]


@pytest.mark.parametrize("options, budget, status, said", [
    ("", "period:max<2ms", 3, "is 7.20 ms with the wait for a CPU before it, and 200 us without"),
    ("--frame-block period", "period:max<2ms", 3, "is 7.20 ms"),
    ("--frame-block period", "frame:max<2ms", 3, "is 7.20 ms"),
    ("", "period:late_max<7.1ms", 0, 'late_max of "period" is 7.00 ms\n'),
    ("", "period:running<1ms", 0, "is 200 us\n"),
    ("", "mix:max<2ms", 0, "is 100 us\n"),
    ("--frame-block mix", "mix:max<2ms", 3, "is 7.10 ms"),
    ("", "mix:late_max<1s", 3, "is unknown"),
    ("", "period:total<1ms", 0, "is 200 us\n"),
    ("", "period:complete<1ms", 0, "is 200 us\n"),
    ("", "period:runnable<1ms", 0, "is 0"),
    ("--frame-block period", "next:max<2ms", 0, "is 200 us\n"),
])
def test_budgets_count_lateness(trace, tmp_path, options, budget, status, said):
    start = after_a_wake_up(trace)
    period(trace, period(trace, start) + US, "next")
    trace.block(start + US, start + 101 * US, APP, "mix")
    assert said in tracemark("report", trace.save(tmp_path / "trace.txt"), *options.split(),
                             "--budget", budget, status=status).stderr


def test_p99_9_is_in_the_views_and_the_budgets(tmp_path):
    path = durations_trace(tmp_path / "trace.txt", frame=range(US, 2001 * US, US), rare=[MS])
    assert rows(path)[0]["p999_ns"] == view(path, "frames")["p999_ns"] == 1998 * US
    assert rows(path, "spans", "--group-by", "thread")[0]["p999_ns"] == 1998 * US
    assert tracemark_json("diff", path, path)["rows"][0]["new_p999_ns"] == 1998 * US
    assert "p99.9" in text_report(path, columns=200)
    assert "p99.9" not in text_report(path, "--name", "rare", columns=200)
    tracemark("report", path, "--budget", "frame:p99.9<=1998us", "--budget", "rare:p999<2ms")
    tracemark("report", path, "--budget", "frame:p99.9<1998us", status=3)
    for figure in "p9.9", "p9.99", "ma.x":
        assert "no column" in tracemark("report", path, "--budget", f"frame:{figure}<1s",
                                        status=2).stderr


@pytest.mark.parametrize("options, said", [
    ("--frame-block no*", 'no complete block that matches "no*"'),
    ("--frame-between period", 'two blocks, messages or kernel events that match "period"'),
    ("--frame-wakeups nobody", 'no thread "nobody"'),
    ("--frame-wakeups app", 'thread "app" never woke and then slept again'),
    ("--frame-set render", 'no two frame marks of the set "render"'),
])
def test_no_frames_is_said_with_the_reason(trace, tmp_path, options, said):
    period(trace, after_a_wake_up(trace))
    path = trace.save(tmp_path / "trace.txt")
    assert said in tracemark("explain", path, *options.split(), status=1).stderr
    assert said in view(path, "frames", *options.split())["notes"][0]


@pytest.mark.parametrize("command", ["report", "explain", "diff", "convert"])
def test_only_one_option_may_say_what_a_frame_is(command):
    said = tracemark(command, "--frame-block", "a", "--frame-wakeups", "b", status=2).stderr
    assert "--frame-block or --frame-wakeups, not both" in said


def test_the_page_shows_cycles(trace, tmp_path):
    for i in range(3):
        sleep(trace, wake(trace, START + i * MS, 5 * US) + 10 * US)
    tracemark("report", trace.save(tmp_path / "trace.txt"), "--frame-wakeups", "app", "-o",
              tmp_path / "page.html")
    data = data_of(tmp_path / "page.html")
    assert data["frames"]["points"] == [[i, i * MS, 15 * US] for i in range(3)]
    assert "frames" in [table["report"]["view"] for table in data["tables"]]
