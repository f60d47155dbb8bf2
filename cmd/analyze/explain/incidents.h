/* SPDX-License-Identifier: MIT */
/* Tells which slow frames were held up by one and the same stall. */
#ifndef ANALYZE_EXPLAIN_INCIDENTS_H
#define ANALYZE_EXPLAIN_INCIDENTS_H

#include "analyze/explain/explain.h"

struct group_tally;

struct incident_part {
	struct group_tally *group;
	u64 victim_count;
};

struct incident {
	u64 serial; /* from 1 */
	s64 start_ns, end_ns;
	struct group_tally *culprit; /* of the first frame in whose own work it lay, or NULL */
	VEC(struct incident_part) parts;
};

/* Embed a zeroed one, and set the trace and the callback. */
struct incidents {
	struct trace *trace;
	void (*closed)(struct incidents *self, const struct incident *incident);
	struct map by_source; /* the last of each */
	u64 count;
};

/* Sets the frame's incident and is_victim. Frames must come roughly in order of ending. */
struct incident *incidents_join(struct incidents *incidents, struct slow_frame *frame);

/* Closes those that are still open. */
void incidents_release(struct incidents *incidents);

#endif
