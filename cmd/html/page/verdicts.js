// SPDX-License-Identifier: MIT
// What "tracemark explain" says about the slow frames.
import { data, frameNoun, go, wholeRange } from "./data.js";
import { button, el } from "./dom.js";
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

/** @param {Verdict} verdict @returns {Frame} */
export function frameOf({ index, start_ns, duration_ns }) {
  const start = start_ns - (data.origin_ns ?? 0);
  return { index, start, end: start + duration_ns };
}

/** The slowest first. */
export const verdicts = (data.explanation?.frames ?? []).filter(
  (verdict) => frameOf(verdict).end > wholeRange.start && frameOf(verdict).start < wholeRange.end,
);

/** Whether the page covers only some of the capture's frames. */
const isNarrowed = data.frames?.count !== data.explanation?.frame_count;

export const slowCount = isNarrowed ? verdicts.length : (data.explanation?.outlier_count ?? 0);

/** @param {number} index */
export function frameTitle(index) {
  return `${frameNoun === "frame" ? capitalised(frameNoun) : frameNoun} ${index}`;
}

/** @param {number} index */
export function verdictOf(index) {
  return verdicts.find((verdict) => verdict.index === index);
}

/** @param {Cause} cause */
function causeLine(cause) {
  const { style, title } = CAUSE_KINDS[cause.kind] ?? CAUSE_KINDS.unknown;
  const [first, ...rest] = cause.sentences;
  return el(
    "span",
    { class: "cause" },
    el("span", { class: "kind" }, el("span", { class: `swatch ${style}` }), title),
    el("span", { class: "excess" }, `+${formatDuration(cause.excess_ns)}`),
    el(
      "span",
      { class: "words" },
      first,
      ...rest.map((sentence) => el("span", { class: "more" }, sentence)),
    ),
  );
}

/** @param {number} index @param {number} duration */
export function frameSummary(index, duration) {
  return [
    el("span", { class: "which" }, el("b", {}, frameTitle(index)), formatDuration(duration)),
    el(
      "span",
      { class: "causes" },
      ...(verdictOf(index)?.causes.map(causeLine) ?? [
        el(
          "span",
          { class: "quiet" },
          `A typical ${frameNoun} takes ${formatDuration(data.frames?.median_ns)}.`,
        ),
      ]),
    ),
  ];
}

export function verdictList() {
  const shownAtFirst = 5;
  const lines = verdicts.map(({ index, duration_ns }) =>
    button(
      { class: "verdict", "data-frame": `${index}` },
      () => go.frame?.(index),
      ...frameSummary(index, duration_ns),
    ),
  );
  const rest = lines.splice(shownAtFirst);
  return el(
    "div",
    { class: "verdicts" },
    ...lines,
    rest.length > 0 && el("details", {}, el("summary", {}, `${rest.length} more`), ...rest),
  );
}
