// SPDX-License-Identifier: MIT
#include "report/table/layout.h"

#include <math.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "base/units.h"
#include "report/table/terminal.h"

/* Without a terminal no text is cut, but a line should still be readable. */
#define WIDTH_WITHOUT_TERMINAL 132
#define TEXT_WIDTH_UNCUT 48 /* there, longer text pushes the rest of its row along */
#define TEXT_WIDTH_MIN 6
#define BAR_WIDTH 40

/* Columns that may be dropped go before text gets less of the width than this. */
#define TEXT_PERCENT 30
#define NESTED_TEXT_PERCENT 55

#define PRIORITY_STEP 16 /* of a column's drop_priority, leaving room to rank its costs */
#define PRIORITY_ALL_ZERO (1 << 16)
#define DROP_IF_ZERO 2 /* from here on, a column of zeroes is left out even if there is room */

static void format_time(struct buf *out, s64 ns)
{
	struct formatted seconds = format_timestamp(ns);

	buf_put(out, seconds.text, strlen(seconds.text) - 3); /* to the microsecond */
}

static void format_list(struct buf *out, const struct trace *trace, enum column_type type,
			struct cell cell)
{
	size_t count = type == COLUMN_NAMES ? cell.names.count : cell.numbers.count;

	for (size_t i = 0; i < count; i++) {
		if (type == COLUMN_NAMES) {
			buf_put_string(out, i ? "; " : "");
			escape_terminal(out, trace_text(trace, cell.names.ids[i]));
		} else if (cell.numbers.values[i] == TIME_UNKNOWN) {
			buf_put_string(out, i ? ", -" : "-");
		} else {
			buf_printf(out, "%s%lld", i ? ", " : "", cell.numbers.values[i]);
		}
	}
}

/* Four significant digits, or more if they all come before the point. */
static void format_real(struct buf *out, double value)
{
	if (fabs(value) >= 1e3 && fabs(value) < 1e18)
		buf_put_string(out, format_count(llround(value)).text);
	else
		buf_printf(out, "%.4g", value);
}

void format_cell(struct buf *out, const struct trace *trace, enum column_type type,
		 struct cell cell)
{
	if (!cell.known) {
		buf_put_string(out, type == COLUMN_BAR ? "" : "-");
		return;
	}
	switch (type) {
	case COLUMN_TEXT:
		escape_terminal(out, cell.text);
		break;
	case COLUMN_ID:
		buf_put_integer(out, cell.integer);
		break;
	case COLUMN_COUNT:
		buf_put_string(out, format_count(cell.integer).text);
		break;
	case COLUMN_DURATION:
		buf_put_string(out, cell.integer ? format_duration(cell.integer).text : "0");
		break;
	case COLUMN_TIME:
		format_time(out, cell.integer);
		break;
	case COLUMN_BYTES:
		buf_put_string(out, format_bytes(cell.integer).text);
		break;
	case COLUMN_ADDRESS:
		buf_printf(out, "0x%llx", (u64)cell.integer);
		break;
	case COLUMN_BOOL:
		buf_put_string(out, cell.integer ? "yes" : "no");
		break;
	case COLUMN_PERCENT:
		buf_printf(out, "%.1f%%", cell.real);
		break;
	case COLUMN_CHANGE:
		buf_printf(out, cell.real ? "%+.1f%%" : "%.0f%%", cell.real);
		break;
	case COLUMN_REAL:
		format_real(out, cell.real);
		break;
	case COLUMN_NAMES:
	case COLUMN_NUMBERS:
		format_list(out, trace, type, cell);
		break;
	default:
		break;
	}
}

/* The costs that say most about a block come first when there is no room for all. */
static int cost_rank(const struct trace *trace, int cost)
{
	static const char *const best[] = {
		"D1mr", "D1m", "CEst", "Ir", "LLm", "L2m", "L1m", "Bm"
	};
	struct text name = trace_text(trace, trace->cost_columns[cost].name);
	size_t rank = 0;

	while (rank < ARRAY_SIZE(best) && !text_is(name, best[rank]))
		rank++;
	return (int)rank;
}

