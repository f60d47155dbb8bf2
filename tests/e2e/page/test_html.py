"""The HTML report: its data as written, and the page as headless Chromium shows it."""
import random
import re

import pytest

from support.browser import CONTROL, ENTER
from support.harness import FIXTURES, corpus, corpus_names, tracemark_json
from support.page import (HOSTILE, STALLS, flame_boxes, frames_trace, shown_rows, view_of,
                          write_page)
from support.record import detailed_recording
from support.reports import data_of, rows
from support.synthetic import MS, START, TextTrace
from support.synthetic_stacks import AWKWARD, StackTrace, game, with_awkward_names, without_markers

in_browser = pytest.mark.once


def test_embedded_tables_and_verdicts_are_the_json_reports(stalls_page):
    data = data_of(stalls_page)
    reports = {table["report"]["view"]: table["report"] for table in data["tables"]}
    assert {"blocks", "frames", "tree", "callers", "threads", "gpu", "gpu-jobs"} < set(reports)
    for view, report in reports.items():
        assert report["rows"] == rows(STALLS, view)
    assert data["explanation"]["frames"][:5] == tracemark_json("explain", STALLS)["frames"][:5]
    assert data["timeline"]["resolution_ns"] == 0


@pytest.mark.parametrize("name", corpus_names("trace-dat/arm64", "trace-dat/i915", "callgrind/",
                                              "ftrace-text/i915", "android-method/basic",
                                              "chrome-json/simple"))
def test_public_capture_gives_well_formed_data(tmp_path, name):
    data = data_of(write_page(tmp_path, "report", corpus(name)))
    assert data["captures"][0]["name"] == str(corpus(name))
    assert ("timeline" in data) != name.startswith("callgrind/")


def test_narrowed_report_has_only_that_frame_on_its_timeline(tmp_path):
    data = data_of(write_page(tmp_path, "report", STALLS, "--frame", "40"))
    assert [point[0] for point in data["frames"]["points"]] == [40]
    strings = data["timeline"]["strings"]
    names = [strings.get(str(item[2])) for lane in data["timeline"]["lanes"]
             if lane["type"] == "slices" for item in lane["items"]]
    assert names.count("physics") == names.count("decode_texture") == 1


def test_grouping_has_no_effect(stalls_page, tmp_path):
    page = write_page(tmp_path, "report", STALLS, "--group-by", "thread")
    assert data_of(page) == data_of(stalls_page)


def test_flame_graph_of_too_many_paths_keeps_the_heavy_ones_however_deep(tmp_path):
    trace = StackTrace()
    main = trace.thread(1, "main")
    with main.block("work"):
        for i in range(700):
            main.run(1, f"rare {i}", *(f"below {depth}" for depth in range(20)))
        main.run(100, *(f"heavy {depth}" for depth in range(40)))
    flame = data_of(write_page(tmp_path, "report", trace.save(tmp_path / "wide.tmk")))["flame"]
    times = {node[1]: node[3][0] / MS for node in flame["nodes"]}
    assert (times["work"], times["heavy 39"]) == (800, 100)
    assert "rare 0" not in times and 1 / 800 < flame["min_share"] < 2 / 800


def test_flame_graph_of_a_simulated_run_does_not_begin_with_time(stalls_page, tmp_path):
    trace = StackTrace()
    trace.meta("distorted", "it ran under valgrind")
    main = trace.thread(1, "main")
    with main.block("work"):
        main.count(Ir=100, D1mr=10, DLmr=1)
    page = write_page(tmp_path, "report", trace.save(tmp_path / "sim.tmk"))
    assert [data_of(each)["flame"]["first_weight"] for each in [page, stalls_page]] == \
        ["CEst", "time"]


def test_table_with_long_rows_is_cut_and_counts_what_it_left_out(tmp_path):
    trace = TextTrace({1: "main"})
    for i in range(1500):
        trace.block(START + 10 * i, START + 10 * i + 5, 1, f"{i} {'x' * 900}")
    data = data_of(write_page(tmp_path, "report", trace.save(tmp_path / "long.txt")))
    report = next(each["report"] for each in data["tables"] if each["report"]["view"] == "blocks")
    assert len(report["rows"]) < 1500 == len(report["rows"]) + report["omitted_rows"]


