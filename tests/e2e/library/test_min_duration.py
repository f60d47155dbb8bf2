"""--min-duration, on both transports. On a busy machine any block may be long, and so kept."""
from pathlib import Path

import pytest

from release import pins
from support.harness import tracemark
from support.programs import PLAIN_LIBRARY, PROGRAMS, compile_program, program, shared_folder
from support.record import record, transports
from support.reports import blocks, counts, info, messages, paths, rows

MIN_NS = 5_000_000
PAGES = 1000
ATTEMPTS = 10  # for a run in which nothing short was held up
ANNOTATIONS = {"outer": {None}, "short": {"short 0", "short 1", "short 2", "short inside"},
               "long": {"long 1\nlong 2\nlong 3"}}


@pytest.fixture(scope="module")
def instrumented():
    return compile_program(PROGRAMS / "short_blocks.c", Path(shared_folder().name) / "short_calls",
                           "-finstrument-functions", library=PLAIN_LIBRARY)


def filtered(folder, options, *command):
    return record(folder, ["--strict", "--min-duration", f"{MIN_NS}ns", *options], *command)[0]


def spans(path):
    return rows(path, "spans", "--block", "*")


def assert_annotations(path, allowed, present):
    found = spans(path)
    assert present <= {span["name"] for span in found}
    for span in found:
        assert span["duration_ns"] >= MIN_NS
        assert (span["annotations"] or None) in allowed.get(span["name"], {None}), span["name"]


@transports
def test_annotations_go_with_their_block(transport, tmp_path):
    path = filtered(tmp_path, transport, program("short_blocks"), "annotations")
    assert_annotations(path, ANNOTATIONS, {"outer", "long"})


@pytest.mark.parametrize("release", pins.RELEASES, ids=lambda path: path.name)
@pytest.mark.once
def test_the_recorder_filters_annotations_for_a_released_library(release, tmp_path):
    _, library = pins.build_library(release, tmp_path)
    old = compile_program(PROGRAMS / "short_blocks.c", tmp_path,
                          library=PLAIN_LIBRARY._replace(path=library))
    assert_annotations(filtered(tmp_path, ["--fast"], old, "annotations"), ANNOTATIONS,
                       {"outer", "long"})


@pytest.mark.parametrize("release", pins.RELEASES, ids=lambda path: path.name)
@pytest.mark.once
def test_short_calls_are_dropped_for_a_program_that_exports_a_released_library(release, tmp_path):
    _, library = pins.build_library(release, tmp_path)
    old = compile_program(PROGRAMS / "short_blocks.c", tmp_path, "-finstrument-functions",
                          "-rdynamic", library=PLAIN_LIBRARY._replace(path=library))
    for transport in [], ["--fast"]:
        found = spans(filtered(tmp_path, [*transport, "--functions"], old, "calls"))
        assert {"outer", "slow_call"} <= {span["name"] for span in found}
        assert min(span["duration_ns"] for span in found) >= MIN_NS


@transports
def test_costs_of_calls_are_counted_in_a_program_that_exports_the_library(transport, tmp_path):
    exporter = compile_program(PROGRAMS / "short_blocks.c", tmp_path, "-finstrument-functions",
                               "-rdynamic", library=PLAIN_LIBRARY)
    options = [*transport, "--functions", "--perf-events", "page-faults"]
    row = blocks(filtered(tmp_path, options, exporter, "faults"))["touch_and_sleep"]
    assert row["costs"]["page-faults"] >= 5 * PAGES


@transports
def test_annotations_go_with_their_call(instrumented, transport, tmp_path):
    path = filtered(tmp_path, [*transport, "--functions"], instrumented, "calls")
    own = {name: {name} for name in ("outer", "short", "quick_call", "slow_call")}
    assert_annotations(path, own, {"outer", "slow_call"})
    assert "main/run_scenario/calls/outer/slow_call" in paths(path)


@transports
def test_a_block_with_more_annotations_than_can_be_held_is_kept(transport, tmp_path):
    path, _ = record(tmp_path, ["-b", "16384", "--min-duration", "1h", *transport],
                     program("short_blocks"), "flood")
    [span] = spans(path)
    assert span["name"] == "flood"
    assert [int(line.split()[1]) for line in span["annotations"].split("\n")] == list(range(1000))


