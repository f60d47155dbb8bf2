"""The reader of ftrace text, and the decoding of scheduler events."""
import gzip
import zlib

import pytest

from support.harness import FIXTURES, need_program, run, tracemark
from support.reports import blocks, info, rows
from support.synthetic import TextTrace
from support.synthetic_dat import SWITCH, TraceDat
from support.text_variants import each_variant

THREADS = {10: "app", 20: "other"}
MARKERS = (FIXTURES / "gpuvis-markers.txt").read_bytes()


def figures(path):
    return [rows(path, view) for view in ("blocks", "threads", "gpu-jobs")], info(path)["events"]


def test_cr_ends_a_line_only_in_a_file_without_lf(save):
    lines = [f"app-10 [000] ..... 1.00000{i}: tracing_mark_write: {text}"
             for i, text in enumerate(["one", "two"])]
    assert info(save("\r".join(lines) + "\r"))["events"] == 2
    assert [row["text"] for row in rows(save(lines[0] + "\rmore\n"), "messages")] == ["one\rmore"]


@each_variant
def test_a_mistreated_file_gives_the_same_result(save, variant):
    path = save(variant(MARKERS))
    assert figures(path) == figures(FIXTURES / "gpuvis-markers.txt")
    assert not info(path)["warnings"]


def test_compressed_text_comes_down_a_pipe():
    piped = tracemark("report", "-", "--format", "csv", input=gzip.compress(MARKERS), text=False)
    assert piped.stdout.decode() == \
        tracemark("report", FIXTURES / "gpuvis-markers.txt", "--format", "csv").stdout


@pytest.mark.parametrize("options", ["", "-l", "-R", "-N", "-R -l", "--ts-diff"])
@pytest.mark.parametrize("name", ["stalls.dat", "two-instances-overrun.dat"])
def test_each_form_of_trace_cmd_report_equals_its_trace_dat(save, name, options):
    text = run(need_program("trace-cmd"), "report", "-t", *options.split(), FIXTURES / name).stdout
    path = save(text)
    ours, theirs = info(path), info(FIXTURES / name)
    for key in ("events", "events_by_type", "events_by_buffer", "lost_events", "first_ns"):
        assert ours[key] == theirs[key]
    assert rows(path, "gpu-jobs") == rows(FIXTURES / name, "gpu-jobs")
    for key in ("count", "total_ns", "running_ns", "runnable_ns"):
        assert {name: block[key] for name, block in blocks(path).items()} == \
            {name: block[key] for name, block in blocks(FIXTURES / name).items()}


@pytest.mark.parametrize("header, thread, pid, ns", [
    ("  app-10 [001] 1.5:", "app", None, 1_500_000_000),
    ("app-10 (   7) [001] d..2 1.000001:", "app", 7, 1_000_001_000),
    ("app-10 (-------) [001] d..2. 1.000000001:", "app", None, 1_000_000_001),
    ("   a b:c-1 (d)-10 [001] ....1.. 1.0:", "a b:c-1 (d)", None, 10**9),
    ("com.example.package-10 (-----) [001] ...1 1.0:", "com.example.package", None, 10**9),
    ("   <...>-10 [001] 1.0:", None, None, 10**9),
    ("<10>-10 [001] 1.0:", None, None, 10**9),
    ("     app-10      1d.s4.   12us+:", "app", None, 12_000),
    ("app-10 [001] ..... 123456:", "app", None, 123456),
])
def test_columns_before_the_event(save, header, thread, pid, ns):
    event, = rows(save(f"{header} some_event: a=1\n"), "events")
    assert [event[key] for key in ("thread", "tid", "pid", "cpu", "time_ns", "event", "text")] == \
        [thread, 10, pid, 1, ns, "some_event", "a=1"]


