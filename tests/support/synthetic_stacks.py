"""Generates .tmk files with samples and the stacks of waits, whose right answers are known."""
from contextlib import contextmanager
from pathlib import Path

from support.synthetic import MS, START
from support.synthetic_tmk import DEFINITIONS, END, STRING, chunk, definition, events, tmk, varints

SITE, STACK, COST_COLUMN, META = 2, 3, 9, 10
BEGIN, BLOCK_END, FRAME, SWITCH, WAKE = 4, 5, 10, 15, 16
COSTS, WAIT, TASK, SAMPLE, THROTTLE, COST_SAMPLE = 14, 20, 21, 25, 26, 29
HARDWARE, SIMULATED = 0, 2
TEMPLATES_MAX = 16384
RUNNABLE, SLEEPING = 0, 1

START_UP = [("_start", None, 0, "game"), ("__libc_start_main", None, 0, "libc.so.6")]


def kernel(*names):
    return [(name, None, 0, "[kernel]") for name in names]


def libc(name):
    return (name, None, 0, "libc.so.6")


SLEEP = [libc("nanosleep"), *kernel("do_nanosleep", "schedule", "__schedule")]


def signed(*values):
    return varints(*(value << 1 ^ value >> 63 for value in values))


def packer(some):
    """Returns a function that makes a chunk of these events, later by so many nanoseconds."""
    times, templates, values = zip(*some)
    steps = signed(*(now - before for before, now in zip(times, times[1:])))
    return lambda shift: events(len(times), b"".join(templates), bytes(len(times)),
                                signed(times[0] + shift) + steps, b"".join(values))


class StackTrace:
    """A frame is (function, file, line, object), or a name in game.c. Stacks begin with main."""

    def __init__(self, switches=True):
        self.switches = switches
        self.definitions = []
        self.numbers = {STRING: {b"work": 1}, SITE: {}, STACK: {}}  # tmk() defines a string
        self.events = []
        self.columns = []
        self.cost_source = SIMULATED
        self.meta("clock", "mono")

    def meta(self, key, value):
        self.definitions.append(definition(META, varints(self.string(key), self.string(value))))

    def number(self, tag, body):
        if body not in self.numbers[tag]:
            self.numbers[tag][body] = len(self.numbers[tag]) + 1
            self.definitions.append(definition(tag, body))
        return self.numbers[tag][body]

    def string(self, text):
        return self.number(STRING, text.encode("utf-8", "surrogateescape")) if text else 0

    def site(self, frame):
        if isinstance(frame, str):
            frame = (frame, "game.c", 7, "game")
        function, file, line, dso = frame
        return self.number(SITE, varints(self.string(function), self.string(file), line,
                                         self.string(dso)))

    def stack(self, frames):
        return self.number(STACK, varints(len(frames), *map(self.site, reversed(frames))))

    def column(self, name):
        if name not in self.columns:
            self.definitions.append(definition(COST_COLUMN, varints(
                len(self.columns), self.string(name), 0, 0, self.cost_source, 0)))
            self.columns.append(name)
        return self.columns.index(name)

    def event(self, ns, kind, cpu, tid, attributes=(), values=(), name=None, site=None, stack=None,
              costs={}):
        costs = dict(sorted((self.column(name), count) for name, count in costs.items()))
        parts = {2: attributes and varints(len(attributes)) + signed(*attributes),
                 4: values and varints(len(values)),
                 8: name and varints(self.string(name)),
                 16: site and varints(self.site(site)),
                 32: stack and varints(self.stack(stack)),
                 64: costs and varints(sum(1 << column for column in costs))}
        parts = {bit: part for bit, part in parts.items() if part}
        template = varints(kind, 0, 0) + signed(cpu, tid) + varints(sum(parts))
        self.events.append((ns, template + b"".join(parts.values()),
                            signed(*values, *costs.values())))

    def thread(self, tid, name, pid=None):
        return Thread(self, tid, name, pid or tid)

    def save(self, path, repeats=1):
        """Each repeat follows the one before."""
        ordered = sorted(self.events, key=lambda event: event[0])
        period = ordered[-1][0] - ordered[0][0] + 1
        parts = [packer(ordered[i:i + TEMPLATES_MAX])
                 for i in range(0, len(ordered), TEMPLATES_MAX)]
        chunks = [pack(repeat * period) for repeat in range(repeats) for pack in parts]
        Path(path).write_bytes(tmk(chunk(DEFINITIONS, b"".join(self.definitions)), *chunks,
                                   chunk(END), minor=1))
        return path


