"""Perfetto, Chrome JSON, folded stacks and Graphviz, each judged by a tool that reads it."""
import json
import os
import xml.etree.ElementTree as ElementTree

import pytest

from support.harness import FIXTURES, corpus, corpus_names, need_program, run, tracemark
from support.record import detailed_recording
from support.reports import blocks, perfetto_query, rows
from support.synthetic import TextTrace

STALLS = FIXTURES / "stalls.dat"
MS = 1_000_000
START = 1000 * MS
TIMELINES = ["perfetto", "chrome"]
AWKWARD_NAMES = ['say "hi"', "back\\slash", "a|b,c;d", "=1+1", "\x1b[31mred", "<b>&amp;{x}",
                 "caf\u00e9", "bad \udcff byte", "cut \udce2\udc82"]

# Starting trace_processor takes seconds, so by default it sees only the hardest captures.
JUDGED_CAPTURES = (corpus_names("trace-dat/", "ftrace-text/", "guest/", "android-method/",
                                "chrome-json/") if os.environ.get("TRACEMARK_JUDGE_ALL") else
                   corpus_names("trace-dat/amdgpu-steamvr.dat"))

FROM_SLICES = "from slice s join track t on t.id = s.track_id"
QUESTIONS = {
    "errors": "select name, value from stats "
              "where value > 0 and severity in ('error', 'data_loss')",
    "blocks": "select name, json_array(count(*), sum(dur)) from slice "
              "where category in ('block', 'gpu_zone') and dur >= 0 "
              "and extract_arg(arg_set_id, 'PREFIX.unfinished') is null "
              "and extract_arg(arg_set_id, 'PREFIX.begin_unseen') is null group by 1",
    "on_cpu": "select tid, sum(dur) from sched join thread using (utid) "
              "where dur > 0 and tid > 0 group by 1",
    "jobs": "select 'all', json_array(count(*), sum(dur)) from slice "
            "where category = 'tracemark.gpu_job' "
            "and extract_arg(arg_set_id, 'PREFIX.start_inferred') group by 1",
    "flows": "select a.name || ' -> ' || b.name, count(*) from flow "
             "join slice a on a.id = slice_out join slice b on b.id = slice_in group by 1",
    "categories": "select category, count(*) from slice group by 1",
}


def export(source, tmp_path, to, *options):
    output = tmp_path / f"exported.{to}"
    tracemark("convert", source, "-o", output, "--to", to, *options)
    return output


def ask(exported, **more):
    """Puts all questions, each a query for keys and values, to trace_processor in one call."""
    is_chrome = exported.suffix == ".chrome"
    questions = {**QUESTIONS, **more}
    parts = [f"q_{topic}(k, v) as ({sql})" for topic, sql in questions.items()]
    union = " union all ".join(f"select '{topic}' as topic, hex(k) as k, v || '' as v "
                               f"from q_{topic}" for topic in questions)
    sql = f"with {', '.join(parts)} {union}".replace("PREFIX", "args" if is_chrome else "debug")
    answers = {"is_chrome": is_chrome, **{topic: {} for topic in questions}}
    for row in perfetto_query(exported, sql):
        answers[row["topic"]][bytes.fromhex(row["k"]).decode()] = json.loads(row["v"])
    return answers


def assert_agrees_with_report(source, answers):
    assert answers["errors"] == {}
    assert answers["blocks"] == {name: [row["count"], row["complete_ns"]]
                                 for name, row in blocks(source).items() if row["count"]}
    threads = [row for row in rows(source, "threads") if row["running_ns"] is not None]
    assert set(answers["on_cpu"]) <= {str(row["tid"]) for row in threads}
    for row in threads:
        # Perfetto parses the ftrace text in Chrome JSON as doubles, which can cost a nanosecond.
        rounding = row["switches"] if answers["is_chrome"] else 0
        assert answers["on_cpu"].get(str(row["tid"]), 0) == pytest.approx(
            row["running_ns"], abs=rounding, rel=0)