def test_options_that_change_how_the_kernel_prints(save):
    path = save("a-7 [000] 1.0: sched_switch: prev_comm=b prev_pid=0x0 (0) prev_prio=0x78 (120) "
                "prev_state=0x0 (0) next_comm=a next_pid=0x7 (7) next_prio=0xffffffff (-1)\n"
                "a-7 [000] 2.0: tracing_mark_write+0x77/0x120: B|7|work\n"
                "a-7 [000] 3.0: tracing_mark_write <ffffffff81234567>: E|7\n")
    assert blocks(path)["work"]["running_ns"] == 10**9
    assert rows(path, "events")[0]["text"].endswith("next_pid=7 next_prio=-1")


def test_a_clock_without_a_unit_is_warned_of(save):
    assert "no unit" in str(info(save("app-10 [001] ..... 123456: a: b\n"))["warnings"])


def test_lines_without_an_event_name_are_events_too(save):
    facts = info(save("a-1 [000] 1.1: schedule <-do_nanosleep\n"
                      "a-1 [000] 1.2: <stack trace>\n => schedule\n => do_nanosleep\n"
                      "a-1 [000] 1.3: sys_read(fd: 3)\n"
                      "a-1 [000] 1.4: sys_read -> 0x1\n"
                      "a-1 [000] 1.5: # 5a buf: 00 01\n"
                      "a-1 [000] 1.6: kernel_stack: <stack trace >\n=> schedule (ffff)\n"))
    assert facts["events_by_type"] == {"function": 1, "kernel_stack": 2, "sys_enter": 1,
                                       "sys_exit": 1, "raw_data": 1}
    assert not facts["warnings"]


def test_unreadable_lines_are_counted_and_the_first_is_quoted(save):
    lines = MARKERS.splitlines(keepends=True)
    lines[19:19] = [b"what \x1b[31mis this\n", b"a-1 [000] 26.6: sched_switch: prev_comm=a\n"]
    result = tracemark("report", save(b"".join(lines)))
    assert "2 lines could not be read" in result.stderr
    assert 'the first is line 20, "what \\x1b[31mis this"' in result.stderr


def test_a_title_is_mentioned_but_a_cut_first_line_is_warned_of(save):
    event = "a-1 [000] 1.5: a: b\n"
    assert "Run 1" in str(info(save("Run 1\n" + event))["notes"])
    assert "line 1" in str(info(save("0] 1.4: a: b\n" + event))["warnings"])


def test_a_cut_file_says_so(save):
    cut = MARKERS[:MARKERS.index(b"lduration=-941210") + 13]
    assert info(save(cut))["truncated"]
    whole_lines = cut[:cut.rindex(b"\n") + 1]
    facts = info(save(whole_lines))
    assert "header counts 314 events" in str(facts["warnings"]) and facts["lost_events"] is None


@pytest.mark.parametrize("text, cause", [
    ("# tracer: nop\n#\n", "no events"),
    ("# tracer: function_graph\n 0) schedule();\n", "funcgraph-duration"),
    ("a-1 [9000] 1.0: a: b\n", "limit of 8192 CPUs"),
])
def test_unusable_text_is_refused_by_name(save, text, cause):
    message = tracemark("report", save(text), status=1).stderr
    assert "capture" in message and cause in message


@pytest.mark.parametrize("line, count", [
    ("CPU:0 [LOST 7 EVENTS]", 7), ("CPU:0 [7 EVENTS DROPPED]", 7),
    ("CPU:0 [LOST EVENTS]", None), ("CPU:0 [EVENTS DROPPED]", None),
])
def test_time_around_lost_events_is_unknown(save, tmp_path, line, count):
    """Dropped records are reported, and a thread's state across the gap is not guessed."""
    trace = TextTrace(THREADS)
    trace.switch(100, 0, "R", 10)
    trace.block(200, 1200, 10, "work")
    trace.marker(300, 10, "before")
    trace.lines.append((301, line + "\n"))
    trace.marker(900, 10, "after")
    path = trace.save(tmp_path / "lossy")
    assert blocks(path)["work"]["unknown_ns"] == 600
    assert "lost" in str(info(path)["warnings"])
    assert count is None or info(path)["lost_events"] == count


def test_events_that_the_header_says_were_overwritten_are_lost(save):
    assert info(save(MARKERS.replace(b"314/314", b"314/400")))["lost_events"] == 86


