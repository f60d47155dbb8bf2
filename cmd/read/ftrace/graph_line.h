/* SPDX-License-Identifier: MIT */
/* The syntax of the function_graph tracer's lines. */
#ifndef READ_FTRACE_GRAPH_LINE_H
#define READ_FTRACE_GRAPH_LINE_H

#include "read/ftrace/line.h"

#define GRAPH_ENTRY_EVENT "funcgraph_entry"
#define GRAPH_EXIT_EVENT "funcgraph_exit"

/* An entry, an exit, or both for a function that called no other. */
struct graph_call {
	bool enters, exits;
	struct text function; /* empty for a lone brace */
	s32 depth;
	s64 duration_ns; /* TIME_UNKNOWN if the line has none */
};

/* "0)  cat-90  =>  <idle>-0": the CPU's next lines are another thread's. */
struct graph_switch {
	s32 cpu;
	struct graph_task {
		struct text comm;
		s32 tid;
	} prev, next;
};

/*
 * The kernel's line for a call, named GRAPH_ENTRY_EVENT even if it is an exit, or for another
 * event. Without the column of times, line->ts is TIME_UNKNOWN.
 */
bool graph_line_parse(struct text text, struct event_line *line);

/* The payload of such a line, or of one of trace-cmd's for either event. */
bool graph_call_parse(struct text payload, struct graph_call *call);

bool graph_switch_parse(struct text text, struct graph_switch *change);

/* The dashes around a switch, or the arrow at either end of an interrupt. */
bool graph_line_is_ornament(struct text text);

#endif
