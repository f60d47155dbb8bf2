// SPDX-License-Identifier: MIT
// Memory in use over time, and what was live at the chosen time.
import { adjust, follow, numberParam, param } from "./address.js";
import { addressMap, describeAllocation, isLive } from "./address_map.js";
import { colour, hueOf, keepPainted } from "./canvas.js";
import { blockLink } from "./cells.js";
import { counterRange, paintCounter, sampleAt } from "./counter_plot.js";
import { shownId, wholeRange } from "./data.js";
import { addSection, button, el, fill, note, sourceText } from "./dom.js";
import { clamp, formatBytes, formatCount, formatNumber, formatTime, sum } from "./format.js";
import { lanesOf } from "./lanes.js";

const HEAPS_PLOTTED = 4;
const OWNERS_LISTED = 8;
const SLIDER_STEPS = 1000;

/**
 * From the first allocation to the last change, which can be a sliver of the capture.
 * @param {Lane[]} heaps
 */
function activeRange(heaps) {
  const times = heaps.flatMap(({ samples }) => [
    samples[0].start,
    samples[samples.length - 1].start,
  ]);
  const [first, last] = times.length
    ? [Math.min(...times), Math.max(...times)]
    : [wholeRange.start, wholeRange.end];
  const margin = Math.max((last - first) * 0.02, 1);
  return {
    time: (/** @type {number} */ share) =>
      first - margin + clamp(share, 0, 1) * (last - first + 2 * margin),
    share: (/** @type {number} */ time) =>
      clamp((time - first + margin) / (last - first + 2 * margin), 0, 1),
  };
}

/**
 * @param {Lane} heap @param {ReturnType<typeof activeRange>} range
 * @param {() => number} now
 */
function usagePlot(heap, range, now) {
  const canvas = el("canvas", { class: "usage", role: "img", "aria-label": "Memory in use" });
  const repaint = keepPainted(canvas, (pen, width, height) => {
    const x = (/** @type {number} */ time) => range.share(time) * (width - 1);
    paintCounter(
      pen,
      heap,
      { x, time: (at) => range.time(at / width) },
      { left: 0, right: width, top: 20, bottom: height - 1 },
    );
    pen.fillStyle = colour("quiet");
    pen.fillText(
      `${heap.track?.name} (process ${shownId(heap.track?.pid ?? 0)}), peak ${formatBytes(
        counterRange(heap).high,
      )}`,
      0,
      8,
    );
    pen.fillStyle = colour("slow");
    pen.fillRect(x(now()) - 0.5, 16, 1.5, height);
  });
  for (const type of /** @type {const} */ (["pointerdown", "pointermove"])) {
    canvas.addEventListener(
      type,
      (event) => event.buttons && chooseTime(range.time(event.offsetX / canvas.clientWidth)),
    );
  }
  return { canvas, repaint };
}

/** The blocks that hold most, which is also the map's legend. @param {Allocation[]} live */
function owners(live) {
  /** @type {Map<string | null, number>} */
  const bytes = new Map();
  for (const { block, size } of live) bytes.set(block, (bytes.get(block) ?? 0) + size);
  return [...bytes]
    .sort((a, b) => b[1] - a[1])
    .slice(0, OWNERS_LISTED)
    .map(([block, size]) =>
      el(
        "li",
        {},
        el(
          "span",
          block === null
            ? { class: "swatch blocked" }
            : { class: "swatch named", style: `--hue:${hueOf(block)}` },
        ),
        block === null ? "outside any block" : blockLink(block),
        ` ${formatBytes(size)}`,
      ),
    );
}

/** @param {MemoryData} memory @param {number} regionsLeftOut */
function memoryNotes({ count, allocations }, regionsLeftOut) {
  return [
    count > allocations.length &&
      `The map has ${formatNumber(allocations.length)} of ${formatCount(
        count,
        "allocation",
      )}: the leaks, then the largest and longest-lived. ` + "The plot counts them all.",
    regionsLeftOut > 0 && `The map leaves out ${formatCount(regionsLeftOut, "small region")}.`,
  ].map((text) => text && note(text));
}

/** @param {MemoryData} memory */
function describeSelection(memory) {
  const allocation = memory.allocations[numberParam("allocation")];
  if (!allocation) return param("allocation") ? [note("That allocation is not on the map.")] : [];
  const [title, ...lines] = describeAllocation(allocation, memory);
  return [el("h3", {}, title), sourceText(lines.join("\n"))];
}

/** @param {number} time */
function chooseTime(time) {
  adjust({ at: "memory", time: Math.round(time) });
}

/** @param {MemoryData} memory */
export function showMemory(memory) {
  const heaps = lanesOf("tracemark.memory")
    .filter((heap) => heap.samples.length)
    .sort((a, b) => counterRange(b).high - counterRange(a).high);
  const range = activeRange(heaps);
  const peak = heaps[0]?.samples.find((sample) => sample.high === counterRange(heaps[0]).high);
  const slider = el("input", {
    id: "memory-time",
    type: "range",
    max: `${SLIDER_STEPS}`,
    "aria-label": "Time",
  });
  const status = el("span", { id: "memory-status", class: "grow" });
  const ownerList = el("ul", { id: "memory-owners", class: "legend" });
  const selection = el("div", { id: "allocation", "aria-live": "polite" });
  let time = 0;
  const map = addressMap(memory, () => time);
  const plots = heaps.slice(0, HEAPS_PLOTTED).map((heap) => usagePlot(heap, range, () => time));

  slider.addEventListener("input", () =>
    chooseTime(range.time(Number(slider.value) / SLIDER_STEPS)),
  );
  addSection("memory", "Memory").append(
    el(
      "div",
      {},
      el(
        "div",
        { class: "card" },
        el(
          "div",
          { class: "toolbar" },
          status,
          el(
            "span",
            { class: "buttons" },
            button(
              { id: "memory-peak" },
              () => chooseTime(peak?.start ?? wholeRange.end),
              "At the peak",
            ),
            button({ id: "memory-end" }, () => chooseTime(wholeRange.end), "At the end"),
          ),
        ),
        el(
          "div",
          { class: "padded" },
          ...plots.map((plot) => plot.canvas),
          slider,
          selection,
          map.canvas,
          ownerList,
        ),
      ),
      ...memoryNotes(memory, map.regionsLeftOut),
    ),
  );
  follow(["time", "allocation"], () => {
    time = Number.isFinite(numberParam("time"))
      ? Math.min(numberParam("time"), wholeRange.end)
      : (peak?.start ?? wholeRange.end);
    const inUse = sum(heaps.map((heap) => sampleAt(heap, time)?.value ?? 0));
    slider.value = `${range.share(time) * SLIDER_STEPS}`;
    fill(status, el("b", {}, formatBytes(inUse)), ` in use at ${formatTime(Math.max(time, 0))}`);
    fill(ownerList, ...owners(memory.allocations.filter((each) => isLive(each, time))));
    fill(selection, ...describeSelection(memory));
    [map, ...plots].forEach((drawing) => drawing.repaint());
  });
}
