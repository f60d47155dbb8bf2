// SPDX-License-Identifier: MIT
// The timeline's state: what is in view and what is selected, and the ways to change that.
import { keepPainted } from "./canvas.js";
import { shownId, wholeRange } from "./data.js";
import { el, fill } from "./dom.js";
import { clamp } from "./format.js";
import { firstWhere, holdsBlocks, itemName, itemsTouching, knownFrames, lanes } from "./lanes.js";
import { describeItem, timelineHelp } from "./timeline_details.js";
import { RULER_HEIGHT, groupLanes, layOut, timeScale } from "./timeline_layout.js";
import { linksOf } from "./timeline_links.js";
import { matchesSearch, paintTimeline } from "./timeline_paint.js";
import { frameSummary, verdictOf } from "./verdicts.js";

const SHORTEST_VIEW_NS = 100;
const VIEW_AROUND_INSTANT_NS = 1e6;

/** Whether the cause of a slow frame is in this item. @param {Item} item @param {Frame} frame */
function isBlamed(item, frame) {
  const verdict = verdictOf(frame.index);
  return shownId(item.lane.tid) === verdict?.tid && itemName(item) === verdict.causes[0]?.block;
}

/** The whole capture, unless the program's blocks are only a small part of it. */
function firstView() {
  const blocks = lanes.filter(holdsBlocks).map(({ items }) => items);
  const start = Math.min(...blocks.map((items) => items[0].start));
  const end = Math.max(...blocks.map((items) => items[items.length - 1].end));
  const margin = (end - start) * 0.05;
  const isSmallPart = end > start && end - start < (wholeRange.end - wholeRange.start) / 2;
  return isSmallPart ? { start: start - margin, end: end + margin } : wholeRange;
}

export class Timeline {
  constructor() {
    /** @type {TimelineView} */
    this.view = {
      ...wholeRange,
      groups: groupLanes(),
      scroll: 0,
      frame: null,
      selected: null,
      links: [],
      search: "",
    };
    this.frames = knownFrames();
    this.canvas = el("canvas", { tabindex: "0", role: "application", "aria-label": "Timeline" });
    this.content = el("div", {}, this.canvas);
    this.scroller = el("div", { class: "scroller" }, this.content);
    this.panel = el("aside", { id: "details", "aria-live": "polite" });
    this.banner = el("div", { id: "frame-verdict", class: "verdict", hidden: "" });
    this.repaint = keepPainted(this.canvas, (pen, width, height) => {
      this.view.scroll = this.scroller.scrollTop;
      paintTimeline(pen, this.view, width, height);
    });
    this.scroller.addEventListener("scroll", this.repaint);
    this.arrange();
    this.select(null);
    this.show(firstView());
  }

  get scale() {
    return timeScale(this.view, this.canvas.clientWidth);
  }

  arrange() {
    this.content.style.height = `${layOut(this.view.groups)}px`;
    this.repaint();
  }

  /** Never strays far outside the capture. @param {Span} span */
  show({ start, end }) {
    const margin = Math.max((wholeRange.end - wholeRange.start) * 0.01, SHORTEST_VIEW_NS);
    const [first, last] = [wholeRange.start - margin, wholeRange.end + margin];
    const length = clamp(end - start, SHORTEST_VIEW_NS, last - first);
    this.view.start = clamp((start + end - length) / 2, first, last - length);
    this.view.end = this.view.start + length;
    this.canvas.dataset.view = `${Math.round(this.view.start)} ${Math.round(this.view.end)}`;
    this.repaint();
  }

  /** @param {Span} span */
  zoomTo({ start, end }) {
    const margin = (end - start) * 0.15 || VIEW_AROUND_INSTANT_NS / 2;
    this.show({ start: start - margin, end: end + margin });
  }

  /** @param {number} factor Above 1 zooms in. @param {number} time What stays in place. */
  zoom(factor, time = (this.view.start + this.view.end) / 2) {
    this.show({
      start: time - (time - this.view.start) / factor,
      end: time + (this.view.end - time) / factor,
    });
  }

  /** @param {number} pixels */
  pan(pixels) {
    const ns = pixels * this.scale.nsPerPixel;
    this.show({ start: this.view.start + ns, end: this.view.end + ns });
  }

  /** @param {Item | null} item */
  select(item) {
    this.view.selected = item;
    this.view.links = item ? linksOf(item) : [];
    fill(
      this.panel,
      ...(item ? describeItem(item, this.view.links, (next) => this.reveal(next)) : timelineHelp()),
    );
    this.repaint();
  }

  /** Selects an item, and moves the view only as far as it takes to see it. @param {Item} item */
  reveal(item) {
    const { lane } = item;
    const group = this.view.groups.find(({ rows }) => rows.some((row) => row.lanes.includes(lane)));
    if (group?.folded) {
      group.folded = false;
      this.arrange();
    }
    const { scrollTop, clientHeight } = this.scroller;
    if (lane.top < scrollTop + RULER_HEIGHT || lane.top + lane.height > scrollTop + clientHeight)
      this.scroller.scrollTop = lane.top - clientHeight / 2;
    const isTiny = item.end > item.start && item.end - item.start < 2 * this.scale.nsPerPixel;
    if (isTiny || item.end < this.view.start || item.start > this.view.end) this.zoomTo(item);
    this.select(item);
  }

  /**
   * Selects the longest block within a span that passes a test.
   * @param {Span} span @param {(item: Item) => boolean} test
   */
  revealLongest(span, test) {
    const [item] = lanes
      .filter(holdsBlocks)
      .flatMap((lane) => itemsTouching(lane, span))
      .filter((each) => each.count === 1 && each.end > span.start && each.start < span.end)
      .filter(test)
      .sort((a, b) => b.busy - a.busy);
    if (item) this.reveal(item);
    else this.select(null);
  }

  /** @param {Frame} frame */
  showFrame(frame) {
    this.view.frame = frame;
    fill(this.banner, ...frameSummary(frame.index, frame.end - frame.start));
    this.banner.hidden = false;
    this.revealLongest(frame, (item) => isBlamed(item, frame));
    this.zoomTo(frame);
  }

  /** @param {1 | -1} direction */
  stepFrame(direction) {
    const { frame, start } = this.view;
    const position = frame
      ? this.frames.indexOf(frame) + direction
      : firstWhere(this.frames, (each) => each.end > start);
    if (this.frames[position]) this.showFrame(this.frames[position]);
  }

  /** Dims all else. @param {string} text @returns {Item[]} What matches, in time order. */
  search(text) {
    const search = text.trim().toLowerCase();
    this.view.search = search;
    this.repaint();
    return !search
      ? []
      : lanes
          .flatMap((lane) => lane.items.filter((item) => matchesSearch(item, search)))
          .sort((a, b) => a.start - b.start);
  }
}
