/* SPDX-License-Identifier: MIT */
/* The figures of each block, by name: what the blocks view prints, and diff and budgets judge. */
#ifndef REPORT_BLOCK_STATS_H
#define REPORT_BLOCK_STATS_H

#include "model/model.h"
#include "report/distribution.h"

struct block_costs {
	struct costs total, self;
};

struct block_stats {
	struct times times; /* inclusive; they add up to the total */
	s64 complete_ns, self_ns, self_running_ns;
	struct distribution durations, self_durations; /* of complete spans */
	u64 incomplete;
	struct block_costs *costs; /* NULL if it has none */
	str_id name;
	u32 site; /* of the first span */
};

/* A zeroed one is empty. */
struct block_set {
	VEC(struct block_stats *) by_name;
	size_t values_kept;
};

struct block_stats *block_set_get(struct block_set *set, str_id name); /* made if it is new */
struct block_stats *block_set_find(const struct block_set *set, str_id name); /* or NULL */
struct block_stats *block_set_add(struct block_set *set, const struct span *span);
void block_set_release(struct block_set *set);

struct block_costs *block_costs(struct block_stats *block); /* made if it has none */

static inline s64 times_total(const struct times *times)
{
	s64 total = 0;

	for (int state = 0; state < STATE_COUNT; state++)
		total = add_saturating(total, times->ns[state]);
	return total;
}

static inline bool trace_has_spans(const struct trace *trace)
{
	return trace_has(trace, EVENT_BEGIN) || trace_has(trace, EVENT_SPAN) ||
	       trace_has(trace, EVENT_ASYNC_BEGIN);
}

#endif
