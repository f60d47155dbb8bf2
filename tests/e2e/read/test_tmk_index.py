"""A range of time reads the same with a .tmk file's index as without; see also the unit test."""
import statistics
import struct
import zlib

import pytest

from support.harness import tracemark
from support.synthetic_long import generate
from support.synthetic_tmk import chunk, varints

EVENTS, OUTLINE, INDEX = 2, 4, 5
HEADER_BYTES = 12
RANGE = ["--since", "250ms", "--until", "260ms"]


def split(data):
    chunks, at = [], HEADER_BYTES
    while at < len(data):
        kind, size = struct.unpack_from("<II", data, at)
        chunks.append((kind, data[at:at + 16 + size]))
        at += 16 + size
    return chunks


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    generate(folder / "long.dat", 540_000, period_events=20_000)
    tracemark("convert", folder / "long.dat", "-o", folder / "long.tmk")
    return (folder / "long.tmk").read_bytes()


@pytest.fixture
def read(whole, tmp_path):
    def run(chunks, *args):
        path = tmp_path / "long.tmk"
        path.write_bytes(whole[:HEADER_BYTES] + b"".join(data for _, data in chunks))
        result = tracemark(*(args or ["report", "--format", "json", *RANGE]), path, text=False)
        return result.stdout, result.stderr
    return run


def without(chunks, *kinds):
    return [(kind, data) for kind, data in chunks if kind not in kinds]


def with_index(chunks, entries):
    """One that belongs to the file, whatever it says."""
    before = chunks[:[kind for kind, _ in chunks].index(INDEX)]
    checksum = zlib.crc32(b"".join(data[:16] for _, data in before))
    return [*before, (INDEX, chunk(INDEX, struct.pack("<I", checksum) + entries)), chunks[-1]]


def damaged(chunks, kind):
    at = statistics.median_low(at for at, (each, _) in enumerate(chunks) if each == kind)
    return [*chunks[:at], (kind, chunks[at][1][:-3] + b"bad"), *chunks[at + 1:]]


@pytest.mark.once
@pytest.mark.parametrize("args", [
    ["report", "--format", "json", *RANGE],
    ["report", "--format", "json", "--since", "-5ms", "--thread", "worker 1"],
    ["report", "--view", "threads", "--format", "json", *RANGE],
    ["convert", "--to", "tmk", "-o", "-", *RANGE],
    ["convert", "--to", "chrome", "-o", "-", "--until", "5ms"],
    ["convert", "--to", "perfetto", "-o", "-", "--pid", "1001", *RANGE],
    ["info", "--format", "json"],
], ids=" ".join)
def test_the_index_changes_no_result(whole, read, args):
    chunks = split(whole)
    assert read(chunks, *args) == read(without(chunks, OUTLINE, INDEX), *args)


def test_chunks_far_from_the_range_are_not_decoded(whole, read):
    chunks = split(whole)
    kinds = [kind for kind, _ in chunks]
    only_the_first = varints(1, 2, 2) + varints(0, 0, 0) * (kinds.count(OUTLINE) - 1)
    expected = read(chunks)
    chunks[kinds.index(EVENTS)] = EVENTS, chunk(EVENTS, b"nonsense")
    assert read(with_index(chunks, only_the_first)) == expected


def test_an_index_that_does_not_fit_its_file_is_not_used(whole, read):
    chunks = split(whole)
    first = [kind for kind, _ in chunks].index(EVENTS)
    edited = chunks[:first] + chunks[first + 1:]
    assert read(edited) == read(without(edited, OUTLINE, INDEX)) != read(chunks)


def test_a_malformed_index_is_not_used(whole, read):
    chunks = split(whole)
    count = sum(kind == OUTLINE for kind, _ in chunks)
    expected = read(chunks)
    for entries in (varints(1, 2, 4), varints(1, 4, 2) * count, varints(1, 2, 4) * count,
                    varints(1, 2, 2) * (count + 1), b"\xff" * 100):
        assert read(with_index(chunks, entries)) == expected


@pytest.mark.parametrize("kind", [EVENTS, OUTLINE, INDEX])
def test_damage_far_from_the_range_is_reported(whole, read, kind):
    _, warnings = read(damaged(split(whole), kind), "report", "--until", "5ms")
    assert b"its checksum is wrong" in warnings


def test_a_truncated_file_does_without(whole, read):
    chunks = split(whole)[:-3]
    outputs = [read(each, "report", "--format", "csv", *RANGE)
               for each in (chunks, without(chunks, OUTLINE))]
    assert outputs[0][0] == outputs[1][0] and b"cut short" in outputs[0][1]
