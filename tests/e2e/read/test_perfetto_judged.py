"""What tracemark reads in a Perfetto trace, against what Perfetto's own reader does."""
import json
import os
from collections import Counter

import pytest

from support.browser import QUIET_FLAGS
from support.harness import FIXTURES, corpus, corpus_names, need_program, run, tracemark
from support.reports import blocks, info, perfetto_query, pick, rows
from support.synthetic import TextTrace
from support.synthetic_perfetto import MS, deflated, sdk_packets, system_packets, trace

# Starting trace_processor takes seconds, so by default it sees only the hardest capture.
JUDGED_CAPTURES = (corpus_names("trace-dat/", "ftrace-text/", "guest/", "android-method/",
                                "chrome-json/") if os.environ.get("TRACEMARK_JUDGE_ALL") else
                   corpus_names("trace-dat/amdgpu-steamvr.dat"))

# The frame timeline's slices are named by number there, and by kind here.
SQL = """
select 'slice' as topic, json_array(hex(coalesce(
    case t.type when 'android_actual_frame_timeline' then 'frame'
                when 'android_expected_frame_timeline' then 'expected frame' end, s.name, '')),
    ts, dur, category, coalesce(extract_arg(s.arg_set_id, 'debug.unfinished'),
                                extract_arg(s.arg_set_id, 'debug.begin_unseen'))) as facts
from slice s join track t on t.id = s.track_id
union all
select 'on_cpu', json_array(tid, sum(dur)) from sched join thread using (utid)
where dur > 0 and tid > 0 group by tid
"""


def judge(path):
    """The slices as (name, start, duration or None, category), and on-CPU time by thread id."""
    slices, on_cpu = [], {}
    for row in perfetto_query(path, SQL):
        facts = json.loads(row["facts"])
        if row["topic"] == "on_cpu":
            on_cpu[facts[0]] = facts[1]
            continue
        name, start, duration, category, unfinished = facts
        slices.append((bytes.fromhex(name).decode(errors="replace"), start,
                       None if duration < 0 or unfinished else duration, category or ""))
    return slices, on_cpu


def our_spans(path):
    return Counter((row["name"].replace("display frame", "frame"), row["start_ns"],
                    row["duration_ns"] if row["complete"] else None) for row in rows(path, "spans"))


def our_on_cpu(path):
    times = Counter()
    for row in rows(path, "threads"):
        times[row["tid"]] += row["running_ns"] or 0
    return dict(+times)


def assert_agrees(path):
    """Each slice is one of our spans or, if it is an instant, one of our messages."""
    slices, on_cpu = judge(path)
    theirs, ours = Counter(each[:3] for each in slices), our_spans(path)
    assert not ours - theirs
    assert Counter(each[1:] for each in (theirs - ours).elements()) == Counter(
        (row["time_ns"], 0) for row in rows(path, "messages"))
    assert our_on_cpu(path) == on_cpu
    return len(slices)


@pytest.mark.once
def test_a_generated_trace(save):
    assert assert_agrees(save(deflated(trace(*system_packets())) + trace(*sdk_packets()))) == 53


@pytest.mark.once
def test_a_trace_from_a_phone():
    path = corpus("../cases/formats/nowinandroid.perfetto-trace")
    assert assert_agrees(path) == 6744
    assert len(rows(path, "frames")) == 1067
    assert info(path)["warnings"] == []


@pytest.mark.once
def test_a_trace_that_chromium_records(tmp_path):
    path, page = tmp_path / "chromium.pftrace", tmp_path / "page.html"
    page.write_text("<script>performance.mark('hello'); performance.measure('so far')</script>")
    run(need_program("chromium"), *QUIET_FLAGS, "--no-sandbox",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path}/profile", "--trace-startup=toplevel,blink.user_timing,loading",
        "--trace-startup-format=proto", "--trace-startup-duration=0",
        f"--trace-startup-file={path}", "--dump-dom", page.as_uri())
    assert "ThreadControllerImpl::RunTask" in blocks(path)
    assert assert_agrees(path) > 100


def of_category(slices, *categories):
    return [each[:3] for each in slices if each[3] in categories]


@pytest.mark.once
@pytest.mark.parametrize("name", JUDGED_CAPTURES)
def test_the_export_of_a_public_capture(tmp_path, name):
    path = tmp_path / "exported.pftrace"
    tracemark("convert", corpus(name), "-o", path)
    slices, on_cpu = judge(path)
    assert our_on_cpu(path) == on_cpu
    assert our_spans(path) == Counter(of_category(slices, "block", "gpu_zone"))
    for category, view, keys in [("message", "messages", ["time_ns"]),
                                 ("tracemark.frame", "frames", ["start_ns", "duration_ns"])]:
        assert sorted(pick(rows(path, view), *keys)) == sorted(
            each[1:1 + len(keys)] for each in of_category(slices, category)), category
    jobs = rows(path, "gpu-jobs")
    assert len(jobs) == len(of_category(slices, "tracemark.gpu_job"))
    assert sum(job["duration_ns"] or 0 for job in jobs) == sum(
        each[2] for each in of_category(slices, "tracemark.gpu_job"))


@pytest.mark.parametrize("name", ["stalls.dat", "gpuvis-markers.dat", "two-instances-overrun.dat"])
def test_an_export_reads_back_with_the_same_figures(tmp_path, name):
    source, path = FIXTURES / name, tmp_path / "exported.pftrace"
    tracemark("convert", source, "-o", path)
    for view, keys in [("blocks", ["name", "count", "complete_ns"]),
                       ("frames", ["start_ns", "duration_ns"]),
                       ("gpu", ["ring", "jobs", "busy_ns"]),
                       ("messages", ["time_ns", "text"]),
                       ("counters", ["name", "samples", "max"])]:
        assert Counter(pick(rows(path, view), *keys)) == Counter(pick(rows(source, view), *keys))
    assert our_on_cpu(path) == our_on_cpu(source)
    assert info(path)["lost_events"] == info(source)["lost_events"]


def test_the_jobs_of_an_export_that_was_moved_to_time_zero(tmp_path):
    source, path = FIXTURES / "stalls.dat", tmp_path / "exported.pftrace"
    tracemark("convert", source, "--offset", f"{source}=-10s", "-o", path)
    assert pick(rows(path, "gpu-jobs"), "queued_ns") == pick(rows(source, "gpu-jobs"), "queued_ns")


def test_an_export_keeps_sets_of_frames_waits_and_fractions(tmp_path):
    text, path = TextTrace({7: "app"}), tmp_path / "exported.pftrace"
    text.marker(MS, 7, "I|7|tm:wait|0|idle||")
    text.block(MS, 2 * MS, 7, "idle")
    text.marker(2 * MS, 7, "C|7|load|0.25")
    for ms, name in enumerate(["main", "render"] * 3, 3):
        text.marker(ms * MS, 7, f"I|7|tm:frame|{name}")
    tracemark("convert", text.save(tmp_path / "text"), "-o", path)
    assert pick(rows(path, "frames", "--frame-set", "main"), "duration_ns") == [(2 * MS,)] * 2
    assert "is_wait" in tracemark("convert", path, "--to", "chrome", "-o", "-").stdout
    assert pick(rows(path, "counters"), "name", "last") == [("load", 0.25)]
