"""GPU jobs of every family, from generated events in both forms."""
import pytest

from support.harness import FIXTURES, tracemark, tracemark_json
from support.reports import blocks, pick, rows, view
from support.synthetic_gpu import GpuDat, GpuText

APP, OTHER, SCHEDULER = 10, 20, 30
THREADS = {APP: "app", OTHER: "other", SCHEDULER: "kworker/u8:1"}
TIMES = ("submit_ns", "run_ns", "start_ns", "done_ns")


@pytest.fixture(params=[GpuText, GpuDat], ids=["text", "binary"])
def trace(request):
    return request.param(THREADS)


@pytest.fixture
def jobs(tmp_path):
    """The keys of a trace's jobs, in the order in which they were first seen."""
    def listed(trace, *keys):
        found = rows(trace.save(tmp_path / "trace"), "gpu-jobs")
        found.sort(key=lambda job: job["submit_ns"] or job["run_ns"])
        return [tuple(job[key] for key in keys or ("device", "ring", "tid", *TIMES))
                for job in found]
    return listed


def old_job(trace, submit, run, done, tid=APP, era="", **job):
    """A job of the scheduler before Linux 6.17. A time of None is an event that was missed."""
    job = {"entity": tid, "fence": 0xffff888000001000, "name": "gfx", **job}
    if submit:
        trace.gpu(submit, tid, "drm_sched_job" + era, **job)
    if run:
        trace.gpu(run, SCHEDULER, "drm_run_job" + era, **job)
    if done:
        trace.gpu(done, 0, "drm_sched_process_job", irq=True, fence=job["fence"])


def new_job(trace, submit, run, done, tid=APP, **job):
    job = {"fence_context": tid, "fence_seqno": 1, "name": "gfx", "dev": "0000:03:00.0", **job}
    for time, thread, stage in ((submit, tid, "queue"), (run, SCHEDULER, "run"), (done, 0, "done")):
        if time:
            trace.gpu(time, thread, f"drm_sched_job_{stage}", irq=not thread, **job)


def signal(trace, time, context, seqno, driver="drm_sched", event="dma_fence_signaled"):
    trace.gpu(time, 0, event, irq=True, driver=driver, timeline="gfx", context=context, seqno=seqno)


def test_a_job_starts_when_the_one_before_it_ends(trace, jobs):
    old_job(trace, 100, 110, 500, fence=1)
    old_job(trace, 120, 130, 700, tid=OTHER, fence=2)
    old_job(trace, 800, 810, 900, fence=1)
    assert jobs(trace) == [(None, "gfx", APP, 100, 110, 110, 500),
                           (None, "gfx", OTHER, 120, 130, 500, 700),
                           (None, "gfx", APP, 800, 810, 810, 900)]


def test_two_gpus_with_one_ring_name_stay_apart(trace, jobs, tmp_path):
    """The GPU scheduler's newer events name a job by its fence, and a ring with its device."""
    new_job(trace, 100, 110, 900)
    new_job(trace, 120, 130, 400, tid=OTHER, dev="0000:0a:00.0")
    assert jobs(trace) == [("0000:03:00.0", "gfx", APP, 100, 110, 110, 900),
                           ("0000:0a:00.0", "gfx", OTHER, 120, 130, 130, 400)]
    assert [(ring["device"], ring["complete_jobs"], ring["busy_ns"])
            for ring in rows(tmp_path / "trace", "gpu")] == \
        [("0000:03:00.0", 1, 790), ("0000:0a:00.0", 1, 270)]


def test_jobs_of_two_gpus_keep_their_own_times_before_6_17(trace, jobs):
    """Those events name no device, but a job may overtake another of the same ring name."""
    old_job(trace, 100, 110, 900, fence=1, id=5)
    old_job(trace, 120, 130, 400, tid=OTHER, fence=2, id=5)
    assert jobs(trace, "tid", "run_ns", "done_ns") == [(APP, 110, 900), (OTHER, 130, 400)]


