/* SPDX-License-Identifier: MIT */
/* Finds the counters that changed far more in a slow frame than they do in a typical one. */
#ifndef ANALYZE_EXPLAIN_COUNTERS_H
#define ANALYZE_EXPLAIN_COUNTERS_H

#include "analyze/explain/explain.h"

/* A zeroed one is empty. */
struct counter_changes {
	struct map by_name;
};

/* frame_ns tells one frame from another. Only the first value before counts. */
void counter_changes_add(struct counter_changes *changes, s64 frame_ns, struct counter_jump change);
void counter_changes_release(struct counter_changes *changes);

void frame_find_jumps(struct slow_frame *frame, const struct counter_changes *slow,
		      const struct counter_changes *typical, u64 typical_frames);

#endif
