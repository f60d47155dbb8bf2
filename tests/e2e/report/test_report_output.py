"""Text, JSON and CSV: sorting, fitting the terminal, hostile names, losses and the live table."""
import contextlib
import json
import os
import pty
import select
import signal
import subprocess
import termios
import unicodedata

import pytest

from support.harness import FIXTURES, TRACEMARK, tracemark, tracemark_json
from support.reports import blocks, csv_rows, info, rows, text_report
from support.synthetic import MS, START, US, TextTrace, durations_trace, profile

STALLS = FIXTURES / "stalls.dat"
VIEWS = ["blocks", "threads", "frames", "tree", "tree --no-merge", "callers", "groups", "histogram",
         "spans", "spans --group-by thread", "counters", "counters --no-merge", "cpus"]
HOSTILE = ['say "hi"', "back\\slash", "a|b", "a,b", "two\nlines", "=cmd()", "@sum", "\x1b[2Jwipe",
           "\x9b1m", "right\u202eleft", "</script>", "tab\there"]


def display_width(line):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
               for c in line)


@pytest.mark.parametrize("view", VIEWS)
def test_every_format_has_the_same_rows(view):
    """Scripts get plain numbers, with no units to parse."""
    options = [STALLS, "--view", *view.split()]
    as_json, as_csv = tracemark_json("report", *options)["rows"], csv_rows(*options)
    assert 0 < len(as_json) == len(as_csv)
    for left, right in zip(as_json, as_csv):
        for key in (key for key in right if key.endswith("_ns")):
            assert right[key] == ("" if left[key] is None else str(int(left[key])))
    for columns in (40, 80):
        lines = text_report(*options, columns=columns).split("\n\n")[0].splitlines()
        assert len(lines) == 2 + len(as_json)
        assert max(map(display_width, lines)) <= columns


@pytest.mark.parametrize("view", ["blocks", "threads", "spans"])
def test_rows_sort_by_any_column_with_unknowns_last(view):
    keys = [key for key in rows(STALLS, view)[0] if "costs" not in key]
    for key, sign in zip(keys, "+-" * len(keys)):
        values = [row[key] for row in rows(STALLS, view, f"--sort={sign}{key}")]
        known = sorted((value for value in values if value is not None), reverse=sign == "-")
        assert values == known + [None] * (len(values) - len(known))


def test_rows_sort_by_a_cost(tmp_path):
    capture = durations_trace(tmp_path / "trace.txt", long=[9 * MS], missy=[MS])
    costs = profile(tmp_path / "callgrind.out", {"long": (900, 1), "missy": (100, 500)})
    for key, first in {"Ir": "long", "D1mr": "missy", "self_costs.L1m": "missy"}.items():
        assert rows(capture, "blocks", "--costs", costs, "--sort", key)[0]["name"] == first
    assert csv_rows(capture, "--costs", costs)[1]["costs.D1mr"] == "500"
    text = text_report(capture, "--costs", costs)
    assert "D1mr" in text and "simulated" in text


def test_the_top_of_a_long_listing_is_kept(tmp_path):
    path = durations_trace(tmp_path / "trace.txt", work=[i * 7919 % 10007 for i in range(10007)])
    report = tracemark_json("report", path, "--view", "spans", "--sort", "duration", "--top", 3)
    assert [row["duration_ns"] for row in report["rows"]] == [10006, 10005, 10004]
    assert report["omitted_rows"] == 10004
    assert text_report(path, "--view", "spans").count("\nwork ") == 10007


def test_columns_can_be_chosen():
    assert list(csv_rows(STALLS, "--columns", "name,p90")[0]) == ["name", "p90_ns"]
    assert text_report(STALLS, "--columns", "p90,name").split()[:2] == ["p90_ns", "block"]


@pytest.mark.parametrize("options, message", [
    (["--view", "flames"], "the views are"),
    (["--sort", "speed"], "the columns are name, count"),
    (["--view", "spans", "--group-by", "cpu"], "thread or text"),
    (["--view", "blocks", "--depth", 2], "the tree view does"),
    (["--view", "filters"], "--filters FILE"),
    (["--view", "histogram", "--buckets", 5000], "at most 200"),
    (["--since", "2s", "--until", "1s"], "is not before"),
    (["--live", "--view", "tree"], "blocks view"),
])
def test_misuse_is_explained_and_prints_no_table(options, message):
    result = tracemark("report", STALLS, *options, status=2)
    assert (message in result.stderr, result.stdout) == (True, "")


