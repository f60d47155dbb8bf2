"""The page's first screen, and what its flame graph makes of slow frames."""
import pytest

from support.harness import tracemark_json
from support.page import STALLS, details_of, flame_boxes, frames_trace, write_page
from support.reports import data_of, rows
from support.synthetic import MS, START, TextTrace, profile
from support.synthetic_stacks import StackTrace

in_browser = pytest.mark.once

ALLOC, FREE, LOCK = 17, 18, 19
WAITING, ACQUIRED, RELEASED = 0, 1, 2


def flagged(browser):
    return sorted(browser.run(
        "return [...document.querySelectorAll('.flag')].map((flag) => +flag.dataset.frame)"))


def test_groups_are_those_of_explain_and_list_all_of_their_frames(stalls_page):
    data = data_of(stalls_page)
    groups = tracemark_json("explain", STALLS)["groups"]
    assert data["explanation"]["groups"] == groups
    assert list(map(sorted, data["slow_frames"]["by_group"])) == \
        [sorted(group["frames"]) for group in groups]


def test_frames_beyond_the_largest_groups_are_still_slow(tmp_path):
    trace = TextTrace({1: "main"})
    for i in range(300):
        start = START + 100 * MS * i
        name = "".join(chr(ord("a") + int(digit)) for digit in str(i)) if i % 5 == 0 else "work"
        trace.begin(start, 1, "frame")
        trace.block(start + 1, start + (MS if i % 5 else 50 * MS), 1, name)
        trace.end(start + (MS if i % 5 else 50 * MS) + 1, 1)
    data = data_of(write_page(tmp_path, "report", trace.save(tmp_path / "many.txt")))
    slow = data["slow_frames"]
    assert "for over 50 reasons" in data["explanation"]["sentence"]
    assert sorted(sum(slow["by_group"], slow["ungrouped"])) == list(range(0, 300, 5))


@in_browser
def test_group_marks_its_frames(browser, stalls_page):
    def chart():
        return browser.run("return document.querySelector('#frame-chart canvas').toDataURL()")

    browser.open(stalls_page)
    at_first = chart()
    assert flagged(browser) == [20, 40, 60, 80, 100]
    browser.click(".group > button", "GPU job")
    assert flagged(browser) == [54, 60, 68] and chart() != at_first
    browser.back()
    assert flagged(browser) == [20, 40, 60, 80, 100] and chart() == at_first


@in_browser
def test_limit_and_budgets_on_frames_are_lines_on_the_chart(browser, tmp_path):
    browser.open(write_page(tmp_path, "report", STALLS, "--over", "45.8ms", "--budget",
                            "frame:p99<60ms", "--budget", "frame:total<2s", "--budget",
                            "draw:max<50ms", "--budget", "frame:max<1s"))
    assert "Far above the chart: frame:max<1s." in browser.text(".lead")
    assert browser.text("h1").startswith("3 of 120 frames took over 45.8 ms")
    assert browser.texts(".limit") == ["limit 45.8 ms", "frame:p99<60ms"]
    limit, budget = (line.rect["y"] for line in browser.all(".limit"))
    bar = browser.one('.flag[data-frame="100"]').rect
    assert browser.one("#frame-chart").rect["y"] < budget < limit
    assert limit == pytest.approx(bar["y"] + bar["height"], abs=1)


