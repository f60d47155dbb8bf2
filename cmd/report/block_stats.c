// SPDX-License-Identifier: MIT
#include "report/block_stats.h"

#include "base/alloc.h"

struct block_stats *block_set_find(const struct block_set *set, str_id name)
{
	return name < set->by_name.count ? set->by_name.items[name] : NULL;
}

struct block_stats *block_set_get(struct block_set *set, str_id name)
{
	struct block_stats **block = vec_at(&set->by_name, name);

	if (!*block) {
		*block = xnew(struct block_stats);
		(*block)->name = name;
		(*block)->durations.kept_by_all = &set->values_kept;
		(*block)->self_durations.kept_by_all = &set->values_kept;
	}
	return *block;
}

struct block_costs *block_costs(struct block_stats *block)
{
	if (!block->costs)
		block->costs = xnew(struct block_costs);
	return block->costs;
}

struct block_stats *block_set_add(struct block_set *set, const struct span *span)
{
	struct block_stats *block = block_set_find(set, span->name);
	bool outermost = !span->path->recursive;

	if (unlikely(!block)) {
		block = block_set_get(set, span->name);
		block->site = span->site;
	}
	if (likely(outermost))
		times_add(&block->times, &span->times);
	block->self_ns = add_saturating(block->self_ns, span->self_ns);
	block->self_running_ns =
		add_saturating(block->self_running_ns, span->self_times.ns[STATE_RUNNING]);

	if (likely(!(span->flags & SPAN_INCOMPLETE))) {
		s64 duration_ns = span->end_ns - span->start_ns;

		block->complete_ns = add_saturating(block->complete_ns, duration_ns);
		distribution_add(&block->durations, duration_ns);
		distribution_add(&block->self_durations, span->self_ns);
	} else {
		block->incomplete++;
	}

	if (unlikely(span->costs.known | span->self_costs.known)) {
		if (outermost)
			costs_add(&block_costs(block)->total, &span->costs);
		costs_add(&block_costs(block)->self, &span->self_costs);
	}
	return block;
}

void block_set_release(struct block_set *set)
{
	vec_for_each(block, &set->by_name) {
		if (!*block)
			continue;
		distribution_release(&(*block)->durations);
		distribution_release(&(*block)->self_durations);
		free((*block)->costs);
		free(*block);
	}
	vec_release(&set->by_name);
}