@pytest.mark.once
@pytest.mark.parametrize("to", TIMELINES)
def test_trace_dat_reaches_perfetto_with_its_slices_states_and_jobs(tmp_path, to):
    """Perfetto cannot import trace.dat itself."""
    answers = ask(
        export(STALLS, tmp_path, to),
        states="select state, sum(dur) from thread_state join thread using (utid) "
               "where name = 'render' and dur > 0 group by 1",
        counters="select name, json_array(count(*), max(value)) from counter "
                 "join counter_track t on t.id = track_id where name like 'frame%' group by 1",
        frames="select name, dur from slice where name = 'frame 40'")

    assert_agrees_with_report(STALLS, answers)
    render = next(row for row in rows(STALLS, "threads") if row["name"] == "render")
    assert answers["states"]["Running"] == render["running_ns"]
    assert answers["states"]["R"] == pytest.approx(render["runnable_ns"], rel=0.01)
    assert answers["jobs"]["all"] == [240, rows(STALLS, "gpu")[0]["busy_ns"]]
    assert answers["flows"] == {"draw -> job from draw": 240}
    assert list(answers["counters"].values()) == [[120, 119]]
    assert answers["frames"] == {"frame 40": rows(STALLS, "frames")[40]["duration_ns"]}


@pytest.mark.once
@pytest.mark.parametrize("name", JUDGED_CAPTURES)
@pytest.mark.parametrize("to", TIMELINES if os.environ.get("TRACEMARK_JUDGE_ALL") else ["perfetto"])
def test_public_capture_agrees_with_report(tmp_path, name, to):
    assert_agrees_with_report(corpus(name), ask(export(corpus(name), tmp_path, to)))


def awkward_trace(path):
    trace = TextTrace({1: "main", 2: 'odd "=name', 3: "third"})
    trace.switch(START, 0, "R", 1)
    for i, name in enumerate(AWKWARD_NAMES):
        trace.block(START + (i + 1) * MS, START + (i + 1) * MS + 500, 1, name)

    # Overlapping async spans, 0-5 and 3-7, the second ending on another thread.
    for tid, offset, text in [(1, 0, "S|1|request|1"), (1, 3, "S|1|request|2"),
                              (1, 5, "F|1|request|1"), (2, 7, "F|1|request|2")]:
        trace.marker(START + (20 + offset) * MS, tid, text, cpu=tid - 1)

    # A parent and its child that begin and end together, and then one that never ends.
    for text in ["B|1|outer", "B|1|inner"]:
        trace.marker(START + 30 * MS, 1, text)
    trace.marker(START + 31 * MS, 1, "Entering idle")
    for text in ["E|1", "E|1", "B|1|never ends"]:
        trace.marker(START + 32 * MS, 1, text)

    # The switch from 2 to 3 is missing, and then the kernel reports a loss.
    trace.switch(START + 26 * MS, 0, "R", 2, cpu=1)
    trace.switch(START + 33 * MS, 3, "S", 2, cpu=1)
    trace.switch(START + 34 * MS, 2, "S", 0, cpu=1)
    trace.lines.append((START + 35 * MS, "CPU:1 [LOST 42 EVENTS]\n"))
    trace.switch(START + 36 * MS, 2, "S", 0, cpu=1)
    trace.switch(START + 40 * MS, 1, "S", 0)
    return trace.save(path)


