/* SPDX-License-Identifier: MIT */
/* Costs and sampled time, added up by block and source line. */
#ifndef ANALYZE_LINE_TOTALS_H
#define ANALYZE_LINE_TOTALS_H

#include "model/model.h"

struct line_totals {
	str_id block; /* the innermost; 0 outside any */
	u32 site;
	struct costs costs;
	s64 running_ns;
	u64 samples; /* of that time */
};

/* A zeroed one is empty. */
struct line_set {
	struct map by_line; /* struct line_totals, by block and site */
};

/* The line that a stack counts for: the innermost of the program's own, or else the innermost. */
u32 stack_own_line(const struct trace *trace, u32 stack);

struct line_totals *line_set_at(struct line_set *set, const struct span *block, u32 site);
void line_set_release(struct line_set *set);

#endif
