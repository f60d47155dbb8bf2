"""The grammar of docs/markers.md: what the library writes, and how any capture of it is read."""
import re

import pytest

from support.ftrace import as_top_level
from support.programs import program
from support.reports import counts, info, messages, paths, perfetto_query, rows
from support.synthetic import TextTrace

SECOND = 10**9


def written(*scenario):
    """The markers of a program that another tool records, without its pid, and their capture."""
    _, trace = as_top_level(f"{program('marked')} " + " ".join(scenario), env={"TRACEMARK": "on"})
    return [f"{letter}|{rest}" for letter, rest in
            re.findall(r"-(?:\d+) .* tracing_mark_write: (.)\|\d+\|(.*)", trace.decode())], trace


def capture(tmp_path, *markers):
    """One marker a second, from second 1 on."""
    trace = TextTrace({7: "app"})
    for second, text in enumerate(markers, 1):
        trace.marker(second * SECOND, 7, text)
    return trace.save(tmp_path / "trace.txt")


def spans(path, name):
    return [(row["start_ns"], row["duration_ns"], row["text"])
            for row in rows(path, "spans", "--block", name)]


def test_each_macro_writes_its_line():
    markers, _ = written("basics")
    assert [line for line in markers if "tm:site" not in line] == [
        "I|tm:frame", "B|draw", "B|cull", "B|mesh 3 of trees|tm:mesh %d of %s",
        "E|tm:mesh %d of %s", "E|tm:cull", "E|tm:draw",
        "B|upload", "B|part 7|tm:part %u", "E|tm:part %u", "E|tm:upload",
        "S|request|-2", "F|request|-2", "C|triangles|-5000000000",
        "I|Entering level 2", "I|tm:frame"]
    assert re.fullmatch(r"I\|tm:site\|\d+\|draw\|draw\|.*/marked\.c", markers[1])


def test_a_site_is_declared_once():
    markers, _ = written("status", "3")
    assert sum("tm:site" in line for line in markers) == 6


def test_odd_names_are_escaped():
    markers, _ = written("names", "'a|b '")
    assert markers == [
        r"I|tm:site|1|a\x7cb\x20|names|a\x7cb\x0a.c", r"B|a\x7cb\x20|tm:a\x7cb\x20",
        r"E|tm:a\x7cb\x20", r"S|tm:a\x7cb\x20|1", r"F|tm:a\x7cb\x20|1", r"C|tm:a\x7cb\x20|5",
        r"B|a\x7cb\x20|tm:formatted", "E|tm:formatted", r"I|tm:message a\x7cb\x20"]


@pytest.mark.parametrize("scenario", [["names", "x" * 3000], ["names", "'" + "|" * 3000 + "'"],
                                      ["biggest_ext"]], ids=["letters", "bars", "ext"])
def test_no_marker_is_long_enough_for_the_kernel_to_cut(scenario):
    _, trace = written(*scenario)
    assert 1000 < max(map(len, re.findall(b"tracing_mark_write: (.*)", trace))) <= 1023


def test_the_biggest_extension_record_keeps_its_words():
    (marker,), _ = written("biggest_ext")
    words = ",".join(["f" + "_" * 10] * 72)
    assert marker.startswith(f"I|tm:probe|1|{words}|4|name|function|file.c|xxx")


def test_another_tools_capture_reads_the_same(tmp_path):
    (tmp_path / "trace.txt").write_bytes(written("basics")[1])
    assert paths(tmp_path / "trace.txt") >= {"draw/cull/mesh %d of %s", "upload/part %u"}
    assert messages(tmp_path / "trace.txt") == ["Entering level 2"]


@pytest.mark.once
def test_perfetto_reads_the_markers_as_atrace(tmp_path):
    path = tmp_path / "trace.txt"
    path.write_bytes(written("basics")[1] + written("names", "'a|b'")[1])
    assert perfetto_query(path, "select name from stats where severity = 'error' and value") == []
    slices = perfetto_query(path, "select name, dur from slice")
    assert {row["name"] for row in slices} >= {"draw", "cull", "request", "Entering level 2"}
    assert all(int(row["dur"]) >= 0 for row in slices)


def test_end_closes_the_block_that_it_names(tmp_path):
    path = capture(tmp_path, "B|7|outer", "B|7|inner", "E|7|tm:outer", "B|7|plain", "E|7")
    assert counts(path) == {"outer": (1, 0), "inner": (0, 1), "plain": (1, 0)}


def test_plain_atrace_is_never_unescaped(tmp_path):
    path = capture(tmp_path, "I|7|tm:site|3|aA|f|f.c", "B|7|aA", "E|7", r"B|7|a\x41", "E|7",
                   "B|7|a|b", "E|7|tm")
    assert counts(path) == dict.fromkeys(["aA", r"a\x41", "a|b"], (1, 0))


def test_blanks_that_an_editor_added_change_nothing(tmp_path):
    path = capture(tmp_path, "I|7|tm:site|3|a|f|f.c  ", "B|7|a  ", "B|7|b 1|tm:b %d\t",
                   "E|7|tm:b %d ", "E|7|tm:a  ")
    assert counts(path) == {"a": (1, 0), "b %d": (1, 0)}


def test_a_site_belongs_to_its_process(tmp_path):
    path = capture(tmp_path, "I|7|tm:site|3|a|f|f.c", "B|7|a", "E|7", "B|8|a", "E|8",
                   "I|7|tm:site|4|a|f|f.c", "B|7|a", "E|7")
    assert [row["line"] for row in rows(path, "spans", "--block", "a")] == [3, None, 4]


def test_late_span_starts_when_it_says_if_the_clocks_agree(tmp_path):
    start = "tPmk0"  # 500,000,000 in base 64
    path = capture(tmp_path, f"I|7|tm:span|{start}|400000000|a %d|a 1", "I|7|x", "I|7|x",
                   f"I|7|tm:span|{start}|400000000|a %d")
    assert spans(path, "a*") == [(500_000_000, 400_000_000, "a 1"),
                                 (3_600_000_000, 400_000_000, "a %d")]


def test_edges_that_were_not_seen_make_incomplete_blocks(tmp_path):
    path = capture(tmp_path, "I|7|tm:open|a", "E|7|tm:a", "B|7|b", "I|7|tm:close|")
    assert counts(path) == {"a": (0, 1), "b": (0, 1)}


def test_markers_of_a_later_version_and_damaged_ones_are_messages(tmp_path):
    odd = ["tm:future|1", "tm:span|!|1|a", "tm:span|0|99999999999999999999|a", "tm:site|x",
           "tm:probe|1|1,,2", "tm:probe|999|1", "tm:probe|1|" + "_" * 11, "tm:probe|1|" + "1," * 73]
    path = capture(tmp_path, *(f"I|7|{text}" for text in odd))
    assert messages(path) == odd
    assert info(path)["events"] == len(odd)
