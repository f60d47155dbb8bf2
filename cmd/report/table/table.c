// SPDX-License-Identifier: MIT
/* Holds, sorts and limits rows on their way to a renderer. */
#include "report/table/render.h"

#include <stdarg.h>

#include "base/alloc.h"
#include "base/units.h"

/* With a limit, sorted rows are thinned out whenever there are this many too many. */
#define SURPLUS_ROWS 4096

static size_t cell_data_size(enum column_type type, const struct cell *cell, const void **data)
{
	switch (cell->known ? type : COLUMN_ID) {
	case COLUMN_TEXT:
		*data = cell->text.ptr;
		return cell->text.len;
	case COLUMN_NAMES:
	case COLUMN_STACK:
		*data = cell->names.ids;
		return cell->names.count * sizeof(str_id);
	case COLUMN_NUMBERS:
		*data = cell->numbers.values;
		return cell->numbers.count * sizeof(s64);
	case COLUMN_COSTS:
		*data = cell->costs;
		return sizeof(struct costs);
	case COLUMN_COST_CHANGES:
		*data = cell->costs;
		return 2 * sizeof(struct costs);
	default:
		return 0;
	}
}

static void cell_move_data(const struct trace *trace, enum column_type type, struct cell *cell,
			   void *data)
{
	switch (cell->known ? type : COLUMN_ID) {
	case COLUMN_TEXT:
		cell->text.ptr = data;
		break;
	case COLUMN_NAMES:
	case COLUMN_STACK:
		cell->names.ids = data;
		break;
	case COLUMN_NUMBERS:
		cell->numbers.values = data;
		break;
	case COLUMN_COST_CHANGES:
		costs_derive(trace, (struct costs *)data + 1);
		__attribute__((fallthrough));
	case COLUMN_COSTS:
		costs_derive(trace, data);
		cell->costs = data;
		break;
	default:
		break;
	}
}

static size_t aligned(size_t size)
{
	return (size + sizeof(u64) - 1) & ~(sizeof(u64) - 1);
}

static struct row *row_new(const struct trace *trace, const struct column *columns,
			   const struct cell *cells, size_t count)
{
	size_t head = sizeof(struct row) + count * sizeof(*cells), size = head;
	const void *data = NULL;
	struct row *row;
	char *to;

	for (size_t i = 0; i < count; i++)
		size += aligned(cell_data_size(columns[i].type, &cells[i], &data));
	row = xmalloc(size);
	*row = (struct row){ 0 };
	to = (char *)row + head;
	for (size_t i = 0; i < count; i++) {
		size = cell_data_size(columns[i].type, &cells[i], &data);
		if (size)
			memcpy(to, data, size);
		row->cells[i] = cells[i];
		cell_move_data(trace, columns[i].type, &row->cells[i], to);
		to += aligned(size);
	}
	return row;
}

static bool falls_by_default(enum column_type type)
{
	return type != COLUMN_TEXT && type != COLUMN_NAMES && type != COLUMN_STACK &&
	       type != COLUMN_ID && type != COLUMN_TIME && type != COLUMN_ADDRESS;
}

/* A view's own order may name costs that this trace lacks; the user's may not. */
static int add_sort_keys(struct table *table, const char *keys, bool strict)
{
	for (struct text rest = text_of(keys); rest.len;) {
		struct text name = text_trim(text_take_until(&rest, ','));
		bool rising = text_take_prefix(&name, "+");
		bool falling = !rising && text_take_prefix(&name, "-");
		struct error ignored;
		const struct table_field *field = fields_find(&table->fields, table->trace, name,
							      strict ? table->err : &ignored);

		if (field)
			vec_push(&table->keys,
				 (struct sort_column){
					 field,
					 falling || (!rising && falls_by_default(field->type)) });
		else if (strict)
			return error_prefix(table->err, "cannot sort %s", table->schema.name);
	}
	return 0;
}

static int choose_fields(struct table *table)
{
	for (struct text rest = text_of(table->options.columns); rest.len;) {
		struct text name = text_trim(text_take_until(&rest, ','));
		const struct table_field *field =
			fields_find(&table->fields, table->trace, name, table->err);

		if (!field)
			return error_code(table->err);
		vec_push(&table->chosen, field);
	}
	return 0;
}

static bool has_cost_columns(const struct table *table)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (column_has_costs(&table->schema.columns[i]))
			return true;
	}
	return false;
}

/* Which costs there are is not known until the trace has been read, so this waits for a row. */
static int prepare(struct table *table)
{
	if (table->prepared)
		return table->failure;
	table->prepared = true;
	if (has_cost_columns(table))
		cost_columns_add_derived(table->trace);
	fields_init(&table->fields, table->schema.columns, table->trace);
	table->failure = add_sort_keys(table, table->options.sort, true);
	if (!table->failure)
		table->failure = choose_fields(table);
	add_sort_keys(table, table->schema.order, false);
	return table->failure;
}

int table_open(const struct table_schema *schema, const struct table_options *options,
	       struct trace *trace, struct table **out, struct error *err)
{
	struct table *table = xnew(struct table);

