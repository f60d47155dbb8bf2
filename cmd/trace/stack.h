/* SPDX-License-Identifier: MIT */
/* Whose code the frames of a call stack are: the kernel's, the runtime's, or the program's own. */
#ifndef TRACE_STACK_H
#define TRACE_STACK_H

#include "trace/trace.h"

/* The object of a kernel function's site. Such frames are the innermost of their stack. */
#define KERNEL_OBJECT "[kernel]"

#define JIT_OBJECT "[jit]"
#define UNKNOWN_FUNCTION "[unknown]"

struct stack {
	const u32 *sites; /* innermost first */
	size_t depth;
};

static inline struct stack stack_of(const struct trace *trace, u32 id)
{
	struct stack stack;

	stack.sites = trace_stack(trace, id, &stack.depth);
	return stack;
}

u32 trace_kernel_site(struct trace *trace, struct text function);
bool site_is_kernel(const struct trace *trace, u32 site);

/* The kernel, libc, the C++ runtime, a sanitizer's, system headers, or our own library. */
bool site_is_runtime(const struct trace *trace, u32 site);

size_t stack_kernel_depth(const struct trace *trace, struct stack stack);

/*
 * The index of the frame that a programmer would open: the innermost that is not the
 * runtime's and has a line, or failing that a name. The depth if there is none.
 */
size_t stack_own_frame(const struct trace *trace, struct stack stack);

#endif
