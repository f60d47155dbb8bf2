// SPDX-License-Identifier: MIT
// The ways into the timeline, and how a place on it is written in the address.
import { jump, numberParam, param } from "./address.js";
import { frameDuring, framesByIndex } from "./known_frames.js";
import { firstWhere, lanes } from "./lanes.js";

export const PLACE_KEYS = ["frame", "item", "range"];

const VIEW_AROUND_INSTANT_NS = 1e6;

/** @param {Item} item */
function itemId(item) {
  const { items } = item.lane;
  const from = firstWhere(items, (each) => each.start >= item.start);
  return `${lanes.indexOf(item.lane)}.${items.indexOf(item, from)}`;
}

/** What is left out is null. @param {Partial<Place>} place */
export function placeChanges({ frame, item, range }) {
  return {
    frame: frame?.index ?? null,
    item: item ? itemId(item) : null,
    range: range ? `${Math.round(range.start)}..${Math.round(range.end)}` : null,
  };
}

/** @returns {Place} */
export function placeInAddress() {
  const [lane, item] = (param("item") ?? "").split(".").map(Number);
  const [start, end] = (param("range") ?? "").split("..").map(Number);
  return {
    frame: framesByIndex.get(numberParam("frame")) ?? null,
    item: lanes[lane]?.items[item] ?? null,
    range: Number.isFinite(end - start) && start < end ? { start, end } : null,
  };
}

/** The range that shows a span well. @param {Span} span @returns {Span} */
export function around({ start, end }) {
  const margin = (end - start) * 0.15 || VIEW_AROUND_INSTANT_NS / 2;
  return { start: start - margin, end: end + margin };
}

/** @param {number} index */
export function goToFrame(index) {
  jump("timeline", placeChanges({ frame: framesByIndex.get(index) }));
}

/** @param {Span} span @param {Item | null} item What to select there. */
export function goToSpan(span, item) {
  jump("timeline", placeChanges({ frame: frameDuring(span), item, range: around(span) }));
}
