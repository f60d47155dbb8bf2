// SPDX-License-Identifier: MIT
#include "cli/batch_options.h"

#include "cli/report_options.h"
#include "query/data_set.h"
#include "query/database.h"

static void report_input(const char *path, const struct batch_result *result)
{
	struct error err = result->err;

	if (result->status < 0) {
		error_prefix(&err, "skipped %s", path);
		cli_fail(&err);
	} else if (result->status == BATCH_ALREADY_THERE) {
		cli_say("%s is there already, as " CAPTURE_ID_FORMAT, path, result->digest);
	} else if (result->warning_count > 1) {
		cli_say("warning: %s: %s; and %zu more in captures.warnings", path,
			result->first_warning, result->warning_count - 1);
	} else if (result->warning_count) {
		cli_say("warning: %s: %s", path, result->first_warning);
	}
}

int cli_batch_prepare(struct batch *batch, int argc, char **argv, const struct batch_flags *flags,
		      const struct model_options *model)
{
	static const char *const default_paths[] = { DEFAULT_TRACE };

	*batch = (struct batch){
		.options = { .explain.model = *model,
			     .filters_path = flags->filters_path,
			     .keeps_truncated = flags->keeps_truncated },
		.paths = argc ? (const char *const *)argv : default_paths,
		.count = argc ? (size_t)argc : 1,
		.jobs = (size_t)flags->jobs,
		.report = report_input,
	};
	if (cli_parse_over(flags->over, &batch->options.explain))
		return EXIT_MISUSE;
	schema_init(&batch->options.schema);
	cli_inherit_privacy(batch->paths, batch->count);
	return EXIT_DONE;
}

int cli_batch_check(const struct batch *batch, struct error *err)
{
	if (schema_find(&batch->options.schema, "filters")->wanted && !batch->options.filters_path)
		return error_set(err, ERROR_MISUSE, "the filters table needs --filters FILE");
	return 0;
}

int cli_batch_end(struct batch *batch, int ret, const struct error *err)
{
	schema_release(&batch->options.schema);
	if (ret < 0)
		return cli_report_failed(err);
	if (!batch->skipped)
		return EXIT_DONE;
	cli_say("skipped %zu of %zu inputs", batch->skipped, batch->count);
	return EXIT_FAILED;
}

const char *cli_table_format(const char *format, const char *path)
{
	if (format)
		return text_is_one_of(text_of(format), "sqlite|tables") ? format : NULL;
	return text_is_one_of(text_of(strrchr(path, '.') ?: ""), ".sqlite|.db") ? "sqlite" : NULL;
}

const char *cli_batch_option_given(const struct batch_flags *flags)
{
	if (flags->over || flags->filters_path)
		return flags->over ? "--over" : "--filters";
	if (flags->jobs || flags->keeps_truncated)
		return flags->jobs ? "--jobs" : "--keep-truncated";
	return flags->tables.count ? "--table" : NULL;
}

static int choose_tables(struct rows_options *options, const string_list *names, struct error *err)
{
	vec_for_each(name, names) {
		struct sql_table *table = schema_find(&options->schema, *name);

		if (!table) {
			error_describe(err, ERROR_MISUSE, "there is no table \"%s\"", *name);
			return schema_hint(&options->schema, err);
		}
		table->wanted = true;
	}
	vec_for_each(table, &options->schema.tables)
		table->wanted |= !names->count &&
				 (options->filters_path || strcmp(table->name, "filters") != 0);
	return 0;
}

int cli_batch_convert(struct batch *batch, const string_list *tables, const char *format,
		      const char *path)
{
	struct error err = { 0 };
	int ret = choose_tables(&batch->options, tables, &err) ?: cli_batch_check(batch, &err);

	if (!ret && !strcmp(format, "sqlite"))
		ret = database_save(path, batch, &err);
	else if (!ret && !strcmp(path, "-"))
		ret = error_set(&err, ERROR_MISUSE,
				"tables go to a folder, not to standard output");
	else if (!ret)
		ret = data_set_add(path, batch, &err);
	return cli_batch_end(batch, ret, &err);
}
