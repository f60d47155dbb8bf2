/* SPDX-License-Identifier: MIT */
/* --help, and what else is made from the tables of commands and options. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/command.h"

void help_overview(FILE *out);
void help_command(FILE *out, const struct command *command);

/* Prints "bash-completion", "zsh-completion", "man" or "man-COMMAND"; false for anything else. */
bool help_generate(FILE *out, const char *what);

/* The command listed after previous, which is NULL for the first; NULL after the last. */
const struct command *command_after(const struct command *previous);

#define commands_for_each(command) \
	for (const struct command *command = NULL; (command = command_after(command));)

#endif
