// SPDX-License-Identifier: MIT
// Draws the timeline.
import { colour, fitText, nameColour } from "./canvas.js";
import { counterRange, formatCounter, paintCounter } from "./counter_plot.js";
import { clamp, formatNumber, formatTime, roundStep } from "./format.js";
import { detailsOf, itemLabel, itemName, itemsTouching, matchesSearch } from "./lanes.js";
import { STATES } from "./states.js";
import { HEADING_HEIGHT, RULER_HEIGHT, timeScale } from "./timeline_layout.js";
import { groupOfFrame } from "./verdicts.js";

/**
 * @typedef {import("./canvas.js").Pen} Pen
 * @typedef {import("./timeline_layout.js").TimeScale} TimeScale
 */

const NARROWEST_LABEL = 26;
const LOWEST_LABEL = 12;
const TICK_SPACING = 72;
const LABEL_GAP = 16;

/** @type {Record<string, string>} */
const CATEGORY_COLOURS = {
  "tracemark.frame": "plain-slice",
  "tracemark.gpu_queue": "plain-slice",
  "tracemark.loss": "slow-slice",
  "tracemark.lock": "slow-slice",
};

/** @param {Item} item */
function itemColour(item) {
  const category = item.lane.track?.category ?? "";
  if (item.lane.type === "states") return colour(STATES[item.key].style);
  if (category === "tracemark.frame" && groupOfFrame.has(detailsOf(item).index))
    return colour("slow-slice");
  return category in CATEGORY_COLOURS
    ? colour(CATEGORY_COLOURS[category])
    : nameColour(itemName(item));
}

/** Merged items are as pale as they are sparse. @param {Item} item @param {string} search */
function itemOpacity(item, search) {
  if (search && !matchesSearch(item, search)) return 0.2;
  return item.count > 1 ? clamp(item.busy / (item.end - item.start || 1), 0.35, 1) : 1;
}

/** In whole pixels, and at least one. @param {Item} item @param {TimeScale} scale */
function itemBox(item, scale) {
  const left = Math.round(Math.max(scale.x(item.start), scale.gutter - 2));
  const right = Math.round(Math.min(scale.x(item.end), scale.width + 2));
  return { left, width: Math.max(right - left, 1) };
}

/** Being blocked is drawn thin, so that what a thread did stands out. @param {Item} item */
function isAtRest(item) {
  return item.lane.type === "states" && STATES[item.key].style === "blocked";
}

/** @param {Pen} pen @param {Item} item @param {TimeScale} scale */
function paintSlice(pen, item, scale) {
  const { left, width } = itemBox(item, scale);
  const { top, height, type } = item.lane;
  const inset = isAtRest(item) ? 3 : 0;
  const gap = width > 4 && type !== "states" ? 1 : 0;
  pen.fillStyle = itemColour(item);
  pen.fillRect(left, top + inset, width - gap, height - 1 - 2 * inset);
  if (width < NARROWEST_LABEL || height < LOWEST_LABEL) return;
  pen.fillStyle = colour("slice-text");
  fitText(
    pen,
    item.count > 1 ? `${formatNumber(item.count)} merged` : itemLabel(item),
    left + 5,
    top + height / 2,
    width - 8,
  );
}

/** @param {Pen} pen @param {Item} item @param {TimeScale} scale @param {number} room */
function paintInstant(pen, item, scale, room) {
  const { left, width } = itemBox(item, scale);
  const { top, height } = item.lane;
  pen.fillStyle = colour("quiet");
  pen.fillRect(left, top + 2, width, height - 4);
  if (room > 2 * NARROWEST_LABEL && height >= LOWEST_LABEL && item.count === 1)
    fitText(pen, itemLabel(item), left + 4, top + height / 2, room - 8);
}

