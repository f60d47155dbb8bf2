/* SPDX-License-Identifier: MIT */
/* Who calls whom, by name: from spans and stacks, or from a profile with no timeline. */
#ifndef ANALYZE_CALL_GRAPH_H
#define ANALYZE_CALL_GRAPH_H

#include "analyze/call_tree.h"

/* The calls to a block: all of them, or those from one caller. */
struct calls {
	str_id caller; /* 0 for all */
	str_id name;
	u32 line; /* for a sampled function: in the caller, or without one in itself. Else 0 */
	u64 count; /* not counting the recursive ones */
	u64 recursive; /* made while a call to it was under way */
	struct totals totals; /* inclusive figures count each outermost call once */
};

typedef VEC(const struct calls *) calls_list;

/* A zeroed one is empty. */
struct call_graph {
	struct map blocks; /* struct calls by name and line */
	struct map edges; /* struct calls by caller, name and line */
	struct totals all; /* the self figures of everything */
	bool has_times; /* a profile has none */
};

void call_graph_add_span(struct call_graph *graph, const struct span *span); /* from span_end() */
void call_graph_add_event(struct call_graph *graph, const struct event *event); /* takes profiles */

/*
 * Adds a node of the call tree that is no block, after the spans, and takes its time from the
 * block above it. Each of its samples and waits counts as a call. caller is 0 for a root.
 */
void call_graph_add_function(struct call_graph *graph, const struct call_node *node, str_id name,
			     str_id caller);

void call_graph_finish(struct call_graph *graph);
void call_graph_release(struct call_graph *graph);

bool trace_has_calls(const struct trace *trace);

#endif
