"""A thread or a process that is given a used id is another one, in every view and export."""
import random
import re

import pytest

from support.harness import tracemark, tracemark_json
from support.reports import data_of, perfetto_query, pick, rows
from support.synthetic import MS, START, US, TextTrace

INIT, CLONE_PROCESS, CLONE_THREAD = 1, "1200000", "3d0f00"
ALL_STEPS = ("newtask", "fork", "wakeup_new", "exit", "dead")


class Lives(TextTrace):
    """Threads that init starts. Only the given steps of their lives are recorded."""

    def __init__(self, steps=ALL_STEPS):
        super().__init__({INIT: "init"})
        self.steps = steps

    def birth(self, ns, tid, name, cpu=0, parent=INIT, flags=CLONE_PROCESS):
        self.names[tid] = name
        if "newtask" in self.steps:
            self.event(ns, parent, "task_newtask",
                       f"pid={tid} comm={name} clone_flags={flags} oom_score_adj=0", cpu)
        if "fork" in self.steps:
            self.event(ns + 200 * US, parent, "sched_process_fork",
                       f"comm=init pid={parent} child_comm={name} child_pid={tid}", cpu)
        if "wakeup_new" in self.steps:
            self.event(ns + 400 * US, parent, "sched_wakeup_new",
                       f"comm={name} pid={tid} prio=120 target_cpu=001", cpu)

    def exit(self, ns, tid, cpu):
        if "exit" in self.steps:
            self.event(ns, tid, "sched_process_exit",
                       f"comm={self.names[tid]} pid={tid} prio=120", cpu)

    def life(self, ns, tid, name, run_ns, cpu=1, pid=None):
        """Runs for run_ns in two turns, the second of them after its exit."""
        self.birth(ns, tid, name)
        ns += MS
        self.switch(ns, 0, "R", tid, cpu)
        self.marker(ns + 10 * US, tid, f"B|{pid or tid}|job of {name}", cpu)
        self.marker(ns + 20 * US, tid, f"E|{pid or tid}", cpu)
        self.marker(ns + 30 * US, tid, f"B|{pid or tid}|left open", cpu)
        self.exit(ns + 100 * US, tid, cpu)
        self.switch(ns + 200 * US, tid, "R+", 0, cpu)
        self.switch(ns + MS, 0, "R", tid, cpu)
        end_ns = ns + MS + run_ns - 200 * US
        self.switch(end_ns, tid, "X" if "dead" in self.steps else "S", 0, cpu)
        return end_ns + MS

    def save_cpu_by_cpu(self, path, descending):
        ordered = sorted(self.lines, key=lambda line: line[0])
        ordered.sort(key=lambda line: re.search(r"\[(\d+)\]", line[1])[1], reverse=descending)
        path.write_text("".join(text for _, text in ordered))
        return path


def storm(steps=ALL_STEPS, names="abcdefghijklmnopqrstuvwxyz"):
    """Returns the trace, and each thread's id, process, name and running time."""
    trace, chance, now, threads = Lives(steps), random.Random(5), START, []
    for index in range(26):
        tid, name, run_ns = chance.choice([80, 81, 82]), names[index % len(names)], (index + 1) * MS
        now = trace.life(now, tid, name, run_ns, cpu=chance.choice([1, 2, 3]))
        threads.append((tid, tid, name, run_ns))
    return trace, sorted(threads)


def threads_of(path, *options):
    return sorted(each for each in pick(rows(path, "threads", *options),
                                        "tid", "pid", "name", "running_ns") if each[0] != INIT)


def convert(path, extension, *options):
    output = path.with_name("converted." + extension)
    tracemark("convert", path, "-o", output, *options)
    return output


@pytest.fixture
def two_lives(tmp_path):
    trace = Lives(["dead"])
    trace.life(START, 80, "first", 1 * MS, pid=70)
    trace.steps = ["newtask"]
    trace.life(START + 500 * MS, 80, "second", 2 * MS)
    return trace.save(tmp_path / "two.txt")


FIRST, SECOND = (80, 70, "first", 1 * MS), (80, 80, "second", 2 * MS)