def test_a_lost_done_spoils_no_other_job(trace, jobs):
    old_job(trace, 100, 110, None, fence=1)
    old_job(trace, 200, 210, 300, fence=2)
    old_job(trace, 400, 410, None, tid=OTHER, fence=3)
    old_job(trace, 500, 510, 600, fence=3)
    assert jobs(trace, *TIMES) == [(100, 110, None, None), (200, 210, 210, 300),
                                   (400, 410, None, None), (500, 510, 510, 600)]


def test_a_job_from_before_the_capture_does_not_overtake_later_ones(trace, jobs):
    new_job(trace, 100, 300, 500, fence_seqno=8)
    new_job(trace, None, 200, 400, fence_seqno=7)
    new_job(trace, None, None, 150, fence_seqno=6)
    assert jobs(trace, "tid", *TIMES) == [(APP, 100, 300, 400, 500), (None, None, 200, 200, 400)]


def test_rings_that_are_named_by_a_pointer_stay_apart(jobs):
    trace = GpuDat(THREADS)
    old_job(trace, 100, 110, 500, era="@5.10", fence=1, name=0xffff888000002000)
    old_job(trace, 120, 130, 700, era="@5.10", fence=2, name=0xffff888000003000, tid=OTHER)
    first, second = jobs(trace, "ring", "start_ns")
    assert first[0] != second[0] and (first[1], second[1]) == (110, 130)


def test_hidden_addresses_are_joined_by_order_with_a_warning(tmp_path):
    trace = GpuText(THREADS)
    old_job(trace, 100, 150, 700, fence=0, id=1)
    old_job(trace, 120, 130, 500, fence=0, id=2, tid=OTHER)
    path = trace.save(tmp_path / "trace")
    path.write_text(path.read_text().replace("0" * 16, "(____ptrval____)"))
    report = tracemark_json("report", path, "--view", "gpu-jobs")
    assert [(job["tid"], job["done_ns"]) for job in report["rows"]] == [(OTHER, 500), (APP, 700)]
    assert "hid the addresses" in str(report["notes"])


@pytest.mark.parametrize("era", ["", "@6.17"])
@pytest.mark.parametrize("with_scheduler", [False, True])
def test_amdgpu_jobs_count_once(trace, jobs, era, with_scheduler):
    for seqno, at in ((1, 100), (2, 1100)):
        job = {"timeline": "gfx", "context": 7, "seqno": seqno}
        trace.gpu(at - 9, APP, "dma_fence_init", driver="drm_sched", **job)
        trace.gpu(at, APP, "amdgpu_cs_ioctl" + era, **job)
        trace.gpu(at + 50, SCHEDULER, "amdgpu_sched_run_job" + era, **job)
        trace.gpu(at + 60, SCHEDULER, "dma_fence_init", driver="amdgpu", **{**job, "context": 1})
        signal(trace, at + 70, 6, seqno)
        signal(trace, at + 490, 1, seqno, "amdgpu")
        if with_scheduler and era:
            new_job(trace, at + 1, at + 49, at + 499, fence_context=7, fence_seqno=seqno)
        elif with_scheduler:
            old_job(trace, at + 1, at + 49, at + 499)
        signal(trace, at + 500, 7, seqno)
    device = "0000:03:00.0" if with_scheduler and era else None
    early = int(with_scheduler)
    assert jobs(trace, "device", "tid", "submit_ns", "run_ns", "done_ns", "seqno") == [
        (device, APP, 100, 150 - early, 600 - early, 1),
        (device, APP, 1100, 1150 - early, 1600 - early, 2)]


def i915(trace, time, event, seqno, tid=0, **more):
    trace.gpu(time, tid, f"i915_request_{event}", **{"class": 2, "instance": 1, "ctx": 9},
              seqno=seqno, **more)


def test_i915_request_survives_preemption(trace, jobs):
    trace.gpu(90, APP, "dma_fence_init", driver="i915", timeline="app[10]", context=9, seqno=1)
    i915(trace, 100, "add", 1, APP)
    i915(trace, 200, "in", 1)
    i915(trace, 300, "out", 1, completed=0)
    i915(trace, 400, "in", 1)
    i915(trace, 500, "out", 1, completed=1)
    signal(trace, 510, 9, 1, "i915")
    i915(trace, 900, "retire", 1)
    assert jobs(trace) == [("0", "vcs1", APP, 100, 200, 200, 500)]


