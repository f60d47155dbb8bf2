"""Reading Chrome's trace event format."""
import json

import pytest

from support.harness import EXPECTED, FIXTURES, corpus, corpus_names, tracemark
from support.reports import blocks, info, perfetto_query, rows
from support.synthetic import TextTrace
from support.text_variants import each_variant


def event(phase, ts, name, pid=1, tid=1, **more):
    return {"ph": phase, "ts": ts, "name": name, "pid": pid, "tid": tid, **more}


EVENTS = [event("X", 12, "child", dur=3), event("B", 10, "parent"), event("E", 20, "ignored"),
          event("M", 0, "thread_name", args={"name": "ui"}), event("i", 11, "hello"),
          event("C", 11, "heap", args={"used": 1.5, "free": 2}), event("s", 11, "flow", id=1)]
LINES = ",\n".join(json.dumps(record) for record in EVENTS)
FORMS = {"object": f'{{"metadata": {{"a": [1, {{}}]}}, "traceEvents": [\n{LINES}\n]}}\n',
         "array": f"[\n{LINES}\n]\n", "unterminated": f"[\n{LINES}", "last-comma": f"[{LINES},\n",
         "comma-then-bracket": f"[{LINES},\n]\n", "empty-last": f"[{LINES},\n{{}}]"}


@pytest.fixture
def save(save):
    """Takes what is to become JSON too."""
    return lambda data: save(data if isinstance(data, (str, bytes)) else json.dumps(data))


def times(path):
    return {name: (row["total_ns"], row["self_ns"]) for name, row in blocks(path).items()}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS.keys())
def test_every_form_reads_whole(save, text):
    assert times(save(text)) == {"parent": (10000, 7000), "child": (3000, 3000)}
    facts = info(save(text))
    assert (facts["events"], facts["truncated"], facts["warnings"]) == (len(EVENTS), False, [])


@each_variant
def test_text_variants_read_the_same(save, variant):
    assert times(save(variant(FORMS["object"].encode()))) == times(save(FORMS["object"]))


def test_names_messages_and_counters(save):
    path = save(EVENTS)
    assert [row["name"] for row in rows(path, "threads")] == ["ui"]
    assert [row["text"] for row in rows(path, "messages")] == ["hello"]
    assert {row["name"] for row in rows(path, "counters")} == {"heap used", "heap free"}


def test_decimal_microseconds_are_exact(save):
    path = save('[{"ph":"X","name":"a","pid":1,"tid":1,"ts":1700000000000000.001,"dur":1.5e-2},'
                '{"ph":"X","name":"b","pid":1,"tid":1,"ts":"1700000000000001","dur":0.0026}]')
    assert info(path)["first_ns"] == 1700000000000000001
    assert times(path) == {"a": (15, 15), "b": (3, 3)}


@pytest.mark.parametrize("tid", [7, 0, "stream 1"])
def test_one_tid_in_two_processes_is_two_threads(save, tid):
    path = save([event("B", 0, "a", 1, tid), event("B", 1, "b", 2, tid),
                 event("E", 5, "a", 1, tid), event("E", 9, "b", 2, tid)])
    assert times(path) == {"a": (5000, 5000), "b": (8000, 8000)}
    assert sorted(row["pid"] for row in rows(path, "threads")) == [1, 2]


def test_of_a_pair_and_a_whole_span_that_start_together_the_longer_is_outside(save):
    path = save([event("B", 0, "a"), event("X", 0, "b", dur=8), event("B", 0, "c"),
                 event("X", 0, "d", dur=1), event("E", 3, "c"), event("E", 9, "a"),
                 event("B", 9, "open"), event("X", 10, "e", dur=1)])
    assert times(path) == {"a": (9000, 1000), "b": (8000, 5000), "c": (3000, 2000),
                           "d": (1000, 1000), "open": (2000, 1000), "e": (1000, 1000)}


def test_edges_out_of_order_pair_by_time(save):
    path = save([event("B", 0, "a"), event("E", 9, "a"), event("E", 5, "b"), event("B", 3, "b"),
                 event("X", 6, "c", dur=1)])
    assert times(path) == {"a": (9000, 6000), "b": (2000, 2000), "c": (1000, 1000)}


def test_async_spans_pair_by_id(save):
    path = save([event("b", 0, "get", id="0xa"), event("b", 3, "get", id="0xb"),
                 event("e", 5, "get", tid=2, id="0xa"), event("e", 7, "", id="0xb"),
                 event("S", 0, "old", id=1), event("S", 1, "old", pid=2, id=1),
                 event("F", 2, "old", id=1), event("F", 9, "old", pid=2, id=1)])
    assert {name: (row["count"], row["complete_ns"], row["max_ns"])
            for name, row in blocks(path).items()} == {"get": (2, 9000, 5000),
                                                       "old": (2, 10000, 8000)}


def test_unusable_events_are_counted(save):
    facts = info(save([event("X", 1, "a", dur=1), event("B", "soon", "b"),
                       event("X", 1, "c", dur=-5)]))
    assert "2 of its events could not be read; the first is number 2" in facts["warnings"][0]


