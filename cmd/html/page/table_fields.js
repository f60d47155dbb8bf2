// SPDX-License-Identifier: MIT
// Which of a table's columns are drawn, and under what titles.
import { costColumns, costTitle } from "./data.js";

/**
 * A column as it is drawn: one that holds costs gives a field for each.
 * @typedef {Column & {id: string, title: string, hint: string, value: (row: Row) => any}} Field
 */

export const TEXT_TYPES = ["text", "names"];

/** Columns that the text report spells out in its own way, and so has no title for. */
const ALSO_SHOWN = ["verdict", "stack"];

/** All that a removed block has. */
const BASE_FIGURES = ["base_total_ns", "base_costs"];

/** The first of these that a table has says what a row is. */
const LABEL_KEYS = ["index", "function", "name", "text", "address", "ring"];

/** @param {Column} column @returns {Field[]} */
function fieldsOfColumn(column) {
  const { key, type } = column;
  const title = column.title || key.replace(/_ns$/, "").replaceAll("_", " ");
  if (type === "numbers") return [];
  if (type !== "costs" && type !== "cost_changes")
    return [{ ...column, id: key, title, hint: key, value: (row) => row[key] }];
  const prefix = title.replace(/ ?costs$/, "");
  return costColumns.map(({ name }) => ({
    key,
    id: `${key}.${name}`,
    type: type === "costs" ? "count" : "change",
    title: `${prefix} ${name}`.trim(),
    hint: costTitle(name),
    value: (row) => row[key]?.[name],
  }));
}

/** @param {Table} table @param {boolean} all */
export function fieldsOf({ columns, report }, all) {
  const hasLabel = columns[0].title || columns[1]?.title;
  const hasRemoved = report.rows.some((row) => row.verdict === "removed");
  const isShown = (/** @type {Column} */ { key, title }) =>
    all ||
    title ||
    ALSO_SHOWN.includes(key) ||
    (hasRemoved && BASE_FIGURES.includes(key)) ||
    (key === "file" && report.view === "functions") ||
    (key === "line" && report.view === "lines") ||
    (key === "name" && (!hasLabel || report.view === "groups"));
  const hasValues = (/** @type {Field} */ field) =>
    report.rows.some(
      (row) => ![null, undefined, field.key === "incomplete" && 0].includes(field.value(row)),
    );
  return columns
    .filter(isShown)
    .flatMap(fieldsOfColumn)
    .filter((field) => all || hasValues(field));
}

/** The field that stays in view while the table scrolls sideways. @param {Field[]} fields */
export function labelField(fields) {
  return LABEL_KEYS.flatMap((key) => fields.filter((field) => field.key === key))[0] ?? fields[0];
}
