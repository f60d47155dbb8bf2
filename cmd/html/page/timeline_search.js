// SPDX-License-Identifier: MIT
// The timeline's search box.
import { adjust, follow, param, visit } from "./address.js";
import { data } from "./data.js";
import { el } from "./dom.js";
import { formatNumber } from "./format.js";
import { lanes, matchesSearch } from "./lanes.js";

/** In time order. @param {string} search In lower case. */
function matchesOf(search) {
  return lanes
    .flatMap((lane) => lane.items.filter((item) => matchesSearch(item, search)))
    .sort((a, b) => a.start - b.start);
}

function searchCaveat() {
  const { resolution_ns, window_resolution_ns, lanes_left_out } = data.timeline ?? {};
  return resolution_ns || window_resolution_ns || lanes_left_out
    ? "; what was merged or left out of this large capture is not searched"
    : "";
}

/**
 * Enter goes to the next match, and with Shift to the one before.
 * @param {import("./timeline_view.js").Timeline} timeline
 */
export function searchTool(timeline) {
  const box = el("input", {
    id: "search",
    type: "search",
    placeholder: "Search the timeline",
    "aria-label": "Search the timeline",
  });
  const status = el("span", { id: "matches", class: "quiet", "aria-live": "polite" });
  /** @type {Item[]} */
  let matches = [];
  let position = -1;

  /** @param {boolean} backwards */
  const step = (backwards) => {
    const take = position < 0 ? visit : adjust;
    position = backwards
      ? (position > 0 ? position : matches.length) - 1
      : (position + 1) % matches.length;
    status.textContent = `${formatNumber(position + 1)} of ${formatNumber(matches.length)}`;
    take(timeline.changesToReveal(matches[position]));
  };

  follow(["search"], () => {
    box.value = param("search") ?? "";
    const search = box.value.trim().toLowerCase();
    matches = search ? matchesOf(search) : [];
    position = -1;
    status.textContent = search && `${formatNumber(matches.length)} found${searchCaveat()}`;
    timeline.view.search = search;
    timeline.repaint();
  });
  box.addEventListener("input", () => adjust({ at: "timeline", search: box.value || null }));
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && matches.length) step(event.shiftKey);
    if (event.key !== "Escape") return;
    event.preventDefault();
    adjust({ search: null });
    timeline.canvas.focus({ preventScroll: true });
  });
  return { box, status };
}
