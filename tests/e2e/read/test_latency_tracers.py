"""The latency tracers' text. The wakeup_rt fixtures are from Debian's 6.12 PREEMPT_RT kernel in
QEMU. No kernel of Debian's has irqsoff, so that one is written after the kernel's format."""
import pytest

from support.harness import FIXTURES, need_program, run, tracemark
from support.reports import blocks, info, pick, rows
from support.synthetic import US
from support.synthetic_dat import LatencyDat
from support.text_variants import each_variant

WAKEUP = FIXTURES / "latency-wakeup_rt.txt"
IRQSOFF = FIXTURES / "latency-irqsoff.txt"
WAIT_NS = (29_999 - 162) * US
LAYOUTS = [(6, "none"), (7, "none"), (7, "zlib")]


def spans(path):
    return pick(rows(path, "spans", "--block", "*"), "text", "tid", "duration_ns")


def times(path):
    return {row["tid"]: (row["running_ns"], row["runnable_ns"]) for row in rows(path, "threads")}


def wakeup_text(*lines):
    """Each line is its task, its CPU, its time in us and the rest."""
    return "# tracer: wakeup\n" + "".join(
        "{:>16} {}d..3. {:4}us : {}\n".format(*line) for line in lines)


def test_a_wakeup_is_a_block_of_the_thread_that_waited():
    assert spans(WAKEUP) == [('wakeup_rt, behind "sh" (161)', 33, WAIT_NS)]
    assert times(WAKEUP) == {161: (WAIT_NS, 0), 33: (None, WAIT_NS)}
    facts = info(WAKEUP)
    assert facts["events_by_type"] == {"sched_wakeup": 1, "sched_switch": 1, "function": 2,
                                       "kernel_stack": 2}
    assert not facts["warnings"]
    assert '"migration/1" (33) waited for 29.8 ms' in tracemark("report", WAKEUP).stdout


def test_a_switch_that_the_event_told_of_counts_once():
    path = FIXTURES / "latency-with-events.txt"
    assert blocks(path)["wakeup_rt"]["runnable_ns"] == (391 - 2) * US
    assert info(path)["events_by_type"]["sched_switch"] == 1


def test_the_functions_lines_show_who_had_the_cpu(save):
    path = save(wakeup_text(
        ("first-10", 1, 0, "10:120:R + [001] 30: 9:R audio"),
        ("first-10", 1, 400, "finish <-caller"),
        ("second-20", 1, 410, "start <-caller"),
        ("second-20", 1, 500, "20:120:R ==> [001] 30: 9:R audio")))
    assert spans(path) == [('wakeup, until a switch from "second" (20)', 30, 500 * US)]
    assert [times(path)[tid][0] for tid in (10, 20)] == [410 * US, 90 * US]


def test_a_gap_between_two_threads_lines_is_nobodys_running_time(save):
    path = save(wakeup_text(
        ("first-10", 1, 0, "10:120:R + [001] 30: 9:R audio"),
        ("second-20", 1, 900, "__schedule"),
        ("second-20", 1, 901, "20:120:R ==> [001] 30: 9:R audio")))
    assert not times(path)[10][0] and times(path)[30] == (None, 901 * US)


@pytest.mark.parametrize("tracer, words", [
    ("irqsoff", "interrupts"), ("preemptoff", "preemption"),
    ("preemptirqsoff", "interrupts or preemption")])
def test_a_stretch_with_interrupts_off_is_a_block_with_its_stack(save, tracer, words):
    path = save(IRQSOFF.read_text().replace("irqsoff", tracer))
    assert spans(path) == [
        (f"{tracer}, from __lock_task_sighand to _raw_spin_unlock_irqrestore", 963, 259 * US)]
    printed = tracemark("report", path, "--view", "spans", "--block", tracer).stdout
    assert f'"irqbalance" (963) had {words} off for 259 us' in printed
    assert "do_task_stat" in printed


def test_the_idle_thread_can_have_interrupts_off(save):
    text = IRQSOFF.read_text().replace("irqbalance-963", "swapper/2-0")
    assert spans(save(text.replace("irqbalan-963", "  <idle>-0  ")))[0][1:] == (0, 259 * US)


@pytest.mark.parametrize("source", [WAKEUP, IRQSOFF], ids=["wakeup", "irqsoff"])
class TestMistreated:
    @each_variant
    def test_it_gives_the_same_result(self, save, source, variant):
        assert spans(save(variant(source.read_bytes()))) == spans(source)

    def test_it_may_be_quoted_from_its_title_on(self, save, source):
        assert spans(save(source.read_text().split("\n", 2)[2])) == spans(source)

    def test_two_in_a_file_give_a_warning_and_no_block(self, save, source):
        path = save(source.read_text() * 2)
        assert "2 latency traces" in info(path)["warnings"][0] and not blocks(path)


def test_irqsoff_without_its_header_says_which_option_gives_that(save):
    path = save("# tracer: irqsoff\n app-10 [000] d..1. 5.000001: trace_hardirqs_off <-lock\n")
    assert "latency-format" in info(path)["warnings"][0]


def test_a_cut_trace_has_the_headers_latency(save):
    text = WAKEUP.read_text()
    path = save(text[:text.index("__schedule") + 4])
    assert spans(path) == [("wakeup_rt", 33, 30_090 * US)] and info(path)["truncated"]


def test_a_lone_word_is_a_damaged_line_in_any_other_text(save):
    path = save(" app-10 [000] ..... 1.000001: tracing_mark_write: one\n"
                " app-10 [000] ..... 1.000002: tracing_ma\n")
    assert info(path)["events"] == 1 and info(path)["warnings"]


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_a_trace_dat_may_hold_the_text(save, layout):
    path = save(LatencyDat(WAKEUP.read_bytes()).file(*layout))
    assert spans(path) == spans(WAKEUP) and not info(path)["warnings"]


@pytest.mark.parametrize("layout", LAYOUTS[:2], ids=str)
def test_trace_cmd_finds_the_text_in_those_files_too(save, layout):
    path = save(LatencyDat(WAKEUP.read_bytes()).file(*layout))
    assert "==> [001]" in run(need_program("trace-cmd"), "report", path).stdout


def test_a_trace_dat_that_is_cut_in_its_text_is_truncated(save):
    whole = LatencyDat(WAKEUP.read_bytes()).file(6)
    assert info(save(whole[:whole.index(b"__schedule") + 4]))["truncated"]


@pytest.mark.parametrize("name", ["copy.dat", "copy.tmk", "copy.json", "copy.txt"])
def test_the_thread_is_still_waiting_in_a_copy(tmp_path, name):
    """Markers at the block's edges would say that it ran."""
    command = ["report", "--view", "events"] if name.endswith("txt") else ["convert"]
    tracemark(*command, WAKEUP, "-o", tmp_path / name)
    assert pick(rows(tmp_path / name), "name", "total_ns", "running_ns", "runnable_ns") == \
        [("wakeup_rt", WAIT_NS, 0, WAIT_NS)]
