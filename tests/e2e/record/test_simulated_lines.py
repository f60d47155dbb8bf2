"""Costs by source line from a simulation, held to planted misses and to callgrind's own tools."""
import collections
import functools
import os
import shutil
import signal
import time

import pytest

from support.harness import BUILD, ROOT, need_program, run, tracemark
from support.processes import finish
from support.programs import EXAMPLES, PROGRAMS, compile_program, line_of
from support.record import record, start_recorder
from support.reports import annotate, blocks, by_name, info, rows, view

# Sanitizers add costs of their own to a program, and do not run under valgrind.
pytestmark = pytest.mark.once

CACHES = "--I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64"
SOURCE, HEADER = PROGRAMS / "lines.c", PROGRAMS / "lines.h"
CALLED = (str(SOURCE), line_of(SOURCE, "/* called */"))
INLINED = (str(HEADER), line_of(HEADER, "/* inlined */"))
PLANTED = {("thread", CALLED): 3000, ("parent", CALLED): 2000, ("child", CALLED): 5000,
           (None, CALLED): 100 + 400 + 20, ("outer", INLINED): 30000}

FORKS = """
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv)
{
#ifdef SPAWN
    posix_spawn(0, "/nonexistent", 0, 0, argv, 0);
#else
    fork();
#endif
    wait(0);
}
"""
TEMPLATE = """
template <class T> __attribute__((always_inline)) inline void fill(int count)
{
    static volatile T value;
    while (count--)
        value = 1;
}
int main() { fill<char>(100); fill<long>(3000); }
"""


def simulate(folder, *command, options=()):
    need_program("valgrind")
    return record(folder, ["--cache=sim", *options], *command, allow_fallback=True,
                  env={"VALGRIND_OPTS": CACHES})[0]


def build(output, *flags, cc="cc"):
    """By a relative path, as a makefile would."""
    run(cc, "-O1", "-g", "-Iinclude", SOURCE.relative_to(ROOT), *flags, "-pthread", "-o", output,
        cwd=ROOT)
    return output


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    return build(tmp_path_factory.mktemp("lines") / "marked", BUILD / "libtracemark.a")


@pytest.fixture(scope="module")
def simulated(marked):
    return simulate(marked.parent, marked, "family")


@functools.cache
def lines(path, *options):
    return rows(path, "lines", *options)


def sums(found, key, cost):
    totals = collections.Counter()
    for row in found:
        totals[key(row)] += row["self_costs"][cost]
    return totals


def place(row):
    return row["file"], row["line"]


def planted(found):
    misses = sums(found, lambda row: (row["block"], place(row)), "D1mr")
    return {key: count for key, count in misses.items() if key[1] in (CALLED, INLINED)}


def assert_lines_add_up(found, block_rows):
    for name, block in block_rows.items():
        for cost, total in block["self_costs"].items():
            assert sums(found, lambda row: row["block"], cost)[name] == total, (name, cost)


def test_misses_are_on_their_lines_in_their_blocks_and_counted_once(simulated):
    assert planted(lines(simulated)) == PLANTED
    assert_lines_add_up(lines(simulated), blocks(simulated))
    assert [row["function"] for row in lines(simulated) if place(row) == INLINED] == \
        ["scan_inlined"]
    assert info(simulated)["simulated_caches"] == CACHES
    assert len(info(simulated)["warnings"]) == 1


def test_the_same_through_shared_memory(marked, tmp_path):
    path = simulate(tmp_path, marked, "family", options=["--fast"])
    assert planted(lines(path)) == PLANTED
    assert_lines_add_up(lines(path), blocks(path))


def test_the_markers_own_code_is_one_line(simulated):
    inside = [row for row in lines(simulated) if row["block"] in ("outer", "sort")]
    assert {row["block"] for row in inside if row["function"] == "[markers]"} == {"outer", "sort"}
    assert {row["file"] for row in inside if (row["file"] or "").startswith(f"{ROOT}/")} == \
        {str(SOURCE), str(HEADER)}


def test_the_column_walk_misses_on_its_inner_line(tmp_path):
    found = [row for row in lines(simulate(tmp_path, BUILD / "examples" / "matrix"))
             if row["block"] == "sum_columns"]
    (file, line), misses = sums(found, place, "L1m").most_common(1)[0]
    source = (EXAMPLES / "matrix.c").read_text().splitlines()
    assert file == str(EXAMPLES / "matrix.c")
    assert "row++" in source[line - 2] and "sum += matrix" in source[line - 1]
    assert misses > 0.95 * sum(row["self_costs"]["L1m"] for row in found)


