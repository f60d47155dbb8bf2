"""record --probe, on a program without markers."""
import collections
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from support.ftrace import need_ftrace
from support.harness import TRACEMARK, need, need_program, run, tracemark, tracemark_json
from support.processes import finish, started, wait_until
from support.programs import PLAIN_LIBRARY, PROGRAMS, compile_program
from support.record import record, start_recorder, transports
from support.reports import counts, info, messages, paths, rows

ORDER = "usdt:shop:order__start..order__done"
CALLS = 5


def probes(*specs):
    return [word for spec in specs for word in ("--probe", spec)]


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    need_ftrace()
    need(Path("/usr/include/x86_64-linux-gnu/sys/sdt.h").exists(), "sys/sdt.h is not installed")
    return compile_program(PROGRAMS / "probed.c", tmp_path_factory.mktemp("probed"), "-O2",
                           library=PLAIN_LIBRARY)


def ask(process, orders=0):
    """Has "probed obey" order. Returns its id, and the state of its code and of its semaphore."""
    print(orders, file=process.stdin)
    pid, *state = process.stdout.readline().split()
    return int(pid), tuple(state)


def spans(path):
    return sorted(rows(path, "spans"), key=lambda span: span["start_ns"])


def test_calls_are_blocks_for_frames_budgets_and_exports(probed, tmp_path):
    path, _ = record(tmp_path, probes("frame step=step", "nap", "libc:usleep"), probed, "steps")
    assert counts(path) == {"frame step": (20, 0), "nap": (20, 0), "usleep": (20, 0)}
    assert "frame step/nap/usleep" in paths(path)
    explained = tracemark_json("explain", path, "--frame-block", "frame step", "--over", "390ms")
    [slow] = [frame for frame in explained["frames"] if frame["index"] == 12]
    assert (slow["causes"][0]["kind"], slow["causes"][0]["reason"]) == ("sleep", "timer")
    tracemark("report", path, "--budget", "nap:max<300ms", status=3)
    tracemark("convert", path, "-o", tmp_path / "trace.json")
    assert counts(tmp_path / "trace.json") == counts(path)


def test_a_slow_call_triggers_the_flight_recorder(probed, tmp_path):
    path, result = record(tmp_path, [*probes("step"), "--trigger", "step>390ms"], probed, "steps")
    assert "(step took " in result.stderr
    assert max(span["duration_ns"] for span in spans(path)) > 390e6


def test_min_duration_keeps_only_the_long_calls(probed, tmp_path):
    path, _ = record(tmp_path, [*probes("step"), "--min-duration", "390ms"], probed, "steps")
    assert counts(path) == {"step": (1, 0)}


@pytest.mark.parametrize("wrapper, options, threads", [
    ([], [], 6), (["sh", "-c", '"$@"; true', "-"], [], 6), ([], ["--no-probe-children"], 2)])
def test_threads_and_children_are_probed_from_their_first_call(probed, tmp_path, wrapper, options,
                                                               threads):
    path, _ = record(tmp_path, [*probes(f"{probed}:tick"), *options], *wrapper, probed, "family")
    assert list(collections.Counter(span["tid"] for span in spans(path)).values()) == \
        [CALLS] * threads


def test_probes_outlast_threads_that_end_together(probed, tmp_path):
    path, _ = record(tmp_path, probes("tick"), probed, "relay", 20)
    assert counts(path)["tick"][0] == CALLS


def test_probes_outlast_an_exec_by_another_thread(probed, tmp_path):
    path, _ = record(tmp_path, probes("tick"), probed, "exec-in-thread")
    assert sum(row["count"] for row in rows(path)) == 2 * CALLS


def test_threads_are_the_schedulers_in_a_pid_namespace(probed, tmp_path):
    path = tmp_path / "trace.tmk"
    run("unshare", "--pid", "--fork", "--mount-proc", TRACEMARK, "record", "-o", path,
        *probes("nap"), "--", probed, "steps")
    [nap] = rows(path)
    assert nap["count"] == 20 and nap["blocked_ns"] > 390e6


