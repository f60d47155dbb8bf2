// SPDX-License-Identifier: MIT
// The timeline's mouse, touch and keyboard.
import { formatCounter, sampleAt } from "./counter_plot.js";
import { wholeRange } from "./data.js";
import { addTooltip } from "./dom.js";
import { formatDuration, formatTime } from "./format.js";
import { goToFrame } from "./jumps.js";
import { detailsOf, itemsTouching, lanes } from "./lanes.js";
import { itemTitle } from "./timeline_details.js";
import { HEADING_HEIGHT, RULER_HEIGHT } from "./timeline_layout.js";

/** @typedef {import("./timeline_view.js").Timeline} Timeline */

export const ZOOM_STEP = 1.6;
const PAN_STEP_PIXELS = 120;
const WHEEL_PIXELS_TO_DOUBLE = 200;
const POINTER_REACH_PIXELS = 4;
const HEADER_PIXELS = 60;

/** @param {Timeline} timeline @param {MouseEvent} event */
function underPointer({ view, scale, scroller }, { offsetX, offsetY }) {
  const y = offsetY < RULER_HEIGHT ? -1 : offsetY + scroller.scrollTop;
  const time = scale.time(offsetX);
  const reach = POINTER_REACH_PIXELS * scale.nsPerPixel;
  const lane =
    offsetX < scale.gutter
      ? undefined
      : lanes.find(({ top, height }) => y >= top && y < top + height);
  const distance = (/** @type {Item} */ item) => Math.max(item.start - time, time - item.end, 0);
  const near = lane ? itemsTouching(lane, { start: time - reach, end: time + reach }) : [];
  return {
    time,
    lane,
    item: near.sort((a, b) => distance(a) - distance(b)).at(0) ?? null,
    group: view.groups.find(({ title, top }) => title && y >= top && y < top + HEADING_HEIGHT),
    row: view.groups
      .flatMap(({ rows }) => rows)
      .find(({ top, height }) => y >= top && y < top + height),
  };
}

/** @param {Timeline} timeline @param {MouseEvent} event */
function describeUnderPointer(timeline, event) {
  const { time, lane, item, row } = underPointer(timeline, event);
  const sample = lane && sampleAt(lane, time);
  if (event.buttons) return [];
  if (item) {
    return [
      itemTitle(item),
      item.lane.type === "instants" ? `at ${formatTime(item.start)}` : formatDuration(item.busy),
    ];
  }
  if (sample) return [formatCounter(lane, sample.value), `at ${formatTime(sample.start)}`];
  return row && event.offsetX < timeline.scale.gutter ? [`${row.title} ${row.subtitle}`] : [];
}

/** @param {Timeline} timeline @param {MouseEvent} event */
function clickTimeline(timeline, event) {
  const { item, group } = underPointer(timeline, event);
  const index = item?.lane.track?.category === "tracemark.frame" && detailsOf(item).index;
  if (group) {
    group.folded = !group.folded;
    timeline.arrange();
  } else if (Number.isInteger(index)) {
    goToFrame(index);
  } else {
    timeline.select(item);
  }
}

/** A press that moves is a drag, and then no click. @param {Timeline} timeline */
function listenToDrags(timeline) {
  const { canvas, scroller } = timeline;
  /** @type {{x: number, y: number} | null} */
  let grip = null;
  let dragged = false;

  canvas.addEventListener("pointerdown", (event) => {
    grip = { x: event.clientX, y: event.clientY };
    dragged = false;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", ({ clientX: x, clientY: y }) => {
    if (!grip || (!dragged && Math.hypot(x - grip.x, y - grip.y) < POINTER_REACH_PIXELS)) return;
    dragged = true;
    timeline.pan(grip.x - x);
    scroller.scrollTop += grip.y - y;
    grip = { x, y };
  });
  canvas.addEventListener("lostpointercapture", () => (grip = null));
  canvas.addEventListener("click", (event) => dragged || clickTimeline(timeline, event));
}

/** A plain wheel is left to scroll the page, except over the ruler. @param {Timeline} timeline */
function listenToWheel(timeline) {
  timeline.canvas.addEventListener(
    "wheel",
    (event) => {
      const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (sideways) timeline.pan(event.deltaX || event.deltaY);
      else if (event.ctrlKey || event.metaKey || event.offsetY < RULER_HEIGHT)
        timeline.zoom(
          2 ** (-event.deltaY / WHEEL_PIXELS_TO_DOUBLE),
          timeline.scale.time(event.offsetX),
        );
      else return;
      event.preventDefault();
    },
    { passive: false },
  );
}

/**
 * The timeline has the keys whenever it is in sight, unless they mean something to the focus.
 * @param {KeyboardEvent} event @param {HTMLElement} area
 */
function isForTimeline({ target, key, ctrlKey, metaKey, altKey }, area) {
  const { top, bottom } = area.getBoundingClientRect();
  if (ctrlKey || metaKey || altKey || bottom < HEADER_PIXELS || top > window.innerHeight)
    return false;
  if (!(target instanceof Element) || target.matches("input, select")) return false;
  if (document.querySelector("dialog[open]")) return false;
  return !key.startsWith("Arrow") || area.contains(target);
}

/** @param {Timeline} timeline @param {HTMLElement} area @param {HTMLElement} searchBox */
function listenToKeys(timeline, area, searchBox) {
  /** @type {[string[], () => void][]} */
  const actions = [
    [["w", "+", "="], () => timeline.zoom(ZOOM_STEP)],
    [["s", "-"], () => timeline.zoom(1 / ZOOM_STEP)],
    [["a", "arrowleft"], () => timeline.pan(-PAN_STEP_PIXELS)],
    [["d", "arrowright"], () => timeline.pan(PAN_STEP_PIXELS)],
    [["n"], () => timeline.stepFrame(1)],
    [["p"], () => timeline.stepFrame(-1)],
    [["f"], () => timeline.view.selected && timeline.zoomTo(timeline.view.selected)],
    [["0"], () => timeline.show(wholeRange)],
    [["/"], () => searchBox.focus()],
    [["escape"], () => timeline.select(null)],
  ];
  document.addEventListener("keydown", (event) => {
    const action = actions.find(([keys]) => keys.includes(event.key.toLowerCase()));
    if (!action || !isForTimeline(event, area)) return;
    event.preventDefault();
    action[1]();
  });
}

/** @param {Timeline} timeline @param {HTMLElement} area @param {HTMLElement} searchBox */
export function listenToInput(timeline, area, searchBox) {
  listenToDrags(timeline);
  listenToWheel(timeline);
  listenToKeys(timeline, area, searchBox);
  addTooltip(timeline.canvas, (event) => describeUnderPointer(timeline, event));
  timeline.canvas.addEventListener("dblclick", (event) => {
    const { item, time, group } = underPointer(timeline, event);
    if (item) timeline.zoomTo(item);
    else if (!group) timeline.zoom(ZOOM_STEP, time);
  });
}