@in_browser
def test_narrowed_page_explains_its_own_frames_by_the_whole_capture(browser, tmp_path):
    durations = [(100 * MS - i * MS // 10) if i % 5 == 4 else MS for i in range(400)]
    since = sum(durations[:355]) + 10 * 355
    capture = frames_trace(tmp_path / "frames.txt", durations)
    browser.open(write_page(tmp_path, "report", capture, "--since", f"{since}ns"), "frame=399")
    assert browser.text("h1") == "9 of 45 frames were slow, for 1 reason"
    assert "in work" in browser.text("#frame-verdict") and flagged(browser)[0] == 359

    browser.open(write_page(tmp_path, "report", STALLS, "--frame", "40"))
    assert browser.text(".lead").startswith("A typical frame takes 4.94 ms. The slowest, frame 40")
    assert "decode_texture" in browser.text("#groups")


@in_browser
def test_missing_events_are_not_contradicted(browser, stalls_page, tmp_path):
    capture = frames_trace(tmp_path / "cut.txt", [MS] * 5)
    capture.write_text(capture.read_text().replace(
        "\n", "\n# entries-in-buffer/entries-written: 900/900   #P:4\n", 1))
    summary = browser.open(write_page(tmp_path, "report", capture)).text(".capture")
    assert "counts 900 events, but it holds 20" in summary and "no events lost" not in summary
    assert "no events lost" in browser.open(stalls_page).text(".capture")


@pytest.fixture
def leak(tmp_path):
    trace = StackTrace()
    main = trace.thread(1, "main")
    for i in range(3):
        with main.block("load"):
            main.event(ALLOC, attributes=(0,), values=(0x10000 * (i + 1), 4096 * (i + 1)),
                       stack=["main", ("operator/", "pool.cc", 31, "game")])
            main.run(1)
    main.event(FREE, attributes=(0,), values=(0x10000,))
    return trace.save(tmp_path / "leak.tmk")


def test_narrowed_page_has_the_leaks_of_the_narrowed_report(leak, tmp_path):
    leaks = data_of(write_page(tmp_path, "report", leak, "--since", "1.5ms"))["memory"]["leaks"]
    [allocation] = rows(leak, "allocations", "--since", "1.5ms")
    assert (leaks["count"], leaks["bytes"]) == (1, allocation["bytes"])


@in_browser
def test_leak_leads_and_the_time_of_an_allocation_selects_it(browser, leak, tmp_path):
    browser.open(write_page(tmp_path, "report", leak), "tab=allocations")
    assert browser.text("h1") == "20.0 KiB was never freed, in 2 allocations"
    assert browser.texts(".ranking > span")[0] == "operator/ (pool.cc:31) in load"

    browser.click("#tables td.time .link", "1.000 ms")
    browser.reload()
    assert browser.text("#allocation h3") == "8.00 KiB at 0x20000"
    assert browser.text("#memory-status") == "12.0 KiB in use at 1.000 ms"
    assert browser.is_in_sight("#allocation")


@in_browser
def test_contended_lock_leads_and_its_wait_leads_to_the_holder(browser, tmp_path):
    def lock(thread, operation):
        thread.event(LOCK, attributes=(operation, 0), values=(0x1000,), name="world")

    trace = StackTrace()
    saver, main = trace.thread(2, "saver", pid=1), trace.thread(1, "main")
    with saver.block("save"):
        lock(saver, ACQUIRED)
        saver.run(30)
        lock(saver, RELEASED)
    main.run(10)
    lock(main, WAITING)
    main.sleep(20)
    lock(main, ACQUIRED)
    lock(main, RELEASED)
    browser.open(write_page(tmp_path, "report", trace.save(tmp_path / "lock.tmk")),
                 "at=timeline&search=wait for")
    assert browser.texts("h1") == ["Threads waited 20.0 ms for the lock world"]
    assert "“saver” held it in save" in browser.texts(".lead")[0]
    browser.one("#search").send_keys("\n")
    browser.click("#details .link", "saver held it")
    assert details_of(browser).startswith("save took 30.0 ms")


@in_browser
def test_kernel_events_alone_have_a_headline(browser, tmp_path):
    trace = TextTrace({1: "light", 2: "heavy"})
    for ms, previous, following in [(0, 0, 1), (1, 1, 2), (9, 2, 0)]:
        trace.switch(START + ms * MS, previous, "S", following)
    browser.open(write_page(tmp_path, "report", trace.save(tmp_path / "kernel.txt")))
    assert browser.text("h1") == "Most CPU time went to heavy (2)"
    assert browser.texts(".ranking > span") == ["heavy (2)", "8.00 ms", "light (1)", "1.00 ms"]

    job = "entity=ffff8880, id=1, fence=ffff8890, ring=gfx, job count:0, hw job count:0"
    trace.event(START + 2 * MS, 2, "drm_sched_job", job)
    trace.event(START + 3 * MS, 2, "drm_run_job", job)
    trace.event(START + 8 * MS, 2, "drm_sched_process_job", "fence=ffff8890 signaled")
    browser.open(write_page(tmp_path, "report", trace.save(tmp_path / "kernel.txt")))
    assert browser.text("h1") == "The busiest GPU ring was gfx"
    assert browser.texts(".ranking > span") == ["gfx", "5.00 ms"]


@in_browser
def test_some_terms_of_the_cycle_estimate_are_not_called_one(browser, tmp_path):
    browser.open(write_page(tmp_path, "report", profile(tmp_path / "p.out", {"walk": (700, 9)})))
    assert browser.texts(".lead")[-1].startswith("Instructions in each function")
    assert browser.texts("#cost-ranking .number") == ["700100.0%"]


@in_browser
def test_empty_profile_says_so(browser, tmp_path):
    browser.open(write_page(tmp_path, "report", profile(tmp_path / "empty.out", {})))
    assert browser.text("h1") == "There is nothing to show"


@in_browser
def test_added_and_removed_functions_have_their_figures(browser, tmp_path):
    browser.open(write_page(tmp_path, "diff",
                            profile(tmp_path / "base.out", {"kept": (100, 0), "gone": (500, 0)}),
                            profile(tmp_path / "new.out", {"kept": (100, 0), "new": (700, 0)})))
    assert browser.texts(".change")[:2] == ["newaddedInstructions700", "goneremovedInstructions500"]
    assert "500" in next(row for row in browser.texts("tbody tr") if "gone" in row)


@in_browser
def test_costlier_block_has_the_line_where_its_cost_grew(browser, tmp_path):
    base, new = (profile(tmp_path / name, {"walk": (count, 0)})
                 for name, count in [("base.out", 100_000), ("new.out", 300_000)])
    browser.open(write_page(tmp_path, "diff", base, new))
    assert "+200,000 Ir in walk (a.c:1)" in browser.texts(".change dd")


@pytest.fixture(scope="module")
def slow_frames_page(tmp_path_factory):
    """Two of 20 frames are slow: in a new function, in a usual one, and outside any block."""
    folder = tmp_path_factory.mktemp("slow")
    trace = StackTrace()
    main = trace.thread(1, "main")
    for i in range(20):
        is_slow = i in (7, 15)
        main.frame_mark()
        with main.block("physics", "update"):
            main.run(7 if is_slow else 4, "main", "update", "solve")
            main.run(10 * is_slow, "main", "update", "rebuild")
        with main.block("draw", "draw"):
            main.run(6, "main", "draw", "upload")
        main.sleep(1 + 5 * is_slow, "main", "vsync")
    main.frame_mark()
    return write_page(folder, "report", trace.save(folder / "slow.tmk"))


def test_slow_frames_are_set_against_as_many_typical_ones(slow_frames_page):
    flames = data_of(slow_frames_page)["slow_flame"]
    slow, typical = ({node[1]: node[3][0] / MS for node in flames[key]["nodes"]}
                     for key in ["slow", "typical"])
    assert (slow["solve"], slow["rebuild"], slow["upload"], slow["vsync"]) == (14, 20, 12, 12)
    assert "rebuild" not in typical
    assert [typical[name] for name in ["solve", "upload", "vsync"]] == \
        pytest.approx([8, 12, 2], abs=0.001)


@in_browser
def test_flame_graph_shows_only_what_slow_frames_add(browser, slow_frames_page):
    boxes = flame_boxes(browser.open(slow_frames_page, "flame=slow"))
    assert boxes[:2] == ["over the typical+36.0 ms", "physics+26.0 ms"]
    assert {"rebuild+20.0 ms", "solve+6.00 ms", "vsync+10.0 ms"} < set(boxes)
    assert not [box for box in boxes if box.startswith(("draw", "upload"))]


CONTRASTS = """
    const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
    const paint = (colour, opacity = 1) => {
        [pen.fillStyle, pen.globalAlpha] = [colour, opacity];
        pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
            .map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    return [...document.querySelectorAll("#flame-graph small")].map((label) => {
        paint(getComputedStyle(label.closest(".card")).backgroundColor);
        const behind = paint(getComputedStyle(label.closest("button")).backgroundColor);
        const text = paint(getComputedStyle(label).color, getComputedStyle(label).opacity);
        return Math.max(text / behind, behind / text);
    });
"""


@in_browser
@pytest.mark.parametrize("dark", [False, True])
def test_flame_graph_labels_have_enough_contrast(browser, game_page, dark):
    assert min(browser.open(game_page, dark=dark).run(CONTRASTS)) >= 4.5


def test_captions_name_no_options(stalls_page, game_page, tmp_path):
    trace = StackTrace()
    trace.thread(1, "main").event(ALLOC, attributes=(0,), values=(0x1000, 8))
    (tmp_path / "filters").write_text("*all\n+main\n")
    other = write_page(tmp_path, "report", trace.save(tmp_path / "one.tmk"), "--filters",
                       tmp_path / "filters")
    captions = {table["report"]["view"]: table["summary"]
                for page in [stalls_page, game_page, other] for table in data_of(page)["tables"]}
    assert {"spans", "frames", "allocations", "filters"} < set(captions)
    assert [caption for caption in captions.values() if "--" in caption or not caption] == []
