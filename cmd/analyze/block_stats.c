// SPDX-License-Identifier: MIT
#include "analyze/block_stats.h"

#include "base/alloc.h"

struct block_stats *block_set_get(struct block_set *set, str_id name)
{
	struct block_stats **block = vec_at(&set->by_name, name);

	if (!*block) {
		*block = xnew(struct block_stats);
		(*block)->name = name;
		(*block)->durations.kept_by_all = &set->values_kept;
	}
	return *block;
}

str_id block_name_for_frame(struct trace *trace, const struct selection *selection,
			    const struct frame *frame)
{
	str_id name = trace_intern(trace, text_of(FRAME_NAME));

	if (trace_span_count(trace, name) || !selection_has_frame(selection, frame) ||
	    !selection_has_name(selection, text_of(FRAME_NAME)))
		return 0;
	return name;
}

struct block_stats *block_set_for_frame(struct block_set *set, struct trace *trace,
					const struct selection *selection,
					const struct frame *frame)
{
	str_id name = block_name_for_frame(trace, selection, frame);

	return name ? block_set_get(set, name) : NULL;
}

void block_stats_release(struct block_stats *block)
{
	distribution_release(&block->durations);
	distribution_release(&block->self_durations);
	totals_release(&block->totals);
}

void block_set_release(struct block_set *set)
{
	vec_for_each(block, &set->by_name) {
		if (!*block)
			continue;
		block_stats_release(*block);
		free(*block);
	}
	vec_release(&set->by_name);
}
