/* SPDX-License-Identifier: MIT */
/* The --tag option. */
#ifndef CLI_TAGS_H
#define CLI_TAGS_H

#include "cli/command.h"

#define CLI_TAG_OPTION(list)                                                            \
	{                                                                               \
		"tag", 0, OPTION_LIST, list, "KEY=VALUE",                               \
			"label the capture, such as commit=4f2a9c1; repeat it for more" \
	}

struct writer;

/* writer is that of the output, or NULL. Prints any failure, and returns an exit status. */
int cli_check_tags(const string_list *tags, const struct writer *writer);

#endif
