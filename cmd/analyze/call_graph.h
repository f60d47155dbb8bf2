/* SPDX-License-Identifier: MIT */
/* Who calls whom, by name: from spans, or from a profile with no timeline. */
#ifndef ANALYZE_CALL_GRAPH_H
#define ANALYZE_CALL_GRAPH_H

#include "analyze/totals.h"

/* The calls to a block: all of them, or those from one caller. */
struct calls {
	str_id caller; /* 0 for all */
	str_id name;
	u64 count; /* not counting the recursive ones */
	u64 recursive; /* made while a call to it was under way */
	struct totals totals; /* inclusive figures count each outermost call once */
};

typedef VEC(const struct calls *) calls_list;

/* A zeroed one is empty. */
struct call_graph {
	struct map blocks; /* struct calls by name */
	struct map edges; /* struct calls by caller and name */
	struct totals all; /* the self figures of everything */
	bool has_spans; /* else there are no times */
};

void call_graph_add_span(struct call_graph *graph, const struct span *span); /* from span_end() */
void call_graph_add_event(struct call_graph *graph, const struct event *event); /* takes profiles */
void call_graph_finish(struct call_graph *graph);
void call_graph_release(struct call_graph *graph);

bool trace_has_calls(const struct trace *trace);

#endif
