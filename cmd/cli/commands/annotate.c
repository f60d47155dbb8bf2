// SPDX-License-Identifier: MIT
#include "report/annotate/annotate.h"

#include "cli/report_options.h"

#define NOT_GIVEN (-1)

static struct report_flags flags;
static struct annotate_options wanted = { .top = NOT_GIVEN, .context = ANNOTATE_DEFAULT_CONTEXT };
static s64 frame = NOT_GIVEN;

static const struct cli_option options[] = {
	{ "block", 0, OPTION_STRING, &wanted.block, "NAME",
	  "only inside this block, or those that match a pattern" },
	{ "sort", 0, OPTION_STRING, &wanted.sort, "COST",
	  "choose and order the lines by this cost alone, such as L1m, or by time" },
	{ "top", 0, OPTION_NUMBER, &wanted.top, "N",
	  "show the N costliest lines, or with 0 all; the default is at most 10" },
	{ "context", 'C', OPTION_NUMBER, &wanted.context, "N",
	  "show N lines before and after each; the default is 2" },
	{ "source-dir", 'I', OPTION_LIST, &wanted.source_folders, "DIR",
	  "look for source files under DIR first; may be repeated" },
	{ "output", 'o', OPTION_STRING, &flags.output, "FILE", "write to FILE" },
	CLI_NARROWING_OPTIONS(flags),
	{ "frame", 0, OPTION_NUMBER, &frame, "N", "only the time of frame N, counting from 0" },
	CLI_FRAME_OPTIONS(&flags.frames),
	{ 0 },
};

static int print(const struct annotation *annotation, struct error *err)
{
	struct output out;

	if (output_open(&out, flags.output, CLI_REPORT_MODE, err) < 0)
		return error_code(err);
	annotation_print(annotation, out.file, cli_width(out.file));
	return output_commit(&out, err);
}

static int run_annotate(int argc, char **argv)
{
	struct report report = REPORT_INIT;
	struct annotation annotation = { 0 };
	struct error err = { 0 };
	int status = cli_check_source_folders(&wanted.source_folders);

	status = status ?: cli_open_capture(argc, argv, NULL, &report.capture, &err);
	status = status ?: cli_select(&report, &flags, &err);
	if (!status && frame != NOT_GIVEN)
		status = cli_select_frame(&report, (u64)frame, &err);
	if (!status &&
	    (annotate(&report, &wanted, &annotation, &err) < 0 || print(&annotation, &err) < 0)) {
		cli_print_warnings(annotation.trace);
		status = cli_report_failed(&err);
	}
	annotation_release(&annotation);
	capture_close(report.capture);
	return status;
}

static const struct command annotate_command = {
	.name = "annotate",
	.order = 35,
	.summary = "show the source lines with the most cache misses or time",
	.operands = "[INPUT...]",
	.description =
		"Prints the costliest source lines with the code around them, and each line's share "
		"of the cache misses, of the cycle estimate or of the sampled time. It reads callgrind's "
		"and cachegrind's files too. The default input is trace.tmk.",
	.example = "tracemark annotate\n"
		   "tracemark annotate sim.tmk --block physics --sort L1m\n"
		   "tracemark annotate nightly.tmk --source-dir ~/src/game",
	.options = options,
	.run = run_annotate,
};
REGISTER(commands, annotate_command);
