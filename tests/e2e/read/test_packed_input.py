"""Captures as they are attached to bug reports: compressed, in an archive, or both."""
import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib

import pytest

from support.harness import FIXTURES, need_program, run, tracemark
from support.reports import info

TEXT = (FIXTURES / "stalls.txt").read_bytes()
SHORT_TEXT = b"".join(TEXT.splitlines(keepends=True)[:200])
DAT = (FIXTURES / "stalls.dat").read_bytes()
CLUTTER = {"bug/README.txt": b"It stutters.\n", "bug/settings.json": b'{"vsync": true}',
           "bug/empty": b"", "bug/dmesg.gz": gzip.compress(b"[0.0] Linux version 6.1\n"),
           "__MACOSX/bug/._trace": b"\0\5\26\7" + bytes(200)}


def piped(program):
    return lambda data: run(need_program(program), "-c", input=data, text=False).stdout


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def tar_of(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def xz(data):
    return lzma.compress(data, preset=0)


def zstd(data):
    return piped("zstd")(data)


PACKINGS = {
    "gzip": gzip.compress,
    "gzip members": lambda data: gzip.compress(data[:70000]) + gzip.compress(data[70000:]),
    "zstd": zstd,
    "zstd frames": lambda data: zstd(data[:70000]) + zstd(data[70000:]),
    "pzstd": piped("pzstd"),
    "lz4": piped("lz4"),
    "xz": xz,
    "bzip2": lambda data: bz2.compress(data, 1),
    "zip": lambda data: zip_of({"trace": data}),
    "stored zip": lambda data: zip_of({"trace": data}, zipfile.ZIP_STORED),
    "tar": lambda data: tar_of({"trace": data}),
    "zip with clutter": lambda data: zip_of({"bug/": b"", **CLUTTER, "bug/träce": data}),
    "tar.gz with clutter": lambda data: gzip.compress(tar_of({"trace": data, **CLUTTER})),
    "tar.xz": lambda data: xz(tar_of({"trace": data})),
    "gzip in a zip": lambda data: zip_of({"trace.gz": gzip.compress(data),
                                          "notes.docx": zip_of(CLUTTER)}),
}


def report(path, **options):
    return tracemark("report", path, "--format", "csv", text=False, **options).stdout


def refusal(path):
    return tracemark("report", path, status=1).stderr


def is_damaged(path):
    return any("cut short or damaged" in warning for warning in info(path)["warnings"])


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("plain", [TEXT, DAT], ids=["text", "dat"])
def test_a_packed_capture_reads_like_the_plain_one(save, packing, plain):
    path = save(PACKINGS[packing](plain))
    expected = report(save(plain, "plain"))
    assert b"physics" in expected
    assert report(path) == report("-", input=path.read_bytes()) == expected
    assert not is_damaged(path)


@pytest.mark.parametrize("packing", ["gzip", "zstd", "xz", "bzip2", "zip", "tar", "tar.xz"])
def test_a_cut_file_gives_what_came_before_the_cut_and_a_warning(save, packing):
    packed = PACKINGS[packing](TEXT)
    path = save(packed[:len(packed) * 3 // 4])
    assert is_damaged(path)
    assert 0.5 < info(path)["events"] / info(FIXTURES / "stalls.txt")["events"] < 0.9


@pytest.mark.parametrize("pack", [gzip.compress, zstd], ids=["gzip", "zstd"])
@pytest.mark.parametrize("damage", [lambda data: data[:-2], lambda data: data + b"stray bytes"],
                         ids=["cut checksum", "stray bytes"])
@pytest.mark.parametrize("plain", [TEXT, SHORT_TEXT], ids=["long", "short"])
def test_damage_after_the_data_costs_no_event(save, pack, damage, plain):
    path = save(damage(pack(plain)))
    assert is_damaged(path)
    assert info(path)["events"] == info(save(plain, "plain"))["events"]


def test_a_short_gzip_file_keeps_its_events_up_to_the_cut(save):
    assert info(save(gzip.compress(TEXT[:30000])[:-50]))["events"] > 150


@pytest.mark.parametrize("pack", [lambda data: gzip.compress(data, 0), PACKINGS["stored zip"]],
                         ids=["gzip", "zip"])
def test_a_changed_byte_is_noticed(save, pack):
    assert is_damaged(save(pack(TEXT).replace(b"physics", b"psychic", 1)))


def test_compressed_atrace_in_an_archive_is_read(save):
    atrace = b"TRACE:\n" + zlib.compress(TEXT)
    assert report(save(PACKINGS["stored zip"](atrace))) == report(FIXTURES / "stalls.txt")


@pytest.mark.parametrize("pack", [zip_of, tar_of])
def test_an_archive_of_several_captures_names_them(save, pack):
    path = save(pack({"before.dat": DAT, **CLUTTER, "after.txt.gz": gzip.compress(TEXT)}))
    assert "holds 2 captures: before.dat, after.txt.gz" in refusal(path)


@pytest.mark.parametrize("packed, cause", [
    (zip_of(CLUTTER), "no trace that tracemark reads, only bug/README.txt, bug/settings.json"),
    (zip_of({}), "holds no file"),
    (zip_of({f"{n}.log": b"" for n in range(300)}), "6.log, 7.log and 292 more"),
    (zip_of({"trace": TEXT})[:40], "cut short, damaged"),
    (zip_of({"trace.gz": gzip.compress(TEXT)[:12]}), "cut short or damaged"),
    (xz(TEXT)[:40], "cut short or damaged"),
    (xz(b""), "the file is empty"),
    (xz(b"It stutters.\n" * 10), "the format is unknown"),
    (bytes(10240), "the format is unknown"),
], ids=["clutter", "empty zip", "many files", "cut zip", "cut member", "cut xz", "empty xz",
        "prose", "zeroes"])
def test_a_file_with_no_capture_says_what_it_has(save, packed, cause):
    assert cause in refusal(save(packed))


def test_an_encrypted_archive_is_refused_as_such(save):
    packed = bytearray(zip_of({"trace.dat": DAT}))
    for flags in 6, packed.rindex(b"PK\1\2") + 8:
        packed[flags] |= 1
    assert "trace.dat in the archive is encrypted" in refusal(save(bytes(packed)))


def test_an_unknown_compression_method_is_named(save):
    deflate64 = 9
    packed = bytearray(zip_of({"trace.dat": DAT}))
    packed[8] = packed[packed.rindex(b"PK\1\2") + 10] = deflate64
    assert "compression method" in refusal(save(bytes(packed)))


def test_a_capture_with_the_bytes_of_a_zip_inside_is_no_archive(save):
    path = save(SHORT_TEXT + zip_of({}) + b"\n" * 8)
    assert info(path)["events"] == info(save(SHORT_TEXT, "plain"))["events"]


def test_endless_packing_is_refused_by_its_limit(save):
    packed = TEXT[:5000]
    for _ in range(9):
        packed = zip_of({"again.zip": packed})
    assert "limit of 8 layers" in refusal(save(packed))


def test_a_packed_pipe_cannot_be_followed_live():
    result = tracemark("report", "--live", "-", input=xz(TEXT[:5000]), text=False, status=1)
    assert b"cannot be followed live" in result.stderr
