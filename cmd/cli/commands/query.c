// SPDX-License-Identifier: MIT
#include "cli/batch_options.h"
#include "cli/report_options.h"
#include "query/result.h"

static const char *format = "text", *output_path;
static struct batch_flags flags;
static struct model_options frames;

static const struct cli_option options[] = {
	{ "format", 0, OPTION_STRING, &format, "text|json|csv", "the default is text" },
	{ "output", 'o', OPTION_STRING, &output_path, "FILE", "write to FILE" },
	CLI_BATCH_OPTIONS(flags, ""),
	CLI_FRAME_OPTIONS(&frames),
	{ 0 },
};

static int print(sqlite3_stmt *query, FILE *out, struct error *err)
{
	if (!strcmp(format, "json"))
		return result_print_json(query, out, err);
	if (!strcmp(format, "csv"))
		return result_print_csv(query, out, err);
	return result_print_text(query, out, cli_width(out), err);
}

static int answer(const char *sql, struct batch *batch, struct error *err)
{
	struct output out = { 0 };
	sqlite3_stmt *query = NULL;
	sqlite3 *db;
	int ret = database_open("", &db, err);

	ret = ret ?: database_prepare(db, &batch->options.schema, sql, &query, err);
	ret = ret ?: cli_batch_check(batch, err);
	ret = ret ?: database_load(db, batch, err);
	ret = ret ?: output_open(&out, output_path, CLI_REPORT_MODE, err);
	ret = ret ?: print(query, out.file, err);
	ret = ret ?: output_commit(&out, err);
	output_discard(&out);
	sqlite3_finalize(query);
	sqlite3_close(db);
	return ret;
}

static int run_query(int argc, char **argv)
{
	struct error err = { 0 };
	struct batch batch;

	if (!argc)
		return cli_misuse("give a query, such as 'SELECT name, p99_ns FROM blocks'");
	if (cli_batch_prepare(&batch, argc - 1, argv + 1, &flags, &frames))
		return EXIT_MISUSE;
	return cli_batch_end(&batch, answer(argv[0], &batch, &err), &err);
}

static const struct command query_command = {
	.name = "query",
	.order = 55,
	.summary = "ask a question of many captures in SQL",
	.operands = "SQL [INPUT...]",
	.description =
		"Runs one SQLite query. Each view of \"report\" is a table, with its JSON keys as "
		"columns; \"causes\" has those of explain, and \"captures\" a row for each input. "
		"The column \"capture\" joins them. Inputs are never merged. One that is damaged is "
		"skipped, and the exit status is then 1. The default input is trace.tmk.",
	.example = "tracemark query 'SELECT name, max(p99_ns) FROM blocks GROUP BY name' *.tmk\n"
		   "tracemark query 'SELECT host, count(*) FROM captures GROUP BY host' *.tmk",
	.options = options,
	.run = run_query,
};
REGISTER(commands, query_command);
