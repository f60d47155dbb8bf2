"""Hardware counters, on a mock of each family's PMU."""
import platform
import re
import resource
import time
from collections import Counter
from typing import NamedTuple

import pytest

from release import pins
from support.harness import need, need_program, tracemark
from support.pmu import SECOND_KIND, STEP, fake_pmu, need_perf_events
from support.programs import PROGRAMS, program, released_library
from support.record import record
from support.reports import info, rows

# The mock is preloaded, which a sanitizer's runtime does not allow.
pytestmark = pytest.mark.once

SUMS = {"D1m": "D1mr D1mw", "LLm": "DLmr DLmw"}
CLOCK_MONOTONIC_COARSE = 6
ALL = "Ir I1mr D1mr D1mw DLmr DLmw Bm cycles"


@pytest.fixture(autouse=True)
def perf_events_are_allowed():
    need_perf_events()


@pytest.fixture(params=[False, True], ids=["read", "rdpmc"])
def rdpmc(request):
    if request.param and platform.machine() != "x86_64":
        pytest.skip("rdpmc is used on x86-64 alone")
    return request.param


class Counted(NamedTuple):
    costs: dict
    columns: dict
    notes: str
    said: str
    printed: str

    def measured(self):
        return {name for name, column in self.columns.items() if column["source"] == "hardware"}

    def estimated(self):
        return {name for name, column in self.columns.items() if column["estimated"]}


@pytest.fixture
def count(tmp_path):
    def call(env, *arguments, options=("--cache=hw",), command=None, sample=False):
        path, result = record(tmp_path, ["--fast", *["--no-sample"] * (not sample), *options],
                              *(command or [program("counted")]), *arguments, env=env)
        about = info(path)
        assert not about["warnings"]
        return Counted({row["name"]: row["self_costs"] for row in rows(path)},
                       {column["name"]: column for column in about["cost_columns"]},
                       "\n".join(about["notes"]), result.stderr, result.stdout)
    return call


def truth(names, steps):
    return {name: steps * sum(STEP[part] for part in SUMS.get(name, name).split())
            for name in names}


def only(costs, names):
    return {name: costs[name] for name in names if name in costs}


@pytest.mark.parametrize("cpu, measured, l1m, has_cest", [
    ("ivy bridge", "Ir D1mr D1mw DLmr Bm cycles", "D1mr + D1mw", True),
    ("haswell", ALL, "I1mr + D1mr + D1mw", True),
    ("skylake", "Ir D1mr D1mw DLmr Bm cycles", "D1mr + D1mw", True),
    ("sapphire rapids", ALL, "I1mr + D1mr + D1mw", True),
    ("goldmont", "Ir I1mr D1mr DLmr Bm cycles", "I1mr + D1mr", True),
    ("tremont", "Ir I1mr D1mr DLmr Bm cycles", "I1mr + D1mr", True),
    ("a later intel", "Ir I1mr D1mr DLmr DLmw Bm cycles", "I1mr + D1mr", True),
    ("zen 1", "Ir I1mr D1mr D1mw Bm cycles", "I1mr + D1mr + D1mw", False),
    ("zen 2", "Ir I1mr D1mr D1mw LLm Bm", "I1mr + D1mr + D1mw", True),
    ("zen 3", "Ir I1mr D1mr D1mw LLm Bm", "I1mr + D1mr + D1mw", True),
    ("zen 5", "Ir I1mr D1mr D1mw LLm Bm", "I1mr + D1mr + D1mw", True),
    ("a later zen", "Ir D1m Bm cycles", "D1m", False),
    ("raspberry pi 3", "Ir I1mr D1m LLm Bm cycles", "I1mr + D1m", True),
    ("raspberry pi 4", "Ir I1mr D1mr D1mw DLmr Bm cycles", "I1mr + D1mr + D1mw", True),
    ("raspberry pi 5", "Ir I1mr D1mr D1mw DLmr Bm cycles", "I1mr + D1mr + D1mw", True),
    ("an arm server", "Ir I1mr D1m DLmr Bm cycles", "I1mr + D1m", True),
])
def test_each_column_counts_what_its_name_says(count, cpu, measured, l1m, has_cest):
    env = fake_pmu(cpu)
    found = count(env)
    assert found.measured() == set(measured.split())
    assert only(found.costs["first"], found.measured()) == truth(found.measured(), 1000)
    assert found.columns["L1m"]["formula"] == l1m and not found.estimated()
    assert ("CEst" in found.columns) == has_cest
    assert ("CEst is left out: it needs LLm" in found.notes) != has_cest
    assert "virtual" not in found.said


