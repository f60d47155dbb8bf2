// SPDX-License-Identifier: MIT
#include "cli/ftrace_options.h"

#include "base/alloc.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define ALL_CPUS "-1"

struct ftrace_flags cli_ftrace;

static VEC(struct event_choice) events;
static const char *stray_filter, *stray_trigger;
static struct buf cpumask;
static pid_list only_pids;

void cli_add_event(const char *pattern)
{
	if (cli_ftrace.excludes && pattern[0] != '!')
		pattern = xasprintf("!%s", pattern);
	vec_push(&events, (struct event_choice){ pattern });
}

/* As in trace-cmd, it is for the -e before it, and several must all hold. */
void cli_add_event_filter(const char *filter)
{
	struct event_choice *choice = events.count ? &vec_last(&events) : NULL;
	char *earlier;

	if (!choice || choice->pattern[0] == '!') {
		stray_filter = filter;
		return;
	}
	earlier = choice->filter;
	choice->filter = earlier ? xasprintf("(%s) && (%s)", earlier, filter) : xstrdup(filter);
	free(earlier);
}

void cli_add_event_trigger(const char *trigger)
{
	if (events.count)
		vec_push(&vec_last(&events).triggers, trigger);
	else
		stray_trigger = trigger;
}

/* After a colon the kernel takes a module, or a command that would outlast the recording. */
static int check_functions(const string_list *patterns, char letter)
{
	vec_for_each(pattern, patterns) {
		const char *colon = strchr(*pattern, ':');

		if (!**pattern || strpbrk(*pattern, " \t\n") ||
		    (colon && strncmp(colon, ":mod:", strlen(":mod:")) != 0))
			return cli_misuse("-%c takes one pattern for kernel functions, not \"%s\"",
					  letter, *pattern);
	}
	return EXIT_DONE;
}

static int check_tracer(const struct tracer_options *tracer)
{
	if (tracer->name &&
	    !text_is_one_of(text_of(tracer->name), TRACER_FUNCTION "|" TRACER_GRAPH))
		return cli_misuse(
			"-p takes a process id, function or function_graph, not \"%s\"; \"tracemark report\" reads what trace-cmd records with other tracers",
			tracer->name);
	if (!tracer->name && (tracer->only.count || tracer->never.count))
		return cli_misuse("-%c needs -p function or -p function_graph",
				  tracer->only.count ? 'l' : 'n');
	if (!tracer_needs_top_level(tracer) && (tracer->graphed.count || tracer->max_depth))
		return cli_misuse("%s needs -p function_graph",
				  tracer->graphed.count ? "-g" : "--max-graph-depth");
	if (check_functions(&tracer->only, 'l') || check_functions(&tracer->never, 'n'))
		return EXIT_MISUSE;
	return check_functions(&tracer->graphed, 'g');
}

static bool parse_pids(const char *list, pid_list *pids)
{
	struct text rest = text_of(list);
	s32 pid;

	do {
		if (!text_take_id(&rest, &pid) || !pid)
			return false;
		vec_push(pids, pid);
	} while (text_take_prefix(&rest, ","));
	return !rest.len;
}

static int prepare_threads(const struct record_options *options, struct scope_options *scope)
{
	vec_for_each(list, &cli_ftrace.pids)
		if (!parse_pids(*list, &only_pids))
			return cli_misuse("-P takes process ids, not \"%s\"", *list);
	scope->pids = only_pids;
	if (scope->children && !scope->command && !scope->pids.count)
		return cli_misuse("-c needs -F or -P; without them every process is recorded");
	if (!scope->command || options->command)
		return EXIT_DONE;
	if (!options->pid)
		return cli_misuse("-F needs a command to run; -P takes a process that is running");
	scope->command = false;
	vec_push(&only_pids, options->pid);
	scope->pids = only_pids;
	return EXIT_DONE;
}

/* Leaves the digits that count. */
static int prepare_cpumask(struct scope_options *scope)
{
	struct text rest = text_of(scope->cpumask);

	if (!rest.ptr || text_is(rest, ALL_CPUS)) {
		scope->cpumask = NULL;
		return EXIT_DONE;
	}
	text_take_prefix(&rest, "0x");
	while (rest.len)
		buf_put_text(&cpumask, text_take_until(&rest, ','));
	rest = text_of(buf_string(&cpumask));
	text_skip_all(&rest, '0');
	if (!rest.len || strspn(rest.ptr, HEX_DIGITS) != rest.len)
		return cli_misuse("-M takes a hexadecimal mask of one CPU or more, not \"%s\"",
				  scope->cpumask);
	scope->cpumask = rest.ptr;
	return EXIT_DONE;
}

/* These weave their own times, which are CLOCK_MONOTONIC's, closely into the kernel's. */
static const char *option_needing_mono(const struct record_options *options)
{
	if (options->pid)
		return "--pid";
	if (options->features.fast)
		return "--fast";
	if (options->features.sample_hz)
		return "--sample";
	if (options->features.probes.count)
		return "--probe";
	return options->flight.window_ns ? "a flight recorder" : NULL;
}

static int prepare_clock(struct record_options *options)
{
	const char *clock = options->ftrace.clock;

	if (!clock || !strcmp(clock, "mono")) {
		options->ftrace.clock = NULL;
		return EXIT_DONE;
	}
	if (option_needing_mono(options))
		return cli_misuse("%s needs the clock mono, not -C %s",
				  option_needing_mono(options), clock);
	if (options->command && !options->features.no_sample)
		cli_say("taking no samples, which need the clock mono");
	options->features.no_sample = true;
	return EXIT_DONE;
}

int cli_ftrace_prepare(struct record_options *options)
{
	struct ftrace_options *ftrace = &options->ftrace;

	ftrace->events = events.items;
	ftrace->event_count = events.count;
	if (stray_filter)
		return cli_misuse("-f '%s' must follow the -e that adds its events", stray_filter);
	if (stray_trigger)
		return cli_misuse("-R '%s' must follow the -e that names its events",
				  stray_trigger);
	if (check_tracer(&ftrace->tracer) || prepare_threads(options, &ftrace->scope) ||
	    prepare_cpumask(&ftrace->scope))
		return EXIT_MISUSE;
	return prepare_clock(options);
}
