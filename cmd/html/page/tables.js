// SPDX-License-Identifier: MIT
// The views' tables, one tab each, sortable by any column.
import { cellContent } from "./cells.js";
import { costBar, costLegend, costWeight } from "./costs.js";
import { costColumns, costTitle, data } from "./data.js";
import { addSection, button, el, fill } from "./dom.js";
import { capitalised, formatCount, formatNumber, largest } from "./format.js";

/**
 * A column as it is drawn: one that holds costs gives a field for each.
 * @typedef {Column & {id: string, title: string, hint: string, value: (row: Row) => any}} Field
 */

const ROWS_AT_FIRST = 25;
const TAB_ORDER = [
  "blocks",
  "costs",
  "functions",
  "frames",
  "tree",
  "callers",
  "spans",
  "threads",
  "cpus",
];
const TEXT_TYPES = ["text", "names"];
const RISING_TYPES = [...TEXT_TYPES, "id", "time", "address"];

/** Columns that the text report spells out in its own way, and so has no title for. */
const ALSO_SHOWN = ["verdict", "relation", "other", "stack"];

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
function fieldsOf({ columns, report }, all) {
  const hasLabel = columns[0].title || columns[1]?.title;
  const isShown = (/** @type {Column} */ { key, title }) =>
    all ||
    title ||
    ALSO_SHOWN.includes(key) ||
    (key === "file" && report.view === "functions") ||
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

/** Unknown values go last. @param {Row[]} rows @param {Field} field @param {1 | -1} sign */
function sortedRows(rows, field, sign) {
  return [...rows].sort((first, second) => {
    const [a, b] = [field.value(first) ?? null, field.value(second) ?? null];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return sign * (TEXT_TYPES.includes(field.type) ? String(a).localeCompare(String(b)) : a - b);
  });
}

class SortableTable {
  /** @param {Table} table */
  constructor(table) {
    this.table = table;
    this.element = el("div", { "data-view": table.report.view });
    /** @type {{field: Field, sign: 1 | -1} | null} */
    this.sorting = null;
    this.allColumns = false;
    this.allRows = false;
    this.filter = "";
    this.grid = el("div", { class: "grid" });
    this.footer = el("div", { class: "table-footer" });
    /** The costs that a bar is drawn for. */
    this.barKey = ["self_costs", "costs"].find((key) =>
      table.report.rows.some((row) => costWeight(row[key])),
    );
    this.element.append(this.tools(), this.grid, this.footer);
    this.draw();
  }

  tools() {
    const filter = el("input", { type: "search", placeholder: "Filter", "aria-label": "Filter" });
    const all = el("input", { type: "checkbox", class: "all-columns" });
    filter.addEventListener("input", () => {
      this.filter = filter.value.toLowerCase();
      this.draw();
    });
    all.addEventListener("change", () => {
      this.allColumns = all.checked;
      this.draw();
    });
    const summary = capitalised(this.table.summary.replace(/,? or with --.*/, ""));
    return el(
      "div",
      { class: "toolbar" },
      el("span", { class: "quiet grow" }, summary),
      el("label", {}, all, "All columns"),
      filter,
    );
  }

  /** @param {Field} field */
  sortBy(field) {
    const natural = RISING_TYPES.includes(field.type) ? 1 : -1;
    const again = this.sorting?.field.id === field.id && this.sorting.sign === natural;
    this.sorting = { field, sign: again ? /** @type {1 | -1} */ (-natural) : natural };
    this.draw();
  }

  /** @param {Field} field */
  heading(field) {
    const cell = el(
      "th",
      { class: field.type, "data-key": field.id },
      button({ title: field.hint }, () => this.sortBy(field), field.title),
    );
    if (this.sorting?.field.id === field.id)
      cell.setAttribute("aria-sort", this.sorting.sign > 0 ? "ascending" : "descending");
    return cell;
  }

  /** @param {Row} row @param {Field} field */
  cell(row, field) {
    const { view } = this.table.report;
    const value = field.value(row);
    const cell = el(
      "td",
      { class: field.type, "data-value": JSON.stringify(value ?? null) },
      cellContent(view, row, field, value),
    );
    if (view === "tree" && field.key === "name" && !this.sorting)
      cell.style.setProperty("--depth", `${Math.min(row.depth, 40)}`);
    return cell;
  }

  rows() {
    const matching = this.table.report.rows.filter(
      (row) =>
        !this.filter ||
        Object.values(row).some(
          (value) => typeof value === "string" && value.toLowerCase().includes(this.filter),
        ),
    );
    return this.sorting ? sortedRows(matching, this.sorting.field, this.sorting.sign) : matching;
  }

  draw() {
    const { barKey } = this;
    const fields = fieldsOf(this.table, this.allColumns);
    const rows = this.rows();
    const shown = this.allRows ? rows : rows.slice(0, ROWS_AT_FIRST);
    const heaviest = barKey ? largest(rows.map((row) => costWeight(row[barKey]))) : 0;
    const barAt = Math.max(
      fields.findIndex((field) => !TEXT_TYPES.includes(field.type)),
      1,
    );
    /** @param {Node[]} cells @param {Node | false} bar */
    const line = (cells, bar) => el("tr", {}, ...cells.slice(0, barAt), bar, ...cells.slice(barAt));
    const barTitle = barKey === "costs" ? "cache cost" : "self cache cost";

    fill(
      this.grid,
      el(
        "table",
        {},
        el(
          "thead",
          {},
          line(
            fields.map((field) => this.heading(field)),
            Boolean(barKey) && el("th", { class: "text" }, el("span", {}, barTitle)),
          ),
        ),
        el(
          "tbody",
          {},
          ...shown.map((row) =>
            line(
              fields.map((field) => this.cell(row, field)),
              barKey !== undefined &&
                el("td", { class: "cost-bar" }, costBar(row[barKey], heaviest)),
            ),
          ),
        ),
      ),
    );
    this.drawFooter(rows.length - shown.length);
  }

  /** @param {number} hidden How many rows are a click away. */
  drawFooter(hidden) {
    const {
      report: { rows, omitted_rows, notes, view },
      order,
    } = this.table;
    const said = data.captures.flatMap((capture) => [...capture.notes, ...capture.warnings]);
    const showAll = () => {
      this.allRows = true;
      this.draw();
    };
    fill(
      this.footer,
      hidden > 0 &&
        button({ class: "more-rows" }, showAll, `Show ${formatCount(hidden, "more row")}`),
      Boolean(this.barKey) && costLegend(),
      omitted_rows !== undefined &&
        el(
          "p",
          { class: "note" },
          `The page holds the ${
            order ? "slowest" : "first"
          } ${formatNumber(rows.length)} of ${formatCount(
            rows.length + omitted_rows,
            "row",
          )}; “tracemark ${view === "diff" ? view : `report --view ${view}`}” prints them all.`,
        ),
      ...notes
        .filter((note) => !said.includes(note))
        .map((note) => el("p", { class: "note" }, capitalised(note))),
    );
  }
}

/** @param {Table} table */
function tabRank({ report }) {
  return TAB_ORDER.includes(report.view) ? TAB_ORDER.indexOf(report.view) : TAB_ORDER.length;
}

export function showTables() {
  const tables = data.tables
    .filter((table) => table.report.rows.length)
    .sort((a, b) => tabRank(a) - tabRank(b));
  const panel = el("div", { role: "tabpanel" });
  const tabs = tables.map((table) => {
    const tab = button(
      { role: "tab", id: `tab-${table.report.view}` },
      () => {
        tabs.forEach((other) => other.setAttribute("aria-selected", `${other === tab}`));
        fill(panel, new SortableTable(table).element);
      },
      table.report.view,
    );
    return tab;
  });
  if (!tabs.length) return;
  addSection("tables", tabs.length > 1 ? "Tables" : "Table").append(
    el(
      "div",
      { class: "card" },
      tabs.length > 1 && el("div", { class: "tabs", role: "tablist" }, ...tabs),
      panel,
    ),
  );
  tabs[0].click();
}