@pytest.mark.parametrize("cpu", ["zen 3", "raspberry pi 4", "skylake"])
def test_named_events_come_first_and_are_right(count, cpu):
    found = count(fake_pmu(cpu), options=["--cache=hw", "--perf-events", "Dr,Dw,I1mr"])
    assert found.measured() >= {"Dr", "Dw", "I1mr", "Ir", "D1mr"}
    assert only(found.costs["first"], found.measured()) == truth(found.measured(), 1000)
    assert re.search("unavailable: .*D1mw.*; the CPU has no counter to spare", found.said)


def test_a_sum_without_its_main_term_is_left_out(count):
    found = count(fake_pmu("haswell"), options=["--perf-events", "Ir,I1mr,D1mw,DLmw,Bm"])
    assert found.columns.keys() == found.measured()
    assert {"L1m is left out: it needs D1mr", "LLm is left out: it needs DLmr",
            "CEst is left out: it needs L1m and LLm"} <= set(found.notes.splitlines())


@pytest.mark.parametrize("cpu, everywhere, first_only", [
    ("alder lake", "Ir I1mr DLmr DLmw Bm cycles", "D1mr D1mw"),
    ("meteor lake", "Ir I1mr D1mr DLmr DLmw Bm cycles", "D1mw"),
    ("big.LITTLE", "Ir I1mr D1m LLm Bm cycles", ""),
    ("apple m1", "Ir cycles", ""),
])
def test_a_hybrid_cpu_keeps_what_each_kind_of_core_counts(count, rdpmc, cpu, everywhere,
                                                          first_only):
    found = count(fake_pmu(cpu, rdpmc))
    everywhere, first_only = set(everywhere.split()), set(first_only.split())
    assert found.measured() == everywhere | first_only
    assert {name: only(costs, found.measured()) for name, costs in found.costs.items()} == {
        "first": truth(found.measured(), 1000),
        "second": truth(everywhere, 1000 * SECOND_KIND),
        "both": {**truth(everywhere, 300 + 700 * SECOND_KIND), **truth(first_only, 300)}}
    assert found.estimated() == (first_only and first_only | {"L1m", "CEst"})
    assert ("counted only on cpu_core: D1m" in found.notes) == bool(first_only)
    assert "virtual" not in found.said


def test_a_program_that_stays_on_one_kind_of_core_has_whole_counts(count, rdpmc):
    found = count(fake_pmu("alder lake", rdpmc), "forks")
    assert found.costs["child"]["D1mr"] == 200 * STEP["D1mr"]
    assert found.costs["parent"]["D1mr"] == 7 * STEP["D1mr"]
    assert not found.estimated()


def test_each_kind_of_core_is_tried_for_room(count):
    """A group opens on the small cores, and would never run there."""
    found = count(fake_pmu("meteor lake", busy=(0, 6)))
    assert only(found.costs["second"], found.measured()) == \
        truth(["Ir", "D1mr", "DLmr", "cycles"], 1000 * SECOND_KIND)
    assert "only on cpu_core: I1mr, DLmw, Bm; the CPU has no counter to spare" in found.said


def test_multiplexed_counters_are_scaled_and_flagged(count, rdpmc):
    found = count(fake_pmu("zen 3", rdpmc), "multiplexed")
    assert found.costs["quarter"] == found.costs["always"]
    assert only(found.costs["always"], found.measured()) == truth(found.measured(), 1000)
    assert not found.costs["never"]
    assert found.estimated() == found.columns.keys()


def test_without_a_pmu_the_rest_is_recorded_and_nothing_is_zero(count):
    found = count(fake_pmu("none"), "empty", options=["--cache=hw", "--perf-events", "page-faults"])
    assert re.search("unavailable: Ir, .*virtual", found.said) and "unavailable" in found.notes
    assert found.costs["empty"].keys() == {"page-faults"}


@pytest.mark.parametrize("cpu, simulates", [("none", True), ("apple m1", True), ("zen 1", False)])
def test_plain_cache_says_first_if_it_will_simulate(count, tmp_path, cpu, simulates):
    need_program("valgrind")
    said = record(tmp_path, ["--fast", "--cache"], "sh", "-c", "echo started >&2",
                  env=fake_pmu(cpu))[1].stderr
    assert bool(re.search("(?s)simulating.*distorted.*started", said)) == simulates
    assert ("virtual" in said) == (cpu == "none")


def test_libpfm4_is_loaded_for_hardware_counters_alone(count, tmp_path):
    (tmp_path / "libpfm.so.4").touch()
    env = {**fake_pmu("zen 3"), "LD_LIBRARY_PATH": str(tmp_path)}
    assert "page-faults" in count(env, options=["--perf-events", "page-faults"]).columns
    refused = tracemark("record", "--cache=hw", "-o", tmp_path / "none.tmk", "--", "true",
                        env=env, status=125)
    for said in refused.stderr, tracemark("doctor", env=env, status=None).stdout:
        assert "cannot load libpfm.so.4" in said and "apt install libpfm4" in said


