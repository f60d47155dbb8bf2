/* SPDX-License-Identifier: MIT */
/*
 * Costs by line, for the callgrind export. A block calls the functions in which it ran up its own
 * costs, and these move down to their lines, so no block's total changes.
 */
#ifndef WRITE_CALLGRIND_LINES_H
#define WRITE_CALLGRIND_LINES_H

#include "analyze/call_graph.h"

struct cost_line {
	str_id owner; /* the block, or the function of a profile, whose own costs include these */
	str_id function; /* the name in the graph that lists the line; may be the owner's */
	u32 site;
	bool is_inlined; /* it seems so, as its file is a header */
	struct costs costs;
};

/* A zeroed one with a trace is empty. */
struct cost_lines {
	struct trace *trace;
	VEC(struct cost_line *) sorted; /* by function, from cost_lines_finish() on */
	struct map by_place; /* struct cost_line by owner and site */
	struct map owners;
};

void cost_lines_add_sample(struct cost_lines *lines, const struct cost_sample *sample);
void cost_lines_add_own(struct cost_lines *lines, str_id function, u32 site,
			const struct costs *costs);

/* Adds the functions and the calls to a graph that has everything else. */
void cost_lines_finish(struct cost_lines *lines, struct call_graph *graph);

/* Takes from an owner's self costs what its lines have. */
void cost_lines_subtract(const struct cost_lines *lines, str_id owner, struct costs *self);

void cost_lines_release(struct cost_lines *lines);

#endif
