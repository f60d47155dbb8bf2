"""Plants one stall in a small program, records it, and judges explain's verdict.

The programs are in tests/programs/stalls/. A seed chooses the names, the size and the place.
"""
import contextlib
import os
import random
import shlex
import subprocess
from typing import NamedTuple

from support.guest import GUEST
from support.harness import TRACEMARK, run, tracemark, tracemark_json
from support.programs import PLAIN_LIBRARY, PROGRAMS, compile_program, line_of
from support.synthetic import MS, START, TextTrace

RIGHT, TOO_BROAD, WRONG = "right", "too broad", "wrong"

FRAMES = 24
# The emulated guest is so much slower that its stalls have to be longer.
GUEST_SCALE = 10
HOG = ["sh", "-c", "while :; do :; done"]


class Stall(NamedTuple):
    """A kind of stall, and what a verdict has to say of it."""
    name: str
    source: str
    kind: str
    reason: str
    syscall: str = None
    has_line: bool = True
    other: str = None  # the function that the other thread is in
    where: str = "host"
    inner: str = None  # what the block "inner" is: "block" of the stall, or "frame" to explain


STALLS = [
    Stall("own-code", "own_code", "code", "user"),
    Stall("library", "library", "code", "user"),
    Stall("syscall", "syscall", "code", "syscall", "getrandom"),
    Stall("first-touch", "first_touch", "code", "page-fault"),
    Stall("fsync", "fsync", "io", "disk", "fsync"),
    Stall("cold-read", "cold_read", "io", "disk", "pread64"),
    Stall("mapped-file", "mapped_file", "io", "page-fault"),
    Stall("reclaim", "first_touch", "io", "reclaim", where="guest"),
    Stall("mutex", "mutex", "thread", "futex", "futex", other="other_work"),
    Stall("condition", "condition", "thread", "futex", "futex", other="other_work"),
    Stall("pipe", "server", "thread", "pipe", "read", other="other_work"),
    Stall("unix", "server", "thread", "socket", "read", other="other_work"),
    Stall("tcp", "server", "thread", "socket", "read", other="other_work"),
    Stall("child", "child", "thread", "child", "wait4", other="other_work"),
    Stall("vfork", "vfork", "thread", "child", "vfork", other="other_work"),
    Stall("mmap-lock", "mmap_lock", "thread", "kernel-lock", "mmap", other="other_fill"),
    Stall("sleep", "sleep", "sleep", "timer", "clock_nanosleep"),
    Stall("many-sleeps", "sleep", "sleep", "timer", "clock_nanosleep"),
    Stall("poll", "poll", "sleep", "timeout", "poll"),
    Stall("sigstop", "stopped", "thread", "stopped", has_line=False),
    Stall("debugger", "stopped", "thread", "stopped", has_line=False),
    Stall("freezer", "stopped", "thread", "stopped", has_line=False, where="guest"),
    Stall("quota", "quota", "cpu", "throttled", has_line=False, where="guest"),
    Stall("softirq", "softirq", "code", "interrupt", has_line=False, where="guest"),
    Stall("slow-cpu", None, "code", "slow-cpu", has_line=False, where="generator"),
    Stall("late", "late", "cpu", "preempted", has_line=False, inner="frame"),
    Stall("queue", "queue", "thread", "queued", has_line=False, other="other_work", inner="frame"),
    Stall("spin", "spin", "thread", "spin", other="other_work", inner="block"),
    Stall("fiber", "fiber", "code", "user", inner="block"),
]

GUEST_SETUP = """
insmod /softirq.ko
mount -t cgroup2 none /sys/fs/cgroup
echo '+cpu +memory' >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/stall
# The emulator runs one CPU at a time, so a second busy one would steal time unseen.
taskset -p 1 $$
"""
JOIN_CGROUP = ["sh", "-c", 'echo 0 >/sys/fs/cgroup/stall/cgroup.procs && exec "$@"', "-"]


