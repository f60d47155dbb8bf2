"""explain names the planted cause of each slow frame, and admits what it cannot know."""
from contextlib import contextmanager

import pytest

from support.ftrace import need_ftrace
from support.harness import FIXTURES, tracemark, tracemark_json
from support.programs import PROGRAMS, compile_program
from support.record import record, transports
from support.stalls import B, C, MAIN, MS, SLOW, frames_with, only_cause
from support.synthetic import TextTrace, frame_marks_trace


def explain(path, *args):
    return tracemark_json("explain", path, *args)


def story(cause, *keys):
    return [cause[key] for key in ("kind", "block", *keys)]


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


def test_the_verdict_sets_the_far_outliers_apart():
    result = explain(FIXTURES / "stalls.dat", "--top", 1)
    assert "were slow, 5 of them by far, for 10 reasons;" in result["sentence"]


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


def test_uninterruptible_sleep_that_an_interrupt_ends_is_io(tmp_path):
    cause = only_cause(frames_with(sleep_until_woken("D", irq=True)), tmp_path)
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


class Loop:
    """Frames that are built from steps, one after another, on MAIN and CPU 0."""

    def __init__(self, threads=None):
        self.trace = TextTrace({MAIN: "main", B: "middle", **(threads or {})})
        self.now = 1000 * MS
        self.trace.switch(self.now, 0, "R", MAIN)

    @contextmanager
    def block(self, name):
        self.trace.begin(self.now, MAIN, name)
        yield
        self.trace.end(self.now, MAIN)

    def run(self, name, ns):
        with self.block(name):
            self.now += ns

    def wait(self, name, ns, other=0, state="S"):
        with self.block(name):
            self.trace.switch(self.now, MAIN, state, other)
            self.now += ns
            if state != "R":
                self.trace.wake(self.now, other, MAIN, irq=not other)
            self.trace.switch(self.now, other, "S", MAIN)

    def frames(self, count):
        for index in range(count):
            with self.block("frame"):
                yield index

    def causes(self, tmp_path):
        (frame,) = explain(self.trace.save(tmp_path / "trace.txt"))["frames"]
        return frame["causes"]


