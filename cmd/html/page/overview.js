// SPDX-License-Identifier: MIT
// The first screen: what was recorded, what was lost, and what was slow.
import { costRanking } from "./costs.js";
import { data, frameNoun } from "./data.js";
import { addSection, byId, el, note } from "./dom.js";
import { findings } from "./findings.js";
import { capitalised, formatCount, formatDuration, formatNumber, formatTime } from "./format.js";
import { farLimitsSentence, frameChart } from "./frame_chart.js";
import { groupList } from "./groups.js";
import { costlyLines } from "./source_lines.js";
import { typicalDuration } from "./verdicts.js";

/** @param {Capture} capture @param {string} role Such as "base", or nothing. */
export function captureSummary(capture, role = "") {
  // Events go missing in more ways than the kernel counts, and a warning tells of each.
  const isWhole = capture.lost_events === 0 && !capture.warnings.length;
  const facts = [
    capture.duration_ns !== null && formatDuration(capture.duration_ns),
    capture.duration_ns !== null && formatCount(capture.events, "event"),
    capture.cpus > 0 && formatCount(capture.cpus, "CPU"),
    capture.duration_ns !== null && isWhole && "no events lost",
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
  return limits.length ? [note(`Narrowed to ${limits.join(" and ")}.`)] : [];
}

/** explain's closing sentence ends in the median, after a ";". @param {Frames} frames */
function frameHeadline({ count, are_vblanks }) {
  const { sentence = "", frame_count = 0 } = data.explanation ?? {};
  if (frame_count) return capitalised(sentence.slice(0, sentence.lastIndexOf("; ")));
  return formatCount(count, frameNoun) + (are_vblanks ? ", from vblank to vblank" : "");
}

/** @param {Frames} frames @returns {Finding} */
function slowFrames(frames) {
  const [slowest, , duration] = frames.points.reduce((a, b) => (b[2] > a[2] ? b : a));
  const loops = data.slow_frames?.loop_count ?? 1;
  const lead = [
    loops > 1
      ? `They are of ${formatNumber(loops)} loops, each with a median of its own.`
      : `A typical ${frameNoun} takes ${formatDuration(typicalDuration)}.`,
    `The slowest, ${frameNoun} ${slowest}, took ${formatDuration(duration)}.`,
    frames.per_point > 1 && `Each bar is the slowest of ${formatNumber(frames.per_point)}.`,
    farLimitsSentence(frames),
    "Click a bar to see it on the timeline.",
    frames.are_vblanks && "To be told why one is slow, mark the frames in the program.",
  ];
  return {
    isStriking: true,
    headline: [frameHeadline(frames)],
    lead: lead.filter(Boolean).join(" "),
    body: el(
      "div",
      { class: "card" },
      frameChart(frames),
      data.explanation && groupList(data.explanation),
    ),
  };
}

/** @param {Finding} finding @param {"h1" | "h2" | null} heading */
function findingElements({ headline, lead, body }, heading) {
  return [
    ...(heading ? [el(heading, {}, ...headline)] : []),
    el("p", { class: "lead" }, lead),
    body,
  ];
}

/** @returns {Node[]} The source lines, unless they are shown here. */
export function showOverview() {
  const [capture] = data.captures;
  const costs = costRanking();
  const lines = data.lines ? costlyLines(data.lines) : null;
  // Under a simulator the times mean nothing.
  const frames = (costs || lines?.isStriking) && capture.is_distorted ? null : data.frames;
  const leading = frames?.points.length ? [slowFrames(frames)] : findings(costs, lines);
  const notes = new Set([...(data.explanation?.notes ?? []), ...capture.notes]);

  byId("overview").append(
    captureSummary(capture),
    ...selectionNote(capture),
    ...leading.flatMap((finding, i) => findingElements(finding, i ? "h2" : "h1")),
    ...[...notes].filter((each) => !capture.warnings.includes(each)).map(note),
  );
  if (costs && !leading.includes(costs))
    addSection("costs", "Cache cost").append(...findingElements(costs, null));
  return lines && !leading.includes(lines) ? findingElements(lines, null) : [];
}

/** Call it last. */
export function explainEmptyPage() {
  if (document.querySelector("h1, #sections section")) return;
  byId("overview").append(
    el("h1", {}, "There is nothing to show"),
    el(
      "p",
      { class: "lead" },
      "The page draws blocks, stacks, costs, scheduler and GPU events, counters and messages, " +
        "and found none.",
    ),
  );
}
