"""The samples and the stacks of waits that a recording holds."""
import re
from typing import NamedTuple

from support.reports import rows


class Stack(NamedTuple):
    time_ns: int
    pid: int
    tid: int
    thread: str
    frames: list[str]  # innermost first, as reports show them

    @property
    def functions(self):
        return [re.sub(r" \([^()]*\)$", "", frame) for frame in self.frames]

    @property
    def kernel(self):
        return [frame.split()[0] for frame in self.frames if frame.endswith(" ([kernel])")]

    def has(self, *functions):
        """Whether it has these, in this order from the inside, perhaps with others between."""
        rest = iter(self.functions)
        return all(function in rest for function in functions)


def stacks(path, event, functions):
    found = (Stack(row["time_ns"], row["pid"], row["tid"], row["thread"], row["text"].split(" <- "))
             for row in rows(path, "events", "--name", event))
    return [stack for stack in found if stack.has(*functions)]


def samples(path, *functions):
    return stacks(path, "sample", functions)


def waits(path, *functions):
    return stacks(path, "stack", functions)
