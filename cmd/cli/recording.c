// SPDX-License-Identifier: MIT
#include "cli/recording.h"

#include <limits.h>
#include <unistd.h>

#include "base/units.h"

static struct record_options given = { .output = DEFAULT_TRACE };
static string_list events;
static s64 pid = -1, buffer_kb = -1, duration_ns = -1;
static bool strict;

const struct cli_option cli_recording_options[] = {
	{ "output", 'o', OPTION_STRING, &given.output, "FILE",
	  "where to write, in the format that its extension names; - is standard output" },
	{ "pid", 'p', OPTION_NUMBER, &pid, "PID", "attach to a program that is running" },
	{ "duration", 0, OPTION_DURATION, &duration_ns, "T",
	  "stop after T, and send the command SIGTERM" },
	{ "user", 0, OPTION_STRING, &given.user, "NAME",
	  "run the command as this user, not as the one who ran sudo" },
	{ "event", 'e', OPTION_LIST, &events, "EVENT",
	  "add kernel events: SYSTEM:EVENT, either alone, or wildcards; !EVENT leaves out" },
	{ "buffer", 'b', OPTION_NUMBER, &buffer_kb, "KB", "size of each CPU's kernel buffer" },
	{ "top-level", 0, OPTION_FLAG, &given.ftrace.top_level, NULL,
	  "use ftrace's top-level buffer, and restore its settings afterwards" },
	{ "strict", 0, OPTION_FLAG, &strict, NULL, "fail if any event is lost" },
	{ "fast", 0, OPTION_FLAG, &given.features.fast, NULL,
	  "take markers through shared memory, with no system calls" },
	{ "min-duration", 0, OPTION_DURATION, &given.features.min_duration_ns, "T",
	  "keep only blocks that last at least T" },
	{ "cache", 0, OPTION_OPTIONAL, &given.features.cache, "auto|hw|sim",
	  "measure each block's cache misses, with counters or by simulation" },
	{ "perf-events", 0, OPTION_STRING, &given.features.perf_events, "LIST",
	  "count these perf events in each block, such as page-faults,task-clock" },
	{ "functions", 0, OPTION_FLAG, &given.features.functions, NULL,
	  "make a block of each call in code built with -finstrument-functions" },
	{ "function-depth", 0, OPTION_NUMBER, &given.features.function_depth, "N",
	  "leave out calls that are nested deeper than N" },
	{ "function-filter", 0, OPTION_STRING, &given.features.function_filter, "PATTERNS",
	  "record only functions that match: PATTERN,!PATTERN,..." },
	{ "allocs", 0, OPTION_FLAG, &given.features.allocs, NULL,
	  "record malloc, free and their family" },
	{ "stacks", 0, OPTION_FLAG, &given.features.stacks, NULL,
	  "record the call stack of each allocation" },
	{ "locks", 0, OPTION_FLAG, &given.features.locks, NULL,
	  "record pthread mutexes, rwlocks and condition waits" },
	{ 0 },
};

static void say(const char *message)
{
	cli_say("%s", message);
}

/* The first option given that works only on a program that we launch, or NULL. */
static const char *option_needing_command(const struct record_options *options)
{
	const struct feature_options *features = &options->features;

	if (options->user)
		return "--user";
	if (features->allocs)
		return "--allocs";
	if (features->locks)
		return "--locks";
	if (options->pid)
		return NULL;
	if (features->cache || features->perf_events)
		return features->cache ? "--cache" : "--perf-events";
	return features->functions ? "--functions" : NULL;
}

int cli_recording_prepare(int argc, char **argv, struct record_options *options)
{
	*options = given;
	options->command = argc ? argv : NULL;
	options->pid = (pid_t)max(pid, 0);
	options->duration_ns = max(duration_ns, 0);
	options->ftrace.events = events.items;
	options->ftrace.event_count = events.count;
	options->ftrace.buffer_kb = max(buffer_kb, 0);
	options->say = say;

	if (!pid || pid > INT_MAX)
		return cli_misuse("-p takes a process id, not %lld", pid);
	if (!buffer_kb || !duration_ns)
		return cli_misuse("%s must be more than 0", buffer_kb ? "--duration" : "-b");
	if (options->pid && options->command)
		return cli_misuse("give either -p or a command, not both");
	if (!options->command && option_needing_command(options))
		return cli_misuse("%s needs a command to run", option_needing_command(options));
	if (!*options->output)
		return cli_misuse("-o needs a file name");
	if (!strcmp(options->output, "-") && isatty(STDOUT_FILENO))
		return cli_misuse("a recording is binary, and standard output is a terminal");
	return EXIT_DONE;
}

static void print_losses(const struct record_totals *totals)
{
	bool in_kernel = false;

	vec_for_each(loss, &totals->losses) {
		const char *more = loss->uncounted ? "more than " : "";

		in_kernel |= loss->cpu != NO_CPU;
		if (loss->cpu == NO_CPU)
			cli_say("lost %s%s markers: shared memory was full", more,
				format_count(loss->count).text);
		else
			cli_say("lost %s%s events on CPU %d", more, format_count(loss->count).text,
				loss->cpu);
	}
	if (in_kernel)
		cli_say("to lose none, enlarge the buffers with -b KB, or record fewer events");
}

static void print_summary(const char *path, const struct record_totals *totals)
{
	bool piped = !strcmp(path, "-");

	cli_say("wrote %s: %s events in %s, %s%s", piped ? "standard output" : path,
		format_count((s64)totals->events).text, format_duration(totals->duration_ns).text,
		format_bytes((s64)totals->bytes).text, totals->losses.count ? "" : ", none lost");
	print_losses(totals);
	if (!strcmp(path, DEFAULT_TRACE))
		cli_say("next: tracemark report, or tracemark explain");
	else if (!piped)
		cli_say("next: tracemark report %s", path);
}

int cli_recording_run(const struct record_options *options)
{
	struct record_result result;
	struct error err = { 0 };

	if (record_run(options, &result, &err) < 0) {
		cli_fail(&err);
	} else {
		print_summary(options->output, &result.totals);
		if (strict && result.totals.losses.count) {
			cli_say("events were lost, which --strict makes a failure");
			result.status = RECORD_FAILED;
		}
	}
	vec_release(&result.totals.losses);
	return result.status;
}
