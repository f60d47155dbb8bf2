// SPDX-License-Identifier: MIT
// The flame graph: callers above their callees, each as wide as its weight.
import { hueOf } from "./canvas.js";
import { blockLink } from "./cells.js";
import { costTitle } from "./data.js";
import { addSection, addTooltip, button, el, fill } from "./dom.js";
import { formatCount, formatDuration, formatNumber, formatPercent, sum } from "./format.js";
import { STATES } from "./states.js";

/**
 * @typedef {{name: string, count: number, weights: number[], parent: FlameNode | null,
 *   children: FlameNode[], code?: string, place?: string | null}} FlameNode
 */

const FLAME_ROW_HEIGHT = 22;
const THINNEST_SHARE = 0.001;

/** @param {Flame["nodes"][0]} node */
function isFunction([, , , , code]) {
  return Boolean(code);
}

/** @param {Flame} flame @returns {FlameNode} One that holds all the roots. */
function flameTree({ nodes, weights }) {
  const title = nodes.some(isFunction) ? "all" : "all blocks";
  /** @type {FlameNode} */
  const all = { name: title, count: 0, weights: [], parent: null, children: [] };
  /** @type {FlameNode[]} */
  const built = [];
  for (const [parent, name, count, own, code, place] of nodes) {
    const node = {
      name,
      count,
      weights: own,
      parent: built[parent] ?? all,
      children: [],
      code,
      place,
    };
    node.parent.children.push(node);
    built.push(node);
  }
  all.weights = weights.map((_, i) => sum(all.children.map((root) => root.weights[i])));
  return all;
}

/** @param {Flame["weights"][0]} weight */
function weightTitle({ key, is_time }) {
  const state = STATES.find((each) => each.key === `${key}_ns`);
  if (is_time) return state ? `time ${state.title}` : "time";
  return costTitle(key) === key ? key : `${costTitle(key)} (${key})`;
}

class FlameGraph {
  /** @param {Flame} flame */
  constructor(flame) {
    this.weights = flame.weights;
    this.all = flameTree(flame);
    this.hint = flame.nodes.some(isFunction)
      ? "Functions are outlined. Click a box to zoom in on it."
      : "Click a block to zoom in on it.";
    this.focus = this.all;
    const first = this.weights.findIndex(({ key }) => key === flame.first_weight);
    this.weight = this.all.weights[first] ? first : 0;
    this.element = el("div", { id: "flame-graph" });
    this.status = el("span", { class: "quiet grow" });
    this.draw();
  }

  /** @param {FlameNode} node */
  amount({ weights }) {
    const value = weights[this.weight];
    return this.weights[this.weight].is_time ? formatDuration(value) : formatNumber(value);
  }

  /** @param {FlameNode} node @param {number} depth @param {number} left @param {number} width */
  box(node, depth, left, width) {
    const share = formatPercent((100 * node.weights[this.weight]) / this.all.weights[this.weight]);
    const style =
      `top:${depth * FLAME_ROW_HEIGHT}px;left:${100 * left}%;width:${100 * width}%;` +
      (node.code ? "" : `--hue:${hueOf(node.name)}`);
    const box = button(
      { style, class: node === this.all ? "all" : (node.code ?? "") },
      () => {
        this.focus = node;
        this.draw();
      },
      el("span", {}, node.name, el("small", {}, this.amount(node))),
    );
    addTooltip(box, () => [
      node.name,
      ...(node.code ? [node.place ? `a function in ${node.place}` : "a function"] : []),
      `${this.amount(node)}, ${share} of all`,
      ...(node.count ? [formatCount(node.count, "call")] : []),
    ]);
    return box;
  }

  draw() {
    const weightOf = (/** @type {FlameNode} */ node) => node.weights[this.weight];
    if (!weightOf(this.focus)) this.focus = this.all;
    const ancestors = [];
    for (let node = this.focus.parent; node; node = node.parent) ancestors.unshift(node);
    const placed = ancestors.map((node, depth) => ({ node, depth, left: 0, width: 1 }));
    placed.push({ node: this.focus, depth: ancestors.length, left: 0, width: 1 });

    // The list grows as it is walked, a level at a time.
    for (let i = ancestors.length; i < placed.length; i++) {
      let { left } = placed[i];
      for (const node of placed[i].node.children.sort((a, b) => weightOf(b) - weightOf(a))) {
        const width = weightOf(node) / weightOf(this.focus);
        if (width >= THINNEST_SHARE) placed.push({ node, depth: placed[i].depth + 1, left, width });
        left += width;
      }
    }
    fill(this.element, ...placed.map((at) => this.box(at.node, at.depth, at.left, at.width)));
    this.element.style.height = `${(placed[placed.length - 1].depth + 1) * FLAME_ROW_HEIGHT}px`;
    fill(
      this.status,
      ...(this.focus === this.all
        ? [this.hint]
        : [
            "Zoomed in on ",
            this.focus.code ? this.focus.name : blockLink(this.focus.name),
            "; click one above it to zoom out.",
          ]),
    );
  }
}

/** @param {Flame} flame */
export function showFlameGraph(flame) {
  const graph = new FlameGraph(flame);
  const choice = el(
    "select",
    { id: "flame-weight" },
    ...flame.weights.map(
      (weight, i) =>
        graph.all.weights[i] > 0 && el("option", { value: `${i}` }, weightTitle(weight)),
    ),
  );
  if (!graph.all.weights[0]) return;
  choice.value = `${graph.weight}`;
  choice.addEventListener("change", () => {
    graph.weight = Number(choice.value);
    graph.draw();
  });
  addSection("flame", "Flame graph").append(
    el(
      "div",
      {},
      el(
        "div",
        { class: "card" },
        el("div", { class: "toolbar" }, graph.status, el("label", {}, "Weight", choice)),
        el("div", { class: "flame" }, graph.element),
      ),
      flame.min_share > 0 &&
        el(
          "p",
          { class: "note" },
          `Call paths with less than ${(100 * flame.min_share).toPrecision(
            2,
          )}% of every weight are left out.`,
        ),
    ),
  );
}
