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

/**
 * The first rows of a view, which is in the order of one of its times.
 * @param {string} view @param {string} key @param {(row: Row) => string} nameOf
 */
function timesIn(view, key, nameOf = (row) => row.name) {
  return (reportOf(view)?.rows ?? [])
    .filter((row) => row[key])
    .slice(0, FINDING_ROWS)
    .map((row) => ({ name: nameOf(row), ns: row[key] }));
}

/** @param {{name: string, ns: number}[]} times The longest first. */
function timeRanking(times) {
  return ranking(
    times.map(({ name, ns }) => [
      el("span", { title: name }, name),
      plainBar(formatDuration(ns), ns, times[0].ns),
      formatDuration(ns),
    ]),
  );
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
    body: timeRanking(timesIn("locks", "wait_ns")),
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
    lead:
      "That is a leak, unless the program still needed it. " +
      (places[0].site
        ? "It was allocated here:"
        : "To see the lines that allocated it, record with --stacks."),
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
  const rows = timesIn("functions", "own_running_ns");
  if (!rows.length) return null;
  const samples = formatCount(reportOf("functions")?.samples ?? 0, "sample");
  return {
    isStriking: true,
    headline: ["Most CPU time went to ", quoted(rows[0].name)],
    lead:
      `Going by ${samples}, these functions ran longest, ` +
      "each with the library and kernel code that it called:",
    body: timeRanking(rows),
  };
}

/** @returns {Finding | null} */
function busiestRings() {
  const rows = timesIn("gpu", "busy_ns", (row) => row.ring ?? "unknown");
  if (!rows.length) return null;
  return {
    isStriking: true,
    headline: ["The busiest GPU ring was ", quoted(rows[0].name)],
    lead: "Jobs held each ring for this long:",
    body: timeRanking(rows),
  };
}

/** @returns {Finding | null} */
function busiestThreads() {
  const rows = timesIn("threads", "running_ns", ({ name, tid }) => `${name ?? "thread"} (${tid})`);
  if (!rows.length) return null;
  return {
    isStriking: true,
    headline: ["Most CPU time went to ", quoted(rows[0].name)],
    lead: "These threads ran longest:",
    body: timeRanking(rows),
  };
}

/** The most telling first. @param {Finding | null} costs @param {Finding | null} lines */
export function findings(costs, lines) {
  const all = [
    contendedLocks(),
    leaks(),
    lines?.isStriking ? lines : null,
    costs ?? longestBlocks() ?? hottestFunctions() ?? busiestRings() ?? busiestThreads(),
  ];
  return all
    .flatMap((finding) => finding ?? [])
    .sort((a, b) => Number(b.isStriking) - Number(a.isStriking));
}
