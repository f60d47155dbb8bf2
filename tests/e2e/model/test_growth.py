"""Work grows with the capture, and memory fits; the figures stay right at those sizes."""
import json
import random
import re
from collections import Counter

import pytest

from support.growth import ACQUIRED, MAIN, RELEASED, WAIT, WORKERS, Capture, grow
from support.harness import SANITIZE, TRACEMARK, need_program, run, tracemark, tracemark_json
from support.reports import counts, rows
from support.synthetic_perfetto import deflated, write_long_trace, write_requests

MB = 1_000_000
US = 1000

measures = pytest.mark.skipif(bool(SANITIZE), reason="a sanitizer distorts the measure")


def instructions(folder, *args):
    result = run(need_program("valgrind"), "--tool=cachegrind", "--cache-sim=no",
                 "--cachegrind-out-file=/dev/null", TRACEMARK, *args, cwd=folder)
    return int(re.search(r"I +refs: +([\d,]+)", result.stderr)[1].replace(",", ""))


def run_within(limit_bytes, *args):
    """Returns the output. A child's peak starts from its parent's, so GNU time is in between."""
    result = run(need_program("time"), "-f", "%M", TRACEMARK, *args)
    assert int(result.stderr.split()[-1]) * 1024 < limit_bytes
    return result.stdout


@measures
@pytest.mark.once
@pytest.mark.parametrize("dimension, size, command, growth_max", [
    ("pool", 30, "report --view locks", 2),
    ("waiters", 100, "convert --to perfetto -o out", 12),
    ("locks_of_threads", 400, "report --view locks --top 1", 12),
    ("threads", 200, "report --view filters --filters filters --top 1", 12),
    ("threads_with_frame_blocks", 200, "report --view filters --filters filters --top 1", 12),
    ("losses", 1000, "report --top 1", 12)])
def test_ten_times_the_size_is_no_more_than_ten_times_the_work(dimension, size, command,
                                                               growth_max, tmp_path):
    (tmp_path / "filters").write_text("*waits\n+w\n+frame\n")
    small, large = (instructions(tmp_path, *command.split(), grow(dimension, n, tmp_path / "in"))
                    for n in (size, 10 * size))
    assert large / small < growth_max


@measures
@pytest.mark.once
def test_a_perfetto_trace_is_read_in_bounded_memory(tmp_path):
    path = write_long_trace(tmp_path / "long.pftrace", 100, deflated)
    report = json.loads(run_within(32 << 20, "report", path, "--view=blocks", "--format=json"))
    assert {row["name"]: row["count"] for row in report["rows"]} == {"work": 160_000,
                                                                     "step": 100_000}


@measures
@pytest.mark.once
def test_a_perfetto_track_for_each_request_is_forgotten_after_it(tmp_path):
    path = write_requests(tmp_path / "requests.pftrace", 1_000_000)
    report = json.loads(run_within(48 << 20, "report", path, "--group-by=thread", "--format=json"))
    assert {row["name"]: (row["count"], row["tid"]) for row in report["rows"]} == {
        "request": (1_000_000, 5), "slow": (1, 5)}


@measures
@pytest.mark.once
def test_a_million_frames_are_grouped_in_64_mb(tmp_path):
    """A fifth are slow, and each has a text of its own."""
    with open(path := tmp_path / "in", "w") as file:
        now = 1_000_000
        for index in range(1_000_000):
            for marker, us in [(f"B|7|get {index}|tm:get %d", 10 if index % 5 else 50), ("E|7", 1)]:
                file.write(f"a-7 [000] ..... {now / 1e6:.6f}: tracing_mark_write: {marker}\n")
                now += us
    result = json.loads(run_within(64 * MB, "explain", path, "--frame-block", "get %d",
                                   "--format", "json"))
    assert [(group["frame_count"], group["period_frames"]) for group in result["groups"]] == \
        [(200_000, 5)]


def contend(capture, threads, handovers):
    """Hands a lock around at random. Returns for how many ns each holder kept others waiting."""
    chance, blame = random.Random(1), Counter()
    holder, waiting, idle = MAIN, [], list(range(WORKERS, WORKERS + threads))
    capture.take()
    for _ in range(handovers):
        for _ in range(min(len(idle), chance.randint(1, 3))):
            blame[holder] += len(waiting) * US
            waiting.append(idle.pop(chance.randrange(len(idle))))
            capture.lock(WAIT, waiting[-1])
        held_us = chance.randint(1, 50)
        blame[holder] += len(waiting) * held_us * US
        capture.lock(RELEASED, holder, after=held_us)
        idle.append(holder)
        holder = waiting.pop(chance.randrange(len(waiting)))
        capture.lock(ACQUIRED, holder)
    return +blame


@pytest.mark.parametrize("threads", [3, 600])
def test_every_holder_gets_its_blame_however_many_wait(threads, tmp_path):
    capture = Capture()
    blame = contend(capture, threads, 3000)
    found = rows(capture.write(tmp_path / "in"), "locks", "--group-by", "holder")
    assert {row["holder_tid"]: row["holder_wait_ns"] for row in found} == blame


def test_a_long_hold_is_found_behind_many_short_ones(tmp_path):
    capture = Capture()
    capture.lock(WAIT)
    for tid in range(WORKERS, WORKERS + 600):
        capture.take(tid)
        capture.lock(RELEASED, tid, after=1000 if tid == WORKERS + 500 else 1)
    capture.lock(ACQUIRED)
    export = tracemark("convert", capture.write(tmp_path / "in"), "--to", "chrome", "-o", "-")
    assert re.findall(r'"holder_tid": ?(\d+)', export.stdout) == [str(WORKERS + 500)]


