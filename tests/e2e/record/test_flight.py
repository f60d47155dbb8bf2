"""The flight recorder, in the foreground and the background, and the live table."""
import os
import re
import signal
import socket
import sys
import time
import uuid
from bisect import bisect
from pathlib import Path

import pytest

from support.ftrace import has_instance, need_ftrace
from support.harness import SANITIZE, run, tracemark, tracemark_json
from support.processes import Game, as_user, wait_until
from support.programs import program
from support.record import record_game, transports
from support.reports import blocks, info, rows
from support.stacks import samples

pytestmark = pytest.mark.usefixtures("home")

STRANGER = 61002


def saved_files():
    return sorted(path.name for path in Path().glob("*.tmk"))


@pytest.mark.parametrize("kind, options", [
    ("marks", []), ("blocks", []), ("marks", ["--fast"]), ("blocks", ["--min-duration", "1ms"])])
def test_trigger_catches_the_slow_frame_and_explain_names_its_cause(kind, options):
    with record_game("--flight", "5s", "--trigger", "frame>500ms", *options, kind=kind) as game:
        time.sleep(0.3)
        game.order("s")
        assert "saved trace.tmk (frame took " in game.expect_message("saved")
        game.finish("q")
    cause = tracemark_json("explain", "trace.tmk")["frames"][0]["causes"][0]
    assert (cause["kind"], cause["block"]) == ("sleep", "load_level")


@transports
def test_snapshot_says_what_fired_it(transport):
    with record_game("--flight", "5s", "--trigger", "load_level>500ms", *transport) as game:
        game.order("s")
        game.expect_message("saved trace.tmk")
        os.kill(game.pid, signal.SIGUSR1)
        game.expect_message("saved trace-2.tmk")
        game.finish("q")
    (span,) = rows("trace.tmk", "spans", "--block", "load_level")
    end_ns = span["start_ns"] + span["duration_ns"]
    tracemark("convert", "trace.tmk", "-o", "cut.tmk", "--since", "1ms")
    tracemark("convert", "trace.tmk", "trace-2.tmk", "-o", "both.tmk")
    tracemark("convert", "trace.tmk", "--offset", "2s", "-o", "later.tmk")
    for name, offset_ns in {"trace": 0, "cut": 0, "both": 0, "later": 2 * 10**9}.items():
        facts = tracemark_json("info", f"{name}.tmk")
        assert facts["trigger"].startswith("load_level took ")
        assert (facts["trigger_ns"], facts["trigger_tid"]) == (end_ns + offset_ns, span["tid"])
    assert re.search(rf"^trigger +load_level took .*, at .* in thread {span['tid']}$",
                     tracemark("info", "trace.tmk").stdout, re.M)
    second = tracemark_json("info", "trace-2.tmk")
    assert (second["trigger"], second["trigger_tid"]) == ("SIGUSR1", None)
    assert second["trigger_ns"] > end_ns


def test_explain_starts_with_the_frame_that_fired_the_trigger_slow_or_not():
    with record_game("--flight", "5s", "--trigger", "load_level>500ms", kind="marks") as game:
        game.order("s")
        game.expect_message("saved")
        game.finish("q")
    result = tracemark_json("explain", "trace.tmk", "--over", "100s")
    (frame,) = result["frames"]
    assert (result["outlier_count"], frame["is_trigger"]) == (0, True)
    assert frame["duration_ns"] > 500_000_000
    assert "the flight recorder saved it because load_level took" in frame["sentence"]


def test_without_frames_explain_takes_the_blocks_that_the_trigger_watched():
    tracemark("record", "--trigger", "work>1us", "--", "./recorded", "work", 20)
    result = tracemark_json("explain", "trace.tmk")
    assert (result["frames"][0]["index"], result["frames"][0]["is_trigger"]) == (0, True)
    assert result["frames"][0]["sentence"].startswith("work 0 took")


def test_trigger_in_the_last_frame_is_still_saved():
    with record_game("--trigger", "load_level > 500ms") as game:
        game.finish("sq")
    assert blocks("trace.tmk")["load_level"]["count"] == 1


@transports
def test_snapshot_forgets_the_past_but_keeps_names_and_open_blocks(transport):
    """A block that began before the kept window still shows, under its name."""
    with record_game("--flight", "500ms", *transport) as game:
        game.order("f")
        time.sleep(1)
        os.kill(game.pid, signal.SIGUSR1)
        game.expect_message("saved trace.tmk (SIGUSR1)")
        game.finish("q")
    assert saved_files() == ["trace.tmk"]
    spans = {span["name"]: span for span in rows("trace.tmk", "spans")}
    assert set(spans) == {"session", "watch", "frame"}
    assert not spans["session"]["complete"] and spans["session"]["thread"] == "recorded"
    assert spans["watch"]["thread"] == "watchman"
    assert spans["frame"]["depth"] == 1 and spans["frame"]["file"].endswith("recorded.c")


