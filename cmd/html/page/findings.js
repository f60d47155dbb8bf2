// SPDX-License-Identifier: MIT
// What can lead the page of a capture without frames: each is a headline over a ranking.
import { blockLink } from "./cells.js";
import { data, reportOf, wholeRange } from "./data.js";
import { el, legend, ranking, sourceText, stackedBar } from "./dom.js";
import { formatBytes, formatCount, formatDuration, formatNumber, largest } from "./format.js";
import { STATES, stateBar, statesIn } from "./states.js";

const FINDING_ROWS = 8;

/** Waits for a lock stand out from this share of the capture, and a leak of the peak. */
const STRIKING_SHARE = 0.1;

/** @param {string} title @param {number} value @param {number} whole */
function plainBar(title, value, whole) {
  return stackedBar([{ style: "typical", title, value }], whole);
}

/** @param {string} text */
function quoted(text) {
  return el("q", {}, text);
}

/** @returns {Finding | null} */
function contendedLocks() {
  const rows = (reportOf("locks")?.rows ?? []).filter((row) => row.contended && row.wait_ns);
  if (!rows.length) return null;
  const { name, wait_ns, contended, acquisitions, holder, holder_block } = rows[0];
  const held = holder ? `, mostly while “${holder}” held it` : "";
  return {
    isStriking: wait_ns >= STRIKING_SHARE * (wholeRange.end - wholeRange.start),
    headline: [`Threads waited ${formatDuration(wait_ns)} for the lock `, quoted(name)],
    lead:
      `It was contended ${formatNumber(contended)} of ${formatCount(acquisitions, "time")}` +
      `${held}${holder && holder_block ? ` in ${holder_block}` : ""}.`,
    body: ranking(
      rows
        .slice(0, FINDING_ROWS)
        .map((row) => [
          el("span", { title: row.name }, row.name),
          plainBar("waited", row.wait_ns, wait_ns),
          formatDuration(row.wait_ns),
        ]),
    ),
  };
}

/** @param {Leaks["largest"][0]} leak */
function leakPlace({ site, block }) {
  if (!site) return block === null ? el("span", {}, "outside any block") : blockLink(block);
  return el("span", {}, sourceText(site), block !== null && " in ", block && blockLink(block));
}

/** @returns {Finding | null} */
function leaks() {
  const { count = 0, bytes = 0, largest: places = [] } = data.memory?.leaks ?? {};
  if (!bytes) return null;
  return {
    isStriking: bytes >= STRIKING_SHARE * (reportOf("memory")?.peak_bytes ?? 0),
    headline: [`${formatBytes(bytes)} was never freed, in ${formatCount(count, "allocation")}`],
    lead: "That is a leak, unless the program still needed it. It was allocated here:",
    body: ranking(
      places.map((leak) => [
        leakPlace(leak),
        plainBar("never freed", leak.bytes, places[0].bytes),
        formatBytes(leak.bytes),
      ]),
    ),
  };
}

/** @returns {Finding | null} */
function longestBlocks() {
  const rows = reportOf("blocks")?.rows ?? [];
  if (!rows.length) return null;
  const shown = rows.slice(0, FINDING_ROWS);
  const whole = largest(shown.map((row) => row.total_ns));
  const busiest = rows.reduce((a, b) => (b.self_ns > a.self_ns ? b : a));
  return {
    isStriking: true,
    headline: ["Most time went to ", quoted(busiest.name)],
    lead:
      `It took ${formatDuration(busiest.self_ns)}, not counting the ` +
      "blocks inside it. These blocks took longest in all:",
    body: ranking(
      shown.map((row) => [
        blockLink(row.name),
        statesIn(row).length ? stateBar(row, whole) : plainBar("total", row.total_ns, whole),
        formatDuration(row.total_ns),
      ]),
      legend(STATES.filter((state) => shown.some((row) => statesIn(row).includes(state)))),
    ),
  };
}

/** @returns {Finding | null} */
function hottestFunctions() {
  const rows = reportOf("functions")?.rows.filter((row) => row.own_running_ns) ?? [];
  if (!rows.length) return null;
  const shown = rows.slice(0, FINDING_ROWS);
  const whole = largest(shown.map((row) => row.own_running_ns));
  return {
    isStriking: true,
    headline: ["Most CPU time went to ", quoted(shown[0].name)],
    lead: "These functions ran longest, each with the library and kernel code that it called:",
    body: ranking(
      shown.map((row) => [
        el("span", { title: row.name }, row.name),
        plainBar("running", row.own_running_ns, whole),
        formatDuration(row.own_running_ns),
      ]),
    ),
  };
}

/** The most telling first. @param {Finding | null} costs @param {Finding | null} lines */
export function findings(costs, lines) {
  const all = [
    contendedLocks(),
    leaks(),
    lines?.isStriking ? lines : null,
    costs ?? longestBlocks() ?? hottestFunctions(),
  ];
  return all
    .flatMap((finding) => finding ?? [])
    .sort((a, b) => Number(b.isStriking) - Number(a.isStriking));
}