@pytest.mark.once
@pytest.mark.parametrize("to", TIMELINES)
def test_awkward_names_overlaps_and_losses_survive(tmp_path, to):
    """Quotes and stray bytes in names; overlapping spans keep their ends; a loss is shown."""
    source = awkward_trace(tmp_path / "awkward.txt")
    answers = ask(
        export(source, tmp_path, to),
        requests=f"select ts - {START}, dur from slice where name = 'request'",
        depths="select name, depth from slice where name in ('outer', 'inner', 'Entering idle')",
        unended="select name, dur < 0 or extract_arg(arg_set_id, 'PREFIX.unfinished') "
                "from slice where name = 'never ends'",
        losses=f"select s.name, json_quote(coalesce(thread.name, t.name)) {FROM_SLICES} "
               "left join thread_track tt on tt.id = t.id left join thread using (utid) "
               "where category = 'tracemark.loss'")

    assert_agrees_with_report(source, answers)
    assert {'say "hi"', "a|b,c;d", "bad \ufffd byte"} < set(answers["blocks"])
    assert answers["requests"] == {str(20 * MS): 5 * MS, str(23 * MS): 4 * MS}
    assert answers["depths"] == {"outer": 0, "inner": 1, "Entering idle": 2}
    assert answers["unended"] == {"never ends": 1}
    assert answers["losses"] == {"42 lost events": "lost on CPU 1"}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return detailed_recording(tmp_path_factory.mktemp("recording"))


@pytest.mark.once
def test_perfetto_has_details_memory_and_lock_waits(tmp_path, recording):
    answers = ask(
        export(recording, tmp_path, "perfetto"),
        mesh="select key, json_quote(coalesce(string_value, int_value)) from args "
             "where arg_set_id = (select arg_set_id from slice where name = 'mesh %d' "
             "order by ts limit 1)",
        faults="select name, sum(extract_arg(arg_set_id, 'debug.' || 'page-faults')) from slice "
               "where name = 'mesh %d' group by 1",
        memory="select unit, max(value) from counter join counter_track t on t.id = track_id "
               "where name like '%in use%' group by 1",
        waits="select name, json_quote(extract_arg(arg_set_id, 'debug.holder_block')) from slice "
              "where category = 'tracemark.lock'")

    assert answers["errors"] == {}
    mesh = answers["mesh"]
    assert mesh["debug.text"] == "mesh 0"
    assert "exported.c:" in mesh["debug.source"]
    assert "draw_mesh (" in mesh["debug.stack"]
    assert (mesh["debug.allocations"], mesh["debug.allocated_bytes"]) == (1, 4096)
    assert answers["faults"]["mesh %d"] == blocks(recording)["mesh %d"]["costs"]["page-faults"]
    assert answers["memory"] == {"bytes": 3 * 4096}
    assert answers["waits"] == {"wait for assets": "load"}
    assert answers["categories"]["tracemark.frame"] == 3


@pytest.mark.parametrize("name", ["stalls.dat", "gpuvis-markers.txt"])
def test_chrome_json_reads_back_with_the_same_blocks(tmp_path, name):
    assert blocks(export(FIXTURES / name, tmp_path, "chrome")) == blocks(FIXTURES / name)


def test_chrome_json_is_strict_json_whatever_the_names(tmp_path):
    source = awkward_trace(tmp_path / "awkward.txt")
    events = json.loads(export(source, tmp_path, "chrome").read_bytes())["traceEvents"]
    assert {event["name"] for event in events if event.get("cat") == "block"} == set(blocks(source))


def test_blocks_too_deep_for_perfetto_are_left_out_with_a_warning(tmp_path):
    trace = TextTrace({1: "main"})
    for depth in range(600):
        trace.block(START + depth, START + 2000 - depth, 1, "recurse")
    result = tracemark("convert", trace.save(tmp_path / "deep.txt"), "-o", tmp_path / "a.pftrace")
    assert "more than 510 deep" in result.stderr


def folded(source, tmp_path, *options):
    lines = export(source, tmp_path, "folded", *options).read_text().splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


@pytest.mark.parametrize("weight, key", [
    (None, "total_ns"), ("self_ns", "total_ns"), ("running", "running_ns"),
    ("self_running_ns", "running_ns"), ("gpu_wait_ns", "gpu_wait_ns"), ("blocked", "blocked_ns")])
def test_folded_stacks_add_up_to_the_tree(tmp_path, weight, key):
    stacks = folded(STALLS, tmp_path, *(["--weight", weight] if weight else []))
    for row in rows(STALLS, "tree"):
        path = ";".join(row["path"])
        assert row[key] == sum(value for stack, value in stacks.items()
                               if f"{stack};".startswith(f"{path};"))


