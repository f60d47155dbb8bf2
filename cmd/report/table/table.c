// SPDX-License-Identifier: MIT
/* Holds, sorts and limits rows on their way to a renderer. */
#include "report/table/render.h"

#include <stdarg.h>

#include "base/alloc.h"
#include "base/units.h"

/* Rows that are to be sorted go to a temporary file whenever they take this much. */
#define HELD_BYTES_MAX (4 << 20)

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

static int compare_by(const struct table *table, const struct sort_column *key,
		      const struct cell *a, const struct cell *b)
{
	struct cell left = field_cell(key->field, a), right = field_cell(key->field, b);
	int order;

	if (left.known != right.known)
		return left.known ? -1 : 1;
	order = left.known ? field_compare(key->field, table->trace, left, right) : 0;
	return key->falling ? -order : order;
}

static int compare_siblings(const void *context, const struct row *a, const struct row *b)
{
	const struct table *table = context;

	if (a->section != b->section)
		return compare(a->section, b->section);
	vec_for_each(key, &table->keys) {
		int order = compare_by(table, key, a->cells, b->cells);

		if (order)
			return order;
	}
	return compare(a->serial, b->serial);
}

static u64 parent_serial(const struct row *row)
{
	return row->parent ? row->parent->serial : 0;
}

/* Puts the children of each row side by side, and in order. */
static int compare_rows(const void *left, const void *right, void *table)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	if (a->parent != b->parent)
		return compare(parent_serial(a), parent_serial(b));
	return compare_siblings(table, a, b);
}

/* Where the children of parent start among rows in that order, if it has any. */
static size_t find_children(struct row *const *rows, size_t count, const struct row *parent)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (parent_serial(rows[middle]) < parent->serial)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* From that order to one in which each row is followed by all that is under it. */
static void nest_held(struct table *table)
{
	size_t count = table->held.count, placed = 0;
	struct row **rows = xmemdup(table->held.items, count * sizeof(*rows));
	VEC(size_t) pending = { 0 };

	vec_push(&pending, 0);
	while (pending.count) {
		size_t at = pending.items[--pending.count];
		size_t child = find_children(rows, count, rows[at]);

		table->held.items[placed++] = rows[at];
		if (at + 1 < count && rows[at + 1]->parent == rows[at]->parent)
			vec_push(&pending, at + 1);
		if (child < count && rows[child]->parent == rows[at])
			vec_push(&pending, child);
	}
	vec_release(&pending);
	free(rows);
}

static void drop_held_from(struct table *table, size_t count)
{
	while (table->held.count > count) {
		table->held_bytes -= vec_last(&table->held)->size;
		free(table->held.items[--table->held.count]);
	}
}

static void order_held(struct table *table)
{
	if (!table->keys.count || !table->held.count)
		return;
	qsort_r(table->held.items, table->held.count, sizeof(struct row *), compare_rows, table);
	if (table->nested)
		nest_held(table);
}

static void sort_held(struct table *table)
{
	order_held(table);
	if (table->options.limit)
		drop_held_from(table, table->options.limit);
}

/* In the middle of a tree. A row that is past the limit stays there, as does all under it. */
static void prune_held(struct table *table)
{
	size_t kept = 0;

	order_held(table);
	for (size_t i = 0; i < table->options.limit && kept < table->ancestors.count; i++)
		kept += table->held.items[i] == table->ancestors.items[kept];
	table->lost_ancestor |= kept < table->ancestors.count;
	table->ancestors.count = kept;
	drop_held_from(table, table->options.limit);
}

static void fail_in_file(struct table *table, int code)
{
	if (!code || table->failure)
		return;
	error_describe(table->err, code, "cannot sort rows in a temporary file: %s",
		       strerror(-code));
	table->failure = error_hint(table->err, "set TMPDIR to a directory with more room");
}

static void write_held(struct table *table)
{
	fail_in_file(table, row_file_add_run(table->file, table->held.items, table->held.count));
	drop_held_from(table, 0);
}

/* Before a row of depth 0, so that no row is parted from its parent. A limit may be enough. */
static void make_room(struct table *table)
{
	sort_held(table);
	table->ancestors.count = 0;
	table->last_in_limit = NULL;
	if (table->held_bytes < HELD_BYTES_MAX / 2) {
		if (table->held.count == table->options.limit)
			table->last_in_limit = vec_last(&table->held);
		return;
	}
	table->file = table->file ?: row_file_open(table->schema.columns, compare_siblings, table);
	table->lacks_file = !table->file;
	if (table->file)
		write_held(table);
}

const struct row *table_first_row(struct table *table)
{
	table->position = 0;
	if (table->file)
		return row_file_first(table->file);
	return table->held.count ? table->held.items[0] : NULL;
}

const struct row *table_next_row(struct table *table)
{
	if (++table->position == table->options.limit)
		return NULL;
	if (table->file)
		return row_file_next(table->file);
	return table->position < table->held.count ? table->held.items[table->position] : NULL;
}

static void print_held(struct table *table)
{
	if (!table->begun)
		table->options.renderer->begin(table);
	table->begun = true;
	table_for_each_row(row, table) {
		table->options.renderer->row(table, row);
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

/* Most rows of a long listing with a limit need not even be copied. A cost may be yet to derive. */
static bool is_past_limit(const struct table *table, const struct cell *cells)
{
	const struct sort_column *key = table->keys.items;

	return table->last_in_limit && !table->nested && key->field->cost == NOT_A_COST &&
	       compare_by(table, key, cells, table->last_in_limit->cells) > 0;
}

static void add_row(struct table *table, const struct cell *cells, u32 depth, u32 section)
{
	u64 limit = table->options.limit;
	struct row *row;

	table->row_count++;
	if (prepare(table) < 0 || (!table->keys.count && limit && table->row_count > limit))
		return;
	if (is_past_limit(table, cells)) {
		table->ancestors.count = 0;
		table->lost_ancestor = true;
		return;
	}
	if (table->held_bytes > HELD_BYTES_MAX && table->keys.count) {
		if (!depth && !table->lacks_file)
			make_room(table);
		else if (limit && table->held.count / 2 > limit)
			prune_held(table);
	}
	if (table->lost_ancestor && depth > table->ancestors.count)
		return;
	table->lost_ancestor = false;
	row = row_new(table->trace, table->schema.columns, cells, table->column_count);
	row->serial = table->row_count;
	row->depth = depth;
	row->section = section;
	vec_push(&table->held, row);
	table->held_bytes += row->size;

	if (!table->keys.count) {
		if (table->begun || table->held.count > table->options.renderer->lookahead) {
			print_held(table);
			drop_held_from(table, 0);
		}
		return;
	}
	link_to_parent(table, row);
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
	if (table->file)
		write_held(table);
	if (table->failure)
		return table->failure;
	print_held(table);
	add_trace_notes(table);
	table->options.renderer->end(table);
	if (table->file)
		fail_in_file(table, row_file_status(table->file));
	return table->failure;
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
	row_file_close(table->file);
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
