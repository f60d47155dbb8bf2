/* SPDX-License-Identifier: MIT */
/* Samples and waits, added up by function. */
#ifndef ANALYZE_FUNCTION_TOTALS_H
#define ANALYZE_FUNCTION_TOTALS_H

#include "analyze/stack_times.h"
#include "model/model.h"

struct function_totals {
	u32 function; /* see site_function() */
	u64 self_samples, samples;
	s64 self_running_ns;
	struct times
		own_times; /* where it is the innermost frame, or the innermost of the program's */
	struct times times; /* where it is any frame, however many */

	u64 last_stack; /* that it was counted in */
};

/* A zeroed one is empty. */
struct function_set {
	struct map by_function; /* struct function_totals */
	u64 stack_count;
};

/* The stacks are those of samples if the state is running, and otherwise those of waits. */
void function_set_add(struct function_set *set, struct trace *trace,
		      const struct stack_times *stacks, enum thread_state state);
void function_set_release(struct function_set *set);

#endif
