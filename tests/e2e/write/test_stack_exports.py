"""Exports continue below each block into functions, or say that they cannot."""
import re

import pytest

from support.harness import FIXTURES, need_program, run, tracemark
from support.reports import annotate, blocks, by_name, perfetto_query, rows
from support.synthetic import MS
from support.synthetic_stacks import (AWKWARD, StackTrace, game, kernel, with_awkward_names,
                                      without_markers)

IN_SLEEP = "nanosleep;do_nanosleep"


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return game(tmp_path_factory.mktemp("game") / "game.tmk")


@pytest.fixture
def main():
    return StackTrace().thread(1, "main")


def convert(source, output, *options):
    tracemark("convert", source, "-o", output, *options)
    return output


def folded_ns(path, *options):
    lines = tracemark("convert", path, "--to", "folded", "-o", "-", *options).stdout.splitlines()
    stacks = dict(line.rsplit(" ", 1) for line in lines)
    assert len(stacks) == len(lines)
    return {stack: int(weight) for stack, weight in stacks.items()}


def folded(path, *options):
    return {stack: ns / MS for stack, ns in folded_ns(path, *options).items()}


def test_folded_stacks_go_on_from_each_block_into_what_it_called(capture):
    running = {"frame;physics;solve": 18, "frame;physics;walk;visit;walk": 6,
               "frame;draw;upload;memcpy": 9, "frame;draw": 3, "[no block];work;solve": 2}
    blocked = {f"frame;vsync;{IN_SLEEP}": 15}
    assert folded(capture, "--weight", "running") == running
    assert folded(capture, "--weight", "blocked") == blocked
    assert folded(capture) == {**running, **blocked}
    assert folded_ns(capture, "--weight", "count") == \
        {"frame": 3, "frame;physics": 3, "frame;draw": 3}


@pytest.mark.parametrize("period_ns", [MS, 3 * MS + 1])
def test_samples_divide_a_blocks_running_time_exactly(main, tmp_path, period_ns):
    with main.block("step", "main"):
        for name in "abc":
            main.run(1.333_333 + ord(name) / MS, "main", name, period_ns=period_ns)
        main.sleep(2, "main", "save", runnable_ms=1)
        main.sleep(3)
    path = main.trace.save(tmp_path / "uneven.tmk")
    row, running = blocks(path)["step"], folded_ns(path, "--weight", "running")
    assert running.keys() == {"step;a", "step;b", "step;c"}
    assert sum(running.values()) == row["running_ns"] and max(running.values()) - \
        min(running.values()) <= 1
    assert sum(folded_ns(path).values()) == row["total_ns"]
    assert folded(path, "--weight", "blocked") == {"step": 3, f"step;save;{IN_SLEEP}": 2}


def test_absurd_periods_change_no_blocks_total(main, tmp_path):
    with main.block("step", "main"):
        for name in "abcdefgh":
            main.run(2, "main", name, period_ns=2**61)
    path = main.trace.save(tmp_path / "absurd.tmk")
    assert sum(folded_ns(path).values()) == 16 * MS
    assert all(row["running_ns"] > 0 for row in rows(path, "functions"))


def test_time_that_was_not_sampled_stays_with_its_block(main, tmp_path):
    with main.block("step", "main"):
        main.run(2, "main", "solve")
        main.run(48)
    assert folded(main.trace.save(tmp_path / "gap.tmk")) == {"step": 48, "step;solve": 2}


def test_without_switches_samples_do_not_take_the_time_of_a_sleep(tmp_path):
    main = StackTrace(switches=False).thread(1, "main")
    with main.block("step", "main"):
        main.run(4, "main", "solve")
        main.sleep(2)
    assert folded(main.trace.save(tmp_path / "fast.tmk")) == {"step": 2, "step;solve": 4}


