"""Blocks on fibers, in generated captures whose right answers are known."""
import collections
import json
import random

import pytest

from support.harness import tracemark, tracemark_json
from support.reports import blocks, counts, paths, perfetto_query, pick, rows, view
from support.synthetic import MS, START, TextTrace

MAIN, WORKER = 7, 8
FIGURES = ("total_ns", "self_ns", "running_ns", "self_running_ns", "blocked_ns")


class Process(TextTrace):
    """Two threads, each of which has a CPU to itself. Times are in milliseconds."""

    def __init__(self):
        super().__init__({MAIN: "main", WORKER: "worker"})
        for tid in MAIN, WORKER:
            self.switch(START, 0, "R", tid, cpu=tid)

    def mark(self, ms, tid, *steps):
        """A step is a fiber's id, a name that begins, or "-name" that ends."""
        for step in steps:
            text = (f"I|{MAIN}|tm:fiber|{step}" if isinstance(step, int) else
                    f"E|{MAIN}|tm:{step[1:]}" if step.startswith("-") else f"B|{MAIN}|{step}")
            self.marker(START + ms * MS, tid, text, cpu=tid)
        return self


def figures(path, *options):
    return {name: tuple(row[key] / MS for key in FIGURES)
            for name, row in blocks(path, *options).items()}


@pytest.fixture
def migration(tmp_path):
    """The job runs for 10 ms on one thread, waits for 19, and runs for 20 on the other."""
    return (Process().mark(0, MAIN, "schedule").mark(1, MAIN, 1).mark(2, MAIN, "job")
            .mark(4, MAIN, "step").mark(12, MAIN, 2, "other").mark(15, MAIN, "-other", 0)
            .mark(20, MAIN, "-schedule").mark(31, WORKER, 1).mark(41, WORKER, "-step")
            .mark(51, WORKER, "-job", 0).save(tmp_path / "trace.txt"))


MIGRATION = {"schedule": (20, 7, 20, 7, 0), "job": (49, 12, 30, 12, 19),
             "step": (37, 37, 18, 18, 19), "other": (3, 3, 3, 3, 0)}


@pytest.mark.parametrize("copy", [None, "copy.tmk", "copy.dat"])
def test_times_follow_a_fiber_to_another_thread(migration, copy):
    if copy:
        tracemark("convert", migration, "-o", migration.with_name(copy))
    path = migration.with_name(copy or migration.name)
    assert figures(path) == MIGRATION
    assert paths(path) == {"schedule", "job", "job/step", "other"}


def test_a_range_has_its_part_of_the_times(migration):
    assert figures(migration, "--since", "10ms", "--until", "35ms") == {
        "schedule": (10, 5, 10, 5, 0), "job": (25, 0, 6, 0, 19), "step": (25, 25, 6, 6, 19),
        "other": (3, 3, 3, 3, 0)}


def test_calls_in_order_keep_a_fiber_together(migration):
    assert [row["path"] for row in rows(migration, "tree", "--no-merge")] == [
        ["other"], ["schedule"], ["job"], ["job", "step"]]


def test_explain_blames_a_block_that_began_on_another_thread(tmp_path):
    process, ms = Process(), 0
    for frame in range(12):
        process.marker(START + ms * MS, MAIN, f"I|{MAIN}|tm:frame", cpu=MAIN)
        process.mark(ms, WORKER, 1, "job", 0).mark(ms + 1, MAIN, "schedule", 1)
        ms += 32 if frame == 5 else 2
        process.mark(ms, MAIN, "-job", 0, "-schedule")
    [frame] = tracemark_json("explain", process.save(tmp_path / "trace.txt"))["frames"]
    assert pick(frame["causes"], "kind", "block", "excess_ns") == [("code", "job", 30 * MS)]


def migrating_loop(tmp_path, fibers):
    """Twelve frames of 16 ms."""
    process = Process()
    for i in range(13):
        tid = (MAIN, WORKER, WORKER)[i % 3]
        process.mark(i * 16, tid, 1 + i % fibers)
        process.marker(START + i * 16 * MS, tid, f"I|{MAIN}|tm:frame|main", cpu=tid)
        process.mark(i * 16, tid, "update").mark(i * 16 + 15, tid, "-update", 0)
    return process.save(tmp_path / "trace.txt")


