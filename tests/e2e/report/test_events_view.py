"""The events view: text that reads back the same, and its filters."""
import json
import re

import pytest

from support.harness import FIXTURES, TRACEMARK, corpus, need_program, run, tracemark
from support.reports import blocks, info, rows
from support.synthetic import TextTrace
from support.synthetic_dat import TraceDat

STALLS = FIXTURES / "stalls.dat"
AWKWARD = ['say "hi"', "back\\slash\\n", "a|b", "two\nlines", "\x1b[31mred", "tm:frame", " edge ",
           "\u202eflip", "x-1 [000] 1.0: y: z"]


def as_text(path, tmp_path):
    text = tmp_path / "events.txt"
    tracemark("report", path, "--view", "events", "-o", text)
    return text


def assert_reads_back(path, tmp_path, *views):
    text = as_text(path, tmp_path)
    for view in views:
        assert rows(text, view) == rows(path, view)
    return text


@pytest.mark.parametrize("name", ["stalls.dat", "stalls.txt", "gpuvis-markers.dat",
                                  "two-instances-overrun.dat"])
def test_a_kernel_capture_reads_back_the_same(name, tmp_path):
    text = assert_reads_back(FIXTURES / name, tmp_path, "blocks", "threads", "gpu-jobs")
    for key in ("events", "events_by_buffer", "first_ns", "last_ns", "lost_events", "clock"):
        assert info(text)[key] == info(FIXTURES / name)[key]


@pytest.mark.parametrize("name", [
    "trace-dat/amdgpu-steamvr.dat", "trace-dat/v7-zstd-stacks.dat", "trace-dat/arm64-rtapp.dat",
    "ftrace-text/android-2012-systrace.html.gz", "ftrace-text/i915-stock-kernel.report.txt",
    "android-method/art-regular.trace", "android-method/exception.trace",
    "chrome-json/x_event_trace.json", "chrome-json/chrome-tracing.json"])
def test_a_public_capture_reads_back_the_same(name, tmp_path):
    text = assert_reads_back(corpus(name), tmp_path, "blocks", "gpu")
    assert "could not be read" not in str(info(text)["warnings"])


def test_events_from_no_kernel_become_markers(tmp_path):
    events = [{"ph": "X", "name": "outer", "ts": 1, "dur": 100},
              {"ph": "X", "name": "outlives", "ts": 90, "dur": 50},
              {"ph": "C", "name": "level", "ts": 5, "args": {"value": 2.5}},
              {"ph": "M", "name": "thread_name", "args": {"name": "a: b-1 [000] 1.0: c:"}}]
    for index, name in enumerate(AWKWARD):
        events += [{"ph": "X", "name": name, "ts": 2 + 5 * index, "dur": 3},
                   {"ph": "i", "name": name, "ts": 3 + 5 * index}]
    path = tmp_path / "trace.json"
    path.write_text(json.dumps([{"pid": 7, "tid": 8, **event} for event in events]))
    text = assert_reads_back(path, tmp_path, "blocks", "tree", "messages")
    assert set(AWKWARD) < set(blocks(text))
    assert [row["last"] for row in rows(text, "counters")] == [2.5]


def test_only_lines_that_need_it_are_escaped(tmp_path):
    trace = TraceDat({10: "app", 11: "\x1b[2J"})
    trace.marker(100, 10, "C:\\new")
    trace.marker(200, 10, "C:\\new\nline")
    trace.marker(300, 11, "plain")
    path = trace.save(tmp_path / "trace.dat")
    lines = assert_reads_back(path, tmp_path, "messages").read_text().splitlines()
    assert lines[0] == ("             app-10      (-------) [000] .....     0.000000100: "
                        "tracing_mark_write: C:\\new")
    assert lines[1].startswith("\\") and lines[1].endswith("C:\\\\new\\nline")
    assert "\\x1b[2J-11" in lines[2]


@pytest.mark.parametrize("expression", [
    "sched_switch", "sched/sched_wak.*", "drm_run_job,task_rename", "gpu_scheduler",
    'sched_switch: next_pid == 101 && prev_comm =~ "^SWAP"',
    "sched_switch: prev_state == 1 || next_prio < 100",
    "sched_switch: !(prev_pid == 0) && CPU == 1",
    'dma_fence_signaled: driver != "softgpu" && (seqno <= 0x10 || context == 4)',
])
def test_filters_select_what_trace_cmd_selects(expression):
    report = run(need_program("trace-cmd"), "report", "-t", "-F", expression, STALLS).stdout
    theirs = [int(line.split("] ")[1].split(":")[0].replace(".", ""))
              for line in report.splitlines()[1:]]
    assert theirs and theirs == \
        [row["time_ns"] for row in rows(STALLS, "events", "--event-filter", expression)]