@pytest.mark.parametrize("opened, frames, expected", [
    ([("step", "tick")], ["main", "tick"], "step;tick"),
    ([("step", "tick")], ["main", "tick", *kernel("page_fault")], "step;tick;page_fault"),
    ([("step", "tick")], ["main", "tick.isra.0", "f"], "step;f"),
    ([("step", "tick")], ["main", "ticker", "f"], "step;main;ticker;f"),
    ([("step", "tick")], [("tick", "other.c", 1, "game"), "tick", "f"], "step;f"),
    ([("draw", "draw")], ["main", "void Mesh<a::b>::draw<int>(bool)", "f"], "draw;f"),
    ([("tick", None)], ["main", "tick", "f"], "tick;f"),
    ([("frame", "loop"), ("step", None)], ["main", "loop", "g", "f"], "frame;step;g;f"),
    ([("walk", "walk")] * 2, ["main", "walk", "g", "walk", "h", "walk", "f"], "walk;walk;h;walk;f"),
])
def test_frames_outside_a_block_are_left_out_where_that_can_be_told(main, tmp_path, opened, frames,
                                                                    expected):
    def open_blocks(rest):
        if not rest:
            return main.run(1, *frames)
        with main.block(*rest[0]):
            open_blocks(rest[1:])

    open_blocks(opened)
    assert folded(main.trace.save(tmp_path / "nested.tmk")) == {expected: 1}


def test_without_blocks_the_default_weight_is_running(tmp_path):
    path = without_markers(tmp_path / "bare.tmk")
    assert folded(path) == {"main;parse": 6, "main;emit": 3}
    assert folded(path, "--weight", "time")[f"main;pause;{IN_SLEEP}"] == 50
    assert annotate(convert(path, tmp_path / "bare.callgrind"), "--inclusive=yes")["main"] == \
        {"Time": 59 * MS, "Running": 9 * MS, "Runnable": 0, "Blocked": 50 * MS}
    assert "has no blocks to draw" in \
        tracemark("convert", path, "-o", tmp_path / "bare.dot", status=1).stderr


def test_a_stack_that_comes_after_the_wake_up_still_takes_its_wait():
    path = FIXTURES / "blocked-reason.txt"
    [function] = rows(path, "functions")
    assert [ns for stack, ns in folded_ns(path, "--weight", "blocked").items()
            if stack.endswith(";" + function["name"])] == [function["blocked_ns"]]


def test_callgrind_keeps_each_blocks_total_and_adds_its_functions(capture, tmp_path):
    output = convert(capture, tmp_path / "game.callgrind")
    own, inclusive = annotate(output), annotate(output, "--inclusive=yes")
    for name, row in blocks(capture).items():
        assert (inclusive[name]["Time"], inclusive[name]["Blocked"]) == \
            (row["total_ns"], row["blocked_ns"])
    assert {name: row["Time"] / MS for name, row in own.items() if row["Time"]} == \
        {"solve": 20, "walk": 6, "memcpy": 9, "draw": 3, "do_nanosleep": 15}
    assert (inclusive["walk"]["Time"], inclusive["vsync"]["Blocked"]) == (6 * MS, 15 * MS)
    assert f"\ntotals: {53 * MS} " in output.read_text()


def test_callgrind_has_each_line_and_tells_namesakes_apart(main, tmp_path):
    source = tmp_path / "a.c"
    source.write_text("first\nsecond\n")
    with main.block("physics", "main"):
        main.run(1, "main", "physics", ("init", str(source), 1, "game"))
        main.run(2, "main", "physics", ("init", str(source), 2, "game"))
        main.run(4, "main", ("init", "b.c", 1, "game"))
    output = convert(main.trace.save(tmp_path / "same.tmk"), tmp_path / "same.callgrind")
    inclusive = annotate(output, "--inclusive=yes")
    assert [inclusive[name]["Time"] / MS for name in
            ["physics", "physics (game.c)", "init", "init (b.c)"]] == [7, 3, 3, 4]
    result = run(need_program("callgrind_annotate"), "--show=Time", "--show-percs=no", output)
    assert re.search(r"1,000,000 +first\n2,000,000 +second\n", result.stdout) and not result.stderr


