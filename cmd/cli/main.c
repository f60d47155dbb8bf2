// SPDX-License-Identifier: MIT
/* Picks the subcommand and runs it. */
#include <locale.h>
#include <sys/resource.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/trace_cmd.h"

static void name_limit(int resource, const char *name)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit) && limit.rlim_cur != RLIM_INFINITY)
		fprintf(stderr, "hint: the limit on %s is %llu MiB\n", name,
			(u64)limit.rlim_cur >> 20);
}

static void out_of_memory(void)
{
	fputs("tracemark: out of memory\n", stderr);
	name_limit(RLIMIT_AS, "address space (ulimit -v)");
	name_limit(RLIMIT_DATA, "data (ulimit -d)");
	exit(EXIT_FAILED);
}

static const struct command *find_command(const char *name)
{
	registry_for_each(row, commands)
		if (!strcmp((*row)->name, name))
			return *row;
	return NULL;
}

static bool is_either(const char *word, const char *a, const char *b)
{
	return !strcmp(word, a) || !strcmp(word, b);
}

static int unknown_command(const char *name)
{
	const char *answer = trace_cmd_command_answer(name);

	if (answer)
		return cli_misuse("\"%s\" is trace-cmd's command; here: %s", name, answer);
	if (!access(name, X_OK) && strchr(name, '/'))
		return cli_misuse("to trace a program, run: tracemark record -- %s", name);
	return cli_misuse("unknown command \"%s\"", name);
}

static int show_help(const char *topic)
{
	const struct command *command = topic ? find_command(topic) : NULL;

	if (!topic)
		help_overview(stdout);
	else if (command)
		help_command(stdout, command);
	else if (!help_generate(stdout, topic))
		return unknown_command(topic);
	return EXIT_DONE;
}

static int dispatch(int argc, char **argv)
{
	const struct command *command;
	int status, first_operand;

	if (argc < 1) {
		help_overview(stderr);
		return EXIT_MISUSE;
	}
	if (is_either(argv[0], "--help", "-h") || !strcmp(argv[0], "help"))
		return show_help(argv[1]);
	if (is_either(argv[0], "--version", "version")) {
		puts("tracemark " TRACEMARK_RELEASE);
		return EXIT_DONE;
	}
	command = find_command(argv[0]);
	if (!command)
		return unknown_command(argv[0]);
	cli_set_command(command);
	if (!options_parse(command, argc, argv, &first_operand, &status))
		return status;
	return command->run(argc - first_operand, argv + first_operand);
}

int main(int argc, char **argv)
{
	struct error err;
	int status;

	/* For the widths of characters alone: numbers stay as programs read them. */
	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		setlocale(LC_CTYPE, "");
	alloc_failed = out_of_memory;
	status = dispatch(argc - 1, argv + 1);
	if ((fflush(stdout) || ferror(stdout)) && status == EXIT_DONE) {
		error_describe_errno(&err, "cannot write standard output");
		return cli_fail(&err);
	}
	return status;
}
