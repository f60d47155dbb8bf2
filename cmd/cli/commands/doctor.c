// SPDX-License-Identifier: MIT
#include "base/escape.h"
#include "cli/command.h"
#include "record/doctor.h"

static void print_line(const char *health, const char *subject, const char *text)
{
	struct buf line = { 0 };

	buf_printf(&line, "%-5s %-12s ", health, subject);
	escape_terminal(&line, text_of(text));
	puts(buf_string(&line));
	buf_release(&line);
}

static void print_finding(const struct finding *finding)
{
	static const char *const words[] = {
		[HEALTH_GOOD] = "ok",
		[HEALTH_LIMITED] = "note",
		[HEALTH_BAD] = "FAIL",
	};

	print_line(words[finding->health], finding->subject, finding->what.message);
	if (finding->health != HEALTH_GOOD && finding->what.hint[0])
		print_line("", "  fix:", finding->what.hint);
}

static int run(int argc, char **argv)
{
	if (argc)
		return cli_misuse("unexpected \"%s\"", argv[0]);
	if (doctor_run(print_finding) != HEALTH_BAD)
		return EXIT_DONE;
	puts("\n\"tracemark record\" still records markers, but no scheduler or GPU events.");
	return EXIT_FAILED;
}

static const struct command doctor_command = {
	.name = "doctor",
	.order = 80,
	.summary = "check what this machine can record, and say how to fix what it cannot",
	.operands = "",
	.description =
		"Checks tracefs, permissions, kernel events, the clock, the CPU's counters and "
		"valgrind, for the user who runs it. The exit status is 1 if kernel events "
		"cannot be recorded.",
	.example = "tracemark doctor\n"
		   "sudo tracemark doctor",
	.options = (const struct cli_option[]){ { 0 } },
	.run = run,
};
REGISTER(commands, doctor_command);