def test_i915_requests_that_were_merged_end_together(trace, jobs):
    for seqno in (1, 2):
        i915(trace, 100 * seqno, "add", seqno, APP)
        i915(trace, 100 * seqno + 10, "in", seqno)
    i915(trace, 500, "out", 2, completed=1)
    assert jobs(trace, *TIMES) == [(100, 110, 110, 500), (200, 210, 500, 500)]


def test_i915_without_low_level_events_has_latency_but_no_busy_time(trace, jobs, tmp_path):
    i915(trace, 100, "add", 1, APP)
    signal(trace, 500, 9, 1, "i915")
    i915(trace, 600, "add", 2, APP)
    i915(trace, 900, "retire", 2)
    assert jobs(trace, *TIMES) == [(100, None, None, 500), (600, None, None, None)]
    ring, = rows(tmp_path / "trace", "gpu")
    assert (ring["jobs"], ring["complete_jobs"], ring["busy_ns"], ring["latency_max_ns"]) == \
        (2, 0, None, 400)


def test_i915_before_4_17(trace, jobs):
    for time, tid, event in ((100, APP, "add"), (200, 0, "in"), (500, 0, "out")):
        trace.gpu(time, tid, f"i915_gem_request_{event}", ring=2, ctx=5, seqno=1)
    assert jobs(trace) == [("0", "2", APP, 100, 200, 200, 500)]


@pytest.mark.parametrize("with_scheduler", [False, True])
def test_xe_jobs_count_once(trace, jobs, with_scheduler):
    for at in (100, 1100):
        job = {"dev": "0000:00:02.0", "fence": 0xabc0, "seqno": at, "guc_id": 3}
        trace.gpu(at, APP, "xe_sched_job_exec", **job)
        trace.gpu(at + 50, SCHEDULER, "xe_sched_job_run", **job)
        trace.gpu(at + 500, 0, "xe_hw_fence_signal", irq=True, **job)
        if with_scheduler:
            new_job(trace, at + 1, at + 50 - 1, at + 501, dev=job["dev"], name="rcs3",
                    fence_seqno=at)
    ring, early = ("rcs3", 1) if with_scheduler else ("queue3", 0)
    assert jobs(trace, "device", "ring", "submit_ns", "run_ns", "done_ns") == [
        ("0000:00:02.0", ring, at, at + 50 - early, at + 500) for at in (100, 1100)]


def msm_job(trace):
    job = {"id": 77, "pid": APP, "ringid": 1, "seqno": 4}
    trace.gpu(100, APP, "msm_gpu_submit", **job)
    trace.gpu(150, SCHEDULER, "msm_gpu_submit_flush", **job)
    trace.gpu(900, SCHEDULER, "msm_gpu_submit_retired", elapsed=300, **job)


def test_msm_measures_its_jobs(trace, jobs):
    msm_job(trace)
    assert jobs(trace, "ring", "tid", *TIMES, "start_measured") == \
        [("ring1", APP, 100, 150, 600, 900, True)]


def test_msm_jobs_count_once_beside_the_scheduler(trace, jobs):
    msm_job(trace)
    old_job(trace, 101, 149, 800, name="ring1")
    assert jobs(trace) == [(None, "ring1", APP, 100, 149, 149, 800)]


@pytest.mark.parametrize("with_scheduler", [False, True])
def test_v3d_has_a_ring_for_each_queue(trace, jobs, with_scheduler):
    queues = {"bin": ("cl", "bcl"), "render": ("cl", "rcl"), "tfu": ("tfu", "tfu"),
              "csd": ("csd", "csd")}
    for at, (queue, (run, irq)) in zip((100, 200, 300, 400), queues.items()):
        trace.gpu(at, SCHEDULER, f"v3d_submit_{run}", seqno=1, is_render=queue == "render",
                  list_name=irq.upper())
        trace.gpu(1000 - at, 0, f"v3d_{irq}_irq", irq=True, seqno=1)
        if with_scheduler:
            old_job(trace, at - 50, at - 1, 1001 - at, name=f"v3d_{queue}", fence=at, entity=at)
    assert jobs(trace, "ring", "tid", "done_ns") == [
        (f"v3d_{queue}", APP if with_scheduler else None, done)
        for queue, done in zip(queues, (900, 800, 700, 600))]


