// SPDX-License-Identifier: MIT
// A counter as a stepped area, for the timeline and the memory plot.
import { colour } from "./canvas.js";
import { wholeRange } from "./data.js";
import { clamp, formatBytes, formatNumber, largest } from "./format.js";
import { firstWhere } from "./lanes.js";

/** @type {Map<Lane, {low: number, high: number}>} */
const counterRanges = new Map();

/** What the plot spans, which always includes zero. @param {Lane} lane */
export function counterRange(lane) {
  const range = counterRanges.get(lane) ?? {
    low: Math.min(-largest(lane.samples.map((sample) => -sample.low)), 0),
    high: Math.max(largest(lane.samples.map((sample) => sample.high)), 0),
  };
  counterRanges.set(lane, range);
  return range;
}

/** @param {Lane} lane @param {number} value */
export function formatCounter(lane, value) {
  return lane.track?.category === "tracemark.memory" ? formatBytes(value) : formatNumber(value);
}

/** @param {Lane} lane @param {number} time @returns {Sample | undefined} */
export function sampleAt({ samples }, time) {
  return samples[firstWhere(samples, (sample) => sample.start > time) - 1];
}

/**
 * @param {import("./canvas.js").Pen} pen
 * @param {Lane} lane
 * @param {{x: (time: number) => number, time: (x: number) => number}} scale
 * @param {{left: number, right: number, top: number, bottom: number}} box
 */
export function paintCounter(pen, lane, scale, { left, right, top, bottom }) {
  const { low, high } = counterRange(lane);
  const x = (/** @type {number} */ time) => clamp(scale.x(time), left, right);
  const y = (/** @type {number} */ value) =>
    bottom - ((value - low) / (high - low || 1)) * (bottom - top);
  const first = Math.max(firstWhere(lane.samples, (s) => s.start > scale.time(left)) - 1, 0);
  const visible = lane.samples.slice(
    first,
    firstWhere(lane.samples, (sample) => sample.start > scale.time(right)),
  );
  if (!visible.length) return;

  let level = y(visible[0].value);
  pen.beginPath();
  pen.moveTo(x(visible[0].start), level);
  for (const sample of visible) {
    const at = x(sample.start);
    pen.lineTo(at, level);
    if (sample.low !== sample.high && at > left) {
      pen.lineTo(at, y(sample.low));
      pen.lineTo(at, y(sample.high));
    }
    level = y(sample.value);
    pen.lineTo(at, level);
  }
  pen.lineTo(x(wholeRange.end), level);
  pen.strokeStyle = colour("accent");
  pen.lineWidth = 1;
  pen.lineJoin = "bevel";
  pen.stroke();
  pen.lineTo(x(wholeRange.end), y(0));
  pen.lineTo(x(visible[0].start), y(0));
  pen.fillStyle = colour("accent-wash");
  pen.fill();
}
