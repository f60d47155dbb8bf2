// SPDX-License-Identifier: MIT
#include "query/database.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/output.h"

struct database_loader {
	struct batch_target target;
	sqlite3 *db;
	VEC(sqlite3_stmt *) inserts; /* by table; NULL unless it is wanted */
	struct map copies; /* how many inputs had each digest, as a size_t */
};

struct spool_sink {
	struct row_sink sink;
	FILE *spool;
};

static const char *const declared_types[SQL_TYPE_COUNT] = {
	[SQL_TEXT] = "TEXT",
	[SQL_INTEGER] = "INTEGER",
	[SQL_TIME] = DECLARED_TIME,
	[SQL_REAL] = "REAL",
	[SQL_BOOL] = DECLARED_BOOL,
	[SQL_TEXT_LIST] = DECLARED_JSON,
	[SQL_INTEGER_LIST] = DECLARED_JSON,
	[SQL_TEXT_MAP] = DECLARED_JSON,
	[SQL_INTEGER_MAP] = DECLARED_JSON,
	[SQL_JSON] = DECLARED_JSON,
};

int database_error(sqlite3 *db, struct error *err)
{
	return error_set(err, -EIO, "SQLite: %s", sqlite3_errmsg(db));
}

static int execute(sqlite3 *db, const char *sql, struct error *err)
{
	return sqlite3_exec(db, sql, NULL, NULL, NULL) ? database_error(db, err) : 0;
}

int database_open(const char *path, sqlite3 **out, struct error *err)
{
	if (sqlite3_open(path, out))
		return database_error(*out, err);
	return execute(*out, "PRAGMA journal_mode = OFF", err);
}

static int create_table(sqlite3 *db, const struct sql_table *table, struct error *err)
{
	struct buf sql = { 0 };
	int ret;

	buf_printf(&sql, "CREATE TABLE \"%s\" (", table->name);
	vec_for_each(column, &table->columns)
		buf_printf(&sql, "%s\"%s\" %s", column == table->columns.items ? "" : ", ",
			   column->name, declared_types[column->type]);
	buf_put_byte(&sql, ')');
	ret = execute(db, buf_string(&sql), err);
	buf_release(&sql);
	return ret;
}

/* An empty text compiles, to no statement. */
static bool compiles_to_statement(sqlite3 *db, const char *sql, bool on_error)
{
	sqlite3_stmt *statement;
	bool result = sqlite3_prepare_v2(db, sql, -1, &statement, NULL) ? on_error : !!statement;

	sqlite3_finalize(statement);
	return result;
}

/*
 * A query names the tables without which it does not compile. SQLite's authorizer cannot tell:
 * it is not asked about a table that only a USING clause reads.
 */
static int find_named_tables(sqlite3 *db, struct schema *schema, const char *sql, struct error *err)
{
	int ret = 0;

	for (size_t i = 0; i < schema->tables.count && !ret; i++) {
		struct sql_table *table = &schema->tables.items[i];
		char *drop = xasprintf("DROP TABLE \"%s\"", table->name);

		ret = execute(db, drop, err);
		table->wanted |= !compiles_to_statement(db, sql, false);
		ret = ret ?: create_table(db, table, err);
		free(drop);
	}
	return ret;
}

static int refuse_query(sqlite3 *db, const struct schema *schema, struct error *err)
{
	error_describe(err, ERROR_MISUSE, "in the query: %s", sqlite3_errmsg(db));
	if (strstr(err->message, "no such table"))
		return schema_hint(schema, err);
	if (strstr(err->message, "no such column"))
		return error_hint(
			err,
			"the query \"PRAGMA table_info(TABLE)\" lists the columns; text takes 'single quotes'");
	return error_code(err);
}

int database_prepare(sqlite3 *db, struct schema *schema, const char *sql, sqlite3_stmt **out,
		     struct error *err)
{
	const char *rest;

	vec_for_each(table, &schema->tables)
		if (create_table(db, table, err) < 0)
			return error_code(err);
	/* Or a misspelt "column" would be taken for a string. */
	sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	if (sqlite3_prepare_v2(db, sql, -1, out, &rest))
		return refuse_query(db, schema, err);
	if (!*out || !sqlite3_stmt_readonly(*out) || !sqlite3_column_count(*out) ||
	    compiles_to_statement(db, rest, true))
		return error_set(err, ERROR_MISUSE,
				 "the query must be one statement that only reads, such as SELECT");
	if (sqlite3_bind_parameter_count(*out))
		return error_set(err, ERROR_MISUSE, "in the query: the parameter %s has no value",
				 sqlite3_bind_parameter_name(*out, 1) ?: "?");
	return find_named_tables(db, schema, sql, err);
}

/* A line of the spool is the table's place, and then the row. */
static void spool_row(struct row_sink *sink, size_t table, struct text json)
{
	FILE *spool = container_of(sink, struct spool_sink, sink)->spool;

	fprintf(spool, "%zu", table);
	fwrite(json.ptr, 1, json.len, spool);
}

