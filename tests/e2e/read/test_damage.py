"""Each fixture cut short and with bytes flipped: partial results and a warning, or an error."""
import json
import random

import pytest

from support.harness import FIXTURES, SANITIZE, TRACEMARK, run, tracemark
from support.reports import info

# The sanitizers make each run ten times dearer.
CUTS, FLIPS = (25, 15) if SANITIZE else (200, 30)
BINARY = sorted(path.name for pattern in ("*.dat", "*.tmk") for path in FIXTURES.glob(pattern))
TEXT = sorted(path.name for path in FIXTURES.glob("*.txt"))
CONVERTED = ["as.dat", "as.tmk"]


def contents(name, tmp_path):
    if name not in CONVERTED:
        return (FIXTURES / name).read_bytes()
    tracemark("convert", FIXTURES / "gpuvis-markers.txt", "-o", tmp_path / name)
    return (tmp_path / name).read_bytes()


def seeded_places(name, data, count):
    """Half lie near the ends, since most of a trace.dat is kernel symbols."""
    rng, edge = random.Random(name), min(len(data), 50_000)
    return [rng.choice([rng.randrange(len(data)), rng.randrange(len(data)), rng.randrange(edge),
                        len(data) - 1 - rng.randrange(edge)]) for _ in range(count)]


def attempt(path, data, *command):
    """Returns the output, or None after an error, which must name the file."""
    path.write_bytes(data)
    result = run(TRACEMARK, *command, path, "--format", "json", status=None, timeout=60)
    assert result.returncode in (0, 1) and "Sanitizer" not in result.stderr, result.stderr
    if result.returncode == 0:
        return json.loads(result.stdout)
    assert path.name in result.stderr
    return None


@pytest.mark.parametrize("name", BINARY + CONVERTED)
def test_a_cut_binary_file_is_never_a_silent_success(tmp_path, name):
    data = contents(name, tmp_path)
    (tmp_path / "whole").write_bytes(data)
    whole = info(tmp_path / "whole")
    for place in seeded_places(name, data, CUTS):
        facts = attempt(tmp_path / "cut", data[:place], "info")
        if facts:
            assert facts["truncated"] and facts["events"] <= whole["events"], place
            assert any("cut" in warning for warning in facts["warnings"]), place


@pytest.mark.parametrize("name", TEXT)
def test_text_cut_inside_a_line_is_read_up_to_there(tmp_path, name):
    data = contents(name, tmp_path)[:60_000]
    for place in seeded_places(name, data, CUTS):
        facts = attempt(tmp_path / "cut", data[:place], "info")
        whole_lines = [line for line in data[:place].split(b"\n")[:-1]
                       if not line.startswith((b"#", b" => "))]
        if whole_lines:
            assert facts["events"] - len(whole_lines) in (0, 1), place


@pytest.mark.parametrize("name", BINARY + TEXT + CONVERTED)
def test_flipped_bytes_never_crash_a_report(tmp_path, name):
    """Only .tmk has checksums, so only there must every flip be noticed."""
    data = contents(name, tmp_path)
    data = data[:60_000] if name in TEXT else data
    rng = random.Random(name)
    for number, place in enumerate(seeded_places(name, data, FLIPS)):
        flipped = bytearray(data)
        flipped[place] ^= rng.randrange(1, 256)
        attempt(tmp_path / "flipped", flipped, "report", "--view",
                "blocks" if number % 5 else "events")
        if name.endswith(".tmk") and place >= 12:
            facts = attempt(tmp_path / "flipped", flipped, "info")
            assert not facts or any("flipped" in warning for warning in facts["warnings"]), place
