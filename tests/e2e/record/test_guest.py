"""Debian's kernels under QEMU: the real DRM scheduler, and whatever uses the top level."""
import re

import pytest

from support.guest import GUEST, Guest, need_guest
from support.harness import TRACEMARK, need_program, run, tracemark, tracemark_json
from support.programs import PROGRAMS, compile_program
from support.reports import blocks, info, rows
from support.stacks import samples, waits

pytestmark = [pytest.mark.once, pytest.mark.alone]

MS = 1_000_000
PLANTED_NS = {"shadows": 50 * MS, "lighting": 90 * MS, "overlay": 25 * MS}
PLANTED_FRAMES = 5


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def guest(request, tmp_path_factory):
    need_guest(request.param)
    folder = tmp_path_factory.mktemp("guest")
    programs = [compile_program(source, folder)
                for source in (GUEST / "gpu_jobs.c", PROGRAMS / "recorded.c",
                               PROGRAMS / "sampled.c")]
    run(GUEST / "run-guest", request.param, GUEST / "scenes.sh", folder / "out", TRACEMARK,
        need_program("trace-cmd"), *programs, timeout=360)
    return Guest(folder / "out")


@pytest.mark.parametrize("scene", ["planted", "planted-fast"])
def test_every_gpu_job_has_its_planted_duration_and_submitting_block(guest, scene):
    jobs = rows(guest.trace(scene), "gpu-jobs")
    jobs.sort(key=lambda job: job["submit_ns"])
    assert [job["block"] for job in jobs] == list(PLANTED_NS) * PLANTED_FRAMES
    for job in jobs:
        assert job["submit_ns"] <= job["run_ns"] <= job["start_ns"] < job["done_ns"]
    for block, planted_ns in PLANTED_NS.items():
        # The emulated timer is late whenever the host is busy, so only the best job is close.
        errors = [job["done_ns"] - job["start_ns"] - planted_ns
                  for job in jobs if job["block"] == block]
        assert min(map(abs, errors)) < 10 * MS, (block, errors)
        assert block == "lighting" or min(errors) >= 0, "a job on an idle ring ended early"
    ring, = rows(guest.trace(scene), "gpu")
    assert (ring["ring"], ring["jobs"], ring["complete_jobs"]) == ("gfx", len(jobs), len(jobs))
    present = blocks(guest.trace(scene))["present"]
    assert present["gpu_wait_ns"] > present["total_ns"] / 2


def test_explain_blames_the_other_processs_job(guest):
    slowest = tracemark_json("explain", guest.trace("rival"))["frames"][0]
    cause = slowest["causes"][0]
    assert (slowest["index"], cause["kind"], cause["block"]) == (20, "gpu", "present")
    assert (cause["ring"], cause["other_thread"]) == ("gfx", "encoder")
    assert "encode_video" in tracemark("explain", guest.trace("rival"), "--top", 1).stdout


def test_doctor_finds_the_gpu_scheduler(guest):
    assert re.search(r"ok +gpu .*gpu_scheduler", guest.log("doctor"))


def test_under_sudo_stacks_are_whole_at_any_paranoia(guest):
    trace = guest.trace("stacks")
    assert len({stack.tid for stack in samples(trace, "mix", "compute", "work")}) == 2
    assert samples(trace, "compute", "work", "alone", "main")
    assert waits(trace, "do_nanosleep", "nap", "work", "family", "main")
    assert waits(trace, "hrtimer_nanosleep", "nap", "storm", "main")


def test_without_root_each_paranoia_gives_what_it_allows(guest):
    assert guest.log("paranoid-3").count("no stacks are recorded") == 1
    assert not samples(guest.trace("paranoid-3"))
    assert blocks(guest.trace("paranoid-3"))["update"]["count"] == 30
    assert guest.log("paranoid-2").count("time in the kernel is not sampled") == 1
    for level in 3, 2:
        assert re.search(rf"note +stacks .*paranoid is {level}\n +fix: .*paranoid=1",
                         guest.log(f"paranoid-{level}-doctor"))
    assert re.search(r"ok +stacks ", guest.log("paranoid-1-doctor"))
    for level in 2, 1:
        trace = guest.trace(f"paranoid-{level}")
        assert samples(trace, "mix", "compute", "frames", "main")
        assert bool(waits(trace, "nap", "frames", "main")[0].kernel) == (level == 1)


@pytest.mark.parametrize("scene", ["quota", "quota-v1"])
def test_a_cpu_quota_is_the_reason_for_the_wait_that_it_caused(guest, scene):
    slowest = tracemark_json("explain", guest.trace(scene))["frames"][0]
    cause = slowest["causes"][0]
    assert (slowest["index"], cause["kind"], cause["reason"]) == (10, "cpu", "throttled")
    assert "throttle" not in info(guest.trace("planted"))["events_by_type"]


@pytest.mark.parametrize("scene", ["foreign", "foreign-user", "foreign-unmounted",
                                   "foreign-debugfs", "beside-theirs"])
def test_markers_written_to_the_top_level_file_are_recorded(guest, scene):
    """Also where tracefs is only under debugfs."""
    foreign = blocks(guest.trace(scene))["foreign"]
    assert foreign["count"] == 1 and foreign["running_ns"] > 0


def test_private_instance_leaves_the_top_level_alone(guest):
    assert guest.state("private") == guest.state("fresh")
    assert not re.search(r"^[^#]", guest.text("private.buffer"), re.M)


def test_next_run_removes_the_instance_of_a_killed_recorder(guest):
    assert guest.state("killed")[-1].startswith("tracemark-")
    assert "removed what an earlier recording had left" in guest.log("after-kill")


def test_top_level_mode_records_and_restores(guest):
    """What somebody else set, such as a kprobe, is never undone."""
    assert any("theirs" in line for line in guest.state("theirs"))
    assert guest.state("top-level") == guest.state("top-level-signal") == guest.state("theirs")
    work, facts = blocks(guest.trace("top-level"))["work"], info(guest.trace("top-level"))
    assert work["count"] == 7 and work["unknown_ns"] == 0 and facts["lost_events"] == 0
    assert facts["events_by_type"]["theirs"] >= 3
    assert "Field not found" in guest.log("top-level-refused", status=125)
    assert "another tracemark is recording" in guest.log("top-level-twice", status=125)


def test_group_that_owns_tracefs_records_without_root(guest):
    """Ordinary users need no set-user-ID wrapper."""
    assert "you can record in the top-level buffer" in guest.log("group-doctor")
    work = blocks(guest.trace("group"))["work"]
    assert work["count"] == 5 and work["running_ns"] > 0
    assert "timer:hrtimer_start was not recorded" in tracemark("info", guest.trace("group")).stdout
    assert guest.state("group") == guest.state("before-group")


def test_group_does_not_take_a_top_level_that_is_in_use(guest):
    assert "the top-level buffer is in use" in guest.log("group-busy")
    assert blocks(guest.trace("group-busy"))["work"]["count"] == 5


def test_markers_reach_plain_trace_cmd(guest):
    assert blocks(guest.trace("trace-cmd", "dat"))["work"]["count"] == 5


def test_lockdown_is_diagnosed_and_markers_are_still_recorded(guest):
    assert re.search(r"FAIL +lockdown .*\n +fix: ", guest.log("lockdown-doctor", status=1))
    assert "scheduler data is missing" in guest.log("lockdown")
    assert blocks(guest.trace("lockdown"))["work"]["count"] == 5
