// SPDX-License-Identifier: MIT
// Cache cost as a stacked bar: the terms of the cycle estimate, CEst.
import { blockLink } from "./cells.js";
import { costColumns, costTitle, data, reportOf } from "./data.js";
import { el, legend, ranking, stackedBar } from "./dom.js";
import { formatNumber, formatPercent, sum } from "./format.js";

const BLOCKS_RANKED = 12;

/** Each has a pattern as well as a colour. The weights are those of CEst, in cycles. */
const ESTIMATE_TERMS = [
  { style: "instructions", title: "Instructions", columns: ["Ir"], cycles: 1 },
  { style: "l1-misses", title: "Level 1 cache misses", columns: ["L1m"], cycles: 10 },
  { style: "ll-misses", title: "Last-level cache misses", columns: ["LLm", "L2m"], cycles: 100 },
  { style: "branch-misses", title: "Mispredicted branches", columns: ["Bm"], cycles: 10 },
].filter((term) => costColumns.some(({ name }) => term.columns.includes(name)));

export const hasEstimate = costColumns.some(({ name }) => name === "CEst");

/** Some of its terms make no estimate. A profile has no times either, so its first cost serves. */
const BAR_COLUMN = hasEstimate ? "CEst" : data.timeline ? "" : (costColumns[0]?.name ?? "");

const COST_TERMS = hasEstimate
  ? ESTIMATE_TERMS
  : [{ style: "instructions", title: costTitle(BAR_COLUMN), columns: [BAR_COLUMN], cycles: 1 }];

/** @param {Costs | null | undefined} costs */
function costParts(costs) {
  if (!costWeight(costs)) return [];
  return COST_TERMS.map(({ style, title, columns, cycles }) => {
    const count = sum(columns.map((name) => costs?.[name] ?? 0));
    return { style, title: `${title}: ${formatNumber(count)}`, value: count * cycles };
  });
}

/** The length of a bar. @param {Costs | null | undefined} costs */
export function costWeight(costs) {
  return costs?.[BAR_COLUMN] ?? 0;
}

/** @param {Costs | null | undefined} costs @param {number} whole */
export function costBar(costs, whole) {
  return stackedBar(costParts(costs), whole);
}

export function costLegend() {
  return legend(
    COST_TERMS.map(({ style, title, cycles }) => ({
      style,
      title: cycles > 1 ? `${title} × ${cycles}` : title,
    })),
  );
}

/** The blocks that have a cost of their own, the costliest first. */
function costliestBlocks() {
  const rows = (reportOf("costs") ?? reportOf("blocks"))?.rows ?? [];
  return rows
    .map(({ name, self_costs }) => ({ name, costs: self_costs, weight: costWeight(self_costs) }))
    .filter((row) => row.weight > 0)
    .sort((a, b) => b.weight - a.weight);
}

/** @returns {Finding | null} */
export function costRanking() {
  const rows = costliestBlocks();
  if (!rows.length) return null;
  const whole = sum(rows.map((row) => row.weight));
  const simulated = costColumns.some(({ source }) => source === "simulated");
  const body = ranking(
    rows
      .slice(0, BLOCKS_RANKED)
      .map((row) => [
        blockLink(row.name),
        costBar(row.costs, rows[0].weight),
        formatNumber(row.weight),
        el("span", { class: "quiet share" }, formatPercent((100 * row.weight) / whole)),
      ]),
    costLegend(),
  );
  body.id = "cost-ranking";
  return {
    isStriking: true,
    headline: [el("q", {}, rows[0].name), " costs most"],
    lead: hasEstimate
      ? `Estimated cycles, from ${simulated ? "simulated" : "counted"} ` +
        "events, that each block spent itself, without the blocks inside it."
      : `${costTitle(BAR_COLUMN)} in each function itself, without those that it called.`,
    body,
  };
}
