"""Switches and wake-ups that no kernel recorded are the same record in every output format."""
import re

import pytest

from support.harness import need_program, run, tracemark
from support.reports import perfetto_query, pick, rows
from support.synthetic import MS, TextTrace
from support.synthetic_tmk import (END, HAS_ATTRIBUTES, HAS_NAME, STRING, chunk, definition, events,
                                   tmk, varints)

SWITCH_EVENT, WAKE_EVENT, TASK_EVENT = 15, 16, 21
RANK_KERNEL = 1
LETTERS = "RSDTXI?"  # in the order of a .tmk file's reasons
# By stage. Once there is a sched_waking, exports for viewers drop sched_wakeup as its repeat.
WAKE_UPS = {1: "sched_wakeup", 0: "sched_waking", 2: "sched_wakeup_new"}
LONG_NAME = "a-name-that-no-comm-can-hold"
NAMES = {10: "main", 11: LONG_NAME, 12: "fifteen-letters", 13: "a=[b]", 14: "e", 15: "f", 16: "g"}
WAKER, DEAD, UNNAMED = 10, 14, 17
WOKEN = [11, 12, UNNAMED]  # by stage


def template(kind, tid, attributes, name=None):
    """On CPU 0. No number is negative, so each is stored doubled."""
    return (varints(kind, 0, 0, 0, 2 * tid, HAS_ATTRIBUTES | (HAS_NAME if name else 0)) +
            varints(len(attributes), *(2 * each for each in attributes)) +
            (varints(name) if name else b""))


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    """Each named thread leaves for another reason; after the wake-ups, the living run again."""
    tasks = [template(TASK_EVENT, tid, [10, RANK_KERNEL], name=1 + index)
             for index, tid in enumerate(NAMES)]
    first, again = [*NAMES, WAKER], [*(tid for tid in NAMES if tid != DEAD), UNNAMED, 0]
    timed = [template(SWITCH_EVENT, 0, [first[0], 120, 120, 0])]
    timed += [template(SWITCH_EVENT, tid, [first[reason + 1], 120, 120, reason])
              for reason, tid in enumerate(NAMES)]
    timed += [template(WAKE_EVENT, WAKER, [WOKEN[stage], 120, 0, stage]) for stage in WAKE_UPS]
    timed += [template(SWITCH_EVENT, tid, [following, 120, 120, 1])
              for tid, following in zip(again, again[1:])]
    count = len(tasks) + len(timed)
    strings = b"".join(definition(STRING, name.encode()) for name in NAMES.values())
    path = tmp_path_factory.mktemp("sched") / "typed.tmk"
    path.write_bytes(tmk(events(count, b"".join(tasks + timed), bytes(count),
                                varints(*[0] * len(tasks), *[2 * MS] * len(timed)), b""),
                         chunk(END), definitions=strings))
    return path


def export(capture, extension):
    path = capture.with_suffix("." + extension)
    if extension == "txt":
        path.write_text(tracemark("report", capture, "--view", "events").stdout)
    else:
        tracemark("convert", capture, "-o", path)
    return path


def letters_of(texts, pattern=r"prev_state=(\S+) ==>"):
    """The state in which each named thread first left the CPU."""
    return re.findall(pattern, "\n".join(texts))[1:1 + len(NAMES)]


def event_texts(path):
    return [row["text"] for row in rows(path, "events")]


def states(path):
    return sorted(pick(rows(path, "threads"), "tid", "running_ns", "runnable_ns", "blocked_ns",
                       "unknown_ns"))


@pytest.mark.parametrize("extension, letters", [
    ("txt", [*LETTERS]), ("dat", [*"RSDTXI", "S|?"]), ("json", [*"RSDTXIS"])])
def test_each_state_is_written_with_the_kernels_letter(capture, extension, letters):
    assert letters_of(event_texts(export(capture, extension))) == letters


@pytest.mark.parametrize("extension", ["txt", "dat"])
def test_states_names_and_wake_ups_read_back_the_same(capture, extension):
    path = export(capture, extension)
    assert states(path) == states(capture)
    assert {row["tid"]: row["name"] for row in rows(path, "threads")} == {**NAMES, UNNAMED: None}
    assert [row["event"] for row in rows(path, "events") if "wak" in row["event"]] == \
        [*WAKE_UPS.values()]


def test_chrome_json_reads_back_the_same_but_for_the_unknown_state(capture):
    *known, unknown, unnamed = states(capture)
    tid, running, runnable, _, off_cpu = unknown
    assert off_cpu > 0
    assert states(export(capture, "json")) == \
        [*known, (tid, running, runnable, off_cpu, 0), unnamed]


def test_trace_cmd_takes_an_unknown_state_for_sleep_and_not_for_death(capture):
    command = need_program("trace-cmd"), "report", "-i", export(capture, "dat")
    assert letters_of([run(*command, "-N").stdout]) == [*"RSDTXI", "S|?"]
    assert letters_of([run(*command).stdout], r"\] (\S+) ==>")[-1] == "S"


@pytest.mark.parametrize("extension", ["pftrace", "json"])
def test_perfetto_gets_each_state_and_name(capture, extension):
    found = perfetto_query(export(capture, extension), """
        select tid, name, end_state, min(ts) from sched join thread using (utid)
        where tid between 10 and 16 group by tid""")
    assert [row["end_state"] for row in found] == [*"RSDTXIS"]
    assert found[1]["name"] == LONG_NAME


def test_a_switch_that_two_instances_saw_counts_and_is_exported_once(tmp_path):
    trace = TextTrace({7: "app"})
    for index, (prev, following) in enumerate([(0, 7), (7, 0), (0, 7), (7, 0)]):
        trace.switch((index + 1) * MS, prev, "S", following)
    trace.lines += [(ns, "other: " + line) for ns, line in trace.lines]
    path = trace.save(tmp_path / "twice.txt")
    assert len(rows(path, "events")) == 8
    assert pick(rows(path, "threads"), "running_ns", "switches") == [(2 * MS, 2)]
    assert len(rows(export(path, "json"), "events")) == 4
