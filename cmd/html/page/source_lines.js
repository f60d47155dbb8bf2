// SPDX-License-Identifier: MIT
// The costliest source lines, each with the code around it if that was embedded.
import { blockLink } from "./cells.js";
import { costTitle } from "./data.js";
import { el, note } from "./dom.js";
import { formatDuration, formatNumber, formatPercent } from "./format.js";

/** Around a costly line, a smaller share is not shown. */
const LEAST_CONTEXT_PERCENT = 0.05;

/** @param {Measure} measure */
function measureTitle({ name, is_time }) {
  return is_time
    ? "sampled time"
    : costTitle(name).replace(/^[A-Z](?=[a-z])/, (c) => c.toLowerCase());
}

/** @param {SourceLine[]} lines @param {number} measure */
function costliestLine(lines, measure) {
  const share = (/** @type {SourceLine} */ line) => line.percents?.[measure] ?? 0;
  return lines.filter((line) => line.is_costly).reduce((a, b) => (share(b) > share(a) ? b : a));
}

/** @param {SourceLine} line @param {number} measure */
function shareCell({ percents, is_costly }, measure) {
  const percent = percents?.[measure] ?? 0;
  const isShown = is_costly || percent >= LEAST_CONTEXT_PERCENT;
  return el("td", { style: `--share:${percent}%` }, isShown && formatPercent(percent));
}

/** @param {SourceLine} line @param {Measure[]} measures */
function sourceRow(line, measures) {
  return el(
    "tr",
    line.is_costly ? { class: "costly" } : {},
    ...measures.map((_, i) => shareCell(line, i)),
    el("td", { class: "quiet" }, `${line.number ?? ""}`),
    el("td", { class: "code" }, el("code", {}, line.code ?? line.place)),
  );
}

/** @param {Excerpt} excerpt @param {Measure[]} measures @param {number} main */
function excerptRows({ file, warning, lines }, measures, main) {
  const { place, block } = costliestLine(lines, main);
  const title = file
    ? [place, block && ", in ", block && blockLink(block)]
    : ["no line information"];
  return el(
    "tbody",
    {},
    el(
      "tr",
      {},
      ...measures.map((each) => el("th", { title: measureTitle(each) }, el("span", {}, each.name))),
      el("th", { class: "text", colspan: "2", title: file ?? "" }, el("span", {}, ...title)),
    ),
    warning &&
      el(
        "tr",
        {},
        el(
          "td",
          { class: "text warning", colspan: `${measures.length + 2}` },
          `${file} ${warning}`,
        ),
      ),
    ...lines.map((line) => sourceRow(line, measures)),
  );
}

/** @param {Measure} measure */
function measureTotal(measure) {
  const total = (measure.is_time ? formatDuration : formatNumber)(measure.total);
  return `the ${measureTitle(measure)} (${total})`;
}

/**
 * Sampled time leaves out the waits, so only a cost is striking.
 * @param {SourceLines} all @returns {Finding}
 */
export function costlyLines({ measures, excerpts, has_source, note: caveat }) {
  const main = measures.findIndex((measure) => measure.is_main);
  const top = costliestLine(
    excerpts.flatMap((excerpt) => excerpt.lines),
    main,
  );
  const share = formatPercent(top.percents?.[main] ?? 0);
  return {
    isStriking: !measures[main].is_time && top.number !== undefined,
    headline: [el("q", {}, top.place), ` has ${share} of the ${measureTitle(measures[main])}`],
    lead: `Each line's share of ${new Intl.ListFormat("en").format(measures.map(measureTotal))}.`,
    body: el(
      "div",
      {},
      el(
        "div",
        { id: "source-lines", class: "card" },
        el("table", {}, ...excerpts.map((excerpt) => excerptRows(excerpt, measures, main))),
      ),
      caveat && note(caveat),
      !has_source &&
        excerpts.some(({ file }) => file) &&
        note("With --embed-source, the page shows the code around these lines."),
    ),
  };
}