@transports
def test_program_asks_for_snapshots_up_to_the_limit(transport):
    with record_game("--flight", "200ms", "--max-snapshots", 2, *transport) as game:
        for name in "trace.tmk", "trace-2.tmk":
            game.order("p")
            game.expect_message(f"saved {name} (the program asked)")
        assert "--max-snapshots allows 2" in game.finish("pq")
    assert saved_files() == ["trace-2.tmk", "trace.tmk"]


@transports
def test_events_come_out_of_memory_as_they_went_in(transport):
    before_ns = time.monotonic_ns()
    tracemark("record", "--flight", "1h", *transport, "--", "./recorded", "flood", 10_000)
    spans = rows("trace.tmk", "spans")
    assert [span["text"] for span in spans] == [f"drop {i}" for i in range(10_000, 0, -1)]
    assert all(before_ns < span["start_ns"] < time.monotonic_ns() and span["complete"]
               for span in spans)


def test_quiet_trigger_saves_nothing_and_a_misspelt_one_is_named():
    with record_game("--trigger", "frame>1h", "--trigger", "fraem>1ms") as game:
        messages = game.finish("q")
    assert 'no block named "fraem"' in messages and "nothing was saved" in messages
    assert not saved_files()


def test_crash_is_saved():
    with record_game("--trigger", "frame>1h") as game:
        assert "(the program was killed)" in game.finish("k", status=128 + signal.SIGABRT)
    assert blocks("trace.tmk")["session"]["incomplete"] == 1


def test_snapshot_that_cannot_be_written_is_reported_and_recording_goes_on():
    Path("out").mkdir()
    with record_game("--flight", "1s", "-o", "out/x.tmk") as game:
        Path("out").rmdir()
        os.kill(game.pid, signal.SIGUSR1)
        game.expect_message("cannot write out/x.tmk")
        Path("out").mkdir()
        assert "saved out/" in game.finish("q", status=125)


@pytest.mark.once
def test_memory_is_bounded():
    def private_kb(pid):
        return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])

    with record_game("--flight", "1h", "--flight-memory", 1, "--fast") as game:
        game.order("f")
        game.order("s")
        before_kb = private_kb(game.pid)
        for letter in "ffffffs" * 2:
            game.order(letter)
        assert private_kb(game.pid) - before_kb < 4096
        assert "--flight-memory had room for no more" in game.finish("q")
    found = blocks("trace.tmk")
    assert 0 < found["drop %d"]["count"] < 600_000 and "session" in found


def record_unbounded(kind, count, *options):
    """Returns the recorder's memory in KiB: after the first round, and after the last."""
    result = tracemark("record", "--flight", "100ms", "--flight-memory", 1, *options, "--",
                       program("unbounded"), kind, count)
    return [int(word) for word in result.stdout.split()]


@pytest.mark.once
@pytest.mark.skipif(bool(SANITIZE), reason="a sanitizer holds on to freed memory")
@pytest.mark.parametrize("kind, count, options", [
    ("async", 200_000, ["--fast"]), ("begin", 200_000, ["--fast"]),
    ("thread-name", 200_000, ["--fast"]), ("gpuvis", 100_000, ["-b", 16384]),
    ("name", 100_000, ["-b", 16384]), ("site", 100_000, ["-b", 16384])])
def test_memory_is_bounded_whatever_the_program_does(kind, count, options):
    if "--fast" not in options:
        need_ftrace()
    first_kb, last_kb = record_unbounded(kind, count, "--trigger", "request>1h", *options)
    assert last_kb - first_kb < 5 * 1024
    [session] = [span for span in rows("trace.tmk", "spans") if span["name"] == "session"]
    assert session["file"].endswith("unbounded.c")
    assert session["thread"] == (f"request {count}" if kind == "thread-name" else "unbounded")
    if kind in ("async", "begin"):
        notes = " ".join(tracemark_json("report", "trace.tmk")["notes"])
        assert '--flight-memory has room for, so some were forgotten, such as "request"' in notes


def test_a_late_snapshot_has_the_right_stacks_after_old_ones_were_freed():
    need_ftrace()
    record_unbounded("stack", 20_000, "--sample", 4000, "--flight", "500ms")
    markers = rows("trace.tmk", "events", "--name", "tracing_mark_write")
    times = [row["time_ns"] for row in markers if "|number|" in row["text"]]
    spins = [stack for stack in samples("trace.tmk", "spin") if stack.time_ns > times[0]]
    assert spins
    for stack in spins:
        bits = [str(int(name == "one")) for name in stack.functions if name in ("zero", "one")]
        assert len(bits) == 48 and stack.has("main")
        # The clocks of samples and of markers may differ by a step.
        expected = 20_000 - len(times) + bisect(times, stack.time_ns)
        assert abs(int("".join(bits), 2) - expected) <= 1


