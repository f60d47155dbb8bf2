// SPDX-License-Identifier: MIT
#include "analyze/function_totals.h"

#include "analyze/stack_functions.h"

static void add_stack(struct function_set *set, struct trace *trace, const struct stack_time *time,
		      enum thread_state state)
{
	bool is_wait = state != STATE_RUNNING;
	struct stack stack = stack_to_show(trace, time->stack, is_wait, NULL);
	u32 own = stack_own_function(trace, time->stack, is_wait);
	u64 samples = is_wait ? 0 : time->count;
	struct times times = { 0 };

	times.ns[state] = time->ns;
	set->stack_count++;
	for (size_t i = 0; i < stack.depth; i++) {
		u32 function = site_function(trace, stack.sites[i]);
		struct function_totals *totals =
			map_get_or_new(&set->by_function, function, 0, sizeof(*totals));
		bool is_self = !i && !is_wait;

		if (totals->last_stack == set->stack_count)
			continue; /* recursion */
		totals->last_stack = set->stack_count;
		totals->function = function;
		totals->samples += samples;
		times_add(&totals->times, &times);
		if (is_self || function == own)
			times_add(&totals->own_times, &times);
		if (is_self) {
			totals->self_samples += samples;
			totals->self_running_ns = add_saturating(totals->self_running_ns, time->ns);
		}
	}
}

void function_set_add(struct function_set *set, struct trace *trace,
		      const struct stack_times *stacks, enum thread_state state)
{
	map_for_each(slot, &stacks->by_stack)
		add_stack(set, trace, slot->value, state);
}

void function_set_release(struct function_set *set)
{
	map_release(&set->by_function, free);
}
