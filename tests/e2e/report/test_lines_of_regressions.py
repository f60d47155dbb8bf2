"""diff and explain name the source lines where a cost grew."""
import random

import pytest

from support.harness import need_program, run, tracemark, tracemark_json
from support.record import record
from support.reports import csv_rows
from support.synthetic_stacks import HARDWARE, StackTrace, libc

# (function, line): (Ir, D1mr) in each call.
BASE = {("walk", 10): (1000, 0), ("walk", 11): (9000, 5000), ("walk", 12): (4000, 100),
        ("walk", 14): (700, 2000), ("fill", 30): (3000, 800), ("fill", 31): (500, 10)}


def simulated(path, lines, folder="/old", calls=4):
    trace = StackTrace()
    main = trace.thread(1, "main")
    for _ in range(calls):
        with main.block("step"):
            with main.block("inner"):
                for (function, line), (work, misses) in lines.items():
                    main.spend((function, line and f"{folder}/game.c", line, "game"),
                               Ir=work, D1mr=misses)
                main.run(1)
    return trace.save(path)


def changes(*args):
    return {row["name"]: row for row in tracemark_json("diff", *args)["rows"]}


def named(row):
    return list(zip(row["line_functions"] or [], row["line_numbers"] or [],
                    row["line_growth"] or []))


def compare(folder, new, base=BASE, **options):
    return changes(simulated(folder / "base.tmk", base),
                   simulated(folder / "new.tmk", new, "/new", **options), "--judge", "D1mr")


def moved(places, lines=BASE):
    return {places.get(place, place): costs for place, costs in lines.items()}


def shifted(by, start=0, lines=BASE):
    return {(function, line + by * (line >= start)): costs
            for (function, line), costs in lines.items()}


WORSE = {**BASE, ("walk", 12): (4000, 5100)}
EDITS = {
    "in place": (WORSE, [("walk", 12, 20000)]),
    "all shifted": (shifted(1, lines=WORSE), [("walk", 13, 20000)]),
    "some shifted": (shifted(7, 11, WORSE), [("walk", 19, 20000)]),
    "a new line where a costly one was": (
        {**shifted(1, 11), ("walk", 11): (200, 4000)}, [("walk", 11, 16000)]),
    "lines swapped": (moved({("walk", 11): ("walk", 14), ("walk", 14): ("walk", 11)}, WORSE),
                      [("walk", 12, 20000)]),
    "a line moved to another function": (moved({("walk", 14): ("fill", 33)}, WORSE),
                                         [("walk", 12, 20000)]),
    "a function renamed": (
        moved({("fill", 30): ("pour", 50), ("fill", 31): ("pour", 51)}, WORSE),
        [("walk", 12, 20000)]),
    "misses split between two lines": (
        {**BASE, ("walk", 11): (4000, 2000), ("walk", 13): (5000, 3000), ("fill", 31): (500, 2010)},
        [("fill", 31, 8000)]),
    "code without lines": ({**BASE, ("inflate", 0): (10, 3000)}, [("inflate", None, 12000)]),
    "spread over a function": (
        {**BASE, **{("fill", 40 + i): (10, 100) for i in range(20)}}, [("fill", None, 8000)]),
}


@pytest.mark.parametrize("new, expected", EDITS.values(), ids=EDITS.keys())
def test_diff_names_the_line_that_grew_and_none_that_moved(tmp_path, new, expected):
    found = compare(tmp_path, new)
    assert named(found["inner"]) == named(found["step"]) == expected


def test_any_shifting_of_a_long_function_leaves_the_blame_on_the_line_that_grew(tmp_path):
    chance = random.Random(1)
    costs = [(chance.randint(1, 9000), chance.randint(0, 9000)) for _ in range(700)]
    base = {("walk", 1 + i): each for i, each in enumerate(costs)}
    numbers = sorted(chance.sample(range(1, 2000), len(costs)))
    new = {("walk", number): each for number, each in zip(numbers, costs)}
    new["walk", numbers[300]] = (costs[300][0], costs[300][1] + 40_000)
    result = tracemark_json("diff", simulated(tmp_path / "base.tmk", base, calls=1),
                            simulated(tmp_path / "new.tmk", new, calls=1), "--fail-over", "1%",
                            "--judge", "D1mr", status=3)
    assert named(result["rows"][0]) == [("walk", numbers[300], 40_000)]


