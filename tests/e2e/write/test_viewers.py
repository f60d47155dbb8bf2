"""What gpuvis, KernelShark and speedscope need of an export, without running them."""
import json
import re
from collections import Counter

import pytest

from support.harness import FIXTURES, ROOT, corpus, need_program, run, tracemark, tracemark_json
from support.reports import blocks, by_name, info, perfetto_query, pick, rows
from support.synthetic import MS, START, US, TextTrace
from support.synthetic_gpu import GpuText

RELEASED = ROOT / "tests" / "release" / "0.1.0" / "captures"
APP = 10


def export(source, path, *options):
    return path, tracemark("convert", source, "-o", path, *options).stderr


def trace_cmd(*args):
    return run(need_program("trace-cmd"), *args)


def gpuvis_bars(path):
    """The lengths of the jobs on each ring, by gpuvis's rules. It cannot order equal times."""
    stages = re.findall(r"(\d+\.\d{9}): drm_(\w+)_job: .*fence=(\w+)(?:, ring=(.*?),)?",
                        trace_cmd("report", "-t", path).stdout)
    assert len({time for time, *_ in stages}) == len(stages)
    rings, runs, last_done, bars = {}, {}, Counter(), {}
    for time, stage, fence, ring in stages:
        ns = int(time.replace(".", ""))
        if stage == "sched":
            rings[fence] = ring
        elif stage == "run" and fence in rings:
            runs[fence] = ns
        elif fence in runs:
            ring = rings[fence]
            bars.setdefault(ring, []).append(ns - max(runs[fence], last_done[ring]))
            last_done[ring] = ns
    return bars


def test_gpuvis_draws_a_job_whose_submit_was_not_seen(tmp_path):
    trace = GpuText({APP: "app"})
    trace.gpu(START, APP, "drm_run_job", entity=1, fence=16, name="sdma1")
    trace.gpu(START + MS, APP, "drm_sched_process_job", fence=16)
    trace.gpu(START + 2 * MS, APP, "drm_sched_job", entity=1, fence=32, name="sdma1")
    copy, said = export(trace.save(tmp_path / "t"), tmp_path / "t.dat", "--gpuvis")
    assert gpuvis_bars(copy) == {"sdma1": [MS]}
    assert "1 that had none" in said and "no bar for the 1 GPU job" in said


def test_gpuvis_gets_i915_requests_that_end_together_in_order_on_a_named_ring(tmp_path):
    trace = GpuText({APP: "app"})
    for seqno in 1, 2:
        for event in "i915_gem_request_add", "i915_gem_request_in":
            trace.gpu(START + seqno * MS, APP, event, ring=2, ctx=1, seqno=seqno)
    trace.gpu(START + 5 * MS, APP, "i915_gem_request_out", ring=2, ctx=1, seqno=2)
    copy, _ = export(trace.save(tmp_path / "t"), tmp_path / "t.dat", "--gpuvis")
    assert gpuvis_bars(copy) == {"i915 ring2": [4 * MS - 1, 1]}


def test_gpuvis_keeps_the_rings_of_two_devices_apart(tmp_path):
    trace = GpuText({APP: "app"})
    for context, device in enumerate(["card0", "card1"], 1):
        job = {"fence_context": context, "fence_seqno": 1}
        for ns, event in enumerate(["drm_sched_job_queue", "drm_sched_job_run"]):
            trace.gpu(START + context * US + ns, APP, event, name="gfx", dev=device, **job)
        trace.gpu(START + context * US + 1 + MS, APP, "drm_sched_job_done", **job)
    copy, _ = export(trace.save(tmp_path / "t"), tmp_path / "t.dat", "--gpuvis")
    assert gpuvis_bars(copy) == {"gfx": [MS], "gfx of card1": [MS]}


def test_gpuvis_gets_a_row_for_each_job_that_runs_beside_another(tmp_path):
    """panfrost's queues share a name. On one row, gpuvis would cut the long job down to 1 ms."""
    trace = GpuText({APP: "app"})
    for start_ms, fence in (0, 16), (8, 32):
        for us, event in enumerate(["drm_sched_job", "drm_run_job"]):
            trace.gpu(START + start_ms * MS + us * US, APP, event, entity=fence, fence=fence,
                      name="pan_js")
    for end_ms, fence in (9, 32), (10, 16):
        trace.gpu(START + end_ms * MS + US, APP, "drm_sched_process_job", fence=fence)
    copy, _ = export(trace.save(tmp_path / "t"), tmp_path / "t.dat", "--gpuvis")
    assert gpuvis_bars(copy) == {"pan_js": [MS], "pan_js #2": [10 * MS]}


