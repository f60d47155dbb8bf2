/* SPDX-License-Identifier: MIT */
/* Tells which slow frames were held up by one and the same stall. */
#ifndef ANALYZE_EXPLAIN_INCIDENTS_H
#define ANALYZE_EXPLAIN_INCIDENTS_H

#include "analyze/explain/explain.h"

struct group_tally;

struct incident_part {
	struct group_tally *group;
	u64 counts[STALL_AHEAD_IN_QUEUE + 1]; /* of frames, by their reach */
};

struct incident {
	u64 serial; /* from 1 */
	s64 start_ns, end_ns;
	struct group_tally *culprit; /* of the first frame that it reached most directly */
	enum stall_reach culprit_reach;
	VEC(struct incident_part) parts;
};

/* Embed a zeroed one, and set the trace and the callback. */
struct incidents {
	struct trace *trace;
	void (*closed)(struct incidents *self, const struct incident *incident);
	struct map by_source; /* the last of each */
	struct map backlogs; /* by the task_key() of the queue's thread */
	u64 count;
};

/*
 * The frame's main cause, or for a queued frame what held up the queue if that is known. It may
 * be NULL, and lasts until the next call.
 */
const struct cause *incidents_stall_of(struct incidents *incidents, const struct slow_frame *frame);

/* Sets the frame's incident and reach. Frames must come roughly in order of ending. */
struct incident *incidents_join(struct incidents *incidents, struct slow_frame *frame,
				const struct cause *stall);

/* Closes those that are still open. */
void incidents_release(struct incidents *incidents);

#endif