def test_growth_is_for_as_many_calls_as_the_new_run_made(tmp_path):
    assert named(compare(tmp_path, WORSE, calls=12)["step"]) == [("walk", 12, 60000)]


def test_a_base_without_line_information_gives_the_function_alone(tmp_path):
    base = {("walk", 0): (14700, 7100), ("fill", 0): (3500, 810)}
    assert named(compare(tmp_path, WORSE, base)["step"]) == [("walk", None, 20000)]


def test_text_json_csv_and_the_gate_all_name_the_line(tmp_path):
    new = {**WORSE, ("inflate", 0): (10, 1250)}
    row = compare(tmp_path, new)["step"]
    assert (row["line_cost"], row["line_files"], row["line_growth_percent"]) == \
        ("D1mr", ["/new/game.c", None], [80, 20])
    runs = tmp_path / "base.tmk", tmp_path / "new.tmk", "--judge", "D1mr"
    result = tracemark("diff", *runs, "--fail-over", "1%", status=3)
    for text in result.stdout, result.stderr:
        assert "+20,000 D1mr in walk (game.c:12), 80% of the rise\n" in text
        assert "+5,000 D1mr in inflate (game), 20% of the rise\n" in text
    assert csv_rows(*runs, command="diff")[0]["line_numbers"] == "12;"


def test_frames_between_marks_get_the_lines_inside_them(tmp_path):
    for name, misses in ("base", 1000), ("new", 3000):
        trace = StackTrace()
        main = trace.thread(1, "main")
        for line in 12, 12, 12, 99:
            main.frame_mark()
            with main.block("step"):
                main.spend(("walk", "game.c", line, "game"), D1mr=misses)
                main.run(1)
            main.run(1)
        trace.save(tmp_path / name)
    found = changes(tmp_path / "base", tmp_path / "new", "--judge", "D1mr")
    assert named(found["frame"]) == [("walk", 12, 6000)]


def counted(path, samples, marked=True):
    """Ten calls, with so many samples of 1,000 misses on each line in all."""
    trace = StackTrace()
    trace.cost_source = HARDWARE
    main = trace.thread(1, "main")
    main.sample_costs("main", D1mr=1000)

    def work(call):
        for line, count in samples.items():
            for _ in range(call, count, 10):
                main.sample_costs("main", (f"f{line}", "game.c", line, "game"), libc("memcpy"),
                                  D1mr=1000)
        main.count(Ir=10**6 + call, D1mr=100 * sum(samples.values()) + call)
        main.run(1)

    for call in range(10):
        if marked:
            with main.block("step"):
                work(call)
        else:
            work(call)
    return trace.save(path)


def test_sampled_costs_name_a_line_only_beyond_the_luck_of_sampling(tmp_path):
    base = counted(tmp_path / "base.tmk", {1: 400, 2: 10})
    row = changes(base, counted(tmp_path / "new.tmk", {1: 420, 2: 90}))["step"]
    assert (row["verdict"], named(row)) == ("costlier", [("f2", 2, 80_000)])


def test_a_block_that_had_no_sample_in_the_base_gets_its_line(tmp_path):
    found = changes(counted(tmp_path / "base.tmk", {}), counted(tmp_path / "new.tmk", {2: 90}))
    assert named(found["step"]) == [("f2", 2, 90_000)]


def test_counted_runs_without_markers_get_lines_but_no_verdict(tmp_path):
    found = changes(counted(tmp_path / "base.tmk", {1: 40}, marked=False),
                    counted(tmp_path / "new.tmk", {1: 40, 2: 90}, marked=False))
    assert list(found) == [None]
    assert (found[None]["verdict"], named(found[None])) == ("too_few", [("f2", 2, 90_000)])


