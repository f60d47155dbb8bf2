"""Sampling on a counter gives its costs lines. Page faults stand in for cache misses."""
import os

import pytest

from support.harness import need, tracemark
from support.pmu import SECOND_KIND, STEP, fake_pmu
from support.programs import PLAIN_LIBRARY, PROGRAMS, compile_program, line_of
from support.record import record, transports
from support.reports import info, rows

SOURCE = PROGRAMS / "faults.c"
LOOP = line_of(SOURCE, "faults here")
MEMSET = line_of(SOURCE, "faults in libc")
FAULTS = ["--perf-events", "page-faults"]
# Each CPU counts towards its own next sample, so each may keep back less than a period.
PERIOD = 7


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(SOURCE, tmp_path_factory.mktemp("faults"), "-fno-builtin",
                           library=PLAIN_LIBRARY)


def faults_by_line(path, column="page-faults"):
    return {(row["block"], row["function"], row["line"]): row["self_costs"][column]
            for row in rows(path, "lines") if (row["self_costs"] or {}).get(column)}


@transports
def test_faults_go_to_the_programs_own_line_in_each_block(tmp_path, program, transport):
    path, _ = record(tmp_path, [*transport, *FAULTS, "--sample-period", PERIOD], program)
    found = faults_by_line(path)
    planted = {("outer", "touch", LOOP): 1000, ("inner", "touch", LOOP): 4000,
               ("clear", "clear", MEMSET): 2000}
    assert {line: found[line] for line in planted} == pytest.approx(planted, rel=0.1)
    assert all(count % PERIOD == 0 for count in found.values())
    assert not info(path)["warnings"]


def test_a_program_without_markers_gets_lines_for_the_whole_run(tmp_path):
    program = compile_program(SOURCE, tmp_path, "-DTRACEMARK_DISABLE", library=PLAIN_LIBRARY)
    path, _ = record(tmp_path, FAULTS, program, allow_fallback=True)
    assert faults_by_line(path)[None, "touch", LOOP] == pytest.approx(5000, rel=0.2)


def test_no_sample_counts_without_lines(tmp_path, program):
    path, _ = record(tmp_path, [*FAULTS, "--no-sample"], program, allow_fallback=True)
    assert not faults_by_line(path)
    assert rows(path, "costs")[0]["self_costs"]["page-faults"] >= 4000


@pytest.mark.once
@pytest.mark.parametrize("cpu, options, column, step", [
    ("zen 3", [], "D1mr", STEP["D1mr"]),
    ("skylake", ["--perf-events", "LLC-load-misses"], "DLmr", STEP["DLmr"]),
    ("raspberry pi 3", [], "D1m", STEP["D1mr"] + STEP["D1mw"]),
])
def test_one_miss_is_sampled_by_its_own_event(tmp_path, program, cpu, options, column, step):
    path, _ = record(tmp_path, ["--fast", "--cache=hw", *options, "--sample-period", PERIOD * step],
                     program, env=fake_pmu(cpu))
    found = faults_by_line(path, column)
    assert found["inner", "touch", LOOP] == pytest.approx(4000 * step, rel=0.1)
    assert not faults_by_line(path, "Bm")


@pytest.mark.once
@pytest.mark.parametrize("cpu, has_event", [("meteor lake", True), ("alder lake", False)])
def test_a_small_core_gets_lines_or_a_note(tmp_path, program, cpu, has_event):
    """The mock's odd CPUs are the small ones. taskset has to get past it."""
    need(1 in os.sched_getaffinity(0), "CPU 1 is not available")
    step = STEP["D1mr"] * SECOND_KIND
    path, _ = record(tmp_path, ["--fast", "--cache=hw", "--sample-period", PERIOD * step],
                     "env", "-u", "LD_PRELOAD", "taskset", "-c", "1", program, env=fake_pmu(cpu))
    assert faults_by_line(path, "D1mr").get(("inner", "touch", LOOP)) == \
        (pytest.approx(4000 * step, rel=0.1) if has_event else None)
    assert any("only on cpu_core: D1mr" in note for note in info(path)["notes"]) != has_event


@pytest.mark.once
@pytest.mark.parametrize("events, env, why", [
    ("D1mr,D1mw,DLmr,Bm", {}, "the CPU has no counter to spare"),
    ("D1mr", {"FAKE_PMU_NO_INTERRUPT": "1"}, "this machine cannot sample it"),
])
def test_a_miss_that_cannot_be_sampled_is_still_counted(tmp_path, program, events, env, why):
    path, result = record(tmp_path, ["--fast", "--perf-events", events], program,
                          env={**fake_pmu("skylake"), **env})
    assert f"D1mr gets no lines: {why}" in result.stderr
    assert {column["name"] for column in info(path)["cost_columns"]} >= set(events.split(","))


def test_a_period_with_nothing_to_sample_is_said_to_have_no_effect(tmp_path, program):
    _, result = record(tmp_path, ["--fast", "--perf-events", "task-clock", "--sample-period", 5],
                       program)
    assert "--sample-period has no effect" in result.stderr


@pytest.mark.parametrize("options, message", [
    (["--sample-period", "5"], "needs --cache=hw or --perf-events"),
    (["--cache=sim", "--sample-period", "5"], "needs --cache=hw or --perf-events"),
    ([*FAULTS, "--sample-period", "0"], "--sample-period takes 1 or more"),
    ([*FAULTS, "--sample-period", "5", "--no-sample"], "either --sample-period or --no-sample"),
])
def test_a_period_that_cannot_apply_is_refused(options, message):
    assert message in tracemark("record", *options, "--", "true", status=2).stderr
