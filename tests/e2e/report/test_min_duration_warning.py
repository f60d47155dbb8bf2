"""Whatever is made of a recording with --min-duration says that its short blocks are missing."""
import pytest

from support.harness import tracemark
from support.programs import compile_program
from support.record import record
from support.reports import data_of, info

WARNING = "blocks shorter than 2.00 ms are missing"
FRAMES = r"""
#include <tracemark.h>
#include <unistd.h>

int main(void)
{
    for (int frame = 0; frame < 8; frame++) {
        TRACEMARK_BLOCK("frame");
        if (frame % 2)
            usleep(3000);
    }
}
"""


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    program = compile_program(FRAMES, tmp_path_factory.mktemp("program") / "frames")
    return {name: record(tmp_path_factory.mktemp(name), ["--fast", *options], program)[0]
            for name, options in (("long", ["--min-duration", "2ms"]), ("all", []))}


@pytest.mark.parametrize("command", [
    "report {long}", "report {long} --format json", "report {long} --format csv",
    "report {long} --view tree", "report {all} {long}", "explain {long}",
    "explain {long} --format json", "diff {long} {all}", "diff {all} {long}", "info {long}",
    "convert {long} --to callgrind -o -"])
def test_every_command_says_so(recordings, command):
    result = tracemark(*command.format(**recordings).split())
    assert WARNING in " ".join((result.stdout + result.stderr).split())


def test_the_page_says_so(recordings, tmp_path):
    tracemark("report", recordings["long"], "-o", tmp_path / "page.html")
    assert WARNING in str(data_of(tmp_path / "page.html"))


@pytest.mark.parametrize("name", ["both.tmk", "both.dat", "both.json"])
def test_it_survives_merging_and_cutting(recordings, tmp_path, name):
    tracemark("convert", recordings["long"], recordings["all"], "--since", "1ms",
              "-o", tmp_path / name)
    assert WARNING in str(info(tmp_path / name)["warnings"])
    assert not info(recordings["all"])["warnings"]
