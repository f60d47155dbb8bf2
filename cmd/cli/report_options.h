/* SPDX-License-Identifier: MIT */
/* What report and diff have in common. */
#ifndef CLI_REPORT_OPTIONS_H
#define CLI_REPORT_OPTIONS_H

#include "base/output.h"
#include "cli/inputs.h"
#include "report/report.h"

#define CLI_REPORT_MODE 0666 /* less the umask */

struct explain_options;

struct report_flags {
	const char *format, *output;
	const char *sort, *columns;
	s64 top;
	const char *name, *thread, *process;
	const char *since, *until;
	struct model_options frames;
};

/* clang-format off */
#define CLI_NARROWING_OPTIONS(flags)                                                                \
	{ "thread", 0, OPTION_STRING, &(flags).thread, "THREAD",                                    \
	  "only this thread: an id, or a pattern for its name" },                                   \
	{ "pid", 0, OPTION_STRING, &(flags).process, "PROCESS",                                     \
	  "only this process: an id, or a pattern for its name" },                                  \
	{ "since", 0, OPTION_STRING, &(flags).since, "T",                                           \
	  "only from T after the start, or from the timestamp @SECONDS" },                          \
	{ "until", 0, OPTION_STRING, &(flags).until, "T", "only up to T, likewise" }

#define CLI_REPORT_OPTIONS(flags)                                                                   \
	{ "format", 0, OPTION_STRING, &(flags).format, "text|json|csv|html", "the default is text" }, \
	{ "output", 'o', OPTION_STRING, &(flags).output, "FILE", "write to FILE" },                 \
	{ "sort", 0, OPTION_STRING, &(flags).sort, "KEYS",                                          \
	  "sort by these columns or costs; +KEY is rising, -KEY falling" },                         \
	{ "columns", 0, OPTION_STRING, &(flags).columns, "KEYS",                                    \
	  "print these columns in text and CSV" },                                                  \
	{ "top", 0, OPTION_NUMBER, &(flags).top, "N", "print only the first N rows" },              \
	{ "name", 0, OPTION_STRING, &(flags).name, "PATTERN",                                       \
	  "only names that match a shell pattern" },                                                \
	CLI_NARROWING_OPTIONS(flags),                                                       \
	CLI_FRAME_OPTIONS(&(flags).frames)
/* clang-format on */

/* These print any failure, and return an exit status. */
int cli_scan(struct capture *capture, struct error *err);
int cli_select(struct report *report, const struct report_flags *flags, struct error *err);
int cli_select_frame(struct report *report, u64 frame, struct error *err); /* after that */
int cli_parse_over(const char *over, struct explain_options *wanted); /* over may be NULL */
int cli_check_source_folders(const string_list *folders);
int cli_report_failed(const struct error *err);

bool cli_wants_html(const struct report_flags *flags);
struct table_options cli_table_options(const struct report_flags *flags, FILE *out);

/* Keeps the output if ret, the result of writing it, is 0. Returns an exit status. */
int cli_end_output(struct output *out, int ret, const struct trace *trace,
		   const struct table_options *table, struct error *err);

#endif
