"""The view of costs and sampled time by source line."""
import pytest

from support.harness import tracemark_json
from support.reports import pick, rows, text_report, view
from support.synthetic import MS
from support.synthetic_stacks import HARDWARE, StackTrace, game, kernel, libc

WALK, FILL = ("walk", "game.c", 12, "game"), ("fill", "game.c", 30, "game")


def test_costs_add_up_by_block_and_by_the_programs_own_line(tmp_path):
    trace = StackTrace()
    main = trace.thread(1, "main")
    for _ in range(2):
        with main.block("physics"):
            main.spend(WALK, D1mr=100)
            with main.block("load"):
                main.spend(WALK, D1mr=7)
                main.spend(FILL, libc("memset"), D1mr=20)
    main.spend(libc("exit"), D1mr=1)
    lines = rows(trace.save(tmp_path / "lines.tmk"), "lines")
    assert pick(lines, "block", "function", "line") == \
        [("physics", "walk", 12), ("load", "fill", 30), ("load", "walk", 12), (None, "exit", None)]
    assert [row["self_costs"]["D1mr"] for row in lines] == [200, 40, 14, 1]


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    """The blocks count four events. Two are sampled, and the samples fall short of the counts."""
    trace = StackTrace()
    trace.cost_source = HARDWARE
    main, worker = trace.thread(1, "main"), trace.thread(2, "worker", pid=1)
    with main.block("physics"):
        main.run(3, "main", WALK)
        main.sample_costs("main", WALK, D1mr=300)
        with main.block("load"):
            main.run(5, "main", FILL, libc("memset"), *kernel("clear_page"))
            main.sample_costs("main", FILL, D1mr=100)
            main.sample_costs("main", FILL, libc("memset"), **{"page-faults": 8})
            main.count(Ir=9000, I1mr=5, D1mr=150, **{"page-faults": 9})
        main.count(Ir=9000, I1mr=5, D1mr=350, **{"page-faults": 0})
    worker.run(1, ("libz.so.1+0x10", None, 0, "libz.so.1"))
    worker.run(1, ("libz.so.1+0x20", None, 0, "libz.so.1"))
    return trace.save(tmp_path_factory.mktemp("lines") / "counted.tmk")


def test_samples_give_time_and_only_the_costs_that_were_sampled(counted):
    report = view(counted, "lines")
    assert pick(report["rows"], "function", "file", "line", "percent", "running_ns", "samples") == [
        ("walk", "game.c", 12, 75, 3 * MS, 3), ("fill", "game.c", 30, 25, 5 * MS, 5),
        ("[libz.so.1]", None, None, 0, 2 * MS, 2)]
    assert report["rows"][0]["self_costs"] == {"D1mr": 300, "page-faults": 0}
    assert (report["percent_of"], report["total_costs"], report["sampled_ns"]) == \
        ("D1mr", {"D1mr": 400, "page-faults": 8}, 10 * MS)
    assert any("estimated from samples" in note for note in report["notes"])


@pytest.mark.parametrize("options, functions", [
    (["--block", "phys*"], ["walk", "fill"]),
    (["--block", "load"], ["fill"]),
    (["--thread", "worker"], ["[libz.so.1]"]),
    (["--name", "f*"], ["fill"]),
    (["--since", "2.9ms", "--until", "3.1ms"], ["walk"]),
    (["--sort", "running"], ["fill", "walk", "[libz.so.1]"]),
    (["--sort", "page-faults", "--top", "1"], ["fill"])])
def test_lines_can_be_narrowed_and_sorted(counted, options, functions):
    assert [row["function"] for row in rows(counted, "lines", *options)] == functions


def test_what_a_capture_lacks_is_unknown(tmp_path):
    timed = rows(game(tmp_path / "timed.tmk"), "lines")
    assert {row["self_costs"] for row in timed} == {None}
    trace = StackTrace()
    trace.thread(1, "main").spend(WALK, Ir=50, D1mr=2, DLmr=1)
    assert pick(rows(trace.save(tmp_path / "costs.tmk"), "lines"), "running_ns", "samples",
                "self_costs") == \
        [(None, None, {"Ir": 50, "D1mr": 2, "DLmr": 1, "L1m": 2, "LLm": 1, "CEst": 170})]


def test_text_gives_each_line_by_its_place(counted):
    assert text_report(counted, "--view", "lines").splitlines()[2].split()[:4] == \
        ["game.c:12", "walk", "physics", "75.0%"]


def test_lines_are_a_table_for_queries(counted):
    result = tracemark_json("query", "select function, line, self_costs ->> 'D1mr' as misses "
                            "from lines where block = 'load'", counted)
    assert result["rows"] == [{"function": "fill", "line": 30, "misses": 100}]