def test_the_proc_of_another_pid_namespace_is_refused(probed, tmp_path):
    result = run("unshare", "--pid", "--fork", TRACEMARK, "record", "-o", tmp_path / "trace.tmk",
                 *probes("tick"), "--", probed, "ticks", status=None,
                 env={"ASAN_OPTIONS": "detect_leaks=0"})  # that check needs /proc too
    assert result.returncode == 125 and "its own PID namespace" in result.stderr


def test_signals_and_job_control_are_as_without_probes(probed, tmp_path):
    _, result = record(tmp_path, probes("tick"), probed, "signals")
    assert result.stdout == "100 signals, stopped 1, stays so 1, status 7\n"


def test_longjmp_tail_calls_recursion_and_code_that_never_ran(probed, tmp_path):
    path, result = record(tmp_path, probes("attempt", "hand_over", "tick", "descend", "obey"),
                          probed, "returns")
    assert counts(path) == {"attempt": (8, 2), "hand_over": (1, 0), "tick": (1, 0),
                            "descend": (3, 0)}
    assert {"hand_over/tick", "descend/descend/descend"} <= paths(path)
    assert "attempt/attempt" not in paths(path)
    for text in result.stderr, tracemark("report", path).stderr:
        assert 'the end of some "attempt" blocks was missed' in text
        assert 'probe "obey" was never hit' in text


def test_usdt_pairs_have_the_text_of_the_moment(probed, tmp_path):
    path, result = record(tmp_path, probes(ORDER, "usdt:shop:bell"), probed, "orders")
    assert counts(path) == {"shop:order__start": (4, 1)}
    assert [span["text"] for span in spans(path)] == \
        ["tea", "unobtainium", '<b>"café"</b> %s', "shop:order__start", "x" + "é" * 510 + "…"]
    assert paths(path) == {"shop:order__start"}
    assert messages(path) == ["shop:bell /probed"]
    assert "was missed" in result.stderr


def test_a_usdt_pair_that_nests_is_found_out(probed, tmp_path):
    path, _ = record(tmp_path, probes(f"order={ORDER}"), probed, "nested-orders")
    assert counts(path) == {"order": (2 * CALLS - 1, 1)}
    assert paths(path) == {"order", "order/order"}


def test_probes_may_share_a_place(probed, tmp_path):
    path, _ = record(tmp_path, probes("outer=tick", "inner=tick"), probed, "ticks")
    assert counts(path) == {"outer": (CALLS, 0), "inner": (CALLS, 0)}
    assert paths(path) == {"outer", "outer/inner"}
    path, _ = record(tmp_path, probes(f"order={ORDER}", "rest=usdt:shop:order__done..order__start"),
                     probed, "storm", CALLS)
    assert counts(path) == {"order": (CALLS, 0), "rest": (CALLS - 1, 1)}
    assert paths(path) == {"order", "rest"}


MARKED = """
#include <tracemark.h>
__attribute__((noinline)) void work(void) { TRACEMARK_BLOCK("inner"); }
int main(void) { for (int i = 0; i < 100; i++) { TRACEMARK_BLOCK("outer"); work(); } }"""


@transports
def test_calls_nest_with_the_programs_own_blocks(tmp_path, transport):
    need_ftrace()
    marked = compile_program(MARKED, tmp_path / "marked", library=PLAIN_LIBRARY)
    path, _ = record(tmp_path, [*transport, *probes("work")], marked)
    assert counts(path) == dict.fromkeys(["outer", "work", "inner"], (100, 0))
    assert paths(path) == {"outer", "outer/work", "outer/work/inner"}


def test_the_text_can_be_chosen(probed, tmp_path):
    path, result = record(tmp_path, probes(f"order={ORDER},text=3"), probed, "orders")
    assert [span["text"] for span in spans(path)][:2] == ["a", "ainium"]
    assert 'some of "order" has no text' in result.stderr


