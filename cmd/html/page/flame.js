// SPDX-License-Identifier: MIT
// The flame graph: callers above their callees, each as wide as its weight.
import { follow, numberParam, param, visit } from "./address.js";
import { hueOf } from "./canvas.js";
import { blockLink } from "./cells.js";
import { costTitle, data, frameNoun } from "./data.js";
import { addSection, addTooltip, button, el, fill } from "./dom.js";
import { excessTree, flameTree } from "./flame_tree.js";
import { formatCount, formatDuration, formatNumber, formatPercent, sum } from "./format.js";
import { STATES } from "./states.js";

/** @typedef {import("./flame_tree.js").FlameNode} FlameNode */

const FLAME_ROW_HEIGHT = 22;
const THINNEST_SHARE = 0.001;

/** @param {Flame["weights"][0]} weight */
function weightTitle({ key, is_time }) {
  const state = STATES.find((each) => each.key === `${key}_ns`);
  if (is_time) return state ? `time ${state.title}` : "time";
  return costTitle(key) === key ? key : `${costTitle(key)} (${key})`;
}

/**
 * Children shrink to fit, since in a difference they may add up to more than their parent.
 * @param {FlameNode} focus @param {(node: FlameNode) => number} weightOf
 */
function placeNodes(focus, weightOf) {
  const ancestors = [];
  for (let node = focus.parent; node; node = node.parent) ancestors.unshift(node);
  const placed = [...ancestors, focus].map((node, depth) => ({ node, depth, left: 0, width: 1 }));

  // The list grows as it is walked, a level at a time.
  for (let i = ancestors.length; i < placed.length; i++) {
    const { node: parent, depth, width: room } = placed[i];
    const whole = Math.max(weightOf(parent), sum(parent.children.map(weightOf)));
    let { left } = placed[i];
    for (const node of parent.children.sort((a, b) => weightOf(b) - weightOf(a))) {
      const width = (room * weightOf(node)) / whole;
      if (width >= THINNEST_SHARE) placed.push({ node, depth: depth + 1, left, width });
      left += width;
    }
  }
  return placed;
}

class FlameGraph {
  /** @param {Flame} flame */
  constructor(flame) {
    const excess = data.slow_flame && excessTree(data.slow_flame);
    this.flame = flame;
    this.whole = flameTree(flame);
    this.excess = excess?.all.weights[0] ? excess : undefined;
    this.tree = this.whole;
    this.weight = 0;
    this.element = el("div", { id: "flame-graph" });
    this.status = el("span", { class: "quiet grow" });
    this.omission = el("p", { class: "note" });
    this.weightChoice = el("select", { id: "flame-weight" });
    this.slowChoice = el("input", { id: "flame-slow", type: "checkbox" });
    this.weightChoice.addEventListener("change", () =>
      visit({ at: "flame", weight: this.weightChoice.value }),
    );
    this.slowChoice.addEventListener("change", () =>
      visit({ at: "flame", flame: this.slowChoice.checked ? "slow" : null, zoom: null }),
    );
  }

  /** @param {number[]} weights */
  amount(weights) {
    const value = weights[this.weight];
    return this.flame.weights[this.weight].is_time ? formatDuration(value) : formatNumber(value);
  }

  /** @param {FlameNode} node */
  describe({ name, code, place, weights, typical, count }) {
    const share = (100 * weights[this.weight]) / this.tree.all.weights[this.weight];
    return [
      name,
      code && (place ? `a function in ${place}` : "a function"),
      `${this.amount(weights)}, ${formatPercent(share)} of all`,
      typical && `on top of the typical ${this.amount(typical)}`,
      count > 0 && formatCount(count, "call"),
    ].flatMap((line) => line || []);
  }

  /** @param {{node: FlameNode, depth: number, left: number, width: number}} placed */
  box({ node, depth, left, width }) {
    const style =
      `top:${depth * FLAME_ROW_HEIGHT}px;left:${100 * left}%;width:${100 * width}%;` +
      (node.code ? "" : `--hue:${hueOf(node.name)}`);
    const amount = (node.typical ? "+" : "") + this.amount(node.weights);
    const box = button(
      { style, class: node.parent ? (node.code ?? "") : "all" },
      () => visit({ at: "flame", zoom: node.parent ? node.id : null }),
      el("span", {}, node.name, el("small", {}, amount)),
    );
    addTooltip(box, () => this.describe(node));
    return box;
  }

  /** @param {FlameNode} focus @returns {(Node | string)[]} */
  hint({ parent, code, name }) {
    if (parent)
      return ["Zoomed in on ", code ? name : blockLink(name), "; click one above it to zoom out."];
    if (this.tree === this.excess) {
      const frames = formatCount(data.slow_flame?.count ?? 0, `slow ${frameNoun}`);
      return [`The time of ${frames}, less that of as many typical ones.`];
    }
    return this.tree.nodes.some((node) => node.code)
      ? ["Functions are outlined. Click a box to zoom in on it."]
      : ["Click a block to zoom in on it."];
  }

  chooseWeight() {
    const { weights, first_weight } = this.flame;
    const offered = weights.filter((_, i) => this.tree.all.weights[i] > 0);
    const withKey = (/** @type {unknown} */ key) => offered.find((each) => each.key === key);
    const chosen = withKey(param("weight")) ?? withKey(first_weight) ?? offered[0];
    this.weight = weights.indexOf(chosen);
    fill(
      this.weightChoice,
      ...offered.map((weight) => el("option", { value: weight.key }, weightTitle(weight))),
    );
    this.weightChoice.value = chosen.key;
  }

  draw() {
    this.tree = (param("flame") === "slow" && this.excess) || this.whole;
    this.slowChoice.checked = this.tree === this.excess;
    this.chooseWeight();
    const weightOf = (/** @type {FlameNode} */ node) => node.weights[this.weight];
    const zoomed = this.tree.nodes[numberParam("zoom")];
    const focus = zoomed && weightOf(zoomed) ? zoomed : this.tree.all;
    const placed = placeNodes(focus, weightOf);
    const { min_share } = (this.tree === this.excess && data.slow_flame?.slow) || this.flame;
    fill(this.element, ...placed.map((each) => this.box(each)));
    this.element.style.height = `${(placed[placed.length - 1].depth + 1) * FLAME_ROW_HEIGHT}px`;
    fill(this.status, ...this.hint(focus));
    this.omission.hidden = !min_share;
    this.omission.textContent =
      `Call paths with less than ${(100 * min_share).toPrecision(2)}% ` +
      "of every weight are left out.";
  }
}

/** @param {Flame} flame */
export function showFlameGraph(flame) {
  const graph = new FlameGraph(flame);
  if (!graph.whole.all.weights[0]) return;
  const tools = el(
    "div",
    { class: "toolbar" },
    graph.status,
    graph.excess && el("label", {}, graph.slowChoice, "What the slow ones add"),
    el("label", {}, "Weight", graph.weightChoice),
  );
  addSection("flame", "Flame graph").append(
    el("div", { class: "card" }, tools, el("div", { class: "flame" }, graph.element)),
    graph.omission,
  );
  follow(["flame", "weight", "zoom"], () => graph.draw());
}