PAGE = (b"<!DOCTYPE html>\n<html><title>Android System Trace</title>\n<script>var viewer = '" +
        b"x" * 1_200_000 + b"<script class=\"trace-data\"';</script>\n<!-- BEGIN TRACE -->\n%s"
        b"<!-- END TRACE -->\n</html>\n")
ELEMENT = b'  <script class="trace-data" type="application/text">\n%s  </script>\n'
WRAPPINGS = {
    "elements": lambda: PAGE % (ELEMENT % b"PROCESS DUMP\nUSER PID\n" + ELEMENT % MARKERS +
                                ELEMENT % (b'{"traceEvents": [' + b" " * 1_200_000 + b"]}")),
    "string": lambda: PAGE % (b'<script>\nvar linuxPerfData = "\\\n' +
                              MARKERS.replace(b"\n", b"\\n\\\n")[:-2] + b'";\n</script>\n'),
    "atrace": lambda: b"capturing trace... done\r\r\nTRACE:\r\r\n" +
    MARKERS.replace(b"\n", b"\r\r\n"),
    "atrace -z": lambda: b"capturing trace... done\nTRACE:\n" + zlib.compress(MARKERS),
    "atrace -z, adb shell": lambda: WRAPPINGS["atrace -z"]().replace(b"\n", b"\r\n"),
    "atrace -z, Windows": lambda: WRAPPINGS["atrace -z"]().replace(b"\n", b"\r\r\n"),
    "atrace -z, between prompts": lambda: b"\xef\xbb\xbf$ adb shell atrace -z " + b"gfx " * 99 +
    b"\n" + WRAPPINGS["atrace -z, adb shell"]() + b"device:/ $ ",
}


@pytest.mark.parametrize("wrapped", WRAPPINGS.values(), ids=WRAPPINGS.keys())
def test_android_tools_wrap_the_same_text(save, wrapped):
    path = save(wrapped())
    assert figures(path) == figures(FIXTURES / "gpuvis-markers.txt")
    assert not info(path)["warnings"]


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r\r\n"])
@pytest.mark.parametrize("shift", range(6))
def test_atrace_loses_only_the_crs_that_adb_added_wherever_a_read_ends(save, line_end, shift):
    """A stream of stored blocks, with a run of line ends of its own across the 64 KiB mark."""
    text = b"#" * shift + b"\r\n" * 30_000 + MARKERS
    stream = b"\x78\x9c" + zlib.compress(text, 0)[2:]
    facts = info(save((b"TRACE:\n" + stream).replace(b"\n", line_end)))
    assert (facts["events"], facts["truncated"]) == (314, False)


@pytest.mark.parametrize("name", ["elements", "atrace -z", "atrace -z, adb shell"])
def test_a_cut_wrapping_is_truncated(save, name):
    whole = WRAPPINGS[name]()
    end = whole.index(b"mesh 2") if name == "elements" else len(whole) // 2
    assert info(save(whole[:end]))["truncated"]


def state_after_leaving(path):
    block = blocks(path)["work"]
    return {key: block[f"{key}_ns"] for key in ("runnable", "blocked") if block[f"{key}_ns"]}


@pytest.mark.parametrize("state, meaning", [
    *((state, "runnable") for state in ("R", "R+", "0", "256", "1024", "2048", "4096")),
    *((state, "blocked") for state in ("S", "D", "D|K", "D|W", "I", "W", "t", "1", "130", "1026")),
])
def test_states_in_text(tmp_path, state, meaning):
    trace = TextTrace(THREADS)
    trace.switch(100, 0, "R", 10)
    trace.block(200, 1200, 10, "work")
    trace.switch(300, 10, state, 20)
    trace.switch(900, 20, "S", 10)
    assert state_after_leaving(trace.save(tmp_path / "trace")) == {meaning: 600}


OLD_LETTERS = '{ 1, "S"} , { 2, "D" }, { 16, "Z" }, { 64, "x" }, { 128, "K" }, { 256, "W" }'
NEW_LETTERS = '{ 0x00000001, "S" }, { 0x00000002, "D" }, { 0x00000040, "P" }, { 0x00000080, "I" }'


