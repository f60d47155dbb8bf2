// SPDX-License-Identifier: MIT
#include "query/schema.h"

#include "base/alloc.h"
#include "report/table/fields.h"

/* As query/rows.c writes them. */
static const struct sql_column capture_columns[] = {
	{ "path", SQL_TEXT },		{ "recorded_at", SQL_TEXT },
	{ "host", SQL_TEXT },		{ "cpu_model", SQL_TEXT },
	{ "build_id", SQL_TEXT },	{ "tags", SQL_TEXT_MAP },
	{ "format", SQL_TEXT },		{ "command", SQL_TEXT },
	{ "kernel", SQL_TEXT },		{ "first_ns", SQL_TIME },
	{ "last_ns", SQL_TIME },	{ "events", SQL_INTEGER },
	{ "lost_events", SQL_INTEGER }, { "truncated", SQL_BOOL },
	{ "warnings", SQL_TEXT_LIST },	{ 0 },
};

/* Those of the frame, and then the keys of cause_put_json(). */
static const struct sql_column cause_columns[] = {
	{ "frame", SQL_INTEGER },
	{ "frame_set", SQL_TEXT },
	{ "frame_start_ns", SQL_TIME },
	{ "frame_duration_ns", SQL_INTEGER },
	{ "frame_median_ns", SQL_INTEGER },
	{ "is_main", SQL_BOOL },
	{ "kind", SQL_TEXT },
	{ "thread", SQL_TEXT },
	{ "tid", SQL_INTEGER },
	{ "block", SQL_TEXT },
	{ "time_ns", SQL_INTEGER },
	{ "other_thread", SQL_TEXT },
	{ "other_tid", SQL_INTEGER },
	{ "other_block", SQL_TEXT },
	{ "ring", SQL_TEXT },
	{ "job_ns", SQL_INTEGER },
	{ "submitted_in", SQL_TEXT },
	{ "lock", SQL_TEXT },
	{ "holder", SQL_TEXT },
	{ "holder_tid", SQL_INTEGER },
	{ "holder_block", SQL_TEXT },
	{ "other_pid", SQL_INTEGER },
	{ "reason", SQL_TEXT },
	{ "text", SQL_TEXT },
	{ "function", SQL_TEXT },
	{ "file", SQL_TEXT },
	{ "line", SQL_INTEGER },
	{ "syscall", SQL_TEXT },
	{ "interrupt", SQL_TEXT },
	{ "stack", SQL_TEXT_LIST },
	{ "typical_ns", SQL_INTEGER },
	{ "excess_ns", SQL_INTEGER },
	{ "waits", SQL_INTEGER },
	{ "block_count", SQL_INTEGER },
	{ "inside", SQL_TEXT },
	{ "is_pacing", SQL_BOOL },
	{ "cpu", SQL_INTEGER },
	{ "khz", SQL_INTEGER },
	{ "typical_cpu", SQL_INTEGER },
	{ "typical_khz", SQL_INTEGER },
	{ "higher_costs", SQL_JSON },
	{ "queued_count", SQL_INTEGER },
	{ "queued_behind", SQL_INTEGER },
	{ "chain", SQL_JSON },
	{ "sentences", SQL_TEXT_LIST },
	{ 0 },
};

static enum sql_type sql_type_of(enum column_type type)
{
	switch (type) {
	case COLUMN_TEXT:
	case COLUMN_ADDRESS:
		return SQL_TEXT;
	case COLUMN_TIME:
		return SQL_TIME;
	case COLUMN_BOOL:
		return SQL_BOOL;
	case COLUMN_PERCENT:
	case COLUMN_REAL:
	case COLUMN_CHANGE:
		return SQL_REAL;
	case COLUMN_NAMES:
	case COLUMN_STACK:
		return SQL_TEXT_LIST;
	case COLUMN_NUMBERS:
		return SQL_INTEGER_LIST;
	case COLUMN_COSTS:
		return SQL_INTEGER_MAP;
	case COLUMN_COST_CHANGES:
		return SQL_JSON;
	default:
		return SQL_INTEGER;
	}
}

static struct sql_table *add_table(struct schema *schema, const char *name,
				   const struct sql_column *columns)
{
	struct sql_table table = { .name = xstrdup(name) };

	for (char *dash = table.name; (dash = strchr(dash, '-'));)
		*dash = '_';
	vec_push(&table.columns, (struct sql_column){ "capture", SQL_TEXT });
	while (columns && columns->name)
		vec_push(&table.columns, *columns++);
	vec_push(&schema->tables, table);
	return &vec_last(&schema->tables);
}

static void add_view(struct schema *schema, const struct view *view)
{
	struct sql_table *table = add_table(schema, view->name, NULL);

	table->view = view;
	for (size_t i = 0; i < columns_count(view->columns); i++) {
		const struct column *column = &view->columns[i];

		if (column->key)
			vec_push(&table->columns,
				 (struct sql_column){ column->key, sql_type_of(column->type) });
	}
}

void schema_init(struct schema *schema)
{
	*schema = (struct schema){ 0 };
	add_table(schema, "captures", capture_columns)->wanted = true;
	add_table(schema, "causes", cause_columns);
	registry_for_each(view, views)
		add_view(schema, *view);
}

void schema_release(struct schema *schema)
{
	vec_for_each(table, &schema->tables) {
		free(table->name);
		vec_release(&table->columns);
	}
	vec_release(&schema->tables);
}

struct sql_table *schema_find(const struct schema *schema, const char *name)
{
	vec_for_each(table, &schema->tables)
		if (!strcmp(table->name, name))
			return table;
	return NULL;
}

int schema_hint(const struct schema *schema, struct error *err)
{
	struct buf names = { 0 };

	vec_for_each(table, &schema->tables)
		buf_put_listed(&names, table->name);
	error_hint(err, "the tables are %s", buf_string(&names));
	buf_release(&names);
	return error_code(err);
}
