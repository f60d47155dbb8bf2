"""The function tracers slow the whole machine, so they run only under QEMU."""
import pytest

from support.guest import GUEST, Guest, need_guest
from support.harness import TRACEMARK, need_program, run, tracemark
from support.programs import compile_program
from support.reports import blocks, info, rows

pytestmark = [pytest.mark.once, pytest.mark.alone]

NAP_NS = 20_000_000


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def guest(request, tmp_path_factory):
    need_guest(request.param)
    folder = tmp_path_factory.mktemp("guest")
    run(GUEST / "run-guest", request.param, GUEST / "tracers.sh", folder / "out", TRACEMARK,
        compile_program(GUEST / "kernel_calls.c", folder), timeout=360)
    return Guest(folder / "out")


def tree(path):
    return {"/".join(row["path"]): row for row in rows(path, "tree")}


def assert_calls_lie_in_blocks(path):
    calls = tree(path)
    assert calls["load/ksys_read/vfs_read/read_zero"]["count"] == 3
    assert calls["nap/hrtimer_nanosleep/do_nanosleep"]["total_ns"] >= NAP_NS * 0.9
    assert [(calls[name]["count"], calls[name]["incomplete"]) for name in ("load", "nap")] == \
        [(1, 0), (1, 0)]


def test_kernel_functions_are_blocks_inside_the_programs(guest):
    """The system calls that write the markers are traced too."""
    trace = guest.trace("graph")
    assert_calls_lie_in_blocks(trace)
    found = blocks(trace)
    assert found["vfs_write"]["incomplete"] >= 4
    assert "security_file_permission" in found and "rw_verify_area" not in found
    assert "do_sys_openat2" not in found


def test_a_flight_snapshot_has_each_call_once(guest):
    assert_calls_lie_in_blocks(guest.trace("flight"))


def test_the_calls_around_a_switch_do_not_make_a_sleep_look_like_running(guest):
    nap = blocks(guest.trace("graph"))["nap"]
    assert nap["blocked_ns"] + nap["runnable_ns"] > nap["running_ns"]


@pytest.mark.parametrize("options", [None, [], ["-l", "-t"], ["-R"], ["-N"]], ids=str)
def test_trace_dat_and_trace_cmds_text_have_the_same_blocks(guest, tmp_path, options):
    path = tmp_path / "graph.dat"
    tracemark("convert", guest.trace("graph"), "-o", path)
    if options is not None:
        text = run(need_program("trace-cmd"), "report", *options, path).stdout
        (path := tmp_path / "graph.txt").write_text(text)
    assert_calls_lie_in_blocks(path)


@pytest.mark.parametrize("name", ["abstime.txt", "all-columns.txt"])
def test_the_kernels_text_has_them_too(guest, name):
    calls = tree(guest.folder / name)
    assert calls["load/vfs_read/read_zero"]["count"] == 3
    assert calls["nap/do_nanosleep"]["total_ns"] >= NAP_NS * 0.9
    assert "could not be read" not in str(info(guest.folder / name)["warnings"])


def test_the_kernels_text_without_times_keeps_the_durations(guest):
    plain, timed = (blocks(guest.folder / name) for name in ("plain.txt", "abstime.txt"))
    assert plain["read_zero"]["total_ns"] == timed["read_zero"]["total_ns"]
    assert plain["do_nanosleep"]["total_ns"] >= NAP_NS * 0.9


def test_function_takes_wildcards_and_expressions_and_follows_children(guest):
    calls = rows(guest.trace("function"), "events", "-F", "function")
    assert [(row["thread"], *row["text"].split()[:2]) for row in calls] == [
        *[("kernel_calls", "read_zero", "<--")] * 3, ("kernel_calls", "do_nanosleep", "<--")]


def test_refusals_name_their_cause(guest):
    assert 'matches "no_such_function"' in guest.log("no-function", status=125)
    assert "add --top-level" in guest.log("busy", status=125)


def test_every_option_at_once_at_the_top_level(guest):
    trace = guest.trace("top-level")
    facts = info(trace)
    assert tree(trace)["load/read_zero"]["count"] == 3 and "vfs_read" not in blocks(trace)
    assert facts["clock"] == "boot" and facts["events_by_type"]["kernel_stack"]
    assert facts["events_by_type"]["signal_generate"], "the trigger enables it"
    assert {row["cpu"] for row in rows(trace, "events")} == {0}


def test_tracefs_is_restored(guest):
    assert guest.state("after") == guest.state("fresh")
    assert "set_ftrace_filter:softgpu_write [softgpu]" in guest.state("theirs")
    assert guest.state("top-level") == guest.state("theirs")
    assert guest.trace("traceon") and guest.state("traceon") == guest.state("theirs")
