/* SPDX-License-Identifier: MIT */
/* The options of "record" that say what the kernel traces. Their letters are trace-cmd's. */
#ifndef CLI_FTRACE_OPTIONS_H
#define CLI_FTRACE_OPTIONS_H

#include "cli/command.h"
#include "record/ftrace/clock.h"
#include "record/record.h"

struct ftrace_flags {
	struct ftrace_options options;
	string_list pids;
	bool excludes; /* -v has been given */
};

extern struct ftrace_flags cli_ftrace;

void cli_add_event(const char *pattern);
void cli_add_event_filter(const char *filter);
void cli_add_event_trigger(const char *trigger);

/* clang-format off */
#define CLI_FTRACE_OPTIONS                                                                          \
	{ "exclude", 'v', OPTION_FLAG, &cli_ftrace.excludes, NULL,                                  \
	  "make each -e after it leave its events out" },                                           \
	{ "event-trigger", 'R', OPTION_CALL, NULL, "TRIGGER",                                       \
	  "give the -e before it a kernel trigger, such as stacktrace or 'traceoff:1'",             \
	  cli_add_event_trigger },                                                                  \
	{ "event-stacks", 'T', OPTION_FLAG, &cli_ftrace.options.stacks, NULL,                       \
	  "record the kernel's stack at every event" },                                             \
	{ "only-command", 'F', OPTION_FLAG, &cli_ftrace.options.scope.command, NULL,                \
	  "keep only the kernel events and functions of the program's first thread" },              \
	{ "only-pid", 'P', OPTION_LIST, &cli_ftrace.pids, "PID",                                    \
	  "likewise for this process or thread; repeat it, or give a list with commas" },           \
	{ "children", 'c', OPTION_FLAG, &cli_ftrace.options.scope.children, NULL,                   \
	  "with -F or -P: also the other threads, and the processes that are started" },            \
	{ "cpumask", 'M', OPTION_STRING, &cli_ftrace.options.scope.cpumask, "HEX",                  \
	  "trace only these CPUs" },                                                                \
	{ "clock", 'C', OPTION_STRING, &cli_ftrace.options.clock, TRACE_CLOCKS,                     \
	  "the clock of the recording; the default is mono" },                                      \
	{ "tracer", 0, OPTION_STRING, &cli_ftrace.options.tracer.name,                              \
	  TRACER_FUNCTION "|" TRACER_GRAPH,                                                         \
	  "record the kernel's function calls: as events, or as blocks" },                          \
	{ "kernel-function", 'l', OPTION_LIST, &cli_ftrace.options.tracer.only, "PATTERN",          \
	  "trace only these kernel functions; may be repeated, as may -g and -n" },                 \
	{ "graph-function", 'g', OPTION_LIST, &cli_ftrace.options.tracer.graphed, "PATTERN",        \
	  "function_graph: trace only these kernel functions and all that they call" },             \
	{ "notrace", 'n', OPTION_LIST, &cli_ftrace.options.tracer.never, "PATTERN",                 \
	  "never trace these kernel functions" },                                                   \
	{ "max-graph-depth", 0, OPTION_NUMBER, &cli_ftrace.options.tracer.max_depth, "N",           \
	  "function_graph: trace only N levels of calls" }
/* clang-format on */

/*
 * Fills in options->ftrace, once the rest of options is. Prints any failure, and returns an
 * exit status.
 */
int cli_ftrace_prepare(struct record_options *options);

#endif
