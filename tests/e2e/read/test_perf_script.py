"""The text of "perf script", in forms whose right answers are known."""
import json

import pytest

from support.harness import SANITIZE, TRACEMARK, run, tracemark
from support.reports import by_name, info, pick, rows
from support.stacks import samples, waits
from support.synthetic_perf import MS, SCRIPT
from support.text_variants import each_variant

SWITCHES = """\
         swapper     0 [000]   100.000000: sched:sched_switch: prev_comm=swapper/0 prev_pid=0 \
prev_prio=120 prev_state=R ==> next_comm=game next_pid=50 next_prio=120
            game    50 [000]   100.003000: sched:sched_switch: prev_comm=game prev_pid=50 \
prev_prio=120 prev_state=S ==> next_comm=swapper/0 next_pid=0 next_prio=120
"""


def figures(path):
    return [rows(path, name) for name in ("threads", "functions", "costs", "events")]


def test_two_switches_are_a_thread_that_ran(save):
    path = save(SWITCHES)
    assert pick(rows(path, "threads"), "tid", "name", "running_ns") == [(50, "game", 3 * MS)]
    assert pick([info(path)], "format", "clock", "warnings") == [("perf-script", None, [])]


def test_every_kind_of_line(save):
    path = save(SCRIPT)
    facts = info(path)
    assert (facts["clock"], facts["warnings"]) == ("mono", [])
    assert facts["command"] == "/usr/bin/perf record -g -k mono ./game"
    assert facts["events_by_type"] == {"sample": 3, "sched_switch": 3, "sched_waking": 1,
                                       "switch": 1, "page-faults:u": 1}
    assert pick([by_name(path, "threads")["game"]], "pid", "running_ns", "blocked_ns",
                "runnable_ns") == [(49, 3 * MS, 2 * MS, MS)]
    assert by_name(path, "threads")["Web Content 2"]["running_ns"] == 3 * MS
    assert [stack.frames for stack in samples(path)] == [
        ["mix (game)", "compute (game)", "__libc_start_call_main (libc.so.6)"],
        ["clear_page ([kernel])",
         "std::vector<int, std::allocator<int> >::resize (stl_vector.h:1011)"],
        ["compute (game)"]]
    assert waits(path, "do_nanosleep", "nap")
    assert by_name(path, "functions")["compute"]["running_ns"] == 2 * MS
    assert pick(rows(path, "costs"), "name", "self_costs") == [("grow", {"page-faults:u": 7})]


@pytest.mark.parametrize("line, frame", [
    ("game 50 {}: 1000000 cpu-clock:pppH: 5501 face+0x1 (/bin/game)", "face (game)"),
    ("game 50 [-01] {}: 1000000 task-clock/freq=9/u: 401151 f(int) (/a/b (deleted))",
     "f(int) (b (deleted))"),
    ("game 50 [001] U     {}: cycles: 7f0001 write@@GLIBC_2.2.5+0x1 (/lib/libc.so.6+0x10)",
     "write (libc.so.6)"),
    ("game 50 {}: 1000000 cpu-clock: 7ffd01 0 7f0001 Lfoo;::bar+0x1 (/tmp/perf-50.map)",
     "Lfoo;::bar ([jit])"),
    ("game 50 {}: 1000000 cpu-clock: ffffffffc0001000 ext4_read+0x1 ([ext4])",
     "ext4_read ([kernel])"),
    ("game 50 {}: 1000000 cpu-clock: 7f0001 [unknown] (/lib/libz.so.1)", "[unknown] (libz.so.1)"),
    ("game 50 {}: 1000000 cpu-clock: 401151 main+0x1 (/a (b)/game) ilen: 2 insn: 75 e0",
     "main (game)"),
    ("game 50 {}: 1000000 cpu-clock: 7ffd01 x ([heap]) 401151 main (/bin/game)", "main (game)"),
    ("game 50 {}: 1000000 cpu-clock:", "[unknown]"),
    ("50 {}: 401151 main", "main"),
    ("game\t49/50 [001] {}: 1000000 cpu-clock:\n\t 7b1c0 main (/data/app/game)", "main (game)"),
    ("game 50 {}: 1000000 cpu-clock:\n        1151 main+0x18 (/bin/game)", "main (game)")])
