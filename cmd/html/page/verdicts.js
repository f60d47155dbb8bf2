// SPDX-License-Identifier: MIT
// What "tracemark explain" says about the slow frames. The sentences are its own.
import { data, frameNoun } from "./data.js";
import { el } from "./dom.js";
import { capitalised, formatDuration } from "./format.js";

/** @type {Record<string, {style: string, title: string}>} */
const CAUSE_KINDS = {
  code: { style: "running", title: "slow code" },
  cpu: { style: "runnable", title: "no CPU" },
  thread: { style: "other-thread", title: "other thread" },
  gpu: { style: "gpu-wait", title: "GPU" },
  io: { style: "io", title: "I/O" },
  sleep: { style: "blocked", title: "asleep" },
  unknown: { style: "unknown", title: "unknown" },
};

export const groups = data.explanation?.groups ?? [];

/** By a frame's index. Those of the slowest have every cause, and that of a group's worst one. */
export const verdicts = new Map(
  [...groups.map((group) => group.worst), ...(data.explanation?.frames ?? [])].map((verdict) => [
    verdict.index,
    verdict,
  ]),
);

/** Every slow frame's index, with the position of its group, or -1. */
export const groupOfFrame = new Map(
  [data.slow_frames?.ungrouped ?? [], ...(data.slow_frames?.by_group ?? [])].flatMap((indexes, i) =>
    indexes.map((index) => [index, i - 1]),
  ),
);

export const typicalDuration = data.explanation?.frame_count
  ? data.explanation.median_ns
  : data.frames?.median_ns;

/** @param {number} index */
export function frameTitle(index) {
  return `${frameNoun === "frame" ? capitalised(frameNoun) : frameNoun} ${index}`;
}

/** @param {Verdict | undefined} verdict */
export function mainCause(verdict) {
  return verdict?.causes.find((cause) => !cause.is_pacing) ?? verdict?.causes.at(0);
}

/** @param {string} kind @param {string} amount @param {string[]} sentences */
export function causeLine(kind, amount, [first, ...rest]) {
  const { style, title } = CAUSE_KINDS[kind] ?? CAUSE_KINDS.unknown;
  return el(
    "span",
    { class: "cause" },
    el("span", { class: "kind" }, el("span", { class: `swatch ${style}` }), title),
    el("span", { class: "excess" }, amount),
    el(
      "span",
      { class: "words" },
      first,
      ...rest.map((sentence) => el("span", { class: "more" }, sentence)),
    ),
  );
}

/** Effects come last. @param {{causes: Cause[]}} verdict @param {string} sign */
export function causeLines({ causes }, sign = "+") {
  return [...causes]
    .sort((a, b) => Number(a.is_pacing) - Number(b.is_pacing))
    .map((cause) => causeLine(cause.kind, sign + formatDuration(cause.excess_ns), cause.sentences));
}

/** Its verdict, or else that of its group. @param {number} index */
function frameCauses(index) {
  const verdict = verdicts.get(index);
  const worst = groups[groupOfFrame.get(index) ?? -1]?.worst;
  const aside = (/** @type {string} */ text) => el("span", { class: "more" }, text);
  if (verdict?.causes.length)
    return [...causeLines(verdict), ...verdict.counters.map(({ sentence }) => aside(sentence))];
  if (worst?.causes.length)
    return [aside(`In one group with ${frameNoun} ${worst.index}:`), ...causeLines(worst)];
  return [aside(`A typical ${frameNoun} takes ${formatDuration(typicalDuration)}.`)];
}

/** @param {Frame} frame */
export function frameSummary({ index, start, end }) {
  return [
    el("span", { class: "which" }, el("b", {}, frameTitle(index)), formatDuration(end - start)),
    el("span", { class: "causes" }, ...frameCauses(index)),
  ];
}
