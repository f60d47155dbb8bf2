/* SPDX-License-Identifier: MIT */
/* What the kernel's frames of a stack say that a thread was doing. */
#ifndef ANALYZE_EXPLAIN_KERNEL_REASON_H
#define ANALYZE_EXPLAIN_KERNEL_REASON_H

#include "trace/trace.h"

struct kernel_reason {
	bool is_known;
	enum reason waiting; /* if the thread was blocked there; REASON_TIMEOUT for a poll */
	enum reason running; /* if it was sampled there */
	str_id syscall;
	str_id function; /* the innermost of the kernel's that is not the scheduler's */
};

/* Set the trace in a zeroed one. */
struct kernel_reasons {
	struct trace *trace;
	VEC(struct kernel_reason) by_stack;
};

/* All is unknown of stack 0. */
struct kernel_reason kernel_reason_of(struct kernel_reasons *reasons, u32 stack);
void kernel_reasons_release(struct kernel_reasons *reasons);

#endif
