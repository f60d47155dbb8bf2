"""explain takes the kernel's reason from interrupts, clocks, system calls and kernel stacks."""
import pytest

from support.harness import FIXTURES, tracemark, tracemark_json
from support.stalls import B, C, MAIN, MS, frames_with, only_cause
from support.synthetic import TextTrace
from support.synthetic_stacks import StackTrace, kernel, libc

NET_RX = "vec=3 [action=NET_RX]"


def pick(cause, *keys):
    return [cause[key] for key in ("kind", "reason", *keys)]


@pytest.mark.parametrize("name, expected, words", [
    ("slow-core", {"kind": "code", "reason": "slow-cpu", "cpu": 0, "khz": 800_000,
                   "typical_cpu": 4, "typical_khz": 2_400_000},
     "CPU 0 at 800 MHz, against the usual CPU 4 at 2,400 MHz"),
    ("softirq-stall", {"kind": "code", "reason": "interrupt", "interrupt": "softirq NET_RX",
                       "excess_ns": 19_990_000}, "interrupted by softirq NET_RX"),
    ("blocked-reason", {"kind": "sleep", "reason": "timer", "stack": ["msleep ([kernel])"]},
     "asleep in msleep"),
    ("kernel-lock", {"kind": "thread", "reason": "kernel-lock", "other_thread": "mapper"},
     'as for a lock in the kernel, in block frame, until thread "mapper" woke it'),
])
def test_a_text_capture_gives_its_reason(name, expected, words):
    (frame,) = tracemark_json("explain", FIXTURES / f"{name}.txt")["frames"]
    (cause,) = frame["causes"]
    assert {key: cause[key] for key in expected} == expected
    text = tracemark("explain", FIXTURES / f"{name}.txt").stdout
    assert words in text and "disk" not in text


def wake_in_softirq(raised_in_interrupt):
    def stall(trace, ns):
        end = ns + 40 * MS
        trace.switch(ns, MAIN, "S", B)
        trace.event(end - 3, B, "softirq_raise", NET_RX, irq=raised_in_interrupt)
        trace.event(end - 2, B, "softirq_entry", NET_RX, irq="soft")
        trace.wake(end, B, MAIN, irq="soft")
        trace.event(end, B, "softirq_exit", NET_RX, irq="soft")
        trace.switch(end, B, "S", MAIN)
    return stall


def test_a_packet_over_loopback_is_followed_to_its_sender(tmp_path):
    cause = only_cause(frames_with(wake_in_softirq(False)), tmp_path)
    assert pick(cause, "other_thread") == ["thread", "socket", "middle"]


def test_a_packet_from_a_device_is_not_blamed_on_the_thread_that_it_landed_on(tmp_path):
    cause = only_cause(frames_with(wake_in_softirq(True)), tmp_path)
    assert pick(cause, "other_thread") == ["sleep", "network", None]


def test_a_handler_takes_its_time_from_the_code(tmp_path):
    def stall(trace, ns):
        trace.event(ns, MAIN, "irq_handler_entry", "irq=31 name=nvme0q1", irq=True)
        trace.event(ns + 40 * MS, MAIN, "irq_handler_exit", "irq=31 ret=handled", irq=True)

    cause = only_cause(frames_with(stall), tmp_path)
    assert pick(cause, "interrupt") == ["code", "interrupt", "interrupt nvme0q1"]


@pytest.mark.parametrize("interrupted", [B, 0], ids=["a-thread", "idle"])
def test_a_wait_for_a_cpu_is_not_blamed_on_what_a_softirq_landed_on(tmp_path, interrupted):
    def stall(trace, ns):
        trace.switch(ns, MAIN, "R", interrupted)
        trace.event(ns + MS, interrupted, "softirq_entry", NET_RX, irq="soft")
        trace.event(ns + 39 * MS, interrupted, "softirq_exit", NET_RX, irq="soft")
        trace.switch(ns + 40 * MS, interrupted, "R", MAIN)

    cause = only_cause(frames_with(stall), tmp_path)
    assert pick(cause, "interrupt", "other_thread") == ["cpu", "preempted", "softirq NET_RX", None]
    assert cause["sentences"] == ["ready to run in work, but softirq NET_RX had the CPU"]


