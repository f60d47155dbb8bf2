"""The macros, on both transports, from the program to the report."""
import os
import shutil
import signal

import pytest

from support.ftrace import TRACEFS, as_top_level, need_ftrace
from support.harness import need, need_program, run
from support.processes import NOBODY, as_user
from support.programs import PROGRAMS, program, shared_folder
from support.record import record, transports
from support.reports import counts, messages, paths, rows

ODD_NAMES = ["a|b", "quote\" back\\slash \\x41", "line\nbreak\r", " spaces ", "\x1b[31m", "=1+1",
             "tm:frame", "x|tm:y", "E", "12", "日本語", "100%s%n"]


def record_marked(tmp_path, transport, *scenario, **options):
    return record(tmp_path, transport, program("marked"), *scenario, **options)[0]


def texts(path, block):
    return [row["text"] for row in rows(path, "spans", "--block", block)]


@transports
def test_every_macro_arrives(transport, tmp_path):
    path = record_marked(tmp_path, transport, "basics")
    assert paths(path) >= {"draw/cull/mesh %d of %s", "upload/part %u"}
    assert counts(path) == dict.fromkeys(
        ["draw", "cull", "mesh %d of %s", "upload", "part %u", "request"], (1, 0))
    assert texts(path, "mesh*") + texts(path, "part*") == ["mesh 3 of trees", "part 7"]
    assert messages(path) == ["Entering level 2"]
    assert [(row["name"], row["last"]) for row in rows(path, "counters")] == [("triangles", -5e9)]
    assert len(rows(path, "frames")) == 1


@transports
def test_blocks_know_their_place_in_the_source(transport, tmp_path):
    lines = (PROGRAMS / "marked.c").read_text().splitlines()
    for row in rows(record_marked(tmp_path, transport, "basics")):
        assert row["file"] == str(PROGRAMS / "marked.c")
        assert ("FUNC" if row["name"] == "draw" else f'("{row["name"]}"') in lines[row["line"] - 1]


@transports
def test_blocks_follow_c_scopes(transport, tmp_path):
    """return, continue, break and goto end a block; two blocks may share a line."""
    path = record_marked(tmp_path, transport, "scopes")
    assert paths(path) == {"outer", "outer/return", "outer/loop", "outer/goto", "outer/first",
                           "outer/first/second"}
    assert counts(path)["loop"] == (2, 0)
    assert not any(incomplete for _, incomplete in counts(path).values())


@transports
def test_missing_end_is_blamed_on_its_own_block(transport, tmp_path):
    path = record_marked(tmp_path, transport, "forgotten_end")
    assert counts(path) == {"outer": (1, 0), "forgotten": (0, 1), "after": (1, 0)}
    assert "after" in paths(path)


@transports
@pytest.mark.parametrize("how, outer", [("longjmp", (1, 0)), ("pthread_exit", (1, 0)),
                                        ("exit", (0, 1)), ("kill", (0, 1))])
def test_block_that_is_never_ended_is_flagged_and_kept_out_of_percentiles(how, outer, transport,
                                                                          tmp_path):
    """SIGKILL, among the others, loses no marker."""
    path = record_marked(tmp_path, transport, "leave", how,
                         status=128 + signal.SIGKILL if how == "kill" else 0)
    assert counts(path) == {"left": (1, 1), "outer": outer}
    left = rows(path, "blocks", "--name", "left")[0]
    assert left["max_ns"] == left["complete_ns"]
    assert messages(path) == ([] if how == "pthread_exit" else ["last words"])


@transports
def test_async_spans_overlap_and_cross_threads(transport, tmp_path):
    spans = rows(record_marked(tmp_path, transport, "overlap"), "spans", "--block", "request")
    first, second = sorted((row["start_ns"], row["start_ns"] + row["duration_ns"]) for row in spans)
    assert first[0] <= second[0] <= first[1] < second[1]
    assert all(row["complete"] for row in spans)


@transports
def test_any_bytes_in_a_name_survive(transport, tmp_path):
    path = record_marked(tmp_path, transport, "names", *ODD_NAMES)
    assert counts(path) == {"formatted": (len(ODD_NAMES), 0), **dict.fromkeys(ODD_NAMES, (2, 0))}
    assert texts(path, "formatted") == messages(path) == ODD_NAMES
    assert {row["name"] for row in rows(path, "counters")} == set(ODD_NAMES)
    assert {row["file"] for row in rows(path)} == {"a|b\n.c", None}


@transports
@pytest.mark.parametrize("long", ["x" * 5000, "x" + "語" * 2000, "|" * 2000, "x" + " " * 2000 + "x"],
                         ids=["letters", "utf-8", "bars", "spaces"])
def test_long_text_is_cut_between_characters_and_blocks_still_pair(long, transport, tmp_path):
    path = record_marked(tmp_path, transport, "names", long)
    (name, pairs), = [item for item in counts(path).items() if item[0] != "formatted"]
    assert pairs == (2, 0)
    for kept in name, *texts(path, "formatted"), *messages(path):
        assert kept and long.startswith(kept) and len(kept.encode()) <= 1024


@transports
def test_text_is_what_printf_gives(transport, tmp_path):
    path, result = record(tmp_path, transport, program("marked"), "formats")
    assert messages(path) == result.stdout.splitlines()


@transports
def test_each_pass_keeps_its_own_text(transport, tmp_path):
    path = record_marked(tmp_path, transport, "repeats")
    assert texts(path, "100*") == ["100%"] * 3
    assert texts(path, "pass*") == ["pass 0", "pass 1", "pass 2"]


