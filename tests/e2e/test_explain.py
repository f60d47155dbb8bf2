"""explain names the planted cause of each slow frame, and admits what it cannot know."""
import os

import pytest

from harness import (FIXTURES, ROOT, TextTrace, compile_program, info, need, tracemark,
                     tracemark_json)

MS = 1_000_000
MAIN, B, C = 10, 11, 12
SLOW = 5


def explain(path, *args):
    return tracemark_json("explain", path, *args)


def story(cause, *keys):
    return [cause[key] for key in ("kind", "block", *keys)]


def frames_with(stall, scheduler=True):
    """Eleven frames of 10 ms in "work", but frame 5 takes 50, in which stall(trace, ns) acts."""
    trace = TextTrace({MAIN: "main", B: "middle", C: "last"})
    now = 1000 * MS
    if scheduler:
        trace.switch(now - 3 * MS, B, "S", C, cpu=1)
        trace.switch(now - 2 * MS, C, "S", 0, cpu=1)
        trace.wake(now - 2 * MS, 0, MAIN, irq=True)
        trace.switch(now - MS, 0, "R", MAIN)
    for index in range(11):
        length = 50 * MS if index == SLOW else 10 * MS
        trace.begin(now, MAIN, "frame")
        trace.block(now, now + length, MAIN, "work")
        trace.end(now + length, MAIN)
        if index == SLOW:
            stall(trace, now + MS)
        now += length
    return trace


def only_cause(trace, tmp_path):
    (frame,) = explain(trace.save(tmp_path / "trace.txt"))["frames"]
    assert (frame["index"], frame["duration_ns"]) == (SLOW, 50 * MS)
    (cause,) = frame["causes"]
    assert cause["excess_ns"] == 40 * MS
    return cause


def sleep_until_woken(state, irq):
    def stall(trace, ns):
        trace.switch(ns, MAIN, state, B)
        trace.wake(ns + 40 * MS, B, MAIN, irq=irq)
        trace.switch(ns + 40 * MS, B, "S", MAIN)
    return stall


@pytest.mark.parametrize("name", ["stalls.dat", "stalls.txt"])
def test_the_five_planted_stalls_are_the_five_slowest_frames(name):
    frames = explain(FIXTURES / name)["frames"]
    assert [frame["duration_ns"] for frame in frames] == \
        sorted((frame["duration_ns"] for frame in frames), reverse=True)
    assert {frame["index"]: story(frame["causes"][0], "other_thread", "other_block", "ring")
            for frame in frames[:5]} == {
        20: ["code", "physics", None, None, None],
        40: ["thread", "fetch_assets", "loader", "decode_texture", None],
        60: ["gpu", "present", None, None, "gfx"],
        80: ["cpu", "draw", "hog", None, None],
        100: ["sleep", "present", None, None, None],
    }
    assert all(36 * MS < frame["causes"][0]["excess_ns"] < 44 * MS for frame in frames[:5])


def test_a_thread_that_an_interrupt_landed_on_is_not_blamed(tmp_path):
    cause = only_cause(frames_with(sleep_until_woken("S", irq=True)), tmp_path)
    assert story(cause, "other_thread") == ["sleep", "work", None]


def test_nobody_is_blamed_when_the_text_does_not_show_interrupts(tmp_path):
    path = frames_with(sleep_until_woken("S", irq=False)).save(tmp_path / "trace.txt")
    assert explain(path)["frames"][0]["causes"][0]["other_thread"] == "middle"
    path.write_text(path.read_text().replace(" ..... ", " ").replace(" d.h2. ", " "))
    result = explain(path)
    assert story(result["frames"][0]["causes"][0], "other_thread") == ["unknown", "work", None]
    assert any("interrupt" in note for note in result["notes"])


def test_uninterruptible_sleep_is_io_whoever_ends_it(tmp_path):
    cause = only_cause(frames_with(sleep_until_woken("D", irq=False)), tmp_path)
    assert story(cause, "other_thread") == ["io", "work", None]


def test_a_chain_is_followed_through_another_thread_to_a_foreign_gpu_job(tmp_path):
    def job(trace, ns, tid, event, seqno, cpu):
        fence = f"fence={tid}:{seqno}"
        fields = f"{fence} signaled" if event == "done" else \
            f"dev=card, {fence}, ring=gfx, job count:0, hw job count:0, client_id:{tid}"
        trace.event(ns, 0 if event == "done" else tid, f"drm_sched_job_{event}", fields, cpu,
                    irq=event == "done")

    def stall(trace, ns):
        trace.switch(ns - 9000, 0, "R", C, cpu=1)
        trace.block(ns - 8000, ns - 5000, C, "mine", cpu=1)
        job(trace, ns - 7000, C, "queue", 1, 1)
        job(trace, ns - 6000, C, "run", 1, 1)
        trace.switch(ns - 4000, C, "S", 0, cpu=1)
        trace.switch(ns, MAIN, "S", B)
        trace.block(ns, ns + 40 * MS - 1000, B, "readback")
        job(trace, ns + 1000, B, "queue", 1, 0)
        job(trace, ns + 2000, B, "run", 1, 0)
        trace.switch(ns + 3000, B, "S", 0)
        job(trace, ns + 38 * MS, C, "done", 1, 0)
        job(trace, ns + 39 * MS, B, "done", 1, 0)
        trace.wake(ns + 39 * MS + 1000, 0, B, irq=True)
        trace.switch(ns + 39 * MS + 2000, 0, "R", B)
        trace.wake(ns + 40 * MS, B, MAIN)
        trace.switch(ns + 40 * MS, B, "S", MAIN)

    cause = only_cause(frames_with(stall), tmp_path)
    assert story(cause, "other_thread", "other_block") == ["thread", "work", "middle", "readback"]
    (link,) = cause["chain"]
    assert story(link, "ring", "other_thread", "other_block") == \
        ["gpu", "readback", "gfx", "last", "mine"]
    assert "queued behind a 38.0 ms job" in cause["sentences"][-1]


