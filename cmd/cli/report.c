// SPDX-License-Identifier: MIT
#include "cli/reporting.h"

#define NO_FRAME (-1)

static struct report_flags flags;
static struct view_options view_options = { .at_ns = TIME_UNKNOWN };
static const char *view_name = "blocks";
static const char *at;
static s64 frame = NO_FRAME;
static string_list offsets;

static const struct cli_option options[] = {
	{ "view", 0, OPTION_STRING, &view_name, "VIEW", "what to show; the default is blocks" },
	CLI_REPORT_OPTIONS(flags),
	{ "frame", 0, OPTION_NUMBER, &frame, "N", "only the time of frame N, counting from 0" },
	CLI_OFFSET_OPTION(&offsets),
	{ "block", 0, OPTION_STRING, &view_options.block, "NAME",
	  "histogram, spans: the block, or a pattern" },
	{ "group-by", 0, OPTION_STRING, &view_options.group_by, "WHAT",
	  "spans: thread or text; groups: class or method" },
	{ "min-percent", 0, OPTION_PERCENT, &view_options.min_percent, "P",
	  "tree: leave out what took less than P% of the time" },
	{ "depth", 0, OPTION_NUMBER, &view_options.max_depth, "N", "tree: show only N levels" },
	{ "no-merge", 0, OPTION_FLAG, &view_options.no_merge, NULL,
	  "tree: list each call, with its own text; counters: list each sample" },
	{ "log", 0, OPTION_FLAG, &view_options.logarithmic, NULL,
	  "histogram: logarithmic buckets" },
	{ "by-time", 0, OPTION_FLAG, &view_options.by_time, NULL,
	  "histogram: draw each bucket's time, not its count" },
	{ "buckets", 0, OPTION_NUMBER, &view_options.buckets, "N", "histogram: how many buckets" },
	{ "filters", 0, OPTION_STRING, &view_options.filters_path, "FILE",
	  "filters: the file that defines them" },
	{ "event-filter", 0, OPTION_STRING, &view_options.event_filter, "EXPRESSION",
	  "events: only those that match, as in 'sched_switch: prev_pid == 1'" },
	{ "at", 0, OPTION_STRING, &at, "T", "allocations: what was live at T, not at the end" },
	{ "address", 0, OPTION_STRING, &view_options.address, "ADDRESS",
	  "allocations: the history of one address" },
	{ 0 },
};

static void list_views(FILE *out)
{
	fputs("Views:\n", out);
	registry_for_each(view, views)
		fprintf(out, "  %-13s%s\n", (*view)->name, (*view)->summary);
}

static int unknown_view(void)
{
	struct buf names = { 0 };

	registry_for_each(view, views)
		buf_printf(&names, "%s%s", names.len ? ", " : "", (*view)->name);
	cli_misuse("there is no view \"%s\"; the views are %s", view_name, buf_string(&names));
	buf_release(&names);
	return EXIT_MISUSE;
}

static int narrow(struct report *report, struct error *err)
{
	int status = cli_select(report, &flags, err);

	if (!status && (at || frame != NO_FRAME))
		status = cli_survey(report->capture, err);
	if (!status)
		status = cli_parse_time(report->selection.trace, "at", at, &report->options.at_ns);
	if (!status && frame != NO_FRAME &&
	    selection_set_frame(&report->selection, report->capture, &report->model, (u64)frame,
				err) < 0)
		status = cli_fail(err);
	return status;
}

static int print_report(const struct report *report, const struct view *view, struct error *err)
{
	struct report_item item = { .view = view };
	struct output out;
	int ret;

	if (output_open(&out, flags.output, 0666, err) < 0)
		return cli_fail(err);
	item.table = cli_table_options(&flags, out.file);
	ret = report_run(report, &item, 1, err);
	if (ret == 0) {
		cli_repeat_warnings(report->selection.trace, &item.table);
		ret = output_commit(&out, err);
	}
	output_discard(&out);
	return ret < 0 ? cli_report_failed(err) : EXIT_DONE;
}

static int run_report(int argc, char **argv)
{
	const struct view *view = view_find(view_name, &view_options);
	struct report report = REPORT_INIT;
	struct error err = { 0 };
	int status;

	if (!view)
		return unknown_view();
	report.options = view_options;
	status = cli_open_capture(argc, argv, &offsets, &report.capture, &err);
	if (status)
		return status;
	status = narrow(&report, &err);
	if (!status)
		status = print_report(&report, view, &err);
	capture_close(report.capture);
	return status;
}

static const struct command report_command = {
	.name = "report",
	.order = 30,
	.summary = "show where the time went",
	.operands = "[INPUT...]",
	.description =
		"Prints one view of a capture as a table: by default each block, with how long "
		"it took, how much of that it ran or waited, and what it cost. Several inputs "
		"are merged on one clock.",
	.example = "tracemark report\n"
		   "tracemark report --view tree --frame 40\n"
		   "tracemark report game.tmk --sort p99 --format csv",
	.options = options,
	.more_help = list_views,
	.run = run_report,
};
REGISTER(commands, report_command);