def test_a_stall_that_is_spread_over_many_blocks_is_one_cause(tmp_path):
    loop = Loop()
    for index in loop.frames(11):
        with loop.block("update"):
            for system in range(40):
                loop.run(f"system{system}", MS // 4 + (MS + (system == 7)) * (index == SLOW))
    (cause,) = loop.causes(tmp_path)
    assert story(cause, "block_count", "inside", "excess_ns") == \
        ["code", "system7", 40, "update", 40 * MS + 1]
    assert cause["sentences"][0].startswith("running 40 blocks inside update (above all system7)")


def test_a_rival_that_preempts_many_blocks_is_one_cause(tmp_path):
    loop = Loop()
    for index in loop.frames(11):
        for system in range(40):
            loop.run(f"system{system}", MS // 4)
            if index == SLOW:
                loop.wait(f"system{system}", MS, B, "R")
    (cause,) = loop.causes(tmp_path)
    assert story(cause, "other_thread", "excess_ns") == ["cpu", "system0", "middle", 40 * MS]
    assert cause["sentences"][0].endswith('but thread "middle" had the CPU')


def test_many_small_waits_are_counted(tmp_path):
    loop = Loop()
    for index in loop.frames(11):
        for _ in range(102 if index == SLOW else 2):
            loop.wait("read", MS, state="D")
    (cause,) = loop.causes(tmp_path)
    assert story(cause, "waits", "excess_ns") == ["io", "read", 102, 100 * MS]
    assert "102 separate waits, against the usual 2" in cause["sentences"][1]


def test_the_usual_wait_is_no_cause_because_another_worker_ended_it(tmp_path):
    loop = Loop({100 + index: f"worker{index}" for index in range(11)})
    for index in loop.frames(11):
        loop.run("draw", (9 if index == SLOW else 2) * MS)
        loop.wait("join", 10 * MS, 100 + index)
    assert [story(cause, "excess_ns") for cause in loop.causes(tmp_path)] == \
        [["code", "draw", 7 * MS]]


@pytest.mark.parametrize("usual_us, late_us", [(10_000, 17_000), (15_700, 16_200)])
def test_a_missed_vblank_is_put_down_to_what_came_late(tmp_path, usual_us, late_us):
    loop = Loop()
    for index in loop.frames(11):
        work = (late_us if index == SLOW else usual_us) * 1000
        loop.run("physics", work)
        loop.wait("present", -work % (16 * MS))
    assert [story(cause, "is_pacing") for cause in loop.causes(tmp_path)] == \
        [["sleep", "present", True], ["code", "physics", False]]
    assert "running physics" in tracemark("explain", tmp_path / "trace.txt").stdout.split("\n")[1]


def test_a_wait_that_alone_made_the_frame_late_is_a_cause(tmp_path):
    loop = Loop()
    for index in loop.frames(11):
        loop.run("physics", 10 * MS)
        loop.wait("present", (22 if index == SLOW else 6) * MS)
    assert [story(cause, "is_pacing") for cause in loop.causes(tmp_path)] == \
        [["sleep", "present", False]]


@pytest.mark.parametrize("slow, outliers, notes", [(20, 20, 0), (28, 0, 1)])
def test_a_long_slow_phase_is_found_or_pointed_out(tmp_path, slow, outliers, notes):
    loop = Loop()
    for index in loop.frames(40):
        loop.run("draw", (30 if index < slow else 10) * MS)
    result = explain(loop.trace.save(tmp_path / "trace.txt"))
    assert result["outlier_count"] == outliers
    assert sum("12 of them took 10.0 ms or less" in note for note in result["notes"]) == notes


def test_very_few_frames_are_admitted(tmp_path):
    loop = Loop()
    for index in loop.frames(2):
        loop.run("draw", (10 + 3 * index) * MS)
    assert "too few" in tracemark("explain", loop.trace.save(tmp_path / "trace.txt")).stdout


def test_each_threads_frames_are_judged_by_its_own_median(tmp_path):
    trace = TextTrace({MAIN: "render", B: "audio"})
    for index in range(20):
        trace.marker((100 + 16 * index) * MS, MAIN, f"I|{MAIN}|tm:frame")
        trace.marker((100 + 2 * index + 5 * (index > 9)) * MS, B, f"I|{MAIN}|tm:frame", cpu=1)
    result = explain(trace.save(tmp_path / "trace.txt"))
    (frame,) = result["frames"]
    assert frame["sentence"].endswith('of thread "audio" took 7.00 ms, 5.00 ms over the median')
    assert "the median is" not in result["sentence"]


def test_without_scheduler_events_a_lock_is_blamed_for_its_own_time_only(tmp_path):
    wait, acquired, released = 0, 1, 4

    def stall(trace, ns):
        trace.block(ns, ns + 17 * MS, B, "save")
        for when, tid, op in ((0, B, acquired), (1, MAIN, wait), (16, B, released),
                              (16, MAIN, acquired), (17, MAIN, released)):
            trace.marker(ns + when * MS, tid, f"I|{MAIN}|tm:probe|39|a,{op}")
        trace.lines = [(ts, text.replace(f"|{B}", f"|{MAIN}")) for ts, text in trace.lines]

    (frame,) = explain(frames_with(stall, scheduler=False).save(tmp_path / "trace.txt"))["frames"]
    assert [story(cause, "excess_ns", "holder", "holder_block") for cause in frame["causes"]] == \
        [["unknown", "work", 25 * MS, None, None], ["thread", "work", 15 * MS, "middle", "save"]]


def test_hostile_names_stay_text(tmp_path):
    name = 'a"\\%s%n\x1b[2J\udcff'
    loop = Loop({B: "\x1b[1m%s"})
    for index in loop.frames(11):
        loop.wait(name, (50 if index == SLOW else 10) * MS, B)
    assert loop.causes(tmp_path)[0]["block"].startswith(name[:-1])
    text = tracemark("explain", tmp_path / "trace.txt").stdout
    assert "%s%n" in text and "\x1b" not in text and "\udcff" not in text


@pytest.mark.alone
@transports
def test_a_live_chain_of_three_threads_and_two_causes_in_one_frame(tmp_path, transport):
    need_ftrace()
    program = compile_program(PROGRAMS / "audio_stalls.c", tmp_path / "audio")
    path, _ = record(tmp_path, transport, program)
    result = explain(path, "--frame-block", "period")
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
    path, _ = record(tmp_path, ["--perf-events", "page-faults"], program)
    (cause,) = [cause for cause in explain(path, "--frame", 7)["frames"][0]["causes"]
                if story(cause) == ["code", "touch"]]
    (cost,) = cause["higher_costs"]
    assert cost["name"] == "page-faults"
    assert cost["value"] >= 40000 and 200 <= cost["typical"] < 400


def test_the_count_of_outliers_does_not_depend_on_top(tmp_path):
    """With this many frames, durations are kept in bins, and some lie in that of the threshold."""
    near = [1_253_000 + 500 * step for step in range(60)]
    path = frame_marks_trace(tmp_path / "trace.txt", [1_000_000] * 33_000 + near)
    few, many = (tracemark_json("explain", path, "--top", top) for top in (1, 100))
    assert 0 < few["outlier_count"] == many["outlier_count"] == len(many["frames"]) < len(near)
