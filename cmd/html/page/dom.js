// SPDX-License-Identifier: MIT
// Building elements. Strings only ever become text nodes, so names from a trace cannot be markup.
import { jump } from "./address.js";
import { capitalised } from "./format.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {Element} Parent
 * @param {Parent} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/**
 * @param {Record<string, string>} attributes
 * @param {() => void} onClick
 * @param {Child[]} children
 */
export function button(attributes, onClick, ...children) {
  const element = el("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", onClick);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** A link for the header. @param {string} id Of a part. @param {string} title */
export function partLink(id, title) {
  const link = el("a", { href: `#at=${id}` }, title);
  link.addEventListener("click", (event) => {
    event.preventDefault();
    jump(id);
  });
  return link;
}

/** Adds a part to the page, and to its menu. @param {string} id @param {string} title */
export function addSection(id, title) {
  const section = el("section", { id, tabindex: "-1" }, el("h2", {}, title));
  byId("menu").append(partLink(id, title));
  byId("sections").append(section);
  return section;
}

/** @param {string} text */
export function note(text) {
  return el("p", { class: "note" }, capitalised(text));
}

/** @param {[string, Child][]} pairs Those without a value are left out. */
export function factList(pairs) {
  return el(
    "dl",
    { class: "facts" },
    ...pairs.flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : [])),
  );
}

/** Source lines or a call stack, with the folders left to the tooltip. @param {string} text */
export function sourceText(text) {
  return el("pre", { title: text }, text.replace(/(^|\()[^()\n]*\/(?=[^/(\n]*$)/gm, "$1"));
}

/** @param {{style: string, title: string}[]} entries Each style is a class that colours. */
export function legend(entries) {
  return el(
    "ul",
    { class: "legend" },
    ...entries.map(({ style, title }) =>
      el("li", {}, el("span", { class: `swatch ${style}` }), title),
    ),
  );
}

/**
 * @param {{style: string, title: string, value: number}[]} parts
 * @param {number} whole What would fill the bar.
 */
export function stackedBar(parts, whole) {
  const drawn = parts.filter((part) => part.value > 0);
  const description = drawn.map((part) => part.title).join("\n");
  return el(
    "div",
    { class: "bar", role: "img", "aria-label": description, title: description },
    ...drawn.map((part) =>
      el("span", { class: part.style, style: `width:${(100 * part.value) / whole}%` }),
    ),
  );
}

/** @param {[name: Node, bar: Node, ...figures: Child[]][]} rows @param {Child} key */
export function ranking(rows, key = null) {
  const cells = rows.flatMap(([name, bar, ...figures]) => [
    name,
    bar,
    el("span", { class: "number" }, ...figures),
  ]);
  return el("div", { class: "card padded" }, el("div", { class: "ranking" }, ...cells), key);
}

/** @param {MouseEvent} event @param {string[]} lines None hides it. */
export function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  const gap = 14;
  tooltip.hidden = lines.length === 0;
  fill(tooltip, ...lines.map((line) => el("div", {}, line)));
  tooltip.style.left = "0";
  const left = Math.min(event.clientX + gap, window.innerWidth - tooltip.offsetWidth - 2 * gap);
  const fitsBelow = event.clientY + gap + tooltip.offsetHeight < window.innerHeight;
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${event.clientY + (fitsBelow ? gap : -gap - tooltip.offsetHeight)}px`;
}

/** @param {HTMLElement} element @param {(event: MouseEvent) => string[]} describe */
export function addTooltip(element, describe) {
  element.addEventListener("mousemove", (event) => showTooltip(event, describe(event)));
  for (const type of /** @type {const} */ (["mouseleave", "click"]))
    element.addEventListener(type, (event) => showTooltip(event, []));
}
