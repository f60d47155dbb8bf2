// SPDX-License-Identifier: MIT
// The timeline: it shows the place that the address names, and its methods change that.
import { adjust, follow, visit } from "./address.js";
import { keepPainted } from "./canvas.js";
import { shownId, wholeRange } from "./data.js";
import { el, fill } from "./dom.js";
import { clamp } from "./format.js";
import { PLACE_KEYS, around, placeChanges, placeInAddress } from "./jumps.js";
import { frameDuring, knownFrames } from "./known_frames.js";
import { holdsBlocks, itemName, itemsTouching, lanes, mostOverlapping, touches } from "./lanes.js";
import { describeItem, timelineHelp } from "./timeline_details.js";
import { RULER_HEIGHT, groupLanes, layOut, timeScale } from "./timeline_layout.js";
import { linksOf } from "./timeline_links.js";
import { paintTimeline } from "./timeline_paint.js";
import { frameSummary, mainCause, verdicts } from "./verdicts.js";

const SHORTEST_VIEW_NS = 100;

/** The block in which a slow frame lost its time, or else the state. @param {Frame} frame */
function blamedItem(frame) {
  const cause = mainCause(verdicts.get(frame.index));
  const own = lanes.filter((lane) => lane.tid && shownId(lane.tid) === cause?.tid);
  const items = own
    .filter((lane) => (cause?.block === null ? lane.type === "states" : holdsBlocks(lane)))
    .flatMap((lane) => itemsTouching(lane, frame))
    .filter((item) => item.count === 1 && [null, itemName(item)].includes(cause?.block ?? null));
  return mostOverlapping(items, frame);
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

/** A view never strays far outside the capture. @param {Span} span @returns {Span} */
function keptInside({ start, end }) {
  const margin = Math.max((wholeRange.end - wholeRange.start) * 0.01, SHORTEST_VIEW_NS);
  const [first, last] = [wholeRange.start - margin, wholeRange.end + margin];
  const length = clamp(end - start, SHORTEST_VIEW_NS, last - first);
  const from = clamp((start + end - length) / 2, first, last - length);
  return { start: from, end: from + length };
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
    this.canvas = el("canvas", { tabindex: "0", role: "application", "aria-label": "Timeline" });
    this.content = el("div", {}, this.canvas);
    this.scroller = el("div", { class: "scroller" }, this.content);
    this.panel = el("aside", { id: "details", "aria-live": "polite" }, ...timelineHelp());
    this.banner = el("div", { id: "frame-verdict", class: "verdict", hidden: "" });
    this.repaint = keepPainted(this.canvas, (pen, width, height) => {
      this.view.scroll = this.scroller.scrollTop;
      paintTimeline(pen, this.view, width, height);
    });
    this.scroller.addEventListener("scroll", this.repaint);
    this.arrange();
  }

  get scale() {
    return timeScale(this.view, this.canvas.clientWidth);
  }

  arrange() {
    this.content.style.height = `${layOut(this.view.groups)}px`;
    this.repaint();
  }

  /** Once it is in the page. A frame by itself stands for its range and the item at fault. */
  followAddress() {
    follow(PLACE_KEYS, () => {
      const { frame, item, range } = placeInAddress();
      const subject = frame ?? item;
      Object.assign(this.view, keptInside(range ?? (subject ? around(subject) : firstView())));
      this.canvas.dataset.view = `${Math.round(this.view.start)} ${Math.round(this.view.end)}`;
      this.showBanner(frame);
      this.showSelection(item ?? (frame && !range ? blamedItem(frame) : null));
      this.repaint();
    });
  }

  /** @param {Frame | null} frame */
  showBanner(frame) {
    if (frame && frame !== this.view.frame) fill(this.banner, ...frameSummary(frame));
    this.banner.hidden = !frame;
    this.view.frame = frame;
  }

  /** @param {Item | null} item */
  showSelection(item) {
    if (item === this.view.selected) return;
    const followLink = (/** @type {Item} */ next) => {
      visit(this.changesToReveal(next));
      this.canvas.focus({ preventScroll: true });
    };
    this.view.selected = item;
    this.view.links = item ? linksOf(item) : [];
    fill(this.panel, ...(item ? describeItem(item, this.view.links, followLink) : timelineHelp()));
    if (item) this.scrollToLane(item.lane);
  }

  /** @param {Lane} lane */
  scrollToLane(lane) {
    const group = this.view.groups.find(({ rows }) => rows.some((row) => row.lanes.includes(lane)));
    if (group?.folded) {
      group.folded = false;
      this.arrange();
    }
    const { scrollTop, clientHeight } = this.scroller;
    if (lane.top < scrollTop + RULER_HEIGHT || lane.top + lane.height > scrollTop + clientHeight)
      this.scroller.scrollTop = lane.top - clientHeight / 2;
  }

  /** @param {Partial<Place>} changed The rest stays as it is. */
  changesFor(changed) {
    const { frame, selected } = this.view;
    const place = { frame, item: selected, range: this.view, ...changed };
    return { at: "timeline", ...placeChanges(place) };
  }

  /** Selects an item, and moves the view only if it is hard to see. @param {Item} item */
  changesToReveal(item) {
    const { frame } = this.view;
    const isTiny = item.end > item.start && item.end - item.start < 2 * this.scale.nsPerPixel;
    return this.changesFor({
      item,
      range: isTiny || !touches(item, this.view) ? around(item) : this.view,
      frame: frame && touches(frame, item) ? frame : frameDuring(item),
    });
  }

  /** A frame that leaves the view gives way to the one in its middle. @param {Span} span */
  show(span) {
    const range = keptInside(span);
    const middle = (range.start + range.end) / 2;
    let { frame } = this.view;
    if (frame && !touches(frame, range)) frame = frameDuring({ start: middle, end: middle });
    adjust(this.changesFor({ range, frame }));
  }

  /** @param {Span} span */
  zoomTo(span) {
    this.show(around(span));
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
    if (item !== this.view.selected) visit(this.changesFor({ item }));
  }

  /** @param {1 | -1} direction */
  stepFrame(direction) {
    const { frame, start, end } = this.view;
    const next = frame
      ? knownFrames[knownFrames.indexOf(frame) + direction]
      : direction > 0
        ? knownFrames.find((each) => each.end > start)
        : knownFrames.findLast((each) => each.start < end);
    if (next) adjust(this.changesFor({ frame: next, item: null, range: null }));
  }
}
