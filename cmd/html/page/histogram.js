// SPDX-License-Identifier: MIT
// Histograms of durations: one, or several over each other, scaled to equal counts.
import { el } from "./dom.js";
import { formatCount, formatDuration, largest, sum } from "./format.js";

/**
 * @param {number[]} edges One more than there are buckets.
 * @param {{style: string, title: string, counts: number[]}[]} series
 */
export function histogram(edges, series) {
  const shares = series.map(({ counts }) => counts.map((count) => count / (sum(counts) || 1)));
  const tallest = largest(shares.flat());
  const buckets = edges.slice(1).map((to, i) => {
    const title = [
      `${formatDuration(edges[i])} to ${formatDuration(to)}`,
      ...series.map((each) => `${each.title} ${formatCount(each.counts[i], "span")}`.trim()),
    ];
    return el(
      "div",
      { title: title.join("\n") },
      ...series.map(
        ({ style }, s) =>
          shares[s][i] > 0 &&
          el("span", { class: style, style: `height:${(100 * shares[s][i]) / tallest}%` }),
      ),
    );
  });
  const labels = buckets.length > 8 ? 4 : 1;
  const axis = Array.from({ length: labels + 1 }, (_, i) => {
    const edge = Math.round((i * buckets.length) / labels);
    return el(
      "span",
      { style: `left:${(100 * edge) / buckets.length}%` },
      formatDuration(edges[edge]),
    );
  });
  return el(
    "figure",
    { class: "histogram", role: "img", "aria-label": "Histogram of durations" },
    el("div", { class: "buckets" }, ...buckets),
    el("div", { class: "axis" }, ...axis),
  );
}
