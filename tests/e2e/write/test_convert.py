"""tracemark convert: to .tmk and trace.dat, merging, trimming, and failing safely."""
import json
import re
import resource
import signal
from collections import Counter
from operator import itemgetter

import pytest

from support.ftrace import trace_cmd_convert
from support.harness import FIXTURES, corpus, corpus_names, need_program, run, tracemark
from support.reports import blocks, info, rows
from support.synthetic import TextTrace
from support.synthetic_dat import TraceDat

MS = 1_000_000
START = 5000 * MS
STALLS = FIXTURES / "stalls.dat"
GUEST = ["stalls.dat", "stalls.txt", "gpuvis-markers.dat", "gpuvis-markers.txt",
         "two-instances-overrun.dat"]
TIMELINES = ("trace-dat/", "ftrace-text/", "android-method/", "chrome-json/")


def convert(source, output, *options):
    tracemark("convert", source, "-o", output, *options)
    return output


def trace_cmd_report(path, *options):
    return run(need_program("trace-cmd"), "report", "-t", *options, path).stdout


def assert_tmk_changes_no_figure(source, tmp_path):
    copy = convert(source, tmp_path / "copy.tmk")
    facts = info(source)
    assert info(copy) == {**facts, "format": "tmk"}
    views = ["blocks", "threads", "gpu-jobs", "counters"] if facts["first_ns"] is not None else []
    for view in views or ["costs"]:
        assert rows(copy, view) == rows(source, view), view


@pytest.mark.parametrize("name", corpus_names(*TIMELINES, "callgrind/"))
def test_converting_a_public_capture_to_tmk_changes_no_figure(tmp_path, name):
    assert_tmk_changes_no_figure(corpus(name), tmp_path)


@pytest.mark.parametrize("name", GUEST)
def test_converting_a_guest_recording_to_tmk_changes_no_figure(tmp_path, name):
    assert_tmk_changes_no_figure(FIXTURES / name, tmp_path)


@pytest.mark.parametrize("name", ["arm-thermal-bprint.dat", "v7-zstd-stacks.dat"])
def test_tmk_keeps_the_symbols_and_formats_that_printing_needs(tmp_path, name):
    source = corpus(f"trace-dat/{name}")
    printed = rows(source, "events")
    assert rows(convert(source, tmp_path / "copy.tmk"), "events") == printed
    assert re.search(r"=> schedule|power_allocator|cpufreq", json.dumps(printed))


@pytest.mark.once
@pytest.mark.parametrize("name", corpus_names("trace-dat/arm64-rtapp", "trace-dat/i915",
                                              "trace-dat/v7", "trace-dat/amdgpu-steamvr.derived"))
def test_tmk_is_no_larger_than_trace_dat_with_zstd(tmp_path, name):
    copy = convert(corpus(name), tmp_path / "copy.tmk")
    lean = convert(copy, tmp_path / "lean.dat")  # without unused formats and symbols
    trace_cmd_convert("--file-version", "7", "--compression", "zstd", "-i", lean,
                      "-o", tmp_path / "v7.dat")
    assert copy.stat().st_size <= (tmp_path / "v7.dat").stat().st_size


def without_names(report):
    """A thread's saved name is its last, which for trace-cmd's own list may be an earlier one."""
    return re.sub(r"(?m)^(\w+: )?.*?-(\d+ +\[\d+\])", r"\1\2", report)


@pytest.mark.parametrize("name", ["stalls.dat", "two-instances-overrun.dat"])
def test_trace_cmd_prints_a_copy_as_it_prints_the_original(tmp_path, name):
    copy = convert(convert(FIXTURES / name, tmp_path / "copy.tmk"), tmp_path / "copy.dat")
    assert copy.read_bytes().startswith(b"\x17\x08\x44tracing6\0")
    assert without_names(trace_cmd_report(copy)) == without_names(trace_cmd_report(FIXTURES / name))


def test_trace_cmd_opens_our_copy_of_the_capture_that_it_refuses(tmp_path):
    copy = convert(corpus("trace-dat/amdgpu-steamvr.dat"), tmp_path / "copy.dat")
    assert len(re.findall(r"\[00\d\] +\d+\.\d{9}: ", trace_cmd_report(copy))) == 53507


def assert_dat_keeps_the_blocks(source, tmp_path):
    copy = convert(source, tmp_path / "copy.dat")
    assert blocks(copy) == blocks(source)
    assert rows(copy, "gpu") == rows(source, "gpu")
    printed = trace_cmd_report(copy)
    assert len(re.findall(r"\[\d+\] +\d+\.\d{9}: ", printed)) == info(copy)["events"]
    assert "UNKNOWN EVENT" not in printed


@pytest.mark.parametrize("name", corpus_names(*TIMELINES[1:]))
def test_a_public_capture_comes_back_from_trace_dat_with_the_same_blocks(tmp_path, name):
    assert_dat_keeps_the_blocks(corpus(name), tmp_path)


