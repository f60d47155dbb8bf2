// SPDX-License-Identifier: MIT
#include "base/output.h"
#include "cli/inputs.h"
#include "report/info.h"

static const char *format = "text";

static const struct cli_option options[] = {
	{ "format", 0, OPTION_STRING, &format, "text|json", "how to print; the default is text" },
	{ 0 },
};

static int print_info(const struct trace *trace, struct error *err)
{
	bool json = !strcmp(format, "json");
	struct buf text = { 0 };
	struct output out;

	if (output_open(&out, NULL, 0, err) < 0)
		return cli_fail(err);
	if (json)
		info_json(trace, &text);
	else
		info_text(trace, &text);
	fwrite(text.data, 1, text.len, out.file);
	buf_release(&text);
	if (output_commit(&out, err) < 0)
		return cli_fail(err);
	cli_print_warnings(trace);
	return EXIT_DONE;
}

static int run_info(int argc, char **argv)
{
	struct error err = { 0 };
	struct capture *capture;
	int status;

	if (argc > 1)
		return cli_misuse("it describes one input, and \"%s\" is a second", argv[1]);
	status = cli_open_capture(argc, argv, NULL, &capture, &err);
	if (status)
		return status;
	status = capture_scan(capture) < 0 ? cli_fail(&err) :
					     print_info(capture_trace(capture), &err);
	capture_close(capture);
	return status;
}

static const struct command info_command = {
	.name = "info",
	.order = 70,
	.summary = "say what a capture holds",
	.operands = "[INPUT]",
	.description = "Prints a capture's format, clock and times, its events by type, CPU and "
		       "buffer, what was lost, and its cost columns.",
	.example = "tracemark info\n"
		   "tracemark info trace.dat --format json",
	.options = options,
	.run = run_info,
};
REGISTER(commands, info_command);
