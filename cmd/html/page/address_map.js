// SPDX-License-Identifier: MIT
// A map of the address space: each stretch that is in use, wrapped into lines.
import { numberParam, visit } from "./address.js";
import { colour, keepPainted, nameColour } from "./canvas.js";
import { shownId, threadName } from "./data.js";
import { addTooltip, el } from "./dom.js";
import { formatBytes, formatTime, largest, sum } from "./format.js";

/**
 * @typedef {Allocation & {at: number, index: number}} Placed
 * @typedef {{pid: number, start: number, end: number, allocations: Placed[]}} Region
 * @typedef {Region & {top: number, lines: number, lineBytes: number}} DrawnRegion
 */

const REGION_GAP_BYTES = 2 ** 20;
const REGIONS_DRAWN = 12;
const MAP_LINES = 28;
const MAP_LINE_HEIGHT = 9;
const REGION_TITLE_HEIGHT = 24;

/** Splits where allocations never came near each other. @param {Allocation[]} allocations */
function regionsOf(allocations) {
  const placed = allocations
    .map((allocation, index) => ({ ...allocation, index, at: Number(allocation.address) }))
    .sort((a, b) => a.pid - b.pid || a.at - b.at);
  /** @type {Region[]} */
  const regions = [];
  for (const allocation of placed) {
    const { pid, at, size } = allocation;
    let region = regions.at(-1);
    if (!region || region.pid !== pid || at - region.end > REGION_GAP_BYTES) {
      region = { pid, start: at, end: at + 1, allocations: [] };
      regions.push(region);
    }
    region.end = Math.max(region.end, at + size);
    region.allocations.push(allocation);
  }
  return regions;
}

/**
 * Each region has a scale of its own, or one huge mapping would hide the heap.
 * @param {Region[]} regions @returns {DrawnRegion[]}
 */
function layOutRegions(regions) {
  const importance = (/** @type {Region} */ region) =>
    Math.sqrt(new Set(region.allocations.map(({ at }) => at)).size);
  const drawn = new Set(
    [...regions]
      .sort((a, b) => b.end - b.start - (a.end - a.start))
      .sort((a, b) => importance(b) - importance(a))
      .slice(0, REGIONS_DRAWN),
  );
  const whole = sum([...drawn].map(importance));
  let top = 0;
  return regions
    .filter((region) => drawn.has(region))
    .map((region) => {
      const lines = Math.ceil(
        Math.min((MAP_LINES * importance(region)) / whole, importance(region) / 2),
      );
      top += REGION_TITLE_HEIGHT + lines * MAP_LINE_HEIGHT;
      return {
        ...region,
        lines,
        lineBytes: (region.end - region.start) / lines,
        top: top - lines * MAP_LINE_HEIGHT,
      };
    });
}

/** @param {Allocation} allocation @param {number} time */
export function isLive({ start, end = Infinity }, time) {
  return start <= time && time < end;
}

/**
 * @param {import("./canvas.js").Pen} pen @param {DrawnRegion} region @param {number} width
 * @param {number} start @param {number} end Addresses.
 */
function paintAddresses(pen, region, width, start, end) {
  const [from, to] = [start, end].map((address) => (address - region.start) / region.lineBytes);
  for (let line = Math.floor(from); line < Math.min(to, region.lines); line++) {
    const [left, right] = [Math.max(from - line, 0) * width, Math.min(to - line, 1) * width];
    pen.fillRect(
      left,
      region.top + line * MAP_LINE_HEIGHT,
      Math.max(right - left - (right - left > 4 ? 1 : 0), 1),
      MAP_LINE_HEIGHT - 1,
    );
  }
}

/** @param {Allocation} allocation @param {MemoryData} memory */
export function describeAllocation({ address, size, start, end, block, tid, stack }, memory) {
  return [
    `${formatBytes(size)} at ${address}`,
    `allocated at ${formatTime(start)} by ${threadName(tid)}${block ? ` in ${block}` : ""}`,
    end === undefined ? "never freed" : `freed at ${formatTime(end)}`,
    ...(memory.stacks[stack] ?? []),
  ];
}

/** @param {MemoryData} memory @param {() => number} now The chosen time. */
export function addressMap(memory, now) {
  const all = regionsOf(memory.allocations);
  const regions = layOutRegions(all);
  const manyProcesses = new Set(regions.map((region) => region.pid)).size > 1;
  const height = largest(regions.map(({ top, lines }) => top + lines * MAP_LINE_HEIGHT));
  const canvas = el("canvas", {
    id: "address-map",
    style: `height:${height}px`,
    role: "img",
    "aria-label": "Map of the address space",
  });

  const repaint = keepPainted(canvas, (pen, width) =>
    regions.forEach((region) => {
      const { pid, start, end, top, allocations } = region;
      pen.fillStyle = colour("quiet");
      pen.fillText(
        `${manyProcesses ? `process ${shownId(pid)}, ` : ""}${formatBytes(end - start)} from ${
          allocations[0].address
        }`,
        0,
        top - 9,
      );
      pen.fillStyle = colour("band");
      paintAddresses(pen, region, width, start, end);
      for (const { at, size, block } of allocations.filter((each) => isLive(each, now()))) {
        pen.fillStyle = block === null ? colour("blocked") : nameColour(block);
        paintAddresses(pen, region, width, at, at + size);
      }
      const selected = allocations.find(({ index }) => index === numberParam("allocation"));
      pen.fillStyle = colour("text");
      if (selected) paintAddresses(pen, region, width, selected.at, selected.at + selected.size);
    }),
  );
  /** @param {MouseEvent} event */
  const allocationsAt = ({ offsetX, offsetY }) =>
    regions.flatMap((region) => {
      const line = Math.floor((offsetY - region.top) / MAP_LINE_HEIGHT);
      const address = region.start + (line + offsetX / canvas.clientWidth) * region.lineBytes;
      const reach = (2 * region.lineBytes) / canvas.clientWidth;
      const isThere = (/** @type {Placed} */ each) =>
        isLive(each, now()) && each.at - reach <= address && address < each.at + each.size + reach;
      return line >= 0 && line < region.lines ? (region.allocations.find(isThere) ?? []) : [];
    });
  addTooltip(canvas, (event) =>
    allocationsAt(event).flatMap((each) => describeAllocation(each, memory)),
  );
  canvas.addEventListener("click", (event) =>
    visit({ at: "memory", allocation: allocationsAt(event).at(0)?.index ?? null }),
  );
  return { canvas, repaint, regionsLeftOut: all.length - regions.length };
}
