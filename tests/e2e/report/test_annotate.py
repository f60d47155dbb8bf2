"""tracemark annotate: which lines it shows, and how it copes with the files that they are in."""
import os
import re

import pytest

from support.harness import BUILD, ROOT, need_program, tracemark
from support.programs import EXAMPLES, line_of
from support.record import record
from support.reports import text_report
from support.synthetic_stacks import HARDWARE, StackTrace, libc, with_awkward_names
from support.text_variants import VARIANTS

SOURCE = "".join(f"\tstep({number});\n" for number in range(1, 41)).encode()


def annotate(*args, columns=200):
    return text_report(*args, columns=columns, command="annotate")


def code_of(text):
    """The shares and the code of each line that is shown, by its number."""
    found = re.findall(r"^((?: +[\d.]+%|100\.0%)*) +(\d+)(?:  (.*))?$", text, re.M)
    return {int(number): (shares.split(), code) for shares, number, code in found}


def capture(folder, source=SOURCE, name="game.c"):
    """Of 1,000,000 misses, 70% are on line 12 and 20% on line 30."""
    path = folder / name
    if source is not None:
        path.write_bytes(source)
    trace = StackTrace()
    main = trace.thread(1, "main")
    with main.block("physics"):
        main.spend(("walk", str(path), 12, "game"), Ir=1_000_000, D1mr=600_000, DLmr=0)
        main.spend(("walk", str(path), 11, "game"), Ir=20_000, D1mr=0, DLmr=0)
        with main.block("load"):
            main.spend(("walk", str(path), 12, "game"), Ir=0, D1mr=100_000, DLmr=0)
            main.spend(("fill", str(path), 30, "game"), Ir=0, D1mr=200_000, DLmr=9_000)
    main.spend(libc("memset"), Ir=0, D1mr=99_000, DLmr=1_000)
    main.spend(("main", str(path), 40, "game"), Ir=0, D1mr=1_000, DLmr=0)
    return trace.save(folder / "game.tmk")


def test_the_costly_lines_come_first_with_their_context_and_shares(tmp_path):
    assert annotate(capture(tmp_path), columns=70) == f"""\
   L1m     LLm    CEst  walk (game.c:12), above all in block physics
{"─" * 70}
                           10  step(10);
                  0.2%     11  step(11);
 70.0%    0.0%   66.6%     12  step(12);
                           13  step(13);
                           14  step(14);

   L1m     LLm    CEst  fill (game.c:30), in block load
{"─" * 70}
                           28  step(28);
                           29  step(29);
 20.0%   90.0%   24.1%     30  step(30);
                           31  step(31);
                           32  step(32);

   L1m     LLm    CEst  code without line information
{"─" * 70}
  9.9%   10.0%    9.1%  memset (libc.so.6)

 99.9%  100.0%   99.9%  is in the lines above; --top N shows more

100% of L1m is 1,000,000 (L1 misses)
100% of LLm is 10,000 (Last-level misses)
100% of CEst is 12,020,000 (Cycle estimate)
"""


@pytest.mark.parametrize("options, shown", [
    (["--top", 1, "-C", 0], [12]),
    (["--top", 2, "-C", 0], [12, 30]),
    (["--top", 1, "-C", 0, "--sort", "LLm"], [30]),
    (["--top", 0, "-C", 0], [11, 12, 30, 40]),
    (["--sort", "LLm", "-C", 1], [29, 30, 31]),
    (["--block", "load", "-C", 0], [30, 12]),
    (["--top", 0, "-C", 2**40], list(range(1, 41)))])
def test_options_choose_the_lines_and_none_is_shown_twice(tmp_path, options, shown):
    text = annotate(capture(tmp_path), *options)
    assert list(code_of(text)) == shown and text.count("step(") == len(shown)


def test_shares_are_of_the_block_that_is_asked_for(tmp_path):
    assert code_of(annotate(capture(tmp_path), "--block", "load"))[12][0][0] == "33.3%"


def test_sampled_counters_and_time_stand_in_for_what_was_not_sampled(tmp_path):
    (tmp_path / "game.c").write_bytes(SOURCE)
    walk, fill = (("f", str(tmp_path / "game.c"), line, "game") for line in (12, 30))
    trace = StackTrace()
    trace.cost_source = HARDWARE
    main = trace.thread(1, "main")
    with main.block("physics"):
        main.run(1, walk)
        main.run(3, fill, libc("memset"))
        main.sample_costs("main", walk, D1mr=5000)
        main.count(Ir=100_000, I1mr=10, D1mr=9000, DLmr=50)
    path = trace.save(tmp_path / "game.tmk")
    text = annotate(path)
    assert text.split()[:3] == ["D1mr", "time", "f"] and "100% of L1m" not in text
    assert [code_of(text)[line][0] for line in (12, 30)] == [["100.0%", "25.0%"], ["0.0%", "75.0%"]]
    assert "4.00 ms of running, in 4 samples" in text and "estimated from samples" in text
    assert list(code_of(annotate(path, "--sort", "time", "-C", 0))) == [30, 12]
    assert "the lines have D1mr, time" in tracemark("annotate", path, "--sort", "CEst",
                                                    status=2).stderr