@pytest.mark.parametrize("name", GUEST)
def test_a_guest_recording_comes_back_from_trace_dat_with_the_same_blocks(tmp_path, name):
    assert_dat_keeps_the_blocks(FIXTURES / name, tmp_path)


AWKWARD_NAMES = ['say "hi"', "back\\slash", "a|b", "a,b", "two\nlines", "=1+1", "\x1b[31mred",
                 " padded ", "tm:frame", "naïve"]


@pytest.mark.parametrize("extension", ["tmk", "dat"])
@pytest.mark.parametrize("phase", ["B", "X", "b"])
def test_awkward_names_and_negative_times_survive(tmp_path, extension, phase):
    events = []
    for index, name in enumerate(AWKWARD_NAMES):
        event = {"name": name, "cat": "c", "id": 1, "pid": 1, "tid": 2, "ts": 10 * index - 50}
        events.append({**event, "ph": phase, "dur": 5})
        if phase != "X":
            events.append({**event, "ph": {"B": "E", "b": "e"}[phase], "ts": event["ts"] + 5})
    source = tmp_path / "names.json"
    source.write_text(json.dumps(events))
    copy = convert(source, tmp_path / f"copy.{extension}")
    assert {name: row["total_ns"] for name, row in blocks(copy).items()} == \
        dict.fromkeys(AWKWARD_NAMES, 5000)
    assert min(row["start_ns"] for row in rows(copy, "spans", "--block", "*")) == -50_000


def test_gpuvis_gets_blocks_as_durations_and_jobs_under_the_old_names(tmp_path):
    copy = convert(STALLS, tmp_path / "gpuvis.dat", "--gpuvis")
    printed = trace_cmd_report(copy)
    assert len(re.findall(r"tracing_mark_write: frame \(lduration=-\d+\)", printed)) == 120
    assert "B|" not in printed
    types = Counter(re.findall(r"\d{9}: (\w+):", printed))
    assert types["drm_sched_job"] == types["drm_run_job"] == types["drm_sched_process_job"] == 240
    assert blocks(copy) == blocks(STALLS)
    assert rows(copy, "gpu-jobs") == rows(STALLS, "gpu-jobs")


def test_gpuvis_gets_the_jobs_of_a_driver_as_the_scheduler_would_report_them(tmp_path):
    source = corpus("trace-dat/amdgpu-steamvr.dat")
    copy = convert(source, tmp_path / "gpuvis.dat", "--gpuvis")
    assert "amdgpu_cs_ioctl" not in info(copy)["events_by_type"]
    figures = itemgetter("ring", "jobs", "busy_ns")
    assert list(map(figures, rows(copy, "gpu"))) == list(map(figures, rows(source, "gpu")))


def one_block(path, name, tid, clock):
    trace = TraceDat({tid: name}, clock=clock)
    trace.marker(START, tid, f"B|{tid}|{name}")
    trace.marker(START + MS, tid, f"E|{tid}")
    return trace.save(path)


def starts(path):
    return {row["name"]: row["start_ns"] for row in rows(path, "spans", "--block", "*")}


@pytest.mark.parametrize("extension", ["tmk", "dat"])
def test_inputs_on_one_clock_merge_and_the_clock_is_stored(tmp_path, extension):
    first = one_block(tmp_path / "a.dat", "first", 10, "mono")
    second = one_block(tmp_path / "b.dat", "second", 20, "mono")
    merged = convert(first, tmp_path / f"all.{extension}", second)
    assert starts(merged) == {"first": START, "second": START}
    assert info(merged)["clock"] == "mono"


def test_inputs_on_different_clocks_need_an_offset(tmp_path):
    """Data on another clock would be merged at the wrong place."""
    first = convert(one_block(tmp_path / "a.dat", "first", 10, "mono"), tmp_path / "a.tmk")
    second = one_block(tmp_path / "b.dat", "second", 20, "perf")
    refusal = tracemark("convert", first, second, "-o", tmp_path / "all.tmk", status=1).stderr
    assert "mono" in refusal and "perf" in refusal and "--offset" in refusal
    assert not (tmp_path / "all.tmk").exists()
    merged = convert(first, tmp_path / "all.tmk", second, "--offset", "-2ms")
    assert starts(merged) == {"first": START, "second": START - 2 * MS}


def test_one_trace_dat_cannot_hold_both_byte_orders(tmp_path):
    big = TraceDat({20: "big"}, big_endian=True)
    big.marker(START, 20, "hello")
    inputs = [one_block(tmp_path / "a.dat", "first", 10, "mono"), big.save(tmp_path / "b.dat")]
    assert "byte orders" in tracemark("convert", *inputs, "-o", tmp_path / "x.dat", status=1).stderr
    assert info(convert(inputs[0], tmp_path / "x.tmk", inputs[1]))["events"] == 3


