/* SPDX-License-Identifier: MIT */
/* What the commands that record have in common. */
#ifndef CLI_RECORDING_H
#define CLI_RECORDING_H

#include "cli/command.h"
#include "record/record.h"

extern const struct cli_option cli_recording_options[];

/* Checks the options and operands and fills in options. Prints any failure; returns an exit status. */
int cli_recording_prepare(int argc, char **argv, struct record_options *options);

/* Records, prints the summary or the failure, and returns the exit status. */
int cli_recording_run(const struct record_options *options);

#endif
