"""The manual's questions of many captures: time by the number of files, and memory."""
from common import MB, TRACEMARK, children_cpu_ns, row, run, scratch_folder, watch_memory
from support import fleet

FEW, MANY = 100, 1000
ROUNDS = 3


def cpu_seconds(commands):
    """The least of several rounds, with the workers' time."""
    def one_round():
        start = children_cpu_ns()
        for command in commands:
            run(*command)
        return (children_cpu_ns() - start) / 1e9
    return min(one_round() for _ in range(ROUNDS))


def peak_bytes(command):
    return max(watch_memory(command, 0.002))


def questions(paths):
    return [[TRACEMARK, "query", "--jobs=4", sql, *paths] for sql, _ in fleet.questions().values()]


def main():
    with scratch_folder() as folder:
        paths = fleet.generate(folder, MANY)
        few, many = (cpu_seconds(questions(paths[:count])) for count in (FEW, MANY))
        row(f"`query`, CPU time of four questions of {MANY:,} captures", f"{many:.2f} s",
            f"{FEW} captures: {few:.2f} s", f"{many / few:.1f}", "about 10")
        few, many = (max(map(peak_bytes, questions(paths[:count]))) for count in (FEW, MANY))
        row("The same, memory with four workers", f"{many / MB:.0f} MB",
            f"{FEW} captures: {few / MB:.0f} MB", f"{many / few:.2f}", "under 128 MB")


if __name__ == "__main__":
    main()
