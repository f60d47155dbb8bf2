// SPDX-License-Identifier: MIT
// The panel that describes the selected item.
import { blockLink } from "./cells.js";
import { costColumns, costTitle, data, shownId, sinceOrigin, threadName } from "./data.js";
import { button, el, factList, legend, sourceText } from "./dom.js";
import { formatBytes, formatDuration, formatNumber, formatTime } from "./format.js";
import { detailsOf, holdsBlocks, itemLabel, itemName, lanes, waitOf } from "./lanes.js";
import { STATES, stateBar, stateFacts, statesIn } from "./states.js";

/** @param {number} ts On the capture's clock. */
function formatTimestamp(ts) {
  return formatTime(sinceOrigin(ts));
}

/** @param {number} tid */
function threadWithId(tid) {
  return `${threadName(tid)} (${shownId(tid)})`;
}

/**
 * The plain details, in the order shown.
 * @type {[string, string, (value: any) => Node | string][]}
 */
const DETAILS = [
  ["label", "label", String],
  ["source", "source", sourceText],
  ["notes", "notes", (notes) => el("pre", {}, notes)],
  ["begin_unseen", "note", () => "its beginning was not recorded"],
  ["unfinished", "note", () => "it never ended"],
  ["gave_up", "note", () => "the thread gave up waiting"],
  ["cpu", "CPU", String],
  ["wake_latency_ns", "ran after", (ns) => `${formatDuration(ns)} of waiting`],
  ["waker_tid", "woken by", (tid) => (tid === null ? "an interrupt" : threadWithId(tid))],
  ["tid", "submitted by", threadWithId],
  ["block", "in block", blockLink],
  ["submit_ts", "submitted at", formatTimestamp],
  ["run_ts", "on the ring at", formatTimestamp],
  ["start_inferred", "note", () => "its start is inferred"],
  ["context", "fence context", String],
  ["seqno", "fence number", String],
  ["sequence", "sequence", String],
  ["holder_tid", "held by", threadWithId],
  ["holder_block", "held in", blockLink],
  ["allocations", "allocations", formatNumber],
  ["allocated_bytes", "allocated", formatBytes],
  ["buffer", "instance", String],
];

/** @param {string} title @param {(Node | false)[]} content */
function detailPart(title, ...content) {
  return el("div", {}, el("h4", {}, title), ...content);
}

/** @param {Item} item @returns {[string, import("./dom.js").Child][]} */
function commonFacts(item) {
  const tid = item.lane.type === "cpu" ? item.key : item.lane.tid;
  return [
    ["reason", waitOf(item)?.reason],
    ["took", item.lane.type !== "instants" && formatDuration(item.busy)],
    ["at", formatTime(item.start)],
    ["thread", tid > 0 && threadWithId(tid)],
    ["track", item.lane.track?.kind === "lane" && item.lane.track.name],
    ["block", holdsBlocks(item.lane) && blockLink(itemName(item))],
  ];
}

/** @param {Row} details @returns {[string, string][]} */
function costFacts(details) {
  return costColumns
    .filter(({ name }) => name in details)
    .map(({ name }) => {
      const [total, self] = [details[name], details[`self_${name}`] ?? details[name]];
      return [
        costTitle(name),
        formatNumber(total) + (self === total ? "" : ` (self ${formatNumber(self)})`),
      ];
    });
}

/** One call to a line, if the item has a stack. @param {Item} item @returns {string | undefined} */
function stackText(item) {
  const stack = waitOf(item)?.stack;
  if (stack === null) return "left out, to keep the page small";
  return stack?.map((id) => data.timeline?.waits.calls[id]).join("\n") ?? detailsOf(item).stack;
}

/** @param {Item} item */
export function itemTitle(item) {
  const mostly = itemName(item) && `, mostly ${itemName(item)}`;
  return item.count > 1 ? `${formatNumber(item.count)} merged${mostly}` : itemLabel(item);
}

/** @param {Item} item @param {Link[]} links @param {(item: Item) => void} select */
export function describeItem(item, links, select) {
  const details = detailsOf(item);
  const costs = costFacts(details);
  const stack = stackText(item);
  /** @type {[string, Node | string][]} */
  const facts = DETAILS.filter(([key]) => key in details).map(([key, title, show]) => [
    title,
    show(details[key]),
  ]);
  return [
    el("div", {}, el("h3", {}, itemTitle(item)), factList([...commonFacts(item), ...facts])),
    statesIn(details).length > 0 &&
      detailPart(
        "The thread was",
        stateBar(details, item.end - item.start),
        factList(stateFacts(details)),
      ),
    links.length > 0 &&
      detailPart(
        "Follow",
        el(
          "ul",
          { class: "plain" },
          ...links.map(({ target, text }) =>
            el("li", {}, target ? button({ class: "link" }, () => select(target), text) : text),
          ),
        ),
      ),
    costs.length > 0 && detailPart("Costs", factList(costs)),
    stack && detailPart("Call stack", sourceText(stack)),
  ];
}

/** What the panel shows while nothing is selected. */
export function timelineHelp() {
  return [
    el("p", { class: "quiet" }, "Click anything on the timeline for its details."),
    detailPart(
      "Moving about",
      factList([
        ["drag, A, D", "pan"],
        ["Ctrl + wheel, W, S", "zoom"],
        ["double-click, F", "zoom to an item"],
        ["N, P", "step a frame"],
        ["0", "show everything"],
        ["/", "search"],
      ]),
    ),
  ];
}

export function stateLegend() {
  const seen = new Set(
    lanes
      .filter((lane) => lane.type === "states")
      .flatMap((lane) => [...new Set(lane.items.map((item) => item.key))]),
  );
  return seen.size > 0 && legend(STATES.filter((_, key) => seen.has(key)));
}
