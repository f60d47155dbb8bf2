"""The page's costly source lines, whose code is embedded only on request."""
import pytest

from support.harness import tracemark
from support.page import GAME, HOSTILE, write_page
from support.reports import data_of
from support.synthetic_stacks import StackTrace, libc

SOURCE = "".join(f"step_{number}({HOSTILE * (number == 12)});\r\n" for number in range(1, 41))


@pytest.fixture
def capture(tmp_path):
    """Of the misses, 70% are on line 12 of a file, 20% in a missing file, and 10% on no line."""
    (tmp_path / "game.c").write_text("\ufeff" + SOURCE)
    trace = StackTrace()
    main = trace.thread(1, "main")
    with main.block("physics"):
        main.spend(("walk", str(tmp_path / "game.c"), 12, "game"), Ir=0, D1mr=7000, DLmr=0)
        main.spend(("fill", str(tmp_path / "gone.c"), 30, "game"), Ir=0, D1mr=2000, DLmr=0)
        main.spend(libc("memset"), Ir=0, D1mr=1000, DLmr=0)
    return trace.save(tmp_path / "game.tmk")


def excerpts_of(page):
    return [(excerpt["warning"], [line.get("number") for line in excerpt["lines"]])
            for excerpt in data_of(page)["lines"]["excerpts"]]


def test_source_is_embedded_only_on_request(capture, tmp_path):
    page = write_page(tmp_path, "report", capture)
    assert "step_1" not in page.read_text()
    assert excerpts_of(page) == [(None, [12]), (None, [30]), (None, [None])]

    page = write_page(tmp_path, "report", capture, "--embed-source")
    assert "step_15" in page.read_text() and "step_16" not in page.read_text()
    assert excerpts_of(page) == [(None, [*range(9, 16)]), ("is missing", [30]), (None, [None])]


def test_source_that_has_moved_is_found(capture, tmp_path):
    (tmp_path / "moved").mkdir()
    (tmp_path / "game.c").rename(tmp_path / "moved" / "game.c")
    page = write_page(tmp_path, "report", capture, "--embed-source", "--source-dir",
                      tmp_path / "moved")
    assert excerpts_of(page)[0] == (None, [*range(9, 16)])


def test_selection_without_lines_still_gives_a_page(capture, tmp_path):
    assert "lines" not in data_of(write_page(tmp_path, "report", capture, "--block", "other"))


@pytest.mark.parametrize("options, complaint", [
    (["--embed-source"], "only the HTML report takes --embed-source"),
    (["--over", "5ms"], "only the HTML report takes --over"),
    (["--format", "html", "--over", "soon"], "--over takes a time"),
    (["--format", "html", "--source-dir", "."], "needs --embed-source"),
    (["--format", "html", "--embed-source", "--source-dir", "/no/such"], "No such file")])
def test_options_of_the_page_are_checked(options, complaint):
    assert complaint in tracemark("report", GAME, *options, status=2).stderr


@pytest.mark.once
def test_costliest_line_leads_and_its_code_stays_text(browser, capture, tmp_path):
    browser.open(write_page(tmp_path, "report", capture, "--embed-source"), "tab=lines", width=400)
    assert browser.text("h1") == "walk (game.c:12) has 70.0% of the cycle estimate"
    assert browser.texts(".costly code") == \
        [f"step_12({HOSTILE});", "fill (gone.c:30)", "memset (libc.so.6)"]
    assert browser.texts("#source-lines .warning") == [f"{tmp_path}/gone.c is missing"]
    assert "game.c:12" in browser.texts("#tables tbody tr")[0]
    assert not browser.all("img")
    assert browser.run("return document.documentElement.scrollWidth") <= 400


@pytest.mark.once
def test_sampled_lines_have_a_part_of_their_own_below_the_frames(browser, game_page):
    browser.open(game_page).click("#menu a", "Source lines")
    assert browser.is_in_sight("#source-lines .costly")
    assert browser.text("#source-lines th.text") == "draw (game.c:110), in mesh %s"
    assert "--embed-source" in browser.text("#lines .note")