static int spool_rows(struct batch_target *target, struct row_source *source, FILE *spool)
{
	struct spool_sink sink = { { spool_row }, spool };

	return row_source_read(source, &sink.sink);
}

static int insert_row(struct database_loader *loader, const char *id, struct text line,
		      struct error *err)
{
	sqlite3_stmt *insert;
	u64 table;

	if (!text_take_u64(&line, &table) || table >= loader->inserts.count)
		return error_set(err, -EIO, "a temporary file of rows is damaged");
	insert = loader->inserts.items[table];
	if (sqlite3_bind_text(insert, 1, id, -1, SQLITE_STATIC) ||
	    sqlite3_bind_text64(insert, 2, line.ptr, line.len, SQLITE_STATIC, SQLITE_UTF8) ||
	    sqlite3_step(insert) != SQLITE_DONE || sqlite3_reset(insert))
		return database_error(loader->db, err);
	return 0;
}

/* Each input is a capture of its own, so a copy of an earlier one gets a number after its id. */
static int insert_rows(struct batch_target *target, u64 digest, FILE *spool, struct error *err)
{
	struct database_loader *loader = container_of(target, struct database_loader, target);
	size_t *copies = map_get_or_new(&loader->copies, digest, 0, sizeof(*copies));
	char *id = ++*copies > 1 ? xasprintf(CAPTURE_ID_FORMAT "-%zu", digest, *copies) :
				   xasprintf(CAPTURE_ID_FORMAT, digest);
	size_t capacity = 0;
	char *line = NULL;
	ssize_t len;
	int ret = 0;

	while (!ret && (len = getline(&line, &capacity, spool)) > 0)
		ret = insert_row(loader, id, (struct text){ line, (size_t)len }, err);
	if (!ret && !feof(spool))
		ret = error_errno(err, "cannot read a temporary file of rows");
	free(line);
	free(id);
	return ret;
}

static int prepare_insert(sqlite3 *db, const struct sql_table *table, sqlite3_stmt **out,
			  struct error *err)
{
	struct buf sql = { 0 };
	int failed;

	buf_printf(&sql, "INSERT INTO \"%s\" VALUES (?1", table->name);
	for (size_t i = 1; i < table->columns.count; i++)
		buf_printf(&sql, ", json_extract(?2, '$.%s')", table->columns.items[i].name);
	buf_put_byte(&sql, ')');
	failed = sqlite3_prepare_v2(db, buf_string(&sql), -1, out, NULL);
	buf_release(&sql);
	return failed ? database_error(db, err) : 0;
}

int database_load(sqlite3 *db, struct batch *batch, struct error *err)
{
	struct database_loader loader = { { spool_rows, insert_rows }, db };
	int ret = execute(db, "BEGIN; CREATE UNIQUE INDEX capture_ids ON captures (capture)", err);

	vec_for_each(table, &batch->options.schema.tables) {
		vec_push(&loader.inserts, NULL);
		if (!ret && table->wanted)
			ret = prepare_insert(db, table, &vec_last(&loader.inserts), err);
	}
	ret = ret ?: batch_run(batch, &loader.target, err);
	vec_for_each(insert, &loader.inserts)
		sqlite3_finalize(*insert);
	vec_release(&loader.inserts);
	map_release(&loader.copies, free);
	return ret ?: execute(db, "COMMIT", err);
}

static int fill_file(const char *path, struct batch *batch, struct error *err)
{
	sqlite3 *db;
	int ret = database_open(path, &db, err);

	vec_for_each(table, &batch->options.schema.tables)
		if (!ret && table->wanted)
			ret = create_table(db, table, err);
	ret = ret ?: database_load(db, batch, err);
	sqlite3_close(db);
	return ret;
}

/* A database among the inputs would be skipped as unreadable, and then replaced. */
static int check_not_an_input(const char *path, const struct batch *batch, struct error *err)
{
	struct stat output, input;

	if (stat(path, &output) < 0)
		return 0;
	for (size_t i = 0; i < batch->count; i++) {
		if (stat(batch->paths[i], &input) < 0 || input.st_dev != output.st_dev ||
		    input.st_ino != output.st_ino)
			continue;
		error_describe(err, ERROR_MISUSE, "%s is both an input and the output", path);
		return error_hint(err,
				  "a database is written anew; --to tables adds to a data set");
	}
	return 0;
}

int database_save(const char *path, struct batch *batch, struct error *err)
{
	struct output out = { 0 };
	int ret = check_not_an_input(path, batch, err) ?: output_open(&out, path, 0666, err);

	if (ret < 0)
		return ret;
	if (!out.temporary)
		ret = error_set(err, ERROR_MISUSE, "a database needs a regular file, not %s",
				out.name);
	else if (fill_file(out.temporary, batch, err) < 0)
		ret = error_prefix(err, "cannot write %s", path);
	else
		ret = output_commit(&out, err);
	output_discard(&out);
	return ret;
}