@transports
def test_muting_ends_only_what_began(transport, tmp_path):
    path = record_marked(tmp_path, transport, "mute")
    assert counts(path) == {"begun before": (1, 0), "unmuted": (1, 0)}


@transports
def test_markers_work_before_and_after_main(transport, tmp_path):
    path = record_marked(tmp_path, transport, "scopes", env={"MARK_OUTSIDE_MAIN": "1"})
    assert messages(path) == ["constructor", "destructor"]


@transports
def test_min_duration_keeps_long_blocks_with_their_text_and_nesting(transport, tmp_path):
    path = record_marked(tmp_path, [*transport, "--min-duration", "400ms"], "durations")
    assert paths(path) == {"outer", "outer/step %d", "outer/step %d/inner"}
    assert texts(path, "step*") == ["step 1"]
    assert all(row["complete_ns"] >= 400e6 and row["line"] for row in rows(path))


@transports
def test_min_duration_has_no_limit_of_depth(transport, tmp_path):
    path = record_marked(tmp_path, [*transport, "--min-duration", "1ns"], "deep")
    assert counts(path) == {"nest": (300, 0)}
    assert max(name.count("/") for name in paths(path)) == 299


@transports
def test_fork_and_exec_inside_a_block(transport, tmp_path):
    """The child has ids of its own, and does not end the block that its parent began."""
    path = record_marked(tmp_path, transport, "fork_and_exec", program("marked"), "scopes")
    found = counts(path)
    assert (found["around fork"], found["child"], found["outer"]) == ((0, 1), (1, 0), (1, 0))
    assert [row["line"] > 0 for row in rows(path, "spans", "--block", "return")] == [True] * 3
    tids = {name: rows(path, "spans", "--block", name)[0]["tid"] for name in found}
    assert tids["child"] != tids["around fork"] == tids["outer"]


@transports
def test_no_descriptor_leaks_through_exec(transport, tmp_path):
    command = [program("marked"), "fork_and_exec", shutil.which("ls"), "/proc/self/fd"]
    _, result = record(tmp_path, transport, *command)
    assert result.stdout.split() == ["0", "1", "2", "3"]
    assert run(*command).stdout.split() == ["0", "1", "2", "3"]


@transports
def test_switch_in_the_environment_beats_a_recorder(transport, tmp_path):
    path, result = record(tmp_path, transport, program("marked"), "status",
                          env={"TRACEMARK": "off"})
    assert (result.stdout, counts(path)) == ("off\n", {})


@pytest.mark.parametrize("setup, setting, expected", [
    ("true", "", "off"),
    ("true", "on", "on"),
    ("echo 1 >events/task/task_rename/enable", "", "on"),
    ("echo 1 >events/task/task_rename/enable", "off", "off"),
    ("echo 1 >events/task/task_rename/enable; echo 0 >tracing_on", "", "off"),
])
def test_markers_go_to_the_top_level_only_when_it_records(setup, setting, expected):
    output, trace = as_top_level(f"cd {TRACEFS}; {setup}; {program('marked')} status",
                                 env={"TRACEMARK": setting})
    assert (output, b"|cull\n" in trace) == (f"{expected}\n", expected == "on")


def test_failed_writes_keep_errno_and_stay_silent():
    output, trace = as_top_level(f"echo 0 >{TRACEFS}/tracing_on; {program('marked')} status 2>&1",
                                 env={"TRACEMARK": "on"})
    assert output == "on\n" and b"cull" not in trace


def test_markers_are_silent_no_ops_without_permission():
    output, trace = as_top_level(f"{as_user(NOBODY)} {program('marked')} status 2>&1",
                                 env={"TRACEMARK": "on"})
    assert output == "off\n" and b"cull" not in trace


@pytest.mark.once
def test_idle_markers_make_no_system_call():
    def calls(rounds):
        return run(need_program("strace"), program("marked"), "status", rounds,
                   env={"TRACEMARK_RECORDER": "/nonexistent"}).stderr.count("\n")
    assert calls(10000) == calls(0)


def test_a_limit_on_file_size_does_not_kill_an_idle_program():
    assert run("prlimit", "--fsize=0", program("marked"), "status").stdout == "off\n"


@pytest.mark.once
@transports
def test_set_user_id_program_ignores_the_variables(transport, tmp_path):
    need_ftrace()
    folder = shared_folder().name
    need(not os.statvfs(folder).f_flag & os.ST_NOSUID, f"{folder} ignores set-user-ID")
    privileged = shutil.copy(program("marked"), f"{folder}/privileged")
    os.chmod(privileged, 0o4755)
    try:
        for command, expected in (program("marked"), "on\n"), (privileged, "off\n"):
            _, result = record(tmp_path, [*transport, "--user", "nobody"], command, "status",
                               env={"TRACEMARK": "on"})
            assert result.stdout == expected
    finally:
        os.unlink(privileged)


@transports
def test_another_user_reaches_neither_the_recorder_nor_the_memory(transport, tmp_path):
    need_ftrace()
    path, result = record(tmp_path, transport, "sh", "-c", f"""
        chmod 777 "${{TRACEMARK_RECORDER%/*}}" "${{TRACEMARK_RECORDER%/*/*}}"
        {as_user(NOBODY)} {program('marked')} status
        {as_user(NOBODY)} ls /proc/$PPID/fd /proc/$PPID/map_files 2>/dev/null || echo denied""")
    assert (result.stdout, counts(path)) == ("off\ndenied\n", {})


def test_record_suggests_fast_only_when_markers_distort_the_run(tmp_path):
    for rounds, suggested in (1, False), (4000, True):
        _, result = record(tmp_path, [], program("marked"), "status", rounds)
        assert ("--fast" in result.stderr) == suggested
