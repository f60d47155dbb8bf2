// SPDX-License-Identifier: MIT
#include "analyze/explain/explain.h"
#include "base/output.h"
#include "cli/inputs.h"

static struct {
	const char *format, *output;
	struct model_options model;
	s64 frame, top;
	string_list offsets;
} flags = { .format = "text", .frame = -1, .top = EXPLAIN_DEFAULT_TOP };

static const struct cli_option options[] = {
	CLI_FRAME_OPTIONS(&flags.model),
	{ "frame", 0, OPTION_NUMBER, &flags.frame, "N", "explain frame N, slow or not" },
	{ "top", 0, OPTION_NUMBER, &flags.top, "N", "explain up to N outliers; the default is 10" },
	{ "format", 0, OPTION_STRING, &flags.format, "text|json", "the default is text" },
	{ "output", 'o', OPTION_STRING, &flags.output, "FILE", "write to FILE" },
	CLI_OFFSET_OPTION(&flags.offsets),
	{ 0 },
};

static int print(const struct explanation *explanation, struct error *err)
{
	struct output out;

	if (!explanation->frame_count)
		return frames_refuse_none(explanation->trace, &flags.model, err);
	if (flags.frame >= 0 && !explanation->frames.count) {
		error_describe(err, -ENOENT, "%s has no complete frame %lld",
			       explanation->trace->name, flags.frame);
		return error_hint(err, "\"tracemark report --view frames\" lists them");
	}
	if (output_open(&out, flags.output, 0666, err) < 0)
		return error_code(err);
	if (!strcmp(flags.format, "json"))
		explanation_print_json(explanation, out.file);
	else
		explanation_print_text(explanation, out.file, cli_width(out.file));
	return output_commit(&out, err);
}

static int run(int argc, char **argv)
{
	struct explain_options wanted = { .model = flags.model,
					  .frame = flags.frame,
					  .top = (size_t)flags.top };
	struct explanation explanation;
	struct capture *capture;
	struct error err;
	int status = cli_open_capture(argc, argv, &flags.offsets, &capture, &err);

	if (status != EXIT_DONE)
		return status;
	if (explain(capture, &wanted, &explanation, &err) < 0 || print(&explanation, &err) < 0) {
		cli_print_warnings(explanation.trace);
		status = cli_fail(&err);
	}
	explanation_release(&explanation);
	capture_close(capture);
	return status;
}

static const struct command explain_command = {
	.name = "explain",
	.order = 25,
	.summary = "say why the slow frames were slow",
	.operands = "[INPUT...]",
	.description =
		"Finds the frames that took much longer than the median, compares each with a typical frame, and names what took the extra time: code, another thread, a busy CPU, the GPU, I/O or sleep. The default input is trace.tmk.",
	.example = "tracemark explain\ntracemark explain server.tmk --frame-block request --top 3",
	.options = options,
	.run = run,
};
REGISTER(commands, explain_command);