def test_gpuvis_gets_the_length_that_the_gpu_measured(tmp_path):
    trace = GpuText({APP: "app"})
    trace.gpu(START, APP, "msm_gpu_submit", id=1)
    trace.gpu(START + MS, APP, "msm_gpu_submit_flush", id=1)
    trace.gpu(START + 9 * MS, APP, "msm_gpu_submit_retired", id=1, elapsed=2 * MS)
    copy, _ = export(trace.save(tmp_path / "t"), tmp_path / "t.dat", "--gpuvis")
    assert gpuvis_bars(copy) == {"ring0": [2 * MS]}


@pytest.mark.parametrize("name", ["trace-dat/amdgpu-steamvr.dat",
                                  "ftrace-text/i915-h264encode.report.txt"])
def test_gpuvis_finds_each_ring_of_a_public_capture_as_busy_as_we_do(tmp_path, name):
    copy, _ = export(corpus(name), tmp_path / "t.dat", "--gpuvis")
    assert {ring.removeprefix("i915 ring"): sum(bars)
            for ring, bars in gpuvis_bars(copy).items()} == pytest.approx(
        {row["ring"]: row["busy_ns"] for row in rows(corpus(name), "gpu") if row["busy_ns"]},
        abs=1000)


@pytest.mark.parametrize("name", ["simulated.tmk", "counted.tmk"])
def test_costs_are_kept_or_said_to_be_left_out(tmp_path, name):
    def costs(path):
        return {block: row.get("self_costs") for block, row in blocks(path).items()}

    copy, said = export(RELEASED / name, tmp_path / "t.dat")
    assert costs(copy) == costs(RELEASED / name) and any(costs(copy).values())
    assert "costs" not in said
    for options in ["--gpuvis"], ["--since", "1us"]:
        copy, said = export(RELEASED / name, tmp_path / "t.dat", *options)
        assert not info(copy)["cost_columns"] and re.search("left out: .*costs", said)


def test_a_trace_dat_has_no_option_that_kernelshark_does_not_know(tmp_path):
    """It reads the file with trace-cmd's library."""
    source = RELEASED / "simulated.tmk"
    copy, _ = export(source, tmp_path / "t.dat")
    options = re.findall(r"\[Option (.*?),", trace_cmd("dump", "--options", copy).stdout)
    assert options and "UNKNOWN" not in " ".join(options).upper()
    assert pick(rows(copy, "threads"), "tid", "pid") == pick(rows(source, "threads"), "tid", "pid")
    assert set(info(source)["warnings"]) < set(info(copy)["warnings"])


SYSTEMS = {"sched_blocked_reason": "sched", "softirq_entry": "irq", "irq_handler_entry": "irq",
           "cpu_frequency": "power", "binder_transaction": "binder", "sys_enter": "raw_syscalls",
           "mm_vmscan_kswapd_wake": "vmscan", "ext4_sync_file_enter": "ext4",
           "kmalloc": "kmem", "hrtimer_cancel": "timer", "hrtimer_start": "text"}


def test_events_from_text_get_their_systems_and_print_as_they_were(tmp_path):
    trace = TextTrace({APP: "app"})
    for ns, name in enumerate(SYSTEMS):
        trace.event(START + ns, APP, name, "call_site=a+0x1 words b=2")
    copy, _ = export(trace.save(tmp_path / "t"), tmp_path / "t.dat")
    for name, system in SYSTEMS.items():
        printed = trace_cmd("report", "-F", f"{system}/{name}", copy).stdout
        assert re.findall(r"\d: (\w+): +(.*)", printed) == [(name, "call_site=a+0x1 words b=2")]


@pytest.mark.parametrize("name", ["slow-core.txt", "softirq-stall.txt", "blocked-reason.txt"])
def test_events_are_understood_in_the_systems_that_they_got(tmp_path, name):
    def verdict(path):
        return tracemark_json("explain", path, "--frame-block", "frame")["frames"]

    copy, _ = export(FIXTURES / name, tmp_path / "t.dat")
    assert verdict(copy) == verdict(FIXTURES / name) != []


def edges(path):
    return [each for each in json.loads(path.read_text())["traceEvents"] if each["ph"] in "BEi"]


