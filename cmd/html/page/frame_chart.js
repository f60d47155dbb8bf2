// SPDX-License-Identifier: MIT
// A bar for each frame, with the slow ones marked and the budget as a line.
import { follow, numberParam } from "./address.js";
import { colour, keepPainted } from "./canvas.js";
import { data } from "./data.js";
import { addTooltip, button, el } from "./dom.js";
import { clamp, formatDuration, formatTime, largest, roundStep } from "./format.js";
import { isInGroup } from "./groups.js";
import { goToFrame } from "./jumps.js";
import { frameTitle, groupOfFrame, groups, mainCause, verdicts } from "./verdicts.js";

/** @typedef {Frames["points"][0]} Point */

const CHART_MARGIN = { left: 56, right: 10, top: 28, bottom: 20 };
const FLAG_WIDTH = 66;
const FLAGS_AT_MOST = 40;

/** A limit of more than this many slowest frames would flatten the bars. */
const LIMIT_REACH = 3;

/** The limit of --over, and those of --budget. @param {Frames} frames */
function chartLimits({ budgets, points }) {
  const ns = data.explanation?.limit_ns;
  const all = ns ? [{ text: `limit ${formatDuration(ns)}`, ns }, ...budgets] : budgets;
  const reach = LIMIT_REACH * largest(points.map((point) => point[2]));
  return {
    near: all.filter((limit) => limit.ns <= reach),
    far: all.filter((limit) => limit.ns > reach),
  };
}

/** @param {Frames} frames */
export function farLimitsSentence(frames) {
  const texts = chartLimits(frames).far.map(({ text }) => text);
  return texts.length > 0 && `Far above the chart: ${texts.join(", ")}.`;
}

/** @param {Frames} frames @param {number} width @param {number} height */
function chartScale(frames, width, height) {
  const { points } = frames;
  const limits = chartLimits(frames).near.map(({ ns }) => ns);
  const { left, right, top, bottom } = CHART_MARGIN;
  const slowest = Math.max(largest(points.map((point) => point[2])), ...limits, 1);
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

/** With a group chosen, only its frames stand out. @param {Point} point */
function barColour([index, , duration]) {
  const group = numberParam("group");
  if (groups[group]) return isInGroup(index, group) ? "slow" : "line";
  if (!groupOfFrame.has(index)) return "typical";
  return duration > (data.slow_frames?.far_ns ?? 0) ? "slow" : "slightly-slow";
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
function paintChartBars(pen, { points }, scale) {
  const widest = 48;
  const width = clamp(scale.pitch > 4 ? scale.pitch - 1.5 : scale.pitch, 1, widest);
  const colours = points.map(barColour);
  for (const layer of ["line", "typical", "slightly-slow", "slow"]) {
    const drawnWidth = layer.endsWith("slow") ? Math.max(width, 2.5) : width;
    pen.fillStyle = colour(layer);
    points.forEach((point, i) => {
      const height = Math.max(scale.floor - scale.y(point[2]), 1);
      if (colours[i] === layer)
        pen.fillRect(scale.x(i + 0.5) - drawnWidth / 2, scale.floor - height, drawnWidth, height);
    });
  }
}

/** @param {Frames} frames */
function limitLines(frames) {
  const limits = chartLimits(frames).near;
  const elements = limits.map(({ text }) => el("div", { class: "limit" }, el("span", {}, text)));
  /** @param {ChartScale} scale */
  const place = (scale) =>
    elements.forEach(({ style }, i) => {
      style.top = `${scale.y(limits[i].ns)}px`;
      style.left = `${CHART_MARGIN.left}px`;
      style.right = `${CHART_MARGIN.right}px`;
    });
  return { elements, place };
}

/** Labels the tallest of the marked bars, as long as there is room. @param {Frames} frames */
function chartFlags({ points }) {
  const marked = points
    .map((point, position) => ({ position, index: point[0], duration_ns: point[2] }))
    .filter(({ position }) => barColour(points[position]) === "slow")
    .sort((a, b) => b.duration_ns - a.duration_ns);
  const flags = marked
    .slice(0, FLAGS_AT_MOST)
    .map((flag) => ({
      ...flag,
      element: button(
        { class: "flag", "data-frame": `${flag.index}`, title: frameTitle(flag.index) },
        () => goToFrame(flag.index),
        formatDuration(flag.duration_ns),
      ),
    }));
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
  const limits = limitLines(frames);
  const flagHolder = el("div");
  /** @type {ReturnType<typeof chartFlags>} */
  let flags;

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

  const repaint = keepPainted(canvas, (pen, width, height) => {
    const scale = chartScale(frames, width, height);
    paintChartAxes(pen, frames, scale);
    paintChartBars(pen, frames, scale);
    flags.place(scale);
    limits.place(scale);
  });
  follow(["group"], () => {
    flags = chartFlags(frames);
    flagHolder.replaceChildren(...flags.elements);
    repaint();
  });
  addTooltip(canvas, (event) => {
    const [index, , duration] = pointAt(event);
    return [
      `${frameTitle(index)}: ${formatDuration(duration)}`,
      ...(mainCause(verdicts.get(index))?.sentences ?? []),
    ];
  });
  canvas.addEventListener("click", (event) => goToFrame(pointAt(event)[0]));
  return el("div", { id: "frame-chart" }, canvas, ...limits.elements, flagHolder);
}
