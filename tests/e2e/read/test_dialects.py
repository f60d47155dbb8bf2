"""Markers that other tools write: Android's atrace and gpuvis's."""
import pytest

from support.harness import FIXTURES
from support.reports import blocks, rows
from support.synthetic import TextTrace

US = 1000


@pytest.fixture
def marked(tmp_path):
    """Saves markers, given as (microseconds, text) or (microseconds, text, tid)."""
    def save(*markers):
        trace = TextTrace({10: "app", 11: "worker"})
        for us, text, *tid in markers:
            trace.marker(us * US, *(tid or [10]), text)
        return trace.save(tmp_path / "trace")
    return save


def spans(path):
    found = [(row["start_ns"] / US, row["duration_ns"] / US, row["name"], row["tid"])
             for row in rows(path, "spans", "--block", "*") if row["complete"]]
    return sorted(found)


def messages(path):
    return [row["text"] for row in rows(path, "messages")]


def paths(path):
    return {tuple(row["path"]): row["count"] for row in rows(path, "tree")}


def test_any_end_closes_the_innermost_block(marked):
    path = marked((1, "B|10|a|b"), (2, "B|10|inner"), (3, "B|0|third"),
                  (4, "E"), (5, "E|10|whatever"), (6, "E|"))
    assert spans(path) == [(1, 5, "a|b", 10), (2, 3, "inner", 10), (3, 1, "third", 10)]


@pytest.mark.parametrize("text", ["Entering idle", "E 10", "Begin|10|x", "B|x|name", "C|10|name",
                                  "C|10|name|many", "S|10|name", "score=0", "woke tid=11 up",
                                  "read (offset=4096)", "duration=long", "total_duration=5"])
def test_other_text_is_a_message(marked, text):
    path = marked((1, "B|10|block"), (2, text), (5, "E|10"))
    assert messages(path) == [text]
    assert spans(path) == [(1, 4, "block", 10)]


def test_async_spans_overlap_and_cross_threads(marked):
    """Paired as on a stack, spans 0-5 and 3-7 would come out as 0-7 and 3-5."""
    path = marked((10, "S|10|load|1"), (13, "S|10|load|-2"), (14, "F|99|load|1"),
                  (15, "F|10|load|1", 11), (17, "F|10|load|-2"))
    assert spans(path) == [(10, 5, "load", 10), (13, 4, "load", 10)]


def test_spans_on_a_track_end_with_or_without_their_name(marked):
    path = marked((1, "G|10|io|read|1"), (2, "G|10|net|send|1"), (4, "H|10|io|1"),
                  (7, "H|10|net|send|1"))
    assert spans(path) == [(1, 3, "read", 10), (2, 5, "send", 10)]
    assert {row["track"] for row in rows(path, "spans", "--block", "*")} == {"io", "net"}


def test_instants_are_messages(marked):
    assert messages(marked((1, "I|10|hit|miss"), (2, "N|10|track|tick"))) == ["hit|miss", "tick"]


def test_counters(marked):
    path = marked((1, "C|10|big|9007199254740993"), (2, "C|10|a|b|-3|category"), (3, "C|10|r|0.5"))
    assert {row["name"]: row["last"] for row in rows(path, "counters")} == \
        {"big": pytest.approx(9007199254740993), "a|b": -3, "r": 0.5}


def test_the_pid_in_a_marker_yields_to_the_kernel(tmp_path):
    """A process in a container writes its namespace's pid, and must not show under two."""
    path = tmp_path / "trace"
    path.write_text("a-500 (500) [000] 1.0: tracing_mark_write: B|1|x\n"
                    "b-601 (600) [001] 1.0: tracing_mark_write: B|1|x\n"
                    "c-701 (---) [002] 1.0: tracing_mark_write: B|700|x\n")
    assert {row["tid"]: row["pid"] for row in rows(path, "threads")} == \
        {500: 500, 601: 600, 701: 700}


