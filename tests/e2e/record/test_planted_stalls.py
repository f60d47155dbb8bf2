"""Each kind of stall is planted in a real program, and has to get its reason and its line."""
import os

import pytest

from support import planted
from support.ftrace import need_ftrace
from support.guest import need_guest
from support.harness import need, run

pytestmark = pytest.mark.alone

# Long enough to stand out on a busy machine.
STALL_MS = 150


def stalls_on(where):
    return [pytest.param(stall, id=stall.name) for stall in planted.STALLS if stall.where == where]


@pytest.mark.parametrize("stall", stalls_on("host"))
def test_a_stall_gets_its_reason_and_its_line(stall, tmp_path):
    need_ftrace()
    need(os.geteuid() == 0, "the kernel's frames of stacks need root")
    file_system = run("stat", "-f", "-c", "%T", tmp_path).stdout.strip()
    need(stall.kind != "io" or file_system != "tmpfs", "the temporary folder is not on a disk")
    case = planted.Case(stall, 0, tmp_path)
    case.ms = STALL_MS
    case.record()
    assert case.verdict() == case.expected()


@pytest.mark.once
@pytest.mark.parametrize("series", ["6.1", "6.12"])
def test_stalls_of_the_whole_system_get_their_reasons_in_a_guest(series, tmp_path):
    need_guest(series)
    cases = [planted.Case(stall, 0, tmp_path) for stall in planted.STALLS
             if stall.where == "guest"]
    planted.record_in_guest(cases, series, tmp_path)
    assert ({case.name: case.verdict() for case in cases}
            == {case.name: case.expected() for case in cases})
