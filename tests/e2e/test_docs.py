"""The commands in the manual work, and its links lead somewhere."""
import os
import re

import pytest

from support.harness import BUILD, ROOT, need, run, tracemark

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = re.findall(r"^  (\w+)  +\w", tracemark("--help").stdout, re.M)


def commands_of(page):
    """The lines after "$ " in the page's console blocks, with their continuation lines."""
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S)
    return re.findall(r"^\$ ((?:.*\\\n)*.*)", "".join(blocks), re.M)


@pytest.mark.once
@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)],
                         ids=lambda page: page.name)
def test_the_commands_on_a_page_succeed(page, tmp_path):
    need(os.geteuid() == 0, "the manual's commands record as root")
    (tmp_path / "build").symlink_to(BUILD)
    for folder in ("examples", "include", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    run("bash", "-exc", "\n".join(commands_of(page)), cwd=tmp_path,
        env={"PATH": f"{BUILD}:{os.environ['PATH']}"})


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example_and_fits_a_terminal(command):
    usage, example = tracemark(command, "--help").stdout.split("\nExample:\n")
    assert f"tracemark {command}" in example
    assert max(map(len, usage.splitlines())) <= 80