def test_without_scheduler_events_it_names_the_block_and_the_lack(tmp_path):
    trace = frames_with(lambda trace, ns: None, scheduler=False)
    assert story(only_cause(trace, tmp_path)) == ["unknown", "work"]
    assert "no scheduler events" in tracemark("explain", tmp_path / "trace.txt").stdout


def test_time_in_which_events_were_lost_is_unknown(tmp_path):
    def stall(trace, ns):
        trace.marker(ns, MAIN, "before")
        trace.lines.append((ns + MS, "CPU:0 [LOST 7 EVENTS]\n"))
        trace.marker(ns + 40 * MS, MAIN, "after")

    assert story(only_cause(frames_with(stall), tmp_path)) == ["unknown", "work"]
    assert "7 events were lost" in tracemark("explain", tmp_path / "trace.txt").stdout


def test_with_no_outlier_it_says_so(tmp_path):
    trace = TextTrace({MAIN: "main"})
    for index in range(50):
        trace.block(index * 20 * MS, index * 20 * MS + 10 * MS + index % 7 * MS // 4, MAIN, "frame")
    path = trace.save(tmp_path / "trace.txt")
    assert explain(path)["frames"] == []
    assert "no outliers among 50 frames" in tracemark("explain", path).stdout
    assert [frame["index"] for frame in explain(path, "--frame", 6)["frames"]] == [6]


def test_a_request_that_changes_threads_is_explained_on_the_one_that_ends_it(tmp_path):
    trace = TextTrace({MAIN: "listener", B: "worker"})
    trace.switch(MS, 0, "R", B, cpu=1)
    for index in range(9):
        start, length = (index + 1) * 100 * MS, (50 if index == SLOW else 10) * MS
        trace.marker(start, MAIN, f"S|{MAIN}|request|{index}")
        trace.block(start, start + length, B, "query", cpu=1)
        trace.marker(start + length, B, f"F|{MAIN}|request|{index}", cpu=1)
    (frame,) = explain(trace.save(tmp_path / "trace.txt"), "--frame-block", "request")["frames"]
    assert story(frame["causes"][0], "thread", "excess_ns") == ["code", "query", "worker", 40 * MS]


def test_what_cannot_be_explained_is_named():
    stalls = FIXTURES / "stalls.dat"
    assert '"nope"' in tracemark("explain", stalls, "--frame-block", "nope", status=1).stderr
    assert "frame 120" in tracemark("explain", stalls, "--frame", 120, status=1).stderr


def record(program, tmp_path, *options):
    need(os.geteuid() == 0, "recording scheduler events needs root")
    tracemark("record", *options, "-o", tmp_path / "trace.tmk", "--", program)
    need("sched_switch" in info(tmp_path / "trace.tmk")["events_by_type"], "there is no ftrace")
    return tmp_path / "trace.tmk"


@pytest.mark.alone
@pytest.mark.parametrize("options", [[], ["--fast"]])
def test_a_live_chain_of_three_threads_and_two_causes_in_one_frame(tmp_path, options):
    program = compile_program(ROOT / "tests/programs/audio_stalls.c", tmp_path / "audio")
    result = explain(record(program, tmp_path, *options), "--frame-block", "period")
    causes = {frame["index"]: frame["causes"] for frame in result["frames"]}

    keys = ("other_thread", "other_block")
    assert story(causes[10][0], *keys) == ["thread", "pull", "decoder", "read_packet"]
    assert [story(link, *keys) for link in causes[10][0]["chain"]] == \
        [["thread", "read_packet", "unpacker", "inflate"], ["code", "inflate", None, None]]
    assert ["code", "mix"] in map(story, causes[20])
    assert ["sleep", "submit"] in map(story, causes[20])
    assert story(causes[30][0], *keys) == ["cpu", "mix", "rival", "scan_library"]


FAULTS = r"""
#include <sys/mman.h>
#include <tracemark.h>

int main(void)
{
    for (int frame = 0; frame < 20; frame++) {
        long size = (frame == 7 ? 40000 : 200) * 4096L;
        char *memory = mmap(0, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        madvise(memory, size, MADV_NOHUGEPAGE);
        TRACEMARK_FRAME();
        TRACEMARK_BLOCK("touch");
        for (long i = 0; i < size; i += 4096)
            memory[i] = 1;
    }
}
"""


@pytest.mark.alone
def test_slow_code_is_reported_with_the_counter_that_rose(tmp_path):
    program = compile_program(FAULTS, tmp_path / "faults")
    path = record(program, tmp_path, "--perf-events", "page-faults")
    (cause,) = [cause for cause in explain(path, "--frame", 7)["frames"][0]["causes"]
                if story(cause) == ["code", "touch"]]
    (cost,) = cause["higher_costs"]
    assert cost["name"] == "page-faults"
    assert cost["value"] >= 40000 and 200 <= cost["typical"] < 400