def two_processes(path):
    trace = TextTrace({10: "game", 20: "other"})
    trace.block(START, START + 100 * MS, 10, "main")
    for step in range(10):
        now = START + (10 * step + 1) * MS
        trace.block(now, now + 8 * MS, 10, "step")
        trace.block(now, now + MS, 20, "noise", cpu=1)
    return trace.save(path)


@pytest.mark.parametrize("extension", ["tmk", "dat"])
def test_a_cut_keeps_names_and_the_spans_that_cross_it(tmp_path, extension):
    """A trace too large to open can be split by time."""
    cut = convert(two_processes(tmp_path / "t.txt"), tmp_path / f"cut.{extension}",
                  "--since", "25ms", "--until", "@5.045")
    assert {name: (row["count"], row["total_ns"]) for name, row in blocks(cut).items()} == \
        {"main": (1, 100 * MS), "step": (3, 24 * MS), "noise": (2, 2 * MS)}
    assert {row["name"] for row in rows(cut, "threads")} == {"game", "other"}


def test_a_cut_by_process_keeps_only_its_blocks(tmp_path):
    cut = convert(two_processes(tmp_path / "t.txt"), tmp_path / "cut.tmk", "--pid", "20")
    assert list(blocks(cut)) == ["noise"]
    absent = tracemark("convert", STALLS, "--pid", "99", "-o", cut)
    assert "no process or thread 99" in absent.stderr


def test_a_cut_does_not_inherit_losses_from_outside_it(tmp_path):
    cut = convert(FIXTURES / "two-instances-overrun.dat", tmp_path / "cut.tmk", "--since", "600ms")
    assert (info(cut)["lost_events"], info(cut)["warnings"]) == (0, [])


def test_tmk_goes_down_a_pipe(tmp_path):
    piped = tracemark("convert", "-", "--to", "tmk", "-o", "-", input=STALLS.read_bytes(),
                      text=False)
    assert piped.stdout == convert(STALLS, tmp_path / "t.tmk").read_bytes()


@pytest.mark.parametrize("options, words", [
    ([], "-o FILE"),
    (["-o", "x.bin"], "--to"),
    (["-o", "x", "--to", "svg"], 'no format "svg"'),
    (["-o", "x.tmk", "--gpuvis"], "--gpuvis is for trace-dat"),
    (["-o", "x.tmk", "--costs", "c"], "--costs"),
    (["-o", "x.folded", "--weight", "bogus"], "bogus"),
    (["-o", "x.tmk", "--pid", "game"], "--pid takes numbers"),
    (["-o", "x.tmk", "--since", "1s", "--until", "1ms"], "is not before"),
    (["-o", "x.tmk", "--since", "1h"], "leaves nothing"),
])
def test_misuse_is_named_and_writes_nothing(tmp_path, options, words):
    assert words in tracemark("convert", STALLS, *options, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("contents, cause", [
    (None, "No such file"),
    (b"", "empty"),
    (STALLS.read_bytes()[:5000], "cut short"),
    (b"\x89TMK\r\n\x1a\n\x01", "cut short"),
    (b"\x7fELF\x02\x01\x01" + bytes(200), "it is a program"),
], ids=["missing", "empty", "cut-dat", "cut-tmk", "foreign"])
def test_a_bad_input_is_named_and_leaves_the_earlier_output(tmp_path, contents, cause):
    source, output = tmp_path / "input.dat", tmp_path / "out.tmk"
    if contents is not None:
        source.write_bytes(contents)
    output.write_text("earlier")
    for command in (["convert", source, "-o", output], ["info", source], ["report", source]):
        message = tracemark(*command, status=1).stderr
        assert "input.dat" in message and cause in message
    assert output.read_text() == "earlier"


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))


@pytest.mark.parametrize("extension", ["tmk", "dat"])
def test_a_failed_write_leaves_the_earlier_output(tmp_path, extension):
    output = tmp_path / f"out.{extension}"
    output.write_text("earlier")
    result = tracemark("convert", STALLS, "-o", output, status=1, preexec_fn=limit_file_size)
    assert "File too large" in result.stderr
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "earlier"


def test_a_file_can_be_converted_onto_itself(tmp_path):
    copy = convert(STALLS, tmp_path / "t.tmk")
    assert blocks(convert(copy, copy)) == blocks(STALLS)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
@pytest.mark.parametrize("command, name", [("convert", "out.tmk"), ("report", "out.html")])
def test_an_output_is_as_private_as_its_input(command, name, mode, tmp_path):
    source = tmp_path / "in.txt"
    source.write_bytes((FIXTURES / "gpuvis-markers.txt").read_bytes())
    source.chmod(mode)
    tracemark(command, source, "-o", tmp_path / name, umask=0o022)
    assert (tmp_path / name).stat().st_mode & 0o777 == mode
