"""tracemark doctor --counters: its walks against callgrind, and its verdicts on the mock PMU."""
import re

import pytest

from support.harness import TRACEMARK, need_program, run, tracemark
from support.pmu import CPUS, STEP, Cpu, fake_pmu, need_perf_events
from support.reports import rows

# The mock is preloaded, which a sanitizer's runtime does not allow.
pytestmark = pytest.mark.once

EXPECTED = {"Ir": 10_000_000, "D1mr": 200_000, "D1mw": 400_000, "DLmr": 50_000, "DLmw": 100_000,
            "Bm": 800_000}


@pytest.fixture(autouse=True)
def perf_events_are_allowed():
    need_perf_events()


def walking(cpu):
    return fake_pmu(cpu, step_on_read={**STEP, **EXPECTED})


def results(output):
    """The verdict, the measured count and the expected one, by counter and source."""
    return {(name, source): (verdict, int(measured), int(expected))
            for verdict, name, measured, expected, source in
            re.findall(r"^(ok|FAIL) +(\S+) +(\d+) +(\d+) +[\d.]+  (\w+) by",
                       output.replace(",", ""), re.M)}


def test_the_walks_cost_what_callgrind_says(tmp_path):
    output = run(need_program("valgrind"), "--tool=callgrind", "--cache-sim=yes",
                 "--branch-sim=yes", "--D1=32768,8,64", "--LL=8388608,16,64",
                 f"--callgrind-out-file={tmp_path}/%p",
                 TRACEMARK, "doctor", "--counters", env=walking("haswell")).stdout
    [profile] = [path for path in tmp_path.iterdir() if "walk_caches" in path.read_text()]
    costs = {row["name"]: row["costs"] for row in rows(profile, "costs")}
    simulated = {**costs["walk_caches"], "Ir": costs["walk_instructions"]["Ir"],
                 "Bm": costs["walk_branches"]["Bm"]}
    expected = {name: result[2] for (name, source), result in results(output).items()
                if source == "cpu"}
    assert expected == EXPECTED
    assert {name: simulated[name] for name in expected} == pytest.approx(expected, rel=0.01)


def test_without_a_pmu_it_says_so_and_checks_page_faults():
    output = tracemark("doctor", "--counters", env=fake_pmu("none"), status=1).stdout
    assert "no such counters" in output and "No counter of cache misses could be checked" in output
    assert results(output) == {
        ("page-faults", "software"): ("ok", pytest.approx(1000, abs=20), 1000)}


@pytest.mark.parametrize("cpu, checked", [
    ("alder lake", {"cpu_core": "Ir D1mr D1mw DLmr DLmw Bm", "cpu_atom": "Ir DLmr DLmw Bm"}),
    ("raspberry pi 3", {"armv8_cortex_a53": "Ir D1m LLm Bm"})])
def test_right_counters_pass_on_each_kind_of_core(cpu, checked):
    output = tracemark("doctor", "--counters", env=walking(cpu)).stdout
    found = results(output)
    assert found.pop(("page-faults", "software"))[0] == "ok"
    assert found.keys() == {(name, core) for core in checked for name in checked[core].split()}
    assert all(measured == expected for _, measured, expected in found.values())
    assert "Every count is within" in output


@pytest.mark.parametrize("native, wrong", [
    ({0xe124: "D1mw", 0xe224: "D1mr"}, {"D1mr", "D1mw"}),
    ({0xe224: "D1mr D1mw"}, {"D1mw"}),
    ({0xc5: ""}, {"Bm"}),
], ids=["swapped", "reads with writes", "silent"])
def test_wrong_counters_fail(native, wrong):
    [core] = CPUS["haswell"].cores
    cpu = Cpu([core._replace(native={**core.native, **native})])
    output = tracemark("doctor", "--counters", env=walking(cpu), status=3).stdout
    assert {name for (name, _), result in results(output).items() if result[0] == "FAIL"} == wrong
    assert "Do not trust" in output