@in_browser
def test_click_on_the_slowest_frame_shows_its_cause(browser, stalls_page):
    browser.open(stalls_page)
    assert re.match(r"\d+ of 120 frames were slow, 5 of them by far", browser.text("h1"))
    assert len([flag for flag in browser.all(".flag") if flag.is_displayed()]) == 5
    first = browser.one(".group")
    assert "Frame 40" in first.text and first.rect["y"] + first.rect["height"] < 800

    # On the bar itself, under its label.
    flag = browser.one('.flag[data-frame="40"]')
    browser.mouse().move_to_element_with_offset(flag, 0, 60).click().perform()
    verdict = browser.text("#frame-verdict")
    assert all(words in verdict for words in ["Frame 40", "fetch_assets", "decode_texture"])
    details = browser.text("#details")
    assert details.startswith("fetch_assets") and "loader woke it after 39.8 ms" in details
    frame = next(point for point in data_of(stalls_page)["frames"]["points"] if point[0] == 40)
    start, end = view_of(browser)
    assert start < frame[1] and frame[1] + frame[2] < end < start + 2 * frame[2]


@in_browser
def test_gpu_wait_leads_to_its_job_and_that_to_its_block(browser, stalls_page):
    browser.open(stalls_page).click('.group [data-frame="60"]')
    browser.click("#details .link", "a job on gfx")
    assert browser.text("#details h3") == "job from draw"
    browser.click("#details .link", "submitted by render")
    assert browser.text("#details h3") == "draw"
    assert "40.4 ms GPU job on gfx" in browser.text("#details")


@in_browser
def test_timeline_moves_by_keyboard_and_mouse_and_searches(browser, stalls_page):
    browser.open(stalls_page).click('.group [data-frame="40"]')
    canvas = browser.one("#timeline canvas")
    canvas.send_keys("n")
    assert "Frame 41" in browser.text("#frame-verdict")
    browser.click("#previous-frame")
    assert "Frame 40" in browser.text("#frame-verdict")

    start, end = view_of(browser)
    canvas.send_keys("w")
    closer = view_of(browser)
    assert start < closer[0] < closer[1] < end
    canvas.send_keys("d")
    later = view_of(browser)
    assert later[0] > closer[0]
    browser.mouse().click_and_hold(canvas).move_by_offset(200, 0).release().perform()
    dragged = view_of(browser)
    assert dragged[0] < later[0]
    browser.mouse().key_down(CONTROL).perform()
    browser.wheel(canvas, -200)
    browser.mouse().key_up(CONTROL).perform()
    start, end = view_of(browser)
    assert end - start < dragged[1] - dragged[0]

    browser.one("#search").send_keys("decode_t" + ENTER)
    assert browser.text("#matches") == "1 of 1"
    assert browser.text("#details h3") == "decode_texture"


@in_browser
def test_tables_equal_the_json_report_and_sort(browser, stalls_page):
    browser.open(stalls_page)
    for view in ["threads", "tree", "frames", "gpu", "blocks"]:
        browser.click(f"#tab-{view}")
        browser.click(".all-columns")
        if browser.all(".more-rows"):
            browser.click(".more-rows")
        assert shown_rows(browser) == [
            {key: value for key, value in row.items() if "costs" not in key}
            for row in rows(STALLS, view)]

    assert browser.text("#tables tbody tr").startswith("frame 120 0 855 ms")
    medians = [row["p50_ns"] for row in rows(STALLS)]
    for falling in [True, False]:
        browser.click('th[data-key="p50_ns"] button')
        assert [row["p50_ns"] for row in shown_rows(browser)] == sorted(medians, reverse=falling)


