"""explain takes the user's own limit, and tells all slow frames by their causes."""
import random

import pytest

from support.harness import FIXTURES, tracemark, tracemark_json
from support.synthetic import MS, START, US, frame_marks_trace
from support.workloads import Machine


def game(count, stall):
    """Frames of 10 ms in "update", after each of which stall(thread, index) acts."""
    machine = Machine()
    main = machine.thread("main")
    for index in range(count):
        main.mark_frame()
        main.run("update", 10 * MS + index % 5 * US)
        stall(main, index)
    main.mark_frame()
    return machine


def summary(group):
    return [group[key] for key in ("kind", "block", "frame_count")]


def text_of(machine, *options):
    return tracemark("explain", machine.path, *options, env={"COLUMNS": "500"}).stdout


def test_a_limit_finds_frames_that_are_no_outliers(tmp_path):
    machine = game(100, lambda main, index: main.run("physics", index * 60 * US))
    assert machine.explain(tmp_path)["outlier_count"] == 0
    result = machine.explain(tmp_path, "--over", "15ms")
    assert (result["outlier_count"], result["limit_ns"]) == (16, 15 * MS)
    assert [summary(group) for group in result["groups"]] == [["code", "physics", 16]]
    assert result["groups"][0]["frames"] == [99, 98, 97, 96, 95]
    assert text_of(machine, "--over", "15ms").startswith(
        "16 of 100 frames took over 15.0 ms, for 1 reason")
    assert "none of 100 frames took over 1.00 s" in text_of(machine, "--over", "1s")


@pytest.mark.parametrize("percentile, count", [("p90", 100), ("p99", 10), ("p99.9", 1)])
def test_a_limit_may_be_a_percentile(tmp_path, percentile, count):
    path = frame_marks_trace(tmp_path / "trace.txt", [MS + index * US for index in range(1000)])
    result = tracemark_json("explain", path, "--over", percentile)
    assert (result["outlier_count"], result["limit_ns"]) == (count, MS + (999 - count) * US)


def test_limits_are_exact_among_very_many_frames_under_vsync(tmp_path):
    durations = [16_640 * US + index for index in range(40_000)]
    random.Random(2).shuffle(durations)
    path = frame_marks_trace(tmp_path / "trace.txt", durations)
    for limit, count in [("p90", 4000), ("p99", 400), ("16.67ms", 9999)]:
        result = tracemark_json("explain", path, "--over", limit)
        assert (result["outlier_count"], result["typical"]) == (count, [])
        assert result["median_ns"] == result["frames"][0]["median_ns"]
        assert result["groups"][0]["excess_ns"] > count * 10 * US


@pytest.mark.parametrize("limit", ["16", "fast", "-1ms", "0", "p0", "p100", "p", "p9x", "pnan"])
def test_a_bad_limit_is_named(limit):
    stderr = tracemark("explain", FIXTURES / "stalls.dat", "--over", limit, status=2).stderr
    assert f'"{limit}"' in stderr and "16.6ms" in stderr


def test_when_every_frame_is_over_it_says_where_a_typical_one_goes(tmp_path):
    def stall(main, index):
        main.sleep("present", 15 * MS)
        if index == 7:
            main.run("save", 40 * MS)

    machine = game(50, stall)
    result = machine.explain(tmp_path, "--over", "16.6ms")
    (typical,) = result["typical"]
    assert [(cause["block"], round(cause["time_ns"] / MS)) for cause in typical["causes"]] == \
        [("present", 15), ("update", 10)]
    assert [[*summary(group), group["is_typical"]] for group in result["groups"]] == \
        [["sleep", "present", 49, True], ["code", "save", 1, False]]
    assert "a typical frame takes 25.0 ms" in text_of(machine, "--over", "16.6ms")


def test_a_typical_frame_is_no_mixture_of_quick_and_slow_ones(tmp_path):
    machine = game(300, lambda main, index: main.run("draw", (20 if index < 200 else 1) * MS))
    (typical,) = machine.explain(tmp_path, "--over", "16.6ms")["typical"]
    assert [round(cause["time_ns"] / MS) for cause in typical["causes"]] == [20, 10]


def test_a_limit_under_a_noisy_median_hides_no_cause(tmp_path):
    def stall(main, index):
        main.now += index % 7 * 300 * US
        if index % 50 == 3:
            main.run("collect", 5 * MS)

    groups = game(1000, stall).explain(tmp_path, "--over", "10ms")["groups"]
    assert ["code", "collect", 20] in [summary(group) for group in groups]


def test_a_group_counts_the_texts_of_its_block(tmp_path):
    def stall(main, index):
        text = "cmd keys" if index == 5 else "cmd get" if index % 10 else "cmd sort"
        main.run("cmd %s", {"cmd keys": 90, "cmd sort": 20, "cmd get": 1}[text] * MS, text)

    (group,) = game(200, stall).explain(tmp_path)["groups"]
    assert 'the block was "cmd sort" in 20, "cmd keys" in 1' in group["sentences"]


