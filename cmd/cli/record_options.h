/* SPDX-License-Identifier: MIT */
/* What the commands that record have in common. */
#ifndef CLI_RECORD_OPTIONS_H
#define CLI_RECORD_OPTIONS_H

#include "cli/command.h"
#include "record/record.h"

#define DEFAULT_RECORDER "default"

extern const struct cli_option cli_recording_options[];

/*
 * Checks the options and operands, and fills in options. A default_name makes
 * it a flight recorder. Prints any failure, and returns an exit status.
 */
int cli_recording_prepare(int argc, char **argv, const char *default_name,
			  struct record_options *options);

/* Records, prints the summary or the failure, and returns the exit status. */
int cli_recording_run(const struct record_options *options);

/* These print any failure, and return an exit status. */
int cli_check_recorder_name(const char *name);
int cli_check_recording_output(const char **output); /* may change it to "-" */
int cli_check_gpuvis_output(const char *output); /* which may be NULL */

#define CLI_GPUVIS_OPTION(flag)                                                                      \
	{                                                                                            \
		"gpuvis", 0, OPTION_FLAG, flag, NULL,                                                \
			"with -o FILE.dat: write blocks and GPU jobs in the forms that gpuvis reads" \
	}

void cli_recording_say(const char *message);

#endif