@pytest.mark.parametrize("cpu", ["alder lake", "zen 1", "zen 3", "raspberry pi 4"])
def test_doctor_agrees_with_record(count, cpu):
    env = fake_pmu(cpu)
    found = count(env, sample=True)
    [finding] = re.findall("ok +counters +--cache=hw counts (.*)",
                           tracemark("doctor", env=env, status=None).stdout)
    counted, _, absences = finding.partition("; ")
    assert set(counted.split(", ")) == found.measured()
    assert absences == "; ".join(re.findall("counters that were (.*)", found.notes))


@pytest.mark.parametrize("cpu, measured", [
    ("skylake", "Ir DLmr Bm cycles"), ("zen 3", "Ir Bm"),
    ("alder lake", "Ir I1mr DLmr DLmw Bm cycles"), ("raspberry pi 4", "Ir I1mr D1mw Bm cycles")])
def test_the_released_library_counts_only_what_it_gets_right(count, cpu, measured):
    headers, library = released_library(pins.RELEASES[0])
    old = library.parent / "counted"
    if not old.exists():
        pins.build_program(PROGRAMS / "counted.c", old, headers, library)
    found = count(fake_pmu(cpu), command=[old])
    assert found.measured() == set(measured.split())
    assert only(found.costs["first"], found.measured()) == truth(found.measured(), 1000)


def test_the_released_recorders_setting_still_counts(count):
    found = count(fake_pmu("alder lake"),
                  command=["env", "-u", "TRACEMARK_COUNTERS", program("counted")])
    assert found.costs["both"]["Ir"] == (300 + 700 * SECOND_KIND) * STEP["Ir"]


@pytest.mark.parametrize("hard_limit", [4096, 1024])
def test_counters_leave_the_program_its_descriptors(count, rdpmc, hard_limit):
    """64 threads have 14 counters each, in two groups."""
    found = count(fake_pmu("alder lake", rdpmc), "files", hard_limit)
    limit, opened = map(int, found.printed.split())
    assert found.costs["work"]["D1mr"] == 64 * STEP["D1mr"]
    assert limit == 1024
    assert opened >= 1024 - 8 - (0 if rdpmc or hard_limit > 1024 else 2 * 64)


def test_the_limit_on_files_is_raised_little_and_briefly(count, tmp_path):
    """Growing the table takes milliseconds once there are threads, so it is done before."""
    raised = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 8192) - 1
    need(raised > 1024, "the hard limit on open files is too low")
    found = count({}, "table", options=["--perf-events", "page-faults"], command=[
        "prlimit", "--nofile=1024:", need_program("strace"), "-o", tmp_path / "log",
        program("counted")])
    assert [int(size) > 1024 for size in found.printed.split()] == [True, True]
    limits = re.findall(r"RLIMIT_NOFILE, {rlim_cur=(\d+)", (tmp_path / "log").read_text())
    assert set(limits) == {str(raised), "1024"} and limits[-1] == "1024"


def calls_in_empty_blocks(count, folder, env, options):
    """How often each system call is made in 2,000 edges, and in how many of the kernel's ticks."""
    count(env, "empty", options=options,
          command=[need_program("strace"), "-o", folder / "log", "-ttt", "-e", "signal=none",
                   program("counted")])
    calls = re.findall(r"^([\d.]+) (\w+)\(", (folder / "log").read_text(), re.M)
    first, last = [n for n, (_, name) in enumerate(calls) if name == "getppid"][-2:]
    seconds = float(calls[last][0]) - float(calls[first][0])
    most_ticks = seconds / time.clock_getres(CLOCK_MONOTONIC_COARSE) + 2
    return Counter(name for _, name in calls[first + 1:last]), most_ticks


def test_an_edge_takes_one_read(count, tmp_path):
    calls, ticks = calls_in_empty_blocks(count, tmp_path, {},
                                         ["--perf-events", "page-faults,task-clock"])
    assert calls.pop("read") == 2000
    assert calls.pop("ioctl", 0) <= ticks
    assert calls.total() < 20


@pytest.mark.parametrize("rdpmc", [True], indirect=True)
def test_with_rdpmc_an_edge_takes_no_system_call(count, tmp_path, rdpmc):
    calls, _ = calls_in_empty_blocks(count, tmp_path, fake_pmu("a later zen", rdpmc),
                                     ["--perf-events", "Ir"])
    assert calls.pop("rt_sigreturn") >= 4000  # the mock's, for each rdpmc
    assert calls.total() < 20
