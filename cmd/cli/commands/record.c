// SPDX-License-Identifier: MIT
#include "cli/record_options.h"

static void say_how_to_stop(void)
{
	cli_say("recording; Ctrl-C ends it");
}

static int run(int argc, char **argv)
{
	struct record_options options;
	int status = cli_recording_prepare(argc, argv, NULL, &options);

	if (!options.command && !options.duration_ns)
		options.started = say_how_to_stop;
	return status ?: cli_recording_run(&options);
}

static const struct command record_command = {
	.name = "record",
	.order = 10,
	.summary = "record a program's markers with the kernel's scheduler and GPU events",
	.operands = "[-- COMMAND...]",
	.description =
		"Runs COMMAND and records it, with its children, until it ends. With -p it "
		"attaches to a running program; with neither, it records the system until Ctrl-C.\n"
		"Under sudo, the command runs as you and the file is yours. Without access to "
		"tracefs, only markers are recorded.\n"
		"The exit status is the command's, or 125 if the recording failed, 126 if the "
		"command cannot be run and 127 if it was not found.",
	.example = "sudo tracemark record -- ./game\n"
		   "sudo tracemark record --fast -e irq -o game.tmk -- ./game --level 2\n"
		   "sudo tracemark record -p 1234 --duration 5s\n"
		   "sudo tracemark record --flight 10s --trigger 'frame>20ms' -- ./game",
	.options = cli_recording_options,
	.takes_command = true,
	.run = run,
};
REGISTER(commands, record_command);
