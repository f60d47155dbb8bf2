"""Formats that tracemark knows and does not read are named, with what to do instead."""
import gzip
import shutil

import pytest

from support.harness import tracemark

CTF_PACKET = bytes.fromhex("571dd175") + bytes(40)
UFTRACE_INFO = b"Ftrace!\0\4\0\0\0" + bytes(28)


def refusal(path):
    return tracemark("report", path, status=1).stderr


@pytest.mark.parametrize("start, name, advice", [
    (bytes.fromhex("c11ffcc1"), "CTF", "babeltrace2"),
    (bytes.fromhex("c1fc1fc1"), "CTF", "babeltrace2"),
    (CTF_PACKET, "CTF", "babeltrace2"),
    (b"/* CTF 1.8 */\n", "CTF", "babeltrace2"),
    (b'\x1e{\n  "type": "preamble",\n  "version": 2\n}\n', "CTF", "babeltrace2"),
    (b"tr\xfdP\1\4", "Tracy", "open it in Tracy"),
    (b"tlZ\4", "Tracy", "open it in Tracy"),
    (b"tZst", "Tracy", "open it in Tracy"),
    (b"go 1.19 trace\0\0\0", "Go execution trace", "go tool trace"),
    (b"SIMPLEPERF\1\0", "simpleperf", "report_sample.py"),
    (UFTRACE_INFO, "uftrace", "uftrace dump --chrome"),
    (b"\x7fELF", "a program", "tracemark record"),
    ("# tracer: nop\n".encode("utf-16"), "UTF-16", "iconv"),
])
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_a_file_is_named_by_its_first_bytes(save, pack, start, name, advice):
    message, hint = refusal(save(pack(start + bytes(range(100))))).splitlines()
    assert name in message and advice in hint


def test_a_go_module_is_no_go_trace(save):
    assert "the format is unknown" in refusal(save("go 1.22\n"))


@pytest.mark.parametrize("inside, content, name, advice", [
    ("info", UFTRACE_INFO, "uftrace", "uftrace dump --chrome"),
    ("kernel/metadata", CTF_PACKET, "CTF", "babeltrace2"),
    ("ust/uid/1000/64-bit/metadata", CTF_PACKET, "CTF", "babeltrace2"),
], ids=["uftrace", "LTTng kernel", "LTTng user"])
def test_a_folder_is_named_and_so_is_its_archive(tmp_path, inside, content, name, advice):
    folder = tmp_path / "session"
    (folder / inside).parent.mkdir(parents=True)
    (folder / inside).write_bytes(content)
    for path in folder, shutil.make_archive(tmp_path / "packed", "gztar", folder):
        message, hint = refusal(path).splitlines()
        assert name in message.split(": ")[-1] and advice in hint


def test_any_other_folder_is_called_one(tmp_path):
    (tmp_path / "info").write_text("It stutters.\n")
    assert "it is a folder" in refusal(tmp_path)