@in_browser
def test_block_leads_to_callers_callees_histogram_and_slowest(browser, stalls_page):
    browser.open(stalls_page).click("#tables td .name", "physics")
    assert "frame 120 calls" in " ".join(browser.text('[data-part="Called by"]').split())
    browser.click('[data-part="Called by"] .name')
    browser.click('[data-part="Calls"] .name', "physics")
    titles = browser.run("return [...document.querySelectorAll('.buckets div')].map(d => d.title)")
    assert sum(int(title.split("\n")[1].split()[0]) for title in titles) == 120
    browser.click('[data-part="Slowest"] .link')
    assert not browser.one("dialog").is_displayed()
    assert browser.text("#details").split()[:4] == ["physics", "took", "40.2", "ms"]


@in_browser
def test_narrow_dark_page_fits_and_can_turn_light(browser, stalls_page):
    browser.open(stalls_page, width=360, dark=True)
    assert browser.run("return document.documentElement.scrollWidth") <= 360
    dark = browser.one("body").value_of_css_property("background-color")
    browser.click("#theme")
    light = browser.one("body").value_of_css_property("background-color")
    browser.click("#theme")
    assert int(re.search(r"\d+", dark)[0]) < 50 < 200 < int(re.search(r"\d+", light)[0])


@in_browser
def test_markup_in_a_name_is_displayed_as_text(browser, tmp_path):
    trace = frames_trace(tmp_path / "<!--<script>.txt", [MS] * 30 + [50 * MS], HOSTILE)
    browser.open(write_page(tmp_path, "report", trace)).click(".group .link")
    for place in ["#groups", "#frame-verdict", "#details h3", "#flame-graph", "#tables tbody"]:
        assert HOSTILE in browser.one(place).get_attribute("textContent")
    browser.click("#tables td .name", "</script>")
    assert browser.text("dialog h3") == HOSTILE
    assert browser.all("img") == []


@in_browser
def test_losses_are_on_the_first_screen(browser, tmp_path):
    browser.open(write_page(tmp_path, "report", FIXTURES / "two-instances-overrun.dat"))
    assert "1,565 events were lost" in browser.text("#overview .warning")


@in_browser
def test_cache_cost_is_a_bar_with_patterns_and_full_names(browser, tmp_path):
    profile = tmp_path / "callgrind.out"
    profile.write_text("# callgrind format\nevents: Ir I1mr D1mr D1mw ILmr DLmr DLmw\n"
                       "fn=walk\n1 1000 0 200 0 0 10 0\nfn=idle\n1 500\n")
    browser.open(write_page(tmp_path, "report", profile))
    assert "walk" in browser.text("h1")
    parts = browser.one("#cost-ranking .bar").find_elements("css selector", "span")
    widths = [part.rect["width"] for part in parts]
    assert [round(4 * width / sum(widths)) for width in widths] == [1, 2, 1]
    assert len({part.value_of_css_property("background-image") for part in parts}) == 3
    assert "Last-level cache misses" in browser.text("#cost-ranking .legend")


@in_browser
def test_details_flame_graph_and_memory_of_a_recording(browser, tmp_path):
    recording = detailed_recording(tmp_path)
    browser.open(write_page(tmp_path, "report", recording))
    browser.one("#search").send_keys("mesh 1" + ENTER)
    details = browser.text("#details")
    assert all(words in details for words in
               ["mesh 1", "exported.c:", "draw_mesh (", "4.00 KiB", "Page faults"])

    browser.click("#flame-weight option", "page-faults")
    faults = next(row for row in rows(recording) if row["name"] == "draw")["costs"]["page-faults"]
    assert f"draw{faults}" in [box.get_attribute("textContent")
                               for box in browser.all("#flame-graph button")]

    assert browser.text("#memory-status").startswith("12.0 KiB in use")
    at_peak = browser.run("return document.getElementById('address-map').toDataURL()")
    browser.click("#memory-end")
    assert browser.text("#memory-owners").split() == ["mesh", "%d", "8.00", "KiB"]
    assert browser.run("return document.getElementById('address-map').toDataURL()") != at_peak