def test_an_output_file_is_named_for_its_format_and_survives_a_failure(tmp_path):
    output = tmp_path / "report.json"
    tracemark("report", STALLS, "-o", output)
    tracemark("report", STALLS, "-o", output, "--sort", "speed", status=2)
    assert json.loads(output.read_text())["rows"] == rows(STALLS)


def test_a_full_disk_is_a_failure():
    assert "No space" in tracemark("report", STALLS, "-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize("columns", [30, 61, 80])
def test_wide_and_long_names_fit_and_line_up(tmp_path, columns):
    names = ["描画" * 40, "e\u0301" * 9, "x" * 300, "a"]
    path = durations_trace(tmp_path / "trace.txt", **dict.fromkeys(names, [MS]))
    table, notes = text_report(path, columns=columns).split("\n\n")
    assert len({display_width(line) for line in table.splitlines()}) == 1
    assert max(map(display_width, (table + "\n" + notes).splitlines())) <= columns


def test_names_are_not_cut_in_a_pipe(tmp_path):
    path = durations_trace(tmp_path / "trace.txt", **{"x" * 300: [MS]})
    assert "x" * 300 in tracemark("report", path, env={"COLUMNS": ""}).stdout


@pytest.mark.parametrize("view", ["blocks", "tree", "spans", "callers"])
def test_hostile_names_stay_text(tmp_path, view):
    """Quotes and control bytes in a name must not make an export unloadable."""
    path = tmp_path / "trace.json"
    path.write_text(json.dumps([{"ph": "X", "name": name, "ts": 10 * i, "dur": 5, "pid": 1}
                                for i, name in enumerate(HOSTILE)]))
    assert {row["name"] for row in rows(path, view)} == set(HOSTILE)
    in_csv = {row["name"] for row in csv_rows(path, "--view", view)}
    assert in_csv - set(HOSTILE) == \
        {"'=cmd()", "'@sum", "\\x1b[2Jwipe", "\\u009b1m", "right\\u202eleft"}
    assert len(in_csv) == len(HOSTILE)
    text = text_report(path, "--view", view)
    assert len(text.split("\n\n")[0].splitlines()) == 2 + len(HOSTILE)
    assert all(c.isprintable() for c in text.replace("\n", ""))


def test_broken_utf8_comes_out_valid(tmp_path):
    path = durations_trace(tmp_path / "trace.txt", **{"bad\udcff cut\udce6\udc8f": [US]})
    for form in ("text", "json", "csv"):
        assert "bad" in tracemark("report", path, "--format", form, text=False).stdout.decode()
    assert list(blocks(path))[0].startswith("bad\ufffd cut\ufffd")


@pytest.mark.parametrize("view", ["blocks", "messages", "cpus"])
def test_lost_events_appear_in_every_report(view):
    path = FIXTURES / "two-instances-overrun.dat"
    report = tracemark_json("report", path, "--view", view)
    assert report["lost_events"] == info(path)["lost_events"] > 0
    assert any("lost" in note for note in report["notes"])
    assert "lost" in text_report(path, "--view", view)
    assert "lost" in tracemark("report", path, "--view", view, "--format", "csv").stderr


def test_blocks_that_arrive_late_are_counted_once(tmp_path):
    """The first pass hopes for events in order, and has to start again."""
    trace = TextTrace({1: "app"})
    trace.block(START + MS, START + 2 * MS, 1, "inner")
    trace.marker(START + 5 * MS, 1, f"outer (lduration=-{5 * MS})")
    found = blocks(trace.save(tmp_path / "trace.txt"))
    assert (found["inner"]["count"], found["outer"]["self_ns"]) == (1, 4 * MS)


def test_the_live_table_is_redrawn_in_place_and_ends_complete(tmp_path):
    tracemark("convert", STALLS, "-o", tmp_path / "whole.tmk")
    recording = (tmp_path / "whole.tmk").read_bytes()
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with subprocess.Popen([TRACEMARK, "report", "--live", "-"], stdin=subprocess.PIPE,
                          stdout=terminal, env={**os.environ, "COLUMNS": "80"}) as report:
        os.close(terminal)
        report.stdin.write(recording[:-1])
        report.stdin.flush()
        shown = b""
        with contextlib.closing(report.stdin):
            while b"physics" not in shown:
                assert select.select([screen], [], [], 60)[0], "nothing was drawn"
                shown += os.read(screen, 4096)
            report.send_signal(signal.SIGINT)
            report.stdin.write(recording[-1:])
        with contextlib.suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert report.returncode == 0
    assert shown.decode().split("\x1b[J")[-1].replace("\r", "") == text_report(STALLS)