static int field_priority(const struct table *table, const struct table_field *field)
{
	int priority = field->column->drop_priority * PRIORITY_STEP;

	if (table->chosen.count ||
	    (table->options.sort && table->keys.count && table->keys.items[0].field == field))
		return 0;
	if (field->cost != NOT_A_COST)
		priority += 1 + cost_rank(table->trace, field->cost);
	return priority;
}

static bool is_amount(enum column_type type)
{
	return type == COLUMN_COUNT || type == COLUMN_DURATION || type == COLUMN_BYTES;
}

static void add_slot(struct table_layout *layout, const struct table *table,
		     const struct table_field *field)
{
	struct slot slot = { .field = field, .priority = field_priority(table, field) };

	if (field->type == COLUMN_STACK)
		return;
	slot.all_zero = table->complete && is_amount(field->type);
	layout->slots[layout->count++] = slot;
}

static void measure_cell(const struct table *table, struct slot *slot, const struct row *row,
			 struct buf *text)
{
	struct cell cell = field_cell(slot->field, row->cells);
	int width;

	text->len = 0;
	format_cell(text, table->trace, slot->field->type, cell);
	width = terminal_width(buf_text(text));
	slot->natural_width = max(slot->natural_width, width);
	slot->indented_width = max(slot->indented_width, width + (int)row->depth * INDENT_STEP);
	slot->all_zero = slot->all_zero && !(cell.known && cell.integer);
	slot->has_value |= cell.known;
	if (cell.known && slot->field->type == COLUMN_BAR)
		slot->longest_bar = fmax(slot->longest_bar, fmax(cell.bar.length, cell.bar.behind));
}

/* In one pass, since the rows may be in a file. */
static void measure_rows(struct table_layout *layout, struct table *table)
{
	struct buf text = { 0 };

	table_for_each_row(row, table)
		for (size_t i = 0; i < layout->count; i++)
			measure_cell(table, &layout->slots[i], row, &text);
	buf_release(&text);
}

static int heading_width(const struct table_field *field)
{
	struct buf text = { 0 };
	int width;

	escape_terminal(&text, text_of(field_heading(field)));
	width = field->type == COLUMN_BAR ? BAR_WIDTH : terminal_width(buf_text(&text));
	buf_release(&text);
	return width;
}

static bool is_worth_showing(const struct table *table, const struct slot *slot)
{
	bool may_appear = !table->complete && !slot->priority;

	if (!slot->has_value && !may_appear && !table->chosen.count && !table->options.every_column)
		return false;
	return !slot->all_zero || slot->priority < DROP_IF_ZERO * PRIORITY_STEP;
}

static void keep_useful_slots(struct table_layout *layout, const struct table *table)
{
	size_t count = layout->count;
	bool has_text = false;

	layout->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct slot slot = layout->slots[i];
		int heading = heading_width(slot.field);

		if (!is_worth_showing(table, &slot))
			continue;
		slot.indented = slot.field->type == COLUMN_TEXT && !has_text;
		has_text |= slot.indented;
		slot.natural_width =
			max(heading, slot.indented ? slot.indented_width : slot.natural_width);
		/* Rows that are still to come may need more. */
		if (!table->complete && !is_left_aligned(slot.field->type))
			slot.natural_width++;
		if (slot.all_zero && slot.priority)
			slot.priority += PRIORITY_ALL_ZERO;
		layout->slots[layout->count++] = slot;
	}
}

/* The width of the panel if no text is wider than text_width; the slots are set to match. */
static int set_widths(struct table_layout *layout, enum panel panel, int text_width)
{
	int total = -COLUMN_GAP;

	for (struct slot *slot = layout->slots; slot < layout->slots + layout->count; slot++) {
		if (!slot->width[panel])
			continue;
		slot->width[panel] = max(slot->natural_width, 1);
		if (is_left_aligned(slot->field->type))
			slot->width[panel] = min(slot->width[panel], text_width);
		total += slot->width[panel] + COLUMN_GAP;
	}
	return total;
}

