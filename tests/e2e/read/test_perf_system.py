"""What perf records of a whole system. That is the guest's, and its files are read here."""
import re

import pytest

from support.guest import GUEST, need_guest
from support.harness import TRACEMARK, need_program, run, tracemark, tracemark_json
from support.perf import counts, counts_by_perf, perf, perf_script, periods_by_perf, shares
from support.programs import PROGRAMS, compile_program
from support.reports import by_name, info, rows
from support.stacks import samples

pytestmark = [pytest.mark.once, pytest.mark.alone]

MS = 1_000_000


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    need_guest("6.12")
    folder = tmp_path_factory.mktemp("guest")
    sampled = compile_program(PROGRAMS / "sampled.c", folder, "-fno-omit-frame-pointer")
    run(GUEST / "run-guest", "6.12", GUEST / "perf.sh", folder / "out", TRACEMARK,
        need_program("perf"), sampled, timeout=360)
    return folder / "out"


@pytest.fixture
def out(recordings, monkeypatch):
    monkeypatch.setenv("HOME", str(recordings))
    monkeypatch.delenv("SUDO_UID", raising=False)
    return recordings


@pytest.mark.parametrize("name", ["sched.data", "all.data"])
def test_event_counts_are_perf_scripts(out, name):
    for capture in out / name, perf_script(out / name, "--show-switch-events"):
        assert counts(capture) == counts_by_perf(out / name)
        assert not info(capture)["truncated"]
        assert "switches are missing" not in str(info(capture)["warnings"])


def test_threads_ran_as_long_as_perf_sched_says(out):
    path = out / "sched.data"
    printed = perf("sched", "timehist", "-f", "-s", "-i", path, home=out).stdout
    theirs = {int(tid): (int(switches), float(ms) * MS) for tid, switches, ms in re.findall(
        r"sampled\[(\d+)\] +\S+ +(\d+) +([\d.]+)", printed)}
    ours = rows(path, "threads")
    [thread] = [row for row in ours if row["name"] == "sampled"]
    # timehist puts the last slice down to no thread if the thread has been reaped by then.
    assert thread["switches"] - theirs[thread["tid"]][0] in (0, 1)
    assert thread["running_ns"] == pytest.approx(theirs[thread["tid"]][1], rel=0.1)

    def states(threads):
        return {row["tid"]: (row["running_ns"], row["runnable_ns"], row["blocked_ns"])
                for row in threads}
    assert states(rows(perf_script(path, "--ns"), "threads")) == states(ours)


def test_with_a_recordings_markers_the_scheduler_explains_the_frames(out):
    tracemark("convert", out / "markers.tmk", out / "sched.data", "-o", out / "merged.tmk")
    slow = tracemark_json("explain", out / "merged.tmk")["frames"]
    kinds = {frame["index"]: [cause["kind"] for cause in frame["causes"]] for frame in slow}
    assert "code" in kinds[10] and "sleep" in kinds[20]
    assert "sleep" not in str(tracemark_json("explain", out / "markers.tmk")["frames"])


def test_functions_have_perf_reports_shares_by_the_copies_of_another_machines_files(out):
    path = out / "all.data"
    theirs, _ = periods_by_perf(path, "--no-inline")
    own, _ = shares(path)
    assert own["mix"] + own["compute"] == theirs["compute"] > 0
    busy = [stack for stack in samples(path) if stack.tid]
    assert any(stack.has("compute", "work", "family") for stack in busy)
    # Which of the kernel's functions a sample hits is chance, and some have several names.
    ours, printed = ({name for stack in samples(capture) for name in stack.kernel}
                     for capture in (path, perf_script(path)))
    assert len(ours & printed) > len(printed) / 2
    assert by_name(path, "threads")["sampled"]["blocked_ns"] >= 30 * MS
