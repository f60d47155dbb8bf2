/* SPDX-License-Identifier: MIT */
/* What a thread was doing, as far as its own interval tells. */
#ifndef ANALYZE_EXPLAIN_ACTIVITY_H
#define ANALYZE_EXPLAIN_ACTIVITY_H

#include "analyze/explain/explain.h"
#include "analyze/explain/kernel_reason.h"

struct activity {
	u8 kind; /* enum cause_kind */
	u8 missing_data;
	u8 reason; /* for running and for runnable, only interrupts and quotas set one apart */
	bool is_frame; /* the block is the frame itself, and then its name does not matter */
	str_id block;
	str_id interrupt; /* that took the time, or that ended a wait for a device */
	const struct task *waker; /* thread, or io that a kernel thread ended; else NULL */
	u32 ring; /* gpu: 1 + the ring's index, or 0 if that is not known */

	/* These are not part of its identity. */
	const struct call_path *path; /* in a breakdown, what all have in common */
	u64 call; /* the serial of the block's span */
	struct text text; /* of that span, and borrowed; none if the name says it all */
	u32 stack; /* of a wait */
	str_id syscall;
	u32 khz;
};

struct activity activity_of(struct kernel_reasons *reasons, const struct state_interval *interval);

/* That of the interval in which the sample lies. */
struct activity activity_of_sample(struct kernel_reasons *reasons, const struct sample *sample);

#endif
