"""Callgrind and cachegrind profiles: reading, writing, and joining them to a recording."""
import collections
import re

import pytest

from support.harness import EXPECTED, FIXTURES, corpus, corpus_names, tracemark, tracemark_json
from support.reports import annotate, blocks, info, rows
from support.synthetic import TextTrace
from support.synthetic_stacks import COST_SAMPLE, StackTrace
from support.text_variants import each_variant

PROFILE = b"""# callgrind format
version: 1
creator: callgrind-3.19.0
positions: instr line
event: Reads = 2 D1mr + DLmr : Weighted reads
events: Ir D1mr DLmr
fl=(1) a.c
fn=(1) frame
0x10 5 10 1
cfn=(2) draw
calls=3 0x40 9
+4 * 91 40 4
+2 -1 0x10
fn=(2)
0x40 9 91 40 4
totals: 117 41 4
"""


def self_costs(path):
    return {row["name"]: row["self_costs"] for row in rows(path, "costs")}


def test_calls_are_not_self_costs_and_formulas_apply(save):
    assert self_costs(save(PROFILE)) == {
        "frame": {"Ir": 26, "D1mr": 1, "DLmr": 0, "Reads": 2, "L1m": 1, "LLm": 0, "CEst": 36},
        "draw": {"Ir": 91, "D1mr": 40, "DLmr": 4, "Reads": 84, "L1m": 40, "LLm": 4, "CEst": 891}}


@pytest.mark.parametrize("level, name", [("2", "L2m"), ("L", "LLm")])
def test_old_and_new_names_give_one_estimate(save, level, name):
    costs = self_costs(save(f"events: Ir I1mr D1mr D1mw I{level}mr D{level}mr D{level}mw "
                            "Bcm Bim Ge\nfn=f\n1 1000 1 2 3 4 5 6 7 8 9\n".encode()))["f"]
    assert (costs["L1m"], costs[name], costs["Bm"]) == (6, 15, 15)
    assert costs["CEst"] == 1000 + 10 * 15 + 10 * 6 + 20 * 9 + 100 * 15
    assert len(costs) == 10 + 4


def test_parts_add_up_by_the_names_of_their_columns(save):
    second = b"part: 2\npositions: line\nevents: D1mr Ir\nfn=(1) draw\n1 5 100\ntotals: 5 100\n"
    path = save(PROFILE + second)
    assert (self_costs(path)["draw"]["Ir"], self_costs(path)["draw"]["D1mr"]) == (191, 45)
    assert not info(path)["truncated"]


@each_variant
def test_text_variants_read_the_same(save, variant):
    assert self_costs(save(variant(PROFILE), "variant")) == self_costs(save(PROFILE))


def test_unreadable_lines_are_counted_and_the_first_is_quoted(save):
    path = save(PROFILE.replace(b"fn=(2)\n", b"fn=(2)\n1 2 oops\nwhat\n"))
    result = tracemark("report", path, "--view", "costs")
    assert '2 lines could not be read; the first is line 15, "1 2 oops"' in \
        " ".join((result.stdout + result.stderr).split())


@pytest.mark.parametrize("size", [-3, -17, -25])
def test_a_cut_profile_is_flagged(save, size):
    assert info(save(PROFILE[:size]))["truncated"]


def test_a_negative_count_costs_only_itself(save):
    """As Xdebug 2 writes memory that was freed."""
    path = save("creator: xdebug 2.9.0\nevents: Time Memory\nfl=(1) a.php\nfn=(1) release\n"
                "3 700 -4096\nfn=(2) {main}\nsummary: 1000 8192\n1 300 64\n"
                "cfl=(1)\ncfn=(1)\ncalls=1 0 0\n5 700 -4096\n")
    found = {row["name"]: row for row in rows(path, "costs")}
    assert found["release"]["self_costs"] == {"Time": 700}
    assert found["{main}"]["costs"]["Time"] == 1000
    [warning] = info(path)["warnings"]
    assert "negative counts of Memory" in warning


def test_functions_of_one_name_in_two_files_are_two(save):
    path = save("event: ns : Nanoseconds\nevents: ns\nfl=net.py\nfn=__init__\n3 900\n"
                "fl=ui.py\nfn=__init__\n7 100\n")
    assert self_costs(path) == {"__init__ [net.py]": {"ns": 900}, "__init__ [ui.py]": {"ns": 100}}
    assert [column["source"] for column in info(path)["cost_columns"]] == ["software"]


NAMESAKES = ("events: Ir\nfl=a.c\nfn=frame\n1 1\ncfi=b.c\ncfn=draw\ncalls=2 1\n1 20\n"
             "cfn=draw\ncalls=3 1\n1 300\nfn=draw\n1 300\nfl=b.c\nfn=draw\n1 20\n")