@pytest.mark.parametrize("variant", ["crlf", "cr", "bom", "no-last-newline"])
def test_a_source_reads_the_same_however_it_was_saved(tmp_path, variant):
    clean = annotate(capture(tmp_path), "--top", 0, "-C", 40)
    assert annotate(capture(tmp_path, VARIANTS[variant](SOURCE)), "--top", 0, "-C", 40) == clean


@pytest.mark.parametrize("saved, shown", [
    ("é°".encode("latin-1"), "é°"), ("é漢".encode(), "é漢"), (b"ab\tc", "ab      c"),
    (b"\x1b[2J\x07", r"\x1b[2J\x07"), (b"\x9b2J", r"\u009b2J"), ("\u202e".encode(), r"\u202e"),
    (b"x" * 5000, "x" * 992 + "…")], ids=range(7))
def test_any_line_is_shown_as_harmless_text(tmp_path, saved, shown):
    text = annotate(capture(tmp_path, SOURCE.replace(b"step(12);", saved)), columns=2000)
    assert code_of(text)[12][1] == shown


def test_names_are_escaped(tmp_path):
    text = annotate(with_awkward_names(tmp_path / "awkward.tmk"))
    assert "\x1b" not in text and r"\x1b[31mred is missing" in text


def make_huge(path):
    path.touch()
    os.truncate(path, 1 << 30)


@pytest.mark.parametrize("make, problem", [
    (lambda path: None, "is missing"),
    (os.mkfifo, "is not a regular file"),
    (os.mkdir, "is not a regular file"),
    (lambda path: path.symlink_to("/dev/zero"), "is not a regular file"),
    (lambda path: path.symlink_to("/proc/self/status"), "is empty"),
    (make_huge, "is too large for a source file"),
    (lambda path: path.write_bytes(b"\x7fELF\0" + SOURCE), "is not text"),
    (lambda path: path.write_bytes(b"one\ntwo\n"), "ends at line 2")])
def test_a_source_that_cannot_be_shown_is_said_to_be_so(tmp_path, make, problem):
    make(tmp_path / "game.c")
    text = annotate(capture(tmp_path, source=None))
    assert f"{tmp_path}/game.c {problem}" in text
    assert code_of(text) == {12: (["70.0%", "0.0%", "66.6%"], ""),
                             30: (["20.0%", "90.0%", "24.1%"], "")}


def test_a_source_that_is_newer_than_the_capture_is_shown_with_a_warning(tmp_path):
    path = capture(tmp_path)
    os.utime(path, (1e9, 1e9))
    text = annotate(path)
    assert "game.c is newer than the recording" in text and code_of(text)[12][1] == "step(12);"


def test_a_source_that_has_moved_is_found_by_the_longest_ending_of_its_path(tmp_path):
    path = capture(tmp_path, source=None, name="old/src/game.c")
    assert "--source-dir" in annotate(path)
    (tmp_path / "new/src").mkdir(parents=True)
    (tmp_path / "new/src/game.c").write_bytes(SOURCE)
    (tmp_path / "new/game.c").write_bytes(b"another\n" * 40)
    text = annotate(path, "--source-dir", tmp_path / "new")
    assert code_of(text)[12][1] == "step(12);" and "new/src/game.c is shown for" in text
    assert "No such file" in tracemark("annotate", path, "-I", tmp_path / "no", status=2).stderr


def test_nothing_to_annotate_is_an_error_that_says_why(tmp_path):
    stalls = ROOT / "tests/fixtures/stalls.dat"
    assert "record with --cache" in tracemark("annotate", stalls, status=1).stderr
    assert 'a block "nosuch"' in \
        tracemark("annotate", capture(tmp_path), "--block", "nosuch", status=1).stderr


@pytest.mark.once
def test_the_column_walk_of_the_matrix_example_misses_on_its_inner_line(tmp_path):
    need_program("valgrind")
    source = EXAMPLES / "matrix.c"
    path, _ = record(tmp_path, ["--cache=sim"], BUILD / "examples/matrix",
                     allow_fallback=True,
                     env={"VALGRIND_OPTS": "--I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64"})
    text = annotate(path, "--block", "sum_columns")
    shares, code = code_of(text)[line_of(source, "static long long sum_columns") + 7]
    assert text.split()[:3] == ["L1m", "LLm", "CEst"]
    assert float(shares[0].rstrip("%")) > 95 and code.strip() == "sum += matrix[row][column];"
    assert "newer" not in text

    # The recording's own date counts, not that of its file.
    (tmp_path / "matrix.c").write_bytes(source.read_bytes())
    later = path.stat().st_mtime + 100
    os.utime(tmp_path / "matrix.c", (later, later))
    os.utime(path, (later + 100, later + 100))
    assert "is newer than the recording" in annotate(path, "--source-dir", tmp_path)
