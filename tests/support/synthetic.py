"""Generates small text captures and callgrind profiles, whose right answers are known."""
from pathlib import Path

US = 1000
MS = 1000 * US
START = 1000 * MS


class TextTrace:
    """Builds a capture in the kernel's text format. Times are nanoseconds; add in any order."""

    def __init__(self, threads):
        self.names = {0: "<idle>", **threads}
        self.lines = []

    def event(self, ns, tid, name, fields, cpu=0, irq=False):
        """irq is True in a handler, or "soft". With fields None, the name is the whole text."""
        flags = {False: ".....", True: "d.h2.", "soft": "..s1."}[irq]
        text = name if fields is None else f"{name}: {fields}"
        self.lines.append((ns, f"{self.names[tid]:>16}-{tid} [{cpu:03}] {flags} "
                               f"{ns // 10**9}.{ns % 10**9:09}: {text}\n"))

    def marker(self, ns, tid, text, cpu=0):
        self.event(ns, tid, "tracing_mark_write", text, cpu)

    def begin(self, ns, tid, name, cpu=0):
        self.marker(ns, tid, f"B|{tid}|{name}", cpu)

    def end(self, ns, tid, cpu=0):
        self.marker(ns, tid, f"E|{tid}", cpu)

    def block(self, start_ns, end_ns, tid, name, cpu=0):
        self.begin(start_ns, tid, name, cpu)
        self.end(end_ns, tid, cpu)

    def switch(self, ns, prev, state, following, cpu=0):
        self.event(ns, prev, "sched_switch",
                   f"prev_comm={self.names[prev]} prev_pid={prev} prev_prio=120 "
                   f"prev_state={state} ==> next_comm={self.names[following]} "
                   f"next_pid={following} next_prio=120", cpu)

    def wake(self, ns, waker, tid, cpu=0, irq=False):
        self.event(ns, waker, "sched_waking",
                   f"comm={self.names[tid]} pid={tid} prio=120 target_cpu={cpu:03}", cpu, irq)

    def save(self, path):
        ordered = sorted(self.lines, key=lambda line: line[0])
        Path(path).write_bytes("".join(["# tracer: nop\n"] + [text for _, text in ordered])
                               .encode("utf-8", "surrogateescape"))
        return path


def durations_trace(path, **durations):
    """One thread that runs each block once for each of its durations, one after another."""
    trace = TextTrace({7: "app"})
    now = START
    for name, each in durations.items():
        for duration in each:
            trace.block(now, now + duration, 7, name)
            now += duration + US
    return trace.save(path)


def frame_marks_trace(path, durations):
    trace = TextTrace({7: "app"})
    now = START
    for duration in [*durations, 0]:
        trace.marker(now, 7, "I|7|tm:frame")
        now += duration
    return trace.save(path)


def profile(path, functions, calls=()):
    """A callgrind file. functions maps names to (Ir, D1mr); calls are (from, to, count, costs)."""
    lines = ["# callgrind format", "events: Ir D1mr", "fl=a.c"]
    for name, costs in functions.items():
        lines += [f"fn={name}", "1 %d %d" % costs]
        for caller, callee, count, inclusive in calls:
            if caller == name:
                lines += [f"cfn={callee}", f"calls={count} 1", "1 %d %d" % inclusive]
    path.write_text("\n".join(lines) + "\n")
    return path