@pytest.mark.parametrize("name", ["stalls.dat", "stalls.txt"])
@pytest.mark.parametrize("expression, count", [
    ('print: buf == "B|101|physics"', 120), ('tracing_mark_write: buf ~ "*|decode_*"', 1),
    ('sched_process_exit: pid == 100 && comm == "trace-cmd"', 1),
    ('COMM == "hog" && newcomm != ""', 1), ("sched_switch: next_pid / 0 == 1", 0),
    ("task_newtask: clone_flags & 0x10000 != 0", 2),
])
def test_filters_see_the_same_fields_in_text_and_binary(name, expression, count):
    assert len(rows(FIXTURES / name, "events", "--event-filter", expression)) == count


@pytest.mark.parametrize("expression", ["sched_switch: next_pid ==", "a: (b == 1", 'a: b == "c',
                                        "a: b =~ 1", "a: b 1", "(: b == 1", "a: " + "(" * 5000])
def test_a_malformed_filter_is_misuse(expression):
    result = tracemark("report", STALLS, "--view", "events", "--event-filter", expression, status=2)
    assert "bad event filter" in result.stderr


@pytest.mark.parametrize("expression", [
    "sched" + "+" * 40, 'a: b =~ "a' + r"\+" * 40 + '"', "(a*|b*){40}*", "(" * 60000 + ")" * 60000,
], ids=["memory", "in-a-comparison", "time", "stack"])
def test_a_regular_expression_that_is_too_complex_is_refused_by_its_limit(expression):
    result = tracemark("report", STALLS, "--view", "events", "--event-filter", expression, status=2)
    assert "too complex to compile" in result.stderr


def test_the_limit_holds_when_a_parent_ignores_sigchld():
    result = run("env", "--ignore-signal=CHLD", TRACEMARK, "report", STALLS, "--view", "events",
                 "--event-filter", "(a*|b*){40}*", status=2)
    assert "too complex to compile" in result.stderr


@pytest.mark.parametrize("expression", [
    ",".join(["sched_sw.+", *[f"no_such_[a-z]+_{n}+" for n in range(500)]]),
    'sched_switch: prev_comm !~ "' + "+" * 30 + '"', r'sched_switch: prev_comm !~ ".\{1024\}"',
], ids=["many-names", "plain-plus", "long-field"])
def test_a_regular_expression_that_is_only_long_is_taken(expression):
    assert rows(STALLS, "events", "--event-filter", expression) == \
        rows(STALLS, "events", "--event-filter", "sched_switch")


def test_a_misspelt_field_is_pointed_out():
    result = tracemark("report", STALLS, "--view", "events", "--event-filter", "sched: nxt > 1")
    assert 'has a field "nxt"' in result.stdout


def test_events_are_narrowed_by_name_thread_and_time(tmp_path):
    trace = TextTrace({10: "app", 20: "other"})
    for time, tid, name in ((100, 10, "a"), (200, 10, "a"), (300, 20, "a"), (400, 10, "b")):
        trace.event(time, tid, name, "x=1")
    found = rows(trace.save(tmp_path / "trace"), "events", "--name", "a", "--thread", "app",
                 "--since", "50ns")
    assert [row["time_ns"] for row in found] == [200]


@pytest.mark.parametrize("options", [
    ["--cpu", "1"], ["--cpu", "0-1", "-F", "sched_waking"],
    ["--cpu", "0,5", "-F", "sched_switch: prev_pid == 0", "-F", "print"]], ids=" ".join)
def test_trace_cmds_command_line_selects_the_same_events(options):
    theirs = run(need_program("trace-cmd"), "report", "-t", *options, "-i", STALLS).stdout
    ours = tracemark("report", *options, "-i", STALLS).stdout
    times = [sorted(re.findall(r" (\d+\.\d{9}): ", text)) for text in (ours, theirs)]
    assert times[0] and times[0] == times[1]


@pytest.mark.parametrize("options, words", [
    (["--cpu", "1-0"], "such as 0,2-3"), (["--cpu", "one"], "such as 0,2-3"),
    (["--cpu", "0", "--view", "blocks"], "does not take --cpu")])
def test_a_wrong_cpu_option_is_named(options, words):
    assert words in tracemark("report", "-i", STALLS, *options, status=2).stderr


def test_the_last_event_filter_counts():
    listed = rows(FIXTURES / "stalls.dat", "events", "--event-filter", "print",
                  "--event-filter", "sched_switch")
    assert {row["event"] for row in listed} == {"sched_switch"}
