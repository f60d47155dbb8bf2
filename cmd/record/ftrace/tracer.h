/* SPDX-License-Identifier: MIT */
/* The kernel's function tracers. */
#ifndef RECORD_FTRACE_TRACER_H
#define RECORD_FTRACE_TRACER_H

#include "record/ftrace/instance.h"
#include "trace/trace.h"

#define TRACER_FUNCTION "function"
#define TRACER_GRAPH "function_graph"

struct tracer_options {
	const char *name; /* one of the two, or NULL */
	string_list only, never, graphed; /* -l, -n and -g */
	s64 max_depth; /* 0 for no limit */
};

/* Instances lack the files that limit function_graph, and before Linux 6.11 the tracer too. */
static inline bool tracer_needs_top_level(const struct tracer_options *options)
{
	return text_is(text_of(options->name), TRACER_GRAPH);
}

/* Before the buffers are opened: the kernel changes no tracer that has a reader. */
int tracer_set_up(const struct tracer_options *options, struct instance *instance,
		  struct trace *trace, struct error *err);

#endif
