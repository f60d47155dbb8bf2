/* SPDX-License-Identifier: MIT */
/* A subcommand. Each is a file here that ends in REGISTER(commands, ...). */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/registry.h"
#include "base/vec.h"

#define DEFAULT_TRACE "trace.tmk"

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_MISUSE = 2,
	EXIT_CHECK_FAILED = 3,
};

enum option_type {
	OPTION_FLAG, /* bool */
	OPTION_STRING, /* const char * */
	OPTION_OPTIONAL, /* const char *; "--name" alone gives "auto" */
	OPTION_LIST, /* string_list; may be repeated */
	OPTION_CALL, /* no value, but take(); may be repeated */
	OPTION_NUMBER, /* s64, not negative */
	OPTION_DURATION, /* s64 ns, not negative */
	OPTION_PERCENT, /* double */
};

/* Of the options in a group, only one may be given. */
enum option_group { GROUP_NONE, GROUP_FRAMES, GROUP_COUNT };

/* --help, the manual pages and the shell completions all come from these. */
struct cli_option {
	const char *name; /* without the dashes */
	char letter; /* or 0 */
	enum option_type type;
	void *value; /* left alone unless the option is given */
	const char *argument; /* FILE, or the choices as "text|json", which are then enforced */
	const char *help;
	void (*take)(const char *argument); /* for options whose order among each other matters */
	enum option_group group;
};

struct command {
	const char *name;
	int order; /* in the list of commands */
	const char *summary; /* one line */
	const char *operands; /* [INPUT...] */
	const char *description;
	const char *example; /* command lines, one per line */
	const struct cli_option *options; /* ended by an empty one */
	bool takes_command; /* the first operand ends the options */
	void (*more_help)(FILE *out); /* optional: lists of views, formats, ... */

	/* Gets the operands, with a NULL after them, and returns the exit status. */
	int (*run)(int argc, char **argv);
};

#define options_for_each(option, command) \
	for (const struct cli_option *option = (command)->options; option && option->name; option++)

static inline bool option_repeats(const struct cli_option *option)
{
	return option->type == OPTION_LIST || option->type == OPTION_CALL;
}

static inline bool option_has_choices(const struct cli_option *option)
{
	return option->argument && strchr(option->argument, '|');
}

REGISTRY_DECLARE(commands, const struct command);

void cli_set_command(const struct command *command);

/* These print "tracemark COMMAND: ..." to standard error, with users' text made harmless. */
void cli_say(const char *format, ...) printf_like(1, 2);
int cli_fail(const struct error *err); /* returns EXIT_FAILED */
int cli_misuse(const char *format, ...) printf_like(1, 2); /* returns EXIT_MISUSE */

/* The terminal's columns, or $COLUMNS; 0 if out is no terminal and that is not set. */
int cli_width(FILE *out);

#endif
