/* SPDX-License-Identifier: MIT */
/* Reads a subcommand's options from its table. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/command.h"

/*
 * argv[0] is the subcommand. Returns true if it is to run, with its operands from
 * *first_operand on; else the help or the mistake has been printed, and *status set.
 */
bool options_parse(const struct command *command, int argc, char **argv, int *first_operand,
		   int *status);

#endif
