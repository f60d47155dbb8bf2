"""The console blocks of the manual: their commands, the output that they show, and running them."""
import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from support.harness import BUILD, ROOT, run
from support.programs import PLAIN_LIBRARY

ELLIPSIS = "..."
TERMINAL_WIDTH = 90


class Command(NamedTuple):
    line: str
    shown: str


def code_blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)


def commands_in(block):
    """Each line after "$ ", with its continuation lines, and the lines up to the next."""
    return [Command(*found) for found in
            re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M)]


def imitate_source_tree(folder):
    """Lets commands that are written for the top of a built tree run in another folder."""
    for name in ("examples", "include", "tests"):
        (folder / name).symlink_to(ROOT / name)
    (folder / "build").mkdir()
    # The manual's cc commands pass no sanitizer's flags.
    for target in (BUILD / "tracemark", BUILD / "examples", PLAIN_LIBRARY.path):
        (folder / "build" / target.name).symlink_to(target)


def run_commands(commands, folder):
    """Runs them in one shell, which has root already. Returns what each would put on a terminal."""
    with tempfile.TemporaryDirectory() as name:
        outputs = [Path(name, str(number)) for number in range(len(commands))]
        script = ['sudo() { "$@"; }'] + [f"{{ {command.line}\n}} >{output} 2>&1"
                                         for command, output in zip(commands, outputs)]
        result = run("bash", "-ec", "\n".join(script), cwd=folder, status=None,
                     env={"PATH": f"{BUILD}:{os.environ['PATH']}", "COLUMNS": str(TERMINAL_WIDTH)})
        printed = [output.read_text(errors="replace") for output in outputs if output.exists()]
    assert result.returncode == 0, \
        f"{commands[len(printed) - 1].line} failed:\n{''.join(printed[-1:])}{result.stderr}"
    return printed


def elide_like(shown, printed):
    """printed, less the lines that an ELLIPSIS in shown stands for, if it is the same otherwise."""
    pattern = "".join(r"(?:.*\n)+" if line.strip() == ELLIPSIS else re.escape(line)
                      for line in shown.splitlines(keepends=True))
    return shown if re.fullmatch(pattern, printed) else printed
