// SPDX-License-Identifier: MIT
/* Aligned columns in readable units, then the summary and the notes. */
#include <math.h>

#include "base/escape.h"
#include "base/units.h"
#include "report/table/layout.h"
#include "report/table/terminal.h"

/* A listing is laid out for its first rows, and then streams. */
#define ROWS_MEASURED 2000
#define EIGHTHS 8

/* Rounds up, so that the rare slow one is not invisible. */
static int bar_steps(const struct slot *slot, double length, int steps)
{
	return length > 0 ? (int)ceil(fmin(length / slot->longest_bar, 1) * steps) : 0;
}

static void draw_bar(struct buf *out, const struct slot *slot, struct cell cell, int width)
{
	static const char *const tips[EIGHTHS] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	int eighths = bar_steps(slot, cell.bar.length, width * EIGHTHS);
	int front = bar_steps(slot, cell.bar.length, width);
	int back = bar_steps(slot, cell.bar.behind, width);

	if (cell.bar.behind < 0) {
		terminal_repeat(out, "█", eighths / EIGHTHS);
		buf_put_string(out, tips[eighths % EIGHTHS]);
	} else {
		terminal_repeat(out, "▒", min(front, back));
		terminal_repeat(out, front > back ? "█" : "░", abs(front - back));
	}
}

static void put_aligned(struct table *table, const struct slot *slot, int width, struct text text)
{
	struct buf *out = &table->line;
	size_t start = out->len;

	if (!is_left_aligned(slot->field->type)) {
		terminal_repeat(out, " ", width - terminal_width(text));
		buf_put_text(out, text);
	} else {
		terminal_shorten(out, text, table->options.width ? width : INT32_MAX);
		text = (struct text){ buf_text(out).ptr + start, out->len - start };
		terminal_repeat(out, " ", width - terminal_width(text));
	}
	terminal_repeat(out, " ", COLUMN_GAP);
}

static void end_line(struct table *table)
{
	while (table->line.len && table->line.data[table->line.len - 1] == ' ')
		table->line.len--;
	buf_put_byte(&table->line, '\n');
	table_flush_line(table);
}

static void print_heading(struct table *table, enum panel panel)
{
	const struct table_layout *layout = table->layout;
	struct buf text = { 0 };
	int total = -COLUMN_GAP;

	for (const struct slot *slot = layout->slots; slot < layout->slots + layout->count;
	     slot++) {
		if (!slot->width[panel])
			continue;
		text.len = 0;
		escape_terminal(&text, text_of(field_heading(slot->field)));
		put_aligned(table, slot, slot->width[panel], buf_text(&text));
		total += slot->width[panel] + COLUMN_GAP;
	}
	buf_release(&text);
	end_line(table);
	terminal_repeat(&table->line, "─", total);
	end_line(table);
}

static void print_row(struct table *table, enum panel panel, const struct row *row)
{
	const struct table_layout *layout = table->layout;
	struct buf text = { 0 };

	for (const struct slot *slot = layout->slots; slot < layout->slots + layout->count;
	     slot++) {
		struct cell cell = field_cell(slot->field, row->cells);
		int width = slot->width[panel], indent = 0;

		if (!width)
			continue;
		if (slot->indented)
			indent = (int)row->depth * INDENT_STEP;
		if (table->options.width && slot->natural_width > width)
			indent = min(indent, width / 2);
		terminal_repeat(&table->line, " ", indent);

		text.len = 0;
		if (slot->field->type == COLUMN_BAR && cell.known)
			draw_bar(&text, slot, cell, width);
		else
			format_cell(&text, table->trace, slot->field->type, cell);
		put_aligned(table, slot, max(width - indent, 1), buf_text(&text));
	}
	buf_release(&text);
	end_line(table);
}

static bool is_wanted(const struct table *table, const struct table_field *field)
{
	vec_for_each(chosen, &table->chosen) {
		if (*chosen == field)
			return true;
	}
	return !table->chosen.count && field->title;
}

static void print_stacks(struct table *table, const struct row *row)
{
	vec_for_each(field, &table->fields) {
		struct cell cell = row->cells[field->index];

		if (field->type != COLUMN_STACK || !cell.known || !is_wanted(table, field))
			continue;
		for (size_t i = 0; i < cell.names.count; i++) {
			terminal_repeat(&table->line, " ", 2 * INDENT_STEP);
			escape_terminal(&table->line, trace_text(table->trace, cell.names.ids[i]));
			end_line(table);
		}
	}
}

static void print_plain_row(struct table *table, const struct row *row)
{
	vec_for_each(field, &table->fields) {
		struct text rest = field->title ? field_cell(field, row->cells).text : TEXT_NONE;

		while (rest.len) {
			format_cell(&table->line, table->trace, field->type,
				    cell_text(text_take_until(&rest, '\n')));
			buf_put_byte(&table->line, '\n');
		}
	}
	table_flush_line(table);
}

static bool is_plain(const struct table *table)
{
	return table->schema.plain_text && !table->chosen.count;
}

