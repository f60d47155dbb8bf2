"""Follows docs/tutorial.md: makes its edits, runs its commands, and checks what it concludes.

A busy machine adds slow frames and causes of its own, so the test looks for the tutorial's
cause among the others, and compares none of the times shown.
"""
import re

import pytest

from support.console import code_blocks, commands_in, imitate_source_tree, run_commands
from support.ftrace import need_ftrace
from support.harness import ROOT, tracemark_json

TUTORIAL = ROOT / "docs" / "tutorial.md"
FRAMES = 240
FRAMES_THAT_SAVE = range(9, FRAMES, 20)


def apply_diff(source, diff):
    """Each hunk is found by its text, and must fit in one place only."""
    text = source.read_text()
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old = "".join(line[1:] for line in lines if line[0] != "+")
        new = "".join(line[1:] for line in lines if line[0] != "-")
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    source.write_text(text)


def follow(folder):
    """Returns the tutorial's commands, each with what it printed."""
    transcript = []
    imitate_source_tree(folder)
    for kind, text in code_blocks(TUTORIAL):
        assert kind in ("diff", "console")
        if kind == "diff":
            apply_diff(folder / "fountain.c", text)
        else:
            transcript += zip(commands_in(text), run_commands(commands_in(text), folder))
    return transcript


def step_of(transcript, part_of_command):
    [step] = [step for step in transcript if part_of_command in step[0].line]
    return step


def shown_for(transcript, part_of_command):
    return step_of(transcript, part_of_command)[0].shown


def assert_says(transcript, part_of_command, pattern):
    """Both on the page and in this run."""
    command, printed = step_of(transcript, part_of_command)
    assert re.search(pattern, command.shown, re.M), command.line
    assert re.search(pattern, printed, re.M), f"{command.line}\n{printed}"


def lines_blamed_for_running(capture):
    """Of each frame that saves, the line of the largest cause in which the thread was running."""
    frames = tracemark_json("explain", capture, "--top", FRAMES)["frames"]
    causes = {frame["index"]: frame["causes"] for frame in frames}
    return {next((cause["function"], cause["line"]) for cause in causes[index]
                 if cause["kind"] == "code")
            for index in FRAMES_THAT_SAVE}


@pytest.mark.once
def test_the_tutorial_finds_the_stutter_and_fixes_it(tmp_path):
    need_ftrace()
    transcript = follow(tmp_path)

    assert "from format_drops (fountain.c:87)" in shown_for(transcript, "explain --top")
    assert lines_blamed_for_running(tmp_path / "trace.tmk") == {("format_drops", 87)}
    assert_says(transcript, "--view tree", r"^autosave +12 .*\n  format_drops +12 ")
    assert_says(transcript, "diff before.tmk", r"^format_drops +faster ")
    assert_says(transcript, "before.tmk --budget", r"budget missed.*\nexit 3")
    # Whether the fixed program keeps a limit in milliseconds is up to the machine.
    assert_says(transcript, "after.tmk --budget", r'budget (met|missed).* of "autosave" is ')
