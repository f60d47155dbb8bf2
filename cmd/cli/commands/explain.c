// SPDX-License-Identifier: MIT
#include "analyze/explain/explain.h"
#include "cli/report_options.h"

#define NOT_GIVEN (-1)

static struct report_flags flags = { .format = "text", .top = NOT_GIVEN };
static const char *over;
static s64 frame = NOT_GIVEN;
static string_list offsets;

static const struct cli_option options[] = {
	{ "over", 0, OPTION_STRING, &over, "LIMIT",
	  "call frames slow that took over a time such as 16.6ms, or over a percentile such as p99" },
	{ "frame", 0, OPTION_NUMBER, &frame, "N", "explain frame N, slow or not" },
	{ "top", 0, OPTION_NUMBER, &flags.top, "N",
	  "explain the N slowest one by one; without it, more than 10 are grouped by cause" },
	CLI_NARROWING_OPTIONS(flags),
	{ "format", 0, OPTION_STRING, &flags.format, "text|json", "the default is text" },
	{ "output", 'o', OPTION_STRING, &flags.output, "FILE", "write to FILE" },
	CLI_OFFSET_OPTION(&offsets),
	CLI_FRAME_OPTIONS(&flags.frames),
	{ 0 },
};

static bool wants_json(void)
{
	return !strcmp(flags.format, "json");
}

static int refuse_frameless(const struct trace *trace, struct error *err)
{
	if (!flags.thread && !flags.process && !flags.since && !flags.until)
		return frames_refuse_none(trace, &flags.frames, err);
	error_describe(err, -ENOENT, "the selected part of %s has no complete frame", trace->name);
	return error_hint(err, "widen --pid, --thread, --since or --until");
}

static int print(const struct explanation *explanation, struct error *err)
{
	struct output out;

	if (!explanation->frame_count)
		return refuse_frameless(explanation->trace, err);
	if (frame != NOT_GIVEN && !explanation->frames.count) {
		error_describe(err, -ENOENT, "%s has no complete frame %lld",
			       explanation->trace->name, frame);
		return error_hint(err, "\"tracemark report --view frames\" lists them");
	}
	if (output_open(&out, flags.output, CLI_REPORT_MODE, err) < 0)
		return error_code(err);
	if (wants_json())
		explanation_print_json(explanation, out.file);
	else if (explanation->groups.count && explanation->outlier_count > EXPLAIN_DEFAULT_TOP)
		explanation_print_groups(explanation, out.file, cli_width(out.file));
	else
		explanation_print_frames(explanation, out.file, cli_width(out.file));
	return output_commit(&out, err);
}

static int run(int argc, char **argv)
{
	struct report report = { .selection = SELECTION_ALL };
	struct explain_options wanted = {
		.model = flags.frames,
		.frame = frame,
		.top = flags.top == NOT_GIVEN ? EXPLAIN_DEFAULT_TOP : (size_t)flags.top,
		.selection = &report.selection,
		.wants_groups = frame == NOT_GIVEN && (wants_json() || flags.top == NOT_GIVEN),
	};
	struct explanation explanation = { 0 };
	struct error err;
	int status = cli_parse_over(over, &wanted);

	status = status ?: cli_open_capture(argc, argv, &offsets, &report.capture, &err);
	if (status != EXIT_DONE)
		return status;
	status = cli_select(&report, &flags, &err);
	if (!status && (explain_capture(report.capture, &wanted, &explanation, &err) < 0 ||
			print(&explanation, &err) < 0)) {
		cli_print_warnings(explanation.trace);
		status = cli_fail(&err);
	}
	explanation_release(&explanation);
	capture_close(report.capture);
	return status;
}

static const struct command explain_command = {
	.name = "explain",
	.order = 25,
	.summary = "say why the slow frames were slow",
	.operands = "[INPUT...]",
	.description =
		"Finds the frames that took much longer than the median or are over your limit, compares each with a typical frame, and names what took the extra time: code, another thread, a queue, a busy CPU, the GPU, I/O or sleep. The default input is trace.tmk.",
	.example =
		"tracemark explain --over 16.6ms\ntracemark explain server.tmk --frame-block request --top 3",
	.options = options,
	.run = run,
};
REGISTER(commands, explain_command);
