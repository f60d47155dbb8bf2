// SPDX-License-Identifier: MIT
// The first screen: what was recorded, what was lost, and what was slow.
import { blockLink } from "./cells.js";
import { costRanking, costliestBlocks } from "./costs.js";
import { data, frameNoun, reportOf } from "./data.js";
import { addSection, byId, el, legend, stackedBar } from "./dom.js";
import { capitalised, formatCount, formatDuration, formatNumber, formatTime } from "./format.js";
import { largest } from "./format.js";
import { frameChart } from "./frame_chart.js";
import { STATES, stateBar, statesIn } from "./states.js";
import { slowCount, verdictList, verdicts } from "./verdicts.js";

/** @param {Capture} capture @param {string} role Such as "base", or nothing. */
export function captureSummary(capture, role = "") {
  const facts = [
    capture.duration_ns !== null && formatDuration(capture.duration_ns),
    capture.duration_ns !== null && formatCount(capture.events, "event"),
    capture.cpus > 0 && formatCount(capture.cpus, "CPU"),
    capture.duration_ns !== null && capture.lost_events === 0 && "no events lost",
    capture.format,
    capture.uname,
  ];
  return el(
    "div",
    { class: "capture" },
    el(
      "p",
      {},
      role && el("span", { class: "role" }, role),
      el("b", {}, capture.name),
      capture.command && el("code", {}, capture.command),
      el("span", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
    ),
    ...capture.warnings.map((warning) => el("p", { class: "warning" }, capitalised(warning))),
  );
}

/** Says how the report was narrowed, if it was. @param {Capture} capture */
function selectionNote({ duration_ns }) {
  const { start = 0, end = duration_ns ?? 0, name, thread, process } = data.selection ?? {};
  const limits = [
    end - start < (duration_ns ?? 0) && `the time from ${formatTime(start)} to ${formatTime(end)}`,
    name && `names like “${name}”`,
    thread && `thread “${thread}”`,
    process && `process “${process}”`,
  ].filter(Boolean);
  return limits.length ? [el("p", { class: "note" }, `Narrowed to ${limits.join(" and ")}.`)] : [];
}

/** @param {Frames} frames */
function frameHeadline(frames) {
  const slow = slowCount;
  const all = formatCount(frames.count, frameNoun);
  const slowest = frames.points.reduce((a, b) => (b[2] > a[2] ? b : a));
  return [
    el(
      "h1",
      {},
      slow
        ? `${formatNumber(slow)} of ${all} ${slow === 1 ? "was" : "were"} slow`
        : `${all}${frames.are_vblanks ? ", from vblank to vblank" : ", and none stands out"}`,
    ),
    el(
      "p",
      { class: "lead" },
      `A typical ${frameNoun} takes ${formatDuration(frames.median_ns)}. `,
      `The slowest, ${frameNoun} ${slowest[0]}, took ${formatDuration(slowest[2])}. `,
      frames.per_point > 1 && `Each bar is the slowest of ${formatNumber(frames.per_point)}. `,
      "Click a bar to see it on the timeline.",
      frames.are_vblanks && " To be told why one is slow, mark the frames in the program.",
    ),
  ];
}

/** For a capture without frames. @param {Row[]} rows Of the blocks view. */
function longestBlocks(rows) {
  const shown = rows.slice(0, 8);
  const whole = largest(shown.map((row) => row.total_ns));
  const busiest = rows.reduce((a, b) => (b.self_ns > a.self_ns ? b : a));
  return [
    el("h1", {}, "Most time went to ", el("q", {}, busiest.name)),
    el(
      "p",
      { class: "lead" },
      `It took ${formatDuration(busiest.self_ns)}, not counting the ` +
        "blocks inside it. These blocks took longest in all:",
    ),
    el(
      "div",
      { class: "card padded" },
      el(
        "div",
        { class: "ranking" },
        ...shown.flatMap((row) => [
          blockLink(row.name),
          statesIn(row).length
            ? stateBar(row, whole)
            : stackedBar([{ style: "typical", title: "total", value: row.total_ns }], whole),
          el("span", { class: "number" }, formatDuration(row.total_ns)),
        ]),
      ),
      legend(STATES.filter((state) => shown.some((row) => statesIn(row).includes(state)))),
    ),
  ];
}

/** For a capture without blocks. @param {Row[]} rows Of the functions view, which ran. */
function hottestFunctions(rows) {
  const shown = rows.slice(0, 8);
  const whole = largest(shown.map((row) => row.own_running_ns));
  return [
    el("h1", {}, "Most CPU time went to ", el("q", {}, shown[0].name)),
    el(
      "p",
      { class: "lead" },
      "These functions ran longest, each with the library and kernel code that it called:",
    ),
    el(
      "div",
      { class: "card padded" },
      el(
        "div",
        { class: "ranking" },
        ...shown.flatMap((row) => [
          el("span", { title: row.name }, row.name),
          stackedBar([{ style: "typical", title: "running", value: row.own_running_ns }], whole),
          el("span", { class: "number" }, formatDuration(row.own_running_ns)),
        ]),
      ),
    ),
  ];
}

export function showOverview() {
  const overview = byId("overview");
  const blocks = reportOf("blocks")?.rows ?? [];
  const functions = reportOf("functions")?.rows.filter((row) => row.own_running_ns) ?? [];
  const [capture] = data.captures;
  const [costliest] = costliestBlocks();
  const costsLead = costliest && (capture.is_distorted || !blocks.length);

  overview.append(captureSummary(capture), ...selectionNote(capture));
  if (costsLead) {
    overview.append(el("h1", {}, el("q", {}, costliest.name), " costs most"), costRanking());
  } else if (data.frames?.points.length) {
    overview.append(
      ...frameHeadline(data.frames),
      el("div", { class: "card" }, frameChart(data.frames), verdicts.length > 0 && verdictList()),
    );
  } else if (blocks.length) {
    overview.append(...longestBlocks(blocks));
  } else if (functions.length) {
    overview.append(...hottestFunctions(functions));
  } else if (!data.timeline?.lanes.length && !data.tables.length) {
    overview.append(
      el("h1", {}, "There is nothing to show"),
      el(
        "p",
        { class: "lead" },
        "The page draws blocks, scheduler and GPU events, counters and messages, and found none.",
      ),
    );
  }
  const notes = new Set([...(data.explanation?.notes ?? []), ...capture.notes]);
  overview.append(
    ...[...notes]
      .filter((note) => !capture.warnings.includes(note))
      .map((note) => el("p", { class: "note" }, capitalised(note))),
  );
  if (costliest && !costsLead) addSection("costs", "Cache cost").append(costRanking());
}
