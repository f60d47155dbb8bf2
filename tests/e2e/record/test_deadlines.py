"""Lateness and latency on a real kernel, against what the programs measure themselves."""
import os
import re
import statistics

import pytest

from support.harness import need, need_program, tracemark
from support.programs import program
from support.record import record, transports
from support.reports import rows
from support.synthetic import MS, US

# The option keeps it from changing the machine's power management.
CYCLICTEST = ["--default-system", "--nsecs", "--quiet", "--priority=20"]

pytestmark = pytest.mark.alone


@pytest.fixture(autouse=True)
def may_use_real_time():
    need(os.geteuid() == 0, "real-time priorities need root")


def measuring_thread(path, summary):
    tid, worst_ns = re.search(r"T: *0 \( *(\d+)\).*Max: *(\d+)", summary).groups()
    return rows(path, "frames", "--frame-wakeups", tid), int(worst_ns)


@transports
def test_a_period_that_begins_late_misses_its_budget(tmp_path, transport):
    path, result = record(tmp_path, transport, program("late_period"))
    need(rows(path, "cpus"), "the recording has no scheduler events")
    worst = max(rows(path, "frames", "--frame-block", "period"), key=lambda row: row["late_ns"])
    assert 30 * MS < worst["late_ns"] <= int(result.stdout) + 100 * US
    for options in [], ["--frame-block", "period"]:
        said = tracemark("report", path, *options, "--budget", "period:max<30ms", status=3).stderr
        assert "with the wait for a CPU before it" in said


@pytest.mark.once
def test_cyclictest_agrees_on_the_worst_latency(tmp_path):
    path, result = record(tmp_path, [], program("late_period"), need_program("cyclictest"),
                          *CYCLICTEST, "--loops=700")
    cycles, its_worst_ns = measuring_thread(path, result.stdout)
    worst_ns = max(row["latency_ns"] for row in cycles)
    # It reads the clock a little after it has got the CPU.
    assert its_worst_ns > 50 * MS and 0.9 * its_worst_ns < worst_ns <= its_worst_ns
    threads = rows(path, "frames", "--frame-wakeups", "cyclictest", "--group-by", "thread")
    assert (threads[0]["tid"], threads[0]["latency_max_ns"]) == (cycles[0]["tid"], worst_ns)


@pytest.mark.once
def test_a_cycle_starts_when_cyclictests_timer_was_due(tmp_path):
    path, result = record(tmp_path, [], need_program("cyclictest"), *CYCLICTEST, "--loops=200")
    cycles, _ = measuring_thread(path, result.stdout)
    phases = [row["start_ns"] % MS for row in cycles]
    assert phases.count(statistics.mode(phases)) > 150