def test_folded_stacks_take_counts_and_costs(tmp_path, recording):
    tree = {";".join(row["path"]): row for row in rows(recording, "tree")}
    assert folded(recording, tmp_path, "--weight", "count")["draw;mesh %d"] == 3
    assert folded(recording, tmp_path, "--weight", "page-faults") == {
        path: row["self_costs"]["page-faults"] for path, row in tree.items()
        if row["self_costs"]["page-faults"]}


def test_folded_names_stay_one_frame_on_one_line(tmp_path):
    stacks = folded(awkward_trace(tmp_path / "awkward.txt"), tmp_path)
    assert stacks["a|b,c:d"] == stacks["\\x1b[31mred"] == stacks["bad \\xff byte"] == 500


@pytest.mark.parametrize("to", ["folded", "dot"])
def test_missing_weight_lists_those_that_there_are(tmp_path, to):
    result = tracemark("convert", STALLS, "--to", to, "-o", "-", "--weight", "D1mr", status=None)
    assert result.returncode != 0 and not result.stdout
    assert '"D1mr"' in result.stderr and "time, running, runnable" in result.stderr


def test_capture_without_blocks_gives_no_empty_graph(tmp_path):
    trace = TextTrace({1: "main"})
    trace.switch(START, 0, "R", 1)
    source = trace.save(tmp_path / "a.txt")
    result = tracemark("convert", source, "-o", tmp_path / "a.dot", status=1)
    assert "has no blocks" in result.stderr and not (tmp_path / "a.dot").exists()


def drawn(source, tmp_path, *options):
    """The lines of each node as dot draws them, by name, and the pairs of names with an arrow."""
    result = run(need_program("dot"), "-Tsvg", export(source, tmp_path, "dot", *options))
    assert not result.stderr
    groups = ElementTree.fromstring(result.stdout.encode()).findall(".//{*}g")
    nodes = {group.findtext("{*}title"): [text.text for text in group.findall("{*}text")]
             for group in groups if group.get("class") == "node"}
    edges = {tuple(nodes[end][0] for end in group.findtext("{*}title").split("->"))
             for group in groups if group.get("class") == "edge"}
    return {lines[0]: lines[1:] for lines in nodes.values()}, edges


def test_call_graph_keeps_what_passes_the_threshold(tmp_path):
    nodes, edges = drawn(STALLS, tmp_path, "--min-percent", "10")
    assert set(nodes) == {"frame", "present", "draw", "physics"}
    assert edges == {("frame", "present"), ("frame", "draw"), ("frame", "physics")}
    assert nodes["draw"] == ["240 ms (26.8%)", "self 240 ms (26.8%)", "120 calls"]


def test_call_graph_draws_names_as_text(tmp_path):
    nodes, _ = drawn(awkward_trace(tmp_path / "awkward.txt"), tmp_path, "--min-percent", "0")
    assert {'say "hi"', "<b>&amp;{x}", "caf\u00e9", "\\x1b[31mred", "back\\slash"} < set(nodes)


def test_profile_gives_a_call_graph_and_flat_stacks(tmp_path):
    profile = tmp_path / "callgrind.out"
    profile.write_text("# callgrind format\nevents: Ir\nfn=main\n1 10\ncfn=work\ncalls=3 1\n1 90\n"
                       "fn=work\n1 90\n")
    nodes, edges = drawn(profile, tmp_path, "--weight", "Ir")
    assert nodes["main"][:2] == ["100 (100.0%)", "self 10 (10.0%)"]
    assert edges == {("main", "work")}
    assert folded(profile, tmp_path, "--weight", "Ir") == {"main": 10, "work": 90}


@pytest.mark.parametrize("name", corpus_names("android-method/", "chrome-json/"))
def test_public_capture_folds_to_its_total(tmp_path, name):
    total = sum(row["self_ns"] for row in rows(corpus(name), "tree"))
    assert sum(folded(corpus(name), tmp_path).values()) == total
