// SPDX-License-Identifier: MIT
#include "analyze/block_filter.h"

bool block_filter_keeps(struct block_filter *filter, const struct trace *trace,
			const struct span *span)
{
	u8 *match;

	if (!filter->pattern || !span)
		return !filter->pattern;
	match = vec_at(&filter->paths, span->path->index);
	for (const struct call_path *path = span->path; *match == MATCH_UNTRIED;
	     path = path->parent) {
		if (name_matches(filter->pattern, trace_text(trace, path->name)))
			*match = MATCH_YES;
		else if (!path->parent)
			*match = MATCH_NO;
	}
	return *match == MATCH_YES;
}

void block_filter_release(struct block_filter *filter)
{
	vec_release(&filter->paths);
}