def test_a_base_without_costs_by_line_is_said_to_be_why_none_is_named(tmp_path):
    trace = StackTrace()
    main = trace.thread(1, "main")
    with main.block("step"):
        main.count(Ir=1, D1mr=1)
    assert "only one of the runs has costs by line" in tracemark(
        "diff", trace.save(tmp_path / "base.tmk"), simulated(tmp_path / "new.tmk", BASE)).stdout


def test_profiles_get_the_lines_of_each_costlier_function(tmp_path):
    for name, lines in ("base", "5 9000\n6 100\n"), ("new", "8 9000\n9 7100\n"):
        (tmp_path / name).write_text(f"events: Ir\nfl=game.c\nfn=walk.part.0\n{lines}")
    found = changes(tmp_path / "base", tmp_path / "new")
    assert list(found) == ["walk.part.0"] and named(found["walk.part.0"]) == [("walk", 9, 7000)]


PROGRAM = """\
static volatile char cells[512][1024];
int main(void)
{
    for (int row = 0; row < 512; row++)
        for (int column = 0; column < 1024; column += 16)
            cells[row][column];
}
"""
CHECK = """\
__attribute__((noinline)) static void check(void)
{
    for (int column = 0; column < 64; column++)
        for (int row = 0; row < 512; row++)
            cells[row][column];
}
int main(void)
{
    check();
"""


@pytest.mark.once
def test_a_new_function_in_a_program_without_markers_fails_the_gate_by_its_line(tmp_path):
    need_program("valgrind")
    runs = []
    for name, source in ("base", PROGRAM), ("new", PROGRAM.replace("int main(void)\n{\n", CHECK)):
        folder = tmp_path / name
        folder.mkdir()
        (folder / "walk.c").write_text(source)
        run("cc", "-O1", "-g", "walk.c", "-o", "walk", cwd=folder)
        runs += record(folder, ["--cache=sim"], folder / "walk", allow_fallback=True, env={
            "VALGRIND_OPTS": "--I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64"})[:1]
    result = tracemark("diff", *runs, "--fail-over", "1%", "--judge", "D1mr", status=3)
    assert "regression: D1mr of the whole run is up" in result.stderr
    assert "(the whole run)" in result.stdout
    (row,) = changes(*runs, "--judge", "D1mr").values()
    assert row["name"] is None and named(row) == [("check", 6, 64 * 512)]


def with_a_slow_frame(path, sampled=False, has_lines=True):
    """Line 12 always has most misses, but in frame 20 those of line 30 grow."""
    trace = StackTrace()
    trace.cost_source = HARDWARE if sampled else trace.cost_source
    main = trace.thread(1, "main")
    for frame in range(30):
        misses = {("walk", 12): 8000, ("fill", 30): 7000 if frame == 20 else 0}
        with main.block("frame"):
            with main.block("physics"):
                main.run(20 if frame == 20 else 2)
                for (function, line), count in misses.items():
                    site = function, "/src/game.c", line, "game"
                    for _ in range(count // 1000 if sampled and has_lines else 0):
                        main.sample_costs("main", site, libc("memcpy"), D1mr=1000)
                    if has_lines and not sampled:
                        main.sample_costs(site, I1mr=0, D1mr=count)
                main.count(I1mr=0, D1mr=sum(misses.values()))
    return trace.save(path)


def higher_costs(path):
    return tracemark_json("explain", path)["frames"][0]["causes"][0]["higher_costs"]


@pytest.mark.parametrize("sampled", [False, True])
def test_explain_names_the_line_whose_misses_grew(tmp_path, sampled):
    path = with_a_slow_frame(tmp_path / "slow.tmk", sampled)
    assert higher_costs(path) == [{"name": "L1m", "value": 15000, "typical": 8000,
                                   "function": "fill", "file": "/src/game.c", "line": 30}]
    assert "15,000, against the usual 8,000, above all in fill (game.c:30)" in \
        tracemark("explain", path).stdout


def test_explain_names_no_line_without_costs_by_line(tmp_path):
    (cost,) = higher_costs(with_a_slow_frame(tmp_path / "slow.tmk", has_lines=False))
    assert [cost[key] for key in ("value", "function", "file", "line")] == [15000, None, None, None]
