// SPDX-License-Identifier: MIT
#include "report/table/fields.h"

#include "base/alloc.h"
#include "base/buf.h"

size_t columns_count(const struct column *columns)
{
	size_t count = 0;

	while (columns[count].key || columns[count].title)
		count++;
	return count;
}

/* The costs of a column called "self_costs" are titled "self D1mr" and so on. */
static char *cost_title(const struct column *column, const char *cost)
{
	struct text title = text_of(column->title);
	const char *suffix = text_find(title, "costs");

	if (!title.ptr)
		return NULL;
	if (suffix)
		title = text_trim(text_before(title, suffix));
	return xasprintf("%.*s%s%s", TEXT_ARGS(title), title.len ? " " : "", cost);
}

static void add_cost_fields(field_list *fields, struct table_field field, const struct trace *trace)
{
	const struct column *column = field.column;

	field.type = column->type == COLUMN_COSTS ? COLUMN_COUNT : COLUMN_CHANGE;
	for (field.cost = 0; field.cost < (int)trace->cost_column_count; field.cost++) {
		const char *name = trace_string(trace, trace->cost_columns[field.cost].name);

		field.key = column->key ? xasprintf("%s.%s", column->key, name) : NULL;
		field.title = cost_title(column, name);
		vec_push(fields, field);
	}
}

void fields_init(field_list *fields, const struct column *columns, const struct trace *trace)
{
	for (size_t i = 0; i < columns_count(columns); i++) {
		const struct column *column = &columns[i];
		struct table_field field = { column, i, NOT_A_COST, column->type };

		if (column_has_costs(column)) {
			add_cost_fields(fields, field, trace);
			continue;
		}
		field.key = column->key ? xstrdup(column->key) : NULL;
		field.title = column->title ? xstrdup(column->title) : NULL;
		vec_push(fields, field);
	}
}

void fields_release(field_list *fields)
{
	vec_for_each(field, fields) {
		free(field->key);
		free(field->title);
	}
	vec_release(fields);
}

/* A key has no dot, which would need quoting in SQL and in jq: p99.9 is p999_ns. */
static bool equals_without_dot(struct text key, struct text name)
{
	if (text_take_suffix(&name, "p99.9") && !text_take_suffix(&key, "p999"))
		return false;
	return text_equal(key, name);
}

static bool has_short_name(const struct table_field *field, const struct trace *trace,
			   struct text name)
{
	struct text key = text_of(field->key);

	if (field->title && text_is(name, field->title))
		return true;
	if (field->cost == NOT_A_COST)
		return text_take_suffix(&key, "_ns") && equals_without_dot(key, name);
	if (text_is(name, field->column->key))
		return true;
	if (text_take_prefix(&name, "self_") && !text_take_prefix(&key, "self_"))
		return false;
	return text_equal(name, trace_text(trace, trace->cost_columns[field->cost].name));
}

static void describe_missing(const field_list *fields, struct text name, struct error *err)
{
	struct buf keys = { 0 };

	vec_for_each(field, fields) {
		/* The costs come again for each column of them, so once is enough. */
		if (field->key && (field->cost == NOT_A_COST || field->cost == 0 ||
				   strncmp(field->key, "self_", strlen("self_")) != 0))
			buf_put_listed(&keys, field->key);
	}
	error_describe(err, ERROR_MISUSE, "there is no column \"%.*s\"", TEXT_ARGS(name));
	error_hint(err, "the columns are %s", buf_string(&keys));
	buf_release(&keys);
}

const struct table_field *fields_find(const field_list *fields, const struct trace *trace,
				      struct text name, struct error *err)
{
	vec_for_each(field, fields) {
		if (field->key && text_is(name, field->key))
			return field;
	}
	vec_for_each(field, fields) {
		if (field->key && has_short_name(field, trace, name))
			return field;
	}
	describe_missing(fields, name, err);
	return NULL;
}

struct cell field_cell(const struct table_field *field, const struct cell *cells)
{
	struct cell cell = cells[field->index];
	const struct costs *costs;
	int cost = field->cost;

	if (cost == NOT_A_COST || !cell.known)
		return cell;
	costs = cell.costs;
	if (!(costs->known & BIT(cost)))
		return CELL_UNKNOWN;
	if (field->type == COLUMN_COUNT)
		return cell_int((s64)min(costs->value[cost], (u64)S64_MAX));
	if (!(costs[1].known & BIT(cost)))
		return CELL_UNKNOWN;
	return cell_change((double)costs[0].value[cost], (double)costs[1].value[cost]);
}

static int compare_names(const struct trace *trace, struct cell a, struct cell b)
{
	for (size_t i = 0; i < a.names.count && i < b.names.count; i++) {
		if (a.names.ids[i] != b.names.ids[i])
			return text_compare(trace_text(trace, a.names.ids[i]),
					    trace_text(trace, b.names.ids[i]));
	}
	return compare(a.names.count, b.names.count);
}

int field_compare(const struct table_field *field, const struct trace *trace, struct cell a,
		  struct cell b)
{
	switch (field->type) {
	case COLUMN_TEXT:
		return text_compare(a.text, b.text);
	case COLUMN_NAMES:
	case COLUMN_STACK:
		return compare_names(trace, a, b);
	case COLUMN_NUMBERS:
		return compare(a.numbers.values[0], b.numbers.values[0]);
	case COLUMN_ADDRESS:
		return compare((u64)a.integer, (u64)b.integer);
	case COLUMN_PERCENT:
	case COLUMN_REAL:
	case COLUMN_CHANGE:
		return compare(a.real, b.real);
	default:
		return compare(a.integer, b.integer);
	}
}
