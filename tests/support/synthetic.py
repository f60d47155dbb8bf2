"""Small captures and profiles with known answers, for the tests of report and diff."""
import csv
import io

from support.harness import TextTrace, tracemark

US = 1000
MS = 1000 * US
START = 1000 * MS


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


def text_report(*args, columns=80, command="report"):
    return tracemark(command, *args, env={"COLUMNS": str(columns)}).stdout


def csv_rows(*args, command="report"):
    output = tracemark(command, *args, "--format", "csv", text=False).stdout
    return list(csv.DictReader(io.StringIO(output.decode(), newline="")))


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]
