/* SPDX-License-Identifier: MIT */
/* What the commands that read captures have in common. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "cli/command.h"
#include "order/capture.h"

#define CLI_OFFSET_OPTION(list)                                                                     \
	{                                                                                           \
		"offset", 0, OPTION_LIST, list, "T",                                                \
			"add T to an input's times: once for each input after the first, or FILE=T" \
	}

/*
 * Opens the operands, or trace.tmk if there are none, with progress on a
 * terminal. offsets may be NULL. Prints any failure, and returns an exit status.
 */
int cli_open_capture(int argc, char **argv, const string_list *offsets, struct capture **out,
		     struct error *err);

/* Prints the trace's warnings to standard error. */
void cli_print_warnings(const struct trace *trace);

/*
 * A time on the command line, for a scanned trace: "1.5s" counts from the
 * start of the capture, "-1.5s" back from its end, and "@5.38" is a timestamp.
 * Leaves *ns alone if string is NULL. Prints any failure, and returns an exit status.
 */
int cli_parse_time(const struct trace *trace, const char *option, const char *string, s64 *ns);

#endif