@measures
@pytest.mark.once
def test_400_000_names_fit_in_64_mb(tmp_path):
    path = grow("names", 400_000, tmp_path / "in")
    lines = run_within(64 * MB, "report", path, "--format", "csv", "--columns",
                       "name,count,total_ns").splitlines()
    assert lines[1].startswith("frame,50,")
    assert lines[2:] == sorted(f"C{i}::n{i},1,1000" for i in range(400_000))


def test_a_block_has_the_same_figures_among_few_names_and_among_many(tmp_path):
    def figures(other_names):
        capture, chance = Capture(), random.Random(1)
        for i in range(other_names):
            capture.block(f"other {i}")
        for calls in range(1, 13):
            for _ in range(calls):
                capture.begin(f"seen {calls}")
                capture.block(f"seen {chance.randint(1, 12)}", lasts=chance.randint(1, 99))
                capture.switch(MAIN, 0)
                capture.switch(0, MAIN, "R", after=chance.randint(1, 99))
                capture.end()
        capture.marker(f"E|{MAIN}|tm:seen 1")
        capture.begin("seen 2")
        return rows(capture.write(tmp_path / "in"), "blocks")[:12]

    assert figures(5000) == figures(0)


@pytest.mark.parametrize("top", [None, 25_000])
def test_rows_stay_under_their_parents_through_a_scratch_file(top, tmp_path):
    names = sorted(f"C{i}::n{i}" for i in range(10_000))
    expected = [["frame", "-"]] + [["frame", name] for name in names]
    for name in names:
        expected += [[name, "-"], [name, "frame"]]
    limit = ["--top", top] if top else []
    lines = tracemark("report", grow("names", len(names), tmp_path / "in"), "--view", "callers",
                      "--columns", "name,other", *limit).stdout.splitlines()
    if top:
        expected[top:] = [[], ["and", "5,001", "more"]]
    assert [line.split() for line in lines[2:]] == expected


@measures
@pytest.mark.once
def test_a_profile_of_100_000_functions_fits_in_128_mb(tmp_path):
    count = 100_000
    path = tmp_path / "callgrind.out"
    path.write_text("events: Ir Dr Dw\n" + "".join(
        f"fn=function{i}\n1 10 2 1\ncfn=function{i + 1}\ncalls=1 1\n1 {10 * (count - i - 1)} 0 0\n"
        for i in range(count)))
    lines = run_within(128 * MB, "report", path, "--view", "callers", "--format", "csv",
                       "--columns", "name,relation,costs.Ir").splitlines()
    assert lines[1:3] == ["function0,self,1000000", "function0,callee,999990"]
    assert len(lines) == 2 + 3 * count


@measures
@pytest.mark.once
@pytest.mark.parametrize("extension", ["txt", "tmk", "dat", "json"])
def test_300_small_files_merge_in_128_mb(extension, tmp_path):
    capture = Capture()
    capture.block("a")
    first = capture.write(tmp_path / "0.txt")
    if extension != "txt":
        tracemark("convert", first, "-o", first.with_suffix(f".{extension}"))
    paths = [tmp_path / f"{i}.{extension}" for i in range(300)]
    for path in paths[1:]:
        path.write_bytes(paths[0].read_bytes())
    result = run("prlimit", f"--data={128 * MB}", TRACEMARK, "report", *paths, "--format", "json")
    assert json.loads(result.stdout)["rows"][0]["count"] == 300


@pytest.mark.parametrize("frames", [100, 5000])
def test_a_missing_end_costs_a_warning_that_names_the_block(frames, tmp_path):
    capture = Capture()
    capture.begin("main")
    for _ in range(frames):
        capture.block("draw")
        capture.begin("update")
    capture.marker(f"E|{MAIN}|tm:main")
    path = capture.write(tmp_path / "in")
    assert counts(path) == {"main": (1, 0), "draw": (frames, 0), "update": (0, frames)}
    assert any('"update" began again and again and never ended' in note
               for note in tracemark_json("report", path)["notes"])


@measures
@pytest.mark.once
def test_the_page_of_50_000_missing_ends_fits_in_128_mb(tmp_path):
    run_within(128 * MB, "report", grow("missing_ends", 50_000, tmp_path / "in"),
               "-o", tmp_path / "page.html")


@pytest.mark.parametrize("top", [1, 30, 3000])
def test_the_top_of_a_large_tree_is_the_start_of_the_whole(top, tmp_path):
    capture, chance = Capture(), random.Random(1)

    def descend(levels):
        for name in chance.sample("abcdefgh", 5) if levels else []:
            capture.begin(name)
            descend(levels - 1)
            capture.end(after=chance.randint(1, 999))

    capture.begin("main")
    descend(6)
    capture.end()
    tree = ["report", capture.write(tmp_path / "in"), "--view", "tree", "--format", "csv"]
    whole = tracemark(*tree).stdout.splitlines()
    assert len(whole) > 19_000
    assert tracemark(*tree, "--top", top).stdout.splitlines() == whole[:1 + top]


def test_recursion_past_the_limit_leaves_the_blocks_around_it_whole(tmp_path):
    capture = Capture()
    capture.begin("main")
    for _ in range(10_000):
        capture.begin("descend")
    for _ in range(10_001):
        capture.end()
    report = tracemark_json("report", capture.write(tmp_path / "in"))
    found = {row["name"]: row for row in report["rows"]}
    assert (found["main"]["count"], found["main"]["total_ns"]) == (1, 20_001 * US)
    assert found["descend"]["count"] + found["descend"]["incomplete"] == 10_000
    assert any("limit of 4096" in note for note in report["notes"])
