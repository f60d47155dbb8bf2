// SPDX-License-Identifier: MIT
// The frames that the page knows one by one. Of a large capture, that is not all.
import { data, reportOf, sinceOrigin } from "./data.js";
import { detailsOf, lanesOf, mostOverlapping } from "./lanes.js";
import { verdicts } from "./verdicts.js";

/** Later sources win, since they count a frame's lateness. @returns {Frame[]} */
function collectFrames() {
  const drawn = lanesOf("tracemark.frame").flatMap((lane) => lane.items);
  const placed = (/** @type {Row} */ row) => [
    row.index,
    sinceOrigin(row.start_ns),
    row.duration_ns,
  ];
  return [
    ...(reportOf("frames")?.rows.filter((row) => row.duration_ns) ?? []).map(placed),
    ...drawn.map((item) => [detailsOf(item).index, item.start, item.end - item.start]),
    ...(data.frames?.points ?? []),
    ...[...verdicts.values()].map(placed),
  ]
    .filter(([index]) => index !== undefined)
    .map(([index, start, duration]) => ({ index, start, end: start + duration }));
}

export const framesByIndex = new Map(collectFrames().map((frame) => [frame.index, frame]));

export const knownFrames = [...framesByIndex.values()].sort((a, b) => a.index - b.index);

/** @param {Span} span */
export function frameDuring(span) {
  return mostOverlapping(knownFrames, span);
}
