// SPDX-License-Identifier: MIT
// Filtering and sorting a table's rows. In the tree, a row stays under its parent.
import { TEXT_TYPES } from "./table_fields.js";

/**
 * @typedef {{field: import("./table_fields.js").Field, sign: number}} Sorting
 * @typedef {{row: Row, children: Branch[]}} Branch
 */

const SEARCHED_TYPES = [...TEXT_TYPES, "id", "address"];

/** @param {Report} report @returns {Branch[]} */
function branchesOf({ view, rows }) {
  /** @type {Branch} */
  const root = { row: { depth: -1 }, children: [] };
  const open = [root];
  for (const row of rows) {
    const branch = { row, children: [] };
    while (view === "tree" && open[open.length - 1].row.depth >= row.depth) open.pop();
    open[open.length - 1].children.push(branch);
    if (view === "tree") open.push(branch);
  }
  return root.children;
}

/** Its names and ids, shown or not. @param {Table} table @param {Row} row */
function searchedText({ columns }, row) {
  const cells = columns.filter(({ type }) => SEARCHED_TYPES.includes(type));
  return [...cells.flatMap(({ key }) => row[key]), row.file && `${row.file}:${row.line}`]
    .join("\n")
    .toLowerCase();
}

/** Unknown values go last. @param {Row} first @param {Row} second @param {Sorting} sorting */
function compareRows(first, second, { field, sign }) {
  const [a, b] = [field.value(first) ?? null, field.value(second) ?? null];
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  return sign * (TEXT_TYPES.includes(field.type) ? String(a).localeCompare(String(b)) : a - b);
}

/** @param {Table} table @param {string} filter @param {Sorting | null} sorting */
export function arrangedRows(table, filter, sorting) {
  const search = filter.trim().toLowerCase();
  /** @param {Branch[]} branches @returns {Row[]} */
  const flatten = (branches) =>
    branches
      .sort((a, b) => (sorting ? compareRows(a.row, b.row, sorting) : 0))
      .flatMap(({ row, children }) => {
        const below = flatten(children);
        const isKept = !search || below.length || searchedText(table, row).includes(search);
        return isKept ? [row, ...below] : [];
      });
  return flatten(branchesOf(table.report));
}
