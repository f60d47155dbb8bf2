// SPDX-License-Identifier: MIT
// The report's data.

/** @type {PageData} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** The stretch of time that the page covers. @type {Span} */
export const wholeRange = { start: data.selection?.start ?? 0, end: data.selection?.end ?? 0 };

export const frameNoun = data.frame_noun ?? "frame";

/** @param {number} ts On the capture's clock, as in tables and verdicts. */
export function sinceOrigin(ts) {
  return ts - (data.origin_ns ?? 0);
}

/** @param {string} view @returns {Report | undefined} */
export function reportOf(view) {
  return data.tables.find((table) => table.report.view === view)?.report;
}

const threadsByTid = new Map(data.timeline?.threads.map((thread) => [thread.tid, thread]));

const FIRST_REUSED = 2 ** 31;

/** The id to show for a tid or a pid of the data. @param {number} number */
export function shownId(number) {
  return data.reused_ids?.[number - FIRST_REUSED] ?? number;
}

/** @param {number} tid */
export function threadName(tid) {
  return threadsByTid.get(tid)?.name ?? `thread ${shownId(tid)}`;
}

/** @type {CostColumn[]} */
export const costColumns =
  data.tables.find((table) => table.report.cost_columns)?.report.cost_columns ?? [];

/** @param {string} name */
export function costTitle(name) {
  return costColumns.find((column) => column.name === name)?.title ?? name;
}