/** The longest on each pixel. @param {Item[]} items @param {TimeScale} scale */
function onePerPixel(items, scale) {
  /** @type {Map<number, Item>} */
  const byPixel = new Map();
  for (const item of items) {
    const { left } = itemBox(item, scale);
    if (item.busy >= (byPixel.get(left)?.busy ?? 0)) byPixel.set(left, item);
  }
  return [...byPixel.values()];
}

/** @param {Pen} pen @param {Lane} lane @param {TimeScale} scale @param {TimelineView} view */
function paintItems(pen, lane, scale, view) {
  const { search } = view;
  const visible = itemsTouching(lane, view);
  const isInFront = (/** @type {Item} */ item) =>
    search && lane.type !== "states" ? matchesSearch(item, search) : !isAtRest(item);
  for (const front of [false, true]) {
    onePerPixel(
      visible.filter((item) => isInFront(item) === front),
      scale,
    ).forEach((item, i, all) => {
      const nextX = all[i + 1] ? scale.x(all[i + 1].start) : scale.width;
      pen.globalAlpha = itemOpacity(item, search);
      if (lane.type === "instants") paintInstant(pen, item, scale, nextX - scale.x(item.start));
      else paintSlice(pen, item, scale);
    });
  }
  pen.globalAlpha = 1;
}

/** @param {Pen} pen @param {Lane} lane @param {TimeScale} scale @param {TimelineView} view */
function paintLane(pen, lane, scale, view) {
  if (lane.type !== "counter") {
    paintItems(pen, lane, scale, view);
    return;
  }
  paintCounter(pen, lane, scale, {
    left: scale.gutter,
    right: scale.width,
    top: lane.top + 1,
    bottom: lane.top + lane.height,
  });
}

/** @param {Pen} pen @param {TimelineRow} row @param {TimeScale} scale */
function paintRowTitle(pen, { title, subtitle, lanes, top, height }, scale) {
  const [left, right, y] = [12, scale.gutter - 8, top + Math.min(height / 2, 13)];
  const aside = scale.gutter > 120 ? subtitle : "";
  pen.fillStyle = colour("quiet");
  if (lanes[0].type === "counter") {
    fitText(
      pen,
      `up to ${formatCounter(lanes[0], counterRange(lanes[0]).high)}`,
      left,
      y + 14,
      right - left,
    );
  }
  const asideWidth = pen.measureText(aside).width;
  pen.fillText(aside, right - asideWidth, y);
  pen.fillStyle = colour("text");
  fitText(pen, title, left, y, right - left - (aside ? asideWidth + 6 : 0));
  pen.fillStyle = colour("grid");
  pen.fillRect(0, top + height - 1, scale.width, 1);
}

/** @param {Pen} pen @param {TimelineGroup} group @param {TimeScale} scale */
function paintHeading(pen, { title, folded, top }, scale) {
  pen.save();
  pen.fillStyle = colour("band");
  pen.fillRect(0, top, scale.width, HEADING_HEIGHT);
  pen.fillStyle = colour("text");
  pen.font = `600 ${pen.font}`;
  fitText(pen, `${folded ? "▸" : "▾"}  ${title}`, 8, top + HEADING_HEIGHT / 2, scale.width - 16);
  pen.restore();
}

/** @param {Pen} pen @param {Arrow} arrow @param {TimeScale} scale */
function paintArrow(pen, { kind, from, to }, scale) {
  const [[x1, y1], [x2, y2]] = [from, to].map(({ lane, time }) => [
    clamp(scale.x(time), -scale.width, 2 * scale.width),
    lane.top + lane.height / 2,
  ]);
  const [head, direction] = [7, y2 > y1 ? 1 : -1];
  const middle = (y1 + y2) / 2;
  if (!from.lane.height || !to.lane.height) return;
  pen.strokeStyle = pen.fillStyle = colour(kind === "gpu" ? "gpu-wait" : "text");
  pen.lineWidth = 1.5;
  pen.beginPath();
  pen.moveTo(x1, y1);
  pen.bezierCurveTo(x1, middle, x2, middle, x2, y2 - direction * head);
  pen.stroke();
  pen.beginPath();
  pen.arc(x1, y1, 2.5, 0, 2 * Math.PI);
  pen.moveTo(x2, y2);
  pen.lineTo(x2 - head / 2, y2 - direction * head);
  pen.lineTo(x2 + head / 2, y2 - direction * head);
  pen.fill();
}

