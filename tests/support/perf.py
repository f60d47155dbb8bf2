"""Records with perf, and asks its own commands what a recording holds."""
import collections
import re

from support.ftrace import MOUNT_TRACEFS, need_ftrace
from support.harness import need_program, run
from support.reports import info, view


def perf(*args, home, **options):
    """home is where perf keeps its copies of files. It would mount tracefs for everybody."""
    need_ftrace()
    return run("unshare", "-m", "sh", "-ec", f'{MOUNT_TRACEFS}; exec "$@"', "sh",
               need_program("perf"), *args, env={"HOME": str(home)}, **options)


def perf_record(folder, options, *command, pipe=False):
    """Records only the command's own processes, into folder/perf.data."""
    path = folder / "perf.data"
    arguments = "record", "-q", "--no-bpf-event", "-m", "16M", *options
    if pipe:
        with path.open("wb") as out:
            perf(*arguments, "-o", "-", "--", *command, home=folder, stdout=out)
    else:
        perf(*arguments, "-o", path, "--", *command, home=folder)
    return path


def perf_script(path, *options):
    """Writes the text beside the recording."""
    text = path.with_name(f"{path.stem}.script")
    text.write_text(perf("script", "-f", "-i", path, *options, home=path.parent).stdout)
    return text


def counts_by_perf(path):
    """What "perf script" prints, under the names that "tracemark info" has for it."""
    printed = perf("script", "-f", "-i", path, "-F", "event", "--show-switch-events",
                   home=path.parent).stdout
    names = (re.sub(r"^(sched|irq|raw_syscalls):|:$", "", line.split()[0])
             for line in printed.splitlines() if line.strip() and line[0] != "\t")
    return collections.Counter("switch" if name.startswith("PERF_RECORD_SWITCH") else
                               "sample" if name.startswith("cpu-clock") else name for name in names)


def counts(path):
    return info(path)["events_by_type"]


def periods_by_perf(path, *options):
    """Each function's own periods, and its inclusive share, which a pipe's report lacks."""
    def table(*more):
        printed = perf("report", "-f", "-i", path, "--stdio", "-q", "-g", "none", "-t", "\t",
                       "--sort", "sym", *more, *options, home=path.parent).stdout
        return [[cell.strip() for cell in line.split("\t")]
                for line in printed.splitlines() if line]

    own = collections.Counter()
    for _, period, name in table("--no-children", "--show-total-period"):
        own[name[4:].split("@@")[0]] += int(period)
    return own, {row[2][4:]: float(row[0][:-1]) for row in table("--children") if len(row) == 3}


def shares(path, *options):
    """Each function's own running time, and its inclusive share in percent."""
    functions = view(path, "functions", *options)
    own, inclusive = collections.Counter(), collections.Counter()
    for row in functions["rows"]:
        own[row["name"]] += row["self_running_ns"]
        inclusive[row["name"]] += 100 * row["running_ns"] / functions["sampled_ns"]
    return own, inclusive