@pytest.mark.parametrize("names", ["abcdefghijklmnopqrstuvwxyz", ["Web Content"]])
@pytest.mark.parametrize("steps", [ALL_STEPS, ["dead"], ["newtask"], ["fork"], ["wakeup_new"],
                                   ["fork", "wakeup_new"], ["exit", "dead"]], ids="+".join)
def test_either_end_of_a_life_tells_threads_apart_in_any_order(tmp_path, steps, names):
    trace, threads = storm(steps, names)
    assert threads_of(trace.save(tmp_path / "ordered.txt")) == threads
    for descending in False, True:
        path = trace.save_cpu_by_cpu(tmp_path / "by-cpu.txt", descending)
        assert threads_of(path) == threads
        assert threads_of(convert(path, "tmk")) == threads


def test_after_an_exit_alone_another_name_or_a_marker_is_another_thread(tmp_path):
    trace, threads = storm(["exit"])
    assert threads_of(trace.save(tmp_path / "names.txt")) == threads
    trace, threads = storm(["exit"], ["same"])
    assert len(threads_of(trace.save(tmp_path / "markers.txt"))) == len(threads)


@pytest.mark.parametrize("steps", [["dead"], ["newtask"]], ids="+".join)
def test_a_block_left_open_does_not_hold_the_next_threads_blocks(tmp_path, steps):
    path = storm(steps, ["a"])[0].save(tmp_path / "storm.txt")
    assert sorted(pick(rows(path, "tree"), "name", "depth")) == [("job of a", 0), ("left open", 0)]
    left_open, = (row for row in rows(path) if row["name"] == "left open")
    assert left_open["total_ns"] == left_open["self_ns"] < 26 * 27 * MS


def test_selection_goes_by_the_thread_and_an_id_takes_all_that_had_it(two_lives):
    assert threads_of(two_lives, "--thread", "80") == [FIRST, SECOND]
    assert threads_of(two_lives, "--thread", "first") == [FIRST]
    assert threads_of(two_lives, "--pid", "70") == [FIRST]
    assert threads_of(two_lives, "--pid", "second") == [SECOND]
    assert {row["name"] for row in rows(two_lives, "blocks", "--thread", "first")} == {
        "job of first", "left open"}
    markers = rows(two_lives, "events", "--name", "tracing_mark_write")
    assert pick(markers, "thread", "pid") == [("first", 70)] * 3 + [("second", 80)] * 3
    groups = rows(two_lives, "spans", "--group-by", "thread", "--name", "left open")
    assert sorted(pick(groups, "tid", "thread")) == [(80, "first"), (80, "second")]


def test_the_kernels_saved_tables_describe_the_last_thread(two_lives):
    """The trace file prints the name and process that the id has when the file is read."""
    two_lives.write_text(re.sub(r"\w+-80 \[", "second-80 (   80) [", two_lives.read_text()))
    assert threads_of(two_lives) == [FIRST, SECOND]
    for extension in "tmk", "dat":
        assert threads_of(convert(two_lives, extension)) == [FIRST, SECOND]
    assert threads_of(convert(convert(two_lives, "dat"), "tmk")) == [FIRST, SECOND]


def test_a_trim_keeps_the_right_thread(two_lives):
    late = convert(two_lives, "tmk", "--since", "400ms")
    assert threads_of(late) == [SECOND]
    assert pick(rows(late, "spans", "--name", "left open"), "thread") == [("second",)]
    assert threads_of(convert(two_lives, "tmk", "--until", "400ms")) == [FIRST]
    assert threads_of(convert(two_lives, "tmk", "--pid", "70")) == [FIRST]


def test_a_trim_of_a_storm_keeps_its_threads_apart(tmp_path):
    trace, threads = storm(["fork"], ["a"])
    path = trace.save(tmp_path / "storm.txt")
    assert threads_of(convert(path, "tmk", "--pid", "81")) == [
        each for each in threads if each[0] == 81]


def test_a_reused_process_id_has_its_own_counters_and_async_spans(tmp_path):
    trace = Lives()
    for ns, name, edge, value in (START, "old", "S", 1), (START + 50 * MS, "new", "F", 2):
        trace.life(ns, 80, name, MS)
        trace.marker(ns + 1040 * US, 80, f"C|80|queue|{value}", 1)
        trace.marker(ns + 1050 * US, 80, f"{edge}|80|load|7", 1)
    path = trace.save(tmp_path / "processes.txt")
    assert sorted(pick(rows(path, "counters"), "pid", "process", "max")) == [
        (80, "new", 2), (80, "old", 1)]
    assert not any(row["complete"] for row in rows(path, "spans", "--name", "load"))


