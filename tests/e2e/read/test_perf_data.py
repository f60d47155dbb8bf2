"""Generated perf.data files: what perf cannot be made to record here, and damage."""
import json
import random

import pytest

from support.harness import SANITIZE, TRACEMARK, run, tracemark
from support.reports import by_name, info, pick, rows
from support.stacks import samples, waits
from support.synthetic_perf import (
    ADDR, BRANCHES, CODE, CPU, HARDWARE, ID, IDENTIFIER, KERNEL_TEXT, MONOTONIC, MS, READ,
    READ_GROUP_WITH_IDS, REGISTERS, STACK, START, STREAM_ID, TIME, USUAL, PerfData, small_recording)

STATES = "running_ns", "blocked_ns", "runnable_ns"


@pytest.fixture(autouse=True)
def kernel_in_cache(monkeypatch, tmp_path):
    """perf's copy of the symbols is from a boot at another address."""
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = tmp_path / ".debug" / ".build-id" / b"k".hex() / b"ernel".hex()
    folder.mkdir(parents=True)
    base = KERNEL_TEXT + 0x4000000
    (folder / "kallsyms").write_text(f"{base:x} T _text\n{base + 0x100:x} T do_nanosleep\n"
                                     f"{base + 0x108:x} t moved\t[module]\n")


def one_event(name="cpu-clock", *args, **options):
    data = PerfData({50: "game", 51: "loader"})
    event = data.event(name, *args, **options)
    data.comm(50, "game")
    data.mmap(50, CODE, "game")
    return data, event


@pytest.mark.parametrize("big_endian", [False, True], ids=["little", "big"])
@pytest.mark.parametrize("compressed", [0, 81, 83])
@pytest.mark.parametrize("form", [PerfData.file, PerfData.pipe])
def test_every_layout_reads_alike(save, form, compressed, big_endian):
    path = save(form(small_recording(big_endian=big_endian, clock=MONOTONIC), compressed))
    facts = info(path)
    assert (facts["format"], facts["clock"], facts["warnings"]) == ("perf-data", "mono", [])
    assert facts["events_by_type"] == {"sched_switch": 3, "sched_waking": 1, "sample": 2,
                                       "switch": 2, "page-faults": 1}
    assert pick([by_name(path, "threads")["game"]], *STATES) == [(3 * MS, 2 * MS, MS)]
    assert [stack.functions for stack in samples(path)] == [["game+0x10", "game+0x21"]] * 2
    assert [stack.functions for stack in waits(path)] == [["do_nanosleep", "game+0x40"]]
    assert pick(rows(path, "costs"), "name", "self_costs") == [("game+0x30", {"page-faults": 7})]


@pytest.mark.parametrize("fields", [USUAL & ~IDENTIFIER | ID | ADDR | STREAM_ID, USUAL | BRANCHES],
                         ids=["id", "branches"])
def test_samples_of_two_events_are_told_apart_whatever_they_hold(save, fields):
    data, clock = one_event(fields=fields | REGISTERS)
    faults = data.event("page-faults", config=2, fields=fields | REGISTERS)
    for number, event in enumerate([faults, clock, faults]):
        data.sample(event, START + number, 50, [CODE], period=MS)
    assert info(save(data.file()))["events_by_type"] == {"page-faults": 2, "sample": 1}


def test_cycles_become_time_at_their_rate_though_the_thread_often_sleeps(save):
    data, cycles = one_event("cpu_core/cycles/P", HARDWARE, 4 << 32)
    now = START
    for number, period in enumerate([1, 1, 50] + [3_000_000, 1_500_000] * 50):
        now += 5000 if period < 100 else period // 3 + 20 * MS * (number % 3 == 0)
        data.sample(cycles, now, 50, [CODE + (period > 2_000_000)], period=period)
    path = save(data.file())
    functions = by_name(path, "functions")
    assert functions["game+0x1"]["self_running_ns"] == pytest.approx(50 * MS, rel=0.001)
    assert functions["game+0"]["self_running_ns"] == pytest.approx(25 * MS, rel=0.001)
    assert any("estimated from samples of cpu_core/cycles/P, at the 3 " in note
               for note in info(path)["notes"])


def test_cycles_of_two_kinds_of_cpu_both_count_though_their_names_are_equal(save):
    data, big = one_event("cycles", HARDWARE, 4 << 32)
    little = data.event("cycles", HARDWARE, 8 << 32)
    for ms in range(6):
        data.sample(big if ms < 3 else little, START + ms * MS, 50, [CODE], period=1000)
    assert pick(rows(save(data.file()), "functions"), "running_ns") == [(6 * MS,)]


