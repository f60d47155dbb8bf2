"""tracemark list."""
import random
import re
from pathlib import Path

import pytest

from support.ftrace import need_ftrace, with_tracefs
from support.harness import need_program, run, tracemark

PYTHON = "/usr/bin/python3"


def listed(*args):
    return tracemark("list", *args).stdout.splitlines()


def test_events_and_tracers_are_the_kernels():
    need_ftrace()
    assert set(listed("-e")) == set(with_tracefs("cat available_events").split())
    assert listed("-t") == sorted(with_tracefs("cat available_tracers").split())
    assert listed("sched_swit*") == ["event     sched:sched_switch"]
    assert "tracer    nop" in listed("NOP")


def test_functions_and_usdt_probes_are_those_that_readelf_finds():
    readelf = need_program("readelf")
    symbols = re.findall(r" FUNC .* \d+ (\w+)$", run(readelf, "-sW", PYTHON).stdout, re.M)
    assert len(symbols) > 1000 and set(symbols) <= set(listed("-f", PYTHON))
    notes = re.findall(r"Provider: (\w+)\s+Name: (\w+)", run(readelf, "-n", PYTHON).stdout)
    assert [line.split()[0] for line in listed("--usdt", PYTHON)] == \
        sorted({f"usdt:{provider}:{name}" for provider, name in notes})
    assert re.fullmatch(r"usdt      usdt:python:gc__start  -4@\S+", *listed(PYTHON, "gc__s*"))


def test_names_are_demangled_once_each_and_harmless(tmp_path):
    source = ('namespace ui { void draw(int) {} void draw(char) {} }\n'
              'void odd() asm("\\"draw\033[2J\\""); void odd() {}')
    run(need_program("g++"), "-shared", "-xc++", "-", "-o", tmp_path / "ui.so", input=source)
    assert listed("-f", tmp_path / "ui.so", "draw") == ["draw\\x1b[2J", "ui::draw"]


@pytest.mark.parametrize("args, status, message", [
    ([PYTHON, "no_such_name"], 1, 'matches "no_such_name"'),
    (["/etc/passwd"], 1, "not an ELF program or library"),
    (["/etc/"], 1, "not a regular file"),
    (["./absent"], 1, "No such file"),
    (["--usdt"], 2, "--usdt needs a program"),
    (["-e", PYTHON], 2, "the kernel's"),
])
def test_bad_input_is_named(args, status, message):
    assert message in tracemark("list", *args, status=status).stderr


def test_a_damaged_file_gives_a_list_or_an_error(save):
    whole, choices = Path(PYTHON).read_bytes(), random.Random(1)
    notes = whole.index(b"stapsdt\0") - 12
    for start in [notes, len(whole) - 800] * 5:
        damaged = bytearray(whole)
        for _ in range(20):
            damaged[start + choices.randrange(800)] = choices.randrange(256)
        result = tracemark("list", save(bytes(damaged)), status=None)
        assert (result.returncode, bool(result.stdout)) in [(0, True), (1, False)]
