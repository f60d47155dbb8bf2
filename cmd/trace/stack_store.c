// SPDX-License-Identifier: MIT
#include "trace/stack_store.h"

/* What the tables need for a stack, beyond its frames. */
#define OVERHEAD_BYTES 64

static u32 find(const struct trace *trace, struct stack stack)
{
	struct text bytes = { (const char *)stack.sites, stack.depth * sizeof(*stack.sites) };

	return strtab_find(&trace->stacks, bytes);
}

/* The reason and the program's line are kept longest. */
static struct stack shorten(const struct stack_store *store, struct stack stack)
{
	size_t own = stack_own_frame(store->trace, stack);
	struct stack inner = { stack.sites, min(own + 1, stack.depth) };

	trace_warn(store->trace,
		   "there were too many different stacks, so some lack their outer frames");
	if (store->bytes < store->limit_bytes + store->limit_bytes / 2 || find(store->trace, inner))
		return inner;
	return (struct stack){ stack.sites + (own < stack.depth ? own : 0), 1 };
}

u32 stack_store_add(struct stack_store *store, struct stack stack)
{
	u32 id = stack.depth ? find(store->trace, stack) : 0;

	if (id || !stack.depth)
		return id;
	/* A flight recorder frees old stacks, and makes room for new ones within its own limit. */
	if (store->bytes >= store->limit_bytes && !store->trace->has_transients)
		stack = shorten(store, stack);
	if (!find(store->trace, stack))
		store->bytes += stack.depth * sizeof(*stack.sites) + OVERHEAD_BYTES;
	return trace_intern_stack(store->trace, stack.sites, stack.depth);
}