def test_only_the_best_measure_of_time_is_taken_for_it(save):
    data, cycles = one_event("cycles", HARDWARE, 0, USUAL | READ, READ_GROUP_WITH_IDS)
    clock = data.event("cpu-clock")
    for step in range(1, 4):
        data.sample(cycles, START + step * MS, 50, [CODE],
                    counts=[(cycles, step * 1000), (clock, step * MS)])
    path = save(data.file())
    assert pick(rows(path, "functions"), "samples", "running_ns") == [(3, 3 * MS)]
    assert pick(rows(path, "costs"), "self_costs") == [({"cycles": 3000},)]
    assert "for all threads" in tracemark("report", path, "--view", "costs", "--thread", "7").stdout


def test_samples_without_times_still_give_a_profile(save):
    data, clock = one_event(fields=USUAL & ~TIME & ~CPU)
    for _ in range(3):
        data.sample(clock, 0, 50, [CODE], period=MS)
    path = save(data.file())
    assert pick(rows(path, "functions"), "running_ns") == [(3 * MS,)]
    assert "no times" in info(path)["notes"][0]


def test_a_sample_gets_the_mappings_of_its_time_whichever_cpu_made_them(save):
    data, clock = one_event()
    for ns in 1, 3, 7:
        data.sample(clock, START + ns, 50, [CODE + 8], period=MS)
    data.sample(clock, START + 8, 60, [CODE + 8], period=MS)
    data.mmap(50, CODE, "plugin", START + 2, cpu=1)
    data.fork(START + 4, 50, 60)
    data.comm(50, "next", START + 6, is_exec=True)
    path = save(data.file())
    assert [(stack.tid, stack.thread, *stack.functions) for stack in samples(path)] == [
        (50, "next", "game+0x8"), (50, "next", "plugin+0x8"), (50, "next", "[unknown]"),
        (60, "game", "plugin+0x8")]


def test_more_overlapping_runs_than_are_opened_at_once_lose_nothing(save):
    data, clock = one_event()
    for step in range(3):
        for number in range(1500):
            for ns in START + number, START + 10**6 + number:
                data.sample(clock, ns, 50, [CODE], period=1 + step)
    assert pick(rows(save(data.file()), "functions"), "samples", "running_ns") == [(9000, 18000)]


@pytest.mark.once
def test_past_24_mib_of_different_stacks_only_callers_are_lost(save):
    data, clock = one_event()
    for number in range(13000):
        data.sample(clock, START + number, 50, [CODE, CODE + 1 + number, *[CODE + 9] * 500])
    path = save(data.file())
    assert pick(rows(path, "functions", "--top", "1"), "name", "samples") == [("game+0", 13000)]
    assert "too many different stacks" in info(path)["warnings"][0]


def test_switch_records_of_threads_need_no_cpus(save):
    data, _ = one_event(fields=USUAL & ~CPU)
    data.comm(50, "game", START, is_exec=True)
    for ms, tid, way in [(1, 51, "in"), (2, 50, "preempt"), (3, 50, "in"), (4, 51, "out"),
                         (5, 50, "out"), (9, 50, "in"), (20, 51, "in")]:
        data.switch_record(START + ms * MS, tid, way)
    data.exit(START + 10 * MS, 50)
    path = save(data.file())
    assert sorted(pick(rows(path, "threads"), "tid", *STATES)) == [
        (50, 5 * MS, 4 * MS, MS), (51, 3 * MS, 16 * MS, 0)]
    assert any("--sample-cpu" in note for note in info(path)["notes"])


def test_the_cpu_that_a_followed_thread_left_is_not_called_idle(save):
    data, _ = one_event()
    for cycle in range(20):
        kept_off = 30 if cycle == 10 else 1
        for ms, way in (0, "in"), (1, "preempt"), (1 + kept_off, "in"), (2 + kept_off, "out"):
            data.switch_record(START + (50 * cycle + ms) * MS, 50, way)
    path = save(data.file())
    assert pick(rows(path, "cpus"), "busy_ns", "busy_percent", "idle_ns") == [(40 * MS, None, None)]
    verdict = tracemark("explain", path, "--frame-wakeups", "game").stdout
    assert "ready to run, but without a CPU" in verdict and "idle" not in verdict


def test_switch_records_of_whole_cpus_count_once(save):
    data, _ = one_event()
    for ms, prev, way, following in [(0, 0, "preempt", 50), (3, 50, "out", 51), (5, -1, "out", 50),
                                     (6, 50, "preempt", 0)]:
        data.switch_record(START + ms * MS, prev, way, following)
        data.switch_record(START + ms * MS + 500, following, "in", prev)
    assert sorted(pick(rows(save(data.file()), "threads"), "tid", "running_ns", "switches")) == [
        (50, 4 * MS, 2), (51, 2 * MS, 1)]


