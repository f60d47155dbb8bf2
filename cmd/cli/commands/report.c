// SPDX-License-Identifier: MIT
#include <signal.h>

#include "analyze/explain/explain.h"
#include "base/alloc.h"
#include "cli/report_options.h"
#include "html/html.h"
#include "model/costs/join.h"
#include "report/budget.h"
#include "report/live.h"
#include "report/table/terminal.h"

#define NO_FRAME (-1)
#define DEFAULT_FUNCTION_ROWS 25
#define HELP_WIDTH 80
#define HELP_INDENT 15

static struct report_flags flags;
static struct view_options view_options = { .at_ns = TIME_UNKNOWN };
static const char *view_name, *costs_path, *at, *event_filter, *over;
static struct html_options page_options;
static s64 frame = NO_FRAME;
static string_list inputs, offsets, budgets;
static bool live;

static const struct cli_option options[] = {
	{ "input", 'i', OPTION_LIST, &inputs, "FILE", "the same as an INPUT; may be repeated" },
	{ "view", 0, OPTION_STRING, &view_name, "VIEW",
	  "what to show; the default is blocks, or without markers functions" },
	CLI_REPORT_OPTIONS(flags),
	{ "frame", 0, OPTION_NUMBER, &frame, "N", "only the time of frame N, counting from 0" },
	{ "costs", 0, OPTION_STRING, &costs_path, "FILE",
	  "take the costs from a simulated run, or from a callgrind or cachegrind file" },
	{ "budget", 0, OPTION_LIST, &budgets, "LIMIT",
	  "exit with 3 unless a limit such as 'frame:p99<16.6ms' is met; may be repeated" },
	{ "over", 0, OPTION_STRING, &over, "LIMIT",
	  "html: call frames slow that took over a time such as 16.6ms, or over a percentile such as p99" },
	{ "embed-source", 0, OPTION_FLAG, &page_options.embeds_source, NULL,
	  "html: put the code around the costliest lines in the page" },
	{ "source-dir", 0, OPTION_LIST, &page_options.source_folders, "DIR",
	  "html: with --embed-source, look for source files under DIR first; may be repeated" },
	{ "live", 0, OPTION_FLAG, &live, NULL,
	  "redraw the blocks of a recording in a pipe every second" },
	CLI_OFFSET_OPTION(&offsets),
	{ "block", 0, OPTION_STRING, &view_options.block, "NAME",
	  "histogram, spans, functions, lines: the block, or a pattern" },
	{ "group-by", 0, OPTION_STRING, &view_options.group_by, "WHAT",
	  "spans: thread or text; frames: thread; groups: class or method; locks: holder; allocations: stack; gpu: process" },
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
	{ "event-filter", 0, OPTION_STRING, &event_filter, "EXPRESSION",
	  "events: only those that match, as in 'sched_switch: prev_pid == 1'" },
	{ "match", 'F', OPTION_LIST, &view_options.event_filters, "EXPRESSION",
	  "events: the same, but it may be repeated, and an event must match one" },
	{ "cpu", 0, OPTION_STRING, &view_options.cpus, "LIST",
	  "events: only those of these CPUs, such as 0,2-3" },
	{ "at", 0, OPTION_STRING, &at, "T", "allocations: what was live at T, not at the end" },
	{ "address", 0, OPTION_STRING, &view_options.address, "ADDRESS",
	  "allocations: the history of one address" },
	{ 0 },
};

static void list_views(FILE *out)
{
	struct buf list = { 0 };

	registry_for_each(view, views) {
		char *line =
			xasprintf("  %-*s%s", HELP_INDENT - 2, (*view)->name, (*view)->summary);

		terminal_wrap(&list, text_of(line), HELP_WIDTH, HELP_INDENT);
		free(line);
	}
	fprintf(out, "Views:\n%s", buf_string(&list));
	buf_release(&list);
}

static int unknown_view(void)
{
	struct buf names = { 0 };

	registry_for_each(view, views)
		buf_put_listed(&names, (*view)->name);
	cli_misuse("there is no view \"%s\"; the views are %s", view_name, buf_string(&names));
	buf_release(&names);
	return EXIT_MISUSE;
}

static int narrow(struct report *report, struct error *err)
{
	int status = cli_select(report, &flags, err);

	if (!status && at)
		status = cli_scan(report->capture, err);
	if (!status)
		status = cli_parse_time(report->selection.trace, "at", at, &report->options.at_ns);
	if (!status && frame != NO_FRAME)
		status = cli_select_frame(report, (u64)frame, err);
	return status;
}

