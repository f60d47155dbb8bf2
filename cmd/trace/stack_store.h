/* SPDX-License-Identifier: MIT */
/* Keeps each distinct stack once, in memory that is bounded however many samples there are. */
#ifndef TRACE_STACK_STORE_H
#define TRACE_STACK_STORE_H

#include "trace/stack.h"

#define STACK_STORE_BYTES (24 << 20)

/* A zeroed one with the first two is ready. */
struct stack_store {
	struct trace *trace;
	size_t limit_bytes; /* past it new stacks lose their callers, and soon all but one frame */
	size_t bytes;
};

/* The id of the trace's stack. */
u32 stack_store_add(struct stack_store *store, struct stack stack);

#endif
