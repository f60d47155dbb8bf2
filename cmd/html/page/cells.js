// SPDX-License-Identifier: MIT
// How each type of column is shown, and which cells lead elsewhere.
import { visit } from "./address.js";
import { reportOf, sinceOrigin } from "./data.js";
import { button, el, sourceText } from "./dom.js";
import { UNKNOWN, formatBytes, formatChange, formatDuration, formatNumber } from "./format.js";
import { formatPercent, formatTime } from "./format.js";
import { goToFrame } from "./jumps.js";
import { framesByIndex } from "./known_frames.js";
import { lanes } from "./lanes.js";
import { goToRow } from "./row_jumps.js";

/** @type {Record<string, (value: any) => string>} */
const CELL_FORMATS = {
  count: formatNumber,
  real: formatNumber,
  duration: formatDuration,
  time: (ts) => formatTime(sinceOrigin(ts)),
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

/** If so, a name that the page does not know may still be a block's. */
const lacksBlocks = ["blocks", "costs"].some((view) => reportOf(view)?.omitted_rows);

/** @param {string} name */
export function mayBeBlock(name) {
  return blockNames.has(name) || lacksBlocks;
}

/** @param {string} name @param {string} text */
export function blockLink(name, text = name) {
  if (!mayBeBlock(name)) return el("span", {}, text);
  return button({ class: "link name", title: text }, () => visit({ block: name }), text);
}

/** A diff's verdict as the text report words it. @param {Row} row @returns {string} */
export function verdictWords({ verdict, undecided }) {
  if (undecided === "unknown_running") return "unknown";
  return undecided === "noisy" ? undecided : verdict.replace("_", " ");
}

/** @param {Row} row Of the callers view. */
function relationCell({ name, relation, other }) {
  return el(
    "span",
    { class: "quiet" },
    `${name} ${relation === "caller" ? "←" : "→"} `,
    other === null ? "the top level" : blockLink(other),
  );
}

/** @param {string} view @param {Row} row @param {Column} column @param {string} text */
function cellLink(view, row, { key, type }, text) {
  if (view === "diff" && key === "verdict") return verdictWords(row);
  if (view === "frames" && key === "index" && framesByIndex.has(row.index))
    return button({ class: "link" }, () => goToFrame(row.index), text);
  if (view === "callers" && key === "name" && row.relation !== "self") return relationCell(row);
  if (view === "lines" && key === "line" && row.file) return sourceText(`${row.file}:${text}`);
  if (BLOCK_KEYS.includes(key) && !(key === "name" && OTHER_NAMES.includes(view)))
    return blockLink(row[key]);
  if (view === "spans" && key === "text" && row.name) return blockLink(row.name, text);
  if (lanes.length && type === "time")
    return button({ class: "link" }, () => goToRow(view, row, row[key]), text);
  return text;
}

/** @param {string} view @param {Row} row @param {Column} column @param {any} value */
export function cellContent(view, row, column, value) {
  if (value === null || value === undefined)
    return el("span", { class: "quiet", title: "unknown" }, UNKNOWN);
  return cellLink(view, row, column, (CELL_FORMATS[column.type] ?? String)(value));
}