@in_browser
def test_flame_graph_goes_on_into_functions_on_and_off_the_cpu(browser, tmp_path):
    browser.open(write_page(tmp_path, "report", game(tmp_path / "game.tmk"), "--frame", "1",
                            "--thread", "main"))
    assert {"frame17.0 ms", "physics8.00 ms", "solve6.00 ms", "vsync5.00 ms"} < \
        set(flame_boxes(browser))
    browser.click("#flame-weight option", "blocked")
    assert flame_boxes(browser, ".program") == ["vsync5.00 ms"]
    assert flame_boxes(browser, ".kernel") == ["do_nanosleep5.00 ms"]


@in_browser
def test_page_without_markers_leads_with_the_functions_that_ran(browser, tmp_path):
    browser.open(write_page(tmp_path, "report", without_markers(tmp_path / "bare.tmk")))
    assert browser.text("h1") == "Most CPU time went to parse"
    assert flame_boxes(browser) == ["all9.00 ms", "main9.00 ms", "parse6.00 ms", "emit3.00 ms"]


@in_browser
def test_names_of_functions_stay_text_in_the_flame_graph_and_the_diff(browser, tmp_path):
    base = with_awkward_names(tmp_path / "base.tmk")
    browser.open(write_page(tmp_path, "report", base))
    browser.click("#tab-functions")
    assert set(flame_boxes(browser, ".program")) == \
        {name.replace("\udcff", "\ufffd") + "16.0 ms" for name in AWKWARD}
    assert not browser.all("img")
    browser.open(write_page(tmp_path, "diff", base, with_awkward_names(tmp_path / "new.tmk", 3)))
    assert f"+2.00 ms a span in {HOSTILE}" in browser.text(".change") and not browser.all("img")


@in_browser
def test_diff_overlays_the_histograms_of_what_changed(browser, tmp_path):
    rng = random.Random(1)
    base, new = (frames_trace(tmp_path / name, [int(rng.lognormvariate(0, 0.1) * median_ns)
                                                for _ in range(200)])
                 for name, median_ns in [("base.txt", MS), ("new.txt", 1.3 * MS)])
    page = write_page(tmp_path, "diff", base, new)
    assert data_of(page)["tables"][0]["report"] == tracemark_json("diff", base, new)
    browser.open(page)
    assert browser.text("h1") == "2 blocks got worse"
    assert browser.text(".change .badge").startswith("slower +")
    card = browser.one(".change")
    base_x, new_x = ([bar.rect["x"] for bar in card.find_elements("css selector", f".{side}")]
                     for side in ["base", "new"])
    assert min(base_x) < min(new_x) <= max(base_x) < max(new_x)


@pytest.fixture(scope="module")
def large_page(tmp_path_factory):
    """More spans than the page has room for, and one slow frame."""
    folder = tmp_path_factory.mktemp("large")
    durations = [1000] * 130_000
    durations[77_777] = 20_000
    return write_page(folder, "report", frames_trace(folder / "large.txt", durations))


def test_large_capture_keeps_every_span_in_a_count_and_detail_at_the_slowest(large_page):
    data = data_of(large_page)
    assert large_page.stat().st_size < 10_000_000
    _, slow_start, slow_duration = max(data["frames"]["points"], key=lambda point: point[2])
    assert slow_duration == 20_000
    for lane in data["timeline"]["lanes"]:
        start = total = near = 0
        for gap, _, _, *more in lane["items"]:
            start += gap
            count = more[0] if len(more) == 2 else 1
            total += count
            if abs(start - slow_start) < slow_duration:
                assert count == 1
                near += 1
        assert total == 130_000 > len(lane["items"]) and near > 10


@in_browser
def test_large_capture_says_that_it_is_summarised(browser, large_page):
    browser.open(large_page).click(".group .link")
    assert "full detail around the 10 slowest frames" in browser.text("#summarised")
    assert "Frame 77777" in browser.text("#frame-verdict")
    assert browser.text("#details h3") == "work"
    browser.press("/rare")
    assert browser.text("#matches").startswith("0 found; what was merged")
