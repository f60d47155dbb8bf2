// SPDX-License-Identifier: MIT
// Sorts the lanes into rows and groups, and says where each is drawn.
import { data, shownId, threadName } from "./data.js";
import { sum } from "./format.js";
import { holdsBlocks, lanes } from "./lanes.js";

export const RULER_HEIGHT = 24;
export const HEADING_HEIGHT = 22;
const ROW_PADDING = 3;
const BYSTANDERS_SHOWN = 16;
const ROOMY_LANES = 8;
const CROWDED_LANE_HEIGHT = 5;
const SHORTEST_ROW = 20;
const LANE_HEIGHTS = { slices: 19, instants: 14, counter: 34, states: 9, cpu: 17 };
const LANE_ORDER = ["states", "slices", "instants", "counter", "cpu"];

/** Groups come in this order, and the rows within a group likewise. */
const GROUP_RANKS = { top: 0, loss: 1, program: 2, gpu: 3, display: 4, cpus: 5, others: 6 };
const ROW_RANKS = { thread: 0, processTrack: 1, quietThread: 2 };

/**
 * @typedef {{key: string, title: string, rank: number}} GroupPlace
 * @typedef {GroupPlace & {subtitle: string}} RowPlace
 * @typedef {GroupPlace & {lanes: Lane[], rows: Map<string, RowPlace & TimelineRow>}} GrowingGroup
 */

/** @param {number} pid @returns {GroupPlace} */
function processGroup(pid) {
  const process = Object.values(data.timeline?.tracks ?? {}).find(
    (track) => track.kind === "process" && track.pid === pid,
  );
  if (!process) return { key: "others", title: "Other threads", rank: GROUP_RANKS.others };
  const title = `${process.name ?? "Process"} (${shownId(pid)})`;
  return { key: `process ${pid}`, title, rank: GROUP_RANKS.program };
}

/** @param {Track} track @returns {GroupPlace} */
function trackGroup(track) {
  const parent = data.timeline?.tracks[track.parent];
  if (!parent) return { key: "top", title: "", rank: GROUP_RANKS.top };
  if (parent.kind !== "group") return processGroup(track.pid);
  const rank =
    { "tracemark.loss": GROUP_RANKS.loss, "tracemark.vblank": GROUP_RANKS.display }[
      parent.category
    ] ?? GROUP_RANKS.gpu;
  return { key: `group ${track.parent}`, title: parent.name ?? "", rank };
}

/** @param {Lane} lane @param {Map<number, number>} pids @returns {[GroupPlace, RowPlace]} */
function placeOf({ type, owner, track, tid }, pids) {
  if (type === "cpu") {
    return [
      { key: "cpus", title: "CPUs", rank: GROUP_RANKS.cpus },
      { key: `${owner}`, title: `CPU ${owner}`, subtitle: "", rank: owner },
    ];
  }
  if (!track || tid || track.kind === "thread") {
    const rank = track ? ROW_RANKS.thread : ROW_RANKS.quietThread;
    return [
      processGroup(track?.pid ?? pids.get(tid) ?? tid),
      { key: `thread ${tid}`, title: threadName(tid), subtitle: `${shownId(tid)}`, rank },
    ];
  }
  const title = track.name ?? "";
  const subtitle = track.category === "gpu_zone" ? "GPU" : "";
  return [
    trackGroup(track),
    { key: `${track.kind} ${title}`, title, subtitle, rank: ROW_RANKS.processTrack },
  ];
}

/** How much there is to see: blocks count for far more than running. @param {Lane[]} some */
function activity(some) {
  const blocks = sum(some.filter(holdsBlocks).flatMap((lane) => lane.items.map((i) => i.count)));
  const running = sum(
    some
      .filter((lane) => lane.type === "states")
      .flatMap((lane) => lane.items.map((item) => (item.key === 0 ? item.busy : 0))),
  );
  return blocks + running / (running + 1e9);
}

/** @param {Lane} a @param {Lane} b */
function compareLanes(a, b) {
  return (
    LANE_ORDER.indexOf(a.type) - LANE_ORDER.indexOf(b.type) ||
    a.owner - b.owner ||
    a.depth - b.depth
  );
}

/**
 * @template {GroupPlace & {lanes: Lane[]}} Part
 * @param {Iterable<Part>} parts
 */
function ranked(parts) {
  return [...parts]
    .map((part) => ({ part, activity: activity(part.lanes) }))
    .sort(
      (a, b) =>
        a.part.rank - b.part.rank ||
        b.activity - a.activity ||
        a.part.title.localeCompare(b.part.title, "en", { numeric: true }),
    )
    .map(({ part }) => part);
}

/** @returns {TimelineGroup[]} */
export function groupLanes() {
  const pids = new Map(data.timeline?.threads.map(({ tid, pid }) => [tid, pid]));
  /** @type {Map<string, GrowingGroup>} */
  const groups = new Map();
  for (const lane of lanes) {
    const [groupPlace, rowPlace] = placeOf(lane, pids);
    /** @type {GrowingGroup} */
    const group = groups.get(groupPlace.key) ?? { ...groupPlace, lanes: [], rows: new Map() };
    const row = group.rows.get(rowPlace.key) ?? { ...rowPlace, lanes: [], top: 0, height: 0 };
    row.rank = Math.min(row.rank, rowPlace.rank);
    row.lanes.push(lane);
    group.lanes.push(lane);
    group.rows.set(rowPlace.key, row);
    groups.set(groupPlace.key, group);
  }
  return ranked(groups.values()).map(({ title, rank, rows }) => {
    rows.forEach((row) => row.lanes.sort(compareLanes));
    const folded =
      rank === GROUP_RANKS.others && rows.size > BYSTANDERS_SHOWN && lanes.some(holdsBlocks);
    return { title, rows: ranked(rows.values()), folded, top: 0 };
  });
}

/** @param {TimelineRow} row @param {number} top @param {boolean} folded */
function layOutRow(row, top, folded) {
  const isCrowded = row.lanes.filter((lane) => lane.track?.kind === "lane").length > ROOMY_LANES;
  const heightOf = (/** @type {Lane} */ lane) =>
    isCrowded && lane.track?.kind === "lane" ? CROWDED_LANE_HEIGHT : LANE_HEIGHTS[lane.type];
  const content = sum(row.lanes.map(heightOf));
  row.top = top;
  row.height = folded ? 0 : Math.max(content + 2 * ROW_PADDING, SHORTEST_ROW);
  let y = top + Math.floor((row.height - content) / 2);
  for (const lane of row.lanes) {
    lane.top = y;
    lane.height = folded ? 0 : heightOf(lane);
    y += lane.height;
  }
}

/** @param {TimelineGroup[]} groups @returns {number} The height of it all. */
export function layOut(groups) {
  let y = RULER_HEIGHT;
  for (const group of groups) {
    group.top = y;
    y += group.title ? HEADING_HEIGHT : 0;
    for (const row of group.rows) {
      layOutRow(row, y, group.folded);
      y += row.height;
    }
  }
  return y;
}

/** Converts between time and pixels. @param {Span} view @param {number} width */
export function timeScale({ start, end }, width) {
  const gutter = width < 560 ? 96 : 168;
  const nsPerPixel = (end - start) / Math.max(width - gutter, 1);
  return {
    gutter,
    width,
    nsPerPixel,
    x: (/** @type {number} */ time) => gutter + (time - start) / nsPerPixel,
    time: (/** @type {number} */ x) => start + (x - gutter) * nsPerPixel,
  };
}

/** @typedef {ReturnType<typeof timeScale>} TimeScale */
