"""The view of costs by source line."""
from support.reports import pick, rows
from support.synthetic_stacks import StackTrace, libc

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
