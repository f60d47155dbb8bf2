// SPDX-License-Identifier: MIT
// A bar for each frame, with the slow ones marked.
import { colour, keepPainted } from "./canvas.js";
import { go } from "./data.js";
import { addTooltip, button, el } from "./dom.js";
import { clamp, formatDuration, formatTime, largest, roundStep } from "./format.js";
import { frameTitle, slowCount, verdictOf, verdicts } from "./verdicts.js";

const CHART_MARGIN = { left: 56, right: 10, top: 28, bottom: 20 };
const FLAG_WIDTH = 66;

/** @param {Frames} frames @param {number} width @param {number} height */
function chartScale({ points }, width, height) {
  const { left, right, top, bottom } = CHART_MARGIN;
  const slowest = Math.max(largest(points.map((point) => point[2])), 1);
  const pitch = (width - left - right) / points.length;
  return {
    slowest,
    pitch,
    floor: height - bottom,
    x: (/** @type {number} */ position) => left + position * pitch,
    y: (/** @type {number} */ ns) => height - bottom - (ns / slowest) * (height - top - bottom),
  };
}

/** @typedef {ReturnType<typeof chartScale>} ChartScale */

/** Those with a verdict, and the other slow ones. @param {Frames} frames */
function outliersAmong({ points, per_point }) {
  const count = slowCount > verdicts.length && per_point === 1 ? slowCount : 0;
  const slowest = [...points].sort((a, b) => b[2] - a[2]).slice(0, count);
  return new Set([...verdicts.map(({ index }) => index), ...slowest.map(([index]) => index)]);
}

/** @param {import("./canvas.js").Pen} pen @param {Frames} frames @param {ChartScale} scale */
function paintChartAxes(pen, { points }, scale) {
  const step = roundStep(scale.slowest / 4);
  const labelRoom = 90;
  pen.textAlign = "right";
  for (let ns = 0; ns <= scale.slowest; ns += step) {
    pen.fillStyle = colour("grid");
    pen.fillRect(scale.x(0), Math.round(scale.y(ns)), scale.pitch * points.length, 1);
    pen.fillStyle = colour("quiet");
    pen.fillText(ns ? formatTime(ns, step) : "0", scale.x(0) - 8, scale.y(ns));
  }
  pen.textAlign = "center";
  const every = roundStep(Math.max(labelRoom / scale.pitch, 1));
  for (let i = 0; i < points.length; i += every)
    pen.fillText(`${points[i][0]}`, scale.x(i + 0.5), scale.floor + 12);
}

/** @param {import("./canvas.js").Pen} pen @param {Frames} frames @param {ChartScale} scale */
function paintChartBars(pen, frames, scale) {
  const slow = outliersAmong(frames);
  const widest = 48;
  const width = clamp(scale.pitch > 4 ? scale.pitch - 1.5 : scale.pitch, 1, widest);
  for (const outliers of [false, true]) {
    const drawnWidth = outliers ? Math.max(width, 2.5) : width;
    pen.fillStyle = colour(outliers ? "slow" : "typical");
    frames.points.forEach((point, i) => {
      const height = Math.max(scale.floor - scale.y(point[2]), 1);
      if (slow.has(point[0]) === outliers)
        pen.fillRect(scale.x(i + 0.5) - drawnWidth / 2, scale.floor - height, drawnWidth, height);
    });
  }
}

/** Labels the tallest bars, as long as there is room. @param {Frames} frames */
function chartFlags({ points }) {
  const flags = verdicts
    .filter(({ duration_ns }) => duration_ns > verdicts[0].duration_ns / 2)
    .flatMap(({ index, duration_ns }) => {
      const position = points.findIndex((point) => point[0] === index);
      const element = button(
        { class: "flag", "data-frame": `${index}`, title: frameTitle(index) },
        () => go.frame?.(index),
        formatDuration(duration_ns),
      );
      return position < 0 ? [] : [{ position, duration_ns, element }];
    });
  /** @param {ChartScale} scale */
  const place = (scale) => {
    /** @type {number[]} */
    const taken = [];
    for (const { position, duration_ns, element } of flags) {
      const x = clamp(
        scale.x(position + 0.5),
        scale.x(0) + FLAG_WIDTH / 3,
        scale.x(points.length) - FLAG_WIDTH / 3,
      );
      element.hidden = taken.some((other) => Math.abs(other - x) < FLAG_WIDTH);
      element.style.left = `${x}px`;
      element.style.top = `${scale.y(duration_ns)}px`;
      if (!element.hidden) taken.push(x);
    }
  };
  return { elements: flags.map((flag) => flag.element), place };
}

/** @param {Frames} frames */
export function frameChart(frames) {
  const canvas = el("canvas", { role: "img", "aria-label": "The time that each frame took" });
  const flags = chartFlags(frames);

  /** Where bars are thin, the tallest near the pointer. @param {MouseEvent} event */
  const pointAt = (event) => {
    const scale = chartScale(frames, canvas.clientWidth, canvas.clientHeight);
    const reach = scale.pitch < 4 ? 4 : 0;
    const [first, last] = [-reach, reach].map((offset) =>
      clamp(
        Math.floor((event.offsetX + offset - scale.x(0)) / scale.pitch),
        0,
        frames.points.length - 1,
      ),
    );
    return frames.points.slice(first, last + 1).reduce((a, b) => (b[2] > a[2] ? b : a));
  };

  keepPainted(canvas, (pen, width, height) => {
    const scale = chartScale(frames, width, height);
    paintChartAxes(pen, frames, scale);
    paintChartBars(pen, frames, scale);
    flags.place(scale);
  });
  addTooltip(canvas, (event) => {
    const [index, , duration] = pointAt(event);
    return [
      `${frameTitle(index)}: ${formatDuration(duration)}`,
      ...(verdictOf(index)?.causes[0]?.sentences ?? []),
    ];
  });
  canvas.addEventListener("click", (event) => go.frame?.(pointAt(event)[0]));
  return el("div", { id: "frame-chart" }, canvas, ...flags.elements);
}