PERFETTO_STACKS = """
with recursive path(id, text) as (
    select c.id, f.name from stack_profile_callsite c
        join stack_profile_frame f on f.id = c.frame_id where c.parent_id is null
    union all select c.id, path.text || ';' || f.name from stack_profile_callsite c
        join stack_profile_frame f on f.id = c.frame_id join path on path.id = c.parent_id)
select 'sample' as kind, tid, hex(text) as text, count(*) as amount from perf_sample
    join path on path.id = callsite_id join thread using (utid) group by 2, 3
union all select s.name, tid, hex(text), sum(dur) / 1000000 from slice s
    join __intrinsic_track_event_callstacks c on c.slice_id = s.id
    join path on path.id = c.callsite_id join thread_track t on t.id = s.track_id
    join thread using (utid) group by 1, 2, 3
union all select 'error', 0, hex(name), value from stats
    where value > 0 and severity in ('error', 'data_loss')"""


def perfetto_stacks(path):
    return {(row["kind"], int(row["tid"]), bytes.fromhex(row["text"]).decode()): int(row["amount"])
            for row in perfetto_query(path, PERFETTO_STACKS)}


@pytest.mark.once
def test_perfetto_has_the_same_stacks_as_samples_and_as_slices_of_waits(capture, tmp_path):
    assert perfetto_stacks(convert(capture, tmp_path / "game.pftrace")) == {
        **{("sample", 2 if "work" in stack else 1, stack): ms
           for stack, ms in folded(capture, "--weight", "running").items()},
        ("wait in vsync", 1, f"frame;vsync;{IN_SLEEP}"): 15,
        ("wait in next_job", 2, f"[no block];work;next_job;{IN_SLEEP}"): 100}


def test_awkward_names_stay_text_in_folded_stacks_and_callgrind(tmp_path):
    path = with_awkward_names(tmp_path / "awkward.tmk")
    stacks = folded(path, "--weight", "running")
    assert [stack.count(";") for stack in stacks] == [1] * len(AWKWARD)
    assert {"all;a:b", "all;two\\nfn=lines", "all;bad \\xff byte"} < stacks.keys()
    back = by_name(convert(path, tmp_path / "awkward.callgrind"), "costs")
    assert {name for name, row in back.items() if row["self_costs"]["Running"]} == \
        {stack[len("all;"):].replace("a:b", "a;b") for stack in stacks}


@pytest.mark.once
def test_awkward_names_stay_text_in_perfetto(tmp_path):
    exported = convert(with_awkward_names(tmp_path / "awkward.tmk"), tmp_path / "a.pftrace")
    assert {text for kind, _, text in perfetto_stacks(exported) if kind in ("sample", "error")} == \
        {"all;" + name.replace("\udcff", "\ufffd") for name in AWKWARD}


def test_a_trimmed_tmk_keeps_the_stacks_of_its_time_and_threads(capture, tmp_path):
    cut = convert(capture, tmp_path / "cut.tmk", "--since", "17ms", "--until", "34ms")
    assert rows(cut, "functions") == rows(capture, "functions", "--frame", "1", "--thread", "1")
    cut = convert(capture, tmp_path / "worker.tmk", "--pid", "2")
    assert rows(cut, "functions") == rows(capture, "functions", "--thread", "2")


def test_merged_captures_keep_their_own_stacks(capture, tmp_path):
    other = StackTrace().thread(3, "other")
    other.run(4, "serve", "reply")
    other.sleep(9, "serve", "accept")
    path = other.trace.save(tmp_path / "other.tmk")
    merged = tmp_path / "merged.tmk"
    tracemark("convert", path, capture, "-o", merged)
    assert rows(merged, "functions", "--pid", "3") == rows(path, "functions")
    assert rows(merged, "functions", "--pid", "1") == rows(capture, "functions")


@pytest.mark.parametrize("options", [["chrome"], ["dot"], ["trace-dat"], ["trace-dat", "--gpuvis"]])
def test_formats_without_stacks_say_that_they_leave_them_out(capture, tmp_path, options):
    def warnings(source):
        return tracemark("convert", source, "-o", tmp_path / "out", "--to", *options).stderr

    assert all(words in warnings(capture) for words in ["warning", "left out", "sample", "stack"])
    assert "sample" not in warnings(FIXTURES / "stalls.dat")
