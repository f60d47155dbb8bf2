"""Text captures of threads that work step by step, each on a CPU and with a clock of its own."""
from contextlib import contextmanager

from support.harness import tracemark_json
from support.synthetic import START, TextTrace

PID = 10


class Machine:
    def __init__(self):
        self.trace = TextTrace({})

    def thread(self, name, pid=PID):
        return Thread(self.trace, name, pid)

    def explain(self, folder, *options):
        self.path = self.trace.save(folder / "trace.txt")
        return tracemark_json("explain", self.path, *options)


class Thread:
    def __init__(self, trace, name, pid):
        self.trace, self.pid, self.now = trace, pid, START
        self.cpu = len(trace.names) - 1
        self.tid = pid + self.cpu * (pid == PID)
        trace.names[self.tid] = name
        trace.switch(self.now, 0, "R", self.tid, self.cpu)

    def marker(self, letter, *fields):
        text = "|".join(map(str, [letter, self.pid, *fields]))
        self.trace.marker(self.now, self.tid, text, self.cpu)

    def mark_frame(self, *name):
        self.marker("I", "tm:frame", *name)

    def declare_wait(self, name):
        self.marker("I", "tm:wait", 1, name, "", "")

    @contextmanager
    def block(self, name, text=None):
        self.marker("B", *([text, f"tm:{name}"] if text else [name]))
        yield
        self.marker("E")

    def run(self, name, ns, text=None):
        with self.block(name, text):
            self.now += ns

    def sleep_until(self, ns, waker=None, state="S"):
        if ns <= self.now:
            return
        self.trace.switch(self.now, self.tid, state, 0, self.cpu)
        self.now = ns
        if waker:
            self.trace.wake(ns, waker.tid, self.tid, waker.cpu)
        else:
            self.trace.wake(ns, 0, self.tid, self.cpu, irq=True)
        self.trace.switch(ns, 0, "R", self.tid, self.cpu)

    def yield_to(self, name, tid, ns):
        self.trace.names[tid] = name
        self.trace.switch(self.now, self.tid, "R", tid, self.cpu)
        self.now += ns
        self.trace.switch(self.now, tid, "S", self.tid, self.cpu)

    def sleep(self, name, ns, **how):
        with self.block(name):
            self.sleep_until(self.now + ns, **how)
