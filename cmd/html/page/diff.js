// SPDX-License-Identifier: MIT
// Two runs compared: the blocks that changed, each with both histograms.
import { verdictWords } from "./cells.js";
import { costColumns, costTitle, data } from "./data.js";
import { byId, el, factList, legend } from "./dom.js";
import { formatChange, formatCount, formatDuration, formatNumber } from "./format.js";
import { histogram } from "./histogram.js";
import { captureSummary } from "./overview.js";

const CARDS_AT_MOST = 60;

/** In the order of the cards. Other verdicts are no change. @type {Record<string, string>} */
const CHANGE_STYLES = {
  slower: "worse",
  costlier: "worse",
  faster: "better",
  cheaper: "better",
  added: "",
  removed: "",
};

/** @param {Row} row @param {string} figure @param {(value: number) => string} format */
function beforeAndAfter(row, figure, format) {
  const values = [row[`base_${figure}`], row[`new_${figure}`]].filter((value) => value !== null);
  const change = row[figure.replace(/_ns$/, "_change_percent")];
  return (
    values.map(format).join(" → ") +
    (typeof change === "number" ? ` (${formatChange(change)})` : "")
  );
}

/** The change that the verdict rests on. @param {Row} row @returns {number | undefined} */
function decisiveChange(row) {
  return row[`${row.measure}_change_percent`] ?? row.cost_change_percent?.[row.measure];
}

/** @param {Row} row @returns {[string, string][]} */
function grownFunctions({ functions, function_states, function_growth_ns }) {
  return (functions ?? []).map((/** @type {string} */ name, /** @type {number} */ i) => [
    function_states[i],
    `+${formatDuration(function_growth_ns[i])} a span in ${name}`,
  ]);
}

/** @param {Row} row @returns {[string, string][]} */
function grownLines({ line_cost, line_functions, line_files, line_numbers, line_growth }) {
  return (line_growth ?? []).map((/** @type {number} */ growth, /** @type {number} */ i) => {
    const place = line_numbers[i]
      ? ` (${line_files[i]?.split("/").at(-1)}:${line_numbers[i]})`
      : "";
    return ["grew", `+${formatNumber(growth)} ${line_cost} in ${line_functions[i]}${place}`];
  });
}

/**
 * The cost that the verdict rests on; without times, the first.
 * @param {Row} row @returns {[string, string][]}
 */
function costChanges({ measure, base_costs, new_costs, base_total_ns, new_total_ns }) {
  const known = costColumns.filter(({ name }) => name in { ...base_costs, ...new_costs });
  const hasTimes = base_total_ns !== null || new_total_ns !== null;
  const cost = known.find(({ name }) => name === measure) ?? (hasTimes ? null : known.at(0));
  if (!cost) return [];
  const values = [base_costs, new_costs].flatMap((costs) => costs?.[cost.name] ?? []);
  return [[costTitle(cost.name), values.map(formatNumber).join(" → ")]];
}

/** @param {Row} row */
function changeCard(row) {
  const change = decisiveChange(row);
  const series = ["base", "new"].map((side) => ({
    style: side,
    title: `${side}:`,
    counts: row[`${side}_histogram`],
  }));
  return el(
    "article",
    { class: "card padded change" },
    el(
      "div",
      { class: "panel-title" },
      el("h3", {}, row.name),
      el(
        "span",
        { class: `badge ${CHANGE_STYLES[row.verdict] ?? ""}` },
        verdictWords(row),
        typeof change === "number" && ` ${formatChange(change)}`,
        row.count_changed && `, calls ${formatChange(row.count_change_percent)}`,
      ),
    ),
    row.histogram_edges_ns && histogram(row.histogram_edges_ns, series),
    factList([
      ["median", beforeAndAfter(row, "p50_ns", formatDuration)],
      ["p99", beforeAndAfter(row, "p99_ns", formatDuration)],
      [
        "mean running",
        row.measure?.startsWith("running") &&
          beforeAndAfter(row, "running_mean_ns", formatDuration),
      ],
      ["total", beforeAndAfter(row, "total_ns", formatDuration)],
      ["count", beforeAndAfter(row, "count", formatNumber)],
      ...costChanges(row),
      ...grownFunctions(row),
      ...grownLines(row),
    ]),
  );
}

/** @param {Row[]} rows */
function diffHeadline(rows) {
  const [worse, better] = ["worse", "better"].map(
    (style) => rows.filter((row) => CHANGE_STYLES[row.verdict] === style).length,
  );
  if (worse) return `${formatCount(worse, "block")} got worse${better ? `, ${better} better` : ""}`;
  return better
    ? `${formatCount(better, "block")} got better, none worse`
    : "No block got measurably worse or better";
}

/** @param {Report & Row} report */
export function showDiff({ rows, threshold_percent }) {
  const order = Object.keys(CHANGE_STYLES);
  const changed = rows
    .filter((row) => order.includes(row.verdict))
    .sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict));
  const others = rows.filter((row) => !order.includes(row.verdict));
  const cards = (/** @type {Row[]} */ some) =>
    el("div", { class: "changes" }, ...some.slice(0, CARDS_AT_MOST).map(changeCard));

  byId("overview").append(
    el(
      "div",
      {},
      captureSummary(data.captures[0], "base"),
      captureSummary(data.captures[1], "new"),
      el("h1", {}, diffHeadline(rows)),
      el(
        "p",
        { class: "lead" },
        `A change counts from ${threshold_percent}%, and only if the ` +
          "spans support it. The histograms are scaled to equal counts.",
      ),
      legend([
        { style: "base", title: "base" },
        { style: "new", title: "new" },
      ]),
      cards(changed),
      changed.length > CARDS_AT_MOST && el("p", { class: "note" }, "The table has the rest."),
      others.length > 0 &&
        el(
          "details",
          changed.length ? {} : { open: "" },
          el("summary", {}, `${formatCount(others.length, "block")} with no clear change`),
          cards(others),
        ),
    ),
  );
}