def test_in_a_container_samples_go_to_the_threads_that_tracepoints_name(save):
    data = PerfData({50: "game"})
    clock = data.event("cpu-clock")
    data.scheduler_events()
    data.switch(START, 0, "R", 50)
    data.sample(clock, START + MS, 2, [CODE], period=MS)
    data.switch(START + 3 * MS, 50, "S", 0, seen_as=2)
    path = save(data.file())
    assert pick(rows(path, "threads"), "tid") == [(50,)] and samples(path)[0].tid == 50


@pytest.mark.parametrize("total, lost", [(0, 40), (40, 40), (45, 45)])
def test_losses_count_once_and_their_time_is_unknown(save, total, lost):
    data = PerfData({50: "game"})
    data.scheduler_events()
    data.switch(START, 0, "R", 50)
    data.switch(START + MS, 50, "S", 0)
    data.lost(START + 9 * MS, 40)
    data.switch(START + 9 * MS, 0, "R", 50)
    data.lost_in_all(total)
    path = save(data.file())
    assert info(path)["lost_events"] == lost
    assert pick(rows(path, "threads"), "running_ns", "blocked_ns", "unknown_ns") == [
        (MS, 0, 8 * MS)]


def test_what_cannot_be_named_or_unwound_here_is_said(save):
    data = PerfData({}, architecture="riscv64")
    clock = data.event("cpu-clock", fields=USUAL & ~32 | REGISTERS | STACK)
    data.map_kernel(b"another kernel")
    for number in range(20):
        data.mmap(50, CODE << number, f"/nonexistent/lib{number}.so", inode=5)
        data.sample(clock, START + number, 50, [CODE << number], period=MS, stack=bytes(16))
    data.mmap(50, 0x1000, "/nonexistent/never-sampled.so", inode=5, size=0x1000)
    data.sample(clock, START + MS, 50, kernel=[KERNEL_TEXT], period=MS)
    warnings = "\n".join(info(save(data.file()))["warnings"])
    for words in ("lib0.so are shown as addresses: No such file", "functions in more files",
                  "cannot be unwound on this architecture", "the kernel's functions have no names"):
        assert words in warnings
    assert "lib19" not in warnings and "never-sampled" not in warnings


@pytest.mark.parametrize("period", [1, 10])
def test_tracepoints_that_were_only_sampled_get_a_warning(save, period):
    data = PerfData({50: "game"})
    data.period = period
    data.scheduler_events()
    data.switch(START, 0, "R", 50, period=10)
    assert ("only some events of sched_switch" in str(info(save(data.file()))["warnings"])) == (
        period > 1)


def test_files_that_are_not_read_say_why(save):
    data, _ = one_event()
    assert "no samples" in tracemark("info", save(data.file()), status=1).stderr
    data.features[19] = b""
    assert "perf stat report" in tracemark("info", save(data.file()), status=1).stderr
    data.features[129] = b""
    assert "simpleperf" in tracemark("info", save(data.file()), status=1).stderr
    assert "--live" in tracemark("report", "--live", "-", input=small_recording().pipe(),
                                 text=False, status=1).stderr.decode()


def test_a_recording_that_perf_did_not_finish_keeps_its_samples(save):
    whole = bytearray(small_recording().file())
    start, size = (int.from_bytes(whole[at:at + 8], "little") for at in (40, 48))
    whole[48:56] = bytes(8)
    facts = info(save(whole[:start + size]))
    assert facts["truncated"] and facts["samples"] == 2
    assert "had finished" in facts["warnings"][0]
    assert "4 records of tracepoints" in facts["warnings"][1]


@pytest.mark.parametrize("compressed", [0, 81])
@pytest.mark.parametrize("form", [PerfData.file, PerfData.pipe])
def test_a_cut_file_gives_a_part_and_a_warning_or_an_error(save, form, compressed):
    whole = form(small_recording(), compressed)
    # A pipe has no end mark, so a cut between two records cannot show. Those are at even places.
    places = range(9 if form is PerfData.pipe else 8, len(whole), 2)
    for place in random.Random(1).sample(places, 15 if SANITIZE else 100):
        result = run(TRACEMARK, "info", save(whole[:place]), "--format", "json", status=None)
        if result.returncode:
            assert result.returncode == 1 and "cut short" in result.stderr, place
        else:
            facts = json.loads(result.stdout)
            assert facts["truncated"] and 0 < facts["events"] <= 9, place
            assert any("cut short" in warning for warning in facts["warnings"]), place
