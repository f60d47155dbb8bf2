// SPDX-License-Identifier: MIT
// The timeline's part of the page, and its tools.
import { wholeRange } from "./data.js";
import { addSection, button, el } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";
import { knownFrames } from "./known_frames.js";
import { stateLegend } from "./timeline_details.js";
import { ZOOM_STEP, listenToInput } from "./timeline_input.js";
import { searchTool } from "./timeline_search.js";
import { Timeline } from "./timeline_view.js";

/** @param {Timeline} timeline */
function timelineButtons(timeline) {
  return [
    knownFrames.length > 0 &&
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
  timeline.followAddress();
}
