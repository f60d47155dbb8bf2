/* SPDX-License-Identifier: MIT */
/* Finds the call stack whose time grew over a typical frame's, which need not be the hottest. */
#ifndef ANALYZE_EXPLAIN_GROWTH_H
#define ANALYZE_EXPLAIN_GROWTH_H

#include "analyze/explain/kernel_reason.h"
#include "analyze/stack_times.h"

struct growth_question {
	const struct stack_times *slow;
	const struct stack_times *typical; /* the sum of typical_frames frames; may be NULL */
	u64 typical_frames;
	s64 excess_ns; /* what the answer has to account for a good part of */
	bool is_sampled; /* running time, as against waits */
};

/* All 0 if nothing stands out. */
struct growth {
	u32 stack;
	s64 ns; /* by how much the program's function in it grew */
	enum reason running; /* if is_sampled */
	str_id syscall;
};

struct growth growth_find(struct kernel_reasons *reasons, const struct growth_question *question);

#endif
