/* SPDX-License-Identifier: MIT */
/* Sorts any number of slow frames by their largest cause, and keeps only the worst of each. */
#ifndef ANALYZE_EXPLAIN_GROUPS_H
#define ANALYZE_EXPLAIN_GROUPS_H

#include "analyze/explain/incidents.h"
#include "base/heap.h"

struct groups {
	struct incidents incidents;
	struct strtab keys;
	VEC(struct group_tally *) tallies; /* by the id of their key, less 1 */
	size_t gaps_kept;
	u64 ungrouped_count;
	heap_t members; /* struct tallied_member, the quickest first */
	size_t members_max;
};

void groups_init(struct groups *groups, struct trace *trace, size_t members_max);

/* Sets the frame's incident too. Frames must come roughly in order of ending. */
void groups_add(struct groups *groups, struct slow_frame *frame);

/* For a frame that is over the limit only because its loop's typical frame is. */
void groups_add_typical(struct groups *groups, const struct slow_frame *frame,
			const struct slow_frame *typical, s64 limit_ns);

/* Gives the groups to out, unless that is NULL, and releases the rest. */
void groups_finish(struct groups *groups, struct explanation *out);

#endif
