"""Captures that grow in one dimension, as ftrace text: for tests and the growth benchmark."""
import random
from typing import Callable, NamedTuple

MAIN = 100
WORKERS = 1000
FRAMES = 50
DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"
EXT_ALLOC, EXT_LOCK = 37, 39
WAIT, ACQUIRED, RELEASED = 0, 1, 4


def word(number):
    return (word(number >> 6) if number >> 6 else "") + DIGITS[number & 63]


class Capture:
    """Each event comes `after` microseconds after the one before it."""

    def __init__(self):
        self.lines = ["# tracer: nop\n"]
        self.us = 10_000_000
        self.switch(0, MAIN, "R")

    def event(self, tid, text, cpu=0, after=1, pid=MAIN):
        self.us += after
        self.lines.append(f"t{tid}-{tid} ({pid}) [{cpu:03}] ..... "
                          f"{self.us // 10**6}.{self.us % 10**6:06}: {text}\n")

    def marker(self, text, tid=MAIN, **where):
        self.event(tid, f"tracing_mark_write: {text}", **where)

    def begin(self, name, tid=MAIN, **where):
        self.marker(f"B|{where.get('pid', MAIN)}|{name}", tid, **where)

    def end(self, tid=MAIN, **where):
        self.marker(f"E|{where.get('pid', MAIN)}", tid, **where)

    def block(self, name, tid=MAIN, lasts=1, **where):
        self.begin(name, tid, **where)
        self.end(tid, after=lasts, **where)

    def switch(self, old, new, state="S", **where):
        self.event(old, f"sched_switch: prev_comm=t{old} prev_pid={old} prev_prio=120 "
                   f"prev_state={state} ==> next_comm=t{new} next_pid={new} next_prio=120", **where)

    def wake(self, waker, woken, **where):
        self.event(waker, f"sched_waking: comm=t{woken} pid={woken} prio=120 target_cpu=000",
                   **where)

    def ext(self, kind, *words, tid=MAIN, **where):
        self.marker(f"I|{MAIN}|tm:probe|{kind}|{','.join(map(word, words))}", tid, **where)

    def alloc(self, number):
        self.ext(EXT_ALLOC, 64 * (number + 1), 0, 32)

    def lock(self, step, tid=MAIN, number=0, **where):
        self.ext(EXT_LOCK, 64 * (number + 1), step, tid=tid, **where)

    def take(self, tid=MAIN, number=0):
        self.lock(WAIT, tid, number)
        self.lock(ACQUIRED, tid, number)

    def frames(self, count):
        """Counts up to count, within frames of which one in ten is slow."""
        share = max(1, count // FRAMES)
        for frame in range(FRAMES):
            self.begin("frame")
            yield from range(frame * share, (frame + 1) * share)
            self.end(after=share * 50 if frame % 10 == 7 else 1)

    def write(self, path):
        path.write_text("".join(self.lines))
        return path


class Dimension(NamedTuple):
    fill: Callable[[Capture, int], None]
    size: int  # large enough to measure, and a tenth of what the limits allow at most


DIMENSIONS = {}


def dimension(size):
    def register(fill):
        DIMENSIONS[fill.__name__] = Dimension(fill, size)
        return fill
    return register


def grow(name, size, path):
    capture = Capture()
    DIMENSIONS[name].fill(capture, size)
    return capture.write(path)


@dimension(2000)
def events(capture, size):
    for _ in capture.frames(size):
        capture.block("a")


@dimension(1500)
def names(capture, size):
    for i in capture.frames(size):
        capture.block(f"C{i}::n{i}")


@dimension(2000)
def texts(capture, size):
    for i in capture.frames(size):
        capture.begin(f"mesh {i}|tm:mesh %d")
        capture.end()


def run_worker(capture, tid, pid):
    capture.wake(MAIN, tid)
    capture.switch(MAIN, tid)
    capture.block("w", tid, pid=pid)
    if pid != MAIN:
        capture.marker(f"C|{pid}|c|1", tid, pid=pid)
    capture.wake(tid, MAIN, pid=pid)
    capture.switch(tid, MAIN, "X", pid=pid)


@dimension(1000)
def threads(capture, size):
    for i in capture.frames(size):
        run_worker(capture, WORKERS + i, MAIN)


@dimension(1000)
def processes(capture, size):
    for i in capture.frames(size):
        run_worker(capture, WORKERS + i, WORKERS + i)


@dimension(1000)
def threads_with_frame_marks(capture, size):
    for i in range(3 * size):
        capture.marker(f"I|{MAIN}|tm:frame", WORKERS + i // 3, after=5 if i // 3 % 97 else 905)


@dimension(1500)
def threads_with_frame_blocks(capture, size):
    for i in range(size):
        capture.block("frame", WORKERS + i, lasts=5 if i % 97 else 905)


@dimension(500)
def paths(capture, size):
    for i in capture.frames(size):
        for digit in f"{i:06}":
            capture.begin(f"p{digit}")
        for _ in range(6):
            capture.end()


def descend(capture, depth):
    for i in range(depth):
        capture.begin(f"d{i}")


@dimension(300)
def depth(capture, size):
    for frame in range(8):
        capture.begin("frame")
        descend(capture, size)
        for _ in range(size):
            capture.end()
        capture.end(after=100_000 if frame == 5 else 1)


@dimension(300)
def depth_of_waits(capture, size):
    capture.begin("frame")
    descend(capture, size)
    for i in range(5000):
        capture.switch(MAIN, 0)
        capture.wake(0, MAIN)
        capture.switch(0, MAIN, "R")
        capture.alloc(i)
    for _ in range(size + 1):
        capture.end()


@dimension(2000)
def async_spans(capture, size):
    for i in capture.frames(size):
        capture.marker(f"S|{MAIN}|job|{i}")
        capture.marker(f"F|{MAIN}|job|{i}")


@dimension(2000)
def async_never_ended(capture, size):
    for i in capture.frames(size):
        capture.marker(f"S|{MAIN}|job|{i}")


@dimension(2000)
def async_open_at_once(capture, size):
    async_never_ended(capture, size)
    for i in range(size):
        capture.marker(f"F|{MAIN}|job|{i}")


@dimension(2000)
def async_with_one_id(capture, size):
    for _ in capture.frames(size):
        capture.marker(f"S|{MAIN}|job|0")


@dimension(2000)
def async_frames(capture, size):
    for i in range(size):
        capture.marker(f"S|{MAIN}|frame|{i}")
    for i in range(size):
        capture.marker(f"F|{MAIN}|frame|{i}", after=501 if i > size * 0.99 else 1)


@dimension(2000)
def frames(capture, size):
    for i in range(size):
        capture.block("frame", lasts=910 if i % 1000 == 7 else 10)


@dimension(1000)
def slow_frames(capture, size):
    chance = random.Random(1)
    for i in range(size):
        capture.begin("frame")
        capture.block("a", lasts=10 if i % 5 else chance.randint(110, 910))
        capture.end()


@dimension(2000)
def allocations(capture, size):
    for i in capture.frames(size):
        capture.alloc(i)


@dimension(1500)
def locks(capture, size):
    for i in capture.frames(size):
        capture.take(number=i)
        capture.lock(RELEASED, number=i)


@dimension(1000)
def held_locks(capture, size):
    for i in capture.frames(size):
        capture.take(number=i)
        capture.block("a")


@dimension(1000)
def locks_of_threads(capture, size):
    for i in capture.frames(size):
        capture.take(number=i)
        run_worker(capture, WORKERS + i, MAIN)


@dimension(1000)
def waiters(capture, size):
    capture.take()
    for tid in range(WORKERS, WORKERS + size):
        capture.lock(WAIT, tid)
    capture.lock(RELEASED)
    for tid in range(WORKERS, WORKERS + size):
        capture.lock(ACQUIRED, tid)
        capture.block("a", tid)
        capture.lock(RELEASED, tid)


@dimension(100)
def pool(capture, size):
    """Threads queue for one mutex, which is handed over 10,000 times whatever their number."""
    capture.take(WORKERS)
    for tid in range(WORKERS + 1, WORKERS + size):
        capture.lock(WAIT, tid)
    for i in range(10_000):
        capture.lock(RELEASED, WORKERS + i % size)
        capture.lock(ACQUIRED, WORKERS + (i + 1) % size)
        capture.lock(WAIT, WORKERS + i % size)


@dimension(2000)
def counters(capture, size):
    for i in capture.frames(size):
        capture.marker(f"C|{MAIN}|c{i}|{i}")


@dimension(2000)
def messages(capture, size):
    for i in capture.frames(size):
        capture.marker(f"I|{MAIN}|hello {i}")


@dimension(500)
def stray_ends(capture, size):
    descend(capture, 400)
    for _ in capture.frames(size):
        capture.marker(f"E|{MAIN}|tm:x")


@dimension(5000)
def missing_ends(capture, size):
    for _ in capture.frames(size):
        capture.begin("a")


def gpu_job(capture, number, ring=0, entity=0, finishes=True):
    fence = f"fence={number + 1:016x}"
    fields = (f"entity={entity + 1:016x}, id={number + 1}, {fence}, ring=r{ring}, "
              "job count:0, hw job count:0")
    capture.event(MAIN, f"drm_sched_job: {fields}")
    capture.event(50, f"drm_run_job: {fields}", cpu=1)
    if finishes:
        capture.event(50, f"drm_sched_process_job: {fence} signaled", cpu=1)


@dimension(1000)
def gpu_jobs(capture, size):
    for i in capture.frames(size):
        gpu_job(capture, i)


@dimension(1000)
def gpu_rings(capture, size):
    for i in capture.frames(size):
        gpu_job(capture, i, ring=i, entity=i)


@dimension(1000)
def gpu_jobs_never_finished(capture, size):
    for i in capture.frames(size):
        gpu_job(capture, i, entity=i, finishes=False)


@dimension(400)
def cpus(capture, size):
    for i in capture.frames(5000):
        cpu = i % size
        capture.switch(0, WORKERS + cpu, "R", cpu=cpu)
        capture.block("w", WORKERS + cpu, cpu=cpu)
        capture.switch(WORKERS + cpu, 0, cpu=cpu)


@dimension(2000)
def late_spans(capture, size):
    for i in capture.frames(size):
        capture.marker(f"x (lduration=-{(i % 50 + 1) * 1000})", after=2)


@dimension(1500)
def losses(capture, size):
    for i in capture.frames(size):
        capture.block("a", WORKERS + i)
        capture.lines.append("CPU:0 [LOST 5 EVENTS]\n")
