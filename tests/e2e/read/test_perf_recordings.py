"""What perf records of one program here, as perf.data and as text, beside perf's own figures."""
import os
import shutil
import struct
from pathlib import Path

import pytest

from support.harness import TRACEMARK, tracemark, tracemark_json
from support.perf import (counts, counts_by_perf, perf, perf_record, perf_script, periods_by_perf,
                          shares)
from support.processes import NOBODY
from support.programs import PROGRAMS, compile_program, line_of, shared_folder
from support.reports import by_name, info, rows
from support.stacks import samples, waits

SOURCE = PROGRAMS / "sampled.c"
MS = 1_000_000
CLOCK = ["-e", "cpu-clock/freq=997/"]
# compute() runs for 60 ms. The clock of a virtual machine can skip while its CPU is taken away.
ENOUGH = 20


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SUDO_UID", raising=False)


@pytest.fixture(scope="module")
def sampled():
    return compile_program(SOURCE, Path(shared_folder().name) / "with-frame-pointers",
                           "-fno-omit-frame-pointer")


@pytest.mark.parametrize("options, pipe", [
    ([], False), (["-g"], False), (["-g"], True), (["-g", "-z"], False),
    (["--call-graph", "dwarf"], False), (["--call-graph", "dwarf", "-z"], True),
    (["-g", "--buildid-mmap", "-d", "--switch-events"], False)], ids=str)
def test_counts_and_shares_are_perfs(tmp_path, sampled, options, pipe):
    path = perf_record(tmp_path, CLOCK + options, sampled, "family", pipe=pipe)
    their_own, their_shares = periods_by_perf(path, "--no-inline")
    is_dwarf = "dwarf" in options
    script = perf_script(path, "--show-switch-events")
    sample_percent = 100 / script.read_bytes().count(b" cpu-clock/")
    for capture in path, script:
        assert counts(capture) == counts_by_perf(path)
        assert not info(capture)["warnings"]
        own, inclusive = shares(capture)
        assert sum(own.values()) == sum(their_own.values())
        assert own["mix"] + own["compute"] == their_own["compute"] >= 3 * ENOUGH * MS
        assert own["mix"] or (capture != path and not is_dwarf)
        for name in ["compute", "work", "family", "main"] if options and not pipe else []:
            # Code without frame pointers can leave a pointer to a function where a return address
            # should be. perf takes that for a call from it, but no call returns to a first byte.
            strays = script.read_bytes().count(f" {name}+0x0 ".encode())
            least = -0.01 - strays * sample_percent
            # perf's unwinder gives up in a few places, such as clone(), where ours goes on.
            assert least < inclusive[name] - their_shares[name] < (3 if is_dwarf else 0.01), name


def test_each_function_of_the_kernel_and_of_libc_has_perfs_time(tmp_path, sampled):
    path = perf_record(tmp_path, CLOCK, sampled, "detours")
    own, _ = shares(perf_script(path))
    theirs, _ = periods_by_perf(path)
    named = {name: ns for name, ns in theirs.items() if not name.startswith("0x")}
    assert {name: own[name] for name in named} == named

    # The kernel has several names for some functions, and perf prefers other ones.
    kernel, _ = periods_by_perf(path, "--dsos", "[kernel.kallsyms]")
    ours = [row for row in rows(path, "functions") if row["object"] == "[kernel]"]
    assert sorted(row["self_running_ns"] for row in ours) == sorted(kernel.values())
    assert len({row["name"] for row in ours} & set(kernel)) > len(kernel) / 2


def test_a_cut_recording_of_this_boot_keeps_the_names_of_all_functions(tmp_path, sampled):
    path = perf_record(tmp_path, [*CLOCK, "-g"], sampled, "detours")
    whole = path.read_bytes()
    cut = tmp_path / "cut.data"
    cut.write_bytes(whole[:sum(struct.unpack_from("QQ", whole, 40)) - 4])  # in the last record
    assert info(cut)["truncated"]
    assert samples(cut, "handle_mm_fault", "touch_pages") and samples(cut, "compute")


