/* SPDX-License-Identifier: MIT */
/* Tells whether the frames of a group come at a fixed period. */
#ifndef ANALYZE_EXPLAIN_RECURRENCE_H
#define ANALYZE_EXPLAIN_RECURRENCE_H

#include "analyze/explain/explain.h"
#include "analyze/stats/distribution.h"

/* A zeroed one is empty. */
struct recurrence {
	bool has_begun;
	s64 start_ns, end_ns; /* of the last burst of frames */
	u64 ordinal; /* of its first */
	s64 first_ns; /* the start of the first burst */
	u32 loop;
	bool loops_differ;
	struct distribution gaps_ns, gaps_frames; /* from the start of one burst to the next */
};

void recurrence_add(struct recurrence *recurrence, const struct slow_frame *frame);

/* Sets the group's periods. */
void recurrence_describe(struct recurrence *recurrence, struct frame_group *group);
void recurrence_release(struct recurrence *recurrence);

#endif