def test_virtio_commands_with_a_fence_are_jobs(trace, jobs):
    fence = {"driver": "virtio_gpu", "timeline": "controlq", "context": 1}
    trace.gpu(50, APP, "virtio_gpu_cmd_queue")
    trace.gpu(60, SCHEDULER, "virtio_gpu_cmd_response")
    trace.gpu(80, APP, "dma_fence_init", **fence)
    trace.gpu(90, APP, "dma_fence_emit", seqno=5, **fence)
    trace.gpu(100, APP, "virtio_gpu_cmd_queue", flags=1, fence_id=5)
    trace.gpu(500, SCHEDULER, "virtio_gpu_cmd_response", flags=1, fence_id=5)
    trace.gpu(510, SCHEDULER, "dma_fence_signaled", seqno=5, **fence)
    assert jobs(trace) == [("virtio0", "control", APP, 100, 100, 100, 500)]


@pytest.mark.parametrize("prefix", ["dma_fence", "fence"])
def test_fences_of_a_driver_without_events_are_jobs(trace, jobs, prefix):
    fence = {"driver": "nouveau", "timeline": "Xorg[1] 2", "context": 4, "seqno": 1}
    for time, event in ((100, "init"), (120, "emit"), (500, "signaled")):
        trace.gpu(time, APP, f"{prefix}_{event}", **fence)
    trace.gpu(600, APP, f"{prefix}_init", driver="dma_fence_array", context=5, seqno=1)
    assert jobs(trace) == [("nouveau", "Xorg[1] 2", APP, 100, 120, 120, 500)]


@pytest.mark.parametrize("name", ["stalls.dat", "stalls.txt"])
def test_the_three_fences_of_a_recorded_job_make_one_job(name):
    ring, = rows(FIXTURES / name, "gpu")
    assert (ring["ring"], ring["jobs"], ring["complete_jobs"]) == ("gfx", 240, 240)
    found = rows(FIXTURES / name, "gpu-jobs")
    assert {(job["thread"], job["block"]) for job in found} == {("render", "draw")}
    assert sum(job["duration_ns"] for job in found) == ring["busy_ns"]
    assert 40e6 < ring["max_ns"] < 41e6


def test_recorded_virtio_gpu_commands_and_vgem_fences():
    """From a Linux 6.12 guest: three times, "create" makes a resource and waits for it, and
    "attach" makes a vgem fence and signals it after 5 ms."""
    path = FIXTURES / "virtio-vgem.dat"
    found = rows(path, "gpu-jobs")
    assert [(job["device"], job["block"], job["run_ns"] is not None) for job in found] == \
        [("virtio0", "create", True), ("vgem", "attach", False)] * 3
    assert all(job["latency_ns"] > 5e6 for job in found[1::2])
    assert blocks(path)["create"]["gpu_wait_ns"] > 0 == blocks(path)["attach"]["gpu_wait_ns"]


@pytest.mark.parametrize("how", ["fence wait", "i915 wait", "woken by the signal"])
def test_time_blocked_on_the_gpu_is_gpu_wait(how, tmp_path):
    trace = GpuText(THREADS)
    trace.switch(10, 0, "R", APP)
    trace.block(20, 1020, APP, "present")
    if how == "fence wait":
        trace.gpu(90, APP, "dma_fence_wait_start", context=9, seqno=1)
    elif how == "i915 wait":
        i915(trace, 90, "wait_begin", 1, APP)
    else:
        old_job(trace, 50, None, 698)
        signal(trace, 699, 9, 1)
    trace.switch(100, APP, "S", 0)
    trace.wake(700, 0, APP, irq=True)
    trace.switch(750, 0, "R", APP)
    block = blocks(trace.save(tmp_path / "trace"))["present"]
    assert (block["gpu_wait_ns"], block["blocked_ns"], block["runnable_ns"]) == (600, 0, 50)