def test_a_wakers_work_is_not_hidden_behind_its_wait_for_a_cpu(tmp_path):
    def stall(trace, ns):
        trace.wake(ns, MAIN, B)
        trace.switch(ns, MAIN, "S", C)
        trace.switch(ns + 25 * MS, C, "R", B)
        trace.block(ns + 25 * MS, ns + 40 * MS, B, "decode")
        trace.wake(ns + 40 * MS, B, MAIN)
        trace.switch(ns + 40 * MS, B, "S", MAIN)

    cause = only_cause(frames_with(stall), tmp_path)
    (link,) = cause["chain"]
    (work,) = link["besides"]
    assert pick(link, "time_ns") == ["cpu", "preempted", 25 * MS]
    assert pick(work, "time_ns", "block") == ["code", None, 15 * MS, "decode"]
    assert cause["sentences"][-1] == 'for another 15.0 ms, "middle" was running decode'


def test_entries_without_exits_take_no_time(tmp_path):
    def stall(trace, ns):
        trace.event(ns, MAIN, "softirq_entry", NET_RX, irq="soft")

    assert pick(only_cause(frames_with(stall), tmp_path)) == ["code", None]


def test_a_stopped_thread_is_called_stopped(tmp_path):
    def stall(trace, ns):
        trace.switch(ns, MAIN, "T", B)
        trace.wake(ns + 40 * MS, B, MAIN)
        trace.switch(ns + 40 * MS, B, "S", MAIN)

    assert pick(only_cause(frames_with(stall), tmp_path), "chain") == ["thread", "stopped", []]


@pytest.mark.parametrize("enter, leave", [
    (("sys_getrandom(ubuf: 0x1, len: 0x2, flags: 0)", None), ("sys_getrandom -> 0x2", None)),
    (("sys_enter_getrandom", "ubuf: 0x1, len: 0x2, flags: 0"), ("sys_exit_getrandom", "0x2")),
], ids=["kernel", "trace-cmd"])
def test_a_long_system_call_is_named(tmp_path, enter, leave):
    def stall(trace, ns):
        trace.event(ns, MAIN, *enter)
        trace.event(ns + 40 * MS, MAIN, *leave)

    cause = only_cause(frames_with(stall), tmp_path)
    assert pick(cause, "syscall") == ["code", "syscall", "getrandom"]


def test_a_kernel_stack_gives_the_reason_of_a_wait(tmp_path):
    def stall(trace, ns):
        trace.switch(ns, MAIN, "D", B)
        trace.event(ns, MAIN, "<stack trace>\n => schedule\n => jbd2_log_wait_commit\n"
                    " => __x64_sys_fsync\n => do_syscall_64", None)
        trace.wake(ns + 40 * MS, B, MAIN)
        trace.switch(ns + 40 * MS, B, "S", MAIN)

    assert pick(only_cause(frames_with(stall), tmp_path), "syscall") == ["io", "disk", "fsync"]


def sampled_cause(tmp_path, *stack):
    """Of a frame that runs for 30 ms more than the others, with this stack."""
    trace = StackTrace()
    main = trace.thread(1, "main")
    for frame in range(12):
        main.frame_mark()
        main.run(2, "main", "usual")
        main.run(30 * (frame == 5), *stack)
    main.frame_mark()
    (frame,) = tracemark_json("explain", trace.save(tmp_path / "trace.tmk"))["frames"]
    (cause,) = frame["causes"]
    return cause


@pytest.mark.parametrize("wrapper, function", [("_" * 60000, "f"), ("read", "__" + "a" * 60000)],
                         ids=["libc", "kernel"])
