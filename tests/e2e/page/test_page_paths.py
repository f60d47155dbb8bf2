"""The main paths through the page, in both browsers, and the address that keeps their state."""
import re

import pytest

from support.browser import ENTER, ESCAPE
from support.page import (HOSTILE, banner_of, both_browsers, details_of, flame_boxes, shown_rows,
                          view_of)

pytestmark = pytest.mark.once


def timeline_state(browser):
    return banner_of(browser), view_of(browser), details_of(browser)


@both_browsers
def test_link_reload_and_back_return_to_a_place_on_the_timeline(browser, stalls_page):
    at_first = timeline_state(browser.open(stalls_page))
    browser.click('.group [data-frame="40"]')
    at_frame = timeline_state(browser)
    browser.click("#details .link", "loader woke it")
    browser.press("ww")
    zoomed = timeline_state(browser)
    assert zoomed[0] == "Frame 40" and zoomed[2].startswith("decode_texture")
    assert at_frame[1][0] < zoomed[1][0] < zoomed[1][1] < at_frame[1][1]

    link = browser.address(range="%d..%d" % zoomed[1])
    browser.reload()
    assert timeline_state(browser) == zoomed
    browser.back()
    assert timeline_state(browser) == at_frame
    browser.back()
    assert timeline_state(browser) == at_first and browser.is_in_sight("h1")

    assert timeline_state(browser.open(stalls_page, link)) == zoomed
    assert browser.is_in_sight("#timeline canvas")


@both_browsers
def test_tab_sort_filter_and_block_are_in_the_address(browser, stalls_page):
    browser.open(stalls_page).click("#tab-spans")
    browser.click('th[data-key="duration_ns"] button')
    browser.one("#tables [type=search]").send_keys("physics")
    slowest = shown_rows(browser)
    assert (slowest[0]["text"], round(slowest[0]["duration_ns"], -5)) == ("physics", 40_200_000)
    browser.click("#tab-threads")
    browser.click("#tab-spans")
    assert shown_rows(browser) == slowest

    browser.click("#tables td .name")
    browser.open(stalls_page, browser.address(block="physics"))
    assert browser.text("dialog h3") == "physics"
    browser.press(ESCAPE)
    assert shown_rows(browser) == slowest and browser.is_in_sight("#tab-spans")
    browser.back()
    assert browser.is_in_sight("dialog h3")


@both_browsers
def test_group_leads_to_its_frame_its_wait_and_the_flame_graph(browser, game_page):
    browser.open(game_page)
    assert browser.text("h1") == "5 of 120 frames were slow, 3 of them by far, for 5 reasons"
    assert browser.is_in_sight(".group") and \
        "waiting for a futex in fetch_assets (game.c:88)" in browser.text(".group")
    browser.click('.group [data-frame="60"]')
    browser.click("#details .link", "waiting for a futex")
    details = details_of(browser)
    assert details.startswith("blocked reason waiting for a futex in fetch_assets (game.c:88)")
    assert re.search(r"futex_wait .* fetch_assets \(game.c:88\) update \(game.c:99\) main", details)

    browser.click("#flame-slow")
    boxes = flame_boxes(browser)
    assert [box.split("+")[0] for box in boxes[:2]] == ["over the typical", "update"]
    assert "pthread_mutex_lock+45.7 ms" in boxes
    browser.click("#flame-graph button", "poll_network")
    zoomed = flame_boxes(browser)
    browser.reload()
    assert flame_boxes(browser) == zoomed != boxes


@both_browsers
def test_keys_work_after_the_menu_a_link_a_search_and_a_panel(browser, stalls_page):
    browser.open(stalls_page).click("#menu a", "Timeline")
    browser.press("nn")
    assert banner_of(browser) == "Frame 1"
    browser.press("/decode_t" + ENTER + ESCAPE + "n")
    assert banner_of(browser) == "Frame 41" and browser.text("#matches") == ""
    browser.press("p")
    browser.click("#details .name")
    browser.press("n")
    assert banner_of(browser) == "Frame 40"
    browser.click('[data-part="Slowest"] .link')
    browser.press("n")
    assert banner_of(browser) == "Frame 41"


@both_browsers
def test_theme_is_remembered(browser, stalls_page):
    def theme():
        return browser.one("html").get_attribute("data-theme")

    browser.open(stalls_page).click("#theme")
    browser.reload()
    remembered = theme()
    browser.click("#theme")
    browser.reload()
    assert (remembered, theme()) == ("dark", "light")


def test_pasted_address_is_followed_and_nonsense_in_it_is_ignored(browser, stalls_page):
    keys = "at frame item range group tab sort.blocks flame weight zoom".split()
    at_first = timeline_state(browser.open(stalls_page))
    for value in ["length", "-1", "1e999..NaN", "999.999", "%", "__proto__"]:
        browser.run("location.hash = arguments[0]", "&".join(f"{key}={value}" for key in keys))
        browser.settle()
        assert timeline_state(browser) == at_first and shown_rows(browser) and flame_boxes(browser)
    browser.run("location.hash = 'at=timeline&frame=20'")
    browser.settle()
    assert details_of(browser).startswith("physics took 40.2 ms")
    assert browser.is_in_sight("#timeline canvas")
    browser.run("location.hash = 'block=' + encodeURIComponent(arguments[0])", HOSTILE)
    browser.settle()
    assert browser.texts("dialog h3, dialog .note") == \
        [HOSTILE, "This page has no block of that name."]
