// SPDX-License-Identifier: MIT
#include "base/escape.h"
#include "base/units.h"
#include "cli/command.h"
#include "record/doctor.h"
#include "trace/cost_names.h"

static bool checks_counters;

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

#define RESULT_ROW "%-5s %-12s %12s %12s %7s  %s\n"

static void print_result(const struct counter_result *result)
{
	bool ran = result->verdict != COUNTER_DID_NOT_RUN;
	char ratio[32], source[sizeof(result->pmu) + 16];

	snprintf(ratio, sizeof(ratio), "%.2f", (double)result->measured / (double)result->expected);
	snprintf(source, sizeof(source), "%s, by %s",
		 BIT(result->cost) & TRACEMARK_COSTS_SOFTWARE ? "software" :
		 result->pmu[0]				      ? result->pmu :
								"hardware",
		 result->by_rdpmc ? "rdpmc" : "read");
	printf(RESULT_ROW, result->verdict == COUNTER_AGREES ? "ok" : "FAIL",
	       counter_names[result->cost].column,
	       ran ? format_count((s64)result->measured).text : "did not run",
	       format_count((s64)result->expected).text, ran ? ratio : "-", source);
}

static int check_counters(void)
{
	struct counter_results results;
	struct finding finding;
	struct error err;
	u32 wrong = 0;

	if (doctor_check_counters(&finding, &results, &err) < 0)
		return cli_fail(&err);
	print_finding(&finding);
	if (results.count)
		printf("\n" RESULT_ROW, "", "counter", "measured", "expected", "ratio", "source");
	for (u32 i = 0; i < results.count; i++) {
		print_result(&results.items[i]);
		wrong += results.items[i].verdict != COUNTER_AGREES;
	}
	if (wrong) {
		printf("\nDo not trust the counters marked FAIL: they are not within a factor of %g.\n",
		       COUNTER_TOLERANCE);
		return EXIT_CHECK_FAILED;
	}
	if (finding.health != HEALTH_GOOD) {
		puts("\nNo counter of cache misses could be checked.");
		return EXIT_FAILED;
	}
	printf("\nEvery count is within a factor of %g of what was expected.\n", COUNTER_TOLERANCE);
	return EXIT_DONE;
}

static int run(int argc, char **argv)
{
	if (argc)
		return cli_misuse("unexpected \"%s\"", argv[0]);
	if (checks_counters)
		return check_counters();
	if (doctor_run(print_finding) != HEALTH_BAD)
		return EXIT_DONE;
	puts("\n\"tracemark record\" still records markers, but no scheduler or GPU events.");
	return EXIT_FAILED;
}

static const struct cli_option options[] = {
	{ "counters", 0, OPTION_FLAG, &checks_counters, NULL,
	  "run code with known cache misses, and compare the CPU's counts with them" },
	{ 0 },
};

static const struct command doctor_command = {
	.name = "doctor",
	.order = 80,
	.summary = "check what this machine can record, and say how to fix what it cannot",
	.operands = "",
	.description =
		"Checks tracefs, permissions, kernel events, the clock, the CPU's counters and "
		"valgrind, for the user who runs it. The exit status is 1 if kernel events "
		"cannot be recorded. With --counters it is 3 if a count is wrong, and 1 if "
		"no cache misses can be counted.",
	.example = "tracemark doctor\n"
		   "sudo tracemark doctor\n"
		   "tracemark doctor --counters",
	.options = options,
	.run = run,
};
REGISTER(commands, doctor_command);