/** @param {Pen} pen @param {TimelineView} view @param {TimeScale} scale */
function paintSelection(pen, { selected, links }, scale) {
  if (selected?.lane.height) {
    const { left, width } = itemBox(selected, scale);
    pen.strokeStyle = colour("text");
    pen.lineWidth = 2;
    pen.strokeRect(left, selected.lane.top, width, selected.lane.height - 1);
  }
  links.forEach(({ arrow }) => arrow && paintArrow(pen, arrow, scale));
}

/** Labels grow with the zoom. @param {Pen} pen @param {Span} view @param {TimeScale} scale */
function ticksOf(pen, { start, end }, scale) {
  let step = roundStep(Math.max(scale.nsPerPixel * TICK_SPACING, 1));
  while (pen.measureText(formatTime(end, step)).width + LABEL_GAP > step / scale.nsPerPixel)
    step = roundStep(1.5 * step);
  const ticks = [];
  for (let i = Math.max(Math.ceil(start / step), 0); i * step <= end; i++)
    ticks.push({ x: Math.round(scale.x(i * step)), label: formatTime(i * step, step) });
  return ticks;
}

/** @param {Pen} pen @param {TimelineView} view @param {TimeScale} scale @param {number} height */
function paintBackdrop(pen, view, scale, height) {
  if (view.frame) {
    const [left, right] = [view.frame.start, view.frame.end].map((time) =>
      clamp(scale.x(time), scale.gutter, scale.width),
    );
    pen.fillStyle = colour("frame-wash");
    pen.fillRect(left, 0, right - left, height);
  }
  pen.fillStyle = colour("grid");
  for (const { x } of ticksOf(pen, view, scale)) pen.fillRect(x, 0, 1, height);
  pen.fillRect(scale.gutter - 1, 0, 1, height);
}

/** @param {Pen} pen @param {TimelineView} view @param {TimeScale} scale */
function paintRuler(pen, view, scale) {
  pen.fillStyle = colour("card");
  pen.fillRect(0, 0, scale.width, RULER_HEIGHT);
  pen.fillStyle = colour("line");
  pen.fillRect(0, RULER_HEIGHT - 1, scale.width, 1);
  pen.fillStyle = colour("quiet");
  for (const { x, label } of ticksOf(pen, view, scale)) {
    pen.fillRect(x, RULER_HEIGHT - 6, 1, 5);
    if (x + 4 + pen.measureText(label).width < scale.width)
      pen.fillText(label, x + 4, RULER_HEIGHT / 2);
  }
}

/** @param {Pen} pen @param {TimelineView} view @param {number} width @param {number} height */
export function paintTimeline(pen, view, width, height) {
  const scale = timeScale(view, width);
  const isVisible = (/** @type {{top: number, height: number}} */ part) =>
    part.height > 0 && part.top + part.height > view.scroll && part.top < view.scroll + height;
  const rows = view.groups.flatMap((group) => group.rows).filter(isVisible);

  paintBackdrop(pen, view, scale, height);
  pen.save();
  pen.translate(0, -view.scroll);
  rows.forEach((row) => paintRowTitle(pen, row, scale));
  view.groups
    .filter(({ title, top }) => title && isVisible({ top, height: HEADING_HEIGHT }))
    .forEach((group) => paintHeading(pen, group, scale));
  pen.beginPath();
  pen.rect(scale.gutter, view.scroll, width, height);
  pen.clip();
  rows
    .flatMap((row) => row.lanes)
    .filter(isVisible)
    .forEach((lane) => paintLane(pen, lane, scale, view));
  paintSelection(pen, view, scale);
  pen.restore();
  paintRuler(pen, view, scale);
}