static bool has_only_samples(const struct trace *trace)
{
	static const enum event_kind markers[] = { EVENT_END, EVENT_ASYNC_END, EVENT_FRAME,
						   EVENT_MESSAGE, EVENT_COUNTER };

	for (size_t i = 0; i < ARRAY_SIZE(markers); i++)
		if (trace_has(trace, markers[i]))
			return false;
	return trace_has(trace, EVENT_SAMPLE) && !trace_has_spans(trace);
}

/* A program has hundreds of functions, and the first ones should not scroll away. */
static int print_default_view(const struct report *report, struct report_item item,
			      struct error *err)
{
	struct report_item functions = { view_find("functions", &view_options), item.table };

	if (!flags.top && item.table.renderer == &text_renderer)
		functions.table.limit = DEFAULT_FUNCTION_ROWS;
	item.fallback = &functions;
	item.needs_fallback = has_only_samples;
	return report_run(report, &item, 1, err);
}

static int print_report(const struct report *report, const struct view *view, struct error *err)
{
	struct report_item item = { .view = view };
	struct output out;
	int ret;

	if (output_open(&out, flags.output, CLI_REPORT_MODE, err) < 0)
		return cli_fail(err);
	item.table = cli_table_options(&flags, out.file);
	if (live)
		ret = live_follow(report, &item.table, err);
	else if (cli_wants_html(&flags))
		ret = html_write_report(report, &page_options, out.file, err);
	else if (view_name)
		ret = report_run(report, &item, 1, err);
	else
		ret = print_default_view(report, item, err);
	return cli_end_output(&out, ret, report->selection.trace, &item.table, err);
}

/* With no run, only checks how the budgets are written. */
static int check_budgets(struct run_stats *run, struct buf *lines, struct error *err)
{
	int status = EXIT_DONE;

	vec_for_each(written, &budgets) {
		struct budget budget;
		int ret = budget_parse(&budget, *written, err);

		if (ret == 0 && run && (ret = budget_check(&budget, run, lines, err)) == 0)
			status = EXIT_CHECK_FAILED;
		budget_release(&budget);
		if (ret < 0)
			return cli_report_failed(err);
	}
	return status;
}

/* The budgets are checked first, in case one is mistyped, and told last, to be seen. */
static int print_with_budgets(const struct report *report, const struct view *view,
			      struct error *err)
{
	struct run_stats run = { .counts_lateness = true };
	struct buf lines = { 0 };
	int status = run_stats_collect(&run, report, err) < 0 ? cli_fail(err) :
								check_budgets(&run, &lines, err);

	run_stats_release(&run);
	if (status == EXIT_DONE || status == EXIT_CHECK_FAILED) {
		int printed = print_report(report, view, err);

		for (struct text rest = buf_text(&lines); rest.len;) {
			struct text line = text_take_until(&rest, '\n');

			cli_say("%.*s", TEXT_ARGS(line));
		}
		status = printed ? printed : status;
	}
	buf_release(&lines);
	return status;
}

static void keep_reading(int signal)
{
}

/* Ctrl-C reaches the recorder too, which then ends the pipe. A second one ends us at once. */
static void outlive_one_interrupt(void)
{
	struct sigaction action = { .sa_handler = keep_reading,
				    .sa_flags = SA_RESETHAND | SA_RESTART };

	sigaction(SIGINT, &action, NULL);
}

static int open_live(int argc, char **argv, struct capture **out, struct error *err)
{
	struct capture_options pipe = { .paths = (const char *const *)argv,
					.count = 1,
					.live = true };

	if (argc != 1)
		return cli_misuse(
			"--live follows one pipe, as in: tracemark record -o - -- ./game | tracemark report --live -");
	if ((view_name && strcmp(view_name, "blocks") != 0) || cli_wants_html(&flags) ||
	    budgets.count || costs_path || flags.since || flags.until || frame != NO_FRAME || at ||
	    offsets.count)
		return cli_misuse(
			"--live shows the blocks view, and can be narrowed only by name, thread or process");
	outlive_one_interrupt();
	return capture_open(&pipe, out, err) < 0 ? cli_fail(err) : EXIT_DONE;
}

