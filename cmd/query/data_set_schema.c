// SPDX-License-Identifier: MIT
/* The types of a data set's columns, in the forms that Spark and DuckDB take as they are. */
#include "query/data_set.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/output.h"
#include "base/read_file.h"

#define SPARK_LIST(type) \
	"{\"type\": \"array\", \"elementType\": \"" type "\", \"containsNull\": true}"
#define SPARK_MAP(type)                                                              \
	"{\"type\": \"map\", \"keyType\": \"string\", \"valueType\": \"" type "\", " \
	"\"valueContainsNull\": true}"

static const struct {
	const char *spark, *duckdb;
} types[SQL_TYPE_COUNT] = {
	[SQL_TEXT] = { "\"string\"", "VARCHAR" },
	[SQL_INTEGER] = { "\"long\"", "BIGINT" },
	[SQL_TIME] = { "\"long\"", "BIGINT" },
	[SQL_REAL] = { "\"double\"", "DOUBLE" },
	[SQL_BOOL] = { "\"boolean\"", "BOOLEAN" },
	[SQL_TEXT_LIST] = { SPARK_LIST("string"), "VARCHAR[]" },
	[SQL_INTEGER_LIST] = { SPARK_LIST("long"), "BIGINT[]" },
	[SQL_TEXT_MAP] = { SPARK_MAP("string"), "MAP(VARCHAR, VARCHAR)" },
	[SQL_INTEGER_MAP] = { SPARK_MAP("long"), "MAP(VARCHAR, BIGINT)" },
	[SQL_JSON] = { "\"string\"", "JSON" },
};

static void put_spark_schema(struct buf *out, const struct sql_table *table)
{
	buf_put_string(out, "{\"type\": \"struct\", \"fields\": [");
	vec_for_each(column, &table->columns)
		buf_printf(
			out,
			"%s\n{\"name\": \"%s\", \"type\": %s, \"nullable\": true, \"metadata\": {}}",
			column == table->columns.items ? "" : ",", column->name,
			types[column->type].spark);
	buf_put_string(out, "\n]}\n");
}

static void put_duckdb_view(struct buf *out, const struct sql_table *table)
{
	buf_printf(out,
		   "CREATE OR REPLACE VIEW \"%s\" AS FROM read_ndjson('%s/*" DATA_SET_EXTENSION
		   "', columns = {",
		   table->name, table->name);
	vec_for_each(column, &table->columns)
		buf_printf(out, "%s\n  \"%s\": '%s'", column == table->columns.items ? "" : ",",
			   column->name, types[column->type].duckdb);
	buf_put_string(out, "\n});\n");
}

/* Leaves a file alone that has these contents already. */
static int update_file(const char *folder, const char *name, struct text contents,
		       struct error *err)
{
	char *path = xasprintf("%s/%s", folder, name);
	struct buf old = { 0 };
	struct output out;
	int ret = 0;

	if (!read_file(&old, "%s", path) || !text_equal(buf_text(&old), contents)) {
		ret = output_open(&out, path, 0666, err);
		if (!ret) {
			fwrite(contents.ptr, 1, contents.len, out.file);
			ret = output_commit(&out, err);
		}
	}
	buf_release(&old);
	free(path);
	return ret;
}

static int make_folder(const char *path, struct error *err)
{
	if (mkdir(path, 0777) < 0 && errno != EEXIST)
		return error_errno(err, "cannot make the folder %s", path);
	return 0;
}

static int describe_table(const char *root, const struct sql_table *table, struct error *err)
{
	char *folder = xasprintf("%s/%s", root, table->name);
	struct buf spark = { 0 }, duckdb = { 0 };
	int ret = make_folder(folder, err);

	/* Spark takes no file for data whose name starts with an underscore. */
	put_spark_schema(&spark, table);
	ret = ret ?: update_file(folder, "_schema.json", buf_text(&spark), err);
	put_duckdb_view(&duckdb, table);
	ret = ret ?: update_file(folder, "_duckdb.sql", buf_text(&duckdb), err);
	buf_release(&spark);
	buf_release(&duckdb);
	free(folder);
	return ret;
}

int data_set_describe(const char *folder, const struct schema *schema, struct error *err)
{
	int ret = make_folder(folder, err);

	vec_for_each(table, &schema->tables)
		if (!ret && table->wanted)
			ret = describe_table(folder, table, err);
	return ret;
}
