// SPDX-License-Identifier: MIT
// The views' tables, one tab each, sortable by any column.
import { adjust, follow, param, visit } from "./address.js";
import { cellContent } from "./cells.js";
import { costBar, costLegend, costWeight, hasEstimate } from "./costs.js";
import { data } from "./data.js";
import { addSection, button, el, fill, note } from "./dom.js";
import { capitalised, formatCount, formatNumber, largest } from "./format.js";
import { TEXT_TYPES, fieldsOf, labelField } from "./table_fields.js";
import { arrangedRows } from "./table_rows.js";

/** @typedef {import("./table_fields.js").Field} Field */

const ROWS_AT_FIRST = 25;
const TAB_ORDER = [
  "blocks",
  "costs",
  "functions",
  "lines",
  "frames",
  "tree",
  "callers",
  "spans",
  "threads",
  "cpus",
];

/** Says which rows the page lacks, if it lacks any. @param {Table} table */
function omissionNote({ report: { rows, omitted_rows, view }, order }) {
  const command = view === "diff" ? view : `report --view ${view}`;
  return (
    omitted_rows !== undefined &&
    note(
      `The page holds the ${order ? "slowest" : "first"} ${formatNumber(rows.length)} of ` +
        `${formatCount(rows.length + omitted_rows, "row")}; ` +
        `“tracemark ${command}” prints them all.`,
    )
  );
}

class SortableTable {
  /** @param {Table} table */
  constructor(table) {
    const { view, rows } = table.report;
    this.table = table;
    /** Its keys in the address. */
    this.keys = { sort: `sort.${view}`, filter: `filter.${view}`, columns: `columns.${view}` };
    this.allRows = false;
    this.filter = el("input", { type: "search", placeholder: "Filter", "aria-label": "Filter" });
    this.allColumns = el("input", { type: "checkbox", class: "all-columns" });
    this.grid = el("div", { class: "grid" });
    this.footer = el("div", { class: "table-footer" });
    /** The costs that a bar is drawn for. */
    this.barKey = ["self_costs", "costs"].find((key) => rows.some((row) => costWeight(row[key])));
    this.element = el("div", { "data-view": view }, this.tools(), this.grid, this.footer);
    follow(Object.values(this.keys), () => this.draw());
  }

  tools() {
    const { filter, allColumns, keys } = this;
    filter.addEventListener("input", () =>
      adjust({ at: "tables", [keys.filter]: filter.value || null }),
    );
    allColumns.addEventListener("change", () =>
      adjust({ at: "tables", [keys.columns]: allColumns.checked ? "all" : null }),
    );
    return el(
      "div",
      { class: "toolbar" },
      el("span", { class: "quiet grow caption" }, capitalised(this.table.summary)),
      el("label", {}, allColumns, "All columns"),
      filter,
    );
  }

  /** As with --sort, "-" before a key makes it fall. */
  sorting() {
    const sort = param(this.keys.sort) ?? "";
    const field = fieldsOf(this.table, true).find(({ id }) => [id, `-${id}`].includes(sort));
    return field ? { field, sign: sort === field.id ? 1 : -1 } : null;
  }

  /** The natural way, then the other, then as the table came. @param {Field} field */
  sortBy({ id, type }) {
    const rises = [...TEXT_TYPES, "id", "time", "address"].includes(type);
    const turns = rises ? [id, `-${id}`] : [`-${id}`, id];
    const next = turns[turns.indexOf(param(this.keys.sort) ?? "") + 1] ?? null;
    visit({ at: "tables", [this.keys.sort]: next });
    [...this.grid.querySelectorAll("th")]
      .find((heading) => heading.dataset.key === id)
      ?.querySelector("button")
      ?.focus({ preventScroll: true });
  }

  /** @param {Field} field @param {import("./table_rows.js").Sorting | null} sorting */
  heading(field, sorting) {
    const cell = el(
      "th",
      { class: field.type, "data-key": field.id },
      button({ title: field.hint }, () => this.sortBy(field), field.title),
    );
    if (sorting?.field.id === field.id)
      cell.setAttribute("aria-sort", sorting.sign > 0 ? "ascending" : "descending");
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
    if (view === "tree" && field.key === "name")
      cell.style.setProperty("--depth", `${Math.min(row.depth, 40)}`);
    return cell;
  }

  /** @param {Field[]} fields @param {(field: Field) => Element} cellOf @param {Node | false} bar */
  line(fields, cellOf, bar) {
    const cells = fields.map(cellOf);
    const firstNumber = fields.findIndex(({ type }) => ![...TEXT_TYPES, "id"].includes(type));
    const barAt = Math.max(firstNumber, 1);
    cells[fields.indexOf(labelField(fields))].classList.add("label");
    return el("tr", {}, ...cells.slice(0, barAt), bar, ...cells.slice(barAt));
  }

  draw() {
    this.filter.value = param(this.keys.filter) ?? "";
    this.allColumns.checked = param(this.keys.columns) === "all";
    const { barKey } = this;
    const sorting = this.sorting();
    const fields = fieldsOf(this.table, this.allColumns.checked);
    const rows = arrangedRows(this.table, this.filter.value, sorting);
    const shown = this.allRows ? rows : rows.slice(0, ROWS_AT_FIRST);
    const heaviest = barKey ? largest(rows.map((row) => costWeight(row[barKey]))) : 0;
    const barTitle = (barKey === "costs" ? "" : "self ") + (hasEstimate ? "cache cost" : "cost");
    const headings = this.line(
      fields,
      (field) => this.heading(field, sorting),
      Boolean(barKey) && el("th", { class: "text" }, el("span", {}, barTitle)),
    );
    const lines = shown.map((row) =>
      this.line(
        fields,
        (field) => this.cell(row, field),
        barKey !== undefined && el("td", { class: "cost-bar" }, costBar(row[barKey], heaviest)),
      ),
    );
    fill(this.grid, el("table", {}, el("thead", {}, headings), el("tbody", {}, ...lines)));
    this.drawFooter(rows.length, rows.length - shown.length);
  }

  /** @param {number} matching @param {number} hidden How many of those are a click away. */
  drawFooter(matching, hidden) {
    const said = data.captures.flatMap((capture) => [...capture.notes, ...capture.warnings]);
    const showAll = () => {
      this.allRows = true;
      this.draw();
    };
    fill(
      this.footer,
      !matching && el("p", {}, "No matches."),
      hidden > 0 &&
        button({ class: "more-rows" }, showAll, `Show ${formatCount(hidden, "more row")}`),
      Boolean(this.barKey) && costLegend(),
      omissionNote(this.table),
      ...this.table.report.notes.filter((each) => !said.includes(each)).map(note),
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
  const views = tables.map((table) => table.report.view);
  const panel = el("div", { role: "tabpanel" });
  const tabs = views.map((view) =>
    button({ role: "tab", id: `tab-${view}` }, () => visit({ at: "tables", tab: view }), view),
  );
  /** @type {SortableTable[]} */
  const opened = [];
  if (!tabs.length) return;
  addSection("tables", tabs.length > 1 ? "Tables" : "Table").append(
    el(
      "div",
      { class: "card" },
      tabs.length > 1 && el("div", { class: "tabs", role: "tablist" }, ...tabs),
      panel,
    ),
  );
  follow(["tab"], () => {
    const chosen = Math.max(views.indexOf(param("tab") ?? ""), 0);
    tabs.forEach((tab, i) => tab.setAttribute("aria-selected", `${i === chosen}`));
    opened[chosen] ??= new SortableTable(tables[chosen]);
    fill(panel, opened[chosen].element);
  });
}
