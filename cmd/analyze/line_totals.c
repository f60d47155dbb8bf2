// SPDX-License-Identifier: MIT
#include "analyze/line_totals.h"

#include "trace/stack.h"

u32 stack_own_line(const struct trace *trace, u32 id)
{
	struct stack stack = stack_of(trace, id);
	size_t own = stack_own_frame(trace, stack);

	return stack.depth ? stack.sites[own < stack.depth ? own : 0] : 0;
}

struct line_totals *line_set_at(struct line_set *set, const struct span *block, u32 site)
{
	str_id name = block ? block->name : 0;
	struct line_totals *totals = map_get_or_new(&set->by_line, name, site, sizeof(*totals));

	totals->block = name;
	totals->site = site;
	return totals;
}

void line_set_release(struct line_set *set)
{
	map_release(&set->by_line, free);
}
