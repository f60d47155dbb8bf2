// SPDX-License-Identifier: MIT
/*
 * A query's rows for people. A column of a table has one type, while SQLite's values each have
 * their own, so the rows wait in a temporary database until all have been seen.
 */
#include "query/result.h"

#include "base/alloc.h"
#include "report/table/render.h"

struct held_rows {
	sqlite3 *db;
	sqlite3_stmt *insert, *select;
	int count; /* of columns */
	u32 *types; /* for each column, a bit for each of SQLite's types that it holds */
};

static int held_open(struct held_rows *held, struct error *err)
{
	struct buf create = { 0 }, insert = { 0 };
	int ret = database_open("", &held->db, err);

	buf_put_string(&create, "BEGIN; CREATE TABLE held (c0");
	buf_put_string(&insert, "INSERT INTO held VALUES (?");
	for (int i = 1; i < held->count; i++) {
		buf_printf(&create, ", c%d", i);
		buf_put_string(&insert, ", ?");
	}
	buf_put_byte(&create, ')');
	buf_put_byte(&insert, ')');
	if (!ret && (sqlite3_exec(held->db, buf_string(&create), NULL, NULL, NULL) ||
		     sqlite3_prepare_v2(held->db, buf_string(&insert), -1, &held->insert, NULL) ||
		     sqlite3_prepare_v2(held->db, "SELECT * FROM held ORDER BY rowid", -1,
					&held->select, NULL)))
		ret = database_error(held->db, err);
	buf_release(&create);
	buf_release(&insert);
	return ret;
}

static int hold_rows(struct held_rows *held, sqlite3_stmt *query, struct error *err)
{
	while (sqlite3_step(query) == SQLITE_ROW) {
		for (int i = 0; i < held->count; i++) {
			held->types[i] |= BIT(sqlite3_column_type(query, i));
			if (sqlite3_bind_value(held->insert, i + 1, sqlite3_column_value(query, i)))
				return database_error(held->db, err);
		}
		if (sqlite3_step(held->insert) != SQLITE_DONE || sqlite3_reset(held->insert))
			return database_error(held->db, err);
	}
	return result_status(query, err);
}

static enum column_type type_of(sqlite3_stmt *query, int column, u32 types)
{
	struct text name = text_of(sqlite3_column_name(query, column));

	if (types & (BIT(SQLITE_TEXT) | BIT(SQLITE_BLOB)))
		return COLUMN_TEXT;
	if (result_is_declared(query, column, DECLARED_TIME))
		return COLUMN_TIME;
	if (text_take_suffix(&name, "_ns"))
		return COLUMN_DURATION;
	return types & BIT(SQLITE_FLOAT) ? COLUMN_REAL : COLUMN_ID;
}

static struct cell cell_of(sqlite3_stmt *row, int column, enum column_type type)
{
	if (sqlite3_column_type(row, column) == SQLITE_NULL)
		return CELL_UNKNOWN;
	if (type == COLUMN_TEXT)
		return cell_text(result_text(row, column));
	if (type == COLUMN_REAL)
		return cell_real(sqlite3_column_double(row, column));
	return cell_int(sqlite3_column_int64(row, column));
}

static int print_rows(struct held_rows *held, const struct column *columns,
		      const struct table_options *options, struct error *err)
{
	const struct table_schema schema = { "query", columns };
	struct cell *cells = xcalloc((size_t)held->count, sizeof(*cells));
	struct trace *trace = trace_new();
	struct table *table = NULL;
	int ret = table_open(&schema, options, trace, &table, err);

	while (!ret && sqlite3_step(held->select) == SQLITE_ROW) {
		for (int i = 0; i < held->count; i++)
			cells[i] = cell_of(held->select, i, columns[i].type);
		table_row(table, cells);
	}
	ret = ret ?: result_status(held->select, err) ?: table_end(table, "no rows");
	table_close(table);
	trace_free(trace);
	free(cells);
	return ret;
}

int result_print_text(sqlite3_stmt *query, FILE *out, int width, struct error *err)
{
	const struct table_options options = { &text_renderer, out, .width = width,
					       .every_column = true };
	int count = sqlite3_column_count(query);
	struct held_rows held = { .count = count, .types = xcalloc((size_t)count, sizeof(u32)) };
	struct column *columns = xcalloc((size_t)count + 1, sizeof(*columns));
	int ret = held_open(&held, err) ?: hold_rows(&held, query, err);

	for (int i = 0; i < count; i++) {
		const char *name = sqlite3_column_name(query, i);

		columns[i] = (struct column){ name, name, type_of(query, i, held.types[i]) };
	}
	ret = ret ?: print_rows(&held, columns, &options, err);
	sqlite3_finalize(held.insert);
	sqlite3_finalize(held.select);
	sqlite3_close(held.db);
	free(held.types);
	free(columns);
	return ret;
}
