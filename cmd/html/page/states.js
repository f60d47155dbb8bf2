// SPDX-License-Identifier: MIT
// Thread states: their names, their colours, and a bar that shows how some time divides.
import { stackedBar } from "./dom.js";
import { formatDuration } from "./format.js";

/** In the order of the keys in a lane of states. Each style is a class and a colour. */
export const STATES = [
  { key: "running_ns", style: "running", title: "running" },
  { key: "runnable_ns", style: "runnable", title: "waiting for a CPU" },
  { key: "blocked_ns", style: "blocked", title: "blocked" },
  { key: "gpu_wait_ns", style: "gpu-wait", title: "waiting for the GPU" },
  { key: "unknown_ns", style: "unknown", title: "unknown" },
  { key: "", style: "io", title: "blocked, uninterruptible" },
];

/** The states that a row has time in; none without scheduler events. @param {Row} row */
export function statesIn(row) {
  return row.running_ns === null ? [] : STATES.filter((state) => row[state.key] > 0);
}

/** @param {Row} row @param {number} whole */
export function stateBar(row, whole) {
  return stackedBar(
    statesIn(row).map(({ key, style, title }) => ({
      style,
      title: `${title}: ${formatDuration(row[key])}`,
      value: row[key],
    })),
    whole,
  );
}

/** @param {Row} row @returns {[string, string][]} */
export function stateFacts(row) {
  return statesIn(row).map(({ key, title }) => [title, formatDuration(row[key])]);
}