def test_jobs_that_never_finish_are_capped_and_counted(tmp_path):
    trace = GpuText(THREADS)
    for job in range(1, 17001):
        new_job(trace, job, None, None, fence_context=job)
    report = tracemark_json("report", trace.save(tmp_path / "trace"), "--view", "gpu")
    assert [(ring["jobs"], ring["complete_jobs"]) for ring in report["rows"]] == [(17000, 0)]
    assert "unfinished at once" in str(report["notes"])


def test_vblanks_are_counted_and_serve_as_frames(trace, tmp_path):
    for seq in range(4):
        trace.gpu(1000 + 16_000_000 * seq, 0, "drm_vblank_event", irq=True, crtc=1, seq=seq)
    path = trace.save(tmp_path / "trace")
    assert tracemark_json("report", path, "--view", "gpu")["vblanks"] == 4
    assert [frame["duration_ns"] for frame in rows(path, "frames")][:3] == [16_000_000] * 3


def test_views_are_narrowed_by_thread_and_ring(tmp_path):
    trace = GpuText(THREADS)
    new_job(trace, 100, 110, 500)
    new_job(trace, 120, 130, 700, tid=OTHER, name="sdma0")
    path = trace.save(tmp_path / "trace")
    assert [ring["ring"] for ring in rows(path, "gpu", "--thread", "app")] == ["gfx"]
    assert [job["tid"] for job in rows(path, "gpu-jobs", "--name", "sdma*")] == [OTHER]
    assert "inferred" in tracemark("report", path, "--view", "gpu").stdout


def polled_frames(trace, waits=False):
    """Each frame submits a job, and 14 us later polls its fence and then wakes a worker."""
    trace.switch(10, 0, "R", APP)
    for seqno, at in enumerate((1000, 17_000), 1):
        trace.switch(at - 10, OTHER, "S", 0, cpu=1)
        i915(trace, at, "add", seqno, APP)
        if waits:
            i915(trace, at + 13_990, "wait_begin", seqno, APP)
        trace.gpu(at + 14_000, APP, "dma_fence_signaled", driver="i915", context=9, seqno=seqno)
        trace.wake(at + 14_020, APP, OTHER)
        trace.switch(at + 14_030, 0, "R", OTHER, cpu=1)
    return trace


def test_a_polled_i915_fence_gives_only_an_upper_bound(tmp_path):
    path = polled_frames(GpuText(THREADS)).save(tmp_path / "trace")
    assert pick(rows(path, "gpu-jobs"), "done_ns", "latency_ns", "done_by_ns") == \
        [(None, None, 15_000), (None, None, 31_000)]
    assert pick(rows(path, "threads", "--thread", "other"), "gpu_wait_ns", "blocked_ns") == \
        [(0, 2 * 14_030)]
    report = view(path, "gpu")
    assert report["rows"][0]["latency_max_ns"] is None and "polled" in str(report["notes"])


def test_an_i915_fence_that_its_waiter_signals_is_on_time(jobs):
    assert jobs(polled_frames(GpuText(THREADS), waits=True), "latency_ns") == [(14_000,)] * 2


def test_without_interrupt_flags_no_signal_is_taken_for_polled(tmp_path):
    path = polled_frames(GpuText(THREADS)).save(tmp_path / "trace")
    path.write_text(path.read_text().replace(" ..... ", " "))
    assert pick(rows(path, "gpu-jobs"), "latency_ns") == [(14_000,)] * 2


def test_i915_compute_and_virtual_engines(trace, jobs):
    for ctx, (engine, instance) in enumerate([(4, 0), (2, 65534), (2, 65534)], 1):
        trace.gpu(100 * ctx, APP, "i915_request_add", **{"class": engine}, instance=instance,
                  ctx=ctx, seqno=1)
    trace.gpu(400, 0, "i915_request_in", **{"class": 2}, instance=1, ctx=3, seqno=1)
    assert jobs(trace, "ring") == [("ccs0",), ("vcs-virtual",), ("vcs1",)]


