"""Programs that were built with a released library work under today's recorder."""
import pytest

from release import pins
from support.ftrace import as_top_level
from support.harness import BUILD, need_program, tracemark
from support.processes import finish, started
from support.programs import line_of, released_library
from support.record import record, transports
from support.reports import blocks, by_name, counts, info, messages, paths, rows

# What tests/release/workload.c does.
FRAMES = 12
PAGES = 64
TEXTURE_BYTES = 12345
ZONE_NS = 250_000
BLOCKS = {"mesh %s": FRAMES, "shadows": FRAMES, **dict.fromkeys(
    ["Level::load", "touch", "Sound::mix", "stall", "autosave", "save", "ported", "upload",
     "child"], 1)}
MESSAGES = ["ported message", "über: -5 0xff 1.50 x 1099511627776%"]
SAVER = "the thread that saves the world"


@pytest.fixture(scope="module", params=pins.RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def workload(release):
    headers, library = released_library(release)
    return pins.build_workload(library.parent / "workload", headers, library)


def assert_has_every_marker(path, expected=BLOCKS):
    assert counts(path) == {name: (count, 0) for name, count in expected.items()}
    assert messages(path) == MESSAGES
    assert info(path)["lost_events"] == 0

    meshes = rows(path, "spans", "--block", "mesh %s", "--group-by", "text")
    assert {row["text"]: row["count"] for row in meshes} == {"mesh trees": 8, "mesh rocks": 4}
    assert [row["label"] for row in rows(path, "frames")][:FRAMES] == [
        f"turn {frame}" for frame in range(FRAMES)]
    assert [row["value"] for row in rows(path, "counters", "--no-merge", "--name", "score")] == [
        10 * frame - 30 for frame in range(FRAMES)]
    assert {(row["track"], row["duration_ns"]) for row in rows(path, "spans", "--block", "shadows")
            } == {("Pretend queue", ZONE_NS)}

    spans = by_name(path, "spans")
    assert spans["save"]["thread"] == SAVER
    load = spans["Level::load"]
    assert (load["thread"], load["annotations"]) == ("game", "from forest.map")
    assert load["line"] == line_of(pins.HERE / load["file"], '"Level::load"')

    assert [row["bytes"] for row in rows(path, "allocations") if row["heap"] == "custom"] == [40, 8]
    device = by_name(path, "locks")["sound device"]
    assert (device["acquisitions"], device["failed"]) == (2, 1)


def functions_of(stack):
    return [call.split()[0] for call in stack]


@transports
def test_every_marker_is_recorded(workload, transport, tmp_path):
    path, _ = record(tmp_path, ["--strict", *transport], workload)
    assert_has_every_marker(path)
    load, = rows(path, "spans", "--block", "Level::load")
    assert functions_of(load["stack"])[:2] == ["load_level", "main"]


@transports
@pytest.mark.once
def test_released_headers_work_with_todays_shared_library(release, transport, tmp_path):
    headers, _ = released_library(release)
    program = pins.build_workload(tmp_path / "workload", headers, BUILD / "libtracemark.so",
                                  f"-Wl,-rpath,{BUILD}")
    assert_has_every_marker(record(tmp_path, transport, program)[0])


def test_running_program_is_attached_to(workload, tmp_path):
    with started(workload, "wait") as program:
        assert program.stdout.readline() == "ready\n"
        tracemark("record", "-p", program.pid, "-o", tmp_path / "trace.tmk")
        finish(program)
    assert_has_every_marker(tmp_path / "trace.tmk",
                            {name: count for name, count in BLOCKS.items() if name != "child"})


def test_marker_text_for_other_tools_is_read(workload, save):
    _, text = as_top_level(str(workload), env={"TRACEMARK": "on"})
    assert_has_every_marker(save(text))


@transports
def test_variable_turns_the_markers_off(workload, transport, tmp_path):
    path, _ = record(tmp_path, transport, workload, env={"TRACEMARK": "off"})
    assert counts(path) == {}


@transports
def test_min_duration_keeps_the_long_blocks(workload, transport, tmp_path):
    path, _ = record(tmp_path, ["--min-duration", "150ms", *transport], workload)
    kept = blocks(path)
    assert kept["save"]["count"] == kept["stall"]["count"] == 1
    # On a busy machine any block may be long.
    assert all(row["min_ns"] >= 150_000_000 for name, row in kept.items()
               if name not in ("shadows", "upload"))
    assert messages(path) == MESSAGES


@transports
def test_perf_events_are_counted(workload, transport, tmp_path):
    path, _ = record(tmp_path, ["--perf-events", "page-faults", *transport], workload)
    assert PAGES <= blocks(path)["touch"]["costs"]["page-faults"] < 2 * PAGES


@transports
@pytest.mark.once
def test_caches_are_simulated(workload, transport, tmp_path):
    """Each write is to a page of its own, so each misses a cache of any size."""
    need_program("valgrind")
    path, _ = record(tmp_path, ["--cache=sim", *transport], workload)
    assert PAGES <= blocks(path)["touch"]["costs"]["D1mw"] < 2 * PAGES
    assert any("no costs by line" in note for note in info(path)["notes"])


@transports
def test_preloaded_hooks_join_the_programs_own_markers(workload, transport, tmp_path):
    options = ["--functions", "--allocs", "--stacks", "--locks", *transport]
    path, _ = record(tmp_path, options, workload)
    assert_has_every_marker(path, {**BLOCKS, "draw_mesh": FRAMES, **dict.fromkeys(
        ["load_level", "touch_pages", "mix_sound", "run_frames", "wait_for_save", "save_world",
         "mark_as_gpuvis"], 1)})
    assert {"run_frames/draw_mesh/mesh %s", "save_world/save"} <= paths(path)

    live = {row["bytes"]: row for row in rows(path, "allocations")}
    assert (live[TEXTURE_BYTES]["heap"], live[TEXTURE_BYTES]["block"]) == ("malloc", "Level::load")
    # --stacks reaches the program's own library too: the second is a plain TRACEMARK_ALLOC.
    for size in TEXTURE_BYTES, 8:
        assert functions_of(live[size]["stack"])[:2] == ["load_level", "main"]
    assert by_name(path, "locks")["world_lock"]["acquisitions"] == 2


def test_functions_are_limited_by_depth_and_name(workload, tmp_path):
    options = ["--fast", "--functions", "--function-depth", 1, "--function-filter", "*_mesh,*_l*"]
    assert set(counts(record(tmp_path, options, workload)[0])) == {*BLOCKS, "load_level"}


@transports
def test_program_asks_the_flight_recorder_for_a_snapshot(workload, transport, tmp_path):
    """With a trigger that never fires, nothing else would be saved."""
    options = ["--flight", "100s", "--trigger", "absent>1s", "--flight-memory", 16,
               "--max-snapshots", 1, *transport]
    path, _ = record(tmp_path, options, workload, "snapshot")
    assert messages(path) == MESSAGES
