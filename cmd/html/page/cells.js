// SPDX-License-Identifier: MIT
// How each type of column is shown, and which cells lead elsewhere.
import { data, go, reportOf } from "./data.js";
import { button, el } from "./dom.js";
import { UNKNOWN, formatBytes, formatChange, formatDuration, formatNumber } from "./format.js";
import { formatPercent, formatTime } from "./format.js";

/** @type {Record<string, (value: any) => string>} */
const CELL_FORMATS = {
  count: formatNumber,
  real: formatNumber,
  duration: formatDuration,
  time: (ts) => formatTime(ts - (data.origin_ns ?? 0)),
  bytes: formatBytes,
  bool: (value) => (value ? "yes" : "no"),
  percent: formatPercent,
  change: formatChange,
  names: (names) => names.join("\n"),
};

/** The keys that hold a block's name, and the views in which "name" is something else. */
const BLOCK_KEYS = ["name", "other", "block", "holder_block"];
const OTHER_NAMES = ["threads", "counters", "groups", "locks", "functions"];

const blockNames = new Set(
  ["blocks", "costs"].flatMap((view) => reportOf(view)?.rows.map((row) => row.name) ?? []),
);

/** @param {string} name @param {string} text */
export function blockLink(name, text = name) {
  if (!blockNames.has(name)) return el("span", {}, text);
  return button({ class: "link name", title: text }, () => go.block?.(name), text);
}

/** Goes to a row that starts at a time. @param {Row} row @param {number} ts */
function goToRow(row, ts) {
  const start = ts - (data.origin_ns ?? 0);
  const duration = row.duration_ns ?? Math.max((row.done_ns ?? ts) - ts, 0);
  go.span?.({ start, end: start + duration }, row.name);
}

/** A diff's verdict as the text report words it. @param {Row} row @returns {string} */
export function verdictWords({ verdict, undecided }) {
  if (undecided === "unknown_running") return "unknown";
  return undecided === "noisy" ? undecided : verdict.replace("_", " ");
}

/** @param {string} view @param {Row} row @param {Column} column @param {string} text */
function cellLink(view, row, { key, type }, text) {
  if (view === "diff" && key === "verdict") return verdictWords(row);
  if (view === "frames" && key === "index")
    return button({ class: "link" }, () => go.frame?.(row.index), text);
  if (BLOCK_KEYS.includes(key) && !(key === "name" && OTHER_NAMES.includes(view)))
    return blockLink(row[key]);
  if (view === "spans" && key === "text" && row.name) return blockLink(row.name, text);
  if (go.span && type === "time")
    return button({ class: "link" }, () => goToRow(row, row[key]), text);
  return text;
}

/** @param {string} view @param {Row} row @param {Column} column @param {any} value */
export function cellContent(view, row, column, value) {
  if (value === null || value === undefined)
    return el("span", { class: "quiet", title: "unknown" }, UNKNOWN);
  return cellLink(view, row, column, (CELL_FORMATS[column.type] ?? String)(value));
}