def test_sums_over_all_blocks_are_callgrind_annotates(marked, tmp_path):
    run(need_program("valgrind"), "--tool=callgrind", "--cache-sim=yes", *CACHES.split(),
        f"--callgrind-out-file={tmp_path}/out", marked, env={"TRACEMARK": "off"})
    ours, imported = lines(simulate(tmp_path, marked)), lines(tmp_path / "out")
    theirs = annotate(tmp_path / "out")
    for cost in "Ir", "Dr", "D1mr":
        for function in "compare", "scan":
            assert sums(ours, lambda row: row["function"], cost)[function] == \
                pytest.approx(theirs[f"{function} [{marked}]"][cost], rel=0.01, abs=5)
        by_line = sums(imported, place, cost)
        for line, count in by_line.items():
            if line[1] and count > 0.02 * by_line.total():
                assert sums(ours, place, cost)[line] == pytest.approx(count, rel=0.01), line
    assert info(tmp_path / "out")["simulated_caches"] == CACHES


@pytest.mark.parametrize("cc", ["cc", "musl-gcc"])
def test_a_program_without_markers_is_a_profile_of_the_whole_run(tmp_path, cc):
    program = build(tmp_path / "unmarked", "-DUNMARKED", cc=need_program(cc))
    path = simulate(tmp_path, program, "family")
    called = sum(count for (_, line), count in PLANTED.items() if line == CALLED)
    assert planted(lines(path)) == {(None, CALLED): called, (None, INLINED): 30000}
    scan = by_name(path, "costs")["scan"]
    assert scan["calls"] == 6 and scan["self_costs"]["D1mr"] == pytest.approx(called, abs=20)
    assert "compare" in tracemark("report", path).stdout
    tracemark("diff", path, path, "--fail-over", "1%")
    assert len(info(path)["warnings"]) == 1

    assert "no thread or time" in \
        tracemark("diff", path, path, "--fail-over", "1%", "--since", "1ms", status=1).stderr
    for name in "costs", "callers", "groups":
        assert any("whole run" in text for text in view(path, name, "--pid", "1")["notes"])
    tracemark("convert", path, "--until", "1ms", "-o", tmp_path / "cut.tmk")
    assert any("keeps all the costs" in note for note in info(tmp_path / "cut.tmk")["notes"])


@pytest.mark.parametrize("flag", ["-static", "-m32", "-DSPAWN"])
def test_a_fork_that_may_count_twice_is_warned_of(tmp_path, flag):
    need_program("valgrind")
    (tmp_path / "fork.c").write_text(FORKS)
    run("cc", flag, tmp_path / "fork.c", "-o", tmp_path / "fork")
    path, recorder = record(tmp_path, ["--cache=sim"], tmp_path / "fork", allow_fallback=True)
    assert "ld.so" not in recorder.stderr
    assert any("count twice" in warning for warning in info(path)["warnings"])


def test_a_process_that_outlives_the_recording_is_warned_of(tmp_path):
    os.mkfifo(tmp_path / "hold")
    os.mkfifo(tmp_path / "ready")
    hold = os.open(tmp_path / "hold", os.O_RDWR)
    try:
        path = simulate(tmp_path, "sh", "-c", f"cd {tmp_path}; exec 3<hold; "
                        "(echo >ready; read line <&3) >/dev/null 2>&1 & read line <ready")
    finally:
        os.close(hold)
    assert any("still running" in warning for warning in info(path)["warnings"])


def test_links_and_pipes_among_the_dumps_are_not_read(tmp_path):
    profile = tmp_path / "profile"
    profile.write_text("events: Ir\nfl=a.c\nfn=followed\n5 99\n")
    # No process has so high an id, so these pass for the dumps of processes that have exited.
    path = simulate(tmp_path, "sh", "-c", "dump=${TRACEMARK_COSTS#sim:}; "
                    f"ln -s {profile} ${{dump}}5000001; mkfifo ${{dump}}5000002")
    assert profile.exists() and "followed" not in {row["function"] for row in lines(path)}
    assert any("could not be opened" in warning for warning in info(path)["warnings"])


def test_each_instance_of_a_template_has_its_own_costs(tmp_path):
    (tmp_path / "walk.cpp").write_text(TEMPLATE)
    run(need_program("c++"), "-O1", "-g", tmp_path / "walk.cpp", "-o", tmp_path / "walk")
    writes = sums(lines(simulate(tmp_path, tmp_path / "walk")), lambda row: row["function"], "Dw")
    assert {name: count for name, count in writes.items() if name.startswith("fill<")} == \
        {"fill<char>": 100, "fill<long>": 3000}


def test_narrowing_says_what_it_leaves_out(simulated):
    report = view(simulated, "lines", "--since", "0s")
    left_out = sum(row["self_costs"]["Ir"] for row in lines(simulated)) - \
        report["total_costs"]["Ir"]
    assert any(f"lines with {left_out:,} Ir are left out" in text for text in report["notes"])


