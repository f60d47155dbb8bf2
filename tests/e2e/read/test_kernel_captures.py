"""Real captures of ftrace text, markers and GPUs against figures that were computed apart."""
import pytest

from support.harness import EXPECTED, corpus, corpus_names, tracemark_json
from support.reports import blocks, info, rows


def having(*keys):
    """The kernel captures whose expected figures have this path of keys."""
    def has(figures, key, *more):
        return key in figures and (not more or has(figures[key], *more))

    names = corpus_names("ftrace-text/", "trace-dat/", "guest/")
    return pytest.mark.parametrize(
        "name", [name for name in names if has(EXPECTED[name], *keys)] if EXPECTED else names)


@pytest.mark.parametrize("name", corpus_names("ftrace-text/"))
def test_text_gives_its_events_and_times_on_cpu(name):
    facts, expected = info(corpus(name)), EXPECTED[name]
    for key in ("events", "first_ns", "last_ns", "events_by_type"):
        assert facts[key] == expected[key]
    assert facts["events_by_cpu"] == expected["events_per_cpu"]
    assert not facts["truncated"] and "could not be read" not in str(facts["warnings"])

    threads = {row["tid"]: row for row in rows(corpus(name), "threads")}
    for top in expected.get("top_on_cpu", []):
        thread = threads[top["tid"]]
        assert (thread["name"], thread["running_ns"]) == (top["comm"], top["ns"])


@having("markers")
def test_markers_give_their_blocks_counters_and_messages(name):
    path, expected = corpus(name), EXPECTED[name]["markers"]
    found = blocks(path)
    assert sum(block["count"] for block in found.values()) == \
        expected["completed_pairs"] + expected["async_pairs"]
    for top in expected["top_by_duration"]:
        block = found[top["name"]]
        assert (block["count"], block["complete_ns"]) == (top["count"], top["total_ns"])

    counters = rows(path, "counters")
    assert sum(row["samples"] for row in counters) == expected["by_dialect"].get("C", 0)
    assert len({row["name"] for row in counters}) == expected["counter_names"]

    texts = [row["text"] for row in rows(path, "messages")]
    assert len(texts) == expected["by_dialect"].get("free text", 0)
    for text, count in expected["top_free_text"].items():
        assert texts.count(text) == count


@having("gpu", "amdgpu_timelines")
def test_amdgpu_jobs(name):
    rings = {ring["ring"]: ring for ring in rows(corpus(name), "gpu")}
    jobs = rows(corpus(name), "gpu-jobs")
    timelines = EXPECTED[name]["gpu"]["amdgpu_timelines"]
    assert rings.keys() == timelines.keys()
    for ring, expected in timelines.items():
        assert (rings[ring]["jobs"], rings[ring]["complete_jobs"], rings[ring]["busy_ns"]) == \
            (sum(expected["jobs_by_stages_seen"].values()), expected["complete_jobs"],
             expected["busy_ns"])
        complete = {(job["context"], job["seqno"]): job for job in jobs
                    if job["ring"] == ring and job["submit_ns"] and job["start_ns"]}
        assert sum(job["done_ns"] - job["run_ns"] for job in complete.values()) == \
            expected["sum_run_to_done_ns"]
        for example in expected["examples"]:
            job = complete[example["context"], example["seqno"]]
            assert [job[key] for key in ("tid", "submit_ns", "run_ns", "done_ns")] == \
                [example[key] for key in ("tid", "submit", "run", "done")]


@having("gpu", "i915_rings")
def test_i915_requests(name):
    rings = {ring["ring"]: ring for ring in rows(corpus(name), "gpu")}
    jobs = {(job["ring"], job["context"], job["seqno"]): job
            for job in rows(corpus(name), "gpu-jobs")}
    for ring, expected in EXPECTED[name]["gpu"]["i915_rings"].items():
        assert rings[ring]["jobs"] == expected["added"]
        assert rings[ring]["complete_jobs"] == \
            expected["with_add_in_and_own_out"] + expected["no_own_out_but_ended_by_later_seqno"]
        for example in expected["examples"]:
            job = jobs[ring, example["ctx"], example["seqno"]]
            assert [job[key] for key in ("tid", "submit_ns", "run_ns", "done_ns")] == \
                [example.get(key) for key in ("tid", "add", "in", "out")]


@having("gpu", "vblanks_per_crtc")
def test_vblanks(name):
    assert tracemark_json("report", corpus(name), "--view", "gpu")["vblanks"] == \
        sum(EXPECTED[name]["gpu"]["vblanks_per_crtc"].values())


@pytest.mark.parametrize("name", corpus_names("guest/"))
def test_guest_recordings(name):
    path, expected = corpus(name), EXPECTED[name]
    facts, found = info(path), blocks(path)
    assert (facts["events"], facts["lost_events"]) == \
        (expected["events"], expected.get("lost_events", 0))
    counts = expected.get("blocks") or {"frame": expected["frames"]}
    assert {block: found[block]["count"] for block in counts} == counts
    for ring, figures in expected.get("gpu", {}).items():
        assert [(row["ring"], row["complete_jobs"]) for row in rows(path, "gpu")] == \
            [(ring, figures["complete_jobs"])]
