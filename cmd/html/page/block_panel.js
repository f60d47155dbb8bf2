// SPDX-License-Identifier: MIT
// All that is known of one block: figures, histogram, callers, callees and slowest occurrences.
import { follow, param, visit } from "./address.js";
import { blockLink, mayBeBlock } from "./cells.js";
import { costBar, costLegend, costWeight } from "./costs.js";
import { costTitle, data, reportOf, shownId, threadName } from "./data.js";
import { button, byId, el, factList, fill, note, sourceText } from "./dom.js";
import { formatBytes, formatCount, formatDuration, formatNumber, formatTime } from "./format.js";
import { histogram } from "./histogram.js";
import { goToBlock } from "./row_jumps.js";
import { stateBar, stateFacts, statesIn } from "./states.js";

/** @param {string} view @param {string} name */
function rowOf(view, name) {
  return reportOf(view)?.rows.find((row) => row.name === name);
}

/** @param {string} title @param {import("./dom.js").Child[]} content */
function panelPart(title, ...content) {
  return el("div", { "data-part": title }, el("h4", {}, title), ...content);
}

/** @param {import("./dom.js").Child[][]} lines The first cell of each is its name. */
function smallTable(lines) {
  return el(
    "table",
    { class: "small" },
    ...lines.map((cells) =>
      el("tr", {}, ...cells.map((cell, i) => el("td", i ? {} : { class: "text" }, cell))),
    ),
  );
}

/** @param {Row} block */
function figuresPart(block) {
  const memory = rowOf("memory", block.name);
  return panelPart(
    "Figures",
    factList([
      [
        "count",
        formatNumber(block.count) + (block.incomplete ? ` and ${block.incomplete} partial` : ""),
      ],
      ["total", formatDuration(block.total_ns)],
      ["self", formatDuration(block.self_ns)],
      ["median", formatDuration(block.p50_ns)],
      ["p99", formatDuration(block.p99_ns)],
      ["p99.9", block.count >= 1000 ? formatDuration(block.p999_ns) : null],
      ["slowest", formatDuration(block.max_ns)],
      [
        "allocated",
        memory && `${formatBytes(memory.bytes)} in ${formatCount(memory.allocations, "piece")}`,
      ],
      ["source", block.file && sourceText(block.file + (block.line ? `:${block.line}` : ""))],
    ]),
  );
}

/** @param {string} name @param {string} relation @param {string} title */
function relativesPart(name, relation, title) {
  const rows =
    reportOf("callers")?.rows.filter((row) => row.name === name && row.relation === relation) ?? [];
  return (
    rows.length > 0 &&
    panelPart(
      title,
      smallTable(
        rows.map((row) => [
          row.other === null ? "the top level" : blockLink(row.other),
          formatCount(row.calls + row.recursive_calls, "call"),
          row.total_ns === null
            ? costBar(row.costs, costWeight(rowOf("costs", name)?.costs))
            : formatDuration(row.total_ns),
        ]),
      ),
    )
  );
}

/** @param {BlockSamples} samples */
function slowestPart({ name, slowest }) {
  return panelPart(
    "Slowest",
    smallTable(
      slowest.map(([tid, start, duration]) => [
        button(
          { class: "link" },
          () => goToBlock({ start, end: start + duration }, name, shownId(tid)),
          formatDuration(duration),
        ),
        `at ${formatTime(start)}`,
        threadName(tid),
      ]),
    ),
  );
}

/** @param {Costs} costs */
function costsPart(costs) {
  const weight = costWeight(costs);
  return panelPart(
    "Self costs",
    weight > 0 && costBar(costs, weight),
    weight > 0 && costLegend(),
    factList(Object.entries(costs).map(([name, value]) => [costTitle(name), formatNumber(value)])),
  );
}

/** Says what the page's limits cut off, and where it is. @param {string} name */
function omissionNotes(name) {
  const callers = reportOf("callers");
  const mayLackCalls = !rowOf("callers", name) || callers?.rows.at(-1)?.name === name;
  const figures = reportOf("blocks") ?? reportOf("costs");
  const hasFigures = rowOf("blocks", name) ?? rowOf("costs", name);
  const hasSpans = data.blocks?.some((each) => each.name === name);
  const forShell = `'${name.replaceAll("'", "'\\''")}'`;
  /** @type {[unknown, string, string][]} */
  const parts = [
    [figures?.omitted_rows && !hasFigures, "figures", `--name ${forShell}`],
    [
      callers?.omitted_rows && mayLackCalls,
      "callers and callees",
      `--view callers --name ${forShell}`,
    ],
    [reportOf("blocks")?.omitted_rows && !hasSpans, "spans", `--view spans --block ${forShell}`],
  ];
  return parts
    .filter(([isLeftOut]) => isLeftOut)
    .map(([, what, options]) =>
      note(`Its ${what} were left out of the page; “tracemark report ${options}” prints them.`),
    );
}

/** @param {string} name @param {() => void} close */
function describeBlock(name, close) {
  const block = rowOf("blocks", name);
  const samples = data.blocks?.find((each) => each.name === name);
  const costs = (block ?? rowOf("costs", name))?.self_costs;
  return el(
    "div",
    {},
    el(
      "div",
      { class: "panel-title" },
      el("h3", {}, name),
      button({ "aria-label": "Close" }, close, "×"),
    ),
    samples && histogram(samples.edges_ns, [{ style: "new", title: "", counts: samples.counts }]),
    el(
      "div",
      { class: "parts" },
      block && figuresPart(block),
      block &&
        statesIn(block).length > 0 &&
        panelPart("The thread was", stateBar(block, block.total_ns), factList(stateFacts(block))),
      relativesPart(name, "caller", "Called by"),
      relativesPart(name, "callee", "Calls"),
      samples && slowestPart(samples),
      costs && costsPart(costs),
    ),
    ...(mayBeBlock(name) ? omissionNotes(name) : [note("This page has no block of that name.")]),
  );
}

export function startBlockPanel() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("block-panel"));
  const close = () => visit({ block: null });
  dialog.addEventListener("click", (event) => event.target === dialog && close());
  dialog.addEventListener("close", () => dialog.open || close());
  follow(["block"], () => {
    const name = param("block");
    if (name === null) return dialog.close();
    fill(dialog, describeBlock(name, close));
    if (!dialog.open) dialog.showModal();
  });
}