class Thread:
    """Runs from START on, on the CPU whose number is its id."""

    def __init__(self, trace, tid, name, pid):
        self.trace, self.tid, self.now = trace, tid, START
        self.event(TASK, attributes=(pid, 1), name=name)
        self.switch(0, RUNNABLE, tid)

    def event(self, kind, **parts):
        self.trace.event(self.now, kind, self.tid, self.tid, **parts)

    def switch(self, previous, state, following):
        if self.trace.switches:
            self.trace.event(self.now, SWITCH, self.tid, previous, (following, 120, 120, state))

    def frame_mark(self):
        self.event(FRAME)

    @contextmanager
    def block(self, name, function=None, line=1):
        self.event(BEGIN, name=name, site=function and (function, "game.c", line, None))
        yield
        self.event(BLOCK_END, name=name)

    def run(self, ms, *frames, period_ns=MS):
        """Takes a sample in the middle of each whole millisecond, if there are frames."""
        for i in range(int(ms) if frames else 0):
            self.trace.event(self.now + i * MS + MS // 2, SAMPLE, self.tid, self.tid,
                             values=(period_ns,), stack=[*START_UP, *frames])
        self.now += round(ms * MS)

    def spend(self, *frames, **costs):
        self.sample_costs(*frames, **costs)
        self.count(**costs)

    def sample_costs(self, *frames, **costs):
        self.event(COST_SAMPLE, stack=frames, costs=costs)

    def count(self, **costs):
        self.event(COSTS, costs=costs)

    def sleep(self, ms, *frames, runnable_ms=0):
        """Without frames, the wait has no stack."""
        if frames:
            self.event(WAIT, attributes=(1, 0), stack=[*START_UP, *frames, *SLEEP])
        self.switch(self.tid, SLEEPING, 0)
        self.now += round(ms * MS)
        if self.trace.switches:
            self.trace.event(self.now, WAKE, self.tid, 0, (self.tid, 120, self.tid, 0))
        self.now += round(runnable_ms * MS)
        self.switch(0, RUNNABLE, self.tid)


def game(path, frames=3):
    """Each frame runs for 12 ms and sleeps for 5. A worker in no block runs for 2, and idles."""
    trace = StackTrace()
    main, worker = trace.thread(1, "main"), trace.thread(2, "worker", pid=1)
    for _ in range(frames):
        with main.block("frame", "main"):
            with main.block("physics", "update"):
                main.run(6, "main", "update", "solve")
                main.run(2, "main", "update", "walk", "visit", "walk")
            with main.block("draw", "draw"):
                main.run(3, "main", "draw", "upload", libc("memcpy"))
                main.run(1, "main", "draw")
            main.sleep(5, "main", "vsync")
    worker.run(2, "work", "solve")
    worker.sleep(100, "work", "next_job")
    return trace.save(path)


def without_markers(path, switches=True):
    trace = StackTrace(switches)
    main = trace.thread(1, "main")
    main.run(6, "main", "parse")
    main.sleep(50, "main", "pause")
    main.run(3, "main", "emit")
    return trace.save(path)


AWKWARD = ["a;b", 'say "hi"', "</script><img src=x onerror=alert(1)>", "two\nfn=lines",
           "bad \udcff byte", "\x1b[31mred", "=1+1", "(1) x"]


def with_awkward_names(path, ms=1):
    """Each is the name of a function, of its file and of its object."""
    trace = StackTrace()
    main = trace.thread(1, "main")
    for _ in range(8):
        with main.block("all", "main"):
            for name in AWKWARD:
                main.run(ms, "main", (name, name, 3, name))
                main.sleep(1, "main", (name, name, 4, name))
    return trace.save(path)