/* An option that only some views read picks the first of them, and is refused by any other. */
static int choose_view(void)
{
	const struct view_options *given = &view_options;
	const struct {
		bool is_given;
		const char *option, *views[6];
	} needs[] = {
		{ given->filters_path, "filters", { "filters" } },
		{ given->min_percent, "min-percent", { "tree" } },
		{ given->max_depth, "depth", { "tree" } },
		{ given->no_merge, "no-merge", { "tree", "counters" } },
		{ given->logarithmic, "log", { "histogram" } },
		{ given->by_time, "by-time", { "histogram" } },
		{ given->buckets, "buckets", { "histogram" } },
		{ given->group_by,
		  "group-by",
		  { "spans", "groups", "locks", "allocations", "gpu", "frames" } },
		{ given->block, "block", { "histogram", "spans", "functions", "lines" } },
		{ event_filter, "event-filter", { "events" } },
		{ given->event_filters.count, "match", { "events" } },
		{ given->cpus, "cpu", { "events" } },
		{ given->address, "address", { "allocations" } },
		{ at, "at", { "allocations" } },
	};

	if (view_name && !view_find(view_name, given))
		return unknown_view();
	for (size_t i = 0; i < ARRAY_SIZE(needs) && !cli_wants_html(&flags); i++) {
		bool reads_it = !needs[i].is_given;

		if (needs[i].is_given && !view_name)
			view_name = needs[i].views[0];
		for (size_t j = 0; !reads_it && j < ARRAY_SIZE(needs[i].views); j++)
			reads_it = text_is(text_of(needs[i].views[j]), view_name);
		if (!reads_it)
			return cli_misuse("the %s view does not take --%s; the %s view does",
					  view_name, needs[i].option, needs[i].views[0]);
	}
	return EXIT_DONE;
}

static int read_page_options(void)
{
	struct explain_options slow = { 0 };
	int status = cli_parse_over(over, &slow);

	if (status)
		return status;
	if ((over || page_options.embeds_source) && !cli_wants_html(&flags))
		return cli_misuse("only the HTML report takes --%s; for text, use \"tracemark %s\"",
				  over ? "over" : "embed-source", over ? "explain" : "annotate");
	if (page_options.source_folders.count && !page_options.embeds_source)
		return cli_misuse("--source-dir needs --embed-source");
	page_options.over_ns = slow.over_ns;
	page_options.over_percentile = slow.over_percentile;
	page_options.budgets = budgets;
	return cli_check_source_folders(&page_options.source_folders);
}

/* A simulation without markers is a profile too. A failure to read shows again in the report. */
static const char *default_view(struct capture *capture)
{
	const struct trace *trace = capture_trace(capture);

	if (text_is(text_of(trace->format), "callgrind"))
		return "costs";
	if (live || !trace_meta(trace, META_SIMULATED_CACHES) || capture_scan(capture) < 0)
		return "blocks";
	return trace_has(trace, EVENT_PROFILE_SELF) && !trace_has_spans(trace) ? "costs" : "blocks";
}

static bool can_skim(const struct view *view)
{
	return (flags.since || flags.until) && view->needs_only_range && !cli_wants_html(&flags) &&
	       !budgets.count && frame == NO_FRAME;
}

static int report_on(struct report *report, struct error *err)
{
	const char *name = view_name ? view_name : default_view(report->capture);
	const struct view *view = view_find(name, &view_options);
	int status;

	if (costs_path &&
	    cost_join_open(costs_path, report->capture, &report->model.costs, err) < 0)
		return cli_fail(err);
	if (can_skim(view) && capture_skim(report->capture) < 0)
		status = cli_fail(err);
	else
		status = narrow(report, err);
	if (!status)
		status = (budgets.count ? print_with_budgets : print_report)(report, view, err);
	cost_join_close(report->model.costs);
	return status;
}

static int run_report(int argc, char **argv)
{
	struct report report = REPORT_INIT;
	struct error err = { 0 };
	int status = choose_view() ?: read_page_options();

	for (int i = 0; i < argc; i++)
		vec_push(&inputs, argv[i]);
	argc = (int)inputs.count;
	argv = (char **)inputs.items;
	if (event_filter)
		vec_push(&view_options.event_filters, event_filter);
	report.options = view_options;
	if (!status)
		status = check_budgets(NULL, NULL, &err);
	if (!status)
		status = live ? open_live(argc, argv, &report.capture, &err) :
				cli_open_capture(argc, argv, &offsets, &report.capture, &err);
	if (!status)
		status = report_on(&report, &err);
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
		   "tracemark report --view functions --block physics\n"
		   "tracemark report game.tmk --sort p99 --format csv\n"
		   "tracemark report --budget 'frame:p99<16.6ms'",
	.options = options,
	.more_help = list_views,
	.run = run_report,
};
REGISTER(commands, report_command);
