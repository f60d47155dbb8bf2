// SPDX-License-Identifier: MIT
// The trees that the flame graph draws.
import { sum } from "./format.js";

/**
 * @typedef {object} FlameNode
 * @property {number} id Its place in the data; -1 for the one that holds all.
 * @property {string} name
 * @property {number} count
 * @property {number[]} weights
 * @property {number[]} [typical] In a difference: the weights that were taken away.
 * @property {FlameNode | null} parent
 * @property {FlameNode[]} children
 * @property {string} [code]
 * @property {string | null} [place]
 *
 * @typedef {{all: FlameNode, nodes: FlameNode[]}} FlameTree
 */

/** @param {Flame} flame @returns {FlameTree} */
export function flameTree(flame) {
  const title = flame.nodes.some(([, , , , code]) => code) ? "all" : "all blocks";
  /** @type {FlameNode} */
  const all = { id: -1, name: title, count: 0, weights: [], parent: null, children: [] };
  /** @type {FlameNode[]} */
  const nodes = [];
  for (const [above, name, count, weights, code, place] of flame.nodes) {
    const parent = nodes[above] ?? all;
    const node = { id: nodes.length, name, count, weights, parent, children: [], code, place };
    parent.children.push(node);
    nodes.push(node);
  }
  all.weights = flame.weights.map((_, i) => sum(all.children.map((root) => root.weights[i])));
  return { all, nodes };
}

/** What the slow frames have that as many typical ones lack. @param {SlowFlame} flames */
export function excessTree({ slow, typical }) {
  const tree = flameTree(slow);
  const key = (/** @type {FlameNode} */ node) => `${Boolean(node.code)} ${node.name}`;
  /** @type {[FlameNode, FlameNode | undefined][]} */
  const pairs = [[tree.all, flameTree(typical).all]];

  // The list grows as it is walked.
  for (const [node, usual] of pairs) {
    const usualChildren = new Map(usual?.children.map((child) => [key(child), child]));
    const taken = node.weights.map((weight, i) => Math.min(usual?.weights[i] ?? 0, weight));
    node.typical = taken;
    node.weights = node.weights.map((weight, i) => weight - taken[i]);
    for (const child of node.children) pairs.push([child, usualChildren.get(key(child))]);
  }
  tree.all.name = "over the typical";
  return tree;
}
