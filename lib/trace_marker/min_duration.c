/* SPDX-License-Identifier: MIT */
#include "lib/trace_marker/min_duration.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct pending_stack *all_stacks;
__thread struct pending_stack *tracemark_pending;

struct pending_stack *tracemark_pending_take(void)
{
	uint32_t tid = (uint32_t)syscall(SYS_gettid);
	struct pending_stack *stack;

	for (stack = load_acquire(&all_stacks); stack; stack = stack->next) {
		uint32_t owner = load_relaxed(&stack->owner);

		if (tracemark_thread_is_gone(owner) && compare_swap(&stack->owner, &owner, tid)) {
			(void)load_acquire(&stack->depth);
			store_relaxed(&stack->depth, 0);
			store_relaxed(&stack->overflow, 0);
			return stack;
		}
	}
	stack = mmap(NULL, sizeof(*stack), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (stack == MAP_FAILED)
		return NULL;
	stack->owner = tid;
	stack->next = load_relaxed(&all_stacks);
	while (!compare_swap(&all_stacks, &stack->next, stack))
		;
	return stack;
}
