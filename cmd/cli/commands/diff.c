// SPDX-License-Identifier: MIT
#include "report/diff/diff.h"

#include <math.h>

#include "cli/report_options.h"
#include "html/html.h"

#define NO_GATE (-1.0)
#define DEFAULT_THRESHOLD_PERCENT 5
#define DEFAULT_NOISE_FLOOR_NS 100

static struct report_flags flags;
static struct diff_options diff_options = { .noise_floor_ns = DEFAULT_NOISE_FLOOR_NS };
static double fail_over = NO_GATE;

static const struct cli_option options[] = {
	{ "fail-over", 0, OPTION_PERCENT, &fail_over, "P",
	  "exit with 3 if a block got worse by more than P%, and not by chance" },
	{ "judge", 0, OPTION_STRING, &diff_options.judge, "MEASURES",
	  "go by these alone: time, running, costs, or costs by name, such as D1mr,CEst" },
	{ "noise-floor", 0, OPTION_DURATION, &diff_options.noise_floor_ns, "T",
	  "ignore changes of less than T in a span; the default is 100ns" },
	{ "block", 0, OPTION_STRING, &diff_options.block, "NAME",
	  "draw the block's two histograms over each other" },
	{ "log", 0, OPTION_FLAG, &diff_options.logarithmic, NULL, "logarithmic buckets" },
	{ "buckets", 0, OPTION_NUMBER, &diff_options.buckets, "N", "how many buckets" },
	CLI_REPORT_OPTIONS(flags),
	{ 0 },
};

static int print_diff(struct diff *diff, struct error *err)
{
	struct table_options table;
	struct output out;
	int ret;

	if (output_open(&out, flags.output, CLI_REPORT_MODE, err) < 0)
		return cli_fail(err);
	table = cli_table_options(&flags, out.file);
	if (cli_wants_html(&flags))
		ret = html_write_diff(diff, out.file, err);
	else
		ret = diff_print(diff, &table, err);
	return cli_end_output(&out, ret, diff->trace, &table, err);
}

static void say_regression(const struct diff *diff, const struct block_change *change)
{
	struct buf rise = { 0 };

	block_change_put_name(&rise, diff, change);
	buf_put_string(&rise, " is up ");
	if (isinf(change->percent))
		buf_put_string(&rise, "from 0");
	else
		buf_printf(&rise, "%.1f%%", change->percent);
	if (change->calls_changed)
		buf_printf(&rise, " per call, and the calls went from %llu to %llu",
			   totals_calls(&change->blocks[BASE]->totals),
			   totals_calls(&change->blocks[NEW]->totals));
	cli_say("regression: %s of %s", change->measure, buf_string(&rise));
	vec_for_each(line, &change->lines) {
		rise.len = 0;
		line_growth_put(&rise, diff, change, line);
		cli_say("  %s", buf_string(&rise));
	}
	buf_release(&rise);
}

static int gate(const struct diff *diff)
{
	size_t compared = 0, regressions = 0, untold = 0, noisy = 0, unknown = 0;

	vec_for_each(change, &diff->changes) {
		if (!change->blocks[BASE] || !change->blocks[NEW])
			continue;
		compared++;
		untold += change->verdict == VERDICT_TOO_FEW;
		noisy += change->verdict == VERDICT_NOISY;
		unknown += change->verdict == VERDICT_UNKNOWN;
		regressions += is_regression(change);
		if (is_regression(change))
			say_regression(diff, change);
	}
	if (untold)
		cli_say("too few spans to tell in %zu of %zu blocks", untold, compared);
	if (noisy)
		cli_say("too noisy to tell in %zu of %zu blocks", noisy, compared);
	if (unknown)
		cli_say("the running time is unknown in %zu of %zu blocks", unknown, compared);
	if (unknown && unknown + untold == compared && !diff->judges_time && !diff->judged_costs) {
		cli_say("no block could be judged, so --fail-over could check nothing");
		return EXIT_FAILED;
	}
	if (!compared) {
		cli_say("the runs have no block in common, so --fail-over could check nothing");
		return EXIT_FAILED;
	}
	return regressions ? EXIT_CHECK_FAILED : EXIT_DONE;
}

static int run_diff(int argc, char **argv)
{
	struct report reports[SIDE_COUNT] = { REPORT_INIT, REPORT_INIT };
	struct error err = { 0 };
	struct diff diff = { 0 };
	int status = EXIT_DONE;

	if (argc != SIDE_COUNT)
		return cli_misuse("name two captures: the base, then the new one");
	if (!strcmp(argv[BASE], "-") && !strcmp(argv[NEW], "-"))
		return cli_misuse("only one of the captures can be standard input");
	diff_options.is_gate = fail_over != NO_GATE;
	diff_options.threshold_percent =
		fail_over == NO_GATE ? DEFAULT_THRESHOLD_PERCENT : fail_over;
	for (enum side side = BASE; side < SIDE_COUNT && !status; side++) {
		status = cli_open_capture(1, &argv[side], NULL, &reports[side].capture, &err);
		if (!status)
			status = cli_select(&reports[side], &flags, &err);
	}
	if (!status && diff_compare(&diff, &reports[BASE], &reports[NEW], &diff_options, &err) < 0)
		status = cli_report_failed(&err);
	if (!status)
		status = print_diff(&diff, &err);
	if (!status && fail_over != NO_GATE)
		status = gate(&diff);
	diff_release(&diff);
	capture_close(reports[BASE].capture);
	capture_close(reports[NEW].capture);
	return status;
}

static const struct command diff_command = {
	.name = "diff",
	.order = 45,
	.summary = "compare two runs, and fail on a regression",
	.operands = "BASE NEW",
	.description =
		"Shows how each block's time, percentiles and costs changed, and which blocks "
		"were added or removed. A block is called slower or faster only if its spans "
		"support that; with too few of them, it says so. It names the functions behind a "
		"slower block, and the source lines behind a costlier one.",
	.example = "tracemark diff before.tmk after.tmk\n"
		   "tracemark diff before.tmk after.tmk --block frame\n"
		   "tracemark diff main.tmk branch.tmk --fail-over 10%",
	.options = options,
	.run = run_diff,
};
REGISTER(commands, diff_command);
