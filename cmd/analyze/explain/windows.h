/* SPDX-License-Identifier: MIT */
/* Adds up what threads do during the frames that were chosen. */
#ifndef ANALYZE_EXPLAIN_WINDOWS_H
#define ANALYZE_EXPLAIN_WINDOWS_H

#include "analyze/explain/counters.h"
#include "analyze/explain/loops.h"
#include "model/locks.h"

/* Of one slow frame, or of all the typical frames of a loop together. A zeroed one is empty. */
struct frame_totals {
	u64 frame_count;
	s64 duration_ns;
	const struct task *thread; /* of the first frame */
	bool keeps_waits; /* so that they can be followed */
	bool is_done; /* see windows_drop_done() */
	bool lost_events;
	struct breakdown breakdown;
	struct map blocks; /* struct totals by name */
	struct map cost_stacks; /* by block and cost column, struct stack_times with costs for ns */
	struct counter_changes counters;
};

/* Adds the part of a frame in which its thread was not working on it. */
void frame_totals_add_route(struct frame_totals *totals, const struct frame_extent *frame);
void frame_totals_release(struct frame_totals *totals);

/* A zeroed one is ready to observe. */
struct windows {
	struct observer observer;
	struct lock_tracker locks;
	struct kernel_reasons *reasons;
	u32 trouble_columns;
	size_t cost_samples; /* that were kept since windows_drop_done() */
	struct map by_thread;
	struct map counter_values; /* by name and process */
};

void windows_observe(struct windows *windows, struct model *model, struct kernel_reasons *reasons);
void windows_release(struct windows *windows);

/* Before the model gets to the frame. The totals must last until they are dropped. */
void windows_add(struct windows *windows, const struct frame_extent *frame,
		 struct frame_totals *totals);
void windows_drop_done(struct windows *windows);

#endif