def test_formats_without_lines_say_so(simulated, tmp_path):
    for name in "out.json", "out.pftrace":
        assert "costs by line are left out" in \
            tracemark("convert", simulated, "-o", tmp_path / name).stderr


def test_code_without_line_information_keeps_its_function(tmp_path):
    program = build(tmp_path / "bare", BUILD / "libtracemark.a", "-Wl,--strip-debug")
    path = simulate(tmp_path, program)
    [row] = [row for row in lines(path) if (row["block"], row["function"]) == ("outer", "main")]
    assert place(row) == (None, None) and row["self_costs"]["D1mr"] >= 30000
    assert {row["function"] for row in lines(path) if row["block"] == "outer"} <= \
        {"main", "mmap", "[markers]", "_dl_runtime_resolve_xsave"}


def test_the_export_has_the_lines_below_their_blocks(simulated, tmp_path):
    output = tmp_path / "out.callgrind"
    tracemark("convert", simulated, "-o", output)
    inclusive = annotate(output, "--inclusive=yes")
    for name, row in blocks(simulated).items():
        assert inclusive[name]["D1mr"] == row["costs"]["D1mr"]
    assert sums(lines(output), place, "Ir") == sums(lines(simulated), place, "Ir")
    assert ("thread", "scan") in {(row["name"], row["other"]) for row in rows(output, "callers")
                                  if row["relation"] == "callee"}
    assert "tests/programs/lines.c" not in {row["file"] for row in lines(output)}
    assert not info(output)["truncated"] and info(output)["simulated_caches"] == CACHES
    assert not view(output, "lines")["notes"]

    text = run("callgrind_annotate", "--show=D1mr", "--sort=D1mr", "--show-percs=no", output,
               cwd="/").stdout
    total = sum(row["self_costs"]["D1mr"] for row in lines(simulated))
    shown = [" ".join(line.split()) for line in text.splitlines()]
    assert {f"{total:,} PROGRAM TOTALS", "30,000 (void)memory[i * LINE_BYTES]; /* inlined */",
            "10,520 (void)memory[i * LINE_BYTES]; /* called */"} <= set(shown)


def test_lines_join_a_timed_run(marked, simulated, tmp_path):
    timed, _ = record(tmp_path, ["--no-sample"], marked, "family", allow_fallback=True)
    joined = lines(timed, "--costs", simulated)
    assert planted(joined) == {key: count for key, count in PLANTED.items() if key[0]}
    assert_lines_add_up(joined, blocks(simulated))


def test_a_stack_names_a_file_as_the_simulation_does(tmp_path):
    (tmp_path / "src").mkdir()
    shutil.copy(EXAMPLES / "matrix.c", tmp_path / "src")
    run("cc", "-g", "-finstrument-functions", "-I", ROOT / "include", "src/../src/matrix.c",
        BUILD / "libtracemark.a", "-o", "matrix", cwd=tmp_path)
    path = simulate(tmp_path, tmp_path / "matrix", options=["--functions", "--fast"])
    assert blocks(path)["main"]["file"] == f"{tmp_path}/src/../src/matrix.c"
    assert blocks(path)["main"]["file"] in {row["file"] for row in lines(path)}


MANY_EDGES = """
#include <stdio.h>
#include <tracemark.h>
int main(void)
{
    puts("ready");
    fflush(stdout);
    for (int i = 0; i < 4000; i++) {
        TRACEMARK_BLOCK("brief");
    }
}
"""


def test_dumps_wait_for_a_recorder_that_has_fallen_behind(tmp_path):
    """They would otherwise fill the disk."""
    need_program("valgrind")
    program = compile_program(MANY_EDGES, tmp_path / "many")
    with start_recorder(tmp_path / "many.tmk", "--cache=sim", "--fast", "--", program) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        [child] = [pid for pid in run("pgrep", "-P", recorder.pid).stdout.split()
                   if b"TRACEMARK_COSTS" in open(f"/proc/{pid}/environ", "rb").read()]
        setting = open(f"/proc/{child}/environ").read().split("TRACEMARK_COSTS=sim:")[1]
        folder = os.path.dirname(setting.split("\0")[0])
        recorder.send_signal(signal.SIGSTOP)
        try:
            before = -1
            while before != (waiting := len(os.listdir(folder))):
                before = waiting
                time.sleep(0.3)
        finally:
            recorder.send_signal(signal.SIGCONT)
        finish(recorder)
    assert waiting < 7500
    assert_lines_add_up(lines(tmp_path / "many.tmk"), blocks(tmp_path / "many.tmk"))