@pytest.mark.parametrize("text", [FORMS["object"][:-3], FORMS["array"][:-12],
                                  FORMS["array"].replace('"flow"', "flow")],
                         ids=["object", "event", "malformed"])
def test_damage_keeps_the_events_before_it(save, text):
    assert info(save(text))["truncated"]
    assert times(save(text))["parent"] == (10000, 7000)


def test_other_json_is_refused(save):
    assert "traceEvents" in tracemark("info", save({"ph": 7.0}), status=1).stderr


def test_kernel_text_of_any_size_gives_thread_states(save, tmp_path):
    kernel = TextTrace({1: 'ui "é'})
    for start in range(0, 50_000_000, 10_000):
        kernel.switch(start, 0, "R", 1)
        kernel.switch(start + 4000, 1, "R", 0)
    text = kernel.save(tmp_path / "kernel.txt").read_text()
    assert len(text) > 1 << 20
    path = save({"systemTraceEvents": text, "traceEvents": [event("X", 0, "a", dur=40_000)]})
    assert (blocks(path)["a"]["running_ns"], blocks(path)["a"]["runnable_ns"]) == \
        (16_000_000, 24_000_000)


@pytest.mark.parametrize("name", ["stalls.dat", "gpuvis-markers.dat"])
def test_our_own_export_reads_back_the_same(tmp_path, name):
    tracemark("convert", FIXTURES / name, "-o", tmp_path / "t.json")
    assert blocks(tmp_path / "t.json") == blocks(FIXTURES / name)


@pytest.mark.parametrize("name", corpus_names("chrome-json/"))
def test_public_captures(name):
    path, expected = corpus(name), EXPECTED[name]
    facts = info(path)
    assert (facts["events"], facts["events_by_type"]) == (expected["events"], expected["by_phase"])
    assert not facts["truncated"]
    found = blocks(path)
    assert sum(row["count"] for row in found.values()) == \
        expected["complete_slices"] + expected["by_phase"].get("F", 0)
    for top in expected["top_by_duration"]:
        assert (found[top["name"]]["count"], found[top["name"]]["complete_ns"]) == \
            (top["count"], top["total_us"] * 1000)


@pytest.mark.parametrize("more", [[], [event("X", 200, "later", dur=1)]], ids=["edges", "mixed"])
def test_an_end_that_names_no_open_block_closes_none(save, more):
    """As uftrace writes a preemption. Perfetto gives the same lengths."""
    found = blocks(save([event("B", 0, "main"), event("B", 10, "work"),
                         event("E", 20, "linux:schedule"), event("E", 50, "work"),
                         event("E", 100, "main"), *more]))
    assert (found["main"]["total_ns"], found["work"]["total_ns"]) == (100_000, 40_000)
    assert (found["linux:schedule"]["count"], found["linux:schedule"]["incomplete"]) == (0, 1)


@pytest.mark.parametrize("more", [[], [event("X", 200, "later", dur=1)]], ids=["edges", "mixed"])
def test_a_missing_end_spoils_no_other_block(save, more):
    found = blocks(save([event("B", 0, "main"), event("B", 1, "a"), event("E", 2, "a"),
                         event("B", 10, "thrown"), event("E", 100, "main"), *more]))
    assert (found["main"]["count"], found["main"]["total_ns"]) == (1, 100_000)
    assert (found["thrown"]["incomplete"], found["thrown"]["total_ns"]) == (1, 90_000)


def test_names_of_ends_do_not_matter_where_begins_and_ends_balance(save):
    path = save([event("B", 0, "a"), event("B", 1, "b"), event("E", 2, "b"),
                 event("E", 9, "a done")])
    assert times(path) == {"a": (9000, 8000), "b": (1000, 1000)}


def test_nameless_ends_close_nested_async_spans_from_the_inside(save):
    path = save([event("b", 0, "load", id=1), event("b", 2, "parse", id=1),
                 event("e", 5, "", id=1), event("e", 9, "", id=1)])
    assert {name: row["complete_ns"] for name, row in blocks(path).items()} == \
        {"load": 9000, "parse": 3000}


def test_no_exported_end_has_the_time_of_its_begin(tmp_path):
    """speedscope would take that end first, and never close the block or the one around it."""
    trace = TextTrace({1: "app"})
    trace.begin(1000, 1, "outer")
    trace.block(1000, 1000, 1, "tiny")
    trace.end(5000, 1)
    trace.block(9000, 9900, 1, "later")
    path, copy = trace.save(tmp_path / "trace.txt"), tmp_path / "copy.json"
    tracemark("convert", path, "-o", copy)
    assert [(each["ph"], each["name"]) for each in json.loads(copy.read_text())["traceEvents"]
            if each["ph"] != "M"] == \
        [("B", "outer"), ("i", "tiny"), ("E", "outer"), ("B", "later"), ("E", "later")]
    assert rows(copy, "tree") == rows(path, "tree")
    assert perfetto_query(copy, "select depth, dur from slice where name = 'tiny'") == \
        [{"depth": "1", "dur": "0"}]
