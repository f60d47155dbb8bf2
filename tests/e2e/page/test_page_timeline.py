"""Where the page's links lead, and what its timeline and its tables do."""
import shlex

import pytest

from support.browser import ENTER
from support.page import STALLS, banner_of, details_of, shown_rows, view_of, write_page
from support.reports import data_of, rows
from support.synthetic import MS, START, US, TextTrace

pytestmark = pytest.mark.once


@pytest.mark.parametrize("frame, link, target", [
    (60, "a job on gfx", "job from draw took 40.4 ms"),
    (80, "hog had the CPU", "hog took 40.9 ms"),
    (40, "loader woke it", "decode_texture took")])
def test_link_leads_to_what_the_verdict_names(browser, stalls_page, frame, link, target):
    browser.open(stalls_page, f"frame={frame}").click("#details .link", link)
    assert details_of(browser).startswith(target) and banner_of(browser) == f"Frame {frame}"


def test_banner_and_next_frame_follow_the_view(browser, stalls_page):
    browser.open(stalls_page, "frame=40&tab=spans&sort.spans=-duration_ns&filter.spans=physics")
    browser.click("#tables td.time .link")
    assert banner_of(browser) == "Frame 20" and details_of(browser).startswith("physics took 40.2")
    browser.press("n")
    assert banner_of(browser) == "Frame 21"
    browser.press("/frame 100" + ENTER)
    assert banner_of(browser) == "Frame 100"

    browser.one("#timeline canvas").send_keys("f" + "a" * 12)
    start, end = view_of(browser)
    _, frame_start, duration = data_of(stalls_page)["frames"]["points"][int(banner_of(browser)[6:])]
    assert banner_of(browser) != "Frame 100"
    assert start < frame_start + duration and frame_start < end


def test_time_of_a_job_or_a_message_selects_it(browser, stalls_page, game_page):
    job = max(rows(STALLS, "gpu-jobs"), key=lambda row: row["duration_ns"] or 0)
    browser.open(stalls_page, "tab=gpu-jobs&sort.gpu-jobs=-duration_ns")
    browser.click("#tables td.time .link")
    start, end = (time + data_of(stalls_page)["origin_ns"] for time in view_of(browser))
    assert details_of(browser).startswith("job from draw took 40.4 ms")
    assert start < job["submit_ns"] < job["done_ns"] < end
    assert browser.is_in_sight("#timeline canvas")

    [message] = shown_rows(browser.open(game_page, "tab=messages"))
    browser.click("#tables td.time .link")
    assert browser.text("#details h3") == message["text"]


def test_ruler_labels_stay_apart_at_the_deepest_zoom(browser, stalls_page):
    browser.open(stalls_page, "at=timeline&range=999000000..999000150")
    browser.run("""
        const pen = document.querySelector("#timeline canvas").getContext("2d");
        window.labels = [];
        pen.fillText = (text, x, y) => y < 20 && labels.push([x, x + pen.measureText(text).width]);
    """)
    browser.press("w")
    labels = browser.run("return labels")
    assert len(labels) > 3
    assert min(start - end for (_, end), (start, _) in zip(labels, labels[1:])) > 8


def test_filter_finds_ids_numbers_and_files_or_says_that_nothing_matches(browser, game_page):
    def found(view, text, key):
        browser.run("location.hash = arguments[0]", f"tab={view}&filter.{view}={text}")
        browser.settle()
        return [row[key] for row in shown_rows(browser)]

    browser.open(game_page)
    assert found("threads", "141", "name") == ["loader"]
    assert found("frames", "117", "index") == [117]
    assert found("blocks", "game.c:81", "name") == ["fetch_assets"]
    assert found("tree", "find_paths", "name") == ["update", "find_paths"]
    assert found("blocks", "no such", "name") == []
    assert browser.text(".table-footer").startswith("No matches")


def test_sorted_tree_keeps_its_shape_and_a_third_click_undoes_the_sort(browser, game_page):
    def paths():
        found = []
        for name, depth in browser.run("""return [...document.querySelectorAll("td.label")]
                .map((td) => [td.textContent, td.style.getPropertyValue("--depth")])"""):
            found.append((found[-1] if found else ())[:int(depth)] + (name,))
        return found

    browser.open(game_page, "tab=tree")
    at_first = paths()
    browser.click('th[data-key="name"] button')
    assert paths() == sorted(at_first) != at_first and max(map(len, at_first)) > 1
    browser.click('th[data-key="name"] button')
    browser.click('th[data-key="name"] button')
    assert paths() == at_first


def test_names_stay_in_view_beside_a_far_column(browser, stalls_page):
    browser.open(stalls_page, "columns.blocks=all", width=500)
    browser.click('th[data-key="unknown_ns"] button')
    assert browser.run("return document.querySelector('.grid').scrollLeft") > 500
    assert browser.is_in_sight("td.label .name") and browser.is_in_sight("th[aria-sort]")


def test_what_is_left_out_of_many_names_is_said(browser, tmp_path):
    trace = TextTrace({1: "main"})
    trace.begin(START, 1, "outer")
    for i in range(2100):
        trace.block(START + i * MS + 1, START + i * MS + (2200 - i) * US // 10, 1, f"name {i}")
    trace.end(START + 2100 * MS, 1)
    page = write_page(tmp_path, "report", trace.save(tmp_path / "names.txt"))

    browser.open(page, "search=name 2099&filter.blocks=name 2099")
    assert "No matches" in browser.text(".table-footer") and \
        "of 2,101 rows" in browser.text(".table-footer")
    browser.one("#search").send_keys(ENTER)
    browser.click("#details .name")
    assert [note.split(" were left out")[0] for note in browser.texts("dialog .note")] == \
        ["Its figures", "Its callers and callees", "Its spans"]
    browser.run("location.hash = 'block=name 1500'")
    browser.settle()
    assert len(browser.texts("dialog .note")) == 1 and browser.all('[data-part="Slowest"]')
    browser.run("location.hash = arguments[0]", "block=it's; ls")
    browser.settle()
    assert shlex.split(browser.texts("dialog .note")[0].split("“")[1].split("”")[0]) == \
        ["tracemark", "report", "--name", "it's; ls"]