static void text_begin(struct table *table)
{
	if (is_plain(table) || !table_first_row(table))
		return;
	table->layout = layout_new(table);
	print_heading(table, PANEL_MAIN);
}

static void text_row(struct table *table, const struct row *row)
{
	if (is_plain(table)) {
		print_plain_row(table, row);
		return;
	}
	print_row(table, PANEL_MAIN, row);
	print_stacks(table, row);
}

/* Adds a paragraph to what goes under the table, and empties text. */
static void add_paragraph(struct table *table, struct buf *text)
{
	if (!text->len)
		return;
	if (is_plain(table))
		buf_printf(&table->line, "# %s\n", buf_string(text));
	else
		terminal_wrap(&table->line, buf_text(text), table->options.width, INDENT_STEP);
	text->len = 0;
}

static void describe_summary(struct table *table, struct buf *text)
{
	vec_for_each(summary, &table->summaries) {
		const struct column *column = &summary->column;

		if (!column->title || !summary->row->cells[0].known || column_has_costs(column))
			continue;
		if (column->type == COLUMN_NUMBERS)
			add_paragraph(table, text);
		buf_printf(text, "%s%s ", text->len ? ", " : "", column->title);
		format_cell(text, table->trace, column->type, summary->row->cells[0]);
	}
}

static bool is_shown(const struct slot *slot)
{
	return slot->width[PANEL_MAIN] || slot->width[PANEL_COSTS];
}

static u32 costs_shown(const struct table_layout *layout)
{
	u32 shown = 0;

	for (size_t i = 0; i < layout->count; i++) {
		if (layout->slots[i].field->cost != NOT_A_COST && is_shown(&layout->slots[i]))
			shown |= BIT(layout->slots[i].field->cost);
	}
	return shown;
}

/* "simulated: Ir = Instructions, D1mr = L1 data read misses; derived: ..." */
static void describe_costs(const struct table *table, struct buf *text)
{
	struct costs shown = { .known = costs_shown(table->layout) };
	const struct cost_column *previous = NULL;

	costs_for_each(i, &shown) {
		const struct cost_column *cost = &table->trace->cost_columns[i];

		if (previous && previous->source == cost->source)
			buf_put_string(text, ", ");
		else
			buf_printf(text, "%s%s: ", previous ? "; " : "",
				   cost_source_name(cost->source));
		escape_terminal(text, trace_text(table->trace, cost->name));
		buf_put_string(text, cost->title ? " = " : "");
		escape_terminal(text, trace_text(table->trace, cost->title));
		buf_put_string(text, cost->estimated ? " (estimated)" : "");
		previous = cost;
	}
}

static void describe_hidden(const struct table *table, struct buf *text)
{
	const struct table_layout *layout = table->layout;
	bool costs = false;

	for (const struct slot *slot = layout->slots; slot < layout->slots + layout->count;
	     slot++) {
		if (is_shown(slot) || slot->all_zero || slot->field->type == COLUMN_BAR)
			continue;
		if (slot->field->cost == NOT_A_COST)
			buf_printf(text, "%s%s", text->len ? ", " : "no room for ",
				   field_heading(slot->field));
		else
			costs = true;
	}
	if (costs)
		buf_put_string(text, text->len ? ", more costs" : "no room for more costs");
	if (text->len)
		buf_put_string(text, table->options.every_column ?
					     " (select fewer, or use --format csv)" :
					     " (see --columns)");
}

static void add_footer(struct table *table, struct buf *text)
{
	u64 omitted = table->row_count - table->printed_count;

	if (omitted)
		buf_printf(text, "and %s more", format_count((s64)omitted).text);
	else if (!table->row_count)
		escape_terminal(text, text_of(table->empty ? table->empty : "nothing to show"));
	add_paragraph(table, text);
	describe_summary(table, text);
	add_paragraph(table, text);
	if (table->layout && !table->options.brief) {
		describe_costs(table, text);
		add_paragraph(table, text);
		describe_hidden(table, text);
		add_paragraph(table, text);
	}
	vec_for_each(note, &table->notes) {
		if (table->options.brief && !note->is_warning)
			continue;
		buf_put_string(text, note->is_warning ? "warning: " : "note: ");
		escape_terminal(text, text_of(note->text));
		add_paragraph(table, text);
	}
}

static void text_end(struct table *table)
{
	const struct table_layout *layout = table->layout;
	struct buf text = { 0 };

	if (layout && layout->has_cost_panel) {
		end_line(table);
		print_heading(table, PANEL_COSTS);
		table_for_each_row(row, table)
			print_row(table, PANEL_COSTS, row);
	}
	add_footer(table, &text);
	buf_release(&text);
	if (layout && table->line.len)
		fputc('\n', table->options.out);
	table_flush_line(table);
}

const struct renderer text_renderer = {
	.name = "text",
	.lookahead = ROWS_MEASURED,
	.begin = text_begin,
	.row = text_row,
	.end = text_end,
};