@pytest.mark.parametrize("name", ["pan_js", "panthor-queue", "nouveau_sched"])
def test_queues_that_share_a_name_run_side_by_side(trace, jobs, tmp_path, name):
    for at in range(1000, 80_000, 16_000):
        old_job(trace, at - 1, at, at + 10_000, name=name, fence=1)
        old_job(trace, at + 7999, at + 8000, at + 9000, name=name, fence=2, entity=2)
    assert jobs(trace, "duration_ns") == [(10_000,), (1000,)] * 5
    assert pick(rows(tmp_path / "trace", "gpu"), "ring", "busy_ns") == [(name, 50_000)]


def test_the_hardware_fence_says_which_jobs_share_a_queue(trace, jobs):
    for entity, (slot, done) in enumerate([(1, 500), (2, 600), (1, 900)], 1):
        old_job(trace, 10 * entity, 10 * entity + 1, done, name="pan_js", fence=entity,
                entity=entity)
        trace.gpu(10 * entity + 2, SCHEDULER, "dma_fence_init", driver="panfrost",
                  timeline=f"panfrost-js-{slot}", context=slot, seqno=entity)
    assert jobs(trace, "start_ns") == [(11,), (21,), (500,)]


def test_a_ring_whose_jobs_overtake_each_other_is_shared(trace, jobs):
    old_job(trace, 100, 110, 900, fence=1)
    old_job(trace, 120, 130, 400, tid=OTHER, fence=2)
    assert jobs(trace, "start_ns") == [(110,), (130,)]


def test_busy_time_is_exact_over_many_gaps(tmp_path):
    trace = GpuText(THREADS)
    for at in range(100, 300_100, 100):
        old_job(trace, None, at, at + 10, name="pan_js", fence=1)
    old_job(trace, None, 290_050, 300_050, name="pan_js", fence=2, entity=2)
    assert rows(trace.save(tmp_path / "trace"), "gpu")[0]["busy_ns"] == 2900 * 10 + 10_000


@pytest.mark.parametrize("driver, timeline", [
    ("amdgpu tlb fence", "amdgpu tlb timeline"), ("amdgpu_eviction_fence", "app"),
    ("amdkfd_fence", "app"), ("vc4", "CRTC:100-crtc-2"), ("vkms", "CONNECTOR:40-Writeback-1")])
def test_fences_that_are_not_gpu_work_are_no_jobs(trace, jobs, driver, timeline):
    new_job(trace, 100, 110, 500)
    for time, event in ((600, "init"), (900, "signaled")):
        trace.gpu(time, APP, f"dma_fence_{event}", driver=driver, timeline=timeline, context=70,
                  seqno=1)
    assert jobs(trace, "ring") == [("gfx",)]


def test_gpu_time_by_process(tmp_path):
    trace = GpuText({**THREADS, APP + 1: "render"})
    new_job(trace, 100, 110, 500)
    new_job(trace, 120, 130, 700, tid=OTHER)
    new_job(trace, 140, 150, 1000, tid=APP + 1)
    new_job(trace, None, 1100, 1150, fence_context=99)
    trace.marker(2000, APP + 1, f"B|{APP}|the process is learnt late")
    path = trace.save(tmp_path / "trace")
    assert pick(rows(path, "gpu", "--group-by", "process"), "pid", "process", "jobs", "busy_ns") \
        == [(APP, "app", 2, 690), (OTHER, "other", 1, 200), (None, None, 1, 50)]
    assert "by process" in tracemark("report", path, "--view", "gpu", "--group-by", "colour",
                                     status=2).stderr


def test_a_capture_that_files_gpu_events_under_one_system_has_its_one_ring():
    [ring] = rows(FIXTURES / "helper-fences.dat", "gpu")
    assert (ring["ring"], ring["jobs"], ring["busy_ns"]) == ("gfx_0.0.0", 1, 999_000)