def test_a_blocks_arguments_are_on_the_edges_where_they_were_released(tmp_path):
    trace = TextTrace({APP: "app"})
    trace.marker(START, APP, f"I|{APP}|tm:site|7|load|main|a.c")
    trace.begin(START, APP, "load")
    trace.block(START + MS, START + 2 * MS, APP, "parse")
    copy, _ = export(trace.save(tmp_path / "t"), tmp_path / "t.json")
    assert [(each["ph"], each["name"], each.get("args")) for each in edges(copy)] == [
        ("B", "load", {"source": "a.c:7"}), ("B", "parse", None), ("E", "parse", {}),
        ("E", "load", {"unfinished": True})]
    assert {key for each in edges(copy) for key in each} == {
        "ph", "pid", "tid", "name", "cat", "ts", "args"}


@pytest.mark.parametrize("source", [RELEASED / "counted.tmk", FIXTURES / "stalls.dat"],
                         ids=["blocks", "jobs"])
def test_speedscopes_form_differs_only_in_that_no_begin_has_arguments(tmp_path, source):
    """speedscope adds a B's to its name, and puts a B before an E of its time if they agree."""
    usual = edges(export(source, tmp_path / "usual.json")[0])
    assert [each.pop("args") for each in usual if each["ph"] == "B" and "args" in each]
    assert all("args" in each for each in usual if each["ph"] == "E" and each["cat"] == "block")
    assert edges(export(source, tmp_path / "t.json", "--speedscope")[0]) == usual


def test_the_name_of_speedscopes_own_format_gets_a_warning(tmp_path):
    _, said = export(FIXTURES / "stalls.dat", tmp_path / "t.speedscope.json", "--speedscope")
    assert "will not open it" in said


def test_speedscope_is_refused_for_other_formats(tmp_path):
    assert "is for chrome" in tracemark("convert", FIXTURES / "stalls.dat", "--speedscope", "-o",
                                        tmp_path / "t.dat", status=2).stderr


def test_a_gpu_job_has_its_arguments_at_its_begin(tmp_path):
    copy, _ = export(FIXTURES / "stalls.dat", tmp_path / "t.json")
    assert {(each["ph"], "submit_ts" in each["args"]) for each in edges(copy)
            if each["cat"] == "tracemark.gpu_job"} == {("B", True), ("E", False)}


def test_empty_blocks_are_instants_with_all_their_arguments(tmp_path):
    def event(phase, us, name, tid=1, **args):
        return {"ph": phase, "ts": us, "name": name, "cat": "block", "pid": 1, "tid": tid,
                "args": args}

    source = tmp_path / "source.json"
    source.write_text(json.dumps([
        event("B", 1, "a", text="a 1"), event("B", 1, "b", 2, text="b 2"),
        event("B", 1, "bare", 3), event("E", 1, "a", unfinished=True),
        event("E", 1, "bare", 3, unfinished=True), event("E", 1, "b", 2),
        event("B", 1, "c", text="c 3"), event("E", 5, "c")]))
    copy, _ = export(source, tmp_path / "t.json")
    assert [(each["ph"], each["name"], each.get("args")) for each in edges(copy)] == [
        ("i", "a", {"text": "a 1", "unfinished": True}), ("i", "b", {"text": "b 2"}),
        ("i", "bare", {"unfinished": True}),
        ("B", "c", {"text": "c 3"}), ("E", "c", {})]
    assert by_name(copy, "spans", "--block", "*") == by_name(source, "spans", "--block", "*")


def test_a_gpu_job_of_no_length_is_an_instant_that_keeps_its_flow(tmp_path):
    trace = GpuText({APP: "app"})
    for seqno in 1, 2:
        trace.gpu(START + seqno * MS, APP, "i915_request_add", ctx=1, seqno=seqno)
        trace.gpu(START + seqno * MS + US, APP, "i915_request_in", ctx=1, seqno=seqno)
    trace.gpu(START + 5 * MS, APP, "i915_request_out", ctx=1, seqno=2, completed=1)
    copy, _ = export(trace.save(tmp_path / "t"), tmp_path / "t.json")
    assert [each["ph"] for each in edges(copy) if each["cat"] == "tracemark.gpu_job"] == \
        ["B", "E", "i"]
    assert perfetto_query(copy, "select dur from flow join slice s on s.id = slice_in "
                                "order by ts") == [{"dur": str(4 * MS - US)}, {"dur": "0"}]