def test_a_call_goes_to_the_namesake_in_the_file_that_it_names_or_else_in_its_own(save):
    assert {row["name"]: row["calls"] for row in rows(save(NAMESAKES), "costs")} == \
        {"frame": 0, "draw [a.c]": 3, "draw [b.c]": 2}


def test_a_block_is_joined_to_all_functions_of_its_name(save, tmp_path):
    found = blocks(timeline(tmp_path / "t.txt", *FRAME), "--costs", save(NAMESAKES))
    assert found["draw"]["self_costs"] == {"Ir": 320}


def test_too_many_columns_are_refused(save):
    names = " ".join(f"E{number}" for number in range(33))
    assert "32 cost columns" in tracemark("info", save(f"events: {names}\nfn=f\n".encode()),
                                          status=1).stderr


@pytest.mark.parametrize("names, cause", [(b"Ir Ir", "Ir twice"), (b"Ir\xc2\xa0Dr", "ASCII")])
def test_unusable_column_names_are_refused(save, names, cause):
    assert cause in tracemark("info", save(b"events: " + names + b"\nfn=f\n"), status=1).stderr


@pytest.mark.parametrize("name", corpus_names("callgrind/"))
def test_public_profiles(name):
    path, expected = corpus(name), EXPECTED[name]
    result = tracemark_json("report", path, "--view", "costs")
    found = {row["name"]: row["self_costs"] for row in result["rows"]}
    assert len({re.sub(r" \[[^]]*\]$", "", name) for name in found}) == \
        expected["function_names_with_cost"]
    assert {event: sum(costs[event] for costs in found.values())
            for event in expected["events"]} == expected["sum_of_self_costs"]
    for row, top in zip(result["rows"], expected["top_self"]):
        assert {"function": row["name"], **row["self_costs"]}.items() >= top.items()
    calls = [row for row in rows(path, "callers") if row["relation"] == "callee"]
    assert sum(row["calls"] + row["recursive_calls"] for row in calls) == \
        expected["sum_of_call_counts"]
    assert not info(path)["truncated"] and not info(path)["warnings"]


def test_written_times_agree_with_callgrind_annotate_and_read_back(tmp_path):
    output = tmp_path / "stalls.callgrind"
    tracemark("convert", FIXTURES / "stalls.dat", "-o", output)
    own, inclusive = annotate(output), annotate(output, "--inclusive=yes")
    back = {row["name"]: row for row in rows(output, "costs")}
    expected = blocks(FIXTURES / "stalls.dat")
    assert expected.keys() == back.keys()
    for name, row in expected.items():
        assert own[name]["Time"] == back[name]["self_costs"]["Time"] == row["self_ns"]
        assert back[name]["calls"] == row["count"] + row["incomplete"]
        assert own[name]["Running"] == row["self_running_ns"]
        assert inclusive[name]["Time"] == back[name]["costs"]["Time"] == row["total_ns"]
        assert inclusive[name]["Blocked"] == row["blocked_ns"]
        assert back[name]["costs"]["Wait"] == \
            row["runnable_ns"] + row["blocked_ns"] + row["gpu_wait_ns"]


def timeline(path, *spans):
    trace = TextTrace({1: "app"})
    for start, end, name in spans:
        trace.block(start, end, 1, name)
    return trace.save(path)


def test_written_recursion_roots_and_odd_names_keep_their_totals(tmp_path):
    source = timeline(tmp_path / "t.txt", (0, 100, "(1) a"), (10, 90, "b\x1b"), (20, 50, "(1) a"),
                      (200, 207, "b\x1b"))
    tracemark("convert", source, "-o", tmp_path / "t.callgrind")
    inclusive = annotate(tmp_path / "t.callgrind", "--inclusive=yes")
    assert (inclusive["(1) a"], inclusive["b\\x1b"]) == ({"Time": 100}, {"Time": 87})


def test_a_profile_converts_to_itself(save, tmp_path):
    for name in ("copy.callgrind", "copy.tmk"):
        tracemark("convert", save(PROFILE), "-o", tmp_path / name)
        assert rows(tmp_path / name, "costs") == rows(save(PROFILE), "costs")


FRAME = [(0, 100, "frame"), (10, 20, "draw"), (30, 40, "draw"), (50, 60, "draw"),
         (70, 80, "other")]


def test_a_profile_joins_by_name_with_exact_totals(save, tmp_path):
    found = blocks(timeline(tmp_path / "t.txt", *FRAME), "--costs", save(PROFILE))
    assert found["draw"]["self_costs"] == self_costs(save(PROFILE))["draw"]
    assert (found["frame"]["self_costs"]["Ir"], found["frame"]["costs"]["Ir"]) == (26, 117)
    assert not found["other"]["costs"]
    assert found["frame"]["total_ns"] == 100