@pytest.mark.parametrize("fibers", [1, 5])
@pytest.mark.parametrize("options", [[], ["--frame-between", "update"]])
def test_frames_follow_fibers_to_other_threads(fibers, options, tmp_path):
    found = rows(migrating_loop(tmp_path, fibers), "frames", *options)
    assert pick(found, "duration_ns", "running_ns") == [(16 * MS, 16 * MS)] * 12


def test_chrome_json_keeps_the_frames_of_fibers(tmp_path):
    tracemark("convert", migrating_loop(tmp_path, 1), "-o", tmp_path / "copy.json")
    assert pick(rows(tmp_path / "copy.json", "frames"), "set", "duration_ns") == \
        [("main", 16 * MS)] * 12


def test_a_trim_keeps_the_frames_of_fibers_that_cross_it(tmp_path):
    tracemark("convert", migrating_loop(tmp_path, 1), "-o", tmp_path / "cut.tmk",
              "--since", "47.5ms", "--until", "63.5ms")
    assert pick(rows(tmp_path / "cut.tmk", "frames"), "start_ns", "duration_ns") == [
        (START + ms * MS, 16 * MS) for ms in (32, 48)]


def test_a_filter_counts_the_time_on_each_thread(migration, save):
    found = rows(migration, "filters", "--filters", save("*Jobs\njob\n", "filters"))
    assert sorted(pick(found, "tid", "inside_ns")) == [(MAIN, 10 * MS), (WORKER, 20 * MS)]


def test_chrome_json_has_whole_blocks_and_what_each_thread_ran(migration):
    output = migration.with_name("trace.json")
    tracemark("convert", migration, "-o", output)
    assert {name: row["total_ns"] / MS for name, row in blocks(output).items()} == {
        name: times[0] for name, times in MIGRATION.items()}
    assert {name: row["unknown_ns"] / MS for name, row in blocks(output).items()} == {
        "schedule": 0, "job": 49, "step": 37, "other": 3}
    assert any("their states are unknown" in note for note in view(output, "blocks")["notes"])
    assert [(event["name"], event["args"]["fiber"])
            for event in json.loads(output.read_text())["traceEvents"]
            if event.get("cat") == "tracemark.fiber" and event["ph"] == "B"] == [
        ("job", 1), ("step", 1), ("other", 2), ("step", 1), ("job", 1)]


@pytest.mark.parametrize("name", ["trace.pftrace", "trace.json"])
def test_perfetto_finds_the_durations_and_the_time_on_threads(migration, name):
    tracemark("convert", migration, "-o", migration.with_name(name))
    found = perfetto_query(migration.with_name(name),
                           "select category, name, sum(dur) as ns from slice group by 1, 2")
    assert {(row["category"], row["name"]): int(row["ns"]) / MS for row in found} == {
        **{("block", name): times[0] for name, times in MIGRATION.items()},
        **{("tracemark.fiber", name): MIGRATION[name][3] for name in ("job", "step", "other")}}


def test_a_fiber_may_be_entered_before_its_last_thread_has_left_it(tmp_path):
    path = (Process().mark(0, MAIN, 1, "job").mark(5, WORKER, 1).mark(6, MAIN, 0, "own")
            .mark(7, MAIN, "-own").mark(9, WORKER, "-job").save(tmp_path / "trace.txt"))
    assert figures(path) == {"job": (9, 9, 9, 9, 0), "own": (1, 1, 1, 1, 0)}


def test_a_fiber_that_never_resumes_leaves_partial_blocks(tmp_path):
    path = (Process().mark(0, MAIN, "own", 1, "job").mark(2, MAIN, "step").mark(5, MAIN, 0)
            .mark(9, MAIN, "-own").save(tmp_path / "trace.txt"))
    assert counts(path) == {"own": (1, 0), "job": (0, 1), "step": (0, 1)}
    assert figures(path)["job"] == (5, 2, 5, 2, 0)