def test_attaching_covers_children_and_no_other_process_and_leaves_nothing(probed, tmp_path):
    path = tmp_path / "trace.tmk"
    with started(probed, "obey-in-child") as program, started(probed, "obey") as bystander:
        ask(program)
        with start_recorder(path, "-p", program.pid, *probes("tick", ORDER)) as recorder:
            assert any("recording;" in line for line in recorder.stderr)
            assert ask(program, 3)[1] == ("patched", "on")
            assert ask(bystander, 7)[1] == ("intact", "off")
            recorder.send_signal(signal.SIGINT)
            finish(recorder)
        assert ask(program, 1)[1] == ("intact", "off")
    assert counts(path) == {"tick": (1, 0), "shop:order__start": (3, 0)}


def test_attaching_to_an_executable_that_has_been_replaced(probed, tmp_path):
    path, copy = tmp_path / "trace.tmk", shutil.copy(probed, tmp_path)
    with started(copy, "obey") as program:
        ask(program)
        os.replace(shutil.copy("/bin/true", tmp_path), copy)
        with start_recorder(path, "-p", program.pid, *probes("tick")) as recorder:
            assert any("recording;" in line for line in recorder.stderr)
            ask(program)
            recorder.send_signal(signal.SIGINT)
            finish(recorder)
    assert counts(path) == {"tick": (1, 0)}


def test_an_attached_program_goes_on_while_the_recorders_job_is_stopped(probed, tmp_path):
    with started("sh", "-c", "read _; /bin/true") as shell, \
            start_recorder(tmp_path / "trace.tmk", "-p", shell.pid,
                           *probes(f"{probed}:tick")) as recorder:
        assert any("recording;" in line for line in recorder.stderr)
        os.killpg(recorder.pid, signal.SIGSTOP)
        finish(shell)
        os.killpg(recorder.pid, signal.SIGCONT)
        finish(recorder)


def test_after_sigkill_no_probe_remains_and_the_program_runs_on(probed, tmp_path):
    with start_recorder(tmp_path / "trace.tmk", *probes("tick", "obey", ORDER), "--", probed,
                        "obey-in-child") as recorder:
        pid, state = ask(recorder)
        assert state == ("patched", "on")
        recorder.kill()
        wait_until(lambda: ask(recorder, 1)[1] == ("intact", "off"))
        assert "TracerPid:\t0\n" in Path(f"/proc/{pid}/status").read_text()
        # It is inside a probed call, whose return address is still the kernel's.
        recorder.stdin.close()
        assert recorder.stdout.read() == "returned\n"
    record(tmp_path, [], "true")  # removes the instance


@pytest.mark.alone  # its program keeps other recorders from removing their probes
@pytest.mark.parametrize("last_command", ["/bin/true", ":"])
def test_a_long_recursive_call_holds_up_neither_children_nor_the_end(probed, tmp_path,
                                                                     last_command):
    script = f'"$0" linger & read _; /bin/true; read _; {last_command}'
    with start_recorder(tmp_path / "trace.tmk", *probes(f"{probed}:recur"), "--", "sh", "-c",
                        script, probed) as recorder:
        pid = int(recorder.stdout.readline())
        print(file=recorder.stdin)
        time.sleep(1)  # by then, the probes of /bin/true are being removed
        print(file=recorder.stdin)
        assert recorder.wait() == 0
        assert "stop" not in Path(f"/proc/{pid}/status").read_text()
        os.kill(pid, signal.SIGTERM)
        assert recorder.stdout.read() == ""


def test_lost_hits_are_counted_and_frequent_ones_warned_of(probed, tmp_path):
    path, orders = tmp_path / "trace.tmk", 20_000
    with start_recorder(path, "--strict", "--no-sample", *probes(ORDER), "--", probed,
                        "obey") as recorder:
        ask(recorder)
        os.kill(recorder.pid, signal.SIGSTOP)
        ask(recorder, orders)
        os.kill(recorder.pid, signal.SIGCONT)
        errors = finish(recorder, status=125)
    complete, _ = counts(path)["shop:order__start"]
    lost = int(errors.split(" markers\n")[0].split()[-1].replace(",", ""))
    assert 0 < orders - complete <= lost <= 2 * (orders - complete)
    assert "faster than the recorder could read" in tracemark("report", path).stderr
    assert "more than 10,000 times a second" in errors
    assert info(path)["lost_events"] >= lost


