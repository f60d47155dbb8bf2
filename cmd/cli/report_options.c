// SPDX-License-Identifier: MIT
#include "cli/report_options.h"

#include <sys/stat.h>
#include <unistd.h>

#include "analyze/explain/explain.h"
#include "base/units.h"

int cli_report_failed(const struct error *err)
{
	cli_fail(err);
	return err->code == ERROR_MISUSE ? EXIT_MISUSE : EXIT_FAILED;
}

int cli_scan(struct capture *capture, struct error *err)
{
	if (capture_scan(capture) < 0)
		return cli_fail(err);
	return EXIT_DONE;
}

int cli_select(struct report *report, const struct report_flags *flags, struct error *err)
{
	struct selection *selection = &report->selection;
	struct cost_supplier *costs = report->model.costs;
	int status;

	report->model = flags->frames;
	report->model.costs = costs;
	selection->trace = capture_trace(report->capture);
	selection->name = flags->name;
	selection->thread = flags->thread;
	selection->process = flags->process;
	if (!flags->since && !flags->until)
		return EXIT_DONE;

	status = cli_scan(report->capture, err);
	if (!status)
		status = cli_parse_time(selection->trace, "since", flags->since,
					&selection->since_ns);
	if (!status)
		status = cli_parse_time(selection->trace, "until", flags->until,
					&selection->until_ns);
	if (!status && selection->since_ns >= selection->until_ns)
		status = cli_misuse("--since %s is not before --until %s", flags->since,
				    flags->until);
	return status;
}

/* Without --format, the name of the output file says which. */
static const char *format_of(const struct report_flags *flags)
{
	const char *dot = flags->output ? strrchr(flags->output, '.') : NULL;

	if (flags->format)
		return flags->format;
	if (dot && (renderer_find(dot + 1) || !strcmp(dot + 1, "html")))
		return dot + 1;
	return "text";
}

bool cli_wants_html(const struct report_flags *flags)
{
	return !strcmp(format_of(flags), "html");
}

struct table_options cli_table_options(const struct report_flags *flags, FILE *out)
{
	return (struct table_options){
		.renderer = renderer_find(format_of(flags)),
		.out = out,
		.sort = flags->sort,
		.columns = flags->columns,
		.limit = (u64)flags->top,
		.width = cli_width(out),
		.say = cli_say,
	};
}

static bool shares_standard_error(FILE *out)
{
	struct stat ours, errors;

	return fstat(fileno(out), &ours) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
	       ours.st_dev == errors.st_dev && ours.st_ino == errors.st_ino;
}

int cli_end_output(struct output *out, int ret, const struct trace *trace,
		   const struct table_options *table, struct error *err)
{
	/* The warnings go to standard error too, unless the report has just put them there. */
	bool has_warned = table->renderer == &csv_renderer || shares_standard_error(out->file);

	if (ret == 0)
		ret = output_commit(out, err);
	output_discard(out);
	if (ret < 0)
		return cli_report_failed(err);
	if (!has_warned)
		cli_print_warnings(trace);
	return EXIT_DONE;
}

int cli_parse_over(const char *over, struct explain_options *wanted)
{
	bool is_valid;

	if (!over)
		return EXIT_DONE;
	if (*over == 'p')
		is_valid = parse_percent(over + 1, &wanted->over_percentile) &&
			   wanted->over_percentile > 0 && wanted->over_percentile < 100;
	else
		is_valid = parse_duration(over, &wanted->over_ns) && wanted->over_ns > 0;
	if (is_valid)
		return EXIT_DONE;
	return cli_misuse(
		"--over takes a time such as 16.6ms, or a percentile between p0 and p100, not \"%s\"",
		over);
}

int cli_select_frame(struct report *report, u64 frame, struct error *err)
{
	int status = cli_scan(report->capture, err);

	if (!status && selection_set_frame(&report->selection, report->capture, &report->model,
					   frame, err) < 0)
		return cli_fail(err);
	return status;
}

int cli_check_source_folders(const string_list *folders)
{
	vec_for_each(folder, folders) {
		struct stat status;

		if (stat(*folder, &status) < 0)
			return cli_misuse("--source-dir %s: %s", *folder, strerror(errno));
		if (!S_ISDIR(status.st_mode))
			return cli_misuse("--source-dir %s: %s", *folder, strerror(ENOTDIR));
	}
	return EXIT_DONE;
}
