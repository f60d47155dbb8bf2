"""Each command and option that Debian's trace-cmd tells of is taken, or gets an answer."""
import re

import pytest

from support.ftrace import has_ftrace
from support.harness import ROOT, need_program, run, tracemark

PAGE = (ROOT / "docs" / "trace-cmd.md").read_text()
SAME_NAMES = {"record", "start", "stop", "snapshot", "report", "convert", "list"}


def usage(*words):
    """As root, even "trace-cmd record -h" would mount tracefs for everybody."""
    hidden = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o ro none /sys/kernel && exec "$@"',
              "sh"] if has_ftrace() else []
    return run(*hidden, need_program("trace-cmd"), *words, "-h", status=None).stdout


def assert_answered_as_in_the_manual(word, said):
    answer = re.search(r"is trace-cmd's \w+; here: (.*)", said)
    assert answer, said
    rows = [row.split(" | ", 1) for row in PAGE.splitlines() if " | " in row]
    assert any(f"`{word}`" in left and right.replace("`", '"') == f"{answer[1]} |"
               for left, right in rows), word


def test_commands():
    commands = set(re.findall(r"^ +([a-z-]+) - ", usage(), re.M))
    assert len(commands) > 20
    for command in commands - SAME_NAMES:
        assert_answered_as_in_the_manual(command, tracemark(command, status=2).stderr)


@pytest.mark.parametrize("command", sorted(SAME_NAMES - {"list"}))
def test_options(command):
    options = set(re.findall(r"^ +(-\w|--[\w-]+)", usage(command), re.M))
    ours = set(re.findall(r"(?:^ +|, )(-\w|--[\w-]+)", tracemark(command, "--help").stdout, re.M))
    assert options - ours
    for option in options - ours:
        assert_answered_as_in_the_manual(option, tracemark(command, option, status=2).stderr)


@pytest.mark.parametrize("args, words", [
    ("record -Fk", "-k is trace-cmd's option"), ("report --verbose=3", "--verbose is trace-cmd's"),
    ("info -t", 'unknown option "-t"'), ("record -Z", 'unknown option "-Z"')])
def test_an_option_is_found_however_it_is_written_and_only_for_its_command(args, words):
    assert words in tracemark(*args.split(), status=2).stderr