def test_copied_stacks_are_unwound_through_signals_libc_the_vdso_and_the_kernel(tmp_path):
    program = compile_program(SOURCE, tmp_path, "-fomit-frame-pointer")
    path = perf_record(tmp_path, [*CLOCK, "--call-graph", "dwarf"], program, "detours")
    for functions in (["compute", "on_signal"], ["compute", "by_value"], ["read_clock"],
                      ["handle_mm_fault", "touch_pages"]):
        assert samples(path, *functions, "detours", "main"), functions
    hot = f"mix ({SOURCE}:{line_of(SOURCE, 'the hot line')})"
    assert sum(stack.frames[0] == hot for stack in samples(path)) >= 2 * ENOUGH


def test_a_pipe_is_read_from_standard_input_and_converts_without_change(tmp_path, sampled):
    path = perf_record(tmp_path, [*CLOCK, "-g"], sampled, "work", pipe=True)
    tracemark("convert", "-", "-o", tmp_path / "x.tmk", input=path.read_bytes(), text=False)
    assert rows(tmp_path / "x.tmk", "functions") == rows(path, "functions")
    assert "mix" in tracemark("report", path).stdout


@pytest.mark.parametrize("events", [
    ["-e", "sched:sched_switch"], ["-e", "cs", "-c", "1"], ["-e", "sched:sched_switch", *CLOCK]],
    ids=str)
def test_switch_records_and_stacks_at_switches_give_waits(tmp_path, sampled, events):
    path = perf_record(tmp_path, [*events, "--switch-events", "--call-graph", "dwarf"], sampled,
                       "work")
    for capture in path, perf_script(path, "--show-switch-events", "--show-task-events", "--ns"):
        assert counts(capture) == counts_by_perf(path)
        # The leak checker of a sanitized program starts a later task of the same name.
        thread = max((row for row in rows(capture, "threads") if row["name"] == sampled.name[:15]),
                     key=lambda row: row["running_ns"])
        assert thread["running_ns"] >= 55 * MS and thread["blocked_ns"] >= 30 * MS
        assert waits(capture, "do_nanosleep", "main")
        assert ("states of the others" in str(info(capture)["notes"])) == ("cs" not in events)
        assert by_name(capture, "functions")["do_nanosleep"]["blocked_ns"] >= 30 * MS
    assert by_name(path, "functions")["nap"]["own_blocked_ns"] >= 30 * MS


def test_switches_of_one_program_alone_are_said_to_give_no_states(tmp_path):
    path = perf_record(tmp_path, ["-e", "sched:sched_switch"], "sh", "-c",
                       "for i in $(seq 10); do sleep 0.001; done")
    for capture in path, perf_script(path):
        assert "record with -a or --switch-events" in info(capture)["warnings"][0]


def test_other_events_are_costs_by_function_also_from_a_group(tmp_path, sampled):
    for events in ["-e", "page-faults", "-c", "50"], ["-e", "{cpu-clock,page-faults}:S"]:
        path = perf_record(tmp_path, events, sampled, "detours")
        printed = perf("script", "-i", path, "-F", "event,period", home=tmp_path).stdout
        total = sum(int(line.split()[0]) for line in printed.splitlines() if "page-faults" in line)
        for capture in path, perf_script(path):
            assert counts(capture) == counts_by_perf(path)
            costs = {row["name"]: sum(row["self_costs"].values()) for row in rows(capture, "costs")}
            assert sum(costs.values()) == total > 0
            assert "-c" not in events or max(costs, key=costs.get) == "touch_pages"


@pytest.mark.parametrize("fields", [
    "+pid,+misc,+srcline,+tod", "comm,pid,tid,time,event,ip,sym,dso", "tid,time,period,ip,sym"])
def test_text_with_other_columns_has_the_same_samples(tmp_path, sampled, fields):
    path = perf_record(tmp_path, [*CLOCK, "-g", "-k", "mono"], sampled, "work")
    text = perf_script(path, "--header", "-F", fields)
    assert not info(text)["warnings"] and info(text)["clock"] == "mono"
    ours, exact = (by_name(capture, "functions")["work"] for capture in (text, path))
    assert ours["total_samples"] == exact["total_samples"] >= ENOUGH
    assert ours["running_ns"] == pytest.approx(exact["running_ns"], rel=0.1)