THROWER = """
struct Game { __attribute__((noinline)) static void update(int n) { if (n > 1) throw n; } };
int main(int argc, char **) { try { Game::update(argc); } catch (int) {} }"""


def test_code_with_exceptions_is_probed_only_by_force(probed, tmp_path):
    game = tmp_path / "game"
    run(need_program("g++"), "-xc++", "-", "-o", game, input=THROWER)
    _, result = record(tmp_path, probes("Game::update"), game, status=125)
    assert "game uses exceptions" in result.stderr and "--force-probes" in result.stderr
    path, _ = record(tmp_path, [*probes("Game::update"), "--force-probes"], game)
    assert counts(path) == {"Game::update": (1, 0)}


@pytest.mark.parametrize("function, message", [
    ("swapcontext", "switches stacks"), ("makecontext", "switches stacks"),
    ("_Unwind_RaiseException", "uses exceptions")])
def test_c_that_switches_or_unwinds_stacks_is_refused(probed, tmp_path, function, message):
    source = f"void {function}(void); int main(int argc) {{ if (!argc) {function}(); }}"
    program = compile_program(source, tmp_path / "program", "-shared-libgcc", library=PLAIN_LIBRARY)
    assert message in record(tmp_path, probes("main"), program, status=125)[1].stderr


@pytest.mark.parametrize("sanitizer", ["address", "leak"])
def test_leak_sanitizer_is_kept_from_ptrace(probed, tmp_path, sanitizer):
    checked = compile_program(PROGRAMS / "probed.c", tmp_path, f"-fsanitize={sanitizer}",
                              library=PLAIN_LIBRARY)
    _, result = record(tmp_path, probes(ORDER), checked, "storm", 1, status=125)
    assert "has LeakSanitizer" in result.stderr and "--no-probe-children" in result.stderr
    path, _ = record(tmp_path, [*probes(ORDER), "--no-probe-children"], checked, "storm", 1)
    assert counts(path) == {"shop:order__start": (1, 0)}


def test_go_is_refused(probed, tmp_path):
    (tmp_path / "main.go").write_text("package main\nfunc main() {}\n")
    run(need_program("go"), "build", "-o", "service", "main.go", cwd=tmp_path,
        env={"GOCACHE": str(tmp_path / "cache")})
    _, result = record(tmp_path, [*probes("main.main"), "--force-probes"], tmp_path / "service",
                       status=125)
    assert "service is Go" in result.stderr


@pytest.mark.parametrize("spec, status, message", [
    ("hand_ovr", 125, "the nearest: hand_over"),
    ("usdt:shop:order__start..order_done", 125, "the nearest: shop:order__done"),
    ("libnone:tick", 125, '"libnone" is neither one of the program\'s libraries'),
    ("/etc/passwd:tick", 125, "not an ELF program or library"),
    ("strlen", 125, "is an IFUNC"),
    ("_start", 125, "change of its return address"),
    ("dlsym", 125, "change of its return address"),
    (f"{ORDER},text=1", 125, "its arguments: -4@"),
    ("usdt:shop", 2, "write usdt:[OBJECT:]PROVIDER:BEGIN[..END]"),
    ("usdt:shop:bell..", 2, "write usdt:"),
    ("name=", 2, "write FUNCTION or OBJECT:FUNCTION"),
])
def test_bad_probes_are_refused_before_the_program_starts(probed, tmp_path, spec, status, message):
    path, result = record(tmp_path, probes(spec), probed, "signals", status=status)
    assert message in result.stderr
    assert not result.stdout and not path.exists()
