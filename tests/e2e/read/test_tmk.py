"""The .tmk format: files made here from docs/tmk.md, the committed one, and damaged ones."""
import subprocess

import pytest

from support.harness import FIXTURES, TRACEMARK, tracemark
from support.reports import blocks, info, messages, rows
from support.synthetic_tmk import (DEFINITIONS, END, EVENTS, HAS_ATTRIBUTES, HAS_BYTES, HAS_NAME,
                                   HAS_NUMBERS, HAS_VALUES, NOTE, chunk, definition, events, tmk,
                                   varints)

BEGIN_EVENT, END_EVENT, MESSAGE_EVENT = 4, 5, 12


def shape(kind, parts=HAS_NAME, rest=varints(1)):
    """Of thread 10, on no CPU."""
    return varints(kind, 0, 0, 1, 20, parts) + rest


def two_blocks(start_ns):
    """They last 30 and 50 ns."""
    return events(4, shape(BEGIN_EVENT) + shape(END_EVENT), varints(0, 0, 1, 2),
                  varints(2 * start_ns, 60, 20, 100), b"")


def two_messages(pattern, count, numbers):
    rest = varints(len(pattern)) + pattern + varints(1, count)
    return events(2, shape(MESSAGE_EVENT, HAS_BYTES | HAS_NUMBERS, rest), varints(0, 1),
                  varints(4000, 20), b"", numbers)


def save(tmp_path, contents):
    (tmp_path / "t.tmk").write_bytes(contents)
    return tmp_path / "t.tmk"


def test_a_file_made_from_the_specification_is_read(tmp_path):
    path = save(tmp_path, tmk(two_blocks(1000), two_blocks(2000), chunk(END)))
    assert (blocks(path)["work"]["count"], blocks(path)["work"]["total_ns"]) == (4, 160)
    assert (info(path)["first_ns"], info(path)["warnings"]) == (1000, [])


def test_numbers_take_the_places_of_the_first_nuls(tmp_path):
    path = save(tmp_path, tmk(two_messages(b"job \0 of \0\0", 2, varints(14, 1, 2, 202)),
                              chunk(END)))
    assert messages(path) == ["job 7 of -1\0", "job 8 of 100\0"]


@pytest.mark.parametrize("since_minor, warnings", [(1, []), (900, ["work"])])
def test_a_note_for_older_readers_is_shown_only_by_those(tmp_path, since_minor, warnings):
    note = chunk(DEFINITIONS, definition(NOTE, varints(1, 1, since_minor)))
    assert info(save(tmp_path, tmk(note, two_blocks(1000), chunk(END))))["warnings"] == warnings


def test_the_committed_file_of_version_1_gives_its_figures():
    path = FIXTURES / "version-1.tmk"
    mesh = blocks(path)["mesh %d"]
    assert (mesh["count"], mesh["incomplete"], mesh["complete_ns"]) == (1, 1, 9000)
    assert (mesh["file"], mesh["line"]) == ("game.c", 12)
    assert {name: mesh["costs"][name] for name in ("Ir", "D1mr", "Sum")} == \
        {"Ir": 1000, "D1mr": 10, "Sum": 1020}
    assert [row["duration_ns"] for row in rows(path, "frames")] == [21000]
    assert "sample: caller: because" in tracemark("report", path, "--view", "events").stdout
    assert (info(path)["lost_events"], info(path)["clock"]) == (5, "mono")


def test_what_a_later_minor_version_adds_is_skipped(tmp_path):
    later_part = 1 << 9
    begin = shape(BEGIN_EVENT, HAS_ATTRIBUTES | HAS_VALUES | HAS_NAME | later_part,
                  varints(3, 0, 0, 99) + varints(2) + varints(1) + varints(3) + b"new")
    unknown = shape(77, HAS_VALUES, varints(1))
    path = save(tmp_path, tmk(
        chunk(99, b"a new kind of chunk"),
        events(3, begin + unknown + shape(END_EVENT), varints(0, 0, 0), varints(2000, 20, 40),
               varints(0, 1234, 5678), b"", b"a new column"),
        chunk(END), minor=7, definitions=definition(200, b"a new definition")))
    assert blocks(path)["work"]["complete_ns"] == 30
    facts = info(path)
    assert not facts["truncated"] and "newer tracemark" in facts["warnings"][0]


def test_a_later_major_version_asks_for_an_update(tmp_path):
    result = tracemark("report", save(tmp_path, tmk(major=2)), status=1)
    assert "t.tmk" in result.stderr
    assert "written by a newer tracemark; please update" in result.stderr


@pytest.mark.parametrize("tail, cause", [
    (b"", "cut short"),
    (two_blocks(2000)[:-1], "cut short"),
    (two_blocks(2000)[:-1] + b"\x01" + chunk(END), "checksum"),
    (chunk(EVENTS, b"x", plain_size=300 << 20), "limit of 256 MiB"),
    (chunk(EVENTS, b"not zstd", plain_size=100), "malformed"),
    (events(1, shape(BEGIN_EVENT, rest=varints(9)), b"\0", b"\0", b""), "malformed"),
    (events(1, b"", varints(5), b"\0", b""), "malformed"),
    (events(1, shape(BEGIN_EVENT), b"\0", varints(1 << 63), b""), "malformed"),
    (two_messages(b"\0", 1, b""), "malformed"),
    (two_messages(b"\0" * 9, 9, bytes(18)), "malformed"),
    (two_messages(b"\0" * 1005, 1, bytes(2)), "malformed"),
    (chunk(END) + b"more", "follows its end"),
], ids=["no-end", "cut", "flipped", "huge", "not-zstd", "no-such-name", "no-such-shape",
        "wild-time", "no-numbers", "too-many-numbers", "long-pattern", "trailing"])
def test_damage_leaves_the_chunks_before_it(tmp_path, tail, cause):
    path = save(tmp_path, tmk(two_blocks(1000)) + tail)
    facts = info(path)
    assert (facts["events"], facts["truncated"]) == (4, True)
    assert "t.tmk" in facts["warnings"][0] and cause in facts["warnings"][0]


def test_a_copy_of_a_cut_file_still_says_so(tmp_path):
    tracemark("convert", save(tmp_path, tmk(two_blocks(1000))), "-o", tmp_path / "copy.tmk")
    facts = info(tmp_path / "copy.tmk")
    assert facts["truncated"] and "cut short" in facts["warnings"][0]


def test_a_live_report_shows_a_chunk_before_the_pipe_closes():
    with subprocess.Popen([TRACEMARK, "report", "--live", "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as report:
        report.stdin.write(tmk(two_blocks(1000), two_blocks(10**10)))
        report.stdin.flush()
        assert any(line.startswith(b"work") for line in iter(report.stdout.readline, b""))
        report.communicate(chunk(END), timeout=60)
    assert report.returncode == 0
