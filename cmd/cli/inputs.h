/* SPDX-License-Identifier: MIT */
/* What the commands that read captures have in common. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "cli/command.h"
#include "model/model.h"

#define CLI_OFFSET_OPTION(list)                                                                     \
	{                                                                                           \
		"offset", 0, OPTION_LIST, list, "T",                                                \
			"add T to an input's times: once for each input after the first, or FILE=T" \
	}

/* What a frame is. Takes a pointer to a struct model_options. */
/* clang-format off */
#define CLI_FRAME_OPTIONS(model)                                                                    \
	{ "frame-block", 0, OPTION_STRING, &(model)->frame_block, "PATTERN",                        \
	  "a frame is each block whose name or text matches: a request, an audio period",           \
	  .group = GROUP_FRAMES },                                                                  \
	{ "frame-between", 0, OPTION_STRING, &(model)->frame_between, "PATTERN",                    \
	  "a frame lasts from one matching block, message or kernel event to its thread's next",    \
	  .group = GROUP_FRAMES },                                                                  \
	{ "frame-wakeups", 0, OPTION_STRING, &(model)->frame_wakeups, "THREAD",                     \
	  "a frame lasts from when this thread should have woken to its next sleep",                \
	  .group = GROUP_FRAMES },                                                                  \
	{ "frame-set", 0, OPTION_STRING, &(model)->frame_set, "NAME",                               \
	  "take only the frame marks of this set", .group = GROUP_FRAMES }
/* clang-format on */

/*
 * Opens the operands, or trace.tmk if there are none, with progress on a
 * terminal. offsets may be NULL. Prints any failure, and returns an exit status.
 */
int cli_open_capture(int argc, char **argv, const string_list *offsets, struct capture **out,
		     struct error *err);

/* What is made from a private recording reveals as much, so it is no more open than that. */
void cli_inherit_privacy(const char *const *paths, size_t count);

/* Prints the trace's warnings to standard error. */
void cli_print_warnings(const struct trace *trace);

/*
 * A time on the command line, for a scanned trace: "1.5s" counts from the
 * start of the capture, "-1.5s" back from its end, and "@5.38" is a timestamp.
 * Leaves *ns alone if string is NULL. Prints any failure, and returns an exit status.
 */
int cli_parse_time(const struct trace *trace, const char *option, const char *string, s64 *ns);

#endif