class Background:
    """A recorder from "tracemark start", with a name that no other test uses."""

    def __init__(self, *options):
        self.name = uuid.uuid4().hex
        self.messages = self.ask("start", "--duration", "120s", *options).stderr
        self.pid = int(re.search(r"as process (\d+)", self.messages)[1])
        self.address = f"\0tracemark/0/{self.name}"

    def ask(self, command, *args, **options):
        return tracemark(command, "--name", self.name, *args, **options)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.ask("stop", status=None)


def test_start_snapshot_and_stop():
    with Game("./recorded", "game", "blocks") as game, \
            Background("-p", game.pid, "--flight", "60s", "-o", "run.tmk") as recorder:
        assert "running already" in recorder.ask("start", status=125).stderr
        game.order("s")
        assert "saved run.tmk" in recorder.ask("snapshot").stderr
        game.order("s")
        recorder.ask("snapshot", "-o", "named.dat")
        recorder.ask("snapshot", "-o", "gpuvis.dat", "--gpuvis")
        assert Path("gpuvis.dat").read_bytes().count(b"load_level (lduration=-") == 2
        Path("piped").write_bytes(recorder.ask("snapshot", "-o", "-", text=False).stdout)
        recorder.ask("stop")
        assert not has_instance(recorder.pid) and game.process.poll() is None
        assert "no recorder named" in recorder.ask("snapshot", status=1).stderr
    counts = [blocks(name)["load_level"]["count"] for name in ("run.tmk", "named.dat", "piped")]
    assert counts == [1, 2, 2] and saved_files() == ["run.tmk"]


def test_stop_ends_a_launched_program_and_saves():
    with Background("--", "sh", "-c", "exec ./recorded work 9999999 >/dev/null 2>&1") as recorder:
        time.sleep(0.5)
        assert "saved trace.tmk (at the end)" in recorder.ask("stop").stderr
        assert not has_instance(recorder.pid)
    assert not info("trace.tmk")["truncated"]


def test_stop_tells_of_lost_events():
    flood = "exec >/dev/null 2>&1; ./recorded flood 200000; touch done; exec sleep 100"
    with Background("-b", 8, "--strict", "--", "sh", "-c", flood) as recorder:
        wait_until(Path("done").exists)
        assert re.search(r"lost [\d,]+ events", recorder.ask("stop", status=1).stderr)


def test_start_reports_a_command_that_is_not_there():
    result = tracemark("start", "--name", uuid.uuid4().hex, "--", "./missing", status=127)
    assert "cannot run ./missing" in result.stderr


def test_start_says_at_once_that_a_process_has_no_markers():
    with Background("-p", os.getpid()) as recorder:
        assert f"process {os.getpid()} has no idle markers" in recorder.messages


def test_control_channel_survives_bad_requests():
    with Background() as recorder:
        descriptors = len(os.listdir(f"/proc/{recorder.pid}/fd"))
        for request, files in [(b"", []), (b"X", [0]), (b"S" * 5000, []), (b"S", [0, 1, 2]),
                               (None, [])]:
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
                client.connect(recorder.address)
                if request is not None:
                    socket.send_fds(client, [request], files)
                assert client.recv(4096) == b""
        assert len(os.listdir(f"/proc/{recorder.pid}/fd")) <= descriptors and not saved_files()
        recorder.ask("snapshot")


def test_control_channel_refuses_another_user():
    client = ("import contextlib, socket, sys\n"
              "client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)\n"
              "client.connect('\\0' + sys.argv[1])\n"
              "with contextlib.suppress(ConnectionError):\n"
              "    socket.send_fds(client, [b'S'], [1])\n"
              "    assert not client.recv(4096)\n")
    with Background() as recorder:
        result = run(*as_user(STRANGER).split(), sys.executable, "-c", client, recorder.address[1:],
                     text=False)
        assert result.stdout == b""
        recorder.ask("snapshot")


def test_snapshot_is_not_handed_to_another_users_socket():
    name = uuid.uuid4().hex
    server = ("import socket, sys\n"
              "server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)\n"
              f"server.bind('\\0tracemark/0/{name}'); server.listen()\n"
              "print('ready', flush=True); sys.stdin.read()\n")
    with Game(*as_user(STRANGER).split(), sys.executable, "-c", server):
        result = tracemark("snapshot", "--name", name, "-o", "x.tmk", status=1)
    assert "held by another user" in result.stderr and not saved_files()


@transports
def test_live_table_is_drawn_while_the_program_runs(transport):
    with record_game("--live", *transport) as game:
        assert game.expect("work").split()[:2] == ["work", "1"]
        game.order("s")
        assert game.expect("load_level").split()[:2] == ["load_level", "1"]
        game.finish("q")
    last_count = re.findall(r"^frame +([\d,]+)", game.output.decode(), re.M)[-1]
    assert last_count == f"{blocks('trace.tmk')['frame']['count']:,}"
