/* SPDX-License-Identifier: MIT */
/* What query and "convert --to sqlite|tables" have in common. */
#ifndef CLI_BATCH_OPTIONS_H
#define CLI_BATCH_OPTIONS_H

#include "cli/command.h"
#include "query/batch.h"

struct batch_flags {
	const char *over, *filters_path;
	s64 jobs;
	bool keeps_truncated;
	string_list tables; /* convert */
};

/* clang-format off */
#define CLI_BATCH_OPTIONS(flags, prefix)                                                            \
	{ "over", 0, OPTION_STRING, &(flags).over, "LIMIT",                                         \
	  prefix "list the causes of frames over a time or a percentile, as explain does" },        \
	{ "filters", 0, OPTION_STRING, &(flags).filters_path, "FILE",                               \
	  prefix "the filter file for the filters table" },                                         \
	{ "jobs", 'j', OPTION_NUMBER, &(flags).jobs, "N",                                           \
	  prefix "read N files at a time; by default one for each CPU, up to 4" },                  \
	{ "keep-truncated", 0, OPTION_FLAG, &(flags).keeps_truncated, NULL,                         \
	  prefix "take what can be read of a damaged file, and do not skip it" }
/* clang-format on */

/*
 * Fills in a batch for the operands, or for trace.tmk if there are none.
 * Prints any failure, and returns an exit status.
 */
int cli_batch_prepare(struct batch *batch, int argc, char **argv, const struct batch_flags *flags,
		      const struct model_options *model);

/* Whether the wanted tables can be filled. Returns 0 or -errno. */
int cli_batch_check(const struct batch *batch, struct error *err);

/* Releases the batch, and gives the exit status of work on it that returned ret. */
int cli_batch_end(struct batch *batch, int ret, const struct error *err);

/* "sqlite" or "tables" if --to, or else the output's name, says so; or NULL. */
const char *cli_table_format(const char *format, const char *path);

/* The first of these flags that was given, or NULL. */
const char *cli_batch_option_given(const struct batch_flags *flags);

/* Writes the tables in one of those formats, and ends the batch. Returns an exit status. */
int cli_batch_convert(struct batch *batch, const string_list *tables, const char *format,
		      const char *path);

#endif