@pytest.mark.parametrize("leader_dies_as", [80, 81])
def test_exec_from_another_thread_takes_the_leaders_id_within_one_process(tmp_path, leader_dies_as):
    """The two swap ids, and the leader's last switch may come before that or after."""
    trace = Lives()
    trace.birth(START, 80, "leader")
    trace.switch(START + MS, 0, "R", 80, 1)
    trace.marker(START + 2 * MS, 80, "C|80|level|1", 1)
    trace.birth(START + 3 * MS, 81, "helper", cpu=1, parent=80, flags=CLONE_THREAD)
    trace.switch(START + 4 * MS, 0, "R", 81, 2)
    trace.marker(START + 5 * MS, 81, "B|80|before", 2)
    trace.names[leader_dies_as] = "leader"
    trace.switch(START + 6 * MS, leader_dies_as, "Z", 0, 1)
    trace.names[80] = "program"
    trace.event(START + 7 * MS, 80, "sched_process_exec", "filename=/program pid=80 old_pid=81", 2)
    trace.marker(START + 8 * MS, 80, "C|80|level|2", 2)
    trace.block(START + 8 * MS, START + 9 * MS, 80, "after", 2)
    trace.switch(START + 10 * MS, 80, "S", 0, 2)
    path = trace.save(tmp_path / "exec.txt")
    assert [each[:3] for each in threads_of(path, "--thread", "80")] == [
        (80, 80, "leader"), (80, 80, "program")]
    assert pick(rows(path, "counters"), "pid", "process", "samples") == [(80, "program", 2)]


def test_explain_names_the_thread_that_had_the_id_at_the_time(tmp_path):
    trace, now = Lives(), START
    trace.names[7] = "game"
    trace.switch(now, 0, "R", 7)
    for index in range(20):
        trace.marker(now, 7, "I|7|tm:frame")
        if index in (5, 12):
            trace.birth(now, 80, f"hog{index}", cpu=1)
            trace.switch(now + MS, 7, "R+", 80)
            now += 10 * index * MS
            trace.switch(now + MS, 80, "X", 7)
        now += 10 * MS
    frames = tracemark_json("explain", trace.save(tmp_path / "hogs.txt"))["frames"]
    assert pick([frame["causes"][0] for frame in frames], "other_tid", "other_thread") == [
        (80, "hog12"), (80, "hog5")]


def test_the_page_has_a_row_for_each_thread(two_lives):
    page = two_lives.with_name("page.html")
    tracemark("report", two_lives, "--format", "html", "-o", page)
    data = data_of(page)
    names = {thread["tid"]: thread["name"] for thread in data["timeline"]["threads"]}
    states = [lane["owner"] for lane in data["timeline"]["lanes"] if lane["type"] == "states"]
    assert {names[owner]: owner for owner in states} == {"first": 80, "second": 2 ** 31}
    assert data["reused_ids"] == [80]


@pytest.mark.parametrize("extension", ["tmk", "dat"])
def test_exports_read_back(tmp_path, extension):
    trace, threads = storm()
    assert threads_of(convert(trace.save(tmp_path / "storm.txt"), extension)) == threads


@pytest.mark.parametrize("extension", ["pftrace", "json"])
def test_perfetto_finds_the_same_threads(tmp_path, extension):
    trace, threads = storm()
    found = perfetto_query(convert(trace.save(tmp_path / "storm.txt"), extension), """
        select tid, pid, thread.name as name, process.name as process,
               (select sum(dur) from sched where sched.utid = thread.utid) as running,
               (select min(slice.name) from slice join thread_track on thread_track.id = track_id
                where thread_track.utid = thread.utid) as block
        from thread left join process using (upid) where tid > 1""")
    step = 10 ** 7 if extension == "json" else 2 ** 31
    assert sorted((int(row["tid"]) % step, int(row["pid"]) % step, row["name"],
                   round(int(row["running"]), -3)) for row in found) == threads
    assert all(row["block"] == "job of " + row["name"] == "job of " + row["process"]
               for row in found)