def test_waits_for_one_thread_are_grouped_by_what_it_did(tmp_path):
    machine = Machine()
    main, worker = machine.thread("main"), machine.thread("worker")
    for index in range(200):
        main.mark_frame()
        worker.sleep_until(main.now, main)
        with worker.block("job"):
            worker.now += (20 if index % 10 == 1 else 1) * MS
            worker.sleep_until(worker.now + 60 * MS * (index == 5), state="D")
        main.sleep("join", worker.now - main.now, waker=worker)
    main.mark_frame()
    assert [(group["frame_count"], group["worst"]["causes"][0]["chain"][0]["kind"])
            for group in machine.explain(tmp_path)["groups"]] == [(20, "code"), (1, "io")]


def test_a_stall_that_is_spread_over_many_blocks_is_one_group(tmp_path):
    chance = random.Random(7)

    def stall(main, index):
        with main.block("systems"):
            for letter in "abcdefghijklmnopqrstuvwxyz":
                usual = (700 if index % 20 == 3 else 100) * US
                main.run(letter, int(chance.uniform(0.9, 1.1) * usual))

    assert [group["frame_count"] for group in game(400, stall).explain(tmp_path)["groups"]] == [20]


def test_the_minor_rivals_on_a_busy_machine_are_one_group(tmp_path):
    rivals = ["hog"] * 10 + ["cron"] * 15 + ["make", "sed", "grep", "tar"] * 2
    slow = dict(zip(random.Random(3).sample(range(400), len(rivals)), rivals))

    def stall(main, index):
        if name := slow.get(index):
            main.yield_to(name, 100 + rivals.index(name), (40 if name == "hog" else 5) * MS)

    groups = game(400, stall).explain(tmp_path)["groups"]
    assert [(group["other_thread"], group["frame_count"]) for group in groups] == \
        [("hog", 10), ("cron", 15), (None, 8)]


def test_frames_are_narrowed_as_in_a_report(tmp_path):
    machine = Machine()
    for name, pid, slow in [("game", 10, [5, 30]), ("audio", 50, [20])]:
        thread = machine.thread(name, pid)
        for index in range(40):
            thread.mark_frame()
            thread.run("work", (50 if index in slow else 10) * MS)
        thread.mark_frame()

    def slow_frames(*options):
        return [(frame["thread"], round((frame["start_ns"] - START) / MS))
                for frame in machine.explain(tmp_path, *options)["frames"]]

    assert sorted(slow_frames()) == [("audio", 200), ("game", 50), ("game", 340)]
    assert slow_frames("--thread", "au*") == slow_frames("--pid", 50) == [("audio", 200)]
    assert slow_frames("--thread", "game", "--since", "100ms") == [("game", 340)]
    assert slow_frames("--until", "190ms") == [("game", 50)]
    assert "--thread" in tracemark("explain", machine.path, "--thread", "x", status=1).stderr


def test_three_causes_among_100000_requests_are_three_groups(tmp_path):
    machine, chance = Machine(), random.Random(14)
    server, cache = machine.thread("server"), machine.thread("cache")
    stalls = {"compress": lambda ns: server.run("compress", ns),
              "journal": lambda ns: server.sleep("journal", ns, state="D"),
              "lookup": lambda ns: server.sleep("lookup", ns, waker=cache)}
    planted = chance.choices([*stalls, None], [30, 10, 3, 957], k=100_000)
    for stall in planted:
        with server.block("request"):
            server.now += int(chance.gauss(100, 3) * US)
            if stall:
                stalls[stall](chance.randrange(MS, 3 * MS))
    result = machine.explain(tmp_path, "--frame-block", "request")
    assert [summary(group) for group in result["groups"]] == \
        [[kind, block, planted.count(block)]
         for kind, block in [("code", "compress"), ("io", "journal"), ("thread", "lookup")]]
    assert result["groups"][2]["other_thread"] == "cache"
    assert not any(group["period_ns"] or group["period_frames"] for group in result["groups"])
    assert [frame["index"] for frame in result["frames"][:1]] == \
        [max(result["groups"], key=lambda group: group["worst"]["duration_ns"])["frames"][0]]


def test_numbered_blocks_are_compared_and_grouped_as_one(tmp_path):
    machine = Machine()
    main = machine.thread("main")
    for index in range(200):
        with main.block(f"doFrame {7000 + index}"):
            main.now += (12 if index % 20 == 5 else 2) * MS
            main.run(f"upload #{index}", 5 * MS * (index % 50 == 9))
    groups = machine.explain(tmp_path, "--frame-block", "doFrame*")["groups"]
    assert [(group["frame_count"], group["worst"]["causes"][0]["excess_ns"])
            for group in groups] == [(10, 10 * MS), (4, 5 * MS)]


def test_a_cause_that_recurs_has_its_period(tmp_path):
    def stall(main, index):
        if index % 60 in (30, 31):
            main.run("autosave", 20 * MS)

    machine = game(600, stall)
    (group,) = machine.explain(tmp_path)["groups"]
    assert (group["period_frames"], round(group["period_ns"] / MS)) == (60, 640)
    assert "it recurs every 640 ms, or every 60 frames" in text_of(machine)


