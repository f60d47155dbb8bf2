"""Every view of a block, and the page, adds its spans up in the same way."""
from bisect import bisect_right
from collections import Counter

import pytest

from support.harness import tracemark
from support.reports import blocks, data_of, pick, rows
from support.synthetic import MS, TextTrace

FIGURES = "count", "incomplete", "total_ns", "self_ns", "running_ns", "blocked_ns"


@pytest.fixture
def capture(tmp_path):
    """Four spans of "outer": a plain one, one with a child, one that sleeps, and an open one."""
    trace = TextTrace({7: "app"})
    trace.switch(0, 0, "R", 7)
    trace.block(1 * MS, 3 * MS, 7, "outer")
    trace.block(10 * MS, 20 * MS, 7, "outer")
    trace.block(11 * MS, 18 * MS, 7, "inner")
    trace.block(30 * MS, 36 * MS, 7, "outer")
    trace.switch(31 * MS, 7, "S", 0)
    trace.wake(35 * MS, 0, 7)
    trace.switch(35 * MS, 0, "R", 7)
    trace.begin(40 * MS, 7, "outer")
    trace.switch(41 * MS, 7, "S", 0)
    return trace.save(tmp_path / "t.txt")


@pytest.mark.parametrize("view", [["blocks"], ["tree"], ["spans", "--group-by", "thread"]])
def test_sums_by_name_by_path_and_by_thread_agree(capture, view):
    longest = rows(capture, *view)[:1]
    assert pick(longest, *FIGURES) == [(3, 1, 19 * MS, 12 * MS, 15 * MS, 4 * MS)]


def test_self_percentiles_include_the_spans_before_the_first_child(capture):
    outer = blocks(capture)["outer"]
    assert pick([outer], "p50_ns", "max_ns", "self_p50_ns", "self_max_ns", "self_running_ns") == \
        [(6 * MS, 10 * MS, 3 * MS, 6 * MS, 8 * MS)]


def test_the_page_charts_the_complete_spans(capture, tmp_path):
    tracemark("report", capture, "--format", "html", "-o", tmp_path / "page.html")
    data = data_of(tmp_path / "page.html")
    assert [(block["name"], sum(block["counts"]), [each[2] for each in block["slowest"]])
            for block in data["blocks"]] == \
        [("outer", 3, [10 * MS, 6 * MS, 2 * MS]), ("inner", 1, [7 * MS])]


@pytest.mark.once
def test_self_durations_do_not_cost_the_page_its_exact_histograms(tmp_path):
    """The durations are within the limit of 2**20 exact values, and twice as many are not."""
    depth, origin_ns = 18, 10**12
    durations = [100_000 + index for index in range(32_000)]
    line = "app-7 [000] .... {}.{:09}: tracing_mark_write: {}\n".format
    with open(tmp_path / "t.txt", "w") as out:
        for index, ns in enumerate(durations):
            start = divmod(origin_ns + index * MS, 10**9)
            end = divmod(origin_ns + index * MS + ns, 10**9)
            out.writelines(line(*start, f"B|7|level{level}") for level in range(depth))
            out.write(line(*end, "E|7") * depth)
    tracemark("report", tmp_path / "t.txt", "--format", "html", "-o", tmp_path / "page.html")
    charted = data_of(tmp_path / "page.html")["blocks"]
    assert len(charted) == depth
    for block in charted:
        exact = Counter(bisect_right(block["edges_ns"][1:-1], ns) for ns in durations)
        assert block["counts"] == [exact[index] for index in range(len(block["counts"]))]
