// SPDX-License-Identifier: MIT
// The timeline's lanes, unpacked, and what can be asked of them and their items.
import { data, threadName } from "./data.js";
import { STATES } from "./states.js";

/** @param {PackedLane} packed @returns {Lane} */
function unpackLane({ type, owner, depth, items }) {
  const track = type === "states" || type === "cpu" ? null : (data.timeline?.tracks[owner] ?? null);
  const tid = type === "states" ? owner : (track?.tid ?? 0);
  /** @type {Lane} */
  const lane = { type, owner, depth, track, tid, items: [], samples: [], top: 0, height: 0 };
  let start = 0;
  for (const item of items) {
    start += item[0];
    if (type === "counter") {
      const [, value, low = value, high = value] = item;
      if (value !== null) lane.samples.push({ start, value, low, high });
    } else {
      const [, duration, key, extra = null, busy] = item;
      const merged = busy !== undefined;
      lane.items.push({
        lane,
        start,
        end: start + duration,
        key,
        count: merged ? extra : 1,
        busy: busy ?? duration,
        details: merged ? null : extra,
      });
    }
  }
  return lane;
}

export const lanes = data.timeline?.lanes.map(unpackLane) ?? [];

/** @param {string} category As in the exports. */
export function lanesOf(category) {
  return lanes.filter((lane) => lane.track?.category === category);
}

/** @param {number} id */
function stringOf(id) {
  return data.timeline?.strings[id] ?? "";
}

/** @param {Item} item @returns {Row} */
export function detailsOf({ details }) {
  const all = Object.create(null);
  for (let i = 0; details && i < details.length; i += 2) {
    const value = details[i + 1];
    all[stringOf(details[i])] = Array.isArray(value) ? stringOf(value[0]) : value;
  }
  return all;
}

/** What the items that it stands for have in common: a block's name, say. @param {Item} item */
export function itemName(item) {
  if (item.lane.type === "states") return STATES[item.key].title;
  return item.lane.type === "cpu" ? threadName(item.key) : stringOf(item.key);
}

/** What this occurrence calls itself. @param {Item} item @returns {string} */
export function itemLabel(item) {
  const details = detailsOf(item);
  return details.text ?? details.name ?? itemName(item);
}

/** @param {Lane} lane */
export function holdsBlocks(lane) {
  return lane.type === "slices" && ["block", "gpu_zone"].includes(lane.track?.category ?? "");
}

/**
 * The index of the first entry that a test holds for, given that it holds for all later ones.
 * @template Entry
 * @param {Entry[]} entries @param {(entry: Entry) => boolean} test
 */
export function firstWhere(entries, test) {
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(entries[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {Lane} lane @param {Span} span */
export function itemsTouching({ items }, { start, end }) {
  return items.slice(
    firstWhere(items, (item) => item.end >= start),
    firstWhere(items, (item) => item.start > end),
  );
}

/** The innermost block that a thread was in. @param {number} tid @param {number} time */
export function blockAt(tid, time) {
  const open = lanes
    .filter((lane) => lane.tid === tid && holdsBlocks(lane))
    .flatMap((lane) => itemsTouching(lane, { start: time, end: time }));
  return open.sort((a, b) => b.lane.depth - a.lane.depth).at(0) ?? null;
}

/** @param {number} tid */
export function statesOf(tid) {
  return lanes.find((lane) => lane.type === "states" && lane.tid === tid);
}

/** Negative if they are apart. @param {Span} a @param {Span} b */
export function overlap(a, b) {
  return Math.min(a.end, b.end) - Math.max(a.start, b.start);
}

/** Sharing an edge is enough only for an instant. @param {Span} a @param {Span} b */
export function touches(a, b) {
  return overlap(a, b) > 0 || (overlap(a, b) === 0 && (a.start === a.end || b.start === b.end));
}

/**
 * @template {Span} Entry
 * @param {Entry[]} entries @param {Span} span @returns {Entry | null}
 */
export function mostOverlapping(entries, span) {
  const touching = entries.filter((entry) => touches(entry, span));
  if (!touching.length) return null;
  return touching.reduce((a, b) => (overlap(b, span) > overlap(a, span) ? b : a));
}

/** Why and where a thread waited, if the capture says. @param {Item} item */
export function waitOf(item) {
  const { wait } = detailsOf(item);
  return wait === undefined ? null : (data.timeline?.waits.kinds[wait] ?? { stack: null });
}

/** @param {Item} item @param {string} search In lower case. */
export function matchesSearch(item, search) {
  return (
    item.lane.type !== "states" &&
    [itemName(item), itemLabel(item)].some((text) => text.toLowerCase().includes(search))
  );
}
