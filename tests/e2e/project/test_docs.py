"""The commands in the manual work and print what it shows, and its links lead somewhere.

Every command in a console block is run. If the block names a file of tests/fixtures, its output
is the same everywhere, and must be what the page shows for a terminal of 90 columns. There, a
line of "..." stands for lines that are left out, and a command shown without output is only run.
"""
import os
import re

import pytest

from support.console import code_blocks, commands_in, elide_like, imitate_source_tree, run_commands
from support.harness import FIXTURES, ROOT, need, tracemark

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = re.findall(r"^  (\w+)  +\w", tracemark("--help").stdout, re.M)
FIXTURE_NAMES = [path.name for path in FIXTURES.iterdir() if path.is_file()]


def reads_a_fixture(commands):
    return any(name in command.line for command in commands for name in FIXTURE_NAMES)


def pages_with_commands(on_fixtures):
    """Parameters: the commands of each page that has some. test_tutorial.py runs the tutorial's."""
    for page in PAGES:
        blocks = [commands_in(text) for kind, text in code_blocks(page) if kind == "console"]
        commands = [command for block in blocks if reads_a_fixture(block) == on_fixtures
                    for command in block]
        if commands and page.name != "tutorial.md":
            yield pytest.param(commands, id=page.name)


@pytest.mark.once
@pytest.mark.parametrize("commands", pages_with_commands(on_fixtures=False))
def test_commands_that_record_succeed(commands, tmp_path):
    need(os.geteuid() == 0, "the manual's commands record as root")
    imitate_source_tree(tmp_path)
    run_commands(commands, tmp_path)


@pytest.mark.parametrize("commands", pages_with_commands(on_fixtures=True))
def test_commands_on_fixtures_print_what_is_shown(commands, tmp_path):
    imitate_source_tree(tmp_path)
    for command, printed in zip(commands, run_commands(commands, tmp_path)):
        if command.shown:
            assert elide_like(command.shown, printed) == command.shown, command.line


def test_the_readmes_first_screen_is_among_those_compared():
    kind, text = code_blocks(README)[0]
    assert kind == "console" and reads_a_fixture(commands_in(text))
    assert all(command.shown for command in commands_in(text))


@pytest.mark.parametrize("shown, matches", [
    ("a\nb\nc\n", True), ("a\n...\n", True), ("...\nc\n", True), ("a\n  ...\nc\n", True),
    ("a\nb\n", False), ("a\n...\nb\nc\n", False), ("a\n...\nd\n", False), ("a\n.\nc\n", False)])
def test_an_ellipsis_stands_for_one_or_more_whole_lines(shown, matches):
    assert (elide_like(shown, "a\nb\nc\n") == shown) == matches


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = README.read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example_and_fits_a_terminal(command):
    usage, example = tracemark(command, "--help").stdout.split("\nExample:\n")
    assert f"tracemark {command}" in example
    assert max(map(len, usage.splitlines())) <= 80
