// SPDX-License-Identifier: MIT
/* A header of keys, then rows in plain units. Unknown is an empty field. */
#include "base/escape.h"
#include "report/table/render.h"

static void put_list(struct table *table, enum column_type type, struct cell cell)
{
	size_t count = type != COLUMN_NUMBERS ? cell.names.count : cell.numbers.count;
	struct buf joined = { 0 };

	for (size_t i = 0; i < count; i++) {
		buf_put_string(&joined, i ? ";" : "");
		if (type != COLUMN_NUMBERS)
			buf_put_text(&joined, trace_text(table->trace, cell.names.ids[i]));
		else
			render_scalar(&joined, COLUMN_COUNT, cell_int(cell.numbers.values[i]));
	}
	escape_csv(&table->line, buf_text(&joined));
	buf_release(&joined);
}

static void put_cell(struct table *table, enum column_type type, struct cell cell)
{
	struct buf *out = &table->line;

	switch (type) {
	case COLUMN_TEXT:
		escape_csv(out, cell.text);
		break;
	case COLUMN_ADDRESS:
		buf_printf(out, "0x%llx", (u64)cell.integer);
		break;
	case COLUMN_NAMES:
	case COLUMN_STACK:
	case COLUMN_NUMBERS:
		put_list(table, type, cell);
		break;
	default:
		render_scalar(out, type, cell);
	}
}

static void csv_begin(struct table *table)
{
	if (!table->chosen.count) {
		vec_for_each(field, &table->fields) {
			if (field->key)
				vec_push(&table->chosen, field);
		}
	}
	vec_for_each(field, &table->chosen) {
		buf_put_string(&table->line, field == table->chosen.items ? "" : ",");
		escape_csv(&table->line, text_of((*field)->key));
	}
	buf_put_byte(&table->line, '\n');
	table_flush_line(table);
}

static void csv_row(struct table *table, const struct row *row)
{
	vec_for_each(field, &table->chosen) {
		struct cell cell = field_cell(*field, row->cells);

		buf_put_string(&table->line, field == table->chosen.items ? "" : ",");
		if (cell.known)
			put_cell(table, (*field)->type, cell);
	}
	buf_put_byte(&table->line, '\n');
	table_flush_line(table);
}

static void csv_end(struct table *table)
{
	if (!table->options.say)
		return;
	vec_for_each(note, &table->notes)
		table->options.say("%s: %s", note->is_warning ? "warning" : "note", note->text);
}

const struct renderer csv_renderer = {
	.name = "csv",
	.begin = csv_begin,
	.row = csv_row,
	.end = csv_end,
};
