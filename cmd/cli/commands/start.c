// SPDX-License-Identifier: MIT
#include "cli/record_options.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/output.h"

static int started_pipe[2];

static void replace_with_null(int fd)
{
	int null = open("/dev/null", O_RDWR);

	if (null >= 0 && null != fd) {
		dup2(null, fd);
		close(null);
	}
}

/* Lets go of the caller's output, which may be a pipe that somebody reads to its end. */
static void on_started(void)
{
	replace_with_null(STDOUT_FILENO);
	replace_with_null(STDERR_FILENO);
	write_all(started_pipe[1], "", 1);
	close(started_pipe[1]);
}

static int run_in_background(struct record_options *options)
{
	close(started_pipe[0]);
	setsid();
	replace_with_null(STDIN_FILENO);
	options->started = on_started;
	return cli_recording_run(options);
}

/* A recorder that fails to start has said why itself. */
static int await_start(pid_t pid, const char *name)
{
	bool is_default = !strcmp(name, DEFAULT_RECORDER);
	int status;
	char byte;

	close(started_pipe[1]);
	if (read(started_pipe[0], &byte, 1) != 1) {
		if (waitpid(pid, &status, 0) != pid || !WIFEXITED(status))
			return RECORD_FAILED;
		return WEXITSTATUS(status);
	}
	cli_say("recording in the background, as process %d", pid);
	cli_say("next: tracemark snapshot%s%s", is_default ? "" : " --name ",
		is_default ? "" : name);
	return EXIT_DONE;
}

static int run(int argc, char **argv)
{
	struct record_options options;
	struct error err = { 0 };
	int status = cli_recording_prepare(argc, argv, DEFAULT_RECORDER, &options);
	pid_t pid;

	if (status)
		return status;
	if (options.live)
		return cli_misuse("--live needs the terminal: use \"tracemark record\"");
	pid = pipe2(started_pipe, O_CLOEXEC) < 0 ? -1 : fork();
	if (pid < 0) {
		error_describe_errno(&err, "cannot start the recorder");
		cli_fail(&err);
		return RECORD_FAILED;
	}
	return pid ? await_start(pid, options.flight.name) : run_in_background(&options);
}

static const struct command start_command = {
	.name = "start",
	.order = 11,
	.summary = "start a flight recorder in the background",
	.operands = "[-- COMMAND...]",
	.description = "Like \"record --flight 10s\", but returns as soon as recording has begun. "
		       "It goes on until \"tracemark stop\", or until its program ends.",
	.example = "sudo tracemark start -p 1234 --trigger 'frame>20ms'\n"
		   "sudo tracemark start --flight 30s -- ./server",
	.options = cli_recording_options,
	.takes_command = true,
	.run = run,
};
REGISTER(commands, start_command);
