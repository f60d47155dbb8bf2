"""The filters view, and the scenarios that were written for Android's dmtracedump."""
import json

import pytest

from support.harness import CORPUS, corpus, tracemark
from support.reports import pick, rows
from support.synthetic import MS, START, US, TextTrace

SCENARIOS = json.loads((CORPUS / "dmtrace-filters/scenarios.json").read_text())["scenarios"] \
    if CORPUS else []


def printed(percent):
    return f"{percent or 0:.2f}"


@pytest.mark.parametrize("scenario", SCENARIOS, ids=[each["name"] for each in SCENARIOS])
def test_a_dmtracedump_scenario_comes_out_exactly(scenario):
    path = corpus(f"dmtrace-filters/{scenario['name']}Trace")
    expected = scenario["expected"]
    found = {(row["filter"], row["thread"]): row for row in
             rows(path, "filters", "--filters", corpus("dmtrace-filters/testFilters"))}
    threads = {name: thread for name, thread in expected["threads"].items() if thread["usecs"]}
    assert set(found) == {(name, thread) for name in expected["filters"] for thread in threads}

    for (name, thread), row in found.items():
        waits = expected["filters"][name]
        assert row["running_ns"] == threads[thread]["usecs"] * US
        assert printed(row["inside_percent"]) == threads[thread]["filter_pct"][name]
        assert row["total_waiting_ns"] == waits["total_waiting"] * US
        own = waits["breakdown"].get(thread, {})
        assert row["waiting_ns"] == own.get("waiting", 0) * US
        assert printed(row["waiting_percent"]) == own.get("waiting_pct", "0.00")
        assert printed(row["running_while_waiting_percent"]) == \
            own.get("executing_while_waiting_pct", "0.00")

    methods = {row["name"]: row for row in rows(path, "callers") if row["relation"] == "self"}
    assert {name: (row["self_running_ns"], row["running_ns"], row["calls"], row["recursive_calls"])
            for name, row in methods.items()} == \
        {name: (method["exclusive"] * US, method["inclusive"] * US, method["calls"],
                method["recursive_calls"]) for name, method in expected["methods"].items()}


@pytest.fixture
def capture(tmp_path):
    """While app is in "lock wait" from 2 to 8 ms, it runs for 2 ms and helper for all 6."""
    trace = TextTrace({1: "app", 2: "helper"})
    trace.switch(START, 0, "R", 1)
    trace.switch(START, 0, "R", 2, cpu=1)
    trace.block(START, START + MS, 1, "db.Cursor.next")
    trace.block(START + 2 * MS, START + 8 * MS, 1, "lock wait")
    trace.switch(START + 3 * MS, 1, "S", 0)
    trace.switch(START + 7 * MS, 0, "R", 1)
    trace.switch(START + 10 * MS, 1, "S", 0)
    trace.switch(START + 10 * MS, 2, "S", 0, cpu=1)
    return trace.save(tmp_path / "trace.txt")


@pytest.mark.parametrize("text", [
    "*DB\ndb.Cursor\n*Lock\n+lock wait\n",
    "*DB\rdb.Cursor\r*Lock\r+lock wait\r",
    "\ufeff# ours\r\n\r\n* DB\r\n  db.Cursor.next()\r\n\r\n*Lock\r\n+ lock wait, lock wait",
])
def test_filters_take_classes_methods_and_plain_names(capture, tmp_path, text):
    (tmp_path / "filters").write_bytes(text.encode())
    assert pick(rows(capture, "filters", "--filters", tmp_path / "filters"),
                "filter", "thread", "inside_ns", "waiting_ns", "running_while_waiting_ns") == [
        ("DB", "app", MS, None, None),
        ("Lock", "app", 2 * MS, 8 * MS, 2 * MS),
        ("Lock", "helper", 0, 0, 6 * MS)]


def test_filters_are_narrowed_by_time(capture, tmp_path):
    (tmp_path / "filters").write_text("*Lock\n+lock wait\n")
    assert pick(rows(capture, "filters", "--filters", tmp_path / "filters", "--since", "5ms"),
                "inside_ns", "running_while_waiting_ns") == [(MS, MS), (0, 3 * MS)]


@pytest.mark.parametrize("text, message", [
    ("draw\n", "filters:1: a key comes before the first filter"),
    ("*A\n\n+\n", "filters:3: a key has no name"),
    ("*A\nx,\n", "filters:2: a key has no name"),
    ("*\n", "filters:1: a filter has no name"),
    ("# nothing\n", "defines no filter"),
])
def test_a_bad_filter_file_is_refused_with_its_line(capture, tmp_path, text, message):
    (tmp_path / "filters").write_text(text)
    result = tracemark("report", capture, "--filters", tmp_path / "filters", status=1)
    assert message in result.stderr
