"""diff and budgets: what fails a build, and what must not."""
import json
import random

import pytest

from support.harness import FIXTURES, need_program, tracemark, tracemark_json
from support.programs import compile_program
from support.reports import csv_rows, pick, rows, text_report
from support.synthetic import MS, US, TextTrace, durations_trace, frame_marks_trace, profile

STALLS = FIXTURES / "stalls.dat"


def sample(seed, scale=1.0, count=300, median=MS):
    generator = random.Random(seed)
    return [int(median * scale * generator.lognormvariate(0, 0.2)) for _ in range(count)]


def gate(tmp_path, base, new, *options, status=None):
    return tracemark("diff", durations_trace(tmp_path / "base.txt", **base),
                     durations_trace(tmp_path / "new.txt", **new), "--fail-over", "10%", *options,
                     status=status)


def verdicts(*args):
    return {row["name"]: row["verdict"] for row in tracemark_json("diff", *args)["rows"]}


@pytest.mark.once
@pytest.mark.parametrize("scale, least, most", [(1.2, 95, 100), (1.0, 0, 1)])
def test_a_slowdown_fails_and_noise_does_not(tmp_path, scale, least, most):
    """A CI check that compares bare means fails on noise, and so gets turned off."""
    statuses = [gate(tmp_path, {"work": sample(2 * pair)},
                     {"work": sample(2 * pair + 1, scale)}).returncode for pair in range(100)]
    assert set(statuses) <= {0, 3}
    assert least <= statuses.count(3) <= most


def test_many_small_noisy_blocks_raise_no_alarm(tmp_path):
    runs = [{f"block{i}": sample(2 * i + run, count=12) for i in range(200)} for run in (0, 1)]
    gate(tmp_path, *runs, status=0)


def test_a_regression_is_named(tmp_path):
    result = gate(tmp_path, {"work": sample(1)}, {"work": sample(1, 1.5)}, status=3)
    assert 'p50 of "work" is up 50.0%' in result.stderr
    assert "SLOWER" in result.stdout
    tracemark("diff", tmp_path / "base.txt", tmp_path / "new.txt")
    assert verdicts(tmp_path / "new.txt", tmp_path / "base.txt") == {"work": "faster"}


def test_a_slower_tail_fails_though_the_median_stands(tmp_path):
    new = sample(2, count=270) + sample(3, 4, count=30)
    assert "mean" in gate(tmp_path, {"work": sample(1)}, {"work": new}, status=3).stderr


def test_one_outlier_does_not_fail(tmp_path):
    gate(tmp_path, {"work": sample(1)}, {"work": sample(2) + [500 * MS]}, status=0)


def test_too_few_spans_are_said_to_be(tmp_path):
    result = gate(tmp_path, {"work": [MS] * 3}, {"work": [2 * MS] * 3}, status=0)
    assert 'too few spans to tell a change from noise in "work"' in result.stdout
    assert verdicts(tmp_path / "base.txt", tmp_path / "new.txt") == {"work": "too_few"}


def test_many_spans_that_vary_too_much_are_noisy(tmp_path):
    result = gate(tmp_path, {"work": sample(1, count=1531)},
                  {"work": sample(2, count=1530) + [900 * MS]}, status=0)
    assert "too few" not in result.stdout + result.stderr
    assert 'vary too much to tell a change from noise in "work"' in result.stdout
    assert "noisy" in result.stdout
    (row,) = tracemark_json("diff", tmp_path / "base.txt", tmp_path / "new.txt")["rows"]
    assert (row["verdict"], row["undecided"]) == ("too_few", "noisy")


@pytest.mark.parametrize("scale, count, words", [
    (0.5, 900, "faster, calls +200%"), (1, 600, "same, calls +100%"), (1, 310, "same  "),
    (2, 100, "SLOWER, calls -67%")])
def test_a_change_in_the_calls_stands_beside_the_verdict(tmp_path, scale, count, words):
    result = gate(tmp_path, {"work": sample(1)}, {"work": sample(2, scale, count)})
    assert words in result.stdout
    assert ("per call, and the calls went from 300 to 100" in result.stderr) == (scale == 2)
    (row,) = tracemark_json("diff", tmp_path / "base.txt", tmp_path / "new.txt")["rows"]
    assert row["count_change_percent"] == pytest.approx(count / 3 - 100, abs=0.01)
    assert row["count_changed"] == (count != 310)