def test_a_huge_function_name_does_not_overflow_the_stack(tmp_path, wrapper, function):
    assert sampled_cause(tmp_path, "main", libc(wrapper), *kernel(function))["function"] == "main"


@pytest.mark.parametrize("event, reason", [("sched_waking", "timer"), ("sched_wakeup", None)])
def test_only_sched_waking_shows_that_a_timer_woke_a_thread(tmp_path, event, reason):
    def stall(trace, ns):
        trace.lines = [line for line in trace.lines if "sched_waking" not in line[1]]
        trace.event(ns, 0, "irq_handler_entry", "irq=31 name=nvme0q1", cpu=1, irq=True)
        trace.event(ns, 0, "irq_handler_exit", "irq=31 ret=handled", cpu=1, irq=True)
        trace.switch(ns, MAIN, "S", 0)
        trace.event(ns + 40 * MS, 0, event, f"comm=main pid={MAIN} prio=120 target_cpu=000",
                    irq=True)
        trace.switch(ns + 40 * MS, 0, "R", MAIN)

    assert pick(only_cause(frames_with(stall), tmp_path)) == ["sleep", reason]


def test_a_wait_stays_in_a_block_that_ends_at_its_wake_up(tmp_path):
    def stall(trace, ns):
        end = ns + 40 * MS
        trace.begin(ns, MAIN, "load")
        trace.switch(ns, MAIN, "D", 0)
        trace.wake(end, 0, MAIN, irq=True)
        trace.switch(end, 0, "R", MAIN)
        trace.end(end, MAIN)
        trace.block(end, end + 1000, MAIN, "next")

    assert pick(only_cause(frames_with(stall), tmp_path), "block") == ["io", None, "load"]


@pytest.mark.parametrize("slow_ms, reason", [(10, "slow-cpu"), (100, None)])
def test_far_more_work_is_not_put_down_to_a_slow_clock(tmp_path, slow_ms, reason):
    trace, now = TextTrace({MAIN: "main"}), 1000 * MS
    trace.switch(now - MS, 0, "R", MAIN)
    for frame in range(11):
        ms, khz = (slow_ms, 800_000) if frame == 5 else (4, 2_000_000)
        trace.event(now, MAIN, "cpu_frequency", f"state={khz} cpu_id=0")
        trace.block(now, now + ms * MS, MAIN, "frame")
        now += ms * MS
    (frame,) = tracemark_json("explain", trace.save(tmp_path / "trace.txt"))["frames"]
    assert pick(frame["causes"][0], "khz") == ["code", reason, 800_000]


@pytest.mark.parametrize("name, short", [
    ("std::map<std::basic_string<char>, int, std::less<int> >::operator[]",
     "std::map<...>::operator[]"),
    ("std::operator<< <char, std::char_traits<char> >", "std::operator<< <...>"),
    ("std::unique_ptr<Mesh, std::default_delete<Mesh> >::operator->",
     "std::unique_ptr<...>::operator->"),
    ("<alloc::vec::Vec<T, A> as core::clone::Clone>::clone",
     "<alloc::vec::Vec<...> as core::clone::Clone>::clone"),
    ("std::sort<int*>", "std::sort<int*>"),
    ("std::never_closed<std::basic_string<char>, int", None),
])
def test_a_sentence_shortens_a_long_template(tmp_path, name, short):
    cause = sampled_cause(tmp_path, "main", libc(name))
    assert cause["sentences"] == [f"running {short or name}, from main (game.c:7)"]
    assert cause["stack"][0].startswith(name)


def test_a_stack_that_ends_in_a_library_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("support.synthetic_stacks.START_UP", [])
    cause = sampled_cause(tmp_path, libc("check_arrival"), libc("memcpy"))
    assert cause["function"] is None
    assert cause["sentences"][-1].endswith("ends at check_arrival (libc.so.6)")