@transports
def test_the_stack_of_a_dropped_block_goes_to_no_other(transport, tmp_path):
    path = filtered(tmp_path, transport, program("short_blocks"), "stacks")
    stacks = {span["text"]: span["stack"] for span in spans(path)}
    assert not stacks["load plain"]
    assert stacks["load long"][0].startswith("stacks (")


@transports
def test_a_dropped_block_costs_no_event_but_labels_and_messages_stay(transport, tmp_path):
    options = ["--min-duration", "1h", *transport]
    path, _ = record(tmp_path, options, program("short_blocks"), "labels")
    assert counts(path) == {}
    assert rows(path, "frames")[0]["label"] == "menu"
    assert messages(path) == ["hello"]

    path, _ = record(tmp_path, [*options, "--no-sample"], program("short_blocks"), "annotations")
    texts = [row["text"] for row in rows(path, "events")]
    assert not [text for text in texts if "short " in text or "long " in text]
    assert not {"begin", "end", "span", "stack"} & set(info(path)["events_by_type"])


@transports
def test_an_end_that_skips_a_long_block_leaves_the_others_right(transport, tmp_path):
    path = filtered(tmp_path, transport, program("short_blocks"), "skips")
    assert counts(path) == {"outer": (1, 0), "skipped": (0, 1), "after": (1, 0)}
    assert paths(path) == {"outer", "outer/skipped", "after"}
    assert [span["annotations"] for span in spans(path) if span["annotations"]] == ["skipped"]
    assert all(row["line"] for row in rows(path))


@transports
@pytest.mark.parametrize("arguments, skipped", [([], "jump_out"), (["call"], "jump_from_call")])
def test_an_end_that_skips_a_long_call(instrumented, transport, arguments, skipped, tmp_path):
    options = [*transport, "--functions", "--function-filter", "jump_*,skips"]
    path = filtered(tmp_path, options, instrumented, "skips", *arguments)
    found = counts(path)
    assert [found[name] for name in ("skips", "outer", skipped, "after")] == [
        (1, 0), (1, 0), (0, 1), (1, 0)]
    assert {f"skips/outer/{skipped}", "skips/after"} <= paths(path)


@transports
def test_a_block_that_one_function_begins_and_another_ends(instrumented, transport, tmp_path):
    options = ["--strict", "--min-duration", "1h", "--functions", *transport]
    assert counts(record(tmp_path, options, instrumented, "wrappers")[0]) == {}
    for _ in range(ATTEMPTS):
        found = counts(filtered(tmp_path, [*transport, "--functions"], instrumented, "wrappers"))
        if not {"begin_frame", "end_frame"} & set(found):
            break
    assert found == {"main": (1, 0), "run_scenario": (1, 0), "wrappers": (1, 0), "frame": (3, 0)}


@transports
def test_a_child_sends_nothing_that_its_parent_held(transport, tmp_path):
    path = filtered(tmp_path, transport, program("short_blocks"), "forks")
    assert counts(path) == {"parent": (1, 0), "child": (1, 0)}
    assert_annotations(path, {"parent": {"parent"}, "child": {"child"}}, set())


@transports
@pytest.mark.parametrize("options, kept", [([], "long"), (["--functions"], "touch_and_sleep")])
def test_costs_of_what_is_dropped_go_to_the_block_around_it(instrumented, transport, options, kept,
                                                            tmp_path):
    path = filtered(tmp_path, [*transport, *options, "--perf-events", "page-faults"], instrumented,
                    "faults")
    row = blocks(path)[kept]
    assert row["count"] == 5
    assert 5 * PAGES <= row["costs"]["page-faults"] < 5.2 * PAGES


@transports
@pytest.mark.parametrize("options", [[], ["--min-duration", "5ms"]], ids=["all", "long"])
@pytest.mark.parametrize("name, text", [("load %s", "x" * 1000), ("a|b\n", " tm:\\ "),
                                        ("語" * 400, "|" * 900)], ids=["long", "odd", "both"])
def test_long_and_odd_names_pair_here_and_in_trace_dat(transport, options, name, text, tmp_path):
    path, _ = record(tmp_path, [*transport, *options], program("short_blocks"), "named", name, text)
    assert all(span["stack"] for span in spans(path))
    tracemark("convert", path, "-o", tmp_path / "trace.dat")
    for capture in path, tmp_path / "trace.dat":
        assert list(counts(capture).values()) == [(3, 0)]
        for span in spans(capture):
            assert span["name"].startswith(name[:160]) and name.startswith(span["name"])
            assert span["text"].startswith(text[:100]) and text.startswith(span["text"])
