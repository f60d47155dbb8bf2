"""What holds for any capture: seeded random programs on two CPUs, with random events deleted."""
import collections
import random

import pytest

from support.reports import rows
from support.synthetic import START, TextTrace

STATES = ("running_ns", "runnable_ns", "blocked_ns", "gpu_wait_ns", "unknown_ns")
NAMES = ("frame", "A.f", "A.g", "B.f", "B::h")
THREADS = {11: "one", 12: "two", 13: "three", 14: "four"}


class Machine:
    """Runs threads at random, and keeps the true time that each block spent in each state."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.trace = TextTrace(THREADS)
        self.now = START
        self.on_cpu = [0, 0]
        self.most_nested = 5
        self.state = dict.fromkeys(THREADS, "blocked_ns")
        self.stacks = {tid: [] for tid in THREADS}
        self.truth = collections.defaultdict(collections.Counter)

    def pass_time(self):
        ns = self.random.choice((0, 1, 1000, 70_000)) + self.random.randrange(1, 200_000)
        for tid, stack in self.stacks.items():
            for name in set(stack):
                self.truth[name][self.state[tid]] += ns
        self.now += ns

    def any_thread(self, state):
        return self.random.choice([tid for tid in THREADS if self.state[tid] == state] or [0])

    def switch(self, cpu, following):
        previous, leaves_as = self.on_cpu[cpu], self.random.choice("RSD")
        if previous == following:
            return
        self.trace.switch(self.now, previous, leaves_as if previous else "R", following, cpu)
        self.state[previous] = "runnable_ns" if leaves_as == "R" else "blocked_ns"
        self.state[following] = "running_ns"
        self.on_cpu[cpu] = following

    def wake(self, cpu, tid):
        if tid:
            self.trace.wake(self.now, self.on_cpu[cpu], tid, cpu, irq=not self.on_cpu[cpu])
            self.state[tid] = "runnable_ns"

    def mark(self, cpu, tid):
        stack = self.stacks[tid]
        if self.random.randrange(self.most_nested + 1) < len(stack):
            self.trace.end(self.now, tid, cpu)
            stack.pop()
        elif self.most_nested:
            stack.append(self.random.choice(NAMES))
            self.trace.begin(self.now, tid, stack[-1], cpu)

    def step(self, odd_spans):
        cpu, choice = self.random.randrange(2), self.random.random()
        tid = self.on_cpu[cpu]
        if choice < 0.2:
            self.switch(cpu, self.any_thread("runnable_ns"))
        elif choice < 0.4 or not tid:
            self.wake(cpu, self.any_thread("blocked_ns"))
        elif choice < 0.9 or not odd_spans:
            self.mark(cpu, tid)
        else:
            self.trace.marker(self.now, tid, self.random.choice((
                f"S|11|job|{self.random.randrange(3)}", f"F|11|job|{self.random.randrange(3)}",
                f"late (lduration=-{self.random.randrange(1, 900_000)})")), cpu)

    def run(self, steps, odd_spans=False):
        for _ in range(steps):
            self.pass_time()
            self.step(odd_spans)
        return self

    def finish(self):
        self.most_nested = 0
        while any(self.stacks.values()):
            self.pass_time()
            self.step(odd_spans=False)
        return self

    def damage(self, share):
        """Deletes events: most of them silently, and some with the kernel's word on the loss."""
        kept = []
        for ns, line in self.trace.lines:
            if self.random.random() >= share:
                kept.append((ns, line))
            elif self.random.random() < 0.1:
                kept.append((ns, f"CPU:{self.random.randrange(2)} [LOST 1 EVENTS]\n"))
        self.trace.lines = kept
        return self


def sum_by(listed, key, figure):
    sums = collections.Counter()
    for row in listed:
        sums[key(row)] += row[figure]
    return +sums


def by_name(listed, figure):
    return sum_by(listed, lambda row: row["name"], figure)


@pytest.mark.parametrize("seed", range(5))
def test_a_whole_capture_gives_the_true_times(tmp_path, seed):
    machine = Machine(seed).run(600).finish()
    found = rows(machine.trace.save(tmp_path / "trace.txt"))
    assert {row["name"]: {state: row[state] for state in STATES if row[state]} for row in found} \
        == machine.truth


@pytest.mark.parametrize("seed", range(48))
def test_the_views_add_up_and_agree_whatever_is_missing(tmp_path, seed):
    """Dropped scheduler events must not make a running time negative."""
    machine = Machine(seed).run(500, odd_spans=seed % 2).damage((0.01, 0.1, 0.4)[seed % 3])
    path = machine.trace.save(tmp_path / "trace.txt")
    narrow = ["--since", "15ms", "--until", "41ms"] if seed % 4 >= 2 else []
    views = {view: rows(path, *view.split(), *narrow) for view in (
        "blocks", "threads", "tree", "tree --no-merge", "callers", "groups", "frames", "spans",
        "spans --group-by thread", "cpus")}

    for view, listed in views.items():
        for row in listed:
            assert min(value for value in row.values() if isinstance(value, int)) >= 0, view
            if "blocked_ns" in row:
                assert sum(row[state] or 0 for state in STATES) + row.get("edge_running_ns", 0) == \
                    row.get("total_ns", row.get("duration_ns")), view

    blocks, tree = views["blocks"], views["tree"]
    own = [row for row in views["callers"] if row["relation"] == "self"]
    all_self = sum(row["self_ns"] for row in blocks)
    assert all_self == sum(row["total_ns"] for row in tree if len(row["path"]) == 1) > 0
    assert 2 * all_self == sum(row["self_ns"] for row in views["groups"])
    for row in tree:
        children = [child for child in tree if child["path"][:-1] == row["path"]]
        assert row["total_ns"] == row["self_ns"] + sum(child["total_ns"] for child in children)
    for figure in ("count", "self_ns", "total_ns"):
        assert by_name(blocks, figure) == by_name(views["spans --group-by thread"], figure)
        assert sum_by(tree, lambda row: tuple(row["path"]), figure) == \
            sum_by(views["tree --no-merge"], lambda row: tuple(row["path"]), figure)
    assert by_name(blocks, "total_ns") == by_name(own, "total_ns")
    assert by_name(blocks, "self_ns") == by_name(own, "self_ns") == by_name(tree, "self_ns")
    assert sum(row["busy_ns"] for row in views["cpus"]) == \
        sum(row["running_ns"] or 0 for row in views["threads"])
    if not narrow:
        complete = [row for row in views["spans"] if row["complete"]]
        assert by_name(blocks, "complete_ns") == by_name(complete, "duration_ns")


@pytest.mark.parametrize("seed", range(5))
def test_the_two_sides_of_a_cut_add_up_to_the_whole(tmp_path, seed):
    path = Machine(seed).run(500).damage(0.05).trace.save(tmp_path / "trace.txt")
    parts = rows(path, "blocks", "--until", "23ms") + rows(path, "blocks", "--since", "23ms")
    whole = rows(path)
    for figure in ("total_ns", "self_ns", "running_ns", "blocked_ns", "unknown_ns"):
        assert by_name(parts, figure) == by_name(whole, figure)
