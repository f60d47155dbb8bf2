// SPDX-License-Identifier: MIT
/* One object for the table, with a line for each row. */
#include "base/escape.h"
#include "base/json.h"
#include "report/table/render.h"

static void put_key(struct buf *out, const char *key, bool first)
{
	buf_put_string(out, first ? "\"" : ", \"");
	buf_put_string(out, key);
	buf_put_string(out, "\": ");
}

static void put_scalar(struct buf *out, enum column_type type, struct cell cell)
{
	if (!render_scalar(out, type, cell))
		buf_put_string(out, "null");
}

static void put_costs(struct table *table, enum column_type type, const struct costs *costs)
{
	struct buf *out = &table->line;
	const char *separator = "";

	buf_put_byte(out, '{');
	costs_for_each(i, costs) {
		if (type == COLUMN_COST_CHANGES && !(costs[1].known & BIT(i)))
			continue;
		buf_put_string(out, separator);
		escape_json(out, trace_text(table->trace, table->trace->cost_columns[i].name));
		buf_put_string(out, ": ");
		if (type == COLUMN_COSTS)
			buf_printf(out, "%llu", costs->value[i]);
		else
			put_scalar(out, COLUMN_CHANGE,
				   cell_change((double)costs[0].value[i],
					       (double)costs[1].value[i]));
		separator = ", ";
	}
	buf_put_byte(out, '}');
}

static void put_list(struct table *table, enum column_type type, struct cell cell)
{
	size_t count = type != COLUMN_NUMBERS ? cell.names.count : cell.numbers.count;
	struct buf *out = &table->line;

	buf_put_byte(out, '[');
	for (size_t i = 0; i < count; i++) {
		buf_put_string(out, i ? ", " : "");
		if (type != COLUMN_NUMBERS)
			json_text(out, trace_text(table->trace, cell.names.ids[i]));
		else
			put_scalar(out, COLUMN_COUNT, cell_int(cell.numbers.values[i]));
	}
	buf_put_byte(out, ']');
}

static void put_cell(struct table *table, enum column_type type, struct cell cell)
{
	struct buf *out = &table->line;

	if (!cell.known) {
		buf_put_string(out, "null");
		return;
	}
	switch (type) {
	case COLUMN_TEXT:
		escape_json(out, cell.text);
		break;
	case COLUMN_ADDRESS:
		buf_printf(out, "\"0x%llx\"", (u64)cell.integer);
		break;
	case COLUMN_NAMES:
	case COLUMN_STACK:
	case COLUMN_NUMBERS:
		put_list(table, type, cell);
		break;
	case COLUMN_COSTS:
	case COLUMN_COST_CHANGES:
		put_costs(table, type, cell.costs);
		break;
	default:
		put_scalar(out, type, cell);
	}
}

static void json_begin(struct table *table)
{
	buf_printf(&table->line, "{\"view\": \"%s\", \"rows\": [", table->schema.name);
}

void render_members_json(struct table *table, const struct row *row)
{
	bool first = true;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->schema.columns[i];

		if (!column->key)
			continue;
		put_key(&table->line, column->key, first);
		put_cell(table, column->type, row->cells[i]);
		first = false;
	}
}

static void json_row(struct table *table, const struct row *row)
{
	buf_put_string(&table->line, table->printed_count ? ",\n{" : "\n{");
	render_members_json(table, row);
	buf_put_byte(&table->line, '}');
	table_flush_line(table);
}

void render_cost_columns_json(struct buf *out, const struct trace *trace)
{
	json_open(out, '[');
	for (u32 i = 0; i < trace->cost_column_count; i++) {
		const struct cost_column *column = &trace->cost_columns[i];

		buf_put_string(out, i ? ",\n{" : "\n{");
		json_text(json_spaced_key(out, " ", "name"), trace_text(trace, column->name));
		json_text(json_spaced_key(out, " ", "title"), trace_text(trace, column->title));
		json_text(json_spaced_key(out, " ", "formula"), trace_text(trace, column->formula));
		json_string(json_spaced_key(out, " ", "source"), cost_source_name(column->source));
		json_bool(json_spaced_key(out, " ", "estimated"), column->estimated);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void json_end(struct table *table)
{
	struct buf *out = &table->line;

	buf_put_string(out, "\n]");
	vec_for_each(summary, &table->summaries) {
		if (!summary->column.key)
			continue;
		put_key(out, summary->column.key, false);
		put_cell(table, summary->column.type, summary->row->cells[0]);
	}
	if (table->row_count > table->printed_count)
		buf_printf(out, ", \"omitted_rows\": %llu",
			   table->row_count - table->printed_count);
	vec_for_each(field, &table->fields) {
		if (field->cost != NOT_A_COST) {
			put_key(out, "cost_columns", false);
			render_cost_columns_json(out, table->trace);
			break;
		}
	}
	put_key(out, "lost_events", false);
	put_cell(table, COLUMN_COUNT, lost_events_cell(table->trace));
	put_key(out, "truncated", false);
	put_cell(table, COLUMN_BOOL, cell_int(table->trace->truncated));
	put_key(out, "notes", false);
	buf_put_byte(out, '[');
	vec_for_each(note, &table->notes) {
		buf_put_string(out, note == table->notes.items ? "\n" : ",\n");
		escape_json(out, text_of(note->text));
	}
	buf_put_string(out, "]}\n");
	table_flush_line(table);
}

const struct renderer json_renderer = {
	.name = "json",
	.begin = json_begin,
	.row = json_row,
	.end = json_end,
};