class Case:
    """One planted stall."""

    def __init__(self, stall, seed, folder, beside_hog=False):
        self.stall, self.beside_hog = stall, beside_hog
        self.random = random.Random(f"{stall.name} {seed}")
        self.name = f"{stall.name}-{seed}"
        self.folder = folder
        self.trace = folder / f"{self.name}.tmk"
        self.function, self.other_function, self.block, self.other_thread = (
            self.new_name() for _ in range(4))
        self.frame = self.random.randrange(3, FRAMES - 1)
        self.ms = self.random.randrange(20, 60) * (GUEST_SCALE if stall.where == "guest" else 1)
        self.depth = self.random.randrange(30)
        self.inlined = self.random.random() < 0.5
        self.transport = self.random.choice([[], ["--fast"]])

    def new_name(self):
        return "_".join("".join(self.random.choices("bcdfghklmnprstvz", k=5)) for _ in range(2))

    @property
    def source(self):
        return PROGRAMS / "stalls" / f"{self.stall.source}.c"

    def build(self):
        flags = ["-O2", f"-Dculprit={self.function}", *["-DINLINED"] * self.inlined, "-lz"]
        if self.stall.other:
            flags.append(f"-D{self.stall.other}={self.other_function}")
        if self.stall.name == "fiber":
            flags[1] = f"-Dother_work={self.function}"  # the fiber has a stack of its own
        return compile_program(self.source, self.folder / self.name, *flags, library=PLAIN_LIBRARY)

    def arguments(self):
        return [self.stall.name, self.block, self.other_thread, self.frame, self.ms, self.depth]

    def record(self):
        command = [self.build(), *self.arguments()]
        with hogs(len(os.sched_getaffinity(0)) * self.beside_hog):
            tracemark("record", "-o", self.trace, *self.transport, "--", *command, cwd=self.folder)

    def guest_script(self):
        record = shlex.join(map(str, ["tracemark", "record", "-b", 512, "-o", self.trace.name,
                                      *self.transport, "--", *JOIN_CGROUP, self.name,
                                      *self.arguments()])) + " || exit\n"
        return f"{shlex.join(HOG)} &\n{record}kill $!\n" if self.beside_hog else record

    def generate(self):
        """No machine of the tests has cpufreq. The same cycles run once on a little core."""
        big_khz, little_khz = (self.random.randrange(*mhz) * 1000
                               for mhz in [(2000, 3000), (400, 1100)])
        trace, now = TextTrace({50: self.other_thread}), START
        for cpu, khz in enumerate([little_khz, big_khz]):
            trace.event(now - MS, 0, "cpu_frequency", f"state={khz} cpu_id={cpu}", cpu)
        for frame in range(FRAMES):
            cpu, khz = (0, little_khz) if frame == self.frame else (1, big_khz)
            end = now + int(self.random.gauss(4, 0.1) * MS * big_khz / khz)
            trace.switch(now, 0, "R", 50, cpu)
            trace.block(now + 1, end, 50, "frame", cpu)
            trace.switch(end + 1, 50, "S", 0, cpu)
            now = end + 10 * MS
        self.trace = trace.save(self.trace.with_suffix(".txt"))

    def expected(self):
        """The keys of a cause, and under "other_function" where the other thread ran."""
        stall = self.stall
        keys = {"kind": stall.kind, "reason": stall.reason}
        if stall.has_line:
            keys.update(function=self.function, line=line_of(self.source, "/* stall */"),
                        syscall=stall.syscall, text="inner" if stall.inner else self.block)
        if stall.other:
            keys.update(other_thread=self.other_thread, other_function=self.other_function)
        if stall.reason == "preempted":
            keys.update(other_thread=self.other_thread)
        if stall.reason == "interrupt":
            keys.update(interrupt="softirq TIMER", other_thread=None)
        return keys

    def is_incidental(self, cause):
        """A wait behind a thread is the machine's doing. And a quick disk can take less time
        than the kernel needs to ask it, on the same line."""
        if self.stall.reason == "preempted":
            return False
        return is_behind_a_thread(cause) or (
            (self.stall.kind, cause["kind"], cause["function"]) == ("io", "code", self.function)
            and cause["reason"] != "user" and cause["line"] == self.expected()["line"])

    def verdict(self):
        """The largest cause of the slow frame that is not incidental."""
        options = ["--frame-block", "inner"] if self.stall.inner == "frame" else []
        index = 2 * self.frame + 1 if self.stall.reason == "queued" else self.frame
        frames = tracemark_json("explain", self.trace, "--top", FRAMES, *options)["frames"]
        causes = [cause for frame in frames if frame["index"] == index
                  for cause in frame["causes"] if not self.is_incidental(cause)]
        cause = dict(causes[0]) if causes else {}
        if cause.get("chain"):
            parts = [cause["chain"][0], *cause["chain"][0]["besides"]]
            cause["other_function"] = next(
                (part["function"] for part in parts if not is_behind_a_thread(part)), None)
        if cause.get("interrupt") and cause["kind"] == "cpu":
            cause.update(kind="code", reason="interrupt")  # it landed on the hog
        return {key: cause.get(key) for key in self.expected()}

    def judge(self):
        verdict = self.verdict()
        differing = [verdict[key] for key, value in self.expected().items()
                     if verdict[key] != value]
        if not differing:
            return RIGHT
        return TOO_BROAD if all(value in (None, "unknown") for value in differing) else WRONG


def is_behind_a_thread(cause):
    return cause["reason"] == "preempted" and cause["other_tid"] is not None


@contextlib.contextmanager
def hogs(count):
    processes = [subprocess.Popen(HOG) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def record_in_guest(cases, series, folder):
    """All in one boot. The cases share the folder."""
    script = folder / "stalls.sh"
    script.write_text(GUEST_SETUP + "".join(case.guest_script() for case in cases))
    run(GUEST / "run-guest", series, script, folder, TRACEMARK,
        *[case.build() for case in cases], timeout=360)
