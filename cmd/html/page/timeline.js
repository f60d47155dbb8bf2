// SPDX-License-Identifier: MIT
// The timeline's part of the page: its tools, and the jumps into it.
import { go, wholeRange } from "./data.js";
import { addSection, button, el } from "./dom.js";
import { formatCount, formatDuration, formatNumber } from "./format.js";
import { itemName } from "./lanes.js";
import { stateLegend } from "./timeline_details.js";
import { ZOOM_STEP, listenToInput } from "./timeline_input.js";
import { Timeline } from "./timeline_view.js";

/** Enter goes to the next match, and with Shift to the one before. @param {Timeline} timeline */
function searchTool(timeline) {
  const box = el("input", {
    id: "search",
    type: "search",
    placeholder: "Search the timeline",
    "aria-label": "Search the timeline",
  });
  const status = el("span", { id: "matches", class: "quiet", "aria-live": "polite" });
  /** @type {Item[]} */
  let matches = [];
  let position = -1;

  box.addEventListener("input", () => {
    matches = timeline.search(box.value);
    position = -1;
    status.textContent = box.value && `${formatNumber(matches.length)} found`;
  });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !matches.length) return;
    position = event.shiftKey
      ? (position > 0 ? position : matches.length) - 1
      : (position + 1) % matches.length;
    status.textContent = `${formatNumber(position + 1)} of ${formatNumber(matches.length)}`;
    timeline.reveal(matches[position]);
  });
  return { box, status };
}

/** @param {Timeline} timeline */
function timelineButtons(timeline) {
  return [
    timeline.frames.length > 0 &&
      el(
        "span",
        { class: "buttons" },
        button({ id: "previous-frame" }, () => timeline.stepFrame(-1), "‹ Previous frame"),
        button({ id: "next-frame" }, () => timeline.stepFrame(1), "Next frame ›"),
      ),
    el(
      "span",
      { class: "buttons" },
      button({ "aria-label": "Zoom out" }, () => timeline.zoom(1 / ZOOM_STEP), "−"),
      button({ "aria-label": "Zoom in" }, () => timeline.zoom(ZOOM_STEP), "+"),
      button({}, () => timeline.show(wholeRange), "Show all"),
    ),
  ];
}

/** Says what was left out to keep the page small, if anything was. @param {TimelineData} packed */
function summaryNote({ resolution_ns, window_resolution_ns, windows, lanes_left_out }) {
  const merged = (/** @type {number} */ ns) => `neighbours within ${formatDuration(ns)} are merged`;
  const slowest =
    windows.length === 1
      ? "the slowest frame"
      : `the ${formatCount(windows.length, "slowest frame")}`;
  const sentences = [
    resolution_ns > 0 &&
      `This capture is large, so the timeline is summarised: ${merged(resolution_ns)}.`,
    resolution_ns > 0 &&
      windows.length > 0 &&
      !window_resolution_ns &&
      `It keeps full detail around ${slowest}.`,
    window_resolution_ns > 0 && `Around ${slowest}, ${merged(window_resolution_ns)}.`,
    lanes_left_out && "There are too many threads and tracks to draw them all.",
  ].filter(Boolean);
  return (
    sentences.length > 0 &&
    el(
      "p",
      { id: "summarised", class: "note" },
      sentences.join(" "),
      " The tables count every event. For more detail, narrow the report with --since and " +
        "--until, or convert the capture for Perfetto.",
    )
  );
}

/** @param {TimelineData} packed */
export function showTimeline(packed) {
  const section = addSection("timeline", "Timeline");
  const timeline = new Timeline();
  const search = searchTool(timeline);
  const arrive = () => {
    section.scrollIntoView();
    timeline.canvas.focus({ preventScroll: true });
  };

  section.append(
    el(
      "div",
      {},
      summaryNote(packed),
      el(
        "div",
        { class: "card" },
        el("div", { class: "toolbar" }, ...timelineButtons(timeline), search.box, search.status),
        timeline.banner,
        el("div", { class: "timeline" }, timeline.scroller, timeline.panel),
      ),
      stateLegend(),
    ),
  );
  listenToInput(timeline, section, search.box);

  go.frame = (index) => {
    const frame = timeline.frames.find((each) => each.index === index);
    if (frame) timeline.showFrame(frame);
    arrive();
  };
  go.span = (span, name) => {
    timeline.revealLongest(span, (item) => item.start === span.start && itemName(item) === name);
    timeline.zoomTo(span);
    arrive();
  };
}