@pytest.mark.parametrize("letters, state, meaning", [
    (OLD_LETTERS, 0x200, "runnable"), (OLD_LETTERS, 0x1000, "runnable"),
    (OLD_LETTERS, 0x82, "blocked"), (OLD_LETTERS + ', { 1024, "N" }', 0x402, "blocked"),
    (NEW_LETTERS, 0x100, "runnable"), (NEW_LETTERS, 0x80, "blocked"),
    (NEW_LETTERS, 0x40, "blocked"),
])
def test_states_mean_what_the_recorded_format_says(tmp_path, letters, state, meaning):
    """The bits of prev_state differ between kernels."""
    trace = TraceDat(THREADS)
    system, text, layout = trace.types[SWITCH]
    trace.types[SWITCH] = system, text.replace(b'{ 1, "S" }, { 2, "D" }', letters.encode()), layout
    trace.switch(100, 0, "R", 10)
    trace.marker(200, 10, "B|10|work")
    trace.add(300, trace.record(SWITCH, 10, b"app", 10, 120, state, b"other", 20, 120))
    trace.switch(900, 20, "S", 10)
    trace.marker(1200, 10, "E|10")
    assert state_after_leaving(trace.save(tmp_path / "trace.dat")) == {meaning: 600}


def test_threads_get_their_names_and_processes_from_task_events(tmp_path):
    trace = TextTrace({1: "sh", 10: "<...>", 11: "<...>"})
    trace.event(100, 1, "task_newtask", "pid=10 comm=sh clone_flags=1200000 oom_score_adj=0")
    trace.event(200, 10, "task_rename", "oldcomm=sh newcomm=my game oom_score_adj=0")
    trace.event(300, 10, "task_newtask", "pid=11 comm=my game clone_flags=3d0f00 oom_score_adj=0")
    trace.event(400, 10, "task_rename", "pid=11 oldcomm=my game newcomm=a:1 [2] oom_score_adj=0")
    for tid in (10, 11):
        trace.marker(500, tid, "B|1|in a namespace")
    threads = rows(trace.save(tmp_path / "trace"), "threads")
    assert {(row["tid"], row["pid"], row["name"]) for row in threads} == \
        {(10, 10, "my game"), (11, 10, "a:1 [2]")}


def test_the_plugin_form_takes_comms_with_colons_and_spaces(save):
    path = save("a-0 [000] 1.0: sched_switch: swapper/0:0 [120] R ==> cs:0 x:1:7 [120]\n"
                "a-7 [000] 2.0: sched_switch: cs:0 x:1:7 [120] S ==> swapper/0:0 [120]\n"
                "a-0 [000] 3.0: sched_wakeup: cs:0 x:1:7 [120] success=1 CPU:000\n")
    thread, = rows(path, "threads")
    assert (thread["tid"], thread["name"], thread["running_ns"], thread["blocked_ns"]) == \
        (7, "cs:0 x:1", 10**9, 10**9)


@pytest.mark.parametrize("suffix", [".llvm.1234567890123456789", ".constprop.0+0x77/0x120",
                                    "$5f3a09c1", ".cfi_jt"])
def test_a_compilers_suffix_does_not_hide_markers(save, suffix):
    path = save(f"app-50 [000] ..... 100.000000: tracing_mark_write{suffix}: B|50|alloc\n"
                f"app-50 [000] ..... 100.000400: tracing_mark_write{suffix}: E|50|\n")
    assert [(row["name"], row["total_ns"]) for row in rows(path)] == [("alloc", 400_000)]


def test_trailing_blanks_are_not_part_of_a_name(save):
    markers = ["B|50|draw", "E", "B|50|draw  ", "E \t", "B|50|draw\t", "E|50 "]
    path = save("".join(f"app-50 [000] ..... 1.00000{index}: tracing_mark_write: {text}\n"
                        for index, text in enumerate(markers)))
    assert [(row["name"], row["count"]) for row in rows(path)] == [("draw", 3)]
