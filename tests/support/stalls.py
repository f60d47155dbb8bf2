"""A text capture of frames, one of which holds whatever stall a test plants."""
from support.harness import tracemark_json
from support.synthetic import MS, TextTrace

MAIN, B, C = 10, 11, 12
SLOW = 5


def frames_with(stall, scheduler=True):
    """Eleven frames of 10 ms in "work", but frame 5 takes 50, in which stall(trace, ns) acts."""
    trace = TextTrace({MAIN: "main", B: "middle", C: "last"})
    now = 1000 * MS
    if scheduler:
        trace.switch(now - 3 * MS, B, "S", C, cpu=1)
        trace.switch(now - 2 * MS, C, "S", 0, cpu=1)
        trace.wake(now - 2 * MS, 0, MAIN, irq=True)
        trace.switch(now - MS, 0, "R", MAIN)
    for index in range(11):
        length = 50 * MS if index == SLOW else 10 * MS
        trace.begin(now, MAIN, "frame")
        trace.block(now, now + length, MAIN, "work")
        trace.end(now + length, MAIN)
        if index == SLOW:
            stall(trace, now + MS)
        now += length
    return trace


def only_cause(trace, tmp_path):
    (frame,) = tracemark_json("explain", trace.save(tmp_path / "trace.txt"))["frames"]
    assert (frame["index"], frame["duration_ns"]) == (SLOW, 50 * MS)
    (cause,) = frame["causes"]
    assert cause["excess_ns"] == 40 * MS
    return cause