@pytest.mark.parametrize("options", [[], ["--no-buildid"]], ids=["build-id", "inode"])
def test_a_program_that_was_rebuilt_gives_no_wrong_names(tmp_path, sampled, options):
    program = Path(shutil.copy(sampled, tmp_path / "game"))
    path = perf_record(tmp_path, [*CLOCK, "-g", *options], program, "work")
    assert samples(path, "compute", "work")
    compile_program(SOURCE, program, "-Dcompute=impostor", "-fno-omit-frame-pointer")
    if not options:
        assert samples(path, "compute", "work")  # from perf's copy
        shutil.rmtree(tmp_path / ".debug")
    assert not samples(path, "impostor") and not samples(path, "work")
    assert any(f"functions in {program} are shown as addresses" in warning
               for warning in info(path)["warnings"])


def test_under_sudo_files_are_opened_as_the_user(tmp_path, sampled):
    program = shutil.copy(sampled, tmp_path / "private")
    os.chmod(program, 0o700)
    path = perf_record(tmp_path, [*CLOCK, "-N"], program, "work")
    warnings = tracemark_json("info", path, env={"SUDO_UID": str(NOBODY)})["warnings"]
    assert f"functions in {program} are shown as addresses: Permission denied" in warnings


def test_a_folder_of_parts_is_read_once_joined_as_the_error_says(tmp_path, sampled):
    folder = perf_record(tmp_path, [*CLOCK, "--threads"], sampled, "work")
    assert "perf inject -b -i FOLDER -o -" in tracemark("info", folder / "data", status=1).stderr
    with (tmp_path / "joined").open("wb") as joined:
        perf("inject", "-b", "-i", folder, "-o", "-", home=tmp_path, stdout=joined)
    assert len(samples(tmp_path / "joined", "compute")) >= ENOUGH


def record_both(folder, options, program):
    """tracemark takes the markers and the scheduler, and perf the stacks."""
    markers = folder / "markers.tmk"
    return markers, perf_record(folder, [*CLOCK, "--call-graph", "dwarf", *options], TRACEMARK,
                                "record", "--no-sample", "-o", markers, "--", program, "frames")


@pytest.mark.parametrize("switches", [["-e", "sched:sched_switch"],
                                      ["-e", "cs/period=1/", "--switch-events"]], ids=str)
def test_merged_with_a_recording_explain_names_the_lines(tmp_path, sampled, switches):
    markers, path = record_both(tmp_path, ["-k", "mono", *switches], sampled)
    text = perf_script(path, "--header", "--ns", "--show-switch-events")
    for capture in path, text:
        tracemark("convert", markers, capture, "-o", tmp_path / "all.tmk")
        slow = tracemark_json("explain", tmp_path / "all.tmk")["frames"]
        causes = {frame["index"]: frame["causes"] for frame in slow}
        ran = next(cause for cause in causes[10] if cause["kind"] == "code")
        slept = next(cause for cause in causes[20] if cause["kind"] == "sleep")
        assert (ran["function"], slept["reason"]) == ("mix", "timer")
        if capture == path:  # perf's own unwinder may skip the caller of a system call
            assert ran["line"] == line_of(SOURCE, "the hot line")
            assert slept["line"] == line_of(SOURCE, "/* in nap */")
        alone, merged = (by_name(each, "blocks")["update"]
                         for each in (markers, tmp_path / "all.tmk"))
        assert merged["running_ns"] == pytest.approx(alone["running_ns"], rel=0.02)


def test_a_thread_that_both_sampled_gets_a_warning(tmp_path, sampled):
    ours = tmp_path / "x.tmk"
    path = perf_record(tmp_path, [*CLOCK, "-k", "mono"], TRACEMARK, "record", "-o", ours, "--",
                       sampled, "work")
    tracemark("convert", ours, path, "-o", tmp_path / "all.tmk")
    for inputs, is_twice in ([ours, path], True), ([tmp_path / "all.tmk"], True), ([path], False):
        warnings = tracemark("report", *inputs, "--view", "functions").stderr
        assert ("twice their running time" in warnings) == is_twice


def test_a_merge_on_perfs_own_clock_says_how_to_record(tmp_path, sampled):
    path = perf_record(tmp_path, CLOCK, sampled, "work")
    tracemark("record", "--no-sample", "-o", tmp_path / "x.tmk", "--", "true")
    assert "perf record -k mono" in tracemark("report", tmp_path / "x.tmk", path, status=1).stderr