def test_a_period_counts_the_frames_of_one_thread_and_says_when_it_held(tmp_path):
    slow = range(100, 160, 5)
    machine = game(2000, lambda main, index: main.run("upload", 20 * MS * (index in slow)))
    audio = machine.thread("audio")
    for _ in range(4000):
        audio.mark_frame()
        audio.run("mix", 5 * MS)
    (group,) = machine.explain(tmp_path)["groups"]
    assert "it recurs every 70.0 ms, or every 5 frames, from 1.00 s to 1.77 s into the capture" in \
        group["sentences"]


def test_a_few_slow_frames_are_told_one_by_one():
    path = FIXTURES / "stalls.dat"
    assert tracemark("explain", path, "--over", "30ms").stdout.startswith("frame 40 took")
    assert tracemark("explain", path, "--top", 2).stdout.startswith("frame 40 took")
    assert tracemark("explain", path).stdout.startswith("18 of 120 frames were slow")


def pipeline(hitches):
    machine = Machine()
    main, render = machine.thread("main"), machine.thread("render")
    render.mark_frame("render")
    for index in range(300):
        main.mark_frame("main")
        main.run("simulate", (40 if index in hitches else 10) * MS)
        with render.block("wait"):
            render.sleep_until(main.now, main)
        render.run("draw", 4 * MS)
        render.mark_frame("render")
    main.mark_frame("main")
    return machine


def test_one_hitch_in_a_pipeline_is_told_once(tmp_path):
    machine = pipeline([40])
    frames = machine.explain(tmp_path, "--over", "20ms")["frames"]
    assert sorted((frame["set"], frame["index"]) for frame in frames) == \
        [("main", 40), ("render", 40)]
    assert frames[0]["incident"] == frames[1]["incident"]
    text = text_of(machine, "--over", "20ms")
    assert text.startswith('frame 40 of set "main" took') and text.count("simulate") == 1
    assert 'the same stall held up frame 40 of set "render"' in text


def test_a_group_of_victims_is_told_with_its_culprit(tmp_path):
    machine = pipeline(range(5, 300, 17))
    groups = machine.explain(tmp_path, "--over", "20ms")["groups"]
    (victims,) = [group for group in groups if group["kind"] == "thread"]
    assert summary(groups[victims["held_up_by"]]) == ["code", "simulate", 18]
    text = text_of(machine, "--over", "20ms")
    assert "for 1 reason" in text and "that also held up 18 frames" in text


def test_processes_with_one_frame_each_share_a_median(tmp_path):
    machine = Machine()
    for child in range(30):
        machine.thread("child", 100 + child).run("request", (50 if child == 9 else 10) * MS)
    (frame,) = machine.explain(tmp_path, "--frame-block", "request")["frames"]
    assert frame["tid"] == 109


def test_slow_frames_are_found_when_the_median_falls_later(tmp_path):
    """While the early frames are the typical ones, they do not seem worth keeping."""
    path = frame_marks_trace(tmp_path / "trace.txt", [5 * MS] * 5000 + [MS] * 20_000)
    assert tracemark_json("explain", path)["outlier_count"] == 5000


def test_a_counter_that_jumped_is_mentioned(tmp_path):
    def stall(main, index):
        main.marker("C", "bodies", 5000 if index == 20 else 200 + index % 3)
        main.marker("C", "ticks", 1000 * index)
        main.marker("C", "noise", index * 7919 % 1000)
        main.run("physics", (30 if index == 20 else 1) * MS)

    machine = game(40, stall)
    (frame,) = machine.explain(tmp_path)["frames"]
    assert [(jump["name"], jump["before"], jump["value"]) for jump in frame["counters"]] == \
        [("bodies", 201, 5000)]
    assert 'counter "bodies" jumped from 201 to 5,000' in text_of(machine)


@pytest.mark.parametrize("periods_ms", [(7, 14), (9, 9, 9)])
def test_loops_on_fibers_that_share_a_set_get_a_warning(tmp_path, periods_ms):
    machine = Machine()
    for fiber, period_ms in enumerate(periods_ms, 1):
        thread = machine.thread("loop")
        thread.now += fiber * MS
        thread.marker("I", "tm:fiber", fiber)
        for _ in range(20):
            thread.mark_frame()
            thread.run("work", period_ms * MS)
    assert any("give each loop its own set" in note for note in machine.explain(tmp_path)["notes"])


@pytest.mark.parametrize("is_pooled", [False, True])
def test_a_loop_whose_turns_are_jobs_that_overlap_gets_no_warning(tmp_path, is_pooled):
    machine = Machine()
    workers = [machine.thread("worker"), machine.thread("worker")]
    for turn in range(20):
        worker = workers[turn % 2]
        worker.now = START + turn * 5 * MS
        worker.marker("I", "tm:fiber", (turn % 2 if is_pooled else turn) + 1)
        if is_pooled and turn < 2:
            worker.marker("B", "fiber_main")
        worker.mark_frame()
        worker.run("turn", 5 * MS + 20 * US)
        worker.marker("I", "tm:fiber", 0)
    result = machine.explain(tmp_path)
    assert result["median_ns"] == 5 * MS and not any("own set" in note for note in result["notes"])