	table->schema = *schema;
	table->options = *options;
	table->trace = trace;
	table->err = err;
	table->column_count = columns_count(schema->columns);
	if (!has_cost_columns(table) && prepare(table) < 0) {
		table_close(table);
		return error_code(err);
	}
	*out = table;
	return 0;
}

static int compare_siblings(const struct table *table, const struct row *a, const struct row *b)
{
	if (a->section != b->section)
		return compare(a->section, b->section);
	vec_for_each(key, &table->keys) {
		struct cell left = field_cell(key->field, a->cells);
		struct cell right = field_cell(key->field, b->cells);
		int order;

		if (left.known != right.known)
			return left.known ? -1 : 1;
		order = left.known ? field_compare(key->field, table->trace, left, right) : 0;
		if (order)
			return key->falling ? -order : order;
	}
	return compare(a->serial, b->serial);
}

static int compare_rows(const void *left, const void *right, void *table)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	int by_depth = compare(a->depth, b->depth);

	while (a->depth > b->depth)
		a = a->parent;
	while (b->depth > a->depth)
		b = b->parent;
	if (a == b)
		return by_depth;
	while (a->parent != b->parent) {
		a = a->parent;
		b = b->parent;
	}
	return compare_siblings(table, a, b);
}

static void drop_held_from(struct table *table, size_t count)
{
	while (table->held.count > count)
		free(table->held.items[--table->held.count]);
}

static void sort_held(struct table *table)
{
	if (table->keys.count && table->held.count)
		qsort_r(table->held.items, table->held.count, sizeof(struct row *), compare_rows,
			table);
	if (table->options.limit)
		drop_held_from(table, table->options.limit);
}

static void print_held(struct table *table)
{
	if (!table->begun)
		table->options.renderer->begin(table);
	table->begun = true;
	vec_for_each(row, &table->held) {
		table->options.renderer->row(table, *row);
		table->printed_count++;
	}
}

static void link_to_parent(struct table *table, struct row *row)
{
	row->depth = (u32)min(row->depth, table->ancestors.count);
	row->parent = row->depth ? table->ancestors.items[row->depth - 1] : NULL;
	table->ancestors.count = row->depth;
	vec_push(&table->ancestors, row);
}

static void add_row(struct table *table, const struct cell *cells, u32 depth, u32 section)
{
	u64 limit = table->options.limit;
	struct row *row;

	table->row_count++;
	if (prepare(table) < 0 || (!table->keys.count && limit && table->row_count > limit))
		return;
	row = row_new(table->trace, table->schema.columns, cells, table->column_count);
	row->serial = table->row_count;
	row->depth = depth;
	row->section = section;
	vec_push(&table->held, row);

	if (!table->keys.count) {
		if (table->begun || table->held.count > table->options.renderer->lookahead) {
			print_held(table);
			drop_held_from(table, 0);
		}
		return;
	}
	link_to_parent(table, row);
	if (!table->nested && limit && table->held.count / 2 > limit + SURPLUS_ROWS) {
		sort_held(table);
		table->ancestors.count = 0;
	}
}

void table_row(struct table *table, const struct cell *cells)
{
	add_row(table, cells, 0, 0);
}

void table_nested_row(struct table *table, const struct cell *cells, u32 depth, u32 section)
{
	table->nested = true;
	add_row(table, cells, depth, section);
}

void table_note(struct table *table, const char *format, ...)
{
	struct table_note note = { 0 };
	va_list args;

	va_start(args, format);
	if (vasprintf(&note.text, format, args) >= 0)
		vec_push(&table->notes, note);
	va_end(args);
}

void table_summary(struct table *table, const struct column *column, struct cell cell)
{
	if (column_has_costs(column))
		cost_columns_add_derived(table->trace);
	vec_push(&table->summaries,
		 (struct summary){ *column, row_new(table->trace, column, &cell, 1) });
}

struct cell lost_events_cell(const struct trace *trace)
{
	return cell_int_if(trace_knows_lost_events(trace), trace->summary.lost_events);
}

static void add_trace_notes(struct table *table)
{
	const struct trace *trace = table->trace;

	vec_for_each(note, &trace->notes)
		vec_push(&table->notes,
			 (struct table_note){ xstrdup(trace_string(trace, note->text)),
					      note->is_warning });
}

int table_end(struct table *table, const char *empty)
{
	if (prepare(table) < 0)
		return table->failure;
	table->empty = empty;
	table->complete = !table->begun;
	sort_held(table);
	print_held(table);
	add_trace_notes(table);
	table->options.renderer->end(table);
	return 0;
}

void table_flush_line(struct table *table)
{
	if (table->line.len)
		fwrite(table->line.data, 1, table->line.len, table->options.out);
	table->line.len = 0;
}

void table_close(struct table *table)
{
	if (!table)
		return;
	drop_held_from(table, 0);
	vec_for_each(summary, &table->summaries)
		free(summary->row);
	vec_for_each(note, &table->notes)
		free(note->text);
	vec_release(&table->held);
	vec_release(&table->ancestors);
	vec_release(&table->summaries);
	vec_release(&table->notes);
	vec_release(&table->keys);
	vec_release(&table->chosen);
	fields_release(&table->fields);
	buf_release(&table->line);
	free(table->layout);
	free(table);
}