@pytest.mark.parametrize("sync", ["parent_ts={}.5", "realtime_ts={}500"])
def test_clock_sync_markers_put_two_captures_on_one_clock(tmp_path, sync):
    for name, start, clock in (("first", 10, 1000), ("second", 70, 1002)):
        trace = TextTrace({10: "app"})
        trace.marker(start * 10**9, 10, "trace_event_clock_sync: " + sync.format(clock))
        trace.marker(start * 10**9 + 5, 10, name)
        trace.save(tmp_path / name)
    first, second = rows(tmp_path / "first", "messages", tmp_path / "second")
    assert (second["text"], second["time_ns"] - first["time_ns"]) == ("second", 2 * 10**9)


@pytest.mark.parametrize("text, span", [
    ("draw (lduration=-3000)", (97, 3, "draw", 10)),
    ("draw (lduration=3000)", (100, 3, "draw", 10)),
    ("draw (duration=-0.002500)", (97.5, 2.5, "draw", 10)),
    ("DURATION=.004 draw", (100, 4, "draw", 10)),
    ("draw (duration=0.001 offset=-5000) twice", (95, 1, "draw twice", 10)),
    ("draw (lod=2, lduration=-1000, tid=11)", (99, 1, "draw (lod=2)", 11)),
    ("draw (ltime=50000)\t(lduration=2000)", (50, 2, "draw", 10)),
    ("draw (dtime=7000 lduration=-2000)", (105, 2, "draw", 10)),
])
def test_gpuvis_tokens_place_a_block(marked, text, span):
    assert spans(marked((100, text))) == [span]


def test_gpuvis_tokens_place_a_message(marked):
    message, = rows(marked((100, "vsync (dtime=-4000 tid=11)")), "messages")
    assert (message["time_ns"], message["tid"], message["text"]) == (96 * US, 11, "vsync")


def test_gpuvis_contexts_pair_by_thread_and_number(marked):
    path = marked((1, "up (begin_ctx=1)"), (2, "down (begin_ctx=1)", 11), (3, "done (end_ctx=1)"),
                  (4, "up (begin_ctx=1)"), (6, "(end_ctx=1)", 11), (9, "up (end_ctx=1)"),
                  (10, "far (begin_gctx=1)"), (12, "(end_gctx=1)", 11),
                  (30, "late (end_ctx=2)"), (31, "late (begin_ctx=2 ltime=20000)"))
    assert spans(path) == [(1, 2, "up", 10), (2, 4, "down", 11), (4, 5, "up", 10),
                           (10, 2, "far", 10), (20, 10, "late", 10)]


@pytest.mark.parametrize("parent_end, parent", [(2100, (1000, 1091)), (2000, (1000, 1000))])
def test_a_gpuvis_parent_that_seems_to_start_late_still_nests(marked, parent_end, parent):
    """It is moved back, and grows only where it would then end before its last child."""
    path = marked((1500, "first (lduration=-500000)"), (2000, "last (lduration=-400000)"),
                  (parent_end, f"parent (lduration=-{(parent_end - 1009) * US})"))
    assert paths(path) == {("parent",): 1, ("parent", "first"): 1, ("parent", "last"): 1}
    assert (*parent, "parent", 10) in spans(path)


@pytest.mark.parametrize("second", ["lduration=-4000000", "duration=-4"])
def test_gpuvis_blocks_that_overlap_keep_their_times(marked, second):
    path = marked((6000, "a (lduration=-5000000)"), (8000, f"b ({second})"))
    assert spans(path) == [(1000, 5000, "a", 10), (4000, 4000, "b", 10)]
    assert paths(path) == {("a",): 1, ("b",): 1}


@pytest.mark.parametrize("name", ["gpuvis-markers.dat", "gpuvis-markers.txt"])
def test_a_program_built_with_the_gpuvis_header(name):
    found, tree = blocks(FIXTURES / name), paths(FIXTURES / name)
    assert {block["count"] for block in found.values()} == {10} and len(found) == 7
    assert (found["just ended"]["total_ns"], found["starts now"]["total_ns"]) == (2500000, 1000000)
    assert [tree["frame", f"mesh {mesh}"] for mesh in range(3)] == [10, 10, 10]
    assert messages(FIXTURES / name) == [f"Entering idle, score={score}" for score in range(10)]
