// SPDX-License-Identifier: MIT
// The slow frames, grouped by cause. A group that is chosen marks its frames on the chart.
import { follow, numberParam, visit } from "./address.js";
import { button, el, note } from "./dom.js";
import { capitalised, formatDuration, formatNumber, sum } from "./format.js";
import { goToFrame } from "./jumps.js";
import { framesByIndex } from "./known_frames.js";
import { causeLine, causeLines, frameTitle, groupOfFrame, groups } from "./verdicts.js";

const GROUPS_AT_FIRST = 5;
const TYPICAL_SHOWN = 3;

/** Victims go with their culprit. @param {number} position */
function culpritOf(position) {
  return groups[position]?.held_up_by ?? position;
}

/** A frame that it held up counts too. @param {number} index @param {number} position */
export function isInGroup(index, position) {
  return culpritOf(groupOfFrame.get(index) ?? -1) === position;
}

/** In the order of explain's text, after the heading. @param {number} position */
function groupSentences(position) {
  const { worst, is_typical, frame_count, sentences } = groups[position];
  const [heading, ...details] = sentences;
  const [first, ...rest] = [
    ...(is_typical ? [] : worst.causes.flatMap((cause) => cause.sentences)),
    ...(frame_count === 1 ? worst.counters.map(({ sentence }) => sentence) : []),
    ...details,
    ...groups.filter((other) => other.held_up_by === position).map((other) => other.sentences[0]),
  ];
  return [first, ...rest, heading];
}

/** @param {number} index @param {string} text */
function frameLink(index, text) {
  return button(
    { class: "link", "data-frame": `${index}`, title: "See it on the timeline" },
    () => goToFrame(index),
    text,
  );
}

/** @param {number} position */
function groupRow(position) {
  const { kind, excess_ns, frames } = groups[position];
  const choice = button(
    { title: "Mark its frames on the chart" },
    () => visit({ at: "overview", group: numberParam("group") === position ? null : position }),
    causeLine(kind, `+${formatDuration(excess_ns)}`, groupSentences(position)),
  );
  const links = frames
    .filter((index) => framesByIndex.has(index))
    .flatMap((index, i) =>
      i ? [", ", frameLink(index, `${index}`)] : frameLink(index, frameTitle(index)),
    );
  follow(["group"], () =>
    choice.setAttribute("aria-pressed", `${numberParam("group") === position}`),
  );
  return el("div", { class: "group" }, choice, el("span", { class: "examples" }, ...links));
}

/** @param {Explanation["typical"][0]} verdict @param {string} sign @param {Node[]} links */
function singleRow(verdict, sign, ...links) {
  return el(
    "div",
    { class: "group" },
    el("div", {}, el("b", {}, capitalised(verdict.sentence)), ...causeLines(verdict, sign)),
    el("span", { class: "examples" }, ...links),
  );
}

/** @param {Explanation} explanation */
export function groupList({ frames, typical, outlier_count }) {
  const positions = [...new Set(groups.map((_, position) => culpritOf(position)))];
  const rows = positions.map(groupRow);
  const rest = rows.splice(GROUPS_AT_FIRST);
  const isChoiceFolded = positions.indexOf(numberParam("group")) >= GROUPS_AT_FIRST;
  const ungrouped = outlier_count - sum(groups.map((group) => group.frame_count));
  return el(
    "div",
    { id: "groups" },
    ...frames
      .filter((frame) => frame.is_trigger)
      .map((frame) => singleRow(frame, "+", frameLink(frame.index, frameTitle(frame.index)))),
    ...typical.slice(0, TYPICAL_SHOWN).map((verdict) => singleRow(verdict, "")),
    ...rows,
    rest.length > 0 &&
      el(
        "details",
        isChoiceFolded ? { open: "" } : {},
        el("summary", {}, `${rest.length} more`),
        ...rest,
      ),
    ungrouped > 0 && note(`And ${formatNumber(ungrouped)} more, for smaller reasons.`),
    groupOfFrame.size < outlier_count &&
      note(`The chart marks the slowest ${formatNumber(groupOfFrame.size)}.`),
  );
}
