// SPDX-License-Identifier: MIT
/* "snapshot" and "stop": the two things to ask of a recorder in the background. */
#include "cli/record_options.h"

#include <unistd.h>

#include "record/flight/control.h"
#include "record/output/file.h"

static const char *name = DEFAULT_RECORDER;
static const char *output;
static bool for_gpuvis;

#define NAME_OPTION                                                                          \
	{                                                                                    \
		"name", 0, OPTION_STRING, &name, "NAME", "the name that it was started with" \
	}

/* The recorder may be root, so it gets an open file and never a path. */
static int fetch_snapshot(const struct user *user, struct error *err)
{
	struct recording_file file;
	struct export_options export = { for_gpuvis, cli_recording_say };
	int ret = recording_file_open(&file, output, user, export, err);
	u64 bytes;

	if (!ret)
		ret = control_call(user->uid, name, CONTROL_SNAPSHOT, fileno(file.output.file),
				   cli_recording_say, err);
	ret = ret ?: recording_file_commit(&file, &bytes, err);
	recording_file_close(&file);
	return ret;
}

static int ask(enum control_verb verb, int argc, char **argv)
{
	struct error err = { 0 };
	struct user user;
	int ret;

	if (argc)
		return cli_misuse("unexpected \"%s\"", argv[0]);
	if (cli_check_recorder_name(name) || (output && cli_check_recording_output(&output)) ||
	    (for_gpuvis && cli_check_gpuvis_output(output)))
		return EXIT_MISUSE;

	user_invoking(&user);
	ret = user_become(&user, &err);
	if (!ret && output)
		ret = fetch_snapshot(&user, &err);
	else if (!ret)
		ret = control_call(user.uid, name, verb, -1, cli_recording_say, &err);
	user_release(&user);
	return ret < 0 ? cli_fail(&err) : EXIT_DONE;
}

static int run_snapshot(int argc, char **argv)
{
	return ask(CONTROL_SNAPSHOT, argc, argv);
}

static int run_stop(int argc, char **argv)
{
	return ask(CONTROL_STOP, argc, argv);
}

static const struct cli_option snapshot_options[] = {
	{ "output", 'o', OPTION_STRING, &output, "FILE",
	  "where to write, in the format that its extension names; - is standard output" },
	CLI_GPUVIS_OPTION(&for_gpuvis),
	NAME_OPTION,
	{ 0 },
};

static const struct cli_option stop_options[] = {
	NAME_OPTION,
	{ 0 },
};

static const struct command snapshot_command = {
	.name = "snapshot",
	.order = 12,
	.summary = "save what the flight recorder holds",
	.operands = "",
	.description =
		"Saves the last seconds of the recorder that \"tracemark start\" began, which "
		"goes on. Without -o, the file is named as that command was told, with a "
		"number from the second on. It needs no sudo.",
	.example = "tracemark snapshot\n"
		   "tracemark snapshot -o stutter.tmk",
	.options = snapshot_options,
	.run = run_snapshot,
};
REGISTER(commands, snapshot_command);

static const struct command stop_command = {
	.name = "stop",
	.order = 13,
	.summary = "stop the flight recorder",
	.operands = "",
	.description =
		"Ends the recorder that \"tracemark start\" began, and lists what its triggers "
		"saved. One with no triggers that has saved nothing saves its last seconds "
		"now. A command that it launched gets SIGTERM. It needs no sudo.",
	.example = "tracemark stop",
	.options = stop_options,
	.run = run_stop,
};
REGISTER(commands, stop_command);