def test_forms_of_a_sample(save, line, frame):
    path = save("".join(line.format(f"100.00{ms}000") + "\n" for ms in range(3)))
    assert [(stack.tid, stack.frames) for stack in samples(path)] == [(50, [frame])] * 3
    assert pick(rows(path, "functions"), "running_ns") == [(3 * MS,)]
    assert not info(path)["warnings"]


@pytest.mark.parametrize("events, costs", [
    (["cpu-clock:u", "cpu-clock:ppp"], ["cpu-clock:u"]), (["cycles:u", "cycles:k"], []),
    (["cycles/period=9/", "cpu/cycles/k"], ["cpu/cycles/k"]),
    (["cpu_core/cycles/P", "cpu_atom/cycles/P"], [])], ids=str)
def test_two_events_add_up_only_if_they_cover_different_time(save, events, costs):
    path = save("".join(f"game 50 100.00{ms}000: 1000000 {event}: 1151 main (/bin/game)\n"
                        for ms in range(3) for event in events))
    assert pick(rows(path, "functions"), "running_ns") == [((3 if costs else 6) * MS,)]
    assert [name for row in rows(path, "costs") for name in row["self_costs"]] == costs


def test_glibcs_frames_without_an_object_are_not_the_programs_own(save):
    path = save("game 50 1.0: 1000000 cpu-clock:\n\tf8350 __GI___libc_write+0x10 (inlined)\n"
                "\t1151 save+0x18 (/bin/game)\n")
    assert by_name(path, "functions")["save"]["own_running_ns"] == MS


def test_it_is_told_from_ftraces_text(save):
    reaped = "             :-1    -1 [000]    99.000000: sched:sched_process_exit: pid=7\n"
    assert info(save(reaped + SWITCHES))["format"] == "perf-script"
    quoted = "app-7 [000] ..... 5.000000: tracing_mark_write: game 50 1.0: cpu-clock: -1 \n"
    assert info(save(quoted))["format"] == "ftrace-text"


@each_variant
@pytest.mark.parametrize("text", [SCRIPT, SWITCHES], ids=["all", "switches"])
def test_a_saved_copy_reads_like_the_clean_one(save, variant, text):
    path = save(variant(text.encode()), "variant")
    assert figures(path) == figures(save(text))
    assert not info(path)["warnings"]


def test_unreadable_lines_and_losses_are_reported(save):
    lost = "game 50 [000] 100.004000: PERF_RECORD_LOST lost 12\nCheck IO/CPU overload!\n"
    facts = info(save(SWITCHES + lost))
    assert facts["lost_events"] == 12
    assert 'line 4, "Check IO/CPU overload!"' in facts["warnings"][0]
    assert "--live" in tracemark("report", "--live", "-", input=SWITCHES, status=1).stderr


@pytest.mark.parametrize("name", ["sched:/x", "sched:\0x"], ids=["empty", "nul"])
def test_a_tracepoint_without_a_name_is_an_unreadable_line(save, name):
    facts = info(save(SWITCHES + f"game 50 [000] 100.004000: {name}: a=1\n"))
    assert facts["events"] == 2 and "line 3" in facts["warnings"][0]


def test_a_cut_never_makes_up_a_function(save):
    names = set(by_name(save(SCRIPT), "functions")) | {"[unknown]"}
    for place in range(SCRIPT.index("compute"), len(SCRIPT), 61 if SANITIZE else 7):
        result = run(TRACEMARK, "report", save(SCRIPT[:place]), "--view", "functions", "--format",
                     "json")
        assert {row["name"] for row in json.loads(result.stdout)["rows"]} <= names | {
            "__libc_start_call_main"}, place
    facts = info(save(SCRIPT[:-30]))
    assert facts["truncated"] and facts["samples"] == 3 and "cut short" in facts["warnings"][0]