def test_cachegrind_joins_mangled_names_and_adds_up_nested_blocks(save, tmp_path):
    profile = save(b"cmd: app\nevents: Ir\nfl=a.cc\nfn=frame.constprop.0\n1 5\n"
                   b"fn=void ui::Scene<a::b>::draw(int)\n2 100\nsummary: 105\n")
    found = blocks(timeline(tmp_path / "t.txt", *FRAME), "--costs", profile)
    assert (found["draw"]["costs"], found["frame"]["costs"]) == ({"Ir": 100}, {"Ir": 105})


def test_a_file_without_costs_cannot_be_joined(tmp_path):
    path = timeline(tmp_path / "t.txt", *FRAME)
    assert "t.txt has no costs" in tracemark("report", path, "--costs", path, status=1).stderr


INLINING = """creator: callgrind-3.19.0
events: Ir
ob=/usr/bin/game
fl=(1) /src/a.c
fn=(1) walk.constprop.0
10 5
+1 7
fi=(2) /src/a.h
-8 20
fe=(1)
+8 1
cfn=(2) walk.constprop.0'2
calls=1 10
+1 300
fn=(2)
11 300
fl=???
fn=bare
0 9
totals: 342
"""


@pytest.mark.parametrize("copy", [None, "copy.tmk", "copy.callgrind"])
def test_a_profile_keeps_its_lines(save, tmp_path, copy):
    path = save(INLINING)
    if copy:
        tracemark("convert", path, "-o", tmp_path / copy)
        path = tmp_path / copy
    found = collections.Counter()
    for row in rows(path, "lines"):
        found[row["block"], row["file"], row["line"]] += row["self_costs"]["Ir"]
    assert +found == {(None, "/src/a.c", 11): 308, (None, "/src/a.h", 3): 20,
                      (None, None, None): 9, (None, "/src/a.c", 10): 5}


def test_a_line_is_one_row_in_whichever_clone_and_at_whatever_depth(save):
    assert [row["function"] for row in rows(save(INLINING), "lines") if row["line"] == 11] == \
        ["walk"]


def cachegrind(data_cache, misses):
    return ("desc: I1 cache:         32768 B, 64 B, 8-way associative\n"
            f"desc: D1 cache:         {data_cache}\n"
            "desc: LL cache:         8388608 B, 64 B, direct-mapped\ncmd: app\nevents: Ir D1mr\n"
            f"fl=a.c\nfn=scan\n7 90000 {misses}\nsummary: 90000 {misses}\n")


def test_misses_are_not_judged_if_the_caches_differ(save):
    base = save(cachegrind("49152 B, 64 B, 12-way associative", 640), "base")
    new = save(cachegrind("32768 B, 64 B, 8-way associative", 64000), "new")
    assert info(base)["simulated_caches"] == "--I1=32768,8,64 --D1=49152,12,64 --LL=8388608,1,64"
    assert "--D1=49152,12,64" in tracemark("info", base).stdout
    assert [row["line"] for row in rows(base, "lines")] == [7]
    for options in ["--fail-over", "1%"], ["--judge", "D1mr"], ["--judge", "costs"]:
        said = tracemark("diff", base, new, *options, status=1).stderr
        assert "the caches differ" in said and "--D1=49152,12,64" in said
    shown = tracemark("diff", base, new)
    assert "the caches differ" in shown.stdout + shown.stderr and "costlier" not in shown.stdout
    tracemark("diff", base, new, "--fail-over", "1%", "--judge", "Ir")
    same_caches = save(cachegrind("32768 B, 64 B, 8-way associative", 640), "same")
    tracemark("diff", same_caches, new, "--fail-over", "1%", status=3)
    counted = save("desc: hardware: Ir D1mr\nevents: Ir D1mr\nfn=scan\n7 90000 640\n", "counted")
    assert "a real CPU" in tracemark("diff", counted, new, "--fail-over", "1%", status=1).stderr


def test_estimated_lines_are_cut_to_fit_their_block(tmp_path):
    main = StackTrace().thread(1, "main")
    with main.block("physics"):
        main.spend(("walk", "game.c", 12, "game"), D1mr=300)
        main.event(COST_SAMPLE, stack=[("fill", "game.c", 30, "game")], costs={"D1mr": 100})
    tracemark("convert", main.trace.save(tmp_path / "t.tmk"), "-o", tmp_path / "t.callgrind")
    own = annotate(tmp_path / "t.callgrind")
    assert [own[name]["D1mr"] for name in ("walk", "fill", "physics")] == [225, 75, 0]
    assert not info(tmp_path / "t.callgrind")["truncated"]
