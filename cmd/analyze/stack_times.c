// SPDX-License-Identifier: MIT
#include "analyze/stack_times.h"

void stack_times_add(struct stack_times *times, struct stack_time more)
{
	struct stack_time *sum =
		map_get_or_new(&times->by_stack, more.stack, more.syscall, sizeof(*sum));

	more.ns = add_saturating(more.ns, sum->ns);
	more.count += sum->count;
	*sum = more;
}

void stack_times_merge(struct stack_times *times, const struct stack_times *more)
{
	map_for_each(slot, &more->by_stack)
		stack_times_add(times, *(const struct stack_time *)slot->value);
}

void stack_times_release(struct stack_times *times)
{
	map_release(&times->by_stack, free);
}
