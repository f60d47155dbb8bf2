/* SPDX-License-Identifier: MIT */
/* Time summed by call stack. */
#ifndef ANALYZE_STACK_TIMES_H
#define ANALYZE_STACK_TIMES_H

#include "trace/trace.h"

struct stack_time {
	u32 stack; /* 0 for time with none */
	str_id syscall; /* if events gave it; see struct state_interval */
	s64 ns;
	u64 count; /* of samples or waits */
};

/* A zeroed one is empty. */
struct stack_times {
	struct map by_stack; /* struct stack_time */
};

void stack_times_add(struct stack_times *times, struct stack_time more);
void stack_times_merge(struct stack_times *times, const struct stack_times *more);
void stack_times_release(struct stack_times *times);

#endif