def test_a_block_from_before_the_first_switch_still_ends(tmp_path):
    """As when record -p attaches while the thread is on fiber 1."""
    path = (Process().mark(0, MAIN, "job").mark(1, MAIN, 2, "other").mark(2, MAIN, 1)
            .mark(3, MAIN, "-job", 2).mark(4, MAIN, "-other").save(tmp_path / "trace.txt"))
    assert counts(path) == {"job": (1, 0), "other": (1, 0)}


def test_processes_may_have_the_same_ids(tmp_path):
    trace = TextTrace({7: "parent", 9: "child"})
    for ms, pid, text in [(0, 7, "I|7|tm:fiber|1"), (1, 7, "B|7|a"), (2, 9, "I|9|tm:fiber|1"),
                          (3, 9, "B|9|b"), (4, 7, "E|7"), (5, 9, "E|9")]:
        trace.marker(START + ms * MS, pid, text)
    assert paths(trace.save(tmp_path / "trace.txt")) == {"a", "b"}


def test_blocks_that_pile_up_on_a_fiber_leave_those_of_the_thread_alone(tmp_path):
    path = (Process().mark(0, MAIN, "own", 1, *["pile"] * 5000, 0).mark(1, MAIN, "-own")
            .save(tmp_path / "trace.txt"))
    assert counts(path) == {"own": (1, 0), "pile": (0, 5000)}


@pytest.mark.parametrize("steps, warns", [
    ([(MAIN, "a", "b", "-a", "-b")], True),
    ([(MAIN, "a"), (WORKER, "-a"), (MAIN, "a"), (WORKER, "-a")], True),
    ([(MAIN, "outer", "jumped out of", "-outer")], False),
    ([(MAIN, "-began early", "-began early", "began early")], False),
    ([(MAIN, "loop"), (WORKER, "-loop")], False),
])
def test_only_signs_of_unmarked_fibers_get_the_warning(steps, warns, tmp_path):
    process = Process()
    for ms, step in enumerate(steps):
        process.mark(ms, *step)
    result = tracemark("report", process.save(tmp_path / "trace.txt"))
    assert ("TRACEMARK_FIBER_ENTER" in result.stderr) == warns


def random_process(seed):
    """Returns it, and each block's start and figures. Every block has a name of its own."""
    rng, process = random.Random(seed), Process()
    on = {MAIN: 0, WORKER: 0}
    stacks = {key: [] for key in (MAIN, WORKER, 1, 2, 3, 4)}
    truth, starts = collections.defaultdict(collections.Counter), {}
    for ms in range(600):
        tid, choice = rng.choice((MAIN, WORKER)), rng.random()
        stack = stacks[on[tid] or tid]
        if choice < 0.3:
            on[tid] = rng.choice([0, 0, *({1, 2, 3, 4} - set(on.values()))])
            process.mark(ms, tid, on[tid])
        elif choice < 0.6 and ms < 300:
            stack.append(f"b{ms}")
            starts[stack[-1]] = ms
            process.mark(ms, tid, stack[-1])
        elif stack:
            process.mark(ms, tid, f"-{stack.pop()}")
        for key, stack in stacks.items():
            runs = key in on or key in on.values()
            for name in stack:
                truth[name].update(["total_ns", "running_ns" if runs else "blocked_ns"])
            if stack and not (on.get(key) and stacks[on[key]]):
                truth[stack[-1]].update(["self_ns", *["self_running_ns"] * runs])
    assert not any(stacks.values())
    return process, starts, {name: tuple(ms[key] for key in FIGURES) for name, ms in truth.items()}


@pytest.mark.parametrize("seed", range(4))
def test_random_fibers_get_their_true_times_and_survive_a_trim(seed, tmp_path):
    process, starts, truth = random_process(seed)
    path, cut = process.save(tmp_path / "trace.txt"), tmp_path / "cut.tmk"
    assert figures(path) == truth

    tracemark("convert", path, "-o", cut, "--since", "149.5ms", "--until", "169.5ms")
    kept = {name for name, ms in starts.items() if ms < 170 and ms + truth[name][0] >= 150}
    assert counts(cut) == dict.fromkeys(kept, (1, 0))
    assert {name: row["total_ns"] / MS for name, row in blocks(cut).items()} == {
        name: truth[name][0] for name in kept}
    assert paths(cut) == {each for each in paths(path) if each.split("/")[-1] in kept}