def preempted_trace(path, running, waits):
    trace = TextTrace({7: "app", 8: "hog"})
    for i, (ran, waited) in enumerate(zip(running, waits)):
        start = (i + 1) * 100 * MS
        trace.block(start, start + ran + waited, 7, "work")
        trace.switch(start + US, 7, "R", 8)
        trace.switch(start + US + waited, 8, "R", 7)
    return trace.save(path)


def test_running_time_is_judged_apart_from_the_machines_load(tmp_path):
    base = preempted_trace(tmp_path / "base.txt", sample(1), sample(2, 10))
    busier = preempted_trace(tmp_path / "busier.txt", sample(3), sample(4, 20))
    worse = preempted_trace(tmp_path / "worse.txt", sample(1, 1.5), sample(6, 5))
    assert [verdicts(base, new)["work"] for new in (busier, worse)] == ["slower", "faster"]
    assert verdicts(base, busier, "--judge", "running") == {"work": "same"}
    result = tracemark("diff", base, worse, "--judge", "running", "--fail-over", "10%", status=3)
    assert 'running_p50 of "work" is up 50.0%' in result.stderr and "Δ running" in result.stdout
    unscheduled = durations_trace(tmp_path / "plain.txt", work=sample(1))
    assert "plain.txt has no scheduler events" in \
        tracemark("diff", unscheduled, base, "--judge", "running", status=1).stderr


def test_a_gate_fails_if_no_running_time_is_known(tmp_path):
    trace = TextTrace({7: "accept", 8: "worker"})
    for tid in 7, 8:
        trace.switch(0, 0, "R", tid, cpu=tid)
    for i in range(1, 100):
        trace.marker(i * 10 * MS, 7, f"S|7|request|{i}", cpu=7)
        trace.marker(i * 10 * MS + MS, 8, f"F|7|request|{i}", cpu=8)
    path = trace.save(tmp_path / "trace.txt")
    options = [path, path, "--fail-over", "5", "--judge"]
    result = tracemark("diff", *options, "running", status=1)
    assert 'the running time is unknown in "request"' in result.stdout
    assert "could check nothing" in result.stderr and "record for longer" not in result.stdout
    (row,) = tracemark_json("diff", *options, "time,running")["rows"]
    assert (row["verdict"], row["undecided"]) == ("too_few", "unknown_running")


def test_a_change_under_the_noise_floor_does_not_fail(tmp_path):
    runs = {"work": sample(1, median=US)}, {"work": sample(2, 1.5, median=US)}
    gate(tmp_path, *runs, status=3)
    gate(tmp_path, *runs, "--noise-floor", "1us", status=0)


def test_a_capture_is_no_slower_than_itself():
    """Even with no tolerance, equal captures pass."""
    report = tracemark_json("diff", STALLS, STALLS, "--fail-over", "0%")
    assert set(pick(report["rows"], "regression", "p99_change_percent")) == {(False, 0)}
    assert len(csv_rows(STALLS, STALLS, command="diff")) == len(report["rows"]) == 6


def test_added_and_removed_blocks_are_listed_and_do_not_fail(tmp_path):
    gate(tmp_path, {"kept": sample(1), "old": [MS]}, {"fresh": [MS], "kept": sample(1)}, status=0)
    assert verdicts(tmp_path / "base.txt", tmp_path / "new.txt") == \
        {"kept": "same", "old": "removed", "fresh": "added"}


def test_a_gate_with_nothing_to_compare_does_not_pass(tmp_path):
    assert "no block in common" in gate(tmp_path, {"a": [MS]}, {"b": [MS]}, status=1).stderr


def test_histograms_are_laid_over_each_other_at_equal_counts(tmp_path):
    paths = (durations_trace(tmp_path / "base.txt", work=[MS] * 10 + [2 * MS] * 10),
             durations_trace(tmp_path / "new.txt", work=[2 * MS] * 50 + [3 * MS] * 50))
    buckets = tracemark_json("diff", *paths, "--block", "work")["rows"]
    assert [pair for pair in pick(buckets, "base_percent", "new_percent") if any(pair)] == \
        [(50, 0), (50, 50), (0, 50)]
    row = tracemark_json("diff", *paths)["rows"][0]
    assert row["new_histogram"] == [bucket["new_count"] for bucket in buckets]
    text = text_report(*paths, "--block", "work", command="diff")
    assert text.index("░░░") < text.index("▒▒▒") < text.index("███")