/* Hides the slot that matters least, unless its priority is below least_priority. */
static bool hide_one(struct table_layout *layout, enum panel panel, int least_priority)
{
	struct slot *victim = NULL;
	size_t shown = 0;

	for (struct slot *slot = layout->slots; slot < layout->slots + layout->count; slot++) {
		if (!slot->width[panel])
			continue;
		shown++;
		if (!victim || slot->priority >= victim->priority)
			victim = slot;
	}
	if (shown < 2 || victim->priority < least_priority)
		return false;
	victim->width[panel] = 0;
	return true;
}

static int room_for(const struct table *table)
{
	return table->options.width ? table->options.width : WIDTH_WITHOUT_TERMINAL;
}

static bool is_crowded(struct table_layout *layout, enum panel panel, const struct table *table)
{
	int percent = table->nested ? NESTED_TEXT_PERCENT : TEXT_PERCENT;
	int room = room_for(table);

	return set_widths(layout, panel, max(room * percent / 100, TEXT_WIDTH_MIN)) > room;
}

static void fit(struct table_layout *layout, enum panel panel, const struct table *table)
{
	int room = room_for(table), text_width = max(room, TEXT_WIDTH_MIN);
	int narrowest = table->options.width ? TEXT_WIDTH_MIN : TEXT_WIDTH_UNCUT;

	while (is_crowded(layout, panel, table) && hide_one(layout, panel, 1))
		;
	while (table->options.width && set_widths(layout, panel, narrowest) > room &&
	       hide_one(layout, panel, 0))
		;
	while (set_widths(layout, panel, text_width) > room && text_width > narrowest)
		text_width--;
}

/* Text that streams may get longer than any so far, so the last such column takes what is left. */
static void widen_last_text(struct table_layout *layout, int terminal)
{
	struct slot *last = NULL;
	int left = terminal + COLUMN_GAP;

	for (struct slot *slot = layout->slots; slot < layout->slots + layout->count; slot++) {
		if (!slot->width[PANEL_MAIN])
			continue;
		left -= slot->width[PANEL_MAIN] + COLUMN_GAP;
		last = slot;
	}
	if (last && left > 0 && last->field->type == COLUMN_TEXT)
		last->width[PANEL_MAIN] += left;
}

static bool wants_cost_panel(struct table_layout *layout, const struct table *table)
{
	bool has_costs = false, has_times = false;

	for (size_t i = 0; i < layout->count; i++) {
		has_costs |= layout->slots[i].field->cost != NOT_A_COST;
		has_times |= layout->slots[i].field->type == COLUMN_DURATION;
	}
	return has_costs && has_times && table->complete && !table->chosen.count &&
	       !table->options.brief && is_crowded(layout, PANEL_MAIN, table);
}

/* The first column and the first text say which row is which, so both panels have them. */
static void split_off_costs(struct table_layout *layout)
{
	for (size_t i = 0; i < layout->count; i++) {
		struct slot *slot = &layout->slots[i];
		bool is_cost = slot->field->cost != NOT_A_COST;

		slot->width[PANEL_MAIN] = !is_cost;
		slot->width[PANEL_COSTS] = is_cost || i == 0 || slot->indented;
	}
	layout->has_cost_panel = true;
}

struct table_layout *layout_new(struct table *table)
{
	size_t most = table->fields.count + table->chosen.count;
	struct table_layout *layout = xcalloc(1, sizeof(*layout) + most * sizeof(struct slot));

	vec_for_each(field, &table->chosen)
		add_slot(layout, table, *field);
	vec_for_each(field, &table->fields) {
		bool sorted_by = table->options.sort && table->keys.count &&
				 table->keys.items[0].field == field && field->type != COLUMN_TEXT;

		if (!table->chosen.count && (field->title || sorted_by))
			add_slot(layout, table, field);
	}
	measure_rows(layout, table);
	keep_useful_slots(layout, table);
	for (size_t i = 0; i < layout->count; i++)
		layout->slots[i].width[PANEL_MAIN] = 1;
	if (wants_cost_panel(layout, table)) {
		split_off_costs(layout);
		fit(layout, PANEL_COSTS, table);
	}
	fit(layout, PANEL_MAIN, table);
	if (!table->complete)
		widen_last_text(layout, table->options.width);
	return layout;
}
