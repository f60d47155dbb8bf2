// SPDX-License-Identifier: MIT
/* A query's rows for programs: JSON and CSV, in which each value keeps its own type. */
#include "query/result.h"

#include <yajl/yajl_tree.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "base/json.h"
#include "report/table/render.h"

static void flush_line(struct buf *line, FILE *out)
{
	fwrite(line->data, 1, line->len, out);
	line->len = 0;
}

/* A UNION can bring other values into a column that was declared to hold JSON. */
static bool is_list_or_object(struct text text)
{
	yajl_val value = strlen(text.ptr) == text.len ? yajl_tree_parse(text.ptr, NULL, 0) : NULL;
	bool result = YAJL_IS_ARRAY(value) || YAJL_IS_OBJECT(value);

	yajl_tree_free(value);
	return result;
}

/* As JSON and CSV both have it. Returns false, with nothing, for any other value. */
static bool put_number(struct buf *out, sqlite3_stmt *query, int column)
{
	int type = sqlite3_column_type(query, column);
	s64 integer = type == SQLITE_INTEGER ? sqlite3_column_int64(query, column) : 0;

	if (type == SQLITE_FLOAT)
		return render_scalar(out, COLUMN_REAL,
				     cell_real(sqlite3_column_double(query, column)));
	if (type != SQLITE_INTEGER)
		return false;
	if ((u64)integer <= 1 && result_is_declared(query, column, DECLARED_BOOL))
		return render_scalar(out, COLUMN_BOOL, cell_int(integer));
	buf_put_integer(out, integer);
	return true;
}

static void put_json_value(struct buf *out, sqlite3_stmt *query, int column)
{
	struct text text;

	if (put_number(out, query, column))
		return;
	text = result_text(query, column);
	if (text.ptr && result_is_declared(query, column, DECLARED_JSON) && is_list_or_object(text))
		json_raw(out, text);
	else
		json_text(out, text);
}

/* A join can repeat a name, and of equal keys a JSON parser keeps only one. */
static char *unique_key(sqlite3_stmt *query, int column)
{
	const char *name = sqlite3_column_name(query, column);
	int earlier = 0;

	for (int i = 0; i < column; i++)
		earlier += !strcmp(sqlite3_column_name(query, i), name);
	return earlier ? xasprintf("%s:%d", name, earlier) : xstrdup(name);
}

int result_print_json(sqlite3_stmt *query, FILE *out, struct error *err)
{
	int count = sqlite3_column_count(query);
	char **keys = xcalloc((size_t)count, sizeof(*keys));
	struct buf line = { 0 };
	int ret;

	for (int i = 0; i < count; i++)
		keys[i] = unique_key(query, i);
	buf_put_string(&line, "{\"view\": \"query\", \"rows\": [");
	for (const char *gap = "\n"; sqlite3_step(query) == SQLITE_ROW; gap = ",\n") {
		buf_printf(&line, "%s{", gap);
		for (int i = 0; i < count; i++)
			put_json_value(json_spaced_key(&line, " ", keys[i]), query, i);
		json_close(&line, '}');
		flush_line(&line, out);
	}
	ret = result_status(query, err);
	buf_put_string(&line, "\n]}\n");
	if (!ret)
		flush_line(&line, out);
	buf_release(&line);
	for (int i = 0; i < count; i++)
		free(keys[i]);
	free(keys);
	return ret;
}

int result_print_csv(sqlite3_stmt *query, FILE *out, struct error *err)
{
	int count = sqlite3_column_count(query);
	struct buf line = { 0 };

	for (int i = 0; i < count; i++) {
		escape_csv(&line, text_of(sqlite3_column_name(query, i)));
		buf_put_byte(&line, i + 1 < count ? ',' : '\n');
	}
	flush_line(&line, out);
	while (sqlite3_step(query) == SQLITE_ROW) {
		for (int i = 0; i < count; i++) {
			if (!put_number(&line, query, i) && result_text(query, i).ptr)
				escape_csv(&line, result_text(query, i));
			buf_put_byte(&line, i + 1 < count ? ',' : '\n');
		}
		flush_line(&line, out);
	}
	buf_release(&line);
	return result_status(query, err);
}