def test_frames_between_marks_are_compared_and_budgeted(tmp_path):
    base = frame_marks_trace(tmp_path / "base.txt", sample(1, median=10 * MS))
    new = frame_marks_trace(tmp_path / "new.txt", sample(2, median=15 * MS))
    assert verdicts(base, new) == {"frame": "slower"}
    tracemark("report", base, "--budget", "frame:p95<16.6ms")
    tracemark("report", new, "--budget", "frame:p95<16.6ms", status=3)


def test_frames_between_marks_have_states_to_budget(tmp_path):
    trace = TextTrace({1: "app"})
    trace.marker(MS, 1, "I|1|tm:frame")
    trace.switch(2 * MS, 1, "S", 0)
    trace.switch(7 * MS, 0, "R", 1)
    trace.marker(9 * MS, 1, "I|1|tm:frame")
    path = trace.save(tmp_path / "trace.txt")
    assert pick(rows(path, "frames"), "running_ns", "blocked_ns") == [(3 * MS, 5 * MS)]
    assert "5.00 ms" in tracemark("report", path, "--budget", "frame:blocked<1ms", status=3).stderr


def test_two_profiles_are_compared_by_cost(tmp_path):
    base = profile(tmp_path / "base.out", {"walk": (10**6, 10**4), "tiny": (50, 2)})
    new = profile(tmp_path / "new.out", {"walk": (10**6, 16 * 10**4), "tiny": (50, 9)})
    assert verdicts(base, new) == {"walk": "costlier", "tiny": "same"}
    assert "is up 1500.0%" in tracemark("diff", base, new, "--fail-over", "1%", status=3).stderr
    tracemark("diff", base, new, "--fail-over", "1%", "--judge", "Ir")
    assert "DLmr" in tracemark("diff", base, new, "--judge", "DLmr", status=1).stderr


WALK = """
#include <stdlib.h>
#include <sys/mman.h>
#include <tracemark.h>

int main(int argc, char **argv)
{
    for (int round = 0; round < atoi(argv[1]); round++) {
        volatile char *pages = mmap(0, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
        TRACEMARK_BLOCK("walk");

        for (int i = 0; i < 1 << 12; i++)
            pages[i * atoi(argv[2])] = 1;
    }
}
"""


@pytest.mark.once
@pytest.mark.parametrize("source, cost", [("--cache=sim", "D1mw"),
                                          ("--perf-events=page-faults", "page-faults")])
def test_recorded_costs_are_judged_per_call(tmp_path, source, cost):
    need_program("valgrind")
    program = compile_program(WALK, tmp_path / "walk")
    for name, rounds, stride in (("base", 8, 16), ("longer", 16, 16), ("worse", 8, 128)):
        tracemark("record", "--fast", source, "-o", tmp_path / name, "--", program, rounds, stride)
    options = ["--fail-over", "10%", "--judge", cost]
    tracemark("diff", tmp_path / "base", tmp_path / "longer", *options)
    assert cost in tracemark("diff", tmp_path / "base", tmp_path / "worse", *options,
                             status=3).stderr


@pytest.mark.parametrize("budget, status, message", [
    ("ns::draw<int>:p50<2ms", 3, "is 2.00 ms"),
    ("ns::draw<int>:p50<=2ms", 0, "budget met"),
    ("ns::draw<int> : max_ns < 3.1 ms", 0, "is 3.00 ms"),
    ("*:count>=3", 3, 'count of "load" is 1'),
    ("load:D1mr<1.5k", 0, "is 1,200"),
    ("ns::*:Ir/call<300", 3, "is 300"),
    ("load:running<1s", 3, "is unknown"),
    ("lode:p50<1s", 3, 'no block "lode"'),
    ("load:p42<1s", 2, 'no column "p42"'),
    ("load:p50<16", 2, "a time with a unit"),
    ("load:name<3", 2, "not a figure"),
    ("p99<16ms", 2, "names no block"),
    ("load:p99", 2, "has no limit"),
])
def test_a_budget_sets_the_exit_status(tmp_path, budget, status, message):
    capture = durations_trace(tmp_path / "trace.txt",
                              **{"ns::draw<int>": [MS, 2 * MS, 3 * MS], "load": [MS]})
    costs = profile(tmp_path / "callgrind.out", {"ns::draw<int>": (900, 1), "load": (10, 1200)})
    result = tracemark("report", capture, "--costs", costs, "--budget", budget, "--format", "json",
                       status=status)
    assert message in result.stderr
    assert status == 2 or len(json.loads(result.stdout)["rows"]) == 2
